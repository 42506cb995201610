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
from vtkmodules.vtkIOGeometry import vtkOBJReader
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

BLOCK = Path(__file__).resolve().parent.parent / "tests/meshes/gmsh-4.1-binary.msh"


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


def check_conversions(binary: str, folder: Path) -> None:
    for name, kind, count in [("a.vtu", "tetra", 24), ("a.msh", "tetra", 48), ("a.obj", "triangle", 24)]:
        run(binary, "mesh", BLOCK, "--convert", folder / name)
        mesh = meshio.read(folder / name, file_format="gmsh" if name == "a.msh" else None)
        # Each tetrahedron is in two groups, so Gmsh's format lists it twice.
        assert (len(mesh.points), len(mesh.get_cells_type(kind))) == (14, count), name
    assert [cells_by_vtk(folder / name) for name in ["a.vtu", "a.obj"]] == [24, 24]


def check_frames(binary: str, out: Path) -> None:
    run(binary, "demo", "frames", "--out", out, "--set", "time.steps=40")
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
        check_bonds_and_panels(sys.argv[1], Path(scratch, "others"))
    print("meshio, VTK and ffprobe read everything.")
