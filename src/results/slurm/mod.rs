//! Running the shards of a study as a Slurm job array.

mod arrival;
mod cluster;

use super::lock::Access;
use super::store::done_file;
use super::{Shard, Store};
use crate::error::{Error, Result};
use crate::format::counted;
use cluster::{ArrayLimit, SubmittedJob};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};

const DEFAULT_JOBS: usize = 8;
const SCRIPT: &str = "job.sh";

/// The options of `sbatch` that stiffstep sets itself, or that would keep the shards from running.
const RESERVED: [&str; 6] = ["--array", "-a", "--wrap", "--chdir", "-D", "--test-only"];

#[derive(Clone, Debug)]
pub struct Slurm {
    /// The words that start this program.
    program: Vec<OsString>,
    jobs: usize,
    /// Each is one argument to `sbatch`.
    options: Vec<String>,
}

impl Slurm {
    /// Refuses the options that are known to be wrong without asking `sbatch`.
    pub fn new(program: &[OsString], jobs: Option<usize>, options: Vec<String>) -> Result<Self> {
        if program.is_empty() {
            return Err(failure("cannot find this program"));
        }
        if jobs.is_some_and(|jobs| !(1..=Shard::MOST).contains(&jobs)) {
            return Err(Error::new("--jobs", format!("must be at least 1, and at most {}", Shard::MOST)));
        }
        for option in &options {
            let name = option.split('=').next().unwrap_or_default();
            let cause = if !option.starts_with('-') || name.contains(' ') {
                "give one option of sbatch in each, as in --sbatch=--time=30 --sbatch=--partition=short"
            } else if RESERVED
                .iter()
                .any(|reserved| name == *reserved || (reserved.len() == 2 && name.starts_with(reserved)))
            {
                "stiffstep sets this itself; --jobs gives the size of the array"
            } else {
                continue;
            };
            return Err(Error::new(format_args!("--sbatch {option}"), cause));
        }
        let folders = std::env::var_os("PATH").unwrap_or_default();
        if !std::env::split_paths(&folders).any(|folder| folder.join("sbatch").is_file()) {
            return Err(Error::new(
                "--slurm",
                "`sbatch` is not on the PATH; run this on a node that can submit jobs",
            ));
        }
        Ok(Self { program: program.to_vec(), jobs: jobs.unwrap_or(DEFAULT_JOBS), options })
    }

    /// How many shards do these `groups` of runs, and a warning if the cluster allows fewer than were asked for.
    pub fn shards(&self, groups: usize) -> Result<(usize, Option<String>)> {
        let wanted = self.jobs.min(groups);
        match ArrayLimit::ask(&self.options) {
            Some(ArrayLimit { tasks: 0, setting }) => Err(failure(format!(
                "this cluster takes no job arrays, since its {setting} is 0; submit a job of your own for each --shard K/N"
            ))),
            Some(ArrayLimit { tasks, setting }) if tasks < wanted => {
                let shards = counted(tasks, "shard");
                Ok((
                    tasks,
                    Some(format!(
                        "--jobs: the runs go into {shards}, not {wanted}, since the cluster's {setting} is {tasks}"
                    )),
                ))
            }
            _ => Ok((wanted, None)),
        }
    }

    /// Begins the `store`, runs the experiment that this saves in the results folder `out` as `count` shards, and waits.
    /// `announce` hears of the job. Returns the shards that failed, each with its log. If no job starts, the folder is
    /// as it was.
    pub fn run(
        &self,
        out: &Path,
        store: &Store,
        count: usize,
        threads: Option<usize>,
        announce: &dyn Fn(String),
    ) -> Result<Vec<(Shard, PathBuf)>> {
        let whole = |path: &Path| absolute(path).map_err(failure);
        let folder = whole(store.path())?;
        let shards: Vec<Shard> = (0..count).map(|index| Shard { index, count }).collect();
        let script = script(&self.program, &whole(out)?, &folder, count, threads).map_err(failure)?;

        let mut undo = store.begin_undoably()?;
        for &shard in &shards {
            store.set_aside(&done_file(shard), &mut undo)?;
            store.set_aside(&log_file(shard), &mut undo)?;
            store.write(&log_file(shard), format!("# stiffstep log of shard {shard}\n").as_bytes())?;
        }
        store.set_aside(SCRIPT, &mut undo)?;
        store.write(SCRIPT, &script)?;
        store.change_lock(Access::Shared)?;

        let sbatch = self.command(&folder, count, threads).spawn();
        let mut sbatch = sbatch.map_err(|error| failure(format!("cannot run sbatch: {error}")))?;
        let output = BufReader::new(sbatch.stdout.take().expect("it is piped"));
        let mut is_submitted = false;
        for line in output.split(b'\n').map_while(Result::ok) {
            let line = String::from_utf8_lossy(&line);
            let Some(job) = SubmittedJob::parse(&line) else {
                announce(format!("sbatch: {line}"));
                continue;
            };
            is_submitted = true;
            undo.commit();
            announce(format!(
                "Submitted Slurm job {job} with {}; waiting. If this stops, they go on, and --resume gathers them.",
                counted(count, "shard")
            ));
        }
        let status = sbatch.wait().map_err(|error| failure(format!("cannot wait for sbatch: {error}")))?;
        if !is_submitted && !status.success() && !shards.iter().any(|&shard| store.is_done(shard)) {
            return Err(failure(format!("sbatch submitted no job ({status}); see its message above")));
        }
        undo.commit();

        let failed = arrival::await_files(store, shards, status.success(), announce);
        if failed.is_empty() {
            arrival::await_lock(store)?;
        }
        Ok(failed.into_iter().map(|shard| (shard, store.path().join(log_file(shard)))).collect())
    }

    /// The `sbatch` that runs `count` shards of the script in `folder`.
    fn command(&self, folder: &Path, count: usize, threads: Option<usize>) -> Command {
        // Slurm's own messages go to the log too, unless it would take the folder's name for a pattern.
        let is_plain = !folder.to_string_lossy().contains(['%', '\\']);
        let output = if is_plain { "shard-%a.log" } else { "/dev/null" };
        let mut sbatch = Command::new("sbatch");
        sbatch.args(["--job-name=stiffstep", "--open-mode=append", "--output", output]);
        sbatch.args(threads.map(|threads| format!("--cpus-per-task={threads}"))).args(&self.options);
        sbatch.args(["--parsable", "--wait", &format!("--array=0-{}", count - 1), "--chdir"]);
        sbatch.arg(folder).arg(folder.join(SCRIPT)).stdin(Stdio::null()).stdout(Stdio::piped());
        sbatch
    }
}

fn failure(cause: impl std::fmt::Display) -> Error {
    Error::new("--slurm", cause)
}

fn log_file(shard: Shard) -> String {
    format!("shard-{}.log", shard.index)
}

fn script(
    program: &[OsString],
    out: &Path,
    store: &Path,
    count: usize,
    threads: Option<usize>,
) -> Result<Vec<u8>, shlex::QuoteError> {
    let threads = threads.map_or(String::new(), |threads| format!(" --threads {threads}"));
    let experiment = out.join("experiment.toml");
    let words = program.iter().map(Path::new).chain([Path::new("run"), &experiment, Path::new("--out"), out]);
    let mut script = b"#!/bin/sh\n# stiffstep job, format 1\nexec ".to_vec();
    script.extend(shlex::bytes::try_join(words.map(|word| word.as_os_str().as_encoded_bytes()))?);
    script.extend(format!(" --shard \"$SLURM_ARRAY_TASK_ID/{count}\"{threads} >>").bytes());
    script.extend(shlex::bytes::try_quote(store.as_os_str().as_encoded_bytes())?.iter());
    script.extend(b"/shard-\"$SLURM_ARRAY_TASK_ID\".log 2>&1\n");
    Ok(script)
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_shell_reads_a_quoted_word_back_as_text() {
        let root = tempfile::tempdir().unwrap();
        for word in ["two words", "it's", "\"$HOME\" `pwd` \\ * ;\n#", "''"] {
            let store = root.path().join(word);
            std::fs::create_dir(&store).unwrap();
            // A script in place of the program prints its third argument, the results folder.
            std::fs::write(store.join("run"), "printf %s \"$3\"").unwrap();
            let script = script(&["sh".into()], Path::new(word), &store, 2, None).unwrap();
            let mut shell = Command::new("sh");
            shell.arg("-c").arg(String::from_utf8(script).unwrap()).current_dir(&store);
            assert!(shell.env("SLURM_ARRAY_TASK_ID", "1").status().unwrap().success());
            assert_eq!(std::fs::read_to_string(store.join("shard-1.log")).unwrap(), word);
        }
    }
}
