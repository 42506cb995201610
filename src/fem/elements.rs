//! The geometry and mass of a solid's elements.

use super::batch::{BatchRun, Batches, NodalRun};
use super::element::{Element, ElementKind, ElementTask, LinearTetrahedron, MassQuadrature};
use super::kernels::{ElementKernels, KernelsOf};
use crate::linalg::{Graph, Incidence, ScalarMatrix, Slabs};
use crate::math::{Vec3, WIDTH};
use crate::mesh::{CurvedTet, TetMesh};
use crate::model::{Mass, Nodes};
use pulp::Arch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::{Arc, OnceLock};

/// Fewer batches of quadrature points than this are not worth handing to another thread.
const LEAST_POINTS_PER_SLAB: usize = 64;
/// Larger meshes are cut into about this many slabs.
const SLABS: usize = 64;

/// The form of a solid's mass matrix.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Lumping {
    /// Diagonal.
    Lumped,
    /// The integrals of the products of the shape functions.
    Consistent,
}

impl Lumping {
    pub fn of(mass: &Mass) -> Self {
        if mass.is_diagonal() { Self::Lumped } else { Self::Consistent }
    }
}

/// The elements of a mesh that are of one material.
pub struct MeshPart<'a> {
    /// The nodes of each element in turn.
    pub connectivity: &'a [u32],
    /// In kg/m³.
    pub density: f64,
    /// In Pa. Only its rank among those of the other parts counts.
    pub shear_modulus: f64,
}

/// An element at rest, for the methods that are defined on linear ones.
#[derive(Clone, Copy)]
pub struct LinearGeometry {
    pub corners: [u32; 4],
    /// Row a holds the gradient of the shape function of corner a + 1.
    pub shape_gradients: nalgebra::Matrix3<f64>,
    pub volume: f64,
}

/// The least altitude of a straight-sided element whose ∂ξ/∂X is `shape_gradients`.
fn least_altitude(shape_gradients: &nalgebra::Matrix3<f64>) -> f64 {
    let norms = shape_gradients.row_iter().map(|row| row.norm());
    norms.fold(shape_gradients.row_sum().norm(), f64::max).recip()
}

/// The shape of an `element` with these nodes, if it is curved.
fn curved_shape(points: &[Vec3], element: &[u32]) -> Option<CurvedTet> {
    let (corners, on_edges) =
        element.split_first_chunk::<4>().filter(|(_, on_edges)| !on_edges.is_empty())?;
    let position = |node: u32| points[node as usize];
    let shape = CurvedTet::new(corners.map(position), |edge| Some(position(on_edges[edge])));
    (!shape.is_straight()).then_some(shape)
}

/// 1 / max |∇Nₐ|: how far one node can move before it flattens the element somewhere. The steepest shape function of a
/// quadratic element is a mid-edge node's, at the end of its edge, where it is four times as steep as a linear one.
fn clearance(kind: ElementKind, geometry: &LinearGeometry, curved: Option<&CurvedTet>) -> f64 {
    let altitude = match curved {
        Some(shape) => {
            let inverses = shape.jacobians().into_iter().filter_map(|jacobian| jacobian.try_inverse());
            inverses.map(|inverse| least_altitude(&inverse)).reduce(f64::min)
        }
        None => None,
    };
    let altitude = altitude.unwrap_or_else(|| least_altitude(&geometry.shape_gradients));
    match kind {
        ElementKind::Linear => altitude,
        ElementKind::Quadratic => altitude / 4.0,
    }
}

pub struct Elements {
    pub count: usize,
    pub volume: f64,
    /// The solid's nodes within the model.
    pub nodes: Range<usize>,
    kind: ElementKind,
    pub(super) kernels: Box<dyn ElementKernels>,
    pub(super) batches: Batches,
    pub(super) slabs: Slabs,
    /// For each node in turn, the corners of the fattest of its stiffest elements, with which a kept factor turns. A stiff part
    /// that took the rotation of a soft neighbour would be strained by it. Of the parts of one solid, only the first has them.
    pub(super) representatives: Batches,
    pub(super) arch: Arch,
    pub(super) incidence: OnceLock<Incidence>,
}

impl Elements {
    /// Linear elements of one `density`, with lumped mass.
    pub fn new(mesh: &TetMesh, density: f64, nodes: &mut Nodes, arch: Arch) -> (Self, Mass) {
        let part = MeshPart { connectivity: mesh.tets.as_flattened(), density, shear_modulus: 0.0 };
        let (mut parts, mass) =
            Self::in_parts(ElementKind::Linear, Lumping::Lumped, &mesh.points, &[part], nodes, arch);
        (parts.remove(0), mass)
    }

    /// The elements of each of the `parts` of a mesh, and the mass matrix of their nodes. Those rest at `points`, and are
    /// appended to `nodes`.
    pub fn in_parts(
        kind: ElementKind,
        lumping: Lumping,
        points: &[Vec3],
        parts: &[MeshPart],
        nodes: &mut Nodes,
        arch: Arch,
    ) -> (Vec<Self>, Mass) {
        kind.dispatch(ElementsInParts { kind, lumping, points, parts, nodes, arch })
    }

    pub fn kind(&self) -> ElementKind {
        self.kind
    }

    pub fn points_per_element(&self) -> usize {
        self.run().points_per_element()
    }

    /// The nodes of each element, of which the first four are its corners.
    pub fn connectivity(&self) -> impl Iterator<Item = &[u32]> {
        self.batches.nodes.chunks(self.batches.nodes.len() / (WIDTH * self.batches.count)).take(self.count)
    }

    pub fn corners(&self) -> impl Iterator<Item = [u32; 4]> {
        self.connectivity().map(|nodes| [nodes[0], nodes[1], nodes[2], nodes[3]])
    }

    /// The shape gradients are those at the first quadrature point, which holds for all of a straight-sided element.
    pub fn linear_geometry(&self) -> impl Iterator<Item = LinearGeometry> {
        let points = self.points_per_element();
        self.corners().enumerate().map(move |(element, corners)| {
            let (points, lane) =
                (&self.batches.points[element / WIDTH * points..][..points], element % WIDTH);
            LinearGeometry {
                corners,
                shape_gradients: nalgebra::Matrix3::from_fn(|a, j| points[0].inverse_jacobians.0[a][j][lane]),
                volume: points.iter().map(|point| point.volumes[lane]).sum(),
            }
        })
    }

    /// All the elements, with no history.
    pub(super) fn run(&self) -> BatchRun<'_> {
        self.batches.run(self.arch)
    }

    /// Runs a kernel that adds to the nodal vector `out` over `all` the elements, and sums its results.
    pub(super) fn scatter(
        &self,
        all: BatchRun,
        out: &mut [f64],
        kernel: &(dyn Fn(BatchRun, NodalRun) -> f64 + Sync),
    ) -> f64 {
        self.slabs.accumulate(out, &|node| 3 * node, &|batches, skipped, values| {
            kernel(all.part(batches), NodalRun { first: skipped / 3, values: values.as_chunks_mut().0 })
        })
    }
}

/// The arguments of [`Elements::in_parts`].
struct ElementsInParts<'a> {
    kind: ElementKind,
    lumping: Lumping,
    points: &'a [Vec3],
    parts: &'a [MeshPart<'a>],
    nodes: &'a mut Nodes,
    arch: Arch,
}

impl ElementTask for ElementsInParts<'_> {
    type Output = (Vec<Elements>, Mass);

    fn run<E: Element>(self) -> Self::Output {
        let connectivities: Vec<&[u32]> = self.parts.iter().map(|part| part.connectivity).collect();
        let first = self.nodes.rest.len();
        let mut parts = Vec::new();
        for connectivity in &connectivities {
            let batches = Batches::new::<E>(self.points, connectivity, first as u32);
            parts.push(Elements {
                count: connectivity.len() / E::NODES,
                volume: batches.points.iter().flat_map(|point| point.volumes).sum(),
                nodes: first..first + self.points.len(),
                kind: self.kind,
                kernels: Box::new(KernelsOf::<E>::new()),
                slabs: slabs(&batches),
                batches,
                representatives: Batches::default(),
                arch: self.arch,
                incidence: OnceLock::new(),
            });
        }
        let mut clearances = vec![f64::INFINITY; self.points.len()];
        let mut fattest = vec![((0.0, 0.0), &connectivities[0][..E::NODES]); self.points.len()];
        let mut lumped = vec![0.0; self.points.len()];
        let mut consistent =
            (self.lumping == Lumping::Consistent).then(|| empty_matrix::<E>(lumped.len(), &connectivities));
        let quadrature = MassQuadrature::default();
        for (elements, part) in parts.iter().zip(self.parts) {
            for (geometry, element) in elements.linear_geometry().zip(part.connectivity.chunks(E::NODES)) {
                let curved = curved_shape(self.points, element);
                let clearance = clearance(self.kind, &geometry, curved.as_ref());
                let curved_volumes = curved.map(|shape| quadrature.lumped(&shape));
                for (a, node) in element.iter().map(|&node| node as usize).enumerate() {
                    lumped[node] += match &curved_volumes {
                        Some(volumes) => part.density * volumes[a],
                        None => E::LUMPED_MASS[a] * part.density * geometry.volume,
                    };
                    clearances[node] = clearances[node].min(clearance);
                    if (part.shear_modulus, clearance) > fattest[node].0 {
                        fattest[node] = ((part.shear_modulus, clearance), element);
                    }
                }
                let Some(matrix) = &mut consistent else { continue };
                let curved_volumes = curved.map(|shape| quadrature.consistent(&shape));
                for (a, &row) in element.iter().enumerate() {
                    for (b, &column) in element.iter().enumerate() {
                        let mass = match &curved_volumes {
                            Some(volumes) => part.density * volumes[a][b],
                            None => part.density * geometry.volume * E::consistent_mass(a, b),
                        };
                        matrix.add(row, column, mass);
                    }
                }
            }
        }
        let fattest: Vec<u32> = fattest.into_iter().flat_map(|(_, element)| &element[..4]).copied().collect();
        parts[0].representatives = Batches::new::<LinearTetrahedron>(self.points, &fattest, first as u32);
        self.nodes.rest.extend(self.points);
        self.nodes.clearances.extend(clearances);
        let mass = Mass::diagonal(&lumped);
        match consistent {
            Some(matrix) => (parts, mass.with_consistent(matrix)),
            None => (parts, mass),
        }
    }
}

/// A matrix of zeros, with an entry for each two of so many `nodes` that share an element.
fn empty_matrix<E: Element>(nodes: usize, connectivities: &[&[u32]]) -> ScalarMatrix {
    let graph = Graph::from_stencils(nodes, |couple| {
        for element in connectivities.iter().flat_map(|connectivity| connectivity.chunks(E::NODES)) {
            couple(element);
        }
    });
    ScalarMatrix::new(Arc::new(graph))
}

fn slabs(batches: &Batches) -> Slabs {
    let spans = Slabs::spans(batches.nodes.chunks(batches.nodes.len() / batches.count));
    let least = LEAST_POINTS_PER_SLAB * batches.count / batches.points.len();
    Slabs::new(&spans, (batches.count / SLABS).max(least))
}
