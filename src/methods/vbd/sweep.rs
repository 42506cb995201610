//! One sweep of coloured Gauss-Seidel over backward Euler's incremental potential.

use super::lagged::LaggedTerms;
use crate::error::SolveFailure;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::{Jacobian, Model, NodalKernel, NodalResponse, State};
use nalgebra::Matrix3;
use std::sync::Arc;

/// Free nodes of which no two share a stencil, and the terms that act on them.
struct NodeColour {
    nodes: Vec<u32>,
    kernels: Vec<NodalKernel>,
}

pub struct NodeSweeps {
    pub model: Arc<Model>,
    colours: Vec<NodeColour>,
    lagged: LaggedTerms,
    responses: Vec<NodalResponse>,
}

impl NodeSweeps {
    pub fn new(model: &Arc<Model>) -> Self {
        let terms = || model.terms.iter().chain(model.loads.terms());
        let colour = |nodes: Vec<u32>| NodeColour {
            kernels: terms().filter_map(|term| term.at_nodes(&nodes)).collect(),
            nodes,
        };
        let is_free = |node: usize| at_node(&model.free, node) != Vec3::zeros();
        Self {
            colours: model.graph().node_colours(is_free).into_iter().map(colour).collect(),
            lagged: LaggedTerms::new(
                model,
                terms().filter(|term| term.at_nodes(&[]).is_none()).cloned().collect(),
            ),
            responses: Vec::new(),
            model: model.clone(),
        }
    }

    /// Moves each node of `stage` by its own Newton step, in a substep of `dt`. `increment` is how far the nodes are from
    /// where they would coast to, which is h² a.
    pub fn sweep(&mut self, stage: &mut State, increment: &mut [f64], dt: f64) -> Result<(), SolveFailure> {
        let Self { model, colours, lagged, responses } = self;
        let (jacobian, inertia) = (Jacobian { stiffness: 1.0, damping: dt.recip() }, (dt * dt).recip());
        lagged.update(model, stage.kinematics(), jacobian);
        for NodeColour { nodes, kernels } in colours {
            responses.clear();
            responses.extend(nodes.iter().map(|&node| lagged.response(node as usize)));
            for kernel in kernels {
                kernel(stage.kinematics(), jacobian, responses);
            }
            for (node, NodalResponse { mut force, block }) in
                nodes.iter().map(|&node| node as usize).zip(responses.iter().copied())
            {
                let mut own_inertia = 0.0;
                for (other, mass) in model.mass.row(node) {
                    force -= at_node(increment, other) * (inertia * mass);
                    if other == node {
                        own_inertia = inertia * mass;
                    }
                }
                let step = newton_step(force, block, own_inertia, at_node(&model.free, node))
                    .ok_or(SolveFailure::NotFinite)?;
                add_at_node(increment, node, step);
                add_at_node(&mut stage.displacement, node, step);
                add_at_node(&mut stage.velocity, node, step / dt);
            }
        }
        Ok(())
    }
}

/// Solves (`inertia` I + `block`) x = `force` along the `free` axes. `None` unless x is finite.
fn newton_step(force: Vec3, block: Matrix3<f64>, inertia: f64, free: Vec3) -> Option<Vec3> {
    let mut block = block.component_mul(&(free * free.transpose()));
    let shifted = |block: Matrix3<f64>, shift: f64| (block + Matrix3::identity() * shift).cholesky();
    // Where a negative stiffness would cancel much of the inertia, its magnitude keeps the step short and downhill.
    if shifted(block, 0.5 * inertia).is_none() {
        let mut eigen = block.try_symmetric_eigen(f64::EPSILON, 100)?;
        eigen.eigenvalues = eigen.eigenvalues.abs();
        block = eigen.recompose();
    }
    // A block of rank one, far stiffer than the inertia, leaves only its own round-off on the other axes.
    let factor = shifted(block, inertia.max(16.0 * f64::EPSILON * block.trace()))?;
    Some(factor.solve(&force.component_mul(&free)).component_mul(&free)).filter(|step| step.sum().is_finite())
}
