//! Claiming the results folder for a job. Every kind of run comes through here, so that all keep three rules:
//! - every check is made, under the folder's lock, before any file changes;
//! - the earlier results go only when the new run first writes (see [`Folder`]);
//! - a file that the run reads is never replaced or removed.

use super::identity::difference;
use super::origin::BEGUN_IN_FORMAT_1;
use super::results::figure_files;
use super::{Job, all_tables, derivatives, read_spec, simulate};
use crate::error::{Error, Result};
use crate::input::{Bytes, Document};
use crate::io::{PARTIAL_SUFFIX, hash};
use crate::report::video;
use crate::results::Folder;
use indexmap::IndexMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

pub const EXPERIMENT: &str = "experiment.toml";
/// The record of a run that resumes from the folder's own `experiment.toml` with other keys, and so cannot replace it.
const RESUMED: &str = "experiment.resumed.toml";
pub const SUMMARY: &str = "summary.json";
pub const REPORT: &str = "report.html";

/// A claimed results folder, and the text of its `experiment.toml`.
pub struct Destination {
    pub folder: Folder,
    pub experiment: String,
    /// The files that the job may write, but for frames and the copies of its inputs.
    pub outputs: Vec<String>,
}

impl Destination {
    /// Claims the job's results folder for `files` and `figures`, besides those that every run writes.
    pub fn claim(job: &Job, files: &[&str], figures: &[&str]) -> Result<Self> {
        Self::claim_locked(job, lock(job)?, files, figures)
    }

    /// As [`Self::claim`], for a `folder` that is already locked.
    pub fn claim_locked(job: &Job, folder: Folder, files: &[&str], figures: &[&str]) -> Result<Self> {
        if job.options.resume {
            require_same_experiment(job, &folder)?;
        }
        Self::plan(job, folder, files, figures, &[])
    }

    /// Checks that the locked `folder` has room, and has it begin with the experiment and copies of its inputs.
    /// The earlier results `kept` stay.
    pub(super) fn plan(
        job: &Job,
        mut folder: Folder,
        files: &[&str],
        figures: &[&str],
        kept: &[&str],
    ) -> Result<Self> {
        let mut planned: Vec<String> =
            [EXPERIMENT, SUMMARY, REPORT].iter().chain(files).map(|name| name.to_string()).collect();
        planned.extend(figures.iter().flat_map(|name| figure_files(name)));
        let outputs = planned.clone();
        let mut taken = planned.clone();
        taken.extend(
            all_tables()
                .chain([simulate::HISTORY])
                .chain(simulate::FILES)
                .chain(derivatives::FILES)
                .map(String::from),
        );
        let copies = job.files.copies(&taken);
        let mut experiment =
            job.spec.to_toml(&job.document, &|name| copies.get(name).map(|(copy, _)| copy.clone()));
        if job.continues_format_1 {
            experiment += &format!("\n{BEGUN_IN_FORMAT_1}\n");
        }

        let mut unchanged = kept.to_vec();
        let mut first_files = Vec::new();
        if keeps_own_experiment(job, &folder, &experiment) {
            unchanged.push(EXPERIMENT);
            if !holds_same_experiment(&folder, &experiment) {
                planned.push(RESUMED.to_owned());
                first_files.push((RESUMED, Arc::new(experiment.clone().into_bytes())));
            }
        } else {
            first_files.push((EXPERIMENT, Arc::new(experiment.clone().into_bytes())));
        }
        for (copy, contents) in copies.values() {
            if holds(&folder.path(copy), contents) {
                unchanged.push(copy);
            } else {
                planned.push(copy.clone());
                first_files.push((copy, contents.clone()));
            }
        }
        planned.retain(|name| !unchanged.contains(&name.as_str()));
        folder.plan(&planned, &|name| is_result_of_a_run(name) && !unchanged.contains(&name))?;
        for name in kept.iter().filter(|name| files.contains(name)) {
            folder.require_ours(name)?;
        }
        simulate::claim_stale_frames(files, &mut folder)?;
        for (name, contents) in first_files {
            folder.write_at_begin(name, contents);
        }
        Ok(Self { folder, experiment, outputs })
    }

    /// A warning, if `experiment.toml` does not describe the results beside it.
    pub(super) fn record_warning(&self) -> Option<String> {
        let is_apart =
            self.folder.is_input(&self.folder.path(EXPERIMENT)) && self.folder.earlier(RESUMED).is_some();
        is_apart.then(|| format!("this run reads {EXPERIMENT}, so that is left as it was; {RESUMED} is the experiment of these results"))
    }
}

/// Locks the job's results folder, which is told of every file that the job reads.
pub fn lock(job: &Job) -> Result<Folder> {
    let mut inputs = job.files.paths();
    inputs.extend(job.source.map(Path::to_owned));
    Folder::lock(&job.out, &inputs)
}

/// Claims the job's results folder for `files` alone, and leaves the results of any run in it.
pub fn claim_beside(job: &Job, files: &[&str]) -> Result<Folder> {
    let mut folder = lock(job)?;
    folder.plan(&files.iter().map(|name| name.to_string()).collect::<Vec<_>>(), &|_| false)?;
    Ok(folder)
}

/// Fails if `folder` holds the results of an experiment other than the job's, which resuming would replace.
pub fn require_same_experiment(job: &Job, folder: &Folder) -> Result<()> {
    let Some(earlier) = folder.earlier(EXPERIMENT) else { return Ok(()) };
    let earlier = String::from_utf8_lossy(&earlier);
    let mut ours = IndexMap::new();
    for (name, (copy, contents)) in job.files.copies(&[]) {
        let contents = contents_name(&contents);
        ours.entry(copy).or_insert(contents.clone());
        ours.insert(name, contents);
    }
    let written = job.spec.to_toml(&job.document, &|name| ours.get(name).cloned());
    // If a copy is gone, only its name is left to go by.
    let copy_of = |name: &str| match fs::read(folder.path(name)) {
        Ok(contents) => Some(contents_name(&contents)),
        Err(_) => ours.get(name).cloned(),
    };
    let Some(difference) = difference(&resumable(&earlier, &copy_of), &resumable(&written, &|_| None)) else {
        return Ok(());
    };
    let cause = format!(
        "the results here are of a different experiment: {difference}; choose another folder with --out, or delete this file to replace them"
    );
    Err(Error::in_file(&folder.path(EXPERIMENT), cause))
}

fn contents_name(contents: &[u8]) -> String {
    format!("contents-{:016x}", hash(contents))
}

/// An `experiment` without the keys that may change when a run is resumed, and with its files renamed.
fn resumable(experiment: &str, rename: &dyn Fn(&str) -> Option<String>) -> String {
    let Ok(document) = Document::parse(Path::new(EXPERIMENT), experiment) else {
        return experiment.to_owned();
    };
    let Ok(mut spec) = read_spec(&document) else { return experiment.to_owned() };
    spec.title = None;
    spec.output.checkpoint = None;
    spec.time.steps = None;
    spec.time.duration = None;
    spec.to_toml(&document, rename)
}

/// Whether the job runs the folder's own `experiment.toml`, and can leave it in place of the new `experiment`.
fn keeps_own_experiment(job: &Job, folder: &Folder, experiment: &str) -> bool {
    folder.is_input(&folder.path(EXPERIMENT))
        && folder.earlier(EXPERIMENT).is_some()
        && (job.options.resume || holds_same_experiment(folder, experiment))
}

fn holds_same_experiment(folder: &Folder, experiment: &str) -> bool {
    folder
        .earlier(EXPERIMENT)
        .is_some_and(|earlier| difference(&String::from_utf8_lossy(&earlier), experiment).is_none())
}

fn holds(path: &Path, contents: &Bytes) -> bool {
    path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == contents.len() as u64)
        && fs::read(path).is_ok_and(|bytes| bytes == **contents)
}

/// Whether a later run removes the file `name`. It leaves a copy of an input, a fitted experiment and a trained
/// model, since another experiment may have come to use them.
fn is_result_of_a_run(name: &str) -> bool {
    let is_figure = name.ends_with(".png") || name.ends_with(".svg");
    let whole = name.trim_end_matches(PARTIAL_SUFFIX);
    name == simulate::HISTORY
        || name == RESUMED
        || all_tables().any(|table| table == name)
        || simulate::FILES.contains(&whole)
        || video::FILES.contains(&whole)
        || (is_figure && !derivatives::FILES.contains(&name))
}
