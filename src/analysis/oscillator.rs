//! What an integrator does to a linear oscillator, measured by stepping one.

use crate::bodies::forces::Springs;
use crate::bodies::measures::Bond;
use crate::integrate::{Integrator, System};
use crate::math::Vec3;
use crate::model::{Loads, Mass, Model, Nodes, Pin, Ramp, State, Term};
use crate::solver::{LinearMethod, Settings};
use faer::{Mat, c64};
use std::sync::Arc;

/// A spring so long that no amplitude turns it over, which keeps it exactly linear.
const LENGTH: f64 = 1e100;

/// The problem is linear, so a solve that needs more iterations than this has an indefinite matrix.
const SETTINGS: Settings = Settings {
    linear: LinearMethod::Cholesky,
    added_solver: None,
    constant_factor: None,
    tolerance: 1e-12,
    max_iterations: 12,
};

pub type IntegratorFactory<'a> = dyn Fn() -> Box<dyn Integrator> + 'a;

/// ü + `damping` u̇ + `stiffness` u = 0.
#[derive(Clone, Copy)]
pub struct Oscillator {
    pub stiffness: f64,
    pub damping: f64,
}

/// The eigenvalues of the map that one step makes of the displacement, the velocity and the memory.
pub struct Amplification(Vec<c64>);

impl Amplification {
    /// The amplification of a vibration with this ω h. One of ω and h is 1, whichever keeps the entries of the map near 1.
    pub fn of(new: &IntegratorFactory, omega_dt: f64, damping_ratio: f64) -> Option<Self> {
        let omega = omega_dt.max(1.0);
        let oscillator = Oscillator { stiffness: omega * omega, damping: 2.0 * damping_ratio * omega };
        Self::of_each(new, &[oscillator], omega_dt.min(1.0)).pop()?
    }

    /// One for each oscillator, or `None` where the step fails.
    pub fn of_each(new: &IntegratorFactory, oscillators: &[Oscillator], dt: f64) -> Vec<Option<Self>> {
        match (step_matrices(new, oscillators, dt), oscillators.len()) {
            (Some(matrices), _) => matrices.iter().map(Self::of_matrix).collect(),
            (None, 1) => vec![None],
            (None, count) => {
                oscillators.chunks(count.div_ceil(2)).flat_map(|half| Self::of_each(new, half, dt)).collect()
            }
        }
    }

    fn of_matrix(matrix: &Mat<f64>) -> Option<Self> {
        if !matrix.is_all_finite() {
            return None;
        }
        if matrix.nrows() > 2 {
            return matrix.eigenvalues().ok().map(Self);
        }
        let [a, b, c, d] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|entry| matrix[entry]);
        let (mean, discriminant) = (0.5 * (a + d), 0.25 * (a - d) * (a - d) + b * c);
        let root = discriminant.abs().sqrt();
        let offset = if discriminant < 0.0 { c64::new(0.0, root) } else { c64::new(root, 0.0) };
        Some(Self(vec![mean + offset, mean - offset]))
    }

    pub fn spectral_radius(&self) -> f64 {
        self.0.iter().map(|root| root.re.hypot(root.im)).fold(0.0, f64::max)
    }

    /// The modulus and the angle of the largest eigenvalue that oscillates, if any does.
    pub fn vibration(&self) -> Option<[f64; 2]> {
        let polar = self
            .0
            .iter()
            .filter(|root| root.im > 0.0)
            .map(|root| [root.re.hypot(root.im), root.im.atan2(root.re)]);
        polar.max_by(|a, b| a[0].total_cmp(&b[0]))
    }

    /// How far round-off can move the spectral radius, for a vibration with this |λ| h.
    pub fn uncertainty(&self, lambda_dt: f64) -> f64 {
        (1.0 + lambda_dt).powi(3) * if self.0.len() > 2 { 1e-12 } else { 64.0 * f64::EPSILON }
    }
}

/// The amplification matrices, column by column, from a step on each unit state. All the oscillators are stepped at once.
fn step_matrices(new: &IntegratorFactory, oscillators: &[Oscillator], dt: f64) -> Option<Vec<Mat<f64>>> {
    let (model, mut integrator) = (Oscillator::model(oscillators, LENGTH).into(), new());
    let mut system = System::new(&model, &SETTINGS, false);
    let (mut rest, mut to) = (State::at_rest(model.dofs()), State::default());
    system.step(&mut *integrator, &rest, &mut to, (dt, dt)).ok()?;
    rest.memory = vec![rest.velocity.clone(); to.memory.len()];
    rest.last_dt = dt;
    let size = 2 + rest.memory.len();
    let mut matrices = vec![Mat::zeros(size, size); oscillators.len()];
    // Each oscillator has an anchor and a bob, and the bob moves along x.
    let bobs = || (3..model.dofs()).step_by(6);
    for column in 0..size {
        let mut from = rest.clone();
        let unit = components(&mut from).nth(column)?;
        for bob in bobs() {
            unit[bob] = 1.0;
        }
        system.step(&mut *integrator, &from, &mut to, (dt, dt)).ok()?;
        for (row, values) in components(&mut to).take(size).enumerate() {
            for (matrix, bob) in matrices.iter_mut().zip(bobs()) {
                matrix[(row, column)] = values[bob];
            }
        }
    }
    Some(matrices)
}

fn components(state: &mut State) -> impl Iterator<Item = &mut Vec<f64>> {
    [&mut state.displacement, &mut state.velocity].into_iter().chain(&mut state.memory)
}

impl Oscillator {
    /// A network that holds each of `oscillators`, apart from the others, on springs of this `length`.
    pub fn model(oscillators: &[Self], length: f64) -> Model {
        let count = 2 * oscillators.len();
        let nodes = Nodes::of_points(vec![Vec3::zeros(); count], vec![1.0; count]);
        let bond = |(anchor, &Oscillator { stiffness, damping })| {
            Bond::new([anchor, anchor + 1], Vec3::x() * length, stiffness, damping)
        };
        let springs =
            Springs::new("oscillator", 0..count, (0..).step_by(2).zip(oscillators).map(bond).collect());
        let terms = [springs.damping("oscillator.damping".to_owned()), Some(springs)].into_iter().flatten();
        let mass = Mass::diagonal(&vec![1.0; count]);
        let loads = Loads::gravity(&mass.weights(Vec3::zeros()), Ramp::Constant);
        let pin = Pin::fixed((0..3 * count).filter(|dof| dof % 6 != 3).collect());
        Model::new(nodes, mass, terms.map(|term| Arc::new(term) as Arc<dyn Term>).collect(), loads, vec![pin])
    }
}
