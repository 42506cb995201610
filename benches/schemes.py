#!/usr/bin/env python3
"""Times a stage of every material, of viscosity and of every implicit scheme: schemes.py BINARY

Each takes 30 steps of compare.py's beam of 15,360 elements, turn about with neo-Hookean backward Euler.
The figure is the median ratio of their times, over the solves in a step. It then times `exponential`
at E = 1e12 over itself at 1e6, and a sweep of `vbd` over a step of `symplectic-euler`, which is one
evaluation of the forces. Exits 0 if no figure but the last is above 3.
"""

import statistics
import sys

from beam import run

MATERIALS = ["linear", "stvk", "corotated", "warped", "stable-neo-hookean", "arap"]
STAGES = {
    "linearized-euler": 1,
    "bdf2": 1,
    "implicit-midpoint": 1,
    "newmark": 1,
    "generalized-alpha": 1,
    "sdirk3": 3,
    "tr-bdf2": 2,
}
CASES = {
    **{name: (f"solid.beam.material={name}", 1) for name in MATERIALS},
    "viscosity": ("solid.beam.viscosity={phi=1000,psi=1000}", 1),
    "rayleigh": ("solid.beam.rayleigh={mass=1,stiffness=0.002}", 1),
    **{name: (f"time.integrator={name}", stages) for name, stages in STAGES.items()},
}


def ratio(binary: str, young: float, setting: str) -> float:
    def seconds(*settings: str) -> float:
        return run(binary, 8, young, *settings).seconds

    return statistics.median(seconds(setting) / seconds() for _ in range(3))


def stiffening(binary: str, material: str) -> float:
    def seconds(young: float) -> float:
        return run(binary, 8, young, "time.integrator=exponential", f"solid.beam.material={material}").seconds

    return statistics.median(seconds(1e12) / seconds(1e6) for _ in range(3))


def sweep(binary: str) -> float:
    """Each of them takes 3000: 30 steps of 100 sweeps, and 3000 steps."""

    def seconds(*settings: str) -> float:
        return run(binary, 8, 1e6, *settings).seconds

    sweeps = ["time.integrator=vbd", "scheme.vbd.iterations=100"]
    steps = ["time.integrator=symplectic-euler", "time.dt=1e-5", "time.steps=3000"]
    return statistics.median(seconds(*sweeps) / seconds(*steps) for _ in range(3))


def main(binary: str) -> int:
    worst = 0.0
    print(f"{'':20} E=1e6  E=1e9")
    for name, (setting, stages) in CASES.items():
        soft, stiff = (ratio(binary, young, setting) / stages for young in (1e6, 1e9))
        worst = max(worst, soft, stiff)
        print(f"{name:20} {soft:5.2f}  {stiff:5.2f}", flush=True)
    for material in ("neo-hookean", "linear"):
        growth = stiffening(binary, material)
        worst = max(worst, growth)
        print(f"exponential, {material}: {growth:.2f} times as long at E=1e12 as at 1e6", flush=True)
    print(f"vbd: a sweep takes {sweep(binary):.1f} explicit steps")
    return int(worst > 3)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
