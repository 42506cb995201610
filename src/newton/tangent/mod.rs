//! The approximate inverse of a stage's matrix: what it is made of, and how it copes with a matrix
//! that cannot be factorised.

mod amendment;
mod blend;
mod contact;

use super::convergence::DiagonalNorms;
use super::floating::Floating;
use super::renewal::Renewal;
use super::warp::Warp;
use super::{Counts, LinearMethod, SolveFailure, Weights};
use crate::contact::Key;
use crate::linear::{Analysis, Cholesky, ConjugateGradient, Indefinite, LinearSolver, ScalarFactor};
use crate::math::dense;
use crate::model::{Kinematics, Model, State, StoredState, Structure};
use crate::sparse::BlockMatrix;
use amendment::Amendment;
use blend::Blend;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A single-precision factor is dropped if a solve with it is wrong by more than this, in energy norm.
const WORST_SINGLE_ERROR: f64 = 0.1;

/// The same for one that is rounded to 16 bits, which must not cost iterations.
const WORST_ROUNDED_ERROR: f64 = 0.03;

/// Shares of the diagonal to add when even a semidefinite matrix is singular to working precision,
/// as it is for a free steel body at a step of minutes.
const DIAGONAL_SHIFTS: [f64; 4] = [1e-15, 1e-13, 1e-10, 1e-6];

/// An equilibrium's matrix gets a multiple of the mass, as this share of its diagonal, so that a mechanism
/// can be factorised. The residual gets none, so the answer is unchanged.
const STATIC_INERTIA: f64 = 1e-12;

/// What a tangent is made again from, to the bit.
#[derive(Deserialize, Serialize)]
pub struct SavedTangent {
    #[serde(with = "StoredState")]
    factorized_at: State,
    coupled: Vec<Key>,
    weights: [Weights; 2],
    single_precision: bool,
    is_unrounded: bool,
    is_shifted: bool,
    blend: Option<Blend>,
    residual_goal: f64,
    renewal: Renewal,
    counts: Counts,
}

pub struct Tangent {
    model: Arc<Model>,
    method: LinearMethod,
    matrix: BlockMatrix,
    /// The pairs in contact that the matrix has room for, and its symbolic factorisation if there are any.
    coupled: Vec<Key>,
    analysis: Option<Arc<Analysis>>,
    amendment: Option<Amendment>,
    solver: Box<dyn LinearSolver>,
    single_precision: bool,
    /// Whether it has given up rounding its factor.
    is_unrounded: bool,
    /// Whether a solve has shown its matrix to be indefinite, so that it was projected and shifted.
    is_shifted: bool,
    /// Only where the model has bonds.
    pub blend: Option<Blend>,
    /// Where the factor was made. It has no nodes before the first.
    factorized_at: State,
    warp: Warp,
    /// Those of the stage, and those that the factor was made for.
    weights: Weights,
    factorized_weights: Weights,
    /// The reciprocal of the matrix's diagonal on the free unknowns.
    compliances: Vec<f64>,
    diagonal_norms: DiagonalNorms,
    pub floating: Floating,
    /// See [`LinearSolver::solve`].
    pub residual_goal: f64,
    pub renewal: Renewal,
    pub counts: Counts,
}

impl Tangent {
    pub fn new(model: &Arc<Model>, method: LinearMethod) -> Self {
        let method = method.settled_for(model);
        let kept = method == LinearMethod::Auto;
        let solver: Box<dyn LinearSolver> = match method {
            LinearMethod::Auto => Box::new(Cholesky::rounded(model.analysis().clone())),
            LinearMethod::Cholesky => Box::new(Cholesky::<f64>::new(model.analysis().clone())),
            LinearMethod::Cg => Box::new(ConjugateGradient::new(&model.mobility, false)),
            LinearMethod::Multigrid => Box::new(ConjugateGradient::new(&model.mobility, true)),
            LinearMethod::Projective => Box::new(ScalarFactor::default()),
        };
        Self {
            matrix: model.new_matrix(),
            coupled: Vec::new(),
            analysis: None,
            amendment: model.forceful_contact().map(Amendment::new),
            single_precision: kept,
            is_unrounded: false,
            is_shifted: false,
            blend: model.terms.iter().any(|term| term.is_of_bonds()).then(Blend::default),
            factorized_at: State::default(),
            warp: Warp::new(model),
            weights: Weights::STATIC,
            factorized_weights: Weights::STATIC,
            compliances: vec![0.0; model.unknowns()],
            diagonal_norms: DiagonalNorms::default(),
            renewal: match method {
                LinearMethod::Auto => Renewal::when_it_pays(model),
                LinearMethod::Projective => Renewal::never(),
                LinearMethod::Multigrid => Renewal::for_multigrid(),
                _ => Renewal::always(),
            },
            floating: Floating::new(model),
            residual_goal: f64::INFINITY,
            counts: Counts::default(),
            model: model.clone(),
            method,
            solver,
        }
    }

    pub fn save(&self) -> SavedTangent {
        SavedTangent {
            factorized_at: self.factorized_at.clone(),
            coupled: self.coupled.clone(),
            weights: [self.factorized_weights, self.weights],
            single_precision: self.single_precision,
            is_unrounded: self.is_unrounded,
            is_shifted: self.is_shifted,
            blend: self.blend,
            residual_goal: self.residual_goal,
            renewal: self.renewal.clone(),
            counts: self.counts,
        }
    }

    /// For a new tangent.
    pub fn restore(&mut self, saved: SavedTangent) {
        if !saved.coupled.is_empty() {
            self.couple(saved.coupled);
        }
        self.is_unrounded = saved.is_unrounded && self.solver.stop_rounding();
        if self.single_precision && !saved.single_precision {
            self.use_double_precision();
        }
        (self.weights, self.blend) =
            (saved.weights[0], saved.blend.map(|blend| Blend { next: blend.share, ..blend }));
        let is_rebuilt = saved.factorized_at.displacement.is_empty()
            || (self.renew(saved.factorized_at.kinematics()).is_ok()
                && (!saved.is_shifted || self.make_definite().is_ok()));
        (self.weights, self.residual_goal, self.renewal, self.counts) =
            (saved.weights[1], saved.residual_goal, saved.renewal, saved.counts);
        self.blend = saved.blend;
        if !is_rebuilt {
            self.renewal.expire();
        }
    }

    fn use_double_precision(&mut self) {
        self.single_precision = false;
        self.solver =
            Box::new(Cholesky::<f64>::new(self.analysis.as_ref().unwrap_or(self.model.analysis()).clone()));
    }

    pub fn is_worth_a_last_solve(&self) -> bool {
        self.method != LinearMethod::Cg
    }

    fn is_direct(&self) -> bool {
        !matches!(self.method, LinearMethod::Cg | LinearMethod::Multigrid)
    }

    pub fn compliances(&self) -> &[f64] {
        &self.compliances
    }

    pub fn diagonal_norms(&self) -> DiagonalNorms {
        self.diagonal_norms
    }

    pub fn begin_stage(&mut self, weights: Weights) {
        self.renewal.begin_stage();
        self.floating.begin_stage(weights.is_static());
        let is_steady = std::mem::replace(&mut self.weights, weights) == weights;
        if !weights.is_near(self.factorized_weights) {
            self.renewal.expire();
        } else if is_steady && weights != self.factorized_weights {
            self.renewal.count_misfit();
        }
    }

    /// Gets ready to solve near `at`, by turning the kept factor or else by making a new one.
    pub fn follow(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        self.heed_contacts(at);
        if self.renewal.is_due() {
            return self.renew(at);
        }
        self.turn_to(at.displacement);
        Ok(())
    }

    pub fn turn_to(&mut self, displacement: &[f64]) {
        if self.method != LinearMethod::Projective {
            self.warp.follow(&self.model, displacement);
        }
        self.amendment
            .iter_mut()
            .for_each(|amendment| amendment.is_needed |= !amendment.factorized.is_empty());
    }

    /// Factorises the matrix at `at`: the exact one if it is definite, or else its projection.
    pub fn renew(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        self.renewal.renewed();
        if self.method == LinearMethod::Projective {
            return self.renew_projective(at);
        }
        (self.factorized_weights, self.is_shifted) = (self.weights, false);
        self.solver.place(&self.model.nodes.rest, at.displacement);
        at.displacement.clone_into(&mut self.factorized_at.displacement);
        at.velocity.clone_into(&mut self.factorized_at.velocity);
        at.load_factors.clone_into(&mut self.factorized_at.load_factors);
        self.factorized_at.plastic.clone_from(at.plastic);
        self.factorized_at.touch.clone_from(at.touch);
        self.warp.reset(&self.model, at.displacement);
        let couplings = self.couplings(at);
        if let Some(amendment) = &mut self.amendment {
            (amendment.present, amendment.factorized, amendment.is_needed) =
                (couplings.clone(), couplings, false);
        }
        if self.single_precision {
            if self.factorize_exact_or_projected(at).is_ok() && self.is_precise_enough() {
                return Ok(());
            }
            self.use_double_precision();
        }
        self.factorize_exact_or_projected(at).or_else(|Indefinite| self.factorize_shifted())
    }

    /// Only the scales of the matrix follow the motion. The factor is made once for each length of step.
    fn renew_projective(&mut self, at: Kinematics) -> Result<(), SolveFailure> {
        if std::mem::replace(&mut self.factorized_weights, self.weights) != self.weights {
            let matrix = self.model.projective_matrix(&self.model.constraints(), self.weights.velocity);
            let factor = ScalarFactor::new(&matrix, &self.model.free, true);
            self.solver = Box::new(factor.map_err(|Indefinite| SolveFailure::Singular)?);
            self.counts.factorizations += 1;
        }
        self.assemble(at, Structure::Symmetric);
        Ok(())
    }

    /// Overwrites `x` with H⁻¹x, and says whether the linear solve converged.
    pub fn solve(&mut self, at: Kinematics, x: &mut [f64]) -> Result<bool, SolveFailure> {
        if self.solve_amended(at, x)? {
            return Ok(true);
        }
        self.floating.balance(x);
        // Conjugate gradients find out that a matrix is indefinite only as they solve with it.
        let rhs = if self.is_direct() { Vec::new() } else { x.to_vec() };
        let mut outcome = self.solve_once(x);
        if outcome.is_err() {
            self.make_definite()?;
            x.copy_from_slice(&rhs);
            outcome = self.solve_once(x);
        }
        self.floating.hold(x);
        outcome.map_err(|Indefinite| SolveFailure::Singular)
    }

    /// Projects and shifts the matrix, at the point and for the weights that it was made for.
    fn make_definite(&mut self) -> Result<(), SolveFailure> {
        let weights = std::mem::replace(&mut self.weights, self.factorized_weights);
        self.assemble(self.factorized_at.clone().kinematics(), Structure::Semidefinite);
        (self.weights, self.is_shifted) = (weights, true);
        self.factorize_shifted()
    }

    fn solve_once(&mut self, x: &mut [f64]) -> Result<bool, Indefinite> {
        if self.method == LinearMethod::Projective {
            self.model.pinned.iter().for_each(|&unknown| x[unknown] = 0.0);
        }
        let solved = self.warp.around(x, |x| self.solver.solve(&self.matrix, x, self.residual_goal))?;
        self.counts.linear_iterations += solved.iterations as u64;
        Ok(solved.converged)
    }

    fn assemble(&mut self, at: Kinematics, structure: Structure) {
        self.make_room(at);
        let model = &self.model;
        model.assemble(at, self.weights.jacobian(), structure, &mut self.matrix);
        let inertia = if self.weights.is_static() {
            STATIC_INERTIA * self.matrix.diagonal().map(f64::abs).sum::<f64>() / model.total_mass
        } else {
            self.weights.inertia()
        };
        self.matrix.add_to_diagonal(inertia, &model.mass);
        self.diagonal_norms = DiagonalNorms::default();
        for (unknown, diagonal) in self.matrix.diagonal().map(f64::abs).enumerate() {
            self.compliances[unknown] = model.free[unknown] / diagonal;
            self.diagonal_norms.trace += model.free[unknown] * diagonal;
            self.diagonal_norms.over_mass += model.mobility[unknown] * diagonal * diagonal;
        }
    }

    fn factorize(&mut self) -> Result<(), Indefinite> {
        self.counts.factorizations += u64::from(self.is_direct());
        self.solver.factorize(&self.matrix)
    }

    fn factorize_exact_or_projected(&mut self, at: Kinematics) -> Result<(), Indefinite> {
        let Some(blend) = self.blend else {
            self.assemble(at, Structure::Symmetric);
            return self.factorize().or_else(|Indefinite| {
                self.assemble(at, Structure::Semidefinite);
                self.factorize()
            });
        };
        if blend.next < 1.0 {
            self.assemble(at, Structure::Symmetric);
        }
        let mut ends: Option<[Vec<f64>; 2]> = None;
        for share in blend.trials() {
            if share > 0.0 {
                let [exact, projected] = ends.get_or_insert_with(|| {
                    let exact = self.matrix.values().to_vec();
                    self.assemble(at, Structure::Semidefinite);
                    [exact, self.matrix.values().to_vec()]
                });
                self.matrix.set_between(
                    [if share < 1.0 { &exact[..] } else { &projected[..] }, &projected[..]],
                    share,
                );
            }
            self.blend = Some(Blend { share, next: share });
            if self.factorize().is_ok() {
                return Ok(());
            }
        }
        Err(Indefinite)
    }

    fn factorize_shifted(&mut self) -> Result<(), SolveFailure> {
        let diagonal: Vec<f64> = self.matrix.diagonal().collect();
        let factorized = DIAGONAL_SHIFTS.into_iter().any(|share| {
            self.matrix.add_to_diagonal(share, &diagonal);
            self.factorize().is_ok()
        });
        let failure = if self.diagonal_norms.trace.is_finite() {
            SolveFailure::Singular
        } else {
            SolveFailure::NotFinite
        };
        if factorized { Ok(()) } else { Err(failure) }
    }

    fn is_precise_enough(&mut self) -> bool {
        let mut error = self.solve_error();
        if error > WORST_ROUNDED_ERROR && self.solver.stop_rounding() {
            self.is_unrounded = true;
            error = self.factorize().map_or(f64::INFINITY, |()| self.solve_error());
        }
        error <= WORST_SINGLE_ERROR
    }

    /// The relative error of a solve for a uniform acceleration. That excites the softest modes,
    /// which are the ones that single precision loses.
    fn solve_error(&mut self) -> f64 {
        let model = self.model.clone();
        let load = &model.mass;
        let (mut response, mut residual) = (load.clone(), vec![0.0; load.len()]);
        let first = self.solve_once(&mut response);
        self.matrix.multiply_transposed(&response, &mut residual);
        dense::add_scaled(&mut residual, -1.0, load);
        let mut error = residual.clone();
        match first.and(self.solve_once(&mut error)) {
            Ok(_) => (dense::dot(&error, &residual) / dense::dot(&response, load)).sqrt(),
            Err(Indefinite) => f64::INFINITY,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::State;
    use crate::testing::box_model;

    #[test]
    fn single_precision_serves_a_stout_bar_but_not_a_slender_rod() {
        for (width, cells, single) in [(0.2, 5, true), (0.002, 100, false)] {
            let model = Arc::new(box_model([1.0, width, width], [cells, 1, 1], |solid| solid));
            let mut tangent = Tangent::new(&model, LinearMethod::Auto);
            tangent.begin_stage(Weights { position: 1.0, velocity: 1.0 });
            tangent.renew(State::at_rest(model.unknowns()).kinematics()).unwrap();
            assert_eq!(tangent.single_precision, single);
            assert!(tangent.solve_error() < WORST_SINGLE_ERROR);
        }
    }
}
