#!/usr/bin/env python3
"""Writes mesh-error.json: the true stored energy or frequencies of each problem of mesh_error.py.

They are NGSolve's, at order 4 on hexahedra that are graded towards the clamps and the edges.
"""

import json
from pathlib import Path
from typing import Any

import ngsolve as ng
import numpy as np
from mesh_error_problems import MODES, PROBLEMS, Problem
from ngsolve.meshes import MakeStructured3DMesh
from scipy.sparse.linalg import LinearOperator, eigsh

AROUND_MIDDLE = [0, 0.35, 0.47, 0.5, 0.53, 0.65, 1]


def graded(place: float, cells: int, at_both_ends: bool) -> float:
    widths = [4.0 ** min(k, cells - 1 - k, 3) if at_both_ends else 3.0 ** min(k, 5) for k in range(cells)]
    return sum(widths[: round(place * cells)]) / sum(widths)


def mesh_of(problem: Problem) -> Any:
    nx, ny, nz = problem.graded

    def mapping(x: float, y: float, z: float) -> tuple[float, ...]:
        if problem.drive == "punch":
            unit = (1 - graded(1 - x, nx, False), AROUND_MIDDLE[round(y * ny)], AROUND_MIDDLE[round(z * nz)])
        else:
            unit = (graded(x, nx, problem.is_moved), graded(y, ny, True), graded(z, nz, True))
        return tuple(place * size for place, size in zip(unit, problem.size, strict=True))

    return MakeStructured3DMesh(hexes=True, nx=nx, ny=ny, nz=nz, mapping=mapping)


def frequencies(space: Any, stiffness: Any, inverse: Any) -> list[float]:
    u, v = space.TnT()
    mass = ng.BilinearForm(u * v * ng.dx, symmetric=True).Assemble().mat
    given, product = stiffness.CreateColVector(), stiffness.CreateColVector()

    def operator(matrix: Any) -> Any:
        def multiply(vector: Any) -> Any:
            given.FV().NumPy()[:] = vector
            product.data = matrix * given
            return product.FV().NumPy().copy()

        return LinearOperator((space.ndof, space.ndof), multiply, dtype=float)

    squares = eigsh(operator(stiffness), MODES, operator(mass), sigma=0, OPinv=operator(inverse), tol=1e-8)[0]
    return [float(omega) for omega in np.sqrt(np.sort(squares))]


def solve(problem: Problem) -> list[float]:
    space = ng.VectorH1(mesh_of(problem), order=4, dirichlet="back|front" if problem.is_moved else "back")
    u, v = space.TnT()
    y, z = ng.y - problem.size[1] / 2, ng.z - problem.size[2] / 2
    mu, ratio = ng.IfPos(y, problem.contrast, 1), 2 * problem.poisson / (1 - 2 * problem.poisson)
    capped = min(ratio, 1.5)
    form = ng.BilinearForm(space, symmetric=True)
    dilatation = ng.div(u) * ng.div(v)
    form += mu * (2 * ng.InnerProduct(ng.Sym(ng.Grad(u)), ng.Sym(ng.Grad(v))) + capped * dilatation) * ng.dx
    if ratio > capped:
        form += mu * (ratio - capped) * dilatation * ng.dx(intrules={ng.HEX: ng.IntegrationRule(ng.HEX, 7)})
    stiffness = form.Assemble().mat
    inverse = stiffness.Inverse(space.FreeDofs(), inverse="sparsecholesky")
    if problem.drive == "modes":
        return frequencies(space, stiffness, inverse)

    load, solution = ng.LinearForm(space), ng.GridFunction(space)
    if problem.is_moved:
        end = {"twist": (0, -z, y), "squeeze": (1, 0, 0), "shear": (0, 1, 0)}[problem.drive]
        solution.Set(ng.x / problem.size[0] * ng.CF(end))
    else:
        load += {
            "sag": v[1] * ng.dx,
            "hang": v[0] * ng.dx,
            "tip": v[1] * ng.ds("front"),
            "punch": ng.IfPos(y, 0, 1) * ng.IfPos(z, 0, 1) * v[0] * ng.ds("front"),
        }[problem.drive]
    forces = (load.Assemble().vec - stiffness * solution.vec).Evaluate()
    solution.vec.data += inverse * forces
    forces.data = stiffness * solution.vec
    return [ng.InnerProduct(forces, solution.vec) / 2]


if __name__ == "__main__":
    answers = {problem.key: [float(f"{value:.6g}") for value in solve(problem)] for problem in PROBLEMS}
    lines = [f"  {json.dumps(key, ensure_ascii=False)}: {values}" for key, values in answers.items()]
    Path(__file__).with_name("mesh-error.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
