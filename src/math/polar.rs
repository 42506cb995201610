//! The proper rotation nearest to a 3 × 3 matrix.

use super::{Mat3, Real};
use nalgebra::Matrix3;

/// Newton's iteration X ← (X + X⁻ᵀ) / 2, which fills vector lanes and needs three or four rounds at
/// ordinary strains. `None` if the matrix is inverted, nearly flat or extremely stretched.
#[inline(always)]
pub fn by_iteration<T: Real>(matrix: &Mat3<T>) -> Option<Mat3<T>> {
    let mut x = *matrix;
    for round in 0..16 {
        let determinant = x.determinant();
        if round == 0 && !(-determinant).all_below(-1e-3) {
            return None;
        }
        x = (x + x.cofactor() * determinant.recip()).scaled(0.5);
        // After one round no singular value is below 1, so det − 1 bounds the error just squared.
        if round > 0 && determinant.all_below(1.0 + 1e-8) {
            return Some(x);
        }
    }
    None
}

/// U Vᵀ, with any reflection given to the smallest singular value. NaN for a matrix that is not finite.
pub fn by_svd(matrix: &Mat3<f64>) -> Mat3<f64> {
    let svd = matrix
        .norm_squared()
        .is_finite()
        .then(|| Matrix3::from_fn(|i, j| matrix.0[i][j]).try_svd(true, true, f64::EPSILON, 200));
    let Some((mut u, v_t)) = svd.flatten().and_then(|svd| svd.u.zip(svd.v_t)) else {
        return Mat3([[f64::NAN; 3]; 3]);
    };
    if (u * v_t).determinant() < 0.0 {
        u.column_mut(2).neg_mut();
    }
    let rotation = u * v_t;
    Mat3::from_fn(|i, j| rotation[(i, j)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;
    use crate::math::real::Internal;

    #[test]
    fn recovers_the_rotation_of_stretched_flat_and_inverted_matrices() {
        let mut random = Random::new(2);
        for stretches in
            [[1.0, 1.0, 1.0], [3.0, 1.0, 0.2], [1.5, 1.0, 0.0], [2.0, 1.0, -0.5], [1e6, 1e5, 1e4]]
        {
            for _ in 0..50 {
                let (left, right) = (random.rotation(), random.rotation());
                let diagonal = Mat3::from_fn(|i, j| if i == j { stretches[i] } else { 0.0 });
                let found = f64::nearest_rotation(&(left * diagonal * right));
                assert!((found - left * right).norm_squared() < 1e-20, "{stretches:?}");
            }
        }
    }
}
