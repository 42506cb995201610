//! The rotations of free parts, at steps so long that only round-off would decide them.
//!
//! Only inertia resists such a rotation, and from ω_max h ≈ 1e6 on that is lost in the round-off of the stiffness. But
//! internal forces have no net moment, so the rotation follows from the balance of angular momentum alone. It is
//! set by that before each update, and left out of every solve, as [the translations](super::null_space) are.

use crate::math::{self, Mat3, Vec3, add_at_node, at_node};
use crate::model::Model;
use crate::solver::Candidate;
use nalgebra::Matrix3;
use std::sync::Arc;

/// Rotations are set apart once the stage's inertia is below this fraction of its stiffness, about (ω_max h)⁻².
const NEGLIGIBLE_INERTIA: f64 = 1e-11;

/// Loads that strain a part by more than this resist its rotation themselves, and are coupled to its shape.
const NEGLIGIBLE_STRAIN: f64 = 1e-8;

/// In rad: a smaller turn is round-off.
const LEAST_TURN: f64 = 1e-14;

/// In rad: below this, θ × r is a rotation to round-off.
const INFINITESIMAL_TURN: f64 = 1e-8;

/// A connected part that no pin holds.
struct FreePart {
    nodes: Vec<usize>,
    /// Whether its strains are linearised, so that its rotations are infinitesimal ones of the rest shape.
    is_linearised: bool,
    /// Σ m r rᵀ about its centre of mass, and the inverse of the tensor of inertia that this gives.
    spread: Matrix3<f64>,
    inverse_inertia: Matrix3<f64>,
}

pub struct FreeRotations {
    model: Arc<Model>,
    /// Those whose rotations are set apart in this stage.
    parts: Vec<FreePart>,
    /// r, from each node's centre of mass to it, and M r.
    arms: Vec<f64>,
    moments: Vec<f64>,
}

impl FreeRotations {
    pub fn new(model: &Arc<Model>) -> Self {
        Self { model: model.clone(), parts: Vec::new(), arms: Vec::new(), moments: Vec::new() }
    }

    pub fn clear(&mut self) {
        self.parts.clear();
    }

    /// Picks the parts whose rotations are lost in a stage with these `loads`, whose matrix has `inertia` · M.
    pub fn select(&mut self, inertia: f64, loads: &[f64]) {
        let model = &*self.model;
        if inertia * model.mass.total() * model.element_size.powi(2)
            >= NEGLIGIBLE_INERTIA * model.energy_scale()
        {
            return;
        }
        let [linearised, finite] = [true, false].map(|is_linearised| elastic_nodes(model, is_linearised));
        for nodes in model.components() {
            let nodes: Vec<usize> = nodes.iter().map(|&node| node as usize).collect();
            let [is_linearised, is_finite] =
                [&linearised, &finite].map(|own| nodes.iter().any(|&node| own[node]));
            if is_linearised != is_finite && is_free_and_unstrained(model, &nodes, loads) {
                let unmeasured = Matrix3::zeros();
                self.parts.push(FreePart {
                    nodes,
                    is_linearised,
                    spread: unmeasured,
                    inverse_inertia: unmeasured,
                });
            }
        }
    }

    /// Turns each part of an `iterate` until the moment of its inertial forces balances that of its loads. Returns
    /// whether any has turned, which leaves the iterate to be evaluated again.
    pub fn align(&mut self, inertia: f64, iterate: &mut Candidate) -> bool {
        if self.parts.is_empty() {
            return false;
        }
        let Candidate { increment, state, forces, .. } = iterate;
        self.measure(&state.displacement);
        let mut excess = forces.applied.clone();
        self.model.mass.add_product(-inertia, increment, &mut excess);
        let mut has_turned = false;
        for part in &self.parts {
            let excess = outer_sum(&part.nodes, &excess, &self.arms) / inertia;
            let moment = Vec3::new(excess.m32 - excess.m23, excess.m13 - excess.m31, excess.m21 - excess.m12);
            let angle = part.inverse_inertia * moment;
            let turn = match angle.norm() {
                ..LEAST_TURN => continue,
                // A finite rotation solves the orthogonal Procrustes problem.
                INFINITESIMAL_TURN.. if !part.is_linearised => {
                    nearest_rotation(part.spread + excess) - Matrix3::identity()
                }
                _ => angle.cross_matrix(),
            };
            for &node in &part.nodes {
                let moved = turn * at_node(&self.arms, node);
                add_at_node(increment, node, moved);
                add_at_node(&mut state.displacement, node, moved);
            }
            has_turned = true;
        }
        self.measure(&state.displacement);
        has_turned
    }

    /// Takes the arms and the inertia of each part at `displacement`.
    fn measure(&mut self, displacement: &[f64]) {
        let model = &*self.model;
        self.arms = vec![0.0; model.dofs()];
        self.moments.resize(model.dofs(), 0.0);
        for FreePart { nodes, is_linearised, .. } in &self.parts {
            let moved = |node| if *is_linearised { Vec3::zeros() } else { at_node(displacement, node) };
            // Offsets from a node keep the digits that a long fall would take from positions.
            let offset = |node: usize| {
                model.nodes.rest[node] - model.nodes.rest[nodes[0]] + (moved(node) - moved(nodes[0]))
            };
            let center = per_mass(model, nodes, &|node| offset(node) * model.mass.row_sums()[3 * node]);
            for &node in nodes {
                add_at_node(&mut self.arms, node, offset(node) - center);
            }
        }
        model.mass.apply(1.0, &self.arms, &mut self.moments);
        for part in &mut self.parts {
            part.spread = outer_sum(&part.nodes, &self.moments, &self.arms);
            // Points in a line have no inertia about it, so every axis gets a trace more.
            let inertia = Matrix3::from_diagonal_element((1.0 + 1e-13) * part.spread.trace()) - part.spread;
            part.inverse_inertia = inertia.try_inverse().unwrap_or_default();
        }
    }

    /// Takes the net moment off the `forces` on each part, in proportion to inertia.
    pub fn balance(&self, forces: &mut [f64]) {
        self.project(forces, &self.arms, &self.moments);
    }

    /// Takes from `motion` the rotation that carries each part's angular momentum.
    pub fn remove_from(&self, motion: &mut [f64]) {
        self.project(motion, &self.moments, &self.arms);
    }

    /// x −= θ × `along`, with θ = I⁻¹ Σ `levers` × x.
    fn project(&self, x: &mut [f64], levers: &[f64], along: &[f64]) {
        for FreePart { nodes, inverse_inertia, .. } in &self.parts {
            let moment: Vec3 = nodes.iter().map(|&node| at_node(levers, node).cross(&at_node(x, node))).sum();
            let angle = inverse_inertia * moment;
            for &node in nodes {
                add_at_node(x, node, -angle.cross(&at_node(along, node)));
            }
        }
    }
}

/// For each node, whether it has an elastic term whose strains are linearised; or else one whose strains are not.
fn elastic_nodes(model: &Model, is_linearised: bool) -> Vec<bool> {
    let mut is_held = vec![false; model.nodes.rest.len()];
    for term in &model.terms {
        if !term.info().is_dissipative() && term.info().is_linearised == is_linearised {
            term.stencils(&mut |nodes| nodes.iter().for_each(|&node| is_held[node as usize] = true));
        }
    }
    is_held
}

/// Whether these `nodes` are all points that no pin holds, and their `loads` do little but make them fall.
fn is_free_and_unstrained(model: &Model, nodes: &[usize], loads: &[f64]) -> bool {
    let fall = per_mass(model, nodes, &|node| at_node(loads, node));
    let leverage = |&node: &usize| {
        let straining = at_node(loads, node) - fall * model.mass.row_sums()[3 * node];
        straining.norm() * (model.nodes.rest[node] - model.nodes.rest[nodes[0]]).norm()
    };
    nodes.iter().all(|&node| model.nodes.is_point(node) && at_node(&model.free, node).min() == 1.0)
        && nodes.iter().map(leverage).sum::<f64>() <= NEGLIGIBLE_STRAIN * model.energy_scale()
}

/// Σ `value` / Σ m over `nodes`.
fn per_mass(model: &Model, nodes: &[usize], value: &dyn Fn(usize) -> Vec3) -> Vec3 {
    let mass: f64 = nodes.iter().map(|&node| model.mass.row_sums()[3 * node]).sum();
    nodes.iter().map(|&node| value(node)).sum::<Vec3>() / mass
}

/// Σ a bᵀ over `nodes`.
fn outer_sum(nodes: &[usize], a: &[f64], b: &[f64]) -> Matrix3<f64> {
    nodes.iter().map(|&node| at_node(a, node) * at_node(b, node).transpose()).sum()
}

fn nearest_rotation(matrix: Matrix3<f64>) -> Matrix3<f64> {
    let rotation = math::nearest_rotation(Mat3::from_fn(|i, j| matrix[(i, j)] / matrix.norm()));
    Matrix3::from_fn(|i, j| rotation.0[i][j])
}
