//! What a user of the library can do with a [`Simulation`]. Nodes are in the files' order here, and anything that may
//! be parallel runs on the simulation's own threads.

use super::publication::CallerState;
use super::{Diagnostics, Energies, Simulation, Snapshot, Stop};
use crate::contact;
use crate::error::{Error, Result, SolveFailure};
use crate::integrate::{StaticSchedule, StepControl, sparse_matrix};
use crate::linalg::{BlockMatrix, SparseMatrix};
use crate::math::dense;
use crate::model::{ExternalForce, Jacobian, State, Structure};
use crate::scene::inverse;
use crate::solver::Counts;

/// A run that has left its schedule has finished within this fraction of a step of its end.
const ROUNDING_OF_END: f64 = 1e-6;

/// What a step did. The first four fields are the columns of `history.csv` that have their names.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StepReport {
    /// Its number, counted from 1.
    pub step: u64,
    /// When it ended, in s.
    pub time: f64,
    /// Its length, in s.
    pub dt: f64,
    /// The iterations of its solves.
    pub iterations: u64,
    /// The attempts that adaptive step control rejected before it.
    pub rejected: usize,
    /// The nodes that cracks added after it.
    pub new_nodes: usize,
}

impl Simulation {
    /// Takes the next step, as the experiment's `[time]` sets it. It goes on past the duration, with the same `dt` or tolerance.
    ///
    /// After a [`Stop`], go on from [`Self::set_state`] or [`Self::restore`]. A step that is interrupted counts as
    /// [given up](SolveFailure::GivenUp); [`Self::take_steps`] gives the cause.
    pub fn step(&mut self) -> Result<StepReport, Stop> {
        self.choose_dt(None);
        self.interruptibly(|run| Ok(run.advance_by(1))).unwrap_or(Err(SolveFailure::GivenUp.into()))
    }

    /// Whether it has reached the experiment's duration, where `stiffstep run` ends.
    pub fn is_finished(&self) -> bool {
        match self.stepper.control {
            StepControl::Fixed(schedule) if self.stepper.detour.is_some() && !schedule.is_endless() => {
                self.state.time >= schedule.end - ROUNDING_OF_END * schedule.dt
            }
            StepControl::Fixed(schedule) => self.steps >= schedule.steps,
            StepControl::Adaptive(adaptive) => self.state.time >= adaptive.end,
            StepControl::Static(StaticSchedule { steps: Some(steps), .. }) => self.steps >= steps,
            StepControl::Static(schedule) => self.state.time >= schedule.end && !self.statics.has_event_due(),
        }
    }

    /// In s.
    pub fn time(&self) -> f64 {
        self.state.time
    }

    /// The steps taken so far.
    pub fn steps(&self) -> u64 {
        self.steps
    }

    /// The solver's work so far.
    pub fn counts(&self) -> Counts {
        self.system.counts()
    }

    /// What `stiffstep run` would warn of before its first step.
    pub fn warnings(&self) -> &[String] {
        &self.publication().warnings
    }

    /// The number of points, which grows as bodies crack. A vector starts with x, y and z of each. With shells or rods it
    /// goes on with blocks of three that hold their angles, each times a lever, and the directions of their clamps.
    pub fn points(&self) -> usize {
        self.model().point_count
    }

    /// A vector has three entries for each of so many rows. The first are the [points](Self::points).
    pub fn rows(&self) -> usize {
        self.model().dofs() / 3
    }

    /// The rest positions of the points, in m.
    pub fn rest(&self) -> Vec<f64> {
        let rest = &self.model().nodes.rest;
        self.file_order()
            .iter()
            .take(self.points())
            .flat_map(|&node| <[f64; 3]>::from(rest[node as usize]))
            .collect()
    }

    /// u, in m from the rest positions.
    pub fn displacement(&self) -> Vec<f64> {
        self.exported(&self.state.displacement)
    }

    /// v, in m/s.
    pub fn velocity(&self) -> Vec<f64> {
        self.exported(&self.state.velocity)
    }

    /// Whether each DOF is free. The others are held by a pin, or only fill a block.
    pub fn free(&self) -> Vec<bool> {
        self.exported(&self.model().free).into_iter().map(|free| free != 0.0).collect()
    }

    /// Replaces the displacement and the velocity of the free DOFs. The pinned ones stay with their pins.
    ///
    /// The time, plastic strains, cracks, and the frames from which angles count stay too. The integrator forgets its earlier steps, and the ledger starts
    /// again: `potential`, `work` and `dissipated` of [`Self::energies`] count from here. Under `barrier` contact,
    /// surfaces that only touch are moved apart, as at the start.
    ///
    /// It fails, and changes nothing, if a vector has the wrong length, if a value, a force or the energy is not
    /// finite, if bodies overlap under `barrier`, or if an equilibrium is given a velocity.
    pub fn set_state(&mut self, displacement: &[f64], velocity: &[f64]) -> Result<()> {
        self.publication().pool.clone().install(|| {
            self.state =
                self.checked_state(displacement, velocity).map_err(|cause| Error::new("set_state", cause))?;
            // The broad phase and the scale of adaptive steps' errors are those of the old motion.
            self.prepare_system();
            if let Some(controller) = self.stepper.controller_mut() {
                controller.peaks = [0.0; 2];
            }
            self.system.step_end = self.state.time;
            self.reopen_ledger();
            Ok(())
        })
    }

    /// The present state with this motion, or why it cannot have it.
    fn checked_state(&self, displacement: &[f64], velocity: &[f64]) -> Result<State, String> {
        let model = &self.system.model;
        let mut state = State {
            displacement: self.imported_motion("displacement", displacement, &self.state.displacement)?,
            velocity: self.imported_motion("velocity", velocity, &self.state.velocity)?,
            memory: Vec::new(),
            ..self.state.clone()
        };
        if self.whole.is_static && state.velocity.iter().any(|&speed| speed != 0.0) {
            return Err("the steps of a static study are equilibria, so the velocity must be zero".to_owned());
        }
        // Coordinates whose squares overflow would leave the search for contacts no distances to compare.
        if !(model.mass.norm_squared(&state.displacement) + model.mass.norm_squared(&state.velocity))
            .is_finite()
        {
            return Err("the values are too large for the energy to be finite".to_owned());
        }
        // The faces of a fresh crack may lie as no start may, so bodies that have not moved keep their contacts.
        if state.displacement != self.state.displacement {
            state.active_set =
                model.constraint.as_ref().map(|own| own.empty_set(state.time)).unwrap_or_default();
            contact::separate_released(model, &mut state).map_err(
                |_| "a body overlaps itself, another body or an obstacle, which `barrier` cannot undo",
            )?;
            contact::find_contacts(model, self.method.info().projects_contact, &mut state);
        }
        let forces = model.forces_at(&state);
        if !(forces.elastic_energy + (0..model.dofs()).map(|dof| forces.total(dof)).sum::<f64>()).is_finite()
        {
            return Err("the energy or the forces there are not finite: an element is flat or inside out, or a bond has no length".to_owned());
        }
        Ok(state)
    }

    /// A copy of all that decides the steps to come, for [`Self::restore`].
    pub fn snapshot(&self) -> Snapshot {
        Snapshot { of_caller: Some(CallerState::of(self)), ..self.capture() }
    }

    /// Goes back, or forward, to a `snapshot`. The steps from there have the same bits as those that followed it.
    ///
    /// It may come from another simulation of the same experiment. That of another experiment is an error, and changes nothing.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<()> {
        let own = snapshot.of_caller.as_ref().filter(|own| own.experiment == self.publication().experiment);
        let own = own.ok_or_else(|| Error::new("restore", "the snapshot is of a different experiment"))?;
        self.publication().pool.clone().install(|| own.resume(self, snapshot))
    }

    /// In N: what [`Self::set_external_force`] has set, or zeros.
    pub fn external_force(&self) -> Vec<f64> {
        match self.external_load::<ExternalForce>() {
            Some(forces) => self.exported(&forces.get()),
            None => vec![0.0; self.model().dofs()],
        }
    }

    /// Loads each DOF with a force of the caller's own, in N, until it is changed. It is in the implicit solve, in
    /// [`Self::forces`] and in the ledger's `work`. On a pinned DOF it goes into the reaction.
    ///
    /// It fails, and changes nothing, if the vector has the wrong length or a value that is not finite.
    pub fn set_external_force(&mut self, forces: &[f64]) -> Result<()> {
        let forces = self.imported("force", forces).map_err(|cause| Error::new("external_force", cause))?;
        let is_same = match self.external_load::<ExternalForce>() {
            Some(present) => *present.get() == forces,
            None => forces.iter().all(|&force| force == 0.0),
        };
        if !is_same {
            self.publication().pool.clone().install(|| self.apply_external_force(forces));
        }
        Ok(())
    }

    /// The Cauchy stress at each node, in Pa, as frames give it. It is zero in a body that has no stress tensor.
    pub fn stress(&self) -> Vec<[[f64; 3]; 3]> {
        let (bodies, at) = (&self.scene().bodies, self.observation());
        let recover = || bodies.iter().flat_map(|body| body.nodal_stresses(at)).collect();
        let stresses: Vec<_> = self.publication().pool.install(recover);
        let points = self.file_order().iter().take(self.points());
        points.map(|&node| stresses[node as usize].symmetric_part().0).collect()
    }

    /// The row of `history.csv` for this state: each column's name and value, with the probes and the pins' forces.
    pub fn measure(&mut self) -> Vec<(String, f64)> {
        let mut diagnostics = Diagnostics::new(&self.whole, &self.publication().integrator);
        let pool = self.publication().pool.clone();
        let (run, row) = (&mut *self, &mut diagnostics);
        pool.install(move || row.measure(run));
        diagnostics.columns.into_iter().zip(diagnostics.row).collect()
    }

    /// The energy ledger, as `history.csv` gives it.
    pub fn energies(&self) -> Energies {
        self.ledger.energies
    }

    /// f in M a = f, in N: the forces of the bodies, of contact, of gravity and of the other loads.
    pub fn forces(&self) -> Vec<f64> {
        let (model, state) = (self.model(), &self.state);
        let forces = self.publication().pool.install(|| model.forces_at(state));
        self.exported(&(0..model.dofs()).map(|dof| forces.total(dof)).collect::<Vec<_>>())
    }

    /// The potential energy, in J: what bodies and contacts store, and the potential of gravity and of the other loads
    /// that do not follow the motion. Those forces are minus its gradient.
    pub fn energy(&self) -> f64 {
        let (model, state) = (self.model(), &self.state);
        self.publication().pool.install(|| {
            model.forces_at(state).elastic_energy + model.loads.dead_potential(state.kinematics())
        })
    }

    /// M, in kg.
    pub fn mass_matrix(&self) -> SparseMatrix {
        let model = self.model();
        let assemble = || {
            let mut matrix = BlockMatrix::new(model.graph().clone());
            model.mass.add_to(1.0, 0, &mut matrix);
            matrix
        };
        self.exported_matrix(&self.publication().pool.install(assemble)).expect("M has no dense part")
    }

    /// K = −∂f/∂u, in N/m. It is exact, so it may be indefinite.
    ///
    /// It fails only if a `bulk` modulus makes it dense over thousands of nodes.
    pub fn stiffness_matrix(&self) -> Result<SparseMatrix> {
        self.jacobian(Jacobian::STIFFNESS)
    }

    /// D = −∂f/∂v, in N·s/m.
    pub fn damping_matrix(&self) -> SparseMatrix {
        self.jacobian(Jacobian::DAMPING).expect("D has no dense part")
    }

    fn jacobian(&self, jacobian: Jacobian) -> Result<SparseMatrix> {
        let (model, at) = (self.model(), self.state.kinematics());
        let assemble = || {
            let mut matrix = model.new_matrix(at);
            model.assemble(at, jacobian, Structure::Exact, &mut matrix);
            matrix
        };
        self.exported_matrix(&self.publication().pool.install(assemble))
    }

    fn file_order(&self) -> &[u32] {
        &self.model().file_order
    }

    fn exported(&self, values: &[f64]) -> Vec<f64> {
        dense::gather_nodes(values, self.file_order())
    }

    fn exported_matrix(&self, matrix: &BlockMatrix) -> Result<SparseMatrix> {
        sparse_matrix(matrix, &inverse(self.file_order()))
    }

    /// The vector `name` in the model's order.
    fn imported(&self, name: &str, values: &[f64]) -> Result<Vec<f64>, String> {
        if values.len() != self.model().dofs() {
            let (given, needed, nodes) = (values.len(), self.model().dofs(), self.points());
            let others = match needed - 3 * nodes {
                0 => String::new(),
                count => format!(", and then {count} for angles and clamps"),
            };
            return Err(format!(
                "the {name} has {given} values, and needs {needed}: x, y and z of each of {nodes} nodes{others}"
            ));
        }
        if let Some(dof) = values.iter().position(|value| !value.is_finite()) {
            return Err(format!("the {name} of node {} is not finite", dof / 3));
        }
        Ok(dense::gather_nodes(values, &inverse(self.file_order())))
    }

    /// The same, with the `present` values on its pinned DOFs.
    fn imported_motion(&self, name: &str, values: &[f64], present: &[f64]) -> Result<Vec<f64>, String> {
        let mut imported = self.imported(name, values)?;
        for dof in (0..present.len()).filter(|&dof| self.model().free[dof] == 0.0) {
            imported[dof] = present[dof];
        }
        Ok(imported)
    }
}
