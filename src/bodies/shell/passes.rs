//! The passes over a shell that every iteration makes, in vector lanes: its forces, and the work of its damping.
//!
//! The few triangles that a clamp holds are measured one by one.

use super::law::{PlaneHooke, PlaneLaw};
use super::run::{FacetKernel, FacetRegister, FacetRun, plus, sum_in_lanes, times};
use super::strain::ShellStrain;
use crate::math::{Lanes, Mat3, Vec3, add_at_node, at_node, dot, triple};
use crate::model::{Kinematics, StepEnds};
use pulp::Simd;

/// The strain tensor of each triangle of `run`.
#[inline(always)]
pub fn tensors<R: FacetRun, const N: usize>(
    strain: &impl ShellStrain<N>,
    run: R,
    at: Kinematics,
) -> [R::Number; 3] {
    let values = if strain.is_any_clamped(run) {
        run.vector(|facet| values_and_rates(strain, facet, at)[0])
    } else {
        strain.measure_unclamped(run, at).0
    };
    to_tensor(strain, run).apply(values)
}

#[inline(never)]
fn values_and_rates<const N: usize>(strain: &impl ShellStrain<N>, facet: usize, at: Kinematics) -> [Vec3; 2] {
    let measures = strain.measure(facet, at).0;
    [measures.values, measures.rates(&measures.gather(at.velocity))]
}

#[inline(always)]
fn to_tensor<R: FacetRun, const N: usize>(strain: &impl ShellStrain<N>, run: R) -> Mat3<R::Number> {
    run.matrix(
        #[inline(always)]
        |facet| *strain.to_tensor(facet),
    )
}

#[inline(always)]
fn areas<R: FacetRun, const N: usize>(strain: &impl ShellStrain<N>, run: R) -> R::Number {
    run.number(
        #[inline(always)]
        |facet| strain.surface().facets[facet].area,
    )
}

/// How fast the measures of triangles with no clamp change, from their `gradients` at each corner.
#[inline(always)]
fn rates<S: Simd, const N: usize>(
    strain: &impl ShellStrain<N>,
    run: FacetRegister<S>,
    gradients: &[Mat3<Lanes<S>>; 3],
    velocity: &[f64],
) -> [Lanes<S>; 3] {
    let Mat3(speeds) = run.matrix(
        #[inline(always)]
        |facet| {
            let corners = strain.surface().facets[facet].corners;
            Mat3::of_rows(triple(
                #[inline(always)]
                |corner| at_node(velocity, corners[corner] as usize),
            ))
        },
    );
    let of_angles = run.vector(
        #[inline(always)]
        |facet| match strain.angles(facet) {
            Some(angles) => triple(
                #[inline(always)]
                |side| angles[side].read(velocity),
            )
            .into(),
            None => Vec3::zeros(),
        },
    );
    plus(
        plus(gradients[0].apply(speeds[0]), gradients[1].apply(speeds[1])),
        plus(gradients[2].apply(speeds[2]), of_angles),
    )
}

struct ForcePass<'a, Strain, Law, const N: usize, const IS_VISCOUS: bool> {
    strain: &'a Strain,
    law: &'a Law,
    at: Kinematics<'a>,
    /// The forces, from this DOF on.
    skipped: usize,
    forces: &'a mut [f64],
}

impl<Strain: ShellStrain<N>, Law: PlaneLaw, const N: usize, const IS_VISCOUS: bool>
    ForcePass<'_, Strain, Law, N, IS_VISCOUS>
{
    #[inline(never)]
    fn visit_alone(&mut self, facet: usize) -> f64 {
        let (strain, at) = (self.strain, self.at);
        let measures = strain.measure(facet, at).0;
        let cause = if IS_VISCOUS { measures.rates(&measures.gather(at.velocity)) } else { measures.values };
        let (density, stress) = self.law.at(strain.to_tensor(facet).times(cause));
        for (block, force) in
            measures.blocks.into_iter().zip(measures.spread(-strain.conjugate(facet, stress)))
        {
            add_at_node(self.forces, block as usize - self.skipped / 3, force);
        }
        density * strain.surface().facets[facet].area
    }
}

impl<Strain: ShellStrain<N>, Law: PlaneLaw, const N: usize, const IS_VISCOUS: bool> FacetKernel
    for ForcePass<'_, Strain, Law, N, IS_VISCOUS>
{
    #[inline(always)]
    fn visit<S: Simd>(&mut self, run: FacetRegister<S>) -> f64 {
        let (strain, at) = (self.strain, self.at);
        if strain.is_any_clamped(run) {
            return run.facets().map(|facet| self.visit_alone(facet)).sum();
        }
        let (values, gradients) = strain.measure_unclamped(run, at);
        let cause = if IS_VISCOUS { rates(strain, run, &gradients, at.velocity) } else { values };
        let (to_tensor, area) = (to_tensor(strain, run), areas(strain, run));
        let (density, stress) = self.law.response(to_tensor.apply(cause));
        let weights = times(to_tensor.transpose().apply(stress), -area);
        let pulls = triple(
            #[inline(always)]
            |corner| gradients[corner].transpose().apply(weights),
        );
        for facet in run.facets() {
            for (corner, pull) in pulls.iter().enumerate() {
                let node = strain.surface().facets[facet].corners[corner] as usize;
                add_at_node(self.forces, node - self.skipped / 3, run.of(facet, pull));
            }
            if let Some(angles) = strain.angles(facet) {
                let moments = run.of(facet, &weights);
                for (side, angle) in angles.iter().enumerate() {
                    self.forces[angle.dof - self.skipped] += angle.scale * moments[side];
                }
            }
        }
        run.sum(density * area)
    }
}

/// Adds the forces of `law` on the strain, or on its rate if it `IS_VISCOUS`, and returns their potential.
pub fn add_forces<const N: usize, const IS_VISCOUS: bool>(
    strain: &impl ShellStrain<N>,
    law: &impl PlaneLaw,
    at: Kinematics,
    forces: &mut [f64],
) -> f64 {
    strain.surface().slabs.accumulate(forces, &|node| 3 * node, &|facets, skipped, forces| {
        sum_in_lanes(facets, ForcePass::<_, _, N, IS_VISCOUS> { strain, law, at, skipped, forces })
    })
}

struct DampingPass<'a, Strain, const N: usize> {
    strain: &'a Strain,
    law: &'a PlaneHooke,
    ends: StepEnds<'a>,
}

impl<Strain: ShellStrain<N>, const N: usize> FacetKernel for DampingPass<'_, Strain, N> {
    #[inline(always)]
    fn visit<S: Simd>(&mut self, run: FacetRegister<S>) -> f64 {
        let (strain, area) = (self.strain, areas(self.strain, run));
        let none = run.vector(|_| Vec3::zeros());
        let (mut change, mut summed_rates) = (none, none);
        for at in self.ends {
            let (values, own_rates) = if strain.is_any_clamped(run) {
                let Mat3([values, rates, _]) = run.matrix(|facet| {
                    let [values, rates] = values_and_rates(strain, facet, at);
                    Mat3::of_rows([values, rates, rates])
                });
                (values, rates)
            } else {
                let (values, gradients) = strain.measure_unclamped(run, at);
                (values, rates(strain, run, &gradients, at.velocity))
            };
            change = triple(
                #[inline(always)]
                |side| values[side] - change[side],
            );
            summed_rates = plus(summed_rates, own_rates);
        }
        let to_tensor = to_tensor(strain, run);
        run.sum(dot(self.law.response(to_tensor.apply(summed_rates)).1, to_tensor.apply(change)) * area * 0.5)
    }
}

/// The work against a viscous `law` between two `ends`, by the trapezoidal rule.
pub fn damping_work<const N: usize>(strain: &impl ShellStrain<N>, law: &PlaneHooke, ends: StepEnds) -> f64 {
    sum_in_lanes(0..strain.surface().facets.len(), DampingPass { strain, law, ends })
}
