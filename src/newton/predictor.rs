//! The first guess at a stage's solution, from those of the stages before it.

use crate::math::dense;

pub struct Predictor {
    /// The latest shifts, newest first.
    shifts: [Vec<f64>; 3],
    /// The next shift is guessed as this combination of the two latest.
    coefficients: [f64; 2],
    /// The elastic energy of the latest solution.
    pub energy: f64,
}

impl Predictor {
    pub fn new(size: usize) -> Self {
        Self { shifts: std::array::from_fn(|_| vec![0.0; size]), coefficients: [0.0; 2], energy: 0.0 }
    }

    /// Fits the two-term recurrence that would best have predicted `shift`. It is exact for one
    /// damped vibration, whether the step resolves that vibration or not.
    pub fn record(&mut self, shift: &[f64], mass: &[f64], energy: f64) {
        self.energy = energy;
        self.shifts.rotate_right(1);
        self.shifts[0].copy_from_slice(shift);
        let inner = |i: usize, j: usize| {
            dense::sum_of([&self.shifts[i], &self.shifts[j], mass], |[a, b, mass]| a * b * mass)
        };
        let ridge = 1e-8 * inner(1, 1);
        let normal = nalgebra::Matrix2::new(inner(1, 1), inner(1, 2), inner(1, 2), inner(2, 2) + ridge);
        let fitted =
            normal.cholesky().map(|factor| factor.solve(&nalgebra::Vector2::new(inner(0, 1), inner(0, 2))));
        // Outside this triangle the recurrence grows.
        self.coefficients = fitted.map_or([0.0; 2], |fitted| {
            let second = fitted[1].clamp(-1.0, 1.0);
            [fitted[0].clamp(second - 1.0, 1.0 - second), second]
        });
    }

    pub fn guess(&self, shift: &mut [f64]) {
        let [first, second] = self.coefficients;
        dense::assign(shift, [&self.shifts[0], &self.shifts[1]], |[latest, earlier]| {
            first * latest + second * earlier
        });
    }
}
