//! The passes between an element's nodes and its quadrature points. They are the same for every law.

use super::group::ElementGroup;
use super::{LaneKernel, TangentBatch, TensorBuffer, for_each_register};
use crate::fem::batch::{BatchRun, NodalRun, TensorBatch};
use crate::fem::element::Element;
use crate::linalg::BlockColumns;
use crate::math::{Lanes, Mat3, Prefetcher, Real, make_semidefinite};
use pulp::Simd;
use std::marker::PhantomData;

/// ∂P/∂F at each point of a run, and what couples the points of one element.
#[derive(Clone, Copy)]
pub struct PointTangents<'a> {
    pub tangents: &'a [TangentBatch],
    /// Whether the negative eigenvalues of each tangent are to be dropped.
    pub project: bool,
    pub coupling: Option<&'a RankOne>,
}

/// The part g hᵀ of each element's matrix, with gₐ = ∫ `left` ∇Nₐ dV and hₐ = ∫ `right` ∇Nₐ dV.
pub struct RankOne {
    pub left: TensorBuffer,
    pub right: TensorBuffer,
}

/// Each slice of tensors has one for each of the points of `run`.
pub trait ElementKernels: Send + Sync {
    /// ∂f/∂X of a nodal `field` f.
    fn gradients(&self, run: BatchRun, field: &[f64], out: &mut [TensorBatch]);

    /// F − I, or F_e − I where plasticity is multiplicative.
    fn displacement_gradients(&self, run: BatchRun, displacement: &[f64], out: &mut [TensorBatch]);

    /// Adds `scale` ∫ P ∇Nₐ dV to each node a.
    fn add_divergences(&self, run: BatchRun, scale: f64, stresses: &[TensorBatch], out: &mut NodalRun);

    /// Adds ∫ ∇Nₐ · ∂P/∂F · ∇N_b dV to each block (a, b).
    fn add_stiffness(&self, run: BatchRun, tangents: PointTangents, columns: &mut BlockColumns);
}

pub struct KernelsOf<E> {
    prefetcher: Prefetcher,
    element: PhantomData<E>,
}

impl<E: Element> KernelsOf<E> {
    pub fn new() -> Self {
        Self { prefetcher: Prefetcher::new(), element: PhantomData }
    }

    #[inline(always)]
    fn group<'a, S: Simd>(
        &self,
        simd: S,
        run: BatchRun<'a>,
        batch: usize,
        first_lane: usize,
    ) -> ElementGroup<'a, E, S> {
        ElementGroup::new(simd, run, batch, first_lane)
    }
}

impl<E: Element> ElementKernels for KernelsOf<E> {
    fn gradients(&self, run: BatchRun, field: &[f64], out: &mut [TensorBatch]) {
        for_each_register(run.arch, run.count, Gather { of: self, run, field, is_displacement: false, out });
    }

    fn displacement_gradients(&self, run: BatchRun, field: &[f64], out: &mut [TensorBatch]) {
        for_each_register(run.arch, run.count, Gather { of: self, run, field, is_displacement: true, out });
    }

    fn add_divergences(&self, run: BatchRun, scale: f64, stresses: &[TensorBatch], out: &mut NodalRun) {
        for_each_register(run.arch, run.count, Scatter { of: self, run, scale, stresses, out });
    }

    fn add_stiffness(&self, run: BatchRun, tangents: PointTangents, columns: &mut BlockColumns) {
        for_each_register(run.arch, run.count, Assemble { of: self, run, tangents, columns });
    }
}

struct Gather<'a, E> {
    of: &'a KernelsOf<E>,
    run: BatchRun<'a>,
    field: &'a [f64],
    is_displacement: bool,
    out: &'a mut [TensorBatch],
}

impl<E: Element> LaneKernel for Gather<'_, E> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let group = self.of.group(simd, self.run, batch, first_lane);
        if self.is_displacement {
            group.prefetch(self.of.prefetcher);
        }
        let values = group.gather(self.field);
        for index in 0..E::POINTS {
            let point = group.point(index);
            let gradient = if self.is_displacement {
                point.displacement_gradient::<E>(&values)
            } else {
                point.gradient::<E>(&values)
            };
            self.out[batch * E::POINTS + index].store(first_lane, gradient);
        }
    }
}

struct Scatter<'a, 'b, E> {
    of: &'a KernelsOf<E>,
    run: BatchRun<'a>,
    scale: f64,
    stresses: &'a [TensorBatch],
    out: &'a mut NodalRun<'b>,
}

impl<E: Element> LaneKernel for Scatter<'_, '_, E> {
    const IS_HOT: bool = true;

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let group = self.of.group(simd, self.run, batch, first_lane);
        group.scatter(&group.divergences(self.scale, self.stresses), self.out);
    }
}

struct Assemble<'a, 'b, E> {
    of: &'a KernelsOf<E>,
    run: BatchRun<'a>,
    tangents: PointTangents<'a>,
    columns: &'a mut BlockColumns<'b>,
}

impl<E: Element> LaneKernel for Assemble<'_, '_, E> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, batch: usize, first_lane: usize) {
        let group = self.of.group(simd, self.run, batch, first_lane);
        let zero = group.empty_sum();
        // Entry [i][k][b][a] couples axis i of node a with axis k of node b.
        let mut blocks = [[E::nodal(E::nodal(zero)); 3]; 3];
        for index in 0..E::POINTS {
            let point = group.point(index);
            let mut tangent = [[zero; 9]; 9];
            for (row, stored) in tangent.iter_mut().zip(&self.tangents.tangents[batch * E::POINTS + index]) {
                row.copy_from_slice(stored.load(simd, first_lane).0.as_flattened());
            }
            if self.tangents.project {
                make_semidefinite(&mut tangent);
            }
            for (i, blocks) in blocks.iter_mut().enumerate() {
                for (k, entries) in blocks.iter_mut().enumerate() {
                    let slice = Mat3::from_fn(
                        #[inline(always)]
                        |l, j| tangent[3 * k + l][3 * i + j],
                    );
                    let Mat3(reference) = point.reference_flux(point.inverse_jacobian * slice);
                    let mut fluxes = [E::nodal(zero); 3];
                    for (row, fluxes) in reference.into_iter().zip(&mut fluxes) {
                        E::add_divergence(index, row, fluxes);
                    }
                    for b in 1..E::NODES {
                        E::add_divergence(index, [fluxes[0][b], fluxes[1][b], fluxes[2][b]], &mut entries[b]);
                    }
                }
            }
        }
        if E::POINTS > 1
            && let Some(RankOne { left, right }) = self.tangents.coupling
        {
            let (left, right) = (group.divergences(1.0, left), group.divergences(1.0, right));
            for (blocks, left) in blocks.iter_mut().zip(&left) {
                for (entries, right) in blocks.iter_mut().zip(&right) {
                    for b in 1..E::NODES {
                        for a in 1..E::NODES {
                            entries[b][a] = left[a].times_plus(right[b], entries[b][a]);
                        }
                    }
                }
            }
        }
        // A translation changes no force, and the forces sum to zero: that gives node 0 its blocks.
        for entries in blocks.as_flattened_mut() {
            for a in 1..E::NODES {
                entries[0][a] = -(1..E::NODES).fold(
                    zero,
                    #[inline(always)]
                    |sum, b| sum + entries[b][a],
                );
            }
            for b in 0..E::NODES {
                entries[b][0] = -(1..E::NODES).fold(
                    zero,
                    #[inline(always)]
                    |sum, a| sum + entries[b][a],
                );
            }
        }
        for lane in 0..Lanes::<S>::COUNT {
            let nodes = group.nodes(lane);
            for (b, &column) in nodes.iter().enumerate() {
                self.columns.add_rows(
                    nodes,
                    column,
                    E::nodal(0).as_mut(),
                    #[inline(always)]
                    |a, i, k| blocks[i][k][b][a].lane(lane),
                );
            }
        }
    }
}
