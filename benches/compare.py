#!/usr/bin/env python3
"""Times a stiffstep binary beside tuned NGSolve: compare.py BINARY [GOAL]

Both take 30 backward Euler steps of the clamped neo-Hookean beam (see peer_beam.py) on two threads,
turn about; the best stepping time of each counts, factorisations included. stiffstep runs at its
default settings, and its tip must be within 1e-4 of a converged solve.
Exits 0 if the geometric mean of the speed-ups reaches GOAL and none is below half of it.
Takes about five minutes, and installs the peer into a temporary folder.
"""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import beam

BENCHMARKS = Path(__file__).resolve().parent
CACHE = Path(tempfile.gettempdir()) / "stiffstep-peer"
PACKAGES = ["ngsolve==6.2.2608", "mkl==2026.2.2", "numpy==2.4.6"]


def kuhn_beam(n: int) -> Path:
    """The 1 x 0.2 x 0.2 box in 5n x n x n cells of six tetrahedra."""
    points = itertools.product(range(5 * n + 1), range(n + 1), range(n + 1))
    index: dict[tuple[int, ...], int] = {point: number for number, point in enumerate(points)}
    lines = ["v {!r} {!r} {!r}".format(*(c / (5 * n) for c in point)) for point in index]
    for cell in itertools.product(range(5 * n), range(n), range(n)):
        for order in itertools.permutations(range(3)):
            tet = [index[tuple(c + (axis in order[:k]) for axis, c in enumerate(cell))] for k in range(4)]
            if (order[1] - order[0]) % 3 != 1:
                tet[2], tet[3] = tet[3], tet[2]
            lines.append("t {} {} {} {}".format(*tet))
    path = CACHE / f"box-{30 * n**3}.mesh"
    path.write_text("\n".join(lines) + "\n")
    return path


def peer(mesh: Path | str, young: float, *options: str) -> Any:
    if not (CACHE / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", CACHE / "venv"], check=True)
        subprocess.run([CACHE / "venv/bin/pip", "install", "--quiet", *PACKAGES], check=True)
        (CACHE / "ready").touch()
    command: list[str | Path] = [
        CACHE / "venv/bin/python",
        BENCHMARKS / "peer_beam.py",
        mesh,
        "--young",
        str(young),
        *options,
    ]
    output = subprocess.run(command, check=True, capture_output=True, text=True, cwd=CACHE).stdout
    return json.loads(output.splitlines()[-1])


def main(binary: str, goal: str = "1") -> int:
    CACHE.mkdir(exist_ok=True)
    small, holed, large = kuhn_beam(8), BENCHMARKS / "holed-beam.mesh", kuhn_beam(16)
    cases = [(small, 1e6, 3), (small, 1e9, 3), (holed, 1e6, 3), (holed, 1e9, 3), (large, 1e6, 1)]
    ratios, accurate = [], True
    for mesh, young, rounds in cases:
        runs = [(beam.run(binary, mesh, young), peer(mesh, young)) for _ in range(rounds)]
        best = min((run for run, _ in runs), key=lambda run: run.seconds)
        theirs = min((run for _, run in runs), key=lambda run: run["step_seconds"])
        exact = peer(mesh, young, "--tol", "1e-8")["tip_y"]
        error = max(abs(a - b) for a, b in zip(best.tip, exact, strict=True)) / max(map(abs, exact))
        accurate &= error <= 1e-4
        ratios.append(theirs["step_seconds"] / best.seconds)
        print(
            f"{mesh.stem:12} E={young:.0e}  ours {best.seconds:6.3f} s {best.peak_mib:4.0f} MiB"
            f"  peer {theirs['step_seconds']:6.3f} s {theirs['peak_rss_mib']:4.0f} MiB"
            f"  {ratios[-1]:5.1f}x  error {error:.0e}",
            flush=True,
        )
    mean = statistics.geometric_mean(ratios)
    print(
        f"{mean:.1f}x tuned NGSolve (least {min(ratios):.1f}x; goal {goal}x)"
        + ("" if accurate else "; NOT ACCURATE")
    )
    return 0 if accurate and mean >= float(goal) and min(ratios) >= float(goal) / 2 else 1


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(*sys.argv[1:]))
