"""The loss of a fit, for SciPy's optimisers."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, flat


class Loss:
    """How far the run of a `fit` study is from its target. `Experiment.loss` makes one.

    It is a function of x, which has a variable for each of `keys`. Each is 0 at the first guess, and is
    scaled as the study's own search has it: a modulus goes by its logarithm. `values` gives the keys' values.

    >>> found = scipy.optimize.minimize(loss, loss.x0, jac=True)
    >>> found = scipy.optimize.least_squares(loss.residuals, loss.x0, loss.jacobian)

    Values that the experiment refuses raise `InputError`, and a run that fails raises `SolveError`.
    """

    def __init__(self, native: _native.Loss) -> None:
        self._native = native
        self._keys = native.keys()

    @property
    def keys(self) -> list[str]:
        """The dotted key of each variable."""
        return list(self._keys)

    @property
    def x0(self) -> Array:
        """The first guess."""
        return np.zeros(len(self._keys))

    def __call__(self, x: ArrayLike) -> tuple[float, Array]:
        """The sum of the squares of the `residuals`, and its gradient by the adjoint of the steps."""
        return self._native.value_and_gradient(self._variables(x))

    def residuals(self, x: ArrayLike) -> Array:
        """The run less the target, row by row, over the size of the target's motion."""
        return self._native.residuals(self._variables(x))

    def jacobian(self, x: ArrayLike) -> Array:
        """The derivative of each residual by each variable."""
        return self._native.jacobian(self._variables(x)).reshape(len(self._keys), -1).T

    def values(self, x: ArrayLike) -> dict[str, float]:
        """The value of each key, in its own unit."""
        return dict(zip(self._keys, self._native.values(self._variables(x))))

    def __repr__(self) -> str:
        return f"<Loss by {', '.join(self._keys)}>"

    def _variables(self, x: ArrayLike) -> list[float]:
        return list(flat("x", x, (len(self._keys),)))
