//! What a session runs: bodies, or a linkage.

use super::command::Spot;
use super::packet::{Packet, PaneShape};
use crate::config::{Coloring, Spec};
use crate::math::Vec3;
use crate::sim::Carried;
use serde_json::Value;

/// How the page wants it drawn.
#[derive(Clone, Copy)]
pub struct Look {
    pub color: Coloring,
    pub is_wireframe: bool,
}

/// A pane's run, as it is handed on to other settings.
pub struct CarriedPane {
    pub run: Carried,
    /// In J: the potential of gravity, counted from the very start.
    pub potential: f64,
}

/// What a world hands on, pane by pane. It is empty where the run must start again.
#[derive(Default)]
pub struct Handover(pub Vec<CarriedPane>);

impl Handover {
    /// A pane that is new starts as a copy of the first.
    pub fn for_pane(&self, pane: usize) -> Option<&CarriedPane> {
        self.0.get(pane).or(self.0.first())
    }
}

pub trait World {
    /// Takes a step and returns its length in seconds, unless nothing can move.
    fn advance(&mut self) -> Option<f64>;

    fn time(&self) -> f64;

    /// Adds the points of each pane to a frame, and returns what to say of that pane, with its shape.
    fn draw(&mut self, look: Look, frame: &mut Packet) -> Vec<(Value, PaneShape)>;

    fn grab(&mut self, spot: Spot);

    fn drag(&mut self, offset: Vec3);

    fn release(&mut self);

    fn poke(&mut self, _spot: Spot, _direction: Vec3) {}

    /// The error says why a length cannot change so.
    fn resize(&mut self, _length: usize, _factor: f64) -> Result<(), String> {
        Err("Only a linkage has lengths to change.".to_owned())
    }

    fn handover(&self) -> Handover {
        Handover::default()
    }

    /// The present shape of the first pane, as OBJ.
    fn bake(&self) -> String;

    /// Puts into an experiment what has been changed by hand.
    fn amend(&self, _spec: &mut Spec) {}
}
