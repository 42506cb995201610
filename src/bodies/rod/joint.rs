//! The bend and the twist between two frames.
//!
//! The rotation from one frame to the other is the identity at rest, whatever the rest shape. It is split into a twist
//! τ about the joint's axis s and a swing across it, and the strain is ε = τ s + φ b, for a swing by φ about b.
//! In a straight rod those are the twist and the turning angle of discrete elastic rods (Bergou et al. 2008).

use super::frame::{MaterialFrame, MemberVector, Turn, turned_by};
use crate::math::{Mat3, Vec3};
use std::f64::consts::{PI, TAU};

/// The series of asin √x / √x, highest power first, and the x below which it reaches round-off.
const ARCSINE_SERIES: [f64; 8] =
    [143.0 / 10240.0, 231.0 / 13312.0, 63.0 / 2816.0, 35.0 / 1152.0, 5.0 / 112.0, 3.0 / 40.0, 1.0 / 6.0, 1.0];
const SERIES_BOUND: f64 = 0.01;

/// Two members that meet at a point. Its energy is ½ εᵀ K ε.
#[derive(Clone)]
pub struct RodJoint {
    pub members: [u32; 2],
    pub point: u32,
    /// The member that clamps that point. In its own joints it is the first.
    pub clamp: Option<u32>,
    /// s, at rest: from the first member towards the second, along the mean of their directions.
    pub axis: Vec3,
    /// K in N·m, in the rest shape.
    pub stiffness: Mat3<f64>,
    /// ∂τ/∂θ of each member, at rest.
    pub twist_slopes: [f64; 2],
}

/// A vector on each member of a joint.
pub type JointVector = [MemberVector; 2];

/// g = 2 asin √x / √x and its first two derivatives, for x = sin²(φ/2) and `rest` = 1 − x.
#[inline(always)]
fn swing_scale(x: f64, rest: f64) -> [f64; 3] {
    if x < SERIES_BOUND {
        let horner = |[g, slope, bend]: [f64; 3], term: f64| {
            [g * x + 2.0 * term, slope * x + g, bend * x + 2.0 * slope]
        };
        return ARCSINE_SERIES.into_iter().fold([0.0; 3], horner);
    }
    let (sine, cosine) = (x.sqrt(), rest.sqrt());
    let g = 2.0 * sine.atan2(cosine) / sine;
    let slope = (2.0 / cosine - g) / (2.0 * x);
    [g, slope, (1.0 / (rest * cosine) - 3.0 * slope) / (2.0 * x)]
}

/// A joint at some displacement. The rotation between its frames is the quaternion (w, z s + p), with p across s.
pub struct BentJoint<'a> {
    pub joint: &'a RodJoint,
    pub frames: [&'a MaterialFrame; 2],
    /// ε, in the axes of the rest shape.
    pub strain: Vec3,
    w: f64,
    z: f64,
    p: Vec3,
    /// 1 / (w² + z²).
    secant_squared: f64,
    /// φ b = g p, with g′ and g″ by |p|².
    scale: [f64; 3],
}

impl RodJoint {
    /// The frames alone tell τ only to within whole turns. Their angles and the `reference_twist` settle those.
    #[inline(always)]
    pub fn bent<'a>(&'a self, frames: [&'a MaterialFrame; 2], reference_twist: f64) -> BentJoint<'a> {
        let mut relative: Turn = frames[0].turn.conjugate() * frames[1].turn;
        let mut twist = 2.0 * relative.imag().dot(&self.axis).atan2(relative.w);
        let missing = reference_twist + self.twist_by(frames.map(|frame| frame.angle)) - twist;
        if missing.abs() > PI {
            let turns = (missing / TAU).round();
            twist += TAU * turns;
            if turns % 2.0 != 0.0 {
                relative = -relative;
            }
        }
        let (w, z) = (relative.w, relative.imag().dot(&self.axis));
        let p = relative.imag() - self.axis * z;
        let scale = swing_scale(p.norm_squared(), w * w + z * z);
        let strain = self.axis * twist + p * scale[0];
        BentJoint { joint: self, frames, strain, w, z, p, secant_squared: (w * w + z * z).recip(), scale }
    }

    /// K times a `strain`.
    #[inline(always)]
    pub fn stress_of(&self, strain: Vec3) -> Vec3 {
        self.stiffness.apply(strain.into()).into()
    }

    /// The part of τ that comes from these `angles` of its members.
    #[inline(always)]
    pub fn twist_by(&self, angles: [f64; 2]) -> f64 {
        self.twist_slopes[0] * angles[0] + self.twist_slopes[1] * angles[1]
    }
}

/// How w, z and p change as the second frame spins against the first.
struct QuaternionChange {
    w: f64,
    z: f64,
    p: Vec3,
}

/// Spins and moments are in space, and strains and stresses in the axes of the rest shape.
impl BentJoint<'_> {
    /// K ε, in N·m.
    #[inline(always)]
    pub fn stress(&self) -> Vec3 {
        self.joint.stress_of(self.strain)
    }

    #[inline(always)]
    fn imaginary(&self, z: f64, p: Vec3) -> Vec3 {
        self.joint.axis * z + p
    }

    #[inline(always)]
    fn change_by(&self, spin: Vec3) -> QuaternionChange {
        let half = turned_by(&self.frames[0].turn.conjugate(), spin) * 0.5;
        let imaginary = self.imaginary(self.z, self.p);
        let change = half * self.w + half.cross(&imaginary);
        let z = change.dot(&self.joint.axis);
        QuaternionChange { w: -half.dot(&imaginary), z, p: change - self.joint.axis * z }
    }

    /// δε, as the second frame turns by `spin` against the first.
    #[inline(always)]
    pub fn strain_change(&self, spin: Vec3) -> Vec3 {
        let (change, [g, slope, _]) = (self.change_by(spin), self.scale);
        let twist = 2.0 * (self.w * change.z - self.z * change.w) * self.secant_squared;
        self.joint.axis * twist + change.p * g + self.p * (2.0 * slope * self.p.dot(&change.p))
    }

    /// The torque of a `stress`, its part across s, and the derivative of its work by p.
    #[inline(always)]
    fn split(&self, stress: Vec3) -> (f64, Vec3, Vec3) {
        let (torque, [g, slope, _]) = (stress.dot(&self.joint.axis), self.scale);
        let bending = stress - self.joint.axis * torque;
        (torque, bending, bending * g + self.p * (2.0 * slope * self.p.dot(&bending)))
    }

    /// ∂τ/∂φ = s + this / (w² + z²), in the axes of the first frame.
    #[inline(always)]
    fn twist_lean(&self) -> Vec3 {
        self.p.cross(&self.joint.axis) * self.w + self.p * self.z
    }

    /// The transpose of [`Self::strain_change`]: the moment m that holds the second frame against this `stress`.
    #[inline(always)]
    pub fn moment(&self, stress: Vec3) -> Vec3 {
        let (torque, _, by_p) = self.split(stress);
        let of_twist = (self.joint.axis + self.twist_lean() * self.secant_squared) * torque;
        let of_swing = (by_p * self.w + self.imaginary(self.z, self.p).cross(&by_p)) * 0.5;
        turned_by(&self.frames[0].turn, of_twist + of_swing)
    }

    /// δm for a fixed `stress`, as the second frame turns by `spin` and the first stays.
    #[inline(always)]
    pub fn moment_change(&self, stress: Vec3, spin: Vec3) -> Vec3 {
        let Self { w, z, p, secant_squared, scale: [_, slope, bend], .. } = *self;
        let (change, (torque, bending, by_p)) = (self.change_by(spin), self.split(stress));
        let (growth, work) = (2.0 * p.dot(&change.p), p.dot(&bending));
        let of_lean = (p * change.w + change.p * w).cross(&self.joint.axis) + p * change.z + change.p * z;
        let of_twist = (of_lean + self.twist_lean() * (growth * secant_squared)) * (secant_squared * torque);
        let of_by_p = bending * (slope * growth)
            + change.p * (2.0 * slope * work)
            + p * (2.0 * (bend * growth * work + slope * change.p.dot(&bending)));
        let of_swing = by_p * change.w
            + self.imaginary(change.z, change.p).cross(&by_p)
            + of_by_p * w
            + self.imaginary(z, p).cross(&of_by_p);
        turned_by(&self.frames[0].turn, of_twist + of_swing * 0.5)
    }

    /// δφ of each frame.
    #[inline(always)]
    pub fn spins(&self, change: &JointVector) -> [Vec3; 2] {
        [self.frames[0].spin(change[0]), self.frames[1].spin(change[1])]
    }

    /// ε̇ at this `velocity`.
    #[inline(always)]
    pub fn strain_rate(&self, velocity: &JointVector) -> Vec3 {
        let [first, second] = self.spins(velocity);
        self.strain_change(second - first)
    }

    /// The forces of a `moment` on the second frame, and its opposite on the first.
    #[inline(always)]
    pub fn forces(&self, moment: Vec3) -> JointVector {
        [self.frames[0].forces(-moment), self.frames[1].forces(moment)]
    }
}
