//! Contact between surfaces and with obstacles: finding the pairs that touch, and the laws that part them.
//!
//! The core knows it through three interfaces. [`Contact`] is the model's [`Constraint`], and never changes. A state's
//! [`ContactSet`] lists the active pairs, and the forces are functions of that alone. A run's
//! [`StepConstraint`](crate::solver::StepConstraint), in `solver`, keeps the set up to date.
//!
//! | job | modules |
//! |---|---|
//! | geometry | `collision_mesh`, `obstacle` |
//! | collision detection | `search` (BVH), `broad_phase` (candidates), `narrow_phase`, `ccd`, `meeting`, `tracking`, `edge_tracking`, `overlap` |
//! | forces | `potential`, `mollifier`, `friction`, `friction_lag`, `mid_edge_loads`, `terms`, `wrench` |
//! | the barrier's heuristics | `activation` and `narrowing` (d̂), `barrier_stiffness` (κ), `expected_forces`, `progress`, `separation` |
//! | impulses | `projection`, `recoil`; for the constraint methods `particle_obstacles`, `surface_search`, `surface_collisions` |
//! | results | `exchange`, `pressure` |
//!
//! The symbols are those of Li et al. (2020). A pair's gap d is its distance less the minimum distance d_min of thick
//! bodies. The barrier acts below the activation distance d̂, with the stiffness κ.

mod activation;
mod barrier_stiffness;
mod broad_phase;
mod ccd;
mod collision_mesh;
mod crowding;
mod edge_tracking;
mod exchange;
mod expected_forces;
mod friction;
mod friction_lag;
mod keys;
mod meeting;
mod mid_edge_loads;
mod mollifier;
mod narrow_phase;
mod narrowing;
mod obstacle;
mod obstacle_keys;
mod overlap;
mod particle_obstacles;
mod potential;
mod pressure;
mod progress;
mod projection;
mod recoil;
mod samples;
mod search;
mod separation;
mod set;
mod solver;
mod start;
mod surface_collisions;
mod surface_search;
mod terms;
mod tracking;
mod wrench;

pub use activation::ActivationDistances;
pub use collision_mesh::{CollisionMesh, PairKey};
pub use exchange::exchanged_forces;
pub use friction::FrictionStencil;
pub use friction_lag::FrictionLag;
pub use keys::{ContactPlan, ContactTable, with_contact_of};
pub use mid_edge_loads::MidEdgeLoad;
pub use obstacle::{Obstacle, ObstacleShape};
pub use obstacle_keys::ObstacleTable;
pub use particle_obstacles::{Particle, ParticleObstacles};
pub use pressure::contact_pressures;
pub use projection::impulse_refusal;
pub use recoil::{stopping_impulses, touching_nodes};
pub use samples::sample_contacts;
pub use set::{ContactPair, ContactSet};
pub use solver::{find_contacts, step_constraint};
pub use start::{begin_contact, inherit_contacts, separate_released};
pub use surface_collisions::{MovingNodes, SurfaceCollisions};
pub use wrench::{Wrench, obstacle_work, obstacle_wrenches};

use crate::geometry::Placement;
use crate::model::{
    ActiveSet, Constraint, Coupling, Jacobian, Kinematics, Model, Motion, Side, Stencil, Structure,
    VisitBlock,
};
use broad_phase::BroadPhase;
use collision_mesh::{Configuration, Proximity};
use nalgebra::Matrix3;
use potential::PairPotential;
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::sync::Arc;

/// As fractions of the mean edge: the gap within which a pair gets room in the matrix, and within which it keeps that.
const RESERVED_WITHIN: f64 = 0.25;
const KEPT_WITHIN: f64 = 0.6;

/// How surfaces are kept apart.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "Method")]
pub enum ContactMethod {
    /// A log barrier inside the implicit solve. Nothing ever intersects.
    Barrier,
    /// Springs on the nodes, edges and faces that have gone in.
    Penalty,
    /// What has gone in is moved back out after each step.
    Projection,
}

impl ContactMethod {
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::Penalty => "penalty",
            Self::Projection => "projection",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ContactLaw {
    pub method: ContactMethod,
    /// In N/m: that of a penalty spring, or the barrier's κ at a node of mean area.
    pub stiffness: f64,
    /// d̂ in m, where the barrier starts. For the other methods, how far past its edges a triangle catches a node.
    pub distance: f64,
    /// Whether d̂ is the user's, and so is never narrowed.
    pub is_distance_given: bool,
    /// Coulomb's μ between bodies.
    pub friction: f64,
    /// ε_v in m/s: the sliding speed at which smoothed friction reaches its full force.
    pub epsilon_v: f64,
    pub restitution: f64,
    /// The fraction of its sliding velocity that a touching node keeps in each step.
    pub tangential_scale: f64,
    pub is_self_colliding: bool,
}

/// A model's non-penetration constraint.
pub struct Contact {
    pub law: ContactLaw,
    pub mesh: CollisionMesh,
    pub obstacles: Vec<Obstacle>,
    /// One for each obstacle.
    pub motions: Vec<Motion>,
}

impl Contact {
    pub fn of(model: &Model) -> Option<&Self> {
        (model.constraint.as_deref()? as &dyn Any).downcast_ref()
    }

    pub fn shared(model: &Model) -> Option<Arc<Self>> {
        (model.constraint.clone()? as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub fn is_barrier(&self) -> bool {
        self.law.method == ContactMethod::Barrier
    }

    /// Where the obstacles are at `time`.
    pub fn placements(&self, time: f64, side: Side) -> Vec<Placement> {
        self.motions.iter().map(|motion| motion.pose(time, side).placement()).collect()
    }

    /// Coulomb's μ for the pair with these corners.
    fn friction_coefficient(&self, points: [u32; 4]) -> f64 {
        self.mesh.obstacle_of(points).map_or(self.law.friction, |obstacle| self.obstacles[obstacle].friction)
    }
}

pub fn obstacle_names(model: &Model) -> impl Iterator<Item = &str> {
    Contact::of(model)
        .into_iter()
        .flat_map(|contact| &contact.obstacles)
        .map(|obstacle| obstacle.name.as_str())
}

/// Whether `model` has contact that acts only after each step.
pub fn is_projected(model: &Model) -> bool {
    Contact::of(model).is_some_and(|contact| !contact.has_forces())
}

impl Constraint for Contact {
    fn has_forces(&self) -> bool {
        self.law.method != ContactMethod::Projection
    }

    fn motions(&self) -> &[Motion] {
        &self.motions
    }

    fn empty_set(&self, time: f64) -> ActiveSet {
        ActiveSet::new(ContactSet {
            time,
            placements: self.placements(time, Side::After),
            ..ContactSet::default()
        })
    }

    fn stencils(&self, set: &ActiveSet) -> Vec<Stencil> {
        ContactSet::within(set).keys().map(|key| self.mesh.stencil(key)).collect()
    }

    fn stencils_to_reserve(&self, free: &[f64], at: Kinematics, earlier: &[Stencil]) -> Vec<Stencil> {
        let (mesh, set) = (&self.mesh, ContactSet::within(at.active_set));
        let positions = mesh.positions(set.configuration(at.displacement));
        let margin = RESERVED_WITHIN * mesh.mean_edge + self.law.distance;
        let mut keys = BroadPhase::new(mesh, free).search(self, [&positions, &positions], margin, &|_| true);
        keys.extend(set.keys());
        let earlier = earlier.iter().map(PairKey::of_stencil);
        keys.extend(earlier.filter(|&key| mesh.gap(key, &positions) < KEPT_WITHIN * mesh.mean_edge));
        keys.retain(|&key| mesh.obstacle_of(mesh.points(key)).is_none());
        keys.sort_unstable();
        keys.dedup();
        keys.into_iter().map(|key| mesh.stencil(key)).collect()
    }

    fn couplings(&self, at: Kinematics, jacobian: Jacobian) -> Vec<Coupling> {
        terms::couplings(self, at, jacobian)
    }

    fn blocks(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, visit: &mut VisitBlock) {
        terms::normal_blocks(self, at, jacobian, structure, visit);
        terms::friction_blocks(self, at, jacobian, structure, visit);
    }

    fn length_scale(&self) -> f64 {
        self.mesh.mean_edge
    }

    fn has_friction(&self) -> bool {
        self.law.friction > 0.0 || self.obstacles.iter().any(|obstacle| obstacle.friction > 0.0)
    }

    fn latent_stiffness(&self, at: Kinematics) -> Vec<(usize, Matrix3<f64>)> {
        samples::possible_springs(self, ContactSet::within(at.active_set).configuration(at.displacement))
    }
}

#[cfg(test)]
mod tests;
