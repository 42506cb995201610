//! The `[solid.NAME]` table.

use super::Builder;
use super::body::{Body, Makeup, body_table};
use super::inelastic::{FractureTable, PlasticityTable};
use super::region::{RegionTable, Substance, Viscosity, moduli};
use super::values::{Count, Finite, Poisson, Positive, Triple};
use crate::error::{Error, Result};
use crate::material::Moduli;
use crate::mesh::{MAX_ELEMENTS, RawMesh, Source, TetMesh};
use crate::registry::canonical;
use crate::solid::{Elements, Plasticity, Recipe};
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
        /// A file of tetrahedra in any format of `stiffstep mesh`, relative to the experiment. Or give `box`.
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
        /// Whether the energy of `stvk` or `neo-hookean` is extrapolated, so that a crushed element recovers.
        #[serde(default)]
        invertible: bool,
        plasticity: Option<PlasticityTable>,
        fracture: Option<FractureTable>,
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
        let (mesh, source) = self.mesh(&key, builder)?;
        self.share_out(&mesh, &source, &mut parts, builder)?;
        let (first, boundary) = (builder.nodes.rest.len(), mesh.boundary());
        let mut body = Body {
            name: name.to_owned(),
            kind: "solid",
            nodes: first..first + mesh.points.len(),
            source_nodes: mesh.source_nodes.clone(),
            source_count: source.mesh.points.len(),
            groups: source
                .groups
                .iter()
                .map(|(name, group)| (name.clone(), source.nodes_of(group)))
                .collect(),
            boundary: boundary.iter().map(|face| face.map(|node| node + first as u32)).collect(),
            min_edge: mesh.min_edge(),
            ..Body::default()
        };
        body.least_damping.stiffness.0 = f64::INFINITY;
        let shares: Vec<_> = parts.iter().map(|part| (&part.tets[..], part.substance.density)).collect();
        for (part, elements) in
            parts.iter().zip(Elements::in_parts(&mesh.points, &shares, &mut builder.nodes, pulp::Arch::new()))
        {
            part.add_solid(elements, self.rayleigh.stiffness.0, &mut body, builder)?;
            if self.start.is_some_and(|start| start.inverts())
                && canonical(part.substance.material) == "stvk"
                && !part.substance.is_invertible
            {
                builder.warn(&part.key, "`stvk` is at rest in its mirror image, so it will not recover from this start; set invertible = true");
            }
        }
        let is_extrapolated =
            |part: &Part| ["stvk", "neo-hookean"].contains(&canonical(part.substance.material).as_str());
        if parts.iter().any(|part| part.substance.is_invertible)
            && !parts.iter().any(|part| part.substance.is_invertible && is_extrapolated(part))
        {
            builder.warn(
                &key,
                "`invertible` has no effect, since the material recovers from inversion as it is",
            );
        }
        // A network must learn coarse meshes too.
        let is_training =
            builder.document.get("study.kind").is_some_and(|kind| kind.as_str() == Some("train"));
        if !is_training && mesh.tets.len() > 1 && mesh.thin_share(&boundary) > LOCKING_THIN_SHARE {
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
            is_invertible: self.invertible,
            plasticity: self.plasticity.as_ref(),
            fracture: self.fracture,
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

    fn share_out(
        &self,
        mesh: &TetMesh,
        source: &Source,
        parts: &mut Vec<Part>,
        builder: &Builder,
    ) -> Result<()> {
        let mut owners = vec![0; mesh.tets.len()];
        for (index, region) in (1..).zip(self.region.values()) {
            let selected = region.select(mesh, source).map_err(builder.fault(&parts[index].key))?;
            owners
                .iter_mut()
                .zip(selected)
                .filter(|(_, selected)| *selected)
                .for_each(|(owner, _)| *owner = index);
        }
        mesh.tets.iter().zip(owners).for_each(|(&tet, owner)| parts[owner].tets.push(tet));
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

    /// The placed mesh, and its source.
    fn mesh(&self, key: &str, builder: &mut Builder) -> Result<(TetMesh, Source)> {
        let mut source = match (&self.mesh, &self.block) {
            (Some(name), None) => {
                let source = builder.files.read_mesh(name, |cause| builder.error(key, "mesh", cause))?;
                let (path, count) = (builder.files.path(name), source.mesh.tets.len());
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
            (None, Some(Block { size, cells })) => {
                RawMesh::kuhn_box(size.0.map(|size| size.0), cells.0.map(|cells| cells.0 as u32)).into()
            }
            (Some(_), Some(_)) => return Err(builder.error(key, "box", "give `mesh` or `box`, not both")),
            (None, None) => return Err(builder.error(key, "mesh", "missing; give `mesh` or `box`")),
        };
        self.common().placing.place(&mut source.mesh.points, key, builder)?;
        let (mesh, repairs) = source.mesh.clean().map_err(|flaw| {
            if self.mesh.is_some() { source.error(flaw) } else { builder.error(key, "box", flaw.cause) }
        })?;
        source
            .repairs(repairs.unused_nodes, repairs.repeated_elements)
            .into_iter()
            .for_each(|repair| builder.warn(key, repair));
        if let Some(element) = repairs.sliver {
            let which = if self.mesh.is_some() {
                format!("the element at {} is", source.place(element))
            } else {
                "the elements are".to_owned()
            };
            builder.warn(
                key,
                format!(
                    "{which} nearly flat, which makes explicit steps tiny and can make implicit solves fail"
                ),
            );
        }
        Ok((mesh, source))
    }
}

impl Part<'_> {
    /// `retardation` is Rayleigh's β.
    fn add_solid(
        &self,
        elements: Elements,
        retardation: f64,
        body: &mut Body,
        builder: &mut Builder,
    ) -> Result<()> {
        let (
            Self { key, name, .. },
            Substance {
                material,
                moduli,
                names_lambda,
                viscosity,
                density,
                is_invertible,
                plasticity,
                fracture,
            },
        ) = (self, &self.substance);
        let registry = builder.registry;
        let entry = registry.material(material).map_err(|cause| builder.error(key, "material", cause))?;
        let rule = plasticity.map(|table| table.rule(builder.starts_in_equilibrium)).transpose();
        let rule = rule.map_err(builder.fault(&format!("{key}.plasticity")))?;
        let recipe = Recipe {
            material: entry.name.clone(),
            is_invertible: *is_invertible,
            plasticity: rule.map(|rule| Plasticity { rule, slot: builder.plastic_solids }),
            ..Recipe::elastic(format!("{name}.elastic"), elements, *moduli)
        };
        builder.plastic_solids += usize::from(rule.is_some());
        let solid = (entry.new)(recipe).map_err(|(field, cause)| {
            builder.error(key, field, format!("it does not go with the material `{material}`: {cause}"))
        })?;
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
        let strength = fracture.map_or(f64::INFINITY, |fracture| fracture.stress.0);
        body.makeups.push(Makeup {
            name: name.clone(),
            material: entry.name.clone(),
            density: *density,
            viscosity: [phi, psi],
            plasticity: rule,
            strength,
        });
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
