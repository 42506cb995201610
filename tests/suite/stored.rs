//! What format 1 stored still opens. Never make the files in `tests/stored/` again: a new format gets a folder of its own.

use crate::harness::*;
use std::fs;
use std::path::Path;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// With the fixture `name` as its folder `out`.
fn stored(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&project(&format!("tests/stored/format-1/{name}")), &sandbox.path("out"));
    sandbox
}

const SWEEP: &str = include_str!("../stored/format-1/sweep.toml");

fn resume(sandbox: &Sandbox, experiment: &str, settings: &[&str]) -> Output {
    sandbox.write("case.toml", experiment);
    sandbox.with_settings(&["run", "case.toml", "--out", "out", "--resume"], settings)
}

/// Other processors and later solvers give other bits, within the tolerance.
#[track_caller]
fn assert_alike(found: &Table, expected: &Table) {
    assert!(expected.columns.iter().all(|column| found.columns.contains(column)));
    for column in ["tip.uy", "elastic"] {
        assert!(relative_difference(&found.numbers(column), &expected.numbers(column)) < 1e-4, "{column}");
    }
}

#[test]
fn an_experiment_gives_its_stored_history() {
    let (sandbox, fresh) = (stored("checkpoint"), Sandbox::new());
    fresh.run(&sandbox.read("out/experiment.toml"), &[]).succeeds();
    assert_alike(&fresh.table("history.csv"), &sandbox.table("history.csv"));
}

#[test]
fn a_checkpoint_resumes() {
    let (sandbox, fresh) = (stored("checkpoint"), Sandbox::new());
    fresh.run(&sandbox.read("out/experiment.toml"), &["time.steps=16"]).succeeds();
    resume(&sandbox, &sandbox.read("out/experiment.toml"), &["time.steps=16"]).succeeds();
    assert_eq!(sandbox.summary()["resumed_from"], 10);
    assert_alike(&sandbox.table("history.csv"), &fresh.table("history.csv"));
}

#[test]
fn a_part_finished_sweep_keeps_its_runs() {
    let (sandbox, fresh) = (stored("sweep"), Sandbox::new());
    fresh.run(SWEEP, &[]).succeeds();
    assert!(resume(&sandbox, SWEEP, &[]).succeeds().stdout.contains("Of 4 runs, 2 had been stored already"));
    assert_alike(&sandbox.table("sweep.csv"), &fresh.table("sweep.csv"));
}

#[test]
fn a_run_of_a_later_format_is_refused_and_left_alone() {
    let (sandbox, later) = (stored("sweep"), "# stiffstep run, format 2, of its own kind\n");
    sandbox.write("out/runs.store/run-0.run", later);
    resume(&sandbox, SWEEP, &[]).fails(2, &["run-0.run", "format 1"]);
    assert_eq!(sandbox.read("out/runs.store/run-0.run"), later);
}

#[test]
fn a_trained_model_gives_its_stored_history() {
    let (sandbox, fresh) = (stored("model"), Sandbox::new());
    fresh.write("model.json", sandbox.read("out/model.json"));
    fresh.run(&sandbox.read("out/experiment.toml"), &[]).succeeds();
    assert_alike(&fresh.table("history.csv"), &sandbox.table("history.csv"));
}
