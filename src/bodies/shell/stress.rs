//! The Cauchy stress of a shell at its outer fibres.

use super::FACETS_PER_TASK;
use super::curvature::CurvatureChange;
use super::law::{NeoHookeanMembrane, PlaneLaw};
use super::recovery::RecoveryPatch;
use super::section::ShellSection;
use super::strain::ShellStrain;
use super::stretching::MembraneStrain;
use crate::bodies::{CellFields, MaterialPoint, PointStress, StressProbe};
use crate::fem::Observation;
use crate::math::{Mat3, Vec3, parallel};
use crate::model::Kinematics;
use std::sync::Arc;

/// The lower face is shown only if its von Mises stress is the larger by this factor. In plain bending the two are equal,
/// and the sign of the tensor would flicker.
const CLEARLY_MORE: f64 = 1.01;

/// In Pa, as (xx, yy, xy) in a frame that turns with the surface. The face that the normal points out of has their sum,
/// and the other their difference.
#[derive(Clone, Copy, Default)]
struct FibreStress {
    membrane: Vec3,
    bending: Vec3,
}

impl FibreStress {
    fn of_patch(patch: &RecoveryPatch, of_facet: impl Fn(usize) -> Self) -> Self {
        let mut sum = Self::default();
        for sample in &patch.samples {
            let own = of_facet(sample.facet);
            sum.membrane += sample.share(own.membrane);
            sum.bending += sample.share(own.bending);
        }
        sum
    }

    /// The stress of the face that is the more stressed, and the larger von Mises stress.
    #[inline(always)]
    fn outer(self) -> (Vec3, f64) {
        let von_mises =
            |own: Vec3| (own.x * own.x - own.x * own.y + own.y * own.y + 3.0 * own.z * own.z).sqrt();
        let (upper, lower) = (self.membrane + self.bending, self.membrane - self.bending);
        let (above, below) = (von_mises(upper), von_mises(lower));
        (if below > CLEARLY_MORE * above { lower } else { upper }, above.max(below))
    }
}

/// U S U, for the stretch U = (C + J I) / √(tr C + 2 J) of a `green` strain. It is F S Fᵀ without its rotation.
#[inline(always)]
fn stretched(green: Vec3, stress: Vec3) -> Vec3 {
    let area = (1.0 + NeoHookeanMembrane::area_growth(green)).sqrt();
    let (a, b, c) = (1.0 + 2.0 * green.x + area, 1.0 + 2.0 * green.y + area, green.z);
    let product =
        Mat3([[a * a, c * c, 2.0 * a * c], [c * c, b * b, 2.0 * b * c], [a * c, b * c, a * b + c * c]]);
    product.times(stress) * (a + b).recip()
}

/// The stress at a point, from one of its patches.
pub struct PatchStress<'a> {
    pub patch: &'a RecoveryPatch,
    pub von_mises: f64,
    components: Vec3,
}

impl<'a> PatchStress<'a> {
    /// On a crease, that of the side that is the more stressed.
    fn largest(patches: &'a [RecoveryPatch], of_facet: impl Fn(usize) -> FibreStress) -> Self {
        let stresses = patches.iter().map(|patch| {
            let (components, von_mises) = FibreStress::of_patch(patch, &of_facet).outer();
            Self { patch, von_mises, components }
        });
        stresses.max_by(|a, b| a.von_mises.total_cmp(&b.von_mises)).expect("every point has a patch")
    }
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
        let scale = (section.thickness * membrane.volume_ratio(green)).recip();
        FibreStress {
            membrane: stretched(green, tension * scale),
            bending: stretched(green, moment * (6.0 * scale / section.thickness)),
        }
    }

    pub fn cell_fields(&self, at: Kinematics) -> Vec<CellFields> {
        let fields = |facet: usize| CellFields {
            von_mises: self.on_facet(facet, at).outer().1,
            volume_ratio: self.section.membrane().volume_ratio(self.strain.tensor(facet, at)),
            plastic_strain: 0.0,
        };
        (0..self.strain.surface.facets.len()).map(fields).collect()
    }

    pub fn at_points(&self, at: Kinematics) -> impl Iterator<Item = PatchStress<'_>> + use<'_> {
        let mut on_facets = vec![FibreStress::default(); self.strain.surface.facets.len()];
        parallel::for_each_run(&mut on_facets, FACETS_PER_TASK, &|first, run| {
            for (facet, stress) in (first..).zip(run) {
                *stress = self.on_facet(facet, at);
            }
        });
        let points = self.patches.chunk_by(|a, b| a.node == b.node);
        points.map(move |patches| PatchStress::largest(patches, |facet| on_facets[facet]))
    }

    /// Along the fixed axes.
    pub fn tensor(&self, stress: &PatchStress, displacement: &[f64]) -> Mat3<f64> {
        let ([x, y], own) = (stress.patch.axes(&self.strain.surface.facets, displacement), stress.components);
        Mat3::outer(x, x * own.x + y * own.z) + Mat3::outer(y, x * own.z + y * own.y)
    }

    fn patches_at(&self, node: usize) -> &[RecoveryPatch] {
        let [first, last] =
            [node, node + 1].map(|bound| self.patches.partition_point(|patch| patch.node < bound));
        &self.patches[first..last]
    }

    /// Within a triangle, it interpolates between the patches of its corners on that triangle's side of any crease.
    pub fn probe(self: &Arc<Self>, point: &MaterialPoint) -> StressProbe {
        let (facets, node) = (&self.strain.surface.facets, point.shape_values[0].0);
        let patches = match point.cell {
            None => self.patches_at(node).to_vec(),
            Some(cell) => {
                let normal = facets[cell].normal();
                let weights = point.shape_values.iter().flat_map(|&(corner, value)| {
                    let nearest = self
                        .patches_at(corner)
                        .iter()
                        .max_by(|a, b| a.normal.dot(&normal).total_cmp(&b.normal.dot(&normal)));
                    let samples = &nearest.expect("every point has a patch").samples;
                    samples.iter().map(move |sample| (sample.facet, sample.weight * value))
                });
                vec![RecoveryPatch::new(node, normal, weights, facets)]
            }
        };
        let stresses = self.clone();
        Box::new(move |Observation { at, .. }| {
            let stress = PatchStress::largest(&patches, |facet| stresses.on_facet(facet, at));
            PointStress { tensor: stresses.tensor(&stress, at.displacement), von_mises: stress.von_mises }
        })
    }
}
