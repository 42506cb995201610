//! Whether a scheme from outside the crate is a general linear method, so that a fit can differentiate it.
//!
//! Nothing is known of its code. So it makes a run, and each of its stages and steps is held to the [`StepForm`] that it
//! shows on unit vectors.

use super::FitStepping;
use crate::integrate::{MOST_REGISTERS, StepForm, Tape, TapedStep};
use crate::interrupt;
use crate::math::dense;
use crate::model::{Model, State};
use crate::scene::Scene;
use crate::sim::GainLimit;
use std::sync::Arc;

/// Of the largest value so far: what the round-off of stiff stages may leave between a step and its form.
const TOLERANCE: f64 = 1e-8;

/// It tries no more steps than these.
const MOST_STEPS: u64 = 256;

/// The registers of a step, as x_f + C x_p, and the largest displacement and velocity so far.
struct Replay {
    registers: Vec<Vec<f64>>,
    peaks: [f64; 2],
}

impl FitStepping {
    /// Whether the steps of a run of `scene` are those of their forms.
    pub fn is_general_linear(&self, scene: &Arc<Scene>) -> bool {
        // A run that fails says so when the fit makes it.
        let Ok(mut run) = self.begin(scene, self.schedule) else { return true };
        run.start_tape(true);
        while run.steps < MOST_STEPS && !run.is_finished() && run.advance(GainLimit::NONE).is_ok() {}
        let (Tape { states, steps, .. }, _) = run.into_tape();
        let mut scheme = (self.integrator.new)();
        let mut replay = Replay { registers: vec![Vec::new(); 2], peaks: [0.0; 2] };
        steps.iter().zip(states.windows(2)).all(|(step, ends)| {
            let fits = 2 + step.start.memory + step.stages.len() <= MOST_REGISTERS;
            let form = fits.then(|| interrupt::attempt(|| StepForm::try_trace(&mut *scheme, step.start)));
            let (model, to) = &ends[1];
            form.flatten().flatten().is_some_and(|form| replay.follows(&form, step, model, [&ends[0].1, to]))
        })
    }
}

/// u and v, each as x_f + C x_p.
fn free_parts(model: &Model, state: &State) -> [Vec<f64>; 2] {
    [&state.displacement, &state.velocity].map(|values| {
        let mut values = values.clone();
        model.constrain(&mut values, &|_| 0.0);
        values
    })
}

impl Replay {
    fn follows(&mut self, form: &StepForm, step: &TapedStep, model: &Model, [from, to]: [&State; 2]) -> bool {
        if form.stages.len() != step.stages.len() || self.registers.len() < form.inputs {
            return false;
        }
        self.registers.truncate(form.inputs);
        self.registers.splice(..2, free_parts(model, from));
        self.registers.extend(step.stages.iter().map(|stage| stage.acceleration.clone()));
        let zeros = || vec![0.0; model.dofs()];
        for (stage, taped) in form.stages.iter().zip(&step.stages) {
            let mut formed = [zeros(), zeros()];
            let weights = [stage.weights.position, stage.weights.velocity];
            for ((values, base), weight) in formed.iter_mut().zip(&stage.base).zip(weights) {
                base.evaluate(&self.registers, values);
                dense::add_scaled(values, weight, &taped.acceleration);
            }
            if !self.agrees(&formed, free_parts(model, taped.state.as_ref().unwrap_or(to))) {
                return false;
            }
        }
        let mut outputs = vec![zeros(); form.outputs.len()];
        for (values, output) in outputs.iter_mut().zip(&form.outputs) {
            output.evaluate(&self.registers, values);
        }
        let agrees = self.agrees(&outputs, free_parts(model, to));
        self.registers = outputs;
        agrees
    }

    fn agrees(&mut self, formed: &[Vec<f64>], taken: [Vec<f64>; 2]) -> bool {
        formed.iter().zip(taken).zip(&mut self.peaks).all(|((formed, mut taken), peak)| {
            *peak = peak.max(dense::max_abs(&taken));
            dense::add_scaled(&mut taken, -1.0, formed);
            taken.iter().all(|error| error.abs() <= TOLERANCE * *peak)
        })
    }
}
