//! Pinned nodes that pass through an obstacle, or through the pinned faces of a body.
//!
//! Contact cannot move either side of such a pair, so it leaves them out. Both sides follow prescribed motions, so
//! their paths are known without the run's states.

mod wall;

use super::Scene;
use crate::contact::Contact;
use crate::format::short;
use crate::geometry::Placement;
use crate::math::{SortWith, Vec3};
use crate::model::{Model, Motion, Side};
use indexmap::IndexMap;
use wall::WallShape;

/// A path is taken to be straight between as many even times as the run has steps, within these bounds. They are
/// prime, so that no regular drive is likely to hide between the times.
const FEWEST_TIMES: u64 = 251;
const MOST_TIMES: u64 = 2003;

/// Something rigid, whose motion is prescribed.
struct Wall<'a> {
    /// As a message names it.
    name: String,
    shape: WallShape,
    motion: &'a Motion,
    /// For pinned faces: the numbers of their body and of their pin.
    holder: Option<[usize; 2]>,
}

/// A node of a body's surface that is pinned on every axis.
struct PinnedNode {
    node: usize,
    body: usize,
    /// The pin that holds each axis longest.
    pins: [usize; 3],
}

impl Scene {
    /// A warning for each pin and each wall that it takes a node through, in a run of so many `steps` up to `end`.
    pub fn pinned_passages(&self, end: f64, steps: u64) -> Vec<String> {
        let model = &self.model;
        let Some(contact) = Contact::of(model).filter(|_| !model.motions().all(Motion::is_still)) else {
            return Vec::new();
        };
        let (times, holders) = (sample_times(model, end, steps), holders(model));
        let placements = |motion: &Motion| -> Vec<Placement> {
            times.iter().map(|&time| motion.pose(time, Side::After).placement()).collect()
        };
        let of_pins: Vec<Vec<Placement>> = model.pins.iter().map(|pin| placements(&pin.motion)).collect();
        let nodes = self.pinned_nodes(&holders);
        let mut warnings = Vec::new();
        for wall in self.walls(contact, &holders) {
            let of_wall = placements(wall.motion);
            let mut first_times: IndexMap<usize, f64> = IndexMap::new();
            for &PinnedNode { node, body, pins } in &nodes {
                let is_still = |&pin: &usize| model.pins[pin].motion.is_still();
                let is_exempt = |[own_body, own_pin]: [usize; 2]| {
                    pins == [own_pin; 3] || (body == own_body && !contact.law.is_self_colliding)
                };
                if (wall.motion.is_still() && pins.iter().all(is_still)) || wall.holder.is_some_and(is_exempt)
                {
                    continue;
                }
                let all_pins = pins.into_iter().chain(wall.holder.map(|[_, pin]| pin));
                let until = all_pins.map(|pin| model.pins[pin].until).fold(f64::INFINITY, f64::min);
                let in_frame_of_wall = |index: usize| {
                    let place = Vec3::from_fn(|axis, _| {
                        of_pins[pins[axis]][index].carry(model.nodes.rest[node])[axis]
                    });
                    of_wall[index].linear.tr_mul(&(place - of_wall[index].offset))
                };
                let path: Vec<Vec3> =
                    (0..times.partition_point(|&time| time <= until)).map(in_frame_of_wall).collect();
                if let Some(index) = wall.shape.first_entry(&path, contact.law.distance) {
                    let mover = pins.into_iter().find(|pin| !is_still(pin)).unwrap_or(pins[0]);
                    let first = first_times.entry(mover).or_insert(f64::INFINITY);
                    *first = first.min(times[index]);
                }
            }
            warnings.extend(first_times.into_iter().map(|(pin, time)| {
                format!(
                    "pin.{}: its nodes pass through {} from about time {}, with no force, since contact cannot move pinned nodes; stop the motion short, or leave those nodes free",
                    model.pins[pin].name,
                    wall.name,
                    short(time)
                )
            }));
        }
        warnings
    }

    fn pinned_nodes(&self, holders: &[[Option<usize>; 3]]) -> Vec<PinnedNode> {
        let mut pinned = Vec::new();
        for (index, body) in self.bodies.iter().enumerate() {
            let mut nodes: Vec<usize> = match body.collision_surface().triangles {
                [] => body.points().collect(),
                triangles => triangles.as_flattened().iter().map(|&node| node as usize).collect(),
            };
            nodes.sort_unstable();
            nodes.dedup();
            for node in nodes {
                if let [Some(x), Some(y), Some(z)] = holders[node] {
                    pinned.push(PinnedNode { node, body: index, pins: [x, y, z] });
                }
            }
        }
        pinned
    }

    /// The obstacles, then the faces of each body that each pin holds whole.
    fn walls<'a>(&'a self, contact: &'a Contact, holders: &[[Option<usize>; 3]]) -> Vec<Wall<'a>> {
        let mut walls = Vec::new();
        for (obstacle, motion) in contact.obstacles.iter().zip(&contact.motions) {
            let shape = WallShape::of_obstacle(&obstacle.shape);
            walls.push(Wall { name: format!("obstacle.{}", obstacle.name), shape, motion, holder: None });
        }
        for (index, body) in self.bodies.iter().enumerate() {
            let surface = body.collision_surface();
            let mut by_pin: IndexMap<usize, Vec<[u32; 3]>> = IndexMap::new();
            for &triangle in surface.triangles {
                if let Some(pin) = holders[triangle[0] as usize][0]
                    && triangle.iter().all(|&node| holders[node as usize] == [Some(pin); 3])
                {
                    by_pin.entry(pin).or_default().push(triangle);
                }
            }
            for (pin, triangles) in by_pin {
                walls.push(Wall {
                    name: format!("the faces of {} that pin.{} holds", body.key(), self.model.pins[pin].name),
                    shape: WallShape::of_triangles(&self.model.nodes.rest, &triangles, surface.is_solid),
                    motion: &self.model.pins[pin].motion,
                    holder: Some([index, pin]),
                });
            }
        }
        walls
    }
}

/// For each axis of each node, the pin that holds it longest.
fn holders(model: &Model) -> Vec<[Option<usize>; 3]> {
    let mut holders: Vec<[Option<usize>; 3]> = vec![[None; 3]; model.nodes.rest.len()];
    for (index, pin) in model.pins.iter().enumerate() {
        for &dof in &pin.selected {
            let holder = &mut holders[dof / 3][dof % 3];
            if holder.is_none_or(|other| model.pins[other].until < pin.until) {
                *holder = Some(index);
            }
        }
    }
    holders
}

/// Even times from 0 to `end`, and those at which a motion has a key or a pin lets go, in order.
fn sample_times(model: &Model, end: f64, steps: u64) -> Vec<f64> {
    let keys = model.motions().flat_map(Motion::keys).map(|key| key.time);
    let events = keys.chain(model.pins.iter().map(|pin| pin.until));
    let events: Vec<f64> = events.filter(|time| (0.0..end).contains(time)).collect();
    let count = steps.clamp(FEWEST_TIMES, MOST_TIMES);
    let mut times: Vec<f64> = (0..=count).map(|index| end * index as f64 / count as f64).collect();
    times.extend(events.iter().step_by(1 + events.len() / MOST_TIMES as usize));
    times.sort_with(f64::total_cmp);
    times
}
