//! The four-node tetrahedron, whose strain is constant.

use super::{Element, QuadraturePoint};
use crate::math::Real;

pub struct LinearTetrahedron;

impl Element for LinearTetrahedron {
    const MID_EDGE_NODES: &[[usize; 2]] = &[];
    const QUADRATURE: &[QuadraturePoint] = &[QuadraturePoint { place: [0.25; 3], weight: 1.0 }];
    const LUMPED_MASS: &[f64] = &[0.25; 4];

    type Nodal<T: Copy> = [T; 4];

    #[inline(always)]
    fn for_nodes<T: Copy>(entry: impl Fn(usize) -> T) -> [T; 4] {
        [entry(0), entry(1), entry(2), entry(3)]
    }

    fn shape_values([x, y, z]: [f64; 3]) -> [f64; 4] {
        [1.0 - x - y - z, x, y, z]
    }

    fn shape_gradients(_place: [f64; 3]) -> [[f64; 3]; 4] {
        [[-1.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    }

    #[inline(always)]
    fn reference_gradient<T: Real>(_point: usize, values: &[T; 4]) -> [T; 3] {
        [values[1], values[2], values[3]]
    }

    #[inline(always)]
    fn add_divergence<T: Real>(_point: usize, flux: [T; 3], sums: &mut [T; 4]) {
        for (sum, flux) in sums[1..].iter_mut().zip(flux) {
            *sum = *sum + flux;
        }
    }

    fn consistent_mass(a: usize, b: usize) -> f64 {
        if a == b { 0.1 } else { 0.05 }
    }
}
