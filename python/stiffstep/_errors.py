"""The exceptions and the warnings."""

import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """The experiment, a file or an argument is at fault. The message is the command's."""

    __module__ = "stiffstep"


class SolveError(RuntimeError):
    """A step has diverged, or its solve has not converged. The message says where, why and what to try.

    An integrator may raise it to give a step up. That is a failed step, which a study records and adaptive
    steps try again shorter, where any other exception ends the run.
    """

    __module__ = "stiffstep"


class StiffstepWarning(UserWarning):
    """Something that may make results misleading. The command prints these as `warning: ...`."""

    __module__ = "stiffstep"


def warn(messages: Iterable[str]) -> None:
    """For a public method to call, so that each warning points at the line that called that method."""
    for message in messages:
        warnings.warn(message, StiffstepWarning, stacklevel=3)
