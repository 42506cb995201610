#!/usr/bin/env python3
"""Times one binary beside another on the cases of the other benchmarks: against.py NEW OLD [WORD...]

The two run turn about, and each time is the best stepping time of several rounds. With words, it runs only
the cases that have one in their name. Exits 0 if NEW is nowhere over 5% slower.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import beam
import constraints
import crowd
import gradient
import inelastic
import schemes

MOST_RATIO = 1.05
ROUNDS = range(3, 40)
SECONDS_A_CASE = 6
PROJECT = Path(__file__).resolve().parent.parent


class Case(NamedTuple):
    name: str
    experiment: str | Path
    settings: tuple[str, ...] = ()


def box(across: int, young: float) -> str:
    shape = f"box = {{ size = [1, 0.2, 0.2], cells = [{5 * across}, {across}, {across}] }}"
    return beam.EXPERIMENT.format(shape=shape, young=young)


def cases() -> Iterator[Case]:
    for young in (1e6, 1e9):
        holed = beam.EXPERIMENT.format(shape=f'mesh = "{PROJECT}/benches/holed-beam.mesh"', young=young)
        yield Case(f"compare box {young:.0e}", box(8, young))
        yield Case(f"compare holed {young:.0e}", holed)
    for name, (setting, _) in schemes.CASES.items():
        yield Case(f"schemes {name}", box(8, 1e6), (setting,))
    yield Case("scale tiny", box(2, 1e6), ("time.integrator=newmark", "time.steps=2000"))
    yield Case("scale explicit", box(8, 1e6), ("time.integrator=verlet", "time.dt=1e-5", "time.steps=500"))
    for solver in ("auto", "cg"):
        for across in (4, 15):
            yield Case(
                f"scale {solver} {across}", box(across, 1e9), (f"solver.linear={solver}", "time.steps=5")
            )
    for index, (material, keys) in enumerate(inelastic.FLOWS):
        flowing = f'material = "{material}"\nplasticity = {{ {keys} }}'
        yield Case(f"inelastic {index} {material}", inelastic.BEAM % flowing)
    yield Case("inelastic crack", inelastic.BEAM % "fracture = { stress = 2e6 }")
    fitted = {"beam": gradient.beam(1e9), "truss": gradient.truss("backward-euler")}
    for name, (text, parameters) in fitted.items():
        study = 'kind = "fit", method = "l-bfgs", iterations = 2, target = "target.csv"'
        yield Case(
            f"gradient {name}", text + gradient.SOLVER, (f"study={{ {study}, parameters = {parameters} }}",)
        )
    for method in crowd.METHODS:
        yield Case(f"crowd {method}", crowd.experiment(*crowd.GRIDS[0], method))
    yield Case("pile", PROJECT / "benches/contact/pile.toml", ("time.steps=20",))
    for method in ("pbd", "xpbd"):
        yield Case(f"constraints {method}", constraints.CLOTH.format(method=method))
    ensemble = f'study={{ kind = "ensemble", replicas = {constraints.REPLICAS}, perturb = 1 }}'
    yield Case("constraints ensemble", constraints.lattice(8), (ensemble,))
    yield Case("design", PROJECT / "experiments/jansen-fit.toml")


def stepping(binary: str, file: Path, case: Case, out: Path) -> float:
    options = ["--json", "--threads", "2", *(f"--set={setting}" for setting in case.settings)]
    process = subprocess.run([binary, "run", file, "--out", out, *options], capture_output=True, text=True)
    if process.returncode > 1:
        sys.exit(f"{binary} failed on {case.name}: {process.stderr}")
    return float(json.loads(process.stdout)["seconds"]["stepping"])


def ratio(binaries: list[str], case: Case, folder: Path) -> float:
    file = case.experiment if isinstance(case.experiment, Path) else folder / "case.toml"
    if isinstance(case.experiment, str):
        file.write_text(case.experiment)
    (folder / "target.csv").write_text("time,tip.uy\n0,0\n0.3,-0.05\n0.6,-0.1\n")
    times: list[list[float]] = [[], []]
    began = time.monotonic()
    for done in range(ROUNDS.stop):
        if done >= ROUNDS.start and time.monotonic() - began > SECONDS_A_CASE:
            break
        for index in (done % 2, 1 - done % 2):
            times[index].append(stepping(binaries[index], file, case, folder / f"out-{index}"))
    new, old = map(min, times)
    print(f"{case.name:32} {new:8.4f} s against {old:8.4f} s  {new / old:.3f}", flush=True)
    return new / old


def main(new: str, old: str, *words: str) -> int:
    ratios = []
    for case in cases():
        if not words or any(word in case.name for word in words):
            with tempfile.TemporaryDirectory() as folder:
                ratios.append(ratio([new, old], case, Path(folder)))
    print(f"geometric mean {statistics.geometric_mean(ratios):.3f}, largest {max(ratios):.3f}")
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
