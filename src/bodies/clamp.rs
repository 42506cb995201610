//! How a pin with `clamp = true` reaches a body that has slopes.

use super::{BodyBuilder, Selection};
use crate::math::Vec3;
use indexmap::IndexMap;

/// What a pin holds of a body, besides its points.
#[derive(Clone)]
pub struct Clamp {
    /// The pin's place among the experiment's pins.
    pub pin: usize,
    /// The blocks that turn with the pin.
    pub directors: Vec<u32>,
    /// The DOFs that it holds at zero.
    pub scalars: Vec<usize>,
}

/// A pin with `clamp = true`. Bodies are built before pins, and need blocks for their clamps.
pub struct ClampingPin<'a> {
    pub pin: usize,
    pub selection: Selection<'a>,
    /// When it lets go, which may be never.
    pub until: f64,
}

/// The points of one body that each clamping pin selects.
pub struct ClampedPoints {
    /// For each point of the source: the pins that select it, with those that hold longest first.
    pins: Vec<Vec<usize>>,
}

impl ClampedPoints {
    /// The pin that selects all these `points` of the source. Of several, it is the first that holds longest.
    pub fn pin_of(&self, points: &[u32]) -> Option<usize> {
        let (&first, others) = points.split_first()?;
        let selects_others =
            |pin: &usize| others.iter().all(|&point| self.pins[point as usize].contains(pin));
        self.pins[first as usize].iter().copied().find(selects_others)
    }
}

impl BodyBuilder<'_> {
    /// For the body with this `name`. Its placed `points` and its `groups` go by the source's numbers.
    pub fn clamped_points(
        &self,
        name: &str,
        points: &[Vec3],
        groups: &IndexMap<String, Vec<u32>>,
    ) -> ClampedPoints {
        let mut ranked: Vec<&ClampingPin> = self.clamping_pins.iter().collect();
        ranked.sort_by(|a, b| b.until.total_cmp(&a.until));
        let mut pins = vec![Vec::new(); points.len()];
        for clamping in &ranked {
            for point in clamping.selection.of_source(name, points, groups) {
                pins[point].push(clamping.pin);
            }
        }
        ClampedPoints { pins }
    }
}
