//! Contacts that have not happened: for the derivative check, and for predicting the stable step.

use super::collision_mesh::{HOOKED, PAIR_KINDS};
use super::friction::SlidingStep;
use super::meeting::SHARE;
use super::{
    Configuration, Contact, ContactMethod, ContactPair, ContactSet, PairKey, PairPotential, friction_lag,
};
use crate::geometry::{ClosestPoints, Corners, PairKind, gather};
use crate::math::{Random, SortWith, Vec3};
use crate::model::{ActiveSet, Constraint, Model, Side, State};
use nalgebra::Matrix3;
use std::collections::BTreeMap;

const DRAWS: usize = 40_000;
const SAMPLES_OF_A_SORT: usize = 4;

/// Second derivatives jump where the closest points reach an edge or a corner. A sample must not, when nudged a few
/// times by this fraction of the mean edge.
const INNER: f64 = 0.002;
const NUDGES: usize = 4;

/// The sine of the least angle between two edges that are sampled with a side.
const ACROSS: f64 = 0.5;

/// Two nodes that meet head on are each caught by a triangle of the other, and both move.
const HEAD_ON: f64 = 4.0;

/// A random pair of this `kind`, unless the one drawn cannot touch.
fn draw(contact: &Contact, kind: PairKind, random: &mut Random) -> Option<PairKey> {
    let mesh = &contact.mesh;
    let mut index = |count: usize| {
        (count > 0).then(|| ((0.5 * (random.signed() + 1.0) * count as f64) as usize).min(count - 1))
    };
    let (first, second) = match kind {
        PairKind::Plane => (index(mesh.nodes.len())? as u32, mesh.planes[index(mesh.planes.len())?]),
        PairKind::Ball => (index(mesh.nodes.len())? as u32, mesh.spheres[index(mesh.spheres.len())?]),
        PairKind::Cylinder => {
            let second = mesh.cylinders[index(mesh.cylinders.len())?].first;
            (index(mesh.nodes.len())? as u32, second)
        }
        PairKind::Face => {
            let [first, second] =
                [index(mesh.bvh_layout.facets.len())?, index(mesh.bvh_layout.facets.len())?]
                    .map(|facet| mesh.bvh_layout.facets[facet]);
            (first.corners[index(3)?], second.triangle?)
        }
        PairKind::Edges => (index(mesh.edges.len())? as u32, index(mesh.edges.len())? as u32),
    };
    let (key, split) = (PairKey { kind, first, second }, kind.ends()[0]);
    let points = contact.mesh.points(key);
    let is_apart = !points[..split].iter().any(|point| points[split..].contains(point));
    (is_apart && mesh.moving_corners(points).next().is_some() && contact.can_meet(key)).then_some(key)
}

/// The sides that the pair can have under the method of `contact`.
fn sides(contact: &Contact, key: PairKey, positions: &[Vec3]) -> &'static [Option<f64>] {
    let (mesh, x) = (&contact.mesh, gather(positions, contact.mesh.points(key)));
    match key.kind {
        _ if contact.is_barrier() => &[None],
        PairKind::Edges if (x[1] - x[0]).angle(&(x[3] - x[2])).sin() > ACROSS => {
            &[None, Some(1.0), Some(HOOKED)]
        }
        PairKind::Face if mesh.is_bond(key.second) => &[None],
        PairKind::Face if mesh.is_ball(key.first) => &[None, Some(1.0), Some(HOOKED)],
        PairKind::Face => &[Some(1.0)],
        _ => &[None],
    }
}

/// Gives `state` pairs of every kind and feature, each with a d̂ that makes it push, and friction stencils that stick and
/// that slide. It does nothing unless `model` has contact with forces.
pub fn sample_contacts(model: &Model, state: &mut State, random: &mut Random) {
    let Some(contact) = Contact::of(model).filter(|contact| contact.has_forces()) else { return };
    let displacement = &state.displacement;
    let mut set = ContactSet { placements: contact.placements(0.0, Side::After), ..ContactSet::default() };
    let positions = contact.mesh.positions(set.configuration(displacement));
    let mut sorts = BTreeMap::<_, Vec<ContactPair>>::new();
    let nudges = [(); NUDGES]
        .map(|()| [(); 4].map(|()| Vec3::from_vec(random.vector(3)) * (INNER * contact.mesh.mean_edge)));
    for (turn, kind) in PAIR_KINDS.into_iter().cycle().take(PAIR_KINDS.len() * DRAWS).enumerate() {
        let Some(key) = draw(contact, kind, random) else { continue };
        let sides = sides(contact, key, &positions);
        let side = sides[turn / PAIR_KINDS.len() % sides.len()];
        let proximity = contact.mesh.proximity_at(key, side, |point| positions[point as usize]);
        let pair = ContactPair {
            key,
            activation_distance: proximity.gap + proximity.gap.abs(),
            side,
            expected_force: None,
        };
        let feature =
            |closest: ClosestPoints| (closest.weights.map(|weight| weight == 0.0), closest.freedom());
        let is_same = |nudge: &Corners, sense: f64| {
            feature(contact.mesh.nearest(key, &[0, 1, 2, 3].map(|i| proximity.corners[i] + nudge[i] * sense)))
                == feature(proximity.closest)
        };
        let is_inner = || {
            side == Some(1.0)
                || kind == PairKind::Plane
                || nudges.iter().all(|nudge| is_same(nudge, 1.0) && is_same(nudge, -1.0))
        };
        let is_finite = !contact.is_barrier() || proximity.gap > 0.0;
        if is_finite && proximity.gap.abs() > 10.0 * INNER * contact.mesh.mean_edge {
            let is_mollified = PairPotential::new(contact, &pair, &set, displacement).is_mollified();
            let sort = sorts
                .entry((
                    kind,
                    proximity.closest.freedom(),
                    is_mollified,
                    side.map(f64::to_bits),
                    !contact.is_barrier() && contact.mesh.node(proximity.points[0]).is_none(),
                    contact.mesh.obstacle_of(proximity.points),
                ))
                .or_default();
            if sort.len() < SAMPLES_OF_A_SORT && is_inner() {
                sort.push(pair);
            }
        }
    }
    set.pairs = sorts.into_values().flatten().collect();
    set.pairs.sort_with_key(|pair| pair.key);
    set.pairs.dedup_by_key(|pair| pair.key);
    if contact.is_barrier() {
        set.mid_edge_loads = super::mid_edge_loads::following(contact, &set, displacement);
    }
    friction_lag::update(
        contact,
        &mut set,
        displacement,
        SlidingStep { began: state, length: Some(0.0) },
        1.0,
    );
    for (stencil, factor) in set.friction.iter_mut().zip([0.5, 2.0].into_iter().cycle()) {
        let speed = stencil.slip(&contact.mesh, state.kinematics().into()).norm();
        stencil.epsilon_v = if speed > 0.0 { speed * factor } else { contact.mesh.mean_edge };
    }
    state.active_set = ActiveSet::new(set);
}

/// The stiffness that penalty springs can add at each node. Any node may touch any obstacle, and another body if there is
/// one. A body that has nothing else to touch may touch itself.
pub fn possible_springs(contact: &Contact, configuration: Configuration) -> Vec<(usize, Matrix3<f64>)> {
    if contact.law.method != ContactMethod::Penalty {
        return Vec::new();
    }
    let (mesh, positions) = (&contact.mesh, contact.mesh.positions(configuration));
    let along = |normal: Vec3| {
        if normal == Vec3::zeros() { Matrix3::identity() } else { normal * normal.transpose() }
    };
    let planes: Matrix3<f64> =
        mesh.planes.iter().map(|&plane| along(mesh.area_vector(plane, &positions).normalize())).sum();
    let meets_bodies = mesh.bodies > 1
        || (contact.law.is_self_colliding && (contact.obstacles.is_empty() || mesh.body_pieces() > 1));
    let others = if meets_bodies { HEAD_ON } else { f64::from(contact.obstacles.len() > mesh.planes.len()) };
    let is_poked = |&center: &u32| {
        contact.can_poke(mesh.radii[center as usize], mesh.longest_edges().into_iter().fold(0.0, f64::max))
    };
    let has_meshes = contact.obstacles.len() > mesh.planes.len() + mesh.spheres.len();
    let meets_between_nodes = meets_bodies || has_meshes || mesh.spheres.iter().any(is_poked);
    let spring = |point: u32| {
        // Each triangle or bond at the node can bring a share of a spring.
        let shares =
            (SHARE * mesh.stars[point as usize].len() as f64).max(1.0) * f64::from(meets_between_nodes);
        (planes + along(mesh.outward(point, &positions)) * (others + shares)) * contact.law.stiffness
    };
    mesh.body_points().map(|point| (mesh.nodes[point as usize] as usize, spring(point))).collect()
}
