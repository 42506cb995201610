"""A control loop: a force at the tip of a soft beam holds it level against gravity.

Each step reads a probe and sets a force, by a PID law. A snapshot gives both runs one start.
Run it with `python control_loop.py`; it draws out/control-loop.png.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import stiffstep
from numpy.typing import NDArray

DT, STEPS = 0.01, 400
# In N/m, N/(m·s) and N·s/m.
PROPORTIONAL, INTEGRAL, DERIVATIVE = 1500, 6000, 200

sim = stiffstep.Experiment(
    {
        "solid": {
            "beam": {
                "box": {"size": [1, 0.2, 0.2], "cells": [6, 2, 2]},
                "young": 2e6,
                "poisson": 0.45,
                "density": 1000,
            }
        },
        "pin": {"wall": {"box": {"min": [-1e-6, -1, -1], "max": [1e-6, 1, 1]}}},
        "probe": {"tip": {"at": [1, 0.1, 0.1]}},
        "time": {"dt": DT},
    }
).simulation()
end_face = sim.rest[:, 0] > 1 - 1e-6
start = sim.snapshot()


def follow(gain: float) -> NDArray[np.float64]:
    """The time, the tip's height and the force at each step, with the controller scaled by `gain`."""
    sim.restore(start)
    rows, error_sum = [], 0.0
    for _ in range(STEPS):
        measured = sim.measure()
        height, speed = measured["tip.uy"], measured["tip.vy"]
        error_sum += DT * height
        force = -gain * (PROPORTIONAL * height + INTEGRAL * error_sum + DERIVATIVE * speed)
        sim.external_force[end_face, 1] = force / end_face.sum()
        rows.append((sim.time, height, force))
        sim.step()
    return np.array(rows).T


figure, (heights, forces) = plt.subplots(2, sharex=True, layout="constrained")
for name, gain in [("without control", 0.0), ("with control", 1.0)]:
    time, height, force = follow(gain)
    print(
        f"In the last second {name}, the tip is up to {1e3 * np.abs(height[-100:]).max():.1f} mm from level."
    )
    heights.plot(time, height, label=name)
    forces.plot(time, force)
print(f"The force ends at {force[-1]:.0f} N.")
heights.set(ylabel="tip height (m)")
forces.set(xlabel="time (s)", ylabel="force (N)")
figure.legend(loc="outside upper center", ncols=2)
Path("out").mkdir(exist_ok=True)
figure.savefig("out/control-loop.png", dpi=150)
