//! Slow loadings of a shape in random directions, solved both ways: by the linear body, and in full.

use crate::integrate::{Statics, System};
use crate::linalg::Cholesky;
use crate::math::{Random, Vec3, at_node, dense};
use crate::methods::deepwarp::{Example, Features, LinearBody, Reach, Response};
use crate::model::{Loads, Model, Ramp};
use crate::solver::{Counts, Settings};
use std::sync::Arc;

/// One loading in this many acts on a patch, and the others on the whole body as gravity does.
const PATCH_EVERY: u64 = 4;

/// The radius of a patch, as a fraction of the longest path from a pin.
const PATCH_RADIUS: f64 = 0.25;

/// The nodes that each equilibrium gives as examples.
const NODES: usize = 32;

pub struct Equilibrium {
    /// The multiple of its loading's forces.
    pub multiple: f64,
    pub applied: Vec<f64>,
    pub response: Response,
    /// The nonlinear displacement.
    pub truth: Vec<f64>,
}

pub struct RandomLoading {
    pub forces: Vec<Vec3>,
    /// In rising order. They end early where a solve fails, as it can near buckling, or an element collapses, as `stvk` does.
    pub equilibria: Vec<Equilibrium>,
    /// The work of the full solves.
    pub work: Counts,
}

impl RandomLoading {
    /// The forces of the loading with this `number`, with no equilibria yet.
    pub fn new(body: &LinearBody, number: u64, random: &mut Random) -> Self {
        let (nodes, direction) = (&body.model.nodes, random.direction());
        let far: Vec<usize> =
            (0..nodes.rest.len()).filter(|&node| body.distances[node] >= 0.7 * body.farthest).collect();
        let center = nodes.rest[far[random.below(far.len())]];
        let intensity = |rest: &Vec3| match number % PATCH_EVERY == PATCH_EVERY - 1 {
            true => (1.0 - (rest - center).norm() / (PATCH_RADIUS * body.farthest)).max(0.0),
            false => 1.0,
        };
        let forces: Vec<Vec3> = nodes
            .rest
            .iter()
            .zip(body.model.mass.nodal())
            .map(|(rest, mass)| direction * (mass * intensity(rest)))
            .collect();
        Self { forces, equilibria: Vec::new(), work: Counts::default() }
    }

    /// Finds `steps` equilibria of the linear body, until it has come to either measure of `reach`. Each step goes
    /// an equal fraction of the way, but for the first, which is `offset` times that. `factor` is that of K.
    pub fn settle_linearly(
        &mut self,
        body: &LinearBody,
        factor: &mut Cholesky<f64>,
        reach: Reach,
        steps: u64,
        offset: f64,
    ) {
        let (loads, mut response) = (
            self.forces.iter().flatten().copied().collect::<Vec<f64>>(),
            Response::at_rest(body.model.dofs()),
        );
        for step in 0..steps {
            let scale = |unit: &Response| {
                let own = body.reach(unit);
                (step as f64 + offset)
                    / steps as f64
                    / (own.rotation / reach.rotation).max(own.strain / reach.strain)
            };
            let Some(multiple) = body.settle(factor, &loads, scale, &mut response) else { return };
            let applied = loads.iter().map(|load| multiple * load).collect();
            self.equilibria.push(Equilibrium {
                multiple,
                applied,
                response: response.clone(),
                truth: Vec::new(),
            });
        }
    }

    /// Solves each equilibrium again with the nonlinear forces, and drops those from the first failure on.
    pub fn settle_in_full(&mut self, body: &LinearBody, settings: &Settings) {
        let keys = (1_u32..).zip(&self.equilibria).map(|(step, own)| [step.into(), own.multiple]);
        let model = self.model(body, Ramp::Keys([[0.0; 2]].into_iter().chain(keys).collect()));
        let (mut system, mut from, mut to) =
            (System::new(&model, settings, true), model.unloaded(), model.unloaded());
        for (step, equilibrium) in (1_u32..).zip(&mut self.equilibria) {
            let is_solved = system.step(&mut Statics, &from, &mut to, (step.into(), 1.0)).is_ok();
            if !is_solved || model.terms.iter().any(|term| term.tangled_nodes(to.kinematics()).is_some()) {
                break;
            }
            equilibrium.truth.clone_from(&to.displacement);
            std::mem::swap(&mut from, &mut to);
        }
        self.work = system.counts();
        self.equilibria.retain(|own| !own.truth.is_empty());
    }

    /// The model of the `body`, with these forces as its only load.
    pub fn model(&self, body: &LinearBody, ramp: Ramp) -> Arc<Model> {
        let (own, loads) = (&body.model, Loads::gravity(&self.forces, ramp));
        let model =
            Model::new(own.nodes.clone(), own.mass.clone(), own.terms.clone(), loads, own.pins.clone());
        model.reuse_sparsity(own);
        Arc::new(model)
    }

    pub fn add_examples(&self, body: &LinearBody, random: &mut Random, examples: &mut Vec<Example>) {
        let free: Vec<usize> = (0..body.distances.len()).filter(|&node| body.distances[node] > 0.0).collect();
        for Equilibrium { applied, response, truth, .. } in &self.equilibria {
            let (features, typical) =
                (Features::new(body, response, applied), dense::norm(truth) / (free.len() as f64).sqrt());
            let nodes = (0..NODES).map(|_| free[random.below(free.len())]);
            examples.extend(
                nodes.map(|node| Example::new(features.of_node(node), at_node(truth, node), typical)),
            );
        }
    }
}
