//! The `[solid.NAME]` table.

use super::Builder;
use super::body::{Body, body_table};
use super::region::{RegionTable, Substance, Viscosity, moduli};
use super::values::{Count, Finite, Poisson, Positive, Triple};
use crate::error::{Error, Result};
use crate::format::counted;
use crate::material::Moduli;
use crate::math::Vec3;
use crate::mesh::{Flaw, MAX_ELEMENTS, RawMesh, TetMesh, read_vt};
use crate::solid::Elements;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Linear tetrahedra lock above this Poisson's ratio, or with more than this share in thin parts.
const LOCKING_POISSON: f64 = 0.45 + 1e-9;
const LOCKING_THIN_SHARE: f64 = 0.25;

body_table! {
    /// A body of linear tetrahedra.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [solid.beam]")]
    pub struct SolidTable {
        /// A file of `v x y z` and `t i j k l` lines, relative to the experiment. Or give `box`.
        mesh: Option<String>,
        #[serde(rename = "box")]
        block: Option<Block>,
        /// See `stiffstep list`.
        #[serde(default = "default_material")]
        material: String,
        /// Young's modulus in Pa, with `poisson`. Or give `lambda` and `mu`.
        young: Option<Positive>,
        /// Poisson's ratio.
        poisson: Option<Poisson>,
        /// Lamé's first parameter in Pa.
        lambda: Option<Finite>,
        /// The shear modulus in Pa.
        mu: Option<Positive>,
        /// In kg/m³.
        density: Positive,
        #[serde(default)]
        viscosity: Viscosity,
        /// Parts of other materials. Where they overlap, the later one counts.
        #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
        region: IndexMap<String, RegionTable>,
    }
}

/// A generated box with a corner at the origin, and six elements in each cell.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { size, cells }")]
struct Block {
    size: Triple<Positive>,
    cells: Triple<Count>,
}

fn default_material() -> String {
    "neo-hookean".to_owned()
}

/// The elements of a solid that are of one substance.
struct Part<'a> {
    /// Its table, and the name of its terms.
    key: String,
    name: String,
    substance: Substance<'a>,
    tets: Vec<[u32; 4]>,
}

impl SolidTable {
    /// How many elements its box will have, if it is one.
    pub fn generated_elements(&self) -> f64 {
        self.block
            .as_ref()
            .map_or(0.0, |block| 6.0 * block.cells.0.iter().map(|cells| cells.0 as f64).product::<f64>())
    }

    pub fn region_names(&self) -> impl Iterator<Item = &String> {
        self.region.keys()
    }

    pub fn build(&self, name: &str, builder: &mut Builder) -> Result<Body> {
        let key = format!("solid.{name}");
        let mut parts = self.parts(name, builder)?;
        let (mesh, source_count) = self.mesh(&key, builder)?;
        self.share_out(&mesh, &mut parts, builder)?;
        let (first, boundary) = (builder.nodes.rest.len(), mesh.boundary());
        let mut body = Body {
            name: name.to_owned(),
            nodes: first..first + mesh.points.len(),
            source_nodes: mesh.source_nodes.clone(),
            source_count,
            boundary: boundary.iter().map(|face| face.map(|node| node + first as u32)).collect(),
            min_edge: mesh.min_edge(),
            ..Body::default()
        };
        body.least_damping.stiffness.0 = f64::INFINITY;
        let shares: Vec<_> = parts.iter().map(|part| (&part.tets[..], part.substance.density)).collect();
        for (part, elements) in
            parts.iter().zip(Elements::in_parts(&mesh, &shares, &mut builder.nodes, pulp::Arch::new()))
        {
            part.add_terms(elements, self.rayleigh.stiffness.0, &mut body, builder)?;
        }
        if mesh.thin_share(&boundary) > LOCKING_THIN_SHARE {
            builder.warn(&key, "much of it is only an element or two thick, so it will lock and bend too stiffly; use three or more elements across");
        }
        self.common().finish(body, &key, builder)
    }

    /// The solid's own part, then one for each region. None has elements yet.
    fn parts(&self, name: &str, builder: &Builder) -> Result<Vec<Part<'_>>> {
        let key = format!("solid.{name}");
        let substance = Substance {
            material: &self.material,
            moduli: moduli((self.young, self.poisson, self.lambda, self.mu)).map_err(builder.fault(&key))?,
            names_lambda: self.lambda.is_some_and(|lambda| lambda.0 != 0.0),
            density: self.density.0,
            viscosity: self.viscosity,
        };
        let mut parts = vec![Part { key, name: name.to_owned(), substance, tets: Vec::new() }];
        for (region, table) in &self.region {
            let key = format!("solid.{name}.region.{region}");
            let substance = table.substance(&parts[0].substance).map_err(builder.fault(&key))?;
            parts.push(Part { key, name: format!("{name}.{region}"), substance, tets: Vec::new() });
        }
        for part in &parts {
            builder
                .registry
                .material(part.substance.material)
                .map_err(|cause| builder.error(&part.key, "material", cause))?;
        }
        Ok(parts)
    }

    fn share_out(&self, mesh: &TetMesh, parts: &mut Vec<Part>, builder: &Builder) -> Result<()> {
        for &tet in &mesh.tets {
            let centroid = tet.iter().map(|&node| mesh.points[node as usize]).sum::<Vec3>() / 4.0;
            let mut owner = 0;
            for (index, region) in (1..).zip(self.region.values()) {
                if region.contains(centroid).map_err(builder.fault(&parts[index].key))? {
                    owner = index;
                }
            }
            parts[owner].tets.push(tet);
        }
        if let Some(empty) = parts[1..].iter().find(|part| part.tets.is_empty()) {
            return Err(builder.error(
                &empty.key,
                "",
                "the selection holds the centroid of no element, or later regions take them all",
            ));
        }
        parts.retain(|part| !part.tets.is_empty());
        Ok(())
    }

    /// The placed mesh, and how many nodes its source had.
    fn mesh(&self, key: &str, builder: &mut Builder) -> Result<(TetMesh, usize)> {
        let (mut raw, source) = match (&self.mesh, &self.block) {
            (Some(name), None) => {
                let (text, path) = (
                    builder
                        .files
                        .read(name)
                        .map_err(|cause| builder.document.error(&format!("{key}.mesh"), cause))?,
                    builder.files.path(name),
                );
                let (raw, lines) = read_vt(&path, &text, builder.elements_left)?;
                builder.elements_left -= raw.tets.len();
                (raw, Some((path, lines)))
            }
            (None, Some(Block { size, cells })) => {
                (RawMesh::kuhn_box(size.0.map(|size| size.0), cells.0.map(|cells| cells.0 as u32)), None)
            }
            (Some(_), Some(_)) => return Err(builder.error(key, "box", "give `mesh` or `box`, not both")),
            (None, None) => return Err(builder.error(key, "mesh", "missing; give `mesh` or `box`")),
        };
        self.common().place(&mut raw.points, key, builder)?;
        let (mesh, repairs) = raw.clean().map_err(|Flaw { element, cause }| match &source {
            Some((path, lines)) => Error::at_line(path, lines[element], cause),
            None => builder.error(key, "box", cause),
        })?;
        if repairs.unused_nodes > 0 {
            let dropped = counted(repairs.unused_nodes, "unused node");
            builder.warn(key, format!("dropped {dropped}; `nodes = [...]` still counts as the file does"));
        }
        if repairs.repeated_elements > 0 {
            builder.warn(key, format!("dropped {}", counted(repairs.repeated_elements, "repeated element")));
        }
        if let Some(element) = repairs.sliver {
            let which = source.map_or("the elements are".to_owned(), |(path, lines)| {
                format!("the element on line {} of {} is", lines[element], path.display())
            });
            builder.warn(
                key,
                format!(
                    "{which} nearly flat, which makes explicit steps tiny and can make implicit solves fail"
                ),
            );
        }
        Ok((mesh, raw.points.len()))
    }
}

impl Part<'_> {
    /// `retardation` is Rayleigh's β.
    fn add_terms(
        &self,
        elements: Elements,
        retardation: f64,
        body: &mut Body,
        builder: &mut Builder,
    ) -> Result<()> {
        let (Self { key, name, .. }, Substance { material, moduli, names_lambda, viscosity, .. }) =
            (self, &self.substance);
        let entry =
            builder.registry.material(material).map_err(|cause| builder.error(key, "material", cause))?;
        let solid = (entry.new)(format!("{name}.elastic"), elements, *moduli);
        let measured @ Moduli { lambda, mu } = solid.moduli();
        if measured.poisson() > LOCKING_POISSON {
            let poisson = (measured.poisson() * 1e9).round() / 1e9;
            builder.warn(key, format!("Poisson's ratio is {poisson}; above 0.45 linear tetrahedra lock, and the solid will be too stiff"));
        }
        if lambda == 0.0 && *names_lambda {
            builder.warn(key, format!("`lambda` has no effect on the material {material}"));
        }
        let (phi, psi) = (viscosity.phi.0 + retardation * lambda, viscosity.psi.0 + retardation * mu);
        let least = &mut body.least_damping.stiffness.0;
        *least = least.min(psi / mu).min((3.0 * phi + 2.0 * psi) / (3.0 * lambda + 2.0 * mu));
        body.terms.push(solid.clone());
        body.terms.extend(
            (phi != 0.0 || psi != 0.0).then(|| solid.viscosity(format!("{name}.viscosity"), phi, psi)),
        );
        body.solids.push(solid);
        Ok(())
    }
}

/// How many elements the mesh files may hold once the boxes are counted. Nothing has been allocated yet.
pub fn elements_left<'a>(
    solids: impl IntoIterator<Item = (&'a String, &'a SolidTable)>,
    document: &super::Document,
) -> Result<usize> {
    let mut total = 0.0;
    for (name, solid) in solids {
        total += solid.generated_elements();
        if total > MAX_ELEMENTS as f64 {
            return Err(document.error(
                &format!("solid.{name}.box.cells"),
                format!("this makes {total} elements, and the limit is 20 million"),
            ));
        }
    }
    Ok(MAX_ELEMENTS - total as usize)
}
