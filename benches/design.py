#!/usr/bin/env python3
"""Fits Jansen's leg to ten seeded targets beside pylinkage's optimisers: design.py BINARY

Each target is the path of a leg that can turn, with every length within 5% of Jansen's. Exits 0 if the
default method reaches an RMS error below 1e-6 on nine. It installs the peer into a temporary folder.
"""

import cmath
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

PEER = Path(tempfile.gettempdir()) / "stiffstep-pylinkage"
OPTIMISERS = ["particle-swarm", "differential-evolution", "SLSQP"]
STEPS = 48

# The crank, and then the two lengths of each dyad.
JANSEN = [15, 50, 41.5, 61.9, 39.3, 55.8, 40.1, 39.4, 36.7, 65.7, 49]
# Each point with the two that it hangs from, and the side of them that it is on.
DYADS = [
    ("upper", "pin", "pivot", -1),
    ("lower", "pin", "pivot", 1),
    ("back", "upper", "pivot", -1),
    ("knee", "back", "lower", -1),
    ("foot", "knee", "lower", -1),
]


def pose(lengths: Sequence[float], angle: float) -> dict[str, complex]:
    """By the intersections of circles. It raises ValueError where the leg cannot be assembled."""
    points = {"axle": 0j, "pivot": -38 - 7.8j, "pin": cmath.rect(lengths[0], angle)}
    for index, (name, first, second, side) in enumerate(DYADS):
        near, far = lengths[1 + 2 * index : 3 + 2 * index]
        base = points[second] - points[first]
        along = (abs(base) ** 2 + near**2 - far**2) / (2 * abs(base))
        points[name] = points[first] + base / abs(base) * complex(along, side * math.sqrt(near**2 - along**2))
    return points


def write_target(path: Path, seed: int) -> None:
    draw = random.Random(seed)
    while True:
        lengths = [length * draw.uniform(0.95, 1.05) for length in JANSEN]
        try:
            feet = [pose(lengths, math.tau * step / (100 * STEPS))["foot"] for step in range(100 * STEPS)]
        except ValueError:
            continue
        path.write_text("x,y\n" + "".join(f"{foot.real!r},{foot.imag!r}\n" for foot in feet[::100]))
        return


def fit(binary: str, experiment: str, target: Path) -> dict[str, float]:
    settings = ["--set", f"study.target='{target}'", "--set", "output={}", "--threads", "1"]
    command = [binary, "demo", experiment, "--json", "--out", str(target.with_suffix("")), *settings]
    summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return {
        "seconds": summary["seconds"]["stepping"],
        "evaluations": summary["steps"],
        "rms_error": summary["rms_error"],
    }


def peer(optimiser: str, targets: list[Path]) -> Any:
    if not (PEER / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run(
            [PEER / "bin/pip", "install", "--quiet", "pylinkage==1.3.0", "numba", "scipy"], check=True
        )
        (PEER / "ready").touch()
    command = [
        PEER / "bin/python",
        Path(__file__).resolve().with_name("peer_design.py"),
        Path(optimiser),
        *targets,
    ]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def report(name: str, fits: list[dict[str, float]]) -> int:
    """Prints the medians, and returns how many reached 1e-6."""
    seconds, evaluations, error = (
        statistics.median(own[key] for own in fits) for key in ("seconds", "evaluations", "rms_error")
    )
    reached = sum(own["rms_error"] < 1e-6 for own in fits)
    print(f"{name:36}{seconds:9.3f}{evaluations:13.0f}{error:11.1e}{reached:12}", flush=True)
    return reached


def main(binary: str) -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        targets = [Path(scratch, f"target-{seed}.csv") for seed in range(10)]
        for seed, target in enumerate(targets):
            write_target(target, seed)
        print(f"{'medians of ten, on one thread':38}seconds  evaluations  RMS error  below 1e-6")
        reached = report("levenberg-marquardt", [fit(binary, "jansen-fit", target) for target in targets])
        report("random-search", [fit(binary, "jansen-random", target) for target in targets])
        for optimiser in OPTIMISERS:
            report(f"pylinkage, {optimiser}", peer(optimiser, targets))
    return reached >= 9


if __name__ == "__main__":
    sys.exit(0 if main(str(Path(sys.argv[1]).resolve())) else 1)
