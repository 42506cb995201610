//! Vertex block descent (VBD; Chen, Liu, Yang and Yuksel 2024): a fixed number of sweeps, in which each node takes its own
//! Newton step on backward Euler's incremental potential. It does not claim to converge, and reports its residual.

mod lagged;
mod sweep;

use super::compatibility::needs_forces;
use super::constraint::{free_mass, require_few_passes, substep_ends};
use super::{FixedEffort, KeysError, Method, MethodEntry, MethodInfo, NewMethod, SceneView};
use crate::error::SolveFailure;
use crate::input::{Count, Files};
use crate::integrate::{Integrator, System};
use crate::math::{Vec3, add_at_node, at_node, dense};
use crate::model::{Forces, Side, State, Stencil};
use crate::solver::Iterate;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::{Duration, Instant};
use sweep::NodeSweeps;

const DEFAULT_ITERATIONS: u64 = 10;

#[derive(Default, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct VbdKeys {
    /// In each substep. By default 10.
    iterations: Option<Count>,
    /// In each step. By default 1.
    substeps: Option<Count>,
}

pub fn configure(keys: VbdKeys, _: &Files) -> Result<NewMethod, KeysError> {
    let iterations = keys.iterations.map_or(DEFAULT_ITERATIONS, |given| given.0);
    let substeps = keys.substeps.map_or(1, |given| given.0);
    require_few_passes(iterations as f64 * substeps as f64)?;
    Ok(Arc::new(move || Box::new(VertexBlockDescent::new(iterations, substeps))))
}

pub struct VertexBlockDescent {
    iterations: u64,
    substeps: u64,
    sweeps: Option<NodeSweeps>,
    stage: State,
    /// How far the nodes are from where they would coast to in this substep.
    increment: Vec<f64>,
}

impl VertexBlockDescent {
    pub fn new(iterations: u64, substeps: u64) -> Self {
        Self { iterations, substeps, sweeps: None, stage: State::default(), increment: Vec::new() }
    }

    /// The iterations of `entry`, if it is this method.
    pub fn iterations_of(entry: &MethodEntry) -> Option<u64> {
        entry.info.fixed_effort.filter(|_| entry.info.sweeps_forces)?.iterations
    }

    /// Takes `stage`, which has its new time, to the first guess: the nodes coast, and a part falls freely along any axis
    /// on which nothing holds it. The paper's adaptive guess reuses the last acceleration, and that lag feeds a vibration
    /// wherever the sweeps have not converged.
    fn guess(&mut self, system: &System, dt: f64) {
        let (Self { stage, increment, .. }, model) = (self, &system.model);
        system.set_load_factors(stage);
        let mut loads = Forces::new(model.dofs());
        loads.evaluate_loads(model, stage.kinematics());
        let mut free = model.free.clone();
        if let Some(constraint) = model.constraint_with_forces() {
            for node in constraint.stencils(&stage.active_set).iter().flat_map(Stencil::nodes) {
                free[3 * node as usize..][..3].fill(0.0);
            }
        }
        increment.clear();
        increment.resize(model.dofs(), 0.0);
        for nodes in model.components() {
            let nodes = nodes.iter().map(|&node| node as usize);
            let mass: f64 = nodes.clone().map(|node| model.mass.lumped()[3 * node]).sum();
            let load: Vec3 = nodes.clone().map(|node| at_node(&loads.applied, node)).sum();
            let unheld = nodes.clone().fold(load, |load, node| load.component_mul(&at_node(&free, node)));
            for node in nodes {
                add_at_node(increment, node, unheld * (dt * dt / mass));
            }
        }
        let mut pins = State { time: stage.time, ..State::at_rest(model.dofs()) };
        model.apply_pins(&mut pins, Side::After);
        dense::add_scaled(&mut stage.displacement, dt, &stage.velocity);
        for &dof in &model.pinned {
            increment[dof] = pins.displacement[dof] - stage.displacement[dof];
        }
        dense::add_scaled(&mut stage.displacement, 1.0, increment);
        dense::add_scaled(&mut stage.velocity, dt.recip(), increment);
    }

    /// Finds the contacts of `stage`, from those that the step began with.
    fn find_contacts(&mut self, system: &mut System, from: &State) {
        let stage = &mut self.stage;
        stage.active_set.clone_from(&from.active_set);
        if let Some(active_set) =
            system.constraint.linearized_set_at(stage, stage.time, system.side(stage.time))
        {
            stage.active_set = active_set;
        }
    }

    /// The root of Σ r²/m, for the residual r = M a − f of `stage`.
    fn imbalance(&self, system: &mut System, dt: f64) -> f64 {
        let (model, Forces { elastic, viscous, applied, .. }) = system.evaluated(&self.stage);
        let mut inertial = vec![0.0; model.dofs()];
        model.mass.apply((dt * dt).recip(), &self.increment, &mut inertial);
        let inputs = [&inertial, elastic, viscous, applied, &model.inverse_mass].map(Vec::as_slice);
        dense::sum_of(inputs, |[inertial, elastic, viscous, applied, inverse_mass]| {
            (inertial - applied - elastic - viscous).powi(2) * inverse_mass
        })
        .sqrt()
    }

    /// Sweeps one substep. If the system's log is empty, it gets each iterate, with the time that the sweeps alone took.
    fn iterate(&mut self, system: &mut System, from: &State, dt: f64) -> Result<(), SolveFailure> {
        let is_logged = system.log.as_ref().is_some_and(Vec::is_empty);
        let mut elapsed = Duration::ZERO;
        self.find_contacts(system, from);
        for iteration in 0..=self.iterations {
            if iteration > 0 {
                let began = Instant::now();
                self.sweeps.take_if(|own| !Arc::ptr_eq(&own.model, &system.model));
                let sweeps = self.sweeps.get_or_insert_with(|| NodeSweeps::new(&system.model));
                sweeps.sweep(&mut self.stage, &mut self.increment, dt)?;
                system.own_counts.newton_iterations += 1;
                self.find_contacts(system, from);
                elapsed += began.elapsed();
            }
            if is_logged {
                let (residual, seconds) = (self.imbalance(system, dt), elapsed.as_secs_f64());
                let iterate = Iterate { residual, seconds, linear_iterations: 0, factorizations: 0 };
                system.log.get_or_insert_default().push(iterate);
            }
        }
        Ok(())
    }
}

impl Integrator for VertexBlockDescent {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let substep = dt / self.substeps as f64;
        self.stage.copy_motion_from(from);
        for time in substep_ends(from.time, to.time, self.substeps) {
            self.stage.time = time;
            self.guess(system, substep);
            self.iterate(system, from, substep)?;
            if self.substeps > 1 {
                system.tally(&self.stage, substep);
            }
        }
        system.account.residual = self.imbalance(system, substep) / free_mass(&system.model).sqrt();
        to.displacement.copy_from_slice(&self.stage.displacement);
        to.velocity.copy_from_slice(&self.stage.velocity);
        Ok(())
    }

    fn end_weight(&self) -> f64 {
        1.0
    }
}

impl Method for VertexBlockDescent {
    fn refusal(&self, name: &str, scene: SceneView) -> Option<String> {
        let cause = "it moves one point at a time, and this body has angles too. Use an implicit integrator";
        scene.refuse_bodies(name, &|body| {
            needs_forces(body).or_else(|| body.has_slopes().then(|| cause.to_owned()))
        })
    }

    fn info(&self) -> MethodInfo {
        MethodInfo {
            fixed_effort: Some(FixedEffort { substeps: self.substeps, iterations: Some(self.iterations) }),
            sweeps_forces: true,
            is_opt_in: true,
            no_adaptive_steps: Some(
                "takes a fixed number of iterations, whose error no estimate of a step sees; give it a `dt`",
            ),
            no_solver: "on vbd, whose `iterations` go in a [scheme.NAME]",
            ..MethodInfo::default()
        }
    }
}
