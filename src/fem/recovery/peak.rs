//! What the history records of a solid: its volume, its inverted elements, and the peak of its stress.

use super::LocalRecovery;
use crate::fem::batch::BatchRun;
use crate::fem::{ElementKind, Observation, Solid, von_mises};
use crate::math::{Vec3, WIDTH};
use crate::mesh::TET_EDGES;

/// The largest von Mises stress: at a node of quadratic elements, or in a linear element.
#[derive(Clone, Copy, Debug, Default)]
pub struct StressPeak {
    pub von_mises: f64,
    /// The corners of that element, or that node four times.
    pub nodes: [u32; 4],
}

impl StressPeak {
    /// A tie goes to the first.
    pub fn max(self, other: Self) -> Self {
        if other.von_mises > self.von_mises { other } else { self }
    }

    pub fn position(&self, rest: &[Vec3]) -> Vec3 {
        let [a, b, c, d] = self.nodes.map(|node| rest[node as usize]);
        0.25 * ((a + b) + (c + d))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SolidMeasures {
    /// Elements with J ≤ 0 at a quadrature point or a corner.
    pub inverted: usize,
    pub peak: StressPeak,
    /// In m³, as deformed.
    pub volume: f64,
}

impl SolidMeasures {
    pub fn merge(self, other: Self) -> Self {
        Self {
            inverted: self.inverted + other.inverted,
            peak: self.peak.max(other.peak),
            volume: self.volume + other.volume,
        }
    }
}

/// One pass over some batches of quadratic elements.
#[derive(Default)]
struct CornerSurvey {
    inverted: f64,
    volume: f64,
    /// For each batch, the von Mises stress at each corner of each lane.
    von_mises: Vec<[[f64; WIDTH]; 4]>,
}

impl CornerSurvey {
    fn merge(mut self, later: Self) -> Self {
        self.inverted += later.inverted;
        self.volume += later.volume;
        self.von_mises.extend(later.von_mises);
        self
    }
}

impl Solid {
    pub fn measures(&self, observed: Observation) -> SolidMeasures {
        if self.elements().kind() == ElementKind::Linear {
            let summary = self.summary(observed);
            return SolidMeasures { inverted: summary.inverted, peak: summary.peak, volume: summary.volume };
        }
        let survey = |run: BatchRun| {
            let mut survey = CornerSurvey { von_mises: Vec::with_capacity(run.count), ..Default::default() };
            self.for_each_corner_batch(run, observed, &mut |batch| {
                survey.inverted += batch.is_inverted.iter().sum::<f64>();
                survey.volume += batch.volumes.iter().sum::<f64>();
                survey.von_mises.push(batch.von_mises);
            });
            survey
        };
        let survey = self.run(observed.at).reduce(&survey, CornerSurvey::merge);
        SolidMeasures {
            inverted: survey.inverted as usize,
            peak: self.nodal_peak(observed, &survey.von_mises),
            volume: survey.volume,
        }
    }

    /// The von Mises stress is convex, so at a node it is at most the mean of what each element gives that node, and so
    /// at most their largest. Only the nodes at which both bounds pass the peak so far are recovered, and they are few.
    fn nodal_peak(&self, observed: Observation, corners: &[[[f64; WIDTH]; 4]]) -> StressPeak {
        let elements = self.elements();
        let bound = |element: usize, index: usize| {
            let [a, b] = index.checked_sub(4).map_or([index; 2], |edge| TET_EDGES[edge]);
            let (batch, lane) = (&corners[element / WIDTH], element % WIDTH);
            0.5 * (batch[a][lane] + batch[b][lane])
        };
        let mean_bound = |node: usize| {
            let bounds = elements.around(node).map(|(element, index)| bound(element, index));
            let (sum, count) = bounds.fold((0.0, 0.0), |(sum, count), own| (sum + own, count + 1.0));
            sum / count
        };
        let of_batches: Vec<f64> = corners.iter().map(|batch| largest(batch.as_flattened())).collect();
        let highest = largest(&of_batches);
        let most_promising = of_batches.iter().position(|&own| own == highest);
        let mut recovery = LocalRecovery::new(self, observed);
        let mut is_tried = vec![false; elements.nodes.len()];
        let mut peak = StressPeak::default();
        for batch in most_promising.into_iter().chain(0..corners.len()) {
            if of_batches[batch] <= peak.von_mises {
                continue;
            }
            for element in WIDTH * batch..elements.count.min(WIDTH * (batch + 1)) {
                for (index, &node) in elements.nodes_of(element).iter().enumerate() {
                    let is_tried = &mut is_tried[node as usize - elements.nodes.start];
                    if *is_tried || bound(element, index) <= peak.von_mises {
                        continue;
                    }
                    *is_tried = true;
                    if mean_bound(node as usize) > peak.von_mises {
                        let stress = recovery.sum_at(node as usize).mean().map_or(0.0, von_mises);
                        peak = peak.max(StressPeak { von_mises: stress, nodes: [node; 4] });
                    }
                }
            }
        }
        peak
    }
}

/// It is at least 0, and passes over NaN.
fn largest(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |most, &value| if value > most { value } else { most })
}
