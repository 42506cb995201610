//! L-BFGS on the adjoint's gradient.

use super::{Ending, Search};
use crate::fit::{Failure, Scale, Trial};
use crate::linear::Lbfgs;
use crate::math::{Random, dense};

/// It ends once this many iterations together have gained less than this share of the loss.
const PATIENCE: usize = 10;
const LEAST_GAIN: f64 = 1e-4;

/// The share of the decrease promised by the slope that a step must deliver.
const SUFFICIENT_DECREASE: f64 = 1e-4;

/// The gradients of random sums of the misses that estimate each parameter's effect.
const SKETCHES: usize = 4;

impl Search<'_> {
    pub(super) fn descend_by_lbfgs(&mut self, best: &mut Trial, iterations: u64) -> Result<Ending, Failure> {
        let (units, mut gradient) = (self.sketch_units(best)?, self.loss_gradient(best)?);
        let size = |vector: &[f64]| dense::sum_of([vector, &units], |[entry, unit]| (entry * unit).powi(2));
        // The first step would halve a loss that fell as its slope says.
        let (mut memory, mut compliance) = (Lbfgs::new(units.len()), 0.5 * best.loss() / size(&gradient));
        let mut losses = vec![best.loss()];
        for _ in 0..iterations {
            let mut step: Vec<f64> = gradient.iter().map(|slope| -slope).collect();
            memory.apply(&mut step, |step| {
                dense::update(step, [&units], |step, [unit]| compliance * unit * unit * step)
            });
            let reach = self.reach(&step).max(1.0);
            dense::scale(&mut step, reach.recip());
            let Some(trial) = self.backtrack(best, &gradient, &mut step)? else {
                return Ok(Ending::Converged);
            };
            *best = trial;
            let before = std::mem::replace(&mut gradient, self.loss_gradient(best)?);
            let curvature = memory.record(&step, &before, &gradient);
            let change: Vec<f64> =
                gradient.iter().zip(&before).map(|(after, before)| after - before).collect();
            compliance = if curvature > 0.0 { curvature / size(&change) } else { 4.0 * compliance };
            losses.push(best.loss());
            if losses
                .iter()
                .nth_back(PATIENCE)
                .is_some_and(|earlier| earlier - best.loss() <= LEAST_GAIN * best.loss())
            {
                return Ok(Ending::Converged);
            }
        }
        Ok(Ending::IterationLimit)
    }

    fn loss_gradient(&mut self, trial: &mut Trial) -> Result<Vec<f64>, Failure> {
        let seeds = trial.loss_slopes();
        self.timed(|problem| problem.gradient(trial, &seeds))
    }

    fn sketch_units(&mut self, trial: &mut Trial) -> Result<Vec<f64>, Failure> {
        let (mut effects, mut random) = (vec![0.0; trial.variables.len()], Random::new(0));
        let has_linear = self.problem.parameters.iter().any(|parameter| parameter.scale == Scale::Linear);
        for _ in 0..if has_linear { SKETCHES } else { 0 } {
            let signs: Vec<f64> = trial.misses.iter().map(|_| random.signed().signum()).collect();
            let sketch = self.timed(|problem| problem.gradient(trial, &signs))?;
            dense::update(&mut effects, [&sketch], |effect, [own]| {
                effect.hypot(own / (SKETCHES as f64).sqrt())
            });
        }
        Ok(self.units(&effects))
    }

    /// Shortens `step` until it lowers the loss. `None` once it promises no more than the solver's own error.
    fn backtrack(
        &mut self,
        from: &Trial,
        gradient: &[f64],
        step: &mut [f64],
    ) -> Result<Option<Trial>, Failure> {
        let (mut promised, mut failure) = (-dense::dot(gradient, step), None);
        while promised > self.noise(from.loss()) {
            let cut = match self.run_after(from, step) {
                Ok(trial) if trial.loss() <= from.loss() - SUFFICIENT_DECREASE * promised => {
                    return Ok(Some(trial));
                }
                worse => {
                    // To the lowest point of the parabola through what is known.
                    let rise = worse.as_ref().map_or(f64::INFINITY, Trial::loss) - from.loss();
                    failure = worse.err();
                    (0.5 * promised / (rise + promised)).clamp(0.1, 0.5)
                }
            };
            dense::scale(step, cut);
            promised *= cut;
        }
        failure.map_or(Ok(None), Err)
    }
}
