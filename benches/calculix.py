"""Poses a static or modes experiment of one solid to CalculiX, in C3D10 elements on the same mesh.

It knows the keys that the cases of verification.py use, and no others.
"""

import gzip
import itertools
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import meshio
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]
Keys = dict[str, Any]

# The edges of the mid-edge nodes, in the order of Abaqus and VTK. The first three are also a triangle's.
EDGES = [(0, 1), (1, 2), (2, 0), (0, 3), (1, 3), (2, 3)]
# The six nodes of the faces P1 to P4.
FACES = [(0, 1, 2, 4, 5, 6), (0, 3, 1, 7, 8, 4), (1, 3, 2, 8, 9, 5), (2, 3, 0, 9, 7, 6)]
CORNERS = {"vertex": 1, "line": 2, "triangle": 3, "tetra": 4}
FIELDS = {"DISP": ["ux", "uy", "uz"], "STRESS": ["sxx", "syy", "szz", "sxy", "syz", "sxz"]}
# With Poisson's ratio from here on, a neo-Hookean solid is rubber, and may strain far.
RUBBER = 0.49
# Decks are in metres, seconds and meganewtons: CalculiX replaces a compressibility below 1e-10 by its own.
MEGA = 1e6


class Mesh(NamedTuple):
    points: Floats
    elements: Indices
    groups: dict[str, Indices]


def kuhn_box(size: list[float], cells: list[int]) -> meshio.Mesh:
    """The mesh of the key `box`: an element for each way along the three axes across a cell."""
    grid = np.indices([count + 1 for count in cells]).reshape(3, -1).T
    strides = [(cells[1] + 1) * (cells[2] + 1), cells[2] + 1, 1]
    ways = np.array([np.cumsum([0, *order]) for order in itertools.permutations(strides)])
    origins = np.flatnonzero((grid < cells).all(axis=1))
    points, tets = grid / cells * size, (origins[:, None, None] + ways).reshape(-1, 4)
    inverted = np.linalg.det(points[tets[:, 1:]] - points[tets[:, :1]]) < 0
    tets[inverted] = tets[inverted][:, [1, 0, 2, 3]]
    return meshio.Mesh(points, [("tetra", tets)])


def read_gmsh(path: Path, scratch: Path) -> meshio.Mesh:
    if path.suffix == ".gz":
        (scratch / path.stem).write_bytes(gzip.decompress(path.read_bytes()))
        path = scratch / path.stem
    return meshio.gmsh.read(path)


def second_order(source: meshio.Mesh, scale: float) -> Mesh:
    """A first-order mesh gains a node in the middle of each edge, and its groups gain those of theirs."""
    points = list(source.points)
    middles: dict[frozenset[int], int] = {}

    def complete(kind: str, cell: Indices) -> list[int]:
        nodes = [int(node) for node in cell]
        if kind in CORNERS:
            for a, b in EDGES[: CORNERS[kind] * (CORNERS[kind] - 1) // 2]:
                nodes.append(middles.setdefault(frozenset((nodes[a], nodes[b])), len(points)))
                if nodes[-1] == len(points):
                    points.append((points[nodes[a]] + points[nodes[b]]) / 2)
        return nodes

    blocks = [np.array([complete(block.type, cell) for cell in block.data]) for block in source.cells]
    groups = {
        name: np.concatenate([block[cells].ravel() for block, cells in zip(blocks, sets, strict=True)])
        for name, sets in source.cell_sets.items()
        if name in source.field_data
    }
    elements = np.vstack([block for block in blocks if block.shape[1] == 10])
    return Mesh(scale * np.array(points), elements, groups)


def select(mesh: Mesh, keys: Keys) -> Indices:
    if "group" in keys:
        return np.unique(mesh.groups[keys["group"]])
    inside = (mesh.points >= keys["box"]["min"]) & (mesh.points <= keys["box"]["max"])
    return np.flatnonzero(inside.all(axis=1))


def shape(local: Floats) -> tuple[Floats, Floats]:
    """The quadratic shape functions of a triangle or a tetrahedron at a point, and their gradients."""
    weights = np.array([1 - local.sum(), *local])
    slopes = np.vstack([-np.ones(len(local)), np.eye(len(local))])
    a, b = np.array(EDGES[: 3 * (len(local) - 1)]).T
    values = np.concatenate([weights * (2 * weights - 1), 4 * weights[a] * weights[b]])
    at_edges = 4 * (weights[a, None] * slopes[b] + weights[b, None] * slopes[a])
    return values, np.vstack([(4 * weights[:, None] - 1) * slopes, at_edges])


def nodal_areas(points: Floats) -> Floats:
    """The integral of each shape function over a six-node triangle, by Gauss's rule on a collapsed square."""
    places, weights = np.polynomial.legendre.leggauss(3)
    areas = np.zeros(6)
    for (s, ws), (t, wt) in itertools.product(zip((places + 1) / 2, weights / 2, strict=True), repeat=2):
        values, gradients = shape(np.array([s, t * (1 - s)]))
        areas += ws * wt * (1 - s) * np.linalg.norm(np.cross(*(gradients.T @ points))) * values
    return areas


def locate(mesh: Mesh, point: list[float]) -> tuple[Indices, Floats]:
    """The nodes of the element that holds a point, or misses it by least, and their weights there."""
    centres = mesh.points[mesh.elements].mean(axis=1)
    found = []
    for nodes in mesh.elements[np.argsort(np.linalg.norm(centres - point, axis=1))[:30]]:
        local = np.full(3, 0.25)
        for _ in range(4):
            values, gradients = shape(local)
            local += np.linalg.solve(mesh.points[nodes].T @ gradients, point - values @ mesh.points[nodes])
        found.append((min(1 - local.sum(), *local), nodes, shape(local)[0]))
        if found[-1][0] > -1e-9:
            break
    return max(found, key=lambda candidate: candidate[0])[1:]


def card(*fields: object) -> str:
    """CalculiX reads 20 characters of a field."""
    return ", ".join(f"{field:.12e}" if isinstance(field, float) else str(field) for field in fields)


def material_cards(solid: Keys) -> tuple[list[str], bool]:
    """The cards, and whether the step must be nonlinear."""
    if "mu" in solid:
        mu, lam = solid["mu"] / MEGA, solid["lambda"] / MEGA
    else:
        mu = solid["young"] / MEGA / (2 + 2 * solid["poisson"])
        lam = 2 * mu * solid["poisson"] / (1 - 2 * solid["poisson"])
    poisson = lam / (2 * (lam + mu))
    cards = ["*MATERIAL, NAME=SOLID", "*DENSITY", card(solid["density"] / MEGA)]
    if poisson >= RUBBER and solid.get("material") != "linear":
        return [*cards, "*HYPERELASTIC, NEO HOOKE", card(mu / 2, 2 / (lam + 2 * mu / 3))], True
    cards += ["*ELASTIC", card(2 * mu * (1 + poisson), poisson)]
    if "plasticity" in solid:
        cards += ["*PLASTIC", card(solid["plasticity"]["yield_stress"] / MEGA, 0.0)]
    return cards, "plasticity" in solid


def pin_cards(name: str, pin: Keys) -> Iterable[str]:
    offset = pin["move"][-1]["offset"] if "move" in pin else [0, 0, 0]
    for axis in map("xyz".index, pin.get("axes", "xyz")):
        yield card(f"PIN_{name}", axis + 1, axis + 1, float(offset[axis]))


def load_cards(mesh: Mesh, load: Keys) -> list[str]:
    faces = np.argwhere(np.isin(mesh.elements, select(mesh, load))[:, FACES].all(axis=2))
    if "pressure" in load:
        pressure = load["pressure"] / MEGA
        return ["*DLOAD", *(card(element + 1, f"P{face + 1}", pressure) for element, face in faces)]
    areas = np.zeros(len(mesh.points))
    for element, face in faces:
        nodes = mesh.elements[element, FACES[face]]
        areas[nodes] += nodal_areas(mesh.points[nodes])
    traction = np.divide(load["traction"] if "traction" in load else load["force"] / areas.sum(), MEGA)
    loaded = itertools.product(np.flatnonzero(areas), np.flatnonzero(traction))
    return ["*CLOAD", *(card(node + 1, axis + 1, areas[node] * traction[axis]) for node, axis in loaded)]


def deck(mesh: Mesh, experiment: Keys) -> str:
    (solid,), pins, study = experiment["solid"].values(), experiment.get("pin", {}), experiment["study"]
    material, is_nonlinear = material_cards(solid)
    cards = ["*NODE", *(card(number, *point) for number, point in enumerate(mesh.points, 1))]
    cards += ["*ELEMENT, TYPE=C3D10, ELSET=BODY"]
    cards += [card(number, *(nodes + 1)) for number, nodes in enumerate(mesh.elements, 1)]
    for name, pin in pins.items():
        cards += [f"*NSET, NSET=PIN_{name}", *map(card, select(mesh, pin) + 1)]
    cards += [*material, "*SOLID SECTION, ELSET=BODY, MATERIAL=SOLID"]
    if study["kind"] == "modes":
        cards += ["*STEP", "*FREQUENCY", card(study["count"])]
    elif is_nonlinear:
        increment = 1 / study.get("steps", 1)
        cards += ["*STEP, NLGEOM, INC=1000", "*STATIC", card(increment, 1.0, 1e-5, increment)]
    else:
        cards += ["*STEP", "*STATIC"]
    for name, pin in pins.items():
        cards += ["*BOUNDARY", *pin_cards(name, pin)]
    if study["kind"] == "static":
        gravity = np.array(experiment.get("gravity", [0, -9.81, 0]), dtype=float)
        if strength := float(np.linalg.norm(gravity)):
            cards += ["*DLOAD", card("BODY", "GRAV", strength, *(gravity / strength))]
        for load in experiment.get("load", {}).values():
            cards += load_cards(mesh, load)
        cards += ["*NODE FILE, FREQUENCY=1000", "U, RF", "*EL FILE, FREQUENCY=1000", "S"]
    return "\n".join([*cards, "*END STEP", ""])


def read_fields(path: Path, nodes: int) -> dict[str, Floats]:
    """The last values of each nodal field in a .frd file."""
    fields: dict[str, Floats] = {}
    name = None
    for line in path.read_text().splitlines():
        if line.startswith(" -4"):
            name = line.split()[1]
            fields[name] = np.zeros((nodes, 6))
        elif line.startswith(" -1") and name:
            values = [float(line[start : start + 12]) for start in range(13, len(line), 12)]
            fields[name][int(line[3:13]) - 1, : len(values)] = values
    return fields


def read_frequencies(path: Path) -> dict[str, float]:
    table = path.read_text().split("P A R T I C I P A T I O N")[0]
    rows = [line.split() for line in table.splitlines()]
    return {f"frequency_{row[0]}": float(row[3]) for row in rows if len(row) == 5 and row[0].isdigit()}


def von_mises(stress: Floats) -> Floats:
    differences = stress[..., :3] - np.roll(stress[..., :3], 1, axis=-1)
    return np.asarray(np.sqrt((differences**2).sum(axis=-1) / 2 + 3 * (stress[..., 3:] ** 2).sum(axis=-1)))


def read_columns(path: Path, mesh: Mesh, experiment: Keys) -> dict[str, float]:
    fields = read_fields(path, len(mesh.points))
    fields["STRESS"] *= MEGA
    columns = {"peak_stress": float(von_mises(fields["STRESS"]).max())}
    for name, probe in experiment.get("probe", {}).items():
        nodes, weights = locate(mesh, probe["at"])
        for field, components in FIELDS.items():
            columns |= {
                f"{name}.{key}": weights @ fields[field][nodes, i] for i, key in enumerate(components)
            }
        columns[f"{name}.stress"] = float(von_mises(weights @ fields["STRESS"][nodes]))
    for name, pin in experiment["pin"].items():
        force = MEGA * fields["FORC"][select(mesh, pin)].sum(axis=0)
        columns |= {f"{name}.f{axis}": force[i] for i, axis in enumerate("xyz")}
    return columns


def timed(command: list[str], folder: Path) -> float:
    """Runs a command in a folder, with its output in `log` there. Returns its processor time in seconds."""
    with open(folder / "log", "w") as log:
        environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0 or "*ERROR" in (folder / "log").read_text():
        sys.exit(f"{command[0]} failed: see {folder / 'log'}")
    return usage.ru_utime + usage.ru_stime


def solve(experiment: Keys, folder: Path) -> tuple[dict[str, float], float]:
    """Writes `folder`/case.inp and runs it. Returns the results by stiffstep's names, and the seconds."""
    (solid,) = experiment["solid"].values()
    source = kuhn_box(**solid["box"]) if "box" in solid else read_gmsh(folder / solid["mesh"], folder)
    mesh = second_order(source, solid.get("scale", 1))
    (folder / "case.inp").write_text(deck(mesh, experiment))
    seconds = timed(["ccx", "-i", "case"], folder)
    if "*WARNING" in (folder / "log").read_text():
        sys.exit(f"CalculiX doubts its deck: see {folder / 'log'}")
    if experiment["study"]["kind"] == "modes":
        return read_frequencies(folder / "case.dat"), seconds
    return read_columns(folder / "case.frd", mesh, experiment), seconds
