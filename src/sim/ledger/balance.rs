//! The reactions over a step in which a pin changes its velocity in an instant.
//!
//! That takes an impulse, so no force at the end of the step stands for it. The reactions are then made to give each
//! piece its change of momentum over the step: Σ r = (Δp − ∫ f dt) / h, and the same for moments.

use super::Reactions;
use crate::math::{Vec3, at_node, dense};
use crate::model::{Forces, Model, Motion, SpinAxis, State};
use nalgebra::{Matrix6, Vector6};
use std::sync::Arc;

/// Keeps the least squares well posed along the rigid motions that the pins leave free.
const RIDGE: f64 = 1e-10;

pub struct MomentumBalance {
    pub model: Arc<Model>,
    /// The velocity at the start of the step, and the time since.
    first_velocity: Vec<f64>,
    elapsed: f64,
    /// For each piece: its first momentum and the impulses since, with their moments about its centre of mass.
    expected: Vec<Vector6<f64>>,
}

impl MomentumBalance {
    pub fn open(model: &Arc<Model>, start: &State) -> Self {
        let expected = momenta(model, start);
        Self { model: model.clone(), first_velocity: start.velocity.clone(), elapsed: 0.0, expected }
    }

    /// Has `forces`, which are those at `state`, act for `duration`. Those within a piece cancel.
    pub fn add_forces(&mut self, state: &State, forces: &Forces, duration: f64) {
        self.add(state, &|dof| duration * forces.total(dof));
        self.elapsed += duration;
    }

    /// `impulses` has one for each DOF, or none.
    pub fn add_impulses(&mut self, state: &State, impulses: &[f64]) {
        if !impulses.is_empty() {
            self.add(state, &|dof| impulses[dof]);
        }
    }

    fn add(&mut self, state: &State, impulse: &dyn Fn(usize) -> f64) {
        for (expected, own) in self.expected.iter_mut().zip(resultants(&self.model, state, impulse)) {
            *expected += own;
        }
    }

    /// Gives the nodes of keyed pins their mean inertia over the whole step, in place of that over its last part, which
    /// went from `before` to `end`.
    pub fn spread_inertia(&self, before: &State, end: &State, reactions: &mut Reactions) {
        let mut change = vec![0.0; end.velocity.len()];
        dense::assign(
            &mut change,
            [&end.velocity, &self.first_velocity, &before.velocity],
            |[last, first, before]| (last - first) / self.elapsed - (last - before) / end.last_dt,
        );
        let mut inertia = vec![0.0; change.len()];
        self.model.mass.apply(1.0, &change, &mut inertia);
        let held = self.model.pins.iter().flat_map(|pin| pin.held.iter().map(move |&dof| (pin, dof)));
        for ((pin, dof), reaction) in held.zip(&mut reactions.forces) {
            if matches!(pin.motion, Motion::Keys(_)) {
                *reaction += inertia[dof];
            }
        }
    }

    /// Changes the `reactions` at `end` as little as balances each piece that has a moving pin.
    pub fn correct(&self, end: &State, reactions: &mut Reactions) {
        let (model, pieces) = (&*self.model, self.model.components());
        let mut piece_of = vec![0; model.nodes.rest.len()];
        for (piece, nodes) in pieces.iter().enumerate() {
            nodes.iter().for_each(|&node| piece_of[node as usize] = piece);
        }
        let mut places = vec![Vec::new(); pieces.len()];
        for (place, &dof) in model.pinned.iter().enumerate() {
            places[piece_of[dof / 3]].push(place);
        }
        let mut is_moved = vec![false; pieces.len()];
        for &dof in model.pins.iter().filter(|pin| !pin.motion.is_still()).flat_map(|pin| &pin.held) {
            is_moved[piece_of[dof / 3]] = true;
        }
        let axes = model.spin_axes(&end.displacement);
        for (piece, momentum) in
            momenta(model, end).into_iter().enumerate().filter(|(piece, _)| is_moved[*piece])
        {
            let needed = (momentum - self.expected[piece]) / self.elapsed;
            let center = center_of_mass(model, end, &pieces[piece]);
            share_out(model, end, &axes, needed, center, &places[piece], &mut reactions.forces);
        }
    }
}

/// Adds to the `reactions` at these `places` the least forces that give them the resultant `needed` about `center`.
fn share_out(
    model: &Model,
    state: &State,
    axes: &[SpinAxis],
    needed: Vector6<f64>,
    center: Vec3,
    places: &[usize],
    reactions: &mut [f64],
) {
    let nodes =
        places.iter().map(|&place| model.pinned[place] / 3).filter(|&node| model.nodes.is_point(node));
    let points = nodes.map(|node| position(model, state, node));
    let count = points.clone().count() as f64;
    let middle = points.clone().sum::<Vec3>() / count;
    // Moments are about the middle of the pinned points, and over their spread, so that they are of the size of forces.
    let spread = points.map(|point| (point - middle).norm()).fold(model.element_size, f64::max);
    let unit = |place: usize| match model.pinned[place] {
        dof if model.nodes.is_point(dof / 3) => {
            resultant((position(model, state, dof / 3) - middle) / spread, Vec3::ith(dof % 3, 1.0))
        }
        dof => couple(SpinAxis::of(dof, axes) / spread),
    };
    let mut missing = resultant((center - middle) / spread, needed.fixed_rows::<3>(0).into());
    missing.fixed_rows_mut::<3>(3).axpy(spread.recip(), &needed.fixed_rows::<3>(3), 1.0);
    let mut normal = Matrix6::identity() * (RIDGE * count);
    for &place in places {
        missing -= unit(place) * reactions[place];
        normal += unit(place) * unit(place).transpose();
    }
    if let Some(factor) = normal.cholesky() {
        let multipliers = factor.solve(&missing);
        places.iter().for_each(|&place| reactions[place] += unit(place).dot(&multipliers));
    }
}

fn position(model: &Model, state: &State, node: usize) -> Vec3 {
    model.nodes.rest[node] + at_node(&state.displacement, node)
}

fn center_of_mass(model: &Model, state: &State, nodes: &[u32]) -> Vec3 {
    let weight = |&node: &u32| model.mass.row_sums()[3 * node as usize];
    let moment: Vec3 = nodes.iter().map(|node| position(model, state, *node as usize) * weight(node)).sum();
    moment / nodes.iter().map(weight).sum::<f64>()
}

/// A vector, then its moment.
fn resultant(arm: Vec3, vector: Vec3) -> Vector6<f64> {
    let moment = arm.cross(&vector);
    Vector6::new(vector.x, vector.y, vector.z, moment.x, moment.y, moment.z)
}

fn couple(moment: Vec3) -> Vector6<f64> {
    Vector6::new(0.0, 0.0, 0.0, moment.x, moment.y, moment.z)
}

/// For each piece: the sum of a nodal vector with these `entries`, and its moment about the piece's centre of mass.
fn resultants(model: &Model, state: &State, entries: &dyn Fn(usize) -> f64) -> Vec<Vector6<f64>> {
    let axes = model.spin_axes(&state.displacement);
    let of_piece = |nodes: &Vec<u32>| {
        let center = center_of_mass(model, state, nodes);
        let of_node = |node: usize| {
            if !model.nodes.is_point(node) {
                return couple(
                    (3 * node..3 * node + 3).map(|dof| SpinAxis::of(dof, &axes) * entries(dof)).sum(),
                );
            }
            resultant(
                position(model, state, node) - center,
                Vec3::from_fn(|axis, _| entries(3 * node + axis)),
            )
        };
        nodes.iter().map(|&node| of_node(node as usize)).sum()
    };
    model.components().iter().map(of_piece).collect()
}

fn momenta(model: &Model, state: &State) -> Vec<Vector6<f64>> {
    let mut momentum = vec![0.0; model.dofs()];
    model.mass.apply(1.0, &state.velocity, &mut momentum);
    resultants(model, state, &|dof| momentum[dof])
}
