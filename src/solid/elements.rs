//! The geometry and mass of a solid's elements.

use super::batch::{Batch, Element, NodalRun, Span};
use crate::math::{Vec3, WIDTH};
use crate::mesh::{TetMesh, edge_matrix};
use crate::model::Nodes;
use crate::sparse::Slabs;
use pulp::Arch;
use std::ops::Range;

/// Fewer batches than this are not worth handing to another thread.
const LEAST_BATCHES_PER_SLAB: usize = 64;
/// Larger meshes are cut into about this many slabs.
const SLABS: usize = 64;

pub struct Elements {
    pub count: usize,
    pub volume: f64,
    /// The solid's nodes within the model.
    pub nodes: Range<usize>,
    pub(super) batches: Vec<Batch>,
    pub(super) slabs: Slabs,
    /// For each node in turn, the fattest of its elements. Of the parts of one solid, only the first has them.
    pub(super) representatives: Vec<Batch>,
    pub(super) arch: Arch,
}

impl Elements {
    /// Appends the nodes of `mesh` to `nodes`, each with a quarter of the mass of its elements.
    pub fn new(mesh: &TetMesh, density: f64, nodes: &mut Nodes, arch: Arch) -> Self {
        Self::in_parts(&mesh.points, &[(&mesh.tets, density)], nodes, arch).remove(0)
    }

    /// The same for a mesh whose elements, in order, are shared out into `parts` with densities of their own.
    pub fn in_parts(
        points: &[Vec3],
        parts: &[(&[[u32; 4]], f64)],
        nodes: &mut Nodes,
        arch: Arch,
    ) -> Vec<Self> {
        let range = nodes.rest.len()..nodes.rest.len() + points.len();
        nodes.rest.extend(points);
        nodes.masses.resize(range.end, 0.0);
        nodes.clearances.resize(range.end, f64::INFINITY);
        let element = |&tet: &[u32; 4]| {
            let edges = edge_matrix(points, tet);
            let shape_gradients = edges.try_inverse().expect("a clean mesh has no flat element");
            Element {
                corners: tet.map(|node| node + range.start as u32),
                shape_gradients,
                volume: edges.determinant() / 6.0,
            }
        };
        let mut fattest = vec![(0.0, parts[0].0[0]); range.len()];
        for (tet, density) in
            parts.iter().flat_map(|(tets, density)| tets.iter().map(move |tet| (tet, density)))
        {
            let element = element(tet);
            let altitude = element.least_altitude();
            for node in element.corners.map(|node| node as usize) {
                nodes.masses[node] += 0.25 * density * element.volume;
                nodes.clearances[node] = nodes.clearances[node].min(altitude);
                if altitude > fattest[node - range.start].0 {
                    fattest[node - range.start] = (altitude, *tet);
                }
            }
        }
        let mut representatives: Vec<Batch> = fattest
            .chunks(WIDTH)
            .map(|chosen| Batch::new(chosen.iter().map(|(_, tet)| element(tet))))
            .collect();
        let part = |(tets, _): &(&[[u32; 4]], f64)| {
            let batches: Vec<Batch> =
                tets.chunks(WIDTH).map(|tets| Batch::new(tets.iter().map(element))).collect();
            let mut spans: Vec<Range<usize>> = batches.iter().map(Batch::nodes).collect();
            // Cracks leave the elements a little out of order.
            (1..spans.len())
                .rev()
                .for_each(|later| spans[later - 1].start = spans[later - 1].start.min(spans[later].start));
            Self {
                count: tets.len(),
                volume: batches.iter().flat_map(|batch| batch.volumes).sum(),
                slabs: Slabs::new(&spans, (batches.len() / SLABS).max(LEAST_BATCHES_PER_SLAB)),
                representatives: std::mem::take(&mut representatives),
                nodes: range.clone(),
                batches,
                arch,
            }
        };
        parts.iter().map(part).collect()
    }

    /// The nodes of each element.
    pub fn corners(&self) -> impl Iterator<Item = [u32; 4]> {
        self.batches.iter().flat_map(|batch| batch.corners).take(self.count)
    }

    /// Runs a kernel that adds to the nodal vector `out` over `all` the elements, and sums its results.
    pub(super) fn scatter(
        &self,
        all: Span,
        out: &mut [f64],
        kernel: impl Fn(Span, NodalRun) -> f64 + Sync,
    ) -> f64 {
        self.slabs.accumulate(out, &|node| 3 * node, &|batches, skipped, values| {
            kernel(all.part(batches), NodalRun { first: skipped / 3, values: values.as_chunks_mut().0 })
        })
    }
}
