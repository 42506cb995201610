//! One register's worth of elements: the gather from their nodes, their quadrature points, and the scatter back.

use crate::fem::batch::{BatchRun, HistoryBatch, NodalRun, PointBatch, TensorBatch};
use crate::fem::element::{Element, empty_sum};
use crate::fem::plasticity::PlasticState;
use crate::math::{Lanes, Mat3, Prefetcher, WIDTH, triple};
use pulp::Simd;
use std::marker::PhantomData;

/// The x, y and z of a vector at each node of an element.
pub type NodalVectors<E, S> = [<E as Element>::Nodal<Lanes<S>>; 3];

/// An array on the stack, none of whose registers straddles a cache line.
#[repr(align(64))]
struct Aligned<T>(T);

pub struct ElementGroup<'a, E, S> {
    simd: S,
    run: BatchRun<'a>,
    batch: usize,
    first_lane: usize,
    element: PhantomData<E>,
}

impl<'a, E: Element, S: Simd> ElementGroup<'a, E, S> {
    #[inline(always)]
    pub fn new(simd: S, run: BatchRun<'a>, batch: usize, first_lane: usize) -> Self {
        Self { simd, run, batch, first_lane, element: PhantomData }
    }

    /// Asks for the geometry two batches on. A solve between two sweeps has pushed it out of the cache.
    #[inline(always)]
    pub fn prefetch(&self, prefetcher: Prefetcher) {
        if self.first_lane > 0 {
            return;
        }
        let (points, nodes) = (E::POINTS * size_of::<PointBatch>(), WIDTH * E::NODES * size_of::<u32>());
        for offset in (0..points).step_by(align_of::<PointBatch>()) {
            prefetcher.fetch(&self.run.points[self.batch * E::POINTS], (2 * points + offset) as isize);
        }
        for offset in (0..nodes).step_by(align_of::<PointBatch>()) {
            prefetcher.fetch(&self.nodes(0)[0], (2 * nodes + offset) as isize);
        }
    }

    #[inline(always)]
    pub fn nodes(&self, lane: usize) -> &'a [u32] {
        let own = &self.run.nodes[(self.batch * WIDTH + self.first_lane) * E::NODES..]
            [..Lanes::<S>::COUNT * E::NODES];
        &own[lane * E::NODES..][..E::NODES]
    }

    #[inline(always)]
    pub fn empty_sum(&self) -> Lanes<S> {
        empty_sum(Lanes::load(self.simd, &[0.0; WIDTH]))
    }

    #[inline(always)]
    pub fn point(&self, point: usize) -> PointGroup<'a, S> {
        let index = self.batch * E::POINTS + point;
        let (batch, history) = (&self.run.points[index], self.run.history.get(index));
        let mut group = PointGroup {
            point,
            inverse_jacobian: batch.inverse_jacobians.load(self.simd, self.first_lane),
            volume: Lanes::load(self.simd, &batch.volumes[self.first_lane..]),
            simd: self.simd,
            history,
            first_lane: self.first_lane,
            is_reshaped: self.run.is_multiplicative && history.is_some(),
        };
        if group.is_reshaped {
            group.inverse_jacobian = group.inverse_jacobian + group.inverse_jacobian * group.plastic().tensor;
        }
        group
    }

    /// A nodal `field` at each node, less its value at node 0. So a large translation costs no digits.
    #[inline(always)]
    pub fn gather(&self, field: &[f64]) -> NodalVectors<E, S> {
        let field = field.as_chunks::<3>().0;
        let values = E::for_nodes(
            #[inline(always)]
            |node| self.gather_node(field, node),
        );
        triple(
            #[inline(always)]
            |axis| {
                E::for_nodes(
                    #[inline(always)]
                    |node| values[node][axis] - values[0][axis],
                )
            },
        )
    }

    /// As [`Self::gather`], in a loop over the nodes. Before an elastic law, which needs many registers, that is faster.
    #[inline(always)]
    pub fn gather_in_turn(&self, field: &[f64]) -> NodalVectors<E, S> {
        let field = field.as_chunks::<3>().0;
        let origin = self.gather_node(field, 0);
        let Aligned(relative) = &mut Aligned([E::nodal(self.empty_sum()); 3]);
        for node in 1..E::NODES {
            let values = self.gather_node(field, node);
            for (axis, relative) in relative.iter_mut().enumerate() {
                relative[node] = values[axis] - origin[axis];
            }
        }
        *relative
    }

    #[inline(always)]
    fn gather_node(&self, field: &[[f64; 3]], node: usize) -> [Lanes<S>; 3] {
        triple(
            #[inline(always)]
            |axis| {
                Lanes::from_fn(
                    self.simd,
                    #[inline(always)]
                    |lane| field[self.nodes(lane)[node] as usize][axis],
                )
            },
        )
    }

    /// `scale` ∫ P ∇Nₐ dV for each node a but node 0, from the `stresses` P at the points of the run.
    #[inline(always)]
    pub fn divergences(&self, scale: f64, stresses: &[TensorBatch]) -> NodalVectors<E, S> {
        let mut sums = [E::nodal(self.empty_sum()); 3];
        for index in 0..E::POINTS {
            let mut point = self.point(index);
            point.volume = point.volume * scale;
            let stress = stresses[self.batch * E::POINTS + index].load(self.simd, self.first_lane);
            point.add_forces::<E>(point.reference_flux(stress), &mut sums);
        }
        sums
    }

    /// Adds `forces` to each node but node 0, which takes minus their sum.
    #[inline(always)]
    pub fn scatter(&self, forces: &NodalVectors<E, S>, out: &mut NodalRun) {
        let Aligned(values) = &mut Aligned(E::nodal([[0.0; WIDTH]; 3]));
        for (axis, forces) in forces.iter().enumerate() {
            let mut total = self.empty_sum();
            for node in 1..E::NODES {
                total = total + forces[node];
                forces[node].store(&mut values[node][axis]);
            }
            (-total).store(&mut values[0][axis]);
        }
        for lane in 0..Lanes::<S>::COUNT {
            for (index, &node) in self.nodes(lane).iter().enumerate() {
                let sum = &mut out.values[node as usize - out.first];
                for axis in 0..3 {
                    sum[axis] += values[index][axis][lane];
                }
            }
        }
    }
}

/// One quadrature point of each element of an [`ElementGroup`].
pub struct PointGroup<'a, S: Simd> {
    simd: S,
    point: usize,
    /// ∂ξ/∂X.
    pub inverse_jacobian: Mat3<Lanes<S>>,
    pub volume: Lanes<S>,
    history: Option<&'a HistoryBatch>,
    first_lane: usize,
    /// Whether `inverse_jacobian` is that of the plastic rest shape.
    is_reshaped: bool,
}

impl<S: Simd> PointGroup<'_, S> {
    #[inline(always)]
    pub fn plastic(&self) -> PlasticState<Lanes<S>> {
        plastic_state(self.simd, self.history, self.first_lane)
    }

    /// ∂f/∂X of a field f.
    #[inline(always)]
    pub fn gradient<E: Element>(&self, values: &NodalVectors<E, S>) -> Mat3<Lanes<S>> {
        let rows = triple(
            #[inline(always)]
            |axis| E::reference_gradient(self.point, &values[axis]),
        );
        Mat3(rows) * self.inverse_jacobian
    }

    /// F − I, or F_e − I.
    #[inline(always)]
    pub fn displacement_gradient<E: Element>(&self, displacements: &NodalVectors<E, S>) -> Mat3<Lanes<S>> {
        let gradient = self.gradient::<E>(displacements);
        if self.is_reshaped { gradient + self.plastic().tensor } else { gradient }
    }

    /// V ∂ξ/∂X Pᵀ: a first Piola `stress` P, weighted and pulled back to the reference element.
    #[inline(always)]
    pub fn reference_flux(&self, stress: Mat3<Lanes<S>>) -> Mat3<Lanes<S>> {
        self.inverse_jacobian * (stress * self.volume).transpose()
    }

    /// Adds ∂Nₐ/∂ξ · `flux` to the force on each node a.
    #[inline(always)]
    pub fn add_forces<E: Element>(&self, flux: Mat3<Lanes<S>>, forces: &mut NodalVectors<E, S>) {
        for (flux, forces) in flux.transpose().0.into_iter().zip(forces) {
            E::add_divergence(self.point, flux, forces);
        }
    }
}

/// Without a `history`, nothing has yielded.
#[inline(always)]
pub fn plastic_state<S: Simd>(
    simd: S,
    history: Option<&HistoryBatch>,
    first_lane: usize,
) -> PlasticState<Lanes<S>> {
    let values = history.unwrap_or(&[[0.0; WIDTH]; 10]);
    PlasticState {
        tensor: Mat3::from_fn(
            #[inline(always)]
            |i, j| Lanes::load(simd, &values[3 * i + j][first_lane..]),
        ),
        equivalent: Lanes::load(simd, &values[9][first_lane..]),
    }
}
