import numpy as np
import pandas as pd
import pytest
import scenes
import scipy.optimize
import stiffstep
from scenes import beam, difference

TRUE = {"solid.beam.young": 1.5e6, "solid.beam.rayleigh.mass": 2.0}
SETTINGS = {"solid.beam.element": "linear", "solid.beam.rayleigh.mass": 1.0, "time.steps": 30}


def fit(settings=None):
    settings = SETTINGS | (settings or {})
    history = pd.DataFrame(beam(settings | TRUE).run().tables["history"])
    keys = {"kind": "fit", "parameters": list(TRUE), "target": history[["time", "tip.uy"]]}
    return beam(settings | {"study": keys})


pytestmark = pytest.mark.filterwarnings("ignore::stiffstep.StiffstepWarning")


def differences(loss, x):
    return np.array([(loss(x + step)[0] - loss(x - step)[0]) / 2e-4 for step in 1e-4 * np.eye(len(x))])


def test_the_gradient_and_the_jacobian_are_those_of_the_loss():
    loss, x = fit().loss(), np.array([0.1, -0.2])
    value, gradient = loss(x)
    assert difference(gradient, differences(loss, x)) < 1e-6
    assert value == pytest.approx(np.sum(loss.residuals(x) ** 2))
    assert difference(2 * loss.residuals(x) @ loss.jacobian(x), gradient) < 1e-8
    assert loss.values(loss.x0) == {"solid.beam.young": 1e6, "solid.beam.rayleigh.mass": 1.0}


def test_the_optimisers_of_scipy_find_the_values():
    loss = fit().loss()
    by_gradient = scipy.optimize.minimize(loss, loss.x0, jac=True, method="L-BFGS-B", tol=1e-12)
    by_jacobian = scipy.optimize.least_squares(loss.residuals, loss.x0, loss.jacobian)
    for found in (by_gradient, by_jacobian):
        assert loss.values(found.x) == pytest.approx(TRUE, rel=1e-4)


@pytest.mark.parametrize(
    "function, dt",
    [
        (scenes.backward_euler, 0.01),
        (scenes.implicit_midpoint, 0.01),
        (scenes.bdf2, 0.01),
        (scenes.rk4, 1e-3),
    ],
)
@pytest.mark.parametrize("mass", ["lumped", "consistent"])
def test_a_fit_differentiates_a_scheme_in_python(function, dt, mass):
    stiffstep.integrator("mine", order=2)(function)
    shaken = {"pin.wall.move": {"offset": [0, "0.01*(1 - cos(60*t))", 0]}}
    experiment = fit(shaken | {"time.integrator": "mine", "time.dt": dt, "solid.beam.mass": mass})
    loss, x = experiment.loss(), np.array([0.1, -0.2])
    assert difference(loss(x)[1], differences(loss, x)) < 1e-5
    assert experiment.run().summary["rms_error"] < 1e-7


def clipped(system, u, v, t, dt):
    u, v = scenes.backward_euler(system, u, v, t, dt)
    return u, np.clip(v, -0.5, 0.5)


def by_forces(system, u, v, t, dt):
    u, v = scenes.backward_euler(system, u, v, t, dt)
    return u, v + 1e-4 * system.forces(u, v, t + dt)


def by_time(system, u, v, t, dt):
    return scenes.backward_euler(system, u, (1 - t) * v, t, dt)


@pytest.mark.parametrize("function", [clipped, by_forces, by_time])
def test_a_scheme_whose_gradient_would_be_wrong_is_refused(function):
    stiffstep.integrator("mine", implicit=True)(function)
    with pytest.raises(stiffstep.InputError, match="mine has no gradient"):
        fit({"time.integrator": "mine"}).loss()


def test_wrong_variables_and_other_studies_are_refused():
    loss = fit().loss()
    for x in ([0], [0, np.nan], [1e4, 0]):
        with pytest.raises(stiffstep.InputError):
            loss(x)
    with pytest.raises(stiffstep.InputError, match="fit"):
        beam().loss()
