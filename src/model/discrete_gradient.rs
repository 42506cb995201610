//! Forces over a whole step, whose work is exactly the fall of the energy: f̄ · (u₁ − u₀) = U(u₀) − U(u₁) (Gonzalez 1996).

use super::{Kinematics, Term};
use crate::math::{Real, dense};

/// The start and the end of a step. They have one history.
pub type StepEnds<'a> = [Kinematics<'a>; 2];

/// The forces of a conservative term over a step, as f̄ = −B̄ᵀ σ̄.
///
/// The stresses σ̄ are a discrete gradient of the energy by strains that no rotation changes, and B̄ takes u₁ − u₀ to the
/// change of those strains. So f̄ has no net moment about the middle of the step, whatever the stresses.
pub trait DiscreteGradient {
    /// Fills `stresses` with σ̄, in a layout of its own.
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>);

    /// Adds −B̄ᵀ `stresses`.
    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]);
}

/// Gonzalez's correction: the multiple of a change of strain that a mean stress lacks, if its work falls short by `defect`.
///
/// As the step shrinks, the defect drowns in `noise` long before the `squared_change` vanishes. So only what exceeds the
/// noise counts, which leaves the energy right to its own round-off. A squared change below `least` cannot exceed it.
#[inline(always)]
pub fn work_correction<T: Real>(defect: T, noise: T, squared_change: T, least: T) -> T {
    let within_noise = defect.if_less(-noise, -noise, noise.if_less(defect, noise, defect));
    (defect - within_noise) / (squared_change + least + f64::MIN_POSITIVE)
}

/// For a term that has no [`DiscreteGradient`]: adds a blend (1 − β) f₀ + β f₁ of its forces at the two `ends`.
///
/// If its energy `is_steady`, and so changes by the motion alone, β in [0, 1] brings the work nearest to that change. It
/// meets it wherever the energy is convex. Otherwise β = ½.
pub fn add_blended_forces(term: &dyn Term, ends: StepEnds, is_steady: bool, forces: &mut [f64]) {
    let [(first_energy, first), (last_energy, last)] = ends.map(|at| {
        let mut own = vec![0.0; forces.len()];
        (term.add_forces(at, &mut own), own)
    });
    let [first_work, last_work] = [&first, &last].map(|own| {
        dense::sum_of([own, ends[0].displacement, ends[1].displacement], |[force, from, to]| {
            force * (to - from)
        })
    });
    let blend = if is_steady && first_work != last_work {
        ((first_energy - last_energy - first_work) / (last_work - first_work)).clamp(0.0, 1.0)
    } else {
        0.5
    };
    dense::update(forces, [&first, &last], |sum, [first, last]| sum + first + blend * (last - first));
}
