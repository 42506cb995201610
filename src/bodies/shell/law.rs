//! Laws of plane stress, integrated through the thickness.
//!
//! Tensors are in Voigt's order, in a frame of the triangle at rest: a strain is (xx, yy, 2 xy), and a stress (xx, yy, xy).

use crate::math::{Mat3, Vec3};

/// The barrier of a stretch limit sets in at this fraction of that limit.
const ONSET: f64 = 0.8;

/// Principal strains that differ by less than this fraction of the barrier's width are equal.
const EQUAL: f64 = 1e-8;

/// Below this J² − 1, seven terms of the binomial series reach round-off.
const SMALL_GROWTH: f64 = 4e-3;

/// An energy for each unit of rest area, as a function of a strain or of a change of curvature.
pub trait PlaneLaw: Send + Sync + 'static {
    /// The energy, and its gradient.
    fn response(&self, strain: Vec3) -> (f64, Vec3);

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
fn mohr(xx: f64, yy: f64, xy: f64) -> (f64, [f64; 2], f64) {
    let half = 0.5 * (xx - yy);
    (0.5 * (xx + yy), [half, xy], (half * half + xy * xy).sqrt())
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
    fn response(&self, strain: Vec3) -> (f64, Vec3) {
        let stress = self.0.times(strain);
        (0.5 * stress.dot(&strain), stress)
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
    pub fn area_growth(strain: Vec3) -> f64 {
        2.0 * (strain.x + strain.y) + (4.0 * strain.x * strain.y - strain.z * strain.z)
    }

    /// (J^−2β − 1) / β, which tends to −ln J² as β → 0.
    #[inline(always)]
    fn thinning(&self, area_growth: f64) -> f64 {
        if area_growth.abs() < SMALL_GROWTH {
            let series = [7.0, 6.0, 5.0, 4.0, 3.0, 2.0].iter().fold(1.0, |rest, &order: &f64| {
                1.0 - (self.beta + (order - 1.0)) * order.recip() * area_growth * rest
            });
            return -area_growth * series;
        }
        let logarithm = area_growth.ln_1p();
        if self.beta == 0.0 { -logarithm } else { (-self.beta * logarithm).exp_m1() / self.beta }
    }

    /// C⁻¹, as (xx, yy, xy).
    #[inline(always)]
    fn inverse_metric(strain: Vec3, area_growth: f64) -> Vec3 {
        Vec3::new(1.0 + 2.0 * strain.y, 1.0 + 2.0 * strain.x, -strain.z) / (1.0 + area_growth)
    }

    /// The volume over that at rest.
    #[inline(always)]
    pub fn volume_ratio(&self, strain: Vec3) -> f64 {
        let growth = Self::area_growth(strain);
        ((1.0 + growth) * (1.0 + self.beta * self.thinning(growth))).sqrt()
    }
}

impl PlaneLaw for NeoHookeanMembrane {
    /// S = μ t (I − J^−2β C⁻¹), in a form that does not cancel.
    #[inline(always)]
    fn response(&self, strain: Vec3) -> (f64, Vec3) {
        let growth = Self::area_growth(strain);
        let thinning = self.thinning(growth);
        let stretching =
            Vec3::new(growth - 2.0 * strain.y, growth - 2.0 * strain.x, strain.z) / (1.0 + growth);
        let stress = stretching - Self::inverse_metric(strain, growth) * (self.beta * thinning);
        (self.shear * (strain.x + strain.y + 0.5 * thinning), stress * self.shear)
    }

    fn tangent(&self, strain: Vec3) -> Mat3<f64> {
        let growth = Self::area_growth(strain);
        let inverse = Self::inverse_metric(strain, growth);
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
    fn barrier(&self, strain: f64) -> [f64; 3] {
        let x = ((strain - self.onset) / self.width).max(0.0);
        if x >= 1.0 {
            return [f64::INFINITY; 3];
        }
        let (odds, k) = (x / (1.0 - x), self.stiffness);
        [
            k * self.width * self.width * x * x * odds / 3.0,
            k * self.width * odds * odds * (1.0 - 2.0 * x / 3.0),
            2.0 * k * odds * (1.0 + odds + odds * odds / 3.0),
        ]
    }

    /// The principal strains, with the cosine and the sine of twice the angle of the first.
    fn principal(strain: Vec3) -> ([f64; 2], [f64; 2]) {
        let (mean, deviator, radius) = mohr(strain.x, strain.y, 0.5 * strain.z);
        (
            [mean + radius, mean - radius],
            if radius > 0.0 { deviator.map(|own| own / radius) } else { [1.0, 0.0] },
        )
    }

    /// The gradients of the two principal strains.
    fn gradients([cosine, sine]: [f64; 2]) -> [Vec3; 2] {
        [0.5, -0.5].map(|half| Vec3::new(0.5 + half * cosine, 0.5 - half * cosine, half * sine))
    }
}

impl PlaneLaw for StretchLimit {
    fn response(&self, strain: Vec3) -> (f64, Vec3) {
        let (values, direction) = Self::principal(strain);
        let ([major, minor], gradients) =
            (values.map(|value| self.barrier(value)), Self::gradients(direction));
        (major[0] + minor[0], gradients[0] * major[1] + gradients[1] * minor[1])
    }

    fn tangent(&self, strain: Vec3) -> Mat3<f64> {
        let (values, direction @ [cosine, sine]) = Self::principal(strain);
        let ([major, minor], [first, second]) =
            (values.map(|value| self.barrier(value)), Self::gradients(direction));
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
