//! Kelvin-Voigt damping of a shell: R = ½ q̇ᵀ C q̇, on measures q that no rigid motion changes.

use super::law::{PlaneHooke, PlaneLaw};
use super::passes;
use super::strain::{ShellStrain, SideMeasures};
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3, triple};
use crate::model::{Differentiable, Jacobian, Kinematics, Structure, Term, TermInfo, TermKind};
use std::sync::Arc;

pub struct ShellViscosity<S, const N: usize> {
    pub name: String,
    pub strain: Arc<S>,
    /// From the rate of strain to the stress.
    pub law: PlaneHooke,
}

/// One triangle in motion.
struct DampedFacet<Shape, const N: usize> {
    measures: SideMeasures<N>,
    shape: Shape,
    velocity: [Vec3; N],
    /// q̇ and C.
    rates: Vec3,
    damping: Mat3<f64>,
}

impl<S: ShellStrain<N>, const N: usize> ShellViscosity<S, N> {
    #[inline(always)]
    fn facet(&self, facet: usize, at: Kinematics) -> DampedFacet<S::Shape, N> {
        let (measures, shape) = self.strain.measure(facet, at);
        let velocity = measures.gather(at.velocity);
        let damping = self.strain.conjugate_tangent(facet, &self.law.0);
        DampedFacet { rates: measures.rates(&velocity), measures, shape, velocity, damping }
    }

    /// The same measures, with the gradients of q̇ by the displacement: ∇²q v.
    fn rate_gradients(&self, own: &DampedFacet<S::Shape, N>) -> SideMeasures<N> {
        let columns = triple(|side| {
            let mut column = [Vec3::zeros(); N];
            self.strain.add_hessian_product(&own.shape, Vec3::ith(side, 1.0), &own.velocity, &mut column);
            column
        });
        let gradients = std::array::from_fn(|block| Mat3::of_rows(triple(|side| columns[side][block])));
        SideMeasures { gradients, ..own.measures }
    }

    /// K = Σ (C q̇)ᵢ ∇²qᵢ + ∇q C (∇²q v)ᵀ, and D = ∇q C ∇qᵀ.
    fn multiply(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        is_transposed: bool,
        direction: &[f64],
        out: &mut [f64],
    ) {
        self.strain.surface().add_product(out, |facet| {
            let own = self.facet(facet, at);
            let motion = own.measures.gather(direction);
            let pull = own.damping.times(own.measures.rates(&motion));
            let mut weights = pull * jacobian.damping;
            let mut geometric = [Vec3::zeros(); N];
            if jacobian.stiffness != 0.0 {
                let stresses = own.damping.times(own.rates) * jacobian.stiffness;
                self.strain.add_hessian_product(&own.shape, stresses, &motion, &mut geometric);
                if is_transposed {
                    self.strain.add_hessian_product(
                        &own.shape,
                        pull * jacobian.stiffness,
                        &own.velocity,
                        &mut geometric,
                    );
                } else {
                    weights +=
                        own.damping.times(self.rate_gradients(&own).rates(&motion)) * jacobian.stiffness;
                }
            }
            let material = own.measures.spread(weights);
            (own.measures.blocks, std::array::from_fn(|block| material[block] + geometric[block]))
        });
    }
}

impl<S: ShellStrain<N>, const N: usize> Term for ShellViscosity<S, N> {
    fn info(&self) -> TermInfo<'_> {
        TermInfo { wrinkles: true, ..TermInfo::internal(&self.name, TermKind::Dissipative) }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.strain.stencils(couple);
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        passes::add_forces::<N, true>(&*self.strain, &self.law, at, forces)
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        self.strain.surface().assemble(matrix, |facet| {
            let own = self.facet(facet, at);
            let mut blocks = own.measures.congruence(&(own.damping * jacobian.damping));
            if structure != Structure::Semidefinite {
                let stresses = own.damping.times(own.rates) * jacobian.stiffness;
                self.strain.hessian(
                    &own.shape,
                    stresses,
                    #[inline(always)]
                    |row, column, block| blocks[row][column] = blocks[row][column] + block,
                );
            }
            if structure == Structure::Exact {
                let turning = self.rate_gradients(&own).gradients;
                for (row, gradient) in blocks.iter_mut().zip(&own.measures.gradients) {
                    for (block, right) in row.iter_mut().zip(&turning) {
                        *block = *block + gradient.transpose() * own.damping * *right * jacobian.stiffness;
                    }
                }
            }
            (own.measures.blocks, blocks)
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, false, direction, out);
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, true, direction, out);
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        passes::damping_work(&*self.strain, &self.law, [from, to])
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl<S, const N: usize> Differentiable for ShellViscosity<S, N> {
    fn constants(&self) -> Vec<f64> {
        self.law.constants()
    }
}
