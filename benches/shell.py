#!/usr/bin/env python3
"""Times a step of a shell beside one of a cloth on the same mesh: shell.py BINARY

Both have the same mass and about the same stiffness, and take the same steps. Each time is the best of
three rounds, turn about, on one thread. Exits 0 if no shell takes over six times as long as its cloth.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MOST_RATIO = 6
ROUNDS = 3
SIDE = 0.5


class Case(NamedTuple):
    name: str
    young: float
    thickness: float
    density: float
    integrator: str
    dt: float
    steps: int
    has_hinges: bool = True


CASES = [
    Case("rubber", 2e6, 1e-3, 1100, "backward-euler", 0.01, 20),
    Case("steel", 2e11, 1e-3, 7850, "backward-euler", 0.01, 20),
    Case("steel", 2e11, 1e-3, 7850, "tr-bdf2", 0.01, 20),
    Case("rubber", 2e6, 1e-3, 1100, "verlet", 2e-5, 1000),
    Case("rubber, no hinges", 2e6, 1e-3, 1100, "verlet", 2e-5, 1000, has_hinges=False),
]


def experiments(case: Case, cells: int) -> dict[str, str]:
    """A square that is held along one side, and swings down."""
    grid = f"grid = {{ size = [{SIDE}, {SIDE}], cells = [{cells}, {cells}] }}"
    rest = f"""
[time]
integrator = "{case.integrator}"
dt = {case.dt}
steps = {case.steps}
[pin.side]
"""
    # Hinges act as about four times their constant, and two rows of pins stand for a clamp.
    cloth = f"""[cloth.sheet]
{grid}
density = {case.density * case.thickness}
stiffness = {case.young * case.thickness}
bending = {case.young * case.thickness**3 / 12 / 4 if case.has_hinges else 0}
{rest}box = {{ min = [0, -1, -1], max = [{1.01 * SIDE / cells}, 1, 1] }}
"""
    shell = f"""[shell.sheet]
{grid}
density = {case.density}
young = {case.young}
poisson = 0.3
thickness = {case.thickness}
{rest}box = {{ min = [0, -1, -1], max = [0, 1, 1] }}
clamp = true
"""
    return {"cloth": cloth, "shell": shell}


def stepping_time(binary: str, text: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "case.toml").write_text(text)
        command = [binary, "run", "case.toml", "--out", "out", "--threads", "1", "--json"]
        summary = json.loads(subprocess.run(command, cwd=scratch, capture_output=True, check=True).stdout)
        return float(summary["seconds"]["stepping"])


def main() -> int:
    binary, worst = str(Path(sys.argv[1]).resolve()), 0.0
    print("| material | integrator | cells | cloth | shell | ratio |\n|---|---|---|---|---|---|")
    for case in CASES:
        for cells in (20, 50):
            texts = experiments(case, cells).values()
            rounds = [[stepping_time(binary, text) for text in texts] for _ in range(ROUNDS)]
            cloth, shell = (1e3 * min(times) / case.steps for times in zip(*rounds, strict=True))
            worst = max(worst, shell / cloth)
            print(
                f"| {case.name} | `{case.integrator}` | {cells} × {cells} "
                f"| {cloth:.3g} ms | {shell:.3g} ms | {shell / cloth:.1f} |",
                flush=True,
            )
    return int(worst > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
