"""The equations of motion, as an integrator in Python sees them."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextvars import Context
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, flat, matrix, rows
from ._errors import InputError, StiffstepWarning

if TYPE_CHECKING:
    from scipy.sparse import csr_array

StepFunction: TypeAlias = Callable[["System", Array, Array, float, float], tuple[ArrayLike, ArrayLike]]


class System:
    """The equations of motion M a = f(u, v, t), for one call of an integrator.

    Vectors are (n, 3) arrays, in the order of `Simulation.rest`. Matrices are 3n by 3n, with the rows and
    columns of pinned DOFs. Where a method lets u, v or t be left out, they are those at the step's start.

    A method raises `SolveError` if its solve fails, or if the forces are not finite.
    """

    memory: list[Array]
    """What the scheme carries from step to step: (n, 3) arrays that are linear in the motion, such as an
    earlier velocity. Assign it a new list. It is empty at the start, and after a jump of a load, the release
    of a pin or `set_state`. A step that is rejected leaves it as it was, and snapshots keep it."""

    last_dt: float
    """The length of the step that led here, or 0 at the start."""

    cache: dict[Any, Any]
    """For what is costly to find again, such as a factor. Each run has its own, and no snapshot keeps it."""

    def __init__(
        self, stepper: Stepper, native: _native.System, fields: list[Array], t: float, last_dt: float
    ) -> None:
        self._stepper = stepper
        self._native = native
        self._start = (fields[0], fields[1], t)
        self._shape = (len(fields[0]) // 3, 3)
        self.memory = [rows(values) for values in fields[2:]]
        self.last_dt = last_dt
        self.cache = stepper.cache

    @property
    def free(self) -> NDArray[np.bool_]:
        """(n, 3): whether each DOF is free."""
        return rows(self._native.free() != 0)

    def acceleration(self, u: ArrayLike, v: ArrayLike, t: float) -> Array:
        """M⁻¹f, in m/s². On pinned DOFs it is the acceleration of their pins."""
        return rows(self._native.acceleration(self._point(u, v, t)))

    def solve_stage(self, u: ArrayLike, v: ArrayLike, t: float, wu: float, wv: float) -> tuple[Array, Array]:
        """Returns the u + wu·a and v + wv·a at which M a = f, with the pins where they are at time `t`.

        It is the solve behind the built-in implicit schemes, to `solver.tolerance`. Both weights must be
        positive. Backward Euler is `solve_stage(u + dt * v, v, t + dt, dt**2, dt)`.
        """
        self._stepper.note_solve()
        displacement, velocity = self._native.solve_stage(self._point(u, v, t), wu, wv)
        return rows(displacement), rows(velocity)

    def shifted_solve(
        self, u: ArrayLike, v: ArrayLike, t: float, wu: float, wv: float, b: ArrayLike
    ) -> Array:
        """Solves (M + wv·D + wu·K) x = b on the free DOFs, with K and D at this state. x is 0 on the others.

        Both weights must be positive. The factor is kept from step to step.
        """
        self._stepper.note_solve()
        return rows(self._native.shifted_solve(self._point(u, v, t), wu, wv, flat("b", b, self._shape)))

    def forces(self, u: ArrayLike | None = None, v: ArrayLike | None = None, t: float | None = None) -> Array:
        """f, in N: of the bodies, of contact, of gravity and of the loads."""
        return rows(self._native.forces(self._point_or_start(u, v, t)))

    def energy(self, u: ArrayLike | None = None, v: ArrayLike | None = None, t: float | None = None) -> float:
        """The potential energy, in J, as `Simulation.energy` gives it."""
        return self._native.energy(self._point_or_start(u, v, t))

    def mass_matrix(self) -> csr_array[np.float64]:
        """M, in kg."""
        return matrix(self._native.mass_matrix())

    def stiffness_matrix(
        self, u: ArrayLike | None = None, v: ArrayLike | None = None, t: float | None = None
    ) -> csr_array[np.float64]:
        """K = −∂f/∂u, in N/m. It is exact, so it may be indefinite."""
        return matrix(self._native.stiffness_matrix(self._point_or_start(u, v, t)))

    def damping_matrix(
        self, u: ArrayLike | None = None, v: ArrayLike | None = None, t: float | None = None
    ) -> csr_array[np.float64]:
        """D = −∂f/∂v, in N·s/m."""
        return matrix(self._native.damping_matrix(self._point_or_start(u, v, t)))

    def _point(self, u: ArrayLike, v: ArrayLike, t: float) -> tuple[Array, Array, float]:
        return flat("u", u, self._shape), flat("v", v, self._shape), t

    def _point_or_start(
        self, u: ArrayLike | None, v: ArrayLike | None, t: float | None
    ) -> tuple[Array, Array, float]:
        first_u, first_v, first_t = self._start
        return self._point(
            rows(first_u) if u is None else u, rows(first_v) if v is None else v, first_t if t is None else t
        )


class Stepper:
    """An integrator within one run. The native module calls it for each step, with flat arrays."""

    def __init__(
        self, name: str, function: StepFunction, context: Context, is_thought_explicit: bool
    ) -> None:
        self._name = name
        self._function = function
        self._context = context
        self._is_thought_explicit = is_thought_explicit
        self.cache: dict[Any, Any] = {}

    def __call__(
        self, native: _native.System, fields: list[Array], t: float, dt: float, last_dt: float
    ) -> list[Array]:
        """`fields` are u, v and the memory, as is the result."""
        system = System(self, native, fields, t, last_dt)
        # The function may change its arguments in place, and `system` still needs the start.
        u, v = rows(fields[0].copy()), rows(fields[1].copy())
        returned = self._context.run(self._function, system, u, v, t, dt)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            found = type(returned).__name__
            raise InputError(f"integrator `{self._name}` must return the pair u, v; found {found}")
        try:
            memory = [flat("each item of system.memory", values, u.shape) for values in system.memory]
            return [flat("u", returned[0], u.shape), flat("v", returned[1], u.shape), *memory]
        except InputError as error:
            raise InputError(f"integrator `{self._name}` returned a wrong value: {error}") from None

    def note_solve(self) -> None:
        if self._is_thought_explicit:
            self._is_thought_explicit = False
            message = (
                f"integrator `{self._name}` solves stages, but was taken for explicit, which decides its "
                "contact method and its warnings; register it with implicit=True"
            )
            warnings.warn(message, StiffstepWarning, stacklevel=3)
