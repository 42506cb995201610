//! The matrices that are factorised. `check` covers the exact ones.

use crate::math::Random;
use crate::model::{Jacobian, Model, State, Structure};
use crate::testing::box_model;
use nalgebra::DMatrix;

/// The exact, symmetric and semidefinite matrices at a compression and a seeded distortion of this size.
fn matrices(model: &Model, distortion: f64) -> [DMatrix<f64>; 3] {
    let (size, mut random) = (model.unknowns(), Random::new(8));
    let mut noise = || random.vector(size).iter().map(|noise| distortion * noise).collect();
    let mut state = State { displacement: noise(), velocity: noise(), ..State::default() };
    state
        .displacement
        .iter_mut()
        .zip(model.nodes.rest.iter().flatten())
        .for_each(|(u, x)| *u -= distortion * x);
    [Structure::Exact, Structure::Symmetric, Structure::Semidefinite].map(|structure| {
        let mut matrix = model.new_matrix();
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
