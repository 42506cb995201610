//! The membrane strain of a triangle, which is uniform. Its measures are l² − l₀² of each side.

use super::angles::SideAngle;
use super::facet::{MidSurface, SIDE_ENDS, at_corners};
use super::law::{principal_extensions, tensile_part};
use super::run::FacetRun;
use super::strain::{CornerMeasures, ShellStrain, SideMeasures};
use crate::math::{Mat3, Real, Vec3, add_at_node, dot, nearest_rotation, parallel, triple};
use crate::model::{Kinematics, StepEnds};
use std::ops::Range;
use std::sync::Arc;

/// Fewer rotations than this are not worth handing to another thread.
const NODES_PER_TASK: usize = 1024;

pub struct MembraneStrain {
    pub surface: Arc<MidSurface>,
    /// The blocks of its body.
    nodes: Range<usize>,
    /// E = −½ Σ (lᵢ² − l₀ᵢ²) sym(∇Nⱼ ⊗ ∇Nₖ), where j and k are the ends of side i.
    to_green: Vec<Mat3<f64>>,
    /// The axes of each triangle at rest, in rows, times its area.
    weighted_axes: Vec<Mat3<f64>>,
    /// One over the area around each of those blocks, or 0 for one that is no point.
    inverse_areas: Vec<f64>,
}

impl MembraneStrain {
    pub fn new(surface: Arc<MidSurface>, nodes: Range<usize>) -> Self {
        let facets = surface.facets.iter();
        let mut areas = vec![0.0; nodes.len()];
        for facet in facets.clone() {
            for corner in facet.corners {
                areas[corner as usize - nodes.start] += facet.area;
            }
        }
        Self {
            to_green: facets.clone().map(|facet| facet.dyads(|side| SIDE_ENDS[side], |_| -0.5)).collect(),
            weighted_axes: facets.map(|facet| Mat3::of_rows(facet.axes()) * facet.area).collect(),
            inverse_areas: areas
                .into_iter()
                .map(|area| if area > 0.0 { area.recip() } else { 0.0 })
                .collect(),
            surface,
            nodes,
        }
    }

    /// λ − 1 for the two principal stretches of each triangle, the larger first.
    pub fn extensions(&self, displacement: &[f64]) -> impl Iterator<Item = [f64; 2]> {
        let maps = self.to_green.iter().enumerate();
        maps.map(|(facet, map)| principal_extensions(map.times(self.squared_growths(facet, displacement))))
    }

    #[inline(always)]
    pub fn squared_growths(&self, facet: usize, displacement: &[f64]) -> Vec3 {
        squared_growths(self.surface.sides(facet, displacement)).into()
    }
}

#[inline(always)]
fn squared_growths<T: Real>([rest, changes]: [Mat3<T>; 2]) -> [T; 3] {
    let sums = rest.scaled(2.0) + changes;
    triple(
        #[inline(always)]
        |side| dot(sums.0[side], changes.0[side]),
    )
}

impl ShellStrain<3> for MembraneStrain {
    type Shape = ();

    const HAS_FRAMES: bool = false;

    #[inline(always)]
    fn surface(&self) -> &MidSurface {
        &self.surface
    }

    #[inline(always)]
    fn to_tensor(&self, facet: usize) -> &Mat3<f64> {
        &self.to_green[facet]
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        self.surface.facets.iter().for_each(|facet| couple(&facet.corners));
    }

    #[inline(always)]
    fn measure(&self, index: usize, at: Kinematics) -> (SideMeasures<3>, ()) {
        let (values, gradients) = self.measure_unclamped(index, at);
        (SideMeasures { blocks: self.surface.facets[index].corners, values: values.into(), gradients }, ())
    }

    #[inline(always)]
    fn measure_unclamped<R: FacetRun>(&self, run: R, at: Kinematics) -> CornerMeasures<R::Number> {
        let sides @ [rest, changes] = self.surface.sides(run, at.displacement);
        (squared_growths(sides), at_corners((rest + changes).scaled(2.0)))
    }

    #[inline(always)]
    fn angles(&self, _: usize) -> Option<&[SideAngle; 3]> {
        None
    }

    #[inline(always)]
    fn hessian(&self, (): &(), weights: Vec3, mut visit: impl FnMut(usize, usize, Mat3<f64>)) {
        for side in 0..3 {
            let [start, end] = SIDE_ENDS[side];
            let across = Mat3::IDENTITY.scaled(-2.0 * weights[side]);
            visit(start, end, across);
            visit(end, start, across);
            visit(side, side, Mat3::IDENTITY.scaled(2.0 * (weights[start] + weights[end])));
        }
    }

    fn stiffening_part(stress: Vec3) -> Option<Vec3> {
        Some(tensile_part(stress))
    }

    /// The measures are quadratic, so the mean of their gradients at the two ends is exact.
    fn add_mean_forces(&self, ends: StepEnds, weights: &[[f64; 3]], forces: &mut [f64]) {
        for (facet, weights) in self.surface.facets.iter().zip(weights) {
            let [first, last] = ends.map(|at| facet.moved_sides(&facet.changes(at.displacement)));
            for (side, [start, end]) in SIDE_ENDS.into_iter().enumerate() {
                let pull = (first[side] + last[side]) * weights[side];
                add_at_node(forces, facet.corners[start] as usize, pull);
                add_at_node(forces, facet.corners[end] as usize, -pull);
            }
        }
    }

    /// The rotation nearest to the mean deformation around each point, with each normal taken to its present one.
    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        let rotations = &mut rotations[self.nodes.clone()];
        rotations.fill(Mat3::ZERO);
        for (facet, axes) in self.surface.facets.iter().zip(&self.weighted_axes) {
            let [x, y] = facet.deformation(displacement);
            let own = Mat3::of_rows([x, y, x.cross(&y)]).transpose() * *axes;
            for corner in facet.corners {
                let sum = &mut rotations[corner as usize - self.nodes.start];
                *sum = *sum + own;
            }
        }
        parallel::for_each_run(rotations, NODES_PER_TASK, &|first, run| {
            for (rotation, &inverse_area) in run.iter_mut().zip(&self.inverse_areas[first..]) {
                *rotation = if inverse_area > 0.0 {
                    nearest_rotation(rotation.scaled(inverse_area))
                } else {
                    Mat3::IDENTITY
                };
            }
        });
    }
}
