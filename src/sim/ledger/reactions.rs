//! The reactions of the pins: r = M a − f on each pinned DOF.

use super::{LedgerRules, StepRecord};
use crate::math::{Vec3, at_node};
use crate::model::{Model, Motion, Pin, Side, SpinAxis, State};

/// The fraction of a step over which a formula's velocity is differenced.
const INSTANT: f64 = 1e-5;

#[derive(Clone, Default)]
pub struct Reactions {
    /// In N, for each of [`Model::pinned`]. Impulses count as their mean over the step.
    pub forces: Vec<f64>,
}

impl Reactions {
    /// The acceleration a is the mean over the step, except that a formula gives a better one to a method that can use it.
    pub(super) fn record(&mut self, step: StepRecord, rules: LedgerRules) {
        let StepRecord { model, from, to, dt, forces, account, .. } = step;
        let mean_acceleration =
            |dof: usize| if dt > 0.0 { (to.velocity[dof] - from.velocity[dof]) / dt } else { 0.0 };
        let instant = INSTANT * dt;
        self.forces.clear();
        for pin in &model.pins {
            let has_accelerated = |&dof: &usize| to.velocity[dof] != from.velocity[dof];
            let is_smooth = matches!(pin.motion, Motion::Formulas(_))
                && rules.end_weight < 1.0
                && pin.held.iter().any(has_accelerated);
            let poses = is_smooth
                .then(|| [to.time - instant, to.time].map(|time| pin.motion.pose(time, Side::Before)));
            let acceleration = |dof: usize| match poses {
                Some(poses) => {
                    let [before, after] = poses.map(|pose| model.nodes.carried(dof / 3, &pose).1[dof % 3]);
                    (after - before) / instant
                }
                None => mean_acceleration(dof),
            };
            for &dof in &pin.held {
                let inertia = if model.mass.is_diagonal() {
                    model.mass.lumped()[dof] * acceleration(dof)
                } else {
                    let row = model.mass.row(dof / 3).map(|(node, mass)| match 3 * node + dof % 3 {
                        other if pin.held.binary_search(&other).is_ok() => mass * acceleration(other),
                        other => mass * mean_acceleration(other),
                    });
                    row.sum()
                };
                let impulse = account.impulses.on_nodes.get(dof).map_or(0.0, |impulse| impulse / dt);
                self.forces.push(inertia - forces.total(dof) - impulse);
            }
        }
    }

    /// In N: the force of each pin of `model`.
    pub fn totals<'a>(&'a self, model: &'a Model) -> impl Iterator<Item = Vec3> + 'a {
        let mut forces = self.forces.iter();
        model.pins.iter().map(move |pin| {
            let on_points =
                pin.held.iter().zip(&mut forces).filter(|(dof, _)| model.nodes.is_point(*dof / 3));
            on_points.map(|(dof, &force)| Vec3::ith(dof % 3, force)).sum()
        })
    }

    /// Each pin's force in N, and its moment in N·m about the pin's centre, which moves with the pin.
    pub fn resultants(&self, model: &Model, state: &State) -> Vec<[Vec3; 2]> {
        let (mut reactions, axes) = (self.forces.iter().copied(), model.spin_axes(&state.displacement));
        let of_pin = |pin: &Pin| {
            let carried = pin.motion.pose(state.time, Side::After).carry(pin.center).0;
            let [mut force, mut moment] = [Vec3::zeros(); 2];
            for (&dof, reaction) in pin.held.iter().zip(&mut reactions) {
                if model.nodes.is_point(dof / 3) {
                    let arm = (model.nodes.rest[dof / 3] - pin.center)
                        + (at_node(&state.displacement, dof / 3) - carried);
                    let push = Vec3::ith(dof % 3, reaction);
                    force += push;
                    moment += arm.cross(&push);
                } else {
                    moment += SpinAxis::of(dof, &axes) * reaction;
                }
            }
            [force, moment]
        };
        model.pins.iter().map(of_pin).collect()
    }

    /// After a crack, the first copy of each node keeps the reaction. `sources` are the nodes' numbers `before` it.
    pub fn renumber(&mut self, before: &Model, after: &Model, sources: &[u32]) {
        let mut by_dof = vec![0.0; before.dofs()];
        for (&dof, &reaction) in before.pinned.iter().zip(&self.forces) {
            by_dof[dof] = reaction;
        }
        let inherited = |&dof: &usize| std::mem::take(&mut by_dof[3 * sources[dof / 3] as usize + dof % 3]);
        self.forces = after.pinned.iter().map(inherited).collect();
    }
}
