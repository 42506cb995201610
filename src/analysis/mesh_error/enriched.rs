//! One solid in the richer space, in the shape that some state gives it.

use super::basis::{HierarchicalBasis, MOST_SHAPES};
use super::correction::BlockJacobi;
use super::lanes::{EnrichedBatch, EnrichedPart, schedule};
use super::space::{BasisFunction, HierarchicalSpace, SortedCell};
use super::supports::Supports;
use crate::bodies::{Body, BodyData, SolidPart};
use crate::fem::{ElementKind, capped};
use crate::math::{Mat3, WIDTH, at_node, parallel};
use crate::model::Model;
use std::sync::Arc;

/// An element that is crushed below this fraction of its volume has no shape to speak of, and keeps its rest shape.
const CRUSHED: f64 = 0.05;

/// The largest λ / μ in the correction of quadratic elements, which is that of ν = 0.4999. Past it their answer stays as it
/// is, but the pressure of an unconverged correction would grow as √λ, and count as error.
const STIFFEST_LAMBDA: f64 = 5000.0;

/// Fewer batches than this are not worth handing to another thread.
const BATCHES_PER_TASK: usize = 32;

pub struct EnrichedSolid {
    body: Arc<dyn Body>,
    pub space: HierarchicalSpace,
    pub parts: Vec<EnrichedPart>,
    /// Fields: X, u, and X + u.
    pub rest: Vec<[f64; 3]>,
    pub displacement: Vec<[f64; 3]>,
    current: Vec<[f64; 3]>,
    /// For each of the mesh's own functions and each axis, whether one of the [`Supports`] acts on its node.
    pub has_reaction: Vec<[bool; 3]>,
    pub preconditioner: BlockJacobi,
}

impl EnrichedSolid {
    pub fn new(body: &Arc<dyn Body>, model: &Model, displacement: &[f64], supports: &Supports) -> Self {
        let own_parts = body.solid_parts();
        let elements = own_parts.iter().flat_map(|part| part.solid.elements().connectivity());
        let cells: Vec<SortedCell> = elements.map(SortedCell::of_element).collect();
        let basis = HierarchicalBasis::above(own_parts[0].solid.elements().kind());
        let (space, numbers) = HierarchicalSpace::new(basis, &cells, body.nodes());

        let rest = space.field(&|node| model.nodes.rest[node]);
        let displacement = space.field(&|node| at_node(displacement, node));
        let current: Vec<[f64; 3]> = rest
            .iter()
            .zip(&displacement)
            .map(|(rest, moved)| [0, 1, 2].map(|axis| rest[axis] + moved[axis]))
            .collect();
        let mut first = 0;
        let mut parts = Vec::new();
        for part in own_parts {
            let elements = first..first + part.solid.elements().count;
            first = elements.end;
            let positions = if part.solid.is_small_strain() { &rest } else { &current };
            let plan = PartElements {
                part,
                basis,
                cells: &cells[elements.clone()],
                numbers: &numbers[elements],
                rest: &rest,
                positions,
            };
            parts.push(plan.enriched());
        }

        let is_held = |&function: &BasisFunction| {
            if space.is_own(function) {
                supports.bears(function.nodes[2])
            } else {
                supports.holds(function.nodes)
            }
        };
        let is_held: Vec<[bool; 3]> = space.functions.iter().map(is_held).collect();
        Self {
            has_reaction: space
                .functions
                .iter()
                .map(|function| supports.acts_on(function.nodes[2]))
                .collect(),
            preconditioner: BlockJacobi::new(&parts, &is_held),
            body: body.clone(),
            space,
            parts,
            rest,
            displacement,
            current,
        }
    }

    pub fn body(&self) -> &dyn Body {
        &*self.body
    }

    pub fn element(&self) -> ElementKind {
        self.body.solid_parts()[0].solid.elements().kind()
    }

    pub fn is_lumped(&self) -> bool {
        self.body.data().mass.is_diagonal()
    }

    /// In kg: the sum of the mass matrix's row, for a `node` of the model.
    pub fn nodal_mass(&self, node: u32) -> f64 {
        let BodyData { mass, nodes, .. } = self.body.data();
        mass.row_sums()[3 * (node as usize - nodes.start)]
    }

    /// The shape on which the stress of `part` acts.
    pub fn positions_of(&self, part: &EnrichedPart) -> &[[f64; 3]] {
        if part.is_small_strain { &self.rest } else { &self.current }
    }
}

/// The elements of one part, before they are packed.
struct PartElements<'a> {
    part: &'a SolidPart,
    basis: &'static HierarchicalBasis,
    cells: &'a [SortedCell],
    numbers: &'a [[u32; MOST_SHAPES]],
    rest: &'a [[f64; 3]],
    positions: &'a [[f64; 3]],
}

impl PartElements<'_> {
    fn enriched(&self) -> EnrichedPart {
        let (solid, basis) = (&self.part.solid, self.basis);
        let mut batches = vec![EnrichedBatch::default(); self.cells.len().div_ceil(WIDTH)];
        parallel::for_each_run(&mut batches, BATCHES_PER_TASK, &|first, run| {
            for (index, batch) in (first..).zip(run) {
                (0..WIDTH).for_each(|lane| self.pack(WIDTH * index + lane, batch));
            }
        });
        // The moments that the element lacks get the capped λ, so that the richer space does not lock either.
        let moduli = solid.moduli();
        let lambda = |moment: usize| match moment {
            0 if basis.points() > 1 => moduli.lambda.min(STIFFEST_LAMBDA * moduli.mu),
            0 => moduli.lambda,
            _ if moment < basis.points() => solid.point_moduli().lambda,
            _ => capped(moduli, ElementKind::Quadratic).unwrap_or(moduli).lambda,
        };
        let (functions, slabs) = schedule(&batches, basis.shapes.len());
        EnrichedPart {
            basis,
            batches,
            functions,
            slabs,
            moduli,
            lambdas: (0..basis.moments()).map(lambda).collect(),
            is_small_strain: solid.is_small_strain(),
            is_plastic: self.part.properties.plasticity.is_some(),
        }
    }

    /// `place` counts the lanes of all the batches.
    fn pack(&self, place: usize, batch: &mut EnrichedBatch) {
        let (element, lane) = (place.min(self.cells.len() - 1), place % WIDTH);
        let (cell, numbers, points) = (&self.cells[element], &self.numbers[element], self.basis.points());
        for (functions, &number) in batch.functions.iter_mut().zip(numbers) {
            functions[lane] = number;
        }
        // Of four points, each is nearest to the corner of its own number.
        for (places, corner) in batch.points.iter_mut().zip(cell.order) {
            places[lane] = (points * element + usize::from(corner) % points) as u32;
        }
        let (at_rest, deformed) = (self.jacobian(self.rest, numbers), self.jacobian(self.positions, numbers));
        let jacobian =
            if deformed.determinant() / at_rest.determinant() > CRUSHED { deformed } else { at_rest };
        let inverse = jacobian.cofactor().transpose().scaled(jacobian.determinant().recip());
        for (entries, entry) in
            batch.inverse_jacobians.as_flattened_mut().iter_mut().zip(inverse.0.as_flattened())
        {
            entries[lane] = *entry;
        }
        if place == element {
            batch.volumes[lane] = jacobian.determinant().abs() / 6.0;
            batch.masses[lane] = self.part.properties.density * at_rest.determinant().abs() / 6.0;
            batch.orientations[lane] = cell.orientation();
        }
    }

    /// ∂x/∂ξ at the centre.
    fn jacobian(&self, positions: &[[f64; 3]], numbers: &[u32]) -> Mat3<f64> {
        let mut jacobian = Mat3::ZERO;
        for (&number, slope) in numbers[..self.basis.own].iter().zip(&self.basis.slopes[0]) {
            let position = positions[number as usize];
            jacobian = jacobian + Mat3::from_fn(|i, j| position[i] * slope[j]);
        }
        jacobian
    }
}
