//! The contact set of a state that no step has led to: at the start, after a pin lets go, and after cracks.

use super::broad_phase::SKIN;
use super::narrow_phase::NarrowPhase;
use super::overlap::Overlap;
use super::separation::Separation;
use super::tracking::inherited_pairs;
use super::{BroadPhase, Contact, ContactSet, obstacle_names};
use crate::bodies::Body;
use crate::error::{Result, SolveFailure};
use crate::format::short;
use crate::input::Document;
use crate::model::{ActiveSet, Constraint, Model, State};
use std::sync::Arc;

/// Moves apart what only touches, and finds the pairs. Returns as [`Separation::separate`] does.
fn separate(contact: &Contact, model: &Model, state: &mut State) -> Result<Option<Overlap>, Overlap> {
    let set = state.active_set.get_mut();
    let separated = Separation::new(contact, model).separate(set, &mut state.displacement);
    let broad_phase = &mut BroadPhase::new(&contact.mesh, &model.free);
    NarrowPhase { contact, broad_phase }.find_afresh(set, &state.displacement);
    separated
}

/// What a grid shows of the pairs that the broad phase would have to list. It fails if they are too many.
fn overlap_in_crowd(contact: &Contact, model: &Model, state: &State) -> Result<Option<Overlap>, String> {
    let thin = contact.mesh.profiles.iter().filter(|profile| !profile.is_solid);
    let Some(radius) =
        thin.map(|profile| profile.radius).reduce(f64::min).filter(|_| !contact.mesh.is_for_particles)
    else {
        return Ok(None);
    };
    let positions = contact.mesh.positions(ContactSet::of(state).configuration(&state.displacement));
    match contact.crowding(&positions, 2.0 * (radius + contact.law.distance + SKIN * contact.mesh.mean_edge))
    {
        Some(cause) => Err(cause),
        None if contact.is_barrier() => Ok(contact.deep_overlap(model, &positions)),
        None => Ok(None),
    }
}

/// Gives `placed`, the first state of a scene, its contacts. If two things touched there and have been moved apart, it
/// says which.
pub fn begin_contact(
    model: &Model,
    bodies: &[Arc<dyn Body>],
    placed: &mut State,
    document: &Document,
    warnings: &mut Vec<String>,
) -> Result<Option<String>> {
    let Some(contact) = Contact::of(model) else { return Ok(None) };
    placed.active_set = contact.empty_set(0.0);
    let separated =
        match overlap_in_crowd(contact, model, placed).map_err(|cause| document.error("contact", cause))? {
            Some(overlap) => Err(overlap),
            None => separate(contact, model, placed),
        };
    let names: Vec<&str> = bodies.iter().map(|body| body.name()).chain(obstacle_names(model)).collect();
    let describe = |[first, second]: Overlap, verb: &str| {
        let (body, other) = (names[first.min(second)], names[first.max(second)]);
        if first == second { format!("`{body}` {verb} itself") } else { format!("`{body}` {verb} `{other}`") }
    };
    let min_gap = ContactSet::of(placed).min_gap;
    match separated {
        Ok(_) if min_gap < -contact.law.distance => warnings.push(format!(
            "contact: a body starts {} m inside an obstacle or another's thickness, and will be thrown out",
            short(-min_gap)
        )),
        Ok(touching) => return Ok(touching.map(|pair| describe(pair, "touches"))),
        Err(pair) if contact.is_barrier() => {
            let thickness =
                |owner: usize| bodies.get(owner).and_then(|body| body.collision_surface().thickness);
            let remedy = match pair.map(thickness) {
                _ if pair[0] == pair[1] => "set contact.self = false",
                [None, None] => "move them apart",
                _ => "move them apart, allowing for half of each `thickness`",
            };
            let cause = format!(
                "{} at the start, or is pinned against it, which `barrier` cannot undo; {remedy}",
                describe(pair, "overlaps")
            );
            return Err(document.error(&bodies[pair[0].min(pair[1])].key(), cause));
        }
        Err(pair) => warnings.push(format!(
            "contact: {} at the start, and only what goes in later is pushed out",
            describe(pair, "overlaps")
        )),
    }
    Ok(None)
}

/// Pinned nodes may touch an obstacle or each other. Under the barrier, this parts those that have just been let go.
pub fn separate_released(model: &Model, state: &mut State) -> Result<(), SolveFailure> {
    let Some(contact) = Contact::of(model).filter(|contact| contact.is_barrier()) else { return Ok(()) };
    let mut separated = state.clone();
    separate(contact, model, &mut separated).map_err(|_| SolveFailure::NoRoom)?;
    *state = separated;
    Ok(())
}

/// Carries the contacts of `state` over from an `earlier` model to the `model` that cracks have made of it. Each node
/// is a copy of its entry in `sources`.
pub fn inherit_contacts(model: &Model, earlier: &Model, state: &mut State, sources: &[u32]) {
    let Some((contact, earlier)) = Contact::of(model).zip(Contact::of(earlier)) else { return };
    let set = ContactSet::of(state);
    state.active_set = ActiveSet::new(ContactSet {
        placements: set.placements.clone(),
        pairs: inherited_pairs(&contact.mesh, &earlier.mesh, &set.pairs, sources),
        friction: Vec::new(),
        mid_edge_loads: Vec::new(),
        activation: set.activation.after_cracks(contact, &earlier.mesh, sources),
        ..*set
    });
}
