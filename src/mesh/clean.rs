//! From a mesh as it came to one that can be simulated.

use super::{RawMesh, Simplex, TetMesh, edge_lengths, edge_matrix};
use crate::linalg::Graph;
use std::collections::HashMap;

/// An element of no more than this fatness is flat.
const FLATNESS: f64 = 1e-12;
/// Below this one it is a sliver.
const SLIVER: f64 = 1e-7;

/// Why an element cannot be simulated.
#[derive(Debug, PartialEq)]
pub struct MeshFlaw {
    pub element: usize,
    pub cause: String,
}

/// What cleaning left out, or left in with doubts.
#[derive(Debug, PartialEq)]
pub struct Repairs {
    pub unused_nodes: usize,
    pub repeated_elements: usize,
    /// The first element that is nearly flat.
    pub sliver: Option<usize>,
}

impl RawMesh {
    /// The first element that is nearly flat. It fails at one that cannot be simulated.
    pub fn first_sliver(&self) -> Result<Option<usize>, MeshFlaw> {
        let mut sliver = None;
        for (element, &tet) in self.tets.iter().enumerate() {
            let fatness = self.fatness(tet).map_err(|cause| MeshFlaw { element, cause })?;
            sliver = sliver.or((fatness < SLIVER).then_some(element));
        }
        Ok(sliver)
    }

    pub fn clean(&self) -> Result<(TetMesh, Repairs), MeshFlaw> {
        let sliver = self.first_sliver()?;
        let graph =
            Graph::from_stencils(self.points.len(), |couple| self.tets.iter().for_each(|tet| couple(tet)));
        let mut source_nodes = graph.banded_order();
        source_nodes.retain(|&node| graph.neighbours(node as usize).len() > 1);
        let mut new_numbers = vec![0; self.points.len()];
        for (number, &node) in (0..).zip(&source_nodes) {
            new_numbers[node as usize] = number;
        }
        let points: Vec<_> = source_nodes.iter().map(|&node| self.points[node as usize]).collect();
        let mut tets: Vec<[u32; 4]> =
            self.tets.iter().map(|tet| tet.map(|node| new_numbers[node as usize])).collect();
        tets.iter_mut().for_each(|tet| tet.sort_unstable());
        tets.sort_unstable();
        tets.dedup();
        for tet in &mut tets {
            if edge_matrix(&points, *tet).determinant() < 0.0 {
                tet.swap(2, 3);
            }
        }
        let repairs = Repairs {
            unused_nodes: self.points.len() - points.len(),
            repeated_elements: self.tets.len() - tets.len(),
            sliver,
        };
        let mesh = TetMesh {
            points,
            tets,
            carriers: source_nodes.iter().map(|&node| Simplex::new([node])).collect(),
            source_nodes,
            source_count: self.points.len(),
            mid_edge_nodes: HashMap::new(),
        };
        Ok((mesh, repairs))
    }

    /// 6 · volume over the cube of the longest edge, for an element that can be simulated.
    fn fatness(&self, tet: [u32; 4]) -> Result<f64, String> {
        let count = self.points.len();
        if let Some(node) = tet.iter().find(|&&node| node as usize >= count) {
            return Err(format!("node {node} is out of range: the mesh has {count} nodes, numbered from 0"));
        }
        let longest = edge_lengths(&self.points, tet).into_iter().fold(0.0, f64::max);
        if longest != 0.0 && !(1e-30..1e30).contains(&longest) {
            return Err(format!("the element is {longest:e} m across, outside the range 1e-30 to 1e30"));
        }
        let six_volumes = edge_matrix(&self.points, tet).determinant().abs();
        if six_volumes <= FLATNESS * longest.powi(3) {
            return Err(format!("the element is flat: its corners {tet:?} lie in one plane"));
        }
        Ok(six_volumes / longest.powi(3))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Vec3;

    #[test]
    fn orientation_repeats_and_unused_nodes_leave_the_same_solid() {
        let mut raw = RawMesh::kuhn_box([1.0, 2.0, 3.0], [3, 2, 2]);
        let (expected, _) = raw.clean().unwrap();
        raw.tets.iter_mut().step_by(3).for_each(|tet| tet.swap(0, 1));
        raw.tets.extend_from_within(5..7);
        raw.points.push(Vec3::zeros());
        let (mesh, repairs) = raw.clean().unwrap();
        assert_eq!(repairs, Repairs { unused_nodes: 1, repeated_elements: 2, sliver: None });
        assert_eq!(mesh.tets, expected.tets);
        let volume: f64 =
            mesh.tets.iter().map(|&tet| edge_matrix(&mesh.points, tet).determinant() / 6.0).sum();
        assert!((volume - 6.0).abs() < 1e-12);
    }
}
