#!/usr/bin/env python3
"""Times each mesh reader beside meshio's, on a million cells and on an eighth of that: readers.py

It needs `pip install meshio`. Exits 0 if no reader is the slower on the large file.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import meshio
import numpy as np

# The file, meshio's name for its format, and the options for writing it.
FORMATS: list[tuple[str, str, dict[str, Any]]] = [
    ("medit.mesh", "medit", {}),
    ("2.2-text.msh", "gmsh22", {"binary": False}),
    ("2.2-binary.msh", "gmsh22", {"binary": True}),
    ("4.1-text.msh", "gmsh", {"binary": False}),
    ("4.1-binary.msh", "gmsh", {"binary": True}),
    ("tetgen.node", "tetgen", {}),
    ("netgen.vol", "netgen", {}),
    ("4.2-text.vtk", "vtk42", {"binary": False}),
    ("4.2-binary.vtk", "vtk42", {"binary": True}),
    ("5.1-binary.vtk", "vtk", {"binary": True}),
    ("text.vtu", "vtu", {"binary": False}),
    ("base64.vtu", "vtu", {"compression": None}),
    ("zlib.vtu", "vtu", {}),
    ("abaqus.inp", "abaqus", {}),
    ("surface.obj", "obj", {}),
    ("text.ply", "ply", {"binary": False}),
    ("binary.ply", "ply", {"binary": True}),
    ("binary.stl", "stl", {"binary": True}),
]


def cube(n: int) -> tuple[Any, Any]:
    """A jittered cube of n cells a side, and its 6 n^3 tetrahedra."""
    points = np.indices((n + 1,) * 3).reshape(3, -1).T + np.random.default_rng(0).uniform(
        -0.1, 0.1, ((n + 1) ** 3, 3)
    )
    strides = np.array([(n + 1) ** 2, n + 1, 1])
    corners = np.indices((n,) * 3).reshape(3, -1).T @ strides
    paths = [np.cumsum([0, *strides[list(order)]]) for order in itertools.permutations(range(3))]
    return points, (corners[:, None, None] + np.array(paths)).reshape(-1, 4).astype(np.int32)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def ours(program: str, path: Path) -> tuple[float, float]:
    """Seconds, and peak MiB, of one read by a new process."""
    with subprocess.Popen(
        ["/usr/bin/time", "-f", "%M", program, path], stdout=-1, stderr=-1, text=True
    ) as process:
        output, peak = process.communicate()
    return float(output), float(peak) / 1024


def main() -> int:
    build = ["cargo", "bench", "--bench", "readers", "--no-run", "--message-format", "json"]
    messages = map(json.loads, subprocess.run(build, check=True, stdout=subprocess.PIPE).stdout.splitlines())
    program = next(m["executable"] for m in messages if m.get("target", {}).get("name") == "readers")
    meshes, ratios = [cube(28), cube(56)], []
    print("| file | stiffstep (s) | meshio (s) | ratio | MiB | time, 8x the cells | memory, 8x |")
    with tempfile.TemporaryDirectory() as folder:
        for name, kind, options in FORMATS:
            path, measured = Path(folder, name), []
            for points, tets in meshes:
                cells = ("triangle", tets[:, :3].copy()) if kind in ("obj", "ply", "stl") else ("tetra", tets)
                meshio.write(path, meshio.Mesh(points, [cells]), file_format=kind, **options)
                measured.append(min(ours(program, path) for _ in range(5)))

            def read(path: Path = path, kind: str = kind) -> object:
                return meshio.read(path, file_format=kind.rstrip("24"))

            theirs = seconds(read)
            theirs = min([theirs] + [seconds(read) for _ in range(4 if theirs < 1 else 0)])
            (small, small_peak), (large, peak) = measured
            ratios.append(theirs / large)
            row = f"| `{name}` | {large:.3f} | {theirs:.3f} | {ratios[-1]:.1f} | {peak:.0f} |"
            print(row, f"{large / small:.1f} | {peak / small_peak:.1f} |", flush=True)
            os.remove(path)
    return 0 if min(ratios) >= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
