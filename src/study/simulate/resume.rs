//! Finding the checkpoint that a run goes on from, and reading the files that it marks.

use super::TimeStepping;
use crate::error::{Error, Result};
use crate::format::short;
use crate::integrate::StepControl;
use crate::io::without_formulas;
use crate::results::Mark;
use crate::results::checkpoint::{CHECKPOINT, Checkpoint, refusal};
use crate::study::Job;
use crate::study::identity::difference;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The experiment as a checkpoint knows it. Fixed steps do not depend on where they end, so that is left out, and a
/// run may be resumed to a later end.
pub fn identity(job: &Job) -> String {
    let mut spec = job.spec.clone();
    spec.output.checkpoint = None;
    if spec.is_static() || !spec.time.is_adaptive() {
        spec.time.steps = None;
        spec.time.duration = None;
    }
    job.identity(spec)
}

/// The checkpoint in the job's results folder, if there is one. It must be of this experiment.
pub fn load_checkpoint(job: &Job) -> Result<Option<Checkpoint>> {
    Checkpoint::load(&job.out, &job.scene, &|stored| difference(stored, &identity(job)))
}

/// The checkpoint to go on from, if `--resume` finds one.
pub fn checkpoint_to_resume(job: &mut Job, stepping: &TimeStepping) -> Result<Option<Checkpoint>> {
    if !job.options.resume {
        return Ok(None);
    }
    let Some(checkpoint) = load_checkpoint(job)? else {
        let folder = job.out.display();
        if job.spec.output.checkpoint.is_none() {
            let cause =
                format!("{folder} holds no checkpoint; output.checkpoint sets the steps between them");
            return Err(Error::new("--resume", cause));
        }
        job.warn(format!("--resume: {folder} holds no checkpoint yet, so the run starts from step 0"));
        return Ok(None);
    };
    if let Some((name, _)) = checkpoint.marks.iter().find(|(name, mark)| !mark.is_in(&job.out, name)) {
        return Err(Error::in_file(
            &job.out.join(name),
            "it is missing or has been edited since the checkpoint, or the list .stiffstep-files beside it is, so the run cannot go on from there",
        ));
    }
    let (steps, time) = (checkpoint.snapshot.steps(), checkpoint.snapshot.time());
    if let StepControl::Fixed(schedule) = stepping.step_control
        && (steps > schedule.steps
            || (schedule.step(steps).0 - time).abs() > 1e-9 * schedule.dt + 1e-14 * time)
    {
        let cause = format!(
            "it is at step {steps} and time {} s, which this run does not pass; to go on, set a later end with time.steps or time.duration, which needs the earlier end to be a whole number of steps; to start again, leave out --resume",
            short(time)
        );
        return Err(Error::in_file(&job.out.join(CHECKPOINT), cause));
    }
    if let StepControl::Static(schedule) = stepping.step_control
        && schedule.row(steps).is_some_and(|(row, dt)| (row - time).abs() > 1e-9 * dt)
    {
        let cause = "it is of an earlier release, whose rows ended at time 1 and not at the last key; to start again, leave out --resume";
        return Err(Error::in_file(&job.out.join(CHECKPOINT), cause));
    }
    if stepping.integrator.info.reads_duration {
        require_same_end(job, stepping, &checkpoint)?;
    }
    Ok(Some(checkpoint))
}

/// The steps so far of a scheme that reads the duration are not those of a run to another end.
fn require_same_end(job: &mut Job, stepping: &TimeStepping, checkpoint: &Checkpoint) -> Result<()> {
    let (name, end) = (&stepping.integrator.name, stepping.step_control.end());
    match checkpoint.log.duration {
        Some(earlier) if (earlier - end).abs() > 1e-12 * end => {
            let cause = format!(
                "every step of {name} depends on when the run ends, and these were for an end at {} s, not {} s",
                short(earlier),
                short(end)
            );
            return Err(refusal(&job.out, cause));
        }
        Some(_) => {}
        None => job.warn(format!(
            "--resume: every step of {name} depends on when the run ends, which this checkpoint does not say; if that has changed, start again"
        )),
    }
    Ok(())
}

/// Whether the CSV file at `path` has just these `columns`.
pub fn has_columns(path: &Path, columns: &[String]) -> bool {
    csv::Reader::from_path(path)
        .is_ok_and(|mut reader| reader.headers().is_ok_and(|found| is_header(found, columns)))
}

/// An earlier release wrote names as they are, even where they look like formulas.
fn is_header(found: &csv::StringRecord, columns: &[String]) -> bool {
    found.iter().map(without_formulas).eq(columns.iter().map(|column| without_formulas(column)))
}

/// Passes each row before `mark` to `visit`. The file must have these `columns`.
pub fn read_rows(path: &Path, mark: Mark, columns: &[String], visit: &mut dyn FnMut(&[f64])) -> Result<()> {
    let fail = |cause: &dyn std::fmt::Display| {
        Error::in_file(path, format!("the run cannot go on from it: {cause}"))
    };
    let mut reader =
        csv::Reader::from_reader(File::open(path).map_err(|error| fail(&error))?.take(mark.length));
    if !is_header(reader.headers().map_err(|error| fail(&error))?, columns) {
        return Err(fail(&"its columns are not those that this version writes"));
    }
    let (mut record, mut row) = (csv::StringRecord::new(), Vec::new());
    while reader.read_record(&mut record).map_err(|error| fail(&error))? {
        row.clear();
        for field in &record {
            row.push(field.parse::<f64>().map_err(|error| fail(&error))?);
        }
        visit(&row);
    }
    Ok(())
}
