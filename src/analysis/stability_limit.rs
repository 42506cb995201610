//! Linear stability theory for any integrator, from its steps on a damped oscillator.

use super::Amplification;
use super::oscillator::IntegratorFactory;

const BISECTIONS: usize = 50;

/// The largest ω h at which a vibration does not grow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StabilityLimit {
    /// It grows at every step.
    Zero,
    At(f64),
    Unlimited,
}

/// The limit for a vibration with `damping_ratio`, whose amplitude may grow by the factor `growth` a step.
pub fn stability_limit(new: &IntegratorFactory, damping_ratio: f64, growth: f64) -> StabilityLimit {
    let is_stable = |dt: f64| {
        let lambda_dt = dt * damping_ratio.max(1.0);
        Amplification::of(new, dt, damping_ratio)
            .is_some_and(|map| map.spectral_radius() <= growth + map.uncertainty(lambda_dt).min(1e-3))
    };
    // Any smaller, and the explicit midpoint rule's growth of (ω h)⁴/8 would be lost in round-off.
    let smallest = if growth == 1.0 { 1e-3 } else { (growth - 1.0).min(1e-3) } / (1.0 + damping_ratio);
    let mut steps = std::iter::successors(Some(smallest), |dt| Some(dt * 1.5)).take_while(|&dt| dt < 1e3);
    match steps.find(|&dt| !is_stable(dt)) {
        None => StabilityLimit::Unlimited,
        Some(dt) if dt == smallest => StabilityLimit::Zero,
        Some(dt) => {
            let (mut stable, mut unstable) = (dt / 1.5, dt);
            for _ in 0..BISECTIONS {
                let middle = 0.5 * (stable + unstable);
                if is_stable(middle) {
                    stable = middle;
                } else {
                    unstable = middle;
                }
            }
            StabilityLimit::At(stable)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::integrate::Integrator;
    use crate::integrate::schemes::{
        AlphaParameters, Bdf2, GeneralizedAlpha, ImplicitEuler, RungeKutta, SymplecticEuler, Tableau, Verlet,
    };

    fn limit<I: Integrator + 'static>(
        new: impl Fn() -> I + Send + Sync,
        damping_ratio: f64,
    ) -> StabilityLimit {
        stability_limit(&|| Box::new(new()), damping_ratio, 1.0)
    }

    #[test]
    fn limits_match_their_closed_forms() {
        let newmark =
            |beta| GeneralizedAlpha::new(AlphaParameters { beta, ..AlphaParameters::new(0.0, 0.0) });
        let finite = [
            (limit(Verlet::default, 0.0), 2.0),
            (limit(SymplecticEuler::default, 0.0), 2.0),
            (limit(|| RungeKutta::new(Tableau::classical()), 0.0), 8f64.sqrt()),
            (limit(SymplecticEuler::default, 0.75), 2.0 * (1.25 - 0.75)),
            (limit(|| RungeKutta::new(Tableau::forward_euler()), 0.1), 0.2),
            (limit(|| newmark(1.0 / 6.0), 0.0), 12f64.sqrt()),
        ];
        for (found, expected) in finite {
            assert!(
                matches!(found, StabilityLimit::At(found) if (found - expected).abs() < 1e-9),
                "{found:?} against {expected}"
            );
        }
        assert_eq!(limit(|| RungeKutta::new(Tableau::forward_euler()), 0.0), StabilityLimit::Zero);
        assert_eq!(limit(|| RungeKutta::new(Tableau::explicit_midpoint()), 0.0), StabilityLimit::Zero);
        assert_eq!(limit(Bdf2::default, 0.0), StabilityLimit::Unlimited);
        assert_eq!(limit(|| newmark(0.25), 0.0), StabilityLimit::Unlimited);
        assert_eq!(limit(|| RungeKutta::new(Tableau::implicit_midpoint()), 0.0), StabilityLimit::Unlimited);
        assert_eq!(limit(|| ImplicitEuler::Converged, 0.0), StabilityLimit::Unlimited);
        assert_eq!(limit(|| ImplicitEuler::Linearized, 0.3), StabilityLimit::Unlimited);
    }
}
