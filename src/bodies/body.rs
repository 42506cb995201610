//! The interface between a kind of body and the rest of the program.

use super::forces::{CrossSection, Drag, Springs};
use super::fracture::{Breakable, Splitting};
use super::measures::Bond;
use super::{
    BodyMeasures, CellFields, Clamp, CollisionSurface, DrawingSurface, MaterialPoint, NodalField, Rayleigh,
    Reported, SolidBody, SolidPart, StressProbe, SurfaceLoad,
};
use crate::fem::Observation;
use crate::input::NonNegative;
use crate::math::Mat3;
use crate::mesh::{Cells, Face, InnerNodes, Simplex};
use crate::model::{Mass, Nodes, State, Term};
use indexmap::IndexMap;
use std::any::Any;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

/// Stands for the source's number of a node that is no point.
pub const NO_SOURCE: u32 = u32::MAX;

/// What every body has, whatever its kind.
#[derive(Clone, Default)]
pub struct BodyData {
    pub name: String,
    /// The name of its kind's table, such as `solid`. It is for messages only.
    pub kind: &'static str,
    /// Its nodes within the model: its points, and any other blocks among them.
    pub nodes: Range<usize>,
    /// The mass matrix of those nodes alone.
    pub mass: Mass,
    /// Whether its table leaves the form of that matrix to the default, which is lumped in any step.
    pub has_default_mass: bool,
    /// The number that each node has in the body's source, or [`NO_SOURCE`], and how many points that source has.
    pub source_nodes: Vec<u32>,
    pub source_count: usize,
    /// The source's groups, each with its nodes in order, by the source's numbers.
    pub groups: IndexMap<String, Vec<u32>>,
    /// The lines, triangles and tetrahedra that those groups list.
    pub group_cells: Arc<IndexMap<String, Vec<Simplex>>>,
    /// Each node of the source that `weld` has joined to another, with that one.
    pub welded: Arc<HashMap<u32, u32>>,
    /// The nodes between the source's corners, which a quadratic or refined solid has.
    pub inner_nodes: Option<Arc<InnerNodes>>,
    /// Every mode is damped at least as by these Rayleigh coefficients. The first is that of its drag.
    pub least_damping: Rayleigh,
    /// In m: the shortest edge at rest, from corner to corner.
    pub min_edge: f64,
    /// Whether its table has a `start`.
    pub starts_deformed: bool,
    /// By the node numbers of the uncracked model.
    pub clamps: Vec<Clamp>,
}

impl BodyData {
    /// For a body of `springs`, whose nodes are the last of `nodes`. It gives those nodes their clearances.
    pub(super) fn of_springs(
        kind: &'static str,
        name: &str,
        springs: &Springs,
        mass: Mass,
        nodes: &mut Nodes,
    ) -> Self {
        let own = springs.nodes();
        let bonds = springs.bonds();
        let min_edge = bonds.iter().map(|bond| bond.length).reduce(f64::min).unwrap_or(1.0);
        nodes.clearances.resize(own.end, f64::INFINITY);
        for bond in bonds {
            for end in bond.ends.map(|end| end as usize) {
                nodes.clearances[end] = nodes.clearances[end].min(bond.length);
            }
        }
        for clearance in &mut nodes.clearances[own.clone()] {
            if clearance.is_infinite() {
                *clearance = min_edge;
            }
        }
        let beta = bonds.iter().map(|bond| bond.damping / bond.stiffness).fold(f64::INFINITY, f64::min);
        Self {
            name: name.to_owned(),
            kind,
            source_nodes: (0..own.len() as u32).collect(),
            source_count: own.len(),
            nodes: own,
            mass,
            least_damping: Rayleigh { stiffness: NonNegative(beta), ..Rayleigh::default() },
            min_edge,
            ..Self::default()
        }
    }

    /// From a face of the uncracked body to the face of its source that it lies in, by the source's numbers.
    pub fn source_faces(&self) -> impl Fn(Face) -> Simplex {
        let carriers: HashMap<u32, Simplex> =
            self.inner_nodes.iter().flat_map(|inner| inner.carriers()).collect();
        move |face| {
            let numbers = face.corners.map(|node| self.source_nodes[node as usize - self.nodes.start]);
            Simplex::spanning(numbers.map(|own| carriers.get(&own).copied().unwrap_or(Simplex::new([own]))))
        }
    }

    /// The dotted key of its table.
    pub fn key(&self) -> String {
        format!("{}.{}", self.kind, self.name)
    }
}

/// A feature of a body through which a fit cannot differentiate.
#[derive(Clone, Copy)]
pub struct NoGradient {
    /// The key of the body's table that turns it on.
    pub key: &'static str,
    /// Its name in a message.
    pub feature: &'static str,
}

/// The numbers of a material, by which its units are judged.
#[derive(Clone, Copy)]
pub struct DataSheet {
    /// In Pa.
    pub young: f64,
    /// In kg/m³.
    pub density: f64,
}

/// A body as it stands in a model. All node numbers are the model's.
pub trait Body: Any + Send + Sync {
    fn data(&self) -> &BodyData;

    /// Its elasticity and its internal damping.
    fn internal_terms(&self) -> Vec<Arc<dyn Term>>;

    /// The loads that its own table gives.
    fn surface_loads(&self) -> &[SurfaceLoad] {
        &[]
    }

    /// The elastic term of its bonds, if it is made of bonds.
    fn springs(&self) -> Option<&Springs> {
        None
    }

    /// One for each of its materials. A body of springs has none.
    fn data_sheets(&self) -> Vec<DataSheet> {
        Vec::new()
    }

    /// The number of its [`Self::cells`].
    fn elements(&self) -> usize;

    /// Its elements, without their points.
    fn cells(&self) -> Cells;

    fn collision_surface(&self) -> CollisionSurface<'_>;

    /// The faces that tractions and pressures act on.
    fn load_surface(&self) -> Vec<Face> {
        Vec::new()
    }

    /// The faces between two of its elements whose corners are all `selected`.
    fn inner_faces(&self, _selected: &[bool]) -> Vec<Face> {
        Vec::new()
    }

    fn drawing_surface(&self) -> DrawingSurface<'_>;

    /// The sections at its `selected` points, which a moment turns and a clamp holds.
    fn cross_sections(&self, _selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
        Vec::new()
    }

    /// What must be selected to have one of those, such as "a point". `None` for a body that has none.
    fn section_hint(&self) -> Option<&'static str> {
        None
    }

    /// Clamps are about to let go of the directors for which `is_released`. It sets the angles that they have held at
    /// zero, so that nothing jumps.
    fn unclamp(&self, _is_released: &dyn Fn(u32) -> bool, _state: &mut State) {}

    /// The fields on each of its [`Self::cells`].
    fn cell_fields(&self, _at: Observation) -> Vec<CellFields> {
        vec![CellFields::UNSTRESSED; self.elements()]
    }

    /// Sets `values` at those of its nodes that have the `field`. The caller has filled them with NaN.
    fn nodal_field(&self, field: NodalField, at: Observation, values: &mut [f64]) {
        if let Some(springs) = self.springs()
            && field == NodalField::Strain
        {
            springs.nodal_strains(at.at.displacement, values);
        }
    }

    /// The Cauchy stress at each of its nodes. It is zero in a body that has no stress tensor.
    fn nodal_stresses(&self, _at: Observation) -> Vec<Mat3<f64>> {
        vec![Mat3::ZERO; self.data().nodes.len()]
    }

    fn reported(&self) -> Reported;

    fn add_measures(&self, _at: Observation, _measures: &mut BodyMeasures) {}

    /// The largest |l / l₀ − 1| of its edges, if it reports strain.
    fn max_strain(&self, displacement: &[f64]) -> Option<f64> {
        Some(self.springs()?.max_strain(displacement))
    }

    /// `None` for a body that has no stress tensor.
    fn stress_probe(&self, _point: &MaterialPoint, _is_snapped: bool) -> Option<StressProbe> {
        None
    }

    /// In 1/s: how fast its wind brings it to the air's speed. That limits explicit steps.
    fn wind_rate(&self) -> f64 {
        0.0
    }

    /// Why its energy or its forces may not be finite in the shape that `start` gives it.
    fn singular_start_cause(&self) -> &'static str {
        "it leaves a bond with no length, and so with no direction"
    }

    fn without_gradient(&self) -> Option<NoGradient> {
        None
    }

    /// `None` for a body that never breaks.
    fn breakable(&self) -> Option<&dyn Breakable> {
        None
    }

    /// The same body on the nodes that cracks and tears have made. It takes its cells from `splitting`, and appends
    /// its nodes there. Even a body that never breaks gets new node numbers.
    fn fractured(&self, splitting: &mut Splitting) -> Arc<dyn Body>;
}

impl dyn Body {
    pub fn downcast<T: Body>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref()
    }

    pub fn is<T: Body>(&self) -> bool {
        self.downcast::<T>().is_some()
    }

    pub fn name(&self) -> &str {
        &self.data().name
    }

    /// The dotted key of its table.
    pub fn key(&self) -> String {
        self.data().key()
    }

    pub fn nodes(&self) -> Range<usize> {
        self.data().nodes.clone()
    }

    /// The model's number for each point, with the source's.
    pub fn numbered_nodes(&self) -> impl Iterator<Item = (usize, u32)> {
        self.nodes().zip(self.data().source_nodes.iter().copied()).filter(|&(_, source)| source != NO_SOURCE)
    }

    /// Those of its nodes that are points.
    pub fn points(&self) -> impl Iterator<Item = usize> {
        self.numbered_nodes().map(|(node, _)| node)
    }

    /// Its internal terms, then its drag.
    pub fn terms(&self) -> Vec<Arc<dyn Term>> {
        let BodyData { name, nodes, mass, least_damping, .. } = self.data();
        let mut terms = self.internal_terms();
        if least_damping.mass.0 > 0.0 {
            terms.push(Arc::new(Drag::new(format!("{name}.drag"), least_damping.mass.0, nodes.start, mass)));
        }
        terms
    }

    pub fn bonds(&self) -> &[Bond] {
        self.springs().map_or(&[], Springs::bonds)
    }

    /// Whether it is a shell or a rod, whose sections turn.
    pub fn has_slopes(&self) -> bool {
        self.section_hint().is_some()
    }

    pub fn is_inextensible(&self) -> bool {
        self.springs().is_some_and(Springs::is_inextensible)
    }

    /// The parts of a solid. Other bodies have none.
    pub fn solid_parts(&self) -> &[SolidPart] {
        self.downcast::<SolidBody>().map_or(&[], |solid| &solid.parts)
    }
}
