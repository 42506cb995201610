//! The approximate inverse of a stage's matrix H: a factor that is kept across stages, rotated with the body, and
//! either condensed onto the constraint's nodes or corrected for it. An indefinite H is projected to a semidefinite one.

mod backend;
mod blend;
mod condensation;
mod condensed;
mod condensed_part;
mod corotation;
mod correction;
mod factorize;
mod free_rotation;
mod matrix;
mod null_space;
mod policy;

pub use matrix::DiagonalNorms;

use super::{Counts, LinearMethod, Settings, Weights};
use crate::error::SolveFailure;
use crate::interrupt;
use crate::linalg::Indefinite;
use crate::model::{Kinematics, Model, State, Stencil};
use backend::{Backend, Precision, SavedBackend};
use blend::ProjectionBlend;
use condensation::Condensation;
use corotation::Corotation;
use correction::LowRankCorrection;
use matrix::StageMatrix;
use null_space::RigidNullSpace;
use policy::RefactorizationPolicy;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Under an active constraint, a factor is kept until a node has moved by this fraction of its length scale.
const FARTHEST_STRAY: f64 = 0.1;

/// A change of stiffness below this fraction of an element's costs no iteration.
const SLIGHT: f64 = 0.1;

/// What a preconditioner is made again from, to the bit.
#[derive(Clone, Deserialize, Serialize)]
pub struct SavedPreconditioner {
    #[serde(skip)]
    pub factorized_at: State,
    reserved: Vec<Stencil>,
    weights: Weights,
    factorized_weights: Weights,
    backend: SavedBackend,
    is_shifted: bool,
    #[serde(default)]
    is_condensed: bool,
    blend: Option<ProjectionBlend>,
    policy: RefactorizationPolicy,
}

pub struct Preconditioner {
    model: Arc<Model>,
    matrix: StageMatrix,
    backend: Backend,
    corotation: Corotation,
    /// Only where a constraint has forces.
    correction: Option<LowRankCorrection>,
    /// Only where that could stand in for the correction, which it does if the factor `is_condensed`.
    condensation: Option<Condensation>,
    is_condensed: bool,
    /// Only where a term wrinkles.
    pub blend: Option<ProjectionBlend>,
    pub null_space: RigidNullSpace,
    pub policy: RefactorizationPolicy,
    /// The weights of the stage.
    weights: Weights,
    /// Where the factor was made, and for which weights. The state has no nodes before the first.
    factorized_at: State,
    factorized_weights: Weights,
    /// Whether a solve has shown its matrix to be indefinite, so that it was projected and shifted.
    is_shifted: bool,
}

impl Preconditioner {
    pub fn new(model: &Arc<Model>, settings: &Settings) -> Self {
        let backend = Backend::new(model, settings);
        let wrinkles = model.terms.iter().any(|term| term.info().wrinkles);
        // A sheet has most of its nodes active, and needs a new factor in most iterations anyway.
        let can_condense =
            model.constraint_with_forces().is_some() && backend.method == LinearMethod::Auto && !wrinkles;
        Self {
            condensation: can_condense.then(|| Condensation::new(model)),
            is_condensed: false,
            matrix: StageMatrix::new(model),
            corotation: if backend.is_constant() { Corotation::none() } else { Corotation::new(model) },
            correction: model.constraint_with_forces().map(|_| LowRankCorrection::default()),
            blend: wrinkles.then(ProjectionBlend::default),
            null_space: RigidNullSpace::new(model),
            policy: backend.policy(),
            weights: Weights::STATIC,
            factorized_at: State::default(),
            factorized_weights: Weights::STATIC,
            is_shifted: false,
            model: model.clone(),
            backend,
        }
    }

    pub fn save(&self) -> SavedPreconditioner {
        SavedPreconditioner {
            factorized_at: self.factorized_at.clone(),
            reserved: self.matrix.reserved.clone(),
            weights: self.weights,
            factorized_weights: self.factorized_weights,
            backend: self.backend.save(),
            is_shifted: self.is_shifted,
            is_condensed: self.is_condensed,
            blend: self.blend,
            policy: self.policy.clone(),
        }
    }

    /// For a new preconditioner.
    pub fn restore(&mut self, saved: SavedPreconditioner) {
        if !saved.reserved.is_empty() {
            self.matrix.reserve(saved.reserved);
            self.backend.change_pattern(self.matrix.entries.graph());
        }
        self.backend.restore_precision(&saved.backend);
        self.weights = saved.factorized_weights;
        self.is_condensed = saved.is_condensed;
        self.blend = saved.blend.map(ProjectionBlend::repeated);
        let is_rebuilt = saved.factorized_at.displacement.is_empty()
            || (self.refactorize(saved.factorized_at.kinematics()).is_ok()
                && (!saved.is_shifted || self.make_definite().is_ok()));
        self.backend.restore_progress(&saved.backend);
        self.weights = saved.weights;
        self.blend = saved.blend;
        self.policy = saved.policy;
        if !is_rebuilt {
            self.policy.expire();
        }
    }

    pub fn counts(&self) -> Counts {
        self.backend.counts
    }

    pub fn matrix(&self) -> &StageMatrix {
        &self.matrix
    }

    /// See [`LinearSolver::solve`](crate::linalg::LinearSolver::solve).
    pub fn set_residual_goal(&mut self, goal: f64) {
        self.backend.residual_goal = goal;
    }

    /// Whether a solve is much cheaper than a new factor.
    pub fn is_worth_a_last_solve(&self) -> bool {
        self.backend.method != LinearMethod::Cg
    }

    /// Gives up a factor of single precision, for which a constraint may be too stiff. Returns whether it had one.
    pub fn use_double_precision(&mut self) -> bool {
        let was_single = self.backend.is_single_precision();
        self.backend.raise_precision(Precision::Double);
        self.policy.expire();
        was_single
    }

    /// Notes an update of this `length`, where the constraint allowed the `feasible` one.
    pub fn count_iteration(&mut self, length: f64, feasible: f64) {
        // A stencil in the way says nothing against a factor of the bodies.
        self.policy.count_iteration(if self.is_condensed { length / feasible } else { length });
        if self.is_condensed
            && length < feasible
            && self.condensation.as_ref().is_some_and(Condensation::is_active)
        {
            self.policy.count_overshoot();
        }
    }

    pub fn begin_stage(&mut self, weights: Weights) {
        self.policy.begin_stage();
        self.null_space.begin_stage(weights.is_static());
        let is_steady = std::mem::replace(&mut self.weights, weights) == weights;
        if !weights.is_near(self.factorized_weights) {
            self.policy.expire();
        } else if is_steady && weights != self.factorized_weights {
            self.policy.count_misfit();
        }
    }

    /// Gets ready to solve near `at`, by rotating the kept factor or else by making a new one.
    pub fn prepare(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        self.follow_constraint(at);
        if self.policy.is_due() {
            return self.refactorize(at);
        }
        self.rotate_to(at.displacement);
        Ok(())
    }

    pub fn rotate_to(&mut self, displacement: &[f64]) {
        self.corotation.follow(&self.model, displacement);
        if let Some(condensation) = &mut self.condensation {
            condensation.follow_rotations(&self.corotation);
        }
        if let Some(correction) = &mut self.correction {
            correction.is_needed |= !correction.factorized.is_empty();
        }
    }

    /// A constraint changes the matrix far faster than a body's own motion does. The factor is corrected for it, or
    /// given up.
    pub fn follow_constraint(&mut self, at: Kinematics) {
        if self.is_condensed {
            return self.follow_condensed(at);
        }
        let Some((correction, constraint)) = self.correction.as_mut().zip(self.model.constraint.as_ref())
        else {
            return;
        };
        let (earlier, length) = (&self.factorized_at, constraint.length_scale());
        let is_same = *at.active_set == earlier.active_set && at.displacement == earlier.displacement;
        correction.is_needed = !(is_same || at.active_set.is_empty() && correction.factorized.is_empty());
        let has_strayed = || {
            let mut moves = at.displacement.iter().zip(&earlier.displacement);
            moves.any(|(now, then)| (now - then).abs() > FARTHEST_STRAY * length)
        };
        if correction.is_needed && (self.backend.method != LinearMethod::Auto || has_strayed()) {
            return self.policy.expire();
        }
        correction.present = constraint.couplings(at, self.weights.jacobian());
        let slight = SLIGHT * self.model.element_stiffness(length);
        if correction.is_needed && correction.outliers(slight) > self.policy.cost() {
            self.policy.expire();
        }
    }

    /// Overwrites `x` with H⁻¹x, and says whether the linear solve converged.
    pub fn solve(&mut self, at: Kinematics, x: &mut [f64]) -> Result<bool, SolveFailure> {
        interrupt::check();
        if self.is_condensed {
            self.factorize_condensed(at)?;
        }
        if let Some(condensation) = self.condensation.as_ref().filter(|_| self.is_condensed) {
            let mut invert = |x: &mut [f64]| {
                self.backend.solve(&self.matrix.entries, x).expect("a solve with a factor cannot fail");
            };
            self.corotation.around(x, |x| condensation.solve(x, &mut invert));
            return Ok(true);
        }
        if let Some(correction) =
            self.correction.as_ref().filter(|own| own.is_needed && self.backend.is_direct())
        {
            let mut invert = |x: &mut [f64]| {
                let solved = self.corotation.around(x, |x| self.backend.solve(&self.matrix.entries, x));
                solved.expect("a solve with a factor cannot fail");
            };
            if correction.solve(x, &self.corotation, &mut invert) {
                return Ok(true);
            }
            self.refactorize(at)?;
            if self.is_condensed {
                return self.solve(at, x);
            }
        }
        self.null_space.balance(x);
        // Conjugate gradients find out that a matrix is indefinite only as they solve with it.
        let rhs = if self.backend.is_direct() { Vec::new() } else { x.to_vec() };
        let mut outcome = self.solve_rotated(x);
        if outcome.is_err() {
            self.make_definite()?;
            x.copy_from_slice(&rhs);
            outcome = self.solve_rotated(x);
        }
        self.null_space.remove_from(x);
        outcome.map_err(|Indefinite| SolveFailure::Singular)
    }

    /// out = H x, by the matrix as it was factorised, with the constraint as it is now.
    pub fn multiply(&self, at: Kinematics, x: &[f64], out: &mut [f64]) {
        self.matrix.entries.multiply_transposed(x, out);
        if self.is_condensed {
            self.add_condensed_product(at, x, out);
        } else if let Some(correction) = &self.correction {
            correction.add_product(x, &Corotation::none(), out);
        }
    }

    fn solve_rotated(&mut self, x: &mut [f64]) -> Result<bool, Indefinite> {
        self.corotation.around(x, |x| self.backend.solve(&self.matrix.entries, x))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::box_model;

    #[test]
    fn single_precision_serves_a_stout_bar_but_not_a_slender_rod() {
        for (width, cells, single) in [(0.2, 5, true), (0.002, 100, false)] {
            let model = Arc::new(box_model([1.0, width, width], [cells, 1, 1], |solid| solid));
            let mut preconditioner = Preconditioner::new(&model, &Settings::default());
            preconditioner.begin_stage(Weights { position: 1.0, velocity: 1.0 });
            preconditioner.refactorize(State::at_rest(model.dofs()).kinematics()).unwrap();
            assert_eq!(preconditioner.backend.is_single_precision(), single);
            assert!(
                preconditioner.backend.solve_error(&preconditioner.matrix.entries)
                    < backend::WORST_SINGLE_ERROR
            );
        }
    }
}
