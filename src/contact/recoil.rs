//! The impulses that stop touching pairs from closing or parting.

use super::{Contact, ContactSet, PairPotential};
use crate::math::at_node;
use crate::model::{Model, State};
use crate::solver::{Impulses, Stage};

/// For each pair of `state`, or of the `earlier` one: the inelastic impulse along its normal, as if it were alone.
/// It stops the nodes' own velocities, or else a `change` of them.
pub fn stopping_impulses(
    contact: &Contact,
    model: &Model,
    [earlier, state]: [&State; 2],
    change: Option<&[f64]>,
) -> Impulses {
    let (mesh, set) = (&contact.mesh, ContactSet::of(state));
    let mut impulses = Impulses { on_nodes: vec![0.0; model.dofs()], ..Impulses::default() };
    let parted = ContactSet::of(earlier)
        .pairs
        .iter()
        .filter(|pair| pair.key.find_in(&set.pairs, |own| own.key).is_none());
    for pair in set.pairs.iter().chain(parted) {
        let proximity = mesh.proximity(pair.key, pair.side, set.configuration(&state.displacement));
        let (closest, points) = (proximity.closest, proximity.points);
        let response =
            mesh.inverse_mass_along(&proximity, closest.normal, |node| at_node(&model.inverse_mass, node));
        if response == 0.0 {
            continue;
        }
        let carried =
            mesh.obstacle_velocity(&proximity, |obstacle, place| set.placements[obstacle].velocity_at(place));
        let relative = |values: &[f64]| closest.relative(&mesh.at_corners(values, points));
        let parting =
            closest.normal.dot(&change.map_or_else(|| relative(&state.velocity) - carried, relative));
        let impulse = closest.normal * (-parting / response);
        let on_corners = closest.weights.map(|weight| impulse * weight);
        mesh.scatter(points, &on_corners, 1.0, &mut impulses.on_nodes);
        mesh.record_impulses(&proximity, &on_corners, &mut impulses.exchange);
        if let Some(obstacle) = mesh.obstacle_of(points) {
            impulses.add_from_boundary(
                obstacle,
                mesh.moving_corners(points).map(|(corner, _)| on_corners[corner]).sum(),
            );
        }
        impulses.work += impulse.dot(&carried);
    }
    impulses
}

/// In J: Σ λ t v, over the pairs of a `stage`'s solution `state` that its step began without. Each has borne the force λ
/// for the stage's time t, against the speed v at which it was closing as the step began.
pub fn impact_energy(contact: &Contact, stage: &Stage, state: &State) -> f64 {
    let (mesh, start, set) = (&contact.mesh, ContactSet::of(stage.start), ContactSet::of(state));
    let new_pairs = set.pairs.iter().filter(|pair| pair.key.find_in(&start.pairs, |own| own.key).is_none());
    let power = |pair| {
        let potential = PairPotential::new(contact, pair, set, &state.displacement);
        let (proximity, closest) = (&potential.proximity, potential.proximity.closest);
        let carried =
            mesh.obstacle_velocity(proximity, |obstacle, place| set.placements[obstacle].velocity_at(place));
        let relative = closest.relative(&mesh.at_corners(&stage.start.velocity, proximity.points)) - carried;
        (-potential.force() * closest.normal.dot(&relative)).max(0.0)
    };
    new_pairs.map(power).sum::<f64>() * (stage.base.time - stage.start.time)
}

/// Whether each node is in one of the pairs of `state`.
pub fn touching_nodes(contact: &Contact, state: &State) -> Vec<bool> {
    let mut is_touching = vec![false; state.displacement.len() / 3];
    for pair in &ContactSet::of(state).pairs {
        for (_, node) in contact.mesh.moving_corners(contact.mesh.points(pair.key)) {
            is_touching[node] = true;
        }
    }
    is_touching
}
