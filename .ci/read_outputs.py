#!/usr/bin/env python3
"""Has meshio, VTK and ffprobe read what a stiffstep binary writes: read_outputs.py BINARY"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import meshio
import numpy as np
from vtkmodules.vtkFiltersVerdict import vtkCellSizeFilter
from vtkmodules.vtkIOGeometry import vtkOBJReader
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

BLOCK = Path(__file__).resolve().parent.parent / "tests/meshes/gmsh-4.1-binary.msh"

MIXED = """
[solid.cube]
box = { size = [1, 1, 1], cells = [1, 1, 1] }
element = "linear"
young = 1e5
poisson = 0.3
density = 1000
[solid.beam]
box = { size = [2, 0.5, 0.5], cells = [3, 1, 1] }
translate = [0, 0, 2]
element = "quadratic"
young = 1e7
poisson = 0.3
density = 1000
[cloth.sheet]
grid = { size = [1, 1], cells = [2, 2] }
translate = [0, 2, 0]
density = 0.5
stiffness = 200
[pin.wall]
box = { min = [0, -9, -9], max = [0, 9, 9] }
[time]
dt = 0.05
steps = 3
[output]
frames = "vtu"
"""

# The ends of the edges of VTK's quadratic tetrahedron, in the order of its nodes 4 to 9.
EDGES = [(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (2, 3)]


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def cells_by_vtk(path: Path) -> int:
    reader = vtkOBJReader() if path.suffix == ".obj" else vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    return int(reader.GetOutput().GetNumberOfCells())


def pictures(path: Path) -> str:
    entries = "stream=codec_name,width,height,nb_read_frames"
    return run(
        "ffprobe", "-v", "error", "-count_frames", "-show_entries", entries, "-of", "csv=p=0", path
    ).strip()


def level_and_quantizers(path: Path) -> tuple[int, set[int]]:
    trace = ["ffmpeg", "-i", str(path), "-c", "copy", "-bsf:v", "trace_headers", "-f", "null", "-"]
    headers = subprocess.run(trace, capture_output=True, text=True, check=True).stderr.splitlines()

    def values(name: str) -> list[int]:
        return [int(line.split()[-1]) for line in headers if f" {name} " in line]

    first = 26 + values("pic_init_qp_minus26")[0]
    return values("level_idc")[0], {first + change for change in values("slice_qp_delta")}


def check_conversions(binary: str, folder: Path) -> None:
    formats = [("a.vtu", 63, "tetra10", 24), ("a.msh", 63, "tetra10", 48), ("a.obj", 14, "triangle", 24)]
    for name, points, kind, count in formats:
        run(binary, "mesh", BLOCK, "--convert", folder / name)
        mesh = meshio.read(folder / name, file_format="gmsh" if name == "a.msh" else None)
        # Each tetrahedron is in two groups, so Gmsh's format lists it twice.
        assert (len(mesh.points), len(mesh.get_cells_type(kind))) == (points, count), name
    assert [cells_by_vtk(folder / name) for name in ["a.vtu", "a.obj"]] == [24, 24]


def check_frames(binary: str, out: Path) -> None:
    linear = ["--set", "solid.beam.element=linear"]
    run(binary, "demo", "frames", "--out", out, "--set", "time.steps=40", *linear)
    frames = list(ElementTree.parse(out / "frames.pvd").iter("DataSet"))
    with open(out / "history.csv", newline="") as history:
        last_row = list(csv.DictReader(history))[-1]
    first, last = (meshio.read(out / frames[index].attrib["file"]) for index in (0, -1))
    assert len(frames) == 21 and float(frames[-1].attrib["timestep"]) == float(last_row["time"])
    assert np.allclose(last.points - first.points, last.point_data["displacement"], atol=1e-14)
    assert last.point_data["velocity"].shape == last.points.shape
    assert np.isclose(last.cell_data["von_mises"][0].max(), float(last_row["max_stress"]), rtol=1e-12)
    corners = [mesh.points[mesh.cells[0].data] for mesh in (first, last)]
    before, after = (np.linalg.det(points[:, 1:] - points[:, :1]) for points in corners)
    assert np.allclose(last.cell_data["J"][0], after / before, atol=1e-12)
    assert cells_by_vtk(out / frames[-1].attrib["file"]) == len(before)
    assert pictures(out / "video.mp4") == "h264,960,540,21"
    assert pictures(out / "video.gif") == "gif,480,270,21"
    assert level_and_quantizers(out / "video.mp4") == (31, {20})


def check_quadratic_cells(binary: str, out: Path) -> None:
    """A frame with linear and quadratic tetrahedra and a cloth."""
    case = out.with_suffix(".toml")
    case.write_text(MIXED)
    run(binary, "run", case, "--out", out)
    path = out / "frames/frame-00003.vtu"
    frame = meshio.read(path)
    shapes = [(block.type, len(block.data)) for block in frame.cells]
    assert shapes == [("tetra", 6), ("tetra10", 18), ("triangle", 8)], shapes
    assert [len(block) for block in frame.cell_data["J"]] == [6, 18, 8]
    stress = frame.point_data["stress"]
    assert stress.shape == (len(frame.points), 6) and np.abs(stress).max() > 0
    assert np.allclose(frame.point_data["pressure"], -stress[:, :3].mean(axis=1))
    cells = frame.get_cells_type("tetra10")
    rest = frame.points - frame.point_data["displacement"]
    assert np.allclose(rest[cells[:, 4:]], rest[cells[:, EDGES]].mean(axis=2), atol=1e-14)
    assert not np.allclose(frame.points[cells[:, 4:]], frame.points[cells[:, EDGES]].mean(axis=2), atol=1e-3)

    reader, sizes = vtkXMLUnstructuredGridReader(), vtkCellSizeFilter()
    reader.SetFileName(str(path))
    sizes.SetInputConnection(reader.GetOutputPort())
    sizes.Update()
    assert [sizes.GetOutput().GetCellType(cell) for cell in range(32)] == [10] * 6 + [24] * 18 + [5] * 8
    assert reader.GetOutput().GetPointData().SetActiveTensors("stress") >= 0
    volumes = np.array(sizes.GetOutput().GetCellData().GetArray("Volume"))[6:24]
    # VTK measures a curved cell as eight straight ones.
    assert np.allclose(volumes, frame.cell_data["J"][1] * 0.5 / 18, rtol=0.02)

    run(binary, "run", case, "--out", out, "--set", "output.frames=obj")
    assert cells_by_vtk(out / "frames/frame-00003.obj") == 12 + 4 * 28 + 8


def check_bonds_and_panels(binary: str, out: Path) -> None:
    run(binary, "demo", "shaken-truss", "--out", out, "--set", "output={ frames = 'vtu', every = 400 }")
    frame = out / "frames/frame-00002.vtu"
    assert len(meshio.read(frame).get_cells_type("line")) == cells_by_vtk(frame) == 10
    run(binary, "demo", "side-by-side", "--out", out, "--set", "time.steps=32")
    assert pictures(out / "video.mp4") == "h264,960,540,5"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        check_conversions(sys.argv[1], Path(scratch))
        check_frames(sys.argv[1], Path(scratch, "frames"))
        check_quadratic_cells(sys.argv[1], Path(scratch, "mixed"))
        check_bonds_and_panels(sys.argv[1], Path(scratch, "others"))
    print("meshio, VTK and ffprobe read everything.")
