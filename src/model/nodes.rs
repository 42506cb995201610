//! The blocks of three DOFs that a model is made of. Most are points, but a block may also hold angles, or a direction.

use super::Pose;
use crate::math::{Vec3, at_node};

/// A director that is shorter than this fraction of its rest length has been let go.
const COLLAPSED: f64 = 1e-6;

/// Every DOF is in m, so that one norm serves them all. Only points have weight, momentum and a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum BlockKind {
    /// The displacement of a point.
    Point,
    /// This many angles, each times a lever. The block's other DOFs stay zero.
    Scalars(u8),
    /// The change of a [`Director`], which is this vector at rest.
    Director(Vec3),
}

impl BlockKind {
    pub fn is_point(self) -> bool {
        self == Self::Point
    }

    /// How many of its DOFs forces can move.
    pub fn unknowns(self) -> usize {
        match self {
            Self::Point => 3,
            Self::Scalars(count) => count.into(),
            Self::Director(_) => 0,
        }
    }
}

/// A vector that turns with a pin. Terms know no time, so this is how one learns how far a clamp has turned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Director {
    pub block: u32,
    /// In m.
    pub rest: Vec3,
}

impl Director {
    /// `None` once its pin has let go, which collapses it.
    pub fn at(&self, displacement: &[f64]) -> Option<Vec3> {
        let turned = self.rest + at_node(displacement, self.block as usize);
        (turned.norm_squared() >= COLLAPSED.powi(2) * self.rest.norm_squared()).then_some(turned)
    }
}

/// The nodes at rest. A node is a block of any kind.
#[derive(Clone, Default)]
pub struct Nodes {
    /// A block that is no point has the place of a point beside it.
    pub rest: Vec<Vec3>,
    /// In m: how far each node can move before it flattens an element.
    pub clearances: Vec<f64>,
    pub kinds: Vec<BlockKind>,
}

impl Nodes {
    pub fn of_points(rest: Vec<Vec3>, clearances: Vec<f64>) -> Self {
        Self { kinds: vec![BlockKind::Point; rest.len()], rest, clearances }
    }

    /// Returns the number of the new node.
    pub fn push(&mut self, kind: BlockKind, rest: Vec3, clearance: f64) -> u32 {
        self.mark_points();
        self.kinds.push(kind);
        self.rest.push(rest);
        self.clearances.push(clearance);
        self.rest.len() as u32 - 1
    }

    /// Makes points of the last nodes, which were given a place and no kind.
    pub fn mark_points(&mut self) {
        self.kinds.resize(self.rest.len(), BlockKind::Point);
    }

    pub fn is_point(&self, node: usize) -> bool {
        self.kinds[node].is_point()
    }

    pub fn points(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.rest.len()).filter(|&node| self.is_point(node))
    }

    /// Those of these `nodes` that are points.
    pub fn points_among<'a>(&'a self, nodes: &'a [u32]) -> impl Iterator<Item = usize> + Clone + 'a {
        nodes.iter().map(|&node| node as usize).filter(|&node| self.is_point(node))
    }

    /// Where each point is at `displacement`.
    pub fn positions(&self, displacement: &[f64]) -> Vec<Vec3> {
        self.points().map(|node| self.rest[node] + at_node(displacement, node)).collect()
    }

    pub fn directors(&self) -> impl Iterator<Item = Director> {
        (0..).zip(&self.kinds).filter_map(|(block, kind)| match *kind {
            BlockKind::Director(rest) => Some(Director { block, rest }),
            _ => None,
        })
    }

    /// The displacement and the velocity that a pin with this `pose` gives to `node`.
    pub fn carried(&self, node: usize, pose: &Pose) -> (Vec3, Vec3) {
        match self.kinds[node] {
            BlockKind::Point => pose.carry(self.rest[node]),
            BlockKind::Scalars(_) => Default::default(),
            BlockKind::Director(rest) => pose.turn(rest),
        }
    }
}
