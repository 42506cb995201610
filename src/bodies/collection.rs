//! All the bodies of a scene, and totals over them.

use super::forces::CrossSection;
use super::fracture::{
    Breakable, Cracks, ElementLoad, FractureMode, OverstrainedEdge, Renumbering, Splitting,
};
use super::{Body, BodyData, BodyMeasures, Reported, SolidBody, Strand};
use crate::fem::{GeometricStiffness, Observation, Solid};
use crate::input::Fault;
use crate::math::SortWith;
use crate::model::{Kinematics, Mass, Model, Nodes, State, Term};
use std::ops::Deref;
use std::sync::Arc;

/// In the order of their nodes.
#[derive(Clone, Default)]
pub struct Bodies(Vec<Arc<dyn Body>>);

impl Deref for Bodies {
    type Target = [Arc<dyn Body>];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Bodies {
    type Item = &'a Arc<dyn Body>;
    type IntoIter = std::slice::Iter<'a, Arc<dyn Body>>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl FromIterator<Arc<dyn Body>> for Bodies {
    fn from_iter<I: IntoIterator<Item = Arc<dyn Body>>>(bodies: I) -> Self {
        Self(bodies.into_iter().collect())
    }
}

impl Bodies {
    pub fn mass(&self) -> Mass {
        Mass::joined(&self.iter().map(|body| &body.data().mass).collect::<Vec<_>>())
    }

    /// The mass that they would have in a simulation, even if they were built for their modes.
    pub fn mass_in_steps(&self) -> Mass {
        let own =
            |data: &BodyData| if data.has_default_mass { data.mass.lumping() } else { data.mass.clone() };
        let masses: Vec<Mass> = self.iter().map(|body| own(body.data())).collect();
        Mass::joined(&masses.iter().collect::<Vec<_>>())
    }

    pub fn terms(&self) -> Vec<Arc<dyn Term>> {
        self.iter().flat_map(|body| body.terms()).collect()
    }

    pub fn elements(&self) -> usize {
        self.iter().map(|body| body.elements()).sum()
    }

    /// Which of them has `node`.
    pub fn index_at(&self, node: usize) -> usize {
        self.partition_point(|body| body.nodes().end <= node)
    }

    pub fn min_edge(&self) -> f64 {
        self.iter().map(|body| body.data().min_edge).fold(f64::INFINITY, f64::min)
    }

    /// The elastic term of each part of each solid.
    pub fn solids(&self) -> impl Iterator<Item = &Arc<Solid>> {
        self.iter().flat_map(|body| body.solid_parts()).map(|part| &part.solid)
    }

    /// Their `model`, with the geometric stiffness at `state` of each solid whose own Jacobian leaves that out.
    pub fn prestressed(&self, model: &Arc<Model>, state: &State) -> Arc<Model> {
        let parts = self.iter().flat_map(|body| body.solid_parts());
        let lacking = parts.filter(|part| part.solid.is_small_strain() || part.solid.info().is_approximate);
        let terms: Vec<Arc<dyn Term>> = lacking
            .map(|part| {
                let name = format!("{}.prestress", part.name);
                Arc::new(GeometricStiffness::new(name, &part.solid, &model.nodes.rest, state.kinematics()))
                    as _
            })
            .collect();
        if terms.is_empty() { model.clone() } else { Arc::new(model.with_terms(terms)) }
    }

    /// The cross-sections at the `selected` points.
    pub fn cross_sections(&self, selected: &[bool]) -> Vec<Box<dyn CrossSection>> {
        self.iter().flat_map(|body| body.cross_sections(selected)).collect()
    }

    /// Fails unless the `selected` points have a cross-section, which `key` needs.
    pub fn require_cross_section(&self, selected: &[bool], key: &str) -> Result<(), Fault> {
        if !self.cross_sections(selected).is_empty() {
            return Ok(());
        }
        let mut reached = self.iter().filter(|body| selected[body.nodes()].contains(&true));
        let cause = match reached.clone().find_map(|body| Some((body.key(), body.section_hint()?))) {
            Some((body, hint)) => format!("in {body} it needs {hint}, and the selection has no such place"),
            None => {
                let body = reached.next().expect("a selection holds a node").key();
                format!(
                    "only shells and rods have slopes for it to act on, and the points of {body} have none; there, it takes several points to hold or to turn a part"
                )
            }
        };
        Err(Fault::new(key, cause))
    }

    pub fn has_solids(&self) -> bool {
        self.iter().any(|body| body.is::<SolidBody>())
    }

    pub fn has_bonds(&self) -> bool {
        self.iter().any(|body| body.springs().is_some())
    }

    pub fn has_strands(&self) -> bool {
        self.iter().any(|body| body.is::<Strand>())
    }

    /// Whether any body is inextensible.
    pub fn is_inextensible(&self) -> bool {
        self.iter().any(|body| body.is_inextensible())
    }

    pub fn reported(&self) -> Reported {
        self.iter().map(|body| body.reported()).fold(Reported::default(), Reported::or)
    }

    pub fn measures(&self, at: Observation) -> BodyMeasures {
        let mut measures = BodyMeasures::default();
        for body in self {
            body.add_measures(at, &mut measures);
        }
        measures
    }

    /// The largest |l / l₀ − 1| of any bond.
    pub fn max_strain(&self, displacement: &[f64]) -> Option<f64> {
        self.iter().filter_map(|body| body.max_strain(displacement)).reduce(f64::max)
    }
}

/// Fracture. Cracks number the elements of all the bodies together.
impl Bodies {
    fn breakable(&self) -> impl Iterator<Item = &dyn Breakable> {
        self.iter().filter_map(|body| body.breakable())
    }

    /// Whether any body can crack or tear.
    pub fn can_crack(&self) -> bool {
        self.breakable().next().is_some()
    }

    pub fn can_tear(&self) -> bool {
        self.breakable().any(|body| body.mode() == FractureMode::Tearing)
    }

    /// How the elements are joined before any crack.
    pub fn no_cracks(&self) -> Cracks {
        let tets: Vec<&[u32]> = self.solids().flat_map(|solid| solid.elements().connectivity()).collect();
        let triangles = self.iter().flat_map(|body| body.cells().triangles).collect();
        Cracks::new(self.last().map_or(0, |body| body.nodes().end), &tets, triangles)
    }

    /// The load on every tetrahedron, if any is past its strength.
    pub fn overloads(&self, at: Observation) -> Option<Vec<ElementLoad>> {
        if !self.breakable().any(|body| body.may_be_overloaded(at)) {
            return None;
        }
        let mut loads = Vec::new();
        for body in self.iter() {
            match body.breakable() {
                Some(breakable) => loads.extend(breakable.element_loads(at)),
                None => {
                    let tets: usize = body.solid_parts().iter().map(|part| part.solid.elements().count).sum();
                    loads.resize(loads.len() + tets, ElementLoad::unloaded());
                }
            }
        }
        loads.iter().any(ElementLoad::is_overloaded).then_some(loads)
    }

    /// The edges that are past the strain at which they tear, worst first.
    pub fn overstrained(&self, displacement: &[f64]) -> Vec<OverstrainedEdge> {
        let mut edges: Vec<_> =
            self.breakable().flat_map(|body| body.overstrained_edges(displacement)).collect();
        edges.sort_with(|a, b| b.overload.total_cmp(&a.overload));
        edges
    }

    /// Whether any element or edge that is within its limit at `from` is past this `multiple` of it at `to`.
    pub fn is_newly_past(&self, from: Kinematics, to: Kinematics, multiple: f64) -> bool {
        let has_element = self.overloads(to.into()).is_some_and(|loads| {
            let earlier = self.overloads(from.into()).unwrap_or_default();
            let was_overloaded =
                |element: usize| earlier.get(element).is_some_and(ElementLoad::is_overloaded);
            loads
                .iter()
                .enumerate()
                .any(|(element, load)| load.overload() > multiple && !was_overloaded(element))
        });
        has_element
            || self.breakable().any(|body| {
                let earlier = body.overstrained_edges(from.displacement);
                let mut edges = body.overstrained_edges(to.displacement).into_iter();
                edges.any(|edge| edge.overload > multiple && earlier.iter().all(|own| own.ends != edge.ends))
            })
    }

    /// These uncracked bodies, which have the `whole` nodes, on the nodes of `renumbering`.
    pub fn fractured(&self, whole: &Nodes, renumbering: &Renumbering) -> (Self, Nodes) {
        let mut splitting = Splitting::new(whole, renumbering);
        let mut bodies = Vec::new();
        for body in self {
            bodies.push(body.fractured(&mut splitting));
            splitting.inherit_kinds();
        }
        (Self(bodies), splitting.nodes)
    }
}
