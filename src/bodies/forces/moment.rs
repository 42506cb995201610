//! A moment M that keeps its direction in space, on the cross-sections of shells and rods.
//!
//! Its virtual work is M · δφ, where δφ is the turn of a section's frame. Turns do not commute, so it has no energy,
//! and its Jacobian is not symmetric.

use crate::linalg::BlockMatrix;
use crate::math::{Dual, Mat3, Vec3, cross, dot, triple};
use crate::model::{Differentiable, Jacobian, Kinematics, State, Structure, Term, TermInfo, TermKind};

/// A number with its derivatives along two directions, and the mixed one.
pub type HyperDual = Dual<Dual<f64, 1>, 1>;

/// A place in a body that has an orientation.
pub trait CrossSection: Send + Sync {
    /// The distinct nodes that its frame depends on.
    fn blocks(&self) -> &[u32];

    /// The sections under one moment bear it in proportion to this.
    fn weight(&self) -> f64;

    /// Two orthonormal vectors that turn with the material, where its blocks have been `moved` by these displacements.
    /// `at` gives all else that decides them.
    fn frame(&self, at: Kinematics, moved: &[[HyperDual; 3]]) -> [[HyperDual; 3]; 2];
}

pub struct Moment {
    name: String,
    /// Its place among the model's loads.
    index: usize,
    /// In N·m, over the sum of the sections' weights.
    intensity: Vec3,
    sections: Vec<Box<dyn CrossSection>>,
}

/// A vector over the DOFs of the model.
type DofValues<'a> = &'a dyn Fn(usize) -> f64;

fn dofs(section: &dyn CrossSection) -> impl Iterator<Item = usize> + Clone {
    section.blocks().iter().flat_map(|&block| 3 * block as usize..3 * (block as usize + 1))
}

fn unit(dof: usize) -> impl Fn(usize) -> f64 {
    move |other| f64::from(other == dof)
}

impl Moment {
    /// `total` is in N·m.
    pub fn new(name: String, index: usize, total: Vec3, sections: Vec<Box<dyn CrossSection>>) -> Self {
        let weight: f64 = sections.iter().map(|section| section.weight()).sum();
        Self { name, index, intensity: total / weight, sections }
    }

    fn sections(&self) -> impl Iterator<Item = &dyn CrossSection> {
        self.sections.iter().map(|section| &**section)
    }

    /// f · `along` on one `section` at the displacement `place`, with its derivative along `across`.
    fn virtual_work(
        &self,
        section: &dyn CrossSection,
        at: Kinematics,
        fields: [DofValues; 3],
    ) -> Dual<f64, 1> {
        let moment = self.intensity * (section.weight() * at.load_factor(self.index));
        dot(triple(|axis| Dual::fixed(moment[axis])), Self::virtual_turn(section, at, fields))
    }

    /// δφ for the motion `along`, likewise.
    fn virtual_turn(
        section: &dyn CrossSection,
        at: Kinematics,
        [place, along, across]: [DofValues; 3],
    ) -> [Dual<f64, 1>; 3] {
        let jet = |dof: usize| HyperDual {
            value: Dual { value: place(dof), slopes: [across(dof)] },
            slopes: [Dual::fixed(along(dof))],
        };
        let moved: Vec<[HyperDual; 3]> =
            section.blocks().iter().map(|&block| triple(|axis| jet(3 * block as usize + axis))).collect();
        let frame = section.frame(at, &moved);
        let [a, b] = frame.map(|vector| vector.map(|part| part.value));
        let [da, db] = frame.map(|vector| vector.map(|part| part.slopes[0]));
        let c = cross(a, b);
        let (about_a, about_b, about_c) = (dot(c, db), -dot(c, da), dot(b, da));
        triple(|axis| a[axis] * about_a + b[axis] * about_b + c[axis] * about_c)
    }

    /// `along` · K `across`, on one `section`.
    fn stiffness(
        &self,
        section: &dyn CrossSection,
        at: Kinematics,
        along: DofValues,
        across: DofValues,
    ) -> f64 {
        -self.virtual_work(section, at, [&|dof| at.displacement[dof], along, across]).slopes[0]
    }
}

impl Term for Moment {
    fn info(&self) -> TermInfo<'_> {
        TermInfo { is_circulatory: true, ..TermInfo::external(&self.name, TermKind::Follower) }
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.sections().for_each(|section| couple(section.blocks()));
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        for section in self.sections() {
            for dof in dofs(section) {
                forces[dof] +=
                    self.virtual_work(section, at, [&|dof| at.displacement[dof], &unit(dof), &|_| 0.0]).value;
            }
        }
        0.0
    }

    /// Along the straight way, by Gauss's rule of three points.
    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let at = Kinematics { load_factors: to.load_factors, ..from };
        let travel = |dof: usize| to.displacement[dof] - from.displacement[dof];
        let offset = 0.15_f64.sqrt();
        let mut work = 0.0;
        for (fraction, weight) in [(0.5 - offset, 5.0 / 18.0), (0.5, 8.0 / 18.0), (0.5 + offset, 5.0 / 18.0)]
        {
            let place = |dof: usize| from.displacement[dof] + fraction * travel(dof);
            for section in self.sections() {
                work -= weight * self.virtual_work(section, at, [&place, &travel, &|_| 0.0]).value;
            }
        }
        work
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        if structure == Structure::Semidefinite || jacobian.stiffness == 0.0 {
            return;
        }
        let mut columns = matrix.columns_mut();
        for section in self.sections() {
            for &row in section.blocks() {
                for &column in section.blocks() {
                    let block = Mat3::from_fn(|i, j| {
                        let [along, across] = [3 * row as usize + i, 3 * column as usize + j].map(unit);
                        jacobian.stiffness * self.stiffness(section, at, &along, &across)
                    });
                    if structure == Structure::Exact {
                        columns.add(row, column, &block);
                    } else {
                        columns.add(row, column, &block.scaled(0.5));
                        columns.add(column, row, &block.transpose().scaled(0.5));
                    }
                }
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for section in self.sections() {
            for dof in dofs(section) {
                out[dof] +=
                    jacobian.stiffness * self.stiffness(section, at, &unit(dof), &|dof| direction[dof]);
            }
        }
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        for section in self.sections() {
            for dof in dofs(section) {
                out[dof] +=
                    jacobian.stiffness * self.stiffness(section, at, &|dof| direction[dof], &unit(dof));
            }
        }
    }
}

impl Differentiable for Moment {
    /// The moment, and how each DOF turns its section at rest, which follows the body's levers.
    fn constants(&self) -> Vec<f64> {
        let rest = State::at_rest(self.sections().flat_map(dofs).max().map_or(0, |last| last + 1));
        let mut constants = self.intensity.as_slice().to_vec();
        for section in self.sections() {
            for dof in dofs(section) {
                let turn = Self::virtual_turn(section, rest.kinematics(), [&|_| 0.0, &unit(dof), &|_| 0.0]);
                constants.extend(turn.map(|part| part.value));
            }
        }
        constants
    }
}
