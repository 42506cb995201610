//! The ten-node tetrahedron, whose strain is linear. Its nodes are in the order of VTK and Abaqus.

use super::{Element, QuadraturePoint};
use crate::math::{Real, triple};
use crate::mesh::TET_EDGES;

/// The barycentric coordinates of the four-point rule, which is exact to degree 2: (5 + 3√5) / 20 and (5 − √5) / 20.
const NEAR: f64 = 0.585_410_196_624_968_5;
const FAR: f64 = 0.138_196_601_125_010_5;

/// Hinton, Rock and Zienkiewicz's lumping: the diagonal of the consistent matrix, scaled to the whole mass.
/// The sums of its rows would be negative at the corners.
const CORNER_MASS: f64 = 1.0 / 36.0;
const EDGE_MASS: f64 = 4.0 / 27.0;

/// The node between each two corners, and each corner itself on the diagonal.
const BETWEEN: [[usize; 4]; 4] = [[0, 4, 6, 7], [4, 1, 5, 8], [6, 5, 2, 9], [7, 8, 9, 3]];

pub struct QuadraticTetrahedron;

impl Element for QuadraticTetrahedron {
    const MID_EDGE_NODES: &[[usize; 2]] = &TET_EDGES;
    /// Point q is the one nearest to corner q.
    const QUADRATURE: &[QuadraturePoint] = &[
        QuadraturePoint { place: [FAR, FAR, FAR], weight: 0.25 },
        QuadraturePoint { place: [NEAR, FAR, FAR], weight: 0.25 },
        QuadraturePoint { place: [FAR, NEAR, FAR], weight: 0.25 },
        QuadraturePoint { place: [FAR, FAR, NEAR], weight: 0.25 },
    ];
    const LUMPED_MASS: &[f64] = &[
        CORNER_MASS,
        CORNER_MASS,
        CORNER_MASS,
        CORNER_MASS,
        EDGE_MASS,
        EDGE_MASS,
        EDGE_MASS,
        EDGE_MASS,
        EDGE_MASS,
        EDGE_MASS,
    ];

    type Nodal<T: Copy> = [T; 10];

    #[inline(always)]
    fn for_nodes<T: Copy>(entry: impl Fn(usize) -> T) -> [T; 10] {
        [entry(0), entry(1), entry(2), entry(3), entry(4), entry(5), entry(6), entry(7), entry(8), entry(9)]
    }

    fn shape_values([x, y, z]: [f64; 3]) -> [f64; 10] {
        let barycentric = [1.0 - x - y - z, x, y, z];
        Self::for_nodes(|node| match node.checked_sub(4).map(|edge| TET_EDGES[edge]) {
            Some([a, b]) => 4.0 * barycentric[a] * barycentric[b],
            None => barycentric[node] * (2.0 * barycentric[node] - 1.0),
        })
    }

    fn shape_gradients([x, y, z]: [f64; 3]) -> [[f64; 3]; 10] {
        // Four times each barycentric coordinate.
        let (w, x, y, z) = (4.0 * (1.0 - x - y - z), 4.0 * x, 4.0 * y, 4.0 * z);
        [
            [1.0 - w; 3],
            [x - 1.0, 0.0, 0.0],
            [0.0, y - 1.0, 0.0],
            [0.0, 0.0, z - 1.0],
            [w - x, -x, -x],
            [y, x, 0.0],
            [-y, w - y, -y],
            [-z, -z, w - z],
            [z, 0.0, x],
            [0.0, z, y],
        ]
    }

    /// By the barycentric coordinate of corner i, the slope at point q is (4b − 1) fᵢ + 4b Σⱼ fᵢⱼ + 4 (a − b) f_iq, where
    /// a is [`NEAR`], b is [`FAR`], and fᵢᵢ is fᵢ. Only the last term differs between the points.
    #[inline(always)]
    fn reference_gradient<T: Real>(point: usize, f: &[T; 10]) -> [T; 3] {
        let edges =
            [(f[5] + f[8]) - (f[6] + f[7]), (f[5] + f[9]) - (f[4] + f[7]), (f[8] + f[9]) - (f[4] + f[6])];
        let [first, others @ ..] = BETWEEN[point];
        triple(
            #[inline(always)]
            |k| {
                let common = f[k + 1] * (4.0 * FAR - 1.0) + edges[k] * (4.0 * FAR);
                (f[others[k]] - f[first]).times_plus(common.constant(4.0 * (NEAR - FAR)), common)
            },
        )
    }

    #[inline(always)]
    fn add_divergence<T: Real>(point: usize, [x, y, z]: [T; 3], sums: &mut [T; 10]) {
        let (corner, edge, own) = (4.0 * FAR - 1.0, 4.0 * FAR, 4.0 * (NEAR - FAR));
        let (xy, xz, yz) = (x + y, x + z, y + z);
        let [first, second, third, fourth] = BETWEEN[point];
        add_scaled(&mut sums[1], x, corner);
        add_scaled(&mut sums[2], y, corner);
        add_scaled(&mut sums[3], z, corner);
        add_scaled(&mut sums[4], yz, -edge);
        add_scaled(&mut sums[5], xy, edge);
        add_scaled(&mut sums[6], xz, -edge);
        add_scaled(&mut sums[7], xy, -edge);
        add_scaled(&mut sums[8], xz, edge);
        add_scaled(&mut sums[9], yz, edge);
        add_scaled(&mut sums[first], xy + z, -own);
        add_scaled(&mut sums[second], x, own);
        add_scaled(&mut sums[third], y, own);
        add_scaled(&mut sums[fourth], z, own);
    }

    fn consistent_mass(a: usize, b: usize) -> f64 {
        let edge = |node: usize| Self::MID_EDGE_NODES[node - 4];
        let entry = match (a.min(b), a.max(b)) {
            (a, b) if a == b => [6.0, 32.0][usize::from(a >= 4)],
            (_, ..4) => 1.0,
            (corner @ ..4, b) => [-6.0, -4.0][usize::from(edge(b).contains(&corner))],
            (a, b) => [8.0, 16.0][usize::from(edge(a).iter().any(|end| edge(b).contains(end)))],
        };
        entry / 420.0
    }
}

#[inline(always)]
fn add_scaled<T: Real>(sum: &mut T, flux: T, slope: f64) {
    *sum = flux.times_plus(flux.constant(slope), *sum);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_sum_over_the_shape_gradients() {
        for (point, QuadraturePoint { place, .. }) in QuadraticTetrahedron::QUADRATURE.iter().enumerate() {
            let slopes = QuadraticTetrahedron::shape_gradients(*place);
            for (node, axis) in (1..10).flat_map(|node| (0..3).map(move |axis| (node, axis))) {
                let (unit, mut sums) =
                    (QuadraticTetrahedron::for_nodes(|other| f64::from(other == node)), [0.0; 10]);
                QuadraticTetrahedron::add_divergence(
                    point,
                    triple(|other| f64::from(other == axis)),
                    &mut sums,
                );
                let gradient = QuadraticTetrahedron::reference_gradient(point, &unit);
                assert!(
                    [gradient[axis], sums[node]]
                        .iter()
                        .all(|found| (found - slopes[node][axis]).abs() < 1e-15)
                );
            }
        }
    }
}
