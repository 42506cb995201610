//! A mesh file's cells without repeats or unused nodes, in the file's own order, and their measures.

use super::{Cells, Curving, Group, Simplex, Source, edge_lengths, edge_matrix};
use crate::error::Result;
use crate::linalg::connected_components;
use crate::math::Vec3;
use rayon::slice::ParallelSliceMut;
use std::collections::HashMap;

/// Vertices are welded if they round to one point on a grid of this fraction of the mesh's size.
const WELD: f64 = 1e-6;

pub struct Tidy {
    /// Positively oriented tetrahedra, or else triangles.
    pub cells: Cells,
    pub groups: Vec<TidyGroup>,
    /// The place in the file of each tetrahedron.
    pub origins: Vec<u32>,
    pub inverted: usize,
    pub repeated: usize,
    pub unused_nodes: usize,
}

pub struct TidyGroup {
    pub name: String,
    pub nodes: Vec<u32>,
    pub tets: Vec<u32>,
    /// The lines and triangles of a solid's group, if they have all its corners.
    pub cells: Vec<Simplex>,
}

/// For each cell, the first one that has the same nodes.
pub(super) fn firsts<const N: usize>(cells: &[[u32; N]]) -> Vec<u32> {
    let mut keyed: Vec<([u32; N], u32)> = cells.iter().copied().zip(0..).collect();
    crate::math::parallel::for_each_run(&mut keyed, 1 << 14, &|_, run| {
        run.iter_mut().for_each(|(nodes, _)| nodes.sort_unstable())
    });
    keyed.par_sort_unstable();
    let mut firsts = vec![0; cells.len()];
    for same in keyed.chunk_by(|a, b| a.0 == b.0) {
        same.iter().for_each(|&(_, cell)| firsts[cell as usize] = same[0].1);
    }
    firsts
}

/// The tetrahedra that repeat no earlier one.
pub(super) fn originals(tets: &[[u32; 4]]) -> Vec<u32> {
    (0..).zip(firsts(tets)).filter(|(tet, first)| tet == first).map(|(tet, _)| tet).collect()
}

impl Tidy {
    /// The corners alone. It fails for a tetrahedron that cannot be simulated.
    pub fn new(source: &Source) -> Result<Self> {
        source.mesh.first_sliver().map_err(|flaw| source.error(flaw))?;
        Ok(Self::of_sound(source, None))
    }

    /// With ten nodes to each tetrahedron.
    pub fn curved(curving: &Curving) -> Self {
        Self::of_sound(curving.source, Some(curving))
    }

    fn of_sound(source: &Source, curving: Option<&Curving>) -> Self {
        let raw = &source.mesh;
        let firsts = if raw.tets.is_empty() { firsts(&source.triangles) } else { firsts(&raw.tets) };
        let origins: Vec<u32> =
            (0..).zip(&firsts).filter(|(cell, first)| cell == *first).map(|(cell, _)| cell).collect();
        let (mut cells, mut inverted) = (Cells { points: raw.points.clone(), ..Cells::default() }, 0);
        for &origin in &origins {
            match raw.tets.get(origin as usize) {
                None => cells.triangles.push(source.triangles[origin as usize]),
                Some(&[a, b, c, d]) if edge_matrix(&raw.points, [a, b, c, d]).determinant() < 0.0 => {
                    cells.tets.push([a, b, d, c]);
                    inverted += 1;
                }
                Some(&tet) => cells.tets.push(tet),
            }
        }
        if let Some(curving) = curving {
            cells = curving.cells();
        }
        let numbers = cells.drop_unused();
        let mut is_corner = vec![false; cells.points.len()];
        if !source.groups.is_empty() {
            for &corner in cells.tets.as_flattened() {
                is_corner[corner as usize] = true;
            }
        }
        let tidy_group = |(name, group): (&String, &Group)| {
            let mut tets: Vec<u32> = group
                .tets
                .iter()
                .map(|&tet| origins.partition_point(|&origin| origin < firsts[tet as usize]) as u32)
                .collect();
            tets.sort_unstable();
            tets.dedup();
            let nodes: Vec<u32> =
                source.nodes_of(group).into_iter().filter_map(|node| numbers[node as usize]).collect();
            let cells = if raw.tets.is_empty() {
                Vec::new()
            } else {
                lower_cells(group, &nodes, &numbers, &is_corner)
            };
            TidyGroup { name: name.clone(), nodes, tets, cells }
        };
        Self {
            groups: source.groups.iter().map(tidy_group).filter(|group| !group.nodes.is_empty()).collect(),
            inverted,
            repeated: firsts.len() - origins.len(),
            unused_nodes: numbers.len() - cells.points.len(),
            cells,
            origins,
        }
    }
}

/// [`TidyGroup::cells`], by the new `numbers`. The group has these `nodes`.
fn lower_cells(group: &Group, nodes: &[u32], numbers: &[Option<u32>], is_corner: &[bool]) -> Vec<Simplex> {
    let place = |corner: u32| nodes.binary_search(&numbers[corner as usize]?).ok();
    let mut is_covered = vec![false; nodes.len()];
    let mut cells = Vec::new();
    for cell in group.cells.iter().filter(|cell| cell.dimension() < 3) {
        if cell.corners().all(|corner| place(corner).is_some()) {
            for place in cell.corners().filter_map(place) {
                is_covered[place] = true;
            }
            cells.push(Simplex::new(cell.corners().filter_map(|corner| numbers[corner as usize])));
        }
    }
    let is_whole =
        nodes.iter().zip(is_covered).all(|(&node, is_covered)| is_covered || !is_corner[node as usize]);
    if is_whole { cells } else { Vec::new() }
}

/// The size of a cell, and how well shaped it is.
pub struct Measures {
    /// The cell's volume or area.
    pub size: f64,
    /// The cell's size over that of the regular cell with the same root-mean-square edge.
    pub quality: f64,
    /// The least altitude, which sets the explicit step.
    pub altitude: f64,
}

impl Cells {
    pub fn measures(&self) -> impl Iterator<Item = Measures> {
        let doubled_area = |[a, b, c]: [u32; 3]| {
            (self.point(b) - self.point(a)).cross(&(self.point(c) - self.point(a))).norm()
        };
        let tets = self.tets.iter().map(move |&tet| {
            let [a, b, c, d] = tet;
            let size = edge_matrix(&self.points, tet).determinant() / 6.0;
            let edge = (edge_lengths(&self.points, tet).iter().map(|length| length * length).sum::<f64>()
                / 6.0)
                .sqrt();
            let face = [[a, b, c], [a, b, d], [a, c, d], [b, c, d]]
                .map(doubled_area)
                .into_iter()
                .fold(0.0, f64::max);
            Measures { size, quality: 72f64.sqrt() * size / edge.powi(3), altitude: 6.0 * size / face }
        });
        tets.chain(self.triangles.iter().map(move |&face| {
            let [a, b, c] = face;
            let (size, squares) = (
                0.5 * doubled_area(face),
                [(a, b), (b, c), (c, a)].map(|(from, to)| (self.point(to) - self.point(from)).norm_squared()),
            );
            let longest = squares.into_iter().fold(0.0, f64::max).sqrt();
            Measures {
                size,
                quality: (48f64.sqrt() * size / squares.iter().sum::<f64>()).max(0.0),
                altitude: (2.0 * size / longest).max(0.0),
            }
        }))
    }

    fn point(&self, node: u32) -> Vec3 {
        self.points[node as usize]
    }

    /// The number of parts that share no node.
    pub fn components(&self) -> usize {
        connected_components(self.points.len(), self.all()).len()
    }

    /// For each vertex, the first that stands in the same place.
    pub(super) fn joined(&self) -> Vec<u32> {
        let (low, high) = super::bounds(&self.points);
        let (cell, mut grid) = (WELD * (high - low).amax(), HashMap::new());
        let place = |point: &Vec3| ((point - low) / cell).map(|cells| cells.round() as i64);
        (0..).zip(&self.points).map(|(node, point)| *grid.entry(place(point)).or_insert(node)).collect()
    }

    /// The triangles with the vertices that stand in one place joined, as a cloth needs them.
    pub fn welded(&self) -> Self {
        let joined = self.joined();
        let triangles = self
            .triangles
            .iter()
            .map(|face| face.map(|node| joined[node as usize]))
            .filter(|[a, b, c]| a != b && b != c && c != a);
        let mut welded =
            Self { points: self.points.clone(), triangles: triangles.collect(), ..Self::default() };
        welded.drop_unused();
        welded
    }
}
