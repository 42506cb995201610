#!/usr/bin/env python3
"""Times an adjoint gradient beside a plain run, with 1 parameter and with 100: gradient.py BINARY

The gradient's time holds its own forward run, and the scenes that it builds. The plain run has the
fit's tolerance, and its time is that of its steps alone. Each is the median of several.
"""

import csv
import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SOLVER = "[solver]\ntolerance = 1e-7\n"


def beam(young: float) -> tuple[str, list[str]]:
    """A beam of 15,360 elements in 100 regions."""
    text = f"""format = 1  # linear elements
[solid.beam]
box = {{ size = [1, 0.2, 0.2], cells = [40, 8, 8] }}
young = {young}
poisson = 0.3
density = 1000
[pin.wall]
box = {{ min = [0, -1, -1], max = [0, 1, 1] }}
[probe.tip]
at = [1, 0.1, 0.1]
[time]
integrator = "backward-euler"
dt = 0.01
steps = 60
"""
    for number, (x, y, z) in enumerate(itertools.product(range(25), range(2), range(2))):
        low, high = [x / 25, y / 10, z / 10], [(x + 1) / 25, (y + 1) / 10, (z + 1) / 10]
        text += f"[solid.beam.region.r{number}]\nbox = {{ min = {low}, max = {high} }}\nyoung = {young}\n"
    return text, [f"solid.beam.region.r{number}.young" for number in range(100)]


def truss(integrator: str) -> tuple[str, list[str]]:
    """A girder of 100 bars."""
    points = [[x / 4, y, 0] for x in range(26) for y in range(2)]
    bonds = [[2 * x + a, 2 * x + b] for x in range(25) for a, b in ((0, 2), (1, 3), (1, 2), (2, 3))]
    text = f"""[network.truss]
points = {points}
masses = 1
bonds = {bonds}
stiffness = {[1e5] * 100}
damping = 5
[pin.wall]
nodes = [0, 1]
[probe.tip]
at = [6.25, 0, 0]
[time]
integrator = "{integrator}"
dt = 0.001
steps = 600
"""
    return text, [f"network.truss.stiffness.{number}" for number in range(100)]


def run(binary: str, folder: Path, text: str) -> None:
    (folder / "case.toml").write_text(text + SOLVER)
    subprocess.run([binary, "run", "case.toml", "--out", "out", "--quiet"], cwd=folder, capture_output=True)


def plain_seconds(binary: str, folder: Path, text: str) -> float:
    run(binary, folder, text)
    return float(json.loads((folder / "out/summary.json").read_text())["seconds"]["stepping"])


def fit_seconds(binary: str, folder: Path, text: str, keys: list[str]) -> tuple[float, float]:
    """Those of a run within a fit, and of that with its gradient."""
    study = (
        f'[study]\nkind = "fit"\nmethod = "l-bfgs"\niterations = 4\ntarget = "t.csv"\nparameters = {keys}\n'
    )
    run(binary, folder, text + study)
    with open(folder / "out/evaluations.csv", newline="") as file:
        rows = [(float(row["seconds"]), float(row["derivative_seconds"])) for row in csv.DictReader(file)]
    return statistics.median(row[0] for row in rows), statistics.median(sum(row) for row in rows if row[1])


def main(binary: str) -> int:
    cases = {
        "beam, E = 1e6": beam(1e6),
        "beam, E = 1e9": beam(1e9),
        "truss": truss("backward-euler"),
        "truss, projective": truss("projective"),
    }
    worst = 0.0
    for name, (text, keys) in cases.items():
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            plain_seconds(binary, folder, text)
            with open(folder / "out/history.csv", newline="") as history:
                rows = [f"{row['time']},{0.97 * float(row['tip.uy'])}\n" for row in csv.DictReader(history)]
            (folder / "t.csv").write_text("time,tip.uy\n" + "".join(rows))
            for count in (1, 100):
                before = [plain_seconds(binary, folder, text) for _ in range(2)]
                forward, gradient = fit_seconds(binary, folder, text, keys[:count])
                plain = statistics.median(before + [plain_seconds(binary, folder, text) for _ in range(2)])
                # A plain run of projective stops at a fixed count, so the fit's own converged one stands in.
                base = forward if "projective" in name else plain
                worst = max(worst, gradient / base)
                print(
                    f"{name:18} {count:3} parameters  run {base:6.3f} s  gradient {gradient / base:.2f} runs"
                )
    return int(worst > 3)


if __name__ == "__main__":
    sys.exit(main(str(Path(sys.argv[1]).resolve())))
