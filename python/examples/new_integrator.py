"""A new integrator beside the built-in ones: its stability map, its order, its spectrum and its cost.

The scheme is the implicit midpoint rule, leaning a little towards the end of the step so that it damps what
the step cannot follow. Run it with `python new_integrator.py`; the reports go into out/new-integrator/.
"""

from pathlib import Path

import numpy as np
import stiffstep
from numpy.typing import NDArray

Array = NDArray[np.float64]

THETA = 0.55
OUT = Path("out/new-integrator")
BESIDE = ["theta", "verlet", "backward-euler", "tr-bdf2"]


@stiffstep.integrator("theta", order=1)
def theta(system: stiffstep.System, u: Array, v: Array, t: float, dt: float) -> tuple[Array, Array]:
    """Backward Euler over a fraction of the step, and then a straight line to its end."""
    h = THETA * dt
    inner_u, inner_v = system.solve_stage(u + h * v, v, t + h, h * h, h)
    return u + (inner_u - u) / THETA, v + (inner_v - v) / THETA


BEAM: dict[str, object] = {
    "title": "A leaning midpoint rule",
    "solid": {
        "beam": {
            "box": {"size": [1, 0.2, 0.2], "cells": [5, 1, 1]},
            "young": 1e6,
            "poisson": 0.3,
            "density": 1000,
        }
    },
    "pin": {"wall": {"box": {"min": [-1e-6, -1, -1], "max": [1e-6, 1, 1]}}},
}

vary = {"key": "solid.beam.young", "values": [1e6, 1e8]}
keys = {"kind": "stability", "integrators": BESIDE, "dt": np.logspace(-5, -1, 9), "vary": vary}
print(stiffstep.Experiment(BEAM | {"study": keys}).run(OUT / "stability"), end="\n\n")

# Its plots have the error against the step, and against the time that each run took.
keys = {"kind": "convergence", "integrators": BESIDE, "dt": [5e-5, 1e-4, 2e-4, 4e-4]}
convergence = stiffstep.Experiment(BEAM | {"time": {"duration": 0.2}, "study": keys})
print(convergence.run(OUT / "convergence"), end="\n\n")

keys = {"kind": "spectrum", "integrators": BESIDE, "omega_dt": np.logspace(-2, 3, 51)}
spectrum = stiffstep.Experiment({"title": BEAM["title"], "study": keys}).run(OUT / "spectrum")
print(spectrum, end="\n\n")

table = spectrum.tables["spectrum"]
radius = table["spectral_radius"][table["integrator"] == "theta"][-1]
print(f"The fastest modes shrink by {radius:.4f} a step, where theory has {(1 - THETA) / THETA:.4f}.")
