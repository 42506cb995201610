//! A second guess for the first step of a body that starts inside out.
//!
//! Its incremental potential has many minima, and most are knots. At a large step the lowest is near the rest shape.

use super::{Newton, Stage, StageSolver};
use crate::math::{Mat3, Vec3, at_node, nearest_rotation};

/// Pinned nodes count for this many times their mass, so that they place the body.
const PIN_WEIGHT: f64 = 1e9;

impl Newton<'_> {
    /// Moves each tangled part of `current` to the rigid pose nearest to its inertial path, if that lowers the potential.
    pub fn untangle(&mut self) {
        let (model, stage) = (self.solver.model.clone(), self.stage);
        let tangled: Vec<_> =
            model.terms.iter().filter_map(|term| term.tangled_nodes(stage.start.kinematics())).collect();
        let is_tangled = |nodes: &&Vec<u32>| tangled.iter().any(|body| body.contains(&(nodes[0] as usize)));
        for nodes in model.components().iter().filter(is_tangled) {
            self.solver.aim_at_rigid_pose(stage, nodes);
            if self.try_step(f64::INFINITY) < 0.0
                && self.constraint.is_feasible(&self.solver.current.state, &self.solver.step)
            {
                std::mem::swap(&mut self.solver.current, &mut self.solver.trial);
            }
        }
    }
}

impl StageSolver {
    /// Sets `step`, by Kabsch's fit.
    fn aim_at_rigid_pose(&mut self, stage: &Stage, nodes: &[u32]) {
        let (model, mut weighted) = (&self.model, Vec::new());
        for node in nodes.iter().map(|&node| node as usize) {
            let is_held = at_node(&model.free, node) == Vec3::zeros();
            let (weight, goal) =
                if is_held { (PIN_WEIGHT, stage.targets) } else { (1.0, &stage.base.displacement[..]) };
            weighted.push((
                node,
                weight * model.mass.lumped()[3 * node],
                model.nodes.rest[node],
                at_node(goal, node),
            ));
        }
        let total: f64 = weighted.iter().map(|(_, weight, ..)| weight).sum();
        let center = weighted.iter().map(|(_, weight, rest, _)| rest * (weight / total)).sum::<Vec3>();
        let travel = weighted.iter().map(|(_, weight, _, goal)| goal * (weight / total)).sum::<Vec3>();
        let moments = weighted.iter().map(|(_, weight, rest, goal)| {
            (rest - center + goal - travel) * (rest - center).transpose() * *weight
        });
        let moment = moments.sum::<nalgebra::Matrix3<f64>>().try_normalize(0.0).unwrap_or_default();
        let turn = nearest_rotation(Mat3::from_fn(|i, j| moment[(i, j)])) - Mat3::IDENTITY;
        self.step.fill(0.0);
        for (node, _, rest, _) in weighted {
            let posed = travel + Vec3::from(turn.apply((rest - center).into()));
            for (dof, posed) in (3 * node..).zip(&posed) {
                self.step[dof] = model.free[dof] * (posed - self.current.state.displacement[dof]);
            }
        }
        self.preconditioner.null_space.remove_from(&mut self.step);
    }
}
