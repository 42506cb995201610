//! The boundary of a mesh.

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
}
