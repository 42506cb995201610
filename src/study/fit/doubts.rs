//! The warnings of a fit: what the data leave open, and whether the model explains them.

use super::tables::TABLES;
use crate::analysis::fit::{Doubt, FitOutcome, FitProblem, Identifiability};

/// Residuals above this fraction of the motion get a warning, unless they look like noise.
const POOR: f64 = 0.02;

/// Residuals above this fraction get one in any case.
const POOR_EVEN_IF_NOISE: f64 = 0.5;

/// The first few of `items`, and the number of the rest.
pub fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    const MOST_NAMED: usize = 6;
    let rest = items.len().saturating_sub(MOST_NAMED);
    let mut named: Vec<String> = items.take(MOST_NAMED).collect();
    if rest > 0 {
        named.push(format!("{rest} more"));
    }
    named.join(" and ")
}

pub fn warnings(problem: &FitProblem, FitOutcome { run: best, known, .. }: &FitOutcome) -> Vec<String> {
    let names = |places: &[usize]| listed(places.iter().map(|&place| problem.parameters[place].key.clone()));
    if best.has_failed() {
        return vec!["study.target: the fit misses it by more than noise, and explains little of it, so do not use these values; check the target's units, signs and columns, then the first guess, the parameters and time.dt".to_owned()];
    }
    let Some((_, Identifiability { doubts, .. })) = known else {
        return vec!["study.parameters: how well the data determine them is not known, since the solves for that failed".to_owned()];
    };
    let describe = |doubt: &Doubt| match doubt {
        Doubt::Vanishing(places) => format!(
            "the fit runs to zero in {}, which a log scale never reaches; the data are best matched with none, so set it to 0 and fit the rest, or look for what the model has too much of",
            names(places)
        ),
        Doubt::Unbounded(places) => {
            format!("the fit runs to infinity in {}, so the data give only a lower bound", names(places))
        }
        Doubt::Unseen(places) => {
            format!("the data say nothing of {}, which leaves the probes' paths as they are", names(places))
        }
        Doubt::Loose(places) => {
            format!("the data hardly determine {}; see std_error in {}", names(places), TABLES[0])
        }
        Doubt::Confounded(places) => format!(
            "the data cannot tell {} apart, so other values fit as well; hold one fixed, or add a probe or a known force",
            names(places)
        ),
    };
    let poor = if problem.target.is_noise(&best.residuals) { POOR_EVEN_IF_NOISE } else { POOR };
    let mut warnings: Vec<String> =
        doubts.iter().map(|doubt| format!("study.parameters: {}", describe(doubt))).collect();
    if best.loss().sqrt() > poor {
        warnings.push("study.target: the fit misses it by more than noise, so std_error is too small; the first guess may be too far off, or the model may lack something, such as damping or a shorter step".to_owned());
    }
    warnings
}
