//! The nodes as position-based methods move them. There are no velocities, only earlier positions.

use crate::math::Vec3;

/// x, y, z and a zero, which make one vector register.
pub type Point = [f64; 4];

#[inline(always)]
pub fn point(vector: Vec3) -> Point {
    [vector.x, vector.y, vector.z, 0.0]
}

#[inline(always)]
pub fn vector([x, y, z, _]: Point) -> Vec3 {
    Vec3::new(x, y, z)
}

pub struct Particles {
    /// Positions are measured from here, so that a scene far from the origin loses no digits.
    pub origin: Vec3,
    pub rest: Vec<Point>,
    pub places: Vec<Point>,
    /// Where the substep began. The velocity is `places` less this, over the substep.
    pub starts: Vec<Point>,
    /// The velocity that the substep began with, times its length.
    pub moves: Vec<Point>,
    /// One over the mass along each free axis, and zero along the others.
    pub mobility: Vec<Point>,
    /// What the constraints have done to the pinned nodes in this step, as mass times distance.
    pub pulls: Vec<Point>,
}

impl Particles {
    /// `mobility` has three entries for each node.
    pub fn new(rest: &[Vec3], mobility: &[f64]) -> Self {
        let (origin, zeros) = (rest.first().copied().unwrap_or_default(), || vec![[0.0; 4]; rest.len()]);
        Self {
            origin,
            rest: rest.iter().map(|place| point(place - origin)).collect(),
            places: zeros(),
            starts: zeros(),
            moves: zeros(),
            mobility: mobility.as_chunks::<3>().0.iter().map(|&own| point(own.into())).collect(),
            pulls: zeros(),
        }
    }

    /// Whether a pin holds it along any axis.
    pub fn is_pinned(&self, node: usize) -> bool {
        self.mobility[node][..3].contains(&0.0)
    }

    #[inline(always)]
    pub fn displacement(&self, node: usize) -> Vec3 {
        vector(self.places[node]) - vector(self.rest[node])
    }

    /// How far it has moved in this substep.
    #[inline(always)]
    pub fn travel(&self, node: usize) -> Vec3 {
        vector(self.places[node]) - vector(self.starts[node])
    }

    /// Before a substep that needs `moves`.
    pub fn remember_moves(&mut self) {
        for (moved, (place, start)) in self.moves.iter_mut().zip(self.places.iter().zip(&self.starts)) {
            *moved = [0, 1, 2, 3].map(|axis| place[axis] - start[axis]);
        }
    }

    /// Moves it by `pull`, which is mass times distance.
    pub fn push(&mut self, node: usize, pull: Vec3) {
        self.places[node] =
            point(vector(self.places[node]) + pull.component_mul(&vector(self.mobility[node])));
        if self.is_pinned(node) {
            self.pulls[node] = point(vector(self.pulls[node]) + pull);
        }
    }
}
