import numpy as np
import pytest
import scenes
import scipy.linalg
import scipy.sparse.linalg as sparse
import stiffstep
from scenes import beam, difference, tip

LINEAR = {"solid.beam.element": "linear"}


def lu(matrix):
    return sparse.splu(matrix.tocsc()).solve


def cholesky(matrix):
    factor = scipy.linalg.cho_factor(matrix.toarray())
    return lambda b: scipy.linalg.cho_solve(factor, b)


ROUGH = {
    "diagonal": lambda matrix: lambda b: b / matrix.diagonal(),
    "incomplete": lambda matrix: sparse.spilu(matrix.tocsc(), drop_tol=0.01).solve,
    "few steps of cg": lambda matrix: lambda b: sparse.cg(matrix, b, maxiter=10)[0],
    "far too small": lambda matrix: lambda b, solve=lu(matrix): 1e-9 * solve(b),
}


@pytest.mark.parametrize("function", [lu, cholesky, *ROUGH.values()], ids=["lu", "cholesky", *ROUGH])
def test_an_exact_or_a_rough_solver_gives_the_converged_steps(function):
    stiffstep.linear_solver("mine")(function)
    assert difference(tip(beam(LINEAR | {"solver.linear": "mine"})), tip(beam(LINEAR))) < 1e-8


@pytest.mark.parametrize(
    "settings",
    [
        {"time": None, "study": {"kind": "static"}},
        {"time.start": "static"},
        {"time.integrator": "auto", "solid.beam.rayleigh.stiffness": 0.01},
        {"time.integrator": "radau3"},
        {"time.integrator": "energy-momentum"},
        {"time.integrator": "exponential", "solver.tolerance": 1e-7},
        {"time.integrator": "linearized-euler"},
        {"pin": None, "solid.beam.spin": [0, 0, 3]},
        {"pin": None, "obstacle.floor.plane": {"point": [0, -0.01, 0], "normal": [0, 1, 0]}},
        {
            "solid.beam.material": "stable-neo-hookean",
            "solid.beam.start": {"stretch": [0.5, 1, 1]},
            "time.dt": 1,
        },
        {
            "time": None,
            "study": {"kind": "static"},
            "gravity": [0, 0, 0],
            "pin.wall.axes": "x",
            "load.pull": {"box": {"min": [0.99, -1, -1], "max": [2, 1, 1]}, "force": [100, 0, 0]},
        },
    ],
)
@pytest.mark.parametrize("function", [lu, cholesky])
@pytest.mark.filterwarnings("ignore::stiffstep.StiffstepWarning")
def test_it_serves_wherever_a_built_in_one_does(settings, function):
    stiffstep.linear_solver("mine")(function)
    found, expected = (
        beam(LINEAR | settings | {"solver.linear": name}).run() for name in ("mine", "cholesky")
    )
    assert found.summary["status"] == "completed"
    assert difference(found.tables["history"]["tip.ux"], expected.tables["history"]["tip.ux"]) < 1e-4


def test_it_is_given_the_matrix_of_the_simulation_and_an_exact_one_solves_once():
    matrices, solves = [], []

    @stiffstep.linear_solver("spy")
    def spy(matrix):
        matrices.append(matrix)
        solve = lu(matrix)
        return lambda b: solves.append(b) or solve(b)

    sim = beam({"solver": {"linear": "spy"}, "solid.beam.material": "linear"}).simulation()
    sim.step()
    free = sim.free.ravel()
    expected = (sim.mass_matrix() / 0.01**2 + sim.stiffness_matrix())[free][:, free]
    assert difference(matrices[0].toarray(), expected.toarray()) < 1e-12
    assert len(solves) == sim.counts["linear_iterations"] <= 2


def test_the_solvers_study_tries_it_beside_the_others():
    stiffstep.linear_solver("jacobi")(ROUGH["diagonal"])
    table = beam({"probe": None, "study": {"kind": "solvers"}}).run().tables["solvers"]
    assert list(dict.fromkeys(table["solver"])) == ["auto", "cholesky", "cg", "jacobi"]
    own = table["solver"] == "jacobi"
    assert table["residual"][own][-1] < 1e-8 and table["linear_iterations"][own][-1] > 20


def test_a_solver_that_does_nothing_never_converges():
    stiffstep.linear_solver("idle")(lambda matrix: np.zeros_like)
    with pytest.raises(stiffstep.SolveError, match="did not converge"):
        beam({"solver.linear": "idle"}).simulation().step()


def refuse(matrix):
    raise np.linalg.LinAlgError("never")


@pytest.mark.parametrize(
    "function, error, cause",
    [
        (lambda matrix: 1 / 0, ZeroDivisionError, "division"),
        (lambda matrix: lambda b: {}["key"], KeyError, "key"),
        (refuse, np.linalg.LinAlgError, "never"),
        (lambda matrix: None, stiffstep.InputError, "function of b"),
        (lambda matrix: lambda b: b[1:], stiffstep.InputError, "shape"),
        (lambda matrix: lambda b: b * np.nan, stiffstep.SolveError, "NaN"),
        (lambda matrix: beam().run(), RuntimeError, "entered again"),
    ],
)
@pytest.mark.parametrize("integrator", ["auto", "mine"])
def test_its_faults_come_back_even_through_an_integrator_that_catches_them(
    function, error, cause, integrator
):
    @stiffstep.integrator("mine", implicit=True)
    def stubborn(system, u, v, t, dt):
        try:
            return scenes.backward_euler(system, u, v, t, dt)
        except BaseException:
            return u, v

    stiffstep.linear_solver("mine")(function)
    with pytest.raises(error, match=cause):
        beam({"solver.linear": "mine", "time.integrator": integrator}).run()
