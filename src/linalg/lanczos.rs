//! The largest eigenvalue of a symmetric operator.

use crate::math::{Random, dense};

const MOST_ITERATIONS: usize = 2000;
const ITERATIONS_PER_TEST: usize = 20;

/// Lanczos's method from a seeded start, until the estimate changes by less than 1e-9 of itself in
/// twenty iterations. An extreme eigenvalue needs no reorthogonalisation.
pub fn largest_eigenvalue(size: usize, multiply: impl FnMut(&[f64], &mut [f64])) -> f64 {
    estimate_largest_eigenvalue(size, MOST_ITERATIONS, multiply)
}

/// The same within so many `iterations`. It errs on the low side.
pub fn estimate_largest_eigenvalue(
    size: usize,
    iterations: usize,
    mut multiply: impl FnMut(&[f64], &mut [f64]),
) -> f64 {
    lanczos(size, iterations, &mut multiply, None)
}

/// The largest λ with A x = λ B x, where `solve` overwrites x with B⁻¹x, and B is positive definite.
pub fn largest_generalized_eigenvalue(
    size: usize,
    mut multiply: impl FnMut(&[f64], &mut [f64]),
    solve: impl Fn(&mut [f64]),
) -> f64 {
    lanczos(size, MOST_ITERATIONS, &mut multiply, Some(&solve))
}

type Product<'a> = &'a mut dyn FnMut(&[f64], &mut [f64]);
type Inverse<'a> = &'a dyn Fn(&mut [f64]);

/// Its vectors r are orthonormal under B⁻¹, and A multiplies B⁻¹r. Without `solve`, B = I.
fn lanczos(size: usize, iterations: usize, multiply: Product, solve: Option<Inverse>) -> f64 {
    let mut solved = Vec::new();
    let measure = |vector: &[f64], solved: &mut Vec<f64>| {
        let Some(solve) = solve else { return dense::norm(vector) };
        vector.clone_into(solved);
        solve(solved);
        dense::dot(vector, solved).sqrt()
    };
    let mut current = Random::new(0).vector(size);
    let mut length = measure(&current, &mut solved);
    let (mut previous, mut next) = (vec![0.0; size], vec![0.0; size]);
    let (mut tridiagonal, mut estimate) = (Vec::new(), 0.0);
    for iteration in 1..=iterations {
        dense::scale(&mut current, length.recip());
        dense::scale(&mut solved, length.recip());
        let shape = if solve.is_some() { &solved } else { &current };
        multiply(shape, &mut next);
        let (diagonal, coupling) = (dense::dot(shape, &next), if iteration == 1 { 0.0 } else { length });
        dense::update(&mut next, [&current, &previous], |next, [current, previous]| {
            next - diagonal * current - coupling * previous
        });
        tridiagonal.push((diagonal, coupling));
        length = measure(&next, &mut solved);
        if !length.is_normal() || length <= 1e-12 * diagonal.abs() {
            break;
        }
        if iteration % ITERATIONS_PER_TEST == 0 {
            let last = std::mem::replace(&mut estimate, top_of_tridiagonal(&tridiagonal));
            if estimate - last <= 1e-9 * estimate {
                break;
            }
        }
        std::mem::swap(&mut previous, &mut current);
        std::mem::swap(&mut current, &mut next);
    }
    top_of_tridiagonal(&tridiagonal)
}

/// Bisection: a shift is above every eigenvalue exactly when shift · I − T has positive pivots.
fn top_of_tridiagonal(rows: &[(f64, f64)]) -> f64 {
    let is_above = |shift: f64| {
        let mut pivot = 1.0;
        rows.iter().all(|(diagonal, coupling)| {
            pivot = shift - diagonal - coupling * (coupling / pivot);
            pivot > 0.0
        })
    };
    let (mut low, mut high) =
        (0.0, 3.0 * rows.iter().map(|(diagonal, coupling)| diagonal.max(*coupling)).fold(0.0, f64::max));
    for _ in 0..60 {
        let middle = 0.5 * (low + high);
        *(if is_above(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
