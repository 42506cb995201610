#!/usr/bin/env python3
"""Times the default element beside tuned NGSolve, to 1% of the real beam: quadratic.py BINARY [GOAL]

The scene and the rules are those of compare.py. On the coarse mesh the peer has the order, the mesh and
the threads on which it is quickest to within 1% of the continuum. On the fine one it has order 2 on the
same mesh. Exits 0 if stiffstep's tip is within 1% of the continuum, the geometric mean of the speed-ups
reaches GOAL, and none is below half of it.
"""

import json
import statistics
import sys

import beam
from compare import BENCHMARKS, CACHE, peer

QUICKEST = ["--order", "4", "--threads", "1", "--tol", "3e-4", "--keep", "12"]
# Our cells, Young's modulus, the rounds, and the peer's cells and options.
CASES = [
    ("[12,2,2]", 1e6, 3, "7x1x1", QUICKEST),
    ("[12,2,2]", 1e9, 3, "8x1x1", QUICKEST),
    ("[30,6,6]", 1e6, 2, "30x6x6", ["--order", "2"]),
    ("[30,6,6]", 1e9, 2, "30x6x6", ["--order", "2"]),
]


def main(binary: str, goal: str = "1") -> int:
    CACHE.mkdir(exist_ok=True)
    continuum = json.loads((BENCHMARKS / "continuum-beam.json").read_text())
    ratios, errors = [], []
    for cells, young, rounds, mesh, options in CASES:
        settings = ["format=2", f"solid.beam.box.cells={cells}"]
        runs = [(beam.run(binary, 1, young, *settings), peer(mesh, young, *options)) for _ in range(rounds)]
        best = min((run for run, _ in runs), key=lambda run: run.seconds)
        theirs = min(run["step_seconds"] for _, run in runs)
        exact = continuum[f"{young:.0e}"]
        errors.append(max(abs(a - b) for a, b in zip(best.tip, exact, strict=True)) / max(map(abs, exact)))
        ratios.append(theirs / best.seconds)
        print(
            f"{cells:10} E={young:.0e}  ours {best.seconds:6.3f} s  peer {theirs:6.3f} s"
            f"  {ratios[-1]:5.1f}x  error {errors[-1]:.2%}",
            flush=True,
        )
    mean = statistics.geometric_mean(ratios)
    print(f"{mean:.1f}x tuned NGSolve (least {min(ratios):.1f}x; goal {goal}x)")
    return 0 if max(errors) <= 0.01 and mean >= float(goal) and min(ratios) >= float(goal) / 2 else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
