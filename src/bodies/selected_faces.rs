//! The faces of a selection: those that a load acts on, and whose centroid a pin turns about.

use super::selection::find_group;
use super::{Bodies, Body, Selection};
use crate::input::Fault;
use crate::mesh::{Face, ListedFaces, Simplex};

/// What a selection holds of one body, of which it has at least a node.
pub struct SelectedFaces<'a> {
    pub body: &'a (dyn Body + 'static),
    pub of_surface: Vec<Face>,
    /// The faces between two elements that a group lists one by one.
    pub inner: Vec<Face>,
}

impl SelectedFaces<'_> {
    pub fn all(&self) -> impl Iterator<Item = Face> {
        self.of_surface.iter().chain(&self.inner).copied()
    }
}

impl Selection<'_> {
    /// Whether it goes by place, and so may take some of a body that it was not meant for.
    pub fn is_by_place(&self) -> bool {
        self.bounds.is_some() || self.sphere.is_some()
    }

    /// `selected` tells of each node of the model whether the selection holds it.
    pub fn faces<'a>(&self, bodies: &'a Bodies, selected: &[bool]) -> Result<Vec<SelectedFaces<'a>>, Fault> {
        let named = bodies.named(self.body)?;
        let groups = named.iter().flat_map(|body| body.data().groups.keys());
        let group = self.group.map(|name| find_group(groups, name)).transpose()?;
        let held = bodies.iter().filter(|body| selected[body.nodes()].contains(&true));
        Ok(held.map(|body| self.faces_of(&**body, group, selected)).collect())
    }

    fn faces_of<'a>(
        &self,
        body: &'a (dyn Body + 'static),
        group: Option<&str>,
        selected: &[bool],
    ) -> SelectedFaces<'a> {
        // By place the corners decide, so that a face that bulges out of a box leaves no hole in a load, and both
        // elements have the same faces.
        let is_held = |&face: &Face| {
            let deciding = if self.is_by_place() { Face::linear(face.corners) } else { face };
            deciding.nodes().all(|node| selected[node as usize])
        };
        let mut of_surface = body.load_surface();
        of_surface.retain(is_held);
        let mut inner = Vec::new();
        if let Some(cells) = group.and_then(|name| body.data().group_cells.get(name)) {
            let (listed, source_face) = (ListedFaces::new(cells), body.data().source_faces());
            of_surface.retain(|&face| listed.includes(source_face(face)));
            let mut found: Vec<Simplex> = of_surface.iter().map(|&face| source_face(face)).collect();
            found.sort_unstable();
            if listed.triangles.iter().any(|triangle| found.binary_search(triangle).is_err()) {
                inner = body.inner_faces(selected);
                inner.retain(|&face| listed.triangles.binary_search(&source_face(face)).is_ok());
            }
        }
        SelectedFaces { body, of_surface, inner }
    }
}
