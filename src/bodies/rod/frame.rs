//! The material frame of a segment or of a clamp, as a rotation from the rest shape.
//!
//! A segment's frame is a reference frame, carried to its present tangent by the least rotation, and then twisted about
//! that by its angle θ (Bergou et al. 2010). A clamp's frame has a second director in place of θ.

use crate::math::{Vec3, add_at_node, at_node, sin_cos};
use crate::model::Director;
use nalgebra::Quaternion;

/// Of unit length.
pub type Turn = Quaternion<f64>;

/// R x − x, which loses no digits to a small rotation.
#[inline(always)]
pub fn shift_by(turn: &Turn, x: Vec3) -> Vec3 {
    let across = turn.imag().cross(&x) * 2.0;
    across * turn.w + turn.imag().cross(&across)
}

#[inline(always)]
pub fn turned_by(turn: &Turn, x: Vec3) -> Vec3 {
    x + shift_by(turn, x)
}

/// A segment or a clamp, at rest.
#[derive(Clone, Copy)]
pub struct RodMember {
    /// Its span runs from the point `tail` to the point `head`. A clamp's span is the director `head` alone.
    pub tail: Option<u32>,
    pub head: u32,
    /// The block that turns it about its span.
    pub roll: u32,
    pub tangent: Vec3,
    pub length: f64,
    pub rolling: Rolling,
}

/// How a member's `roll` block turns it.
#[derive(Clone, Copy)]
pub enum Rolling {
    /// θ is this entry of the block, over `lever`.
    Angle { slot: usize, lever: f64 },
    /// The block is a director, which at rest is this normal to the span.
    Director(Vec3),
}

/// A displacement, a velocity or a force, on a member's span and on its `roll` block.
#[derive(Clone, Copy, Default)]
pub struct MemberVector {
    pub span: Vec3,
    pub roll: Vec3,
}

impl std::ops::Add for MemberVector {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { span: self.span + other.span, roll: self.roll + other.roll }
    }
}

impl RodMember {
    pub fn is_clamp(&self) -> bool {
        self.tail.is_none()
    }

    /// Whether it is a clamp whose pin has let go.
    #[inline(always)]
    pub fn is_released(&self, displacement: &[f64]) -> bool {
        let director = Director { block: self.head, rest: self.tangent * self.length };
        self.is_clamp() && director.at(displacement).is_none()
    }

    /// The two points of a segment.
    pub fn ends(&self) -> [u32; 2] {
        [self.tail.expect("only a clamp has no tail"), self.head]
    }

    #[inline(always)]
    pub fn span(&self, displacement: &[f64]) -> Vec3 {
        self.tangent * self.length + self.gather(displacement).span
    }

    pub fn blocks(&self) -> impl Iterator<Item = u32> {
        self.tail.into_iter().chain([self.head, self.roll])
    }

    #[inline(always)]
    pub fn gather(&self, values: &[f64]) -> MemberVector {
        let tail = self.tail.map_or(Vec3::zeros(), |tail| at_node(values, tail as usize));
        MemberVector {
            span: at_node(values, self.head as usize) - tail,
            roll: at_node(values, self.roll as usize),
        }
    }

    /// The transpose of [`Self::gather`], into values that start at the block `first`.
    #[inline(always)]
    pub fn scatter(&self, own: MemberVector, first: usize, out: &mut [f64]) {
        if let Some(tail) = self.tail {
            add_at_node(out, tail as usize - first, -own.span);
        }
        add_at_node(out, self.head as usize - first, own.span);
        add_at_node(out, self.roll as usize - first, own.roll);
    }

    /// Its frame once it has `moved` from rest.
    #[inline(always)]
    pub fn frame(&self, moved: MemberVector, reference: &Turn) -> MaterialFrame {
        let span = self.tangent * self.length + moved.span;
        let length = span.norm();
        let inverse_length = length.recip();
        let tangent = span * inverse_length;
        let reference_shift = shift_by(reference, self.tangent);
        let reference_tangent = self.tangent + reference_shift;
        let axis = reference_tangent.cross(&(moved.span - reference_shift * self.length));
        let along = length + reference_tangent.dot(&span);
        let transport = Turn::from_parts(along, axis);
        let transported = transport * transport.norm().recip() * reference;
        let (angle, guide, by_span, by_roll) = match self.rolling {
            Rolling::Angle { slot, lever } => {
                let by_span = axis * (-inverse_length / along);
                (moved.roll[slot] / lever, reference_tangent, by_span, Vec3::ith(slot, lever.recip()))
            }
            Rolling::Director(rest) => {
                let director = rest + moved.roll;
                let change = moved.roll + shift_by(&transported.conjugate(), director);
                let angle = change.dot(&self.tangent.cross(&rest)).atan2(rest.dot(&(rest + change)));
                let binormal = tangent.cross(&director);
                let by_roll = binormal / binormal.norm_squared();
                (angle, director, by_roll * (-director.dot(&tangent) * inverse_length), by_roll)
            }
        };
        let (sine, cosine) = sin_cos(0.5 * angle);
        let turn = transported * Turn::from_parts(cosine, self.tangent * sine);
        let is_clamp = self.is_clamp();
        MaterialFrame { turn, transported, angle, tangent, inverse_length, by_span, by_roll, guide, is_clamp }
    }
}

/// A member's frame, with its first derivatives. A change δe of its span and δw of its `roll` block turn it by
///
/// δφ = t × δe / |e| + (h · δe + k · δw) t.
#[derive(Clone, Copy)]
pub struct MaterialFrame {
    pub turn: Turn,
    /// The same before it is twisted by `angle`.
    pub transported: Turn,
    pub angle: f64,
    /// t and 1 / |e|.
    pub tangent: Vec3,
    inverse_length: f64,
    /// h and k.
    by_span: Vec3,
    by_roll: Vec3,
    /// What those depend on besides the span: a segment's reference tangent, or a clamp's second director.
    guide: Vec3,
    is_clamp: bool,
}

impl MaterialFrame {
    /// δφ.
    #[inline(always)]
    pub fn spin(&self, change: MemberVector) -> Vec3 {
        self.tangent.cross(&change.span) * self.inverse_length
            + self.tangent * (self.by_span.dot(&change.span) + self.by_roll.dot(&change.roll))
    }

    /// The forces that do the work of a `moment` on the frame.
    #[inline(always)]
    pub fn forces(&self, moment: Vec3) -> MemberVector {
        let torque = moment.dot(&self.tangent);
        MemberVector {
            span: moment.cross(&self.tangent) * self.inverse_length + self.by_span * torque,
            roll: self.by_roll * torque,
        }
    }

    /// The derivative of [`Self::forces`] along `change`, for a fixed `moment`.
    #[inline(always)]
    pub fn force_change(&self, moment: Vec3, change: MemberVector) -> MemberVector {
        let Self { tangent, by_span, by_roll, guide, .. } = *self;
        let relative = change.span * self.inverse_length;
        let strain = tangent.dot(&relative);
        let swing = relative - tangent * strain;
        let (of_by_span, of_by_roll) = if self.is_clamp {
            let of_binormal = swing.cross(&guide) + tangent.cross(&change.roll);
            let of_by_roll =
                of_binormal * by_roll.norm_squared() - by_roll * (2.0 * by_roll.dot(&of_binormal));
            let lean = change.roll.dot(&tangent) + guide.dot(&swing);
            ((by_roll * lean + of_by_roll * guide.dot(&tangent)) * -self.inverse_length, of_by_roll)
        } else {
            let unscaled = swing.cross(&guide) * self.inverse_length - by_span * guide.dot(&swing);
            (unscaled / (1.0 + guide.dot(&tangent)), Vec3::zeros())
        };
        let (torque, of_torque) = (moment.dot(&tangent), moment.dot(&swing));
        MemberVector {
            span: moment.cross(&(swing - tangent * strain)) * self.inverse_length
                + by_span * of_torque
                + (of_by_span - by_span * strain) * torque,
            roll: by_roll * of_torque + of_by_roll * torque,
        }
    }
}
