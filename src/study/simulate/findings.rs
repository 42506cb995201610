//! What the closing summary says of a simulation.

use super::{HISTORY, TimeStepping, Traces, division, unresolved};
use crate::contact::{Contact, ContactMethod, ContactSet};
use crate::error::SolveFailure;
use crate::format::{counted, point, short};
use crate::integrate::StepControl;
use crate::results::checkpoint::RunLog;
use crate::sim::{Diagnostics, Simulation, Stop};
use crate::study::step_advice;

/// The most probes, or pins, that the summary lists.
pub(super) const MOST_LISTED: usize = 4;

/// A constraint method that ends with this fraction of the energy of motion added gets a warning.
const DOUBTFUL_GAIN: f64 = 0.5;

/// Adaptive steps are meant to be accurate, so a gain of this fraction of the energy supplied gets a warning.
const ADAPTIVE_GAIN: f64 = 0.1;

/// With contact, a gain of this fraction of the energy supplied gets a warning.
const CONTACT_GAIN: f64 = 0.5;

pub fn success(simulation: &Simulation, stepping: &TimeStepping, traces: &Traces) -> Vec<String> {
    let (scene, counts, ledger) = (simulation.scene(), simulation.counts(), &simulation.ledger);
    let (name, steps, end) =
        (stepping.integrator.label(), counted(simulation.steps, "step"), short(stepping.step_control.end()));
    let mut lines = vec![match stepping.step_control {
        StepControl::Static(_) => match counts.rejected_steps {
            0 => format!("Equilibrium found in {steps} of load, to time {end}."),
            cuts => format!(
                "Equilibrium found in {steps} of load, to time {end}, with {} tried again shorter.",
                counted(cuts, "increment")
            ),
        },
        StepControl::Fixed(schedule) => {
            format!("{name} took {steps} of {} s, to time {end} s.", short(schedule.dt))
        }
        StepControl::Adaptive(_) => {
            format!("{name} took {steps} and rejected {}, to time {end} s.", counts.rejected_steps)
        }
    }];
    if stepping.integrator.info.divides_steps {
        lines.push(division::steps(simulation));
    }
    if stepping.has_fixed_effort() {
        let peak = |column: &str| traces.columns.get(column).map(|trace| short(trace.peak()));
        if let Some(peak) = peak("residual") {
            lines.push(format!("It stops at a fixed count, converged or not: its residual in backward Euler's equations was up to {peak} m/s²."));
        }
        if let Some(peak) = peak("max_strain") {
            lines.push(format!("Edges strained by up to {peak}."));
        }
    } else if let Some(line) = simulation.method().describe_peaks(&simulation.indicators) {
        lines.push(line);
    } else if counts.newton_iterations > 0 {
        lines.push(format!(
            "Solver: {} and {}.",
            counted(counts.newton_iterations, "iteration"),
            counted(counts.factorizations, "factorisation")
        ));
    }
    if stepping.is_static {
        let model = simulation.model();
        let resultants = ledger.reactions.resultants(model, &simulation.state);
        for (pin, [force, moment]) in model.pins.iter().zip(resultants).take(MOST_LISTED) {
            let moment = if pin.is_clamp { format!(" and {} N·m", point(&moment)) } else { String::new() };
            lines.push(format!("Pin {} exerts {} N{moment}.", pin.name, point(&force)));
        }
    } else {
        let (change, available) = (ledger.numerical_change(), short(ledger.available()));
        let verb = if change > 0.0 { "added" } else { "removed" };
        lines.push(format!(
            "Energy: the integrator {verb} {} J, of {available} J of energy of motion.",
            short(change.abs())
        ));
        lines.extend(division::losses(simulation, stepping.is_adaptive()));
    }
    if let Some(contact) = Contact::of(&scene.model) {
        lines.push(describe_contact(contact, ContactSet::of(&simulation.state)));
    }
    if counts.retaken_steps > 0 {
        lines.push(if stepping.integrator.info.divides_steps {
            let retaken = counted(counts.retaken_steps, "part");
            format!("Backward Euler took {retaken} again, where TR-BDF2 failed or would have added energy.")
        } else {
            let retaken = counted(counts.retaken_steps, "step");
            format!("Backward Euler took {retaken} in contact again, which {name} could not take without adding energy.")
        });
    }
    if let Some(touching) = &scene.parted {
        lines.push(format!(
            "At the start {touching}, so what touched was moved apart by less than that distance."
        ));
    }
    if scene.model.has_history() {
        let cells = scene.bodies.iter().flat_map(|body| body.cell_fields(simulation.observation()));
        let peak = cells.map(|cell| cell.plastic_strain).fold(0.0, f64::max);
        let work = short(ledger.energies.plastic_work);
        lines.push(format!(
            "Yielding dissipated {work} J, and left a plastic strain of up to {}.",
            short(peak)
        ));
    }
    if scene.bodies.can_crack() {
        let pieces = counted(scene.model.components().len() as u64, "piece");
        let verb = if scene.bodies.can_tear() { "tore" } else { "cracked" };
        lines.push(if simulation.is_cracked() {
            format!("It {verb}, and ends in {pieces}.")
        } else {
            format!("Nothing {verb}.")
        });
    }
    lines.extend(scene.probes.iter().take(MOST_LISTED).map(|probe| {
        let (rest, moved) =
            (probe.point.position(&scene.model.nodes.rest), probe.point.read(&simulation.state.displacement));
        format!("Probe {} at {} ends displaced by {} m.", probe.name, point(&rest), point(&moved))
    }));
    lines
}

/// What casts doubt on a run that reached its end.
pub fn doubts(
    simulation: &Simulation,
    stepping: &TimeStepping,
    log: RunLog,
    diagnostics: &Diagnostics,
) -> Vec<String> {
    let doubts = [
        gain_doubt(simulation, stepping, log.peak_gain),
        log.first_inversion.and_then(|step| inversion_doubt(step, diagnostics)),
        convergence_doubt(simulation, stepping),
        simulation.method().range_warning(&simulation.scene().model, &simulation.indicators),
        unresolved::ringing(simulation, stepping),
    ];
    let unresolved = [unresolved::pulses(simulation, stepping), unresolved::turns(simulation)];
    let passages = simulation.scene().pinned_passages(simulation.state.time, simulation.steps);
    doubts.into_iter().flatten().chain(unresolved.concat()).chain(passages).collect()
}

/// `peak` is the largest gain of the run.
fn gain_doubt(simulation: &Simulation, stepping: &TimeStepping, peak: f64) -> Option<String> {
    let has_contact = Contact::of(simulation.model()).is_some() && !stepping.has_fixed_effort();
    let advice = if stepping.is_static {
        return None;
    } else if stepping.is_adaptive() && peak >= ADAPTIVE_GAIN {
        "; tighten time.adaptive.tolerance"
    } else if has_contact && peak >= CONTACT_GAIN {
        "; the scheme itself added that, so try a smaller time.dt"
    } else {
        return None;
    };
    Some(format!("the energy rose by {} times what was supplied{advice}", short(peak)))
}

/// A run may start with inverted elements, and recover.
fn inversion_doubt(first_step: u64, diagnostics: &Diagnostics) -> Option<String> {
    if first_step > 0 {
        return Some(format!(
            "elements turned inside out, first at step {first_step}; see the `inverted` column"
        ));
    }
    let inverted = diagnostics.row[diagnostics.index_of("inverted")?];
    (inverted > 0.0).then(|| "elements are still inside out at the end; see the `inverted` column".to_owned())
}

/// A constraint method that should converge to backward Euler can only lose energy.
fn convergence_doubt(simulation: &Simulation, stepping: &TimeStepping) -> Option<String> {
    let (added, name) = (simulation.ledger.numerical_change(), &stepping.integrator.name);
    let should_converge = stepping.has_fixed_effort() && stepping.integrator.info.is_replaced.is_none();
    (should_converge && added > DOUBTFUL_GAIN * simulation.ledger.available()).then(|| {
        format!("{name} ends with {} J that nothing supplied, so it is far from converged; give its [scheme.NAME] more `substeps`", short(added))
    })
}

/// `set` is the last.
fn describe_contact(contact: &Contact, set: &ContactSet) -> String {
    let (law, last) = (contact.law, set.activation.longest(contact));
    match law.method {
        ContactMethod::Barrier if last < law.distance => format!(
            "Contact: a barrier from a distance of {} m, narrowed to {} m so that the gap does not show.",
            short(law.distance),
            short(last)
        ),
        ContactMethod::Barrier => format!("Contact: a barrier from a distance of {} m.", short(law.distance)),
        ContactMethod::Penalty => format!("Contact: penalty springs of {} N/m.", short(law.stiffness)),
        ContactMethod::Projection => {
            format!("Contact: projection, with a restitution of {}.", short(law.restitution))
        }
    }
}

pub fn failed_start(failure: SolveFailure) -> Vec<String> {
    vec![
        format!("The equilibrium at time 0 was not found: {failure}."),
        format!("Try {}.", static_remedy(failure)),
    ]
}

pub fn failure(simulation: &Simulation, stepping: &TimeStepping, stop: Stop) -> Vec<String> {
    let mut lines = Vec::from(explain_stop(simulation, stepping, stop));
    lines.push(format!("{HISTORY} holds steps 0 to {}.", simulation.steps));
    lines
}

/// Where and why a run has stopped, and what to try.
pub fn explain_stop(simulation: &Simulation, stepping: &TimeStepping, stop: Stop) -> [String; 2] {
    let step = simulation.steps + u64::from(stop != Stop::Gained);
    let place = match stepping.step_control {
        StepControl::Fixed(schedule) if schedule.is_endless() || step > schedule.steps => {
            format!("at step {step} (time {} s)", short(schedule.step(step).0))
        }
        StepControl::Fixed(schedule) => {
            format!("at step {step} of {} (time {} s)", schedule.steps, short(schedule.step(step).0))
        }
        StepControl::Adaptive(_) => format!("at step {step} (time {} s)", short(simulation.state.time)),
        StepControl::Static(_) => format!("at step {step}, after time {}", short(simulation.state.time)),
    };
    let what = match stop {
        Stop::Gained => {
            format!("diverged {place}: the energy rose by over a hundred times what was supplied")
        }
        Stop::NotFinite if !simulation.scene().bodies.has_solids() => {
            format!("diverged {place}: the energy is not finite")
        }
        Stop::NotFinite => {
            format!(
                "diverged {place}: the energy is not finite, as when a neo-hookean element inverts without invertible = true"
            )
        }
        Stop::NotConverged(failure) => format!("did not converge {place}: {failure}"),
    };
    let mut advice = format!("Try {}.", remedy(simulation, stepping, stop, step));
    let is_divisible = matches!(stepping.step_control, StepControl::Fixed(_))
        && stepping.integrator.is_implicit()
        && !stepping.integrator.info.divides_steps;
    if is_divisible && stop != Stop::NotConverged(SolveFailure::NoRoom) {
        advice += " The default, integrator = \"auto\", would divide the step.";
    }
    [format!("{} {what}.", stepping.integrator.name), advice]
}

fn static_remedy(failure: SolveFailure) -> &'static str {
    match failure {
        SolveFailure::Unheld => {
            "a pin along the direction of the load; gravity = [0, 0, 0] turns gravity off"
        }
        _ => {
            "pins that hold every rigid motion, or a smaller load: past a limit load, or the angle of friction, there may be no equilibrium"
        }
    }
}

fn remedy(simulation: &Simulation, stepping: &TimeStepping, stop: Stop, step: u64) -> String {
    let (scene, integrator) = (simulation.scene(), &stepping.integrator);
    let schedule = match (stepping.step_control, stop) {
        (StepControl::Static(_), Stop::NotConverged(_)) if simulation.is_cracked() => {
            let pieces = counted(scene.model.components().len(), "piece");
            return format!(
                "moving a pin in place of a load, or a simulation: it has broken, and is in {pieces}, and a loose piece under a load or gravity has no equilibrium"
            );
        }
        (StepControl::Static(_), Stop::NotConverged(failure)) => return static_remedy(failure).to_owned(),
        (StepControl::Static(_), _) => return static_remedy(SolveFailure::NotFinite).to_owned(),
        (StepControl::Adaptive(_), _) if simulation.ledger.gain() > 1.0 => {
            return "an integrator that does not gain energy, or a tighter time.adaptive.tolerance"
                .to_owned();
        }
        (StepControl::Adaptive(_), _) => {
            return "a looser time.adaptive.tolerance, or formulas without jumps".to_owned();
        }
        (StepControl::Fixed(schedule), _) => schedule,
    };
    let jumping = scene
        .model
        .pins
        .iter()
        .find(|pin| pin.motion.jumps_between(schedule.step(step - 1).0, schedule.step(step).0));
    match (stop, step_advice::predicted_dt(scene, integrator)) {
        _ if let Some(pin) = jumping => format!("spreading the jump of pin `{}` over some steps", pin.name),
        (Stop::NotConverged(SolveFailure::NoRoom), _) => {
            "a motion that stops short of crushing it flat".to_owned()
        }
        (Stop::NotConverged(SolveFailure::GivenUp), _) => "a smaller time.dt".to_owned(),
        (Stop::NotConverged(SolveFailure::IterationLimit), _) => {
            "a larger solver.max_iterations, or a smaller time.dt".to_owned()
        }
        (Stop::NotConverged(_), _) => {
            "a smaller time.dt, or an invertible material if elements are being crushed".to_owned()
        }
        (_, Some(limit)) if schedule.dt > limit => {
            format!("a step below the predicted limit of {} s, or integrator = \"auto\"", short(limit))
        }
        (_, Some(limit)) => format!(
            "a smaller step, since deformation can lower the limit of {} s predicted at rest, or integrator = \"auto\"",
            short(limit)
        ),
        _ if stepping.has_fixed_effort() => {
            "a smaller time.dt, or more `substeps` in a [scheme.NAME]".to_owned()
        }
        _ if integrator.is_implicit() => "a smaller time.dt".to_owned(),
        _ => "a smaller time.dt, or integrator = \"auto\"".to_owned(),
    }
}
