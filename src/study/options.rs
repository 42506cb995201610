//! What the command line says besides the experiment.

use crate::error::{Error, Result};
use crate::math::parallel::thread_pool;
use crate::results::Slurm;
use std::path::PathBuf;

const MAX_THREADS: usize = 1024;

/// Where results go, and how the work is done. None of it changes a number in the results.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The results folder. By default, `out/NAME` for the experiment `NAME.toml`.
    pub out: Option<PathBuf>,
    /// By default, one for each core.
    pub threads: Option<usize>,
    /// Show a progress bar on standard error, if that is a terminal.
    pub progress: bool,
    /// Print warnings to standard error as they arise. The result lists them in any case.
    pub print_warnings: bool,
    /// Go on from the checkpoint in the results folder, or check its state. For a study of many runs: keep
    /// those that are stored there, and do only the others.
    pub resume: bool,
    /// For a study of many runs: do only part K of N, counting from 0, and write no table or plot.
    pub shard: Option<(usize, usize)>,
    /// Whether this is one run of a `compare` study. It then keeps its reel, for the video of them all.
    pub(crate) is_compared: bool,
    /// Only the command can submit itself to a cluster.
    pub(crate) slurm: Option<Slurm>,
}

impl Options {
    pub(crate) fn pool(&self) -> Result<rayon::ThreadPool> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::new("--threads", format!("must be from 1 to {MAX_THREADS}")));
        }
        thread_pool(self.threads.unwrap_or(0)).map_err(|error| Error::new("--threads", error))
    }

    /// For work that is not made of independent runs.
    pub(super) fn refuse_sharding(&self) -> Result<()> {
        let option = match (&self.shard, &self.slurm) {
            (Some(_), _) => "--shard",
            (None, Some(_)) => "--slurm",
            (None, None) => return Ok(()),
        };
        Err(Error::new(option, "it is for running a study of many runs, such as a sweep"))
    }

    /// For work that is done in one piece.
    pub(super) fn refuse_resuming(&self) -> Result<()> {
        if self.resume {
            return Err(Error::new("--resume", "this study keeps nothing to resume from"));
        }
        self.refuse_sharding()
    }

    /// The results folder of the experiment `name`.
    pub(crate) fn folder(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| PathBuf::from("out").join(name))
    }
}
