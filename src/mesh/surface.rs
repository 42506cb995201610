//! The boundary of a mesh.

use super::tidy::originals;
use super::{TetMesh, edge_matrix};
use crate::linalg::Incidence;
use crate::math::Vec3;

/// The faces of a positively oriented element, counter-clockwise from outside.
pub(super) const FACES: [[usize; 3]; 4] = [[1, 2, 3], [0, 3, 2], [0, 1, 3], [0, 2, 1]];

/// Each face that belongs to just so many of `tets`: one of those, with the face's place in [`FACES`]. A counting
/// sort by the lowest corner leaves only short runs to compare.
pub(super) fn faces_shared_by(count: usize, tets: &[[u32; 4]]) -> Vec<(usize, usize)> {
    let key = |place: usize| {
        let [a, b, c] = FACES[place % 4].map(|corner| tets[place / 4][corner]);
        (a.min(b).min(c), a.max(b).max(c), a ^ b ^ c)
    };
    let nodes = tets.as_flattened().iter().max().map_or(0, |&last| last as usize + 1);
    let by_lowest = Incidence::new(nodes, || (0..4 * tets.len()).map(|place| key(place).0 as usize));
    let (mut found, mut run) = (Vec::new(), Vec::new());
    for node in 0..nodes {
        run.clear();
        run.extend(by_lowest.places(node).map(|place| (key(place), place)));
        run.sort_unstable();
        let faces = run.chunk_by(|a, b| a.0 == b.0).filter(|copies| copies.len() == count);
        found.extend(faces.map(|copies| (copies[0].1 / 4, copies[0].1 % 4)));
    }
    found
}

/// The faces that belong to one element only, facing outward.
pub fn boundary(tets: &[[u32; 4]]) -> Vec<[u32; 3]> {
    let corners = |(tet, face): (usize, usize)| FACES[face].map(|corner| tets[tet][corner]);
    faces_shared_by(1, tets).into_iter().map(corners).collect()
}

/// The [`boundary`] of `tets` as a file has them: they may repeat, and have either orientation.
pub fn outward_faces(points: &[Vec3], tets: &[[u32; 4]]) -> Vec<[u32; 3]> {
    let oriented = |tet: u32| {
        let own @ [a, b, c, d] = tets[tet as usize];
        if edge_matrix(points, own).determinant() < 0.0 { [a, b, d, c] } else { own }
    };
    boundary(&originals(tets).into_iter().map(oriented).collect::<Vec<_>>())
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
