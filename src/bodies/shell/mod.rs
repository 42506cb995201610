//! A Kirchhoff-Love shell: flat triangles of uniform strain and curvature, with one unknown angle on each edge.

mod angles;
mod cross_section;
mod curvature;
mod elastic;
mod facet;
mod keys;
mod law;
mod mean_moments;
mod passes;
mod recovery;
mod run;
mod section;
mod spin;
mod strain;
mod stress;
mod stretching;
mod viscous;

pub use keys::ShellTable;

use super::forces::CrossSection;
use super::fracture::{Breakable, FractureMode, OverstrainedEdge, Splitting};
use super::sheet::{ClosedParts, Fluids, lumped_masses};
use super::{
    Body, BodyData, BodyMeasures, CellFields, CollisionSurface, DataSheet, DrawingSurface, MaterialPoint,
    NoGradient, NodalField, Reported, StressProbe, SurfaceLoad,
};
use crate::fem::{Observation, StressPeak};
use crate::linalg::Slabs;
use crate::math::Mat3;
use crate::mesh::{Cells, Edges, Face, Texture};
use crate::model::{Mass, Nodes, State, Term};
use angles::{SideAngle, SideRole};
use cross_section::EdgeSection;
use curvature::CurvatureChange;
use facet::{MidSurface, SIDE_ENDS, ShellFacet};
use section::ShellSection;
use std::sync::Arc;
use stress::ShellStresses;
use stretching::MembraneStrain;

pub const KIND: &str = "shell";

/// Fewer triangles than this are not worth handing to another thread.
const FACETS_PER_TASK: usize = 256;

/// All of a shell that stays the same as it tears.
#[derive(Clone)]
struct ShellProperties {
    section: ShellSection,
    fluids: Fluids,
    /// The strain at which an edge tears.
    tear: Option<f64>,
    /// One for each triangle.
    textures: Arc<[Texture]>,
    history_slot: usize,
}

/// How the triangles of a shell lie on the nodes of a model.
struct ShellMesh {
    triangles: Vec<[u32; 3]>,
    angles: Vec<[SideAngle; 3]>,
    /// Each block of angles, with its mass in kg.
    inertias: Vec<(usize, f64)>,
}

pub struct Shell {
    data: BodyData,
    properties: ShellProperties,
    triangles: Vec<[u32; 3]>,
    inertias: Vec<(usize, f64)>,
    strain: Arc<MembraneStrain>,
    curvature: Arc<CurvatureChange>,
    stresses: Arc<ShellStresses>,
    closed_parts: ClosedParts,
    terms: Vec<Arc<dyn Term>>,
}

impl Shell {
    /// `nodes` must have those of `data`, whose mass this sets.
    fn new(mut data: BodyData, properties: ShellProperties, mesh: ShellMesh, nodes: &Nodes) -> Self {
        let (ShellMesh { triangles, angles, inertias }, section) = (mesh, properties.section);
        let (own, rest) = (data.nodes.clone(), &nodes.rest);
        let mut masses = lumped_masses(section.areal_density(), &triangles, own.clone(), rest);
        for &(block, mass) in &inertias {
            masses[block - own.start] = mass;
        }
        data.mass = Mass::of_blocks(&masses, &nodes.kinds[own.clone()]);

        let stencils: Vec<Vec<u32>> =
            triangles.iter().zip(&angles).map(|(&corners, sides)| angles::stencil(corners, sides)).collect();
        let surface = Arc::new(MidSurface {
            facets: triangles.iter().map(|&corners| ShellFacet::new(corners, rest)).collect(),
            slabs: Slabs::new(&Slabs::spans(stencils.iter().map(Vec::as_slice)), FACETS_PER_TASK),
        });
        let patches = recovery::patches(&surface.facets, own.clone(), rest);
        let strain = Arc::new(MembraneStrain::new(surface.clone(), own));
        let curvature =
            Arc::new(CurvatureChange::new(surface, angles, &section.bending(), properties.history_slot));
        let stresses = Arc::new(ShellStresses {
            section,
            strain: strain.clone(),
            curvature: curvature.clone(),
            patches,
        });
        let closed_parts = ClosedParts::new(&triangles, &Edges::new(&triangles), rest);
        let mut terms = section.terms(&data.name, &strain, &curvature);
        terms.extend(properties.fluids.terms(&data.name, &closed_parts, rest));
        Self { data, properties, triangles, inertias, strain, curvature, stresses, closed_parts, terms }
    }
}

impl Body for Shell {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        self.terms.clone()
    }

    fn surface_loads(&self) -> &[SurfaceLoad] {
        &self.properties.fluids.loads
    }

    fn data_sheets(&self) -> Vec<DataSheet> {
        vec![self.properties.section.material]
    }

    fn elements(&self) -> usize {
        self.triangles.len()
    }

    fn cells(&self) -> Cells {
        Cells { triangles: self.triangles.clone(), ..Cells::default() }
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &self.triangles,
            faces: &[],
            edges: Vec::new(),
            thickness: Some(self.properties.section.thickness),
            is_solid: false,
            is_round: false,
            particle_spacing: 0.0,
        }
    }

    fn load_surface(&self) -> Vec<Face> {
        self.triangles.iter().copied().map(Face::linear).collect()
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface::of_sheet(&self.triangles, &self.properties.textures)
    }

    fn cross_sections(&self, selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
        EdgeSection::all(&self.curvature, selected)
    }

    fn section_hint(&self) -> Option<&'static str> {
        Some("both ends of an edge")
    }

    fn unclamp(&self, is_released: &dyn Fn(u32) -> bool, state: &mut State) {
        self.curvature.unclamp(is_released, state);
    }

    fn cell_fields(&self, at: Observation) -> Vec<CellFields> {
        self.stresses.cell_fields(at.at)
    }

    fn nodal_field(&self, field: NodalField, at: Observation, values: &mut [f64]) {
        match field {
            NodalField::VonMises => {
                for stress in self.stresses.at_points(at.at) {
                    values[stress.patch.node] = stress.von_mises;
                }
            }
            NodalField::Strain => {
                for (corners, [major, _]) in
                    self.triangles.iter().zip(self.strain.extensions(at.at.displacement))
                {
                    for corner in corners.map(|corner| corner as usize) {
                        values[corner] = values[corner].max(major).max(0.0);
                    }
                }
            }
            NodalField::VolumeRatio => {
                let cells = self.cell_fields(at);
                for patch in &self.stresses.patches {
                    values[patch.node] =
                        patch.samples.iter().map(|own| own.weight * cells[own.facet].volume_ratio).sum();
                }
            }
            NodalField::PlasticStrain => {}
        }
    }

    fn nodal_stresses(&self, at: Observation) -> Vec<Mat3<f64>> {
        let mut tensors = vec![Mat3::ZERO; self.data.nodes.len()];
        for stress in self.stresses.at_points(at.at) {
            tensors[stress.patch.node - self.data.nodes.start] =
                self.stresses.tensor(&stress, at.at.displacement);
        }
        tensors
    }

    fn reported(&self) -> Reported {
        Reported { stress: true, strain: true, volume: !self.closed_parts.is_empty(), ..Reported::default() }
    }

    fn add_measures(&self, at: Observation, measures: &mut BodyMeasures) {
        self.closed_parts.add_volumes(at.at.displacement, &mut measures.enclosed_volume);
        for stress in self.stresses.at_points(at.at) {
            let own = StressPeak { von_mises: stress.von_mises, nodes: [stress.patch.node as u32; 4] };
            measures.stress.peak = measures.stress.peak.max(own);
        }
    }

    fn max_strain(&self, displacement: &[f64]) -> Option<f64> {
        self.strain.extensions(displacement).flatten().map(f64::abs).reduce(f64::max)
    }

    fn stress_probe(&self, point: &MaterialPoint, _is_snapped: bool) -> Option<StressProbe> {
        Some(self.stresses.probe(point))
    }

    fn wind_rate(&self) -> f64 {
        self.properties.fluids.wind_rate(self.properties.section.areal_density())
    }

    fn singular_start_cause(&self) -> &'static str {
        "it flattens a triangle, turns an edge end for end, or passes `max_stretch`"
    }

    fn without_gradient(&self) -> Option<NoGradient> {
        self.properties.tear.map(|_| NoGradient { key: "tear", feature: "tearing" })
    }

    fn breakable(&self) -> Option<&dyn Breakable> {
        self.properties.tear.map(|_| self as _)
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let data = splitting.keep_whole(&self.data);
        splitting.inherit_kinds();
        let (triangles, renumbering) =
            (splitting.take_triangles(self.triangles.len()).to_vec(), splitting.renumbering);
        let mesh = ShellMesh {
            angles: angles::torn(&self.curvature.angles, &triangles, renumbering),
            inertias: self
                .inertias
                .iter()
                .map(|&(block, mass)| (renumbering.first_copy(block), mass))
                .collect(),
            triangles,
        };
        Arc::new(Self::new(data, self.properties.clone(), mesh, &splitting.nodes))
    }
}

impl Breakable for Shell {
    fn mode(&self) -> FractureMode {
        FractureMode::Tearing
    }

    fn overstrained_edges(&self, displacement: &[f64]) -> Vec<OverstrainedEdge> {
        let limit = self.properties.tear.unwrap_or(f64::INFINITY);
        let mut edges = Vec::new();
        for (index, facet) in self.strain.surface.facets.iter().enumerate() {
            let growths = self.strain.squared_growths(index, displacement);
            for (side, angle) in self.curvature.angles[index].iter().enumerate() {
                let overload = law::extension(0.5 * growths[side] / facet.sides[side].norm_squared()) / limit;
                if overload > 1.0 && !matches!(angle.role, SideRole::Guest(_)) {
                    edges.push(OverstrainedEdge {
                        ends: SIDE_ENDS[side].map(|end| facet.corners[end]),
                        overload,
                    });
                }
            }
        }
        edges
    }
}
