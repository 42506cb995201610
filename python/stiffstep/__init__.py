"""A research solver for stiff deformables: large implicit steps, stability plots and checked derivatives.

>>> import stiffstep
>>> experiment = stiffstep.Experiment.bundled("cantilever").set("time.steps", 10)
>>> experiment.run().summary["status"]
'completed'

`Experiment` runs what the command runs, and its `simulation` steps under your control. `integrator` and
`linear_solver` add methods of your own, which then work wherever a built-in name does.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION

__version__ = VERSION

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

if TYPE_CHECKING:
    from ._errors import InputError, SolveError, StiffstepWarning
    from ._experiment import Experiment
    from ._loss import Loss
    from ._methods import integrator, linear_solver, unregister
    from ._results import CheckedDerivative, CheckReport, Figure, Results
    from ._simulation import Energies, Simulation, Snapshot, StepReport
    from ._system import System
else:
    # The command imports this package too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        for home in ("_errors", "_experiment", "_loss", "_methods", "_results", "_simulation", "_system"):
            found = vars(import_module(f".{home}", __name__))
            globals().update({public: found[public] for public in __all__ if public in found})
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
