#!/usr/bin/env python3
"""Times the default integrator over backward Euler, on two beams and on the pile: auto.py BINARY

The ratio for a part is the whole one over the parts that a step took, the rejected ones included.
Exits 0 if none of those is above 2.5.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import beam

PILE = Path(__file__).resolve().with_name("contact") / "pile.toml"

# The seconds, the steps and the counts of a run by an integrator.
Timer = Callable[[str], tuple[float, int, dict[str, int]]]


def time_beam(binary: str, young: float, integrator: str) -> tuple[float, int, dict[str, int]]:
    run = beam.run(binary, 8, young, f"time.integrator={integrator}")
    return run.seconds, len(run.tip), run.counts


def time_pile(binary: str, integrator: str) -> tuple[float, int, dict[str, int]]:
    with tempfile.TemporaryDirectory() as out:
        command = [binary, "run", str(PILE), "--out", out, "--json", f"--set=time.integrator={integrator}"]
        summary = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    return summary["seconds"]["stepping"], summary["steps"], summary["counts"]


def main(binary: str) -> int:
    scenes: dict[str, Timer] = {
        "beam, E = 1e6": partial(time_beam, binary, 1e6),
        "beam, E = 1e9": partial(time_beam, binary, 1e9),
        "beam, E = 2e11": partial(time_beam, binary, 2e11),
        "pile": partial(time_pile, binary),
    }
    worst = 0.0
    print("| scene | steps divided | parts tried, a step | whole run | a part |")
    for name, timer in scenes.items():
        pairs = [(timer("auto"), timer("backward-euler")) for _ in range(3)]
        whole = statistics.median(auto[0] / euler[0] for auto, euler in pairs)
        _, steps, counts = pairs[0][0]
        parts = (steps - counts["divided_steps"] + counts["parts"] + counts["rejected_steps"]) / steps
        worst = max(worst, whole / parts)
        divided = f"{counts['divided_steps']} of {steps}"
        print(f"| {name} | {divided} | {parts:.1f} | {whole:.1f} | {whole / parts:.1f} |", flush=True)
    return int(worst > 2.5)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
