//! The capped element against the linear one, which has no cap, and against finite differences.

use crate::fem::material::{Corotated, Linear, Moduli, NeoHookean, StVenantKirchhoff};
use crate::fem::plasticity::{Creep, FlowRule};
use crate::fem::{
    BuiltinMaterial, ElementKind, Elements, FunctionSpace, Lumping, MaterialKey, Materials, MeshPart,
    Plasticity, Solid, SolidDefinition,
};
use crate::math::{Random, dense};
use crate::mesh::RawMesh;
use crate::model::{Jacobian, Loads, Model, Nodes, Ramp, State, Structure, Term};
use nalgebra::{DMatrix, Matrix3};
use std::sync::Arc;

const RUBBER: Moduli = Moduli { lambda: 40.0, mu: 1.0 };

/// A unit cube of 12 elements, with the terms that `build` makes on them.
fn cube(kind: ElementKind, build: &dyn Fn(SolidDefinition) -> Arc<dyn Term>) -> Model {
    let (mesh, _) = RawMesh::kuhn_box([1.0; 3], [2, 1, 1]).clean().unwrap();
    let (space, mut nodes) = (FunctionSpace::new(&mesh, kind), Nodes::default());
    let part = MeshPart { connectivity: &space.connectivity, density: 1.0, shear_modulus: 0.0 };
    let (mut parts, mass) =
        Elements::in_parts(kind, Lumping::Lumped, &space.positions, &[part], &mut nodes, pulp::Arch::new());
    let loads = Loads::gravity(&mass.weights(Default::default()), Ramp::Constant);
    Model::new(
        nodes,
        mass,
        vec![build(SolidDefinition::elastic(String::new(), parts.remove(0)))],
        loads,
        Vec::new(),
    )
}

type Build = Box<dyn Fn(SolidDefinition) -> Arc<dyn Term>>;

/// Every built-in material, some as a user's own, the invertible ones, and both kinds of viscosity.
fn laws(moduli: Moduli) -> Vec<(String, Build)> {
    let mut materials = Materials::default();
    materials.add("own-neo-hookean", "", NeoHookean);
    materials.add("own-stvk", "", StVenantKirchhoff);
    materials.add("own-corotated", "", Corotated);
    materials.add("own-linear", "", Linear);
    let mut laws: Vec<(String, Build)> = Vec::new();
    for entry in materials.iter().cloned() {
        let key = MaterialKey::named(&entry.name);
        laws.push((
            entry.name.clone(),
            Box::new(move |own| entry.build(own, &key, Some(moduli)).unwrap().solid),
        ));
    }
    for builtin in [BuiltinMaterial::StVenantKirchhoff, BuiltinMaterial::NeoHookean] {
        let build = move |own| {
            SolidDefinition { is_invertible: true, ..own }.of_builtin(builtin, moduli).unwrap() as _
        };
        laws.push((format!("invertible {builtin:?}"), Box::new(build)));
    }
    for builtin in [BuiltinMaterial::Linear, BuiltinMaterial::NeoHookean] {
        let build = move |own: SolidDefinition| {
            own.of_builtin(builtin, moduli).unwrap().viscosity(String::new(), moduli.lambda, moduli.mu)
        };
        laws.push((format!("viscous {builtin:?}"), Box::new(build)));
    }
    laws
}

fn uniform(model: &Model, gradient: Matrix3<f64>) -> Vec<f64> {
    model.nodes.rest.iter().flat_map(|point| <[f64; 3]>::from(gradient * point)).collect()
}

fn evaluate(model: &Model, state: &State) -> (f64, Vec<f64>) {
    let mut forces = vec![0.0; model.dofs()];
    (model.terms[0].add_forces(state.kinematics(), &mut forces), forces)
}

#[test]
fn the_cap_leaves_a_uniform_strain_as_it_is() {
    let gradient = Matrix3::new(0.3, 0.2, -0.1, -0.3, -0.2, 0.1, 0.05, 0.1, 0.15);
    for (name, build) in laws(RUBBER) {
        let [linear, quadratic] = [ElementKind::Linear, ElementKind::Quadratic].map(|kind| {
            let model = cube(kind, &build);
            let field = |gradient| uniform(&model, gradient);
            let state = State {
                displacement: field(gradient),
                velocity: field(gradient.transpose()),
                ..State::default()
            };
            let later = State { displacement: field(1.1 * gradient), ..state.clone() };
            let (energy, forces) = evaluate(&model, &state);
            let work = model.terms[0].work_against(state.kinematics(), later.kinematics());
            [energy, dense::dot(&forces, &field(Matrix3::identity())), work]
        });
        assert!(linear.iter().zip(quadratic).all(|(a, b)| (a - b).abs() <= 1e-12 * a.abs()), "{name}");
    }
}

#[test]
fn each_element_has_one_stiff_mode_and_none_that_is_spurious() {
    for (name, build) in laws(Moduli { lambda: 1e5, mu: 1.0 }).into_iter().filter(|(name, _)| name != "arap")
    {
        let model = cube(ElementKind::Quadratic, &build);
        let (size, rest) = (model.dofs(), State::at_rest(model.dofs()));
        let (both, mut matrix) =
            (Jacobian { stiffness: 1.0, damping: 1.0 }, model.new_matrix(rest.kinematics()));
        model.assemble(rest.kinematics(), both, Structure::Symmetric, &mut matrix);
        let identity = DMatrix::identity(size, size);
        let columns = identity.as_slice().chunks(size).flat_map(|unit| matrix.multiply(unit));
        let eigenvalues = DMatrix::from_iterator(size, size, columns).symmetric_eigenvalues();
        let above = |bound: f64| eigenvalues.iter().filter(|&&value| value > bound).count();
        assert_eq!([above(-1e-8), above(1e-4), above(100.0)], [size, size - 6, 12], "{name}");
    }
}

#[test]
fn products_and_matrices_are_the_derivatives_of_the_forces() {
    for (name, build) in laws(RUBBER).into_iter().filter(|(name, _)| name != "warped") {
        let model = cube(ElementKind::Quadratic, &build);
        let (term, size, mut random) = (&model.terms[0], model.dofs(), Random::new(2));
        let [shape, velocity, direction, other] = [(); 4].map(|()| random.vector(size));
        // An invertible material is crushed past the start of its extrapolation.
        let crush =
            uniform(&model, Matrix3::identity() * if name.starts_with("invertible") { -0.6 } else { -0.05 });
        let at = |step: f64| State {
            displacement: (0..size)
                .map(|dof| crush[dof] + 0.01 * shape[dof] + step * direction[dof])
                .collect(),
            velocity: (0..size).map(|dof| velocity[dof] + 0.5 * step * direction[dof]).collect(),
            ..State::default()
        };
        let (state, before, after) = (at(0.0), evaluate(&model, &at(-1e-7)), evaluate(&model, &at(1e-7)));
        if !term.info().is_dissipative() {
            let slope = -dense::dot(&evaluate(&model, &state).1, &direction);
            assert!(((after.0 - before.0) / 2e-7 / slope - 1.0).abs() < 1e-6, "{name}");
        }
        let (jacobian, at) = (Jacobian { stiffness: 1.0, damping: 0.5 }, state.kinematics());
        let (mut product, mut transposed, mut matrix) =
            (vec![0.0; size], vec![0.0; size], model.new_matrix(at));
        term.add_product(at, jacobian, &direction, &mut product);
        term.add_transposed_product(at, jacobian, &other, &mut transposed);
        term.add_matrix(at, jacobian, Structure::Exact, &mut matrix);
        let scale = dense::max_abs(&product);
        for (dof, assembled) in matrix.multiply(&direction).into_iter().enumerate() {
            assert!((assembled - product[dof]).abs() < 1e-12 * scale, "{name}");
            assert!(((before.1[dof] - after.1[dof]) / 2e-7 - product[dof]).abs() < 1e-6 * scale, "{name}");
        }
        assert!(
            (dense::dot(&product, &other) - dense::dot(&transposed, &direction)).abs() < 1e-11 * scale,
            "{name}"
        );
    }
}

#[test]
fn creep_dissipates_what_the_mean_dilatation_loses() {
    let rule = FlowRule::Creep(Creep { yield_strain: 0.0, rate: 0.5, max_strain: 1.0 });
    let plasticity = Some(Plasticity { rule, slot: 0 });
    let build = |own| -> Arc<Solid> {
        SolidDefinition { plasticity, ..own }.of_builtin(BuiltinMaterial::Corotated, RUBBER).unwrap()
    };
    let model = cube(ElementKind::Quadratic, &|own| build(own));
    let displacement = uniform(&model, 0.1 * Matrix3::identity());
    let mut state = State { displacement, last_dt: 1.0, ..State::at_rest(model.dofs()) };
    let stored = evaluate(&model, &state).0;
    assert!((model.terms[0].commit(&mut state) / stored - 0.75).abs() < 1e-12);
    assert!((evaluate(&model, &state).0 / stored - 0.25).abs() < 1e-12);
}
