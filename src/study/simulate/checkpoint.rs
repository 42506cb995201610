//! Checkpoints: a line of text with the format and a hash, then CBOR.

use super::Traces;
use crate::error::{Error, Result};
use crate::format::short;
use crate::output::{Folder, Mark, hash};
use crate::scene::Pace;
use crate::simulation::Snapshot;
use crate::study::Job;
use crate::study::identity::difference;
use serde::{Deserialize, Serialize};

pub const CHECKPOINT: &str = "checkpoint.bin";
const HEADER: &str = "# stiffstep checkpoint, format 1, ";

/// What is known of a run so far, besides its state.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Course {
    pub traces: Traces,
    pub stepping: f64,
    pub peak_gain: f64,
    pub first_inversion: Option<u64>,
    pub frame_times: Vec<f64>,
}

#[derive(Deserialize, Serialize)]
pub struct Checkpoint {
    pub experiment: String,
    pub snapshot: Snapshot,
    pub course: Course,
    /// The files that grow as the run goes.
    pub marks: Vec<(String, Mark)>,
}

/// Fixed steps do not depend on where they end, so a run may be resumed to a later end.
pub fn identity(job: &Job) -> String {
    let mut spec = job.spec.clone();
    spec.output.checkpoint = None;
    if spec.time.adaptive.is_none() {
        (spec.time.steps, spec.time.duration) = (None, None);
    }
    job.identity(spec)
}

impl Checkpoint {
    pub fn save(&self, folder: &mut Folder) -> Result<()> {
        let mut contents = Vec::new();
        ciborium::into_writer(self, &mut contents)
            .map_err(|error| Error::in_file(&folder.path(CHECKPOINT), error))?;
        folder.replace(
            CHECKPOINT,
            [format!("{HEADER}{:016x}\n", hash(&contents)).as_bytes(), &contents].concat(),
        )
    }

    /// The one in the job's results folder, if there is one. It must be of this experiment.
    pub fn load(job: &Job) -> Result<Option<Self>> {
        let path = job.out.join(CHECKPOINT);
        if !path.is_file() {
            return Ok(None);
        }
        let fail =
            |cause: &str| Error::in_file(&path, format!("{cause}; to start again, leave out --resume"));
        let bytes = std::fs::read(&path).map_err(|error| fail(&format!("cannot read it: {error}")))?;
        let rest = bytes
            .strip_prefix(HEADER.as_bytes())
            .ok_or_else(|| fail("this is not a checkpoint of format 1, which this version reads"))?;
        let contents = rest
            .get(17..)
            .filter(|contents| rest.starts_with(format!("{:016x}\n", hash(contents)).as_bytes()));
        let checkpoint: Self = contents
            .and_then(|contents| ciborium::from_reader(contents).ok())
            .ok_or_else(|| fail("the checkpoint is damaged"))?;
        match difference(&checkpoint.experiment, &identity(job)) {
            Some(difference) => {
                Err(fail(&format!("the checkpoint is of a different experiment: {difference}")))
            }
            None => Ok(Some(checkpoint)),
        }
    }

    /// Fails unless its files are as it left them, and a run at `pace` passes through it.
    pub fn require_on(&self, pace: Pace, job: &Job) -> Result<()> {
        if let Some((name, _)) = self.marks.iter().find(|(name, mark)| !mark.is_in(&job.out, name)) {
            return Err(Error::in_file(
                &job.out.join(name),
                "it is missing or has been edited since the checkpoint, or the list .stiffstep-files beside it is, so the run cannot go on from there",
            ));
        }
        let (steps, time) = (self.snapshot.steps, self.snapshot.state.time);
        match pace {
            Pace::Fixed(schedule)
                if steps > schedule.steps
                    || (schedule.step(steps).0 - time).abs() > 1e-9 * schedule.dt + 1e-14 * time =>
            {
                let cause = format!(
                    "it is at step {steps} and time {} s, which this run does not pass; to start again, leave out --resume",
                    short(time)
                );
                Err(Error::in_file(&job.out.join(CHECKPOINT), cause))
            }
            _ => Ok(()),
        }
    }
}
