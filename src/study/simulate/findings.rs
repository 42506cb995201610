//! What the closing summary says of a simulation.

use super::{HISTORY, Method, Traces};
use crate::contact::{self, Contact};
use crate::format::{counted, point, short};
use crate::math::{Vec3, at_node};
use crate::newton::SolveFailure;
use crate::scene::{DEFAULT_INTEGRATOR, Pace};
use crate::simulation::{Simulation, Stop};
use crate::study::step_advice;

/// The probes, or pins, that it has room for.
const MOST_LISTED: usize = 4;

/// As a share of the energy of motion.
const DOUBTFUL_GAIN: f64 = 0.5;

pub fn success(simulation: &Simulation, method: &Method, traces: &Traces) -> Vec<String> {
    let (scene, counts, ledger) = (simulation.scene(), simulation.counts(), &simulation.ledger);
    let (name, steps, end) =
        (method.integrator.label(), counted(simulation.steps, "step"), short(method.pace.end()));
    let mut lines = vec![match method.pace {
        _ if method.is_static => match counts.rejected_steps {
            0 => format!("Equilibrium found in {steps} of load."),
            cuts => format!(
                "Equilibrium found in {steps} of load, with {} cut in half.",
                counted(cuts, "increment")
            ),
        },
        Pace::Fixed(schedule) => format!("{name} took {steps} of {} s, to time {end} s.", short(schedule.dt)),
        Pace::Adaptive(_) => {
            format!("{name} took {steps} and rejected {}, to time {end} s.", counts.rejected_steps)
        }
    }];
    if method.integrator.rules().is_some() {
        let peak = |column: &str| traces.columns.get(column).map(|trace| short(trace.peak()));
        lines.extend(peak("residual").map(|peak| format!("It stops at a fixed count, converged or not: its residual in backward Euler's equations was up to {peak} m/s².")));
        lines.extend(peak("max_strain").map(|peak| format!("Edges strained by up to {peak}.")));
    } else if method.integrator.correction().is_some() {
        lines.push(format!(
            "It is an approximation, with the stresses of linear elasticity. Nodes turned by up to {:.0}°.",
            ledger.reach.rotation
        ));
    } else if counts.newton_iterations > 0 {
        lines.push(format!(
            "Solver: {} and {}.",
            counted(counts.newton_iterations, "iteration"),
            counted(counts.factorizations, "factorisation")
        ));
    }
    if method.is_static {
        let mut reactions = ledger.reactions.iter();
        lines.extend(simulation.model().pins.iter().take(MOST_LISTED).map(|pin| {
            let force: Vec3 = pin
                .held
                .iter()
                .zip(&mut reactions)
                .map(|(unknown, &force)| Vec3::ith(unknown % 3, force))
                .sum();
            format!("Pin {} exerts {} N.", pin.name, point(&force))
        }));
    } else {
        let (change, available) = (ledger.numerical_change(), short(ledger.available()));
        let verb = if change > 0.0 { "added" } else { "removed" };
        lines.push(format!(
            "Energy: the integrator {verb} {} J, of {available} J of energy of motion.",
            short(change.abs())
        ));
    }
    lines.extend(scene.model.contact.as_deref().map(describe_contact));
    lines.extend(scene.parted.iter().map(|touch| {
        format!("At the start {touch}, so what touched was moved apart by less than that distance.")
    }));
    if scene.model.is_plastic() {
        let strains = scene.solids().flat_map(|solid| solid.readings(simulation.state.kinematics()));
        let peak = strains.map(|reading| reading.plastic_strain).fold(0.0, f64::max);
        let work = short(ledger.energies.plastic_work);
        lines.push(format!(
            "Yielding dissipated {work} J, and left a plastic strain of up to {}.",
            short(peak)
        ));
    }
    if scene.can_crack() {
        let pieces = counted(scene.model.components().len() as u64, "piece");
        let verb = if scene.can_tear() { "tore" } else { "cracked" };
        lines.push(if simulation.is_cracked() {
            format!("It {verb}, and ends in {pieces}.")
        } else {
            format!("Nothing {verb}.")
        });
    }
    lines.extend(scene.probes.iter().take(MOST_LISTED).map(|probe| {
        let (rest, moved) =
            (scene.model.nodes.rest[probe.node], at_node(&simulation.state.displacement, probe.node));
        format!("Probe {} at {} ends displaced by {} m.", probe.name, point(&rest), point(&moved))
    }));
    lines
}

/// What is doubtful about the state that a run ended in.
pub fn doubts(simulation: &Simulation, method: &Method) -> Vec<String> {
    let (ledger, name) = (&simulation.ledger, &method.integrator.name);
    let is_scored = method.integrator.rules().is_some_and(|rules| !rules.replaces_bonds());
    let gain = (is_scored && ledger.numerical_change() > DOUBTFUL_GAIN * ledger.available()).then(|| {
        format!("{name} ends with {} J that nothing supplied, so it is far from converged; give its [scheme.NAME] more `substeps`", short(ledger.numerical_change()))
    });
    let is_tearing =
        method.is_static && !simulation.scene().overstrained(&simulation.state.displacement).is_empty();
    let tear = is_tearing.then(|| {
        "study: a tear runs on only after each equilibrium, and some edges are still past `tear` in the last; take more `steps`, or simulate it".to_owned()
    });
    let reach = method
        .integrator
        .correction()
        .and_then(|correction| simulation.scene().overreach(&correction, ledger.reach));
    gain.into_iter().chain(tear).chain(reach).collect()
}

fn describe_contact(contact: &Contact) -> String {
    let law = contact.law;
    let creep = if contact.has_friction() {
        format!("; in an implicit solve, what sticks creeps at under {} m/s", short(law.creep_speed))
    } else {
        String::new()
    };
    match law.method {
        contact::Method::Barrier => {
            format!("Contact: a barrier from a distance of {} m{creep}.", short(law.distance))
        }
        contact::Method::Penalty => {
            format!("Contact: penalty springs of {} N/m{creep}.", short(law.stiffness))
        }
        contact::Method::Projection => {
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

pub fn failure(simulation: &Simulation, method: &Method, stop: Stop) -> Vec<String> {
    let step = simulation.steps + u64::from(stop != Stop::Gained);
    let place = match method.pace {
        Pace::Fixed(schedule) => {
            format!("at step {step} of {} (time {} s)", schedule.steps, short(schedule.step(step).0))
        }
        Pace::Adaptive(_) => format!("at step {step} (time {} s)", short(simulation.state.time)),
    };
    let what = match stop {
        Stop::Gained => {
            format!("diverged {place}: the energy rose by over a million times what was supplied")
        }
        Stop::NotFinite if !simulation.scene().has_solids() => {
            format!("diverged {place}: the energy is not finite")
        }
        Stop::NotFinite => {
            format!(
                "diverged {place}: the energy is not finite, as when a neo-hookean element inverts without invertible = true"
            )
        }
        Stop::NotConverged(failure) => format!("did not converge {place}: {failure}"),
    };
    vec![
        format!("{} {what}.", method.integrator.name),
        format!("Try {}.", remedy(simulation, method, stop, step)),
        format!("{HISTORY} holds steps 0 to {}.", simulation.steps),
    ]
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

fn remedy(simulation: &Simulation, method: &Method, stop: Stop, step: u64) -> String {
    let (scene, integrator) = (simulation.scene(), &method.integrator);
    let schedule = match (method.pace, stop) {
        (_, Stop::NotConverged(_)) if method.is_static && simulation.is_cracked() => {
            return "a simulation in place of the static study, since a cracked body may have no equilibrium"
                .to_owned();
        }
        (_, Stop::NotConverged(failure)) if method.is_static => return static_remedy(failure).to_owned(),
        (Pace::Adaptive(_), _) if simulation.ledger.gain() > 1.0 => {
            return "an integrator that does not gain energy, or a tighter time.adaptive.tolerance"
                .to_owned();
        }
        (Pace::Adaptive(_), _) => {
            return "a looser time.adaptive.tolerance, or formulas without jumps".to_owned();
        }
        (Pace::Fixed(schedule), _) => schedule,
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
        (Stop::NotConverged(SolveFailure::IterationLimit), _) => {
            "a larger solver.max_iterations, or a smaller time.dt".to_owned()
        }
        (Stop::NotConverged(_), _) => {
            "a smaller time.dt, or an invertible material if elements are being crushed".to_owned()
        }
        (_, Some(limit)) if schedule.dt > limit => {
            format!(
                "a step below the predicted limit of {} s, or integrator = \"backward-euler\"",
                short(limit)
            )
        }
        (_, Some(limit)) => format!(
            "a smaller step, since deformation can lower the limit of {} s predicted at rest, or integrator = \"backward-euler\"",
            short(limit)
        ),
        _ if integrator.rules().is_some() => {
            "a smaller time.dt, or more `substeps` in a [scheme.NAME]".to_owned()
        }
        _ if integrator.name == DEFAULT_INTEGRATOR => "a smaller time.dt".to_owned(),
        _ => "a smaller time.dt, or integrator = \"backward-euler\"".to_owned(),
    }
}
