//! Von Mises plasticity with linear isotropic hardening, as an incremental potential: the return mapping
//! and its consistent tangent.
//!
//! The flow Δ is the traceless one that minimises Ψ(strain − Δ) + k ‖Δ‖ + c/2 ‖Δ‖², where k is the radius of the
//! yield surface and c = 2H/3. The minimum is an energy like any other, so its tangent is symmetric.

use super::{CRUSHED, EQUIVALENT, ON_SURFACE, deviator, log_strains};
use crate::fem::material::{Jet, Principal};
use crate::math::{Mat3, Real, Svd, cross, dot, exp_m1, triple};

const MOST_ITERATIONS: usize = 16;

/// Updates of the flow, as a fraction of the elastic shear strain plus `ROUND_OFF_STRAIN`, that end the iteration,
/// and that still count as an answer after the last one.
const SETTLED: f64 = 1e-11;
const ACCEPTABLE: f64 = 1e-7;
const ROUND_OFF_STRAIN: f64 = 2e-4;

#[derive(Clone, Copy, Debug)]
pub struct VonMises {
    /// In Kirchhoff stress.
    pub yield_stress: f64,
    /// H: the yield stress's slope against the equivalent plastic strain.
    pub hardening: f64,
}

/// The outcome of the minimisation, in principal stretches.
pub struct ReturnMapping<T> {
    /// The minimum, as a function of the trial stretches.
    pub jet: Jet<T>,
    /// In logarithmic strain.
    pub flow: [T; 3],
    pub work: T,
}

/// The yield condition and the flow rule at one guess of the flow, linearised across and along the yield surface.
struct ReturnEquations<T> {
    /// By the logarithmic strains, so that the slopes are Kirchhoff stresses.
    jet: Jet<T>,
    /// ‖Δ‖ and the norm of the stress deviator.
    distance: T,
    shear: T,
    /// Newton's update of the flow.
    update: [T; 3],
    /// The change of the stress with a flow across and along the surface, and the inverse of their 2 × 2 stiffness.
    responses: [[T; 3]; 2],
    compliance: [T; 3],
    /// Positive at a minimum.
    convexity: T,
}

#[inline(always)]
fn logarithmic<T: Real>(jet: &Jet<T>, strains: [T; 3]) -> Jet<T> {
    let stretches = triple(
        #[inline(always)]
        |i| strains[i] + 1.0,
    );
    let slopes = triple(
        #[inline(always)]
        |i| jet.slopes[i] * stretches[i],
    );
    let curvatures = Mat3::from_fn(
        #[inline(always)]
        |i, j| {
            let scaled = jet.curvatures.0[i][j] * stretches[i] * stretches[j];
            if i == j { scaled + slopes[i] } else { scaled }
        },
    );
    Jet { energy: jet.energy, slopes, curvatures }
}

impl VonMises {
    /// k: the norm of the stress deviator at which an element yields.
    #[inline(always)]
    fn radius<T: Real>(self, equivalent: T) -> T {
        (equivalent * self.hardening + self.yield_stress) * EQUIVALENT
    }

    fn slope(self) -> f64 {
        2.0 / 3.0 * self.hardening
    }

    #[inline(always)]
    fn work<T: Real>(self, radius: T, distance: T) -> T {
        distance * (radius + distance * (0.5 * self.slope()))
    }

    /// Positive where a stress whose deviator has this squared norm makes the element flow.
    #[inline(always)]
    pub fn excess<T: Real>(self, shear_squared: T, equivalent: T) -> T {
        let limit = self.radius(equivalent) * (1.0 + ON_SURFACE);
        shear_squared - limit * limit
    }

    /// The return mapping under Hooke's law, which is radial: the flow, and its work.
    #[inline(always)]
    pub fn radial_return<T: Real>(self, mu: f64, trial: Mat3<T>, equivalent: T) -> (Mat3<T>, T) {
        let (shear, radius, zero) =
            (trial.deviator().scaled(2.0 * mu), self.radius(equivalent), equivalent.constant(0.0));
        let size =
            zero.if_less(self.excess(shear.norm_squared(), equivalent), shear.norm_squared().sqrt(), radius);
        let distance = (size - radius) * (2.0 * mu + self.slope()).recip();
        (shear * (distance / size), self.work(radius, distance))
    }

    /// The return mapping at finite strain, by Newton's method, from the return that is exact for Hencky's energy. Where that finds no minimum, as under
    /// a crush at which the energy is not convex, the element does not flow.
    #[inline(always)]
    pub fn principal_return<T: Real>(
        self,
        material: &Principal,
        trial: &Svd<T>,
        equivalent: T,
    ) -> ReturnMapping<T> {
        equivalent.outlined(
            #[inline(always)]
            || self.solve_return(material, trial, equivalent),
        )
    }

    #[inline(always)]
    fn solve_return<T: Real>(self, material: &Principal, trial: &Svd<T>, equivalent: T) -> ReturnMapping<T> {
        let (elastic, zero, mu) = (material.jet(trial.strains), equivalent.constant(0.0), material.moduli.mu);
        let shear = deviator(logarithmic(&elastic, trial.strains).slopes);
        let excess = zero.constant(CRUSHED).if_less(
            trial.thinnest(),
            self.excess(dot(shear, shear), equivalent),
            zero,
        );
        if excess.all_below(f64::MIN_POSITIVE) {
            return ReturnMapping { jet: elastic, flow: [zero; 3], work: zero };
        }
        let (logs, radius) = (log_strains(trial), self.radius(equivalent));
        let direction = deviator(logs);
        let fraction =
            (-radius / dot(direction, direction).sqrt() + 2.0 * mu) * (2.0 * mu + self.slope()).recip();
        let fraction = zero.if_less(fraction, fraction, zero);
        let (mut flow, mut iterations) = (
            triple(
                #[inline(always)]
                |i| direction[i] * fraction,
            ),
            0,
        );
        let (found, error) = loop {
            let found = self.linearize(material, logs, flow, radius);
            let scale = found.shear * mu.recip() + ROUND_OFF_STRAIN;
            let error = zero.if_less(excess, dot(found.update, found.update) / (scale * scale), zero);
            iterations += 1;
            if error.all_below(SETTLED * SETTLED) || iterations == MOST_ITERATIONS {
                break (found, error);
            }
            flow = triple(
                #[inline(always)]
                |i| flow[i] + zero.if_less(excess, found.update[i], zero),
            );
        };
        let is_minimum = error.if_less(zero.constant(ACCEPTABLE * ACCEPTABLE), found.convexity, zero);
        let flows = zero.if_less(is_minimum, zero.if_less(found.distance, excess, zero), zero);
        let (work, plastic) = (self.work(radius, found.distance), found.by_stretches(trial.strains));
        ReturnMapping {
            jet: Jet {
                energy: zero.if_less(flows, plastic.energy + work, elastic.energy),
                slopes: triple(
                    #[inline(always)]
                    |i| zero.if_less(flows, plastic.slopes[i], elastic.slopes[i]),
                ),
                curvatures: Mat3::if_less(zero, flows, plastic.curvatures, elastic.curvatures),
            },
            flow: triple(
                #[inline(always)]
                |i| zero.if_less(flows, flow[i], zero),
            ),
            work: zero.if_less(flows, work, zero),
        }
    }

    /// The equations are ‖τ′‖ = k + c ‖Δ‖, and that Δ has no part along the surface. Unlike the gradient of
    /// the potential, they stay smooth as Δ goes to zero.
    #[inline(always)]
    fn linearize<T: Real>(
        self,
        material: &Principal,
        logs: [T; 3],
        flow: [T; 3],
        radius: T,
    ) -> ReturnEquations<T> {
        let strains = triple(
            #[inline(always)]
            |i| exp_m1(logs[i] - flow[i]),
        );
        let jet = logarithmic(&material.jet(strains), strains);
        let stress = deviator(jet.slopes);
        let shear = dot(stress, stress).sqrt();
        let inverse = shear.recip();
        let normal = triple(
            #[inline(always)]
            |i| stress[i] * inverse,
        );
        let tangent = cross(normal, [shear.constant(3f64.sqrt().recip()); 3]);
        let (distance, drift) = (dot(normal, flow), dot(tangent, flow));
        let (excess, multiplier) = (shear - radius - distance * self.slope(), distance * inverse);
        let responses = [jet.curvatures.apply(normal), jet.curvatures.apply(tangent)];
        let (across, mixed) = (dot(normal, responses[0]) + self.slope(), dot(tangent, responses[0]));
        let along = multiplier * dot(tangent, responses[1]) + 1.0;
        let determinant = across * along - multiplier * mixed * mixed;
        let scale = determinant.recip();
        let steps = [
            (along * excess + mixed * drift) * scale,
            -(across * drift + multiplier * mixed * excess) * scale,
        ];
        ReturnEquations {
            jet,
            distance,
            shear,
            update: triple(
                #[inline(always)]
                |i| normal[i] * steps[0] + tangent[i] * steps[1],
            ),
            responses,
            compliance: [along * scale, -multiplier * mixed * scale, multiplier * across * scale],
            convexity: across.if_less(determinant, across, determinant),
        }
    }
}

impl<T: Real> ReturnEquations<T> {
    /// The stored energy, with the derivatives of the minimum by the trial stretches: the consistent tangent.
    #[inline(always)]
    fn by_stretches(&self, strains: [T; 3]) -> Jet<T> {
        let ([across, along], [first, mixed, second]) = (self.responses, self.compliance);
        let inverses = triple(
            #[inline(always)]
            |i| (strains[i] + 1.0).recip(),
        );
        let curvatures = Mat3::from_fn(
            #[inline(always)]
            |i, j| {
                let relief = across[i] * (first * across[j] + mixed * along[j])
                    + along[i] * (mixed * across[j] + second * along[j]);
                let curvature = self.jet.curvatures.0[i][j] - relief;
                (if i == j { curvature - self.jet.slopes[i] } else { curvature }) * inverses[i] * inverses[j]
            },
        );
        Jet {
            energy: self.jet.energy,
            slopes: triple(
                #[inline(always)]
                |i| self.jet.slopes[i] * inverses[i],
            ),
            curvatures,
        }
    }
}
