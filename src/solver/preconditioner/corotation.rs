//! Rotating a kept factor with the body.
//!
//! Stiffness turns with the material. If each node has turned by R since L Lᵀ was factorised, then
//! R (L Lᵀ)⁻¹ Rᵀ is still a good inverse.

use crate::linalg::NodeLink;
use crate::math::{Mat3, parallel};
use crate::model::Model;

/// Fewer rotations than this are not worth handing to another thread.
const NODES_PER_TASK: usize = 1024;

pub struct Corotation {
    /// Each node's rotation when the factor was made. There are none for a factor that does not turn.
    factorized: Vec<Mat3<f64>>,
    /// The displacement there, until those have been found. A factor may well be made again before it is turned.
    made_at: Option<Vec<f64>>,
    /// Each node's rotation since then, if it `is_rotated`.
    since: Vec<Mat3<f64>>,
    is_rotated: bool,
}

impl Corotation {
    pub fn new(model: &Model) -> Self {
        let identities = vec![Mat3::IDENTITY; model.nodes.rest.len()];
        Self { factorized: identities.clone(), made_at: None, since: identities, is_rotated: false }
    }

    /// It never rotates.
    pub fn none() -> Self {
        Self { factorized: Vec::new(), made_at: None, since: Vec::new(), is_rotated: false }
    }

    /// For a factor that is made at `displacement`.
    pub fn reset(&mut self, displacement: &[f64]) {
        self.made_at = Some(displacement.to_vec());
        self.is_rotated = false;
    }

    pub fn follow(&mut self, model: &Model, displacement: &[f64]) {
        if self.factorized.is_empty() {
            return;
        }
        if let Some(made_at) = self.made_at.take() {
            model.set_nodal_rotations(&made_at, &mut self.factorized);
        }
        model.set_nodal_rotations(displacement, &mut self.since);
        let free = model.free.as_chunks::<3>().0;
        parallel::for_each_run(&mut self.since, NODES_PER_TASK, &|first, run| {
            for ((since, factorized), free) in
                run.iter_mut().zip(&self.factorized[first..]).zip(&free[first..])
            {
                // The axes of a pin do not turn.
                *since = if *free == [1.0; 3] { *since * factorized.transpose() } else { Mat3::IDENTITY };
            }
        });
        self.is_rotated = true;
    }

    /// The rotation of `node` since the factor was made.
    pub fn at(&self, node: usize) -> Mat3<f64> {
        if self.is_rotated { self.since[node] } else { Mat3::IDENTITY }
    }

    /// The block of `link`, in the frames of the factor.
    pub fn turned_back(&self, NodeLink { nodes: [row, column], block }: &NodeLink) -> Mat3<f64> {
        if !self.is_rotated {
            return *block;
        }
        self.since[*row as usize].transpose() * *block * self.since[*column as usize]
    }

    /// Runs `solve` on `x` in the frames of the factor.
    pub fn around<R>(&self, x: &mut [f64], solve: impl FnOnce(&mut [f64]) -> R) -> R {
        self.rotate::<true>(x);
        let result = solve(x);
        self.rotate::<false>(x);
        result
    }

    fn rotate<const IS_INVERSE: bool>(&self, x: &mut [f64]) {
        if !self.is_rotated {
            return;
        }
        parallel::for_each_run(x.as_chunks_mut::<3>().0, NODES_PER_TASK, &|first, run| {
            for (vector, rotation) in run.iter_mut().zip(&self.since[first..]) {
                *vector = if IS_INVERSE { rotation.transpose() } else { *rotation }.apply(*vector);
            }
        });
    }
}
