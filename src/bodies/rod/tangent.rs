//! The Jacobian of one joint, as a product and in a matrix.

use super::frame::{Member, MemberVector, Rolling};
use super::joint::{BentJoint, JointVector};
use crate::linalg::BlockColumns;
use crate::math::Vec3;
use nalgebra::Matrix3;

/// The derivative of Bᵀ n, where B = ∂ε/∂u, for a stress that is n and changes by a multiple of K δε.
pub struct JointTangent<'a> {
    bent: &'a BentJoint<'a>,
    /// The moment of n, unless that part is left out.
    moment: Option<Vec3>,
    /// δm for a unit spin of the second frame about each axis.
    by_spin: Matrix3<f64>,
}

impl<'a> JointTangent<'a> {
    /// `material` Bᵀ K B, with the geometric stiffness of any `stress`.
    #[inline(always)]
    pub fn new(bent: &'a BentJoint<'a>, material: f64, stress: Option<Vec3>) -> Self {
        let columns = |column: &dyn Fn(Vec3) -> Vec3| {
            Matrix3::from_columns(&[column(Vec3::x()), column(Vec3::y()), column(Vec3::z())])
        };
        let strains = columns(&|spin| bent.strain_change(spin));
        let mut by_spin = strains.transpose() * (bent.joint.stiffness * strains) * material;
        if let Some(stress) = stress {
            by_spin += columns(&|spin| bent.moment_change(stress, spin));
        }
        Self { bent, moment: stress.map(|stress| bent.moment(stress)), by_spin }
    }

    #[inline(always)]
    pub fn times(&self, change: &JointVector) -> JointVector {
        let [first, second] = self.bent.spins(change);
        let of_moment = self.by_spin * (second - first);
        let Some(moment) = self.moment else { return self.bent.forces(of_moment) };
        let (forces, frames) = (self.bent.forces(of_moment + first.cross(&moment)), self.bent.frames);
        [
            forces[0] + frames[0].force_change(-moment, change[0]),
            forces[1] + frames[1].force_change(moment, change[1]),
        ]
    }
}

/// Adds the matrix of a linear `map` on these `members`.
#[inline(always)]
pub fn add_joint_matrix(
    members: [&Member; 2],
    map: impl Fn(&JointVector) -> JointVector,
    columns: &mut BlockColumns,
) {
    // The joint's vectors have four parts: the span and the roll of each member. Each block moves one, with a sign.
    let (mut blocks, mut parts, mut count) = ([0; 6], [(0, 0.0); 6], 0);
    let mut matrix = [[[Vec3::zeros(); 4]; 3]; 4];
    for (side, member) in members.into_iter().enumerate() {
        let (span, roll) = (2 * side, 2 * side + 1);
        let tail = member.tail.map(|tail| (tail, (span, -1.0)));
        for entry in tail.into_iter().chain([(member.head, (span, 1.0)), (member.roll, (roll, 1.0))]) {
            (blocks[count], parts[count]) = entry;
            count += 1;
        }
        let column = |own: MemberVector| {
            let mut unit = JointVector::default();
            unit[side] = own;
            let [first, second] = map(&unit);
            [first.span, first.roll, second.span, second.roll]
        };
        for axis in 0..3 {
            let unit = Vec3::ith(axis, 1.0);
            matrix[span][axis] = column(MemberVector { span: unit, roll: Vec3::zeros() });
            if !matches!(member.rolling, Rolling::Angle { slot, .. } if slot != axis) {
                matrix[roll][axis] = column(MemberVector { span: Vec3::zeros(), roll: unit });
            }
        }
    }
    for (&block, &(column, column_sign)) in blocks[..count].iter().zip(&parts) {
        columns.add_rows(&blocks[..count], block, &mut [0; 6][..count], |row, i, j| {
            let (row, row_sign) = parts[row];
            row_sign * column_sign * matrix[column][j][row][i]
        });
    }
}
