//! Projective dynamics (Bouaziz et al. 2014).
//!
//! Its local step gives each spring its rest length and each tetrahedron its nearest rotation, and its global step
//! solves A x = b. But b − A x is just the force less the inertia, so the two together are x ← x − A⁻¹r, with r the
//! residual of backward Euler (Liu et al. 2017). In that form damping and bending converge to backward Euler too.

use super::{Global, GlobalSolver};
use crate::constraint::{Constraints, Particles, Point, point, vector};
use crate::linear::{Indefinite, Relaxation, ScalarFactor, ScalarMatrix};
use crate::math::{Vec3, dense};
use crate::model::{Forces, Model};
use crate::newton::SolveFailure;

/// A node within this share of the bounds' distance from the origin is on them.
const ON_BOUND: f64 = 1e-12;

enum Solver {
    Direct(ScalarFactor),
    Iterative(Relaxation),
}

pub struct GlobalStep {
    global: Global,
    solver: Solver,
    update: Vec<Point>,
    /// The row of A for each pinned unknown.
    pinned_rows: Vec<Vec<(usize, f64)>>,
}

pub fn factor(
    matrix: &ScalarMatrix,
    model: &Model,
    solver: GlobalSolver,
) -> Result<ScalarFactor, SolveFailure> {
    ScalarFactor::new(matrix, &model.free, solver == GlobalSolver::Cholesky)
        .map_err(|Indefinite| SolveFailure::Singular)
}

impl GlobalStep {
    pub fn new(
        model: &Model,
        constraints: &Constraints,
        global: Global,
        dt: f64,
    ) -> Result<Self, SolveFailure> {
        let matrix = model.projective_matrix(constraints, dt);
        let pinned_rows = model.pinned.iter().map(|unknown| matrix.row(unknown / 3).collect()).collect();
        let solver = if global.solver.is_direct() {
            Solver::Direct(factor(&matrix, model, global.solver)?)
        } else {
            Solver::Iterative(Relaxation::new(matrix, &model.free))
        };
        Ok(Self { global, solver, update: Vec::new(), pinned_rows })
    }

    /// Adds the pulls on the pins in a substep of `dt`: the `forces` before the last step, less A times that step. Unlike the
    /// forces after it, these balance what the free nodes were given, however far from converged they are.
    pub fn add_pulls(&self, model: &Model, forces: &Forces, dt: f64, particles: &mut Particles) {
        for (&unknown, row) in model.pinned.iter().zip(&self.pinned_rows) {
            let eased: f64 = row.iter().map(|&(node, entry)| entry * self.update[node][unknown % 3]).sum();
            particles.pulls[unknown / 3][unknown % 3] +=
                (forces.elastic[unknown] + forces.viscous[unknown] - eased) * dt * dt;
        }
    }

    /// Moves the particles against the `residual`. Returns the solves or sweeps that it took.
    pub fn step(&mut self, residual: &[f64], particles: &mut Particles) -> u64 {
        self.update.clear();
        self.update.extend(residual.as_chunks::<3>().0.iter().map(|&own| point(-Vec3::from(own))));
        let (update, mut sweeps) = (&mut self.update[..], self.global.sweeps.unwrap_or(1));
        match (&mut self.solver, self.global.solver, self.global.bounds) {
            (Solver::Direct(factor), ..) => factor.solve(update),
            (Solver::Iterative(own), GlobalSolver::Jacobi, _) => own.jacobi(update, sweeps),
            (Solver::Iterative(own), GlobalSolver::ColouredGaussSeidel, _) => {
                own.coloured_gauss_seidel(update, sweeps)
            }
            (Solver::Iterative(own), GlobalSolver::Cg, _) => {
                sweeps = own.conjugate_gradients(update, self.global.sweeps)
            }
            (Solver::Iterative(own), _, None) => own.gauss_seidel(update, sweeps, |_, shift| shift),
            (Solver::Iterative(own), _, Some(bounds)) => own.gauss_seidel(update, sweeps, |node, shift| {
                let [low, high] =
                    bounds.map(|bound| bound - particles.origin - vector(particles.places[node]));
                let clamped = vector(shift).sup(&low).inf(&high);
                point(clamped.zip_map(&vector(particles.mobility[node]), |shift, mobility| {
                    if mobility > 0.0 { shift } else { 0.0 }
                }))
            }),
        }
        dense::add_scaled(particles.places.as_flattened_mut(), 1.0, update.as_flattened());
        sweeps
    }

    /// Takes from the `residual` the forces with which the bounds push back.
    pub fn discount_bounds(&self, particles: &Particles, residual: &mut [f64]) {
        let Some([low, high]) = self.global.bounds else { return };
        for (unknown, residual) in residual.iter_mut().enumerate() {
            let (axis, place) = (unknown % 3, particles.places[unknown / 3][unknown % 3]);
            let bound = if *residual > 0.0 { low[axis] } else { high[axis] } - particles.origin[axis];
            if (place - bound).abs() <= ON_BOUND * (place.abs() + particles.origin[axis].abs()) {
                *residual = 0.0;
            }
        }
    }
}
