"""Ctrl-C, and other threads. No work here would end by itself, so none of these tests goes by a clock."""

import _thread
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
import stiffstep
from scenes import BEAM_TOML, beam, study, tip

ENDLESS = {"time.steps": 10**9}


def interrupted(work):
    """The timer can fire only if the GIL is released."""
    timer = threading.Timer(0.3, _thread.interrupt_main)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            work()
    finally:
        timer.cancel()


def test_a_run_and_a_study_stop_and_free_their_folder():
    interrupted(lambda: beam(ENDLESS).run("out"))
    vary = {"key": "solid.beam.young", "values": [1e6, 2e6, 3e6]}
    interrupted(lambda: beam(ENDLESS | {"study": {"kind": "sweep", "vary": vary}}).run("out"))
    interrupted(
        study({"kind": "stability", "integrators": ["verlet", "rk4"], "dt": [1e-5], "min_steps": 10**8}).run
    )
    assert beam().run("out").summary["status"] == "completed"


@pytest.mark.parametrize("integrator", ["auto", "bdf2"])
def test_a_simulation_goes_on_from_where_it_stopped(integrator):
    experiment = beam({"time.integrator": integrator, "solid.beam.rayleigh.mass": 1})
    sim, twin = experiment.simulation(), experiment.simulation()
    interrupted(lambda: sim.step(count=10**15))
    twin.step(count=sim.step(count=3).step)
    assert sim.time == twin.time and sim.measure()["tip.uy"] == pytest.approx(
        twin.measure()["tip.uy"], rel=1e-6
    )


def test_a_callback_that_is_stuck_is_stopped():
    @stiffstep.integrator("stuck")
    def stuck(system, u, v, t, dt):
        while True:
            pass

    interrupted(beam({"time.integrator": "stuck", "solver": None}).run)


def test_threads_run_experiments_at_once():
    meeting, found = threading.Barrier(2, timeout=120), []

    @stiffstep.integrator("sociable")
    def sociable(system, u, v, t, dt):
        meeting.wait()
        return system.solve_stage(u + dt * v, v, t + dt, dt * dt, dt)

    experiment = beam({"time.integrator": "sociable"})
    threads = [threading.Thread(target=lambda: found.append(tip(experiment))) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (found[0] == found[1]).all()


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_the_command_ends_on_ctrl_c():
    Path("beam.toml").write_text(BEAM_TOML.replace("steps = 10", "steps = 1000000000"))
    words = [sys.executable, "-m", "stiffstep", "run", "beam.toml"]
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        while not Path("out/beam/history.csv").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=120) == -signal.SIGINT
