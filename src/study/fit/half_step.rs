//! What a fit says of its step.

use super::doubts::listed;
use super::tables::TABLES;
use crate::analysis::fit::{FitOutcome, FitProblem, HalfStep};
use crate::format::short;
use crate::report::FitSummary;

/// The step that a fit has ended with, and what halving it does.
pub struct StepVerdict<'a> {
    pub problem: &'a FitProblem<'a>,
    pub fit: &'a FitOutcome,
    /// Whether the experiment names its integrator.
    pub is_named: bool,
    /// The shifts, or why they are not known. `None` for a fit that has no values to put to the test.
    pub half_step: Option<Result<HalfStep, String>>,
}

impl StepVerdict<'_> {
    pub fn dt(&self) -> f64 {
        self.fit.run.trajectory.schedule.dt
    }

    pub fn halvings(&self) -> u32 {
        (self.problem.stepping.schedule.dt / self.dt()).log2().round() as u32
    }

    pub fn found(&self) -> Option<&HalfStep> {
        self.half_step.as_ref()?.as_ref().ok()
    }

    pub fn summary(&self) -> FitSummary {
        let shifts = self.found().into_iter().flat_map(|found| &found.shifts);
        let keyed = self.problem.parameters.iter().zip(shifts);
        FitSummary {
            integrator: self.problem.stepping.integrator.name.clone(),
            dt: self.dt(),
            halvings: self.halvings(),
            holds_at_half_step: self.found().map(|found| found.moved.is_empty()),
            half_step_shifts: keyed.filter_map(|(own, shift)| Some((own.key.clone(), (*shift)?))).collect(),
        }
    }

    pub fn finding(&self) -> String {
        let stepping = &self.problem.stepping;
        let mut line =
            format!("The fit is by {}, with steps of {} s", stepping.integrator.name, short(self.dt()));
        if self.halvings() > 0 {
            line += &format!(", refined from {} s", short(stepping.schedule.dt));
        }
        line + match self.found() {
            None => ".",
            Some(found) if found.moved.is_empty() => {
                ". At half that step, no value moves by more than its error, which counts as 0.1% of it or more."
            }
            Some(_) => ". At half that step, its values move by more than their errors.",
        }
    }

    pub fn warning(&self) -> Option<String> {
        let found = match self.half_step.as_ref()? {
            Ok(found) if found.moved.is_empty() => return None,
            Ok(found) => found,
            Err(cause) => {
                return Some(format!(
                    "time.dt: whether the fitted values depend on the step is not known, since {cause}"
                ));
            }
        };
        let values = self.problem.values(&self.fit.run.variables);
        let moves = found.moved.iter().map(|&place| {
            let (value, shift) = (values[place], found.shifts[place].unwrap_or_default());
            let percent = 100.0 * shift / value.abs();
            let size = if percent.abs() < 1e3 { format!("{percent:+.1}%") } else { short(shift) };
            format!("{} by {size}", self.problem.parameters[place].key)
        });
        let remedy = if self.is_named {
            "shorten it, or set time.integrator = \"auto\", under which a fit refines its own step".to_owned()
        } else {
            format!(
                "the fit could refine it no further than {} s, so start from a shorter one",
                short(self.dt())
            )
        };
        Some(format!(
            "time.dt: the fitted values depend on the step, since halving it moves {}, which is more than the error (see half_step_shift in {}); {remedy}",
            listed(moves),
            TABLES[0]
        ))
    }
}
