"""Python's values as those of TOML. A mesh or a table of data becomes a file that the experiment holds."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from . import _gmsh, _mesh
from ._arrays import real_array
from ._errors import InputError

# As for a dotted key. It also ends a dict that holds itself.
DEEPEST = 12

# The tables whose `mesh` is of volumes.
SOLID = "solid."

TARGET = "study.target"


class Converter:
    """Converts values, and gathers the `files` that stand in for some."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}

    def table(self, key: str, table: Mapping[Any, object], depth: int = 0) -> dict[str, object]:
        """An entry that is None is left out."""
        converted = {}
        for name, value in table.items():
            if not isinstance(name, str):
                raise InputError(f"{key or 'the experiment'}: a key must be a string, found {name!r}")
            if value is not None:
                converted[name] = self.value(f"{key}.{name}" if key else name, value, depth + 1)
        return converted

    def value(self, key: str, value: object, depth: int = 0) -> object:
        if depth > DEEPEST:
            raise InputError(f"{key}: no key of an experiment lies this deep")
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, int) and not -(2**63) <= value < 2**63:
            return float(value)
        if isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if _mesh.is_mesh(key, value):
            mesh = _mesh.read(key, value, is_solid=key.startswith((SOLID, "study.")))
            return self._file(f"{key}.msh", _gmsh.write(mesh))
        if key == TARGET and hasattr(value, "items"):
            return self._file("target.arrays.csv", to_csv(key, dict(value.items())))
        if isinstance(value, Mapping):
            return self.table(key, value, depth)
        if hasattr(value, "__array__"):
            return self.value(key, np.asarray(value).tolist(), depth + 1)
        if isinstance(value, list | tuple | range):
            return [self.value(f"{key}.{index}", item, depth + 1) for index, item in enumerate(value)]
        found = "None" if value is None else type(value).__name__
        raise InputError(f"{key}: expected a number, a string, a list, an array or a dict, found {found}")

    def _file(self, name: str, contents: bytes) -> str:
        name = re.sub(r"[/\\:]", "_", name)
        self.files[name] = contents
        return name


def to_csv(key: str, columns: Mapping[object, Any]) -> bytes:
    arrays = [real_array(f"{key}: the column {name!r}", values) for name, values in columns.items()]
    if not arrays or any(array.shape != (arrays[0].size,) for array in arrays):
        raise InputError(f"{key}: the columns must be flat, and of one length")
    quoted = ('"' + str(name).replace('"', '""') + '"' for name in columns)
    lines = [",".join(quoted), *(",".join(map(repr, row)) for row in np.column_stack(arrays).tolist())]
    return "\n".join([*lines, ""]).encode()
