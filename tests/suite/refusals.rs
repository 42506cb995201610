//! A run that is refused leaves its folder as it was, and no run replaces a file that it reads.

use crate::harness::*;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::time::Duration;

const BAR: &str = r#"[solid.bar]
box = { size = [1, 0.3, 0.3], cells = [2, 1, 1] }
young = 1e6
poisson = 0.3
density = 1000

[pin.wall]
box = { min = [-1, -1, -1], max = [0, 1, 1] }

[probe.tip]
at = [1, 0, 0]

[time]
dt = 0.01
steps = 4
"#;
const BAR_BOX: &str = "box = { size = [1, 0.3, 0.3], cells = [2, 1, 1] }";

const FRAMES: &str = "output={frames='vtu', checkpoint=2}";
const SWEEP: &str = "study={kind='sweep', vary=[{key='solid.bar.young', values=[1e6, 2e6, 3e6]}]}";
const COMPARE: &str = "study={kind='compare', integrators=['bdf2', 'newmark']}";
const MODES: &str = "study={kind='modes', count=2}";
const CONVERGENCE: &str = "study={kind='convergence', integrators=['bdf2'], dt=[0.01, 0.02]}";

/// Settings for each kind of run, and a file that it writes late.
const KINDS: [(&str, &str); 5] = [
    (FRAMES, "energy.svg"),
    (SWEEP, "sweep.csv"),
    (COMPARE, "newmark/history.csv"),
    (MODES, "modes.csv"),
    (CONVERGENCE, "orders.csv"),
];

/// Makes an experiment differ from all the others here.
const OTHER: &str = "solid.bar.density=900";

/// Every file with its bytes, and every folder with none.
type Contents = BTreeMap<PathBuf, Option<Vec<u8>>>;

fn contents(folder: &Path) -> Contents {
    let mut found = Contents::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(contents(&path));
        }
        found.insert(path.clone(), fs::read(path).ok());
    }
    found
}

#[track_caller]
fn assert_unchanged(sandbox: &Sandbox, before: &Contents, output: &Output) {
    let after = contents(&sandbox.path(""));
    let changed: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(changed.is_empty(), "{changed:?} changed in {output:?}");
}

/// A sandbox with [`BAR`], and an `sbatch` that refuses the partition `typo` or else runs each shard in turn.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let sbatch = r#"#!/bin/sh
for word; do
    case $word in
    --partition=typo) echo 'sbatch: invalid partition' >&2; exit 1 ;;
    --array=0-*) last=${word#--array=0-} ;;
    esac
done
echo 1
for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh "$word"; done
"#;
    sandbox.write("case.toml", BAR);
    #[cfg(unix)]
    sandbox.install("sbatch", sbatch).install("scontrol", "#!/bin/sh\n");
    sandbox
}

fn command(sandbox: &Sandbox, file: &str, settings: &[&str], options: &[&str]) -> std::process::Command {
    let mut command = sandbox.command(&["run", file, "--out", "out", "--threads", "1"]);
    command.args(settings.iter().flat_map(|setting| ["--set", setting])).args(options);
    let system = std::env::var_os("PATH").unwrap();
    let folders = [sandbox.path("")].into_iter().chain(std::env::split_paths(&system));
    command.env("PATH", std::env::join_paths(folders).unwrap());
    command
}

fn run_file(sandbox: &Sandbox, file: &str, settings: &[&str], options: &[&str]) -> Output {
    Output::of(&mut command(sandbox, file, settings, options))
}

fn run(sandbox: &Sandbox, settings: &[&str], options: &[&str]) -> Output {
    run_file(sandbox, "case.toml", settings, options)
}

/// The run is refused with each of `phrases`, and changes nothing in the sandbox.
#[track_caller]
fn assert_harmless(sandbox: &Sandbox, file: &str, settings: &[&str], options: &[&str], phrases: &[&str]) {
    let before = contents(&sandbox.path(""));
    let output = run_file(sandbox, file, settings, options);
    output.fails(2, phrases);
    assert_unchanged(sandbox, &before, &output);
}

/// Tries each kind of refusal of each kind of run, with `out` as it is.
fn try_each_refusal(sandbox: &Sandbox) {
    let refuse = |settings: &[&str], options: &[&str], phrase: &str| {
        assert_harmless(sandbox, "case.toml", &[settings, &[OTHER]].concat(), options, &[phrase]);
    };
    let with_foreign = |name: &str, settings: &[&str]| {
        let (name, earlier) = (format!("out/{name}"), fs::read(sandbox.path(&format!("out/{name}"))));
        sandbox.write(&name, "mine");
        refuse(settings, &[], "will not overwrite");
        match earlier {
            Ok(bytes) => fs::write(sandbox.path(&name), bytes).unwrap(),
            Err(_) => fs::remove_file(sandbox.path(&name)).unwrap(),
        }
    };
    refuse(&[FRAMES, "output.bake=true"], &[], "output.bake");
    refuse(&[COMPARE, "output.bake=true"], &[], "output.bake");
    refuse(&[FRAMES], &["--shard", "0/2"], "study of many runs");
    refuse(&[MODES], &["--resume"], "nothing to resume");
    for (kind, _) in KINDS {
        refuse(&[kind, "time.dt=0"], &[], "time.dt");
    }
    if cfg!(unix) {
        for kind in [SWEEP, COMPARE] {
            refuse(&[kind], &["--slurm", "--sbatch=--partition=typo"], "submitted no job");
        }
    }
    if sandbox.path("out").exists() {
        for kind in [FRAMES, SWEEP, COMPARE, CONVERGENCE] {
            refuse(&[kind], &["--resume"], "different experiment");
        }
        refuse(&[SWEEP], &["--shard", "0/2"], "different experiment");
        let holder = fs::File::open(sandbox.path("out/.stiffstep-files")).unwrap();
        holder.lock_shared().unwrap();
        for (kind, _) in KINDS {
            refuse(&[kind], &[], "another run is writing");
        }
        holder.unlock().unwrap();
    }
    for (kind, late) in KINDS {
        with_foreign(late, &[kind]);
    }
    with_foreign("frames/frame-00003.vtu", &[FRAMES]);
    with_foreign("newmark/frames/frame-00003.vtu", &[COMPARE, FRAMES]);
    with_foreign("runs.store/run-2.run", &[SWEEP]);
    with_foreign("runs.store/experiment", &[SWEEP]);
}

#[test]
fn no_refusal_leaves_a_new_folder() {
    try_each_refusal(&sandbox());
}

#[test]
fn no_refusal_changes_any_kind_of_earlier_result() {
    for (kind, _) in KINDS {
        let sandbox = sandbox();
        run(&sandbox, &[kind], &[]).succeeds();
        try_each_refusal(&sandbox);
    }
}

#[test]
fn an_edited_history_keeps_the_frames_and_a_resumed_comparison_the_checkpoint() {
    let sandbox = sandbox();
    run(&sandbox, &[FRAMES], &[]).succeeds();
    assert_harmless(&sandbox, "case.toml", &[FRAMES, COMPARE], &["--resume"], &["different experiment"]);
    sandbox.write("out/history.csv", "mine");
    assert_harmless(&sandbox, "case.toml", &[FRAMES], &[], &["history.csv", "edited"]);
}

#[test]
fn stored_runs_that_a_simulation_left_behind_do_not_resume_over_it() {
    let sandbox = sandbox();
    run(&sandbox, &[SWEEP], &[]).succeeds();
    run(&sandbox, &[FRAMES], &[]).succeeds();
    assert_harmless(
        &sandbox,
        "case.toml",
        &[SWEEP],
        &["--resume"],
        &["experiment.toml", "different experiment"],
    );
    fs::remove_file(sandbox.path("out/experiment.toml")).unwrap();
    assert!(run(&sandbox, &[SWEEP], &["--resume"]).succeeds().stdout.contains("Of 3 runs, 3 had"));
}

#[test]
fn a_stored_run_of_a_later_format_is_found_before_any_other_is_made() {
    let sandbox = sandbox();
    run(&sandbox, &[SWEEP], &[]).succeeds();
    fs::remove_file(sandbox.path("out/runs.store/run-0.run")).unwrap();
    sandbox.write("out/runs.store/run-2.run", "# stiffstep run, format 9, 0 0\n");
    assert_harmless(&sandbox, "case.toml", &[SWEEP], &["--resume"], &["run-2.run", "format 1"]);
}

#[cfg(unix)]
#[test]
fn a_job_that_sbatch_accepts_replaces_the_earlier_results() {
    for (kind, table, runs) in [(SWEEP, "sweep.csv", 3), (COMPARE, "compare.csv", 2)] {
        let sandbox = sandbox();
        run(&sandbox, &[kind, OTHER], &[]).succeeds();
        let earlier = sandbox.table(table).without("seconds");
        let output = run(&sandbox, &[kind], &["--slurm", "--jobs", "2"]).succeeds();
        assert!(output.stdout.contains(&format!("Of {runs} runs, {runs} had")), "{output:?}");
        assert!(sandbox.table(table).without("seconds") != earlier);
        let files = contents(&sandbox.path("out"));
        assert!(files.keys().all(|path| !path.to_string_lossy().contains("earlier-results")));
        let typo = ["--resume", "--slurm", "--sbatch=--partition=typo"];
        assert_harmless(&sandbox, "case.toml", &[kind], &typo, &["submitted no job"]);
    }
}

#[test]
fn a_fit_leaves_the_history_that_is_its_target() {
    let sandbox = sandbox();
    run(&sandbox, &[], &[]).succeeds();
    let target = sandbox.read("out/history.csv");
    let fit = "study={kind='fit', parameters=['solid.bar.young'], target='out/history.csv'}";
    run(&sandbox, &[fit, "solid.bar.young=1.2e6"], &[]).succeeds();
    assert_eq!(sandbox.read("out/history.csv"), target);
    assert!(!sandbox.path("out/energy.png").exists());
}

#[test]
fn a_frame_that_is_a_mesh_is_neither_replaced_nor_removed() {
    let sandbox = sandbox();
    run(&sandbox, &[FRAMES], &[]).succeeds();
    let frame = sandbox.read("out/frames/frame-00004.vtu");
    sandbox.write("next.toml", edited(BAR, BAR_BOX, "mesh = 'out/../out/frames/frame-00004.vtu'"));
    assert_harmless(&sandbox, "next.toml", &[FRAMES], &[], &["frame-00004.vtu", "this run reads"]);
    run_file(&sandbox, "next.toml", &[], &[]).succeeds();
    assert_eq!(sandbox.read("out/frames/frame-00004.vtu"), frame);
    assert!(!sandbox.path("out/frames/frame-00003.vtu").exists());
}

#[test]
fn a_copy_of_one_input_does_not_replace_another() {
    let sandbox = sandbox();
    sandbox.write("m.mesh", TET).write("case.toml", edited(BAR, BAR_BOX, "mesh = 'm.mesh'"));
    run(&sandbox, &[], &[]).succeeds();
    sandbox.write("m.mesh", TET.replace("v 1", "v 2"));
    let both = "study={kind='sweep', vary=[{key='solid.bar.mesh', values=['m.mesh', 'out/m.mesh']}]}";
    assert_harmless(&sandbox, "case.toml", &[both], &[], &["m.mesh", "this run reads"]);
}

#[test]
fn a_folder_runs_its_own_experiment_unless_that_would_change_it() {
    const OWN: &str = "out/experiment.toml";
    for (kind, _) in KINDS.into_iter().rev() {
        let sandbox = sandbox();
        sandbox.write("m.mesh", TET).write("case.toml", edited(BAR, BAR_BOX, "mesh = 'm.mesh'"));
        run(&sandbox, &[kind], &[]).succeeds();
        let experiment = sandbox.read(OWN);
        run_file(&sandbox, OWN, &[], &[]).succeeds();
        assert_harmless(&sandbox, OWN, &[OTHER], &[], &["experiment.toml", "this run reads"]);
        if kind == FRAMES {
            run_file(&sandbox, OWN, &["time.steps=6"], &["--resume"]).succeeds();
            assert_eq!(sandbox.summary()["resumed_from"], 4);
            assert!(sandbox.summary()["warnings"].to_string().contains("experiment.resumed.toml"));
            assert_eq!(
                sandbox.read("out/experiment.resumed.toml"),
                edited(&experiment, "steps = 4", "steps = 6")
            );
            run_file(&sandbox, OWN, &[], &[]).succeeds();
            assert!(!sandbox.path("out/experiment.resumed.toml").exists());
        }
        assert_eq!([sandbox.read(OWN), sandbox.read("out/m.mesh")], [experiment, TET.to_owned()]);
    }
}

/// A run in the background, which is killed when this is dropped.
struct Background(Child);

impl Background {
    /// Returns once the run has written the file `sign`.
    fn start(sandbox: &Sandbox, settings: &[&str], options: &[&str], sign: &str) -> Self {
        let mut command = command(sandbox, "case.toml", settings, options);
        let mut run = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        while !sandbox.path(sign).exists() {
            assert!(run.0.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(2));
        }
        run
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn shards_admit_one_another_but_no_plain_run() {
    // The first and the second run are short, and the third is endless.
    let sweep = [
        "time={dt=0.01, duration=0.04}",
        "study={kind='sweep', vary=[{key='time.dt', values=[0.01, 0.02, 1e-9]}]}",
    ];
    let sandbox = sandbox();
    let _shard = Background::start(&sandbox, &sweep, &["--shard", "0/2"], "out/runs.store/run-0.run");
    assert_harmless(&sandbox, "case.toml", &[SWEEP], &[], &["another run is writing"]);
    run(&sandbox, &sweep, &["--shard", "1/2"]).succeeds();
}

#[test]
fn a_plain_run_admits_no_shard() {
    let sweep = [
        "time={dt=0.01, duration=0.04}",
        "study={kind='sweep', vary=[{key='time.dt', values=[0.01, 1e-9]}]}",
    ];
    let sandbox = sandbox();
    let _whole = Background::start(&sandbox, &sweep, &[], "out/runs.store/run-0.run");
    assert_harmless(&sandbox, "case.toml", &sweep, &["--shard", "0/2"], &["another run is writing"]);
}
