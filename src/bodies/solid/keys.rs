//! The `[solid.NAME]` table.

use super::inelastic::{FractureTable, PlasticityTable};
use super::mesh::{GeneratedBox, SolidMesh};
use super::region::{GivenProperties, RegionTable, Viscosity, moduli};
use super::surface::SolidSurface;
use super::{KIND, MaterialProperties, SolidBody, SolidPart};
use crate::bodies::common_keys::body_table;
use crate::bodies::{
    Body, BodyBuilder, BodyData, BodyTable, Context, Discretization, DiscretizationDefaults, KeyDomain,
    KeyInfo, Rayleigh,
};
use crate::error::Result;
use crate::fem::material::Moduli;
use crate::fem::{
    BuiltSolid, BuiltinMaterial, ElementKind, Elements, FunctionSpace, Lumping, MaterialEntry, MaterialKey,
    MeshPart, Plasticity, SolidDefinition,
};
use crate::input::{Fault, Finite, Index, NonNegative, Poisson, Positive, no_effect, require_plain};
use crate::mesh::{InnerNodes, Source, TetMesh};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

body_table! {
    /// A body of tetrahedra.
    #[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
    #[serde(deny_unknown_fields, expecting = "a table such as [solid.beam]")]
    pub struct SolidTable {
        /// A file of tetrahedra in any format of `stiffstep mesh`, relative to the experiment. Or give `box`.
        pub(super) mesh: Option<String>,
        #[serde(rename = "box")]
        pub(super) block: Option<GeneratedBox>,
        /// By default `quadratic`, unless the method is defined on linear elements.
        pub(super) element: Option<ElementKind>,
        /// By default `lumped`, but `consistent` in `modes` of quadratic elements.
        pub(super) mass: Option<Lumping>,
        /// How many times each element is split into eight, following any curved edges. By default 0.
        pub(super) refine: Option<Index>,
        /// `true` joins the nodes of the mesh that coincide, and `false` keeps them apart. Without it, parts that touch
        /// but are not joined are refused, unless there is contact.
        pub(super) weld: Option<bool>,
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
    /// The nodes of each of its elements in turn.
    connectivity: Vec<u32>,
}

const KEYS: &[KeyInfo] = &[
    KeyInfo::file("mesh"),
    KeyInfo::new("refine").label("times refined"),
    KeyInfo::YOUNG,
    KeyInfo::POISSON,
    KeyInfo::stiffness("lambda").unit("Pa").domain(KeyDomain::Positive),
    KeyInfo::stiffness("mu").unit("Pa"),
    KeyInfo::DENSITY,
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

    fn discretization(&self, defaults: DiscretizationDefaults) -> Option<Discretization> {
        Some(defaults.complete(self.element, self.mass))
    }

    fn has_default_element(&self) -> bool {
        self.element.is_none()
    }

    fn reserve_elements(&self, name: &str, builder: &mut BodyBuilder) -> Result<()> {
        self.reserve_generated(name, builder)
    }

    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>> {
        let key = format!("{KIND}.{name}");
        let mut plans = self.plan_parts(name, builder)?;
        let SolidMesh { mesh, source, seams, welded } = self.mesh(&key, builder)?;
        let Discretization { element: kind, mass: lumping } =
            builder.defaults.complete(self.element, self.mass);
        let space = FunctionSpace::new(&mesh, kind);
        self.assign_elements(&mesh, &space, &source, &mut plans, &builder.context)?;

        let first = builder.nodes.rest.len();
        let mesh_parts: Vec<MeshPart> = plans
            .iter()
            .map(|plan| MeshPart {
                connectivity: &plan.connectivity,
                density: plan.given.density,
                shear_modulus: plan.given.moduli.map_or(0.0, |moduli| moduli.mu),
            })
            .collect();
        let (elements, mass) = Elements::in_parts(
            kind,
            lumping,
            &space.positions,
            &mesh_parts,
            &mut builder.nodes,
            pulp::Arch::new(),
        );
        let mut parts = Vec::new();
        for (plan, elements) in plans.iter().zip(elements) {
            parts.push(plan.build(elements, self.rayleigh.stiffness.0, builder)?);
            self.warn_of_mirror_image(plan, &mut builder.context);
        }
        ignore_needless_invertible(&plans, &key, &mut builder.context);

        let beta = parts.iter().map(SolidPart::least_retardation).fold(f64::INFINITY, f64::min);
        let (source_nodes, source_count) = space.source_nodes(&mesh);
        let inner_nodes = InnerNodes::new(&source, &mesh, &space.ends, &source_nodes).map(Arc::new);
        let mut data = BodyData {
            name: name.to_owned(),
            kind: KIND,
            nodes: first..builder.nodes.rest.len(),
            mass,
            has_default_mass: self.mass.is_none(),
            source_nodes,
            source_count,
            groups: source
                .groups
                .iter()
                .map(|(name, group)| (name.clone(), source.nodes_of(group)))
                .collect(),
            group_cells: Arc::new(
                source.groups.iter().map(|(name, group)| (name.clone(), source.cells_of(group))).collect(),
            ),
            welded: Arc::new(welded),
            inner_nodes,
            least_damping: Rayleigh { stiffness: NonNegative(beta), ..Rayleigh::default() },
            min_edge: mesh.min_edge(),
            starts_deformed: false,
            clamps: Vec::new(),
        };
        self.common().finish(&mut data, builder)?;
        let surface = if seams.buried_faces() == 0 {
            SolidSurface::new(&parts, &|_| false)
        } else {
            let source_face = data.source_faces();
            SolidSurface::new(&parts, &|face| seams.is_buried(source_face(face)))
        };
        Ok(Arc::new(SolidBody { data, parts, surface }))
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
            plans.push(PartPlan { key, name, given, material, connectivity: Vec::new() });
        }
        Ok(plans)
    }

    /// Gives each element to the last region that selects it, or else to the solid. Drops the solid's part if it has none.
    fn assign_elements(
        &self,
        mesh: &TetMesh,
        space: &FunctionSpace,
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
        for (nodes, owner) in
            space.connectivity.chunks(space.connectivity.len() / mesh.tets.len()).zip(owners)
        {
            plans[owner].connectivity.extend(nodes);
        }
        if let Some(empty) = plans[1..].iter().find(|plan| plan.connectivity.is_empty()) {
            let cause = "the selection holds the centroid of no element, or later regions take them all";
            return Err(context.error(&empty.key, "", cause));
        }
        plans.retain(|plan| !plan.connectivity.is_empty());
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
}

fn ignore_needless_invertible(plans: &[PartPlan], key: &str, context: &mut Context) {
    let is_extrapolated = |plan: &PartPlan| {
        matches!(
            plan.material.builtin,
            Some(BuiltinMaterial::StVenantKirchhoff | BuiltinMaterial::NeoHookean)
        )
    };
    let invertible = || plans.iter().filter(|plan| plan.given.is_invertible);
    if invertible().next().is_some() && !invertible().any(is_extrapolated) {
        let report = no_effect("the material recovers from inversion as it is");
        for table in invertible().map(|plan| plan.key.as_str()).chain([key]) {
            context.ignore(table, &["invertible"], &report);
        }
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
            let report = format!("the moduli have no effect on the material {}", given.material.name());
            context.ignore(key, &["young", "poisson", "lambda", "mu"], &report);
        }
        let Moduli { lambda, mu } = solid.moduli();
        if lambda == 0.0 && given.names_lambda {
            context.ignore(key, &["lambda"], &format!("no effect on the material {}", given.material.name()));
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
