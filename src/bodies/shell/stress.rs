//! The Cauchy stress of a shell at its outer fibres.

use super::FACETS_PER_TASK;
use super::curvature::CurvatureChange;
use super::law::{NeoHookeanMembrane, PlaneLaw};
use super::passes::tensors;
use super::recovery::RecoveryPatch;
use super::run::{FacetKernel, FacetRegister, FacetRun, plus, sum_in_lanes, times};
use super::section::ShellSection;
use super::stretching::MembraneStrain;
use crate::bodies::{CellFields, MaterialPoint, PointStress, StressProbe};
use crate::fem::Observation;
use crate::math::{Mat3, Real, Vec3, parallel};
use crate::model::Kinematics;
use pulp::Simd;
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
fn stretched<T: Real>(green @ [xx, yy, c]: [T; 3], stress: [T; 3]) -> [T; 3] {
    let area = (NeoHookeanMembrane::area_growth(green) + 1.0).sqrt();
    let (a, b) = (xx * 2.0 + area + 1.0, yy * 2.0 + area + 1.0);
    let product =
        Mat3([[a * a, c * c, a * c * 2.0], [c * c, b * b, b * c * 2.0], [a * c, b * c, a * b + c * c]]);
    times(product.apply(stress), (a + b).recip())
}

/// Fills the `stresses` of the triangles from `first` on.
struct FibrePass<'a> {
    of: &'a ShellStresses,
    at: Kinematics<'a>,
    first: usize,
    stresses: &'a mut [FibreStress],
}

impl FacetKernel for FibrePass<'_> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, run: FacetRegister<S>) -> f64 {
        let [membrane, bending] = self.of.on_run(run, self.at);
        for facet in run.facets() {
            self.stresses[facet - self.first] =
                FibreStress { membrane: run.of(facet, &membrane), bending: run.of(facet, &bending) };
        }
        0.0
    }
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
    #[inline(always)]
    fn on_run<R: FacetRun>(&self, run: R, at: Kinematics) -> [[R::Number; 3]; 2] {
        let (section, green) = (&self.section, tensors(&*self.strain, run, at));
        let membrane = section.membrane();
        let mut tension = membrane.response(green).1;
        if let Some(limit) = section.limit() {
            tension = plus(tension, limit.response(green).1);
        }
        let moment = section.bending().response(tensors(&*self.curvature, run, at)).1;
        let scale = (membrane.volume_ratio(green) * section.thickness).recip();
        [
            stretched(green, times(tension, scale)),
            stretched(green, times(moment, scale * (6.0 / section.thickness))),
        ]
    }

    fn on_facet(&self, facet: usize, at: Kinematics) -> FibreStress {
        let [membrane, bending] = self.on_run(facet, at).map(Vec3::from);
        FibreStress { membrane, bending }
    }

    pub fn cell_fields(&self, at: Kinematics) -> Vec<CellFields> {
        let fields = |facet: usize| CellFields {
            von_mises: self.on_facet(facet, at).outer().1,
            volume_ratio: self.section.membrane().volume_ratio(tensors(&*self.strain, facet, at)),
            plastic_strain: 0.0,
        };
        (0..self.strain.surface.facets.len()).map(fields).collect()
    }

    pub fn at_points(&self, at: Kinematics) -> impl Iterator<Item = PatchStress<'_>> + use<'_> {
        let mut on_facets = vec![FibreStress::default(); self.strain.surface.facets.len()];
        // The runs must not depend on the number of threads, since a register's lanes choose their series together.
        parallel::for_each(on_facets.chunks_mut(FACETS_PER_TASK).enumerate(), |(task, stresses)| {
            let first = task * FACETS_PER_TASK;
            sum_in_lanes(first..first + stresses.len(), FibrePass { of: self, at, first, stresses });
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
