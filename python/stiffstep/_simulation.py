"""An experiment that its caller steps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Array, flat, matrix, read_only, rows, whole

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class StepReport(NamedTuple):
    """What a step did."""

    step: int
    """Its number, counted from 1."""
    time: float
    """When it ended, in s."""
    dt: float
    """Its length, in s."""
    iterations: int
    """The iterations of its solves."""
    rejected: int
    """The attempts that adaptive step control rejected before it."""
    new_nodes: int
    """The nodes that cracks added after it."""


@dataclass(frozen=True)
class Energies:
    """The energy ledger, in J, as the history gives it."""

    kinetic: float
    elastic: float
    contact: float
    potential: float
    """Of gravity, from the start."""
    work: float
    """Done so far by pins, loads, obstacles and the external force."""
    dissipated: float
    """Lost so far to damping, friction and yielding."""
    plastic_work: float

    @property
    def total(self) -> float:
        """The sum of `kinetic`, `elastic`, `contact` and `potential`."""
        return self.kinetic + self.elastic + self.contact + self.potential


class Snapshot:
    """A simulation between two steps, for `Simulation.restore`. It lives in this process alone."""

    def __init__(self, native: _native.Snapshot) -> None:
        self._native = native

    @property
    def time(self) -> float:
        """The simulated time, in s."""
        return self._native.time()

    @property
    def steps(self) -> int:
        """The steps that had been taken."""
        return self._native.steps()

    def __repr__(self) -> str:
        return f"<Snapshot after {self.steps} steps, at {self.time:g} s>"


class Simulation:
    """An experiment that you step, read and change. `Experiment.simulation` makes one.

    It takes the steps of a run, with the same bits, and writes no file. Vectors are (n, 3) arrays, body by
    body, each with its file's nodes first and in their order. Matrices are 3n by 3n, with x, y and z of each
    row in turn, pinned or not. Properties give read-only copies, but for `external_force`.
    """

    def __init__(self, native: _native.Simulation) -> None:
        self._native = native
        # The array that `external_force` has given out, which its holder may have changed.
        self._force: Array | None = None

    def step(self, *, dt: float | None = None, count: int = 1) -> StepReport:
        """Takes `count` steps, of `dt` seconds or else as `[time]` sets them, and reports the last.

        It may go on past the duration. A step that fails raises `SolveError`; go on from there by a shorter
        `dt`, `set_state` or `restore`. After any exception the state is the last that was accepted.
        """
        count = whole("count", count, 1)
        if self._force is None:
            return StepReport._make(self._native.step(count, dt))
        self._apply_force()
        try:
            return StepReport._make(self._native.step(count, dt))
        finally:
            if len(self._force) != self._native.rows():
                self._disown_force()

    @property
    def finished(self) -> bool:
        """Whether it has reached the experiment's duration, where a run ends."""
        return self._native.is_finished()

    @property
    def time(self) -> float:
        """In s."""
        return self._native.time()

    @property
    def steps(self) -> int:
        """The steps taken so far."""
        return self._native.steps()

    @property
    def counts(self) -> dict[str, int]:
        """The solver's work so far, as in a run's summary."""
        return self._native.counts()

    @property
    def points(self) -> int:
        """How many rows of a vector are points. Any blocks of scalars, such as twists, follow them."""
        return self._native.points()

    @property
    def rest(self) -> Array:
        """The rest positions, in m. Any rows after the `points` are zero."""
        return read_only(rows(self._native.rest()))

    @property
    def displacement(self) -> Array:
        """u, in m from the rest positions."""
        return read_only(rows(self._native.displacement()))

    @property
    def velocity(self) -> Array:
        """v, in m/s."""
        return read_only(rows(self._native.velocity()))

    @property
    def free(self) -> NDArray[np.bool_]:
        """Whether each DOF is free. The others are held by a pin."""
        return read_only(rows(self._native.free()))

    def set_state(self, displacement: ArrayLike | None = None, velocity: ArrayLike | None = None) -> None:
        """Replaces u, v or both on the free DOFs. The pinned ones stay with their pins.

        The time, plastic strains and cracks stay. The integrator forgets its earlier steps, and the ledger
        starts again. A state that cannot be, such as one of overlapping bodies, raises `InputError`.
        """
        native = self._native
        u = native.displacement() if displacement is None else self._flat("displacement", displacement)
        v = native.velocity() if velocity is None else self._flat("velocity", velocity)
        native.set_state(u, v)

    @property
    def external_force(self) -> Array:
        """A force of your own on each row, in N, held until it is changed. Assign it, or change it in place.

        It is in the implicit solve, in `forces` and in the ledger's `work`.
        """
        if self._force is None:
            self._force = rows(self._native.external_force())
        return self._force

    @external_force.setter
    def external_force(self, forces: ArrayLike) -> None:
        self._native.set_external_force(self._flat("external_force", forces))
        if forces is not self._force:
            self._disown_force()

    def snapshot(self) -> Snapshot:
        """A copy of all that decides the steps to come, the external force included."""
        self._apply_force()
        return Snapshot(self._native.snapshot())

    def restore(self, snapshot: Snapshot) -> None:
        """Goes back, or forward, to a snapshot of this experiment. The later steps have the same bits."""
        if not isinstance(snapshot, Snapshot):
            raise TypeError(f"expected a Snapshot, found {type(snapshot).__name__}")
        self._native.restore(snapshot._native)
        if self._force is not None and len(self._force) == self._native.rows():
            self._force[:] = rows(self._native.external_force())
        else:
            self._disown_force()

    def forces(self) -> Array:
        """f in M a = f, in N: of the bodies, of contact, of gravity and of the loads, on pinned rows too."""
        self._apply_force()
        return rows(self._native.forces())

    def energy(self) -> float:
        """The potential energy, in J, of which `forces` are minus the gradient.

        Damping, friction and the loads that follow the motion have no potential, and are left out.
        """
        self._apply_force()
        return self._native.energy()

    def energies(self) -> Energies:
        """The energy ledger."""
        return Energies(**self._native.energies())

    def stress(self) -> Array:
        """(points, 3, 3): the Cauchy stress at each point, in Pa. It is zero in a body of springs."""
        return self._native.stress().reshape(-1, 3, 3)

    def von_mises(self) -> Array:
        """(points,): the von Mises value of `stress`, in Pa."""
        stress = self.stress()
        deviator = stress - np.trace(stress, axis1=1, axis2=2)[:, None, None] * np.eye(3) / 3
        return np.asarray(np.sqrt(1.5 * np.sum(deviator**2, axis=(1, 2))))

    def measure(self) -> dict[str, float]:
        """The row of the history for this state, with its probes and its pins' forces, such as `tip.uy`."""
        return dict(self._native.measure())

    def mass_matrix(self) -> csr_array[np.float64]:
        """M, in kg."""
        return matrix(self._native.mass_matrix())

    def stiffness_matrix(self) -> csr_array[np.float64]:
        """K = −∂f/∂u, in N/m. It is exact, so it may be indefinite."""
        return matrix(self._native.stiffness_matrix())

    def damping_matrix(self) -> csr_array[np.float64]:
        """D = −∂f/∂v, in N·s/m."""
        return matrix(self._native.damping_matrix())

    def __repr__(self) -> str:
        return f"<Simulation of {self.points} points, after {self.steps} steps, at {self.time:g} s>"

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Simulation is not pickled or copied; use its Experiment, or `snapshot`")

    def _flat(self, name: str, values: ArrayLike) -> Array:
        return flat(name, values, (self._native.rows(), 3))

    def _apply_force(self) -> None:
        if self._force is not None:
            self._native.set_external_force(self._force.ravel())

    def _disown_force(self) -> None:
        """A write to the array that was given out would now be lost, so it fails."""
        if self._force is not None:
            read_only(self._force)
        self._force = None
