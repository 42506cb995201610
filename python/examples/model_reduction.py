"""Model reduction from M and K: a few modes of a steel beam stand in for its thousands of unknowns.

A force comes on at the tip. Each mode then has a closed form, and their sum is held to the full simulation.
Run it with `python model_reduction.py`; it draws out/model-reduction.png.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import stiffstep
from scipy.sparse.linalg import eigsh

sim = stiffstep.Experiment(
    {
        "gravity": [0, 0, 0],
        "solid": {
            "beam": {
                "box": {"size": [1, 0.05, 0.08], "cells": [16, 2, 2]},
                "young": 2e11,
                "poisson": 0.3,
                "density": 7850,
            }
        },
        "pin": {"wall": {"box": {"min": [-1e-6, -1, -1], "max": [1e-6, 1, 1]}}},
        "time": {"integrator": "tr-bdf2", "dt": 5e-5},
    }
).simulation()

free = sim.free.ravel()
mass = sim.mass_matrix()[free][:, free]
stiffness = sim.stiffness_matrix()[free][:, free]
# The shapes come with unit modal mass.
squares, shapes = eigsh(stiffness, k=12, M=mass, sigma=0, v0=np.ones(free.sum()))
omega = np.sqrt(squares)
print(f"{free.sum()} unknowns; the lowest frequencies are {np.round(omega[:4] / (2 * np.pi), 1)} Hz.")

sim.external_force[sim.rest[:, 0] > 1 - 1e-6] = [0, -4, 0]
force = sim.external_force.ravel()[free]
# The tip's motion is the mean over its loaded nodes.
observe = force / force.sum()

times, full = np.empty(1000), np.empty(1000)
for row in range(len(times)):
    times[row] = sim.step().time
    full[row] = observe @ sim.displacement.ravel()[free]

# q̈ + ω² q = φ · f, from rest.
by_mode = (observe @ shapes) * (force @ shapes) / omega**2 * (1 - np.cos(np.outer(times, omega)))

figure, (motion, errors) = plt.subplots(2, sharex=True, layout="constrained")
motion.plot(1e3 * times, 1e3 * full, color="black", label=f"{free.sum()} unknowns")
for count in (1, 3, 12):
    reduced = by_mode[:, :count].sum(axis=1)
    label = "1 mode" if count == 1 else f"{count} modes"
    print(f"With {label}, the error is {np.abs(reduced - full).max() / np.abs(full).max():.2%}.")
    motion.plot(1e3 * times, 1e3 * reduced, linestyle="--", label=label)
    errors.plot(1e3 * times, 1e6 * (reduced - full))
motion.set(ylabel="tip displacement (mm)")
errors.set(xlabel="time (ms)", ylabel="error (µm)")
figure.legend(loc="outside upper center", ncols=4)
Path("out").mkdir(exist_ok=True)
figure.savefig("out/model-reduction.png", dpi=150)
