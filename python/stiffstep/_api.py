"""The names of the package."""

from ._errors import InputError, SolveError, StiffstepWarning
from ._experiment import Experiment
from ._loss import Loss
from ._methods import integrator, linear_solver, unregister
from ._results import CheckedDerivative, CheckReport, Figure, Results
from ._simulation import Energies, Simulation, Snapshot, StepReport
from ._system import System

__all__ = [
    "CheckReport",
    "CheckedDerivative",
    "Energies",
    "Experiment",
    "Figure",
    "InputError",
    "Loss",
    "Results",
    "Simulation",
    "Snapshot",
    "SolveError",
    "StepReport",
    "StiffstepWarning",
    "System",
    "integrator",
    "linear_solver",
    "unregister",
]
