//! A rational Krylov basis for one step, which grows until the step's end stops changing.
//!
//! Each new vector is (M + γ D + γ² K)⁻¹ of a residual, so the lowest modes come first, however stiff the highest are.
//! The residuals are those of the true matrices, so the kept factor may be stale or rounded.
//!
//! An error is measured as the amplitude of the vibration that it starts: in each Ritz mode, the root of δy² + δy′²/Ω².

use super::linearized::StepMotion;
use super::projected::{ProjectedMotion, ProjectedStep};
use crate::error::SolveFailure;
use crate::math::dense;
use crate::solver::{Counts, Settings, ShiftedInverse};
use nalgebra::DVector;
use std::f64::consts::PI;

/// h / γ. A smaller γ suits a spectrum that ends near 1/h, and a stiffer one does not mind.
pub const SHIFT: f64 = 10.0;

/// With this many vectors, the phases of fast vibrations are held only to a looser tolerance. An undamped body may have
/// thousands of modes past 1/h, and each would take its own vectors to get its phase right.
const AMPLE_SIZE: usize = 40;

/// A blow on a stout body excites modes at every frequency. So with 1/√tolerance vectors, or this fraction of the most
/// that are allowed, the phases of only so many of the slowest modes count.
const LARGE_FRACTION: f64 = 0.7;
const SLOWEST_MODES: usize = 8;

/// While the error is within this multiple of its goal, one solve with the factor is as good as an exact one
/// (Simoncini and Szyld 2003).
const NEAR_GOAL: f64 = 1e5;

/// Displacements are uncertain by this fraction of their size.
const ROUND_OFF: f64 = 64.0 * f64::EPSILON;

pub struct RationalKrylov<'a, 'b> {
    pub projected: ProjectedStep<'a>,
    pub inverse: ShiftedInverse<'b>,
    pub settings: Settings,
    pub counts: &'a mut Counts,
}

/// What the latest round did to the end of the step.
struct RoundChange {
    /// As a multiple of what is allowed.
    shortfall: f64,
    /// Unless it is within the tolerance in every mode: its size in all of them, as a fraction of the step's motion.
    unresolved: f64,
}

/// The amplitude in each Ritz mode of `motion`, of a displacement and a rate in the coordinates of the basis.
fn amplitudes(motion: &ProjectedMotion, position: &DVector<f64>, rate: &DVector<f64>) -> DVector<f64> {
    let (position, rate) = (motion.modes.tr_mul(position), motion.modes.tr_mul(rate));
    position
        .zip_zip_map(&rate, &motion.squares, |y, rate, square| y.hypot(rate / (square.abs() + 1.0).sqrt()))
}

impl RationalKrylov<'_, '_> {
    /// Grows the basis in rounds, until one changes the motion by no more than is allowed. Returns the motion, and the
    /// fraction of it whose phase is left unresolved.
    pub fn converge(mut self) -> Result<(StepMotion, f64), SolveFailure> {
        let iterations = self.start()?;
        let mut motion = self.projected.solve()?;
        let mut change = RoundChange { shortfall: self.settings.tolerance.recip(), unresolved: 0.0 };
        let mut linearization_error = None;
        let model = &self.projected.step.model;
        let free = model.free_dofs();
        while change.shortfall > 1.0 {
            let size = self.projected.size();
            if size < free && size as u64 >= self.settings.max_iterations {
                return Err(SolveFailure::IterationLimit);
            }
            if size == free || !self.grow(&motion, change.shortfall)? {
                // The residuals vanish, so the basis holds the whole motion.
                change.unresolved = 0.0;
                break;
            }
            let earlier = std::mem::replace(&mut motion, self.projected.solve()?);
            if self.projected.size() >= AMPLE_SIZE && linearization_error.is_none() {
                linearization_error = Some(self.linearization_error(&motion));
            }
            change = self.judge(&earlier, &motion, linearization_error);
        }
        self.counts.newton_iterations += self.projected.size() as u64;
        self.inverse.finish(iterations);
        Ok((self.projected.whole(&motion), change.unresolved))
    }

    /// Takes in the velocity, so that the energy is kept, and the response to each term of the forcing. Returns the
    /// iterations of those solves.
    fn start(&mut self) -> Result<u64, SolveFailure> {
        let step = self.projected.step;
        self.projected.extend(self.projected.first_rate.clone());
        // A stiff body that its pins carry has far less energy than any small error of its shape would store.
        let accuracy = (self.settings.tolerance * SHIFT / step.dt).powi(2);
        let goal = |_: f64, response: &[f64]| accuracy * step.model.mass.norm_squared(response);
        let mut iterations = 0;
        for mut response in self.projected.forcing.derivatives().to_vec() {
            iterations += self.inverse.solve(&mut response, &goal)?;
            self.projected.extend(response);
        }
        Ok(iterations)
    }

    /// One round: the residuals of `motion` at its end and in the mean, then the Krylov vectors that follow from those.
    /// Returns whether any was new.
    fn grow(&mut self, motion: &ProjectedMotion, shortfall: f64) -> Result<bool, SolveFailure> {
        let (before, projected) = (self.projected.size(), &self.projected);
        let [end, mean, ..] = &motion.integrals;
        let residuals = [
            projected.residual(projected.forcing.integrated(0), end, &motion.rates[1]),
            projected.residual(projected.forcing.integrated(1), mean, end),
        ];
        for residual in residuals {
            self.add_response(residual, shortfall)?;
        }
        // Rounds lengthen, since each ends with a dense solve.
        for source in before..before + 2 + before / 4 {
            if source == self.projected.size() {
                break;
            }
            if let Some(residual) = self.projected.shifted_residual(SHIFT, source) {
                self.add_response(residual, shortfall)?;
            }
        }
        Ok(self.projected.size() > before)
    }

    fn add_response(&mut self, mut residual: Vec<f64>, shortfall: f64) -> Result<(), SolveFailure> {
        if shortfall <= NEAR_GOAL {
            self.inverse.estimate(&mut residual)?;
        } else {
            self.inverse.solve(&mut residual, &|first, _| first / (shortfall * shortfall))?;
        }
        self.projected.extend(residual);
        Ok(())
    }

    /// The displacement by which the remainder of the linearisation moves the body. It is zero on a linear problem.
    fn linearization_error(&mut self, motion: &ProjectedMotion) -> f64 {
        let step = self.projected.step;
        self.counts.force_evaluations += 1;
        let mut response = step.remainder(&self.projected.whole(motion));
        // Where the forces at the end are not finite, the step fails however accurate the basis is.
        self.inverse
            .estimate(&mut response)
            .map_or(f64::INFINITY, |()| step.model.mass.norm_squared(&response).sqrt())
    }

    /// The change from the `earlier` motion. Only an ample basis has a `linearization_error`.
    fn judge(
        &self,
        earlier: &ProjectedMotion,
        motion: &ProjectedMotion,
        linearization_error: Option<f64>,
    ) -> RoundChange {
        let (step, tolerance) = (self.projected.step, self.settings.tolerance);
        let ([first_rate, rate], position) = (&motion.rates, &motion.integrals[0]);
        let since =
            |now: &DVector<f64>, then: &DVector<f64>| now - then.clone().resize_vertically(now.len(), 0.0);
        let changes =
            amplitudes(motion, &since(position, &earlier.integrals[0]), &since(rate, &earlier.rates[1]));
        // A short step is judged against what its forces add to coasting.
        let own = amplitudes(motion, position, rate);
        let scale = own.norm().min(amplitudes(motion, &(position - first_rate), &(rate - first_rate)).norm());
        let reach = dense::max_abs(&step.at.displacement) + step.model.element_size;
        let noise = ROUND_OFF * (reach * step.model.mass.total().sqrt() + own.norm());
        let strict = changes.norm() / (tolerance * scale).max(noise);
        let Some(linearization_error) = linearization_error.filter(|_| strict > 1.0) else {
            return RoundChange { shortfall: strict, unresolved: 0.0 };
        };

        // (ω h)² of the motion's main vibration, as a harmonic mean, and no lower than the fastest that the steps show.
        // A faster one counts by the square of the ratio of their frequencies.
        let squares = motion.squares.map(|square| square.abs() + PI * PI);
        let main = own.norm_squared() / own.component_div(&squares).dot(&own);
        let filtered = changes.zip_map(&squares, |change, square| change * (main / square).min(1.0));
        let large = tolerance.sqrt().recip().min(LARGE_FRACTION * self.settings.max_iterations as f64);
        let counted = if filtered.len() as f64 >= large { SLOWEST_MODES } else { filtered.len() };
        // A stiff body may end a step just where it began, so the amplitude of its stored energy counts too.
        let stored = step.dt * (2.0 * step.elastic_energy().abs() / main).sqrt();
        let peak = scale.max(stored);
        // It is no use to follow the noise that the linearisation makes. That grows as the square of a step's motion.
        let of_linearization = linearization_error * (peak / scale).powi(2);
        // The active set is frozen over the step, which is a far larger error than the remainder shows.
        let of_constraint = if step.at.active_set.is_empty() { 0.0 } else { tolerance.sqrt() * peak };
        let allowed = (tolerance * peak).max(of_linearization).max(of_constraint);
        RoundChange {
            shortfall: filtered.rows(0, counted).norm() / allowed.max(noise),
            unresolved: changes.norm() / peak,
        }
    }
}
