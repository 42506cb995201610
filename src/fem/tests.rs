//! The matrices that are factorised (`check` covers the exact ones), and the kernels on an element of several points.

use super::material::Moduli;
use super::plasticity::{FlowRule, VonMises};
use super::{
    BuiltinMaterial, ElementKind, Elements, FunctionSpace, Lumping, MeshPart, Plasticity, Solid,
    SolidDefinition,
};
use crate::math::{Random, Vec3, dense};
use crate::mesh::RawMesh;
use crate::model::{History, Jacobian, Loads, Model, Nodes, Ramp, State, Structure, Term};
use crate::testing::box_model;
use nalgebra::DMatrix;
use std::sync::Arc;

/// The exact, symmetric and semidefinite matrices at a compression and a seeded distortion of this size.
fn matrices(model: &Model, distortion: f64) -> [DMatrix<f64>; 3] {
    let (size, mut random) = (model.dofs(), Random::new(8));
    let mut noise = || random.vector(size).iter().map(|noise| distortion * noise).collect();
    let mut state = State { displacement: noise(), velocity: noise(), ..State::default() };
    state
        .displacement
        .iter_mut()
        .zip(model.nodes.rest.iter().flatten())
        .for_each(|(u, x)| *u -= distortion * x);
    [Structure::Exact, Structure::Symmetric, Structure::Semidefinite].map(|structure| {
        let mut matrix = model.new_matrix(state.kinematics());
        model.assemble(state.kinematics(), Jacobian { stiffness: 1.0, damping: 1.0 }, structure, &mut matrix);
        let identity = DMatrix::identity(size, size);
        DMatrix::from_iterator(
            size,
            size,
            identity.as_slice().chunks(size).flat_map(|unit| matrix.multiply(unit)),
        )
    })
}

fn same(a: &DMatrix<f64>, b: &DMatrix<f64>) -> bool {
    (a - b).norm() < 1e-10 * a.norm()
}

fn is_semidefinite(matrix: &DMatrix<f64>) -> bool {
    same(matrix, &matrix.transpose()) && matrix.symmetric_eigenvalues().min() > -1e-10 * matrix.norm()
}

#[test]
fn elastic_matrices_lose_only_their_negative_part() {
    let model = box_model([1.0, 1.0, 2.0], [1, 1, 2], |solid| solid);
    let [exact, _, projected] = matrices(&model, 0.0);
    assert!(same(&exact, &projected));
    let [exact, symmetric, projected] = matrices(&model, 0.1);
    assert!(same(&exact, &symmetric) && !is_semidefinite(&exact));
    assert!(is_semidefinite(&projected) && is_semidefinite(&(projected - exact)));
}

#[test]
fn viscous_matrices_are_made_symmetric() {
    let [exact, symmetric, projected] =
        matrices(&box_model([1.0; 3], [1, 1, 2], |solid| solid.viscosity(String::new(), 1.0, 2.0)), 0.1);
    assert!(
        !same(&exact, &exact.transpose())
            && same(&symmetric, &symmetric.transpose())
            && is_semidefinite(&projected)
    );
}

const MODULI: Moduli = Moduli { lambda: 3.0, mu: 2.0 };

/// A unit cube of unit density, in 12 elements.
fn cube(kind: ElementKind, material: BuiltinMaterial, plasticity: Option<Plasticity>) -> (Model, Arc<Solid>) {
    let (mesh, _) = RawMesh::kuhn_box([1.0; 3], [2, 1, 1]).clean().unwrap();
    let space = FunctionSpace::new(&mesh, kind);
    let (mut nodes, part) =
        (Nodes::default(), MeshPart { connectivity: &space.connectivity, density: 1.0, shear_modulus: 0.0 });
    let (mut parts, mass) = Elements::in_parts(
        kind,
        Lumping::Consistent,
        &space.positions,
        &[part],
        &mut nodes,
        pulp::Arch::new(),
    );
    let definition =
        SolidDefinition { plasticity, ..SolidDefinition::elastic(String::new(), parts.remove(0)) };
    let solid = definition.of_builtin(material, MODULI).unwrap();
    let gravity = Loads::gravity(&mass.weights(Vec3::y()), Ramp::Constant);
    (Model::new(nodes, mass, vec![solid.clone()], gravity, Vec::new()), solid)
}

/// u = (xᵖ, 0, 0).
fn power_of_x(model: &Model, power: i32) -> State {
    let displacement = model.nodes.rest.iter().flat_map(|point| [point.x.powi(power), 0.0, 0.0]).collect();
    State { displacement, ..State::at_rest(model.dofs()) }
}

#[test]
fn an_element_is_exact_for_fields_of_its_order() {
    let stiffness = MODULI.lambda + 2.0 * MODULI.mu;
    for (kind, order) in [(ElementKind::Linear, 1), (ElementKind::Quadratic, 2)] {
        let (model, solid) = cube(kind, BuiltinMaterial::Linear, None);
        let (state, p) = (power_of_x(&model, order), f64::from(order));
        let energy = solid.add_forces(state.kinematics(), &mut vec![0.0; model.dofs()]);
        assert!((energy - 0.5 * stiffness * p * p / (2.0 * p - 1.0)).abs() < 1e-13, "{kind:?}");
        assert!(
            (model.mass.norm_squared(&state.displacement) - 1.0 / (2.0 * p + 1.0)).abs() < 1e-14,
            "{kind:?}"
        );
        for (stress, point) in solid.nodal_stresses(state.kinematics().into()).iter().zip(&model.nodes.rest) {
            let exact = stiffness * p * point.x.powi(order - 1);
            assert!((stress.unwrap().0[0][0] - exact).abs() < 1e-12, "{kind:?}");
        }
        assert!((solid.elements().volume - 1.0).abs() < 1e-14, "{kind:?}");
        assert!((solid.summary(state.kinematics().into()).volume - 2.0).abs() < 1e-13, "{kind:?}");
    }
}

#[test]
fn the_mass_matrix_of_an_element_is_solved_and_weighed() {
    let (model, _) = cube(ElementKind::Quadratic, BuiltinMaterial::Linear, None);
    let (mass, x) = (&model.mass, Random::new(1).vector(model.dofs()));
    assert!(mass.lumped().iter().all(|&entry| entry > 0.0) && mass.row_sums().iter().any(|&sum| sum < 0.0));
    assert!((mass.total() - 1.0).abs() < 1e-14 && (mass.row_sums().iter().sum::<f64>() - 3.0).abs() < 1e-13);
    let mut solved = vec![0.0; x.len()];
    mass.apply(1.0, &x, &mut solved);
    mass.solve(&model.inverse_mass, &mut solved);
    assert!(solved.iter().zip(&x).all(|(a, b)| (a - b).abs() < 1e-12));
}

#[test]
fn forces_products_and_matrices_agree_at_several_points() {
    let (model, solid) = cube(ElementKind::Quadratic, BuiltinMaterial::NeoHookean, None);
    let (size, mut random) = (model.dofs(), Random::new(2));
    let (shape, direction) = (random.vector(size), random.vector(size));
    let at = |step: f64| State {
        displacement: shape.iter().zip(&direction).map(|(u, d)| 0.01 * u + step * d).collect(),
        ..State::at_rest(size)
    };
    let evaluate = |step: f64| {
        let mut forces = vec![0.0; size];
        (solid.add_forces(at(step).kinematics(), &mut forces), forces)
    };
    let (state, (before, after)) = (at(0.0), (evaluate(-1e-6), evaluate(1e-6)));
    let slope = -dense::dot(&evaluate(0.0).1, &direction);
    assert!(((after.0 - before.0) / 2e-6 / slope - 1.0).abs() < 1e-6);
    let (mut product, mut matrix) = (vec![0.0; size], model.new_matrix(state.kinematics()));
    solid.add_product(state.kinematics(), Jacobian::STIFFNESS, &direction, &mut product);
    solid.add_matrix(state.kinematics(), Jacobian::STIFFNESS, Structure::Exact, &mut matrix);
    for (dof, assembled) in matrix.multiply(&direction).into_iter().enumerate() {
        assert!((assembled - product[dof]).abs() < 1e-12);
        assert!(((before.1[dof] - after.1[dof]) / 2e-6 - product[dof]).abs() < 1e-7);
    }
}

#[test]
fn each_quadrature_point_has_its_own_history() {
    let rule = FlowRule::VonMises(VonMises { yield_stress: 4.0, hardening: 0.0 });
    let (model, solid) =
        cube(ElementKind::Quadratic, BuiltinMaterial::Linear, Some(Plasticity { rule, slot: 0 }));
    let mut state = power_of_x(&model, 2);
    assert!(solid.commit(&mut state) > 0.0);
    let points = solid.export_history(&state.history);
    let places = solid.elements().corners().flat_map(|corners| {
        let x = corners.map(|node| model.nodes.rest[node as usize].x);
        let offset = move |place: [f64; 3]| (0..3).map(|a| place[a] * (x[a + 1] - x[0])).sum::<f64>();
        ElementKind::Quadratic.quadrature().iter().map(move |point| x[0] + offset(point.place))
    });
    assert_eq!(points.len(), 48);
    // Under the uniaxial strain ε = 2x, the equivalent plastic strain is (2με − σ_y) / 3μ.
    for (point, x) in points.iter().zip(places) {
        assert!((point[9] - (8.0 * x - 4.0).max(0.0) / 6.0).abs() < 1e-13);
    }
    let mut history = History::default();
    solid.import_history(&points, &mut history);
    assert_eq!(history.slots(), state.history.slots());
}
