//! Levenberg-Marquardt for small, dense least squares within bounds: the least ‖r(x)‖².
//!
//! A step solves (JᵀJ + μ d I) δ = −Jᵀr, where d is the largest diagonal entry of JᵀJ. The damping μ follows Nielsen's
//! rule. It leaves at its first guess whatever the residuals do not determine.

use nalgebra::{DMatrix, DVector};

const FIRST_DAMPING: f64 = 1e-4;

/// A [`StepReview::Negligible`] step is proposed again with less damping, down to this μ.
const LEAST_RETRIED_DAMPING: f64 = 1e-10;

/// The factor on μ after a step that is [`StepReview::TooLong`].
const SHORTENING: f64 = 1.5;

/// A least-squares problem, which keeps its own current point and says when to stop.
pub trait LeastSquares {
    /// The model at the current point. `None` ends the search.
    fn linearize(&mut self) -> Option<GaussNewtonModel>;

    /// Judges a `step` before any work is spent on it.
    fn review(&mut self, model: &GaussNewtonModel, step: &DVector<f64>) -> StepReview;

    /// Moves by `step` if that lowers ‖r‖², and returns the decrease.
    fn try_step(&mut self, step: &DVector<f64>) -> Option<f64>;
}

pub enum StepReview {
    /// Try it. The model predicts this decrease of ‖r‖².
    Try(f64),
    TooLong,
    /// It would gain too little. That ends the search, unless less damping shows the gain of a weak variable.
    Negligible,
    Stop,
}

/// The model ‖r + J δ‖² about one point.
pub struct GaussNewtonModel {
    /// JᵀJ and Jᵀr: half the model's Hessian, and half its gradient.
    hessian: DMatrix<f64>,
    gradient: DVector<f64>,
    /// The least and the most δ of each variable.
    pub step_bounds: Vec<[f64; 2]>,
    /// A floor on μ, for a J that may lack full rank.
    pub least_damping: f64,
}

impl GaussNewtonModel {
    /// A model with no bounds.
    pub fn new(jacobian: &DMatrix<f64>, residuals: &DVector<f64>) -> Self {
        Self {
            hessian: jacobian.tr_mul(jacobian),
            gradient: jacobian.tr_mul(residuals),
            step_bounds: vec![[f64::NEG_INFINITY, f64::INFINITY]; jacobian.ncols()],
            least_damping: 0.0,
        }
    }

    /// ‖r‖² − ‖r + J δ‖², without the cancellation of that form.
    pub fn predicted_decrease(&self, step: &DVector<f64>) -> f64 {
        step.dot(&(-2.0 * &self.gradient - &self.hessian * step))
    }

    /// The damped step, by an active set: a variable that would leave its bounds stops there, and the others are
    /// solved for again.
    fn step(&self, damping: f64) -> Option<DVector<f64>> {
        let Self { hessian, gradient, step_bounds: bounds, least_damping } = self;
        let count = gradient.len();
        let shift = damping.max(*least_damping) * hessian.diagonal().max();
        let matrix = hessian + DMatrix::from_diagonal_element(count, count, shift);
        let is_active = |index: usize| bounds[index][usize::from(gradient[index] < 0.0)] == 0.0;
        let mut free: Vec<usize> = (0..count).filter(|&index| !is_active(index)).collect();
        let mut step = DVector::zeros(count);
        while !free.is_empty() {
            let rhs = -(gradient + &matrix * &step).select_rows(&free);
            let solved = matrix.select_rows(&free).select_columns(&free).cholesky()?.solve(&rhs);
            let allowed = |place: usize| solved[place].clamp(bounds[free[place]][0], bounds[free[place]][1]);
            let fraction = |place: usize| allowed(place) / solved[place];
            let cut = (0..free.len()).filter(|&place| allowed(place) != solved[place]);
            let Some(first) = cut.min_by(|&a, &b| fraction(a).total_cmp(&fraction(b))) else {
                for (&index, &solved) in free.iter().zip(&solved) {
                    step[index] = solved;
                }
                break;
            };
            step[free[first]] = allowed(first);
            free.remove(first);
        }
        step.iter().all(|step| step.is_finite()).then_some(step)
    }
}

/// μ, by Nielsen's rule.
struct NielsenDamping {
    mu: f64,
    /// The factor on μ at the next rejection.
    growth: f64,
}

impl NielsenDamping {
    fn new(mu: f64) -> Self {
        Self { mu, growth: 2.0 }
    }

    /// The gain ratio ρ is a step's actual decrease over its predicted one.
    fn accept(&mut self, gain_ratio: f64) {
        *self = Self::new(self.mu * (1.0 - (2.0 * gain_ratio - 1.0).powi(3)).clamp(0.1, 2.0));
    }

    fn reject(&mut self) {
        self.mu *= self.growth;
        self.growth *= 2.0;
    }
}

/// Moves `problem` downhill until it says to stop, or no step can be solved for.
pub fn levenberg_marquardt(problem: &mut dyn LeastSquares) {
    let mut damping = NielsenDamping::new(FIRST_DAMPING);
    while let Some(model) = problem.linearize() {
        let mut has_raised_damping = false;
        loop {
            let Some(step) = model.step(damping.mu) else { return };
            match problem.review(&model, &step) {
                StepReview::Negligible if !has_raised_damping && damping.mu > LEAST_RETRIED_DAMPING => {
                    damping.accept(1.0);
                    continue;
                }
                StepReview::Negligible | StepReview::Stop => return,
                StepReview::TooLong => damping.mu *= SHORTENING,
                StepReview::Try(predicted) => match problem.try_step(&step) {
                    Some(decrease) => break damping.accept(decrease / predicted),
                    None => damping.reject(),
                },
            }
            has_raised_damping = true;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rosenbrock's valley, r = (10 (y − x²), 1 − x), with x at most `most`.
    struct Valley {
        point: DVector<f64>,
        most: f64,
        evaluations: usize,
    }

    fn residuals(point: &DVector<f64>) -> DVector<f64> {
        DVector::from_vec(vec![10.0 * (point[1] - point[0] * point[0]), 1.0 - point[0]])
    }

    impl LeastSquares for Valley {
        fn linearize(&mut self) -> Option<GaussNewtonModel> {
            let jacobian = DMatrix::from_row_slice(2, 2, &[-20.0 * self.point[0], 10.0, -1.0, 0.0]);
            let mut model = GaussNewtonModel::new(&jacobian, &residuals(&self.point));
            model.step_bounds[0][1] = self.most - self.point[0];
            Some(model)
        }

        fn review(&mut self, model: &GaussNewtonModel, step: &DVector<f64>) -> StepReview {
            let predicted = model.predicted_decrease(step);
            if predicted.abs() > 1e-15 { StepReview::Try(predicted) } else { StepReview::Negligible }
        }

        fn try_step(&mut self, step: &DVector<f64>) -> Option<f64> {
            self.evaluations += 1;
            let moved = &self.point + step;
            let decrease = residuals(&self.point).norm_squared() - residuals(&moved).norm_squared();
            if decrease <= 0.0 {
                return None;
            }
            self.point = moved;
            Some(decrease)
        }
    }

    #[test]
    fn it_finds_the_bottom_of_a_valley_or_stops_at_a_bound() {
        for (most, expected) in [(f64::INFINITY, [1.0, 1.0]), (0.5, [0.5, 0.25])] {
            let mut valley = Valley { point: DVector::from_vec(vec![-1.2, 1.0]), most, evaluations: 0 };
            levenberg_marquardt(&mut valley);
            assert!((&valley.point - DVector::from_row_slice(&expected)).norm() < 1e-6, "{}", valley.point);
            assert!(valley.evaluations < 50, "{}", valley.evaluations);
        }
    }
}
