//! What the command line says besides the experiment.

use crate::error::{Error, Result};
use crate::interrupt::Interrupt;
use crate::machine::{WorkerPool, thread_count};
use crate::results::Slurm;
use std::path::PathBuf;

/// Where results go, and how the work is done. None of it changes a number in the results.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The results folder. By default, `out/NAME` for the experiment `NAME.toml`.
    pub out: Option<PathBuf>,
    /// By default, one for each core that the process is given.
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
    /// Asked, while the work lasts, whether to end it. The results folder is then as Ctrl-C would leave it.
    pub interrupt: Option<Interrupt>,
    /// Whether this is one run of a `compare` study. It then keeps its reel, for the video of them all.
    pub(crate) is_compared: bool,
    /// For tests that make thousands of tiny runs, most of whose time would go on drawing.
    pub(crate) skips_figures: bool,
    /// Only the command can submit itself to a cluster.
    pub(crate) slurm: Option<Slurm>,
}

impl Options {
    pub(crate) fn pool(&self) -> Result<WorkerPool> {
        let threads = thread_count(self.threads).map_err(|cause| Error::new("--threads", cause))?;
        WorkerPool::new(threads, self.interrupt.clone()).map_err(|error| {
            let cause = format!(
                "the system has too little memory, or allows too few processes, to start {threads}: {error}"
            );
            Error::new("--threads", cause)
        })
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

    /// For work that writes nothing.
    pub(crate) fn refuse_results(&self) -> Result<()> {
        if self.out.is_some() || self.resume || self.shard.is_some() {
            return Err(Error::new(
                "the options",
                "this writes no results, so it takes no `out`, `resume` or `shard`",
            ));
        }
        Ok(())
    }

    /// The results folder of the experiment `name`.
    pub(crate) fn folder(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| PathBuf::from("out").join(name))
    }
}
