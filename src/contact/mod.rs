//! Contact between surfaces and with obstacles: finding the pairs that touch, and the laws that part them.
//!
//! A [`Contact`] never changes. What a state knows of it is its [`Touch`], and forces are functions of that alone.

mod advance;
mod barrier;
mod collisions;
mod coupling;
mod crossing;
mod crowd;
mod distance;
mod friction;
mod normal;
mod obstacle;
mod overlap;
mod pair;
mod parting;
mod projection;
mod reach;
mod samples;
mod search;
mod surface;
mod tree;
mod walls;
mod wrench;

pub use barrier::{Expectation, Passage};
pub use collisions::Collisions;
pub use coupling::Coupling;
pub use friction::{Grip, Motion};
pub use obstacle::{Obstacle, Placement, Shape, tangents};
pub use overlap::Overlap;
pub use pair::{Key, Kind, Pair};
pub use parting::Parts;
pub use projection::{Impulses, Moving};
pub use search::Search;
pub use surface::{Build, Hull, Surface};
pub use walls::{Bead, Walls};
pub use wrench::Wrench;

use crate::math::{Vec3, at_node};
use serde::{Deserialize, Serialize};

/// How surfaces are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// A log barrier inside the implicit solve. Nothing ever intersects.
    Barrier,
    /// Springs on the nodes that have gone in.
    Penalty,
    /// Nodes are moved back out after each step.
    Projection,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Penalty => "penalty",
            Self::Projection => "projection",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Law {
    pub method: Method,
    /// In N/m: of a penalty spring, or the κ of the barrier at a node of mean area.
    pub stiffness: f64,
    /// Where the barrier starts. For the other methods, how far past its edges a triangle catches a node.
    pub distance: f64,
    /// Between bodies.
    pub friction: f64,
    /// The sliding speed at which smoothed friction reaches its full force.
    pub creep_speed: f64,
    pub restitution: f64,
    pub tangential_scale: f64,
    /// Whether a body meets itself.
    pub is_self_colliding: bool,
}

pub struct Contact {
    pub law: Law,
    pub surface: Surface,
    pub obstacles: Vec<Obstacle>,
}

/// The contacts of one state.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Touch {
    /// When it holds. A state that has moved on since is due for an update.
    pub time: f64,
    pub placements: Vec<Placement>,
    /// In order of their keys. Some may be apart, and bear no force.
    pub pairs: Vec<Pair>,
    /// The normal forces and tangent planes that friction takes as frozen.
    pub grips: Vec<Grip>,
    /// For each point of a body, where contact starts with that body and with anything else. Empty if all are the law's.
    reaches: Vec<[f64; 2]>,
    /// How often the barrier's stiffness has been doubled.
    pub doublings: i32,
    /// The smallest gap when its step ended, up to the law's distance.
    pub min_gap: f64,
}

/// Where everything is.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub displacement: &'a [f64],
    pub placements: &'a [Placement],
}

impl Touch {
    pub fn layout<'a>(&'a self, displacement: &'a [f64]) -> Layout<'a> {
        Layout { displacement, placements: &self.placements }
    }

    pub fn is_idle(&self) -> bool {
        self.pairs.is_empty() && self.grips.is_empty()
    }

    /// Whether both give the same forces.
    pub fn acts_like(&self, other: &Self) -> bool {
        (self.is_idle() && other.is_idle()) || self == other
    }

    /// The pairs whose nodes a matrix must couple.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.pairs.iter().map(|pair| pair.key).chain(self.grips.iter().map(|grip| grip.key))
    }
}

impl Contact {
    pub fn has_friction(&self) -> bool {
        self.law.friction > 0.0 || self.obstacles.iter().any(|obstacle| obstacle.friction > 0.0)
    }

    pub fn is_barrier(&self) -> bool {
        self.law.method == Method::Barrier
    }

    /// Lists the pairs that push at `displacement`, in a step that `began` elsewhere.
    pub fn update(&self, search: &mut Search, touch: &mut Touch, began: Layout, displacement: &[f64]) {
        if self.is_barrier() {
            self.find_pairs(search, touch, displacement, &[]);
        } else {
            self.track(search, touch, began, displacement, true);
        }
    }

    /// Lists the pairs of a state that no step has led to, and measures its smallest gap.
    pub fn find_afresh(&self, search: &mut Search, touch: &mut Touch, displacement: &[f64]) {
        let placements = touch.placements.clone();
        self.update(search, touch, Layout { displacement, placements: &placements }, displacement);
        self.end_step(search, touch, displacement);
    }

    fn position(&self, layout: Layout, point: u32) -> Vec3 {
        let rest = self.surface.rest[point as usize];
        match self.surface.node(point) {
            Some(node) => rest + at_node(layout.displacement, node),
            None => layout.placements[self.surface.owner(point) - self.surface.bodies].carry(rest),
        }
    }

    pub fn positions(&self, layout: Layout) -> Vec<Vec3> {
        (0..self.surface.rest.len() as u32).map(|point| self.position(layout, point)).collect()
    }
}

#[cfg(test)]
mod tests;
