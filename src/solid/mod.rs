//! Solids of linear tetrahedra with lumped mass.

mod batch;
mod elements;
mod hookean;
mod kernels;
mod law;
mod recipe;
mod spectral;
mod stress;

pub use elements::Elements;
pub use recipe::{Builtin, Made, Plasticity, Recipe};
pub use stress::{Reading, Survey, von_mises};

use crate::constraint::{Constraints, Tets};
use crate::material::Moduli;
use crate::math::{Mat3, WIDTH};
use crate::model::{Jacobian, Kinematics, State, Structure, Term};
use crate::sparse::BlockMatrix;
use batch::{BATCHES_PER_TASK, PlasticBatch, Span};
use kernels::{Assemble, Flow, Flowed, Forces, Product, Rotations, Work};
use law::{Law, Seeds, Viscous};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// The elastic term of a solid, which also knows its stresses.
pub trait Solid: Term {
    fn elements(&self) -> &Elements;

    /// The moduli with which the material answers small strains.
    fn moduli(&self) -> Moduli;

    /// The same solid on the same `elements`, joined by other nodes.
    fn rejoined(&self, elements: Elements) -> Arc<dyn Solid>;

    /// The term for strain-rate viscosity `phi` (bulk-like) and `psi` (shear) in this solid.
    fn viscosity(&self, name: String, phi: f64, psi: f64) -> Arc<dyn Term>;

    fn survey(&self, at: Kinematics) -> Survey;

    /// One for each element.
    fn readings(&self, at: Kinematics) -> Vec<Reading>;

    /// The sum over some elements of Cauchy stress times rest volume, and the sum of those volumes.
    fn stress_integral(&self, at: Kinematics, elements: &[usize]) -> (Mat3<f64>, f64);
}

/// A constitutive law acting on a set of elements.
struct Continuum<L> {
    name: String,
    material: String,
    elements: Arc<Elements>,
    law: Arc<L>,
    plasticity: Option<Plasticity>,
}

fn continuum(Recipe { name, material, elements, plasticity, .. }: Recipe, law: impl Law) -> Arc<dyn Solid> {
    Arc::new(Continuum { name, material, elements: Arc::new(elements), law: Arc::new(law), plasticity })
}

impl<L: Law> Continuum<L> {
    /// All the elements, with what they remember at `at`.
    fn span<'a>(&'a self, at: Kinematics<'a>) -> Span<'a> {
        Span {
            plastic: self
                .plasticity
                .map_or(&[], |plasticity| bytemuck::cast_slice(at.plastic.values(plasticity.slot))),
            is_multiplicative: !L::IS_ADDITIVE,
            ..Span::elastic(self.elements.arch, &self.elements.batches)
        }
    }

    fn multiply(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        is_transposed: bool,
        direction: &[f64],
        out: &mut [f64],
    ) {
        let structure = if is_transposed { Structure::Symmetric } else { Structure::Exact };
        let (law, seeds) = (&*self.law, Seeds::new::<L>(jacobian, structure));
        self.elements.scatter(self.span(at), out, |span, out| {
            span.run(Product { law, at, seeds, is_transposed, direction, out });
            0.0
        });
    }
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

    fn is_approximate(&self) -> bool {
        self.law.is_approximate()
    }

    fn tangled_nodes(&self, at: Kinematics) -> Option<Range<usize>> {
        if L::DISSIPATIVE || self.law.is_small_strain() {
            return None;
        }
        (self.survey(at).inverted > 0).then(|| self.elements.nodes.clone())
    }

    fn is_plastic(&self) -> bool {
        self.plasticity.is_some()
    }

    fn flow(&self, state: &mut State) -> f64 {
        // A dissipative law never has any, and saying so spares it the kernel.
        let Some(Plasticity { rule, slot }) = (if L::DISSIPATIVE { None } else { self.plasticity }) else {
            return 0.0;
        };
        let (law, at, dt) = (&*self.law, state.kinematics(), state.last_dt);
        let flow = |span: Span| span.run(Flow { law, rule, at, dt, found: Flowed::default() }).found;
        let Flowed { changes, work, .. } = self.span(at).reduce(&flow, Flowed::merge);
        if !changes.is_empty() {
            let length = self.elements.batches.len() * size_of::<PlasticBatch>() / size_of::<f64>();
            let batches: &mut [PlasticBatch] =
                bytemuck::cast_slice_mut(state.plastic.values_mut(slot, length));
            for (element, values) in changes {
                batches[element / WIDTH]
                    .iter_mut()
                    .zip(values)
                    .for_each(|(row, value)| row[element % WIDTH] = value);
            }
        }
        work
    }

    fn energy_scale(&self) -> f64 {
        let Moduli { lambda, mu } = self.law.moduli();
        if L::DISSIPATIVE { 0.0 } else { (lambda.abs() + 2.0 * mu) * self.elements.volume }
    }

    fn add_constraints(&self, constraints: &mut Constraints) {
        let (Moduli { lambda, mu }, corners) = (self.law.moduli(), self.elements.corners().collect());
        let material = self.material.clone();
        constraints.tets.push(Tets { material, corners, moduli: [lambda, mu], is_viscous: L::DISSIPATIVE });
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.elements.corners().for_each(|corners| couple(&corners));
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let law = &*self.law;
        self.elements.scatter(self.span(at), forces, |span, out| {
            span.run(Forces { law, at, out, potential: 0.0 }).potential
        })
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        if !L::DISSIPATIVE {
            return 0.0;
        }
        let work = |span: Span| span.run(Work { law: &*self.law, ends: [from, to], work: 0.0 }).work;
        self.span(from).reduce(&work, |a, b| a + b)
    }

    fn add_jacobian(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        let (law, seeds) = (&*self.law, Seeds::new::<L>(jacobian, structure));
        let project = !L::DISSIPATIVE && structure == Structure::Semidefinite;
        matrix.fill_slabs(&self.elements.slabs, &|batches, columns| {
            self.span(at).part(batches).run(Assemble { law, at, seeds, project, columns });
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, false, direction, out);
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.multiply(at, jacobian, true, direction, out);
    }

    fn constants(&self) -> Vec<f64> {
        let Moduli { lambda, mu } = self.law.moduli();
        vec![lambda, mu]
    }

    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if !L::DISSIPATIVE && !self.law.is_small_strain() {
            let Elements { nodes, representatives, arch, .. } = &*self.elements;
            let tasks = rotations[nodes.clone()]
                .par_chunks_mut(WIDTH * BATCHES_PER_TASK)
                .zip(representatives.par_chunks(BATCHES_PER_TASK));
            tasks.for_each(|(rotations, batches)| {
                Span::elastic(*arch, batches)
                    .run(Rotations { displacement, rotations: rotations.iter_mut() });
            });
        }
    }
}

impl<L: Law> Solid for Continuum<L> {
    fn elements(&self) -> &Elements {
        &self.elements
    }

    fn moduli(&self) -> Moduli {
        self.law.moduli()
    }

    fn rejoined(&self, elements: Elements) -> Arc<dyn Solid> {
        Arc::new(Self {
            name: self.name.clone(),
            material: self.material.clone(),
            elements: Arc::new(elements),
            law: self.law.clone(),
            ..*self
        })
    }

    fn viscosity(&self, name: String, phi: f64, psi: f64) -> Arc<dyn Term> {
        let law =
            Viscous { moduli: Moduli { lambda: phi, mu: psi }, small_strain: self.law.is_small_strain() };
        let (material, elements) = (self.material.clone(), self.elements.clone());
        Arc::new(Continuum { name, material, elements, law: Arc::new(law), plasticity: None })
    }

    fn survey(&self, at: Kinematics) -> Survey {
        self.span(at).reduce(&|span| stress::survey(&*self.law, span, at), Survey::merge)
    }

    fn readings(&self, at: Kinematics) -> Vec<Reading> {
        let mut readings =
            self.span(at).reduce(&|span| stress::readings(&*self.law, span, at), |a, b| [a, b].concat());
        readings.truncate(self.elements.count);
        readings
    }

    fn stress_integral(&self, at: Kinematics, elements: &[usize]) -> (Mat3<f64>, f64) {
        stress::integral(&*self.law, self.span(at), at, elements)
    }
}

#[cfg(test)]
mod tests;
