//! Levenberg-Marquardt within bounds. A design that locks counts as a step that failed.

use super::{Assembly, Misses, Problem, Trial};
use crate::math::Damping;
use nalgebra::{DMatrix, DVector};

const MOST_TRIALS: usize = 300;

/// It ends once a step promises less than this share of the squared error, or changes no length by more than this share of the size.
const LEAST_GAIN: f64 = 1e-9;
const LEAST_STEP: f64 = 1e-14;

/// As a share of the size, the error that round-off leaves.
const NOISE: f64 = 2e-15;

impl Problem<'_> {
    /// From these `values`, on the branch of the design that they are changed `from`. It adds to the `trials`, and returns where it ends,
    /// unless it locks at once.
    pub(super) fn descend(
        &self,
        from: &Assembly,
        values: Vec<f64>,
        trials: &mut Vec<Trial>,
    ) -> Option<Assembly> {
        let ((mut best, misses), most) = (self.evaluate(from, values, true), trials.len() + MOST_TRIALS);
        trials.push(best.clone());
        let mut misses = misses?;
        let mut damping = Damping::default();
        while trials.len() < most && best.error > NOISE * self.start.mechanism.size {
            let Some(step) = self.propose(&best.values, &misses, damping.share) else { break };
            let squares = misses.values.norm_squared();
            let promised = squares - (&misses.values + &misses.slopes * &step).norm_squared();
            let is_slight = step.amax() <= LEAST_STEP * self.start.mechanism.size;
            if is_slight || promised.abs() <= LEAST_GAIN * squares {
                break;
            }
            let moved = self.variables.iter().zip(&best.values).zip(&step);
            let values = moved.map(|((variable, value), step)| {
                (value + step).clamp(variable.bounds[0], variable.bounds[1])
            });
            let (trial, found) = self.evaluate(&misses.assembly, values.collect(), true);
            trials.push(trial.clone());
            match found.filter(|_| trial.error < best.error) {
                Some(found) => {
                    damping.accept((squares - found.values.norm_squared()) / promised);
                    (best, misses) = (trial, found);
                }
                None => damping.reject(),
            }
        }
        Some(misses.assembly)
    }

    /// The damped step. A length that it would take out of bounds stops there, and the others are solved for again.
    fn propose(&self, values: &[f64], misses: &Misses, damping: f64) -> Option<DVector<f64>> {
        let (curvature, count) = (misses.slopes.tr_mul(&misses.slopes), values.len());
        let matrix = &curvature + DMatrix::identity(count, count) * (damping * curvature.diagonal().max());
        let (gradient, mut step) = (misses.slopes.tr_mul(&misses.values), DVector::zeros(count));
        let room = |index: usize| self.variables[index].bounds.map(|bound| bound - values[index]);
        let is_pressed = |index: usize| room(index)[usize::from(gradient[index] < 0.0)] == 0.0;
        let mut free: Vec<usize> = (0..count).filter(|&index| !is_pressed(index)).collect();
        while !free.is_empty() {
            let load = -(&gradient + &matrix * &step).select_rows(&free);
            let solved = matrix.select_rows(&free).select_columns(&free).cholesky()?.solve(&load);
            let allowed = |place: usize| solved[place].clamp(room(free[place])[0], room(free[place])[1]);
            let cut = (0..free.len()).filter(|&place| allowed(place) != solved[place]);
            let Some(first) =
                cut.min_by(|&a, &b| (allowed(a) / solved[a]).total_cmp(&(allowed(b) / solved[b])))
            else {
                free.iter().zip(&solved).for_each(|(&index, &solved)| step[index] = solved);
                break;
            };
            step[free[first]] = allowed(first);
            free.remove(first);
        }
        step.iter().all(|step| step.is_finite()).then_some(step)
    }
}
