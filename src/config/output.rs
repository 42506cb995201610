//! The `[output]` table.

use crate::error::Result;
use crate::input::{Count, Document, Positive, by_shape};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// The limits of the H.264 encoder.
const LONGEST_SIDE: u64 = 3840;
const LONGEST_SHORT_SIDE: u64 = 2160;
const SHORTEST_SIDE: u64 = 64;

/// What a simulation writes besides its history.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [output]")]
pub struct OutputTable {
    /// The steps between frames, which start at step 0. By default 1.
    pub every: Option<Count>,
    pub frames: Option<FrameFormat>,
    #[serde(default, deserialize_with = "read_video", skip_serializing_if = "Option::is_none")]
    video: Option<VideoKey>,
    /// The steps between checkpoints, for --resume.
    pub checkpoint: Option<Count>,
    /// Whether to write the final shape of the cloth to baked.obj, with normals and texture coordinates.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub bake: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FrameFormat {
    /// Every element with its fields, and an index for ParaView.
    Vtu,
    /// The surfaces, for Blender.
    Obj,
}

by_shape!(VideoKey, "true, or a table { size, fps, color }", { Switch(bool) if boolean, Table(Video) if table });

/// Reads `video = true` as the default table, which `experiment.toml` then shows in full.
fn read_video<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<VideoKey>, D::Error> {
    Ok(Some(match VideoKey::deserialize(deserializer)? {
        VideoKey::Switch(true) => VideoKey::Table(Video::default()),
        other => other,
    }))
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Video {
    /// The width and the height in pixels, both even.
    pub size: Vec<Count>,
    /// Pictures a second. There is one for each frame.
    pub fps: Positive,
    #[serde(skip_serializing_if = "Coloring::is_default")]
    pub color: Coloring,
}

impl Default for Video {
    fn default() -> Self {
        Self { size: vec![Count(960), Count(540)], fps: Positive(30.0), color: Coloring::Displacement }
    }
}

/// The field that colours the bodies.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Coloring {
    Displacement,
    #[serde(alias = "speed")]
    Velocity,
    /// Von Mises.
    #[serde(alias = "von_mises", alias = "von-mises")]
    Stress,
    /// The volume ratio.
    #[serde(rename = "J", alias = "j")]
    VolumeRatio,
    /// The equivalent one.
    #[serde(rename = "plastic_strain", alias = "plastic-strain")]
    PlasticStrain,
    /// The largest stretch of the edges at a node of a cloth, a strand or a network.
    Strain,
    None,
}

impl Coloring {
    fn is_default(&self) -> bool {
        *self == Self::Displacement
    }
}

impl OutputTable {
    pub fn is_empty(&self) -> bool {
        self.every.is_none()
            && self.frames.is_none()
            && self.video.is_none()
            && self.checkpoint.is_none()
            && !self.bake
    }

    /// For a study that makes a video unless it is told not to.
    pub fn default_to_video(&mut self) {
        self.video.get_or_insert_with(|| VideoKey::Table(Video::default()));
    }

    pub fn video(&self) -> Option<&Video> {
        if let Some(VideoKey::Table(video)) = &self.video { Some(video) } else { None }
    }

    pub fn validate(&self, document: &Document) -> Result<()> {
        let Some(Video { size, fps, .. }) = self.video() else { return Ok(()) };
        let is_side =
            |side: &Count| side.0.is_multiple_of(2) && (SHORTEST_SIDE..=LONGEST_SIDE).contains(&side.0);
        if size.len() != 2 || !size.iter().all(is_side) || size.iter().all(|side| side.0 > LONGEST_SHORT_SIDE)
        {
            return Err(document.error(
                "output.video.size",
                "must be [width, height] in even numbers of pixels, from 64 up to 3840 by 2160",
            ));
        }
        if !(0.1..=240.0).contains(&fps.0) {
            return Err(document.error("output.video.fps", "must be from 0.1 to 240"));
        }
        Ok(())
    }
}
