//! Which pairs can meet under the penalty and under projection, and the spring that each gets.
//!
//! A body's node is held by one triangle of a wall. The other pairs, those of two edges and those of a point with a body's
//! triangle or bond, close the holes between the nodes. Several of them can act on one node, so each has a share of a spring.

use super::{CollisionMesh, Contact, ObstacleShape, PairKey};
use crate::geometry::PairKind;
use std::f64::consts::FRAC_PI_2;

/// Four such pairs stand for a node: the corners of a small box, or the bonds of two strands that cross at their nodes.
pub const SHARE: f64 = 0.25;

/// A surface has three edges for each node where a strand has one, so each counts this much.
const SURFACE_EDGE: f64 = 0.5;

/// An edge across which the surface turns by less than this many radians lies within a flat side.
const FLAT: f64 = 1e-3;

impl Contact {
    /// Whether its method has any use for the pair. Those that the pairs of the nodes make needless are left out.
    pub(super) fn can_meet(&self, key: PairKey) -> bool {
        if self.is_barrier() {
            return true;
        }
        let (mesh, points) = (&self.mesh, self.mesh.points(key));
        let is_left_to_particles = || {
            mesh.is_for_particles && mesh.meet_as_particles([0, 3].map(|corner| mesh.owner(points[corner])))
        };
        match key.kind {
            PairKind::Plane | PairKind::Ball | PairKind::Cylinder => true,
            PairKind::Edges => {
                let is_flat = |edge: u32| {
                    let owner = mesh.owner(mesh.edges[edge as usize][0]);
                    mesh.profiles.get(owner).is_some_and(|profile| profile.is_solid)
                        && mesh.crease(edge).turn < FLAT
                };
                !(is_left_to_particles() || is_flat(key.first) && is_flat(key.second))
            }
            PairKind::Face if mesh.is_ball(key.first) => {
                let [_, a, b, c] = points.map(|point| mesh.rest[point as usize]);
                let longest = [a - b, b - c, c - a].iter().map(|side| side.norm()).fold(0.0, f64::max);
                self.can_poke(mesh.thickness(points), longest)
            }
            PairKind::Face if mesh.is_bond(key.second) => {
                mesh.thickness(points) > 0.0 && !is_left_to_particles()
            }
            PairKind::Face => mesh.node(key.first).is_some() || mesh.joined_to(key.first).next().is_some(),
        }
    }

    /// Whether a ball of this `radius` can stand more than d̂ through a triangle whose corners it touches. That is the
    /// sagitta ρ² / 2R over the circle through the corners, with ρ² = `side`² / 3.
    pub(super) fn can_poke(&self, radius: f64, side: f64) -> bool {
        side * side > 6.0 * radius * self.law.distance
    }

    /// Whether the triangles at `point` have no inside, so that they can be met from either side.
    pub(super) fn is_two_sided(&self, point: u32) -> bool {
        match self.mesh.owner(point).checked_sub(self.mesh.bodies) {
            Some(obstacle) => {
                matches!(self.obstacles[obstacle].shape, ObstacleShape::Mesh { is_solid: false, .. })
            }
            None => self.mesh.is_thin(point),
        }
    }
}

impl CollisionMesh {
    /// Whether it is a point of an obstacle with a radius, such as the centre of a sphere.
    pub fn is_ball(&self, point: u32) -> bool {
        self.node(point).is_none() && self.radii[point as usize] > 0.0
    }

    /// Whether the pair is of two edges, or has a ball or a bond in place of a node or a triangle.
    pub fn is_between_nodes(&self, key: PairKey) -> bool {
        key.kind == PairKind::Edges
            || key.kind == PairKind::Face && (self.is_bond(key.second) || self.is_ball(key.first))
    }

    /// Whether a constraint method leaves two `owners`, which may be one, to their particles. It does where those leave no
    /// holes, and for the strands of one tuft, which are too many to be searched.
    pub fn meet_as_particles(&self, owners: [usize; 2]) -> bool {
        let [Some(a), Some(b)] = owners.map(|owner| self.profiles.get(owner)) else { return false };
        (a.is_tight && b.is_tight && (a.is_dense || b.is_dense)) || (owners[0] == owners[1] && a.is_tuft)
    }

    /// The fraction of the penalty's stiffness that a pair has.
    ///
    /// Many edges or points of a fine surface can press on one element of a coarse one. So each counts by its spacing, or by
    /// how far the surface turns there if that is more, since only a few of a tight curve can touch at once.
    pub fn spring_share(&self, key: PairKey) -> f64 {
        let points = self.points(key);
        let length = |a: u32, b: u32| (self.rest[a as usize] - self.rest[b as usize]).norm();
        match key.kind {
            PairKind::Edges => {
                let share = |edge: u32, [start, end]: [u32; 2]| {
                    let (crease, own) = (self.crease(edge), self.edges[edge as usize][0]);
                    let is_of_surface = self.node(own).is_some() && !self.stars[own as usize].is_empty();
                    let spacing = self.node(start).map_or(1.0, |_| crease.width / length(start, end));
                    (crease.turn / FRAC_PI_2).max(spacing).min(1.0)
                        * if is_of_surface { SURFACE_EDGE } else { 1.0 }
                };
                SHARE * share(key.first, [points[2], points[3]]) * share(key.second, [points[0], points[1]])
            }
            PairKind::Face if self.is_ball(key.first) => SHARE,
            PairKind::Face if self.is_bond(key.second) && self.node(points[1]).is_some() => SHARE,
            PairKind::Face if self.node(key.first).is_none() => {
                let sides = self.joined_to(key.first).map(|other| length(key.first, other));
                let area = sides.fold(f64::INFINITY, f64::min).powi(2)
                    / self.area_vector(key.second, &self.rest).norm();
                SHARE * (self.angle_defect(key.first) / FRAC_PI_2).max(area).min(1.0)
            }
            _ => self.spring_weights[key.first as usize],
        }
    }
}
