#!/usr/bin/env python3
"""Times a cloth beside pypbd, and an ensemble beside its runs one after another: constraints.py BINARY

Each time is the best of five rounds, turn about. Exits 0 if both ratios reach four, and the cloth
stretches at most 1.5 times as much as the peer's. It installs the peer into a temporary folder.
"""

import csv
import itertools
import json
import math
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

PEER = Path(tempfile.gettempdir()) / "stiffstep-pypbd"
ROUNDS = 5
REPLICAS = 64
CLOTH = """
[cloth.sheet]
grid = {{ size = [1, 1], cells = [99, 99] }}
density = 1
[pin.corners]
nodes = [0, 99]
[scheme.{method}]
substeps = 20
iterations = 1
[time]
integrator = "{method}"
dt = 0.016666666666666666
steps = 60
"""


def run(binary: str, text: str, threads: int) -> tuple[float, dict[str, str]]:
    """The stepping time, and the last row of the table."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "case.toml").write_text(text)
        command = [binary, "run", "case.toml", "--out", "out", "--json", "--threads", str(threads)]
        summary = json.loads(subprocess.run(command, check=True, capture_output=True, cwd=scratch).stdout)
        with next(Path(scratch, "out").glob("*.csv")).open(newline="") as table:
            return float(summary["seconds"]["stepping"]), list(csv.DictReader(table))[-1]


def peer() -> Any:
    if not (PEER / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", PEER], check=True)
        subprocess.run([PEER / "bin/pip", "install", "--quiet", "pypbd==2.2.2", "numpy==2.4.6"], check=True)
        (PEER / "ready").touch()
    script = Path(__file__).resolve().with_name("peer_cloth.py")
    command = [str(PEER / "bin/python"), str(script), "--diagonals", "--substeps", "20", "--iterations", "1"]
    return json.loads(subprocess.run(command, check=True, capture_output=True).stdout.splitlines()[-1])


def cloth(binary: str, method: str) -> bool:
    rounds = [(run(binary, CLOTH.format(method=method), 2), peer()) for _ in range(ROUNDS)]
    ours, theirs = min(own[0] for own, _ in rounds), min(other["step_seconds"] for _, other in rounds)
    stretches = float(rounds[0][0][1]["max_strain"]), float(rounds[0][1]["max_stretch"])
    print(f"{method}: {ours:.3f} s against {theirs:.3f} s, ratio {theirs / ours:.1f};", end=" ")
    print("largest stretch {:.2f} against {:.2f}".format(*stretches))
    return bool(theirs >= 4 * ours and stretches[0] <= 1.5 * stretches[1])


def lattice(side: int) -> str:
    """A cube of points, each bonded to its neighbours along the edges and across the faces."""
    points = list(itertools.product(range(side), repeat=3))
    pairs = itertools.combinations(range(len(points)), 2)
    bonds = [[a, b] for a, b in pairs if math.dist(points[a], points[b]) < 1.5]
    return (
        f"[network.lattice]\npoints = {[list(point) for point in points]}\nbonds = {bonds}\n"
        "masses = 1\nstiffness = 1e4\n[pin.wall]\nbox = { min = [0, -inf, -inf], max = [0, inf, inf] }\n"
        '[time]\nintegrator = "projective"\ndt = 0.01\nsteps = 200\n'
    )


def ensemble(binary: str, side: int, threads: int) -> bool:
    alone = lattice(side)
    together = alone + f'[study]\nkind = "ensemble"\nreplicas = {REPLICAS}\nperturb = 1'
    rounds = [[run(binary, text, threads)[0] for text in (together, alone)] for _ in range(ROUNDS)]
    shared, apart = min(times[0] for times in rounds), REPLICAS * min(times[1] for times in rounds)
    print(f"{REPLICAS} replicas of {side**3} points, {threads} thread(s):", end=" ")
    print(f"{shared:.3f} s against {apart:.3f} s, ratio {apart / shared:.1f}")
    return apart >= 4 * shared


def main(binary: str) -> bool:
    cloths = [cloth(binary, method) for method in ("pbd", "xpbd")]
    return all([*cloths, *(ensemble(binary, side, threads) for side in (4, 8) for threads in (1, 2))])


if __name__ == "__main__":
    sys.exit(0 if main(str(Path(sys.argv[1]).resolve())) else 1)
