//! The rules from computer graphics. Each gives the flow in a step from the elastic strain at its end.

use super::{ON_SURFACE, deviator, log_strains};
use crate::fem::material::Deformation;
use crate::math::{Mat3, Real, Svd, dot, triple};

/// O'Brien, Bargteil and Hodgins 2002.
#[derive(Clone, Copy, Debug)]
pub struct Additive {
    pub yield_strain: f64,
    pub max_strain: f64,
}

/// Müller and Gross 2004.
#[derive(Clone, Copy, Debug)]
pub struct Creep {
    pub yield_strain: f64,
    pub rate: f64,
    pub max_strain: f64,
}

/// Irving, Teran and Fedkiw 2004.
#[derive(Clone, Copy, Debug)]
pub struct Multiplicative {
    pub yield_strain: f64,
    pub rate: f64,
}

/// The fraction of a strain of this `size` that lies past `yield_strain`.
#[inline(always)]
fn excess_fraction<T: Real>(size: T, yield_strain: f64) -> T {
    size.constant(yield_strain * (1.0 + ON_SURFACE)).if_less(
        size,
        (size - yield_strain) / size,
        size.constant(0.0),
    )
}

/// `flow`, less what would take the `plastic` strain past a norm of `most`.
#[inline(always)]
fn capped<T: Real>(plastic: Mat3<T>, flow: Mat3<T>, most: f64) -> Mat3<T> {
    let total = plastic + flow;
    flow - total * excess_fraction(total.norm_squared().sqrt(), most)
}

impl Additive {
    #[inline(always)]
    pub fn flow<T: Real>(self, elastic: Mat3<T>, plastic: Mat3<T>) -> Mat3<T> {
        let shear = elastic.deviator();
        capped(
            plastic,
            shear * excess_fraction(shear.norm_squared().sqrt(), self.yield_strain),
            self.max_strain,
        )
    }
}

impl Creep {
    #[inline(always)]
    pub fn flow<T: Real>(self, elastic: Mat3<T>, plastic: Mat3<T>, dt: f64) -> Mat3<T> {
        let size = elastic.norm_squared().sqrt();
        let fraction = size.constant(self.yield_strain).if_less(
            size,
            size.constant((dt * self.rate).min(1.0)),
            size.constant(0.0),
        );
        capped(plastic, elastic * fraction, self.max_strain)
    }
}

impl Multiplicative {
    /// A test that needs no decomposition: |ln σ| ≤ |ε| / (1 − 2 |ε|) for each principal Green strain ε.
    #[inline(always)]
    pub fn is_far_from_yield<T: Real>(self, elastic: &Deformation<T>) -> bool {
        elastic
            .green_strain()
            .norm_squared()
            .all_below((self.yield_strain / (1.0 + 2.0 * self.yield_strain)).powi(2))
    }

    /// In principal logarithmic strains.
    #[inline(always)]
    pub fn flow<T: Real>(self, elastic: &Svd<T>, dt: f64) -> [T; 3] {
        let shear = deviator(log_strains(elastic));
        let fraction =
            excess_fraction(dot(shear, shear).sqrt(), self.yield_strain) * (dt * self.rate).min(1.0);
        triple(
            #[inline(always)]
            |i| shear[i] * fraction,
        )
    }
}
