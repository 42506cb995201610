//! What is simulated: masses, pins and force terms. A model does not change while it is stepped.

mod gravity;
mod motion;
mod pin;
mod state;
mod term;

pub use gravity::Gravity;
pub use motion::{Key, Motion};
pub use pin::Pin;
pub use state::State;
pub use term::{Jacobian, Kinematics, Structure, Term};

use crate::linear::{Analysis, largest_eigenvalue};
use crate::math::{Mat3, Vec3, dense};
use crate::sparse::{BlockMatrix, Graph};
use std::sync::{Arc, OnceLock};

/// What the bodies say about their nodes.
#[derive(Default)]
pub struct Nodes {
    pub rest: Vec<Vec3>,
    pub masses: Vec<f64>,
    /// How far each node can move before it flattens an element.
    pub clearances: Vec<f64>,
}

/// Vectors over unknowns hold x, y and z of each node in turn.
pub struct Model {
    pub nodes: Nodes,
    pub gravity: Gravity,
    pub terms: Vec<Arc<dyn Term>>,
    pub pins: Vec<Pin>,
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
}

/// The forces on every unknown, pinned or not.
#[derive(Clone)]
pub struct Forces {
    /// From the terms that store energy. Gravity is not among them.
    pub elastic: Vec<f64>,
    pub viscous: Vec<f64>,
    pub elastic_energy: f64,
}

impl Forces {
    pub fn new(unknowns: usize) -> Self {
        Self { elastic: vec![0.0; unknowns], viscous: vec![0.0; unknowns], elastic_energy: 0.0 }
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.elastic.copy_from_slice(&other.elastic);
        self.viscous.copy_from_slice(&other.viscous);
        self.elastic_energy = other.elastic_energy;
    }
}

/// The fastest vibration of a model about its rest shape.
#[derive(Clone, Copy, Debug)]
pub struct FastestMode {
    /// ω_max in rad/s: the root of the largest eigenvalue of M⁻¹K on the free unknowns.
    pub omega: f64,
    /// The largest eigenvalue of M⁻¹D over 2 ω_max. It is exact where D is a multiple of K.
    pub damping_ratio: f64,
}

impl Model {
    pub fn new(nodes: Nodes, gravity: Vec3, terms: Vec<Arc<dyn Term>>, pins: Vec<Pin>) -> Self {
        let mass: Vec<f64> = nodes.masses.iter().flat_map(|&mass| [mass; 3]).collect();
        let mut free = vec![1.0; mass.len()];
        pins.iter().flat_map(|pin| &pin.unknowns).for_each(|&unknown| free[unknown] = 0.0);
        let mobility = free.iter().zip(&mass).map(|(free, mass)| free / mass).collect();
        let gravity = Gravity::new(gravity, &nodes.masses);
        let element_size = nodes.clearances.iter().sum::<f64>() / nodes.clearances.len() as f64;
        Self {
            total_mass: nodes.masses.iter().sum(),
            nodes,
            gravity,
            terms,
            pins,
            mass,
            free,
            mobility,
            element_size,
            graph: OnceLock::new(),
            analysis: OnceLock::new(),
        }
    }

    pub fn unknowns(&self) -> usize {
        self.mass.len()
    }

    pub fn is_viscous(&self) -> bool {
        self.terms.iter().any(|term| term.is_dissipative())
    }

    /// The energy that strains of order 1 would store, against which round-off is judged.
    pub fn energy_scale(&self) -> f64 {
        self.terms.iter().map(|term| term.energy_scale()).sum()
    }

    pub fn evaluate(&self, at: Kinematics, forces: &mut Forces) {
        forces.elastic.fill(0.0);
        forces.elastic_energy = 0.0;
        if self.is_viscous() {
            forces.viscous.fill(0.0);
        }
        for term in &self.terms {
            if term.is_dissipative() {
                term.add_forces(at, &mut forces.viscous);
            } else {
                forces.elastic_energy += term.add_forces(at, &mut forces.elastic);
            }
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        let stencils =
            |couple: &mut dyn FnMut(&[u32])| self.terms.iter().for_each(|term| term.stencils(couple));
        self.graph.get_or_init(|| Arc::new(Graph::from_stencils(self.nodes.rest.len(), stencils)))
    }

    /// The symbolic factorisation, made once and shared by every run of this model.
    pub fn analysis(&self) -> &Arc<Analysis> {
        self.analysis.get_or_init(|| Arc::new(Analysis::new(self.graph(), &self.free)))
    }

    /// A zero matrix that has room for the Jacobian of every term.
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
        self.terms.iter().for_each(|term| term.add_jacobian(at, jacobian, structure, matrix));
    }

    /// Sets `out` to the product of the exact `jacobian` with `direction`.
    pub fn multiply(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        out.fill(0.0);
        self.terms.iter().for_each(|term| term.add_product(at, jacobian, direction, out));
    }

    /// Sets the rotation of the material around each node, wherever the stiffness turns with it.
    pub fn nodal_rotations(&self, displacement: &[f64], rotations: &mut [Mat3<f64>]) {
        self.terms.iter().for_each(|term| term.nodal_rotations(displacement, rotations));
    }

    /// Puts the pinned unknowns of `state` where their pins are at its time, at their velocity.
    pub fn apply_pins(&self, state: &mut State) {
        self.pins.iter().for_each(|pin| pin.apply(&self.nodes.rest, state));
    }

    pub fn fastest_mode(&self) -> FastestMode {
        let rest = State::at_rest(self.unknowns());
        let weights: Vec<f64> = self.mobility.iter().map(|mobility| mobility.sqrt()).collect();
        let mut scaled = weights.clone();
        let mut largest = |jacobian| {
            largest_eigenvalue(self.unknowns(), |x, out| {
                dense::assign(&mut scaled, [x, &weights], |[x, weight]| x * weight);
                self.multiply(rest.kinematics(), jacobian, &scaled, out);
                dense::update(out, [&weights], |force, [weight]| force * weight);
            })
        };
        let omega = largest(Jacobian::STIFFNESS).sqrt();
        let damping_ratio =
            if self.is_viscous() && omega > 0.0 { largest(Jacobian::DAMPING) / (2.0 * omega) } else { 0.0 };
        FastestMode { omega, damping_ratio }
    }
}
