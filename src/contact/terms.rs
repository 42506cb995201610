//! The forces of contact as terms of the model: the sums over a state's pairs, and over its friction stencils.

use super::{CollisionMesh, Contact, ContactPair, ContactSet, FrictionStencil, PairPotential, Proximity};
use crate::geometry::PairKind;
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3};
use crate::model::{Constraint, Coupling, Jacobian, Kinematics, Model, Structure, Term, TermInfo, TermKind};
use nalgebra::Matrix3;
use std::sync::Arc;

/// The barrier or the penalty springs.
struct NormalTerm(Arc<Contact>);

struct FrictionTerm(Arc<Contact>);

/// `model`, with `contact` as its constraint.
pub fn with_contact(model: Model, contact: Contact) -> Model {
    let contact = Arc::new(contact);
    let mut terms: Vec<Arc<dyn Term>> = Vec::new();
    if contact.has_forces() {
        terms.push(Arc::new(NormalTerm(contact.clone())));
        if contact.has_friction() {
            terms.push(Arc::new(FrictionTerm(contact.clone())));
        }
    }
    model.with_constraint(contact, terms)
}

fn potentials<'a>(
    contact: &'a Contact,
    at: Kinematics<'a>,
) -> impl Iterator<Item = (&'a ContactPair, PairPotential)> {
    PairPotential::all(contact, ContactSet::within(at.active_set), at.displacement)
}

fn friction_stencils(at: Kinematics<'_>) -> &[FrictionStencil] {
    &ContactSet::within(at.active_set).friction
}

impl Term for NormalTerm {
    fn info(&self) -> TermInfo<'_> {
        let name = if self.0.is_barrier() { "contact.barrier" } else { "contact.penalty" };
        TermInfo { is_constraint: true, ..TermInfo::external(name, TermKind::Conservative) }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let energies = potentials(&self.0, at).map(|(_, potential)| {
            let (energy, own) = potential.energy_and_forces();
            self.0.mesh.scatter(potential.proximity.points, &own, 1.0, forces);
            energy
        });
        energies.sum()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let (mesh, scale, is_exact) = (&self.0.mesh, jacobian.stiffness, structure == Structure::Exact);
        for (pair, potential) in potentials(&self.0, at) {
            let Proximity { points, closest, .. } = potential.proximity;
            let stiffness = potential.secant(pair);
            // The turning of the normal balances the stress that the force causes in a body that rolls. Around an edge or a
            // corner it is of the order of force over gap, and would only make the matrix indefinite.
            let is_curved = structure == Structure::Symmetric
                && pair.key.kind != PairKind::Plane
                && closest.freedom() == 2
                && !potential.is_mollified();
            let turning_force = if is_curved { potential.capped_force(pair).max(0.0) } else { 0.0 };
            if !is_exact && !potential.is_mollified() && turning_force == 0.0 {
                let block = closest.normal * closest.normal.transpose() * (scale * stiffness);
                add_blocks(mesh, points, closest.weights, block, matrix);
                continue;
            }
            for (corner, column) in mesh.moving_corners(points) {
                let products = [0, 1, 2].map(|axis| {
                    let moves = std::array::from_fn(|other| {
                        Vec3::ith(axis, if other == corner { scale } else { 0.0 })
                    });
                    if is_exact {
                        return potential.exact_product(&moves);
                    }
                    let (convex, curvature) =
                        (potential.convex_product(stiffness, &moves), closest.curvature(&moves));
                    [0, 1, 2, 3].map(|i| convex[i] - curvature[i] * turning_force)
                });
                for (other, row) in mesh.moving_corners(points) {
                    matrix.columns_mut().add(
                        row as u32,
                        column as u32,
                        &Mat3::from_fn(|i, j| products[j][other][i]),
                    );
                }
            }
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let mesh = &self.0.mesh;
        for (_, potential) in potentials(&self.0, at) {
            let points = potential.proximity.points;
            mesh.scatter(
                points,
                &potential.exact_product(&mesh.at_corners(direction, points)),
                jacobian.stiffness,
                out,
            );
        }
    }
}

impl Term for FrictionTerm {
    fn info(&self) -> TermInfo<'_> {
        TermInfo { is_constraint: true, ..TermInfo::external("contact.friction", TermKind::Dissipative) }
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let mesh = &self.0.mesh;
        let dissipations = friction_stencils(at).iter().map(|stencil| {
            let slip = stencil.slip(mesh, at.into());
            let force = stencil.force(slip);
            mesh.scatter(
                mesh.points(stencil.key),
                &stencil.weights.map(|weight| force * weight),
                1.0,
                forces,
            );
            stencil.dissipation(slip)
        });
        dissipations.sum()
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        friction_stencils(from).iter().map(|stencil| stencil.work(&self.0.mesh, from.into(), to.into())).sum()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let mesh = &self.0.mesh;
        for stencil in friction_stencils(at) {
            let dual = if structure == Structure::Exact { None } else { stencil.dual };
            let block = stencil.hessian(stencil.slip(mesh, at.into()), dual) * stencil.scale_in(jacobian);
            add_blocks(mesh, mesh.points(stencil.key), stencil.weights, block, matrix);
        }
    }

    fn add_product(&self, at: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        let mesh = &self.0.mesh;
        for stencil in friction_stencils(at) {
            let force =
                stencil.hessian(stencil.slip(mesh, at.into()), None) * stencil.relative(mesh, direction);
            let forces = stencil.weights.map(|weight| force * weight);
            mesh.scatter(mesh.points(stencil.key), &forces, stencil.scale_in(jacobian), out);
        }
    }
}

/// The semidefinite `jacobian` of both terms but for the mollifier's part, pair by pair.
pub fn couplings(contact: &Contact, at: Kinematics, jacobian: Jacobian) -> Vec<Coupling> {
    let mesh = &contact.mesh;
    let normal = potentials(contact, at).map(|(pair, potential)| {
        let closest = potential.proximity.closest;
        let block =
            closest.normal * closest.normal.transpose() * (jacobian.stiffness * potential.secant(pair));
        Coupling { stencil: mesh.stencil(pair.key), weights: closest.weights, block }
    });
    let friction = friction_stencils(at).iter().map(|stencil| {
        let block = stencil.hessian(stencil.slip(mesh, at.into()), stencil.dual) * stencil.scale_in(jacobian);
        Coupling { stencil: mesh.friction_stencil(stencil.key), weights: stencil.weights, block }
    });
    normal.chain(friction).filter(|coupling| coupling.block != Matrix3::zeros()).collect()
}

/// Adds w_i w_j `block` for each two nodes among the corners.
fn add_blocks(
    mesh: &CollisionMesh,
    points: [u32; 4],
    weights: [f64; 4],
    block: Matrix3<f64>,
    matrix: &mut BlockMatrix,
) {
    let corners = mesh.moving_corners(points).filter(|&(corner, _)| weights[corner] != 0.0);
    let mut columns = matrix.columns_mut();
    for (first, column) in corners.clone() {
        for (second, row) in corners.clone() {
            let weight = weights[first] * weights[second];
            columns.add(row as u32, column as u32, &Mat3::from_fn(|i, j| weight * block[(i, j)]));
        }
    }
}
