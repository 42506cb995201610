//! The links of follow-the-leader against what is small enough to pass between its particles.
//!
//! After a substep, the surfaces and the links take turns: the first part what has crossed, and the second regain their
//! lengths from the root down.

use super::follower_contact::{FollowerContact, FollowerLink};
use super::leader::PinnedTuft;
use crate::contact::{ContactSet, MovingNodes, ParticleObstacles, SurfaceCollisions};
use crate::geometry::Placement;
use crate::math::{Vec3, add_at_node, at_node};
use crate::model::{Model, State};
use crate::solver::Impulses;
use std::collections::{BTreeMap, BTreeSet};

/// The first turns find the forces and the friction. The others only clear what the links have put back in.
const TURNS: usize = 4;
const MOST_TURNS: usize = 200;

pub struct LinkContact {
    pub surfaces: SurfaceCollisions,
    substep: f64,
    /// The displacement that the substep began with.
    start: Vec<f64>,
}

/// The particles after a substep.
struct Followers<'a> {
    model: &'a Model,
    state: &'a mut State,
    /// How far each that a pair has pushed has moved in all.
    shifts: BTreeMap<usize, Vec3>,
}

impl MovingNodes for Followers<'_> {
    fn position(&self, node: usize) -> Vec3 {
        self.model.nodes.rest[node] + at_node(&self.state.displacement, node)
    }

    fn inverse_mass(&self, node: usize) -> Vec3 {
        at_node(&self.model.inverse_mass, node)
    }

    fn push(&mut self, node: usize, pull: Vec3) {
        let shift = pull.component_mul(&self.inverse_mass(node));
        add_at_node(&mut self.state.displacement, node, shift);
        *self.shifts.entry(node).or_default() += shift;
    }
}

impl LinkContact {
    /// `None` if nothing can pass between the particles.
    pub fn new(model: &Model, substeps: u64, substep: f64) -> Option<Self> {
        Some(Self { surfaces: SurfaceCollisions::new(model, substeps, false)?, substep, start: Vec::new() })
    }

    /// Call it before anything has moved. The obstacles will end the substep at `placements`.
    pub fn begin_substep(&mut self, model: &Model, state: &State, placements: &[Placement]) {
        self.start.clone_from(&state.displacement);
        self.surfaces.begin_substep(
            |node| model.nodes.rest[node] + at_node(&state.displacement, node),
            [&ContactSet::of(state).placements, placements],
        );
    }

    /// Corrects the `state` that the substep has led to. Unless `touched` is empty, it loses the velocity that contact adds.
    pub fn resolve(
        &mut self,
        model: &Model,
        tufts: &[PinnedTuft],
        obstacles: &ParticleObstacles,
        state: &mut State,
        touched: &mut [f64],
    ) -> Impulses {
        let mut followers = Followers { model, state, shifts: BTreeMap::new() };
        let mut impulses = Impulses::default();
        for turn in 0..MOST_TURNS {
            let has_moved = if turn < TURNS {
                self.surfaces.separate(&mut followers)
            } else {
                self.surfaces.lift(&mut followers)
            };
            if !has_moved {
                break;
            }
            let strand_of = |&node: &usize| {
                let index = tufts.partition_point(|own| own.tuft.first_node <= node) - 1;
                (index, tufts[index].tuft.locate(node).0)
            };
            for (index, strand) in followers.shifts.keys().map(strand_of).collect::<BTreeSet<_>>() {
                impulses.add(&self.regain_lengths(tufts[index], strand, obstacles, &mut followers));
            }
        }
        self.surfaces.end_substep(&followers);
        self.surfaces.account(self.substep, &mut impulses);
        self.change_velocities(followers, impulses.work, touched);
        impulses
    }

    /// A link moves its follower at no cost to its leader. So only the particles that were pushed change their velocities,
    /// and by no more than the `work` of the obstacles pays for.
    fn change_velocities(
        &self,
        Followers { model, state, shifts }: Followers,
        work: f64,
        touched: &mut [f64],
    ) {
        let changes = || shifts.iter().map(|(&node, shift)| (node, shift / self.substep));
        let (slope, curvature) =
            changes().fold((-work.max(0.0), 0.0), |(slope, curvature), (node, change)| {
                let impulse = change * model.mass.lumped()[3 * node];
                (slope + impulse.dot(&at_node(&state.velocity, node)), curvature + impulse.dot(&change))
            });
        let fraction = if curvature > 0.0 { (-slope / curvature).clamp(0.0, 1.0) } else { 0.0 };
        for (node, change) in changes() {
            add_at_node(&mut state.velocity, node, change * fraction);
            if !touched.is_empty() {
                add_at_node(touched, node, -change * fraction);
            }
        }
    }

    /// Returns what the obstacles did to keep the particles out meanwhile.
    fn regain_lengths(
        &self,
        PinnedTuft { tuft, held, .. }: PinnedTuft,
        strand: usize,
        obstacles: &ParticleObstacles,
        followers: &mut Followers,
    ) -> Impulses {
        let mass = followers.model.mass.lumped()[3 * tuft.first_node];
        let mut contact =
            FollowerContact::new(obstacles, obstacles.radius(tuft.first_node), mass, self.substep);
        for particle in held..tuft.particles {
            let [leader, node] = [particle - 1, particle].map(|particle| tuft.node(strand, particle));
            let link = FollowerLink {
                rest: followers.model.nodes.rest[node],
                start: at_node(&self.start, node),
                anchor: at_node(&followers.state.displacement, leader) - tuft.span,
                length: tuft.span.norm(),
            };
            let place = at_node(&followers.state.displacement, node);
            let linked = link.follow(place);
            let resolved = contact.resolve(link, linked, linked - place);
            let shift = resolved.map_or(linked, |resolved| resolved.position) - place;
            add_at_node(&mut followers.state.displacement, node, shift);
            followers.shifts.entry(node).and_modify(|sum| *sum += shift);
        }
        obstacles.attribute(tuft.first_node, &mut contact.impulses);
        contact.impulses
    }
}
