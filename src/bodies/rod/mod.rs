//! Discrete elastic rods (Bergou et al. 2008, 2010).
//!
//! Each segment stretches as a spring of EA / l, and has an angle of twist. Each joint between two segments resists
//! the rotation of one against the other. A clamp is joined to its segments in the same way, over half their length.

mod centerline;
mod cross_section;
mod flexure;
mod frame;
mod framework;
mod joint;
mod keys;
mod layout;
mod mean_forces;
mod section;
mod stress;
mod tangent;
mod turning;

pub use keys::RodTable;

use super::forces::{CrossSection, Springs};
use super::fracture::Splitting;
use super::measures::Bond;
use super::{
    Body, BodyBuilder, BodyData, BodyMeasures, CellFields, CollisionSurface, DataSheet, DrawingSurface,
    MaterialPoint, NodalField, Rayleigh, Reported, StressProbe,
};
use crate::fem::{Observation, StressPeak, von_mises};
use crate::input::NonNegative;
use crate::math::{Mat3, Vec3};
use crate::mesh::Cells;
use crate::model::{Mass, Term};
use centerline::Centerline;
use flexure::Flexure;
use framework::Framework;
use layout::RodLayout;
use section::RoundSection;
use std::sync::Arc;

pub const KIND: &str = "rod";

/// One rod, a tuft of them, or a mesh of lines.
struct Rod {
    data: BodyData,
    section: RoundSection,
    /// A bond for each segment.
    springs: Springs,
    framework: Arc<Framework>,
}

impl Rod {
    /// Appends its blocks to the builder's. `retardation` is Rayleigh's β.
    fn new(
        name: &str,
        line: Centerline,
        section: RoundSection,
        retardation: f64,
        builder: &mut BodyBuilder,
    ) -> Self {
        let first = builder.nodes.rest.len();
        let clamped = builder.clamped_points(name, &line.points, &line.groups);
        let layout = RodLayout::new(&line, &section, &clamped, &mut builder.nodes);
        let framework = Framework::new(layout.members, layout.joints, builder.take_history_slot());
        let bonds = framework.segments().iter().map(|segment| {
            let stiffness = section.young * section.area() / segment.length;
            Bond::new(segment.ends(), segment.tangent * segment.length, stiffness, retardation * stiffness)
        });
        let nodes = first..builder.nodes.rest.len();
        let springs = Springs::new(name, nodes.clone(), bonds.collect()).without_rotations();
        let data = BodyData {
            name: name.to_owned(),
            kind: KIND,
            nodes,
            mass: Mass::diagonal(&layout.masses),
            source_nodes: layout.source_nodes,
            source_count: line.points.len(),
            groups: line.groups,
            clamps: layout.clamps,
            least_damping: Rayleigh { stiffness: NonNegative(retardation), ..Rayleigh::default() },
            min_edge: framework.segments().iter().map(|segment| segment.length).fold(f64::INFINITY, f64::min),
            ..BodyData::default()
        };
        Self { data, section, springs, framework: Arc::new(framework) }
    }

    fn flexure(&self, suffix: &str, retardation: Option<f64>) -> Flexure {
        Flexure {
            name: format!("{}.{suffix}", self.data.name),
            framework: self.framework.clone(),
            retardation,
        }
    }

    /// Gives each segment the rate of twist that it has in a rigid `spin`.
    fn start_spinning(&self, spin: Vec3, builder: &mut BodyBuilder) {
        let BodyBuilder { displacement, velocity, .. } = builder;
        self.flexure("bending", None)
            .spin_axes(displacement, &mut |dof, axis| velocity[dof] = axis.dot(&spin));
    }
}

impl Body for Rod {
    fn data(&self) -> &BodyData {
        &self.data
    }

    fn internal_terms(&self) -> Vec<Arc<dyn Term>> {
        let mut terms = self.springs.terms(&self.data.name);
        terms.push(Arc::new(self.flexure("bending", None)));
        let retardation = self.data.least_damping.stiffness.0;
        if retardation > 0.0 {
            terms.push(Arc::new(self.flexure("bending-damping", Some(retardation))));
        }
        terms
    }

    fn elements(&self) -> usize {
        self.framework.segments
    }

    fn cells(&self) -> Cells {
        Cells { lines: self.springs.lines(), ..Cells::default() }
    }

    fn collision_surface(&self) -> CollisionSurface<'_> {
        CollisionSurface {
            nodes: self.data.nodes.clone(),
            triangles: &[],
            faces: &[],
            edges: self.springs.lines(),
            thickness: Some(2.0 * self.section.radius),
            is_solid: false,
            is_round: true,
            particle_spacing: self.springs.mean_length(),
        }
    }

    fn drawing_surface(&self) -> DrawingSurface<'_> {
        DrawingSurface::of_lines(self.springs.lines(), Some(2.0 * self.section.radius))
    }

    fn section_hint(&self) -> Option<&'static str> {
        Some("a point")
    }

    fn cross_sections(&self, selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
        cross_section::at_points(&self.framework, selected)
    }

    fn data_sheets(&self) -> Vec<DataSheet> {
        vec![DataSheet { young: self.section.young, density: self.section.density }]
    }

    fn cell_fields(&self, observed: Observation) -> Vec<CellFields> {
        let fields = self.loads(observed.at).into_iter().map(|ends| {
            let [tail, head] = ends.map(|(_, load)| self.section.outer_von_mises(load));
            CellFields { von_mises: tail.max(head), ..CellFields::UNSTRESSED }
        });
        fields.collect()
    }

    fn nodal_field(&self, field: NodalField, observed: Observation, values: &mut [f64]) {
        match field {
            NodalField::VonMises => {
                let own = values[self.data.nodes.clone()].iter_mut().zip(self.point_stresses(observed.at));
                own.for_each(|(value, stress)| *value = von_mises(stress));
            }
            NodalField::Strain => self.springs.nodal_strains(observed.at.displacement, values),
            NodalField::VolumeRatio | NodalField::PlasticStrain => {}
        }
    }

    fn nodal_stresses(&self, observed: Observation) -> Vec<Mat3<f64>> {
        self.point_stresses(observed.at)
    }

    fn reported(&self) -> Reported {
        Reported { stress: true, strain: true, speed: true, ..Reported::default() }
    }

    fn add_measures(&self, observed: Observation, measures: &mut BodyMeasures) {
        for (point, load) in self.loads(observed.at).into_iter().flatten() {
            let own = StressPeak { von_mises: self.section.outer_von_mises(load), nodes: [point; 4] };
            measures.stress.peak = measures.stress.peak.max(own);
        }
    }

    fn max_strain(&self, displacement: &[f64]) -> Option<f64> {
        Some(self.springs.max_strain(displacement))
    }

    fn stress_probe(&self, point: &MaterialPoint, _is_snapped: bool) -> Option<StressProbe> {
        Some(self.probe_at(point))
    }

    fn singular_start_cause(&self) -> &'static str {
        "it leaves a segment with no length, or turns one end for end, so that its frame is unknown"
    }

    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body> {
        let data = splitting.keep_whole(&self.data);
        let number = |block: u32| (block as usize - self.data.nodes.start + data.nodes.start) as u32;
        Arc::new(Self {
            springs: self.springs.moved_to(data.nodes.clone()),
            framework: Arc::new(self.framework.renumbered(number)),
            section: self.section,
            data,
        })
    }
}
