//! Projection of small symmetric matrices onto the semidefinite ones.

use super::Real;

/// Sets the negative eigenvalues of a symmetric matrix to zero.
///
/// Jacobi's method has no branches, so it fills vector lanes, and it serves anisotropic materials,
/// which have no analytic eigensystem.
#[inline(always)]
pub fn make_semidefinite<T: Real, const N: usize>(matrix: &mut [[T; N]; N]) {
    let zero = matrix[0][0].constant(0.0);
    let mut vectors = [[zero; N]; N];
    for (i, vector) in vectors.iter_mut().enumerate() {
        vector[i] = zero.constant(1.0);
    }
    let mut reduced = *matrix;
    for _ in 0..12 {
        if is_nearly_diagonal(&reduced) {
            break;
        }
        for p in 0..N {
            for q in p + 1..N {
                eliminate(&mut reduced, &mut vectors, p, q);
            }
        }
    }
    for (k, vector) in vectors.iter().enumerate() {
        let deficit = reduced[k][k].if_less(zero, -reduced[k][k], zero);
        for (row, &component) in matrix.iter_mut().zip(vector) {
            for j in 0..N {
                row[j] = (deficit * component).times_plus(vector[j], row[j]);
            }
        }
    }
}

#[inline(always)]
fn is_nearly_diagonal<T: Real, const N: usize>(matrix: &[[T; N]; N]) -> bool {
    let mut excess = matrix[0][0].constant(0.0);
    for (i, row) in matrix.iter().enumerate() {
        excess = excess - row[i] * row[i] * 1e-26;
        for &entry in &row[..i] {
            excess = entry.times_plus(entry, excess);
        }
    }
    excess.all_below(f64::MIN_POSITIVE)
}

/// The plane rotation that makes entry (p, q) zero, applied to `matrix` and to the rows of `vectors`.
#[inline(always)]
fn eliminate<T: Real, const N: usize>(
    matrix: &mut [[T; N]; N],
    vectors: &mut [[T; N]; N],
    p: usize,
    q: usize,
) {
    let (app, aqq, apq) = (matrix[p][p], matrix[q][q], matrix[p][q]);
    let (gap, zero) = ((aqq - app) * 0.5, apq.constant(0.0));
    let radius = (gap * gap + apq * apq).sqrt() + 1e-150;
    let tangent = apq / (gap + gap.if_less(zero, -radius, radius));
    let cosine = (tangent * tangent + 1.0).sqrt().recip();
    let sine = tangent * cosine;
    for k in 0..N {
        for rows in [&mut *matrix, &mut *vectors] {
            let (a, b) = (rows[p][k], rows[q][k]);
            rows[p][k] = cosine * a - sine * b;
            rows[q][k] = sine.times_plus(a, cosine * b);
        }
    }
    (matrix[p][p], matrix[q][q]) = (app - tangent * apq, aqq + tangent * apq);
    (matrix[p][q], matrix[q][p]) = (zero, zero);
    let (row_p, row_q) = (matrix[p], matrix[q]);
    for (k, row) in matrix.iter_mut().enumerate() {
        (row[p], row[q]) = (row_p[k], row_q[k]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;
    use nalgebra::SMatrix;

    #[test]
    fn agrees_with_a_dense_eigensolver() {
        let mut random = Random::new(3);
        for _ in 0..20 {
            let half = SMatrix::<f64, 9, 9>::from_fn(|_, _| random.signed());
            let mut ours: [[f64; 9]; 9] = (half + half.transpose()).into();
            let mut eigen = (half + half.transpose()).symmetric_eigen();
            eigen.eigenvalues.apply(|value| *value = value.max(0.0));
            make_semidefinite(&mut ours);
            assert!((SMatrix::from(ours) - eigen.recompose()).norm() < 1e-10);
        }
    }
}
