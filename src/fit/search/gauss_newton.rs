//! Gauss-Newton, with Levenberg's damping. That leaves at their first guess whatever the data do not determine.

use super::{Ending, Search};
use crate::fit::{Failure, Trial};
use crate::math::Damping;
use nalgebra::{DMatrix, DVector};

/// It ends once a step promises less than this share of the loss.
const LEAST_GAIN: f64 = 1e-7;

impl Search<'_> {
    pub(super) fn descend_by_gauss_newton(
        &mut self,
        best: &mut Trial,
        iterations: u64,
    ) -> Result<Ending, Failure> {
        let mut damping = Damping::default();
        for iteration in 0..=iterations {
            let mut slopes = self.timed(|problem| problem.jacobian(best))?;
            let units = DVector::from(
                self.units(&slopes.column_iter().map(|column| column.norm()).collect::<Vec<_>>()),
            );
            slopes.column_iter_mut().zip(&units).for_each(|(mut column, &unit)| column *= unit);
            let (curvature, downhill) =
                (slopes.tr_mul(&slopes), -slopes.tr_mul(&DVector::from_column_slice(&best.misses)));
            let (largest, least_gain) =
                (curvature.diagonal().max(), LEAST_GAIN * best.loss() + self.noise(best.loss()));
            let propose = |share: f64| {
                let damped = &curvature
                    + DMatrix::from_diagonal_element(units.len(), units.len(), share.max(1e-14) * largest);
                let step = damped.cholesky()?.solve(&downhill);
                Some((step.dot(&(2.0 * &downhill - &curvature * &step)), step.component_mul(&units)))
            };
            // A weak parameter's gain shows only with little damping.
            while damping.share > 1e-10
                && propose(damping.share).is_some_and(|(promised, _)| promised <= least_gain)
            {
                damping.accept(1.0);
            }
            let mut failure = None;
            loop {
                let Some((promised, step)) =
                    propose(damping.share).filter(|(promised, _)| *promised > least_gain)
                else {
                    return failure.map_or(Ok(Ending::Converged), Err);
                };
                if iteration == iterations {
                    return Ok(Ending::IterationLimit);
                } else if self.reach(step.as_slice()) > 1.0 {
                    damping.share *= 1.5;
                    continue;
                }
                match self.run_after(best, step.as_slice()) {
                    Ok(trial) if trial.loss() < best.loss() => {
                        damping.accept((best.loss() - trial.loss()) / promised);
                        *best = trial;
                        break;
                    }
                    worse => failure = worse.err(),
                }
                damping.reject();
            }
        }
        Ok(Ending::IterationLimit)
    }
}
