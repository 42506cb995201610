//! The physical part of a snapshot, as checkpoints of format 2 store it.
//!
//! Every later release must read these structs, so never rename, remove or reinterpret a field. A new one needs
//! `#[serde(default)]`. They hold no live type, and nothing that depends on how the model orders nodes or elements:
//!
//! - Nodes are numbered in [file order](crate::scene::stored_order). A nodal vector holds x, y and z of each in turn.
//! - Elements are ordered by the ascending lists of their corners' numbers, before any crack.
//! - Matrices are stored by columns. Units are SI.

use serde::{Deserialize, Serialize};

/// A run between two steps.
#[derive(Clone, Deserialize, Serialize)]
pub struct Physical {
    pub steps: u64,
    /// The length, the Newton iterations and the residual of the latest step.
    pub dt: f64,
    pub iterations: u64,
    pub residual: f64,
    /// When the next pin lets go. The pins that were due earlier have done so.
    pub release_time: f64,
    pub state: StoredState,
    pub cracks: Option<StoredCracks>,
    pub ledger: StoredLedger,
    /// The peaks so far of the method's own indicators.
    pub indicators: Vec<f64>,
    pub controller: Option<StoredController>,
    pub counts: StoredCounts,
    /// Only a run that estimates the error of its mesh has one.
    #[serde(default)]
    pub strain_peak: Option<StoredStrainPeak>,
    /// For each pin, under an implicit scheme.
    #[serde(default)]
    pub ringing: Vec<StoredRinging>,
    /// For each solid and region: its largest rotation so far in radians, if it is of small strain.
    #[serde(default)]
    pub turns: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subdivision: Option<StoredSubdivision>,
}

/// How `auto` divides its steps, and what it has divided so far.
#[derive(Clone, Copy, Default, Deserialize, Serialize)]
pub struct StoredSubdivision {
    /// The parts are 2^−`level` of a step.
    pub level: u32,
    pub calm: u32,
    pub patience: u32,
    pub is_on_trial: bool,
    pub impact_until: f64,
    pub internal_energy: f64,
    /// An index into `steps`, which counts those divided for motion, contact, flow, cracks and failures.
    pub cause: usize,
    pub steps: [u64; 5],
    pub period: Option<[f64; 2]>,
    pub ringing_loss: f64,
    pub unresolved_loss: f64,
}

/// How a pin's force has swung from step to step.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredRinging {
    pub force: [f64; 3],
    pub change: [f64; 3],
    pub reversals: u32,
    pub amplitude: f64,
    pub peak: f64,
}

/// The state so far in which the solids stored the most energy, with the cracks and the pins of its time.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredStrainPeak {
    pub energy: f64,
    pub state: StoredState,
    pub cracks: Option<StoredCracks>,
    pub release_time: f64,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct StoredState {
    pub time: f64,
    pub displacement: Vec<f64>,
    pub velocity: Vec<f64>,
    /// The integrator's nodal vectors.
    pub memory: Vec<Vec<f64>>,
    pub last_dt: f64,
    pub load_factors: Vec<f64>,
    /// For each solid and region, and each quadrature point of each of its elements in turn: the plastic tensor by
    /// rows, then the equivalent plastic strain. A linear element has one point. A quadratic one has four, in the
    /// order of the numbers of the corners that they are nearest to. A list is empty until one of its points has yielded.
    pub plastic: Vec<Vec<[f64; 10]>>,
    pub plastic_work: f64,
    /// The frames of shells and rods: each slot of the history that has any, with its values as its term lays them out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frames: Vec<(usize, Vec<f64>)>,
    pub contacts: Option<StoredContacts>,
}

/// The contact set.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredContacts {
    pub time: f64,
    pub placements: Vec<StoredPlacement>,
    pub pairs: Vec<StoredPair>,
    pub friction: Vec<StoredFriction>,
    #[serde(default)]
    pub mid_edge_loads: Vec<StoredMidEdgeLoad>,
    /// d̂ towards its own body and towards anything else, for each node of the collision mesh. It is empty if all are
    /// the law's.
    pub activation_distances: Vec<[f64; 2]>,
    /// How often the barrier's stiffness has been doubled.
    pub doublings: i32,
    /// How often the longest d̂ has been halved.
    #[serde(default)]
    pub halvings: i32,
    pub min_gap: f64,
}

/// An obstacle's rigid motion x ↦ `linear` x + `offset`, and its rate.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredPlacement {
    pub linear: [f64; 9],
    pub offset: [f64; 3],
    pub spin: [f64; 9],
    pub drift: [f64; 3],
}

/// The lagged force of other bodies on a mid-edge node, and the displacement from which its work counts.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredMidEdgeLoad {
    pub node: u32,
    pub force: [f64; 3],
    pub bulge: [f64; 3],
}

/// Two primitives of the collision mesh.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredStencil {
    pub kind: StoredStencilKind,
    /// Nodes have their own numbers, and the points of the obstacles follow them.
    pub corners: [u32; 4],
    /// Where a mesh lists a triangle more than once, which of those this is.
    pub repeat: u32,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub enum StoredStencilKind {
    /// A node, and three points of a plane.
    Plane,
    /// A node, and the centre of a sphere three times.
    Ball,
    /// A point, and the corners of a triangle.
    Face,
    /// The ends of two edges.
    Edges,
    /// A node, and three points of a cylinder's axis.
    Cylinder,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredPair {
    pub stencil: StoredStencil,
    pub activation_distance: f64,
    /// For a node that has gone through a triangle: 1 if it came from the front, and −1 from the back.
    /// For edges that have crossed, with corners a to d: the sign that (a − c) · (b − a) × (c − d) had.
    /// A hooked pair has twice its side.
    pub side: Option<f64>,
    pub expected_force: Option<f64>,
}

/// Lagged friction: a frozen normal force and tangent plane.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredFriction {
    pub stencil: StoredStencil,
    /// The weight of each corner in the relative motion.
    pub weights: [f64; 4],
    pub normal: [f64; 3],
    /// μλ.
    pub max_force: f64,
    /// ε_v.
    #[serde(rename = "creep_speed")]
    pub epsilon_v: f64,
    /// What is subtracted from the relative motion.
    pub offset: [f64; 3],
    /// The slip since it last stuck, over that at which it slides.
    #[serde(default)]
    pub anchor: [f64; 3],
    /// Whether the motion is a displacement, and not a velocity.
    pub is_static: bool,
    pub dual: Option<[f64; 3]>,
    /// How closely the frozen values follow the present ones.
    pub lag_tolerance: f64,
    pub lag_relaxation: f64,
    pub lag_last_change: f64,
    pub lag_updates: u32,
}

/// Cracks and tears.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredCracks {
    /// The uncracked node that each new node is a copy of.
    pub origins: Vec<u32>,
    /// The corners of every tetrahedron and of every triangle of cloth, in no particular order within each.
    pub tets: Vec<[u32; 4]>,
    pub triangles: Vec<[u32; 3]>,
    /// The mid-edge nodes of each tetrahedron that is quadratic, in no particular order within each.
    #[serde(default)]
    pub mid_edge_nodes: Vec<[u32; 6]>,
    /// For each tetrahedron, the number of the latest crack to pass it, negative on one side; or 0.
    pub sides: Vec<i32>,
    /// The nodes that a crack has reached and not yet split.
    pub tips: Vec<(u32, StoredTip)>,
    pub count: i32,
}

/// The plane of a crack at a node, in the rest shape.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredTip {
    pub crack: i32,
    pub normal: [f64; 3],
    pub offset: f64,
}

/// The totals of the energy ledger, and the forces with which its next step begins.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredLedger {
    pub energies: StoredEnergies,
    pub first_potential: f64,
    pub first_total: f64,
    pub first_plastic_work: f64,
    pub supplied: f64,
    pub settling: f64,
    pub available: f64,
    pub jolt: f64,
    pub load_strength: f64,
    /// Each pinned DOF, with the force of its pin.
    pub reactions: Vec<(usize, f64)>,
    /// The wrench of each obstacle's normal forces, then that of each one's friction.
    pub wrenches: [Vec<StoredWrench>; 2],
    pub obstacle_forces: Vec<[f64; 3]>,
    pub forces: StoredForces,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredEnergies {
    pub kinetic: f64,
    pub elastic: f64,
    pub contact: f64,
    pub potential: f64,
    pub work: f64,
    pub dissipated: f64,
    pub plastic_work: f64,
}

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredWrench {
    pub force: [f64; 3],
    pub moment: [f64; 3],
}

/// Nodal forces. `contact` is a part of `elastic`, and is empty where contact has no forces.
#[derive(Clone, Deserialize, Serialize)]
pub struct StoredForces {
    pub elastic: Vec<f64>,
    pub viscous: Vec<f64>,
    pub applied: Vec<f64>,
    pub contact: Vec<f64>,
    pub elastic_energy: f64,
    pub contact_energy: f64,
}

/// The controller of adaptive steps.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredController {
    pub next_dt: f64,
    /// The largest norms so far of the displacement and the velocity.
    pub peaks: [f64; 2],
}

/// The work so far.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct StoredCounts {
    pub newton_iterations: u64,
    pub linear_iterations: u64,
    pub factorizations: u64,
    pub reanalyses: u64,
    pub force_evaluations: u64,
    pub rejected_steps: u64,
    #[serde(default)]
    pub retaken_steps: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub divided_steps: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub parts: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
