//! The nodes as position-based methods move them. There are no velocities, only earlier positions.

use crate::math::Vec3;

/// x, y, z and a zero, which make one vector register.
pub type PaddedPoint = [f64; 4];

#[inline(always)]
pub fn point(vector: Vec3) -> PaddedPoint {
    [vector.x, vector.y, vector.z, 0.0]
}

#[inline(always)]
pub fn vector([x, y, z, _]: PaddedPoint) -> Vec3 {
    Vec3::new(x, y, z)
}

pub struct Particles {
    /// Positions are measured from here, so that a scene far from the origin loses no digits.
    pub origin: Vec3,
    pub rest: Vec<PaddedPoint>,
    pub positions: Vec<PaddedPoint>,
    /// Where the substep began. The velocity is `positions` less this, over the substep.
    pub starts: Vec<PaddedPoint>,
    /// The velocity that the substep began with, times its length.
    pub moves: Vec<PaddedPoint>,
    /// One over the mass along each free axis, and zero along the others.
    pub inverse_mass: Vec<PaddedPoint>,
    /// The corrections that the pinned nodes have resisted in this step, in kg·m.
    pub pulls: Vec<PaddedPoint>,
}

impl Particles {
    /// `inverse_mass` has three entries for each node.
    pub fn new(rest: &[Vec3], inverse_mass: &[f64]) -> Self {
        let (origin, zeros) = (rest.first().copied().unwrap_or_default(), || vec![[0.0; 4]; rest.len()]);
        Self {
            origin,
            rest: rest.iter().map(|position| point(position - origin)).collect(),
            positions: zeros(),
            starts: zeros(),
            moves: zeros(),
            inverse_mass: inverse_mass.as_chunks::<3>().0.iter().map(|&own| point(own.into())).collect(),
            pulls: zeros(),
        }
    }

    /// Whether a pin holds it along any axis.
    pub fn is_pinned(&self, node: usize) -> bool {
        self.inverse_mass[node][..3].contains(&0.0)
    }

    #[inline(always)]
    pub fn displacement(&self, node: usize) -> Vec3 {
        vector(self.positions[node]) - vector(self.rest[node])
    }

    /// How far it has moved in this substep.
    #[inline(always)]
    pub fn travel(&self, node: usize) -> Vec3 {
        vector(self.positions[node]) - vector(self.starts[node])
    }

    /// Sets `moves`, before a substep that needs them.
    pub fn remember_moves(&mut self) {
        for (moved, (position, start)) in self.moves.iter_mut().zip(self.positions.iter().zip(&self.starts)) {
            *moved = [0, 1, 2, 3].map(|axis| position[axis] - start[axis]);
        }
    }

    /// Moves it by `pull`, which is mass times distance.
    pub fn push(&mut self, node: usize, pull: Vec3) {
        self.positions[node] =
            point(vector(self.positions[node]) + pull.component_mul(&vector(self.inverse_mass[node])));
        if self.is_pinned(node) {
            self.pulls[node] = point(vector(self.pulls[node]) + pull);
        }
    }
}
