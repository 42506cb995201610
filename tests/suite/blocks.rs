//! Meshes of blocks, which meet in the ways that people's meshes do.

use std::fmt::Write;

pub type Point = [f64; 3];

#[derive(Clone, Default)]
pub struct Blocks {
    pub points: Vec<Point>,
    pub tets: Vec<[usize; 4]>,
}

impl Blocks {
    /// Kuhn cells between these planes along x, y and z. Planes in falling order give the mirrored diagonals.
    pub fn grid(planes: [&[f64]; 3]) -> Self {
        let [l, m, n] = planes.map(<[f64]>::len);
        let strides = [m * n, n, 1];
        let mut mesh = Self::default();
        for node in 0..l * m * n {
            let index = [node / (m * n), node / n % m, node % n];
            mesh.points.push([0, 1, 2].map(|axis| planes[axis][index[axis]]));
            if (0..3).all(|axis| index[axis] + 1 < planes[axis].len()) {
                for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
                    let [a, b, c] = order.map(|axis| strides[axis]);
                    mesh.tets.push([node, node + a, node + a + b, node + a + b + c]);
                }
            }
        }
        mesh
    }

    /// With the nodes and the elements of `other` after its own.
    pub fn beside(mut self, other: &Self) -> Self {
        let first = self.points.len();
        self.points.extend(&other.points);
        self.tets.extend(other.tets.iter().map(|tet| tet.map(|node| first + node)));
        self
    }

    /// With one node in each place.
    pub fn merged(&self) -> Self {
        let mut points = Vec::new();
        let mut number = |node: usize| {
            points.iter().position(|&known| known == self.points[node]).unwrap_or_else(|| {
                points.push(self.points[node]);
                points.len() - 1
            })
        };
        let tets = self.tets.iter().map(|tet| tet.map(&mut number)).collect();
        Self { points, tets }
    }

    pub fn mapped(mut self, map: impl Fn(Point) -> Point) -> Self {
        self.points.iter_mut().for_each(|point| *point = map(*point));
        self
    }

    /// The faces of elements whose corners are `wanted`, each once.
    pub fn faces(&self, wanted: impl Fn([Point; 3]) -> bool) -> Vec<Vec<usize>> {
        let without = |tet: &[usize; 4], corner: usize| {
            let mut face: Vec<usize> = tet.iter().copied().filter(|&node| node != corner).collect();
            face.sort_unstable();
            face
        };
        let mut faces: Vec<_> =
            self.tets.iter().flat_map(|tet| tet.map(|corner| without(tet, corner))).collect();
        faces.retain(|face| wanted([0, 1, 2].map(|corner| self.points[face[corner]])));
        faces.sort();
        faces.dedup();
        faces
    }

    /// In Gmsh's format, with these lines, triangles or tetrahedra as the group `1`.
    pub fn with_group(&self, cells: &[Vec<usize>]) -> String {
        let mut text = format!("$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n{}\n", self.points.len());
        for (number, [x, y, z]) in (1..).zip(&self.points) {
            writeln!(text, "{number} {x:?} {y:?} {z:?}").unwrap();
        }
        writeln!(text, "$EndNodes\n$Elements\n{}", cells.len() + self.tets.len()).unwrap();
        let all = cells.iter().map(|cell| (1, &cell[..])).chain(self.tets.iter().map(|tet| (0, &tet[..])));
        for (number, (group, cell)) in (1..).zip(all) {
            let nodes: Vec<String> = cell.iter().map(|node| (node + 1).to_string()).collect();
            writeln!(text, "{number} {} 2 {group} 1 {}", [1, 2, 4][cell.len() - 2], nodes.join(" ")).unwrap();
        }
        text + "$EndElements\n"
    }

    pub fn text(&self) -> String {
        self.with_group(&[])
    }
}

/// A solid of the mesh `m.msh`, weightless.
pub const PART: &str = r#"gravity = [0, 0, 0]

[solid.part]
mesh = "m.msh"
material = "linear"
young = 1e9
poisson = 0
density = 1000
"#;

/// One step of 1 s, after which the momentum of what is free is the total of its loads.
pub const ONE_STEP: &str = "[time]\ndt = 1\nsteps = 1\n";

/// Settings for each kind of face: linear, quadratic, and split from the file's.
pub const FACE_KINDS: [&[&str]; 3] =
    [&["solid.part.element=linear"], &[], &["solid.part.element=linear", "solid.part.refine=1"]];
