//! The stress of a solid at its nodes and its probes. Each of its materials recovers its own.

use super::SolidBody;
use crate::bodies::{Body, CellFields, MaterialPoint, PointStress, StressProbe};
use crate::fem::{ElementKind, LocalRecovery, Observation, Solid, StressSum, von_mises};
use crate::math::Mat3;
use std::sync::Arc;

impl SolidBody {
    /// One for each of its nodes. A node between materials has that of the side with the larger von Mises stress.
    pub(super) fn recovered_stresses(&self, at: Observation) -> Vec<Mat3<f64>> {
        let mut stresses: Vec<Option<Mat3<f64>>> = vec![None; self.data.nodes.len()];
        for part in &self.parts {
            for (shown, own) in stresses.iter_mut().zip(part.solid.nodal_stresses(at)) {
                if let Some(own) = own
                    && shown.is_none_or(|other| von_mises(own) > von_mises(other))
                {
                    *shown = Some(own);
                }
            }
        }
        stresses.into_iter().map(|stress| stress.unwrap_or(Mat3::ZERO)).collect()
    }

    /// For each of its nodes, the mean `value` of the elements around it.
    pub(super) fn nodal_means(&self, at: Observation, value: fn(CellFields) -> f64) -> Vec<f64> {
        let nodes = &self.data.nodes;
        let mut sums = vec![0.0; nodes.len()];
        let mut counts = vec![0.0; nodes.len()];
        let elements = self.parts.iter().flat_map(|part| part.solid.elements().connectivity());
        for (element, cell) in elements.zip(self.cell_fields(at)) {
            for node in element.iter().map(|&node| node as usize - nodes.start) {
                sums[node] += value(cell);
                counts[node] += 1.0;
            }
        }
        sums.into_iter().zip(counts).map(|(sum, count)| sum / count).collect()
    }

    /// A point between materials reads the last of them. The one exception is the von Mises stress of a probe that
    /// `is_snapped` to a node of linear elements, which is defined by all the elements around that node.
    pub(super) fn probe_at(&self, point: &MaterialPoint, is_snapped: bool) -> StressProbe {
        let shape_values = point.shape_values.clone();
        let node = shape_values[0].0;
        let solids = self.parts.iter().map(|part| part.solid.clone());
        let around: Vec<Arc<Solid>> =
            solids.filter(|solid| solid.elements().around(node).next().is_some()).collect();
        let solid = match point.cell {
            Some(cell) => self.solid_of(cell).clone(),
            None => around.last().expect("every node is in an element").clone(),
        };
        if is_snapped && around.len() > 1 && solid.elements().kind() == ElementKind::Linear {
            return Box::new(move |at| {
                let mut last = StressSum::EMPTY;
                let mut all = StressSum::EMPTY;
                for solid in &around {
                    last = LocalRecovery::new(solid, at).sum_at(node);
                    all = all.merge(last);
                }
                PointStress {
                    tensor: last.mean().unwrap_or(Mat3::ZERO),
                    von_mises: all.mean().map_or(0.0, von_mises),
                }
            });
        }
        Box::new(move |at| {
            let tensor = LocalRecovery::new(&solid, at).interpolate(&shape_values);
            PointStress { tensor, von_mises: von_mises(tensor) }
        })
    }

    fn solid_of(&self, mut element: usize) -> &Arc<Solid> {
        for part in &self.parts {
            match element.checked_sub(part.solid.elements().count) {
                Some(later) => element = later,
                None => return &part.solid,
            }
        }
        unreachable!("each element is in one part")
    }
}
