"""The clamped beam that several benchmarks step, and one timed run of it."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

EXPERIMENT = """
format = 1  # linear elements
[solid.beam]
{shape}
material = "neo-hookean"
young = {young}
poisson = 0.45
density = 1000
[pin.wall]
box = {{ min = [-1e-9, -1, -1], max = [1e-9, 1, 1] }}
[probe.tip]
at = [1, 0.1, 0.1]
[time]
integrator = "backward-euler"
dt = 0.016666666666666666
steps = 30
"""


class Run(NamedTuple):
    seconds: float
    peak_mib: float
    tip: list[float]
    counts: dict[str, int]


def run(binary: str, mesh: Path | int, young: float, *settings: str, threads: int = 2) -> Run:
    """A `mesh` that is a number n stands for the 1 x 0.2 x 0.2 box in 5n x n x n cells of six tetrahedra."""
    if isinstance(mesh, Path):
        shape = f'mesh = "{mesh}"'
    else:
        shape = f"box = {{ size = [1, 0.2, 0.2], cells = [{5 * mesh}, {mesh}, {mesh}] }}"
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "beam.toml"), Path(folder, "out")
        file.write_text(EXPERIMENT.format(shape=shape, young=young))
        options = ["--threads", str(threads), "--quiet", *(f"--set={setting}" for setting in settings)]
        process = subprocess.Popen([binary, "run", file, "--out", out, *options], stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"stiffstep failed on {shape} with {settings}")
        with open(out / "history.csv", newline="") as history:
            tip = [float(row["tip.uy"]) for row in csv.DictReader(history)][1:]
        summary = json.loads((out / "summary.json").read_text())
        return Run(summary["seconds"]["stepping"], usage.ru_maxrss / 1024, tip, summary["counts"])
