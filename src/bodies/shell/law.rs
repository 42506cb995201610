//! Laws of plane stress, integrated through the thickness.
//!
//! Tensors are in Voigt's order, in a frame of the triangle at rest: a strain is (xx, yy, 2 xy), and a stress (xx, yy, xy).

use super::run::{plus, times};
use crate::math::{Mat3, Real, Vec3, dot, exp_m1};

/// The barrier of a stretch limit sets in at this fraction of that limit.
const ONSET: f64 = 0.8;

/// Principal strains that differ by less than this fraction of the barrier's width are equal.
const EQUAL: f64 = 1e-8;

/// Below this J² − 1, seven terms of the binomial series reach round-off.
const SMALL_GROWTH: f64 = 4e-3;

/// An energy for each unit of rest area, as a function of a strain or of a change of curvature.
pub trait PlaneLaw: Send + Sync + 'static {
    /// The energy, and its gradient.
    fn response<T: Real>(&self, strain: [T; 3]) -> (T, [T; 3]);

    /// The same at one strain.
    #[inline(always)]
    fn at(&self, strain: Vec3) -> (f64, Vec3) {
        let (energy, stress) = self.response(strain.into());
        (energy, stress.into())
    }

    /// Its Hessian, which is semidefinite.
    fn tangent(&self, strain: Vec3) -> Mat3<f64>;

    /// The numbers that define it.
    fn constants(&self) -> Vec<f64>;

    /// If it is infinite at strains that a check of derivatives tries: the same formula, with constants that allow them.
    fn stand_in(&self) -> Option<Self>
    where
        Self: Sized,
    {
        None
    }
}

/// The mean of the principal values of the tensor (xx, yy, xy), and the two components of its deviator. Their norm is the
/// radius of Mohr's circle.
#[inline(always)]
fn mohr<T: Real>(xx: T, yy: T, xy: T) -> (T, [T; 2], T) {
    let half = (xx - yy) * 0.5;
    ((xx + yy) * 0.5, [half, xy], (half * half + xy * xy).sqrt())
}

/// λ − 1, from the Green strain along one direction.
#[inline(always)]
pub fn extension(green: f64) -> f64 {
    2.0 * green / ((1.0 + 2.0 * green).max(0.0).sqrt() + 1.0)
}

/// λ − 1 for both principal stretches λ of a Green `strain`, the larger first.
#[inline(always)]
pub fn principal_extensions(strain: Vec3) -> [f64; 2] {
    let (mean, _, radius) = mohr(strain.x, strain.y, 0.5 * strain.z);
    [mean + radius, mean - radius].map(extension)
}

/// `stress` without its compressive principal values.
pub fn tensile_part(stress: Vec3) -> Vec3 {
    let (mean, [half, xy], radius) = mohr(stress.x, stress.y, stress.z);
    if mean >= radius {
        stress
    } else if mean <= -radius {
        Vec3::zeros()
    } else {
        Vec3::new(radius + half, radius - half, xy) * (0.5 * (mean + radius) / radius)
    }
}

/// Hooke's law.
#[derive(Clone, Copy)]
pub struct PlaneHooke(pub Mat3<f64>);

impl PlaneHooke {
    /// `modulus` is E t for stretching, and E t³ / 12 for bending.
    pub fn new(modulus: f64, poisson: f64) -> Self {
        let pattern = Mat3([[1.0, poisson, 0.0], [poisson, 1.0, 0.0], [0.0, 0.0, 0.5 * (1.0 - poisson)]]);
        Self(pattern * (modulus / (1.0 - poisson * poisson)))
    }
}

impl PlaneLaw for PlaneHooke {
    #[inline(always)]
    fn response<T: Real>(&self, strain @ [xx, yy, shear]: [T; 3]) -> (T, [T; 3]) {
        let Mat3([[direct, across, _], _, [.., of_shear]]) = self.0;
        let stress = [xx * direct + yy * across, xx * across + yy * direct, shear * of_shear];
        (dot(stress, strain) * 0.5, stress)
    }

    fn tangent(&self, _: Vec3) -> Mat3<f64> {
        self.0
    }

    fn constants(&self) -> Vec<f64> {
        self.0.0.concat()
    }
}

/// W = μ t [tr E + (J^−2β − 1) / 2β], with the ratio of areas J and β = ν / (1 − ν).
///
/// It is the neo-Hookean solid of Blatz and Ko, with the thickness t J^−β that leaves its faces free of stress. Small
/// strains obey Hooke's law, and ν → ½ gives incompressible rubber.
#[derive(Clone, Copy)]
pub struct NeoHookeanMembrane {
    /// μ t, in N/m.
    shear: f64,
    beta: f64,
}

impl NeoHookeanMembrane {
    /// `modulus` is E t.
    pub fn new(modulus: f64, poisson: f64) -> Self {
        Self { shear: 0.5 * modulus / (1.0 + poisson), beta: poisson / (1.0 - poisson) }
    }

    /// J² − 1.
    #[inline(always)]
    pub fn area_growth<T: Real>([xx, yy, shear]: [T; 3]) -> T {
        (xx + yy) * 2.0 + (xx * yy * 4.0 - shear * shear)
    }

    /// (J^−2β − 1) / β, which tends to −ln J² as β → 0.
    #[inline(always)]
    fn thinning<T: Real>(&self, area_growth: T) -> T {
        if (area_growth * area_growth).all_below(SMALL_GROWTH * SMALL_GROWTH) {
            let mut series = area_growth.constant(1.0);
            for order in [7.0, 6.0, 5.0, 4.0, 3.0, 2.0] {
                series = area_growth * ((1.0 - order - self.beta) * (1.0 / order)) * series + 1.0;
            }
            return -area_growth * series;
        }
        let logarithm = area_growth.ln_1p();
        if self.beta == 0.0 { -logarithm } else { exp_m1(logarithm * -self.beta) * self.beta.recip() }
    }

    /// The adjugate of C, as (xx, yy, xy).
    #[inline(always)]
    fn adjugate<T: Real>([xx, yy, shear]: [T; 3]) -> [T; 3] {
        [yy * 2.0 + 1.0, xx * 2.0 + 1.0, -shear]
    }

    /// The volume over that at rest.
    #[inline(always)]
    pub fn volume_ratio<T: Real>(&self, strain: [T; 3]) -> T {
        let growth = Self::area_growth(strain);
        ((growth + 1.0) * (self.thinning(growth) * self.beta + 1.0)).sqrt()
    }
}

impl PlaneLaw for NeoHookeanMembrane {
    /// S = μ t (I − J^−2β C⁻¹), in a form that does not cancel.
    #[inline(always)]
    fn response<T: Real>(&self, strain @ [xx, yy, shear]: [T; 3]) -> (T, [T; 3]) {
        let growth = Self::area_growth(strain);
        let thinning = self.thinning(growth);
        let stretching = [growth - yy * 2.0, growth - xx * 2.0, shear];
        let stress = plus(stretching, times(Self::adjugate(strain), thinning * -self.beta));
        ((xx + yy + thinning * 0.5) * self.shear, times(stress, (growth + 1.0).recip() * self.shear))
    }

    fn tangent(&self, strain: Vec3) -> Mat3<f64> {
        let growth: f64 = Self::area_growth(strain.into());
        let inverse = Vec3::from(Self::adjugate::<f64>(strain.into())) / (1.0 + growth);
        let [a, b, c] = inverse.into();
        let shear =
            Mat3([[a * a, c * c, a * c], [c * c, b * b, b * c], [a * c, b * c, 0.5 * (a * b + c * c)]]);
        (shear + Mat3::outer(inverse, inverse) * self.beta)
            * (2.0 * self.shear * (1.0 + self.beta * self.thinning(growth)))
    }

    fn constants(&self) -> Vec<f64> {
        vec![self.shear, self.beta]
    }
}

/// A barrier on each principal Green strain e: k w² x³ / (3 (1 − x)), where x = (e − onset) / w runs from 0 to 1.
///
/// Its stress grows as 1 / (1 − x)², so a load of a thousand times k w still leaves 2% of the width. A logarithm would
/// leave a gap too fine for Newton's method to find quickly.
#[derive(Clone, Copy)]
pub struct StretchLimit {
    /// k, in N/m.
    stiffness: f64,
    onset: f64,
    width: f64,
}

impl StretchLimit {
    /// `modulus` is E t, and no principal stretch reaches 1 + `extension`.
    pub fn new(modulus: f64, extension: f64) -> Self {
        let [onset, limit] = [ONSET * extension, extension].map(|own| own * (1.0 + 0.5 * own));
        Self { stiffness: modulus, onset, width: limit - onset }
    }

    /// The barrier at one principal strain, and its first two derivatives.
    #[inline(always)]
    fn barrier<T: Real>(&self, strain: T) -> [T; 3] {
        let (zero, one, k) = (strain.constant(0.0), strain.constant(1.0), self.stiffness);
        let x = (strain - self.onset) * self.width.recip();
        let x = x.if_less(zero, zero, one.if_less(x, one, x));
        let odds = x / (one - x);
        [
            x * x * odds * (k * self.width * self.width / 3.0),
            odds * odds * (one - x * (2.0 / 3.0)) * (k * self.width),
            odds * (odds * odds * (1.0 / 3.0) + odds + 1.0) * (2.0 * k),
        ]
    }

    /// The principal strains, with the cosine and the sine of twice the angle of the first.
    #[inline(always)]
    fn principal<T: Real>([xx, yy, shear]: [T; 3]) -> ([T; 2], [T; 2]) {
        let ((mean, [half, xy], radius), zero) = (mohr(xx, yy, shear * 0.5), xx.constant(0.0));
        let direction =
            [zero.if_less(radius, half / radius, zero + 1.0), zero.if_less(radius, xy / radius, zero)];
        ([mean + radius, mean - radius], direction)
    }

    /// The gradients of the two principal strains.
    #[inline(always)]
    fn gradients<T: Real>([cosine, sine]: [T; 2]) -> [[T; 3]; 2] {
        let (along, across) = (cosine * 0.5 + 0.5, cosine * -0.5 + 0.5);
        [[along, across, sine * 0.5], [across, along, sine * -0.5]]
    }
}

impl PlaneLaw for StretchLimit {
    #[inline(always)]
    fn response<T: Real>(&self, strain: [T; 3]) -> (T, [T; 3]) {
        let (values, direction) = Self::principal(strain);
        let (major, minor) = (self.barrier(values[0]), self.barrier(values[1]));
        let [first, second] = Self::gradients(direction);
        (major[0] + minor[0], plus(times(first, major[1]), times(second, minor[1])))
    }

    fn tangent(&self, strain: Vec3) -> Mat3<f64> {
        let (values, direction @ [cosine, sine]) = Self::principal::<f64>(strain.into());
        let [major, minor] = values.map(|value| self.barrier(value));
        let [first, second] = Self::gradients(direction).map(Vec3::from);
        let gap = values[0] - values[1];
        let slope = if gap > EQUAL * self.width { (major[1] - minor[1]) / gap } else { major[2] };
        let turning = Vec3::new(-sine, sine, cosine);
        Mat3::outer(first, first) * major[2]
            + Mat3::outer(second, second) * minor[2]
            + Mat3::outer(turning, turning) * (0.5 * slope)
    }

    fn constants(&self) -> Vec<f64> {
        vec![self.stiffness, self.onset, self.width]
    }

    /// It acts even at rest, and allows any strain that a check tries.
    fn stand_in(&self) -> Option<Self> {
        Some(Self { onset: -0.25, width: 100.0, ..*self })
    }
}
