//! Warnings of what a run's steps or its material could not follow.

use super::TimeStepping;
use crate::analysis::Amplification;
use crate::format::short;
use crate::formula::Formula;
use crate::integrate::{StepControl, narrow_pulses};
use crate::sim::Simulation;

/// A reaction that rings by this fraction of its peak gets a warning.
const LOUD_RINGING: f64 = 0.25;

/// A scheme can ring if, at this ω h, each step keeps more than `LEAST_KEPT` of a vibration.
const UNRESOLVED: f64 = 1e3;
const LEAST_KEPT: f64 = 0.5;

/// In degrees. A `linear` solid that has turned so far has swollen by 3%.
const LARGEST_TURN: f64 = 10.0;

/// One for each formula that has a pulse too short for the steps.
pub fn pulses(simulation: &Simulation, stepping: &TimeStepping) -> Vec<String> {
    let StepControl::Fixed(schedule) = stepping.step_control else {
        return Vec::new();
    };
    let model = &simulation.scene().model;
    let dt = schedule.dt / stepping.integrator.info.substeps() as f64;
    let warning = |key: String, formulas: Vec<&Formula>, end: f64| {
        let firsts = formulas.into_iter().filter_map(|own| narrow_pulses(own, end, dt).first().copied());
        Some(format!(
            "{key}: its formula has a pulse at {} s that steps of {} s cannot follow, so they may miss it or overstate it; give it as keys, on which steps land, or take shorter or adaptive steps",
            short(firsts.reduce(f64::min)?),
            short(dt)
        ))
    };
    let mut warnings = Vec::new();
    for (term, ramp) in model.loads.terms().zip(model.loads.ramps()) {
        warnings.extend(warning(
            format!("load.{}.ramp", term.info().name),
            Vec::from_iter(ramp.formula()),
            schedule.end,
        ));
    }
    for (key, motion, until) in simulation.scene().named_motions() {
        warnings.extend(warning(key, motion.formulas().collect(), until.min(schedule.end)));
    }
    warnings
}

/// Of the pin whose force rings the loudest, if any does.
pub fn ringing(simulation: &Simulation, stepping: &TimeStepping) -> Option<String> {
    let pins = simulation.model().pins.iter().zip(&simulation.ringing);
    let loudest = simulation.ringing.iter().map(|ringing| ringing.peak).fold(0.0, f64::max);
    // The force of a pin that bears next to nothing is round-off, which swings as it likes.
    let (pin, ringing) = pins
        .filter(|(_, ringing)| {
            ringing.amplitude > LOUD_RINGING * ringing.peak && ringing.peak > 1e-3 * loudest
        })
        .max_by(|a, b| a.1.amplitude.total_cmp(&b.1.amplitude))?;
    let noise = 1e-12 * simulation.model().energy_scale() / simulation.model().element_size;
    let integrator = &stepping.integrator;
    if !simulation.method().may_be_probed() {
        return None;
    }
    let kept = Amplification::of(&|| (integrator.new)(), UNRESOLVED, 0.0)?.spectral_radius();
    (kept > LEAST_KEPT && ringing.amplitude > noise).then(|| {
        format!(
            "time.integrator: {} rings, so the force of pin `{}` swings by {} N either way from one step to the next. A sudden start or a kink excites vibrations too fast for the step, and this scheme damps them little or not at all; use tr-bdf2, or start smoothly",
            integrator.name,
            pin.name,
            short(ringing.amplitude)
        )
    })
}

/// One for each `linear` solid that has turned too far.
pub fn turns(simulation: &Simulation) -> Vec<String> {
    let bodies = simulation.scene().bodies.iter();
    let owners = bodies.flat_map(|body| body.solid_parts().iter().map(move |_| body));
    let mut largest: Vec<(String, f64)> = Vec::new();
    for (body, turn) in owners.zip(simulation.largest_turns()) {
        match largest.last_mut() {
            Some((key, most)) if *key == body.key() => *most = most.max(turn),
            _ => largest.push((body.key(), turn)),
        }
    }
    let warning = |(key, turn): (String, f64)| {
        format!(
            "{key}.material: it has turned by {:.0}°, too far for `linear`, which takes a rotation for a strain; use `corotated` or `neo-hookean`",
            turn.to_degrees()
        )
    };
    largest.into_iter().filter(|(_, turn)| turn.to_degrees() > LARGEST_TURN).map(warning).collect()
}
