//! Doing the runs of a study: all of them, those that are missing, one shard, or all on a cluster.

use super::identity::difference;
use super::{Job, Results};
use crate::batch::{Shard, Store, work_through};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::output::Status;
use std::path::PathBuf;

/// A study's work and its files. A group is some runs that depend on one another, and on no other group.
pub struct Batch<'a> {
    pub groups: usize,
    /// Whether it compares times, so that its runs must not compete for the processor.
    pub is_timed: bool,
    pub tables: &'a [&'a str],
    pub figures: &'a [&'a str],
}

/// Why a study ends before it has all its runs.
pub enum Halt {
    Error(Error),
    Partial(Box<Results>),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl Job<'_> {
    /// Returns what `work` makes of each group. `work` gets every run from the store, so gathering the runs
    /// that other processes made is the same as making them.
    pub(super) fn perform<T: Send>(
        &self,
        batch: Batch,
        work: impl Fn(usize, &Store) -> Result<T> + Sync,
    ) -> Result<(Results, Vec<T>), Halt> {
        let (identity, shard) = (
            self.identity(self.spec.clone()),
            self.options.shard.map(|(index, count)| Shard { index, count }),
        );
        let keeps_runs = self.options.resume || shard.is_some();
        if keeps_runs {
            Store::verify(&self.out, |stored| difference(stored, &identity))?;
        }
        let mut results =
            self.results(shard.is_none().then(|| self.open(batch.tables, batch.figures)).transpose()?);
        if !keeps_runs {
            Store::clear(&self.out)?;
        }
        let store = Store::open(&self.out, &identity)?;
        if let Some(slurm) = &self.options.slurm {
            let announce = |news| {
                if self.options.progress {
                    eprintln!("{news}");
                }
            };
            let failed = slurm.run(&self.out, &store, batch.groups, self.options.threads, announce)?;
            if !failed.is_empty() {
                return Err(Halt::Partial(Box::new(Results {
                    status: Status::Incomplete,
                    findings: describe_failed(&failed),
                    ..self.results(None)
                })));
            }
        }
        let groups = shard.unwrap_or(Shard { index: 0, count: 1 }).groups(batch.groups);
        let progress = self.progress("runs", groups.len() as u64);
        let at_once = if batch.is_timed { 1 } else { usize::MAX };
        let found =
            work_through(&groups, at_once, |group| work(group, &store).inspect(|_| progress.advance()))?;
        let (effort, runs, reused) = store.tally();
        (results.effort, results.stepping) = (effort, self.started.elapsed().as_secs_f64() - results.setup);
        results.postscript = (reused > 0 || self.options.resume)
            .then(|| format!("Of {}, {reused} had been stored already.", counted(runs, "run")));
        let Some(shard) = shard else { return Ok((results, found)) };
        store.set_done(shard, true)?;
        results.findings.push(format!(
            "Shard {shard} has {} in {}. Once every shard is done, --resume in place of --shard writes the tables and plots.",
            counted(runs, "run"),
            store.path().display()
        ));
        Err(Halt::Partial(Box::new(results)))
    }
}

fn describe_failed(failed: &[(Shard, PathBuf)]) -> Vec<String> {
    let lines =
        failed.iter().map(|(shard, log)| format!("Shard {shard} failed; its log is {}.", log.display()));
    lines
        .chain([
            "The finished runs are kept. To do the rest, add --resume, with or without --slurm.".to_owned()
        ])
        .collect()
}
