import functools
import threading
import traceback

import numpy as np
import pytest
import scenes
import scipy.sparse.linalg
import stiffstep
from scenes import beam, difference, study, tip

SHAKEN = {"pin.wall.move": {"offset": [0, "0.01*(1 - cos(60*t))", 0]}}
FLOOR = {
    "pin": None,
    "solver": None,
    "solid.beam.element": "linear",
    "obstacle.floor.plane": {"point": [0, -0.01, 0], "normal": [0, 1, 0]},
}
TWINS = [
    (scenes.symplectic_euler, "symplectic-euler", 1, 2e-4),
    (scenes.backward_euler, "backward-euler", 1, 0.01),
    (scenes.implicit_midpoint, "implicit-midpoint", 2, 0.002),
    (scenes.rk4, "rk4", 4, 2e-4),
]
pytestmark = pytest.mark.filterwarnings("ignore:solver.*no effect")


def register(function, **keys):
    stiffstep.integrator("mine", **keys)(function)


@pytest.mark.parametrize("function, twin, order, dt", TWINS)
@pytest.mark.parametrize("mass", ["lumped", "consistent"])
def test_a_scheme_takes_the_steps_of_its_built_in_twin(function, twin, order, dt, mass):
    register(function, order=order)
    settings = {"time.dt": dt, "solid.beam.mass": mass, "solid.beam.rayleigh.mass": 1}
    found, expected = (beam(settings | {"time.integrator": name}).run() for name in ("Mine", twin))
    assert difference(found.tables["history"]["tip.uy"], expected.tables["history"]["tip.uy"]) < 1e-9
    assert found.summary["counts"]["factorizations"] == expected.summary["counts"]["factorizations"]
    assert found.warnings == expected.warnings


@pytest.mark.parametrize(
    "function, order", [(scenes.rk4, 4), (scenes.implicit_midpoint, 2), (scenes.bdf2, 2)]
)
@pytest.mark.parametrize("mass", ["lumped", "consistent"])
def test_a_scheme_keeps_its_order_beside_a_moving_pin(function, order, mass):
    register(function, order=order)
    settings = SHAKEN | {"solid.beam.element": "linear", "solid.beam.young": 1e4, "solid.beam.mass": mass}

    def end(name, steps):
        sim = beam(settings | {"time": {"integrator": name, "dt": 0.04 / steps}}).simulation()
        sim.step(count=steps)
        return sim.displacement

    exact = end("rk4", 2000)
    coarse, fine = (difference(end("mine", steps), exact) for steps in (20, 40))
    assert np.log2(coarse / fine) == pytest.approx(order, abs=0.2)


def test_the_system_is_that_of_the_simulation_in_its_order():
    seen = []

    def spy(system, u, v, t, dt):
        b = np.ones_like(u)
        matrices = [system.mass_matrix(), system.stiffness_matrix(), system.damping_matrix(u, v, t)]
        vectors = [
            system.free,
            system.forces(),
            system.acceleration(u, v, t),
            system.shifted_solve(u, v, t, 2, 3, b),
        ]
        seen.append((u, system.energy(), matrices, vectors))
        return scenes.backward_euler(system, u, v, t, dt)

    register(spy, implicit=True)
    sim = beam(SHAKEN | {"time.integrator": "mine", "solid.beam.rayleigh.stiffness": 1e-3}).simulation()
    sim.step(count=2)
    own = (sim.displacement, sim.energy(), sim.forces(), sim.free)
    m, k, d = sim.mass_matrix(), sim.stiffness_matrix(), sim.damping_matrix()
    sim.step()
    assert len(seen) == 3
    u, energy, matrices, (free, forces, acceleration, x) = seen[-1]
    assert (u == own[0]).all() and energy == pytest.approx(own[1]) and (free == own[3]).all()
    assert difference(forces, own[2]) < 1e-9
    for found, expected in zip(matrices, (m, k, d)):
        assert difference(found.toarray(), expected.toarray()) < 1e-12
    assert difference((m @ acceleration.ravel())[free.ravel()], forces[free]) < 1e-12
    assert acceleration[~free[:, 1], 1] == pytest.approx(36 * np.cos(60 * 0.02), rel=1e-7)
    assert difference(((m + 2 * k + 3 * d) @ x.ravel())[free.ravel()], 1.0) < 1e-6


def test_a_factor_in_a_closure_or_in_the_cache_serves_a_run():
    def factorize(system, dt):
        free = system.free.ravel()
        matrix = system.mass_matrix() + dt**2 * system.stiffness_matrix()
        return scipy.sparse.linalg.splu(matrix[free][:, free].tocsc())

    def linear_euler(system, u, v, t, dt, cache=None):
        cache = system.cache if cache is None else cache
        if dt not in cache:
            cache[dt] = factorize(system, dt)
        v[system.free] += cache[dt].solve(dt * system.forces(u + dt * v, v, t + dt)[system.free])
        return u + dt * v, v

    settings = {"solid.beam.material": "linear", "gravity": [0, -0.1, 0]}
    for function in (linear_euler, functools.partial(linear_euler, cache={})):
        register(function)
        assert difference(tip(beam(settings | {"time.integrator": "mine"})), tip(beam(settings))) < 1e-8


def test_its_stability_limit_order_and_spectrum_are_measured():
    register(scenes.symplectic_euler)
    stiffstep.integrator("two-step", order=2)(scenes.bdf2)
    names = ["mine", "symplectic-euler", "two-step", "bdf2"]
    limits = study({"kind": "stability", "integrators": names, "dt": [1e-4, 1e-2]}).run().tables["limits"]
    for column in ("critical_dt", "predicted_dt"):
        assert limits[column][0] == pytest.approx(limits[column][1], rel=1e-6)
    keys = {"kind": "spectrum", "integrators": names, "omega_dt": [0.1, 1, 10]}
    radii = stiffstep.Experiment({"study": keys}).run().tables["spectrum"]["spectral_radius"].reshape(2, 2, 3)
    assert radii[:, 0] == pytest.approx(radii[:, 1], rel=1e-8)


@pytest.mark.parametrize(
    "keys, settings",
    [
        ({"kind": "convergence", "integrators": ["NAME"], "dt": [0.01, 0.005]}, {"time": {"duration": 0.05}}),
        ({"kind": "advise", "integrators": ["NAME"], "error": 0.1}, {"time": {"duration": 0.05}}),
        ({"kind": "compare", "integrators": ["NAME", "bdf2"]}, {"time.integrator": None}),
        ({"kind": "solvers"}, {"time.integrator": "NAME", "probe": None}),
        (
            {"kind": "sweep", "vary": {"key": "time.integrator", "values": ["NAME"]}},
            {},
        ),
        ({"kind": "ensemble", "replicas": 3, "perturb": 0.1}, {"time.integrator": "NAME"}),
        (None, {"time": {"integrator": "NAME", "duration": 0.05, "adaptive": {"tolerance": 0.01}}}),
        (None, {"scheme.alias.base": "NAME", "time.integrator": "alias"}),
    ],
)
@pytest.mark.filterwarnings("ignore::stiffstep.StiffstepWarning")
def test_it_gives_the_tables_of_its_twin_in_each_study(keys, settings):
    register(scenes.backward_euler)

    def named(value, name):
        if isinstance(value, dict):
            return {key: named(item, name) for key, item in value.items()}
        return (
            [named(item, name) for item in value]
            if isinstance(value, list)
            else name
            if value == "NAME"
            else value
        )

    settings = {"solid.beam.element": "linear", "study": keys} | settings
    found, expected = (beam(named(settings, name)).run() for name in ("mine", "backward-euler"))
    assert found.summary["status"] == "completed" and found.summary["steps"] > 0
    for own, twin in zip(found.tables.values(), expected.tables.values(), strict=True):
        for column in (column for column in own if own[column].dtype == float and "seconds" not in column):
            assert own[column] == pytest.approx(twin[column], rel=1e-6, abs=1e-9, nan_ok=True), column


def test_a_study_has_the_same_bits_on_any_number_of_threads():
    register(scenes.implicit_midpoint, order=2)
    vary = {"key": "solid.beam.young", "values": [1e6, 2e6, 3e6, 4e6]}
    sweep = beam({"time.integrator": "mine", "study": {"kind": "sweep", "vary": vary}})
    one, four = (sweep.run(threads=threads).tables["sweep"] for threads in (1, 4))
    assert all((one[column] == four[column]).all() for column in one if "seconds" not in column)


@pytest.mark.parametrize(
    "function, twin, order, contact",
    [
        (scenes.backward_euler, "backward-euler", 1, "barrier"),
        (scenes.implicit_midpoint, "implicit-midpoint", 2, "penalty"),
        (scenes.symplectic_euler, "symplectic-euler", 1, "projection"),
    ],
)
@pytest.mark.filterwarnings("ignore::stiffstep.StiffstepWarning")
def test_it_lands_on_a_floor_as_its_twin_does(function, twin, order, contact):
    register(function, order=order)
    settings = FLOOR | {"time.dt": 1e-3, "time.steps": 80}
    found = beam(settings | {"time.integrator": "mine"}).run()
    assert f'method = "{contact}"'.encode() in found.files["experiment.toml"]
    assert (
        difference(found.tables["history"]["tip.uy"], tip(beam(settings | {"time.integrator": twin}))) < 1e-3
    )


def test_a_broken_promise_of_ending_on_a_stage_is_an_error():
    register(scenes.implicit_midpoint, ends_on_stage=True)
    with pytest.raises(stiffstep.InputError, match="ends_on_stage"):
        beam(FLOOR | {"time.integrator": "mine"}).run()


def test_memory_is_in_snapshots_and_checkpoints():
    register(scenes.bdf2, order=2)
    experiment = beam({"time.integrator": "mine", "output.checkpoint": 5})
    whole = experiment.run("whole").files["history.csv"]
    experiment.copy().set("time.steps", 5).run("parts")
    assert experiment.run("parts", resume=True).files["history.csv"] == whole


class Mishap(Exception):
    pass


def test_an_exception_comes_back_with_its_traceback_and_the_simulation_goes_on():
    def fragile(system, u, v, t, dt):
        stage = scenes.backward_euler(system, u, v, t, dt)
        if is_armed and t > 0.025:
            raise Mishap("at the fourth step")
        return stage

    register(fragile, implicit=True)
    is_armed, sim = True, beam({"time.integrator": "mine"}).simulation()
    keys = {"kind": "stability", "integrators": ["bdf2", "mine"], "dt": [1e-3, 1e-2]}
    for work in (
        lambda: sim.step(count=10),
        beam({"time.integrator": "mine"}).run,
        lambda: study(keys).run("out"),
    ):
        with pytest.raises(Mishap, match="fourth") as caught:
            work()
        assert traceback.extract_tb(caught.value.__traceback__)[-1].name == "fragile"
    assert sim.steps == 3
    is_armed = False
    sim.step(count=7)
    assert sim.measure()["tip.uy"] == pytest.approx(tip(beam())[-1], rel=1e-8)
    # No trial that the exception cut short was stored as a failure.
    assert study(keys).run("out", resume=True).files["limits.csv"] == study(keys).run().files["limits.csv"]


@pytest.mark.parametrize(
    "function, error, cause",
    [
        (lambda system, u, v, t, dt: None, stiffstep.InputError, "pair u, v"),
        (lambda system, u, v, t, dt: u, stiffstep.InputError, "pair u, v"),
        (lambda system, u, v, t, dt: (u.ravel(), v), stiffstep.InputError, "shape"),
        (lambda system, u, v, t, dt: (u, v[1:]), stiffstep.InputError, "shape"),
        (lambda system, u, v, t, dt: (u * 1j, v), stiffstep.InputError, "real"),
        (lambda system, u, v, t, dt: (u, v + np.nan), stiffstep.SolveError, "NaN in row 0 of v"),
        (lambda system, u, v, t, dt: system.acceleration(u + np.nan, v, t), stiffstep.InputError, "NaN"),
        (lambda system, u, v, t, dt: system.acceleration(u.T, v, t), stiffstep.InputError, "shape"),
        (lambda system, u, v, t, dt: system.acceleration(u, v, np.nan), stiffstep.InputError, "t must"),
        (lambda system, u, v, t, dt: system.solve_stage(u, v, t, 0, dt), stiffstep.InputError, "positive"),
        (lambda system, u, v: (u, v), TypeError, "arguments"),
    ],
)
def test_a_slip_in_an_integrator_is_an_error(function, error, cause):
    register(function)
    experiment = beam({"time.integrator": "mine"})
    for work in (experiment.run, experiment.simulation().step):
        with pytest.raises(error, match=cause):
            work()


def test_a_step_that_is_given_up_fails_and_adaptive_steps_try_a_shorter_one():
    def timid(system, u, v, t, dt):
        if dt > 0.004:
            raise stiffstep.SolveError("too long for me")
        return scenes.backward_euler(system, u, v, t, dt)

    register(timid, implicit=True)
    sim = beam({"time.integrator": "mine"}).simulation()
    with pytest.raises(stiffstep.SolveError, match="given up") as caught:
        sim.step()
    assert "too long" in str(caught.value.__cause__) and sim.step(dt=0.001).time == 0.001
    with pytest.warns(stiffstep.StiffstepWarning, match="too long for me"):
        beam({"time.integrator": "mine"}).run()
    adaptive = {"integrator": "mine", "dt": 0.01, "duration": 0.1, "adaptive": {"tolerance": 0.5}}
    assert beam({"time": adaptive}).run().tables["history"]["dt"].max() <= 0.004


def test_a_callback_cannot_enter_the_solver_again():
    def from_thread(work):
        raised = []
        thread = threading.Thread(target=lambda: raised.append(pytest.raises(RuntimeError, work).value))
        thread.start()
        thread.join()
        raise raised[0]

    def meddler(system, u, v, t, dt):
        kept.append(system)
        return meddle(system)

    register(meddler)
    kept, experiment = [], beam({"time.integrator": "mine"})
    sim = experiment.simulation()
    for meddle in [  # noqa: B007
        lambda system: sim.step(),
        lambda system: sim.displacement,
        lambda system: experiment.run(),
        lambda system: experiment.simulation(),
        lambda system: from_thread(sim.step),
        lambda system: from_thread(system.forces),
        lambda system: kept[0].forces(),
    ]:
        with pytest.raises(RuntimeError, match="again|in use|serves only"):
            sim.step()
    with pytest.raises(RuntimeError, match="serves only"):
        kept[-1].mass_matrix()


@pytest.mark.skipif(np.__version__.startswith("1."), reason="NumPy 1 keeps that for each thread")
def test_numpy_traps_errors_as_the_caller_has_asked():
    register(lambda system, u, v, t, dt: (u / v, v))
    with np.errstate(all="raise"), pytest.raises(FloatingPointError):
        beam({"time.integrator": "mine"}).run()


def test_a_hidden_solve_is_pointed_out():
    register(lambda system, *rest: scenes.backward_euler(system, *rest))
    with pytest.warns(stiffstep.StiffstepWarning, match="implicit=True"):
        assert difference(tip(beam({"time.integrator": "mine"})), tip(beam())) < 1e-9


@pytest.mark.parametrize("name", ["auto", "Backward_Euler", "", "../up", "a.b", "=1"])
def test_a_name_that_is_taken_or_unfit_is_refused(name):
    with pytest.raises(stiffstep.InputError):
        stiffstep.integrator(name)
