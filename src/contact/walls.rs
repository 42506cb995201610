//! The obstacles, as the particles of the constraint methods meet them within one substep.

use super::distance::Nearest;
use super::tree::{Bounds, Forest};
use super::{Contact, Impulses, Placement, Shape, Wrench};
use crate::math::Vec3;
use nalgebra::Matrix3;
use std::sync::Arc;

/// Particles keep this share of the law's distance from a mesh, so that they know which side of it they are on.
const SKIN: f64 = 1e-3;

/// In a corner of a mesh, a particle that is moved off one triangle can land behind another.
const MOST_TRIANGLES: usize = 6;

/// A particle.
#[derive(Clone, Copy)]
pub struct Bead {
    /// Where the substep began.
    pub start: Vec3,
    pub radius: f64,
    /// 1 along each axis that no pin holds, and otherwise 0.
    pub freedom: Vec3,
}

/// An obstacle where the substep ends.
enum Wall {
    Plane { point: Vec3, normal: Vec3 },
    Sphere { center: Vec3, radius: f64 },
    Mesh { piece: usize, is_solid: bool },
}

pub struct Walls {
    contact: Arc<Contact>,
    /// Of the obstacles at rest, if any is a mesh.
    forest: Option<Forest>,
    /// Each with its placements at the start and the end of the substep.
    walls: Vec<(Wall, [Placement; 2])>,
    /// The share of its sliding that a touching particle keeps in a substep, where that stands in for friction.
    kept: f64,
}

fn to_rest(placement: &Placement, place: Vec3) -> Vec3 {
    placement.linear.tr_mul(&(place - placement.offset))
}

impl Walls {
    pub fn new(contact: &Arc<Contact>, substeps: u64) -> Self {
        let has_mesh = contact.obstacles.iter().any(|obstacle| matches!(obstacle.shape, Shape::Mesh { .. }));
        Self {
            forest: has_mesh.then(|| Forest::new(&contact.surface, [&contact.surface.rest; 2], 0.0)),
            walls: Vec::new(),
            kept: contact.law.tangential_scale.powf((substeps as f64).recip()),
            contact: contact.clone(),
        }
    }

    pub fn count(&self) -> usize {
        self.contact.obstacles.len()
    }

    /// Half the thickness of the body that has `node`.
    pub fn radius(&self, node: usize) -> f64 {
        let surface = &self.contact.surface;
        surface.nodes.binary_search(&(node as u32)).map_or(0.0, |point| surface.radii[point])
    }

    /// Begins a substep in which the obstacles move between these placements.
    pub fn place(&mut self, from: &[Placement], to: &[Placement]) {
        let surface = &self.contact.surface;
        let owner = |piece: &std::ops::Range<usize>| surface.owner(surface.facets[piece.start].corners[0]);
        let walls = self.contact.obstacles.iter().enumerate().map(|(index, obstacle)| {
            let wall = match obstacle.shape {
                Shape::Plane { point, normal } => {
                    Wall::Plane { point: to[index].carry(point), normal: to[index].linear * normal }
                }
                Shape::Sphere { center, radius } => Wall::Sphere { center: to[index].carry(center), radius },
                Shape::Mesh { is_solid, .. } => Wall::Mesh {
                    piece: surface.pieces.partition_point(|piece| owner(piece) < surface.bodies + index),
                    is_solid,
                },
            };
            (wall, [from[index], to[index]])
        });
        self.walls.clear();
        self.walls.extend(walls);
    }

    /// How far the substep takes the point of `wall` that begins at `start`.
    pub fn carried(&self, wall: usize, start: Vec3) -> Vec3 {
        let [from, to] = &self.walls[wall].1;
        if from.is_at(to) { Vec3::zeros() } else { to.carry(to_rest(from, start)) - start }
    }

    /// The shortest move that takes a bead at `place` out of `wall`, if it is in.
    #[inline(always)]
    pub fn escape(&self, wall: usize, bead: Bead, place: Vec3) -> Option<Vec3> {
        match self.walls[wall] {
            (Wall::Plane { point, normal }, _) => {
                let depth = bead.radius - normal.dot(&(place - point));
                (depth > 0.0).then(|| normal * depth)
            }
            (Wall::Sphere { center, radius }, _) => {
                let (arm, reach) = (place - center, radius + bead.radius);
                (arm.norm_squared() < reach * reach)
                    .then(|| arm.try_normalize(0.0).unwrap_or(Vec3::y()) * reach - arm)
            }
            (Wall::Mesh { piece, is_solid }, [ref from, ref to]) => {
                let way = [to_rest(from, bead.start), to_rest(to, place)];
                self.escape_mesh(piece, is_solid, way, bead.radius).map(|shift| to.linear * shift)
            }
        }
    }

    /// In the rest frame of the mesh. A bead that has gone through a triangle goes back, however thin the mesh is.
    #[inline(never)]
    fn escape_mesh(
        &self,
        piece: usize,
        is_solid: bool,
        [start, end]: [Vec3; 2],
        radius: f64,
    ) -> Option<Vec3> {
        let (surface, skin, mut place) = (&self.contact.surface, SKIN * self.contact.law.distance, end);
        let radius = radius.max(skin);
        for _ in 0..MOST_TRIANGLES {
            // Crossings come first, by their share of the way. Then the nearest triangle, from 1 on.
            let mut first: Option<(f64, Vec3)> = None;
            let bounds = Bounds::around(start, start, radius).with(&Bounds::around(place, place, radius));
            self.forest.as_ref()?.visit(piece, &bounds, &mut |facet| {
                let [a, b, c] = surface.facets[facet].corners.map(|point| surface.rest[point as usize]);
                let [Some(before), Some(after)] =
                    [start, place].map(|own| Nearest::of_point_and_plane(&[own, a, b, c]))
                else {
                    return;
                };
                let side = if is_solid || before.distance >= 0.0 { 1.0 } else { -1.0 };
                let [height, last_height] = [side * before.distance, side * after.distance];
                let share = height.max(0.0) / (height.max(0.0) - last_height);
                let is_within = |corner: usize| {
                    before.weights[corner] * (1.0 - share) + after.weights[corner] * share <= 1e-9
                };
                let found = if height >= -0.5 * skin && last_height < 0.0 && (1..4).all(is_within) {
                    Some((share, after.normal * (side * (radius - last_height))))
                } else {
                    let nearest = (last_height.abs() < radius)
                        .then(|| Nearest::of_point_and_triangle(&[place, a, b, c]));
                    nearest.filter(|nearest| nearest.distance < radius - 0.5 * skin).map(|nearest| {
                        let normal =
                            if nearest.distance > 0.1 * skin { nearest.normal } else { after.normal * side };
                        (1.0 + nearest.distance / radius, normal * (radius - nearest.distance))
                    })
                };
                first = first.into_iter().chain(found).min_by(|a, b| a.0.total_cmp(&b.0));
            });
            let Some((_, shift)) = first else { break };
            place += shift;
        }
        (place != end).then(|| place - end)
    }

    /// What `wall` does to a bead that would be at `place` without it: the way out, and Coulomb's share of the way back.
    #[inline(always)]
    pub fn hold(&self, wall: usize, bead: Bead, place: Vec3) -> Vec3 {
        self.escape(wall, bead, place)
            .map_or(Vec3::zeros(), |escape| self.with_friction(wall, bead, place, escape))
    }

    #[inline(never)]
    fn with_friction(&self, wall: usize, bead: Bead, place: Vec3, escape: Vec3) -> Vec3 {
        let (way, friction) = (escape.component_mul(&bead.freedom), self.contact.obstacles[wall].friction);
        let Some(normal) =
            way.try_normalize(0.0).filter(|_| way.norm_squared() > 1e-6 * escape.norm_squared())
        else {
            return Vec3::zeros();
        };
        let lift = way * (escape.norm_squared() / way.norm_squared());
        let slide = (place + lift - bead.start - self.carried(wall, bead.start)).component_mul(&bead.freedom);
        let slide = (Matrix3::identity() - normal * normal.transpose()) * slide;
        let hold = lift
            - if self.kept < 1.0 {
                slide * (1.0 - self.kept)
            } else {
                slide.cap_magnitude(friction * lift.norm())
            };
        // On a mesh, the way back can lead into another face.
        let is_mesh = matches!(self.walls[wall].0, Wall::Mesh { .. }) && hold != lift;
        hold + is_mesh
            .then(|| self.escape(wall, bead, place + hold))
            .flatten()
            .unwrap_or_default()
            .component_mul(&bead.freedom)
    }

    /// From a bead of this `radius` to the nearest obstacle, up to the law's distance.
    pub fn gap(&self, place: Vec3, radius: f64) -> f64 {
        let cap = self.contact.law.distance;
        let gaps = self.walls.iter().enumerate().map(|(index, (wall, [_, to]))| match *wall {
            Wall::Mesh { piece, .. } => {
                let (surface, own, mut gap) = (&self.contact.surface, to_rest(to, place), cap);
                let mut measure = |facet: usize| {
                    let [a, b, c] = surface.facets[facet].corners.map(|point| surface.rest[point as usize]);
                    gap = gap.min(Nearest::of_point_and_triangle(&[own, a, b, c]).distance - radius);
                };
                self.forest.iter().for_each(|forest| {
                    forest.visit(piece, &Bounds::around(own, own, radius + cap), &mut measure)
                });
                gap
            }
            _ => {
                let swollen = Bead { start: place, radius: radius + cap, freedom: Vec3::zeros() };
                cap - self.escape(index, swollen, place).map_or(0.0, |escape| escape.norm())
            }
        });
        gaps.fold(cap, f64::min)
    }

    /// Enters an `impulse` of `wall` on a bead that began at `start`. `travel` is the mean of its moves before and after, in a substep of `dt`.
    pub fn account(
        &self,
        wall: usize,
        impulse: Vec3,
        [start, travel]: [Vec3; 2],
        dt: f64,
        impulses: &mut Impulses,
    ) {
        let carried = self.carried(wall, start);
        impulses.from_obstacles.resize(self.count(), Wrench::default());
        impulses.from_obstacles[wall].force += impulse;
        impulses.work += impulse.dot(&carried) / dt;
        impulses.dissipated += (impulse.dot(&(carried - travel)) / dt).max(0.0);
    }
}
