//! What is simulated: masses, pins, loads and force terms. A model does not change while it is stepped.

mod contact;
mod forces;
mod load;
mod modes;
mod motion;
mod pin;
mod plastic;
mod projective;
mod state;
mod term;
mod timeline;

pub use crate::sparse::Structure;
pub use forces::Forces;
pub use load::{DeadLoad, GRAVITY, Load};
pub use modes::Mode;
pub use motion::{Formulas, Key, Motion, Pose};
pub use pin::Pin;
pub use plastic::Plastic;
pub use state::{State, StoredState};
pub use term::{Jacobian, Kinematics, Term};
pub use timeline::{Ramp, Side};

use crate::constraint::Constraints;
use crate::contact::Contact;
use crate::formula::Formula;
use crate::linear::{Analysis, largest_eigenvalue};
use crate::math::{Mat3, Vec3, add_at_node, at_node, dense};
use crate::sparse::{BlockMatrix, Graph};
use std::sync::{Arc, OnceLock};

/// What the bodies say about their nodes.
#[derive(Clone, Default)]
pub struct Nodes {
    pub rest: Vec<Vec3>,
    pub masses: Vec<f64>,
    /// How far each node can move before it flattens an element.
    pub clearances: Vec<f64>,
}

/// Vectors over unknowns hold x, y and z of each node in turn.
pub struct Model {
    pub nodes: Nodes,
    pub terms: Vec<Arc<dyn Term>>,
    /// Gravity first.
    pub loads: Vec<Load>,
    pub pins: Vec<Pin>,
    pub contact: Option<Arc<Contact>>,
    pub obstacle_motions: Vec<Motion>,
    /// The unknowns that each pin holds, pin by pin.
    pub pinned: Vec<usize>,
    /// The mass of each unknown.
    pub mass: Vec<f64>,
    /// 1 for each free unknown, and 0 for each pinned one.
    pub free: Vec<f64>,
    /// `free` over `mass`.
    pub mobility: Vec<f64>,
    pub total_mass: f64,
    /// The mean clearance of the nodes.
    pub element_size: f64,
    graph: OnceLock<Arc<Graph>>,
    analysis: OnceLock<Arc<Analysis>>,
    components: OnceLock<Vec<Vec<u32>>>,
    released: OnceLock<Arc<Self>>,
}

/// The fastest vibration of a model about its rest shape, with every penalty spring that could come to act.
#[derive(Clone, Copy, Debug)]
pub struct FastestMode {
    /// ω_max in rad/s: the root of the largest eigenvalue of M⁻¹K on the free unknowns.
    pub omega: f64,
    /// The largest eigenvalue of M⁻¹D over 2 ω_max. It is exact where D is a multiple of K.
    pub damping_ratio: f64,
}

impl Model {
    pub fn new(nodes: Nodes, terms: Vec<Arc<dyn Term>>, loads: Vec<Load>, mut pins: Vec<Pin>) -> Self {
        let mass: Vec<f64> = nodes.masses.iter().flat_map(|&mass| [mass; 3]).collect();
        let mut free = vec![1.0; mass.len()];
        for pin in &mut pins {
            let claims = |&unknown: &usize| std::mem::replace(&mut free[unknown], 0.0) == 1.0;
            pin.held = pin.selected.iter().copied().filter(claims).collect();
        }
        Self {
            total_mass: nodes.masses.iter().sum(),
            element_size: nodes.clearances.iter().sum::<f64>() / nodes.clearances.len() as f64,
            mobility: free.iter().zip(&mass).map(|(free, mass)| free / mass).collect(),
            pinned: pins.iter().flat_map(|pin| &pin.held).copied().collect(),
            nodes,
            terms,
            loads,
            pins,
            contact: None,
            obstacle_motions: Vec::new(),
            mass,
            free,
            graph: OnceLock::new(),
            analysis: OnceLock::new(),
            components: OnceLock::new(),
            released: OnceLock::new(),
        }
    }

    /// When the next pin lets go, which may be never.
    pub fn release_time(&self) -> f64 {
        self.pins.iter().map(|pin| pin.until).fold(f64::INFINITY, f64::min)
    }

    /// The model from [`Self::release_time`] on. The pins that have let go remain, and hold nothing.
    pub fn released(&self) -> &Arc<Self> {
        self.released.get_or_init(|| {
            let mut pins = self.pins.clone();
            for pin in pins.iter_mut().filter(|pin| pin.until == self.release_time()) {
                *pin = Pin { name: pin.name.clone(), ..Pin::fixed(Vec::new()) };
            }
            let model = Self::new(self.nodes.clone(), self.terms.clone(), self.loads.clone(), pins);
            let (contact, obstacle_motions) = (self.contact.clone(), self.obstacle_motions.clone());
            Arc::new(Self { graph: self.graph.clone(), contact, obstacle_motions, ..model })
        })
    }

    /// With one more load, which must couple no nodes.
    pub fn with_load(&self, term: Arc<dyn Term>) -> Self {
        let loads = self.loads.iter().cloned().chain([Load { term, ramp: Ramp::Constant }]).collect();
        Self {
            contact: self.contact.clone(),
            obstacle_motions: self.obstacle_motions.clone(),
            graph: self.graph().clone().into(),
            analysis: self.analysis.clone(),
            ..Self::new(self.nodes.clone(), self.terms.clone(), loads, self.pins.clone())
        }
    }

    /// Those of the pins, then those of the obstacles.
    pub fn motions(&self) -> impl Iterator<Item = &Motion> {
        self.pins.iter().map(|pin| &pin.motion).chain(&self.obstacle_motions)
    }

    /// The first time after `time` at which a motion or a ramp has a key, or a pin lets go.
    pub fn next_event(&self, time: f64) -> f64 {
        let motions = self.motions().map(|motion| motion.next_key(time));
        let ramps = self.loads.iter().map(|load| load.ramp.next_key(time));
        motions.chain(ramps).flatten().fold(self.release_time(), f64::min)
    }

    /// The formulas of time in its ramps and its motions.
    pub fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let ramps = self
            .loads
            .iter()
            .filter_map(|load| if let Ramp::Formula(formula) = &load.ramp { Some(formula) } else { None });
        let motions = self
            .motions()
            .filter_map(|motion| if let Motion::Formulas(parts) = motion { Some(parts) } else { None });
        ramps.chain(motions.flat_map(|parts| parts.offset.iter().chain(&parts.center).chain([&parts.angle])))
    }

    /// The terms, and those of the loads.
    pub fn all_terms(&self) -> impl Iterator<Item = &dyn Term> {
        self.terms.iter().chain(self.loads.iter().map(|load| &load.term)).map(|term| &**term)
    }

    /// Whether any load depends on the motion.
    pub fn has_followers(&self) -> bool {
        !self.loads.iter().all(|load| load.term.is_dead())
    }

    /// Whether there is any load but steady gravity.
    pub fn has_loads(&self) -> bool {
        !matches!(self.loads[..], [Load { ramp: Ramp::Constant, .. }])
    }

    /// Whether energy can enter or leave, other than by gravity.
    pub fn exchanges_energy(&self) -> bool {
        self.is_viscous() || self.has_loads() || self.motions().any(|motion| !motion.is_still())
    }

    pub fn load_factors(&self, time: f64, side: Side) -> impl Iterator<Item = f64> {
        self.loads.iter().map(move |load| load.ramp.factor(time, side))
    }

    /// The nodes that are pinned on every axis.
    pub fn clamped(&self) -> impl Iterator<Item = usize> + Clone {
        self.free
            .as_chunks::<3>()
            .0
            .iter()
            .enumerate()
            .filter(|(_, free)| **free == [0.0; 3])
            .map(|(node, _)| node)
    }

    pub fn unknowns(&self) -> usize {
        self.mass.len()
    }

    pub fn is_viscous(&self) -> bool {
        self.terms.iter().any(|term| term.is_dissipative())
    }

    /// Whether any force but friction depends on the velocity.
    pub fn has_viscous_bodies(&self) -> bool {
        self.all_terms().any(|term| term.is_dissipative() && !term.is_contact())
    }

    pub fn constraints(&self) -> Constraints {
        let mut constraints = Constraints::default();
        self.terms.iter().for_each(|term| term.add_constraints(&mut constraints));
        constraints
    }

    pub fn is_plastic(&self) -> bool {
        self.terms.iter().any(|term| term.is_plastic())
    }

    /// Ends a step at `state` for the materials that yield. Returns what that takes from the elastic energy.
    pub fn flow(&self, state: &mut State) -> f64 {
        let work: f64 = self.terms.iter().map(|term| term.flow(state)).sum();
        state.plastic.work += work;
        work
    }

    /// The energy that strains of order 1 would store, against which round-off is judged.
    pub fn energy_scale(&self) -> f64 {
        self.terms.iter().map(|term| term.energy_scale()).sum()
    }

    pub fn mean_mass(&self) -> f64 {
        self.total_mass / self.nodes.rest.len() as f64
    }

    /// Roughly, in N/m, for elements with this `edge`.
    pub fn element_stiffness(&self, edge: f64) -> f64 {
        self.energy_scale() / (self.nodes.rest.len() as f64 * edge * edge)
    }

    pub fn graph(&self) -> &Arc<Graph> {
        let stencils =
            |couple: &mut dyn FnMut(&[u32])| self.all_terms().for_each(|term| term.stencils(couple));
        self.graph.get_or_init(|| Arc::new(Graph::from_stencils(self.nodes.rest.len(), stencils)))
    }

    /// The nodes of each connected part, in order.
    pub fn components(&self) -> &[Vec<u32>] {
        self.components.get_or_init(|| self.graph().components())
    }

    /// The symbolic factorisation, made once and shared by every run of this model.
    pub fn analysis(&self) -> &Arc<Analysis> {
        self.analysis.get_or_init(|| Arc::new(Analysis::new(self.graph(), &self.free)))
    }

    /// Spares it an analysis of its own, where `twin` has the same stencils and pins.
    pub fn share_analysis(&self, twin: &Self) {
        self.graph.get_or_init(|| twin.graph().clone());
        self.analysis.get_or_init(|| twin.analysis().clone());
    }

    /// A zero matrix that has room for the Jacobian of every term, while no bodies touch.
    pub fn new_matrix(&self) -> BlockMatrix {
        BlockMatrix::new(self.graph().clone())
    }

    pub fn assemble(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        structure: Structure,
        matrix: &mut BlockMatrix,
    ) {
        matrix.clear();
        self.all_terms().for_each(|term| term.add_jacobian(at, jacobian, structure, matrix));
    }

    /// Sets `out` to the product of the exact `jacobian` with `direction`.
    pub fn multiply(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        self.all_terms().for_each(|term| term.add_product(at, jacobian, direction, out));
    }

    /// The same with the transpose.
    pub fn multiply_transposed(
        &self,
        at: Kinematics,
        jacobian: Jacobian,
        direction: &[f64],
        out: &mut [f64],
    ) {
        out.fill(0.0);
        self.all_terms().for_each(|term| term.add_transposed_product(at, jacobian, direction, out));
    }

    /// Sets the rotation of the material around each node, wherever the stiffness turns with it.
    pub fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        self.terms.iter().for_each(|term| term.nodal_rotations(displacement, rotations));
    }

    /// Puts the pinned unknowns of `state` where their pins are at its time, at their velocity.
    pub fn apply_pins(&self, state: &mut State, side: Side) {
        self.pins
            .iter()
            .for_each(|pin| pin.apply(&self.nodes.rest, &pin.motion.pose(state.time, side), state));
    }

    /// At rest, with no load.
    pub fn unloaded(&self) -> State {
        State {
            load_factors: vec![0.0; self.loads.len()],
            touch: self.untouched(),
            ..State::at_rest(self.unknowns())
        }
    }

    pub fn fastest_mode(&self) -> FastestMode {
        let rest = self.unloaded();
        let weights: Vec<f64> = self.mobility.iter().map(|mobility| mobility.sqrt()).collect();
        let mut scaled = weights.clone();
        let springs = self
            .contact
            .as_ref()
            .map_or_else(Vec::new, |contact| contact.possible_springs(&rest.touch, &rest.displacement));
        let mut largest = |jacobian: Jacobian| {
            largest_eigenvalue(self.unknowns(), |x, out| {
                dense::assign(&mut scaled, [x, &weights], |[x, weight]| x * weight);
                self.multiply(rest.kinematics(), jacobian, &scaled, out);
                for &(node, spring) in &springs {
                    add_at_node(out, node, spring * at_node(&scaled, node) * jacobian.stiffness);
                }
                dense::update(out, [&weights], |force, [weight]| force * weight);
            })
        };
        let omega = largest(Jacobian::STIFFNESS).sqrt();
        let damping_ratio = if self.has_viscous_bodies() && omega > 0.0 {
            largest(Jacobian::DAMPING) / (2.0 * omega)
        } else {
            0.0
        };
        FastestMode { omega, damping_ratio }
    }
}
