//! What linear theory says about an integrator's step on a scene.

use crate::analysis::{StabilityLimit, stability_limit};
use crate::bodies::Body;
use crate::contact;
use crate::format::short;
use crate::integrate::Schedule;
use crate::interrupt;
use crate::methods::MethodEntry;
use crate::model::FastestMode;
use crate::scene::Scene;
use std::sync::Arc;

/// An integrator with no stable step is tolerated while the fastest mode grows by less than this over a run.
const TOLERABLE_GROWTH: f64 = 10.0;

/// In ω h: the longest step of an implicit integrator that `projection` contact tolerates.
const LONGEST_PROJECTED_STEP: f64 = 4.0;

/// The largest step at which the fastest mode grows by at most `growth` a step, in seconds. A user's integrator that is
/// written for one model may fail on an oscillator, and then has no known limit.
fn limit(scene: &Scene, integrator: &MethodEntry, growth: f64) -> StabilityLimit {
    interrupt::attempt(|| measured_limit(scene, integrator, growth)).unwrap_or(StabilityLimit::Unlimited)
}

fn measured_limit(scene: &Scene, integrator: &MethodEntry, growth: f64) -> StabilityLimit {
    // Without a limit, finding the fastest mode would be wasted work.
    if integrator.info.no_spectrum.is_some()
        || stability_limit(&|| (integrator.new)(), 0.0, 1.0) == StabilityLimit::Unlimited
        || scene.fastest_mode().omega == 0.0
    {
        return StabilityLimit::Unlimited;
    }
    // Some integrators are limited by the least damped mode, and others by the most damped.
    let FastestMode { omega, damping_ratio: most } = scene.fastest_mode();
    let ratio = |body: &Arc<dyn Body>| {
        let damping = &body.data().least_damping;
        0.5 * (damping.mass.0 / omega + damping.stiffness.0 * omega)
    };
    let least = scene.bodies.iter().map(ratio).fold(most, f64::min);
    match [least, most].map(|ratio| stability_limit(&|| (integrator.new)(), ratio, growth)) {
        [StabilityLimit::Zero, _] | [_, StabilityLimit::Zero] => StabilityLimit::Zero,
        [StabilityLimit::At(a), StabilityLimit::At(b)] => StabilityLimit::At(a.min(b) / omega),
        [StabilityLimit::At(limit), _] | [_, StabilityLimit::At(limit)] => StabilityLimit::At(limit / omega),
        _ => StabilityLimit::Unlimited,
    }
}

/// The largest stable step, where theory gives a finite, positive one.
pub fn predicted_dt(scene: &Scene, integrator: &MethodEntry) -> Option<f64> {
    if let StabilityLimit::At(dt) = limit(scene, integrator, 1.0) { Some(dt) } else { None }
}

/// A warning of steps too long for the drag of the wind, which only implicit integrators have in their matrix.
fn wind_warning(scene: &Scene, integrator: &MethodEntry, dt: f64) -> Option<String> {
    let substep = dt / integrator.info.substeps() as f64;
    let rates = scene.bodies.iter().map(|body| (body, body.wind_rate()));
    let (body, rate) =
        rates.filter(|(_, rate)| rate * substep > 1.0).find(|_| !integrator.takes_loads_implicitly())?;
    Some(format!(
        "{}.wind: under {} it throws a cloth this light past its own speed, unless the steps or substeps are below a limit of {} s",
        body.key(),
        integrator.name,
        short(rate.recip())
    ))
}

pub fn warning(scene: &Scene, integrator: &MethodEntry, schedule: Schedule) -> Option<String> {
    let (name, dt) = (&integrator.name, schedule.step(1).1);
    if !(integrator.new)().may_be_probed() {
        return wind_warning(scene, integrator, dt);
    }
    let omega = || short(scene.fastest_mode().omega);
    match limit(scene, integrator, 1.0) {
        _ if let Some(warning) = wind_warning(scene, integrator, dt) => Some(warning),
        _ if integrator.info.fixed_effort.is_some() => None,
        StabilityLimit::Unlimited
            if contact::is_projected(&scene.model)
                && dt * scene.fastest_mode().omega > LONGEST_PROJECTED_STEP =>
        {
            Some(format!(
                "contact.method: `projection` moves nodes after the solve, which adds energy at a step this far past the explicit limit (ω_max = {} rad/s); use `barrier` or `penalty`",
                omega()
            ))
        }
        StabilityLimit::At(limit) if dt > limit * (1.0 + 1e-9) => Some(format!(
            "time.dt: the step {} s is above {name}'s predicted stability limit of {} s (ω_max = {} rad/s)",
            short(dt),
            short(limit),
            omega()
        )),
        StabilityLimit::Zero => {
            match limit(scene, integrator, TOLERABLE_GROWTH.powf((schedule.steps as f64).recip())) {
                StabilityLimit::At(limit) if dt > limit => Some(format!(
                    "time.dt: {name} is unstable at every step for a mode that viscosity does not damp; with ω_max = {} rad/s, one can grow over tenfold in {} steps unless they are below a limit of {} s",
                    omega(),
                    schedule.steps,
                    short(limit)
                )),
                _ => None,
            }
        }
        _ => None,
    }
}
