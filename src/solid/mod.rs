//! Solids of linear tetrahedra with lumped mass.

mod batch;
mod elements;
mod kernels;
mod law;
mod stress;

pub use elements::Elements;
pub use stress::{Survey, von_mises};

use crate::material::{Material, Moduli};
use crate::math::{Mat3, WIDTH};
use crate::model::{Jacobian, Kinematics, Structure, Term};
use crate::sparse::BlockMatrix;
use batch::{BATCHES_PER_TASK, reduce, run};
use kernels::{Assemble, Forces, Product, Rotations, Seeds, Work};
use law::{Elastic, Law, Viscous};
use rayon::prelude::*;
use std::sync::Arc;

/// The elastic term of a solid, which also knows its stresses.
pub trait Solid: Term {
    fn elements(&self) -> &Elements;

    /// The moduli with which the material answers small strains.
    fn moduli(&self) -> Moduli;

    /// The term for strain-rate viscosity `phi` (bulk-like) and `psi` (shear) in this solid.
    fn viscosity(&self, name: String, phi: f64, psi: f64) -> Arc<dyn Term>;

    fn survey(&self, displacement: &[f64]) -> Survey;

    /// The von Mises stress and the volume ratio J of each element.
    fn element_fields(&self, displacement: &[f64]) -> Vec<[f64; 2]>;

    /// The sum over some elements of Cauchy stress times rest volume, and the sum of those volumes.
    fn stress_integral(&self, displacement: &[f64], elements: &[usize]) -> (Mat3<f64>, f64);
}

/// A constitutive law acting on a set of elements.
struct Continuum<L> {
    name: String,
    elements: Arc<Elements>,
    law: L,
}

pub fn new(name: String, elements: Elements, material: impl Material) -> Arc<dyn Solid> {
    let law = Elastic { moduli: Moduli::measure(&material), material };
    Arc::new(Continuum { name, elements: Arc::new(elements), law })
}

impl<L: Law> Term for Continuum<L> {
    fn name(&self) -> &str {
        &self.name
    }

    fn is_dissipative(&self) -> bool {
        L::DISSIPATIVE
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn energy_scale(&self) -> f64 {
        self.law.stiffness() * self.elements.volume
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.elements.corners().for_each(|corners| couple(&corners));
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.elements.scatter(forces, |arch, batches, out| {
            run(arch, batches, Forces { law: &self.law, at, out, potential: 0.0 }).potential
        })
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        if !L::DISSIPATIVE {
            return 0.0;
        }
        let Elements { batches, arch, .. } = &*self.elements;
        reduce(
            batches,
            &|batches| run(*arch, batches, Work { law: &self.law, ends: [from, to], work: 0.0 }).work,
            |a, b| a + b,
        )
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        let seeds = Seeds::new::<L>(jacobian, structure);
        let project = !L::DISSIPATIVE && structure == Structure::Semidefinite;
        matrix.fill_slabs(&self.elements.slabs, &|batches, columns| {
            run(
                self.elements.arch,
                &self.elements.batches[batches],
                Assemble { law: &self.law, at, seeds, project, columns },
            );
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.elements.scatter(out, |arch, batches, out| {
            run(
                arch,
                batches,
                Product {
                    law: &self.law,
                    at,
                    seeds: Seeds::new::<L>(jacobian, Structure::Exact),
                    direction,
                    out,
                },
            );
            0.0
        });
    }

    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if !L::DISSIPATIVE && !self.law.is_small_strain() {
            let Elements { nodes, representatives, arch, .. } = &*self.elements;
            let tasks = rotations[nodes.clone()]
                .par_chunks_mut(WIDTH * BATCHES_PER_TASK)
                .zip(representatives.par_chunks(BATCHES_PER_TASK));
            tasks.for_each(|(rotations, batches)| {
                run(*arch, batches, Rotations { displacement, rotations: rotations.iter_mut() });
            });
        }
    }
}

impl<M: Material> Solid for Continuum<Elastic<M>> {
    fn elements(&self) -> &Elements {
        &self.elements
    }

    fn moduli(&self) -> Moduli {
        self.law.moduli
    }

    fn viscosity(&self, name: String, phi: f64, psi: f64) -> Arc<dyn Term> {
        let law = Viscous { moduli: Moduli { lambda: phi, mu: psi }, small_strain: M::SMALL_STRAIN };
        Arc::new(Continuum { name, elements: self.elements.clone(), law })
    }

    fn survey(&self, displacement: &[f64]) -> Survey {
        let Elements { batches, arch, .. } = &*self.elements;
        reduce(
            batches,
            &|batches| stress::survey(&self.law.material, *arch, batches, displacement),
            Survey::merge,
        )
    }

    fn element_fields(&self, displacement: &[f64]) -> Vec<[f64; 2]> {
        let Elements { batches, arch, count, .. } = &*self.elements;
        let tasks = batches
            .par_chunks(BATCHES_PER_TASK)
            .flat_map_iter(|batches| stress::fields(&self.law.material, *arch, batches, displacement));
        let mut fields: Vec<[f64; 2]> = tasks.collect();
        fields.truncate(*count);
        fields
    }

    fn stress_integral(&self, displacement: &[f64], elements: &[usize]) -> (Mat3<f64>, f64) {
        stress::integral(&self.law.material, &self.elements.batches, displacement, elements)
    }
}

#[cfg(test)]
mod tests;
