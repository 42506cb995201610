#!/usr/bin/env python3
"""Has ipctk seek intersections in each frame of a pile, a beam, a cloth and a mat: judge_contact.py BINARY"""

import csv
import subprocess
import sys
import tempfile
from pathlib import Path

import ipctk
import meshio
import numpy as np
from numpy.typing import NDArray


def intersects(points: NDArray[np.float64], faces: NDArray[np.int32]) -> bool:
    return bool(ipctk.has_intersections(ipctk.CollisionMesh(points, ipctk.edges(faces), faces), points))


def run(binary: str, name: str, out: Path, *settings: str) -> tuple[list[bool], list[dict[str, str]]]:
    """Whether each frame has an intersection, and the history."""
    options = ["output={ frames = 'obj' }", *settings]
    command = [binary, "demo", name, "--quiet", "--out", str(out)]
    subprocess.run(command + [word for option in options for word in ("--set", option)], check=True)
    frames = [meshio.read(path) for path in sorted(out.glob("frames/*.obj"))]
    with open(out / "history.csv", newline="") as history:
        rows = list(csv.DictReader(history))
    assert len(frames) == len(rows) and all(frame.points[:, 1].min() > 0 for frame in frames), name
    return [intersects(frame.points, frame.get_cells_type("triangle")) for frame in frames], rows


def read_baked(path: Path) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    rows = [line.split() for line in path.read_text().splitlines()]
    points = [[float(word) for word in row[1:]] for row in rows if row[0] == "v"]
    faces = [[int(word.split("/")[0]) - 1 for word in row[1:]] for row in rows if row[0] == "f"]
    return np.array(points), np.array(faces, dtype=np.int32)


def main(binary: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        crossed, rows = run(binary, "pile", Path(scratch, "pile"))
        kinetic = [float(row["kinetic"]) for row in rows]
        assert not any(crossed) and kinetic[-1] < 1e-6 * max(kinetic)
        # Side by side on the floor, the centre of mass would be at about 0.1 m.
        assert float(rows[-1]["cy"]) > 0.15
        assert not any(run(binary, "fold", Path(scratch, "fold"))[0])
        # The judge can convict: without self-collision the same beam passes through itself.
        assert any(run(binary, "fold", Path(scratch, "ghost"), "contact.self=false", "time.steps=70")[0])
        assert not any(run(binary, "drape-barrier", Path(scratch, "drape"), "output.bake=true")[0])
        assert not intersects(*read_baked(Path(scratch, "drape/baked.obj")))
        assert not any(run(binary, "twisted-mat", Path(scratch, "mat"))[0])
    print("ipctk found no intersection in the pile, the folding beam, the draped cloth or the twisted mat")


if __name__ == "__main__":
    main(sys.argv[1])
