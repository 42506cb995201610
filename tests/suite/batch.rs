//! Studies that are resumed, split into shards, or run on Slurm.

use crate::harness::*;
use std::fs;
use std::process::Stdio;
use std::time::Duration;

const SWEEP: &str = "[study]\nkind = 'sweep'\nvary = [{ key = 'solid.beam.young', values = { from = 1e5, to = 1e9, count = 7 } }]\nreduce = { min = ['tip.uy'] }";

fn sweep() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", edited(&[BEAM, SWEEP].concat(), "steps = 10", "steps = 300"));
    sandbox
}

fn run(sandbox: &Sandbox, folder: &str, options: &[&str]) -> Output {
    sandbox.stiffstep(&[&["run", "case.toml", "--out", &format!("out/{folder}")], options].concat())
}

fn rows(sandbox: &Sandbox, folder: &str) -> Table {
    sandbox.table(&format!("{folder}/sweep.csv")).without("seconds")
}

fn stored(sandbox: &Sandbox, folder: &str) -> usize {
    let files =
        fs::read_dir(sandbox.path(&format!("out/{folder}/runs.store"))).into_iter().flatten().flatten();
    files.filter(|file| file.path().extension().is_some_and(|ending| ending == "run")).count()
}

#[test]
fn a_sweep_gives_one_table_whole_in_shards_and_killed() {
    let sandbox = sweep();
    run(&sandbox, "whole", &[]).succeeds();

    let start = |options: &[&str]| {
        sandbox
            .command(&[&["run", "case.toml", "--quiet", "--threads", "1"], options].concat())
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    };
    let shards = ["0/3", "2/3"].map(|shard| start(&["--out", "out/shards", "--shard", shard]));
    assert!(shards.into_iter().all(|mut shard| shard.wait().unwrap().success()));
    assert!(stored(&sandbox, "shards") == 5 && !sandbox.path("out/shards/sweep.csv").exists());
    assert!(
        run(&sandbox, "shards", &["--resume"]).succeeds().stdout.contains("Of 7 runs, 5 had been stored")
    );

    let mut killed = start(&["--out", "out/killed"]);
    while stored(&sandbox, "killed") == 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!(run(&sandbox, "killed", &["--resume"]).succeeds().stdout.contains("had been stored"));
    assert!(["shards", "killed"].iter().all(|folder| rows(&sandbox, folder) == rows(&sandbox, "whole")));
}

#[test]
fn every_study_of_many_runs_gathers_its_shards_without_running_again() {
    let studies = [
        (
            "stability.csv",
            "kind = 'stability'\nintegrators = ['verlet', 'bdf2']\ndt = [0.1, 1]\nmin_steps = 10",
        ),
        ("convergence.csv", "kind = 'convergence'\nintegrators = ['verlet', 'bdf2']\ndt = [0.01, 0.02]"),
        ("advice.csv", "kind = 'advise'\nintegrators = ['verlet', 'bdf2']\nerror = 0.1"),
        ("spectrum.csv", "kind = 'spectrum'\nintegrators = ['verlet', 'rk4']\nomega_dt = [1]"),
        ("compare.csv", "kind = 'compare'\nintegrators = ['verlet', 'bdf2']"),
        ("solvers.csv", "kind = 'solvers'"),
    ];
    for (table, study) in studies {
        let sandbox = Sandbox::new();
        sandbox.write(
            "case.toml",
            format!(
                "{}[time]\ndt = 0.01\nsteps = 20\n[study]\n{study}",
                edited(SPRING, "[0, 0, 0]", "[3, 0, 0]")
            ),
        );
        run(&sandbox, "whole", &[]).succeeds();
        // As on a cluster, the shards run the saved experiment, and the original gathers them.
        for shard in ["0/2", "1/2"] {
            sandbox
                .stiffstep(&["run", "out/whole/experiment.toml", "--out", "out/shards", "--shard", shard])
                .succeeds();
        }
        let runs = stored(&sandbox, "shards");
        assert!(
            run(&sandbox, "shards", &["--resume"])
                .succeeds()
                .stdout
                .contains(&format!("Of {runs} runs, {runs} had")),
            "{table}"
        );
        let [whole, gathered] = ["whole", "shards"].map(|folder| {
            let table = sandbox.table(&format!("{folder}/{table}"));
            let mut rows =
                if table.columns.contains(&"seconds".to_owned()) { table.without("seconds") } else { table }
                    .rows;
            rows.sort();
            rows
        });
        assert_eq!(whole, gathered, "{table}");
    }
}

#[test]
fn the_runs_of_another_experiment_are_refused_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox
        .write("tet.mesh", TET)
        .write("case.toml", edited(&[BEAM, SWEEP].concat(), BOX, "mesh = 'tet.mesh'"));
    run(&sandbox, "a", &[]).succeeds();
    let before = sandbox.read("out/a/sweep.csv");
    run(&sandbox, "a", &["--resume", "--set", "time.dt=0.02"])
        .fails(2, &["different experiment", "dt = 0.01"]);
    run(&sandbox, "a", &["--resume", "--set", "title=Renamed"]).succeeds();
    sandbox.write("tet.mesh", TET.replace("v 1", "v 2"));
    run(&sandbox, "a", &["--shard", "0/2"]).fails(2, &["different experiment", "mesh"]);
    assert_eq!(sandbox.read("out/a/sweep.csv"), before);

    sandbox.write("out/b/runs.store/notes.txt", "mine");
    run(&sandbox, "b", &[]).succeeds();
    fs::copy(sandbox.path("out/a/runs.store/run-1.run"), sandbox.path("out/b/runs.store/run-1.run")).unwrap();
    run(&sandbox, "b", &["--resume"]).fails(2, &["run-1.run", "different experiment"]);
    assert_eq!(sandbox.read("out/b/runs.store/notes.txt"), "mine");
}

#[test]
fn a_damaged_run_is_made_again() {
    let sandbox = sweep();
    run(&sandbox, "a", &[]).succeeds();
    let (before, path) = (rows(&sandbox, "a"), sandbox.path("out/a/runs.store/run-2.run"));
    let mut bytes = fs::read(&path).unwrap();
    bytes[200] ^= 1;
    sandbox.write("out/a/runs.store/run-2.run", bytes).write("out/a/runs.store/run-3.run", "");
    assert!(run(&sandbox, "a", &["--resume"]).succeeds().stdout.contains("Of 7 runs, 5 had"));
    assert_eq!(rows(&sandbox, "a"), before);
}

#[test]
fn options_that_cannot_apply_are_refused() {
    let sandbox = sweep();
    run(&sandbox, "a", &["--shard", "3/3"]).fails(2, &["counts from 0"]);
    run(&sandbox, "a", &["--shard", "3"]).fails(2, &["K/N"]);
    run(&sandbox, "a", &["--slurm", "--sbatch=--array=1-2"]).fails(2, &["--jobs"]);
    sandbox.write("case.toml", BEAM);
    run(&sandbox, "a", &["--shard", "0/2"]).fails(2, &["study of many runs"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
#[ignore = "needs a cluster: see .ci/run"]
fn slurm_gives_the_local_table_in_a_folder_of_any_name() {
    let (sandbox, folder) = (sweep(), "it's a \"$(touch x)\" `y` 100%a; \\z");
    run(&sandbox, "whole", &[]).succeeds();
    let output = run(&sandbox, folder, &["--slurm", "--jobs", "2", "--threads", "1", "--sbatch", "--time=5"])
        .succeeds();
    assert!(output.stdout.contains("Of 7 runs, 7 had"), "{output:?}");
    assert_eq!(rows(&sandbox, folder), rows(&sandbox, "whole"));
    assert!(sandbox.read(&format!("out/{folder}/runs.store/shard-1.log")).contains("Shard 1/2 has 3 runs"));
}

#[test]
#[ignore = "needs a cluster: see .ci/run"]
fn slurm_gives_a_shard_one_core_and_limits_the_array() {
    let sandbox = sweep();
    let output = run(&sandbox, "a", &["--slurm", "--jobs", "7", "--set", "time.steps=2"]).succeeds();
    assert!(output.stderr.contains("3 shards, not 7, since the cluster's MaxArraySize is 3"), "{output:?}");
    assert!(sandbox.read("out/a/runs.store/shard-2.log").contains("had 1 thread."));
}

#[test]
#[ignore = "needs a cluster: see .ci/run"]
fn slurm_names_the_shard_that_failed() {
    let sandbox = sweep();
    run(&sandbox, "a", &["--slurm", "--sbatch=--partition=absent"]).fails(2, &["submitted no job"]);
    sandbox.write("out/a/runs.store/run-1.run", "in the way");
    let output = run(&sandbox, "a", &["--slurm", "--jobs", "2", "--threads", "1"]);
    output.fails(1, &["Shard 1/2 failed", "shard-1.log"]);
    assert!(
        !output.stderr.contains("Shard 0/2")
            && sandbox.read("out/a/runs.store/shard-1.log").contains("will not overwrite")
    );
    fs::remove_file(sandbox.path("out/a/runs.store/run-1.run")).unwrap();
    assert!(run(&sandbox, "a", &["--resume"]).succeeds().stdout.contains("Of 7 runs, 4 had"));
}
