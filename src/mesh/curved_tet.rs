//! The geometry of one ten-node tetrahedron.
//!
//! In barycentric coordinates λ it is X(λ) = Σ λᵢ Xᵢ + 4 Σ λᵢ λⱼ bᵢⱼ, where the bulge bᵢⱼ runs from the middle of
//! the straight edge to the edge's node.

use super::TET_EDGES;
use crate::math::Vec3;
use nalgebra::Matrix3;

/// An element is unsound where its Jacobian falls below this fraction of its mean.
const LEAST_JACOBIAN: f64 = 0.01;
/// A Jacobian below this fraction of the cube of the element's size is lost in round-off.
const ROUND_OFF: f64 = 1e-12;
/// The bound on the Jacobian is sharpened by splitting the element up to so many times.
const MOST_SPLITS: u32 = 3;

/// The corners of a part of a tetrahedron. Each is midway between two of the whole's, or is one of them twice.
pub type Child = [[usize; 2]; 4];

/// The eight parts around the diagonal from edge 02 to edge 13 (Bey 1995, "Tetrahedral grid refinement"). In this order
/// of their corners, a box of Kuhn tetrahedra splits into the box with twice the cells.
const CHILDREN: [Child; 8] = [
    [[0, 0], [0, 1], [0, 2], [0, 3]],
    [[0, 1], [1, 1], [1, 2], [1, 3]],
    [[0, 2], [1, 2], [2, 2], [2, 3]],
    [[0, 3], [1, 3], [2, 3], [3, 3]],
    [[0, 1], [0, 2], [0, 3], [1, 3]],
    [[0, 1], [0, 2], [1, 2], [1, 3]],
    [[0, 2], [0, 3], [1, 3], [2, 3]],
    [[0, 2], [1, 2], [1, 3], [2, 3]],
];

/// The orders of the corners that make each of the three inner diagonals that of [`CHILDREN`].
const DIAGONALS: [[usize; 4]; 3] = [[0, 1, 2, 3], [0, 1, 3, 2], [0, 2, 1, 3]];

/// A diagonal must be shorter by more than round-off, so that placing a mesh does not change how it splits.
const SHORTER: f64 = 1.0 - 1e-6;

/// The place in [`TET_EDGES`] of the edge between two different corners.
pub fn edge_between(a: usize, b: usize) -> usize {
    [[0, 0, 2, 3], [0, 0, 1, 4], [2, 1, 0, 5], [3, 4, 5, 0]][a][b]
}

#[derive(Clone, Copy)]
pub struct CurvedTet {
    pub corners: [Vec3; 4],
    /// In the order of [`TET_EDGES`].
    pub bulges: [Vec3; 6],
}

impl CurvedTet {
    /// `node` gives the position of the node on each edge, or none for a straight one.
    pub fn new(corners: [Vec3; 4], node: impl Fn(usize) -> Option<Vec3>) -> Self {
        let bulges = std::array::from_fn(|edge| {
            let [a, b] = TET_EDGES[edge];
            node(edge).map_or(Vec3::zeros(), |position| position - 0.5 * (corners[a] + corners[b]))
        });
        Self { corners, bulges }
    }

    pub fn is_straight(&self) -> bool {
        self.bulges == [Vec3::zeros(); 6]
    }

    /// The node between two corners, or the corner itself if they are the same.
    pub fn node(&self, [a, b]: [usize; 2]) -> Vec3 {
        if a == b {
            return self.corners[a];
        }
        0.5 * (self.corners[a] + self.corners[b]) + self.bulges[edge_between(a, b)]
    }

    /// ∂X/∂ξ at each corner. It is linear between them.
    pub fn jacobians(&self) -> [Matrix3<f64>; 4] {
        std::array::from_fn(|at| {
            let bulge = |to: usize| if to == at { Vec3::zeros() } else { self.bulges[edge_between(at, to)] };
            let column = |to: usize| self.corners[to] - self.corners[0] + 4.0 * (bulge(to) - bulge(0));
            Matrix3::from_columns(&[column(1), column(2), column(3)])
        })
    }

    /// It is negative for the other orientation.
    pub fn volume(&self) -> f64 {
        mean(&bezier_coefficients(&self.jacobians())) / 6.0
    }

    /// The signed volume with straight edges.
    pub fn straight_volume(&self) -> f64 {
        let [a, b, c, d] = self.corners;
        (b - a).dot(&(c - a).cross(&(d - a))) / 6.0
    }

    /// A lower bound on the Jacobian times `orientation`, which is ±1.
    pub fn jacobian_bound(&self, orientation: f64) -> f64 {
        let coefficients = bezier_coefficients(&self.jacobians());
        coefficients.into_iter().map(|value| orientation * value).fold(f64::INFINITY, f64::min)
    }

    /// Whether the Jacobian has the sign of `orientation` everywhere, and is nowhere near zero.
    pub fn is_sound(&self, orientation: f64) -> bool {
        let jacobians = self.jacobians();
        let coefficients = bezier_coefficients(&jacobians);
        let size = jacobians.iter().map(Matrix3::amax).fold(0.0, f64::max);
        let floor = (LEAST_JACOBIAN * mean(&coefficients).abs()).max(ROUND_OFF * size.powi(3));
        coefficients.iter().all(|value| orientation * value > floor)
            || stays_above(&jacobians, orientation, floor, MOST_SPLITS)
    }

    /// Whether the linear elements that so many `splits` make of a sound element are all the right way out.
    pub fn has_sound_linear_parts(&self, splits: u32) -> bool {
        match splits {
            _ if self.is_straight() => true,
            0 => self.straight_volume() / self.volume() > LEAST_JACOBIAN,
            _ => self.children().iter().all(|child| self.child(child).has_sound_linear_parts(splits - 1)),
        }
    }

    /// Its eight parts around the shortest inner diagonal, which keeps their quality however often they are split
    /// (Zhang 1995). They are of either orientation.
    pub fn children(&self) -> [Child; 8] {
        let length = |[a, b, c, d]: [usize; 4]| (self.node([a, c]) - self.node([b, d])).norm();
        let mut order = DIAGONALS[0];
        for &other in &DIAGONALS[1..] {
            if length(other) < SHORTER * length(order) {
                order = other;
            }
        }
        CHILDREN.map(|child| child.map(|[a, b]| [order[a], order[b]]))
    }

    /// The part has just the shape that it had within the whole. Its edge from λ to λ + δ bulges by −Σ δᵢ δⱼ bᵢⱼ.
    pub fn child(&self, child: &Child) -> Self {
        let bulge = |[from, to]: [usize; 2]| {
            let mut step = [0.0; 4];
            for end in 0..2 {
                step[child[to][end]] += 0.5;
                step[child[from][end]] -= 0.5;
            }
            TET_EDGES.iter().zip(&self.bulges).map(|(&[i, j], bulge)| -step[i] * step[j] * bulge).sum()
        };
        Self { corners: child.map(|between| self.node(between)), bulges: TET_EDGES.map(bulge) }
    }
}

fn mean(coefficients: &[f64; 20]) -> f64 {
    coefficients.iter().sum::<f64>() / 20.0
}

/// The determinant of the Jacobian is a cubic in λ. Its coefficients in the Bernstein basis bound it, and have its mean.
fn bezier_coefficients(jacobians: &[Matrix3<f64>; 4]) -> [f64; 20] {
    let crosses: [[Vec3; 4]; 4] = std::array::from_fn(|j| {
        std::array::from_fn(|k| jacobians[j].column(1).cross(&jacobians[k].column(2)))
    });
    let mixed = |i: usize, j: usize, k: usize| jacobians[i].column(0).dot(&(crosses[j][k] + crosses[k][j]));
    let mut coefficients = [0.0; 20];
    let mut next = 0;
    for i in 0..4 {
        for j in i..4 {
            for k in j..4 {
                coefficients[next] = (mixed(i, j, k) + mixed(j, k, i) + mixed(k, i, j)) / 6.0;
                next += 1;
            }
        }
    }
    coefficients
}

/// Whether the determinant times `orientation` can be shown to exceed `floor` throughout, by bounding it on ever smaller
/// parts (Johnen, Remacle and Geuzaine 2013, "Geometrical validity of curvilinear finite elements").
fn stays_above(jacobians: &[Matrix3<f64>; 4], orientation: f64, floor: f64, splits: u32) -> bool {
    let is_above = |value: f64| orientation * value > floor;
    if bezier_coefficients(jacobians).into_iter().all(is_above) {
        return true;
    }
    let part = |child: &Child| child.map(|[a, b]| 0.5 * (jacobians[a] + jacobians[b]));
    splits > 0
        && jacobians.iter().map(Matrix3::determinant).all(is_above)
        && CHILDREN.iter().all(|child| stays_above(&part(child), orientation, floor, splits - 1))
}
