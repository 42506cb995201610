//! Turning forces from the middle of a step to its end.
//!
//! If a node turns by Q in the step, a stress pulls on it by (I + Qᵀ)/2 of what it would at the end. The factor is made
//! for the end, and would take the difference for a force across the body, against which it has only inertia.

use crate::math::{Mat3, Vec3};
use crate::model::Model;

/// 1 + tr Q vanishes at half a revolution. This is its value at 150°.
const LEAST_TRACE: f64 = 0.27;

pub struct HalfTurns {
    /// The rotation of each node at the start of the step, and at its end.
    first: Vec<Mat3<f64>>,
    last: Vec<Mat3<f64>>,
    /// The Gibbs vector g = tan(θ/2) n of each Q. The inverse of (I + Qᵀ)/2 is I + g×.
    gibbs: Vec<Vec3>,
}

impl HalfTurns {
    pub fn new(model: &Model, start: &[f64]) -> Self {
        let mut first = vec![Mat3::IDENTITY; model.nodes.rest.len()];
        model.set_nodal_rotations(start, &mut first);
        Self { last: first.clone(), first, gibbs: Vec::new() }
    }

    pub fn follow(&mut self, model: &Model, end: &[f64]) {
        model.set_nodal_rotations(end, &mut self.last);
        self.gibbs.clear();
        for ((first, last), free) in self.first.iter().zip(&self.last).zip(model.free.as_chunks::<3>().0) {
            // The axes of a pin do not turn.
            let turn = if *free == [1.0; 3] { *last * first.transpose() } else { Mat3::IDENTITY };
            self.gibbs.push(Vec3::from(turn.axial()) / (1.0 + turn.trace()).max(LEAST_TRACE));
        }
    }

    pub fn apply(&self, forces: &mut [f64]) {
        for (force, gibbs) in forces.as_chunks_mut::<3>().0.iter_mut().zip(&self.gibbs) {
            *force = (Vec3::from(*force) + gibbs.cross(&Vec3::from(*force))).into();
        }
    }
}
