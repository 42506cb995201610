#!/usr/bin/env python3
"""Writes the fixtures in this folder: one small block, as Gmsh, VTK and meshio save it.

It needs `pip install gmsh vtk meshio`. The block is 2 x 1 x 1, with the groups `wall` (x = 0) and `block`.
In `curved/` is a second-order cylinder of radius 1 and height 1, with the groups `base`, `side` and `rod`,
and a tetrahedron that the program `tetgen` has given its mid-edge nodes.
The files of other programs are typed out in tests/suite/meshes.rs.
"""

import itertools
import os
import subprocess
from pathlib import Path

import gmsh
import meshio
import vtk

os.chdir(os.path.dirname(os.path.abspath(__file__)))

gmsh.initialize()
gmsh.option.setNumber("General.Terminal", 0)
gmsh.model.occ.addBox(0, 0, 0, 2, 1, 1)
gmsh.model.occ.synchronize()
gmsh.model.addPhysicalGroup(2, [1], name="wall")
gmsh.model.addPhysicalGroup(3, [1], name="block")
gmsh.option.setNumber("Mesh.MeshSizeMin", 3)
gmsh.model.mesh.generate(3)
gmsh.option.setNumber("Mesh.SaveGroupsOfNodes", 1)
gmsh.write("medit.mesh")
gmsh.write("abaqus.inp")
gmsh.write("gmsh.vtk")
gmsh.model.addPhysicalGroup(3, [1], name="again")
gmsh.model.mesh.setOrder(2)
for version, binary in itertools.product([2.2, 4.1], [0, 1]):
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(f"gmsh-{version}-{'binary' if binary else 'text'}.msh")

reader = vtk.vtkUnstructuredGridReader()
reader.SetFileName("gmsh.vtk")
reader.Update()
grid = reader.GetOutput()
grid.GetPoints().GetData().GetRange(-1)  # makes VTK write its metadata
for version, binary in itertools.product([42, 51], [0, 1]):
    legacy = vtk.vtkUnstructuredGridWriter()
    legacy.SetInputData(grid)
    legacy.SetFileVersion(version)
    legacy.SetFileType(1 + binary)
    legacy.SetFileName(f"legacy-{version}-{'binary' if binary else 'text'}.vtk")
    legacy.Write()
modes = {"ascii": 0, "inline": 1, "raw": 2, "base64": 2}
compressors = {"plain": 0, "zlib": 1, "lz4": 2, "lzma": 3}
for index, (mode, compressor) in enumerate(itertools.product(modes, compressors)):
    if mode != "ascii" or compressor == "plain":
        writer = vtk.vtkXMLUnstructuredGridWriter()
        writer.SetInputData(grid)
        writer.SetDataMode(modes[mode])
        writer.SetEncodeAppendedData(mode == "base64")
        writer.SetCompressorType(compressors[compressor])
        writer.SetBlockSize(256)
        writer.SetHeaderType(64 if index % 2 else 32)
        writer.SetByteOrder(0 if index % 3 == 0 else 1)
        writer.SetFileName(f"{mode}-{compressor}.vtu")
        writer.Write()

block = meshio.read("gmsh.vtk")
solid = meshio.Mesh(block.points, [("tetra", block.get_cells_type("tetra"))])
solid.write("tetgen.node")
solid.write("meshio-5.1.vtk")
solid.write("meshio-4.1.msh", file_format="gmsh")
solid.write("netgen.vol.gz")
faces = [face for tet in solid.cells[0].data for face in itertools.combinations(sorted(tet), 3)]
surface = meshio.Mesh(block.points, [("triangle", [face for face in faces if faces.count(face) == 1])])
surface.write("surface.obj")
for binary in [False, True]:
    for ending in ["ply", "stl"]:
        surface.write(f"surface-{'binary' if binary else 'text'}.{ending}", binary=binary)

os.makedirs("curved", exist_ok=True)
os.chdir("curved")
gmsh.clear()
gmsh.model.occ.addCylinder(0, 0, 0, 0, 0, 1, 1)
gmsh.model.occ.synchronize()
gmsh.model.addPhysicalGroup(2, [3], name="base")
gmsh.model.addPhysicalGroup(2, [1], name="side")
gmsh.model.addPhysicalGroup(3, [1], name="rod")
gmsh.option.setNumber("Mesh.MinimumCirclePoints", 6)
gmsh.model.mesh.generate(3)
gmsh.option.setNumber("Mesh.Binary", 0)
for order in [4, 3, 2]:
    gmsh.model.mesh.setOrder(order)
    if order > 2:
        gmsh.write(f"order-{order}.msh")
        subprocess.run(["gzip", "-nf", f"order-{order}.msh"], check=True)
places, weights = gmsh.model.mesh.getIntegrationPoints(11, "CompositeGauss6")
determinants = gmsh.model.mesh.getJacobians(11, places)[1]
print("The cylinder's volume is", (determinants.reshape(-1, len(weights)) @ weights).sum())
gmsh.write("medit.mesh")
gmsh.write("abaqus.inp")
gmsh.write("gmsh.vtk")
for version, binary in itertools.product([2.2, 4.1], [0, 1]):
    gmsh.option.setNumber("Mesh.MshFileVersion", version)
    gmsh.option.setNumber("Mesh.Binary", binary)
    gmsh.write(f"gmsh-{version}-{'binary' if binary else 'text'}.msh")

cylinder = meshio.read("gmsh.vtk")
tets = cylinder.get_cells_type("tetra10")
solid = meshio.Mesh(cylinder.points, [("tetra10", tets)])
solid.write("quadratic.vtu")
solid.write("netgen.vol")
meshio.Mesh(cylinder.points, [("VTK_LAGRANGE_TETRAHEDRON", tets)]).write("lagrange.vtu")
controls = cylinder.points.copy()
for node, (a, b) in enumerate([(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)], 4):
    ends = cylinder.points[tets[:, a]] + cylinder.points[tets[:, b]]
    controls[tets[:, node]] = 2 * cylinder.points[tets[:, node]] - ends / 2
bezier = vtk.vtkUnstructuredGrid()
bezier.SetPoints(vtk.vtkPoints())
bezier.GetPoints().SetDataTypeToDouble()
for point in controls:
    bezier.GetPoints().InsertNextPoint(point)
for tet in tets.tolist():
    bezier.InsertNextCell(vtk.VTK_BEZIER_TETRAHEDRON, 10, tet)
writer = vtk.vtkXMLUnstructuredGridWriter()
writer.SetInputData(bezier)
writer.SetFileName("bezier.vtu")
writer.Write()
rows = [[len(cylinder.points)], *cylinder.points.tolist(), [len(tets)]]
rows += [[1, *tet] for tet in (tets[:, [0, 1, 2, 3, 4, 6, 7, 5, 8, 9]] + 1).tolist()]
Path("neutral.mesh").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))

Path("corner.node").write_text("5 3 0 0\n1 0 0 0\n2 1 0 0\n3 0 2 0\n4 0 0 3\n5 0.2 0.3 0.4\n")
subprocess.run(["tetgen", "-o2FQ", "corner.node"], check=True)
os.remove("corner.node")
for ending in ["node", "ele"]:
    os.replace(f"corner.1.{ending}", f"tetgen.{ending}")
