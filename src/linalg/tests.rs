use super::*;
use crate::linalg::Graph;
use crate::math::{Mat3, Random, dense};
use crate::mesh::RawMesh;
use std::sync::Arc;

/// A random positive definite matrix on two separate boxes, and a mask that pins some DOFs.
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
    let free: Vec<f64> = (0..6 * half).map(|dof| f64::from(dof >= 9 && dof % 17 != 0)).collect();
    matrix.add_to_diagonal(0.1, &vec![1.0; free.len()]);
    (matrix, free)
}

fn conjugate_gradient(free: &[f64], positions: &[f64]) -> ConjugateGradient {
    let mut solver = ConjugateGradient::new(free, false);
    solver.place(&|| positions.as_chunks::<3>().0.iter().map(|&at| NodePlace::Point(at.into())).collect());
    solver
}

fn solvers(matrix: &BlockMatrix, free: &[f64]) -> [(Box<dyn LinearSolver>, f64); 3] {
    let analysis = Arc::new(SymbolicFactor::new(matrix.graph(), free));
    [
        (Box::new(Cholesky::<f64>::new(analysis.clone())), 1e-12),
        (Box::new(Cholesky::<f32>::new(analysis)), 1e-4),
        (Box::new(conjugate_gradient(free, &Random::new(1).vector(free.len()))), 1e-2),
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
    let analysis = Arc::new(SymbolicFactor::new(matrix.graph(), &free));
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

/// A stiff elastic bar of `cells` across, clamped at one end if `is_held`: its matrix, its free DOFs and its points.
fn bar(cells: u32, is_held: bool) -> (BlockMatrix, Vec<f64>, Vec<f64>) {
    let RawMesh { points, tets, .. } = RawMesh::kuhn_box([3.0, 1.0, 1.0], [3 * cells, cells, cells]);
    let graph = Graph::from_stencils(points.len(), |couple| tets.iter().for_each(|tet| couple(tet)));
    let mut matrix = BlockMatrix::new(Arc::new(graph));
    let mut columns = matrix.columns_mut();
    for tet in &tets {
        let inverse = crate::mesh::edge_matrix(&points, *tet).try_inverse().unwrap();
        let slopes =
            [-inverse.row_sum(), inverse.row(0).into(), inverse.row(1).into(), inverse.row(2).into()];
        for (a, b) in (0..16).map(|pair| (pair / 4, pair % 4)) {
            let (p, q) = (slopes[a], slopes[b]);
            let entry = |i: usize, j: usize| p[i] * q[j] + p[j] * q[i] + f64::from(i == j) * p.dot(&q);
            columns.add(tet[a], tet[b], &Mat3::from_fn(entry));
        }
    }
    matrix.add_to_diagonal(1e-5, &vec![1.0; 3 * points.len()]);
    let free = points.iter().flat_map(|point| [f64::from(!is_held || point.x > 0.0); 3]).collect();
    (matrix, free, points.iter().flatten().copied().collect())
}

#[test]
fn multigrid_takes_few_iterations_however_fine_the_mesh() {
    for (cells, is_held) in [(2, true), (4, false), (8, true), (16, true)] {
        let (matrix, free, points) = bar(cells, is_held);
        let mut solution = points.iter().map(|place| place * place).collect::<Vec<_>>();
        dense::update(&mut solution, [&free], |x, [free]| x * free);
        let (mut solver, mut x) = (conjugate_gradient(&free, &points), free.clone());
        matrix.multiply_transposed(&solution, &mut x);
        solver.factorize(&matrix).unwrap();
        let solved = solver.solve(&matrix, &mut x, 1e-12).unwrap();
        dense::add_scaled(&mut x, -1.0, &solution);
        assert!(solved.converged && solved.iterations < 50, "{cells} cells: {solved:?}");
        assert!(dense::norm(&x) < 1e-5 * dense::norm(&solution), "{cells} cells");
    }
}

#[test]
fn the_krylov_method_solves_definite_and_indefinite_systems_that_are_not_symmetric() {
    for lowest in [1.0, -6.5] {
        let multiply = |x: &[f64]| -> Vec<f64> {
            (0..20).map(|i| (lowest + i as f64) * x[i] + 0.3 * x[(i + 1) % 20]).collect()
        };
        let (solution, mut gmres, mut x) = (Random::new(2).vector(20), Gmres::default(), vec![0.0; 20]);
        let mut residual = multiply(&solution);
        for _ in 0..45 {
            let direction = residual.clone();
            gmres.advance(&direction, &multiply(&direction), &[1.0; 20], &mut x, &mut residual);
        }
        dense::add_scaled(&mut x, -1.0, &solution);
        assert!(dense::norm(&x) < 1e-8, "{lowest}");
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

#[test]
fn blocks_of_the_inverse_agree_with_solves() {
    let (matrix, free) = system([5, 3, 3]);
    let mut solver = Cholesky::<f64>::new(Arc::new(SymbolicFactor::new(matrix.graph(), &free)));
    solver.factorize(&matrix).unwrap();
    let nodes: Vec<u32> = (0..free.len() as u32 / 3).step_by(11).collect();
    let columns = solver.inverse_columns(&nodes).unwrap();
    for (&node, own) in nodes.iter().zip(&columns) {
        let mut response = vec![0.0; free.len()];
        response[3 * node as usize + 1] = 1.0;
        solver.solve(&matrix, &mut response, 0.0).unwrap();
        for (&row, other) in nodes.iter().zip(&columns) {
            let block = other.block_with(own);
            assert!((0..3).all(|i| (block.0[i][1] - response[3 * row as usize + i]).abs() < 1e-12));
        }
    }
}

#[test]
fn linked_substructures_solve_as_the_dense_matrix_does() {
    for seed in 0..20 {
        let (mut random, sizes) = (Random::new(seed), [3, 1, 12, 5, 2, 9, 4]);
        let count: usize = sizes.iter().sum();
        let (mut whole, mut first) = (nalgebra::DMatrix::<f64>::zeros(3 * count, 3 * count), 0);
        let matrices = sizes.map(|nodes| {
            let root = nalgebra::DMatrix::from_vec(3 * nodes, 3 * nodes, random.vector(9 * nodes * nodes));
            let matrix = &root * root.transpose() + nalgebra::DMatrix::identity(3 * nodes, 3 * nodes) * 20.0;
            whole.view_mut((first, first), matrix.shape()).copy_from(&matrix);
            first += 3 * nodes;
            matrix
        });
        let link = |_| {
            let [a, b] = [(); 2].map(|()| (random.signed().abs() * 0.999 * count as f64) as usize);
            let entries = random.vector(9);
            let block = Mat3::from_fn(|i, j| entries[3 * i + j]);
            let block = if a == b { block.symmetric_part() } else { block };
            for (i, j) in (0..9).map(|entry| (entry / 3, entry % 3)) {
                whole[(3 * a + i, 3 * b + j)] += block.0[i][j];
                whole[(3 * b + j, 3 * a + i)] += if a == b { 0.0 } else { block.0[i][j] };
            }
            NodeLink { nodes: [a as u32, b as u32], block }
        };
        let links: Vec<NodeLink> = (0..2 * seed).map(link).collect();
        let parts =
            matrices.each_ref().map(|own| Substructure { nodes: own.nrows() / 3, matrix: own.as_slice() });
        let solution = nalgebra::DVector::from_vec(random.vector(3 * count));
        let mut x = &whole * &solution;
        SubstructureFactor::new(&parts, &links).unwrap().solve(x.as_mut_slice().as_chunks_mut().0);
        assert!((x - solution).amax() < 1e-12);
    }
}
