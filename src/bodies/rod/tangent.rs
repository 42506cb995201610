//! The Jacobian of one joint, as a product and in a matrix.

use super::frame::{MemberVector, RodMember, Rolling};
use super::joint::{BentJoint, JointVector};
use crate::linalg::BlockColumns;
use crate::math::{Vec3, triple};

/// The derivative of Bᵀ n, where B = ∂ε/∂u, for a stress that is n and changes by a multiple of K δε.
pub struct JointTangent<'a> {
    bent: &'a BentJoint<'a>,
    /// That multiple.
    material: f64,
    /// n and its moment, unless that part is left out.
    stress: Option<(Vec3, Vec3)>,
    /// [`Self::moment_change`] about each axis, where many products will need it.
    table: Option<[Vec3; 3]>,
}

impl<'a> JointTangent<'a> {
    /// `material` Bᵀ K B, with the geometric stiffness of any `stress`.
    #[inline(always)]
    pub fn new(bent: &'a BentJoint<'a>, material: f64, stress: Option<Vec3>) -> Self {
        Self { bent, material, stress: stress.map(|stress| (stress, bent.moment(stress))), table: None }
    }

    pub fn tabulated(self) -> Self {
        let table =
            [self.moment_change(Vec3::x()), self.moment_change(Vec3::y()), self.moment_change(Vec3::z())];
        Self { table: Some(table), ..self }
    }

    /// δm, as the second frame turns by `spin` and the first stays.
    fn moment_change(&self, spin: Vec3) -> Vec3 {
        let bent = self.bent;
        let mut change = self.stress.map_or(Vec3::zeros(), |(stress, _)| bent.moment_change(stress, spin));
        if self.material != 0.0 {
            change += bent.moment(bent.joint.stress_of(bent.strain_change(spin)) * self.material);
        }
        change
    }

    #[inline(always)]
    pub fn times(&self, change: &JointVector) -> JointVector {
        let [first, second] = self.bent.spins(change);
        let spin = second - first;
        let of_moment = match self.table {
            Some([x, y, z]) => x * spin.x + y * spin.y + z * spin.z,
            None => self.moment_change(spin),
        };
        let Some((_, moment)) = self.stress else { return self.bent.forces(of_moment) };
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
    members: [&RodMember; 2],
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
        let (unit, zero) = (|axis: usize| Vec3::ith(axis, 1.0), Vec3::zeros());
        matrix[span] = triple(|axis| column(MemberVector { span: unit(axis), roll: zero }));
        matrix[roll] = triple(|axis| match member.rolling {
            Rolling::Angle { slot, .. } if slot != axis => [zero; 4],
            _ => column(MemberVector { span: zero, roll: unit(axis) }),
        });
    }
    for (&block, &(column, column_sign)) in blocks[..count].iter().zip(&parts) {
        columns.add_rows(&blocks[..count], block, &mut [0; 6][..count], |row, i, j| {
            let (row, row_sign) = parts[row];
            row_sign * column_sign * matrix[column][j][row][i]
        });
    }
}
