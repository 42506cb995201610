//! Springs that pull with k (l − l₀) + c l̇.

use crate::material::Deformation;
use crate::math::{Mat3, Vec3, add_at_node, at_node};
use crate::model::{Jacobian, Kinematics, Structure, Term};
use crate::sparse::BlockMatrix;
use nalgebra::Matrix3;
use std::ops::Range;
use std::sync::Arc;

/// Settles the turn of a node whose bonds do not span all three directions.
const TWIST_BIAS: f64 = 1e-6;

#[derive(Clone)]
pub struct Bond {
    pub ends: [u32; 2],
    /// From the first end to the second, at rest.
    pub span: Vec3,
    pub stiffness: f64,
    pub damping: f64,
}

/// A bond as it is now.
struct Stretched {
    direction: Vec3,
    length: f64,
    extension: f64,
}

impl Bond {
    fn difference(&self, values: &[f64]) -> Vec3 {
        at_node(values, self.ends[1] as usize) - at_node(values, self.ends[0] as usize)
    }

    fn stretched(&self, displacement: &[f64]) -> Stretched {
        let change = self.difference(displacement);
        let length = (self.span + change).norm();
        // l − l₀ = (l² − l₀²) / (l + l₀), which does not cancel.
        let extension = (2.0 * self.span + change).dot(&change) / (length + self.span.norm());
        Stretched { direction: (self.span + change) / length, length, extension }
    }

    /// Adds `vector` at the second end, and takes it from the first.
    fn spread(&self, vector: Vec3, out: &mut [f64]) {
        add_at_node(out, self.ends[1] as usize, vector);
        add_at_node(out, self.ends[0] as usize, -vector);
    }
}

/// The stiffness of a set of bonds, or their damping.
pub struct Springs {
    name: String,
    nodes: Range<usize>,
    bonds: Arc<[Bond]>,
    dissipative: bool,
}

impl Springs {
    pub fn new(name: String, nodes: Range<usize>, bonds: Vec<Bond>) -> Self {
        Self { name, nodes, bonds: bonds.into(), dissipative: false }
    }

    /// The term for the same bonds' damping, if they have any.
    pub fn damping(&self, name: String) -> Option<Self> {
        let is_damped = self.bonds.iter().any(|bond| bond.damping != 0.0);
        is_damped.then(|| Self {
            name,
            nodes: self.nodes.clone(),
            bonds: self.bonds.clone(),
            dissipative: true,
        })
    }

    /// The same bonds, once their nodes have the numbers `nodes`.
    pub fn moved_to(&self, nodes: Range<usize>) -> Self {
        let moved = |bond: &Bond| Bond {
            ends: bond.ends.map(|end| (end as usize - self.nodes.start + nodes.start) as u32),
            ..*bond
        };
        Self::new(self.name.clone(), nodes.clone(), self.bonds.iter().map(moved).collect())
    }

    pub fn bonds(&self) -> &[Bond] {
        &self.bonds
    }

    /// The largest |l / l₀ − 1|.
    pub fn max_strain(&self, displacement: &[f64]) -> f64 {
        let strain = |bond: &Bond| (bond.stretched(displacement).extension / bond.span.norm()).abs();
        self.bonds.iter().map(strain).fold(0.0, f64::max)
    }

    /// How the pull on a bond's first end changes with the motion of its second.
    fn block(&self, bond: &Bond, at: Kinematics, jacobian: Jacobian, structure: Structure) -> Matrix3<f64> {
        let Stretched { direction, length, extension } = bond.stretched(at.displacement);
        let along = direction * direction.transpose();
        let across = Matrix3::identity() - along;
        if !self.dissipative {
            let strain =
                if structure == Structure::Semidefinite { extension.max(0.0) } else { extension } / length;
            return (along + across * strain) * (jacobian.stiffness * bond.stiffness);
        }
        let velocity = bond.difference(at.velocity);
        let turning = match structure {
            Structure::Exact => {
                across * direction.dot(&velocity) + direction * (across * velocity).transpose()
            }
            Structure::Symmetric => across * direction.dot(&velocity),
            Structure::Semidefinite => Matrix3::zeros(),
        };
        (along * jacobian.damping + turning * (jacobian.stiffness / length)) * bond.damping
    }
}

impl Term for Springs {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_dissipative(&self) -> bool {
        self.dissipative
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn energy_scale(&self) -> f64 {
        let scales = self.bonds.iter().map(|bond| bond.stiffness * bond.span.norm_squared());
        if self.dissipative { 0.0 } else { scales.sum() }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.bonds.iter().for_each(|bond| couple(&bond.ends));
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let mut potential = 0.0;
        for bond in self.bonds.iter() {
            let Stretched { direction, extension, .. } = bond.stretched(at.displacement);
            let (coefficient, cause) = if self.dissipative {
                (bond.damping, direction.dot(&bond.difference(at.velocity)))
            } else {
                (bond.stiffness, extension)
            };
            bond.spread(direction * (-coefficient * cause), forces);
            potential += 0.5 * coefficient * cause * cause;
        }
        potential
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let work = |bond: &Bond| {
            let [(first, first_rate), (last, last_rate)] = [from, to].map(|at| {
                let Stretched { direction, extension, .. } = bond.stretched(at.displacement);
                (extension, direction.dot(&bond.difference(at.velocity)))
            });
            0.5 * bond.damping * (first_rate + last_rate) * (last - first)
        };
        if self.dissipative { self.bonds.iter().map(work).sum() } else { 0.0 }
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        let mut columns = matrix.columns_mut();
        for bond in self.bonds.iter() {
            let (block, [a, b]) = (self.block(bond, at, jacobian, structure), bond.ends);
            for (row, column, sign) in [(a, a, 1.0), (b, b, 1.0), (a, b, -1.0), (b, a, -1.0)] {
                columns.add(row, column, &Mat3::from_fn(|i, j| sign * block[(i, j)]));
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for bond in self.bonds.iter() {
            bond.spread(self.block(bond, at, jacobian, Structure::Exact) * bond.difference(direction), out);
        }
    }

    /// The rotation that best takes each node's bonds from their rest directions to their present ones.
    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if self.dissipative {
            return;
        }
        rotations[self.nodes.clone()].fill(Mat3::IDENTITY.scaled(TWIST_BIAS));
        for bond in self.bonds.iter() {
            let (now, rest) = (bond.stretched(displacement).direction, bond.span.normalize());
            for end in bond.ends.map(|end| end as usize) {
                rotations[end] = rotations[end] + Mat3::from_fn(|i, j| now[i] * rest[j]);
            }
        }
        for rotation in &mut rotations[self.nodes.clone()] {
            *rotation = Deformation::new(rotation.plus_identity(-1.0)).rotation();
        }
    }
}
