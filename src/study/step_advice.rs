//! What linear theory says about an integrator's step on a scene.

use crate::format::short;
use crate::integrate::{Limit, stability_limit};
use crate::model::FastestMode;
use crate::registry::IntegratorEntry;
use crate::scene::{Body, Scene, Schedule};

/// An integrator with no stable step is tolerated while the fastest mode grows by less than this over a run.
const TOLERABLE_GROWTH: f64 = 10.0;

/// In ω h.
const LONGEST_PROJECTED_STEP: f64 = 4.0;

/// The largest step at which the fastest mode grows by at most `growth` a step, in seconds.
fn limit(scene: &Scene, integrator: &IntegratorEntry, growth: f64) -> Limit {
    // Without a limit, finding the fastest mode would be wasted work.
    if integrator.rules().is_some()
        || integrator.correction().is_some()
        || stability_limit(&*integrator.new, 0.0, 1.0) == Limit::Unlimited
        || scene.fastest_mode().omega == 0.0
    {
        return Limit::Unlimited;
    }
    // Some integrators are limited by the least damped mode, and others by the most damped.
    let FastestMode { omega, damping_ratio: most } = scene.fastest_mode();
    let ratio =
        |body: &Body| 0.5 * (body.least_damping.mass.0 / omega + body.least_damping.stiffness.0 * omega);
    let least = scene.bodies.iter().map(ratio).fold(most, f64::min);
    match [least, most].map(|ratio| stability_limit(&*integrator.new, ratio, growth)) {
        [Limit::Zero, _] | [_, Limit::Zero] => Limit::Zero,
        [Limit::At(a), Limit::At(b)] => Limit::At(a.min(b) / omega),
        [Limit::At(limit), _] | [_, Limit::At(limit)] => Limit::At(limit / omega),
        _ => Limit::Unlimited,
    }
}

/// The largest stable step, where theory gives a finite, positive one.
pub fn predicted_dt(scene: &Scene, integrator: &IntegratorEntry) -> Option<f64> {
    if let Limit::At(dt) = limit(scene, integrator, 1.0) { Some(dt) } else { None }
}

/// Only the implicit integrators have the wind in their matrix.
fn gust(scene: &Scene, integrator: &IntegratorEntry, dt: f64) -> Option<String> {
    let substep = dt / integrator.rules().map_or(1.0, |rules| rules.substeps as f64);
    let rates = scene.bodies.iter().filter_map(|body| Some((body, body.cloth.as_ref()?.fabric.wind_rate)));
    let (body, rate) = rates.filter(|(_, rate)| rate * substep > 1.0).find(|_| !integrator.is_implicit())?;
    Some(format!(
        "{}.wind: under {} it throws a cloth this light past its own speed, unless the steps or substeps are below a limit of {} s",
        body.key(),
        integrator.name,
        short(rate.recip())
    ))
}

pub fn warning(scene: &Scene, integrator: &IntegratorEntry, schedule: Schedule) -> Option<String> {
    let (name, dt) = (&integrator.name, schedule.step(1).1);
    let omega = || short(scene.fastest_mode().omega);
    match limit(scene, integrator, 1.0) {
        _ if let Some(warning) = gust(scene, integrator, dt) => Some(warning),
        _ if integrator.rules().is_some() => None,
        Limit::Unlimited
            if scene.model.is_projected() && dt * scene.fastest_mode().omega > LONGEST_PROJECTED_STEP =>
        {
            Some(format!(
                "contact.method: `projection` moves nodes after the solve, which adds energy at a step this far past the explicit limit (ω_max = {} rad/s); use `barrier` or `penalty`",
                omega()
            ))
        }
        Limit::At(limit) if dt > limit * (1.0 + 1e-9) => Some(format!(
            "time.dt: the step {} s is above {name}'s predicted stability limit of {} s (ω_max = {} rad/s)",
            short(dt),
            short(limit),
            omega()
        )),
        Limit::Zero => match limit(scene, integrator, TOLERABLE_GROWTH.powf((schedule.steps as f64).recip()))
        {
            Limit::At(limit) if dt > limit => Some(format!(
                "time.dt: {name} is unstable at every step for a mode that viscosity does not damp; with ω_max = {} rad/s, one can grow over tenfold in {} steps unless they are below a limit of {} s",
                omega(),
                schedule.steps,
                short(limit)
            )),
            _ => None,
        },
        _ => None,
    }
}
