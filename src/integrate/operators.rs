//! M, K, D and f, for an integrator that works with them itself.

use super::System;
use crate::error::{Error, Result, SolveFailure};
use crate::linalg::{BlockMatrix, SparseMatrix};
use crate::math::dense;
use crate::model::{Forces, Jacobian, Side, State, Structure};
use crate::solver::Weights;

/// The fraction of a step over which a pin's velocity is differenced.
const INSTANT: f64 = 1e-4;

/// `matrix` as it leaves the crate, with each node renumbered to its entry of `numbers`.
pub fn sparse_matrix(matrix: &BlockMatrix, numbers: &[u32]) -> Result<SparseMatrix> {
    SparseMatrix::new(matrix, numbers).map_err(|size| {
        let cause =
            format!("a term couples {size} DOFs to one another, which is too many to list as entries");
        Error::new("the stiffness matrix", cause)
    })
}

/// Vectors and matrices here are in the order of a [`State`], and have the rows and the columns of pinned DOFs too.
/// With K = −∂f/∂u and D = −∂f/∂v, both exact, a small change of the state changes f by −K δu − D δv.
impl System {
    /// 1 for each free DOF, and 0 for each that a pin holds.
    pub fn free(&self) -> &[f64] {
        &self.model.free
    }

    /// The nodes in the order of their mesh files, which is that of a [`Simulation`](crate::Simulation)'s vectors.
    pub fn file_order(&self) -> &[u32] {
        &self.model.file_order
    }

    /// Gives the pinned DOFs of an `acceleration` that of their pins at `time`, so that a scheme can advance them as it
    /// does the free ones. Under a consistent mass matrix the free DOFs beside them recoil.
    pub fn apply_pin_accelerations(&self, time: f64, acceleration: &mut [f64]) {
        self.require_full(acceleration);
        if self.model.pins.iter().all(|pin| pin.motion.is_still()) {
            return;
        }
        // Velocities are exact, and steps end on keys. So a one-sided difference of second order, into the step, serves.
        let side = self.side(time);
        let instant = INSTANT * if side == Side::Before { -self.step_length } else { self.step_length };
        let [now, next, last] = [0.0, 1.0, 2.0].map(|count| {
            let mut state = State { time: time + count * instant, ..State::at_rest(acceleration.len()) };
            self.model.apply_pins(&mut state, side);
            state.velocity
        });
        let slope = |dof: usize| (2.0 * (next[dof] - now[dof]) - 0.5 * (last[dof] - now[dof])) / instant;
        self.model.constrain(acceleration, &slope);
    }

    /// Fills `forces` with f at `state`, in N: those of the bodies, of gravity and of the other loads.
    pub fn forces(&mut self, state: &State, forces: &mut Vec<f64>) {
        let Forces { elastic, viscous, applied, .. } = self.evaluated(state).1;
        forces.resize(elastic.len(), 0.0);
        dense::assign(forces, [elastic, viscous, applied], |[elastic, viscous, applied]| {
            elastic + viscous + applied
        });
    }

    /// The potential energy at `state`, in J: what is stored, and the potential of gravity and of the other loads that
    /// do not follow the motion. Those forces are minus its gradient.
    pub fn energy(&mut self, state: &State) -> f64 {
        let stored = self.evaluated(state).1.elastic_energy;
        stored + self.model.loads.dead_potential(self.evaluated_at.kinematics())
    }

    /// Fills `out` with M `x`.
    pub fn mass_product(&self, x: &[f64], out: &mut Vec<f64>) {
        self.require_full(x);
        out.resize(x.len(), 0.0);
        self.model.mass.apply(1.0, x, out);
    }

    /// Fills `out` with (`stiffness` · K + `damping` · D) `x` at `state`, with no matrix.
    pub fn jacobian_product(
        &mut self,
        state: &State,
        stiffness: f64,
        damping: f64,
        x: &[f64],
        out: &mut Vec<f64>,
    ) {
        self.require_full(x);
        self.linearize_at(state);
        out.resize(x.len(), 0.0);
        self.model.multiply(self.evaluated_at.kinematics(), Jacobian { stiffness, damping }, x, out);
    }

    /// Overwrites the right-hand side `x` with the solution of (M + `velocity_weight` · D + `position_weight` · K) x = b
    /// at `state`, to `solver.tolerance`. It is solved on the free DOFs, and is zero on the others.
    ///
    /// `position_weight` must be positive. The factor is kept for later calls with weights like these.
    pub fn shifted_solve(
        &mut self,
        state: &State,
        position_weight: f64,
        velocity_weight: f64,
        x: &mut [f64],
    ) -> Result<(), SolveFailure> {
        assert!(position_weight > 0.0, "position_weight must be positive, but it is {position_weight}");
        self.require_full(x);
        self.linearize_at(state);
        let weights = Weights { position: position_weight, velocity: velocity_weight };
        let rhs: Vec<f64> =
            x.iter().zip(&self.model.free).map(|(b, free)| free * b / position_weight).collect();
        let series = self.next_solve();
        self.solvers.linearize(self.evaluated_at.kinematics(), weights, false)?.solve(series, &rhs, x)
    }

    /// M, in kg.
    pub fn mass_matrix(&self) -> SparseMatrix {
        sparse_matrix(&self.assembled_mass(), &self.own_numbers()).expect("M has no dense part")
    }

    /// K at `state`, in N/m. It fails only if a `bulk` modulus makes it dense over thousands of nodes.
    pub fn stiffness_matrix(&mut self, state: &State) -> Result<SparseMatrix> {
        sparse_matrix(&self.assembled(state, Jacobian::STIFFNESS), &self.own_numbers())
    }

    /// D at `state`, in N·s/m.
    pub fn damping_matrix(&mut self, state: &State) -> SparseMatrix {
        sparse_matrix(&self.assembled(state, Jacobian::DAMPING), &self.own_numbers())
            .expect("D has no dense part")
    }

    pub(crate) fn assembled_mass(&self) -> BlockMatrix {
        let mut matrix = BlockMatrix::new(self.model.graph().clone());
        self.model.mass.add_to(1.0, 0, &mut matrix);
        matrix
    }

    pub(crate) fn assembled(&mut self, state: &State, jacobian: Jacobian) -> BlockMatrix {
        self.linearize_at(state);
        let at = self.evaluated_at.kinematics();
        let mut matrix = self.model.new_matrix(at);
        for term in self.model.all_terms().filter(|term| !(self.is_replaced)(*term)) {
            term.add_matrix(at, jacobian, Structure::Exact, &mut matrix);
        }
        matrix
    }

    /// Makes `evaluated_at` hold `state`, with its load factors and its active set.
    fn linearize_at(&mut self, state: &State) {
        self.evaluated(state);
        self.evaluated_at.velocity.copy_from_slice(&state.velocity);
    }

    fn own_numbers(&self) -> Vec<u32> {
        (0..self.model.nodes.rest.len() as u32).collect()
    }

    fn require_full(&self, x: &[f64]) {
        assert_eq!(x.len(), self.model.dofs(), "a vector must have three entries for each node");
    }
}
