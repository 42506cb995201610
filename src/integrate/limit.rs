//! Linear stability theory for any one-step integrator, from its steps on a damped oscillator.

use super::{Integrator, System};
use crate::math::{Mat3, Vec3, dense};
use crate::model::{Jacobian, Kinematics, Model, Nodes, State, Structure, Term};
use crate::newton::{LinearMethod, Settings};
use crate::sparse::BlockMatrix;
use std::sync::Arc;

/// The largest ω h at which a vibration does not grow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// It grows at every step.
    Zero,
    At(f64),
    Unlimited,
}

/// The limit for a vibration with `damping_ratio`, whose amplitude may grow by the factor `growth` a step.
pub fn stability_limit(
    new_integrator: &dyn Fn() -> Box<dyn Integrator>,
    damping_ratio: f64,
    growth: f64,
) -> Limit {
    let model = oscillator(damping_ratio);
    let is_stable = |dt: f64| {
        let Some([[a, b], [c, d]]) = amplification(&model, new_integrator, dt) else { return false };
        // Jury's conditions for both eigenvalues to lie within the radius `growth`.
        let (trace, determinant) = ((a + d) / growth, (a * d - b * c) / (growth * growth));
        let slack = 8.0 * f64::EPSILON;
        determinant.abs() <= 1.0 + slack && trace.abs() <= 1.0 + determinant + slack
    };
    // Any smaller, and the explicit midpoint rule's growth of (ω h)⁴/8 would be lost in round-off.
    let smallest = if growth == 1.0 { 1e-3 } else { (growth - 1.0).min(1e-3) } / (1.0 + damping_ratio);
    let mut steps = std::iter::successors(Some(smallest), |dt| Some(dt * 1.5)).take_while(|&dt| dt < 1e3);
    match steps.find(|&dt| !is_stable(dt)) {
        None => Limit::Unlimited,
        Some(dt) if dt == smallest => Limit::Zero,
        Some(dt) => Limit::At(
            (0..50).fold([dt / 1.5, dt], |[low, high], _| {
                let middle = 0.5 * (low + high);
                if is_stable(middle) { [middle, high] } else { [low, middle] }
            })[0],
        ),
    }
}

/// What one step makes of a unit displacement, and of a unit velocity.
fn amplification(
    model: &Model,
    new_integrator: &dyn Fn() -> Box<dyn Integrator>,
    dt: f64,
) -> Option<[[f64; 2]; 2]> {
    let from = State { time: 0.0, displacement: vec![1.0, 0.0, 0.0], velocity: vec![0.0, 1.0, 0.0] };
    let mut to = State { time: dt, ..from.clone() };
    let mut system =
        System::new(model, Settings { linear: LinearMethod::Cholesky, ..Settings::default() }, false);
    new_integrator().step(&mut system, &from, &mut to, dt).ok()?;
    Some([0, 1].map(|axis| [to.displacement[axis], to.velocity[axis]]))
}

/// A unit mass with ω = 1 along each axis.
fn oscillator(damping_ratio: f64) -> Model {
    let nodes = Nodes { rest: vec![Vec3::zeros()], masses: vec![1.0], clearances: vec![1.0] };
    Model::new(
        nodes,
        Vec3::zeros(),
        vec![Arc::new(Tether::Spring), Arc::new(Tether::Dashpot(2.0 * damping_ratio))],
        Vec::new(),
    )
}

/// A linear force that ties one node to its rest position.
enum Tether {
    Spring,
    Dashpot(f64),
}

impl Tether {
    fn coefficient(&self, jacobian: Jacobian) -> f64 {
        match self {
            Self::Spring => jacobian.stiffness,
            Self::Dashpot(damping) => jacobian.damping * damping,
        }
    }
}

impl Term for Tether {
    fn name(&self) -> &str {
        "tether"
    }

    fn is_dissipative(&self) -> bool {
        matches!(self, Self::Dashpot(_))
    }

    fn add_forces(&self, at: Kinematics, forces: &mut [f64]) -> f64 {
        let (coefficient, x) = match self {
            Self::Spring => (1.0, at.displacement),
            Self::Dashpot(damping) => (*damping, at.velocity),
        };
        dense::add_scaled(forces, -coefficient, x);
        0.5 * coefficient * dense::dot(x, x)
    }

    fn work_against(&self, from: Kinematics, to: Kinematics) -> f64 {
        let ends = [from.velocity, to.velocity, from.displacement, to.displacement];
        0.5 * self.coefficient(Jacobian::DAMPING)
            * dense::sum_of(ends, |[v0, v1, u0, u1]| (v0 + v1) * (u1 - u0))
    }

    fn add_jacobian(&self, _: Kinematics, jacobian: Jacobian, _: Structure, matrix: &mut BlockMatrix) {
        matrix.columns_mut().add(0, 0, &Mat3::IDENTITY.scaled(self.coefficient(jacobian)));
    }

    fn add_product(&self, _: Kinematics, jacobian: Jacobian, direction: &[f64], out: &mut [f64]) {
        dense::add_scaled(out, self.coefficient(jacobian), direction);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::integrate::{ImplicitEuler, RungeKutta, SymplecticEuler, Verlet};

    fn limit<I: Integrator + 'static>(new: fn() -> I, damping_ratio: f64) -> Limit {
        stability_limit(&|| Box::new(new()), damping_ratio, 1.0)
    }

    #[test]
    fn limits_match_their_closed_forms() {
        let finite = [
            (limit(Verlet::default, 0.0), 2.0),
            (limit(SymplecticEuler::default, 0.0), 2.0),
            (limit(RungeKutta::classical, 0.0), 8f64.sqrt()),
            (limit(SymplecticEuler::default, 0.75), 2.0 * (1.25 - 0.75)),
            (limit(RungeKutta::forward_euler, 0.1), 0.2),
        ];
        for (found, expected) in finite {
            assert!(
                matches!(found, Limit::At(found) if (found - expected).abs() < 1e-9),
                "{found:?} against {expected}"
            );
        }
        assert_eq!(limit(RungeKutta::forward_euler, 0.0), Limit::Zero);
        assert_eq!(limit(RungeKutta::midpoint, 0.0), Limit::Zero);
        assert_eq!(limit(|| ImplicitEuler::Converged, 0.0), Limit::Unlimited);
        assert_eq!(limit(|| ImplicitEuler::Linearized, 0.3), Limit::Unlimited);
    }
}
