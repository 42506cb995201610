#!/usr/bin/env python3
"""Writes the fixtures that have other cells than tetrahedra. It needs `pip install gmsh vtk meshio`.

`mixed/`     a 3 x 1 x 1 bar of all four kinds of cell, with the groups `wall` (x = 0) and `bricks`
`sector/`    a quarter tube of curved hexahedra and prisms: radii 1 and 2, height 1, and the group `base`
`grids/`     a 2 x 1 x 3 box, as each of VTK's structured grids
`polydata/`  the surface of a unit cube, as polygons and strips
"""

import itertools
import os
import struct
from pathlib import Path

import gmsh
import meshio
import vtk

os.chdir(os.path.dirname(os.path.abspath(__file__)))
gmsh.initialize()
gmsh.option.setNumber("General.Terminal", 0)
gmsh.option.setNumber("Mesh.SaveGroupsOfNodes", -111)
geo = gmsh.model.geo


def save(name: str, **options: float) -> None:
    for key, value in options.items():
        gmsh.option.setNumber(f"Mesh.{key}", value)
    gmsh.write(name)


def save_vtk(writer: vtk.vtkAlgorithm, data: vtk.vtkDataSet, name: str, **options: int) -> None:
    writer.SetInputData(data)
    writer.SetFileName(name)
    for key, value in options.items():
        getattr(writer, f"Set{key}")(value)
    writer.Write()


def save_meshb(name: str, mesh: meshio.Mesh, version: int, order: str) -> None:
    integer, real, place = "iiiq"[version - 1], "fddd"[version - 1], "iiqq"[version - 1]
    sections = [(3, struct.pack(order + "i", 3)), (13, struct.pack(order + 2 * integer, 1, 1))]
    rows = [struct.pack(order + 3 * real + integer, *point, 0) for point in mesh.points]
    tables = [(4, rows)]
    for block, marks in zip(mesh.cells, mesh.cell_data["medit:ref"], strict=True):
        code = {"quad": 7, "tetra": 8, "wedge": 9, "hexahedron": 10, "pyramid": 49}[block.type]
        layout = order + (block.data.shape[1] + 1) * integer
        cells = zip(block.data + 1, marks, strict=True)
        tables.append((code, [struct.pack(layout, *cell, mark) for cell, mark in cells]))
    sections += [(code, struct.pack(order + integer, len(rows)) + b"".join(rows)) for code, rows in tables]
    data = struct.pack(order + "ii", 1, version)
    for code, body in sections:
        end = len(data) + struct.calcsize(order + "i" + place) + len(body)
        data += struct.pack(order + "i" + place, code, end) + body
    Path(name).write_bytes(data + struct.pack(order + "i" + place, 54, 0))


edge = geo.extrude([(0, geo.addPoint(0, 0, 0))], 0, 1, 0, [2])[1]
wall = geo.extrude([edge], 0, 0, 1, [1], recombine=True)[1]
top, bricks, *_ = geo.extrude([wall], 1, 0, 0, [1], recombine=True)
geo.synchronize()
low = gmsh.model.getEntitiesInBoundingBox(0.9, -0.1, -0.1, 1.1, 1.1, 0.1, 1)
floor = geo.extrude(low, 1, 0, 0, [1])[1]
wedges = geo.extrude([floor], 0, 0, 1, [1], recombine=True)[1]
geo.synchronize()
end = gmsh.model.getEntitiesInBoundingBox(1.9, -0.1, -0.1, 2.1, 1.1, 1.1, 2)
free = geo.extrude(end, 1, 0, 0)[1]
geo.synchronize()
gmsh.model.addPhysicalGroup(2, [wall[1]], 1, name="wall")
gmsh.model.addPhysicalGroup(3, [bricks[1]], 2, name="bricks")
gmsh.model.addPhysicalGroup(3, [wedges[1], free[1]], 3, name="rest")
gmsh.option.setNumber("Mesh.MeshSizeMin", 3)
gmsh.model.mesh.generate(3)
for version, binary in [(1, 0), (2.2, 0), (2.2, 1), (4, 0), (4.1, 0), (4.1, 1)]:
    save(f"mixed/gmsh-{version}-{'binary' if binary else 'text'}.msh", MshFileVersion=version, Binary=binary)
save("mixed/gmsh-binary.vtk")
save("mixed/gmsh-text.vtk", Binary=0)
save("mixed/abaqus.inp")
for number, fields in enumerate(["free", "small", "large"]):
    save(f"mixed/nastran-{fields}.bdf", BdfFieldFormat=number, SaveElementTagType=2)
bar = meshio.read("mixed/gmsh-2.2-text.msh")
bar = meshio.Mesh(bar.points, bar.cells, cell_data={"medit:ref": bar.cell_data["gmsh:physical"]})
bar.write("mixed/medit.mesh")
bar.write("mixed/meshio.vtu")
bar.write("mixed/meshio.vtk")
bar.write("mixed/meshio.meshb")
bar.write("mixed/netgen.vol")
for version, (order, ending) in itertools.product([1, 2, 3, 4], [("<", "little"), (">", "big")]):
    save_meshb(f"mixed/medit-{version}-{ending}.meshb", bar, version, order)

gmsh.clear()
quarter = (0, 0, 0, 0, 0, 1, 1.5707963267948966)
radius = geo.extrude([(0, geo.addPoint(1, 0, 0))], 0.5, 0, 0, [1])
outer = geo.extrude([radius[0]], 0.5, 0, 0, [1])
faces = [
    geo.revolve([radius[1]], *quarter, [3], recombine=True)[1],
    geo.revolve([outer[1]], *quarter, [3])[1],
]
volumes = [tag for dimension, tag in geo.extrude(faces, 0, 0, 1, [1], recombine=True) if dimension == 3]
geo.synchronize()
gmsh.model.addPhysicalGroup(2, [tag for _, tag in faces], 1, name="base")
gmsh.model.addPhysicalGroup(3, volumes, 2, name="tube")
gmsh.model.mesh.generate(3)
gmsh.model.mesh.setOrder(3)
save("sector/order-3.msh", Binary=1)
gmsh.model.mesh.setOrder(2)
save("sector/complete.msh", Binary=0)
save("sector/complete.vtk")
gmsh.option.setNumber("Mesh.SecondOrderIncomplete", 1)
gmsh.model.mesh.setOrder(1)
gmsh.model.mesh.setOrder(2)
for ending in ["msh", "inp", "vtk", "bdf"]:
    save(f"sector/serendipity.{ending}")

image = vtk.vtkImageData()
image.SetDimensions(3, 2, 3)
image.SetSpacing(1, 1, 1.5)
image.SetOrigin(5, 0, 0)
rectilinear = vtk.vtkRectilinearGrid()
rectilinear.SetDimensions(3, 2, 3)
for axis, ticks in zip("XYZ", [[5, 5.5, 7], [0, 1], [0, 2, 3]], strict=True):
    array = vtk.vtkDoubleArray()
    for tick in ticks:
        array.InsertNextValue(tick)
    getattr(rectilinear, f"Set{axis}Coordinates")(array)
structured, voxels = vtk.vtkRectilinearGridToPointSet(), vtk.vtkAppendFilter()
for step in [structured, voxels]:
    step.SetInputData(rectilinear)
    step.Update()
grids = {"vti": image, "vtr": rectilinear, "vts": structured.GetOutput(), "vtu": voxels.GetOutput()}
for ending, grid in grids.items():
    save_vtk(vtk.vtkXMLDataSetWriter(), grid, f"grids/box.{ending}")
    save_vtk(vtk.vtkDataSetWriter(), grid, f"grids/{ending}-text.vtk")
    save_vtk(vtk.vtkDataSetWriter(), grid, f"grids/{ending}-binary.vtk", FileType=2)

cube, clean, triangles, strips = (
    vtk.vtkCubeSource(),
    vtk.vtkCleanPolyData(),
    vtk.vtkTriangleFilter(),
    vtk.vtkStripper(),
)
for earlier, later in itertools.pairwise([cube, clean, triangles, strips]):
    later.SetInputConnection(earlier.GetOutputPort())
strips.Update()
for name, data in [("polygons", clean.GetOutput()), ("strips", strips.GetOutput())]:
    data.GetPointData().Initialize()
    save_vtk(vtk.vtkXMLPolyDataWriter(), data, f"polydata/{name}.vtp")
    save_vtk(vtk.vtkXMLPolyDataWriter(), data, f"polydata/{name}-text.vtp", DataMode=0)
    save_vtk(vtk.vtkPolyDataWriter(), data, f"polydata/{name}-42.vtk", FileVersion=42)
    save_vtk(vtk.vtkPolyDataWriter(), data, f"polydata/{name}-51.vtk", FileType=2)
