"""Registering integrators and linear solvers, in this process or from an experiment's module."""

from __future__ import annotations

import inspect
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from contextvars import Context, copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple, TypeVar

from . import _native
from ._arrays import whole
from ._errors import InputError
from ._linear_solver import PrepareFunction, SolverInstance
from ._system import StepFunction, Stepper

Step = TypeVar("Step", bound=StepFunction)
Prepare = TypeVar("Prepare", bound=PrepareFunction)

# An integrator whose code names one of these methods of `System` is implicit.
SOLVING = {"solve_stage", "shifted_solve", "stiffness_matrix"}

HIGHEST_ORDER = 20


@dataclass(frozen=True)
class Integrator:
    name: str
    function: StepFunction
    order: int
    declared_implicit: bool | None
    ends_on_stage: bool | None
    context: Context = field(default_factory=copy_context)

    @property
    def description(self) -> str:
        return (inspect.getdoc(self.function) or "written in Python").partition("\n")[0]

    @cached_property
    def implicit(self) -> bool:
        if self.declared_implicit is not None:
            return self.declared_implicit
        return bool(self.ends_on_stage) or not SOLVING.isdisjoint(names_used(self.function, set()))

    def start(self) -> Stepper:
        is_thought_explicit = self.declared_implicit is None and not self.implicit
        return Stepper(self.name, self.function, self.context.copy(), is_thought_explicit)


@dataclass(frozen=True)
class LinearSolver:
    name: str
    function: PrepareFunction

    def start(self) -> SolverInstance:
        return SolverInstance(self.name, self.function)


class Methods(NamedTuple):
    """What the native module adds to its registry."""

    integrators: tuple[Integrator, ...] = ()
    linear_solvers: tuple[LinearSolver, ...] = ()


class Registry:
    def __init__(self) -> None:
        self.integrators: dict[str, Integrator] = {}
        self.linear_solvers: dict[str, LinearSolver] = {}

    def methods(self) -> Methods:
        """Each integrator is to run in the caller's present context, which has its `numpy.errstate`."""
        integrators = (replace(own, context=copy_context()) for own in self.integrators.values())
        return Methods(tuple(integrators), tuple(self.linear_solvers.values()))


class Destination(threading.local):
    """Where the decorators register: in the process's registry, unless this thread is loading a module."""

    registry = Registry()


OF_PROCESS = Destination.registry
destination = Destination()


def integrator(
    name: str, *, order: int = 1, implicit: bool | None = None, ends_on_stage: bool | None = None
) -> Callable[[Step], Step]:
    """Registers a function as an integrator. Its name then works wherever a built-in one does.

    The function takes `system, u, v, t, dt`, and returns u and v at time `t + dt`. Those are (n, 3) arrays of
    displacements and velocities, and `system` is a `System`. The pins are applied to what it returns.

    Studies call it on several threads, for several runs in turn, and on test oscillators. So take sizes from
    the arguments, and keep what it must remember in `system.memory` or `system.cache`.

    Args:
        name: As in `time.integrator`. Registering it again replaces the function.
        order: Its order of accuracy, for adaptive steps and the slopes drawn in plots.
        implicit: Whether it solves equations. By default: whether its code names `solve_stage`,
            `shifted_solve` or `stiffness_matrix`.
        ends_on_stage: Whether it returns the u of its last `solve_stage`, as contact by a barrier needs. By
            default one trial step decides, if there is contact.

    >>> @stiffstep.integrator("mine", order=1)
    ... def mine(system, u, v, t, dt):
    ...     v = v + dt * system.acceleration(u, v, t)
    ...     return u + dt * v, v
    """
    key = checked_name("integrator", name, _native.is_builtin_integrator)
    if whole("order", order, 1) > HIGHEST_ORDER:
        raise InputError(f"order: must be at most {HIGHEST_ORDER}, found {order}")

    def register(function: Step) -> Step:
        require_callable(key, function)
        destination.registry.integrators[key] = Integrator(key, function, order, implicit, ends_on_stage)
        return function

    return register


def linear_solver(name: str) -> Callable[[Prepare], Prepare]:
    """Registers a function as a linear solver, for `solver.linear` and for the `solvers` study.

    The function takes the symmetric matrix of one Newton iteration, on the free DOFs, and returns a function
    from b to x. That may be rough, since it preconditions conjugate gradients. If the first function raises
    `numpy.linalg.LinAlgError`, the matrix is taken for indefinite, and it gets a definite one in its place.

    >>> @stiffstep.linear_solver("lu")
    ... def lu(matrix):
    ...     return scipy.sparse.linalg.splu(matrix.tocsc()).solve
    """
    key = checked_name("linear_solver", name, _native.is_builtin_linear_solver)

    def register(function: Prepare) -> Prepare:
        require_callable(key, function)
        destination.registry.linear_solvers[key] = LinearSolver(key, function)
        return function

    return register


def unregister(name: str) -> None:
    """Removes your integrator or linear solver of this name, so that a study of all leaves it out."""
    registry = destination.registry
    removed = [table.pop(canonical(name), None) for table in (registry.integrators, registry.linear_solvers)]
    if not any(removed):
        raise InputError(f"no integrator or linear solver is registered as `{name}`")


def load_module(path: Path, text: str) -> Methods:
    """Runs the `text` of an experiment's module. What it registers is for that experiment alone."""
    module = ModuleType(f"stiffstep_module_{threading.get_ident()}")
    module.__file__ = str(path)
    destination.registry = Registry()
    # `dataclass` and its like look a class's module up by name.
    sys.modules[module.__name__] = module
    # As a script does, it can import the files beside it.
    folder = str(path.absolute().parent)
    sys.path.insert(0, folder)
    try:
        exec(compile(text, path, "exec", dont_inherit=True), module.__dict__)
        return destination.registry.methods()
    finally:
        with suppress(ValueError):
            sys.path.remove(folder)
        del sys.modules[module.__name__]
        del destination.registry


def canonical(name: str) -> str:
    """Names match in any letter case, with `_` or a space for `-`."""
    return re.sub("[_ ]", "-", name.lower())


def checked_name(decorator: str, name: str, is_builtin: Callable[[str], bool]) -> str:
    if not isinstance(name, str):
        raise TypeError(f'give the name first, as in @stiffstep.{decorator}("mine")')
    # A comparison makes a folder of it.
    if not re.fullmatch(r"[^\W_][\w+ -]{0,99}", name):
        rule = "up to 100 letters, digits, `-`, `_`, `+` and spaces, starting with a letter or a digit"
        raise InputError(f"the name {name!r} must be {rule}")
    if is_builtin(name):
        raise InputError(f"`{name}` is built in; give yours another name")
    return canonical(name)


def require_callable(name: str, function: object) -> None:
    if not hasattr(function, "__call__"):
        raise TypeError(f"`{name}` must be a function, found {type(function).__name__}")


def names_used(function: object, seen: set[int]) -> Iterator[str]:
    """The attributes and globals that `function` names, and the functions of its own module that it names.

    To call it on a test model would tell as much, but would spoil any factor that it keeps in its closure.
    """
    # `func` is that of a `functools.partial`.
    function = getattr(function, "func", function)
    if not inspect.isroutine(function):
        function = type(function).__call__
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function) or id(function) in seen:
        return
    seen.add(id(function))
    names = set(names_in(function.__code__))
    yield from names
    values = [function.__globals__.get(name) for name in names]
    for cell in function.__closure__ or ():
        # A variable that has yet to be assigned has no value.
        with suppress(ValueError):
            values.append(cell.cell_contents)
    for value in values:
        if inspect.isfunction(value) and value.__module__ == function.__module__:
            yield from names_used(value, seen)


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
