//! The triangles of a sheet, from a grid or from a file.

use crate::bodies::size::BodySize;
use crate::bodies::{BodyBuilder, BodyData, NO_SOURCE, Placing};
use crate::error::Result;
use crate::format::{counted, point};
use crate::input::{Count, Positive};
use crate::math::Vec3;
use crate::mesh::{HalfEdge, Sheet, Simplex, Source, boundary};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// A generated rectangle in the plane y = 0, with a corner at the origin and one diagonal in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
pub struct Grid {
    /// Along x and z, in m.
    size: Vec<Positive>,
    cells: Vec<Count>,
}

/// A sheet, with what its source says of it.
#[derive(Default)]
pub struct SourcedSheet {
    pub sheet: Sheet,
    source_nodes: Vec<u32>,
    source_count: usize,
    groups: IndexMap<String, Vec<u32>>,
    group_cells: IndexMap<String, Vec<Simplex>>,
}

impl SourcedSheet {
    /// For a message: the number and the place of one of its points.
    pub fn describe_point(&self, index: u32) -> String {
        format!(
            "node {}, at {}",
            self.source_nodes[index as usize],
            point(&self.sheet.points[index as usize])
        )
    }

    /// For a message: where the edge with these `sides` is, and how many they are.
    pub fn describe(&self, sides: &[HalfEdge]) -> String {
        let [a, b] = sides[0].ends.map(|end| end as usize);
        format!(
            "the edge between nodes {} and {}, at {}, has {}",
            self.source_nodes[a],
            self.source_nodes[b],
            point(&(0.5 * (self.sheet.points[a] + self.sheet.points[b]))),
            counted(sides.len(), "triangle")
        )
    }

    /// Which clamping pin, if any, selects both of two points of the sheet. `name` is its body's.
    pub fn clamping_pins(
        &self,
        name: &str,
        builder: &BodyBuilder,
    ) -> impl Fn([u32; 2]) -> Option<usize> + use<'_> {
        let mut by_source = vec![Vec3::repeat(f64::NAN); self.source_count];
        for (&source, &point) in self.source_nodes.iter().zip(&self.sheet.points) {
            by_source[source as usize] = point;
        }
        let clamped = builder.clamped_points(name, &by_source, &self.groups);
        move |ends| clamped.pin_of(&ends.map(|end| self.source_nodes[end as usize]))
    }

    /// Gives `body` the numbers and the groups of the source. `places` has the node of each point of the sheet.
    pub fn label(self, body: &mut BodyData, places: impl IntoIterator<Item = usize>) {
        body.source_nodes = vec![NO_SOURCE; body.nodes.len()];
        for (node, source) in places.into_iter().zip(self.source_nodes) {
            body.source_nodes[node - body.nodes.start] = source;
        }
        body.source_count = self.source_count;
        body.groups = self.groups;
        body.group_cells = Arc::new(self.group_cells);
    }
}

/// The keys that give a sheet its triangles.
pub struct SheetSource<'a> {
    pub mesh: Option<&'a str>,
    pub grid: Option<&'a Grid>,
    pub placing: Placing<'a>,
    /// The size of the body, from its number of triangles and its width in nodes.
    pub size: fn(f64, f64) -> BodySize,
}

impl SheetSource<'_> {
    /// Counts a grid against the limits, before any body is built. `key` is the table that holds these keys.
    pub fn reserve(&self, key: &str, builder: &mut BodyBuilder) -> Result<()> {
        let Some(&[n, m]) = self.grid.map(|grid| &grid.cells[..]) else { return Ok(()) };
        let triangles = 2.0 * n.0 as f64 * m.0 as f64;
        builder.budget.add((self.size)(triangles, n.0.min(m.0) as f64), format!("{key}.grid.cells"));
        builder.take_elements(triangles, key, "grid.cells")
    }

    pub fn build(&self, key: &str, builder: &mut BodyBuilder) -> Result<SourcedSheet> {
        match (self.mesh, self.grid) {
            (Some(file), None) => self.read(file, key, builder),
            (None, Some(grid)) => self.generate(grid, key, builder),
            (Some(_), Some(_)) => Err(builder.context.error(key, "grid", "give `mesh` or `grid`, not both")),
            (None, None) => Err(builder.context.error(key, "mesh", "missing; give `mesh` or `grid`")),
        }
    }

    fn generate(
        &self,
        Grid { size, cells }: &Grid,
        key: &str,
        builder: &mut BodyBuilder,
    ) -> Result<SourcedSheet> {
        let (&[x, z], &[n, m]) = (&size[..], &cells[..]) else {
            let field = if size.len() == 2 { "grid.cells" } else { "grid.size" };
            return Err(builder.context.error(key, field, "expected two numbers, along x and along z"));
        };
        let mut sheet = Sheet::grid([x.0, z.0], [n.0 as u32, m.0 as u32]);
        self.placing.place(&mut sheet.points, key, &builder.context)?;
        if sheet.first_flat().is_some() {
            return Err(builder.context.error(
                key,
                "grid",
                "as placed, its cells are too thin to have an area",
            ));
        }
        let source_count = sheet.points.len();
        Ok(SourcedSheet {
            sheet,
            source_nodes: (0..source_count as u32).collect(),
            source_count,
            ..SourcedSheet::default()
        })
    }

    fn read(&self, file: &str, key: &str, builder: &mut BodyBuilder) -> Result<SourcedSheet> {
        let source =
            builder.context.files.read_mesh(file, |cause| builder.context.error(key, "mesh", cause))?;
        source.warnings().into_iter().for_each(|warning| builder.context.warn(key, warning));
        let is_surface = source.mesh.tets.is_empty();
        let mut triangles = if is_surface { source.triangles.clone() } else { boundary(&source.mesh.tets) };
        builder.context.seams(&source.mesh.points, &source.mesh.tets).drop_buried(&mut triangles);
        builder.take_elements(triangles.len() as f64, key, "mesh")?;
        builder.budget.add((self.size)(triangles.len() as f64, 1.0), format!("{key}.mesh"));
        builder.budget.require(builder.context.document)?;
        let mut sheet = Sheet::new(source.mesh.points.clone(), triangles.clone(), source.textures.clone());
        let welded_to = sheet.weld();
        self.placing.place(&mut sheet.points, key, &builder.context)?;
        if let Some(flat) = sheet.first_flat() {
            let [a, b, c] = triangles[flat];
            let [p, q, r] = sheet.triangles[flat];
            let flaw = if p == q || q == r || r == p { "an edge of zero length" } else { "no area" };
            let cause = format!(
                "triangle {flat} of {file}, on the nodes {a}, {b} and {c} (all counted from 0), has {flaw}"
            );
            return Err(builder.context.error(key, "mesh", cause));
        }
        let repeats = sheet.drop_repeats();
        let welded = (0..).zip(&welded_to).filter(|(own, kept)| own != *kept).count();
        if sheet.triangles.is_empty() {
            return Err(builder.context.error(key, "mesh", format!("{file} has no triangles")));
        }
        sheet.orient();
        let source_count = welded_to.len();
        let source_nodes = sheet.renumber();
        if welded > 0 {
            builder.context.warn(key, Source::joined(welded));
        }
        if is_surface {
            let unused = source_count - source_nodes.len() - welded;
            for repair in source.repairs(unused, repeats) {
                builder.context.warn(key, repair);
            }
        }
        let groups = source.groups.iter().map(|(name, group)| {
            let mut nodes: Vec<u32> =
                source.nodes_of(group).iter().map(|&node| welded_to[node as usize]).collect();
            nodes.sort_unstable();
            (name.clone(), nodes)
        });
        let group_cells = source.groups.iter().map(|(name, group)| {
            (
                name.clone(),
                source.cells_of(group).into_iter().map(|cell| cell.renumbered(&welded_to)).collect(),
            )
        });
        Ok(SourcedSheet {
            sheet,
            source_nodes,
            source_count,
            groups: groups.collect(),
            group_cells: group_cells.collect(),
        })
    }
}
