#!/usr/bin/env python3
"""Times plastic flow beside elasticity, and a crack beside plain Newton, at 15k elements: inelastic.py BINARY

Exits 0 if none costs more than five times its baseline.
"""

import csv
import json
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 3
MOST_RATIO = 5
BEAM = """
format = 1  # linear elements
[solid.beam]
box = { size = [1, 0.2, 0.2], cells = [40, 8, 8] }
young = 1e8
poisson = 0.3
density = 1000
%s

[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }

[pin.grip]
box = { min = [1, -1, -1], max = [1, 1, 1] }
axes = "y"
move = [{ time = 0 }, { time = 0.5, offset = [0, -0.2, 0] }]

[time]
dt = "1/60"
steps = 30
"""
FLOWS = [
    ("neo-hookean", 'model = "von-mises", yield_stress = 2e5, hardening = 5e6'),
    ("corotated", 'model = "von-mises", yield_stress = 2e5, hardening = 5e6'),
    ("linear", 'model = "von-mises", yield_stress = 2e5, hardening = 5e6'),
    ("neo-hookean", 'model = "von-mises", yield_stress = 2e5'),
    ("stvk", 'model = "additive", yield_strain = 0.002'),
    ("corotated", 'model = "creep", yield_strain = 0.002, creep = 20'),
    ("neo-hookean", 'model = "multiplicative", yield_strain = 0.002'),
]


def stepping(binary: str, experiment: str, folder: Path) -> float:
    (folder / "case.toml").write_text(experiment)
    command = [binary, "run", str(folder / "case.toml"), "--out", str(folder / "out"), "--json"]
    summary = subprocess.run(command, check=True, capture_output=True).stdout
    return float(json.loads(summary)["seconds"]["stepping"])


def compare(binary: str, name: str, experiments: tuple[str, str], column: str) -> float:
    """Turn about. The second must show in `column` that it flowed at every step, or broke."""
    with tempfile.TemporaryDirectory() as scratch:
        rounds = [[stepping(binary, text, Path(scratch)) for text in experiments] for _ in range(ROUNDS)]
        with open(Path(scratch, "out/history.csv"), newline="") as history:
            values = [float(row[column]) for row in csv.DictReader(history)]
    assert values[-1] > 1 if column == "pieces" else len(set(values)) == len(values), name
    plain, inelastic = map(min, zip(*rounds, strict=True))
    print(f"| {name} | {inelastic:.3f} | {plain:.3f} | {inelastic / plain:.1f} |", flush=True)
    return float(inelastic / plain)


def main(binary: str) -> bool:
    print("| case | inelastic (s) | baseline (s) | ratio |")
    ratios = []
    for material, keys in FLOWS:
        elastic = f'material = "{material}"'
        pair = (BEAM % elastic, BEAM % f"{elastic}\nplasticity = {{ {keys} }}")
        ratios.append(compare(binary, f"`{material}`, `{keys}`", pair, "plastic_work"))
    pair = (BEAM % '[solver]\nlinear = "cholesky"', BEAM % "fracture = { stress = 2e6 }")
    ratios.append(compare(binary, "a crack, beside `cholesky` without one", pair, "pieces"))
    return max(ratios) <= MOST_RATIO


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1]) else 1)
