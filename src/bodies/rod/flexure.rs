//! The resistance of a rod to bending and twist, or its damping of those.

use super::frame::{MemberVector, Rolling};
use super::framework::Framework;
use super::joint::{BentJoint, JointVector};
use super::tangent::{JointTangent, add_joint_matrix};
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3};
use crate::model::{
    Differentiable, DiscreteGradient, Jacobian, Kinematics, State, Structure, Term, TermInfo, TermKind,
};
use std::sync::Arc;

/// Its potential is Σ ½ εᵀ K ε over the joints, or Σ ½ β ε̇ᵀ K ε̇ where it damps.
pub struct Flexure {
    pub name: String,
    pub framework: Arc<Framework>,
    /// β in s, for the term that damps.
    pub retardation: Option<f64>,
}

fn dot(a: &JointVector, b: &JointVector) -> f64 {
    a.iter().zip(b).map(|(a, b): (&MemberVector, _)| a.span.dot(&b.span) + a.roll.dot(&b.roll)).sum()
}

impl Flexure {
    /// The stress of a joint, and what causes it: its strain, or the rate of that.
    #[inline(always)]
    fn response(&self, bent: &BentJoint, at: Kinematics) -> (Vec3, Vec3) {
        let Some(retardation) = self.retardation else { return (bent.stress(), bent.strain) };
        let rate = bent.strain_rate(&self.framework.gather(bent.joint, at.velocity));
        (bent.joint.stress_of(rate) * retardation, rate)
    }

    /// All of a joint's Jacobian but its [`Self::unsymmetric_part`].
    fn tangent<'a>(
        &self,
        bent: &'a BentJoint<'a>,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
    ) -> JointTangent<'a> {
        let material = self.retardation.map_or(jacobian.stiffness, |own| own * jacobian.damping);
        let has_stress = structure != Structure::Semidefinite && jacobian.stiffness != 0.0;
        JointTangent::new(bent, material, has_stress.then(|| self.response(bent, at).0 * jacobian.stiffness))
    }

    /// ε̇ changes with the displacement too. This gives the stress that comes of that, as its gradient for each axis.
    fn unsymmetric_part(
        &self,
        bent: &BentJoint,
        at: Kinematics,
        jacobian: Jacobian,
    ) -> Option<[JointVector; 3]> {
        let scale = self.retardation.filter(|_| jacobian.stiffness != 0.0)? * jacobian.stiffness;
        let velocity = self.framework.gather(bent.joint, at.velocity);
        Some([0, 1, 2].map(|axis| {
            JointTangent::new(bent, 0.0, Some(bent.joint.stress_of(Vec3::ith(axis, scale)))).times(&velocity)
        }))
    }

    /// The product of a joint's `tangent` and of any `unsymmetric` part with `change`.
    #[inline(always)]
    fn product(
        bent: &BentJoint,
        tangent: &JointTangent,
        unsymmetric: Option<&[JointVector; 3]>,
        change: &JointVector,
    ) -> JointVector {
        let own = tangent.times(change);
        let Some(gradients) = unsymmetric else { return own };
        let more = bent.forces(bent.moment(Vec3::from_fn(|axis, _| dot(&gradients[axis], change))));
        [own[0] + more[0], own[1] + more[1]]
    }

    /// Adds the vector that `of_joint` gives for each joint to `out`, and sums the numbers.
    fn accumulate(
        &self,
        at: Kinematics,
        out: &mut [f64],
        of_joint: impl Fn(&BentJoint) -> (JointVector, f64) + Sync,
    ) -> f64 {
        self.framework.slabs.accumulate(out, &|block| 3 * block, &|joints, skipped, out| {
            let mut sum = 0.0;
            self.framework.for_each_joint(joints, at, |_, bent| {
                let (vector, number) = of_joint(bent);
                self.framework.scatter(bent.joint, vector, skipped / 3, out);
                sum += number;
            });
            sum
        })
    }
}

impl Term for Flexure {
    fn info(&self) -> TermInfo<'_> {
        let kind = if self.retardation.is_some() { TermKind::Dissipative } else { TermKind::Conservative };
        TermInfo {
            wrinkles: true,
            has_frames: self.retardation.is_none(),
            ..TermInfo::internal(&self.name, kind)
        }
    }

    fn stencils(&self, couple: &mut dyn FnMut(&[u32])) {
        let mut blocks = Vec::new();
        let alone = (0..self.framework.segments as u32).map(|segment| [segment; 2]);
        for members in self.framework.joints.iter().map(|joint| joint.members).chain(alone) {
            blocks.clear();
            blocks
                .extend(members.iter().flat_map(|&member| self.framework.members[member as usize].blocks()));
            blocks.sort_unstable();
            blocks.dedup();
            couple(&blocks);
        }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        self.accumulate(at, forces, |bent| {
            let (stress, cause) = self.response(bent, at);
            (bent.forces(-bent.moment(stress)), 0.5 * stress.dot(&cause))
        })
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        matrix.fill_slabs(&self.framework.slabs, &|joints, mut columns| {
            self.framework.for_each_joint(joints, at, |_, bent| {
                let tangent = self.tangent(bent, at, jacobian, structure).tabulated();
                let unsymmetric = match structure {
                    Structure::Exact => self.unsymmetric_part(bent, at, jacobian),
                    Structure::Symmetric | Structure::Semidefinite => None,
                };
                let product =
                    |change: &JointVector| Self::product(bent, &tangent, unsymmetric.as_ref(), change);
                add_joint_matrix(self.framework.members_of(bent.joint), product, &mut columns);
            });
        });
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.accumulate(at, out, |bent| {
            let tangent = self.tangent(bent, at, jacobian, Structure::Exact);
            let unsymmetric = self.unsymmetric_part(bent, at, jacobian);
            let change = self.framework.gather(bent.joint, direction);
            (Self::product(bent, &tangent, unsymmetric.as_ref(), &change), 0.0)
        });
    }

    fn add_transposed_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        self.accumulate(at, out, |bent| {
            let change = self.framework.gather(bent.joint, direction);
            let own = self.tangent(bent, at, jacobian, Structure::Exact).times(&change);
            let Some(retardation) = self.retardation else { return (own, 0.0) };
            let stress = bent.joint.stress_of(bent.strain_rate(&change)) * (retardation * jacobian.stiffness);
            let velocity = self.framework.gather(bent.joint, at.velocity);
            let more = JointTangent::new(bent, 0.0, Some(stress)).times(&velocity);
            ([own[0] + more[0], own[1] + more[1]], 0.0)
        });
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        if self.retardation.is_none() {
            return 0.0;
        }
        let joints = 0..self.framework.joints.len();
        let (mut first, mut work) = (vec![None; joints.len()], 0.0);
        self.framework.for_each_joint(joints.clone(), from, |index, bent| {
            first[index] = Some((self.response(bent, from).0, bent.strain));
        });
        self.framework.for_each_joint(joints, to, |index, bent| {
            if let Some((stress, strain)) = first[index] {
                work += 0.5 * (stress + self.response(bent, to).0).dot(&(bent.strain - strain));
            }
        });
        work
    }

    fn commit(&self, state: &mut State) -> f64 {
        self.carry_frames(state);
        0.0
    }

    fn carry_frames(&self, state: &mut State) {
        if self.retardation.is_none() {
            self.framework.follow(state);
        }
    }

    fn energy_scale(&self) -> f64 {
        let joints = self.framework.joints.iter().filter(|_| self.retardation.is_none());
        joints.map(|joint| joint.stiffness.trace()).sum()
    }

    fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        if self.retardation.is_none() {
            self.framework.set_point_rotations(displacement, rotations);
        }
    }

    fn spin_axes(&self, displacement: &[f64], visit: &mut dyn FnMut(usize, Vec3)) {
        for segment in self.framework.segments().iter().filter(|_| self.retardation.is_none()) {
            if let Rolling::Angle { slot, lever } = segment.rolling {
                visit(3 * segment.roll as usize + slot, segment.span(displacement).normalize() * lever);
            }
        }
    }

    fn discrete_gradient(&self) -> Option<&dyn DiscreteGradient> {
        if self.retardation.is_some() { None } else { Some(&*self.framework) }
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for Flexure {
    fn constants(&self) -> Vec<f64> {
        let stiffnesses = self.framework.joints.iter().flat_map(|joint| joint.stiffness.0.as_flattened());
        stiffnesses.map(|entry| entry * self.retardation.unwrap_or(1.0)).collect()
    }
}
