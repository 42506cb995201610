//! The Cauchy stress of a shell at its outer fibres.

use super::FACETS_PER_TASK;
use super::curvature::CurvatureChange;
use super::law::PlaneLaw;
use super::recovery::RecoveryPatch;
use super::section::ShellSection;
use super::strain::ShellStrain;
use super::stretching::MembraneStrain;
use crate::bodies::{CellFields, MaterialPoint, PointStress, StressProbe};
use crate::fem::von_mises;
use crate::math::{Mat3, Vec3, parallel};
use crate::model::Kinematics;
use nalgebra::{Matrix2, Matrix3x2};
use std::sync::Arc;

/// The lower face is shown only if its von Mises stress is the larger by this factor. In plain bending the two are equal,
/// and the sign of the tensor would flicker.
const CLEARLY_MORE: f64 = 1.01;

/// In Pa. The face that the normal points out of has their sum, and the other their difference.
#[derive(Clone, Copy)]
pub struct FibreStress {
    membrane: Mat3<f64>,
    bending: Mat3<f64>,
}

impl FibreStress {
    const ZERO: Self = Self { membrane: Mat3::ZERO, bending: Mat3::ZERO };

    fn weighted_sum(weights: &[(usize, f64)], of_facet: impl Fn(usize) -> Self) -> Self {
        weights.iter().fold(Self::ZERO, |sum, &(facet, weight)| {
            let own = of_facet(facet);
            Self {
                membrane: sum.membrane + own.membrane.scaled(weight),
                bending: sum.bending + own.bending.scaled(weight),
            }
        })
    }

    /// On the face that is the more stressed.
    fn outer(self) -> PointStress {
        let (upper, lower) = (self.membrane + self.bending, self.membrane - self.bending);
        let (above, below) = (von_mises(upper), von_mises(lower));
        PointStress {
            tensor: if below > CLEARLY_MORE * above { lower } else { upper },
            von_mises: above.max(below),
        }
    }
}

/// F S Fᵀ.
fn pushed_forward(map: &Matrix3x2<f64>, stress: Vec3) -> Mat3<f64> {
    let tensor = map * Matrix2::new(stress.x, stress.z, stress.z, stress.y) * map.transpose();
    Mat3::from_fn(|i, j| tensor[(i, j)])
}

/// All that a shell's stress is read from.
pub struct ShellStresses {
    pub section: ShellSection,
    pub strain: Arc<MembraneStrain>,
    pub curvature: Arc<CurvatureChange>,
    pub patches: Vec<RecoveryPatch>,
}

impl ShellStresses {
    /// N / t and 6 M / t², from the resultants N and M.
    fn on_facet(&self, facet: usize, at: Kinematics) -> FibreStress {
        let (section, green) = (&self.section, self.strain.tensor(facet, at));
        let membrane = section.membrane();
        let mut tension = membrane.response(green).1;
        if let Some(limit) = section.limit() {
            tension += limit.response(green).1;
        }
        let moment = section.bending().response(self.curvature.tensor(facet, at)).1;
        let map = self.strain.surface.facets[facet].deformation(at.displacement);
        let scale = (section.thickness * membrane.volume_ratio(green)).recip();
        FibreStress {
            membrane: pushed_forward(&map, tension * scale),
            bending: pushed_forward(&map, moment * (6.0 * scale / section.thickness)),
        }
    }

    pub fn cell_fields(&self, at: Kinematics) -> Vec<CellFields> {
        let fields = |facet: usize| CellFields {
            von_mises: self.on_facet(facet, at).outer().von_mises,
            volume_ratio: self.section.membrane().volume_ratio(self.strain.tensor(facet, at)),
            plastic_strain: 0.0,
        };
        (0..self.strain.surface.facets.len()).map(fields).collect()
    }

    /// Each point, with its stress. On a crease, that is of the side that is the more stressed.
    pub fn at_points(&self, at: Kinematics) -> Vec<(usize, PointStress)> {
        let mut on_facets = vec![FibreStress::ZERO; self.strain.surface.facets.len()];
        parallel::for_each_run(&mut on_facets, FACETS_PER_TASK, &|first, run| {
            for (facet, stress) in (first..).zip(run) {
                *stress = self.on_facet(facet, at);
            }
        });
        let at_point = |patches: &[RecoveryPatch]| {
            (patches[0].node, largest(patches.iter().map(|patch| &patch.weights), |facet| on_facets[facet]))
        };
        self.patches.chunk_by(|a, b| a.node == b.node).map(at_point).collect()
    }

    fn patches_at(&self, node: usize) -> impl Iterator<Item = &RecoveryPatch> {
        let first = self.patches.partition_point(|patch| patch.node < node);
        self.patches[first..].iter().take_while(move |patch| patch.node == node)
    }

    pub fn probe(self: &Arc<Self>, point: &MaterialPoint) -> StressProbe {
        let sides: Vec<Vec<(usize, f64)>> = match point.cell {
            None => self.patches_at(point.shape_values[0].0).map(|patch| patch.weights.clone()).collect(),
            Some(cell) => {
                let normal = self.strain.surface.facets[cell].normal();
                let weights = point.shape_values.iter().flat_map(|&(node, value)| {
                    let own = self
                        .patches_at(node)
                        .max_by(|a, b| a.normal.dot(&normal).total_cmp(&b.normal.dot(&normal)));
                    own.expect("every point has a patch")
                        .weights
                        .iter()
                        .map(move |&(facet, weight)| (facet, weight * value))
                });
                vec![weights.collect()]
            }
        };
        let stresses = self.clone();
        Box::new(move |observed| largest(sides.iter(), |facet| stresses.on_facet(facet, observed.at)))
    }
}

/// The largest of the stresses that each list of weights gives.
fn largest<'a>(
    sides: impl Iterator<Item = &'a Vec<(usize, f64)>>,
    of_facet: impl Fn(usize) -> FibreStress,
) -> PointStress {
    let stresses = sides.map(|weights| FibreStress::weighted_sum(weights, &of_facet).outer());
    stresses.max_by(|a, b| a.von_mises.total_cmp(&b.von_mises)).expect("every point has a patch")
}
