//! Obstacles: rigid boundaries whose motion is prescribed.

use crate::geometry::{Cylinder, Placement};
use crate::math::{Vec3, tangents};
use crate::mesh::{Cells, RawMesh};
use std::f64::consts::{PI, TAU};
use std::sync::Arc;

/// The rings of a sphere as it is drawn.
const RINGS: u32 = 32;

/// The corners of a cylinder's rim, as it is drawn and as edges and faces meet it.
const RIM_POINTS: u32 = 64;

#[derive(Clone)]
pub struct Obstacle {
    pub name: String,
    pub shape: ObstacleShape,
    /// Its centre at rest, about which moments are taken.
    pub center: Vec3,
    /// Coulomb's μ against it.
    pub friction: f64,
}

#[derive(Clone)]
pub enum ObstacleShape {
    /// All behind it is solid. The normal has length 1.
    Plane {
        point: Vec3,
        normal: Vec3,
    },
    Sphere {
        center: Vec3,
        radius: f64,
    },
    Cylinder(Cylinder),
    /// Its triangles face outward if it is solid. Otherwise it can be met from either side.
    Mesh {
        cells: Arc<Cells>,
        is_solid: bool,
    },
}

impl ObstacleShape {
    pub fn block(low: Vec3, high: Vec3) -> Cells {
        let (mesh, _) = RawMesh::kuhn_box([1.0; 3], [1; 3]).clean().expect("a cube has no flaw");
        let points = mesh.points.iter().map(|fraction| low + fraction.component_mul(&(high - low))).collect();
        Cells { points, triangles: mesh.boundary(), ..Cells::default() }
    }

    /// Its centre at rest.
    pub fn center(&self) -> Vec3 {
        match self {
            Self::Plane { point: center, .. } | Self::Sphere { center, .. } => *center,
            Self::Cylinder(cylinder) => cylinder.on_axis(0.5 * cylinder.length),
            Self::Mesh { cells, .. } => {
                let (low, high) = crate::mesh::bounds(&cells.points);
                0.5 * (low + high)
            }
        }
    }

    /// Triangles to show it by, at `placement`. A plane is shown as a rectangle under the box from `low` to `high`.
    pub fn drawing(&self, placement: &Placement, (low, high): (Vec3, Vec3)) -> Cells {
        let at_rest = match *self {
            Self::Plane { point, normal } => {
                let (point, normal) = (placement.carry(point), placement.linear * normal);
                let center = 0.5 * (low + high);
                let [across, along] =
                    tangents(normal).map(|axis| axis * (0.6 * axis.abs().dot(&(high - low))));
                let foot = center - normal * normal.dot(&(center - point));
                let points =
                    [-across - along, across - along, across + along, along - across].map(|arm| foot + arm);
                let triangles = vec![[0, 1, 2], [0, 2, 3]];
                return Cells { points: points.into(), triangles, ..Cells::default() };
            }
            Self::Sphere { center, radius } => sphere(center, radius),
            Self::Cylinder(ref cylinder) => prism(cylinder),
            Self::Mesh { ref cells, .. } => Cells::clone(cells),
        };
        Cells { points: at_rest.points.iter().map(|&point| placement.carry(point)).collect(), ..at_rest }
    }
}

/// Points around a cylinder at this `height` over its first cap, anticlockwise about its axis.
pub(super) fn rim(cylinder: &Cylinder, height: f64) -> impl Iterator<Item = Vec3> {
    let ([across, along], center) = (tangents(cylinder.axis), cylinder.on_axis(height));
    (0..RIM_POINTS).map(move |step| {
        let (sine, cosine) = (TAU * f64::from(step) / f64::from(RIM_POINTS)).sin_cos();
        center + (across * cosine + along * sine) * cylinder.radius
    })
}

fn prism(cylinder: &Cylinder) -> Cells {
    let heights = [0.0, cylinder.length];
    let rims = heights.into_iter().flat_map(|height| rim(cylinder, height));
    let points = rims.chain(heights.map(|height| cylinder.on_axis(height))).collect();
    let (bottom, top) = (2 * RIM_POINTS, 2 * RIM_POINTS + 1);
    let triangles = (0..RIM_POINTS).flat_map(|a| {
        let b = (a + 1) % RIM_POINTS;
        let (c, d) = (b + RIM_POINTS, a + RIM_POINTS);
        [[a, b, c], [a, c, d], [bottom, b, a], [top, d, c]]
    });
    Cells { points, triangles: triangles.collect(), ..Cells::default() }
}

fn sphere(center: Vec3, radius: f64) -> Cells {
    let (around, mut cells) = (2 * RINGS, Cells::default());
    let corner = |ring: u32, step: u32| match ring {
        0 => 0,
        _ => (1 + (ring - 1) * around + step % around).min(1 + (RINGS - 1) * around),
    };
    cells.points = vec![center; corner(RINGS, 0) as usize + 1];
    for (ring, step) in (0..=RINGS).flat_map(|ring| (0..around).map(move |step| (ring, step))) {
        let [(width, height), (sine, cosine)] =
            [ring, step].map(|turn| (PI * f64::from(turn) / f64::from(RINGS)).sin_cos());
        cells.points[corner(ring, step) as usize] =
            center + Vec3::new(width * sine, height, width * cosine) * radius;
        let [a, b, c, d] = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(down, on)| corner(ring + down, step + on));
        cells
            .triangles
            .extend([[a, b, c], [a, c, d]].into_iter().filter(|[a, b, c]| a != b && b != c && c != a));
    }
    cells
}
