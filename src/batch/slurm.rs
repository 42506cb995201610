//! Running the shards of a study as a Slurm job array.

use super::{Shard, Store};
use crate::error::{Error, Result};
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, Stdio};

const DEFAULT_JOBS: usize = 8;

/// The options of `sbatch` that stiffstep sets itself, or that would keep the shards from running.
const RESERVED: [&str; 5] = ["--array", "-a", "--wrap", "--chdir", "-D"];

#[derive(Clone, Debug)]
pub struct Slurm {
    jobs: usize,
    /// Each is one argument to `sbatch`.
    options: Vec<String>,
}

impl Slurm {
    /// Refuses what it can before any results are touched.
    pub fn new(jobs: Option<usize>, options: Vec<String>) -> Result<Self> {
        if jobs == Some(0) {
            return Err(Error::new("--jobs", "must be at least 1"));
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
        Ok(Self { jobs: jobs.unwrap_or(DEFAULT_JOBS), options })
    }

    /// Runs the experiment that is saved in the results folder `out`, and waits. `announce` hears of the job.
    /// Returns the shards that failed, each with its log.
    pub fn run(
        &self,
        out: &Path,
        store: &Store,
        groups: usize,
        threads: Option<usize>,
        announce: impl Fn(String),
    ) -> Result<Vec<(Shard, PathBuf)>> {
        let fail = |cause: String| Error::new("--slurm", cause);
        let whole = |path: &Path| absolute(path).map_err(|error| fail(error.to_string()));
        let (count, folder) = (self.jobs.min(groups), whole(store.path())?);
        let log_of = |shard: Shard| format!("shard-{}.log", shard.index);
        let shards = (0..count).map(|index| Shard { index, count });
        for shard in shards.clone() {
            store.set_done(shard, false)?;
            store.write(&log_of(shard), format!("# stiffstep log of shard {shard}\n").as_bytes())?;
        }
        let program =
            std::env::current_exe().map_err(|error| fail(format!("cannot find this program: {error}")))?;
        let script = store.write("job.sh", &script(&program, &whole(out)?, &folder, count, threads))?;
        let mut sbatch = Command::new("sbatch");
        // Slurm's own messages go to the log too, unless it would take the folder's name for a pattern.
        let is_plain = !folder.to_string_lossy().contains(['%', '\\']);
        sbatch.args([
            "--job-name=stiffstep",
            "--open-mode=append",
            "--output",
            if is_plain { "shard-%a.log" } else { "/dev/null" },
        ]);
        sbatch.args(threads.map(|threads| format!("--cpus-per-task={threads}"))).args(&self.options);
        sbatch
            .args(["--parsable", "--wait", &format!("--array=0-{}", count - 1), "--chdir"])
            .arg(&folder)
            .arg(whole(&script)?);
        let mut child = sbatch
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .map_err(|error| fail(format!("cannot run sbatch: {error}")))?;
        let lines = child
            .stdout
            .take()
            .into_iter()
            .flat_map(|output| BufReader::new(output).lines().map_while(Result::ok));
        let submitted = lines.inspect(|job| announce(format!("Submitted Slurm job {job} with {count} shards; waiting. If this stops, they go on, and --resume gathers them."))).count();
        let status = child.wait().map_err(|error| fail(format!("cannot wait for sbatch: {error}")))?;
        if submitted == 0 && !shards.clone().any(|shard| store.is_done(shard)) {
            return Err(fail(format!("sbatch submitted no job ({status}); see its message above")));
        }
        Ok(shards
            .filter(|&shard| !store.is_done(shard))
            .map(|shard| (shard, store.path().join(log_of(shard))))
            .collect())
    }
}

fn script(program: &Path, out: &Path, store: &Path, count: usize, threads: Option<usize>) -> Vec<u8> {
    let threads = threads.map_or(String::new(), |threads| format!(" --threads {threads}"));
    let experiment = out.join("experiment.toml");
    let words =
        [program.as_os_str(), "run".as_ref(), experiment.as_os_str(), "--out".as_ref(), out.as_os_str()];
    let share = format!(" --shard \"$SLURM_ARRAY_TASK_ID/{count}\"{threads} >>");
    let log = [&quoted(store.as_os_str())[..], b"/shard-\"$SLURM_ARRAY_TASK_ID\".log 2>&1\n"].concat();
    [
        b"#!/bin/sh\n# stiffstep job, format 1\nexec ",
        &words.map(quoted).join(&b' ')[..],
        share.as_bytes(),
        &log,
    ]
    .concat()
}

/// One word for the shell. Within single quotes only the quote itself is special.
fn quoted(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<&[u8]> = word.as_encoded_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_shell_reads_a_quoted_word_back_as_text() {
        for word in ["two words", "it's", "\"$HOME\" `pwd` \\ * ;\n#", "''"] {
            let line = format!("printf %s {}", String::from_utf8(quoted(word.as_ref())).unwrap());
            assert_eq!(Command::new("sh").args(["-c", &line]).output().unwrap().stdout, word.as_bytes());
        }
    }
}
