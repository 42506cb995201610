#!/usr/bin/env python3
"""Fits Jansen's leg with pylinkage, and prints one JSON line: peer_design.py OPTIMISER TARGET.csv...

The linkage steps through pylinkage's compiled solver, which is warmed up before the clock starts. Every
optimiser searches within 5% of Jansen's lengths.
"""

import json
import math
import sys
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from design import DYADS, JANSEN, pose
from pylinkage.actuators import Crank
from pylinkage.components import Ground
from pylinkage.dyads import RRRDyad
from pylinkage.optimization import (
    differential_evolution_optimization,
    minimize_linkage,
    particle_swarm_optimization,
)
from pylinkage.simulation import Linkage

LOCKED = 1e6


def leg(steps: int) -> Any:
    drawn = pose(JANSEN, 0)
    parts = {name: Ground(drawn[name].real, drawn[name].imag, name=name) for name in ("axle", "pivot")}
    crank = Crank(anchor=parts["axle"], radius=JANSEN[0], angular_velocity=math.tau / steps)
    anchors: dict[str, Any] = {**parts, "pin": crank.output}
    for index, (name, first, second, _) in enumerate(DYADS):
        (near, far), place = JANSEN[1 + 2 * index : 3 + 2 * index], drawn[name]
        anchors[name] = RRRDyad(anchors[first], anchors[second], near, far, x=place.real, y=place.imag)
    return Linkage([*parts.values(), crank, *(anchors[dyad[0]] for dyad in DYADS)])


def fit(optimiser: str, path: str) -> dict[str, float]:
    # The peer's first row is after its first step.
    target = np.roll(np.loadtxt(path, delimiter=",", skiprows=1), -1, axis=0)
    linkage, evaluations = leg(len(target)), 0
    start = linkage.get_coords()

    def squares(linkage: Any, lengths: Sequence[float], _: Any) -> float:
        nonlocal evaluations
        evaluations += 1
        linkage.set_constraints(list(lengths))
        linkage.set_coords([start[0], start[1], (lengths[0], 0.0), *start[3:]])
        mean = float(((linkage.step_fast(len(target))[:, -1] - target) ** 2).sum(axis=1).mean())
        return mean if math.isfinite(mean) else LOCKED

    squares(linkage, JANSEN, start)
    bounds = [0.95 * length for length in JANSEN], [1.05 * length for length in JANSEN]
    common: dict[str, Any] = {"bounds": bounds, "order_relation": min, "verbose": False}
    np.random.seed(0)
    began = time.perf_counter()
    if optimiser == "particle-swarm":
        found = particle_swarm_optimization(squares, linkage, **common)
    elif optimiser == "differential-evolution":
        found = differential_evolution_optimization(squares, linkage, seed=0, maxiter=200, **common)
    else:
        found = minimize_linkage(squares, linkage, JANSEN, method="SLSQP", maxiter=2000, tol=1e-20, **common)
    seconds = time.perf_counter() - began
    return {
        "seconds": seconds,
        "evaluations": evaluations,
        "rms_error": math.sqrt(squares(linkage, found.dimensions[0], start)),
    }


if __name__ == "__main__":
    print(json.dumps([fit(sys.argv[1], path) for path in sys.argv[2:]]))
