//! Doing the runs of a study: all of them, those that are missing, one shard, or all on a cluster.

use super::destination::{self, Destination};
use super::identity::difference;
use super::{Job, Results};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::report::Status;
use crate::results::{Folder, Shard, Slurm, Store, work_through};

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

/// A batch that holds its results folder and its store, and has changed neither.
pub struct ClaimedBatch {
    pub store: Store,
    /// The groups that this process is to do or to gather.
    pub groups: Vec<usize>,
    is_timed: bool,
    role: Role,
}

enum Role {
    /// It writes the tables and plots, beside this text of `experiment.toml`.
    Whole {
        experiment: String,
        outputs: Vec<String>,
    },
    Shard(Shard),
}

impl Batch<'_> {
    /// Returns what `work` makes of each group. `work` gets every run from the store, so gathering the runs
    /// that other processes made is the same as making them.
    pub(super) fn perform<T: Send>(
        &self,
        job: &Job,
        work: impl Fn(usize, &Store) -> Result<T> + Sync,
    ) -> Result<(Results, Vec<T>), Halt> {
        self.claim(job)?.perform(job, &work)
    }

    /// The first half of [`Self::perform`], for a study that has more to check before any file changes.
    pub(super) fn claim(&self, job: &Job) -> Result<ClaimedBatch> {
        let shard = job.options.shard.map(|(index, count)| Shard { index, count });
        let folder = if shard.is_some() { Folder::lock_shared(&job.out)? } else { destination::lock(job)? };
        let identity = job.identity(job.spec.clone());
        let keeps_runs = job.options.resume || shard.is_some();
        if keeps_runs {
            Store::verify(&folder, &|stored| difference(stored, &identity))?;
            destination::require_same_experiment(job, &folder)?;
        }
        let (folder, role) = match shard {
            Some(shard) => (folder, Role::Shard(shard)),
            None => {
                let Destination { folder, experiment, outputs } =
                    Destination::plan(job, folder, self.tables, self.figures, &[])?;
                (folder, Role::Whole { experiment, outputs })
            }
        };
        let store = Store::claim(folder, &identity, keeps_runs)?;
        // A shard removes nothing, so it can leave each run's file to be checked when it is needed.
        if shard.is_none() && job.options.slurm.is_none() {
            store.check_runs()?;
        }
        let groups = shard.unwrap_or(Shard { index: 0, count: 1 }).groups(self.groups);
        Ok(ClaimedBatch { store, groups, is_timed: self.is_timed, role })
    }
}

impl ClaimedBatch {
    /// The second half of [`Batch::perform`].
    pub(super) fn perform<T: Send>(
        self,
        job: &Job,
        work: &(dyn Fn(usize, &Store) -> Result<T> + Sync),
    ) -> Result<(Results, Vec<T>), Halt> {
        let results = Results::new(job, None);
        if let Role::Shard(_) = self.role {
            // From now on, a shard of another experiment is refused.
            self.store.begin()?;
        }
        if let Some(slurm) = &job.options.slurm {
            self.submit(job, slurm)?;
        }
        let progress = job.progress("runs", self.groups.len() as u64);
        let at_once = if self.is_timed { 1 } else { job.runs_that_fit() };
        let found = work_through(&self.groups, at_once, |group| {
            work(group, &self.store).inspect(|_| progress.advance())
        })?;
        Ok((self.conclude(job, results)?, found))
    }

    /// Has the cluster do the runs, and halts if a shard fails.
    fn submit(&self, job: &Job, slurm: &Slurm) -> Result<(), Halt> {
        let announce = |news| {
            if job.options.progress {
                eprintln!("{news}");
            }
        };
        let (shards, warning) = slurm.shards(self.groups.len())?;
        if let Some(warning) = warning {
            eprintln!("warning: {warning}");
        }
        let failed = slurm.run(&job.out, &self.store, shards, job.options.threads, &announce)?;
        if failed.is_empty() {
            return Ok(());
        }
        let mut results = Results::new(job, None);
        results.status = Status::Incomplete;
        for (shard, log) in failed {
            results.findings.push(format!("Shard {shard} failed; its log is {}.", log.display()));
        }
        let advice = "The finished runs are kept. To do the rest, add --resume, with or without --slurm.";
        results.findings.push(advice.to_owned());
        Err(Halt::Partial(Box::new(results)))
    }

    /// Adds the work that was done to `results`. A shard halts here.
    fn conclude(self, job: &Job, mut results: Results) -> Result<Results, Halt> {
        let tally = self.store.tally();
        let runs = counted(tally.runs, "run");
        results.effort = tally.effort;
        results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
        if tally.reused > 0 || job.options.resume {
            results.postscript = Some(format!("Of {runs}, {} had been stored already.", tally.reused));
        }
        match self.role {
            Role::Whole { experiment, outputs } => {
                results.destination =
                    Some(Destination { folder: self.store.into_results()?, experiment, outputs });
                Ok(results)
            }
            Role::Shard(shard) => {
                self.store.set_done(shard)?;
                results.findings.push(format!(
                    "Shard {shard} has {runs} in {}, and had {}. Once every shard is done, --resume in place of --shard writes the tables and plots.",
                    self.store.path().display(),
                    counted(rayon::current_num_threads(), "thread")
                ));
                Err(Halt::Partial(Box::new(results)))
            }
        }
    }
}
