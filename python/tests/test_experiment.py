import copy
import json
import multiprocessing
import pickle
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stiffstep
from scenes import BEAM, BEAM_TOML, beam, command, study, tip

HERE = Path(__file__).parent


def test_a_file_a_dict_and_the_command_give_the_same_bits():
    Path("beam.toml").write_text(BEAM_TOML)
    assert command("run", "beam.toml").returncode == 0
    written = pd.read_csv("out/beam/history.csv", dtype=str).astype(object).astype(float)
    for experiment in (stiffstep.Experiment.load("beam.toml"), beam()):
        found = pd.DataFrame(experiment.run().tables["history"])
        pd.testing.assert_frame_equal(found, written, check_dtype=False, check_exact=True)


def test_without_out_nothing_is_left_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    results = beam().run()
    assert beam().check().passed
    with pytest.raises(stiffstep.InputError):
        beam({"solid.beam.poisson": 0.7}).run()
    assert list(tmp_path.iterdir()) == []
    assert results.folder is None and b"<html" in results.files["report.html"]


def test_results_are_those_of_this_run_alone():
    beam().check("out")
    Path("out/mine.csv").write_text("a\n1\n")
    results = beam().run("out")
    assert list(results.tables) == ["history"] and "check" not in results.figures
    assert results.summary == json.loads(Path("out/summary.json").read_text())
    with pytest.raises(KeyError, match="history"):
        results.tables["limits"]


def test_columns_have_the_types_of_their_cells():
    keys = {"kind": "stability", "integrators": ["verlet", "backward-euler"], "dt": [1e-4, 1e-2]}
    limits = study(keys).run().tables["limits"]
    assert list(limits["integrator"]) == ["verlet", "backward-euler"]
    assert limits["predicted_dt"][0] > 0 and np.isnan(limits["predicted_dt"][1])
    assert beam().check().tables["check"]["passed"].dtype == bool


def test_a_comparison_has_the_history_of_each_run():
    keys = {"kind": "compare", "integrators": ["bdf2", "backward-euler"]}
    tables = beam({"time.integrator": None, "study": keys}).run().tables
    assert (tables["backward-euler/history"]["tip.uy"] == tip(beam())).all()


def test_bad_input_has_the_message_of_the_command():
    path = Path("bad.toml").absolute()
    path.write_text(BEAM_TOML.replace("0.3", "0.7"))
    with pytest.raises(stiffstep.InputError, match="line 5") as caught:
        stiffstep.Experiment.load(path).run()
    assert command("run", path).stderr == f"error: {caught.value}\n"
    with pytest.raises(stiffstep.InputError, match="^experiment: solid.beam.yung: .*`young`"):
        stiffstep.Experiment(BEAM | {"solid": {"beam": BEAM["solid"]["beam"] | {"yung": 1}}}).run()
    for make in (
        lambda: stiffstep.Experiment.load("missing.toml"),
        lambda: stiffstep.Experiment.bundled("x"),
    ):
        with pytest.raises(stiffstep.InputError):
            make()


@pytest.mark.parametrize(
    "value", [object(), 1j, [1, None], {1: 2}, np.nan, np.inf, b"1", "soft", 10**30 * -1]
)
def test_a_value_that_cannot_be_is_refused_by_its_key(value):
    with pytest.raises(stiffstep.InputError, match="solid.beam.young"):
        beam({"solid.beam.young": value}).run()


def test_a_dict_that_holds_itself_is_refused():
    tables = {}
    tables["solid"] = tables
    with pytest.raises(stiffstep.InputError, match="deep"):
        stiffstep.Experiment(tables)


def test_numpy_values_count_as_plain_ones():
    settings = {
        "solid.beam.young": np.float32(1e6),
        "solid.beam.box": {"size": np.array([1, 0.2, 0.2]), "cells": (np.int64(4), 1, 1)},
        "solid.beam.weld": np.bool_(False),
        "time.steps": np.uint8(10),
        "time.dt": "1/100",
        "title": 'a "title"\nof two lines',
    }
    assert (tip(beam(settings)) == tip(beam())).all()
    assert beam(settings).to_dict()["title"] == settings["title"]


def test_warnings_point_at_the_caller():
    with pytest.warns(stiffstep.StiffstepWarning, match="parameters.idle") as caught:
        results = beam({"parameters.idle": 1}).run()
    assert caught[0].filename == __file__ and [str(own.message) for own in caught] == results.warnings
    with pytest.warns(stiffstep.StiffstepWarning, match="output.frames"):
        beam({"output.frames": "vtu"}).run()


def test_a_run_that_diverges_returns_what_it_has_and_warns():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        results = beam({"time.integrator": "verlet", "solver": None}).run()
    assert results.summary["status"] == "diverged" and len(results.tables["history"]["time"]) < 11
    assert "verlet diverged at step" in str(caught[-1].message)


def test_files_are_found_after_a_change_of_folder(monkeypatch):
    assert command("init", "cantilever").returncode == 0
    loaded = stiffstep.Experiment.load("cantilever.toml").set("time.steps", 1)
    from_dict = stiffstep.Experiment(loaded.to_dict())
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert (tip(loaded) == tip(from_dict)).all()


def test_a_notebook_shows_the_plots_and_no_markup_of_the_user():
    results = beam({"title": "<script>alert(1)</script>"}).run()
    page = results._repr_html_()
    assert page.count("<img") == len(results.figures) > 0 and "<script" not in page
    figure = results.figures["energy"]
    assert "<svg" in figure._repr_svg_() and figure._repr_png_().startswith(b"\x89PNG")
    figure.save("energy.svg")
    assert Path("energy.svg").read_text(encoding="utf-8") == figure.svg
    assert "<img" in beam().check()._repr_html_()


def test_copies_are_apart():
    experiment = beam()
    for other in (experiment.copy(), copy.deepcopy(experiment), pickle.loads(pickle.dumps(experiment))):
        assert other.to_dict() == BEAM
        other.set("time.steps", 2)
    assert experiment.to_dict() == BEAM


def test_a_pickle_keeps_the_lines_of_a_file_that_has_gone():
    Path("bad.toml").write_text(BEAM_TOML.replace("0.3", "0.7"))
    stored = pickle.dumps(stiffstep.Experiment.load("bad.toml"))
    Path("bad.toml").unlink()
    with pytest.raises(stiffstep.InputError, match="bad.toml, line 5") as caught:
        pickle.loads(stored).run()
    assert isinstance(pickle.loads(pickle.dumps(caught.value)), stiffstep.InputError)


def test_a_pickle_of_format_1_opens():
    experiment = pickle.loads((HERE / "stored" / "tet-format-1.pickle").read_bytes())
    # One element of 1 kg, which falls for 0.1 s.
    assert experiment.run().tables["history"]["py"][-1] == pytest.approx(-0.981, rel=1e-9)


@pytest.mark.parametrize("method", {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
def test_experiments_and_results_go_between_processes(method):
    experiments = [beam({"solid.beam.young": young}) for young in (1e6, 1e7)]
    expected = [tip(experiment) for experiment in experiments]
    with multiprocessing.get_context(method).Pool(2) as pool:
        found = pool.map_async(stiffstep.Experiment.run, experiments).get(timeout=120)
    assert np.array_equal([results.tables["history"]["tip.uy"] for results in found], expected)


def test_the_command_has_its_statuses():
    assert command("--version").stdout.split() == ["stiffstep", stiffstep.__version__]
    assert command("run", "missing.toml").returncode == 2
    assert command("demo", "cantilever", "--set", "time.integrator=verlet").returncode == 1
