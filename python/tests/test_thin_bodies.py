"""Shells and rods, whose vectors have rows of angles after their points."""

import numpy as np
import pytest
import scenes
import scipy.sparse.linalg
import stiffstep
from scenes import WALL, difference

MATERIAL = {"young": 1e9, "poisson": 0.0, "density": 1000}
ALONG = np.linspace(0, 1, 41)
ROD = {
    "mesh": {"points": np.outer(ALONG, [1, 0, 0]), "cells": np.arange(40)[:, None] + [0, 1]},
    "radius": 0.01,
}
STRIP = {
    "mesh": {
        "points": [[x, 0, z] for x in ALONG for z in (0, 0.05)],
        "cells": 2 * np.arange(40)[:, None] + [0, 1, 3, 2],
    },
    "thickness": 0.01,
}
# With the radius of gyration of each section.
BODIES = [("rod", ROD, 0.01 / 2), ("shell", STRIP, 0.01 / np.sqrt(12))]


def cantilever(kind, body, integrator="backward-euler", **solver):
    tables = {
        kind: {"body": body | MATERIAL},
        "pin": {"wall": WALL | {"clamp": True}},
        "time": {"integrator": integrator, "dt": 0.01, "steps": 5},
        "solver": {"tolerance": 1e-10} | solver,
    }
    return stiffstep.Experiment(tables)


@pytest.mark.parametrize("kind, body, gyration", BODIES)
def test_the_matrices_give_the_first_tone_of_a_cantilever(kind, body, gyration):
    sim = cantilever(kind, body).simulation()
    assert (sim.rest[: sim.points] == body["mesh"]["points"]).all() and not sim.rest[sim.points :].any()
    assert sim.rest.shape == sim.displacement.shape == sim.forces().shape and len(sim.rest) > sim.points
    free = sim.free.ravel()
    mass, stiffness = (matrix[free][:, free] for matrix in (sim.mass_matrix(), sim.stiffness_matrix()))
    lowest = scipy.sparse.linalg.eigsh(stiffness, k=1, M=mass, sigma=0)[0][0]
    assert np.sqrt(lowest) == pytest.approx(3.516 * gyration * 1e3, rel=0.01)
    assert sim.stress().shape == (sim.points, 3, 3)


@pytest.mark.parametrize("kind, body, gyration", BODIES)
def test_methods_in_python_step_them(kind, body, gyration):
    stiffstep.integrator("mine")(scenes.backward_euler)
    stiffstep.linear_solver("lu")(lambda matrix: scipy.sparse.linalg.splu(matrix.tocsc()).solve)
    own, builtin = (
        cantilever(kind, body, "mine", linear="lu").simulation(),
        cantilever(kind, body).simulation(),
    )
    for sim in (own, builtin):
        sim.external_force[sim.points - 1] = [0, 0, 0.1]
        sim.step(count=5)
    assert difference(own.displacement, builtin.displacement) < 1e-7
    assert difference(own.von_mises(), builtin.von_mises()) < 1e-5
