//! Boxes of Kuhn tetrahedra.

use super::RawMesh;
use crate::math::Vec3;

/// The orders in which a path along a cell's edges can take the three axes.
const AXIS_ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

impl RawMesh {
    /// A box with a corner at the origin and six elements around the main diagonal of each cell.
    /// Nodes are numbered with z varying fastest, then y, then x.
    pub fn kuhn_box(size: [f64; 3], cells: [u32; 3]) -> Self {
        let strides = [(cells[1] + 1) * (cells[2] + 1), cells[2] + 1, 1];
        let mut mesh = Self::default();
        for node in 0..strides[0] * (cells[0] + 1) {
            let index = [0, 1, 2].map(|axis| node / strides[axis] % (cells[axis] + 1));
            mesh.points.push(Vec3::from_fn(|axis, _| {
                size[axis] * (f64::from(index[axis]) / f64::from(cells[axis]))
            }));
            if (0..3).all(|axis| index[axis] < cells[axis]) {
                mesh.tets.extend(AXIS_ORDERS.map(|order| {
                    let [a, b, c] = order.map(|axis| strides[axis]);
                    [node, node + a, node + a + b, node + a + b + c]
                }));
            }
        }
        mesh
    }
}
