//! What any release stored still opens. Never make the files in `tests/stored/` again: a new format gets a folder of its own.

use crate::harness::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

/// The contents of every file under `folder`.
fn files(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            all.extend(files(&path));
        } else {
            all.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    all
}

/// With the fixture `name` of this `format` as its folder `out`.
fn stored_in(format: u32, name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy(&project(&format!("tests/stored/format-{format}/{name}")), &sandbox.path("out"));
    sandbox
}

fn stored(name: &str) -> Sandbox {
    stored_in(1, name)
}

/// Runs that were stopped after 10 fixed steps, each with another kind of state.
const STOPPED_RUNS: [&str; 8] =
    ["cracks", "tear", "plastic", "barrier", "penalty", "deepwarp", "strand", "video"];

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
    assert_alike(&fresh.table("history.csv"), &sandbox.table("history.csv"));
}

#[test]
fn results_of_the_first_release_go_on_about_the_mean_of_each_pin() {
    let sandbox = stored("checkpoint");
    for steps in ["time.steps=11", "time.steps=12"] {
        resume(&sandbox, &sandbox.read("out/experiment.toml"), &[steps]).succeeds();
        assert_eq!(sandbox.summary()["pins"][0]["is_centroid"], false);
    }
}

#[test]
fn a_stored_history_keeps_its_columns_and_gives_its_peak_stress() {
    let (sandbox, fresh) = (stored("checkpoint"), Sandbox::new());
    let (experiment, columns) = (sandbox.read("out/experiment.toml"), sandbox.table("history.csv").columns);
    for steps in ["time.steps=11", "time.steps=12"] {
        assert!(resume(&sandbox, &experiment, &[steps]).succeeds().stdout.contains("keeps its columns"));
    }
    fresh.run(&experiment, &["time.steps=12"]).succeeds();
    let (rows, fresh_rows) = (sandbox.table("history.csv"), fresh.table("history.csv"));
    assert!(rows.columns == columns && fresh_rows.columns.starts_with(&columns));
    assert!(relative_difference(&rows.numbers("tip.stress"), &fresh_rows.numbers("tip.stress")) < 1e-4);
    let [found, expected] = [sandbox, fresh].map(|sandbox| sandbox.summary()["peak_stress"].clone());
    assert_eq!(found["von_mises"], peak(&rows.numbers("max_stress")));
    assert_eq!(found["time"], expected["time"]);
}

/// The stored experiment of `sandbox`, as its user may have written it.
fn without_format(sandbox: &Sandbox) -> String {
    edited(&sandbox.read("out/experiment.toml"), "format = 1\n", "")
}

#[test]
fn a_file_with_no_format_resumes_results_of_format_1_time_and_again() {
    let (sandbox, fresh) = (stored("checkpoint"), Sandbox::new());
    let experiment = without_format(&sandbox);
    for (from, to) in [(10, 12), (12, 16)] {
        let output = resume(&sandbox, &experiment, &[&format!("time.steps={to}")]).succeeds();
        assert!(output.stderr.contains("read as format 1"));
        assert_eq!(sandbox.summary()["resumed_from"], from);
        assert!(sandbox.read("out/experiment.toml").starts_with("format = 2"));
    }
    fresh.run(&experiment, &["format=1", "time.steps=16"]).succeeds();
    assert_alike(&fresh.table("history.csv"), &sandbox.table("history.csv"));

    resume(&sandbox, &experiment, &["format=2", "time.steps=16"])
        .fails(2, &["different experiment", "element"]);
    sandbox.run(&experiment, &[]).succeeds();
    let output = resume(&sandbox, &experiment, &["time.steps=16"]).succeeds();
    assert!(!output.stderr.contains("format 1") && sandbox.summary()["element"] == "quadratic");
}

#[test]
fn a_checkpoint_alone_tells_its_format() {
    let sandbox = stored("checkpoint");
    let experiment = without_format(&sandbox);
    fs::remove_file(sandbox.path("out/experiment.toml")).unwrap();
    resume(&sandbox, &experiment, &["time.steps=12"]).succeeds();
    assert_eq!(sandbox.summary()["resumed_from"], 10);
}

#[test]
fn a_shard_joins_stored_runs_of_format_1() {
    let sandbox = stored("sweep");
    let shard = ["run", "case.toml", "--out", "out", "--shard", "1/2"];
    assert!(
        sandbox.write("case.toml", SWEEP).stiffstep(&shard).succeeds().stderr.contains("read as format 1")
    );
    assert!(resume(&sandbox, SWEEP, &[]).succeeds().stdout.contains("Of 4 runs, 4 had been stored already"));
    assert_eq!(sandbox.table("sweep.csv").numbers("nodes"), [45.0; 4]);
    // This is what each job on a cluster runs.
    sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "out", "--shard", "0/2"]).succeeds();
}

#[test]
fn a_part_finished_sweep_keeps_its_runs() {
    let (sandbox, fresh) = (stored("sweep"), Sandbox::new());
    fresh.run(SWEEP, &["format=1"]).succeeds();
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

/// Resumes the stored run `name`. Its last row must be that of the first release's unbroken run, to within `tolerance`
/// of the largest value that each quantity has had.
#[track_caller]
fn assert_ends_as_released(format: u32, name: &str, settings: &[&str], tolerance: f64) -> Sandbox {
    let sandbox = stored_in(format, &format!("checkpoints/{name}"));
    resume(&sandbox, &sandbox.read("out/experiment.toml"), settings).succeeds();
    fs::copy(
        project(&format!("tests/stored/format-1/checkpoints/{name}.end.csv")),
        sandbox.path("out/end.csv"),
    )
    .unwrap();
    let (found, expected) = (sandbox.table("history.csv"), sandbox.table("end.csv"));
    assert_eq!(found.columns, expected.columns, "{name}");
    // The components of a vector, and the energies, have one scale between them.
    let quantity = |column: &str| match column {
        "kinetic" | "elastic" | "potential" | "total" | "work" | "dissipated" | "plastic_work"
        | "contact_energy" => "energy".to_owned(),
        _ => column.trim_end_matches(['x', 'y', 'z']).to_owned(),
    };
    // The iterations, and the length of an adaptive step, are the solver's own choices.
    for column in expected.columns.iter().filter(|column| !["iterations", "dt"].contains(&column.as_str())) {
        let alike = found.columns.iter().filter(|other| quantity(other) == quantity(column));
        let scale = alike.map(|other| peak(&found.numbers(other))).fold(0.0, f64::max);
        let (found, expected) = (found.last(column), expected.last(column));
        assert!(
            (found - expected).abs() <= tolerance * scale,
            "format {format}, {name}, {column}: {found} for {expected}"
        );
    }
    sandbox
}

#[test]
fn every_kind_of_state_resumes_from_every_format() {
    for format in [1, 2] {
        for name in STOPPED_RUNS {
            // In the first release what stuck crept, and under the penalty edges passed the kerb's corners.
            let tolerance = match name {
                "barrier" => 2e-4,
                "penalty" => 5e-3,
                _ => 1e-4,
            };
            let sandbox = assert_ends_as_released(format, name, &["time.steps=16"], tolerance);
            assert_eq!(sandbox.summary()["resumed_from"], 10);
        }
    }
}

#[test]
fn a_killed_adaptive_run_resumes_with_its_rejected_attempts() {
    for format in [1, 2] {
        let sandbox = assert_ends_as_released(format, "adaptive", &[], 1e-4);
        let summary = sandbox.summary();
        assert!(summary["resumed_from"].as_u64() > Some(0));
        assert_eq!(summary["counts"]["rejected_steps"], sandbox.table("rejected.csv").rows.len());
    }
}

#[test]
fn stored_frames_and_a_stored_reel_go_on() {
    let (sandbox, fresh) = (stored("checkpoints/video"), Sandbox::new());
    let experiment = sandbox.read("out/experiment.toml");
    resume(&sandbox, &experiment, &["time.steps=16"]).succeeds();
    fresh.run(&experiment, &["time.steps=16"]).succeeds();
    assert_eq!(sandbox.read("out/frames.pvd"), fresh.read("out/frames.pvd"));
    let length = |sandbox: &Sandbox| fs::metadata(sandbox.path("out/video.reel")).unwrap().len();
    assert_eq!(length(&sandbox), length(&fresh));
    assert!(sandbox.path("out/frames/frame-00003.vtu").exists() && sandbox.path("out/video.mp4").exists());
}

#[test]
fn a_stored_state_can_be_checked() {
    for name in ["cracks", "plastic", "barrier"] {
        let sandbox = stored(&format!("checkpoints/{name}"));
        sandbox.write("case.toml", sandbox.read("out/experiment.toml"));
        let output = sandbox.stiffstep(&["check", "case.toml", "--out", "out", "--resume"]).succeeds();
        assert!(output.stdout.contains("checkpoint"), "{name}");
    }
}

#[test]
fn every_kind_of_state_resumes_with_the_same_bits_in_the_same_build() {
    for name in STOPPED_RUNS {
        let experiment =
            fs::read_to_string(project(&format!("tests/stored/format-1/checkpoints/{name}/experiment.toml")));
        assert_resumes(&experiment.unwrap(), &[], 10, 16);
    }
}

#[test]
fn every_study_reuses_all_its_stored_runs() {
    for (name, table) in [
        ("advise", "advice.csv"),
        ("compare", "compare.csv"),
        ("convergence", "convergence.csv"),
        ("ensemble", "ensemble.csv"),
        ("solvers", "solvers.csv"),
        ("spectrum", "spectrum.csv"),
        ("stability", "limits.csv"),
        ("sweep-of-modes", "sweep.csv"),
        ("sweep-of-statics", "sweep.csv"),
    ] {
        let sandbox = stored(&format!("studies/{name}"));
        let runs = || {
            let mut all = files(&sandbox.path("out/runs.store"));
            all.retain(|path, _| path.extension().is_some_and(|extension| extension == "run"));
            all
        };
        let (stored_runs, stored_table) = (runs(), sandbox.table(table));
        let output = resume(&sandbox, &sandbox.read("out/experiment.toml"), &[]).succeeds();
        assert!(
            output.stdout.contains(&format!(", {} had been stored already", stored_runs.len())),
            "{name}: {}",
            output.stdout
        );
        assert!(runs() == stored_runs, "{name}");
        assert_eq!(sandbox.table(table), stored_table, "{name}");
    }
}

#[test]
fn no_fixture_names_a_folder_of_the_machine_that_made_it() {
    for (path, bytes) in files(&project("tests/stored")) {
        let text = String::from_utf8_lossy(&bytes);
        let folders = ["/tmp/", "/home/", "/root/", "/work/", "/Users/"];
        assert!(!folders.iter().any(|folder| text.contains(folder)), "{}", path.display());
    }
}
