"""A mesh that is given as arrays, or as meshio's `Mesh`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, real_array
from ._errors import InputError

Indices: TypeAlias = NDArray[np.int64]


class CellType(NamedTuple):
    dimension: int
    nodes: int
    gmsh_number: int
    gmsh_order: tuple[int, ...] | None = None
    """Where Gmsh numbers the nodes otherwise than meshio and VTK do: which of theirs it has at each place."""


HEXAHEDRON_20 = (*range(8), 8, 11, 16, 9, 17, 10, 18, 19, 12, 15, 13, 14)

# By meshio's names.
CELL_TYPES = {
    "vertex": CellType(0, 1, 15),
    "line": CellType(1, 2, 1),
    "line3": CellType(1, 3, 8),
    "triangle": CellType(2, 3, 2),
    "triangle6": CellType(2, 6, 9),
    "quad": CellType(2, 4, 3),
    "quad8": CellType(2, 8, 16),
    "quad9": CellType(2, 9, 10),
    "tetra": CellType(3, 4, 4),
    "tetra10": CellType(3, 10, 11, (*range(8), 9, 8)),
    "pyramid": CellType(3, 5, 7),
    "pyramid13": CellType(3, 13, 19, (*range(5), 5, 8, 9, 6, 10, 7, 11, 12)),
    "pyramid14": CellType(3, 14, 14),
    "wedge": CellType(3, 6, 6),
    "wedge15": CellType(3, 15, 18, (*range(6), 6, 8, 12, 7, 13, 14, 9, 11, 10)),
    "wedge18": CellType(3, 18, 13),
    "hexahedron": CellType(3, 8, 5),
    "hexahedron20": CellType(3, 20, 17, HEXAHEDRON_20),
    "hexahedron27": CellType(3, 27, 12, (*HEXAHEDRON_20, 24, 22, 20, 21, 23, 25, 26)),
}

# The arrays in which file formats number the region of each cell or node. The first found counts.
MARKS = (
    *("gmsh:physical", "medit:ref", "tetgen:ref", "nastran:ref", "netgen:index"),
    *("material", "attribute", "mat_id", "MaterialIds", "CellEntityIds"),
)


@dataclass
class Block:
    """Cells of one type."""

    type: CellType
    cells: Indices
    groups: dict[str | int, Indices] = field(default_factory=dict)
    """The cells in each group, which has a name or only a number."""


@dataclass
class Mesh:
    points: Array
    blocks: list[Block]


def is_mesh(key: str, value: object) -> bool:
    """Within the values of a study, only its keys tell a mesh from a table."""
    if isinstance(value, Mapping):
        names = key.split(".")
        return (len(names) == 3 and names[2] == "mesh") or {"points", "cells"} <= value.keys()
    return hasattr(value, "points") and hasattr(value, "cell_sets")


def read(key: str, given: Any, is_solid: bool) -> Mesh:
    """In a solid, a bare array of cells with four nodes is of tetrahedra, and else of quadrilaterals."""
    if not isinstance(given, Mapping):
        return of_meshio(key, given)
    if not {"points", "cells"} <= given.keys() <= {"points", "cells", "groups"}:
        raise InputError(f"{key}: a mesh has `points`, `cells` and perhaps `groups`; found {list(given)}")
    points, cells = read_points(key, given["points"]), given["cells"]
    by_type = cells if isinstance(cells, Mapping) else {type_by_shape(key, cells, is_solid): cells}
    blocks = [read_block(key, name, cells, len(points)) for name, cells in by_type.items()]
    for name, nodes in given.get("groups", {}).items():
        blocks.append(group_of_nodes(key, str(name), nodes, len(points)))
    return Mesh(points, blocks)


def of_meshio(key: str, given: Any) -> Mesh:
    points = read_points(key, given.points)
    blocks = [read_block(key, block.type, block.data, len(points)) for block in given.cells]
    names = {
        (int(numbers[1]), int(numbers[0])): name
        for name, numbers in given.field_data.items()
        if np.shape(numbers) == (2,) and "gmsh:physical" in given.cell_data
    }
    marks: list[Any] = next((given.cell_data[name] for name in MARKS if name in given.cell_data), [])
    for block, numbers in zip(blocks, marks):
        for number, members in by_mark(numbers).items():
            block.groups[names.get((block.type.dimension, number), number)] = members
    for name, sets in given.cell_sets.items():
        # meshio keeps Gmsh's own bookkeeping among the sets.
        for block, members in zip(blocks, [] if name.startswith("gmsh:") else sets):
            if members is not None and len(members) > 0:
                block.groups[name] = read_indices(f"{key}: the set {name!r}", members, len(block.cells))
    node_marks: Any = next((given.point_data[name] for name in MARKS if name in given.point_data), [])
    for name, nodes in [*given.point_sets.items(), *by_mark(node_marks).items()]:
        blocks.append(group_of_nodes(key, name, nodes, len(points)))
    return Mesh(points, blocks)


def by_mark(marks: Any) -> dict[int, Indices]:
    """The places of each positive number among `marks`."""
    numbers = np.asarray(marks).ravel()
    order = np.argsort(numbers, kind="stable")
    values, starts = np.unique(numbers[order], return_index=True)
    places = zip(values, np.split(order, starts[1:]))
    return {int(value): members for value, members in places if 0 < value < 2**30 and value % 1 == 0}


def read_points(key: str, given: Any) -> Array:
    points = real_array(f"{key}: `points`", given)
    if points.ndim != 2 or points.shape[1] not in (2, 3):
        raise InputError(f"{key}: `points` must have the shape (n, 3) or (n, 2), found {points.shape}")
    if not np.isfinite(points).all():
        raise InputError(f"{key}: point {np.argwhere(~np.isfinite(points))[0, 0]} is not finite")
    return np.pad(points, [(0, 0), (0, 3 - points.shape[1])])


def read_indices(place: str, given: Any, count: int) -> Indices:
    numbers = real_array(place, given)
    is_wrong = ~((0 <= numbers) & (numbers < count) & (numbers == np.floor(numbers)))
    if is_wrong.any():
        row, found = np.argwhere(is_wrong)[0, 0], numbers[is_wrong][0]
        raise InputError(
            f"{place}: row {row} has {found:g}, and must have whole numbers from 0 to {count - 1}"
        )
    return numbers.astype(np.int64)


def type_by_shape(key: str, cells: Any, is_solid: bool) -> str:
    shape = real_array(f"{key}: `cells`", cells).shape
    fitting = [name for name, own in CELL_TYPES.items() if shape[1:] == (own.nodes,)]
    # Three nodes are a triangle, and never a curved line.
    fitting = [name for name in fitting if name not in ("vertex", "line3")]
    if not fitting:
        raise InputError(
            f"{key}: `cells` must have a row of node numbers for each cell, found the shape {shape}"
        )
    return fitting[-1 if is_solid else 0]


def read_block(key: str, name: str, given: Any, points: int) -> Block:
    if name not in CELL_TYPES:
        raise InputError(
            f"{key}: cells of the type {name!r} cannot be read; the types are {list(CELL_TYPES)}"
        )
    cell_type = CELL_TYPES[name]
    if np.shape(given)[1:] != (cell_type.nodes,):
        shapes = f"(m, {cell_type.nodes}), found {np.shape(given)}"
        raise InputError(f"{key}: cells of the type {name!r} must have the shape {shapes}")
    return Block(cell_type, read_indices(f"{key}: `cells`", given, points))


def group_of_nodes(key: str, name: str | int, given: Any, points: int) -> Block:
    """`given` is the nodes' numbers, or whether each point is among them."""
    nodes = np.asarray(given)
    if nodes.dtype == bool and nodes.shape == (points,):
        nodes = np.flatnonzero(nodes)
    numbers = read_indices(f"{key}: the group {name!r}", nodes.ravel(), points)
    return Block(CELL_TYPES["vertex"], numbers[:, None], {name: np.arange(len(numbers))})
