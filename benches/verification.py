#!/usr/bin/env python3
"""Remakes the tables and the plot of docs/verification.md: verification.py BINARY [FOLDER]

It runs each case on both elements and in CalculiX (`ccx`), on one thread. FOLDER, by default
target/verification, keeps every mesh, deck and result.
"""

import csv
import json
import math
import re
import shutil
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import calculix
import gmsh
import numpy as np
from calculix import Floats, Keys
from matplotlib import pyplot, ticker

PROJECT = Path(__file__).resolve().parent.parent
PAGE = PROJECT / "docs/verification.md"
FIGURE = PROJECT / "results/verification.png"
CASE_FOLDERS = [PROJECT / "tests/reference/accuracy", PROJECT / "benches/cases"]
COLOURS = {"quadratic": "#0072b2", "linear": "#d55e00", "CalculiX": "0.45"}
UNITS = {"nm": 1e-9, "µm": 1e-6, "mm": 1e-3, "kN": 1e3, "kPa": 1e3, "MPa": 1e6, "Hz": 1}

# The steel of thick-sphere.toml and block-on-rollers.toml.
YOUNG, POISSON, DENSITY = 2e11, 0.3, 7850
# The block's lowest mode is a shear wave, with half a wavelength along each of its two longer sides.
BLOCK_FREQUENCY = math.sqrt(YOUNG / (2 + 2 * POISSON) / DENSITY) * math.hypot(1 / 1, 1 / 0.8) / 2


def lame(point: Floats) -> tuple[Floats, Floats]:
    """The displacement and the stress tensor in thick-sphere.toml."""
    mean, radius = 1e4 / (2**3 - 1), float(np.linalg.norm(point))
    shear = mean * (2 / radius) ** 3 / 2
    displacement = ((1 - 2 * POISSON) * mean + (1 + POISSON) * shear) / YOUNG * point
    return displacement, (mean + shear) * np.eye(3) - 3 * shear * np.outer(point, point) / radius**2


class Quantity(NamedTuple):
    label: str
    column: str
    unit: str
    reference: float = math.nan


def expected(case: str, check: int = 0) -> float:
    """The last value of a check in the case's own file of answers."""
    return float(json.loads(find(f"{case}.expect.json").read_text())["checks"][check]["equals"][-1])


def benchmarks() -> dict[str, list[Quantity]]:
    def checked(case: str, *quantities: tuple[str, str, str]) -> dict[str, list[Quantity]]:
        return {case: [Quantity(*quantity, expected(case, i)) for i, quantity in enumerate(quantities)]}

    bore_displacement, bore_stress = lame(np.array([1.0, 0, 0]))
    tip = ("tip's deflection", "tip.uy", "mm")
    return {
        **checked("patch", ("σxx", "tip.sxx", "MPa")),
        "thick-sphere": [
            Quantity("bore's displacement", "bore.ux", "nm", bore_displacement[0]),
            Quantity("hoop stress there", "bore.syy", "kPa", bore_stress[1, 1]),
        ],
        "block-on-rollers": [Quantity("mode 1", "frequency_1", "Hz", BLOCK_FREQUENCY)],
        **checked("flat-elements", tip),
        **checked("slender-steel", tip),
        **checked("nafems-le10", ("σyy at D", "D.syy", "MPa")),
        **checked("thin-plate", *((f"mode {mode}", f"frequency_{mode}", "Hz") for mode in (1, 2, 3, 4))),
        **checked("tuning-fork", ("first tone", "frequency_7", "Hz")),
        **checked("rubber-beam", tip),
        **checked("cooks-membrane", tip),
        **checked("bonded-block", ("force", "base.fy", "kN")),
        **checked("swing-1e6", ("tip at step 30", "tip.uy", "mm")),
        **checked("swing-1e9", ("tip at step 30", "tip.uy", "mm")),
        # The plastic moment σ b h² / 4, over the length.
        "plastic-hinge": [Quantity("limit load", "wall.fy", "kN", 240e6 * 0.1**3 / 4)],
        "taylor-bar": [
            Quantity("change of length", "top.uy", "mm", 21.66e-3 - 32.4e-3),
            Quantity("change of foot's radius", "rim.ux", "mm", 7.02e-3 - 3.2e-3),
        ],
    }


def find(name: str) -> Path:
    return next(folder / name for folder in CASE_FOLDERS if (folder / name).exists())


def make_mesh(geometry: Path, mesh: Path, size_factor: float) -> None:
    gmsh.initialize(readConfigFiles=False)
    gmsh.option.setNumber("General.Terminal", 0)
    gmsh.open(str(geometry))
    gmsh.option.setNumber("Mesh.MeshSizeFactor", size_factor)
    gmsh.model.mesh.generate(3)
    gmsh.write(str(mesh))
    gmsh.finalize()


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


class Run(NamedTuple):
    values: dict[str, float]
    seconds: float


class Case:
    """An experiment with its mesh, in a folder of its own. Its keys may be changed before it is run."""

    def __init__(self, binary: str, folder: Path, name: str, size_factor: float = 1) -> None:
        self.binary, self.folder = binary, folder
        self.keys: Keys = tomllib.loads(find(f"{name}.toml").read_text())
        (self.solid,) = self.keys["solid"].values()
        folder.mkdir(parents=True, exist_ok=True)
        if self.solid.get("mesh") == f"{name}.msh":
            make_mesh(find(f"{name}.geo"), folder / self.solid["mesh"], size_factor)
        elif "mesh" in self.solid:
            shutil.copyfile(find(self.solid["mesh"]), folder / self.solid["mesh"])

    def run(self, solver: str) -> Run:
        """`solver` is CalculiX, or one of stiffstep's elements."""
        print(f"{self.folder.name}: {solver}", file=sys.stderr, flush=True)
        if solver == "CalculiX":
            return Run(*calculix.solve(self.keys, self.folder))
        self.solid["element"] = solver
        (self.folder / "case.toml").write_text("".join(f"{k} = {toml(v)}\n" for k, v in self.keys.items()))
        command = [self.binary, "run", "case.toml", "--out", solver, "--threads", "1"]
        seconds = calculix.timed(command, self.folder)
        summary = json.loads((self.folder / solver / "summary.json").read_text())
        values = {"mesh_error": summary["mesh_error"], "elements": summary["elements"]}
        is_modes = self.keys.get("study", {}).get("kind") == "modes"
        with open(self.folder / solver / ("modes.csv" if is_modes else "history.csv"), newline="") as table:
            rows = list(csv.DictReader(table))
        if is_modes:
            values |= {f"frequency_{row['mode']}": float(row["frequency"]) for row in rows}
        else:
            values |= {column: float(cell) for column, cell in rows[-1].items()}
            values["peak_stress"] = summary["peak_stress"]["von_mises"]
        return Run(values, seconds)


def number(value: float, unit: str) -> str:
    return f"{value / UNITS[unit]:#.4g}".rstrip(".").replace("-", "−") + f" {unit}"


def percent(fraction: float, sign: str = "") -> str:
    if abs(fraction) < 5e-5:
        return "0.00%"
    digits = 2 if abs(fraction) < 0.01 else 1 if abs(fraction) < 0.1 else 0
    return f"{fraction:{sign}.{digits}%}".replace("-", "−")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = ["| " + " | ".join(cells) + " |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def benchmark_table(binary: str, folder: Path) -> str:
    rows = []
    for name, quantities in benchmarks().items():
        case = Case(binary, folder / name, name)
        runs = {
            solver: case.run(solver) for solver in COLOURS if solver != "CalculiX" or "study" in case.keys
        }
        for index, (label, column, unit, reference) in enumerate(quantities):
            errors = {
                solver: percent(run.values[column] / reference - 1, "+") for solver, run in runs.items()
            }
            link = f"[`{name}`](../{find(f'{name}.toml').relative_to(PROJECT)})"
            row = ["" if index else link, label, number(reference, unit)]
            row.append(number(runs["quadratic"].values[column], unit))
            for element in ("quadratic", "linear"):
                row += [errors[element], "" if index else percent(runs[element].values["mesh_error"])]
            rows.append([*row, errors.get("CalculiX", "")])
    header = ["case", "quantity", "reference", "stiffstep", "error", "`mesh_error`"]
    return markdown([*header, "linear: error", "linear: `mesh_error`", "CalculiX: error"], rows)


def bracket_table(binary: str, folder: Path) -> str:
    columns = []
    for name, size_factor, solvers in (("bracket", 1, list(COLOURS)), ("bracket-fine", 0.5, ["quadratic"])):
        case = Case(binary, folder / name, "bracket", size_factor)
        statics = [case.run(solver).values for solver in solvers]
        case = Case(binary, folder / f"{name}-modes", "bracket", size_factor)
        case.keys["study"] = {"kind": "modes", "count": 3}
        columns += [case.run(solver).values | static for solver, static in zip(solvers, statics, strict=True)]
    quadratic, linear, peer, fine = columns
    quantities = [
        Quantity("deflection, `tip.uy`", "tip.uy", "µm"),
        Quantity("von Mises stress in the fillet, `fillet.stress`", "fillet.stress", "MPa"),
        Quantity("peak von Mises stress", "peak_stress", "MPa"),
        *(Quantity(f"mode {mode}", f"frequency_{mode}", "Hz") for mode in (1, 2, 3)),
    ]
    rows = []
    for label, column, unit, _ in quantities:
        cells = [number(values[column], unit) for values in (quadratic, peer, fine, linear)]
        rows.append([label, *cells[:2], percent(quadratic[column] / peer[column] - 1, "+"), *cells[2:]])
    for label, key, text in (
        ("`mesh_error`, static", "mesh_error", percent),
        ("elements", "elements", "{:,}".format),
    ):
        rows.append([label, text(quadratic[key]), "", "", text(fine[key]), text(linear[key])])
    return markdown(["", "stiffstep", "CalculiX", "difference", "half the size", "linear elements"], rows)


def sphere_probes() -> Floats:
    """Points spread evenly through the wall, by an additive recurrence."""
    radius, height, turn = (np.outer(np.arange(1, 61), np.sqrt([2, 3, 5])) % 1).T
    ring, angle = np.sqrt(1 - height**2), turn * math.pi / 2
    return np.asarray(((1 + 0.9 * radius) * [ring * np.cos(angle), ring * np.sin(angle), height]).T)


def sphere_error(field: str) -> Callable[[Run], float]:
    """The root-mean-square error of a field at the probes, over that of the field."""
    exact = {}
    for index, point in enumerate(sphere_probes()):
        displacement, stress = lame(point)
        for i, a in enumerate("xyz"):
            if field == "displacement":
                exact[f"p{index}.u{a}"] = displacement[i]
            else:
                exact |= {f"p{index}.s{a}{b}": stress[i, j] for j, b in enumerate("xyz") if j >= i}
    size = math.hypot(*exact.values())
    return lambda run: math.hypot(*(run.values[column] - value for column, value in exact.items())) / size


def plot(binary: str, folder: Path) -> None:
    def sphere(size_factor: float) -> Case:
        case = Case(binary, folder / f"sphere-{size_factor}", "thick-sphere", size_factor)
        case.keys["probe"] = {f"p{i}": {"at": point.tolist()} for i, point in enumerate(sphere_probes())}
        return case

    def box(name: str, cells: list[int]) -> Case:
        case = Case(binary, folder / f"{name}-{cells[1]}", name)
        case.solid["box"]["cells"] = cells
        return case

    def quickest(case: Case, solver: str) -> Run:
        """Short runs are the noisiest, so they get three tries."""
        runs = [case.run(solver)]
        if runs[0].seconds < 1:
            runs += [case.run(solver), case.run(solver)]
        return min(runs, key=lambda run: run.seconds)

    def series(make: Callable[[Any], Case], *sizes: list[float]) -> dict[str, list[Run]]:
        """`sizes` has a list of meshes for each solver."""
        pairs = zip(COLOURS, sizes, strict=True)
        return {solver: [quickest(make(size), solver) for size in own] for solver, own in pairs}

    spheres = series(sphere, [3, 2, 1.4, 1, 0.7], [2, 1.4, 1, 0.7, 0.5, 0.35], [3, 2, 1.4, 1, 0.7])
    blocks = series(lambda n: box("block-on-rollers", [n] * 3), [2, 4, 6, 9], [4, 8, 12, 18], [2, 4, 6, 9])
    beams = series(lambda n: box("rubber-beam", [5 * n, n, n]), [1, 2, 3, 4], [2, 4, 8, 12], [1, 2, 3])
    sag = expected("rubber-beam")
    panels: list[tuple[str, dict[str, list[Run]], Callable[[Run], float]]] = [
        ("Displacement in a thick sphere", spheres, sphere_error("displacement")),
        ("Stress in a thick sphere", spheres, sphere_error("stress")),
        ("Frequency of a block", blocks, lambda run: abs(run.values["frequency_1"] / BLOCK_FREQUENCY - 1)),
        ("Sag of a rubber beam, ν = 0.499", beams, lambda run: abs(run.values["tip.uy"] / sag - 1)),
    ]
    styles = {"quadratic": "o-", "linear": "s-", "CalculiX": "x--"}
    labels = {"quadratic": "quadratic elements", "linear": "linear elements", "CalculiX": "CalculiX, C3D10"}
    figure, grid = pyplot.subplots(2, 2, figsize=(9, 7), layout="constrained")
    for axes, (title, runs, error) in zip(grid.flat, panels, strict=True):
        for solver, own in runs.items():
            seconds, errors = [run.seconds for run in own], [100 * error(run) for run in own]
            axes.loglog(seconds, errors, styles[solver], color=COLOURS[solver], label=labels[solver])
        axes.set(title=title, xlabel="processor time (s)", ylabel="error (%)")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(ticker.NullFormatter())
        axes.grid(color="0.9")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle("Error against the time of a whole run on one thread, as the mesh is refined")
    figure.savefig(FIGURE, dpi=110)


def publish(name: str, table: str) -> None:
    """Replaces the table that follows the comment `name` in the page."""
    page, count = re.subn(rf"(<!-- {name} -->\n\n)(\|.*\n)+", lambda m: f"{m[1]}{table}\n", PAGE.read_text())
    assert count == 1, name
    PAGE.write_text(page)
    print(table, flush=True)


def main(binary: str, folder: str = str(PROJECT / "target/verification")) -> None:
    binary, kept = str(Path(binary).resolve()), Path(folder).resolve()
    publish("benchmarks", benchmark_table(binary, kept))
    publish("bracket", bracket_table(binary, kept))
    plot(binary, kept)


if __name__ == "__main__":
    main(*sys.argv[1:])
