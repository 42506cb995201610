//! Each method beside the full solve, on loadings that the network has not seen.

use super::loading::{Equilibrium, RandomLoading};
use crate::integrate::schemes::ImplicitEuler;
use crate::integrate::{Integrator, System};
use crate::linalg::{Cholesky, LinearSolver};
use crate::math::dense;
use crate::methods::deepwarp::{Correction, DeepWarp, LinearBody};
use crate::model::{Model, Ramp};
use crate::solver::Settings;
use std::f64::consts::TAU;
use std::sync::Arc;
use std::time::Instant;

pub const METHODS: [&str; 4] = ["linear", "warping", "deepwarp", "full"];

/// A sudden load is followed for this many periods, in this many steps each.
const PERIODS: u32 = 3;
const STEPS: u32 = 30;
const REFERENCE_TOLERANCE: f64 = 1e-9;

/// The errors and times of each of [`METHODS`]. Errors are relative, in the norm of the mass.
#[derive(Default)]
pub struct Scores {
    /// The largest rotation of each equilibrium, and the errors there of all but the full solve.
    pub equilibria: Vec<(f64, [f64; 3])>,
    /// The error of each motion, and its seconds a step.
    pub motions: Vec<[[f64; 2]; 4]>,
}

fn error(model: &Model, found: &[Vec<f64>], truth: &[Vec<f64>]) -> f64 {
    let misses = found.iter().zip(truth).map(|(found, truth)| {
        dense::sum_of([found, truth, model.mass.lumped()], |[found, truth, mass]| {
            mass * (found - truth).powi(2)
        })
    });
    let sizes = truth
        .iter()
        .map(|truth| dense::sum_of([truth, model.mass.lumped()], |[truth, mass]| mass * truth * truth));
    (misses.sum::<f64>() / sizes.sum::<f64>()).sqrt()
}

/// The displacement after each step, and the seconds that a step took, factorisations included.
fn follow(
    model: &Arc<Model>,
    integrator: &mut dyn Integrator,
    settings: &Settings,
    dt: f64,
) -> Option<(Vec<Vec<f64>>, f64)> {
    let (mut system, mut from, mut to) =
        (System::new(model, settings, integrator.is_implicit()), model.unloaded(), model.unloaded());
    let (mut path, began) = (Vec::new(), Instant::now());
    for step in 1..=PERIODS * STEPS {
        system.step(integrator, &from, &mut to, (f64::from(step) * dt, dt)).ok()?;
        path.push(to.displacement.clone());
        std::mem::swap(&mut from, &mut to);
    }
    Some((path, began.elapsed().as_secs_f64() / f64::from(PERIODS * STEPS)))
}

impl Scores {
    /// One method's mean error at rest, its mean error in motion, and its mean seconds a step.
    pub fn means(&self, method: usize) -> [Option<f64>; 3] {
        let at_rest = self.equilibria.iter().filter_map(|(_, errors)| errors.get(method).copied()).collect();
        let [moving, seconds] = [0, 1].map(|kind| self.motions.iter().map(|own| own[method][kind]).collect());
        [at_rest, moving, seconds].map(|values: Vec<f64>| {
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        })
    }

    /// `factor` is that of the body's K.
    pub fn add(
        &mut self,
        body: &LinearBody,
        factor: &mut Cholesky<f64>,
        loading: &RandomLoading,
        network: &Correction,
        settings: &Settings,
    ) {
        let model = &body.model;
        let mut unit: Vec<f64> = loading.forces.iter().flatten().copied().collect();
        if factor.solve(body.stiffness(), &mut unit, 0.0).is_err() {
            return;
        }
        for Equilibrium { multiple, applied, response, truth } in &loading.equilibria {
            let mut found =
                [unit.iter().map(|moved| moved * multiple).collect(), truth.clone(), truth.clone()];
            Correction::Warping.apply(body, response, applied, &mut found[1]);
            network.apply(body, response, applied, &mut found[2]);
            self.equilibria.push((
                body.reach(response).rotation,
                found.map(|found| error(model, &[found], std::slice::from_ref(truth))),
            ));
        }
        // A sudden load overshoots, so it is that of the middle of the range.
        let middle = loading.equilibria.get(loading.equilibria.len() / 2);
        self.motions
            .extend(middle.and_then(|middle| compare_motions(body, loading, middle, network, settings)));
    }
}

fn compare_motions(
    body: &LinearBody,
    loading: &RandomLoading,
    at: &Equilibrium,
    network: &Correction,
    settings: &Settings,
) -> Option<[[f64; 2]; 4]> {
    let model = loading.model(body, Ramp::Keys(vec![[0.0, at.multiple]]));
    let inertia = model.mass.norm_squared(&at.response.displacement);
    let dt = TAU * (0.5 * inertia / at.response.energy()).sqrt() / f64::from(STEPS);
    let (truth, _) = follow(
        &model,
        &mut ImplicitEuler::Converged,
        &Settings { tolerance: REFERENCE_TOLERANCE, ..settings.clone() },
        dt,
    )?;
    let score = |integrator: &mut dyn Integrator| {
        follow(&model, integrator, settings, dt)
            .map(|(path, seconds)| [error(&model, &path, &truth), seconds])
    };
    let [linear, warping, learned] = [Correction::None, Correction::Warping, network.clone()]
        .map(|correction| score(&mut DeepWarp::new(correction)));
    Some([linear?, warping?, learned?, score(&mut ImplicitEuler::Converged)?])
}
