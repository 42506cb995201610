//! The singular value decomposition of a deformation gradient.

use super::{Mat3, Real, diagonalize, triple};

/// F = R V Σ Vᵀ, where R and V are rotations. If F is inverted, the singular value nearest to zero is negative.
#[derive(Clone, Copy)]
pub struct Svd<T> {
    pub rotation: Mat3<T>,
    /// Vᵀ: the principal directions at rest, as rows.
    pub axes: Mat3<T>,
    /// The principal stretches less 1, in no order.
    pub strains: [T; 3],
}

impl<T: Real> Svd<T> {
    /// From the displacement gradient F − I.
    #[inline(always)]
    pub fn new(gradient: Mat3<T>) -> Self {
        let one = gradient.0[0][0].constant(1.0);
        let rotation = T::nearest_rotation(&gradient.plus_identity(one));
        let Mat3(mut strain) =
            (rotation.transpose() * (gradient - rotation.plus_identity(-one))).symmetric_part();
        let axes = Mat3(diagonalize(&mut strain));
        Self {
            rotation,
            axes,
            strains: triple(
                #[inline(always)]
                |i| strain[i][i],
            ),
        }
    }

    /// The symmetric tensor that has these principal `values` along the axes.
    #[inline(always)]
    pub fn tensor(&self, values: [T; 3]) -> Mat3<T> {
        self.axes.transpose()
            * Mat3::from_fn(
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::Random;

    #[test]
    fn recovers_equal_flat_and_inverted_stretches() {
        let mut random = Random::new(4);
        for stretches in
            [[1.0; 3], [0.5, 2.0, 2.0], [0.0, 0.0, 1.5], [0.0; 3], [-0.5, 1.0, 1.0], [-1.0, 1.0, 1.0]]
        {
            for _ in 0..20 {
                let diagonal = Mat3::from_fn(|i, j| if i == j { stretches[i] } else { 0.0 });
                let deformation = random.rotation() * diagonal * random.rotation();
                let svd = Svd::new(deformation - Mat3::IDENTITY);
                let mut found = svd.strains.map(|strain| strain + 1.0);
                assert!(
                    (svd.rotation * svd.tensor(found) - deformation).norm_squared() < 1e-24,
                    "{stretches:?}"
                );
                found.sort_by(f64::total_cmp);
                assert!((0..3).all(|i| (found[i] - stretches[i]).abs() < 1e-12), "{stretches:?}: {found:?}");
            }
        }
    }
}
