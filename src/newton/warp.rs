//! Turning a kept factor with the body.
//!
//! Stiffness turns with the material. If each node has turned by R since L Lᵀ was factorised, then
//! R (L Lᵀ)⁻¹ Rᵀ is still a good inverse.

use crate::math::Mat3;
use crate::model::Model;
use rayon::prelude::*;

/// Fewer rotations than this are not worth handing to another thread.
const NODES_PER_TASK: usize = 1024;

pub struct Warp {
    /// Each node's rotation when the factor was made.
    factorized: Vec<Mat3<f64>>,
    /// Its rotation since then, if `turned`.
    since: Vec<Mat3<f64>>,
    turned: bool,
}

impl Warp {
    pub fn new(model: &Model) -> Self {
        let unturned = vec![Mat3::IDENTITY; model.nodes.rest.len()];
        Self { factorized: unturned.clone(), since: unturned, turned: false }
    }

    pub fn reset(&mut self, model: &Model, displacement: &[f64]) {
        model.nodal_rotations(displacement, &mut self.factorized);
        self.turned = false;
    }

    pub fn follow(&mut self, model: &Model, displacement: &[f64]) {
        model.nodal_rotations(displacement, &mut self.since);
        let nodes = self.since.par_iter_mut().zip(&self.factorized).zip(model.free.as_chunks::<3>().0);
        nodes.with_min_len(NODES_PER_TASK).for_each(|((since, factorized), free)| {
            // The axes of a pin do not turn.
            *since = if *free == [1.0; 3] { *since * factorized.transpose() } else { Mat3::IDENTITY };
        });
        self.turned = true;
    }

    /// Runs `solve` on `x` in the frames of the factor.
    pub fn around<R>(&self, x: &mut [f64], solve: impl FnOnce(&mut [f64]) -> R) -> R {
        self.turn(x, Mat3::transpose);
        let result = solve(x);
        self.turn(x, |rotation| rotation);
        result
    }

    #[inline(always)]
    fn turn(&self, x: &mut [f64], sense: impl Fn(Mat3<f64>) -> Mat3<f64> + Sync) {
        if self.turned {
            let nodes = x.as_chunks_mut::<3>().0.par_iter_mut().zip(&self.since).with_min_len(NODES_PER_TASK);
            nodes.for_each(|(vector, rotation)| *vector = sense(*rotation).apply(*vector));
        }
    }
}
