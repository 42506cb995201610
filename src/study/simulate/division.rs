//! What the closing summary says of the steps that `auto` divided.

use crate::format::{counted, short};
use crate::integrate::FINEST_LEVEL;
use crate::sim::{DivisionCause, Simulation};

/// A loss under this fraction of the energy of motion gets no line of its own.
const SLIGHT_LOSS: f64 = 0.01;

fn reason(cause: DivisionCause) -> &'static str {
    match cause {
        DivisionCause::Motion => "to keep the energy of the motion",
        DivisionCause::Contact => "in contact",
        DivisionCause::Flow => "in plastic flow",
        DivisionCause::Crack => "at cracks",
        DivisionCause::Failure => "where a solve failed",
    }
}

/// Which steps it divided, and why.
pub fn steps(simulation: &Simulation) -> String {
    let (record, counts) = (&simulation.subdivision, simulation.counts());
    let Some([first, last]) = record.period else { return "It divided no step.".to_owned() };
    let causes = DivisionCause::ALL.into_iter().zip(record.steps).filter(|(_, steps)| *steps > 0);
    let reasons: Vec<String> = causes.map(|(cause, steps)| format!("{steps} {}", reason(cause))).collect();
    let when = if first == last {
        format!("at time {} s", short(first))
    } else {
        format!("from time {} to {} s", short(first), short(last))
    };
    format!(
        "It divided {} into {} parts, {when}: {}.",
        counted(counts.divided_steps, "step"),
        counts.parts,
        reasons.join(", ")
    )
}

/// What it could not keep.
pub fn losses(simulation: &Simulation, is_adaptive: bool) -> Vec<String> {
    let remedy = if is_adaptive { "A tighter time.adaptive.tolerance" } else { "A smaller time.dt" };
    let (record, least) = (&simulation.subdivision, SLIGHT_LOSS * simulation.ledger.available());
    let mut lines = Vec::new();
    if record.ringing_loss > least {
        lines.push(format!(
            "It damped {} J of vibrations whose period is under a step. {remedy} would show them.",
            short(record.ringing_loss)
        ));
    }
    if record.unresolved_loss > least {
        lines.push(format!(
            "It lost {} J in impacts or motions too quick for 1/{} of a step. {remedy} would keep more.",
            short(record.unresolved_loss),
            1 << FINEST_LEVEL
        ));
    }
    lines
}
