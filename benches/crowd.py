#!/usr/bin/env python3
"""Times a pile of rubber bodies, and one with ten times as many: crowd.py BINARY

Both are two layers deep, in a bin that fits them. Exits 0 if no ratio is over fifteen.
"""

import itertools
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_RATIO = 15
SPACING = 0.21
GRIDS = [(5, 1), (10, 5)]
SPHERE = Path(__file__).resolve().parent.parent / "example-meshes/sphere.mesh"
METHODS = {
    "barrier": 'integrator = "backward-euler"\ndt = 0.02',
    "penalty": 'integrator = "backward-euler"\ndt = 0.02',
    "projection": 'integrator = "symplectic-euler"\ndt = 2e-4',
}


def experiment(columns: int, rows: int, method: str) -> str:
    """The upper layer lies over the gaps in the lower, and so wedges it against the walls."""
    seeded = random.Random(0)
    tables: list[str] = []
    for layer, column, row in itertools.product(range(2), range(columns), range(rows)):
        x, z = (
            SPACING * (index + 0.5 + 0.4 * layer) + seeded.uniform(-0.004, 0.004) for index in (column, row)
        )
        tables.append(
            f'[solid.ball-{len(tables)}]\nmesh = "{SPHERE}"\ntranslate = [{x}, {0.11 + 0.22 * layer}, {z}]\n'
            "young = 3e5\npoisson = 0.3\ndensity = 1000"
        )
    far = [SPACING * (columns + 0.4), 0, SPACING * (rows + 0.4)]
    walls = [([0, 0, 0], normal) for normal in ([0, 1, 0], [1, 0, 0], [0, 0, 1])]
    for index, (point, normal) in enumerate([*walls, (far, [-1, 0, 0]), (far, [0, 0, -1])]):
        tables.append(f"[obstacle.wall-{index}]\nplane = {{ point = {point}, normal = {normal} }}")
    tables.append(
        f'[contact]\nmethod = "{method}"\nfriction = 0.3\n[time]\n{METHODS[method]}\nduration = 0.3'
    )
    return "\n".join(["format = 1  # linear elements", *tables])


def stepping(binary: str, text: str) -> tuple[float, int]:
    """The seconds and the iterations."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "case.toml").write_text(text)
        command = [binary, "run", f"{scratch}/case.toml", "--out", f"{scratch}/out", "--json"]
        summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return float(summary["seconds"]["stepping"]), int(summary["counts"]["newton_iterations"])


def main(binary: str) -> bool:
    print("| method | 10 bodies (s) | 100 bodies (s) | ratio | iterations |")
    ratios = []
    for method in METHODS:
        runs = [stepping(binary, experiment(*grid, method)) for grid in GRIDS]
        (few, few_iterations), (many, many_iterations) = runs
        ratios.append(many / few)
        iterations = f"{few_iterations} and {many_iterations}"
        print(f"| `{method}` | {few:.2f} | {many:.1f} | {many / few:.1f} | {iterations} |", flush=True)
    return max(ratios) <= MOST_RATIO


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
