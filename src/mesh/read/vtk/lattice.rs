//! The points and cells of structured grids, in which x runs fastest.

use super::cells::{PIXEL, POLY_LINE, VOXEL};
use crate::error::Result;
use crate::machine::require_memory;
use crate::math::Vec3;
use crate::mesh::MAX_ELEMENTS;
use crate::mesh::read::source::TOO_MANY_ELEMENTS;
use crate::mesh::read::{Cursor, Scalar};

/// A few bytes can ask for a grid of any size, and the fuzzer would spend its time on those.
const MOST_TETS: usize = if cfg!(fuzzing) { 10_000 } else { MAX_ELEMENTS };

/// A voxel's point, its nodes before the split, and its six tetrahedra after it, with room for lists to grow.
const BYTES_OF_CELL: f64 = 320.0;

/// The number of points along each axis.
#[derive(Clone, Copy)]
pub struct Lattice(pub [usize; 3]);

impl Lattice {
    pub fn new(points: [i64; 3]) -> Result<Self, String> {
        if points.iter().any(|&count| count < 1) {
            return Err("a grid needs at least one point along each axis".to_owned());
        }
        let cells: f64 = points.iter().map(|&count| (count - 1).max(1) as f64).product();
        if 6.0 * cells > MOST_TETS as f64 {
            return Err(TOO_MANY_ELEMENTS.to_owned());
        }
        require_memory(BYTES_OF_CELL * cells).map_err(|shortage| format!("the grid {shortage}"))?;
        Ok(Self(points.map(|count| count as usize)))
    }

    pub fn point_count(self) -> usize {
        self.0.iter().product()
    }

    pub fn cell_count(self) -> usize {
        self.0.iter().map(|&count| (count - 1).max(1)).product()
    }

    fn indices([nx, ny, nz]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
        (0..nx * ny * nz).map(move |place| [place % nx, place / nx % ny, place / (nx * ny)])
    }

    pub fn points(self, point: impl Fn([usize; 3]) -> Vec3) -> impl Iterator<Item = Vec3> {
        Self::indices(self.0).map(point)
    }

    /// Calls `visit` with the type and the nodes of each cell.
    pub fn visit_cells(self, mut visit: impl FnMut(i64, &mut [u32]) -> Result<()>) -> Result<()> {
        let strides = [1, self.0[0], self.0[0] * self.0[1]];
        let mut offsets = vec![0];
        for axis in (0..3).filter(|&axis| self.0[axis] > 1) {
            offsets.extend(offsets.clone().into_iter().map(|offset| offset + strides[axis]));
        }
        let cell_type = match offsets.len() {
            8 => VOXEL,
            4 => PIXEL,
            _ => POLY_LINE,
        };
        let mut nodes = Vec::new();
        Self::indices(self.0.map(|count| (count - 1).max(1))).try_for_each(|index| {
            let first: usize = (0..3).map(|axis| index[axis] * strides[axis]).sum();
            nodes.clear();
            nodes.extend(offsets.iter().map(|offset| (first + offset) as u32));
            visit(cell_type, &mut nodes)
        })
    }
}

/// The `count` coordinates of a rectilinear grid along one axis.
pub fn ticks(cursor: &mut Cursor, count: usize, scalar: Scalar) -> Result<Vec<f64>> {
    let mut tick = || cursor.real(scalar).and_then(|tick| cursor.finite(Vec3::new(tick, 0.0, 0.0)));
    (0..count).map(|_| tick().map(|point| point.x)).collect()
}
