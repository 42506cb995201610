"""What Python adds: to one step, to a whole run, and to a step of an integrator that is written in it.

Usage: python_overhead.py BINARY STEP_CALL, with a Python that has the package. STEP_CALL is the program that
`cargo bench --bench step_call` builds. The two sides take turns, so that noise falls on both alike.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import stiffstep
from numpy.typing import NDArray

Array = NDArray[np.float64]

MOST_MICROSECONDS = 20
MOST_RUN_RATIO = 1.05
ROUNDS = 11

BEAM = """
[solid.beam]
box = {{ size = [1, 0.2, 0.2], cells = {cells} }}
element = "{element}"
young = 1e6
poisson = 0.3
density = 1000

[pin.wall]
box = {{ min = [-1e-6, -1, -1], max = [1e-6, 1, 1] }}

[probe.tip]
at = [1, 0.1, 0.1]

[time]
integrator = "{integrator}"
dt = {dt}
steps = {steps}
"""
BLOCK = {"cells": [1, 1, 1], "element": "linear"}
SMALL = {"cells": [10, 2, 2], "element": "quadratic"}
LARGE = {"cells": [25, 5, 5], "element": "quadratic"}
EXPLICIT = {"integrator": "symplectic-euler", "dt": 1e-4}
IMPLICIT = {"integrator": "backward-euler", "dt": 1e-2}


@stiffstep.integrator("own-symplectic-euler")
def symplectic_euler(
    system: stiffstep.System, u: Array, v: Array, t: float, dt: float
) -> tuple[Array, Array]:
    v = v + dt * system.acceleration(u, v, t)
    return u + dt * v, v


@stiffstep.integrator("own-backward-euler")
def backward_euler(system: stiffstep.System, u: Array, v: Array, t: float, dt: float) -> tuple[Array, Array]:
    return system.solve_stage(u + dt * v, v, t + dt, dt * dt, dt)


def written(keys: dict[str, object], steps: int) -> Path:
    path = Path("beam.toml")
    path.write_text(BEAM.format(**keys, steps=steps))
    return path


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def step_overhead(step_call: str, keys: dict[str, object], count: int) -> float:
    """In µs: the median over the rounds of the difference of two median steps."""
    path, rust, python = written(keys, 1), [], []
    for _ in range(ROUNDS):
        printed = subprocess.check_output([step_call, path, str(count)], text=True)
        rust.append(median(map(float, printed.split())))
        sim = stiffstep.Experiment.load(path).simulation()
        python.append(1e6 * median(seconds(sim.step) for _ in range(count)))
    added = median(own - other for own, other in zip(python, rust))
    times = f"{median(rust):.1f} µs | {median(python):.1f} µs"
    print(f"| one step of {keys['integrator']}, {sim.points} nodes | {times} | {added:+.1f} µs |")
    return added


def run_ratio(binary: str, name: str, path: Path) -> float:
    command = partial(subprocess.run, [binary, "run", path, "--quiet"], check=True, stderr=subprocess.DEVNULL)

    def from_python() -> object:
        return stiffstep.Experiment.load(path).run().tables["history"]

    pairs = [(seconds(command), seconds(from_python)) for _ in range(ROUNDS)]
    ratio = median(python / rust for rust, python in pairs)
    rust, python = map(median, zip(*pairs))
    print(f"| a run, {name} | {rust:.3f} s | {python:.3f} s | {ratio:.3f} times |")
    return ratio


def integrator_cost(keys: dict[str, object], count: int) -> None:
    experiment, twin = stiffstep.Experiment.load(written(keys, 1)), keys["integrator"]

    def microseconds(name: object) -> float:
        sim = experiment.set("time.integrator", name).simulation()
        return 1e6 * seconds(lambda: sim.step(count=count)) / count

    rust, python = map(
        median, zip(*[(microseconds(twin), microseconds(f"own-{twin}")) for _ in range(ROUNDS)])
    )
    nodes = experiment.simulation().points
    print(f"| {twin} in Python, {nodes} nodes | {rust:.1f} µs | {python:.1f} µs | {python - rust:+.1f} µs |")


def main() -> int:
    binary, step_call = (str(Path(path).resolve()) for path in sys.argv[1:])
    warnings.simplefilter("ignore", stiffstep.StiffstepWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print("| | Rust | Python | difference |\n|---|---|---|---|")
        cases = [(BLOCK | EXPLICIT, 2000), (SMALL | EXPLICIT, 2000), (SMALL | IMPLICIT, 300)]
        steps = [step_overhead(step_call, keys, count) for keys, count in cases]
        subprocess.run([binary, "init", "cantilever", "--quiet"], check=True)
        runs = [
            run_ratio(binary, "the README's beam", Path("cantilever.toml")),
            run_ratio(binary, "20,000 explicit steps of one block", written(BLOCK | EXPLICIT, 20_000)),
            run_ratio(binary, "30 implicit steps of 6,171 nodes", written(LARGE | IMPLICIT, 30)),
        ]
        integrator_cost(BLOCK | EXPLICIT, 2000)
        integrator_cost(SMALL | EXPLICIT, 1000)
        integrator_cost(SMALL | IMPLICIT, 100)
        os.chdir(Path(binary).parent)
    return int(max(steps) > MOST_MICROSECONDS or max(runs) > MOST_RUN_RATIO)


if __name__ == "__main__":
    sys.exit(main())
