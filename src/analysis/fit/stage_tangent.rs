//! One stage to first order, and the transpose of that.
//!
//! A stage solves M a = f(u* + w_u a, v* + w_v a). With s = δf − δM a and H = M/w_u + D w_v/w_u + K,
//!
//! H δu = (M/w_u + D w_v/w_u) δu* − D δv* + s, and δa = (δu − δu*) / w_u.
//!
//! That takes no product with K, but loses the digits of δa as w_u vanishes. So an explicit stage, or one that is nearly so
//! in u, solves (M + w_v D + w_u K) δa = −K δu* − D δv* + s.

use crate::error::SolveFailure;
use crate::math::dense;
use crate::model::{Jacobian, Kinematics, Model, Term};
use crate::solver::{LinearizedStage, SolverPool, Weights};

/// A stage is nearly explicit in u if w_u is below this multiple of w_v², as in Newmark's method with β near 0.
const NEARLY_EXPLICIT: f64 = 1e-2;

pub struct StageTangent<'a> {
    model: &'a Model,
    at: Kinematics<'a>,
    weights: Weights,
    /// H. An explicit stage has M in its place.
    matrix: Option<LinearizedStage<'a>>,
}

impl<'a> StageTangent<'a> {
    /// One that `is_transposed` serves [`Self::pull_back`], and any other [`Self::push_forward`].
    pub fn new(
        model: &'a Model,
        at: Kinematics<'a>,
        weights: Weights,
        solvers: &'a mut SolverPool,
        is_transposed: bool,
    ) -> Result<Self, SolveFailure> {
        let matrix = (weights.position > 0.0).then(|| solvers.linearize(at, weights, is_transposed));
        Ok(Self { model, at, weights, matrix: matrix.transpose()? })
    }

    /// Sets `acceleration` to δa, from δu* and δv* in `base`, and s in `forces`. It uses those up. Like solves of one
    /// `series` guess from one another.
    pub fn push_forward(
        &mut self,
        series: usize,
        [displacement, velocity]: &mut [Vec<f64>; 2],
        forces: &mut [f64],
        acceleration: &mut [f64],
    ) -> Result<(), SolveFailure> {
        let (model, at, scale) = (self.model, self.at, self.scale());
        if self.solves_for_displacement() {
            model.mass.add_product(self.weights.inertia(), displacement, forces);
            dense::add_scaled(velocity, -self.weights.jacobian().damping, displacement);
        } else {
            dense::scale(displacement, -1.0);
            model
                .all_terms()
                .for_each(|term| term.add_product(at, Jacobian::STIFFNESS, displacement, forces));
            dense::clear(displacement);
        }
        dense::scale(velocity, -1.0);
        self.dampers().for_each(|term| term.add_product(at, Jacobian::DAMPING, velocity, forces));
        self.solve(series, forces, acceleration)?;
        dense::update(acceleration, [displacement], |solved, [base]| scale * (solved - base));
        Ok(())
    }

    /// From ∂L/∂a in `acceleration`, which it uses up: sets `base` to ∂L/∂u* and ∂L/∂v*, and `multiplier` to ∂L/∂s.
    pub fn pull_back(
        &mut self,
        series: usize,
        acceleration: &mut [f64],
        [displacement, velocity]: &mut [Vec<f64>; 2],
        multiplier: &mut [f64],
    ) -> Result<(), SolveFailure> {
        let (model, at) = (self.model, self.at);
        dense::scale(acceleration, self.scale());
        self.solve(series, acceleration, multiplier)?;
        dense::clear(velocity);
        self.dampers()
            .for_each(|term| term.add_transposed_product(at, Jacobian::DAMPING, multiplier, velocity));
        dense::scale(velocity, -1.0);
        if self.solves_for_displacement() {
            let rate = self.weights.jacobian().damping;
            dense::assign(displacement, [acceleration, velocity], |[rhs, velocity]| -rhs - rate * velocity);
            model.mass.add_product(self.weights.inertia(), multiplier, displacement);
        } else {
            model.multiply_transposed(at, Jacobian::STIFFNESS, multiplier, displacement);
            dense::scale(displacement, -1.0);
        }
        Ok(())
    }

    fn solves_for_displacement(&self) -> bool {
        self.weights.position > NEARLY_EXPLICIT * self.weights.velocity.powi(2)
    }

    /// From the solution to δa. In an equilibrium, δu itself stands for that.
    fn scale(&self) -> f64 {
        if self.matrix.is_none() || self.weights.is_static() { 1.0 } else { self.weights.inertia() }
    }

    fn dampers(&self) -> impl Iterator<Item = &'a dyn Term> {
        self.model.all_terms().filter(|term| term.info().is_dissipative())
    }

    /// It first clears `rhs` where it is pinned.
    fn solve(&mut self, series: usize, rhs: &mut [f64], x: &mut [f64]) -> Result<(), SolveFailure> {
        dense::update(rhs, [&self.model.free], |rhs, [free]| free * rhs);
        match &mut self.matrix {
            Some(matrix) => matrix.solve(series, rhs, x)?,
            None => {
                dense::copy(x, rhs);
                self.model.mass.solve(&self.model.inverse_mass, x);
            }
        }
        Ok(())
    }
}
