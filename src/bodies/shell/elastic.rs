//! The energy of a plane law, on the membrane strain or on the change of curvature.

use super::law::PlaneLaw;
use super::passes;
use super::strain::ShellStrain;
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3};
use crate::model::{
    Differentiable, DiscreteGradient, Jacobian, Kinematics, State, StepEnds, Structure, Term, TermInfo,
    TermKind, work_correction,
};
use std::sync::Arc;

/// An energy is uncertain by this fraction of the terms that it sums.
const NOISE: f64 = 16.0 * f64::EPSILON;

pub struct ShellElasticity<S, L, const N: usize> {
    pub name: String,
    pub strain: Arc<S>,
    pub law: L,
    /// In J: what strains of order 1 would store.
    pub energy_scale: f64,
    /// Whether it is the one term of its strain that keeps the frames, and says how the blocks turn.
    pub is_leading: bool,
}

impl<S: ShellStrain<N>, L: PlaneLaw, const N: usize> Term for ShellElasticity<S, L, N> {
    fn info(&self) -> TermInfo<'_> {
        TermInfo {
            wrinkles: true,
            has_frames: S::HAS_FRAMES,
            ..TermInfo::internal(&self.name, TermKind::Conservative)
        }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.strain.stencils(couple);
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        passes::add_forces::<N, false>(&*self.strain, &self.law, at, forces)
    }

    /// The laws are convex, so only the geometric stiffness can be indefinite.
    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        if jacobian.stiffness == 0.0 {
            return;
        }
        let strain = &*self.strain;
        strain.surface().assemble(matrix, |facet| {
            let (measures, shape) = strain.measure(facet, at);
            let tensor = strain.to_tensor(facet).times(measures.values);
            let tangent = strain.conjugate_tangent(facet, &self.law.tangent(tensor));
            let mut own = measures.congruence(&(tangent * jacobian.stiffness));
            let stress = self.law.at(tensor).1;
            let kept =
                if structure == Structure::Semidefinite { S::stiffening_part(stress) } else { Some(stress) };
            if let Some(stress) = kept {
                let weights = strain.conjugate(facet, stress) * jacobian.stiffness;
                strain.hessian(
                    &shape,
                    weights,
                    #[inline(always)]
                    |row, column, block| own[row][column] = own[row][column] + block,
                );
            }
            (measures.blocks, own)
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        if jacobian.stiffness == 0.0 {
            return;
        }
        let strain = &*self.strain;
        strain.surface().add_product(out, |facet| {
            let (measures, shape) = strain.measure(facet, at);
            let (to_tensor, motion) = (strain.to_tensor(facet), measures.gather(direction));
            let tensor = to_tensor.times(measures.values);
            let change = self.law.tangent(tensor).times(to_tensor.times(measures.rates(&motion)));
            let mut own = measures.spread(strain.conjugate(facet, change) * jacobian.stiffness);
            let weights = strain.conjugate(facet, self.law.at(tensor).1) * jacobian.stiffness;
            strain.add_hessian_product(&shape, weights, &motion, &mut own);
            (measures.blocks, own)
        });
    }

    fn commit(&self, state: &mut State) -> f64 {
        if self.is_leading {
            self.strain.commit(state);
        }
        0.0
    }

    fn energy_scale(&self) -> f64 {
        self.energy_scale
    }

    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if self.is_leading {
            self.strain.nodal_rotations(displacement, rotations);
        }
    }

    fn spin_axes(&self, displacement: &[f64], visit: &mut dyn FnMut(usize, Vec3)) {
        if self.is_leading {
            self.strain.spin_axes(displacement, visit);
        }
    }

    fn stand_in(&self) -> Option<Box<dyn Term>> {
        let law = self.law.stand_in()?;
        Some(Box::new(Self { name: self.name.clone(), strain: self.strain.clone(), law, ..*self }))
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        Some(self)
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

/// The stresses are ∂U/∂q at the mean strain, with Gonzalez's correction.
impl<S: ShellStrain<N>, L: PlaneLaw, const N: usize> DiscreteGradient for ShellElasticity<S, L, N> {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let modulus = self.law.tangent(Vec3::zeros()).norm_squared().sqrt();
        stresses.clear();
        for facet in 0..self.strain.surface().facets.len() {
            let [first, last] = ends.map(|at| Vec3::from(passes::tensors(&*self.strain, facet, at)));
            let [before, after] = [first, last].map(|tensor| self.law.at(tensor).0);
            let (stress, change) = (self.law.at(0.5 * (first + last)).1, last - first);
            let noise = NOISE * (before + after + (modulus + stress.norm()) * (first.norm() + last.norm()));
            let correction =
                work_correction(after - before - stress.dot(&change), noise, change.norm_squared(), 0.0);
            stresses.extend(&self.strain.conjugate(facet, stress + change * correction));
        }
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        self.strain.add_mean_forces(ends, stresses.as_chunks().0, forces);
    }
}

impl<S, L: PlaneLaw, const N: usize> Differentiable for ShellElasticity<S, L, N> {
    fn constants(&self) -> Vec<f64> {
        self.law.constants()
    }
}
