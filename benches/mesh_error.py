#!/usr/bin/env python3
"""Sets mesh_error beside the true error: mesh_error.py BINARY [PART_OF_A_NAME]

The true answers of the boxes are in mesh-error.json, which peer_mesh_error.py writes. Those of the thick ring
are Lamé's.
"""

import csv
import itertools
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mesh_error_problems import MODES, PROBLEMS, Cells, Problem

# Every load and motion is scaled by this, so that a twist is small.
SMALL = 1e-6
RADII, HEIGHT = (1.0, 2.0), 0.25
# In Gmsh's order.
EDGES = [(0, 1), (1, 2), (2, 0), (3, 0), (3, 2), (3, 1)]


class Case(NamedTuple):
    name: str
    element: str
    experiment: str
    truth: list[float]
    mesh: str = ""


def material(poisson: float, mu: float = 1) -> str:
    return f'material = "linear"\nyoung = {2 * mu * (1 + poisson)}\npoisson = {poisson}\ndensity = 1\n'


def box(problem: Problem, cells: Cells, element: str, mass: str) -> str:
    length, height, width = problem.size
    gravity = {"sag": [0, SMALL, 0], "hang": [SMALL, 0, 0]}.get(problem.drive, [0, 0, 0])
    text = f"""gravity = {gravity}
[pin.wall]
box = {{ min = [-1, -1, -1], max = [1e-9, 1, 1] }}
[solid.body]
box = {{ size = {list(problem.size)}, cells = {list(cells)} }}
element = "{element}"
mass = "{mass}"
{material(problem.poisson)}"""
    if problem.contrast != 1:
        text += f"[solid.body.region.upper]\nbox = {{ min = [-1, {height / 2}, -1], max = [2, 1, 1] }}\n"
        text += material(problem.poisson, problem.contrast)
    if problem.drive == "modes":
        return text + f'[study]\nkind = "modes"\ncount = {MODES}\n'
    corner = [2, height / 2 + 1e-9, width / 2 + 1e-9] if problem.drive == "punch" else [2, 1, 1]
    end = f"box = {{ min = [{length - 1e-9}, -1, -1], max = {corner} }}\n"
    if problem.is_moved:
        turn = f"axis = [1, 0, 0], angle = {math.degrees(SMALL)}, center = [0, {height / 2}, {width / 2}]"
        key = {
            "twist": f"rotate = {{ {turn} }}",
            "squeeze": f"offset = [{SMALL}, 0, 0]",
            "shear": f"offset = [0, {SMALL}, 0]",
        }[problem.drive]
        text += f"[pin.end]\n{end}move = [{{ time = 0 }}, {{ time = 1, {key} }}]\n"
    elif problem.drive in ("tip", "punch"):
        text += f"[load.end]\n{end}traction = {[0, SMALL, 0] if problem.drive == 'tip' else [SMALL, 0, 0]}\n"
    return text + '[study]\nkind = "static"\n'


def boxes() -> Iterator[Case]:
    answers = json.loads(Path(__file__).with_name("mesh-error.json").read_text("utf-8"))
    for problem in PROBLEMS:
        is_modal = problem.drive == "modes"
        truth = [value * (1 if is_modal else SMALL**2) for value in answers[problem.key]]
        for element, meshes in (("quadratic", problem.quadratic), ("linear", problem.linear)):
            for cells, mass in itertools.product(meshes, ["lumped", "consistent"][: 1 + is_modal]):
                name = f"{problem.key}, {'×'.join(map(str, cells))}" + f", {mass}" * is_modal
                yield Case(name, element, box(problem, cells, element, mass), truth)


def ring(poisson: float, across: int, element: str) -> Case:
    """A quarter of a ring under an inner pressure, in plane strain. Quadratic elements are curved."""
    cells, nodes, tets = (across, 2 * across, 1), dict[tuple[int, ...], int](), []
    for cell in itertools.product(*map(range, cells)):
        for order in itertools.permutations(range(3)):
            tet = [tuple(2 * (c + (axis in order[:k])) for axis, c in enumerate(cell)) for k in range(4)]
            if (order[1] - order[0]) % 3 != 1:
                tet[2], tet[3] = tet[3], tet[2]
            tet += [tuple((p + q) // 2 for p, q in zip(tet[a], tet[b], strict=True)) for a, b in EDGES]
            tets.append([nodes.setdefault(place, len(nodes) + 1) for place in tet])
    (inner, outer), lines = RADII, ["$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes", str(len(nodes))]
    for (i, j, k), number in nodes.items():
        radius, angle = inner + (outer - inner) * i / (2 * cells[0]), math.pi / 4 * j / cells[1]
        lines.append(f"{number} {radius * math.cos(angle)} {radius * math.sin(angle)} {HEIGHT * k / 2}")
    lines += ["$EndNodes\n$Elements", str(len(tets))]
    lines += [f"{number} 11 0 {' '.join(map(str, tet))}" for number, tet in enumerate(tets, 1)]
    bore = [number - 1 for (i, j, k), number in nodes.items() if i == j % 2 == k % 2 == 0]
    text = f"""gravity = [0, 0, 0]
[solid.ring]
mesh = "ring.msh"
element = "{element}"
{material(poisson)}
[pin.x]
box = {{ min = [-1, -1, -1], max = [1e-9, 3, 1] }}
axes = "x"
[pin.y]
box = {{ min = [-1, -1, -1], max = [3, 1e-9, 1] }}
axes = "y"
[pin.z]
body = "ring"
axes = "z"
[load.bore]
nodes = {bore}
pressure = {SMALL}
[study]
kind = "static"
"""
    travel = SMALL * inner * ((1 - 2 * poisson) * inner**2 + outer**2) / (2 * (outer**2 - inner**2))
    energy = SMALL * travel * math.pi * inner * HEIGHT / 4
    name = f"ring, ν = {poisson}, {across} across"
    return Case(name, element, text, [energy], "\n".join(lines) + "\n$EndElements\n")


def rings() -> Iterator[Case]:
    for poisson in (0.3, 0.499):
        yield from (ring(poisson, across, "quadratic") for across in (1, 2, 4))
        yield from (ring(poisson, across, "linear") for across in (3, 8))


def measure(binary: str, case: Case) -> tuple[float, float]:
    """The true error, and the estimate."""
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "case.toml"), Path(folder, "out")
        file.write_text(case.experiment)
        Path(folder, "ring.msh").write_text(case.mesh)
        command = [binary, "run", str(file), "--out", str(out), "--threads", "1", "--quiet"]
        if (run := subprocess.run(command, capture_output=True, text=True)).returncode != 0:
            sys.exit(f"{case.name}: {run.stderr}")
        table, column = ("modes.csv", "omega") if len(case.truth) > 1 else ("history.csv", "elastic")
        with open(out / table, newline="") as rows:
            found = [float(row[column]) for row in csv.DictReader(rows)][-len(case.truth) :]
        error = max(abs(a - b) / max(a, b) for a, b in zip(found, case.truth, strict=True))
        return error, json.loads((out / "summary.json").read_text())["mesh_error"]


def main(binary: str, wanted: str = "") -> None:
    print("| problem | element | true error | mesh_error | ratio |\n|---|---|---|---|---|")
    ratios = []
    for case in itertools.chain(boxes(), rings()):
        if wanted in case.name:
            error, estimate = measure(binary, case)
            ratios.append(estimate / error)
            cells = [case.name, case.element, f"{error:.3g}", f"{estimate:.3g}", f"{ratios[-1]:.2f}"]
            print(f"| {' | '.join(cells)} |", flush=True)
    print(f"{sum(0.5 <= ratio <= 2 for ratio in ratios)} of {len(ratios)} are within a factor of two.")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
