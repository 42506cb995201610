//! Isotropic laws in principal stretches: energies that go on through inversion, and von Mises flow at finite strain.

use super::{Law, Linearization, Seeds, Strain, relax};
use crate::fem::material::{Deformation, Jet, Moduli, Principal};
use crate::fem::plasticity::{FlowRule, PlasticState, VonMises};
use crate::math::{Mat3, Real, Svd, triple};

/// Two strains within this fraction of the largest are equal, and the quotient of differences gives way to its limit.
const EQUAL: f64 = 1e-5;

/// Two stretches that sum to less than this leave the nearest rotation undecided.
const LEAST_SUM: f64 = 1e-6;

pub struct Spectral {
    pub material: Principal,
    pub von_mises: Option<VonMises>,
}

impl Spectral {
    /// The energy and the stress, if they need no decomposition.
    #[inline(always)]
    fn shortcut<T: Real>(&self, strain: &Strain<T>) -> Option<(T, Mat3<T>)> {
        let deformation = Deformation::new(strain.gradient);
        let (energy, stress) = self.material.shortcut(&deformation)?;
        if let Some(rule) = self.von_mises {
            let shear = (stress * deformation.gradient().transpose()).deviator();
            if !rule.excess(shear.norm_squared(), strain.plastic.equivalent).all_below(0.0) {
                return None;
            }
        }
        Some((energy, stress))
    }

    #[inline(always)]
    fn jet<T: Real>(&self, svd: &Svd<T>, strain: &Strain<T>) -> Jet<T> {
        match self.von_mises {
            Some(rule) => rule.principal_return(&self.material, svd, strain.plastic.equivalent).jet,
            None => self.material.jet(svd.strains),
        }
    }
}

impl Law for Spectral {
    fn is_small_strain(&self) -> bool {
        false
    }

    fn moduli(&self) -> Moduli {
        self.material.moduli
    }

    #[inline(always)]
    fn respond<T: Real>(&self, strain: &Strain<T>) -> (T, Mat3<T>) {
        if let Some(response) = self.shortcut(strain) {
            return response;
        }
        let svd = Svd::new(strain.gradient);
        let jet = self.jet(&svd, strain);
        (jet.energy, svd.compose(svd.left, jet.slopes))
    }

    /// A decomposition has no derivative where stretches meet, but the stress has.
    #[inline(always)]
    fn linearize<T: Real>(&self, strain: Strain<T>, seeds: Seeds) -> impl Linearization<T> {
        let svd = Svd::new(strain.gradient);
        let (Jet { slopes, curvatures: Mat3(curvatures), .. }, strains) =
            (self.jet(&svd, &strain), svd.strains);
        let equal = (strains[0].abs() + strains[1].abs() + strains[2].abs()) * EQUAL + 1e-12;
        let pairs = triple(
            #[inline(always)]
            |third| {
                let (i, j) = ((third + 1) % 3, (third + 2) % 3);
                let (gap, sum, least) =
                    (strains[i] - strains[j], strains[i] + strains[j] + 2.0, equal.constant(LEAST_SUM));
                let limit = (curvatures[i][i] + curvatures[j][j]) * 0.5 - curvatures[i][j];
                let shear = gap.abs().if_less(equal, limit, (slopes[i] - slopes[j]) / gap);
                let twist = (slopes[i] + slopes[j]) / sum.if_less(least, least, sum);
                [(shear + twist) * (0.5 * seeds.gradient), (shear - twist) * (0.5 * seeds.gradient)]
            },
        );
        PrincipalTangent {
            left: svd.left,
            axes: svd.axes,
            stretching: Mat3(curvatures).scaled(seeds.gradient),
            pairs,
        }
    }

    #[inline(always)]
    fn return_map<T: Real>(
        &self,
        rule: FlowRule,
        strain: &Strain<T>,
        dt: f64,
    ) -> Option<(PlasticState<T>, T)> {
        match rule {
            FlowRule::VonMises(rule) if self.shortcut(strain).is_none() => {
                let svd = Svd::new(strain.gradient);
                let found = rule.principal_return(&self.material, &svd, strain.plastic.equivalent);
                Some((strain.plastic.stretched(&svd, strain.gradient, found.flow).0, found.work))
            }
            FlowRule::Multiplicative(rule) => relax(self, rule, strain, dt),
            _ => None,
        }
    }
}

/// ∂P/∂F in the principal frame, where it falls apart into a block for the diagonal and one for each pair of axes.
struct PrincipalTangent<T> {
    /// U and Vᵀ.
    left: Mat3<T>,
    axes: Mat3<T>,
    stretching: Mat3<T>,
    /// For the two axes other than each: the change of an entry with itself, and with its mirror image.
    pairs: [[T; 2]; 3],
}

impl<T: Real> Linearization<T> for PrincipalTangent<T> {
    #[inline(always)]
    fn along<const N: usize>(&self, mut directions: [Mat3<T>; N]) -> [Mat3<T>; N] {
        for direction in &mut directions {
            let Mat3(local) = self.left.transpose() * *direction * self.axes.transpose();
            let diagonal = self.stretching.apply(triple(
                #[inline(always)]
                |i| local[i][i],
            ));
            let change = Mat3::from_fn(
                #[inline(always)]
                |i, j| {
                    if i == j {
                        return diagonal[i];
                    }
                    let [own, mirrored] = self.pairs[3 - i - j];
                    own * local[i][j] + mirrored * local[j][i]
                },
            );
            *direction = self.left * change * self.axes;
        }
        directions
    }
}
