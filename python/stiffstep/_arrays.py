"""Arrays and matrices, to and from the flat ones of the native module."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Array: TypeAlias = NDArray[np.float64]
Csr: TypeAlias = tuple[Array, NDArray[np.uintp], NDArray[np.uintp]]

Scalar = TypeVar("Scalar", bound=np.generic)


def real_array(name: str, values: ArrayLike) -> Array:
    """`values` as doubles. NumPy alone would drop an imaginary part, and read None as NaN."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} is no array of numbers: {error}") from None
    if array.dtype.kind not in "fiu":
        found = type(values).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise InputError(f"{name} must be an array of real numbers, found {found}")
    return array.astype(np.float64, copy=False)


def flat(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """`values` in one contiguous row, if they have this `shape`."""
    array = real_array(name, values)
    if array.shape != shape:
        raise InputError(f"{name} must have the shape {shape}, found {array.shape}")
    return array.ravel()


def rows(values: NDArray[Scalar]) -> NDArray[Scalar]:
    return values.reshape(-1, 3)


def read_only(values: NDArray[Scalar]) -> NDArray[Scalar]:
    """For a copy that looks like an attribute, so that a write to it cannot be lost in silence."""
    values.flags.writeable = False
    return values


def matrix(parts: Csr) -> csr_array[np.float64]:
    # SciPy takes longer to import than a small experiment takes to run.
    from scipy.sparse import csr_array

    values, columns, row_starts = parts
    # Several of the libraries that take SciPy's matrices have only 32-bit indices.
    index = np.int32 if len(values) <= np.iinfo(np.int32).max else np.int64
    size = len(row_starts) - 1
    return csr_array((values, columns.astype(index), row_starts.astype(index)), shape=(size, size))


def whole(name: str, value: SupportsIndex, least: int) -> int:
    count = operator.index(value)
    if not least <= count < 2**63:
        raise InputError(f"{name}: must be at least {least} and below 2**63, found {count}")
    return count
