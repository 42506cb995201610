//! The segments on which a moment acts.

use super::frame::{RodMember, Rolling, turned_by};
use super::framework::Framework;
use crate::bodies::forces::{CrossSection, HyperDual};
use crate::math::{Real, Vec3, cross, dot, sin_cos, tangents, triple};
use crate::model::Kinematics;
use std::sync::Arc;

struct LoadedSegment {
    framework: Arc<Framework>,
    segment: usize,
    /// Its tail, its head and its angle.
    blocks: Vec<u32>,
    weight: f64,
}

/// Each `selected` point has a weight of 1, which its segments share.
pub fn at_points(framework: &Arc<Framework>, selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
    let mut branches = vec![0.0; selected.len()];
    for end in framework.segments().iter().flat_map(|segment| segment.ends()) {
        branches[end as usize] += 1.0;
    }
    let section = |(segment, member): (usize, &RodMember)| {
        let ends = member.ends().map(|end| end as usize);
        let weight: f64 = ends.into_iter().filter(|&end| selected[end]).map(|end| 1.0 / branches[end]).sum();
        (weight > 0.0).then(|| {
            let blocks = member.blocks().collect();
            Box::new(LoadedSegment { framework: framework.clone(), segment, blocks, weight }) as _
        })
    };
    framework.segments().iter().enumerate().filter_map(section).collect()
}

impl CrossSection for LoadedSegment {
    fn blocks(&self) -> &[u32] {
        &self.blocks
    }

    fn weight(&self) -> f64 {
        self.weight
    }

    /// The tangent t, and a normal n₀ of the reference frame, carried to n₀ − (t₀ + t)(n₀ · t) / (1 + t₀ · t) and twisted.
    fn frame(&self, at: Kinematics, moved: &[[HyperDual; 3]]) -> [[HyperDual; 3]; 2] {
        let member = &self.framework.members[self.segment];
        let Rolling::Angle { slot, lever } = member.rolling else { unreachable!("a segment has an angle") };
        let reference = self.framework.reference(self.segment, at.history);
        let [first_tangent, first_normal] =
            [member.tangent, tangents(member.tangent)[0]].map(|rest: Vec3| {
                <[f64; 3]>::from(turned_by(&reference, rest)).map(|part| moved[0][0].constant(part))
            });
        let span = triple(|axis| moved[1][axis] - moved[0][axis] + member.tangent[axis] * member.length);
        let tangent = span.map(|part| part / dot(span, span).sqrt());
        let lean = dot(first_normal, tangent) / (dot(first_tangent, tangent) + 1.0);
        let normal = triple(|axis| first_normal[axis] - (first_tangent[axis] + tangent[axis]) * lean);
        let (binormal, (sine, cosine)) = (cross(tangent, normal), sin_cos(moved[2][slot] * lever.recip()));
        [tangent, triple(|axis| normal[axis] * cosine + binormal[axis] * sine)]
    }
}
