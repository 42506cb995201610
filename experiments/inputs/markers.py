#!/usr/bin/env python3
"""Writes the data of the bundled fits beside this file: markers.py BINARY

Each is a run with the true values at a very short step, seen at a camera's rate and with seeded noise.
"""

import csv
import random
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
FRAME_RATE = 60


def record(binary: str, body: str, truth: list[str], columns: list[str], seconds: int, noise: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        text = (HERE.parent / f"fit-{body}.toml").read_text().split("[study]")[0]
        file = Path(folder, "truth.toml")
        file.write_text(text.replace("../", f"{HERE.parent.parent}/"))
        settings = [*truth, f"time.duration={seconds}", "time.integrator=sdirk3", "time.dt=1e-3"]
        options = [f"--set={setting}" for setting in settings]
        subprocess.run([binary, "run", file, "--out", Path(folder, "out"), "--quiet", *options], check=True)
        with open(Path(folder, "out/history.csv"), newline="") as history:
            rows = list(csv.DictReader(history))
    lines, dt, source = [",".join(["time", *columns])], float(rows[1]["dt"]), random.Random(0)
    for frame in range(1, seconds * FRAME_RATE):
        step, share = divmod(frame / FRAME_RATE / dt, 1)
        before, after = rows[int(step)], rows[int(step) + 1]
        exact = [(1 - share) * float(before[name]) + share * float(after[name]) for name in columns]
        seen = [f"{source.gauss(value, noise):.5f}" for value in exact]
        lines.append(",".join([f"{frame / FRAME_RATE:.5f}", *seen]))
    (HERE / f"{body}-markers.csv").write_text("\n".join(lines) + "\n")


def main(binary: str) -> None:
    beam = ["solid.beam.young=2e6", "solid.beam.region.outer.young=5e5", "solid.beam.rayleigh.mass=1.5"]
    record(binary, "beam", beam, ["middle.uy", "tip.ux", "tip.uy"], 2, 0.004)
    truss = ["network.truss.stiffness=[2e4, 2e4, 2e4, 2e4, 2e4, 2e4, 6e3, 2e4]"]
    joints = [f"{probe}.u{axis}" for probe in ("lower", "upper", "toe", "top") for axis in "xy"]
    record(binary, "truss", truss, joints, 2, 0.001)


if __name__ == "__main__":
    main(*sys.argv[1:])
