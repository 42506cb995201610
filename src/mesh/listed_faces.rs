//! The faces that a group of a mesh file means. Its nodes alone do not tell, since its faces may surround another.

use super::{Group, Simplex, Source};

impl Source {
    /// The lines, triangles and tetrahedra that a group lists.
    pub fn cells_of(&self, group: &Group) -> Vec<Simplex> {
        if group.is_node_set {
            // Abaqus may give one name to a set of nodes and to elements elsewhere.
            let nodes = self.nodes_of(group);
            let is_held = |cell: &Simplex| cell.corners().all(|corner| nodes.binary_search(&corner).is_ok());
            return group.cells.iter().copied().filter(is_held).collect();
        }
        let tets = group.tets.iter().map(|&tet| Simplex::new(self.mesh.tets[tet as usize]));
        group.cells.iter().copied().chain(tets).collect()
    }
}

/// Each list is in order, and by the file's numbers.
pub struct ListedFaces {
    /// The faces that the group lists one by one.
    pub triangles: Vec<Simplex>,
    /// Those, and the faces of its tetrahedra.
    faces: Vec<Simplex>,
    /// The corners of all its cells.
    corners: Vec<u32>,
}

/// Each once.
pub(super) fn in_order<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

impl ListedFaces {
    /// From [`Source::cells_of`].
    pub fn new(cells: &[Simplex]) -> Self {
        Self {
            triangles: in_order(cells.iter().copied().filter(|cell| cell.dimension() == 2)),
            faces: in_order(cells.iter().flat_map(|cell| cell.faces())),
            corners: in_order(cells.iter().flat_map(|cell| cell.corners())),
        }
    }

    /// Whether the group means a `face` whose corners it holds: it lists the face, or has one of those as a mere node.
    pub fn includes(&self, face: Simplex) -> bool {
        self.faces.binary_search(&face).is_ok()
            || face.corners().any(|corner| self.corners.binary_search(&corner).is_err())
    }
}
