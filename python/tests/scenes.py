"""Small experiments, and schemes that have built-in twins."""

import copy
import subprocess
import sys

import numpy as np
import stiffstep

WALL = {"box": {"min": [-1e-6, -1, -1], "max": [1e-6, 1, 1]}}
BEAM = {
    "solid": {
        "beam": {
            "box": {"size": [1, 0.2, 0.2], "cells": [4, 1, 1]},
            "young": 1e6,
            "poisson": 0.3,
            "density": 1000,
        }
    },
    "pin": {"wall": WALL},
    "probe": {"tip": {"at": [1, 0.1, 0.1]}},
    "time": {"integrator": "backward-euler", "dt": 0.01, "steps": 10},
    "solver": {"tolerance": 1e-10},
}
BEAM_TOML = """
[solid.beam]
box = { size = [1, 0.2, 0.2], cells = [4, 1, 1] }
young = 1e6
poisson = 0.3
density = 1000

[pin.wall]
box = { min = [-1e-6, -1, -1], max = [1e-6, 1, 1] }

[probe.tip]
at = [1, 0.1, 0.1]

[time]
integrator = "backward-euler"
dt = 0.01
steps = 10

[solver]
tolerance = 1e-10
"""


def beam(settings=None):
    """The beam, with these dotted keys set."""
    experiment = stiffstep.Experiment(copy.deepcopy(BEAM))
    for key, value in (settings or {}).items():
        experiment.set(key, value)
    return experiment


def study(keys, settings=None):
    """A study of the beam that chooses its own steps."""
    return beam({"time": None, "probe": None, "solver": None, "study": keys} | (settings or {}))


def tip(experiment):
    return experiment.run().tables["history"]["tip.uy"]


def difference(found, expected):
    return np.abs(np.asarray(found) - expected).max() / np.abs(expected).max()


def command(*arguments, cwd=None):
    words = [sys.executable, "-m", "stiffstep", *map(str, arguments)]
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True, timeout=300)


def symplectic_euler(system, u, v, t, dt):
    v = v + dt * system.acceleration(u, v, t)
    return u + dt * v, v


def backward_euler(system, u, v, t, dt):
    return system.solve_stage(u + dt * v, v, t + dt, dt * dt, dt)


def implicit_midpoint(system, u, v, t, dt):
    h = dt / 2
    inner_u, inner_v = system.solve_stage(u + h * v, v, t + h, h * h, h)
    return 2 * inner_u - u, 2 * inner_v - v


def rk4(system, u, v, t, dt):
    rates = [(v, system.acceleration(u, v, t))]
    for h in (dt / 2, dt / 2, dt):
        inner_u, inner_v = u + h * rates[-1][0], v + h * rates[-1][1]
        rates.append((inner_v, system.acceleration(inner_u, inner_v, t + h)))
    du, dv = np.tensordot([1, 2, 2, 1], rates, 1) * dt / 6
    return u + du, v + dv


def bdf2(system, u, v, t, dt):
    if system.memory:
        earlier_u, earlier_v = system.memory
        base_u, base_v, h = (4 * u - earlier_u) / 3, (4 * v - earlier_v) / 3, 2 * dt / 3
    else:
        base_u, base_v, h = u, v, dt
    system.memory = [u, v]
    return system.solve_stage(base_u + h * base_v, base_v, t + dt, h * h, h)
