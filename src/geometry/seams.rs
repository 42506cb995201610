//! Where a mesh of tetrahedra meets itself without sharing a face.

use super::skin::{FaceFit, FacePair, Skin};
use crate::format::{counted, point};
use crate::math::Vec3;
use crate::mesh::{Simplex, edge_matrix};
use disjoint::DisjointSet;
use std::collections::HashSet;

/// All its places are in the coordinates of the mesh.
#[derive(Default)]
pub struct Seams {
    /// The number of nodes that are in the place of an earlier one.
    pub coincident_nodes: usize,
    /// A place where parts touch and are not joined.
    unjoined_at: Option<Vec3>,
    /// A place where elements are joined at some nodes, and their faces do not match.
    mismatch_at: Option<Vec3>,
    /// The faces of such places that others cover for the most part, in order.
    buried: Vec<Simplex>,
}

/// For each node of a mesh, the first that is in its place.
pub fn coincident_nodes(points: &[Vec3], tets: &[[u32; 4]]) -> Vec<u32> {
    Skin::new(points, tets).coincident_nodes()
}

impl Seams {
    /// The `tets` may repeat, and have either orientation.
    pub fn find(points: &[Vec3], tets: &[[u32; 4]]) -> Self {
        let skin = Skin::new(points, tets);
        let firsts = skin.coincident_nodes();
        let mut seams = Self::default();
        let mut has_twin = vec![false; points.len()];
        for (node, &first) in firsts.iter().enumerate().filter(|&(node, &first)| node != first as usize) {
            has_twin[node] = true;
            has_twin[first as usize] = true;
            seams.coincident_nodes += 1;
            seams.unjoined_at.get_or_insert(points[node]);
        }
        // A face whose corners all have twins is known to be unjoined. Where no element is joined, that is every face.
        let mut pairs = skin.face_pairs(&|face| !face.iter().all(|&node| has_twin[node as usize]));
        drop_solid_tetrahedra(&mut pairs, points, tets);
        if !pairs.is_empty() {
            seams.sort_out(&pairs, &skin, &firsts, tets);
        }
        seams
    }

    /// Pairs that adjoin make one interface. It is joined if its two sides share a node, and none of their nodes merely coincide.
    fn sort_out(&mut self, pairs: &[FacePair], skin: &Skin, firsts: &[u32], tets: &[[u32; 4]]) {
        let sides = |pair: &FacePair| pair.faces.map(|face| skin.faces[face].map(|node| node as usize));
        let [mut parts, mut interfaces] = [(); 2].map(|()| DisjointSet::with_len(firsts.len()));
        for edge in tets.iter().flat_map(|tet| tet.windows(2)) {
            parts.join(edge[0] as usize, edge[1] as usize);
        }
        for pair in pairs {
            for edge in sides(pair).as_flattened().windows(2) {
                interfaces.join(edge[0], edge[1]);
            }
        }
        let (mut sharing, mut split) = (HashSet::new(), HashSet::new());
        for [first, second] in pairs.iter().map(sides) {
            for (a, b) in first.into_iter().flat_map(|a| second.map(|b| (a, b))) {
                if a == b {
                    sharing.insert(interfaces.root_of(a));
                } else if firsts[a] == firsts[b] {
                    split.insert(interfaces.root_of(a));
                }
            }
        }

        let mut covered = vec![0.0; skin.faces.len()];
        for pair in pairs {
            let [first, second] = sides(pair);
            let interface = interfaces.root_of(first[0]);
            let is_joined = parts.is_joined(first[0], second[0])
                && !split.contains(&interface)
                && (pair.fit == FaceFit::Grazing || sharing.contains(&interface));
            if !is_joined {
                self.unjoined_at.get_or_insert(pair.at);
                continue;
            }
            self.mismatch_at.get_or_insert(pair.at);
            match pair.fit {
                FaceFit::Flush => pair.faces.iter().for_each(|&face| covered[face] += pair.area),
                FaceFit::Crossed(quadrilateral) => self.buried.extend(quadrilateral.faces()),
                FaceFit::Grazing => {}
            }
        }
        for (&face, covered) in skin.faces.iter().zip(covered) {
            if covered > 0.25 * skin.area_vector(face).norm() {
                self.buried.push(Simplex::new(face));
            }
        }
        self.buried.sort_unstable();
        self.buried.dedup();
    }

    pub fn with_none_buried(self) -> Self {
        Self { buried: Vec::new(), ..self }
    }

    /// Leaves out of the `faces` of the mesh those that are not surface.
    pub fn drop_buried(&self, faces: &mut Vec<[u32; 3]>) {
        faces.retain(|&face| !self.is_buried(Simplex::new(face)));
    }

    /// The number of faces that belong to one element only, and yet are not surface.
    pub fn buried_faces(&self) -> usize {
        self.buried.len()
    }

    pub fn is_buried(&self, face: Simplex) -> bool {
        self.buried.binary_search(&face).is_ok()
    }

    /// Where parts touch and are not joined, and what `weld` can do about it.
    pub fn unjoined(&self) -> Option<String> {
        let at = point(&self.unjoined_at?);
        Some(match self.coincident_nodes {
            0 => format!(
                "parts of the mesh touch at {at}, and have no node in common there, so `weld` cannot join them; mesh them together (in Gmsh, with BooleanFragments), or keep them apart with weld = false"
            ),
            count => format!(
                "parts of the mesh touch but are not joined: it has {} in the place of another, first at {at}; weld = true joins them, and weld = false keeps them apart",
                counted(count, "node")
            ),
        })
    }

    /// The warning of a mesh that does not conform.
    pub fn mismatch(&self) -> Option<String> {
        let at = point(&self.mismatch_at?);
        let found = match self.buried.len() {
            0 => format!("faces near {at} touch or cross others that they do not match"),
            count => format!(
                "{}, first at {at}, lie on others that they do not match, and are not taken for surface",
                counted(count, "face")
            ),
        };
        Some(format!(
            "the mesh does not conform: {found}. Only shared nodes hold it together there, so it is too soft; mesh it in one piece"
        ))
    }
}

/// The four faces of an element that has no neighbour look like a quadrilateral that is split both ways. So do those
/// of a part that has the shape of a tetrahedron, and nodes inside.
fn drop_solid_tetrahedra(pairs: &mut Vec<FacePair>, points: &[Vec3], tets: &[[u32; 4]]) {
    let corners =
        |pair: &FacePair| if let FaceFit::Crossed(corners) = pair.fit { Some(corners) } else { None };
    let mut hollow: HashSet<Simplex> = pairs.iter().filter_map(corners).collect();
    if hollow.is_empty() {
        return;
    }
    let mut parts = DisjointSet::with_len(points.len());
    for &tet in tets {
        hollow.remove(&Simplex::new(tet));
        tet.iter().for_each(|&node| _ = parts.join(tet[0] as usize, node as usize));
    }
    let (size, mut sizes) = (|tet| edge_matrix(points, tet).determinant().abs(), vec![0.0; points.len()]);
    tets.iter().for_each(|&tet| sizes[parts.root_of(tet[0] as usize)] += size(tet));
    hollow.retain(|corners| match corners.corners().collect::<Vec<_>>()[..] {
        [a, b, c, d] => (sizes[parts.root_of(a as usize)] / size([a, b, c, d]) - 1.0).abs() > 1e-6,
        _ => true,
    });
    pairs.retain(|pair| corners(pair).is_none_or(|corners| hollow.contains(&corners)));
}
