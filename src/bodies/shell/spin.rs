//! The angle ψ by which a triangle has spun about each of its sides.
//!
//! It is measured from a normal that is carried along with the side by parallel transport in time, as the reference
//! frame of a discrete elastic rod is. That transport depends on the side alone. So the two triangles at an edge agree on
//! it, and the difference of their angles is the change of the dihedral angle, whatever the path.

use super::facet::{SIDE_ENDS, ShellFacet, at_corners};
use crate::math::{Mat3, Vec3, triple};

/// Below this tangent, six terms of the arctangent's series reach round-off.
const SMALL_TANGENT: f64 = 0.05;

/// A triangle at the end of the latest step. All zeros stand for the triangle at rest.
#[derive(Clone, Copy, Default)]
pub struct CommittedFacet {
    /// What the displacement added to each side.
    pub changes: [Vec3; 3],
    pub spins: Vec3,
}

impl CommittedFacet {
    /// The numbers that the history holds for each triangle: the changes of two sides, and the spins.
    pub const LENGTH: usize = 9;

    #[inline(always)]
    pub fn read(history: &[f64], facet: usize) -> Self {
        let Some(&[first, second, spins]) = history.as_chunks::<3>().0.as_chunks::<3>().0.get(facet) else {
            return Self::default();
        };
        let (first, second) = (Vec3::from(first), Vec3::from(second));
        Self { changes: [first, second, -(first + second)], spins: spins.into() }
    }

    pub fn write(&self, history: &mut [[f64; 3]; 3]) {
        *history = [self.changes[0].into(), self.changes[1].into(), self.spins.into()];
    }
}

/// A triangle as it has moved.
pub struct SpunFacet {
    pub sides: [Vec3; 3],
    /// ψ, about each side's own direction.
    pub spins: Vec3,
    inverse_lengths: [f64; 3],
    tangents: [Vec3; 3],
    /// The tangents t̄ at the end of the latest step.
    earlier_tangents: [Vec3; 3],
    /// The normal, times twice the area.
    area_vector: Vec3,
}

/// Within a step most triangles turn little, and the library's function would take half of the time of their forces.
#[inline(always)]
fn arctangent(y: f64, x: f64) -> f64 {
    if y.abs() >= SMALL_TANGENT * x {
        return y.atan2(x);
    }
    let tangent = y / x;
    let square = tangent * tangent;
    let series = 1.0 / 5.0 - square * (1.0 / 7.0 - square * (1.0 / 9.0 - square * (1.0 / 11.0)));
    tangent * (1.0 - square * (1.0 / 3.0 - square * series))
}

impl SpunFacet {
    /// With the normals n̄ and n then and now, tan (ψ − ψ̄) = (t̄ + t) · (n̄ × n) / ((n̄ · n)(1 + t̄ · t) − (t · n̄)(t̄ · n)).
    /// The cross product is taken from the displacements, so a small turn keeps its digits.
    #[inline(always)]
    pub fn new(facet: &ShellFacet, changes: &[Vec3; 3], committed: &CommittedFacet) -> Self {
        let (sides, earlier) = (facet.moved_sides(changes), facet.moved_sides(&committed.changes));
        let earlier_vector = earlier[0].cross(&earlier[1]);
        let growth = (changes[0] - committed.changes[0]).cross(&sides[1])
            + earlier[0].cross(&(changes[1] - committed.changes[1]));
        let area_vector = earlier_vector + growth;
        let (sine, cosine) = (earlier_vector.cross(&growth), earlier_vector.dot(&area_vector));
        let inverse_lengths = triple(|side| sides[side].norm().recip());
        let tangents = triple(|side| sides[side] * inverse_lengths[side]);
        let earlier_tangents = triple(|side| earlier[side] * earlier[side].norm().recip());
        let turns = triple(
            #[inline(always)]
            |side| {
                let (now, then) = (tangents[side], earlier_tangents[side]);
                let along =
                    cosine * (1.0 + now.dot(&then)) - now.dot(&earlier_vector) * then.dot(&area_vector);
                arctangent((now + then).dot(&sine), along)
            },
        );
        Self {
            sides,
            spins: committed.spins + Vec3::from(turns),
            inverse_lengths,
            tangents,
            earlier_tangents,
            area_vector,
        }
    }

    /// b = t̄ × t / (1 + t̄ · t). As a side swings by dt, its transported normal spins by −b · dt.
    #[inline(always)]
    fn binormal(&self, side: usize) -> Vec3 {
        let (now, then) = (self.tangents[side], self.earlier_tangents[side]);
        then.cross(&now) * (1.0 + then.dot(&now)).recip()
    }

    /// At each corner: ∂ψ/∂x of each side, in a row.
    #[inline(always)]
    pub fn gradients(&self) -> [Mat3<f64>; 3] {
        let (normal, tangents) =
            (self.area_vector * self.area_vector.norm_squared().recip(), Mat3::of_rows(self.tangents));
        let swings = at_corners(triple(
            #[inline(always)]
            |side| self.binormal(side) * self.inverse_lengths[side],
        ));

        triple(
            #[inline(always)]
            |corner| Mat3::outer(tangents.times(self.sides[corner]), normal) + swings[corner],
        )
    }

    /// Calls `visit` with the blocks of Σ `weights`ᵢ ∇²ψᵢ, by corner.
    ///
    /// With the outward conormal m = t × n, the block of the corners j and k is (m · ∇Nⱼ) ∇Nₖ nᵀ + (m · ∇Nₖ) n ∇Nⱼᵀ. The
    /// side adds a spring between its ends, of sym(m nᵀ − b ((2 + t̄ · t) t + t̄)ᵀ / (1 + t̄ · t)) / l².
    #[inline(always)]
    pub fn hessian(&self, weights: Vec3, mut visit: impl FnMut(usize, usize, Mat3<f64>)) {
        let inverse_area = self.area_vector.norm().recip();
        let normal = self.area_vector * inverse_area;
        let slopes = triple(|corner| normal.cross(&self.sides[corner]) * inverse_area);
        let conormals = triple(|side| self.tangents[side].cross(&normal));
        let moment = Mat3::of_rows(conormals).transposed_times(weights);
        let shears = triple(|corner| moment.dot(&slopes[corner]));
        let tilts = triple(|corner| Mat3::outer(slopes[corner], normal));
        let springs = triple(|side| {
            let (now, then) = (self.tangents[side], self.earlier_tangents[side]);
            let cosine = now.dot(&then);
            let swing = (now * (2.0 + cosine) + then) / (1.0 + cosine);
            let spring = Mat3::outer(conormals[side], normal) - Mat3::outer(self.binormal(side), swing);
            (spring + spring.transpose()) * (0.5 * weights[side] * self.inverse_lengths[side].powi(2))
        });
        for side in 0..3 {
            let [start, end] = SIDE_ENDS[side];
            let across = tilts[end] * shears[start] + tilts[start].transpose() * shears[end] - springs[side];
            visit(start, end, across);
            visit(end, start, across.transpose());
            visit(
                side,
                side,
                (tilts[side] + tilts[side].transpose()) * shears[side] + springs[start] + springs[end],
            );
        }
    }
}
