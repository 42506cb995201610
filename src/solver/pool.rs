//! The solvers of one run. Most schemes need one, but step doubling and tableaux with different diagonal
//! entries go back and forth between matrices, and each of those is worth its own kept factor.

use super::preconditioner::SavedPreconditioner;
use super::{Counts, LinearMethod, Predictor, Settings, StageSolver, Weights};
use crate::model::{Model, State};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

const MOST_SOLVERS: usize = 3;

/// Weights that take turns share a solver only within this factor, since its misfit would be paid at every step.
const SHARED_IN_TURN: f64 = 1.25;

/// All that a solver carries from one stage to the next.
#[derive(Clone, Deserialize, Serialize)]
struct SavedSolver {
    preconditioner: SavedPreconditioner,
    predictors: BTreeMap<usize, Predictor>,
    last_energy: f64,
    counts: Counts,
    served: Option<Weights>,
}

/// What the solvers have learned, from which a run goes on with the same bits.
#[derive(Clone, Deserialize, Serialize)]
pub struct SolverCache {
    solvers: Vec<SavedSolver>,
    abandoned: Vec<Weights>,
    #[serde(default)]
    modes: Vec<Vec<f64>>,
}

impl SolverCache {
    /// Where each factor was made. They are not serialised with the rest, since only a constraint can store its set.
    pub fn states_mut(&mut self) -> impl Iterator<Item = &mut State> {
        self.solvers.iter_mut().map(|solver| &mut solver.preconditioner.factorized_at)
    }
}

pub struct SolverPool {
    model: Arc<Model>,
    settings: Settings,
    /// Each with the weights that it last served, the most recently used last.
    solvers: Vec<(StageSolver, Option<Weights>)>,
    /// The latest weights that lost their solver to others.
    abandoned: Vec<Weights>,
    /// The vectors that the latest search for modes ended with, from which the next one starts.
    pub modes: Vec<Vec<f64>>,
    /// Set by a scheme whose stages have different weights.
    pub weights_alternate: bool,
}

impl SolverPool {
    pub fn new(model: &Arc<Model>, settings: &Settings) -> Self {
        Self {
            model: model.clone(),
            settings: settings.clone(),
            solvers: Vec::new(),
            abandoned: Vec::new(),
            modes: Vec::new(),
            weights_alternate: false,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Sets up the first solver, if there is none.
    pub fn prepare(&mut self) {
        if self.solvers.is_empty() {
            self.solvers.push((StageSolver::new(&self.model, &self.settings), None));
        }
    }

    pub fn save(&self) -> SolverCache {
        let solvers = self.solvers.iter().map(|(solver, served)| SavedSolver {
            preconditioner: solver.preconditioner.save(),
            predictors: solver.predictors.clone(),
            last_energy: solver.last_energy,
            counts: solver.counts,
            served: *served,
        });
        SolverCache {
            solvers: solvers.collect(),
            abandoned: self.abandoned.clone(),
            modes: self.modes.clone(),
        }
    }

    pub fn restore(&mut self, saved: SolverCache) {
        self.solvers.clear();
        self.abandoned = saved.abandoned;
        self.modes = saved.modes;
        for SavedSolver { preconditioner, predictors, last_energy, counts, served } in saved.solvers {
            let mut solver = StageSolver {
                predictors,
                last_energy,
                counts,
                ..StageSolver::new(&self.model, &self.settings)
            };
            solver.preconditioner.restore(preconditioner);
            self.solvers.push((solver, served));
        }
    }

    pub fn serves(&self, model: &Arc<Model>) -> bool {
        Arc::ptr_eq(&self.model, model)
    }

    pub fn counts(&self) -> Counts {
        self.solvers.iter().fold(Counts::default(), |counts, (solver, _)| counts + solver.counts())
    }

    /// Another solver is made only when weights come back that have had to give theirs up.
    pub fn solver_for(&mut self, weights: Weights) -> &mut StageSolver {
        self.prepare();
        let fits = |other: Weights| {
            if self.weights_alternate {
                other.is_within(SHARED_IN_TURN, weights)
            } else {
                other.is_near(weights)
            }
        };
        let near = self.solvers.iter().rposition(|(_, served)| served.is_none_or(fits));
        let has_returned = self.abandoned.iter().copied().any(fits);
        let may_grow = self.settings.linear == LinearMethod::Auto
            && self.settings.constant_factor.is_none()
            && self.solvers.len() < MOST_SOLVERS;
        match near {
            Some(index) => self.solvers[index..].rotate_left(1),
            None if may_grow && has_returned => {
                self.abandoned.clear();
                self.solvers.push((StageSolver::new(&self.model, &self.settings), None));
            }
            None => {
                self.abandoned.splice(..0, self.solvers[0].1);
                self.abandoned.truncate(MOST_SOLVERS - 1);
                self.solvers.rotate_left(1);
            }
        }
        let (solver, served) = self.solvers.last_mut().expect("one was prepared");
        *served = Some(weights);
        solver
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::dense;
    use crate::solver::{Stage, Unconstrained};
    use crate::testing::box_model;

    /// The displacement after backward Euler steps of a spinning bar, with the pool saved and restored on the way.
    fn spin(linear: LinearMethod, restored_at: Option<usize>) -> Vec<f64> {
        let model = Arc::new(box_model([1.0, 0.3, 0.3], [12, 4, 4], |solid| solid));
        let (settings, dt) = (Settings { linear, ..Settings::default() }, 0.05);
        let (mut pool, weights) =
            (SolverPool::new(&model, &settings), Weights { position: dt * dt, velocity: dt });
        let velocity = model.nodes.rest.iter().flat_map(|rest| [-3.0 * rest.y, 3.0 * rest.x, 0.0]).collect();
        let mut state = State { velocity, ..model.unloaded() };
        for step in 0..10 {
            if restored_at == Some(step) {
                let saved = std::mem::replace(&mut pool, SolverPool::new(&model, &settings)).save();
                pool.restore(saved);
            }
            let mut base = state.clone();
            dense::add_scaled(&mut base.displacement, dt, &state.velocity);
            let stage = Stage { start: &state, base: &base, targets: &[], weights, index: 0 };
            state = pool.solver_for(weights).solve(&stage, &mut Unconstrained).unwrap().0.clone();
        }
        state.displacement
    }

    #[test]
    fn what_auto_becomes_in_a_large_model_agrees_with_newton_and_resumes_with_the_same_bits() {
        let (exact, mut found) = (spin(LinearMethod::Cholesky, None), spin(LinearMethod::Multigrid, None));
        assert!(found == spin(LinearMethod::Multigrid, Some(5)));
        dense::add_scaled(&mut found, -1.0, &exact);
        assert!(dense::max_abs(&found) < 1e-4 * dense::max_abs(&exact));
    }
}
