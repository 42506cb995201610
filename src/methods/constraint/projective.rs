//! Projective dynamics (Bouaziz et al. 2014).
//!
//! Its local step gives each spring its rest length and each tetrahedron its nearest rotation, and its global step
//! solves A x = b. But b − A x is just the force less the inertia, so the two together are x ← x − A⁻¹r, with r the
//! residual of backward Euler (Liu et al. 2017). In that form damping and bending converge to backward Euler too.

use super::constraints::Constraints;
use super::matrix::projective_matrix;
use super::particles::{PaddedPoint, Particles, point, vector};
use super::{Global, GlobalSolver};
use crate::error::SolveFailure;
use crate::linalg::{Indefinite, Relaxation, ScalarFactor, ScalarMatrix};
use crate::math::{Vec3, dense};
use crate::model::{Forces, Model};

/// A node within this fraction of the bounds' distance from the origin is on them.
const ON_BOUND: f64 = 1e-12;

enum GlobalBackend {
    Direct(ScalarFactor),
    Iterative(Relaxation),
}

pub struct GlobalStep {
    global: Global,
    solver: GlobalBackend,
    update: Vec<PaddedPoint>,
    /// The row of A for each pinned DOF.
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
        let matrix = projective_matrix(model, constraints, dt);
        let pinned_rows = model.pinned.iter().map(|dof| matrix.row(dof / 3).collect()).collect();
        let solver = if global.solver.is_direct() {
            GlobalBackend::Direct(factor(&matrix, model, global.solver)?)
        } else {
            GlobalBackend::Iterative(Relaxation::new(matrix, &model.free))
        };
        Ok(Self { global, solver, update: Vec::new(), pinned_rows })
    }

    /// Adds the pulls on the pins in a substep of `dt`: the `forces` before the last step, less A times that step. Unlike the
    /// forces after it, these balance what the free nodes were given, however far from converged they are.
    pub fn add_pulls(&self, model: &Model, forces: &Forces, dt: f64, particles: &mut Particles) {
        for (&dof, row) in model.pinned.iter().zip(&self.pinned_rows) {
            let eased: f64 = row.iter().map(|&(node, entry)| entry * self.update[node][dof % 3]).sum();
            particles.pulls[dof / 3][dof % 3] +=
                (forces.elastic[dof] + forces.viscous[dof] - eased) * dt * dt;
        }
    }

    /// Moves the particles against the `residual`. Returns the solves or sweeps that it took.
    pub fn step(&mut self, residual: &[f64], particles: &mut Particles) -> u64 {
        self.update.clear();
        self.update.extend(residual.as_chunks::<3>().0.iter().map(|&own| point(-Vec3::from(own))));
        let (update, mut sweeps) = (&mut self.update[..], self.global.sweeps.unwrap_or(1));
        match (&mut self.solver, self.global.solver, self.global.bounds) {
            (GlobalBackend::Direct(factor), ..) => factor.solve(update),
            (GlobalBackend::Iterative(own), GlobalSolver::Jacobi, _) => own.jacobi(update, sweeps),
            (GlobalBackend::Iterative(own), GlobalSolver::ColouredGaussSeidel, _) => {
                own.coloured_gauss_seidel(update, sweeps)
            }
            (GlobalBackend::Iterative(own), GlobalSolver::Cg, _) => {
                sweeps = own.conjugate_gradients(update, self.global.sweeps)
            }
            (GlobalBackend::Iterative(own), _, None) => {
                own.gauss_seidel(update, sweeps, |_, increment| increment)
            }
            (GlobalBackend::Iterative(own), _, Some(bounds)) => {
                own.gauss_seidel(update, sweeps, |node, increment| {
                    let [low, high] =
                        bounds.map(|bound| bound - particles.origin - vector(particles.positions[node]));
                    let clamped = vector(increment).sup(&low).inf(&high);
                    point(clamped.zip_map(
                        &vector(particles.inverse_mass[node]),
                        |increment, inverse_mass| {
                            if inverse_mass > 0.0 { increment } else { 0.0 }
                        },
                    ))
                })
            }
        }
        dense::add_scaled(particles.positions.as_flattened_mut(), 1.0, update.as_flattened());
        sweeps
    }

    /// Takes from the `residual` the forces with which the bounds push back.
    pub fn discount_bounds(&self, particles: &Particles, residual: &mut [f64]) {
        let Some([low, high]) = self.global.bounds else { return };
        for (dof, residual) in residual.iter_mut().enumerate() {
            let (axis, position) = (dof % 3, particles.positions[dof / 3][dof % 3]);
            let bound = if *residual > 0.0 { low[axis] } else { high[axis] } - particles.origin[axis];
            if (position - bound).abs() <= ON_BOUND * (position.abs() + particles.origin[axis].abs()) {
                *residual = 0.0;
            }
        }
    }
}
