//! An edge of a shell as a moment sees it: its tangent, and the normal at its middle.

use super::angles::{SideAngle, SideRole};
use super::curvature::CurvatureChange;
use super::facet::SIDE_ENDS;
use super::spin::CommittedFacet;
use crate::bodies::forces::{CrossSection, HyperDual};
use crate::math::{Real, Vec3, cross, dot, sin_cos, triple};
use crate::model::Kinematics;
use std::sync::Arc;

pub struct EdgeSection {
    curvature: Arc<CurvatureChange>,
    /// The triangle that owns the edge, and which of its sides that is.
    facet: usize,
    side: usize,
    /// The ends of the edge, the block of its angle, and any director.
    blocks: Vec<u32>,
}

impl EdgeSection {
    /// One for each edge whose two ends are `selected`.
    pub fn all(curvature: &Arc<CurvatureChange>, selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
        let mut sections: Vec<Box<dyn CrossSection>> = Vec::new();
        for (facet, angles) in curvature.angles.iter().enumerate() {
            for (side, angle) in angles.iter().enumerate().filter(|(_, angle)| angle.role == SideRole::Owner)
            {
                let [start, end] = SIDE_ENDS[side].map(|end| curvature.surface.facets[facet].corners[end]);
                if selected[start as usize] && selected[end as usize] {
                    let mut blocks = vec![start, end, (angle.dof / 3) as u32];
                    blocks.extend(angle.clamp.as_ref().map(|clamp| clamp.director.block));
                    sections.push(Box::new(Self { curvature: curvature.clone(), facet, side, blocks }));
                }
            }
        }
        sections
    }
}

fn unit(vector: [HyperDual; 3]) -> [HyperDual; 3] {
    let scale = dot(vector, vector).sqrt().recip();
    vector.map(|part| part * scale)
}

impl CrossSection for EdgeSection {
    fn blocks(&self) -> &[u32] {
        &self.blocks
    }

    fn weight(&self) -> f64 {
        self.curvature.surface.facets[self.facet].sides[self.side].norm()
    }

    fn frame(&self, at: Kinematics, moved: &[[HyperDual; 3]]) -> [[HyperDual; 3]; 2] {
        let facet = &self.curvature.surface.facets[self.facet];
        let SideAngle { dof, scale, clamp, .. } = &self.curvature.angles[self.facet][self.side];
        let tangent = unit(triple(|axis| moved[1][axis] - moved[0][axis] + facet.sides[self.side][axis]));
        if let Some(clamp) = clamp.as_ref().filter(|clamp| clamp.director.at(at.displacement).is_some()) {
            return [
                tangent,
                unit(cross(triple(|axis| moved[3][axis] + clamp.director.rest[axis]), tangent)),
            ];
        }
        let committed = CommittedFacet::read(at.history.values(self.curvature.slot), self.facet);
        let earlier = facet.moved_sides(&committed.changes);
        let fixed = |vector: Vec3| triple(|axis| tangent[0].constant(vector[axis]));
        let (then, normal) =
            (fixed(earlier[self.side].normalize()), fixed(earlier[0].cross(&earlier[1]).normalize()));
        let lean = dot(normal, tangent) / (dot(then, tangent) + 1.0);
        let carried = triple(|axis| normal[axis] - (then[axis] + tangent[axis]) * lean);
        let conormal = cross(tangent, carried);
        let (sine, cosine) = sin_cos(moved[2][dof % 3] * *scale - committed.spins[self.side]);
        [tangent, triple(|axis| carried[axis] * cosine + conormal[axis] * sine)]
    }
}
