//! Stress at the nodes, recovered from that at the quadrature points of one material.
//!
//! Each element gives a stress at each of its nodes, and a node takes the mean. A quadratic element extrapolates from
//! its four points (Hinton and Campbell 1974). A linear one has a single stress, and counts by its volume.

mod corners;
mod peak;

pub use peak::{SolidMeasures, StressPeak};

use super::batch::{BATCHES_PER_TASK, BatchRun};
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

/// The stress within one element, which is linear between its corners.
struct CornerStresses {
    stresses: [Mat3<f64>; 4],
    weight: f64,
}

impl CornerStresses {
    /// What it adds to the node that has this `index` within it.
    fn at(&self, index: usize) -> StressSum {
        let stress = match index.checked_sub(4).map(|edge| TET_EDGES[edge]) {
            Some([a, b]) => (self.stresses[a] + self.stresses[b]).scaled(0.5),
            None => self.stresses[index],
        };
        StressSum { total: stress.scaled(self.weight), weight: self.weight }
    }
}

impl Solid {
    /// The recovered Cauchy stress at each of `elements().nodes`. A node that only other materials use has none.
    pub fn nodal_stresses(&self, observed: Observation) -> Vec<Option<Mat3<f64>>> {
        let elements = self.elements();
        let mut sums = vec![StressSum::EMPTY; elements.nodes.len()];
        let runs = self.run(observed.at).chunks(BATCHES_PER_TASK);
        let corners = runs.flat_map(|run| self.corner_stresses(run, observed));
        for (nodes, corners) in elements.connectivity().zip(corners) {
            for (index, &node) in nodes.iter().enumerate() {
                let sum = &mut sums[node as usize - elements.nodes.start];
                *sum = sum.merge(corners.at(index));
            }
        }
        sums.into_iter().map(StressSum::mean).collect()
    }

    /// One for each lane.
    fn corner_stresses(&self, run: BatchRun, observed: Observation) -> Vec<CornerStresses> {
        let mut all = Vec::with_capacity(WIDTH * run.count);
        match self.elements().kind() {
            ElementKind::Linear => {
                let volumes = run.points.iter().flat_map(|point| point.volumes);
                for (element, weight) in self.stresses_in(run, observed).into_iter().zip(volumes) {
                    all.push(CornerStresses { stresses: [element.stress; 4], weight });
                }
            }
            ElementKind::Quadratic => self.for_each_corner_batch(run, observed, &mut |batch| {
                for lane in 0..WIDTH {
                    let stresses = batch.stresses.each_ref().map(|corner| corner.lane(lane));
                    all.push(CornerStresses { stresses, weight: 1.0 });
                }
            }),
        }
        all
    }
}

/// The recovered stress at a few nodes. It evaluates only the elements around them, each once.
pub struct LocalRecovery<'a> {
    solid: &'a Solid,
    observed: Observation<'a>,
    batches: BTreeMap<usize, Vec<CornerStresses>>,
}

impl<'a> LocalRecovery<'a> {
    pub fn new(solid: &'a Solid, observed: Observation<'a>) -> Self {
        Self { solid, observed, batches: BTreeMap::new() }
    }

    /// What the elements around `node` add to it.
    pub fn sum_at(&mut self, node: usize) -> StressSum {
        let (solid, observed) = (self.solid, self.observed);
        let mut sum = StressSum::EMPTY;
        for (element, index) in solid.elements().around(node) {
            let batch = element / WIDTH;
            let evaluate = || solid.corner_stresses(solid.run(observed.at).part(batch..batch + 1), observed);
            let corners = self.batches.entry(batch).or_insert_with(evaluate);
            sum = sum.merge(corners[element % WIDTH].at(index));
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
