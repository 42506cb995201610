//! Meshes and fields in the formats of other programs.

use super::{Cells, Simplex, TET_EDGES, Texture, TidyGroup, boundary};
use crate::math::Vec3;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use indexmap::IndexMap;
use std::collections::HashMap;
use std::fmt::Write;

/// A name, and the numbers of each node or cell in turn.
pub type Field<'a> = (&'a str, &'a [f64]);

/// A line of text with `start`, then `numbers`.
fn push_line<T: std::fmt::Debug>(text: &mut String, start: &str, numbers: impl IntoIterator<Item = T>) {
    *text += start;
    numbers.into_iter().for_each(|number| write!(text, " {number:?}").expect("a string grows"));
    text.push('\n');
}

fn data_array<const N: usize>(
    kind: &str,
    name: &str,
    components: usize,
    values: impl Iterator<Item = [u8; N]>,
) -> String {
    let bytes: Vec<u8> = values.flatten().collect();
    let encoded = STANDARD.encode([&(bytes.len() as u64).to_le_bytes()[..], &bytes].concat());
    let components =
        if components > 1 { format!(" NumberOfComponents=\"{components}\"") } else { String::new() };
    format!(
        "<DataArray type=\"{kind}\" Name=\"{name}\"{components} format=\"binary\">{encoded}</DataArray>\n"
    )
}

/// VTK's number for a line, a triangle, a tetrahedron or a quadratic tetrahedron.
fn vtk_type(cell: &[u32]) -> u8 {
    match cell.len() {
        2 => 3,
        3 => 5,
        4 => 10,
        _ => 24,
    }
}

/// Gmsh's number for a cell or a point of this `dimension`, and its nodes in Gmsh's order, which swaps the last two of ten.
fn gmsh_element(dimension: usize, cell: &[u32]) -> (u8, Vec<u32>) {
    let mut nodes = cell.to_vec();
    if nodes.len() == 10 {
        nodes.swap(8, 9);
    }
    let types = if nodes.len() > dimension + 1 { [15, 8, 9, 11] } else { [15, 1, 2, 4] };
    (types[dimension], nodes)
}

impl Cells {
    pub fn to_vt(&self) -> String {
        let mut text = String::new();
        self.points.iter().for_each(|point| push_line(&mut text, "v", point));
        self.tets.iter().for_each(|tet| push_line(&mut text, "t", tet));
        text
    }

    /// The triangles and lines, as an OBJ object whose vertices follow `earlier` others.
    pub fn to_obj(&self, name: &str, earlier: usize) -> String {
        let mut text = format!("o {name}\n");
        self.points.iter().for_each(|point| push_line(&mut text, "v", point));
        for cell in self.all().skip(self.tets.len()) {
            push_line(
                &mut text,
                if cell.len() == 3 { "f" } else { "l" },
                cell.iter().map(|&node| earlier + node as usize + 1),
            );
        }
        text
    }

    /// The triangles, as an OBJ object with a normal at each vertex and these `textures`. `earlier` counts the vertices
    /// and the texture coordinates of the objects before it, and gains its own.
    pub fn to_shaded_obj(&self, name: &str, textures: &[Texture], earlier: &mut [usize; 2]) -> String {
        let (mut normals, mut coordinates) =
            (vec![Vec3::zeros(); self.points.len()], vec![None; self.points.len()]);
        let (mut text, mut faces, mut seams) = (format!("o {name}\n"), String::new(), IndexMap::new());
        for (face, texture) in self.triangles.iter().zip(textures) {
            let [a, b, c] = face.map(|node| self.points[node as usize]);
            faces.push('f');
            for (node, &own) in face.map(|node| node as usize).into_iter().zip(texture) {
                normals[node] += (b - a).cross(&(c - a));
                // A vertex shares its number with its first coordinates. Others, along seams, follow them all.
                let place = if *coordinates[node].get_or_insert(own) == own {
                    node
                } else {
                    self.points.len() + seams.insert_full(own.map(f64::to_bits), own).0
                };
                write!(faces, " {0}/{1}/{0}", earlier[0] + node + 1, earlier[1] + place + 1)
                    .expect("a string grows");
            }
            faces.push('\n');
        }
        self.points.iter().for_each(|point| push_line(&mut text, "v", point));
        coordinates.iter().flatten().chain(seams.values()).for_each(|own| push_line(&mut text, "vt", own));
        normals
            .iter()
            .for_each(|normal| push_line(&mut text, "vn", &normal.try_normalize(0.0).unwrap_or(Vec3::y())));
        *earlier = [earlier[0] + self.points.len(), earlier[1] + self.points.len() + seams.len()];
        text + &faces
    }

    pub fn to_vtu(&self, on_nodes: &[Field], on_cells: &[Field]) -> String {
        let connectivity: Vec<_> = self.connectivity().collect();
        let (points, cells) = (self.points.len(), connectivity.len());
        let fields = |fields: &[Field], count: usize| {
            let array = |(name, values): &Field| {
                data_array(
                    "Float64",
                    name,
                    values.len() / count.max(1),
                    values.iter().map(|value| value.to_le_bytes()),
                )
            };
            fields.iter().map(array).collect::<String>()
        };
        let ends = connectivity.iter().scan(0_i64, |end, cell| {
            *end += cell.len() as i64;
            Some(end.to_le_bytes())
        });
        [
            "<?xml version=\"1.0\"?>\n<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"LittleEndian\" header_type=\"UInt64\">\n",
            &format!("<UnstructuredGrid>\n<Piece NumberOfPoints=\"{points}\" NumberOfCells=\"{cells}\">\n<Points>\n"),
            &data_array("Float64", "Points", 3, self.points.iter().flatten().map(|value| value.to_le_bytes())),
            "</Points>\n<Cells>\n",
            &data_array("Int32", "connectivity", 1, connectivity.iter().flat_map(|cell| cell.iter()).map(|node| node.to_le_bytes())),
            &data_array("Int64", "offsets", 1, ends),
            &data_array("UInt8", "types", 1, connectivity.iter().map(|cell| [vtk_type(cell)])),
            "</Cells>\n<PointData>\n",
            &fields(on_nodes, points),
            "</PointData>\n<CellData>\n",
            &fields(on_cells, cells),
            "</CellData>\n</Piece>\n</UnstructuredGrid>\n</VTKFile>\n",
        ]
        .concat()
    }

    /// The nodes of a line or a triangle of the tetrahedra: its corners, facing outward if it is on their surface, then
    /// any on its edges.
    fn lower_cell_nodes(&self) -> impl Fn(Simplex) -> Vec<u32> {
        let outward: HashMap<Simplex, [u32; 3]> =
            boundary(&self.tets).into_iter().map(|face| (Simplex::new(face), face)).collect();
        let mut middles = HashMap::new();
        for (tet, nodes) in self.tets.iter().zip(&self.mid_edge_nodes) {
            let edges = TET_EDGES.map(|[a, b]| Simplex::new([tet[a], tet[b]]));
            middles.extend(edges.into_iter().zip(nodes.iter().flatten().copied()));
        }
        move |cell| {
            let corners: Vec<u32> = outward.get(&cell).map_or(cell.corners().collect(), |face| face.to_vec());
            let edges = TET_EDGES[..3].iter().filter(|&&[_, later]| later < corners.len());
            let on_edges: Option<Vec<u32>> =
                edges.map(|&[a, b]| middles.get(&Simplex::new([corners[a], corners[b]])).copied()).collect();
            [corners, on_edges.unwrap_or_default()].concat()
        }
    }

    /// Gmsh's format 2.2. As Gmsh does, it lists a tetrahedron once for each of its `groups`. A group without
    /// tetrahedra is written as its lines and triangles, or else as points.
    pub fn to_gmsh(&self, groups: &[TidyGroup]) -> String {
        let (mut names, mut nodes, mut elements, mut count) = (Vec::new(), String::new(), String::new(), 0);
        let mut push = |tag: usize, dimension: usize, cell: &[u32]| {
            count += 1;
            let (kind, nodes) = gmsh_element(dimension, cell);
            push_line(
                &mut elements,
                &format!("{count} {kind} 2 {tag} {}", tag.max(1)),
                nodes.iter().map(|node| node + 1),
            );
        };
        let connectivity: Vec<_> = self.connectivity().collect();
        let lower_cell_nodes = self.lower_cell_nodes();
        let mut is_listed = vec![false; connectivity.len()];
        for (tag, group) in (1..).zip(groups) {
            let members: Vec<(usize, Vec<u32>)> = if !group.tets.is_empty() {
                group.tets.iter().map(|&tet| (3, connectivity[tet as usize].to_vec())).collect()
            } else if !group.cells.is_empty() {
                group.cells.iter().map(|&cell| (cell.dimension(), lower_cell_nodes(cell))).collect()
            } else {
                group.nodes.iter().map(|&node| (0, vec![node])).collect()
            };
            for dimension in (0..4).filter(|&dimension| members.iter().any(|member| member.0 == dimension)) {
                names.push(format!("{dimension} {tag} \"{}\"\n", group.name.replace('"', "'")));
            }
            for (dimension, cell) in &members {
                push(tag, *dimension, cell);
            }
            for &tet in &group.tets {
                is_listed[tet as usize] = true;
            }
        }
        for ((corners, cell), is_listed) in self.all().zip(&connectivity).zip(is_listed) {
            if !is_listed {
                push(0, corners.len() - 1, cell);
            }
        }
        (1..)
            .zip(&self.points)
            .for_each(|(number, point): (u32, _)| push_line(&mut nodes, &number.to_string(), point));
        let names = if names.is_empty() {
            String::new()
        } else {
            format!("$PhysicalNames\n{}\n{}$EndPhysicalNames\n", names.len(), names.concat())
        };
        format!(
            "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n{names}$Nodes\n{}\n{nodes}$EndNodes\n$Elements\n{count}\n{elements}$EndElements\n",
            self.points.len()
        )
    }
}
