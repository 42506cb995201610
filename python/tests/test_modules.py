import os
import shutil
from pathlib import Path

import pytest
import scenes
import stiffstep
from scenes import BEAM_TOML, command

MODULE = """
import scipy.sparse.linalg
import stiffstep

@stiffstep.integrator("from-file")
def step(system, u, v, t, dt):
    return system.solve_stage(u + dt * v, v, t + dt, dt * dt, dt)

@stiffstep.linear_solver("lu")
def lu(matrix):
    return scipy.sparse.linalg.splu(matrix.tocsc()).solve
"""
SWEEP = """linear = "lu"

[study]
kind = "sweep"
vary = { key = "solid.beam.young", values = [1e6, 2e6, 3e6] }
"""


@pytest.fixture
def sweep():
    Path("project").mkdir()
    Path("project/methods.py").write_text(MODULE)
    text = 'module = "methods.py"\n' + BEAM_TOML.replace("backward-euler", "from-file") + SWEEP
    Path("project/sweep.toml").write_text(text)
    return stiffstep.Experiment.load("project/sweep.toml")


def measured(results):
    return {
        column: list(values) for column, values in results.tables["sweep"].items() if "seconds" not in column
    }


def test_shards_of_the_command_and_of_python_take_methods_from_the_module(sweep):
    assert command("run", "project/sweep.toml", "--shard", "0/2", "--out", "parts").returncode == 0
    sweep.run("parts", shard=(1, 2))
    gathered = sweep.run("parts", resume=True)
    assert "Of 3 runs, 3 had been stored already." in gathered.summary["findings"]
    assert measured(gathered) == measured(sweep.run())
    assert Path("parts/methods.py").read_text() == MODULE


def test_runs_of_an_edited_module_are_not_mixed_with_earlier_ones(sweep):
    sweep.run("parts", shard=(0, 2))
    Path("project/methods.py").write_text(MODULE.replace("u + dt * v", "u"))
    with pytest.raises(stiffstep.InputError, match="different experiment.*module"):
        sweep.run("parts", resume=True)


def test_a_module_serves_its_own_experiment_alone(sweep):
    sweep.run()
    with pytest.raises(stiffstep.InputError, match="unknown linear solver `lu`.*`module`"):
        sweep.set("module", None).run()


def test_a_shard_refuses_a_method_that_only_this_process_has(sweep):
    stiffstep.integrator("from-file")(scenes.backward_euler)
    with pytest.raises(stiffstep.InputError, match="`from-file` is registered only in this process"):
        sweep.set("module", None).run("parts", shard=(0, 2))


def test_a_shard_of_a_study_of_all_refuses_it_too():
    stiffstep.integrator("mine")(scenes.backward_euler)
    with pytest.raises(stiffstep.InputError, match="`mine` is registered only in this process"):
        scenes.beam({"time.steps": 1, "study": {"kind": "compare"}}).run("parts", shard=(0, 1))


def test_a_module_imports_the_file_beside_it(sweep):
    Path("project/beside.py").write_text("HALF = 0.5\n")
    Path("project/methods.py").write_text(MODULE + "import beside\n")
    assert command("run", "project/sweep.toml").returncode == 0


@pytest.mark.parametrize(
    "text, shown",
    [
        (MODULE.replace("return system", "return sistem"), ['methods.py", line 7', "NameError"]),
        ("def broken(:\n", ['methods.py", line 1', "SyntaxError"]),
    ],
)
def test_the_command_shows_the_traceback_of_a_module(sweep, text, shown):
    Path("project/methods.py").write_text(text)
    ended = command("run", "project/sweep.toml")
    assert ended.returncode == 1 and all(part in ended.stderr for part in shown), ended.stderr


def test_a_missing_module_is_bad_input(sweep):
    with pytest.raises(stiffstep.InputError, match="module: cannot read .*gone.py"):
        sweep.set("module", "gone.py").simulation()


@pytest.mark.skipif(not (shutil.which("sbatch") and "SLURM_CONF" in os.environ), reason="it needs a cluster")
def test_slurm_takes_methods_from_the_module(sweep):
    ended = command("run", "project/sweep.toml", "--slurm", "--jobs", "2", "--out", "cluster")
    assert ended.returncode == 0, ended.stderr
    assert measured(sweep.run("cluster", resume=True)) == measured(sweep.run())
