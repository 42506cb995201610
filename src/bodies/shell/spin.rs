//! The angle ψ by which a triangle has spun about each of its sides.
//!
//! It is measured from a normal that is carried along with the side by parallel transport in time, as the reference
//! frame of a discrete elastic rod is. That transport depends on the side alone. So the two triangles at an edge agree on
//! it, and the difference of their angles is the change of the dihedral angle, whatever the path.

use super::facet::{SIDE_ENDS, at_corners};
use super::run::{FacetRun, plus, times};
use crate::math::{Mat3, Real, Vec3, atan2, cross, dot, triple};

/// A triangle at the end of the latest step. All zeros stand for the triangle at rest.
#[derive(Clone, Copy)]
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
        let &[first, second, spins] =
            history.as_chunks::<3>().0.as_chunks::<3>().0.get(facet).unwrap_or(&[[0.0; 3]; 3]);
        let (first, second) = (Vec3::from(first), Vec3::from(second));
        Self { changes: [first, second, -(first + second)], spins: spins.into() }
    }

    pub fn write(&self, history: &mut [[f64; 3]; 3]) {
        *history = [self.changes[0].into(), self.changes[1].into(), self.spins.into()];
    }
}

/// A triangle as it has moved. Its matrices have a row for each side.
pub struct SpunFacet<T> {
    pub sides: Mat3<T>,
    /// ψ, about each side's own direction.
    pub spins: [T; 3],
    inverse_lengths: [T; 3],
    tangents: Mat3<T>,
    /// The tangents t̄ at the end of the latest step.
    earlier_tangents: Mat3<T>,
    /// The normal, times twice the area.
    area_vector: [T; 3],
}

/// One over the length of each row, and the rows at unit length.
#[inline(always)]
fn normalized<T: Real>(Mat3(rows): Mat3<T>) -> ([T; 3], Mat3<T>) {
    let inverses = triple(
        #[inline(always)]
        |row| dot(rows[row], rows[row]).sqrt().recip(),
    );
    (
        inverses,
        Mat3(triple(
            #[inline(always)]
            |row| times(rows[row], inverses[row]),
        )),
    )
}

impl<T: Real> SpunFacet<T> {
    /// With the normals n̄ and n then and now, tan (ψ − ψ̄) = (t̄ + t) · (n̄ × n) / ((n̄ · n)(1 + t̄ · t) − (t · n̄)(t̄ · n)).
    /// The cross product is taken from the displacements, so a small turn keeps its digits.
    #[inline(always)]
    pub fn new<R: FacetRun<Number = T>>(run: R, [rest, changes]: [Mat3<T>; 2], history: &[f64]) -> Self {
        let committed = run.matrix(
            #[inline(always)]
            |facet| Mat3::of_rows(CommittedFacet::read(history, facet).changes),
        );
        let committed_spins = run.vector(
            #[inline(always)]
            |facet| CommittedFacet::read(history, facet).spins,
        );
        let (sides, earlier, since) = (rest + changes, rest + committed, changes - committed);
        let earlier_vector = cross(earlier.0[0], earlier.0[1]);
        let growth = plus(cross(since.0[0], sides.0[1]), cross(earlier.0[0], since.0[1]));
        let area_vector = plus(earlier_vector, growth);
        let (sine, cosine) = (cross(earlier_vector, growth), dot(earlier_vector, area_vector));
        let ((inverse_lengths, tangents), (_, earlier_tangents)) = (normalized(sides), normalized(earlier));
        let spins = triple(
            #[inline(always)]
            |side| {
                let (now, then) = (tangents.0[side], earlier_tangents.0[side]);
                let along =
                    cosine * (dot(now, then) + 1.0) - dot(now, earlier_vector) * dot(then, area_vector);
                committed_spins[side] + atan2(dot(plus(now, then), sine), along)
            },
        );
        Self { sides, spins, inverse_lengths, tangents, earlier_tangents, area_vector }
    }

    /// b / l, where b = t̄ × t / (1 + t̄ · t). As a side swings by dt, its transported normal spins by −b · dt.
    #[inline(always)]
    fn swing(&self, side: usize) -> [T; 3] {
        let (now, then) = (self.tangents.0[side], self.earlier_tangents.0[side]);
        times(cross(then, now), self.inverse_lengths[side] / (dot(then, now) + 1.0))
    }

    /// At each corner: ∂ψ/∂x of each side, in a row.
    #[inline(always)]
    pub fn gradients(&self) -> [Mat3<T>; 3] {
        let normal = times(self.area_vector, dot(self.area_vector, self.area_vector).recip());
        let swings = at_corners(Mat3(triple(
            #[inline(always)]
            |side| self.swing(side),
        )));
        triple(
            #[inline(always)]
            |corner| {
                let levers = self.tangents.apply(self.sides.0[corner]);
                Mat3::from_fn(
                    #[inline(always)]
                    |side, axis| levers[side].times_plus(normal[axis], swings[corner].0[side][axis]),
                )
            },
        )
    }
}

impl SpunFacet<f64> {
    /// Calls `visit` with the blocks of Σ `weights`ᵢ ∇²ψᵢ, by corner.
    ///
    /// With the outward conormal m = t × n, the block of the corners j and k is (m · ∇Nⱼ) ∇Nₖ nᵀ + (m · ∇Nₖ) n ∇Nⱼᵀ. The
    /// side adds a spring between its ends, of sym(m nᵀ − b ((2 + t̄ · t) t + t̄)ᵀ / (1 + t̄ · t)) / l².
    #[inline(always)]
    pub fn hessian(&self, weights: Vec3, mut visit: impl FnMut(usize, usize, Mat3<f64>)) {
        let inverse_area = Vec3::from(self.area_vector).norm().recip();
        let normal = Vec3::from(self.area_vector) * inverse_area;
        let slopes = triple(|corner| normal.cross(&self.sides.row(corner)) * inverse_area);
        let conormals = triple(|side| self.tangents.row(side).cross(&normal));
        let moment = Mat3::of_rows(conormals).transposed_times(weights);
        let shears = triple(|corner| moment.dot(&slopes[corner]));
        let tilts = triple(|corner| Mat3::outer(slopes[corner], normal));
        let springs = triple(|side| {
            let (now, then) = (self.tangents.row(side), self.earlier_tangents.row(side));
            let (cosine, inverse_length) = (now.dot(&then), self.inverse_lengths[side]);
            let lengthening = (now * (2.0 + cosine) + then) / (1.0 + cosine);
            let spring = Mat3::outer(conormals[side] * inverse_length, normal)
                - Mat3::outer(self.swing(side).into(), lengthening);
            (spring + spring.transpose()) * (0.5 * weights[side] * inverse_length)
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
