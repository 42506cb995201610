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

if TYPE_CHECKING:
    from ._api import *  # noqa: F403
else:
    # The command imports this package too, and should not wait for NumPy.
    def __getattr__(name: str) -> object:
        if name == "__all__" or not name.startswith("_"):
            api = import_module("._api", __name__)
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), "__version__"]
