//! What is simulated: the mass matrix, force terms, loads and pins. A model does not change while it is stepped.

mod assembly;
mod constraint;
mod discrete_gradient;
mod external_force;
mod fastest_mode;
mod forces;
mod history;
mod load;
mod mass;
mod motion;
mod nodal;
mod nodes;
mod pin;
mod pin_coupling;
mod spin;
mod state;
mod term;
mod timeline;

pub use crate::linalg::Structure;
pub use assembly::Sparsity;
pub use constraint::{ActiveSet, ActiveStencils, Constraint, Coupling, Stencil, VisitBlock};
pub use discrete_gradient::{DiscreteGradient, StepEnds, add_blended_forces, work_correction};
pub use external_force::ExternalForce;
pub use fastest_mode::FastestMode;
pub use forces::Forces;
pub use history::History;
pub use load::{DeadLoad, Load, Loads};
pub use mass::Mass;
pub use motion::{Keyframe, Motion, MotionFormulas, Pose};
pub use nodal::{NodalKernel, NodalResponse, stencils_at};
pub use nodes::{BlockKind, Director, Nodes};
pub use pin::Pin;
pub use spin::SpinAxis;
pub use state::State;
pub use term::{Differentiable, Jacobian, Kinematics, Term, TermInfo, TermKind};
pub use timeline::{Ramp, Side};

use crate::formula::Formula;
use crate::math::{Mat3, dense};
use std::sync::{Arc, OnceLock};

/// A vector over the degrees of freedom (DOFs) holds the three of each node in turn: x, y and z, where that is a point.
pub struct Model {
    pub nodes: Nodes,
    pub mass: Mass,
    /// The terms of the bodies, then those of the constraint.
    pub terms: Vec<Arc<dyn Term>>,
    pub loads: Loads,
    pub pins: Vec<Pin>,
    pub constraint: Option<Arc<dyn Constraint>>,
    /// The DOFs that each pin holds, pin by pin.
    pub pinned: Vec<usize>,
    /// 1 for each free DOF, and 0 for each that is pinned or that [nothing moves](BlockKind::unknowns).
    pub free: Vec<f64>,
    /// `free` over the lumped mass.
    pub inverse_mass: Vec<f64>,
    /// The mean clearance of the points.
    pub element_size: f64,
    /// How many of the nodes are points.
    pub point_count: usize,
    /// Whether any of `terms` is dissipative.
    pub is_dissipative: bool,
    /// Whether any force but the constraint's depends on the velocity.
    pub is_viscous: bool,
    /// The nodes, in the order in which users know them. It is the model's own, until a scene sets it.
    pub file_order: Arc<[u32]>,
    sparsity: Sparsity,
    released: OnceLock<Arc<Self>>,
}

impl Model {
    pub fn new(
        mut nodes: Nodes,
        mass: Mass,
        terms: Vec<Arc<dyn Term>>,
        loads: Loads,
        mut pins: Vec<Pin>,
    ) -> Self {
        let mut free = vec![1.0; mass.lumped().len()];
        for pin in &mut pins {
            let claims = |&dof: &usize| std::mem::replace(&mut free[dof], 0.0) == 1.0;
            pin.held = pin.selected.iter().copied().filter(claims).collect();
        }
        nodes.mark_points();
        for (free, kind) in free.as_chunks_mut::<3>().0.iter_mut().zip(&nodes.kinds) {
            free[kind.unknowns()..].fill(0.0);
        }
        let point_count = nodes.points().count();
        let is_damping = |term: &Arc<dyn Term>| term.info().is_dissipative();
        let is_viscous =
            terms.iter().chain(loads.terms()).any(|term| is_damping(term) && !term.info().is_constraint);
        Self {
            element_size: nodes.points().map(|node| nodes.clearances[node]).sum::<f64>() / point_count as f64,
            point_count,
            inverse_mass: free.iter().zip(mass.lumped()).map(|(free, mass)| free / mass).collect(),
            pinned: pins.iter().flat_map(|pin| &pin.held).copied().collect(),
            is_dissipative: terms.iter().any(is_damping),
            is_viscous,
            file_order: (0..nodes.rest.len() as u32).collect(),
            nodes,
            mass,
            terms,
            loads,
            pins,
            constraint: None,
            free,
            sparsity: Sparsity::default(),
            released: OnceLock::new(),
        }
    }

    /// With a `constraint`, and the `terms` of any forces that it has.
    pub fn with_constraint(mut self, constraint: Arc<dyn Constraint>, terms: Vec<Arc<dyn Term>>) -> Self {
        self.is_dissipative |= terms.iter().any(|term| term.info().is_dissipative());
        self.terms.extend(terms);
        Self { constraint: Some(constraint), ..self }
    }

    /// With one more load, which must couple no nodes.
    pub fn with_load(&self, term: Arc<dyn Term>) -> Self {
        // The copy gets the graph, so that a later load does not build it again.
        self.graph();
        Self { sparsity: self.sparsity.clone(), ..self.rebuilt(self.loads.with(term), self.pins.clone()) }
    }

    /// With more conservative `terms`, which must couple only nodes that its own do.
    pub fn with_terms(&self, terms: Vec<Arc<dyn Term>>) -> Self {
        let mut model = self.rebuilt(self.loads.clone(), self.pins.clone());
        model.terms.extend(terms);
        Self { sparsity: self.sparsity.clone(), ..model }
    }

    fn rebuilt(&self, loads: Loads, pins: Vec<Pin>) -> Self {
        let model = Self::new(self.nodes.clone(), self.mass.clone(), self.terms.clone(), loads, pins);
        Self { constraint: self.constraint.clone(), file_order: self.file_order.clone(), ..model }
    }

    /// When the next pin lets go, which may be never.
    pub fn release_time(&self) -> f64 {
        self.pins.iter().map(|pin| pin.until).fold(f64::INFINITY, f64::min)
    }

    /// The first time after `time` at which a motion or a ramp has a key, or a pin lets go. It may be never.
    pub fn next_key(&self, time: f64) -> f64 {
        let motions = self.motions().map(|motion| motion.next_key(time));
        let ramps = self.loads.ramps().map(|ramp| ramp.next_key(time));
        let releases = self.pins.iter().map(|pin| pin.until).filter(|&until| until > time);
        motions.chain(ramps).flatten().chain(releases).fold(f64::INFINITY, f64::min)
    }

    /// The model from [`Self::release_time`] on. The pins that have let go remain, and hold nothing.
    fn released(&self) -> &Arc<Self> {
        self.released.get_or_init(|| self.without_pins_before(self.release_time().next_up()))
    }

    /// The model once the pins that let go before `time` have done so. Only the first such model is kept, since there
    /// can be one for each pin.
    pub fn released_before(self: &Arc<Self>, time: f64) -> Arc<Self> {
        if self.release_time() >= time {
            self.clone()
        } else if self.released().release_time() >= time {
            self.released().clone()
        } else {
            self.released().without_pins_before(time)
        }
    }

    fn without_pins_before(&self, time: f64) -> Arc<Self> {
        let mut pins = self.pins.clone();
        for pin in pins.iter_mut().filter(|pin| pin.until < time) {
            *pin = Pin { name: pin.name.clone(), ..Pin::fixed(Vec::new()) };
        }
        Arc::new(Self { sparsity: self.sparsity.for_other_pins(), ..self.rebuilt(self.loads.clone(), pins) })
    }

    pub fn dofs(&self) -> usize {
        self.free.len()
    }

    pub fn free_dofs(&self) -> usize {
        self.free.iter().filter(|&&free| free != 0.0).count()
    }

    pub fn has_only_points(&self) -> bool {
        self.point_count == self.nodes.rest.len()
    }

    /// In kg: what a force on `dof` is weighed against. A director has no mass of its own, and gets that of a mean point.
    pub fn mass_under_force(&self, dof: usize) -> f64 {
        match self.nodes.kinds[dof / 3] {
            BlockKind::Director(_) => self.mass.total() / self.point_count as f64,
            _ => self.mass.lumped()[dof],
        }
    }

    /// Σ f²/m over all the DOFs, pinned or not.
    pub fn strength_of(&self, forces: &[f64]) -> f64 {
        if self.has_only_points() {
            return dense::sum_of([forces, self.mass.lumped()], |[force, mass]| force * force / mass);
        }
        forces.iter().enumerate().map(|(dof, force)| force * force / self.mass_under_force(dof)).sum()
    }

    /// The constraint, unless it acts only by impulses after each step.
    pub fn constraint_with_forces(&self) -> Option<&dyn Constraint> {
        self.constraint.as_deref().filter(|constraint| constraint.has_forces())
    }

    /// The prescribed motions: those of the pins, then those of the constraint.
    pub fn motions(&self) -> impl Iterator<Item = &Motion> {
        let driven = self.constraint.iter().flat_map(|constraint| constraint.motions());
        self.pins.iter().map(|pin| &pin.motion).chain(driven)
    }

    /// The formulas of the ramps and the motions that change with time.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let ramps = self.loads.ramps().filter_map(Ramp::formula).filter(|formula| !formula.is_constant());
        ramps.chain(self.motions().flat_map(Motion::formulas))
    }

    /// The terms, and those of the loads.
    pub fn all_terms(&self) -> impl Iterator<Item = &dyn Term> {
        self.terms.iter().chain(self.loads.terms()).map(|term| &**term)
    }

    /// Whether energy can enter or leave, other than by gravity.
    pub fn exchanges_energy(&self) -> bool {
        self.is_dissipative
            || !self.loads.is_steady_gravity()
            || self.motions().any(|motion| !motion.is_still())
    }

    /// Whether any term has internal variables.
    pub fn has_history(&self) -> bool {
        self.terms.iter().any(|term| term.info().has_history)
    }

    /// Whether any term measures angles from frames that it carries along.
    pub fn has_frames(&self) -> bool {
        self.terms.iter().any(|term| term.info().has_frames)
    }

    /// Whether an equilibrium depends on the way to it, through internal variables or friction.
    pub fn is_path_dependent(&self) -> bool {
        self.has_history() || self.constraint_with_forces().is_some_and(Constraint::has_friction)
    }

    /// The forces of every term, evaluated afresh.
    pub fn forces_at(&self, state: &State) -> Forces {
        let mut forces = Forces::new(self.dofs());
        forces.evaluate(self, state.kinematics());
        forces
    }

    /// Commits the history of the step that ended at `state`. Returns what that takes from the elastic energy.
    pub fn commit(&self, state: &mut State) -> f64 {
        let dissipated: f64 = self.terms.iter().map(|term| term.commit(state)).sum();
        state.history.dissipated += dissipated;
        dissipated
    }

    /// In J: the energy that strains of order 1 would store, against which round-off is judged.
    pub fn energy_scale(&self) -> f64 {
        self.terms.iter().map(|term| term.energy_scale()).sum()
    }

    /// Roughly, in N/m, for elements with this `edge`.
    pub fn element_stiffness(&self, edge: f64) -> f64 {
        self.energy_scale() / (self.point_count as f64 * edge * edge)
    }

    /// Sets the rotation at each node whose stiffness turns with the material.
    pub fn set_nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        self.terms.iter().for_each(|term| term.nodal_rotations(displacement, rotations));
    }

    /// Puts the pinned DOFs of `state` where their pins are at its time, at their velocity.
    pub fn apply_pins(&self, state: &mut State, side: Side) {
        for pin in &self.pins {
            pin.apply(&self.nodes, &pin.motion.pose(state.time, side), state);
        }
    }

    /// The state at rest, with no load.
    pub fn unloaded(&self) -> State {
        let mut state = State {
            load_factors: vec![0.0; self.loads.count()],
            active_set: self.constraint.as_ref().map(|own| own.empty_set(0.0)).unwrap_or_default(),
            ..State::at_rest(self.dofs())
        };
        self.collapse_released_directors(&mut state);
        state
    }
}
