//! What the command line says besides the experiment.

use crate::batch::Slurm;
use crate::error::{Error, Result};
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
    /// For a study of many runs: do only share K of N, counting from 0, and write no table or plot.
    pub shard: Option<(usize, usize)>,
    /// Keeps what a video was made from, for one that shows several runs.
    pub(crate) keeps_reel: bool,
    /// Only the command can submit itself to a cluster.
    pub(crate) slurm: Option<Slurm>,
}

impl Options {
    pub(crate) fn pool(&self) -> Result<rayon::ThreadPool> {
        if self.threads.is_some_and(|threads| !(1..=MAX_THREADS).contains(&threads)) {
            return Err(Error::new("--threads", format!("must be from 1 to {MAX_THREADS}")));
        }
        let builder =
            rayon::ThreadPoolBuilder::new().num_threads(self.threads.unwrap_or(0)).stack_size(16 << 20);
        builder.build().map_err(|error| Error::new("--threads", error))
    }

    /// The results folder of the experiment `name`.
    pub(crate) fn folder(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| PathBuf::from("out").join(name))
    }
}
