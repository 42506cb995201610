import pickle
from pathlib import Path

import meshio
import numpy as np
import pytest
import stiffstep
from scenes import command

MESHES = Path(__file__).parents[2] / "example-meshes"
STEEL = {"young": 2e11, "poisson": 0.3, "density": 6}
TET = {"points": np.r_[np.zeros((1, 3)), np.eye(3)], "cells": np.array([[0, 1, 2, 3]])}
CUBE = np.array([[x, y, z] for z in (0, 1) for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)]])
TIME = {"integrator": "backward-euler", "dt": 0.01, "steps": 2}


def solid(mesh, **tables):
    return stiffstep.Experiment({"solid": {"part": {"mesh": mesh} | STEEL}, "time": TIME} | tables)


def test_points_keep_their_order_and_their_digits():
    random = np.random.default_rng(1)
    order = random.permutation(8)
    points = (CUBE + 0.1 * random.random((8, 3)))[order]
    cells = np.argsort(order)[None]
    sim = solid({"points": np.asfortranarray(points), "cells": np.asfortranarray(cells)}).simulation()
    assert (sim.rest[:8] == points).all() and sim.points > 8


def test_four_nodes_are_a_tetrahedron_in_a_solid_and_a_quadrilateral_in_cloth():
    assert solid(TET).simulation().mass_matrix().sum() / 3 == pytest.approx(1)
    square = {"points": CUBE[:4, :2], "cells": [[0, 1, 2, 3]]}
    cloth = stiffstep.Experiment({"cloth": {"sheet": {"mesh": square, "stiffness": 10, "density": 2}}})
    assert cloth.simulation().mass_matrix().sum() / 3 == pytest.approx(2)


def test_groups_of_nodes_may_overlap():
    mesh = TET | {"groups": {"base": [0, 1, 2], "edge": TET["points"][:, 1:].sum(axis=1) == 0}}
    for group, held in [("base", [0, 1, 2]), ("edge", [0, 1])]:
        free = solid(mesh, pin={"hold": {"group": group}}).simulation().free[:4]
        assert list(np.flatnonzero(~free.all(axis=1))) == held


@pytest.mark.parametrize("name", sorted(path.name for path in MESHES.glob("*.msh")))
def test_a_mesh_of_meshio_is_the_mesh_of_its_file(name):
    mesh = meshio.read(MESHES / name)
    dimensions = {group: int(numbers[1]) for group, numbers in mesh.field_data.items()}
    for pin in [{}] + [{"hold": {"group": group}} for group in dimensions if dimensions[group] < 3]:
        given, read = (solid(source, pin=pin).simulation() for source in (mesh, MESHES / name))
        assert (given.rest == read.rest).all() and (given.free == read.free).all()
    assert (given.stiffness_matrix() != read.stiffness_matrix()).nnz == 0


def test_sets_and_marks_of_meshio_become_groups():
    tets = [[0, 1, 3, 4], [1, 2, 3, 6], [1, 3, 4, 6], [1, 4, 5, 6], [3, 4, 6, 7]]
    mesh = meshio.Mesh(
        CUBE,
        [("tetra", tets)],
        cell_data={"medit:ref": [[2, 1, 2, 1, 1]]},
        cell_sets={"core": [np.array([2])]},
        point_sets={"foot": np.array([0, 1])},
    )
    # The middle tetrahedron is a third of the cube, and each other a sixth.
    for group, volume in [("core", 1 / 3), ("volume-2", 1 / 2), ("volume-1", 1 / 2)]:
        experiment = solid(mesh, pin={"hold": {"group": "foot"}})
        sim = experiment.set("solid.part.region.heavy", {"group": group, "density": 12}).simulation()
        assert sim.mass_matrix().sum() / 3 == pytest.approx(6 + 6 * volume)
        assert not sim.free[:2].any() and sim.free[2:8].all()


def test_a_results_folder_runs_again_without_the_arrays():
    experiment = pickle.loads(pickle.dumps(solid(TET)))
    first = experiment.run("first")
    assert command("run", "first/experiment.toml", "--out", "again").returncode == 0
    assert Path("again/history.csv").read_bytes() == first.files["history.csv"]
    assert (meshio.read("first/solid.part.mesh.msh").points == TET["points"]).all()


def test_a_sweep_varies_a_mesh():
    meshes = [TET, TET | {"points": 2 * TET["points"]}]
    keys = {"kind": "sweep", "vary": {"key": "solid.part.mesh", "values": meshes}}
    table = solid(TET, study=keys).run().tables["sweep"]
    assert next(table[column] for column in table if "mass" in column) == pytest.approx([1, 8])


@pytest.mark.parametrize(
    "change, cause",
    [
        ({"cells": [[0, 1, 2, 4]]}, "row 0 has 4"),
        ({"cells": [[0, 1, 2, -1]]}, "row 0 has -1"),
        ({"cells": [[0, 1, 2, 2.5]]}, "whole numbers"),
        ({"cells": [0, 1, 2, 3]}, "a row of node numbers"),
        ({"cells": [[0, 1, 2, 3], [0, 1]]}, "array of (real )?numbers"),
        ({"cells": np.zeros((0, 4), int)}, "no elements"),
        ({"cells": [[0, 1, 2]]}, "surface|tetrahedr"),
        ({"cells": {"polygon": [[0, 1, 2]]}}, "cannot be read"),
        ({"points": np.zeros((4, 3))}, "tetrahedron 0"),
        ({"points": np.full((4, 3), np.nan)}, "point 0 is not finite"),
        ({"points": TET["points"].T}, "shape"),
        ({"points": TET["points"] * 1j}, "real numbers"),
        ({"groups": {"far": [9]}}, "far"),
        ({"nodes": []}, "`points`, `cells`"),
    ],
)
def test_a_bad_mesh_is_refused_with_its_key_and_the_cause(change, cause):
    with pytest.raises(stiffstep.InputError, match=cause) as caught:
        solid(TET | change).run()
    assert "solid.part.mesh" in str(caught.value)
