//! The cases in which the rest of the experiment leaves a key unread. Each gives the report for that key.

use super::{RunSetup, Work};
use crate::contact::{Contact, ContactMethod};
use crate::input::{is_within, no_effect};
use crate::methods::MethodEntry;
use crate::methods::constraint::{Family, Rules};
use toml::Value;

pub fn inextensible(run: &RunSetup, key: &str) -> Option<String> {
    let body = run.scene.bodies.iter().find(|body| is_within(key, &body.key()))?;
    body.is_inextensible().then(|| no_effect("without a `stiffness` nothing stretches"))
}

pub fn without_contact(run: &RunSetup, _: &str) -> Option<String> {
    run.scene.model.constraint.is_none().then(|| no_effect("there is no obstacle and no [contact] table"))
}

pub fn friction_is_replaced(run: &RunSetup, _: &str) -> Option<String> {
    let contact = Contact::of(&run.scene.model)?;
    (contact.law.tangential_scale < 1.0).then(|| no_effect("`tangential_scale` takes its place"))
}

pub fn meeting_only_obstacles(run: &RunSetup, _: &str) -> Option<String> {
    follows_the_leader(run).then(|| no_effect("under follow-the-leader strands meet only obstacles"))
}

pub fn nothing_can_meet(run: &RunSetup, key: &str) -> Option<String> {
    meeting_only_obstacles(run, key).filter(|_| run.spec.obstacle.is_empty())
}

pub fn not_barrier(run: &RunSetup, _: &str) -> Option<String> {
    of_other_method(run, ContactMethod::Barrier)
}

pub fn not_penalty(run: &RunSetup, _: &str) -> Option<String> {
    of_other_method(run, ContactMethod::Penalty)
}

pub fn not_projection(run: &RunSetup, _: &str) -> Option<String> {
    of_other_method(run, ContactMethod::Projection)
}

fn of_other_method(run: &RunSetup, owner: ContactMethod) -> Option<String> {
    let method = Contact::of(&run.scene.model)?.law.method;
    (method != owner)
        .then(|| no_effect(format!("it is for `{}` and the method is `{}`", owner.name(), method.name())))
}

pub fn not_bouncing(run: &RunSetup, key: &str) -> Option<String> {
    if follows_the_leader(run) {
        return Some(no_effect("under follow-the-leader particles never bounce"));
    }
    let of_solids = "no effect on how high a solid bounces, since only the nodes that touch rebound by it, and the solid does by its own elasticity; to lose energy, give it `viscosity` or `rayleigh`";
    not_projection(run, key).or_else(|| run.scene.bodies.has_solids().then(|| of_solids.to_owned()))
}

fn follows_the_leader(run: &RunSetup) -> bool {
    let follows = |method| Rules::of(method).is_some_and(|rules| matches!(rules.family, Family::Leader(_)));
    !run.methods.is_empty() && run.methods.iter().all(follows)
}

pub fn probes_unrecorded(run: &RunSetup, _: &str) -> Option<String> {
    run.study.is_some_and(|study| !study.records_probes()).then(|| no_effect("this study records no probe"))
}

pub fn scheme_unused(run: &RunSetup, key: &str) -> Option<String> {
    let is_used = run.methods.iter().any(|method| key == format!("scheme.{}", method.name));
    (!is_used).then(|| no_effect("no run uses it"))
}

pub fn nothing_solved(run: &RunSetup, _: &str) -> Option<String> {
    let solves = run.study.is_some_and(|study| study.always_solves())
        || run.spec.starts_in_equilibrium()
        || run.methods.iter().any(MethodEntry::is_implicit);
    let place = run.methods.first().map_or("in this study", |method| method.info.no_solver);
    (!solves).then(|| format!("no effect {place}"))
}

pub fn output_unwritten(run: &RunSetup, _: &str) -> Option<String> {
    let writes = run.work() == Work::Linkage || run.study.is_none_or(|study| study.writes_output());
    (!writes)
        .then(|| no_effect("only a simulation, `static` and `compare` write frames, videos and checkpoints"))
}

pub fn without_frames(run: &RunSetup, key: &str) -> Option<String> {
    let has_none = run.spec.output.frames.is_none() && run.spec.output.video().is_none();
    output_unwritten(run, key).or_else(|| has_none.then(|| no_effect("there are no frames and no video")))
}

/// To turn gravity off is to ask for what a run without loads does.
pub fn is_weightless(run: &RunSetup, _: &Value) -> bool {
    run.spec.gravity.get().amax() == 0.0
}

/// `experiment.toml` names the method of contact wherever there is an obstacle.
pub fn is_method_of_obstacles(run: &RunSetup, contact: &Value) -> bool {
    !run.spec.obstacle.is_empty()
        && contact.as_table().is_some_and(|table| table.keys().all(|key| key == "method"))
}
