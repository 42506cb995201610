//! The derivatives of a fit against central differences of whole runs.

use super::{Derivative, Finding, PERTURBATIONS, relative_error};
use crate::analysis::fit::{FitProblem, RunFailure};
use crate::math::{Random, dense};
use nalgebra::DVector;

/// More parameters than this are checked in as many groups, each along one direction.
const MOST_GROUPS: usize = 6;

/// Where the gradient vanishes, as at the fit, its error is measured against this fraction of the largest that it could be.
const LEAST_ALIGNMENT: f64 = 1e-2;

/// Checks the adjoint and the forward sensitivities at the first guess. `on_progress` hears the work done and the total.
pub fn check_gradients(
    problem: &FitProblem,
    on_progress: &dyn Fn(u64, u64),
) -> Result<Vec<Finding>, RunFailure> {
    let (count, rows) = (problem.parameters.len(), problem.target.times.len());
    let schedule = problem.stepping.schedule;
    let mut run = problem.run(&vec![0.0; count], rows, schedule)?;
    let seeds = run.loss_slopes();
    let (gradient, jacobian) = (problem.gradient(&mut run, &seeds)?, problem.jacobian(&mut run)?);
    let size = count.div_ceil(MOST_GROUPS);
    let mut random = Random::new(0);
    let mut findings = Vec::new();
    for (index, group) in problem.parameters.chunks(size).enumerate() {
        // With the signs of the gradient, no error can cancel another's part of the slope.
        let entry = |place: usize| {
            if place / size == index {
                (0.75 + 0.25 * random.signed()).copysign(gradient[place])
            } else {
                0.0
            }
        };
        let direction = DVector::from_vec((0..count).map(entry).collect());
        let (slope, slopes) = (dense::dot(&gradient, direction.as_slice()), &jacobian * &direction);
        let errors = PERTURBATIONS.map(|step| {
            let runs = [-step, step].map(|step| problem.run((&direction * step).as_slice(), rows, schedule));
            let [Ok(behind), Ok(ahead)] = runs else { return [f64::INFINITY; 2] };
            let differences: Vec<f64> = ahead
                .residuals
                .iter()
                .zip(&behind.residuals)
                .map(|(ahead, behind)| (ahead - behind) / (2.0 * step))
                .collect();
            let floor = LEAST_ALIGNMENT * dense::norm(&seeds) * slopes.norm();
            [
                relative_error(&[dense::dot(&seeds, &differences)], &[slope], floor),
                relative_error(&differences, slopes.as_slice(), 0.0),
            ]
        });
        let name = if let [first, .., last] = group {
            format!("{} to {}", first.key, last.key)
        } else {
            group[0].key.clone()
        };
        for (kind, derivative) in [Derivative::Gradient, Derivative::PathJacobian].into_iter().enumerate() {
            findings.push(Finding {
                name: name.clone(),
                derivative,
                state: "the first guess",
                errors: errors.map(|both| both[kind]),
                unstressed_error: None,
            });
        }
        on_progress(index as u64 + 1, count.div_ceil(size) as u64);
    }
    Ok(findings)
}
