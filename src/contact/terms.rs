//! The forces of contact as terms of the model: the sums over a state's pairs, and over its friction stencils.

use super::{CollisionMesh, Contact, ContactPair, ContactSet, FrictionStencil, PairPotential, Proximity};
use crate::geometry::{Corners, PairKind};
use crate::linalg::BlockMatrix;
use crate::math::{Mat3, Vec3};
use crate::model::{
    Constraint, Coupling, Jacobian, Kinematics, Model, Structure, Term, TermInfo, TermKind, VisitBlock,
};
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
        let stored: f64 = energies.sum();
        let loads = ContactSet::within(at.active_set).mid_edge_loads.iter();
        stored + loads.map(|load| load.add_forces(&self.0.mesh, at.displacement, forces)).sum::<f64>()
    }

    fn add_matrix(&self, at: Kinematics, jacobian: Jacobian, structure: Structure, matrix: &mut BlockMatrix) {
        let mut columns = matrix.columns_mut();
        normal_blocks(&self.0, at, jacobian, structure, &mut |row, column, block| {
            columns.add(row, column, block)
        });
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
        let mut columns = matrix.columns_mut();
        friction_blocks(&self.0, at, jacobian, structure, &mut |row, column, block| {
            columns.add(row, column, block)
        });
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

pub fn normal_blocks(
    contact: &Contact,
    at: Kinematics,
    jacobian: Jacobian,
    structure: Structure,
    visit: &mut VisitBlock,
) {
    let (mesh, scale) = (&contact.mesh, jacobian.stiffness);
    for (pair, potential) in potentials(contact, at) {
        let Proximity { points, closest, .. } = potential.proximity;
        if structure == Structure::Exact {
            visit_products(mesh, points, scale, &|moves| potential.exact_product(moves), visit);
            continue;
        }
        let stiffness = potential.secant(pair);
        if potential.is_mollified() {
            visit_products(mesh, points, scale, &|moves| potential.convex_product(stiffness, moves), visit);
            continue;
        }
        let block = secant_block(contact, pair, &potential, stiffness) * scale;
        // The turning of the normal balances the stress that the force causes in a body that rolls. Around an edge or a
        // corner it is of the order of force over gap, and would only make the matrix indefinite.
        if structure == Structure::Symmetric && pair.key.kind != PairKind::Plane && closest.freedom() == 2 {
            let (force, hessian) = (scale * potential.capped_force(pair).max(0.0), closest.planar_hessian());
            for (second, column) in mesh.moving_corners(points) {
                for (first, row) in mesh.moving_corners(points) {
                    let (weight, turning) =
                        (closest.weights[first] * closest.weights[second], hessian(first, second));
                    let sum = Mat3::from_fn(|i, j| weight * block[(i, j)] - force * turning.0[i][j]);
                    visit(row as u32, column as u32, &sum);
                }
            }
        } else {
            visit_blocks(mesh, points, closest.weights, block, visit);
        }
    }
}

/// The stiffness between the closest points of a pair that has this `normal` one. Friction lags behind a force that is
/// yet to build up, so until then a spring stands in for it. Without that, a loose body would slide off in one update.
fn secant_block(
    contact: &Contact,
    pair: &ContactPair,
    potential: &PairPotential,
    normal: f64,
) -> Matrix3<f64> {
    let Proximity { points, closest, .. } = potential.proximity;
    let lacking = pair.expected_force.map_or(0.0, |expected| (expected - potential.force()).max(0.0));
    let tangential = contact.friction_coefficient(points) * lacking / contact.mesh.mean_edge;
    closest.normal * closest.normal.transpose() * (normal - tangential)
        + Matrix3::from_diagonal_element(tangential)
}

/// Visits the blocks of `scale` times the matrix that has this `product` with moves of the corners.
fn visit_products(
    mesh: &CollisionMesh,
    points: [u32; 4],
    scale: f64,
    product: &dyn Fn(&Corners) -> Corners,
    visit: &mut VisitBlock,
) {
    for (corner, column) in mesh.moving_corners(points) {
        let products = [0, 1, 2].map(|axis| {
            product(&std::array::from_fn(|other| Vec3::ith(axis, if other == corner { scale } else { 0.0 })))
        });
        for (other, row) in mesh.moving_corners(points) {
            visit(row as u32, column as u32, &Mat3::from_fn(|i, j| products[j][other][i]));
        }
    }
}

pub fn friction_blocks(
    contact: &Contact,
    at: Kinematics,
    jacobian: Jacobian,
    structure: Structure,
    visit: &mut VisitBlock,
) {
    let mesh = &contact.mesh;
    for stencil in friction_stencils(at) {
        let dual = if structure == Structure::Exact { None } else { stencil.dual };
        let block = stencil.hessian(stencil.slip(mesh, at.into()), dual) * stencil.scale_in(jacobian);
        visit_blocks(mesh, mesh.points(stencil.key), stencil.weights, block, visit);
    }
}

/// The semidefinite `jacobian` of both terms but for the mollifier's part, pair by pair.
pub fn couplings(contact: &Contact, at: Kinematics, jacobian: Jacobian) -> Vec<Coupling> {
    let mesh = &contact.mesh;
    let normal = potentials(contact, at).map(|(pair, potential)| {
        let closest = potential.proximity.closest;
        let block = secant_block(contact, pair, &potential, potential.secant(pair)) * jacobian.stiffness;
        Coupling { stencil: mesh.stencil(pair.key), weights: closest.weights, block }
    });
    let friction = friction_stencils(at).iter().map(|stencil| {
        let block = stencil.hessian(stencil.slip(mesh, at.into()), stencil.dual) * stencil.scale_in(jacobian);
        Coupling { stencil: mesh.friction_stencil(stencil.key), weights: stencil.weights, block }
    });
    normal.chain(friction).filter(|coupling| coupling.block != Matrix3::zeros()).collect()
}

/// Visits w_i w_j `block` for each two nodes among the corners.
fn visit_blocks(
    mesh: &CollisionMesh,
    points: [u32; 4],
    weights: [f64; 4],
    block: Matrix3<f64>,
    visit: &mut VisitBlock,
) {
    let corners = mesh.moving_corners(points).filter(|&(corner, _)| weights[corner] != 0.0);
    if block == Matrix3::zeros() {
        return;
    }
    for (first, column) in corners.clone() {
        for (second, row) in corners.clone() {
            let weight = weights[first] * weights[second];
            visit(row as u32, column as u32, &Mat3::from_fn(|i, j| weight * block[(i, j)]));
        }
    }
}
