import os
import pickle

import numpy as np
import pytest
import scipy.sparse
import stiffstep
from scenes import beam, difference

LINEAR = {"solid.beam.element": "linear"}
MATERIALS = {
    "xpbd": {"solid.beam.material": "stable-neo-hookean"},
    "projective": {"solid.beam.material": "arap"},
}
FLOATING = LINEAR | {"pin": None, "gravity": [0, 0, 0]}


def test_steps_have_the_bits_of_a_run():
    experiment = beam({"time.integrator": None})
    history, sim = experiment.run().tables["history"], experiment.simulation()
    sim.step()
    report = sim.step(count=9)
    assert sim.finished and (report.step, report.time) == (sim.steps, sim.time) == (10, history["time"][-1])
    assert sim.measure() == {column: values[-1] for column, values in history.items()}
    assert sim.energies().total == history["total"][-1]
    assert sim.step().time == pytest.approx(0.11)


@pytest.mark.parametrize("integrator", ["backward-euler", "bdf2", "auto", "verlet", "xpbd"])
def test_a_step_of_its_own_length_is_that_of_an_experiment_with_that_length(integrator):
    own = LINEAR | MATERIALS.get(integrator, {}) | {"time.integrator": integrator, "solver": None}
    sim, twin = beam(own | {"time.dt": 1e-4}).simulation(), beam(own | {"time.dt": 3e-4}).simulation()
    sim.step(dt=3e-4, count=2)
    sim.step(dt=3e-4)
    twin.step(count=3)
    assert (sim.displacement == twin.displacement).all() and not sim.finished
    assert sim.step().time == pytest.approx(1e-3) and sim.finished


def test_adaptive_steps_go_on_after_one_of_a_given_length():
    sim = beam({"time": {"duration": 0.1}}).simulation()
    assert sim.step(dt=0.013).time == 0.013
    while not sim.finished:
        sim.step()
    assert sim.time == 0.1


def test_an_experiment_without_time_has_matrices_and_no_end():
    sim = beam({"time": None}).simulation()
    assert sim.step(count=3).time == pytest.approx(0.03) and not sim.finished


def test_the_matrices_are_the_derivatives_of_the_forces():
    sim = beam({"solid.beam.rayleigh": {"mass": 2, "stiffness": 1e-3}}).simulation()
    sim.external_force[-1] = [1, 2, 3]
    sim.step(count=5)
    u, v, stiffness, damping = sim.displacement, sim.velocity, sim.stiffness_matrix(), sim.damping_matrix()
    assert scipy.sparse.issparse(stiffness) and stiffness.shape == (u.size, u.size)
    nudge = 1e-7 * np.random.default_rng(0).normal(size=u.shape) * sim.free

    def slope(read, du, dv, v=v):
        ends = []
        for sign in (1, -1):
            sim.set_state(u + sign * du, v + sign * dv)
            ends.append(np.ravel(read()))
        return (ends[1] - ends[0]) / 2

    assert difference(slope(sim.forces, nudge, 0), stiffness @ nudge.ravel()) < 1e-6
    assert difference(slope(sim.forces, 0, 1e4 * nudge), damping @ (1e4 * nudge.ravel())) < 1e-6
    sim.set_state(u, 0 * v)
    work = (sim.forces() * nudge).sum()
    assert slope(sim.energy, nudge, 0, v=0 * v)[0] == pytest.approx(work, rel=1e-5)
    assert sim.mass_matrix().sum() / 3 == pytest.approx(40)


def test_the_stress_of_a_uniform_strain_is_that_of_hooke():
    sim = beam({"pin": None, "solid.beam.material": "linear"}).simulation()
    sim.set_state(displacement=sim.rest * [1e-3, -3e-4, -3e-4])
    assert np.abs(sim.stress() - np.diag([1e3, 0, 0])).max() < 1e-6
    assert sim.von_mises() == pytest.approx(np.full(sim.points, 1e3))


@pytest.mark.parametrize(
    "integrator",
    [
        "auto",
        "backward-euler",
        "linearized-euler",
        "bdf2",
        "newmark",
        "generalized-alpha",
        "tr-bdf2",
        "radau3",
    ]
    + ["energy-momentum", "exponential", "verlet", "rk4", "xpbd", "projective"],
)
def test_a_force_that_changes_at_each_step_gives_its_exact_impulse(integrator):
    dt = 1e-4
    sim = beam(
        FLOATING
        | MATERIALS.get(integrator, {})
        | {"time.integrator": integrator, "time.dt": dt, "solver": None}
    ).simulation()
    shares = sim.mass_matrix().diagonal()[::3] / 40
    pushes = [0, 3, 3, -1, 7, 0, 2]
    for push in pushes:
        sim.external_force[:, 0] = push * shares
        sim.step()
    assert sim.measure()["px"] == pytest.approx(sum(pushes) * dt, rel=1e-5)


def test_changing_the_force_keeps_the_factor_and_counts_as_work():
    sim = beam(
        FLOATING | {"time.integrator": "implicit-midpoint", "solid.beam.material": "linear"}
    ).simulation()
    for step in range(20):
        sim.external_force[-1, 0] = np.cos(step)
        sim.step()
    assert sim.counts["factorizations"] == 1
    assert sim.energies().work == pytest.approx(sim.energies().total, rel=1e-4)


@pytest.mark.parametrize("integrator", ["bdf2", "generalized-alpha"])
def test_a_force_that_changes_smoothly_leaves_a_scheme_its_memory(integrator):
    plain, nudged = (beam(LINEAR | {"time.integrator": integrator}).simulation() for _ in range(2))
    plain.step(count=100)
    for step in range(100):
        nudged.external_force[-1, 1] = 1e-9 * np.cos(0.05 * step)
        nudged.step()
    assert difference(nudged.displacement, plain.displacement) < 1e-7


def test_an_array_of_forces_that_is_held_stays_live_or_says_that_it_is_not():
    sim = beam(FLOATING).simulation()
    held, start = sim.external_force, sim.snapshot()
    for push in (1, 2):
        sim.restore(start)
        held[0, 0] += push
        sim.step()
        assert sim.measure()["px"] == pytest.approx(0.01 * push)
    sim.external_force = 0 * held
    with pytest.raises(ValueError, match="read-only"):
        held[0, 0] = 1


def test_a_body_that_has_just_cracked_in_contact_takes_a_new_velocity():
    sim = stiffstep.Experiment.bundled("shatter").set("output", None).simulation()
    while sim.step().new_nodes == 0:
        pass
    sim.set_state(velocity=0 * sim.velocity)
    assert sim.energies().kinetic == 0 and sim.step()


def test_an_equilibrium_bears_the_external_force():
    sim = beam({"time": None, "gravity": [0, 0, 0], "study": {"kind": "static", "steps": 2}}).simulation()
    for force in (-1.0, 3.0, 2.0):
        sim.external_force[sim.rest[:, 0].argmax(), 1] = force
        sim.step()
        assert sim.measure()["wall.fy"] == pytest.approx(-force, rel=1e-6)
    with pytest.raises(stiffstep.InputError, match="static"):
        sim.step(dt=0.1)


@pytest.mark.parametrize("integrator", ["auto", "generalized-alpha"])
def test_a_snapshot_holds_the_force_and_the_length_of_steps(integrator):
    experiment = beam({"time.integrator": integrator})
    sim = experiment.simulation()
    unloaded = sim.snapshot()
    sim.step(dt=0.003, count=2)
    sim.external_force += [0, 0, 0.5]
    saved = sim.snapshot()
    sim.step(count=3)
    for other in (experiment.simulation(), sim):
        expected = (sim.time, sim.displacement, sim.energies())
        other.restore(unloaded)
        assert not other.external_force.any()
        other.restore(saved)
        other.step(count=3)
        assert other.time == expected[0] and other.energies() == expected[2]
        assert (other.displacement == expected[1]).all()
    with pytest.raises(stiffstep.InputError, match="different experiment"):
        beam({"solid.beam.young": 1e7}).simulation().restore(saved)


def test_cracks_add_rows_and_keep_the_total_force():
    sim = beam(LINEAR | {"gravity": [0, 0, 0], "solid.beam.fracture": {"stress": 2e3}}).simulation()
    sim.external_force[:, 0] = 50
    points = sim.points
    sim.step(count=5)
    assert sim.points > points and sim.external_force.shape == sim.rest.shape
    assert sim.external_force.sum() == pytest.approx(50 * points)


def test_a_failed_step_says_what_the_command_would():
    experiment = beam({"solver.max_iterations": 1})
    with pytest.warns(stiffstep.StiffstepWarning):
        findings = experiment.run().summary["findings"]
    sim = experiment.simulation()
    with pytest.raises(stiffstep.SolveError) as caught:
        sim.step(count=10)
    assert str(caught.value) == " ".join(findings[:2]) and sim.steps == 0


def test_wrong_arguments_change_nothing():
    sim = beam().simulation()
    sim.step()
    u, time = sim.displacement, sim.time
    for wrong in (u[1:], u.T, u.ravel(), u * np.nan, u + np.inf, u * 1j, "u", 0, [[1, 2], [3]]):
        with pytest.raises(stiffstep.InputError):
            sim.set_state(displacement=2 * u, velocity=wrong)
        with pytest.raises(stiffstep.InputError):
            sim.external_force = wrong
    for arguments in [{"dt": dt} for dt in (0, -1, np.nan, np.inf, 1e-300, 1e300)] + [
        {"count": 0},
        {"count": -1},
    ]:
        with pytest.raises(stiffstep.InputError):
            sim.step(**arguments)
    with pytest.raises(ValueError, match="read-only"):
        sim.velocity[0] = 1
    sim.external_force[3] = np.nan
    with pytest.raises(stiffstep.InputError, match="node 3"):
        sim.step()
    with pytest.raises(TypeError):
        pickle.dumps(sim)
    assert (sim.displacement == u).all() and sim.time == time


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
def test_a_forked_process_is_refused_the_simulation_whose_threads_it_lacks():
    sim = beam().simulation()
    child = os.fork()
    if child == 0:
        try:
            sim.step()
        except RuntimeError:
            os._exit(7)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
