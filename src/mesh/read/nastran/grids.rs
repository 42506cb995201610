//! Grid points, and the coordinate systems in which they are given.

use super::cards::Card;
use crate::error::{Error, Result};
use crate::math::Vec3;
use crate::mesh::read::Numbering;
use nalgebra::Matrix3;
use std::collections::HashMap;
use std::path::Path;

/// Systems may be defined in one another so deep.
const MOST_DEPTH: usize = 100;

#[derive(Clone, Copy)]
pub enum Coordinates {
    Rectangular,
    /// r, θ and z, with θ in degrees.
    Cylindrical,
    /// r, θ from the z axis and φ, in degrees.
    Spherical,
}

/// Its origin, a point on its z axis, and one in its xz plane.
#[derive(Clone, Copy)]
enum Anchors {
    Grids([i64; 3]),
    Points { system: i64, points: [Vec3; 3] },
}

#[derive(Clone, Copy)]
struct CoordinateFrame {
    coordinates: Coordinates,
    origin: Vec3,
    axes: Matrix3<f64>,
}

#[derive(Default)]
pub struct Grids {
    pub numbering: Numbering,
    /// The coordinates of each, and its system unless that is blank.
    given: Vec<(Vec3, Option<i64>)>,
    /// The system of those that name none.
    pub default_system: i64,
    systems: HashMap<i64, (Coordinates, Anchors)>,
    frames: HashMap<i64, CoordinateFrame>,
}

fn point(card: &Card, first: usize) -> Result<Vec3> {
    card.at.finite(Vec3::new(card.real(first)?, card.real(first + 1)?, card.real(first + 2)?))
}

impl Grids {
    pub fn add(&mut self, card: &Card) -> Result<()> {
        card.refuse_decimal_commas(5)?;
        self.numbering.push(card.int(0)?, &card.at)?;
        self.given.push((point(card, 2)?, Some(card.int(1)?).filter(|_| !card.is_blank(1))));
        Ok(())
    }

    /// A `CORD1` card defines one or two systems by grid points.
    pub fn add_systems_on_grids(&mut self, card: &Card, coordinates: Coordinates) -> Result<()> {
        for first in [0, 4].into_iter().filter(|&first| !card.is_blank(first)) {
            let grids = [card.int(first + 1)?, card.int(first + 2)?, card.int(first + 3)?];
            self.systems.insert(card.int(first)?, (coordinates, Anchors::Grids(grids)));
        }
        Ok(())
    }

    /// A `CORD2` card defines one by points in another.
    pub fn add_system(&mut self, card: &Card, coordinates: Coordinates) -> Result<()> {
        card.refuse_decimal_commas(11)?;
        let points = [point(card, 2)?, point(card, 5)?, point(card, 8)?];
        self.systems.insert(card.int(0)?, (coordinates, Anchors::Points { system: card.int(1)?, points }));
        Ok(())
    }

    /// All of them, in the basic system.
    pub fn points(&mut self, path: &Path) -> Result<Vec<Vec3>> {
        let points = (0..self.given.len()).map(|grid| self.position(grid, 0));
        points.collect::<Result<_, String>>().map_err(|cause| Error::in_file(path, cause))
    }

    fn position(&mut self, grid: usize, depth: usize) -> Result<Vec3, String> {
        let (given, system) = self.given[grid];
        self.in_basic_system(given, system.unwrap_or(self.default_system), depth)
    }

    fn in_basic_system(&mut self, given: Vec3, system: i64, depth: usize) -> Result<Vec3, String> {
        if system == 0 {
            return Ok(given);
        }
        let frame = self.frame(system, depth)?;
        let ((sin_theta, cos_theta), (sin_phi, cos_phi)) =
            (given.y.to_radians().sin_cos(), given.z.to_radians().sin_cos());
        let local = match frame.coordinates {
            Coordinates::Rectangular => given,
            Coordinates::Cylindrical => Vec3::new(given.x * cos_theta, given.x * sin_theta, given.z),
            Coordinates::Spherical => {
                given.x * Vec3::new(sin_theta * cos_phi, sin_theta * sin_phi, cos_theta)
            }
        };
        Ok(frame.origin + frame.axes * local)
    }

    fn frame(&mut self, system: i64, depth: usize) -> Result<CoordinateFrame, String> {
        if let Some(&frame) = self.frames.get(&system) {
            return Ok(frame);
        }
        let fault = |cause: &str| format!("the coordinate system {system} {cause}");
        let &(coordinates, anchors) =
            self.systems.get(&system).ok_or_else(|| fault("has no CORD1 or CORD2 card"))?;
        if depth == MOST_DEPTH {
            return Err(fault(&format!("is defined by way of itself, or of over {MOST_DEPTH} others")));
        }
        let mut anchor = |place: usize| match anchors {
            Anchors::Points { system, points } => self.in_basic_system(points[place], system, depth + 1),
            Anchors::Grids(grids) => match self.numbering.get(grids[place]) {
                Some(grid) => self.position(grid as usize, depth + 1),
                None => Err(fault(&format!("needs the missing GRID {}", grids[place]))),
            },
        };
        let [origin, on_axis, in_plane] = [anchor(0)?, anchor(1)?, anchor(2)?];
        let z = (on_axis - origin).normalize();
        let y = z.cross(&(in_plane - origin)).normalize();
        if !y.iter().all(|part| part.is_finite()) {
            return Err(fault("is defined by three points in a line"));
        }
        let frame =
            CoordinateFrame { coordinates, origin, axes: Matrix3::from_columns(&[y.cross(&z), y, z]) };
        self.frames.insert(system, frame);
        Ok(frame)
    }
}
