use super::*;
use crate::math::Random;

const MODULI: Moduli = Moduli { lambda: 3.0, mu: 2.0 };
const STRETCHES: [f64; 3] = [1.3, 0.9, 0.7];

/// Checks a material against its energy in principal stretches, under seeded rotations.
fn matches_closed_form<M: Material>(material: M, lambda: f64, expected: f64) {
    assert_eq!(Moduli::measure(&material), Moduli { lambda, mu: MODULI.mu });
    let mut random = Random::new(7);
    for _ in 0..20 {
        let axes = random.rotation();
        let turn = if M::SMALL_STRAIN { Mat3::IDENTITY } else { random.rotation() };
        let stretch = axes * Mat3::from_fn(|i, j| if i == j { STRETCHES[i] } else { 0.0 }) * axes.transpose();
        let deformation = Deformation::new(turn * stretch - Mat3::IDENTITY);
        let (energy, stress) = material.energy_and_stress(&deformation);
        assert!((energy - expected).abs() < 1e-13, "{energy} against {expected}");
        assert!((stress - stress_from_energy(&material, &deformation).1).norm_squared() < 1e-24);
    }
    let tiny = Mat3([[1.0, 2.0, 0.0], [2.0, -3.0, 1.0], [0.0, 1.0, 0.5]]).scaled(1e-10);
    let (_, hookean) = Moduli { lambda, mu: MODULI.mu }.hooke(tiny);
    let error = material.energy_and_stress(&Deformation::new(tiny)).1 - hookean;
    assert!(error.norm_squared() < 1e-10 * hookean.norm_squared());
}

#[test]
fn energies_and_stresses_follow_their_formulas() {
    let Moduli { lambda, mu } = MODULI;
    let hooke = |strains: [f64; 3], lambda: f64| {
        mu * strains.iter().map(|e| e * e).sum::<f64>() + 0.5 * lambda * strains.iter().sum::<f64>().powi(2)
    };
    let (small, green) = (STRETCHES.map(|s| s - 1.0), STRETCHES.map(|s| 0.5 * (s * s - 1.0)));
    let (shear, j) = (mu * green.iter().sum::<f64>(), STRETCHES.iter().product::<f64>());
    matches_closed_form(Linear(MODULI), lambda, hooke(small, lambda));
    matches_closed_form(Corotated(MODULI), lambda, hooke(small, lambda));
    matches_closed_form(Arap(MODULI), 0.0, hooke(small, 0.0));
    matches_closed_form(StVenantKirchhoff(MODULI), lambda, hooke(green, lambda));
    matches_closed_form(NeoHookean(MODULI), lambda, shear - mu * j.ln() + 0.5 * lambda * j.ln().powi(2));
    matches_closed_form(
        StableNeoHookean(MODULI),
        lambda,
        shear - mu * (j - 1.0) + 0.5 * (lambda + mu) * (j - 1.0).powi(2),
    );
}
