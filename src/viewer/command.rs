//! What a page may ask for.

use crate::config::Coloring;
use serde::{Deserialize, Serialize};

/// Of any number in a command. Single precision holds no more.
const LARGEST: f64 = 1e30;

/// The settings that can be changed while bodies run.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    /// One for each pane.
    pub integrators: Vec<String>,
    pub dt: f64,
    /// A factor on that of every body.
    pub stiffness: f64,
}

/// A node as a page knows it: by where it is at rest and now, since a crack may have changed its number.
#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Spot {
    pub rest: [f64; 3],
    pub place: [f64; 3],
}

#[derive(Debug, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Command {
    /// The page has drawn its frame, and would like another.
    Ready,
    Play {
        playing: bool,
    },
    Step,
    Reset,
    Choose {
        choice: Choice,
    },
    /// The most seconds to simulate in one, or 0 for no limit.
    Pace {
        pace: f64,
    },
    Color {
        color: Coloring,
    },
    Wireframe {
        wireframe: bool,
    },
    Save,
    Bake,
    Grab(Spot),
    /// To this offset from where it grabbed.
    Drag {
        offset: [f64; 3],
    },
    Release,
    Poke {
        #[serde(flatten)]
        spot: Spot,
        direction: [f64; 3],
    },
    /// One of the lengths of a linkage.
    Resize {
        length: usize,
        factor: f64,
    },
}

impl Command {
    pub fn parse(text: &str) -> Result<Self, String> {
        let command: Self =
            serde_json::from_str(text).map_err(|error| crate::error::excerpt(&error.to_string()))?;
        let is_vector = |vector: &[f64; 3]| vector.iter().all(|part| part.abs() <= LARGEST);
        let fault = match &command {
            Self::Choose { choice } if !(1..=2).contains(&choice.integrators.len()) => {
                "there must be one integrator, or two"
            }
            Self::Choose { choice } if !(1e-12..=1e12).contains(&choice.dt) => {
                "the step must be from 1e-12 to 1e12 s"
            }
            Self::Choose { choice } if !(1e-12..=1e12).contains(&choice.stiffness) => {
                "the stiffness factor must be from 1e-12 to 1e12"
            }
            Self::Pace { pace } if !(0.0..=LARGEST).contains(pace) => "the pace must be zero or positive",
            Self::Drag { offset: vector } | Self::Poke { direction: vector, .. } if !is_vector(vector) => {
                "that is too far"
            }
            Self::Grab(spot) | Self::Poke { spot, .. }
                if !(is_vector(&spot.rest) && is_vector(&spot.place)) =>
            {
                "that is too far"
            }
            Self::Resize { factor, .. } if !(0.1..=10.0).contains(factor) => {
                "a length can change at most tenfold"
            }
            _ => return Ok(command),
        };
        Err(fault.to_owned())
    }
}
