//! The boundary of a mesh, and how much of the mesh is close to it.

use super::TetMesh;

/// The faces of a positively oriented element, counter-clockwise from outside.
const FACES: [[usize; 3]; 4] = [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]];

/// The faces that belong to one element only, facing outward.
pub fn boundary(tets: &[[u32; 4]]) -> Vec<[u32; 3]> {
    let sorted = |&[a, b, c]: &[u32; 3]| (a.min(b).min(c), a.max(b).max(c), a ^ b ^ c);
    let mut faces: Vec<[u32; 3]> =
        tets.iter().flat_map(|tet| FACES.map(|face| face.map(|corner| tet[corner]))).collect();
    faces.sort_unstable_by_key(sorted);
    faces
        .chunk_by(|a, b| sorted(a) == sorted(b))
        .filter(|copies| copies.len() == 1)
        .map(|copies| copies[0])
        .collect()
}

impl TetMesh {
    pub fn boundary(&self) -> Vec<[u32; 3]> {
        boundary(&self.tets)
    }

    /// The fraction of the elements that lie in parts only an element or two thick.
    ///
    /// A part three elements thick has a core of elements that do not touch `boundary`. Elements
    /// more than two layers from any such core count as thin.
    pub fn thin_fraction(&self, boundary: &[[u32; 3]]) -> f64 {
        let mut interior = vec![true; self.points.len()];
        boundary.as_flattened().iter().for_each(|&node| interior[node as usize] = false);
        let mut thick: Vec<bool> =
            self.tets.iter().map(|tet| tet.iter().all(|&node| interior[node as usize])).collect();
        for _ in 0..2 {
            let mut reached = vec![false; self.points.len()];
            let thick_tets = self.tets.iter().zip(&thick).filter(|(_, thick)| **thick);
            thick_tets.flat_map(|(tet, _)| tet).for_each(|&node| reached[node as usize] = true);
            thick = self.tets.iter().map(|tet| tet.iter().any(|&node| reached[node as usize])).collect();
        }
        thick.iter().filter(|thick| !**thick).count() as f64 / self.tets.len() as f64
    }
}

#[cfg(test)]
mod tests {
    use crate::mesh::RawMesh;

    #[test]
    fn the_boundary_of_a_box_faces_outward_and_encloses_its_volume() {
        let (mesh, _) = RawMesh::kuhn_box([1.0, 2.0, 3.0], [2, 3, 4]).clean().unwrap();
        let boundary = mesh.boundary();
        assert_eq!(boundary.len(), 4 * (2 * 3 + 3 * 4 + 4 * 2));
        let corners = boundary.iter().map(|face| face.map(|node| mesh.points[node as usize]));
        let volume: f64 = corners.map(|[a, b, c]| a.dot(&b.cross(&c)) / 6.0).sum();
        assert!((volume - 6.0).abs() < 1e-12);
    }

    #[test]
    fn two_cells_are_thin_and_three_are_not() {
        let fraction = |cells| {
            let (mesh, _) = RawMesh::kuhn_box([1.0; 3], cells).clean().unwrap();
            mesh.thin_fraction(&mesh.boundary())
        };
        assert_eq!(fraction([16, 2, 16]), 1.0);
        assert!(fraction([10, 3, 3]) < 0.01);
    }
}
