//! The singular value decomposition of a deformation gradient.

use super::{Mat3, Real, cross, dot, triple};

/// Green's strain gives the stretches to round-off while its norm is below this.
const MODERATE_STRAIN: f64 = 0.45;

/// F = U Σ Vᵀ, where U and V are rotations. If F is inverted, the singular value nearest to zero is negative.
#[derive(Clone, Copy)]
pub struct Svd<T> {
    /// U.
    pub left: Mat3<T>,
    /// Vᵀ: the principal directions at rest, as rows.
    pub axes: Mat3<T>,
    /// The principal stretches less 1, in no order.
    pub strains: [T; 3],
}

impl<T: Real> Svd<T> {
    /// From the displacement gradient F − I.
    #[inline(always)]
    pub fn new(gradient: Mat3<T>) -> Self {
        gradient.0[0][0].outlined(
            #[inline(always)]
            || Self::decompose(gradient),
        )
    }

    #[inline(always)]
    fn decompose(gradient: Mat3<T>) -> Self {
        let one = gradient.0[0][0].constant(1.0);
        let (deformation, green) = (
            gradient.plus_identity(one),
            gradient.symmetric_part() + (gradient.transpose() * gradient).scaled(0.5),
        );
        let is_moderate = green.norm_squared().all_below(MODERATE_STRAIN * MODERATE_STRAIN)
            && (-deformation.determinant()).all_below(0.0);
        if !is_moderate {
            let rotation = T::nearest_rotation(&deformation);
            let (axes, strains) = eigenpairs(
                (rotation.transpose() * (gradient - rotation.plus_identity(-one))).symmetric_part(),
            );
            return Self { left: rotation * axes.transpose(), axes, strains };
        }
        let (axes, greens) = eigenpairs(green);
        let stretches = triple(
            #[inline(always)]
            |i| (greens[i] * 2.0 + 1.0).sqrt(),
        );
        let inverses = triple(
            #[inline(always)]
            |i| (stretches[i] * (stretches[i] + 1.0)).recip(),
        );
        let stretched = deformation * axes.transpose();
        Self {
            left: Mat3::from_fn(
                #[inline(always)]
                |i, j| stretched.0[i][j] * (inverses[j] * (stretches[j] + 1.0)),
            ),
            axes,
            strains: triple(
                #[inline(always)]
                |i| greens[i] * 2.0 * stretches[i] * inverses[i],
            ),
        }
    }

    /// `left` · diag(`values`) · Vᵀ.
    #[inline(always)]
    pub fn compose(&self, left: Mat3<T>, values: [T; 3]) -> Mat3<T> {
        left * Mat3::from_fn(
            #[inline(always)]
            |i, j| self.axes.0[i][j] * values[i],
        )
    }

    /// The least stretch.
    #[inline(always)]
    pub fn thinnest(&self) -> T {
        let [a, b, c] = self.strains;
        let least = a.if_less(b, a, b);
        least.if_less(c, least, c) + 1.0
    }
}

/// The eigenvectors of a symmetric matrix, as rows, and its eigenvalues.
///
/// The eigenvalue furthest from the others is a well-conditioned root of a cubic, and one plane rotation parts
/// the other two. This has a quarter of the divisions and roots of Jacobi's method.
#[inline(always)]
fn eigenpairs<T: Real>(matrix: Mat3<T>) -> (Mat3<T>, [T; 3]) {
    let (shear, zero) = (matrix.deviator().deviator(), matrix.trace().constant(0.0));
    let size = (shear.norm_squared() * (1.0 / 6.0)).sqrt() + matrix.trace().abs() * 1e-17 + 1e-150;
    let unit = shear * size.recip();
    // The root is ±2x, where 4x³ − 3x = |det| / 2. The cubic guess is good to 1e-4.
    let half = unit.determinant().abs() * 0.5;
    let mut x = ((half * 0.012 - 0.0447) * half + 0.16667) * half + 0.866_025_4;
    for _ in 0..2 {
        x = (x * x * x * 8.0 + half) / (x * x * 12.0 - 3.0);
    }
    // Each row of this cofactor is a multiple of the eigenvector.
    let Mat3(rows) = unit.plus_identity(unit.determinant().if_less(zero, x, -x) * 2.0).cofactor();
    let larger = rows[0][0].if_less(rows[1][1], rows[1][1], rows[0][0]);
    let longest = triple(
        #[inline(always)]
        |j| larger.if_less(rows[2][2], rows[2][j], rows[0][0].if_less(rows[1][1], rows[1][j], rows[0][j])),
    );
    let scale = dot(longest, longest).sqrt().recip() * longest[2].if_less(zero, zero - 1.0, zero + 1.0);
    let first @ [a, b, c] = triple(
        #[inline(always)]
        |j| longest[j] * scale,
    );
    let lean = a / (c + 1.0);
    let u = [-(a * lean) + 1.0, -(b * lean), -a];
    let (v, along_u) = (cross(first, u), matrix.apply(u));
    let (uu, uv, vv) = (dot(u, along_u), dot(v, along_u), dot(v, matrix.apply(v)));
    let gap = (vv - uu) * 0.5;
    let radius = (gap * gap + uv * uv).sqrt() + 1e-150;
    let tangent = uv / (gap + gap.if_less(zero, -radius, radius));
    let cosine = (tangent * tangent + 1.0).sqrt().recip();
    let second = triple(
        #[inline(always)]
        |j| (u[j] - tangent * v[j]) * cosine,
    );
    (
        Mat3([first, second, cross(first, second)]),
        [dot(first, matrix.apply(first)), uu - tangent * uv, vv + tangent * uv],
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn recovers_equal_flat_and_inverted_stretches() {
        let mut random = Random::new(4);
        for stretches in [
            [1.0; 3],
            [1.1; 3],
            [0.9, 1.0, 1.1],
            [0.9, 0.9, 1.2],
            [1.0, 1.0 + 1e-9, 1.1],
            [0.5, 2.0, 2.0],
            [0.0, 0.0, 1.5],
            [0.0; 3],
            [-0.5, 1.0, 1.0],
            [-1.0, 1.0, 1.0],
        ] {
            for _ in 0..20 {
                let diagonal = Mat3::from_fn(|i, j| if i == j { stretches[i] } else { 0.0 });
                let deformation = random.rotation() * diagonal * random.rotation();
                let svd = Svd::new(deformation - Mat3::IDENTITY);
                let mut found = svd.strains.map(|strain| strain + 1.0);
                assert!((svd.compose(svd.left, found) - deformation).norm_squared() < 1e-24, "{stretches:?}");
                found.sort_by(f64::total_cmp);
                assert!((0..3).all(|i| (found[i] - stretches[i]).abs() < 1e-12), "{stretches:?}: {found:?}");
            }
        }
    }
}
