//! From a solid's keys to its mesh.

use super::KIND;
use super::keys::SolidTable;
use crate::bodies::BodyBuilder;
use crate::error::{Error, Result};
use crate::input::{Count, Positive, Triple};
use crate::mesh::{MAX_ELEMENTS, RawMesh, Source, TetMesh};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A generated box with a corner at the origin, and six elements in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
#[schemars(rename = "Block")]
pub struct GeneratedBox {
    size: Triple<Positive>,
    cells: Triple<Count>,
}

impl SolidTable {
    /// Counts the elements of a `box` against the limit, before any is made.
    pub(super) fn reserve_generated(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        let Some(GeneratedBox { cells, .. }) = &self.block else { return Ok(()) };
        let count = 6.0 * cells.0.iter().map(|cells| cells.0 as f64).product::<f64>();
        let total = (MAX_ELEMENTS - builder.elements_left) as f64 + count;
        if total > MAX_ELEMENTS as f64 {
            let cause = format!("this makes {total} elements, and the limit is 20 million");
            return Err(builder.context.error(&format!("{KIND}.{name}"), "box.cells", cause));
        }
        builder.elements_left -= count as usize;
        Ok(())
    }

    /// The placed mesh, and its source.
    pub(super) fn mesh(&self, key: &str, builder: &mut BodyBuilder) -> Result<(TetMesh, Source)> {
        let mut source = match (&self.mesh, &self.block) {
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
                        "this is a surface, and a solid needs tetrahedra; make it a [cloth.NAME], or fill it with a mesher such as fTetWild, Gmsh or TetGen",
                    ));
                }
                let past_limit = || {
                    Error::in_file(
                        &path,
                        format!("its {count} elements take the experiment past the limit of 20 million"),
                    )
                };
                builder.elements_left = builder.elements_left.checked_sub(count).ok_or_else(past_limit)?;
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
        self.common().placing.place(&mut source.mesh.points, key, &builder.context)?;
        let (mesh, repairs) = source.mesh.clean().map_err(|flaw| {
            if self.mesh.is_some() {
                source.error(flaw)
            } else {
                builder.context.error(key, "box", flaw.cause)
            }
        })?;
        for repair in source.repairs(repairs.unused_nodes, repairs.repeated_elements) {
            builder.context.warn(key, repair);
        }
        if let Some(element) = repairs.sliver {
            let which = if self.mesh.is_some() {
                format!("the element at {} is", source.place(element))
            } else {
                "the elements are".to_owned()
            };
            builder.context.warn(
                key,
                format!(
                    "{which} nearly flat, which makes explicit steps tiny and can make implicit solves fail"
                ),
            );
        }
        Ok((mesh, source))
    }
}
