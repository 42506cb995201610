//! From a centreline to blocks, members and joints.

use super::centerline::Centerline;
use super::frame::{RodMember, Rolling};
use super::joint::RodJoint;
use super::section::RoundSection;
use crate::bodies::{Clamp, ClampedPoints, NO_SOURCE};
use crate::math::{Mat3, Vec3, tangents};
use crate::model::{BlockKind, Nodes};
use nalgebra::Matrix3;

/// The blocks of a rod, in order along each chain. Three segments in a row share a block for their angles.
#[derive(Default)]
pub struct RodLayout {
    /// One for each block.
    pub masses: Vec<f64>,
    pub source_nodes: Vec<u32>,
    /// The segments, then the clamps.
    pub members: Vec<RodMember>,
    pub joints: Vec<RodJoint>,
    pub clamps: Vec<Clamp>,
}

/// A point that has its block.
#[derive(Clone)]
struct PlacedPoint {
    block: u32,
    /// Its place among the clamps.
    clamp: Option<usize>,
    /// Each segment that ends there, with its direction away from the point.
    arms: Vec<(u32, Vec3)>,
}

struct LayoutBuilder<'a> {
    line: &'a Centerline,
    section: &'a RoundSection,
    clamped: &'a ClampedPoints,
    nodes: &'a mut Nodes,
    first_block: usize,
    points: Vec<Option<PlacedPoint>>,
    clamp_members: Vec<RodMember>,
    layout: RodLayout,
}

impl RodLayout {
    /// Appends the blocks to `nodes`.
    pub fn new(
        line: &Centerline,
        section: &RoundSection,
        clamped: &ClampedPoints,
        nodes: &mut Nodes,
    ) -> Self {
        let mut builder = LayoutBuilder {
            line,
            section,
            clamped,
            first_block: nodes.rest.len(),
            nodes,
            points: vec![None; line.points.len()],
            clamp_members: Vec::new(),
            layout: Self::default(),
        };
        for chain in line.chains() {
            chain.chunks(3).for_each(|segments| builder.add_segments(segments));
        }
        let LayoutBuilder { mut layout, points, clamp_members, .. } = builder;
        let segments = layout.members.len();
        layout.members.extend(clamp_members);
        let mut points: Vec<PlacedPoint> = points.into_iter().flatten().collect();
        points.sort_unstable_by_key(|point| point.block);
        for point in &points {
            layout.add_joints(point, point.clamp.map(|clamp| (segments + clamp) as u32), section);
        }
        layout
    }

    /// The half of each segment at a point is a spring between that segment and the point's own cross-section. A clamp
    /// holds that section. A free one is eliminated, which leaves Kᵢ (Σ K)⁻¹ Kⱼ between each two segments. That is
    /// symmetric for two, and nearly so at a branch.
    fn add_joints(&mut self, point: &PlacedPoint, clamp: Option<u32>, section: &RoundSection) {
        let members = &self.members;
        let half = |&(segment, direction): &(u32, Vec3)| {
            section.rotational_stiffness(direction, 0.5 * members[segment as usize].length)
        };
        let mut join = |ends: [u32; 2], axis: Vec3, stiffness: Matrix3<f64>| {
            let [first, second] = ends.map(|member| members[member as usize].tangent.dot(&axis));
            let (twist_slopes, stiffness) = ([-first, second], Mat3::from_fn(|i, j| stiffness[(i, j)]));
            self.joints.push(RodJoint {
                members: ends,
                point: point.block,
                clamp,
                axis,
                stiffness,
                twist_slopes,
            });
        };
        let total: Matrix3<f64> = point.arms.iter().map(half).sum();
        let compliance = (total / total.trace()).try_inverse().unwrap_or_default() / total.trace();
        for (index, arm) in point.arms.iter().enumerate() {
            if let Some(clamp) = clamp {
                join([clamp, arm.0], arm.1, half(arm));
            }
            for other in &point.arms[index + 1..] {
                let stiffness = (half(arm) * compliance * half(other)).symmetric_part();
                join([arm.0, other.0], (other.1 - arm.1).normalize(), stiffness);
            }
        }
    }
}

impl LayoutBuilder<'_> {
    fn push(&mut self, kind: BlockKind, rest: Vec3, clearance: f64, mass: f64, source: u32) -> u32 {
        self.layout.masses.push(mass);
        self.layout.source_nodes.push(source);
        self.nodes.push(kind, rest, clearance)
    }

    fn mass_of(&self, length: f64) -> f64 {
        self.section.density * self.section.area() * length
    }

    /// Up to three `segments` in a row.
    fn add_segments(&mut self, segments: &[[u32; 2]]) {
        let line = self.line;
        let mean_length =
            segments.iter().map(|&ends| line.span(ends).norm()).sum::<f64>() / segments.len() as f64;
        // The block has the mass of a mean segment, and each lever makes that the polar inertia of its own.
        let lever = |length: f64| self.section.radius * (0.5 * length / mean_length).sqrt();
        let levers: Vec<f64> = segments.iter().map(|&ends| lever(line.span(ends).norm())).collect();
        let (place, clearance) = (line.points[segments[0][0] as usize], lever(mean_length));
        let kind = BlockKind::Scalars(segments.len() as u8);
        let mut roll = None;
        for (slot, (&[from, to], lever)) in segments.iter().zip(levers).enumerate() {
            let span = line.span([from, to]);
            let tail = Some(self.add_end(from, span));
            let mass = self.mass_of(mean_length);
            let roll = *roll.get_or_insert_with(|| self.push(kind, place, clearance, mass, NO_SOURCE));
            let head = self.add_end(to, -span);
            let (tangent, length, rolling) = (span.normalize(), span.norm(), Rolling::Angle { slot, lever });
            self.layout.members.push(RodMember { tail, head, roll, tangent, length, rolling });
        }
    }

    /// Gives a `point` its half of the next segment, which leaves it along `span`. Returns its block.
    fn add_end(&mut self, point: u32, span: Vec3) -> u32 {
        let mut placed = self.points[point as usize].take().unwrap_or_else(|| self.add_point(point, span));
        let block = placed.block as usize;
        placed.arms.push((self.layout.members.len() as u32, span.normalize()));
        self.layout.masses[block - self.first_block] += self.mass_of(0.5 * span.norm());
        self.nodes.clearances[block] = self.nodes.clearances[block].min(span.norm());
        self.points[point as usize].insert(placed).block
    }

    fn add_point(&mut self, point: u32, span: Vec3) -> PlacedPoint {
        let (place, length) = (self.line.points[point as usize], span.norm());
        let block = self.push(BlockKind::Point, place, length, 0.0, point);
        let clamp = self.clamped.pin_of(&[point]).map(|pin| {
            let tangent = span / length;
            let (normal, mass) = (tangents(tangent)[0] * length, self.mass_of(length));
            let [head, roll] = [span, normal]
                .map(|rest| self.push(BlockKind::Director(rest), place, length, mass, NO_SOURCE));
            self.layout.clamps.push(Clamp { pin, directors: vec![head, roll], scalars: Vec::new() });
            let rolling = Rolling::Director(normal);
            self.clamp_members.push(RodMember { tail: None, head, roll, tangent, length, rolling });
            self.clamp_members.len() - 1
        });
        PlacedPoint { block, clamp, arms: Vec::with_capacity(2) }
    }
}
