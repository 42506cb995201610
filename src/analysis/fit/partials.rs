//! The partial derivatives of the equations of motion by each parameter: ∂f/∂p, ∂M/∂p, and those of the start.
//!
//! A parameter is any key, and may reach the model through formulas, regions and Rayleigh's coefficients. So its
//! partials are read off two scenes that are built on either side of it. The forces are linear in nearly every
//! constant, which makes that difference exact. Parameters that change no constant in common share such a pair
//! (Curtis, Powell and Reid 1974), so the stiffnesses of a hundred regions or bonds need only one.

use crate::math::{add_at_node, at_node, dense};
use crate::model::{Differentiable, Kinematics, Model, Term};
use crate::scene::Scene;
use std::sync::Arc;

/// Some entries of a vector, by their places.
type SparseVector = Vec<(usize, f64)>;

/// The name of the first term that has no [`Term::differentiable`]. Nothing shows which parameters change such a
/// term, so a fit must take it that any could.
pub fn term_without_gradient(model: &Model) -> Option<&str> {
    model.all_terms().find(|term| term.differentiable().is_none()).map(|term| term.info().name)
}

fn differentiable(term: &Arc<dyn Term>) -> &dyn Differentiable {
    term.differentiable().expect("any other term has been refused")
}

/// What a group of constants belongs to.
#[derive(Clone, Copy)]
enum ConstantsOwner<'a> {
    Term(&'a Arc<dyn Term>),
    Mass,
    Displacement,
    Velocity,
}

/// Every number of a scene that a fit may change: those of each term, the entries of M, and the state at the start.
pub struct Constants<'a> {
    owners: Vec<ConstantsOwner<'a>>,
    values: Vec<f64>,
    /// Where each owner's group starts in `values`, and where the last one ends.
    pub starts: Vec<usize>,
    /// The two nodes of each entry of M.
    mass_nodes: Vec<[u32; 2]>,
}

impl<'a> Constants<'a> {
    /// The scene must have no [`term_without_gradient`].
    pub fn of(scene: &'a Scene) -> Self {
        let (model, start) = (&scene.model, scene.placed());
        let (mass_nodes, masses): (_, Vec<f64>) = model.mass.entries().unzip();
        let mut constants = Self { owners: Vec::new(), values: Vec::new(), starts: vec![0], mass_nodes };
        for term in model.terms.iter().chain(model.loads.terms()) {
            constants.push(ConstantsOwner::Term(term), &differentiable(term).constants());
        }
        constants.push(ConstantsOwner::Mass, &masses);
        constants.push(ConstantsOwner::Displacement, &start.displacement);
        constants.push(ConstantsOwner::Velocity, &start.velocity);
        constants
    }

    fn push(&mut self, owner: ConstantsOwner<'a>, values: &[f64]) {
        self.owners.push(owner);
        self.values.extend(values);
        self.starts.push(self.values.len());
    }

    /// Whether the constant at `place` is an entry of M.
    pub fn is_mass(&self, place: u32) -> bool {
        matches!(self.owners[self.group_of(place)], ConstantsOwner::Mass)
    }

    fn group_of(&self, place: u32) -> usize {
        self.starts.partition_point(|&start| start <= place as usize) - 1
    }

    /// The places at which `other` differs. A term that cannot be taken apart differs in all its places or in none.
    pub fn changes(&self, other: &Self) -> Vec<u32> {
        let mut changed = Vec::new();
        for (owner, ends) in self.owners.iter().zip(self.starts.windows(2)) {
            let places = ends[0]..ends[1];
            let differs = |&place: &usize| self.values[place] != other.values[place];
            let is_whole = matches!(owner, ConstantsOwner::Term(term) if differentiable(term).with_constants(&[]).is_none());
            if is_whole && places.clone().any(|place| differs(&place)) {
                changed.extend(places);
            } else {
                changed.extend(places.filter(differs));
            }
        }
        changed.into_iter().map(|place| place as u32).collect()
    }
}

/// ∂f/∂p of one term, as a weighted sum of the forces of some terms.
struct ForcePartial {
    terms: Vec<(f64, Arc<dyn Term>)>,
    /// The only nodes at which it can be other than zero. `None` for a term with no stencils, which can act on any.
    support: Option<Vec<u32>>,
}

impl ForcePartial {
    fn new(terms: Vec<(f64, Arc<dyn Term>)>) -> Self {
        let mut nodes = Vec::new();
        terms[0].1.stencils(&mut |stencil| nodes.extend(stencil));
        nodes.sort_unstable();
        nodes.dedup();
        Self { terms, support: (!nodes.is_empty()).then_some(nodes) }
    }
}

/// The partial derivatives by one parameter's variable.
#[derive(Default)]
pub struct Partials {
    forces: Vec<ForcePartial>,
    /// The row, the column and the value of each entry of ∂M/∂p, by DOF.
    mass: Vec<(usize, usize, f64)>,
    /// ∂u/∂p and ∂v/∂p at the start.
    pub displacement: SparseVector,
    pub velocity: SparseVector,
}

impl Partials {
    /// The partials of a parameter that changes these `places`, between scenes whose variables are `span` apart.
    pub fn between([behind, ahead]: &[Constants; 2], span: f64, places: &[u32]) -> Self {
        let mut partials = Self::default();
        let mut rest = places;
        while let Some(&first) = rest.first() {
            let group = ahead.group_of(first);
            let (own, later) =
                rest.split_at(rest.partition_point(|&place| (place as usize) < ahead.starts[group + 1]));
            rest = later;
            let slope = |place: usize| {
                (place - ahead.starts[group], (ahead.values[place] - behind.values[place]) / span)
            };
            let slopes: SparseVector = own.iter().map(|&place| slope(place as usize)).collect();
            match (ahead.owners[group], behind.owners[group]) {
                (ConstantsOwner::Term(ahead), ConstantsOwner::Term(behind)) => {
                    let terms = match differentiable(ahead).with_constants(&slopes) {
                        Some(term) => vec![(1.0, term)],
                        None => vec![(span.recip(), ahead.clone()), (-span.recip(), behind.clone())],
                    };
                    partials.forces.push(ForcePartial::new(terms));
                }
                (ConstantsOwner::Term(_), _) => unreachable!("both scenes have the same groups"),
                (ConstantsOwner::Mass, _) => {
                    for (entry, slope) in slopes {
                        let [row, column] = ahead.mass_nodes[entry].map(|node| 3 * node as usize);
                        partials.mass.extend((0..3).map(|axis| (row + axis, column + axis, slope)));
                    }
                }
                (ConstantsOwner::Displacement, _) => partials.displacement = slopes,
                (ConstantsOwner::Velocity, _) => partials.velocity = slopes,
            }
        }
        partials
    }

    /// Adds ∂(f − M a)/∂p to `out`. `scratch` is zero before and after.
    pub fn add_forces(&self, at: Kinematics, acceleration: &[f64], scratch: &mut [f64], out: &mut [f64]) {
        self.visit(at, scratch, |weight, support, forces| match support {
            None => dense::add_scaled(out, weight, forces),
            Some(nodes) => {
                for &node in nodes {
                    add_at_node(out, node as usize, at_node(forces, node as usize) * weight);
                }
            }
        });
        self.add_inertia(-1.0, acceleration, out);
    }

    pub fn changes_mass(&self) -> bool {
        !self.mass.is_empty()
    }

    /// Adds `scale` (∂M/∂p) x to `out`.
    pub fn add_inertia(&self, scale: f64, x: &[f64], out: &mut [f64]) {
        for &(row, column, mass) in &self.mass {
            out[row] += scale * mass * x[column];
        }
    }

    /// `direction` · (∂M/∂p) x.
    pub fn inertial_work(&self, x: &[f64], direction: &[f64]) -> f64 {
        self.mass.iter().map(|&(row, column, mass)| mass * x[column] * direction[row]).sum()
    }

    /// `direction` · ∂(f − M a)/∂p.
    pub fn work(&self, at: Kinematics, acceleration: &[f64], scratch: &mut [f64], direction: &[f64]) -> f64 {
        let mut work = -self.inertial_work(acceleration, direction);
        self.visit(at, scratch, |weight, support, forces| {
            let own = |&node: &u32| at_node(forces, node as usize).dot(&at_node(direction, node as usize));
            work += weight
                * support.map_or_else(|| dense::dot(forces, direction), |nodes| nodes.iter().map(own).sum());
        });
        work
    }

    /// Shows `see` the weight, the support and the forces of each term.
    fn visit(&self, at: Kinematics, scratch: &mut [f64], mut see: impl FnMut(f64, Option<&[u32]>, &[f64])) {
        for ForcePartial { terms, support } in &self.forces {
            for (weight, term) in terms {
                term.add_forces(at, scratch);
                see(*weight, support.as_deref(), scratch);
                match support {
                    None => scratch.fill(0.0),
                    Some(nodes) => {
                        for &node in nodes {
                            scratch.as_chunks_mut().0[node as usize] = [0.0; 3];
                        }
                    }
                }
            }
        }
    }
}
