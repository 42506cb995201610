use super::*;
use crate::math::{Mat3, Random, dense};
use crate::mesh::RawMesh;
use crate::sparse::Graph;
use std::sync::Arc;

/// A random positive definite matrix on two separate boxes, and a mask that pins some unknowns.
fn system(cells: [u32; 3]) -> (BlockMatrix, Vec<f64>) {
    let mut tets = RawMesh::kuhn_box([1.0; 3], cells).tets;
    let half = tets.as_flattened().iter().max().unwrap() + 1;
    tets.extend(tets.clone().iter().map(|tet| tet.map(|node| node + half)));
    let graph = Graph::from_stencils(2 * half as usize, |couple| tets.iter().for_each(|tet| couple(tet)));
    let (mut matrix, mut random) = (BlockMatrix::new(Arc::new(graph)), Random::new(4));
    let mut columns = matrix.columns_mut();
    for tet in &tets {
        let vector = random.vector(12);
        for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
            columns.add(tet[a], tet[b], &Mat3::from_fn(|i, j| vector[3 * a + i] * vector[3 * b + j]));
        }
    }
    let free: Vec<f64> = (0..6 * half).map(|unknown| f64::from(unknown >= 9 && unknown % 17 != 0)).collect();
    matrix.add_to_diagonal(0.1, &vec![1.0; free.len()]);
    (matrix, free)
}

fn solvers(matrix: &BlockMatrix, free: &[f64]) -> [(Box<dyn LinearSolver>, f64); 3] {
    let analysis = Arc::new(Analysis::new(matrix.graph(), free));
    [
        (Box::new(Cholesky::<f64>::new(analysis.clone())), 1e-12),
        (Box::new(Cholesky::<f32>::new(analysis)), 1e-4),
        (Box::new(placed(ConjugateGradient::new(free, false), free.len() / 3)), 1e-2),
    ]
}

#[test]
fn every_solver_recovers_a_known_solution() {
    for cells in [[1, 1, 1], [3, 2, 2], [14, 6, 5]] {
        let (matrix, free) = system(cells);
        let mut solution = Random::new(5).vector(free.len());
        dense::update(&mut solution, [&free], |x, [free]| x * free);
        for (mut solver, tolerance) in solvers(&matrix, &free) {
            let mut x = vec![0.0; free.len()];
            matrix.multiply_transposed(&solution, &mut x);
            solver.factorize(&matrix).unwrap();
            assert!(solver.solve(&matrix, &mut x, f64::INFINITY).unwrap().converged);
            dense::add_scaled(&mut x, -1.0, &solution);
            assert!(dense::norm(&x) < tolerance * dense::norm(&solution), "{cells:?}, {tolerance}");
        }
    }
}

#[test]
fn a_rounded_factor_solves_to_four_digits_and_can_be_given_up() {
    let (matrix, free) = system([16, 7, 6]);
    let analysis = Arc::new(Analysis::new(matrix.graph(), &free));
    let solution = |solver: &mut dyn LinearSolver| {
        let mut x = Random::new(5).vector(free.len());
        solver.factorize(&matrix).unwrap();
        solver.solve(&matrix, &mut x, 0.0).unwrap();
        x
    };
    let (exact, mut solver) =
        (solution(&mut Cholesky::<f64>::new(analysis.clone())), Cholesky::rounded(analysis));
    for (is_rounded, errors) in [(true, 1e-5..1e-3), (false, 0.0..1e-5)] {
        let mut error = solution(&mut solver);
        dense::add_scaled(&mut error, -1.0, &exact);
        assert!(errors.contains(&(dense::norm(&error) / dense::norm(&exact))));
        assert_eq!(solver.stop_rounding(), is_rounded);
    }
}

#[test]
fn an_indefinite_matrix_is_reported() {
    let (mut matrix, free) = system([3, 2, 2]);
    matrix.add_to_diagonal(-0.3, &free);
    for (mut solver, _) in solvers(&matrix, &free) {
        let outcome = solver.factorize(&matrix).and_then(|()| solver.solve(&matrix, &mut free.clone(), 0.0));
        assert_eq!(outcome.err(), Some(Indefinite));
    }
}

#[test]
fn lanczos_finds_the_top_of_a_chain_of_springs() {
    for size in [1, 3, 300] {
        let found = largest_eigenvalue(size, |x, out| {
            for i in 0..size {
                out[i] = 2.0 * x[i] - x.get(i + 1).unwrap_or(&0.0) - x.get(i.wrapping_sub(1)).unwrap_or(&0.0);
            }
        });
        let exact = 2.0 + 2.0 * (std::f64::consts::PI / (size + 1) as f64).cos();
        assert!((found - exact).abs() < 1e-8, "{found} against {exact}");
    }
}

fn placed(mut solver: ConjugateGradient, nodes: usize) -> ConjugateGradient {
    solver.place(&vec![Default::default(); nodes], &Random::new(1).vector(3 * nodes));
    solver
}
