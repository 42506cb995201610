//! The `[solid.NAME]` table.

use super::inelastic::{FractureTable, PlasticityTable};
use super::region::{GivenProperties, RegionTable, Viscosity, moduli};
use super::{KIND, MaterialProperties, SolidBody, SolidPart};
use crate::bodies::common_keys::body_table;
use crate::bodies::{Body, BodyBuilder, BodyData, BodyTable, Context, KeyDomain, KeyInfo, Rayleigh};
use crate::error::{Error, Result};
use crate::fem::material::Moduli;
use crate::fem::{
    BuiltSolid, BuiltinMaterial, ElementKind, Elements, Lumping, MaterialEntry, MaterialKey, MeshPart,
    Plasticity, SolidDefinition,
};
use crate::input::{Count, Fault, Finite, NonNegative, Poisson, Positive, Triple, require_plain};
use crate::mesh::{MAX_ELEMENTS, RawMesh, Source, TetMesh};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Linear tetrahedra lock above this Poisson's ratio, or with more than this fraction in thin parts.
const LOCKING_POISSON: f64 = 0.45 + 1e-9;
const LOCKING_THIN_FRACTION: f64 = 0.25;

body_table! {
    /// A body of linear tetrahedra.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [solid.beam]")]
    pub struct SolidTable {
        /// A file of tetrahedra in any format of `stiffstep mesh`, relative to the experiment. Or give `box`.
        mesh: Option<String>,
        #[serde(rename = "box")]
        block: Option<GeneratedBox>,
        /// See `stiffstep list`.
        #[serde(default = "default_material")]
        material: MaterialKey,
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
#[schemars(rename = "Block")]
struct GeneratedBox {
    size: Triple<Positive>,
    cells: Triple<Count>,
}

fn default_material() -> MaterialKey {
    MaterialKey::named("neo-hookean")
}

/// The solid itself or one of its regions, before its term is made.
struct PartPlan<'a> {
    /// The dotted key of its table.
    key: String,
    /// The prefix of its terms' names.
    name: String,
    given: GivenProperties<'a>,
    material: &'a MaterialEntry,
    tets: Vec<[u32; 4]>,
}

/// Young's moduli of familiar materials, in Pa.
const TYPICAL_MODULI: [(f64, &str); 4] =
    [(1e6, "soft rubber"), (1e9, "plastic"), (1e10, "wood"), (2e11, "steel")];

const KEYS: &[KeyInfo] = &[
    KeyInfo::file("mesh"),
    KeyInfo::stiffness("young").label("Young's modulus (Pa)").landmarks(&TYPICAL_MODULI),
    KeyInfo::new("poisson").label("Poisson's ratio").domain(KeyDomain::PoissonsRatio),
    KeyInfo::stiffness("lambda").unit("Pa").domain(KeyDomain::Positive),
    KeyInfo::stiffness("mu").unit("Pa"),
    KeyInfo::new("density").label("density (kg/m³)"),
    KeyInfo::new("phi").unit("Pa·s"),
    KeyInfo::new("psi").unit("Pa·s"),
];

impl BodyTable for SolidTable {
    fn keys() -> &'static [KeyInfo] {
        KEYS
    }

    fn parts_key() -> Option<&'static str> {
        Some("region")
    }

    fn validate_names(&self) -> Result<(), Fault> {
        self.region
            .keys()
            .try_for_each(|name| require_plain(name).map_err(|cause| Fault::new("region", cause)))
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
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

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let mut plans = self.plan_parts(name, builder)?;
        let (mesh, source) = self.mesh(&key, builder)?;
        self.assign_elements(&mesh, &source, &mut plans, &builder.context)?;

        let first = builder.nodes.rest.len();
        let mesh_parts: Vec<MeshPart> =
            plans.iter().map(|plan| MeshPart { tets: &plan.tets, density: plan.given.density }).collect();
        let lumping = Lumping::default();
        let (elements, mass) = Elements::in_parts(
            ElementKind::Linear,
            lumping,
            &mesh.points,
            &mesh_parts,
            &mut builder.nodes,
            pulp::Arch::new(),
        );
        let mut parts = Vec::new();
        for (plan, elements) in plans.iter().zip(elements) {
            parts.push(plan.build(elements, self.rayleigh.stiffness.0, builder)?);
            self.warn_of_mirror_image(plan, &mut builder.context);
        }
        warn_of_unused_invertible(&plans, &key, &mut builder.context);
        let boundary = mesh.boundary();
        if !builder.allows_coarse_meshes
            && mesh.tets.len() > 1
            && mesh.thin_fraction(&boundary) > LOCKING_THIN_FRACTION
        {
            builder.context.warn(&key, "much of it is only an element or two thick, so it will lock and bend too stiffly; use three or more elements across");
        }

        let beta = parts.iter().map(SolidPart::least_retardation).fold(f64::INFINITY, f64::min);
        let mut data = BodyData {
            name: name.to_owned(),
            kind: KIND,
            nodes: first..builder.nodes.rest.len(),
            mass,
            source_nodes: mesh.source_nodes.clone(),
            source_count: source.mesh.points.len(),
            groups: source
                .groups
                .iter()
                .map(|(name, group)| (name.clone(), source.nodes_of(group)))
                .collect(),
            least_damping: Rayleigh { stiffness: NonNegative(beta), ..Rayleigh::default() },
            min_edge: mesh.min_edge(),
            starts_deformed: false,
        };
        self.common().finish(&mut data, builder)?;
        let boundary = boundary.iter().map(|face| face.map(|node| node + first as u32)).collect();
        Ok(Arc::new(SolidBody { data, parts, boundary, lumping }))
    }
}

impl SolidTable {
    /// The solid's own part, then one for each region. None has elements yet.
    fn plan_parts<'a, 'b: 'a>(&'a self, name: &str, builder: &BodyBuilder<'b>) -> Result<Vec<PartPlan<'a>>> {
        let context = &builder.context;
        let key = format!("{KIND}.{name}");
        let moduli = moduli((self.young, self.poisson, self.lambda, self.mu)).map_err(context.fault(&key))?;
        let own = GivenProperties {
            material: &self.material,
            moduli,
            names_moduli: moduli.is_some(),
            names_lambda: self.lambda.is_some_and(|lambda| lambda.0 != 0.0),
            density: self.density.0,
            viscosity: self.viscosity,
            is_invertible: self.invertible,
            plasticity: self.plasticity.as_ref(),
            fracture: self.fracture,
        };
        let mut parts = vec![(key, name.to_owned(), own)];
        for (region, table) in &self.region {
            let key = format!("{KIND}.{name}.region.{region}");
            let given = table.properties(&own).map_err(context.fault(&key))?;
            parts.push((key, format!("{name}.{region}"), given));
        }
        let mut plans = Vec::new();
        for (key, name, given) in parts {
            let material = builder.materials.find(given.material.name());
            let material = material.map_err(|cause| context.error(&key, "material", cause))?;
            plans.push(PartPlan { key, name, given, material, tets: Vec::new() });
        }
        Ok(plans)
    }

    /// Gives each element to the last region that selects it, or else to the solid. Drops the solid's part if it has none.
    fn assign_elements(
        &self,
        mesh: &TetMesh,
        source: &Source,
        plans: &mut Vec<PartPlan>,
        context: &Context,
    ) -> Result<()> {
        let mut owners = vec![0; mesh.tets.len()];
        for (index, region) in (1..).zip(self.region.values()) {
            let selected =
                region.selection().elements(mesh, source).map_err(context.fault(&plans[index].key))?;
            for (owner, is_selected) in owners.iter_mut().zip(selected) {
                if is_selected {
                    *owner = index;
                }
            }
        }
        for (&tet, owner) in mesh.tets.iter().zip(owners) {
            plans[owner].tets.push(tet);
        }
        if let Some(empty) = plans[1..].iter().find(|plan| plan.tets.is_empty()) {
            let cause = "the selection holds the centroid of no element, or later regions take them all";
            return Err(context.error(&empty.key, "", cause));
        }
        plans.retain(|plan| !plan.tets.is_empty());
        Ok(())
    }

    fn warn_of_mirror_image(&self, plan: &PartPlan, context: &mut Context) {
        if self.start.is_some_and(|start| start.inverts())
            && plan.material.builtin == Some(BuiltinMaterial::StVenantKirchhoff)
            && !plan.given.is_invertible
        {
            context.warn(&plan.key, "`stvk` is at rest in its mirror image, so it will not recover from this start; set invertible = true");
        }
    }

    /// The placed mesh, and its source.
    fn mesh(&self, key: &str, builder: &mut BodyBuilder) -> Result<(TetMesh, Source)> {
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

fn warn_of_unused_invertible(plans: &[PartPlan], key: &str, context: &mut Context) {
    let is_extrapolated = |plan: &PartPlan| {
        matches!(
            plan.material.builtin,
            Some(BuiltinMaterial::StVenantKirchhoff | BuiltinMaterial::NeoHookean)
        )
    };
    let invertible = || plans.iter().filter(|plan| plan.given.is_invertible);
    if invertible().next().is_some() && !invertible().any(is_extrapolated) {
        context.warn(key, "`invertible` has no effect, since the material recovers from inversion as it is");
    }
}

impl PartPlan<'_> {
    /// `beta` is Rayleigh's β, in s.
    fn build(&self, elements: Elements, beta: f64, builder: &mut BodyBuilder) -> Result<SolidPart> {
        let Self { key, name, given, material, .. } = self;
        let rule =
            given.plasticity.map(|table| table.rule(builder.context.starts_in_equilibrium)).transpose();
        let rule = rule.map_err(builder.context.fault(&format!("{key}.plasticity")))?;
        let definition = SolidDefinition {
            material: material.name.clone(),
            is_invertible: given.is_invertible,
            plasticity: rule.map(|rule| Plasticity { rule, slot: builder.take_history_slot() }),
            ..SolidDefinition::elastic(format!("{name}.elastic"), elements)
        };
        let context = &mut builder.context;
        let BuiltSolid { solid, uses_moduli } =
            material.build(definition, given.material, given.moduli).map_err(context.fault(key))?;
        if given.names_moduli && !uses_moduli {
            let material = given.material.name();
            context.warn(
                key,
                format!("`young`, `poisson`, `lambda` and `mu` have no effect on the material {material}"),
            );
        }
        let measured @ Moduli { lambda, mu } = solid.moduli();
        if measured.poisson() > LOCKING_POISSON {
            let poisson = (measured.poisson() * 1e9).round() / 1e9;
            context.warn(key, format!("Poisson's ratio is {poisson}; above 0.45 linear tetrahedra lock, and the solid will be too stiff"));
        }
        if lambda == 0.0 && given.names_lambda {
            context.warn(key, format!("`lambda` has no effect on the material {}", given.material.name()));
        }
        let properties = MaterialProperties {
            density: given.density,
            viscosity: Moduli {
                lambda: given.viscosity.phi.0 + beta * lambda,
                mu: given.viscosity.psi.0 + beta * mu,
            },
            plasticity: rule,
            strength: given.fracture.map_or(f64::INFINITY, |fracture| fracture.stress.0),
        };
        Ok(SolidPart { solid, name: name.clone(), properties })
    }
}
