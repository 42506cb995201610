//! The obstacles, as the particles of the constraint methods meet them within one substep.

use super::{Contact, ObstacleShape};
use crate::geometry::bvh::{Aabb, Bvh};
use crate::geometry::{ClosestPoints, Cylinder, Placement};
use crate::math::Vec3;
use crate::solver::Impulses;
use nalgebra::Matrix3;
use std::sync::Arc;

/// Particles keep this fraction of d̂ from a mesh, so that they know which side of it they are on.
const SKIN: f64 = 1e-3;

/// In a corner of a mesh, a particle that is moved off one triangle can land behind another.
const MOST_TRIANGLES: usize = 6;

/// A node, as a ball.
#[derive(Clone, Copy)]
pub struct Particle {
    /// Where the substep began.
    pub start: Vec3,
    pub radius: f64,
    /// 1 along each axis that no pin holds, and otherwise 0.
    pub freedom: Vec3,
}

/// An obstacle where the substep ends.
enum PlacedObstacle {
    Plane { point: Vec3, normal: Vec3 },
    Sphere { center: Vec3, radius: f64 },
    Cylinder(Cylinder),
    Mesh { piece: usize, is_solid: bool },
}

pub struct ParticleObstacles {
    contact: Arc<Contact>,
    /// The BVH at rest, if any obstacle is a mesh.
    bvh: Option<Bvh>,
    /// Each with its placements at the start and the end of the substep.
    placed: Vec<(PlacedObstacle, [Placement; 2])>,
    /// The fraction of its sliding that a touching particle keeps in a substep, where that stands in for friction.
    tangential_scale: f64,
}

fn to_rest(placement: &Placement, place: Vec3) -> Vec3 {
    placement.linear.tr_mul(&(place - placement.offset))
}

impl ParticleObstacles {
    pub fn new(contact: &Arc<Contact>, substeps: u64) -> Self {
        let has_mesh =
            contact.obstacles.iter().any(|obstacle| matches!(obstacle.shape, ObstacleShape::Mesh { .. }));
        Self {
            bvh: has_mesh.then(|| contact.mesh.bvh([&contact.mesh.rest; 2], 0.0)),
            placed: Vec::new(),
            tangential_scale: contact.law.tangential_scale.powf((substeps as f64).recip()),
            contact: contact.clone(),
        }
    }

    pub fn count(&self) -> usize {
        self.contact.obstacles.len()
    }

    /// Half the thickness of the body that has `node`.
    pub fn radius(&self, node: usize) -> f64 {
        let mesh = &self.contact.mesh;
        mesh.nodes.binary_search(&(node as u32)).map_or(0.0, |point| mesh.radii[point])
    }

    /// Begins a substep in which the obstacles move between these placements.
    pub fn place(&mut self, from: &[Placement], to: &[Placement]) {
        let mesh = &self.contact.mesh;

        let placed = self.contact.obstacles.iter().enumerate().map(|(index, obstacle)| {
            let placed = match obstacle.shape {
                ObstacleShape::Plane { point, normal } => {
                    PlacedObstacle::Plane { point: to[index].carry(point), normal: to[index].linear * normal }
                }
                ObstacleShape::Sphere { center, radius } => {
                    PlacedObstacle::Sphere { center: to[index].carry(center), radius }
                }
                ObstacleShape::Cylinder(cylinder) => PlacedObstacle::Cylinder(Cylinder {
                    base: to[index].carry(cylinder.base),
                    axis: to[index].linear * cylinder.axis,
                    ..cylinder
                }),
                ObstacleShape::Mesh { is_solid, .. } => PlacedObstacle::Mesh {
                    piece: mesh
                        .bvh_layout
                        .pieces
                        .partition_point(|piece| mesh.owner_of_piece(piece) < mesh.bodies + index),
                    is_solid,
                },
            };
            (placed, [from[index], to[index]])
        });
        self.placed.clear();
        self.placed.extend(placed);
    }

    /// How far the substep takes the point of `obstacle` that begins at `start`.
    pub fn carried(&self, obstacle: usize, start: Vec3) -> Vec3 {
        let [from, to] = &self.placed[obstacle].1;
        if from.is_at(to) { Vec3::zeros() } else { to.carry(to_rest(from, start)) - start }
    }

    /// The shortest move that takes a particle at `place` out of `obstacle`, if it is in.
    #[inline(always)]
    pub fn escape(&self, obstacle: usize, particle: Particle, place: Vec3) -> Option<Vec3> {
        match self.placed[obstacle] {
            (PlacedObstacle::Plane { point, normal }, _) => {
                let depth = particle.radius - normal.dot(&(place - point));
                (depth > 0.0).then(|| normal * depth)
            }
            (PlacedObstacle::Sphere { center, radius }, _) => {
                let (arm, least) = (place - center, radius + particle.radius);
                (arm.norm_squared() < least * least)
                    .then(|| arm.try_normalize(0.0).unwrap_or(Vec3::y()) * least - arm)
            }
            (PlacedObstacle::Cylinder(ref cylinder), _) => {
                let ClosestPoints { normal, distance, .. } = cylinder.nearest(place);
                (distance < particle.radius).then(|| normal * (particle.radius - distance))
            }
            (PlacedObstacle::Mesh { piece, is_solid }, [ref from, ref to]) => {
                let way = [to_rest(from, particle.start), to_rest(to, place)];
                self.escape_mesh(piece, is_solid, way, particle.radius).map(|shift| to.linear * shift)
            }
        }
    }

    /// In the rest frame of the mesh. A particle that has gone through a triangle goes back, however thin the mesh is.
    #[inline(never)]
    fn escape_mesh(
        &self,
        piece: usize,
        is_solid: bool,
        [start, end]: [Vec3; 2],
        radius: f64,
    ) -> Option<Vec3> {
        let (mesh, skin, mut place) = (&self.contact.mesh, SKIN * self.contact.law.distance, end);
        let radius = radius.max(skin);
        for _ in 0..MOST_TRIANGLES {
            // Crossings come first, by their fraction of the way. Then the nearest triangle, from 1 on.
            let mut first: Option<(f64, Vec3)> = None;
            let bounds = Aabb::around(start, start, radius).with(&Aabb::around(place, place, radius));
            self.bvh.as_ref()?.visit(piece, &bounds, &mut |facet| {
                let [a, b, c] = mesh.bvh_layout.facets[facet].corners.map(|point| mesh.rest[point as usize]);
                let [Some(before), Some(after)] =
                    [start, place].map(|own| ClosestPoints::of_point_and_plane(&[own, a, b, c]))
                else {
                    return;
                };
                let side = if is_solid || before.distance >= 0.0 { 1.0 } else { -1.0 };
                let [height, last_height] = [side * before.distance, side * after.distance];
                let fraction = height.max(0.0) / (height.max(0.0) - last_height);
                let is_within = |corner: usize| {
                    before.weights[corner] * (1.0 - fraction) + after.weights[corner] * fraction <= 1e-9
                };
                let found = if height >= -0.5 * skin && last_height < 0.0 && (1..4).all(is_within) {
                    Some((fraction, after.normal * (side * (radius - last_height))))
                } else {
                    let closest = (last_height.abs() < radius)
                        .then(|| ClosestPoints::of_point_and_triangle(&[place, a, b, c]));
                    closest.filter(|closest| closest.distance < radius - 0.5 * skin).map(|closest| {
                        let normal =
                            if closest.distance > 0.1 * skin { closest.normal } else { after.normal * side };
                        (1.0 + closest.distance / radius, normal * (radius - closest.distance))
                    })
                };
                first = first.into_iter().chain(found).min_by(|a, b| a.0.total_cmp(&b.0));
            });
            let Some((_, shift)) = first else { break };
            place += shift;
        }
        (place != end).then(|| place - end)
    }

    /// What `obstacle` does to a particle that would be at `place` without it: the way out, and as much
    /// of its slide back as Coulomb's law allows.
    #[inline(always)]
    pub fn hold(&self, obstacle: usize, particle: Particle, place: Vec3) -> Vec3 {
        self.escape(obstacle, particle, place)
            .map_or(Vec3::zeros(), |escape| self.with_friction(obstacle, particle, place, escape))
    }

    #[inline(never)]
    fn with_friction(&self, obstacle: usize, particle: Particle, place: Vec3, escape: Vec3) -> Vec3 {
        let (way, friction) =
            (escape.component_mul(&particle.freedom), self.contact.obstacles[obstacle].friction);
        let Some(normal) =
            way.try_normalize(0.0).filter(|_| way.norm_squared() > 1e-6 * escape.norm_squared())
        else {
            return Vec3::zeros();
        };
        let lift = way * (escape.norm_squared() / way.norm_squared());
        let slide = (place + lift - particle.start - self.carried(obstacle, particle.start))
            .component_mul(&particle.freedom);
        let slide = (Matrix3::identity() - normal * normal.transpose()) * slide;
        let hold = lift
            - if self.tangential_scale < 1.0 {
                slide * (1.0 - self.tangential_scale)
            } else {
                slide.cap_magnitude(friction * lift.norm())
            };
        // On a mesh, the way back can lead into another face.
        let is_mesh = matches!(self.placed[obstacle].0, PlacedObstacle::Mesh { .. }) && hold != lift;
        let second_escape = if is_mesh { self.escape(obstacle, particle, place + hold) } else { None };
        hold + second_escape.unwrap_or_default().component_mul(&particle.freedom)
    }

    /// The gap from a particle of this `radius` to the nearest obstacle, up to d̂.
    pub fn gap(&self, place: Vec3, radius: f64) -> f64 {
        let cap = self.contact.law.distance;
        let gaps = self.placed.iter().enumerate().map(|(index, (placed, [_, to]))| match *placed {
            PlacedObstacle::Mesh { piece, .. } => {
                let (mesh, own, mut gap) = (&self.contact.mesh, to_rest(to, place), cap);
                let mut measure = |facet: usize| {
                    let [a, b, c] =
                        mesh.bvh_layout.facets[facet].corners.map(|point| mesh.rest[point as usize]);
                    gap = gap.min(ClosestPoints::of_point_and_triangle(&[own, a, b, c]).distance - radius);
                };
                if let Some(bvh) = &self.bvh {
                    bvh.visit(piece, &Aabb::around(own, own, radius + cap), &mut measure);
                }
                gap
            }
            _ => {
                let swollen = Particle { start: place, radius: radius + cap, freedom: Vec3::zeros() };
                cap - self.escape(index, swollen, place).map_or(0.0, |escape| escape.norm())
            }
        });
        gaps.fold(cap, f64::min)
    }

    /// Enters what each obstacle has given in `impulses` as given to the body that has `node`.
    pub fn attribute(&self, node: usize, impulses: &mut Impulses) {
        let mesh = &self.contact.mesh;
        for (obstacle, &impulse) in impulses.from_boundaries.iter().enumerate() {
            impulses.exchange.add_between([mesh.body_of(node), mesh.bodies + obstacle], impulse);
        }
    }

    /// Enters an `impulse` of `obstacle` on a particle that began at `start`. `travel` is the mean
    /// of its moves before and after, in a substep of `dt`.
    pub fn account(
        &self,
        obstacle: usize,
        impulse: Vec3,
        [start, travel]: [Vec3; 2],
        dt: f64,
        impulses: &mut Impulses,
    ) {
        let carried = self.carried(obstacle, start);
        impulses.add_from_boundary(obstacle, impulse);
        impulses.work += impulse.dot(&carried) / dt;
        impulses.dissipated += (impulse.dot(&(carried - travel)) / dt).max(0.0);
    }
}
