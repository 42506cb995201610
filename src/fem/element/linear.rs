//! The four-node tetrahedron, whose strain is constant.

use super::{Element, QuadraturePoint};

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

    #[inline(always)]
    fn shape_gradients(_place: [f64; 3]) -> [[f64; 3]; 4] {
        [[-1.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]
    }

    fn consistent_mass(a: usize, b: usize) -> f64 {
        if a == b { 0.1 } else { 0.05 }
    }
}
