//! Checkpoints: a [`Snapshot`], and what else a run needs to go on, in the [`Envelope`] of stored formats.
//!
//! The size of one does not depend on the steps so far. All that grows is in append-only files, such as `history.csv`,
//! and the checkpoint holds only a [`Mark`] in each.

mod format_1;

use super::{Folder, Mark};
use crate::error::{Error, Result};
use crate::io::{Envelope, Unreadable};
use crate::scene::Scene;
use crate::sim::Snapshot;
use crate::sim::snapshot::Cache;
use crate::sim::snapshot::physical::Physical;
use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::path::Path;

pub const CHECKPOINT: &str = "checkpoint.bin";
const KIND: &str = "checkpoint";
const FORMAT: u32 = 2;

/// The hash of the source and its dependencies, from `build.rs`.
const BUILD: &str = env!("STIFFSTEP_BUILD");

pub struct Checkpoint {
    /// The experiment, as TOML.
    pub experiment: String,
    pub snapshot: Snapshot,
    pub log: RunLog,
    /// How far each append-only file had been written.
    pub marks: Vec<(String, Mark)>,
    /// The start and the length of the rejected attempts that are in no such file. Only format 1 has any.
    pub rejected: Vec<[f64; 2]>,
}

/// What is known of a run so far, besides its state and its history. Its fields are part of the format.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct RunLog {
    /// The seconds spent on steps.
    pub stepping: f64,
    /// The largest gain of energy, as a multiple of the energy supplied.
    pub peak_gain: f64,
    /// The first step with an inverted element.
    pub first_inversion: Option<u64>,
    #[serde(default)]
    pub peak_stress: PeakRecord,
    /// When the run was to end, in s. A checkpoint of an earlier release does not say.
    #[serde(default)]
    pub duration: Option<f64>,
}

/// The largest `max_stress` so far, in Pa, or 0. Its fields are part of the format.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct PeakRecord {
    pub von_mises: f64,
    pub time: f64,
    pub place: Option<PeakPlace>,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct PeakPlace {
    /// Its number among the bodies.
    pub body: usize,
    /// The rest position.
    pub at: [f64; 3],
}

/// The contents of format 2.
#[derive(Deserialize, Serialize)]
struct Contents {
    experiment: String,
    physical: Physical,
    log: RunLog,
    marks: Vec<(String, Mark)>,
    /// The only build that reads `cache`. Any other skips it, whatever its layout.
    build: String,
    #[serde(skip_deserializing)]
    cache: Option<Cache>,
}

#[derive(Deserialize)]
struct CacheOnly {
    cache: Option<Cache>,
}

/// The part of every format that is read first.
#[derive(Deserialize)]
struct Preamble {
    experiment: String,
}

/// The error for a checkpoint in `folder` that a run cannot go on from.
pub fn refusal(folder: &Path, cause: impl Display) -> Error {
    Error::in_file(&folder.join(CHECKPOINT), format!("{cause}; to start again, leave out --resume"))
}

impl Checkpoint {
    /// Whatever stops this, `folder` holds the earlier checkpoint or this one, whole.
    pub fn save(self, folder: &mut Folder) -> Result<()> {
        let Self { experiment, snapshot: Snapshot { physical, cache, .. }, log, marks, .. } = self;
        let contents = Contents { experiment, physical, log, marks, build: BUILD.to_owned(), cache };
        folder.replace(CHECKPOINT, Envelope::seal(KIND, FORMAT, None, &contents))
    }

    /// The checkpoint in `folder`, if there is one. `difference` says how a stored experiment differs from that of `scene`.
    pub fn load(
        folder: &Path,
        scene: &Scene,
        difference: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Option<Self>> {
        let path = folder.join(CHECKPOINT);
        if !path.is_file() {
            return Ok(None);
        }
        let unreadable = |why| match why {
            Unreadable::Foreign => refusal(folder, "this is not a checkpoint"),
            Unreadable::Later(format) => refusal(
                folder,
                format!(
                    "this is a checkpoint of format {format}, and this version reads up to format {FORMAT}"
                ),
            ),
            Unreadable::Damaged => refusal(folder, "the checkpoint is damaged"),
        };
        let bytes =
            std::fs::read(&path).map_err(|error| refusal(folder, format!("cannot read it: {error}")))?;
        let envelope = Envelope::open(&bytes, KIND, FORMAT).map_err(unreadable)?;
        let preamble: Preamble = envelope.value().map_err(unreadable)?;
        if let Some(difference) = difference(&preamble.experiment) {
            return Err(refusal(
                folder,
                format!("the checkpoint is of a different experiment: {difference}"),
            ));
        }
        if envelope.format == 1 {
            let old: format_1::CheckpointV1 = envelope.value().map_err(unreadable)?;
            return old.migrate(scene).map(Some).map_err(|misfit| refusal(folder, misfit));
        }
        let Contents { experiment, physical, log, marks, build, .. } =
            envelope.value().map_err(unreadable)?;
        // The envelope's hash has ruled out damage, so a cache that cannot be read only has another layout.
        let cache = if build == BUILD {
            envelope.value::<CacheOnly>().ok().and_then(|only| only.cache)
        } else {
            None
        };
        Ok(Some(Self {
            experiment,
            snapshot: Snapshot::new(physical, cache),
            log,
            marks,
            rejected: Vec::new(),
        }))
    }

    /// The experiment of the checkpoint in `folder`, if there is one that can be read.
    pub fn experiment_in(folder: &Path) -> Option<String> {
        let path = Some(folder.join(CHECKPOINT)).filter(|path| path.is_file())?;
        let bytes = std::fs::read(path).ok()?;
        let preamble: Preamble = Envelope::open(&bytes, KIND, FORMAT).ok()?.value().ok()?;
        Some(preamble.experiment)
    }

    /// Where the append-only file `name` ended, if the run had it.
    pub fn mark(&self, name: &str) -> Option<Mark> {
        self.marks.iter().find(|(own, _)| own == name).map(|&(_, mark)| mark)
    }
}
