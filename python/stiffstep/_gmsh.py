"""A mesh as a binary file of Gmsh 4.1, which keeps every digit, every order and groups that overlap.

So arrays go through the reader that files do, and a results folder has a copy from which to run them again.
"""

from __future__ import annotations

import re
import struct

import numpy as np

from ._mesh import Block, Indices, Mesh


class Entities:
    """Gmsh puts each cell in one entity, and each entity in any number of groups of its own dimension."""

    def __init__(self, blocks: list[Block]) -> None:
        groups = dict.fromkeys(group for block in blocks for group in block.groups)
        last = max((group for group in groups if isinstance(group, int)), default=0)
        self.tags = {
            group: group if isinstance(group, int) else last + place for place, group in enumerate(groups, 1)
        }
        # By dimension: the tags of each entity's groups.
        self.groups: list[list[tuple[int, ...]]] = [[], [], [], []]
        self.names: dict[tuple[int, int], str] = {}

    def add(self, block: Block) -> Indices:
        """Returns the number of each cell's entity, which counts from 1."""
        dimension = block.type.dimension
        known = self.groups[dimension]
        known.append(())
        entities = np.full(len(block.cells), len(known))
        for group, members in block.groups.items():
            earlier, places = np.unique(entities[members], return_inverse=True)
            entities[members] = len(known) + 1 + places
            known.extend([(*known[entity - 1], self.tags[group]) for entity in earlier])
            if isinstance(group, str):
                self.names[dimension, self.tags[group]] = re.sub(r'["\r\n]', " ", group)
        return entities

    def to_bytes(self) -> bytes:
        parts = [struct.pack("<4Q", *map(len, self.groups))]
        for dimension, entities in enumerate(self.groups):
            # A point has a place. Others have a box, and a count of the entities that bound them.
            place, boundary = (bytes(24), b"") if dimension == 0 else (bytes(48), bytes(8))
            for number, tags in enumerate(entities, 1):
                parts += [struct.pack("<i", number), place, struct.pack(f"<Q{len(tags)}i", len(tags), *tags)]
                parts.append(boundary)
        return b"".join(parts)


def write(mesh: Mesh) -> bytes:
    blocks = [block for block in mesh.blocks if len(block.cells) > 0]
    entities, runs, cells, elements = Entities(blocks), 0, 0, []
    for block in blocks:
        own_runs, contents = element_runs(block, entities.add(block), cells + 1)
        runs += own_runs
        cells += len(block.cells)
        elements.append(contents)
    names = [f'{dimension} {tag} "{name}"' for (dimension, tag), name in entities.names.items()]
    count, dimension = len(mesh.points), max((block.type.dimension for block in blocks), default=0)
    sections = {
        "MeshFormat": b"4.1 1 8\n" + struct.pack("<i", 1),
        "PhysicalNames": "\n".join([str(len(names)), *names]).encode(),
        "Entities": entities.to_bytes(),
        "Nodes": struct.pack("<4Q3iQ", 1, count, 1, count, dimension, 1, 0, count)
        + np.arange(1, count + 1, dtype="<u8").tobytes()
        + mesh.points.astype("<f8").tobytes(),
        "Elements": b"".join([struct.pack("<4Q", runs, cells, 1, cells), *elements]),
    }
    return b"".join(
        f"${name}\n".encode() + body + f"\n$End{name}\n".encode() for name, body in sections.items()
    )


def element_runs(block: Block, entities: Indices, first_number: int) -> tuple[int, bytes]:
    """The cells in their own order, with a header before each run of one entity; and the count of runs."""
    count = len(block.cells)
    nodes = block.cells if block.type.gmsh_order is None else block.cells[:, block.type.gmsh_order]
    records = np.column_stack([first_number + np.arange(count), nodes + 1])
    words = np.ascontiguousarray(records, dtype="<u8").view("<u4")
    starts = np.flatnonzero(np.diff(entities, prepend=0))
    # Three ints, and the length of the run in 64 bits.
    headers = np.zeros((len(starts), 5), dtype="<u4")
    headers[:, 0] = block.type.dimension
    headers[:, 1] = entities[starts]
    headers[:, 2] = block.type.gmsh_number
    headers[:, 3] = np.diff(starts, append=count)
    return len(starts), np.insert(
        words.ravel(), np.repeat(starts * words.shape[1], 5), headers.ravel()
    ).tobytes()
