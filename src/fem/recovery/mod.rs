//! Stress at the nodes, recovered from that at the quadrature points of one material.
//!
//! Each element gives a stress at each of its nodes, and a node takes the mean. A quadratic element extrapolates from
//! its four points (Hinton and Campbell 1974). A linear one has a single stress, and counts by its volume.

mod corners;
mod peak;

pub use peak::{SolidMeasures, StressPeak};

use super::batch::{BATCHES_PER_TASK, BatchRun, TensorBatch};
use super::{ElementKind, Observation, Solid, von_mises};
use crate::math::{Mat3, WIDTH};
use crate::mesh::TET_EDGES;
use std::collections::BTreeMap;

/// A weighted sum of Cauchy stresses.
#[derive(Clone, Copy)]
pub struct StressSum {
    total: Mat3<f64>,
    weight: f64,
}

impl StressSum {
    pub const EMPTY: Self = Self { total: Mat3::ZERO, weight: 0.0 };

    pub fn merge(self, other: Self) -> Self {
        Self { total: self.total + other.total, weight: self.weight + other.weight }
    }

    /// `None` for an empty sum.
    pub fn mean(self) -> Option<Mat3<f64>> {
        (self.weight > 0.0).then(|| self.total.scaled(self.weight.recip()))
    }
}

impl Solid {
    /// The recovered Cauchy stress at each of `elements().nodes`. A node that only other materials use has none.
    pub fn nodal_stresses(&self, observed: Observation) -> Vec<Option<Mat3<f64>>> {
        let elements = self.elements();
        let mut sums = vec![StressSum::EMPTY; elements.nodes.len()];
        let mut connectivity = elements.connectivity().enumerate();
        for run in self.run(observed.at).chunks(BATCHES_PER_TASK) {
            for corners in self.corner_stresses(run, observed).chunks(run.points_per_element()) {
                for (element, nodes) in connectivity.by_ref().take(WIDTH) {
                    for (index, &node) in nodes.iter().enumerate() {
                        let sum = &mut sums[node as usize - elements.nodes.start];
                        *sum = sum.merge(self.contribution(corners, element, index));
                    }
                }
            }
        }
        sums.into_iter().map(StressSum::mean).collect()
    }

    /// For each batch in turn, the stress at each corner. Linear elements have one for all four.
    fn corner_stresses(&self, run: BatchRun, observed: Observation) -> Vec<TensorBatch> {
        match self.elements().kind() {
            ElementKind::Linear => self.cauchy_batches(run, observed),
            ElementKind::Quadratic => {
                let mut corners = Vec::with_capacity(4 * run.count);
                self.for_each_corner_batch(run, observed, &mut |batch| {
                    corners.extend_from_slice(&batch.stresses)
                });
                corners
            }
        }
    }

    /// What `element`, whose batch has these `corners`, adds to the node that has this `index` within it.
    fn contribution(&self, corners: &[TensorBatch], element: usize, index: usize) -> StressSum {
        let lane = element % WIDTH;
        if let [uniform] = corners {
            let volume = self.elements().batches.points[element / WIDTH].volumes[lane];
            return StressSum { total: uniform.lane(lane).scaled(volume), weight: volume };
        }
        let total = match index.checked_sub(4).map(|edge| TET_EDGES[edge]) {
            Some([a, b]) => (corners[a].lane(lane) + corners[b].lane(lane)).scaled(0.5),
            None => corners[index].lane(lane),
        };
        StressSum { total, weight: 1.0 }
    }
}

/// The recovered stress at a few nodes. It evaluates only the batches of elements around them, each once.
pub struct LocalRecovery<'a> {
    solid: &'a Solid,
    observed: Observation<'a>,
    corners: BTreeMap<usize, Vec<TensorBatch>>,
}

impl<'a> LocalRecovery<'a> {
    pub fn new(solid: &'a Solid, observed: Observation<'a>) -> Self {
        Self { solid, observed, corners: BTreeMap::new() }
    }

    /// What the elements around `node` add to it.
    pub fn sum_at(&mut self, node: usize) -> StressSum {
        let (solid, observed) = (self.solid, self.observed);
        let mut sum = StressSum::EMPTY;
        for (element, index) in solid.elements().around(node) {
            let batch = element / WIDTH;
            let evaluate = || solid.corner_stresses(solid.run(observed.at).part(batch..batch + 1), observed);
            let corners = self.corners.entry(batch).or_insert_with(evaluate);
            sum = sum.merge(solid.contribution(corners, element, index));
        }
        sum
    }

    /// Σ Nₐ σₐ, over the nodes of one element with the values Nₐ of their shape functions.
    pub fn interpolate(&mut self, shape_values: &[(usize, f64)]) -> Mat3<f64> {
        let mut stress = Mat3::ZERO;
        let mut largest = 0.0_f64;
        for &(node, shape_value) in shape_values {
            let nodal = self.sum_at(node).mean().unwrap_or(Mat3::ZERO);
            stress = stress + nodal.scaled(shape_value);
            largest = largest.max(von_mises(nodal));
        }
        // Quadratic shape functions overshoot at the edge of a yielded zone, where the stress has a kink.
        let equivalent = von_mises(stress);
        if self.solid.flow_rule().is_some() && equivalent > largest {
            stress = stress - stress.deviator().scaled(1.0 - largest / equivalent);
        }
        stress
    }
}
