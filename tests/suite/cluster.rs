//! `--slurm` on a mock cluster, which does what Slurm's manual allows a real one to.
#![cfg(unix)]

use crate::harness::*;

const SWEEP: &str = "[time]\ndt = 0.01\nsteps = 2\n[study]\nkind = 'sweep'\nvary = { key = 'network.spring.stiffness', values = [1, 2, 3, 4] }";

/// Runs each shard of the array on one core.
const RUN_SHARDS: &str =
    r#"for task in $(seq 0 "$last"); do SLURM_CPUS_ON_NODE=1 SLURM_ARRAY_TASK_ID=$task sh "$word"; done"#;

/// Submits a sweep of four runs. `sbatch` does the commands `job`, and `scontrol` prints `config`.
fn submit(sandbox: &Sandbox, job: &str, config: &str, options: &[&str]) -> Output {
    let arguments = "for word; do case $word in --array=0-*) last=${word#--array=0-} ;; esac; done";
    sandbox.write("case.toml", [SPRING, SWEEP].concat());
    sandbox.install("sbatch", &format!("#!/bin/sh\n{arguments}\n{job}\n"));
    sandbox.install("scontrol", &format!("#!/bin/sh\necho \"$@\" >asked\necho '{config}'\n"));
    let mut command = sandbox.command(&[&["run", "case.toml", "--out", "out", "--slurm"], options].concat());
    let path = format!("{}:{}", sandbox.path("").display(), std::env::var("PATH").unwrap());
    Output::of(command.env("PATH", path).env_remove("RAYON_NUM_THREADS"))
}

#[test]
fn shards_keep_to_the_cores_and_the_array_size_of_the_cluster_that_is_named() {
    let (sandbox, job) = (Sandbox::new(), format!("echo 'Mind your quota'; echo '77;north'; {RUN_SHARDS}"));
    let config = "MaxArraySize = 1001\nSchedulerParameters = defer,max_array_tasks=2";
    let output = submit(&sandbox, &job, config, &["--jobs", "4", "--sbatch=--clusters=north"]).succeeds();
    assert!(
        output.stderr.contains("2 shards, not 4, since the cluster's max_array_tasks is 2"),
        "{output:?}"
    );
    assert!(output.stderr.contains("job 77 on the cluster north with 2 shards"), "{output:?}");
    assert_eq!(output.stderr.matches("Submitted").count(), 1);
    assert_eq!(sandbox.read("asked"), "--clusters=north show config\n");
    assert!(output.stdout.contains("Of 4 runs, 4 had"), "{output:?}");
    assert!(sandbox.read("out/runs.store/shard-1.log").contains("had 1 thread."));
}

#[test]
fn a_cluster_that_takes_no_job_leaves_no_folder() {
    let sandbox = Sandbox::new();
    submit(&sandbox, RUN_SHARDS, "MaxArraySize = 0", &[]).fails(2, &["no job arrays", "--shard"]);
    submit(&sandbox, "echo 'Mind your quota'; exit 1", "", &[]).fails(2, &["submitted no job"]);
    assert!(!sandbox.path("out").exists());
}

#[test]
fn files_that_appear_after_the_job_has_ended_are_waited_for() {
    let job = format!(
        "echo 1; {RUN_SHARDS}; mkdir late; mv out/runs.store/*.done out/runs.store/*.run late
        (sleep 0.3; mv late/*.done out/runs.store; sleep 0.6; mv late/*.run out/runs.store) >/dev/null 2>&1 &"
    );
    let output = submit(&Sandbox::new(), &job, "", &["--jobs", "2"]).succeeds();
    assert!(output.stdout.contains("Of 4 runs, 4 had"), "{output:?}");
}

#[test]
fn a_shard_that_logged_an_error_is_not_waited_for() {
    let job = format!(
        "echo 1; last=0; {RUN_SHARDS}; echo 'slurmstepd: error: JOB 1 CANCELLED' >>out/runs.store/shard-1.log; exit 1"
    );
    let output = submit(&Sandbox::new(), &job, "", &["--jobs", "2"]);
    output.fails(1, &["Shard 1/2 failed"]);
    assert!(
        !output.stderr.contains("Shard 0/2") && !output.stderr.contains("waiting for its files"),
        "{output:?}"
    );
}
