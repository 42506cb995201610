//! The stress at a rod's outer fibre, from the tensions of its segments and the moments of its joints.

use super::Rod;
use super::framework::Framework;
use super::section::{RoundSection, SectionLoad};
use crate::bodies::forces::Springs;
use crate::bodies::{MaterialPoint, PointStress, StressProbe};
use crate::fem::von_mises;
use crate::math::{Mat3, Vec3};
use crate::model::Kinematics;
use std::ops::Range;

/// What the joints and the bond of one segment give.
struct SegmentLoad {
    tangent: Vec3,
    length: f64,
    tension: f64,
    /// At its tail and its head, where it has a joint there.
    moments: [Option<Vec3>; 2],
}

/// The loads at the tail and the head of each of these `segments`. `joints` must hold all of theirs.
///
/// A tension belongs to the middle of its segment, and a free end has no joint. So both are carried to the ends along
/// a straight line, by way of the next segment.
fn end_loads(
    (framework, springs): (&Framework, &Springs),
    segments: Range<usize>,
    joints: impl IntoIterator<Item = usize>,
    at: Kinematics,
) -> Vec<[SectionLoad; 2]> {
    let of_bond = |segment: usize| {
        let bond = &springs.bonds()[segment];
        let stretched = bond.stretched(at.displacement);
        let tension = bond.stiffness * stretched.extension;
        SegmentLoad { tangent: stretched.direction, length: bond.length, tension, moments: [None; 2] }
    };
    let mut loads: Vec<SegmentLoad> = segments.clone().map(of_bond).collect();
    let mut is_branched = vec![[false; 2]; loads.len()];
    framework.for_each_joint(joints, at, |_, bent| {
        let moment = bent.moment(bent.stress());
        for (member, on_member) in
            bent.joint.members.map(|own| own as usize).into_iter().zip([moment, -moment])
        {
            if segments.contains(&member) {
                let end = usize::from(framework.members[member].head == bent.joint.point);
                let sum = &mut loads[member - segments.start].moments[end];
                is_branched[member - segments.start][end] |= sum.is_some() || bent.joint.clamp.is_some();
                *sum = Some(sum.unwrap_or_default() + if end == 1 { on_member } else { -on_member });
            }
        }
    });
    let neighbour = |index: usize, end: usize| {
        let other = if end == 0 { index.checked_sub(1)? } else { index + 1 };
        let is_chained = framework.next(segments.start + index.min(other)).is_some();
        loads.get(other).filter(|_| is_chained && !is_branched[index][end])
    };
    let at_end = |index: usize, end: usize| {
        let (own, behind) = (&loads[index], neighbour(index, 1 - end));
        let change =
            |other: &SegmentLoad| (other.tension - own.tension) * own.length / (own.length + other.length);
        let tension = own.tension
            + neighbour(index, end).map(change).or(behind.map(|other| -change(other))).unwrap_or(0.0);
        let extrapolated = || {
            let (near, behind) = (own.moments[1 - end]?, behind?);
            Some(near + (near - behind.moments[1 - end]?) * (own.length / behind.length))
        };
        let moment = own.moments[end].or_else(extrapolated).unwrap_or_default();
        SectionLoad { tangent: own.tangent, tension, moment }
    };
    (0..loads.len()).map(|index| [at_end(index, 0), at_end(index, 1)]).collect()
}

/// The stress of the one of `loads` that is worst.
fn worst(section: &RoundSection, loads: impl Iterator<Item = SectionLoad>) -> Mat3<f64> {
    let stresses = loads.map(|load| section.outer_stress(load));
    stresses.max_by(|a, b| von_mises(*a).total_cmp(&von_mises(*b))).unwrap_or(Mat3::ZERO)
}

impl Rod {
    /// Each end of each segment: its point, and its load.
    pub(super) fn loads(&self, at: Kinematics) -> Vec<[(u32, SectionLoad); 2]> {
        let Framework { segments, joints, .. } = &*self.framework;
        let loads = end_loads((&self.framework, &self.springs), 0..*segments, 0..joints.len(), at);
        let bonds = self.springs.bonds().iter().zip(loads);
        bonds.map(|(bond, [tail, head])| [(bond.ends[0], tail), (bond.ends[1], head)]).collect()
    }

    /// One for each of its blocks. A point has that of the worst of its segments.
    pub(super) fn point_stresses(&self, at: Kinematics) -> Vec<Mat3<f64>> {
        let mut stresses = vec![Mat3::ZERO; self.data.nodes.len()];
        for (point, load) in self.loads(at).into_iter().flatten() {
            let (shown, own) =
                (&mut stresses[point as usize - self.data.nodes.start], self.section.outer_stress(load));
            if von_mises(own) > von_mises(*shown) {
                *shown = own;
            }
        }
        stresses
    }

    pub(super) fn probe_at(&self, point: &MaterialPoint) -> StressProbe {
        let (framework, springs, section) = (self.framework.clone(), self.springs.clone(), self.section);
        let weight_of = |node: u32| {
            point
                .shape_values
                .iter()
                .find(|(own, _)| *own == node as usize)
                .map_or(0.0, |&(_, weight)| weight)
        };
        // Each segment that holds the point, with how far along it that is, and with what its loads depend on.
        let mut holders = Vec::new();
        for (segment, bond) in springs.bonds().iter().enumerate() {
            if point.shape_values.iter().all(|&(node, _)| bond.ends.contains(&(node as u32))) {
                let near = segment.saturating_sub(1)..framework.segments.min(segment + 2);
                let is_near = |&joint: &usize| {
                    framework.joints[joint].members.iter().any(|&member| near.contains(&(member as usize)))
                };
                let joints: Vec<usize> = (0..framework.joints.len()).filter(is_near).collect();
                holders.push((segment, weight_of(bond.ends[1]), near, joints));
            }
        }
        Box::new(move |observed| {
            let loads = holders.iter().map(|(segment, along, near, joints)| {
                let all =
                    end_loads((&framework, &springs), near.clone(), joints.iter().copied(), observed.at);
                let [tail, head] = all[segment - near.start];
                let tension = tail.tension + along * (head.tension - tail.tension);
                SectionLoad { tension, moment: tail.moment.lerp(&head.moment, *along), ..tail }
            });
            let tensor = worst(&section, loads);
            PointStress { tensor, von_mises: von_mises(tensor) }
        })
    }
}
