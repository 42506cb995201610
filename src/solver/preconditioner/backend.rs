//! The linear solver that `solver.linear` chooses, and the precision of its factor.

use super::policy::RefactorizationPolicy;
use crate::error::SolveFailure;
use crate::linalg::{
    self, AddedSolver, BlockMatrix, Cholesky, ConjugateGradient, FaerCholesky, Graph, Indefinite,
    InverseColumns, LinearSolver, SymbolicFactor,
};
use crate::model::Model;
use crate::solver::settings::ConstantFactor;
use crate::solver::{Counts, LinearMethod, Settings, Weights};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A single-precision factor is dropped if a solve with it is wrong by more than this, in energy norm.
pub const WORST_SINGLE_ERROR: f64 = 0.1;

/// The same for one that is rounded to 16 bits, which must cost few iterations. At 4% it costs one in twenty.
const WORST_ROUNDED_ERROR: f64 = 0.06;

/// The precision of the factor. `Auto` starts with the first, and never goes back.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
pub enum Precision {
    /// Single, and stored in 16 bits where it is too large for the cache.
    Rounded,
    Single,
    Double,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct SavedBackend {
    precision: Precision,
    residual_goal: f64,
    counts: Counts,
}

pub struct Backend {
    model: Arc<Model>,
    pub method: LinearMethod,
    constant: Option<ConstantFactor>,
    /// A constant factor is missing until its weights are known.
    solver: Option<Box<dyn LinearSolver>>,
    precision: Precision,
    /// The symbolic factor of a pattern that is not the model's own.
    symbolic: Option<Arc<SymbolicFactor>>,
    pub residual_goal: f64,
    pub counts: Counts,
}

impl Backend {
    pub fn new(model: &Arc<Model>, settings: &Settings) -> Self {
        let (linear, constant) = (settings.linear, settings.constant_factor);
        let method = match constant {
            Some(_) => LinearMethod::Cholesky,
            None => linear.in_model_of(model.nodes.rest.len(), || model.symbolic_factor().entries()),
        };
        let new_solver = || -> Box<dyn LinearSolver> {
            match method {
                LinearMethod::Auto => Box::new(Cholesky::rounded(model.symbolic_factor().clone())),
                LinearMethod::Cholesky => Box::new(FaerCholesky::new(model.graph(), &model.free)),
                LinearMethod::Cg => Box::new(ConjugateGradient::new(&model.inverse_mass, false)),
                LinearMethod::Multigrid => Box::new(ConjugateGradient::new(&model.inverse_mass, true)),
                LinearMethod::Added => {
                    let new = settings.added_solver.as_ref().expect("the scene has looked it up");
                    Box::new(AddedSolver::new(new(), &model.file_order, &model.inverse_mass))
                }
            }
        };
        Self {
            solver: constant.is_none().then(new_solver),
            precision: if method == LinearMethod::Auto { Precision::Rounded } else { Precision::Double },
            symbolic: None,
            residual_goal: f64::INFINITY,
            counts: Counts::default(),
            model: model.clone(),
            method,
            constant,
        }
    }

    fn solver(&mut self) -> &mut dyn LinearSolver {
        self.solver.as_deref_mut().expect("a constant factor is built before it is used")
    }

    pub fn policy(&self) -> RefactorizationPolicy {
        match self.method {
            _ if self.is_constant() => RefactorizationPolicy::never(),
            LinearMethod::Auto => RefactorizationPolicy::when_it_pays(self.model.symbolic_factor()),
            LinearMethod::Multigrid => RefactorizationPolicy::for_multigrid(),
            LinearMethod::Cholesky | LinearMethod::Cg | LinearMethod::Added => {
                RefactorizationPolicy::always()
            }
        }
    }

    pub fn is_constant(&self) -> bool {
        self.constant.is_some()
    }

    pub fn is_direct(&self) -> bool {
        matches!(self.method, LinearMethod::Auto | LinearMethod::Cholesky)
    }

    pub fn is_single_precision(&self) -> bool {
        self.precision != Precision::Double
    }

    pub fn save(&self) -> SavedBackend {
        SavedBackend { precision: self.precision, residual_goal: self.residual_goal, counts: self.counts }
    }

    /// Before the saved factor is made again.
    pub fn restore_precision(&mut self, saved: &SavedBackend) {
        if self.method == LinearMethod::Auto && self.precision != saved.precision {
            self.set_precision(saved.precision);
        }
    }

    /// After it, since that is no work of the run.
    pub fn restore_progress(&mut self, saved: &SavedBackend) {
        self.residual_goal = saved.residual_goal;
        self.counts = saved.counts;
    }

    pub fn rebuild_constant(&mut self, weights: Weights) -> Result<(), SolveFailure> {
        if let Some(build) = self.constant {
            self.solver = Some(build(&self.model, weights).map_err(|Indefinite| SolveFailure::Singular)?);
            self.counts.factorizations += 1;
        }
        Ok(())
    }

    /// The matrices from now on are on `graph`.
    pub fn change_pattern(&mut self, graph: &Graph) {
        match self.method {
            LinearMethod::Auto => {
                self.symbolic = Some(self.model.symbolic_factor_of(graph));
                self.set_precision(self.precision.max(Precision::Single));
            }
            LinearMethod::Cholesky => {
                self.solver = Some(Box::new(FaerCholesky::new(graph, &self.model.free)))
            }
            LinearMethod::Cg | LinearMethod::Multigrid | LinearMethod::Added => return,
        }
        self.counts.reanalyses += u64::from(!std::ptr::eq(graph, &**self.model.graph()));
    }

    /// For `Auto`, which then has no factor.
    pub fn set_precision(&mut self, precision: Precision) {
        let symbolic = self.symbolic.as_ref().unwrap_or(self.model.symbolic_factor()).clone();
        self.solver = Some(match precision {
            Precision::Rounded => Box::new(Cholesky::rounded(symbolic)),
            Precision::Single => Box::new(Cholesky::<f32>::new(symbolic)),
            Precision::Double => Box::new(Cholesky::<f64>::new(symbolic)),
        });
        self.precision = precision;
    }

    /// The same, unless it has at least that `precision`.
    pub fn raise_precision(&mut self, precision: Precision) {
        if self.precision < precision {
            self.set_precision(precision);
        }
    }

    /// See [`LinearSolver::inverse_columns`].
    pub fn inverse_columns(&self, nodes: &[u32]) -> Vec<InverseColumns> {
        self.solver.as_ref().and_then(|solver| solver.inverse_columns(nodes)).expect("only `Auto` condenses")
    }

    /// Returns whether it was rounding, in which case it now has no factor.
    fn stop_rounding(&mut self) -> bool {
        let was_rounding = self.solver().stop_rounding();
        if was_rounding {
            self.precision = Precision::Single;
        }
        was_rounding
    }

    pub fn place(&mut self, displacement: &[f64]) {
        let model = self.model.clone();
        self.solver().place(&|| model.places(displacement));
    }

    pub fn factorize(&mut self, matrix: &BlockMatrix) -> Result<(), Indefinite> {
        self.counts.factorizations += u64::from(self.is_direct() || self.method == LinearMethod::Added);
        self.solver().factorize(matrix)
    }

    /// Overwrites `x` with the solution, and says whether the solve converged.
    pub fn solve(&mut self, matrix: &BlockMatrix, x: &mut [f64]) -> Result<bool, Indefinite> {
        let goal = self.residual_goal;
        let solved = self.solver().solve(matrix, x, goal)?;
        self.counts.linear_iterations += solved.iterations as u64;
        Ok(solved.converged)
    }

    /// Whether the factor of `matrix` serves, once it has given up any rounding that does not.
    pub fn is_precise_enough(&mut self, matrix: &BlockMatrix) -> bool {
        let mut error = self.solve_error(matrix);
        if error > WORST_ROUNDED_ERROR && self.stop_rounding() {
            error = self.factorize(matrix).map_or(f64::INFINITY, |()| self.solve_error(matrix));
        }
        error <= WORST_SINGLE_ERROR
    }

    /// The relative error of a solve for a uniform acceleration. That excites the softest modes,
    /// which are the ones that single precision loses.
    pub fn solve_error(&mut self, matrix: &BlockMatrix) -> f64 {
        let model = self.model.clone();
        self.counts.linear_iterations += 2;
        linalg::solve_error(self.solver(), matrix, model.mass.lumped())
    }
}
