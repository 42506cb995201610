"""Loading, changing, running and checking an experiment."""

from __future__ import annotations

import copy
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, NoReturn, TypeAlias

from . import _native
from ._arrays import whole
from ._errors import InputError, warn
from ._loss import Loss
from ._methods import OF_PROCESS, Methods, canonical
from ._results import CheckReport, Results
from ._simulation import Simulation
from ._values import Converter

StrPath: TypeAlias = str | PathLike[str]

# The tables in which an experiment can name a method.
NAMING_METHODS = ("time", "scheme", "solver", "study")


class RunOptions(NamedTuple):
    out: Path | None
    threads: int | None
    progress: bool
    resume: bool
    shard: tuple[int, int] | None


class Experiment:
    """An experiment, with the keys of its TOML file. They are checked when it is run, checked or stepped.

    It pickles, with any meshes that were given as arrays, so `multiprocessing` can send it.

    Args:
        tables: The TOML as a dict. A `mesh` may also be `{"points": array, "cells": array}`, or a `Mesh` of
            meshio, and a fit's `target` a dict of columns or a `DataFrame`.
        name: For messages, and the default of its title.
        folder: Where the files that it names are. By default, the current folder as it is now.
    """

    __module__ = "stiffstep"

    def __init__(self, tables: Mapping[str, Any], *, name: str = "experiment", folder: StrPath = ".") -> None:
        if not isinstance(tables, Mapping):
            raise TypeError(f"expected a dict, found {type(tables).__name__}; Experiment.load reads a file")
        converter = Converter()
        native = _native.Experiment.from_dict(name, converter.table("", tables), Path(folder))
        self._native = with_files(native, converter)

    @classmethod
    def load(cls, path: StrPath) -> Experiment:
        """Reads a TOML file. The files that it names are looked for beside it."""
        return cls._of(_native.Experiment.load(Path(path)))

    @classmethod
    def bundled(cls, name: str) -> Experiment:
        """One of the experiments that `stiffstep list` names."""
        return cls._of(_native.Experiment.bundled(name))

    def set(self, key: str, value: object) -> Experiment:
        """Sets a dotted key, such as `solid.beam.young`, and returns this experiment. None removes it."""
        converter = Converter()
        plain = None if value is None else converter.value(key, value)
        self._native = with_files(self._native.with_key(key, plain), converter)
        return self

    def copy(self) -> Experiment:
        """Another experiment with the same keys, which `set` changes apart from this one."""
        return copy.copy(self)

    def to_dict(self) -> dict[str, Any]:
        """Its keys as they now are, with no default filled in. Arrays that it holds as files are named."""
        return self._native.to_dict()

    def run(
        self,
        out: StrPath | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
        resume: bool = False,
        shard: tuple[int, int] | None = None,
    ) -> Results:
        """Runs the simulation, or the study that the experiment names, as `stiffstep run` does.

        A run that diverges or does not converge still returns what it has, with a warning, and says so in
        `summary["status"]`. Bad input raises `InputError`.

        Args:
            out: The results folder. With none, nothing is left on disk.
            threads: By default, one for each core. The results do not depend on it.
            progress: Whether to show a bar, if standard error is a terminal.
            resume: Whether to go on from the checkpoint or the stored runs in `out`.
            shard: (K, N), to do only part K of N of a study's runs. `resume` then gathers them.
        """
        options = run_options(out, threads, progress, resume, shard)
        methods = OF_PROCESS.methods() if shard is None else self._methods_of_shard()
        results = Results(*perform(self._native.run, methods, options), options.out)
        warn(results.warnings)
        if results.summary["status"] != "completed":
            warn([" ".join([f"the run ended as {results.summary['status']}:", *results.summary["findings"]])])
        if out is None and "frames.pvd" in results.files:
            warn(["output.frames: no effect without `out`, since frames are only written to disk"])
        return results

    def check(
        self,
        out: StrPath | None = None,
        *,
        threads: int | None = None,
        progress: bool = False,
        resume: bool = False,
    ) -> CheckReport:
        """Checks every force and Jacobian against finite differences, as `stiffstep check` does.

        The arguments are those of `run`. With `resume` it checks the state of the checkpoint in `out`.
        """
        options = run_options(out, threads, progress, resume, None)
        report = CheckReport(*perform(self._native.check, OF_PROCESS.methods(), options), options.out)
        warn(report.warnings)
        return report

    def simulation(self, *, threads: int | None = None) -> Simulation:
        """Its bodies at time 0, to step, read and change. Later changes of the experiment do not reach it.

        Under a `static` study each step is an equilibrium. Any other study is left out, with a warning.
        """
        native = self._native.simulation(OF_PROCESS.methods(), thread_count(threads))
        warn(native.warnings())
        return Simulation(native)

    def loss(self, *, threads: int | None = None) -> Loss:
        """The loss of its `fit` study, with its gradient, for an optimiser of your own."""
        native = self._native.loss(OF_PROCESS.methods(), thread_count(threads))
        warn(native.warnings())
        return Loss(native)

    def __repr__(self) -> str:
        return f"<Experiment {self._native.name()!r}>"

    def __copy__(self) -> Experiment:
        return self._of(self._native)

    def __getstate__(self) -> bytes:
        return self._native.to_bytes()

    def __setstate__(self, stored: bytes) -> None:
        self._native = _native.Experiment.from_bytes(stored)

    @classmethod
    def _of(cls, native: _native.Experiment) -> Experiment:
        experiment = cls.__new__(cls)
        experiment._native = native
        return experiment

    def _methods_of_shard(self) -> Methods:
        """The shards of a study must be known to run the same code, as only that of a `module` is.

        So any other method is refused: at once if the experiment names it, and else when its turn comes.
        """
        tables, methods = self.to_dict(), OF_PROCESS.methods()
        if "module" not in tables:
            named = {canonical(text) for text in texts_in([tables.get(table) for table in NAMING_METHODS])}
            for name in named & {*OF_PROCESS.integrators, *OF_PROCESS.linear_solvers}:
                refuse_shard(name)
        return Methods(
            tuple(replace(own, function=partial(refuse_shard, own.name)) for own in methods.integrators),
            tuple(replace(own, function=partial(refuse_shard, own.name)) for own in methods.linear_solvers),
        )


def refuse_shard(name: str, *_: object) -> NoReturn:
    raise InputError(
        f"shard: `{name}` is registered only in this process, so other shards could not find it; "
        'put it in a file, and name that in the experiment, as in module = "methods.py"'
    )


def texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)


def with_files(native: _native.Experiment, converter: Converter) -> _native.Experiment:
    for name, contents in converter.files.items():
        native = native.with_file(name, contents)
    return native


def thread_count(threads: int | None) -> int | None:
    return None if threads is None else whole("threads", threads, 1)


def run_options(
    out: StrPath | None, threads: int | None, progress: bool, resume: bool, shard: tuple[int, int] | None
) -> RunOptions:
    if out is None and (resume or shard is not None):
        raise InputError("`resume` and `shard` need `out`, the folder that holds the runs")
    if shard is not None:
        index, count = shard
        shard = (whole("shard", index, 0), whole("shard", count, 1))
    # Another thread may change the current folder while the run lasts.
    folder = None if out is None else Path(out).absolute()
    return RunOptions(folder, thread_count(threads), bool(progress), bool(resume), shard)


def perform(
    work: Callable[[Methods, RunOptions], tuple[dict[str, Any], list[str], str | None]],
    methods: Methods,
    options: RunOptions,
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """Returns the summary of `work`, and the contents of its files."""
    with ExitStack() as cleanup:
        folder = options.out or Path(cleanup.enter_context(TemporaryDirectory(prefix="stiffstep-")))
        summary, names, given_up = work(methods, options._replace(out=folder))
        if given_up is not None and summary["status"] != "completed":
            summary["findings"].append(f"The integrator raised SolveError: {given_up}")
        # As the file has it, with lists for tuples.
        return json.loads(json.dumps(summary)), {name: (folder / name).read_bytes() for name in names}
