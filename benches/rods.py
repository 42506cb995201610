#!/usr/bin/env python3
"""A steel cantilever rod beside PyElastica, and the cost of ten times the segments: rods.py BINARY.

The rod is 1 m long and 10 mm thick, and falls from straight under its weight for two periods. Each program
gets its fewest segments and its longest step that keep the tip within 1% of beam theory all along its path.
Times are on one thread.
"""

# PyElastica does not mark what it exports.
# mypy: disable-error-code="attr-defined"

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

os.environ["OMP_NUM_THREADS"] = "1"  # Read when the libraries load.

import elastica
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

RADIUS, YOUNG, POISSON, DENSITY, GRAVITY = 0.005, 2e11, 0.3, 7850.0, 9.81
DURATION, SAMPLES, TOLERANCE = 0.3, 60, 0.01
SEGMENTS = (8, 10, 12, 14, 16, 20, 24, 32, 48)

EXPERIMENT = f"""
[rod.wire]
from = [0, 0, 0]
to = [1, 0, 0]
radius = {RADIUS}
young = {YOUNG}
poisson = {POISSON}
density = {DENSITY}
[pin.root]
group = "roots"
clamp = true
[probe.tip]
at = [1, 0, 0]
"""


class Run(NamedTuple):
    segments: int
    steps: int
    stepping: float
    processor: float
    error: float


def path_error(tip: NDArray[np.float64]) -> float:
    """Against the modal series of a cantilever, over its largest deflection. `tip` has even intervals."""
    times = np.linspace(0, DURATION, len(tip))
    exact = np.zeros_like(times)
    for mode in range(12):
        root = brentq(lambda x: np.cos(x) + 1 / np.cosh(x), mode * np.pi + 1, mode * np.pi + 2)
        omega = root**2 * RADIUS / 2 * np.sqrt(YOUNG / DENSITY)
        sigma = (np.cosh(root) + np.cos(root)) / (np.sinh(root) + np.sin(root))
        exact -= (-1) ** mode * 4 * sigma / root * GRAVITY / omega**2 * (1 - np.cos(omega * times))
    return float(np.abs(tip - exact).max() / np.abs(exact).max())


def run_ours(binary: str, segments: int, steps: int, taken: int | None = None) -> Run:
    """Of the `steps` that make the whole path, it may take only the first few."""
    settings = [f"rod.wire.segments={segments}", f"time={{dt={DURATION / steps},steps={taken or steps}}}"]
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "rod.toml"), Path(folder, "out")
        file.write_text(EXPERIMENT)
        options = ["--threads", "1", "--quiet", *(f"--set={setting}" for setting in settings)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([binary, "run", file, "--out", out, *options], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        with open(out / "history.csv", newline="") as history:
            tip = np.array([float(row["tip.uy"]) for row in csv.DictReader(history)])
        stepping = json.loads((out / "summary.json").read_text())["seconds"]["stepping"]
    processor = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Run(segments, steps, stepping, processor, path_error(tip))


def run_peer(segments: int, steps: int, samples: int = SAMPLES) -> Run:
    """Its clamp holds a whole segment, so that one is centred on the wall, which makes it of second order."""
    mixins = (elastica.BaseSystemCollection, elastica.Constraints, elastica.Forcing)
    system = type("Cantilever", mixins, {})()
    overhang = 0.5 / (segments - 0.5)
    rod = elastica.CosseratRod.straight_rod(
        segments,
        np.array([-overhang, 0.0, 0.0]),
        np.array([1.0, 0.0, 0.0]),
        np.array([0.0, 1.0, 0.0]),
        1 + overhang,
        RADIUS,
        DENSITY,
        youngs_modulus=YOUNG,
        shear_modulus=YOUNG / (2 + 2 * POISSON),
    )
    system.append(rod)
    system.constrain(rod).using(
        elastica.OneEndFixedBC, constrained_position_idx=(0,), constrained_director_idx=(0,)
    )
    system.add_forcing_to(rod).using(elastica.GravityForces, acc_gravity=np.array([0.0, -GRAVITY, 0.0]))
    system.finalize()
    stepper, now, dt = elastica.PositionVerlet(), np.float64(0), np.float64(DURATION / steps)
    tip = np.zeros(samples + 1)
    began, processor = time.perf_counter(), time.process_time()
    for sample in range(samples):
        for _ in range(steps // SAMPLES):
            now = stepper.step(system, now, dt)
        tip[sample + 1] = rod.position_collection[1, -1]
    error = path_error(tip) if np.abs(tip).max() < 0.1 else np.inf
    return Run(segments, steps, time.perf_counter() - began, time.process_time() - processor, error)


def best_of_peer() -> Run:
    """Its step is limited by the shear of a section, and so hardly depends on the segments."""
    steps = 1000 * SAMPLES
    while run_peer(SEGMENTS[0], steps, samples=1).error == np.inf:
        steps = SAMPLES * int(1.05 * steps / SAMPLES)
    return next(run for segments in SEGMENTS if (run := run_peer(segments, steps)).error <= TOLERANCE)


def best_of_ours(binary: str) -> Run:
    sizes = [(segments, factor * SAMPLES) for segments in SEGMENTS for factor in (1, 2, 3, 4, 6, 8)]
    runs = (run_ours(binary, *size) for size in sorted(sizes, key=lambda size: size[0] * size[1]))
    return next(run for run in runs if run.error <= TOLERANCE)


def main() -> None:
    binary = sys.argv[1]
    ours, peer = best_of_ours(binary), best_of_peer()
    print("| | segments | steps | error | stepping (s) | processor (s) |\n|---|---|---|---|---|---|")
    for name, run in (("stiffstep", ours), ("PyElastica", peer)):
        times = f"{run.stepping:.3g} | {run.processor:.3g}"
        print(f"| {name} | {run.segments} | {run.steps} | {run.error:.2%} | {times} |")
    sooner = peer.processor / ours.processor
    print(f"\nThe whole command is {sooner:.1f} times sooner than the peer's steps; the target is 10.\n")

    print("| segments | processor time of a step (ms) |\n|---|---|")
    costs, steps = [], 4 * SAMPLES
    for segments in (30, 300, 3000):
        # A run of one step stands for the start, the plots and the report.
        whole, first = (
            min(run_ours(binary, segments, steps, taken).processor for _ in range(3)) for taken in (steps, 1)
        )
        costs.append((whole - first) / (steps - 1))
        print(f"| {segments} | {1e3 * costs[-1]:.3g} |")
    growth = max(fine / coarse for coarse, fine in zip(costs, costs[1:], strict=False))
    print(f"\nTen times the segments take at most {growth:.1f} times as long; the target is 12.")
    sys.exit(sooner < 10 or growth > 12)


if __name__ == "__main__":
    main()
