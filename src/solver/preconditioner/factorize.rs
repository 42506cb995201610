//! Making the preconditioner's factor: of the exact matrix if that is definite, and else projected, shifted, or in more digits.

use super::Preconditioner;
use super::backend::Precision;
use crate::error::SolveFailure;
use crate::linalg::Indefinite;
use crate::model::{Kinematics, Structure};
use crate::solver::LinearMethod;

/// Fractions of the diagonal to add when even a semidefinite matrix is singular to working precision,
/// as it is for a free steel body at a step of minutes.
const DIAGONAL_SHIFTS: [f64; 4] = [1e-15, 1e-13, 1e-10, 1e-6];

impl Preconditioner {
    /// Factorises the matrix at `at`: the exact one if it is definite, or else its projection.
    pub fn refactorize(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        // Under a constraint factors come thick and fast, and each is much like the last.
        let is_checked = self.policy.was_refactorized_in_stage() && !at.active_set.is_empty();
        self.choose_condensing(at);
        self.policy.record_refactorization(self.is_condensed && !at.active_set.is_empty());
        let has_new_weights = std::mem::replace(&mut self.factorized_weights, self.weights) != self.weights;
        if self.backend.is_constant() {
            // The tolerances still need the diagonal of the true matrix.
            self.assemble(at, Structure::Symmetric);
            return if has_new_weights { self.backend.rebuild_constant(self.weights) } else { Ok(()) };
        }
        self.is_shifted = false;
        self.backend.place(at.displacement);
        self.factorized_at.copy_kinematics(at);
        self.corotation.reset(at.displacement);
        if let Some((correction, constraint)) = self.correction.as_mut().zip(self.model.constraint.as_ref()) {
            let couplings = || constraint.couplings(at, self.weights.jacobian());
            correction.reset(if self.is_condensed { Vec::new() } else { couplings() });
        }
        if self.backend.is_single_precision() {
            if self.factorize_exact_or_projected(at).is_ok()
                && (!self.backend.is_single_precision()
                    || is_checked
                    || self.backend.is_precise_enough(&self.matrix.entries))
            {
                return Ok(());
            }
            self.backend.raise_precision(Precision::Double);
        }
        self.factorize_exact_or_projected(at).or_else(|Indefinite| self.factorize_shifted())
    }

    /// Projects and shifts the matrix, at the point and for the weights that it was made for.
    pub(super) fn make_definite(&mut self) -> Result<(), SolveFailure> {
        let weights = std::mem::replace(&mut self.weights, self.factorized_weights);
        self.assemble(self.factorized_at.clone().kinematics(), Structure::Semidefinite);
        self.weights = weights;
        self.is_shifted = true;
        self.factorize_shifted()
    }

    fn assemble(&mut self, at: Kinematics, structure: Structure) {
        if self.is_condensed {
            return self.assemble_condensed(at, structure);
        }
        self.make_room(at);
        self.matrix.assemble(at, self.weights, structure);
    }

    fn make_room(&mut self, at: Kinematics) {
        if !at.active_set.is_empty() && self.backend.method == LinearMethod::Auto {
            self.backend.raise_precision(Precision::Single);
        }
        if self.matrix.make_room(at) {
            self.backend.change_pattern(self.matrix.entries.graph());
        }
    }

    fn factorize_exact_or_projected(&mut self, at: Kinematics) -> Result<(), Indefinite> {
        let Some(blend) = self.blend else {
            self.assemble(at, Structure::Symmetric);
            return self.backend.factorize(&self.matrix.entries).or_else(|Indefinite| {
                self.assemble(at, Structure::Semidefinite);
                self.backend.factorize(&self.matrix.entries)
            });
        };
        for weight in blend.trials() {
            self.make_room(at);
            self.matrix.assemble_blend(at, self.weights, weight);
            self.blend = Some(blend.settled_at(weight));
            if self.backend.factorize(&self.matrix.entries).is_ok() {
                return Ok(());
            }
        }
        Err(Indefinite)
    }

    fn factorize_shifted(&mut self) -> Result<(), SolveFailure> {
        let diagonal: Vec<f64> = self.matrix.entries.diagonal().collect();
        for shift in DIAGONAL_SHIFTS {
            self.matrix.entries.add_to_diagonal(shift, &diagonal);
            if self.backend.factorize(&self.matrix.entries).is_ok() {
                return Ok(());
            }
        }
        let is_finite = self.matrix.diagonal_norms.trace.is_finite();
        Err(if is_finite { SolveFailure::Singular } else { SolveFailure::NotFinite })
    }
}
