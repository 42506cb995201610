"""What a run or a check has found, held in memory."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import InputError

Table: TypeAlias = dict[str, NDArray[Any]]

VIDEO = "video.mp4"


@dataclass(frozen=True, repr=False)
class Figure:
    """A plot. A notebook shows it."""

    name: str
    svg: str
    png: bytes

    def save(self, path: str | PathLike[str]) -> None:
        """Writes it as SVG or PNG, by the ending of `path`."""
        contents = {".svg": self.svg.encode(), ".png": self.png}.get(Path(path).suffix.lower())
        if contents is None:
            raise InputError(f"{path}: a figure is saved as .svg or .png")
        Path(path).write_bytes(contents)

    def __repr__(self) -> str:
        return f"<Figure {self.name}>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_png_(self) -> bytes:
        return self.png


class Tables(Mapping[str, Table]):
    """The CSV files among some results, by their names without the ending. Each is parsed on first use."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = {name.removesuffix(".csv"): files[name] for name in files if name.endswith(".csv")}
        self._parsed: dict[str, Table] = {}

    def __getitem__(self, name: str) -> Table:
        if name not in self._files:
            raise KeyError(f"there is no table {name!r}; these results have {list(self._files)}")
        if name not in self._parsed:
            columns = _native.read_table(self._files[name])
            self._parsed[name] = {column: as_column(cells) for column, cells in columns}
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._files

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def __repr__(self) -> str:
        return f"<tables {', '.join(self._files)}>"


def as_column(cells: NDArray[np.float64] | list[str]) -> NDArray[Any]:
    column = np.asarray(cells)
    is_boolean = isinstance(cells, list) and set(cells) <= {"true", "false"}
    return np.asarray(column == "true") if is_boolean else column


class Outputs:
    """What the results of a run and of a check have in common."""

    files: dict[str, bytes]
    """The contents of each file that was written, such as `report.html` or `fitted.toml`, but for frames."""

    tables: Mapping[str, Table]
    """Each CSV file as a dict of NumPy columns, which `pandas.DataFrame` takes. An empty cell is NaN."""

    figures: dict[str, Figure]
    """The plots, by name."""

    warnings: list[str]
    """What may make the results misleading."""

    folder: Path | None
    """Where the files are, if `out` was given."""

    def __init__(self, files: dict[str, bytes], warnings: list[str], folder: Path | None) -> None:
        self.files = files
        self.tables = Tables(files)
        names = [name.removesuffix(".svg") for name in files if name.endswith(".svg")]
        self.figures = {
            name: Figure(name, files[f"{name}.svg"].decode(), files[f"{name}.png"]) for name in names
        }
        self.warnings = warnings
        self.folder = folder

    def _html(self, heading: str, lines: list[str]) -> str:
        text = "\n".join([*lines, *(f"warning: {warning}" for warning in self.warnings)])
        parts = [f"<h3>{escape(heading)}</h3>", f'<pre style="white-space:pre-wrap">{escape(text)}</pre>']
        if VIDEO in self.files:
            source = data_url("video/mp4", self.files[VIDEO])
            parts.append(f'<video src="{source}" style="max-width:100%" controls loop muted></video>')
        for name, figure in self.figures.items():
            source = data_url("image/svg+xml", figure.svg.encode())
            parts.append(f'<img alt="{escape(name)}" src="{source}" style="width:100%;max-width:56rem">')
        return "\n".join(parts)


def data_url(media_type: str, contents: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(contents).decode()}"


class Results(Outputs):
    """What `Experiment.run` has found. A notebook shows its findings and its plots."""

    summary: dict[str, Any]
    """`summary.json`. Its `status` is "completed", unless the run diverged or did not converge."""

    def __init__(self, summary: dict[str, Any], files: dict[str, bytes], folder: Path | None) -> None:
        super().__init__(files, summary["warnings"], folder)
        self.summary = summary

    def __str__(self) -> str:
        return "\n".join([self._heading(), *self.summary["findings"]])

    def __repr__(self) -> str:
        return f"<Results of {self._heading()}; tables {list(self.tables)}; figures {list(self.figures)}>"

    def _repr_html_(self) -> str:
        return self._html(self._heading(), self.summary["findings"])

    def _heading(self) -> str:
        return f"{self.summary['title']} ({self.summary['status']})"


class CheckedDerivative(NamedTuple):
    """How one derivative of one term compares with finite differences."""

    name: str
    """The term, such as `beam.elastic`, or `assembled` for all of them together."""
    derivative: str
    error: float
    """The relative error at the best perturbation, in the worst state."""
    passed: bool
    approximate: bool
    """Whether it is approximate by design, and so need pass only where there is no stress."""
    state: str
    """The name of the worst state."""


class CheckReport(Outputs):
    """What `Experiment.check` has found. A notebook shows its plot."""

    passed: bool
    """Whether every derivative agrees with finite differences."""

    terms: list[CheckedDerivative]
    """Each derivative of each term."""

    def __init__(self, report: dict[str, Any], files: dict[str, bytes], folder: Path | None) -> None:
        super().__init__(files, report["warnings"], folder)
        self.passed = report["passed"]
        self.terms = [CheckedDerivative(**term) for term in report["terms"]]

    def __bool__(self) -> bool:
        """As `passed`, so that `assert experiment.check()` can fail."""
        return self.passed

    def __str__(self) -> str:
        return "\n".join([self._heading(), *self._failures()])

    def __repr__(self) -> str:
        return f"<CheckReport: {self._heading()}>"

    def _repr_html_(self) -> str:
        return self._html(self._heading(), self._failures())

    def _heading(self) -> str:
        return f"{sum(term.passed for term in self.terms)} of {len(self.terms)} derivatives pass"

    def _failures(self) -> list[str]:
        wrong = (term for term in self.terms if not term.passed)
        return [f"the {term.derivative} of {term.name} is wrong by {term.error:.2g}" for term in wrong]
