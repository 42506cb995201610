//! The forces of a rod's joints over a whole step, whose work is exactly the fall of their energy.

use super::framework::Framework;
use crate::math::Vec3;
use crate::model::{DiscreteGradient, Kinematics, StepEnds, work_correction};

/// In radians: the uncertainty of a strain.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// The stress of a joint is the mean of K ε at the two ends. It acts as in the middle of the step, with Gonzalez's
/// correction as a moment along the spin of each frame. Unlike that of a bond, this has a net moment of second order.
impl DiscreteGradient for Framework {
    fn mean_stresses(&self, ends: StepEnds, stresses: &mut Vec<f64>) {
        let [first, last] = ends.map(|at| self.strains(at));
        stresses.clear();
        for ((joint, first), last) in self.joints.iter().zip(first).zip(last) {
            stresses.extend(joint.stress_of((first + last) * 0.5).iter());
        }
    }

    fn add_stress_forces(&self, ends: StepEnds, stresses: &[f64], forces: &mut [f64]) {
        let [first, last] = ends.map(|at| self.strains(at));
        let pairs = || ends[0].displacement.iter().zip(ends[1].displacement);
        let middle: Vec<f64> = pairs().map(|(from, to)| 0.5 * (from + to)).collect();
        let travel: Vec<f64> = pairs().map(|(from, to)| to - from).collect();
        let at = Kinematics { displacement: &middle, ..ends[0] };
        self.for_each_joint(0..self.joints.len(), at, |index, bent| {
            let stress = Vec3::from(stresses.as_chunks::<3>().0[index]);
            let (moment, spins) = (bent.moment(stress), bent.spins(&self.gather(bent.joint, &travel)));
            let defect = stress.dot(&(last[index] - first[index])) - moment.dot(&(spins[1] - spins[0]));
            let squared_spin = spins[0].norm_squared() + spins[1].norm_squared();
            let correction = work_correction(defect, NOISE * stress.norm(), squared_spin, NOISE);
            let own = [
                bent.frames[0].forces(moment - spins[0] * correction),
                bent.frames[1].forces(-moment - spins[1] * correction),
            ];
            self.scatter(bent.joint, own, 0, forces);
        });
    }
}
