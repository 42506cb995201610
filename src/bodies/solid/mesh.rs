//! From a solid's keys to its mesh.

use super::KIND;
use super::keys::SolidTable;
use crate::bodies::BodyBuilder;
use crate::bodies::size::BodySize;
use crate::error::{Error, Result};
use crate::fem::ElementKind;
use crate::format::{counted, short};
use crate::geometry::{Seams, coincident_nodes};
use crate::input::{Count, Positive, Triple};
use crate::mesh::{Curving, MAX_ELEMENTS, MeshFlaw, RawMesh, Source, Subdivision, TetMesh};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// A generated box with a corner at the origin, and six elements in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
#[schemars(rename = "Block")]
pub struct GeneratedBox {
    size: Triple<Positive>,
    cells: Triple<Count>,
}

/// The placed and refined mesh of a solid, with what it was made from.
pub(super) struct SolidMesh {
    pub mesh: TetMesh,
    pub source: Source,
    /// Those that the source has once it is welded.
    pub seams: Seams,
    /// Each node of the source that has been joined to another, with that one.
    pub welded: HashMap<u32, u32>,
}

/// A quadratic element has the nodes of eight linear ones, and needs at least their memory.
const QUADRATIC_WEIGHT: f64 = 8.0;

impl SolidTable {
    fn is_quadratic(&self, builder: &BodyBuilder) -> bool {
        builder.defaults.complete(self.element, self.mass).element == ElementKind::Quadratic
    }

    fn splits(&self) -> u32 {
        self.refine.map_or(0, |refine| refine.0)
    }

    /// Counts the elements of a `box` against the limit, before any is made.
    pub(super) fn reserve_generated(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        let Some(GeneratedBox { cells, .. }) = &self.block else { return Ok(()) };
        let key = format!("{KIND}.{name}");
        let count = 6.0 * cells.0.iter().map(|cells| cells.0 as f64).product::<f64>();
        let total = (MAX_ELEMENTS - builder.elements_left) as f64 + count;
        if total > MAX_ELEMENTS as f64 {
            let cause = format!("this makes {total} elements, and the limit is 20 million");
            return Err(builder.context.error(&key, "box.cells", cause));
        }
        self.take_elements(count, &key, "box.cells", builder)?;
        let refined = cells.0.map(|cells| cells.0 as f64 * 2.0_f64.powi(self.splits() as i32));
        self.add_to_budget(|kind| BodySize::of_box(refined, kind), &key, "box.cells", builder);
        Ok(())
    }

    /// `field` gives the elements before any `refine`.
    fn add_to_budget(
        &self,
        size: impl Fn(ElementKind) -> BodySize,
        key: &str,
        field: &str,
        builder: &mut BodyBuilder,
    ) {
        let size = size(builder.defaults.complete(self.element, self.mass).element);
        builder.budget.add(size, format!("{key}.{}", if self.splits() > 0 { "refine" } else { field }));
    }

    /// Counts against the limit what `refine` and `element` make of the `count` elements that `field` gives.
    fn take_elements(&self, count: f64, key: &str, field: &str, builder: &mut BodyBuilder) -> Result<()> {
        let is_quadratic = self.is_quadratic(builder);
        let unrefined = if is_quadratic { QUADRATIC_WEIGHT * count } else { count };
        let needed = unrefined * 8.0_f64.powi(self.splits() as i32);
        let left = builder.elements_left as f64;
        if needed <= left {
            builder.elements_left -= needed as usize;
            return Ok(());
        }
        let elements = counted(count as usize, if is_quadratic { "quadratic element" } else { "element" });
        let limit = if is_quadratic {
            "the limit is 20 million, of which a quadratic element takes eight"
        } else {
            "the limit is 20 million"
        };
        if unrefined > left {
            let cause = format!("this makes {elements}, and {limit}; use fewer, or element = \"linear\"");
            return Err(builder.context.error(key, field, cause));
        }
        let most = (1..).take_while(|&splits| unrefined * 8.0_f64.powi(splits) <= left).count();
        let made = count * 8.0_f64.powi(self.splits() as i32);
        let made = if made.is_finite() { short(made) } else { "over 1e308".to_owned() };
        let cause = format!("this splits {elements} into {made}, and {limit}; it can be at most {most} here");
        Err(builder.context.error(key, "refine", cause))
    }

    /// The file or the box.
    fn source(&self, key: &str, builder: &mut BodyBuilder) -> Result<Source> {
        let source = match (&self.mesh, &self.block) {
            (Some(name), None) => {
                let source = builder
                    .context
                    .files
                    .read_mesh(name, |cause| builder.context.error(key, "mesh", cause))?;
                let path = builder.context.files.path(name);
                let count = source.mesh.tets.len();
                if count == 0 {
                    return Err(Error::in_file(
                        &path,
                        "this is a surface, and a solid needs tetrahedra; make it a [cloth.NAME], or fill it with a mesher such as fTetWild, Gmsh or TetGen. With physical groups, Gmsh saves the tetrahedra only if they are in a Physical Volume",
                    ));
                }
                if count > builder.elements_left {
                    return Err(Error::in_file(
                        &path,
                        format!("its {count} elements take the experiment past the limit of 20 million"),
                    ));
                }
                source.warnings().into_iter().for_each(|warning| builder.context.warn(key, warning));
                source
            }
            (None, Some(GeneratedBox { size, cells })) => {
                RawMesh::kuhn_box(size.0.map(|size| size.0), cells.0.map(|cells| cells.0 as u32)).into()
            }
            (Some(_), Some(_)) => {
                return Err(builder.context.error(key, "box", "give `mesh` or `box`, not both"));
            }
            (None, None) => return Err(builder.context.error(key, "mesh", "missing; give `mesh` or `box`")),
        };
        Ok(source)
    }

    /// Parts that touch are left apart only by `weld = false`, or where contact keeps them from passing through one another.
    fn judge_seams(&self, seams: &Seams, key: &str, builder: &mut BodyBuilder) -> Result<()> {
        match (seams.unjoined(), self.weld, builder.has_contact) {
            (Some(cause), None | Some(true), false) => return Err(builder.context.error(key, "weld", cause)),
            (Some(cause), Some(true), true) => builder.context.warn(key, cause),
            _ => {}
        }
        if let Some(warning) = seams.mismatch() {
            builder.context.warn(key, warning);
        }
        Ok(())
    }

    pub(super) fn mesh(&self, key: &str, builder: &mut BodyBuilder) -> Result<SolidMesh> {
        let mut source = self.source(key, builder)?;
        let (mut welded, mut seams) = (HashMap::new(), Seams::default());
        if self.mesh.is_some() {
            if self.weld == Some(true) {
                welded = source.weld(&coincident_nodes(&source.mesh.points, &source.mesh.tets));
            }
            seams = builder.context.seams(&source.mesh.points, &source.mesh.tets);
        }
        self.common().placing.place(&mut source.mesh.points, key, &builder.context)?;
        let refusal = |flaw: MeshFlaw, builder: &BodyBuilder| match self.mesh {
            Some(_) => source.error(flaw),
            None => builder.context.error(key, "box", flaw.cause),
        };
        let (mut mesh, repairs) = source.mesh.clean().map_err(|flaw| refusal(flaw, builder))?;
        if self.mesh.is_some() {
            self.take_elements(mesh.tets.len() as f64, key, "mesh", builder)?;
            let refined = mesh.tets.len() as f64 * 8.0_f64.powi(self.splits() as i32);
            self.add_to_budget(|kind| BodySize::of_tets(refined, kind), key, "mesh", builder);
            builder.budget.require(builder.context.document)?;
        }
        self.judge_seams(&seams, key, builder)?;
        let unused_nodes = repairs.unused_nodes - welded.len();
        let is_quadratic = self.is_quadratic(builder);
        let splits = self.splits();
        let mut warnings;
        if splits > 0 || (is_quadratic && source.edge_nodes.elements() > 0) {
            let curving = Curving::new(&source, if is_quadratic { 0 } else { splits });
            warnings = curving.warnings();
            warnings.extend(Source::dropped(unused_nodes - curving.own_nodes(), repairs.repeated_elements));
            let mut subdivision = Subdivision::new(curving);
            for split in 1..=splits {
                subdivision.split(is_quadratic || split < splits);
            }
            mesh = subdivision.clean().map_err(|flaw| refusal(flaw, builder))?;
        } else {
            warnings = source.repairs(unused_nodes, repairs.repeated_elements);
        }
        if let Some(element) = repairs.sliver {
            let which = if self.mesh.is_some() {
                format!("the element at {} is", source.place(element))
            } else {
                "the elements are".to_owned()
            };
            warnings.push(format!(
                "{which} nearly flat, which makes explicit steps tiny and can make implicit solves fail"
            ));
        }
        for warning in warnings {
            builder.context.warn(key, warning);
        }
        Ok(SolidMesh { mesh, source, seams, welded })
    }
}
