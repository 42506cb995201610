//! A solid's force and diagonal block at some nodes, of which no two share an element.
//!
//! The elements around those nodes are packed into batches of their own, so the vector kernels run over nothing else.

use super::batch::{BatchRun, Batches, HistoryBatch, PointBatch, ScalarBatch, TensorBatch};
use super::kernels::{CHUNK, ShapeGradients};
use super::law::Seeds;
use super::solid::{Solid, StrainBuffer};
use crate::math::dense::vectorized;
use crate::math::{WIDTH, parallel};
use crate::model::{History, Jacobian, Kinematics, NodalResponse, Structure};

/// Fewer batches than this are not worth handing to another thread.
const BATCHES_PER_TASK: usize = 32;

pub struct SolidAtNodes {
    solid: Solid,
    nodes: Vec<u32>,
    /// For each lane in turn: the solid's element, and the place of its node in `nodes`.
    lanes: Vec<[u32; 2]>,
    batches: Batches,
    /// The history that the next two are for, once there has been a call.
    followed: Option<History>,
    history: Vec<HistoryBatch>,
    /// ∇N of each lane's node, at each point. Multiplicative plasticity changes it with the rest shape.
    gradients: Vec<ShapeGradients>,
    sums: Vec<ResponseBatch>,
}

/// What each element of a batch gives its node.
#[derive(Clone, Copy)]
struct ResponseBatch {
    force: [ScalarBatch; 3],
    block: TensorBatch,
}

impl ResponseBatch {
    const ZERO: Self = Self { force: [[0.0; WIDTH]; 3], block: TensorBatch::ZERO };
}

/// Calls `copy` with the point batch and the lane of each point of `lanes`, and with those that it has in the whole solid.
fn for_each_point(lanes: &[[u32; 2]], points: usize, mut copy: impl FnMut([usize; 2], [usize; 2])) {
    for (index, &[element, _]) in lanes.iter().enumerate() {
        for point in 0..points {
            let place = |element: usize| [element / WIDTH * points + point, element % WIDTH];
            copy(place(index), place(element as usize));
        }
    }
}

/// sums += `weights` · `tensor` `vector`, lane by lane.
#[inline(always)]
fn add_applied(
    sums: &mut [ScalarBatch; 3],
    weights: &ScalarBatch,
    tensor: &TensorBatch,
    vector: &ShapeGradients,
) {
    for (sums, row) in sums.iter_mut().zip(&tensor.0) {
        for lane in 0..WIDTH {
            let product = row[0][lane] * vector[0][lane]
                + row[1][lane] * vector[1][lane]
                + row[2][lane] * vector[2][lane];
            sums[lane] += weights[lane] * product;
        }
    }
}

impl SolidAtNodes {
    pub fn new(solid: &Solid, nodes: &[u32]) -> Self {
        let elements = solid.elements();
        let mut lanes = Vec::new();
        for (place, &node) in (0..).zip(nodes).filter(|(_, node)| elements.nodes.contains(&(**node as usize)))
        {
            lanes.extend(elements.around(node as usize).map(|(element, _)| [element as u32, place]));
        }
        let (count, per_element) = (lanes.len().div_ceil(WIDTH), elements.points_per_element());
        // Spare lanes have no volume and no gradients.
        let padded = lanes.iter().cycle().take(count * WIDTH);
        let connectivity =
            padded.flat_map(|&[element, _]| elements.nodes_of(element as usize)).copied().collect();
        let blank = PointBatch { inverse_jacobians: TensorBatch::ZERO, volumes: [0.0; WIDTH] };
        let mut points = vec![blank; count * per_element];
        for_each_point(&lanes, per_element, |[batch, lane], [source, source_lane]| {
            let (own, source) = (&mut points[batch], &elements.batches.points[source]);
            own.volumes[lane] = source.volumes[source_lane];
            let entries = own.inverse_jacobians.0.as_flattened_mut().iter_mut();
            for (own, source) in entries.zip(source.inverse_jacobians.0.as_flattened()) {
                own[lane] = source[source_lane];
            }
        });
        Self {
            solid: solid.clone(),
            nodes: nodes.to_vec(),
            lanes,
            batches: Batches { count, points, nodes: connectivity },
            followed: None,
            history: Vec::new(),
            gradients: Vec::new(),
            sums: vec![ResponseBatch::ZERO; count],
        }
    }

    fn run<'a>(&'a self, at: Kinematics<'a>) -> BatchRun<'a> {
        let Batches { count, points, nodes } = &self.batches;
        BatchRun { count: *count, points, nodes, history: &self.history, ..self.solid.run(at) }
    }

    fn follow_history(&mut self, at: Kinematics) {
        let whole = self.solid.run(at);
        let is_first = self.followed.replace(at.history.clone()).is_none();
        if !is_first && whole.history.is_empty() && self.history.is_empty() {
            return;
        }
        self.history.clear();
        if !whole.history.is_empty() {
            self.history.resize(self.batches.points.len(), [[0.0; WIDTH]; 10]);
            for_each_point(
                &self.lanes,
                whole.points_per_element(),
                |[batch, lane], [source, source_lane]| {
                    for (own, source) in self.history[batch].iter_mut().zip(&whole.history[source]) {
                        own[lane] = source[source_lane];
                    }
                },
            );
        }
        // Within each element, the field that is 1 at these nodes is the shape function of its own one.
        let mut field = vec![0.0; at.displacement.len()];
        for &node in &self.nodes {
            field[3 * node as usize] = 1.0;
        }
        let (mut gradients, mut buffer) = (Vec::new(), [TensorBatch::ZERO; CHUNK]);
        for chunk in self.run(at).chunks(CHUNK) {
            self.solid.elements().kernels.gradients(chunk, &field, &mut buffer);
            gradients.extend(buffer[..chunk.points.len()].iter().map(|tensor| tensor.0[0]));
        }
        self.gradients = gradients;
    }

    pub fn add_responses(&mut self, at: Kinematics, jacobian: Jacobian, responses: &mut [NodalResponse]) {
        if self.lanes.is_empty() {
            return;
        }
        if !self.followed.as_ref().is_some_and(|followed| followed.is(at.history)) {
            self.follow_history(at);
        }
        let seeds = Seeds::new(jacobian, Structure::Semidefinite, self.solid.law.is_dissipative);
        let mut sums = std::mem::take(&mut self.sums);
        parallel::for_each_run(&mut sums, BATCHES_PER_TASK, &|first, sums| {
            self.respond(at, seeds, first, sums)
        });
        for (lanes, ResponseBatch { force, block }) in self.lanes.chunks(WIDTH).zip(&sums) {
            for (lane, &[_, place]) in lanes.iter().enumerate() {
                let response = &mut responses[place as usize];
                for (i, (force, row)) in force.iter().zip(&block.0).enumerate() {
                    response.force[i] -= force[lane];
                    for (j, entry) in row.iter().enumerate() {
                        response.block[(i, j)] += entry[lane];
                    }
                }
            }
        }
        self.sums = sums;
    }

    /// Sets ∫ P ∇N dV and ∫ ∇N · ∂P/∂F · ∇N dV, for the batches from `first` on.
    fn respond(&self, at: Kinematics, seeds: Seeds, first: usize, sums: &mut [ResponseBatch]) {
        let (run, law) = (self.run(at).part(first..first + sums.len()), &self.solid.law);
        let per_element = run.points_per_element();
        let gradients = self.gradients[first * per_element..].chunks(CHUNK);
        let mut buffer = StrainBuffer::EMPTY;
        let [mut stresses, mut tensors] = [[TensorBatch::ZERO; CHUNK]; 2];
        for ((chunk, gradients), sums) in
            run.chunks(CHUNK).zip(gradients).zip(sums.chunks_mut(CHUNK / per_element))
        {
            let strains = self.solid.strains(chunk, at, &mut buffer);
            law.kernels.respond(strains, None, &mut stresses);
            law.kernels.acoustic_tensors(strains, seeds, gradients, &mut tensors);
            let coupling = law.dilated(strains).map(|dilated| {
                dilated.add_stresses(&mut stresses);
                dilated.add_acoustic_tensors(seeds, gradients, &mut tensors);
                dilated.coupling(seeds, true)
            });
            vectorized(
                #[inline(always)]
                || {
                    for (batch, sum) in sums.iter_mut().enumerate() {
                        *sum = ResponseBatch::ZERO;
                        let points = batch * per_element..(batch + 1) * per_element;
                        for point in points.clone() {
                            add_applied(
                                &mut sum.force,
                                &chunk.points[point].volumes,
                                &stresses[point],
                                &gradients[point],
                            );
                            sum.block.add_scaled(&chunk.points[point].volumes, &tensors[point]);
                        }
                        let Some(coupling) = &coupling else { continue };
                        let [mut left, mut right] = [[[0.0; WIDTH]; 3]; 2];
                        for point in points {
                            let (volumes, gradient) = (&chunk.points[point].volumes, &gradients[point]);
                            add_applied(&mut left, volumes, &coupling.left[point], gradient);
                            add_applied(&mut right, volumes, &coupling.right[point], gradient);
                        }
                        for (index, entries) in sum.block.0.as_flattened_mut().iter_mut().enumerate() {
                            for lane in 0..WIDTH {
                                entries[lane] += left[index / 3][lane] * right[index % 3][lane];
                            }
                        }
                    }
                },
            );
        }
    }
}
