"""A linear solver in Python, as the native module calls it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, Csr, flat, matrix
from ._errors import InputError, SolveError

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Solve: TypeAlias = Callable[[Array], ArrayLike]
PrepareFunction: TypeAlias = Callable[["csr_array[np.float64]"], Solve]


class SolverInstance:
    """A linear solver within one run."""

    def __init__(self, name: str, function: PrepareFunction) -> None:
        self._name = name
        self._function = function
        self._solve: Solve | None = None
        self._has_declined = False

    def prepare(self, parts: Csr) -> bool:
        """Returns whether it takes this matrix. The one after a matrix that it declines is definite."""
        # The old factor goes first, so that memory never holds both.
        self._solve = None
        try:
            solve = self._function(matrix(parts))
        except np.linalg.LinAlgError:
            if self._has_declined:
                raise
            self._has_declined = True
            return False
        if not callable(solve):
            found = type(solve).__name__
            raise InputError(f"linear solver `{self._name}` must return a function of b; found {found}")
        self._solve = solve
        self._has_declined = False
        return True

    def solve(self, b: Array) -> Array:
        assert self._solve is not None, "it is prepared first"
        # Near convergence b is tiny, and a solver with an absolute tolerance would take it for zero.
        scale = 2.0 ** np.frexp(np.abs(b).max())[1]
        x = scale * flat(f"the solution of linear solver `{self._name}`", self._solve(b / scale), b.shape)
        if not np.isfinite(x).all():
            raise SolveError(f"linear solver `{self._name}` returned NaN or infinity for a finite system")
        return np.asarray(x)
