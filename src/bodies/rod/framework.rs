//! The members and joints of a rod, with the reference frames that its history holds.

use super::frame::{MaterialFrame, RodMember, Turn, turned_by};
use super::joint::{BentJoint, JointVector, RodJoint};
use crate::linalg::Slabs;
use crate::math::Vec3;
use crate::model::{History, Kinematics, State};
use std::f64::consts::FRAC_1_SQRT_2;

/// Fewer joints than this are not worth handing to another thread.
const JOINTS_PER_SLAB: usize = 256;

/// The reference frames are carried forward once a frame has turned from its own by the angle that has this cosine.
/// Until then the equations stay the same from step to step. Transport is singular only at a half turn.
const FARTHEST_TURN: f64 = FRAC_1_SQRT_2;

pub struct Framework {
    /// The segments, in order along each chain, and then the clamps.
    pub members: Vec<RodMember>,
    pub segments: usize,
    pub joints: Vec<RodJoint>,
    pub slabs: Slabs,
    /// Of the history: a quaternion for each member, then the reference twist of each joint. At rest it is empty.
    slot: usize,
}

impl Framework {
    pub fn new(members: Vec<RodMember>, joints: Vec<RodJoint>, slot: usize) -> Self {
        let blocks = |joint: &RodJoint| {
            let all = || joint.members.iter().flat_map(|&member| members[member as usize].blocks());
            [all().fold(u32::MAX, u32::min), all().fold(0, u32::max)]
        };
        let extremes: Vec<[u32; 2]> = joints.iter().map(blocks).collect();
        let slabs = Slabs::new(&Slabs::spans(extremes.iter().map(|own| &own[..])), JOINTS_PER_SLAB);
        Self { segments: members.partition_point(|member| !member.is_clamp()), members, joints, slabs, slot }
    }

    /// The same once each block has its new `number`.
    pub fn renumbered(&self, number: impl Fn(u32) -> u32) -> Self {
        let member = |member: &RodMember| RodMember {
            tail: member.tail.map(&number),
            head: number(member.head),
            roll: number(member.roll),
            ..*member
        };
        let joints = self.joints.iter().map(|joint| RodJoint { point: number(joint.point), ..*joint });
        Self::new(self.members.iter().map(member).collect(), joints.collect(), self.slot)
    }

    pub fn segments(&self) -> &[RodMember] {
        &self.members[..self.segments]
    }

    /// The segment that goes on from the head of `segment`, within its chain.
    pub fn next(&self, segment: usize) -> Option<usize> {
        let follows = self.segments().get(segment + 1)?.tail == Some(self.members[segment].head);
        follows.then_some(segment + 1)
    }

    #[inline(always)]
    pub fn members_of(&self, joint: &RodJoint) -> [&RodMember; 2] {
        [&self.members[joint.members[0] as usize], &self.members[joint.members[1] as usize]]
    }

    #[inline(always)]
    pub fn gather(&self, joint: &RodJoint, values: &[f64]) -> JointVector {
        let [first, second] = self.members_of(joint);
        [first.gather(values), second.gather(values)]
    }

    /// Into values that start at the block `first`.
    #[inline(always)]
    pub fn scatter(&self, joint: &RodJoint, own: JointVector, first: usize, out: &mut [f64]) {
        let members = self.members_of(joint);
        members[0].scatter(own[0], first, out);
        members[1].scatter(own[1], first, out);
    }

    #[inline(always)]
    pub fn reference(&self, member: usize, history: &History) -> Turn {
        let stored = history.values(self.slot).as_chunks::<4>().0.get(member);
        stored.map_or(Turn::identity(), |&coordinates| coordinates.into())
    }

    pub fn frame(&self, member: usize, at: Kinematics) -> MaterialFrame {
        let own = &self.members[member];
        own.frame(own.gather(at.displacement), &self.reference(member, at.history))
    }

    /// Whether a joint has forces. One between segments waits while a clamp stands between them.
    #[inline(always)]
    fn acts(&self, joint: &RodJoint, displacement: &[f64]) -> bool {
        match joint.clamp {
            None => true,
            Some(clamp) => {
                self.members[clamp as usize].is_released(displacement) != (joint.members[0] == clamp)
            }
        }
    }

    #[inline(always)]
    fn bent<'a>(&'a self, joint: usize, frames: [&'a MaterialFrame; 2], history: &History) -> BentJoint<'a> {
        let reference_twist = history.values(self.slot).get(4 * self.members.len() + joint);
        self.joints[joint].bent(frames, reference_twist.copied().unwrap_or(0.0))
    }

    /// Calls `visit` with each of these `joints` that has forces. Along a chain, each frame is found once.
    #[inline(always)]
    pub fn for_each_joint(
        &self,
        joints: impl IntoIterator<Item = usize>,
        at: Kinematics,
        mut visit: impl FnMut(usize, &BentJoint),
    ) {
        let mut latest: Option<(u32, MaterialFrame)> = None;
        for index in joints {
            let joint = &self.joints[index];
            if !self.acts(joint, at.displacement) {
                continue;
            }
            let first = match latest {
                Some((member, frame)) if member == joint.members[0] => frame,
                _ => self.frame(joint.members[0] as usize, at),
            };
            let second = self.frame(joint.members[1] as usize, at);
            visit(index, &self.bent(index, [&first, &second], at.history));
            latest = Some((joint.members[1], second));
        }
    }

    /// ε of each joint, or zero for one that has no forces.
    pub fn strains(&self, at: Kinematics) -> Vec<Vec3> {
        let mut strains = vec![Vec3::zeros(); self.joints.len()];
        self.for_each_joint(0..self.joints.len(), at, |index, bent| strains[index] = bent.strain);
        strains
    }

    fn has_strayed(&self, index: usize, at: Kinematics) -> bool {
        let member = &self.members[index];
        if member.is_clamp() {
            return !member.is_released(at.displacement) && self.frame(index, at).angle.cos() < FARTHEST_TURN;
        }
        let span = member.span(at.displacement);
        turned_by(&self.reference(index, at.history), member.tangent).dot(&span) < FARTHEST_TURN * span.norm()
    }

    /// Carries the reference frames to `state`, if any is far from its member. That changes no strain.
    pub fn follow(&self, state: &mut State) {
        let at = state.kinematics();
        if !(0..self.members.len()).any(|member| self.has_strayed(member, at)) {
            return;
        }
        let frames: Vec<MaterialFrame> =
            (0..self.members.len()).map(|member| self.frame(member, at)).collect();
        let is_released = |member: u32| self.members[member as usize].is_released(at.displacement);
        let mut values = Vec::with_capacity(4 * self.members.len() + self.joints.len());
        for ((index, member), frame) in (0..).zip(&self.members).zip(&frames) {
            // A segment keeps its angle, which is a DOF. A clamp's starts again from zero.
            let reference = match member.is_clamp() {
                _ if is_released(index) => Turn::identity(),
                true => frame.turn,
                false => frame.transported,
            };
            values.extend(reference.normalize().coords.iter());
        }
        for (index, joint) in self.joints.iter().enumerate() {
            let own = joint.members.map(|member| &frames[member as usize]);
            let kept = [0, 1]
                .map(|side| if self.members_of(joint)[side].is_clamp() { 0.0 } else { own[side].angle });
            let twist = self.bent(index, own, at.history).strain.dot(&joint.axis);
            values.push(if is_released(joint.members[0]) { 0.0 } else { twist - joint.twist_by(kept) });
        }
        state.history.values_mut(self.slot, values.len()).copy_from_slice(&values);
    }
}
