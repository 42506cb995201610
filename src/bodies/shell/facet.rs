//! The triangles of a shell's mid-surface, at rest and as they have moved.
//!
//! Side i of a triangle lies opposite its corner i, and runs from the corner after that to the next.

use super::run::FacetRun;
use crate::linalg::Slabs;
use crate::math::{Mat3, Real, Vec3, at_node, triple};

/// The corners at which each side starts and ends.
pub const SIDE_ENDS: [[usize; 2]; 3] = [[1, 2], [2, 0], [0, 1]];

pub struct MidSurface {
    pub facets: Vec<ShellFacet>,
    pub slabs: Slabs,
}

/// A triangle at rest.
pub struct ShellFacet {
    pub corners: [u32; 3],
    pub sides: [Vec3; 3],
    pub area: f64,
    /// The gradient of each corner's shape function, in the frame of the plane laws. Its x is along the first side.
    pub slopes: [[f64; 2]; 3],
}

/// Along each side: the value at its end less that at its start.
#[inline(always)]
pub fn differences(values: [Vec3; 3]) -> [Vec3; 3] {
    [values[2] - values[1], values[0] - values[2], values[1] - values[0]]
}

/// From the gradients of three measures, each by its own side: those by each corner, in rows.
#[inline(always)]
pub fn at_corners<T: Real>(by_sides: Mat3<T>) -> [Mat3<T>; 3] {
    let (Mat3(forth), Mat3(back)) = (by_sides, -by_sides);
    let none = [forth[0][0].constant(0.0); 3];
    [Mat3([none, forth[1], back[2]]), Mat3([back[0], none, forth[2]]), Mat3([forth[0], back[1], none])]
}

impl MidSurface {
    /// The sides of each triangle of `run` at rest, in rows, and what `displacement` adds to them.
    #[inline(always)]
    pub fn sides<R: FacetRun>(&self, run: R, displacement: &[f64]) -> [Mat3<R::Number>; 2] {
        [
            run.matrix(
                #[inline(always)]
                |facet| Mat3::of_rows(self.facets[facet].sides),
            ),
            run.matrix(
                #[inline(always)]
                |facet| Mat3::of_rows(self.facets[facet].changes(displacement)),
            ),
        ]
    }
}

impl ShellFacet {
    pub fn new(corners: [u32; 3], rest: &[Vec3]) -> Self {
        let sides = differences(corners.map(|node| rest[node as usize]));
        let doubled_area = sides[0].cross(&sides[1]).norm();
        let mut facet = Self { corners, sides, area: 0.5 * doubled_area, slopes: Default::default() };
        let [x, y, _] = facet.axes();
        facet.slopes = sides.map(|side| [-side.dot(&y) / doubled_area, side.dot(&x) / doubled_area]);
        facet
    }

    /// The x and y of its frame, and its normal.
    pub fn axes(&self) -> [Vec3; 3] {
        let (x, normal) = (self.sides[0].normalize(), self.normal());
        [x, normal.cross(&x), normal]
    }

    pub fn normal(&self) -> Vec3 {
        self.sides[0].cross(&self.sides[1]) / (2.0 * self.area)
    }

    /// What `displacement` adds to each side.
    #[inline(always)]
    pub fn changes(&self, displacement: &[f64]) -> [Vec3; 3] {
        differences(triple(
            #[inline(always)]
            |corner| at_node(displacement, self.corners[corner] as usize),
        ))
    }

    #[inline(always)]
    pub fn moved_sides(&self, changes: &[Vec3; 3]) -> [Vec3; 3] {
        triple(|side| self.sides[side] + changes[side])
    }

    /// The two columns of F, which takes its frame at rest to space.
    #[inline(always)]
    pub fn deformation(&self, displacement: &[f64]) -> [Vec3; 2] {
        let [_, back, forth] = self.moved_sides(&self.changes(displacement));
        let column = |axis: usize| forth * self.slopes[1][axis] - back * self.slopes[2][axis];
        [column(0), column(1)]
    }

    /// The matrix whose column i is the strain `factor(i)` sym(∇Nⱼ ⊗ ∇Nₖ), for the `corners(i)` j and k.
    pub fn dyads(&self, corners: impl Fn(usize) -> [usize; 2], factor: impl Fn(usize) -> f64) -> Mat3<f64> {
        Mat3::of_rows(triple(|side| {
            let [a, b] = corners(side).map(|corner| self.slopes[corner]);
            Vec3::new(a[0] * b[0], a[1] * b[1], a[0] * b[1] + a[1] * b[0]) * factor(side)
        }))
        .transpose()
    }
}
