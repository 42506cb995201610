//! Contact as impulses after a step. Penalty springs take their friction from here too under an explicit
//! integrator, whose step could not resolve the smoothed law.

use super::pair::Meeting;
use super::wrench::Wrench;
use super::{Contact, Layout, Method, Pair, Search, Touch};
use crate::math::{Vec3, add_at_node, at_node};
use std::collections::BTreeMap;

/// Moving nodes out can move others in, so they are looked for again.
const MOST_SEARCHES: usize = 4;
const MOST_SWEEPS: usize = 50;
const VELOCITY_SWEEPS: usize = 8;

/// A depth below this share of the law's distance is round-off.
const NEGLIGIBLE: f64 = 1e-10;

/// A step whose end is to be corrected.
pub struct Moving<'a> {
    pub began: Layout<'a>,
    pub first_velocity: &'a [f64],
    pub displacement: &'a mut [f64],
    pub velocity: &'a mut [f64],
    /// One over the mass of each free unknown, and zero for the others.
    pub mobility: &'a [f64],
    pub dt: f64,
}

/// What has been done to the velocities in a step.
#[derive(Default)]
pub struct Impulses {
    /// On each unknown, pinned or not. It is empty if there were none.
    pub on_nodes: Vec<f64>,
    /// From each obstacle.
    pub from_obstacles: Vec<Wrench>,
    /// Done by obstacles and pins; and lost.
    pub work: f64,
    pub dissipated: f64,
}

impl Impulses {
    /// Adds what the obstacles did in `other`.
    pub fn add(&mut self, other: &Self) {
        self.from_obstacles
            .resize(self.from_obstacles.len().max(other.from_obstacles.len()), Wrench::default());
        self.from_obstacles
            .iter_mut()
            .zip(&other.from_obstacles)
            .for_each(|(own, other)| own.force += other.force);
        (self.work, self.dissipated) = (self.work + other.work, self.dissipated + other.dissipated);
    }

    pub fn clear(&mut self) {
        self.on_nodes.clear();
        self.from_obstacles.clear();
        (self.work, self.dissipated) = (0.0, 0.0);
    }
}

/// A pair that is pressed together.
struct Press {
    meeting: Meeting,
    /// What an obstacle takes from the relative velocity.
    carried: Vec3,
    /// The relative normal velocity that it must at least have.
    rebound: f64,
    /// The impulses so far.
    normal: f64,
    tangential: Vec3,
}

impl Contact {
    /// The relative velocity along the unit vector `direction` that a unit impulse along it causes.
    fn mobility_along(&self, meeting: &Meeting, direction: Vec3, mobility: &[f64]) -> f64 {
        let own = |(corner, node): (usize, usize)| {
            meeting.nearest.weights[corner].powi(2)
                * at_node(mobility, node).dot(&direction.component_mul(&direction))
        };
        self.moving_corners(meeting.points).map(own).sum()
    }

    /// The impulse that takes `excess` from the relative motion.
    fn impulse_against(&self, meeting: &Meeting, excess: Vec3, mobility: &[f64]) -> Vec3 {
        let response = self.mobility_along(meeting, excess.try_normalize(0.0).unwrap_or_default(), mobility);
        if response > 0.0 { -excess / response } else { Vec3::zeros() }
    }

    fn apply(&self, meeting: &Meeting, impulse: Vec3, mobility: &[f64], values: &mut [f64]) {
        for (corner, node) in self.moving_corners(meeting.points) {
            add_at_node(
                values,
                node,
                impulse.component_mul(&at_node(mobility, node)) * meeting.nearest.weights[corner],
            );
        }
    }

    fn relative_velocity(&self, press: &Press, velocity: &[f64]) -> Vec3 {
        press.meeting.nearest.relative(&self.at_corners(velocity, press.meeting.points)) - press.carried
    }

    /// How far the pair has slid in this step.
    fn slide(&self, meeting: &Meeting, touch: &Touch, step: &Moving) -> Vec3 {
        let [now, before] = [&*step.displacement, step.began.displacement]
            .map(|values| meeting.nearest.relative(&self.at_corners(values, meeting.points)));
        let carried = self.obstacle_of(meeting.points).map_or(Vec3::zeros(), |obstacle| {
            let (sign, place) = self.footing(meeting);
            touch.placements[obstacle].reached_from(&step.began.placements[obstacle], 1.0).velocity_at(place)
                * sign
        });
        tangential(meeting, now - before - carried)
    }

    /// Moves nodes out, and adds to each pair's mass times depth. Returns whether any was in.
    fn lift(&self, touch: &Touch, step: &mut Moving, lifts: &mut BTreeMap<super::Key, f64>) -> bool {
        let mut sweep = || {
            let mut has_moved = false;
            for pair in &touch.pairs {
                let meeting = self.meeting(pair, touch.layout(step.displacement));
                let impulse =
                    self.impulse_against(&meeting, meeting.nearest.normal * meeting.gap, step.mobility);
                if meeting.gap < 0.0 && impulse != Vec3::zeros() {
                    self.apply(&meeting, impulse, step.mobility, step.displacement);
                    *lifts.entry(pair.key).or_default() += impulse.norm();
                    has_moved |= meeting.gap < -NEGLIGIBLE * self.law.distance;
                }
            }
            has_moved
        };
        (0..MOST_SWEEPS).take_while(|_| sweep()).count() > 0
    }

    /// Corrects the end of a step. Returns whether anything touched.
    pub fn project(
        &self,
        search: &mut Search,
        touch: &mut Touch,
        step: &mut Moving,
        impulses: &mut Impulses,
    ) -> bool {
        let (is_projection, mut lifts) = (self.law.method == Method::Projection, BTreeMap::new());
        if is_projection {
            self.track(search, touch, step.began, step.displacement, true);
            self.lift(touch, step, &mut lifts);
        } else {
            let forces =
                self.present_forces(touch, step.displacement).into_iter().filter(|&(_, force)| force > 0.0);
            lifts.extend(forces.map(|(key, force)| (key, force * step.dt * step.dt)));
        }
        if lifts.is_empty() {
            return false;
        }
        // The slide within the step is taken back too, or a body that sticks would creep.
        for (pair, lift) in touch.pairs.iter().filter_map(|pair| Some((pair, lifts.get(&pair.key)?))) {
            let meeting = self.meeting(pair, touch.layout(step.displacement));
            let impulse = self.impulse_against(&meeting, self.slide(&meeting, touch, step), step.mobility);
            self.apply(
                &meeting,
                impulse.cap_magnitude(self.coefficient(meeting.points) * lift),
                step.mobility,
                step.displacement,
            );
        }
        for _ in (0..MOST_SEARCHES).take_while(|_| is_projection) {
            self.track(search, touch, step.began, step.displacement, false);
            if !self.lift(touch, step, &mut lifts) {
                break;
            }
        }
        let pressed =
            touch.pairs.iter().filter_map(|pair| Some(self.press(pair, touch, step, *lifts.get(&pair.key)?)));
        let mut presses: Vec<Press> = pressed.collect();
        self.stop(&mut presses, step);
        presses.iter().for_each(|press| self.account_for(press, touch, step, impulses));
        true
    }

    fn press(&self, pair: &Pair, touch: &Touch, step: &Moving, lift: f64) -> Press {
        let meeting = self.meeting(pair, touch.layout(step.displacement));
        let (carried, normal) = (
            self.obstacle_velocity(&meeting, touch.layout(step.displacement)),
            if self.law.method == Method::Penalty { lift / step.dt } else { 0.0 },
        );
        let press = Press { meeting, carried, rebound: 0.0, normal, tangential: Vec3::zeros() };
        Press {
            rebound: self.law.restitution
                * self.approach(&press, step.first_velocity).min(self.approach(&press, step.velocity)),
            ..press
        }
    }

    /// Speed that a node gains within the step does not count as an impact, so one at rest does not hop.
    fn approach(&self, press: &Press, velocity: &[f64]) -> f64 {
        (-self.relative_velocity(press, velocity).dot(&press.meeting.nearest.normal)).max(0.0)
    }

    /// Gauss-Seidel on the velocities, with each pair's total impulse kept within Coulomb's cone.
    fn stop(&self, presses: &mut [Press], step: &mut Moving) {
        for sweep in 0..VELOCITY_SWEEPS {
            for press in &mut *presses {
                let (meeting, normal) = (press.meeting, press.meeting.nearest.normal);
                if self.law.method == Method::Projection {
                    let excess =
                        normal * (self.relative_velocity(press, step.velocity).dot(&normal) - press.rebound);
                    let change =
                        self.impulse_against(&meeting, excess, step.mobility).dot(&normal).max(-press.normal);
                    self.apply(&meeting, normal * change, step.mobility, step.velocity);
                    press.normal += change;
                }
                let full = self.impulse_against(
                    &meeting,
                    tangential(&meeting, self.relative_velocity(press, step.velocity)),
                    step.mobility,
                );
                let total = match self.law.tangential_scale {
                    1.0 => (press.tangential + full)
                        .cap_magnitude(self.coefficient(meeting.points) * press.normal),
                    scale if sweep == 0 => full * (1.0 - scale),
                    _ => press.tangential,
                };
                self.apply(
                    &meeting,
                    total - std::mem::replace(&mut press.tangential, total),
                    step.mobility,
                    step.velocity,
                );
            }
        }
    }

    fn account_for(&self, press: &Press, touch: &Touch, step: &Moving, impulses: &mut Impulses) {
        let (meeting, normal) =
            (&press.meeting, if self.law.method == Method::Projection { press.normal } else { 0.0 });
        let impulse = meeting.nearest.normal * normal + press.tangential;
        let on_corners = meeting.nearest.weights.map(|weight| impulse * weight);
        impulses.on_nodes.resize(step.velocity.len(), 0.0);
        impulses.from_obstacles.resize(self.obstacles.len(), Wrench::default());
        self.scatter(meeting.points, &on_corners, 1.0, &mut impulses.on_nodes);
        self.add_wrench(
            meeting.points,
            &on_corners,
            touch.layout(step.displacement),
            &mut impulses.from_obstacles,
        );
        impulses.work += impulse.dot(&press.carried);
        for (corner, node) in self.moving_corners(meeting.points) {
            let is_pinned = at_node(step.mobility, node).map(|mobility| f64::from(mobility == 0.0));
            impulses.work -= on_corners[corner].component_mul(&is_pinned).dot(&at_node(step.velocity, node));
        }
        // An impulse works at the mean of the velocities before and after it.
        let mean = 0.5
            * (self.relative_velocity(press, step.first_velocity)
                + self.relative_velocity(press, step.velocity));
        impulses.dissipated += (-impulse.dot(&mean)).max(0.0);
    }
}

fn tangential(meeting: &Meeting, vector: Vec3) -> Vec3 {
    vector - meeting.nearest.normal * meeting.nearest.normal.dot(&vector)
}
