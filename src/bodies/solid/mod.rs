//! A body of tetrahedra, in parts of different materials.

mod inelastic;
mod keys;
mod mesh;
mod region;
mod stress;
mod surface;

pub use keys::SolidTable;

use super::fracture::{Breakable, ElementLoad, FractureMode, Splitting};
use super::{
    Body, BodyData, BodyMeasures, CellFields, CollisionSurface, DataSheet, DrawingSurface, MaterialPoint,
    NoGradient, NodalField, Reported, StressProbe,
};
use crate::fem::material::Moduli;
use crate::fem::plasticity::FlowRule;
use crate::fem::{ElementKind, Elements, Lumping, MeshPart, Observation, Solid, von_mises};
use crate::math::Mat3;
use crate::mesh::{Cells, Face, inner_faces};
use crate::model::Term;
use std::sync::Arc;
use surface::SolidSurface;

pub const KIND: &str = "solid";

pub struct SolidBody {
    data: BodyData,
    /// The solid's own part, if it has any elements, then one for each region.
    pub parts: Vec<SolidPart>,
    surface: SolidSurface,
}

/// The elements of a solid that are of one material.
#[derive(Clone)]
pub struct SolidPart {
    /// Its elastic term.
    pub solid: Arc<Solid>,
    /// The prefix of its terms' names.
    pub name: String,
    pub properties: MaterialProperties,
}

/// The properties of a material besides its elastic law.
#[derive(Clone, Copy)]
pub struct MaterialProperties {
    /// In kg/m³.
    pub density: f64,
    /// In Pa·s: φ as `lambda` and ψ as `mu`, with Rayleigh's β times the moduli included.
    pub viscosity: Moduli,
    pub plasticity: Option<FlowRule>,
    /// In Pa: the principal stress at which it cracks, which may be infinite.
    pub strength: f64,
}

impl MaterialProperties {
    pub fn is_viscous(&self) -> bool {
        self.viscosity.lambda != 0.0 || self.viscosity.mu != 0.0
    }
}

impl SolidPart {
    /// In s: the lesser of its shear and its bulk viscosity, each over its modulus. Every mode has at least this β.
    fn least_retardation(&self) -> f64 {
        let Moduli { lambda, mu } = self.solid.moduli();
        let Moduli { lambda: phi, mu: psi } = self.properties.viscosity;
        (psi / mu).min((3.0 * phi + 2.0 * psi) / (3.0 * lambda + 2.0 * mu))
    }

    fn can_crack(&self) -> bool {
        self.properties.strength.is_finite()
    }
}

impl Body for SolidBody {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        let mut terms: Vec<Arc<dyn Term>> = Vec::new();
        for SolidPart { solid, name, properties } in &self.parts {
            terms.push(solid.clone());
            if properties.is_viscous() {
                let Moduli { lambda: phi, mu: psi } = properties.viscosity;
                terms.push(solid.viscosity(format!("{name}.viscosity"), phi, psi));
            }
        }
        terms
    }

    fn data_sheets(&self) -> Vec<DataSheet> {
        let data_sheet = |part: &SolidPart| {
            let Moduli { lambda, mu } = part.solid.moduli();
            DataSheet {
                young: mu * (3.0 * lambda + 2.0 * mu) / (lambda + mu),
                density: part.properties.density,
            }
        };
        self.parts.iter().map(data_sheet).collect()
    }

    fn elements(&self) -> usize {
        self.parts.iter().map(|part| part.solid.elements().count).sum()
    }

    fn cells(&self) -> Cells {
        Cells::of_tets(self.parts.iter().flat_map(|part| part.solid.elements().connectivity()))
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &self.surface.triangles,
            faces: &self.surface.faces,
            edges: Vec::new(),
            thickness: None,
            is_solid: true,
            is_round: false,
            particle_spacing: 0.0,
        }
    }

    fn load_surface(&self) -> Vec<Face> {
        self.surface.faces.clone()
    }

    fn inner_faces(&self, selected: &[bool]) -> Vec<Face> {
        let held = |corners: &[u32]| corners.iter().filter(|&&node| selected[node as usize]).count();
        let elements = self.parts.iter().flat_map(|part| part.solid.elements().connectivity());
        let mut faces = inner_faces(&elements.filter(|nodes| held(&nodes[..4]) >= 3).collect::<Vec<_>>());
        faces.retain(|face| held(&face.corners) == 3);
        faces
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface {
            triangles: &self.surface.triangles,
            lines: Vec::new(),
            is_solid: true,
            line_width: None,
            textures: None,
        }
    }

    fn cell_fields(&self, at: Observation) -> Vec<CellFields> {
        self.parts.iter().flat_map(|part| part.solid.stresses(at)).map(CellFields::from).collect()
    }

    fn nodal_field(&self, field: NodalField, at: Observation, values: &mut [f64]) {
        let is_quadratic = self.parts[0].solid.elements().kind() == ElementKind::Quadratic;
        let own = match field {
            NodalField::VonMises if is_quadratic => {
                self.recovered_stresses(at).into_iter().map(von_mises).collect()
            }
            NodalField::VonMises => self.nodal_means(at, |cell| cell.von_mises),
            NodalField::VolumeRatio => self.nodal_means(at, |cell| cell.volume_ratio),
            NodalField::PlasticStrain => self.nodal_means(at, |cell| cell.plastic_strain),
            NodalField::Strain => return,
        };
        values[self.data.nodes.clone()].copy_from_slice(&own);
    }

    fn nodal_stresses(&self, at: Observation) -> Vec<Mat3<f64>> {
        self.recovered_stresses(at)
    }

    fn reported(&self) -> Reported {
        Reported { stress: true, volume: true, ..Reported::default() }
    }

    fn add_measures(&self, at: Observation, measures: &mut BodyMeasures) {
        for part in &self.parts {
            measures.stress = measures.stress.merge(part.solid.measures(at));
        }
    }

    fn stress_probe(&self, point: &MaterialPoint, is_snapped: bool) -> Option<StressProbe> {
        Some(self.probe_at(point, is_snapped))
    }

    fn singular_start_cause(&self) -> &'static str {
        "the energy there is not finite; `neo-hookean` needs invertible = true to start flat or inside out"
    }

    fn without_gradient(&self) -> Option<NoGradient> {
        if self.parts.iter().any(|part| part.properties.plasticity.is_some()) {
            Some(NoGradient { key: "plasticity", feature: "plasticity" })
        } else if self.parts.iter().any(SolidPart::can_crack) {
            Some(NoGradient { key: "fracture", feature: "fracture" })
        } else if self.parts.iter().any(|part| part.solid.info().is_approximate) {
            Some(NoGradient { key: "material", feature: "`warped`, whose Jacobian is approximate," })
        } else {
            None
        }
    }

    fn breakable(&self) -> Option<&dyn Breakable> {
        self.parts.iter().any(SolidPart::can_crack).then_some(self)
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let (data, points) = splitting.renumber(&self.data);
        let take_tets = |part: &SolidPart| splitting.take_tets(part.solid.elements().count, data.nodes.start);
        let connectivities: Vec<Vec<u32>> = self.parts.iter().map(take_tets).collect();
        let mesh_parts = (self.parts.iter().zip(&connectivities)).map(|(part, connectivity)| MeshPart {
            connectivity,
            density: part.properties.density,
            shear_modulus: part.solid.moduli().mu,
        });
        let (elements, mass) = Elements::in_parts(
            self.parts[0].solid.elements().kind(),
            Lumping::of(&self.data.mass),
            &points,
            &mesh_parts.collect::<Vec<_>>(),
            &mut splitting.nodes,
            pulp::Arch::new(),
        );
        let parts = self.parts.iter().zip(elements);
        let parts =
            parts.map(|(part, elements)| SolidPart { solid: part.solid.rejoined(elements), ..part.clone() });
        let parts: Vec<SolidPart> = parts.collect();
        let surface = self.surface.fractured(&parts, splitting.renumbering);
        Arc::new(Self { data: BodyData { mass, ..data }, parts, surface })
    }
}

impl Breakable for SolidBody {
    fn mode(&self) -> FractureMode {
        FractureMode::Cracking
    }

    fn may_be_overloaded(&self, at: Observation) -> bool {
        self.parts
            .iter()
            .any(|part| part.can_crack() && part.solid.summary(at).tension_bound > part.properties.strength)
    }

    /// An inverted point bears no load.
    fn element_loads(&self, at: Observation) -> Vec<ElementLoad> {
        let mut loads = Vec::with_capacity(self.elements());
        for part in &self.parts {
            let stresses = part.solid.uninverted_point_stresses(at);
            let elements = stresses.chunks(part.solid.elements().points_per_element());
            loads.extend(elements.map(|points| ElementLoad::new(points, part.properties.strength)));
        }
        loads
    }
}
