//! How well the data determine each parameter, from the derivatives of the residuals at the fit.

use super::{FitParameter, ParameterScale};
use nalgebra::{DMatrix, DVector};

/// A parameter is not seen if a unit of its variable changes the residuals by less than this.
const LEAST_EFFECT: f64 = 1e-7;

/// A parameter is not told from the others if they can mimic all but this fraction of its effect.
const LEAST_OWN_FRACTION: f64 = 3e-3;

/// The same goes where the noise leaves its logarithm this uncertain.
const MOST_ERROR: f64 = 0.3;

/// Two estimates that are correlated by this much trade off against each other.
const TIED: f64 = 0.7;

/// A variable on a log scale has run off once it has changed by this much, which is a factor of 100.
const RUN_OFF: f64 = 4.6;

/// It would go on if a Gauss-Newton step would change it by this much more. A step of −1 takes its value to zero.
const ONWARD: f64 = 0.5;

#[derive(Debug, PartialEq)]
pub enum Doubt {
    /// Parameters that the search has taken towards zero, which a log scale never reaches.
    Vanishing(Vec<usize>),
    /// Parameters that it has taken towards infinity.
    Unbounded(Vec<usize>),
    /// Parameters that leave the residuals as they are.
    Unseen(Vec<usize>),
    /// Parameters whose effect is lost in the noise.
    Loose(Vec<usize>),
    /// Some parameters that can make up for one another.
    Confounded(Vec<usize>),
}

pub struct Identifiability {
    /// The standard error of each variable, if the residuals are independent noise of one size. It may be infinite.
    pub errors: Vec<f64>,
    /// How far each variable can be moved by a change of the residuals whose norm is 1. It may be infinite.
    pub leverages: Vec<f64>,
    pub doubts: Vec<Doubt>,
    /// (JᵀJ)⁻¹, over the variables that are seen.
    inverse_hessian: DMatrix<f64>,
}

impl Identifiability {
    /// The search has ended at these `variables`, with these `residuals`.
    pub fn new(
        parameters: &[FitParameter],
        variables: &[f64],
        jacobian: &DMatrix<f64>,
        residuals: &[f64],
    ) -> Self {
        let residuals = DVector::from_column_slice(residuals);
        let (rows, count) = jacobian.shape();
        let effects = DVector::from_iterator(count, jacobian.column_iter().map(|column| column.norm()));
        let is_seen = |place: usize| effects[place] > LEAST_EFFECT;
        let inverses = DMatrix::from_diagonal(&DVector::from_fn(count, |place, _| {
            if is_seen(place) { effects[place].recip() } else { 0.0 }
        }));
        let overlaps =
            &inverses * jacobian.tr_mul(jacobian) * &inverses + DMatrix::identity(count, count) * 1e-11;
        // Its diagonal holds the variance inflation factors.
        let inflation = overlaps
            .cholesky()
            .map_or_else(|| DMatrix::repeat(count, count, f64::MAX), |factor| factor.inverse());
        let own_fraction = |place: usize| inflation[(place, place)].sqrt().recip();
        let noise = (residuals.norm_squared() / rows.saturating_sub(count) as f64).sqrt();
        let leverage = |place: usize| {
            let is_determined = is_seen(place) && own_fraction(place) > 1e-5;
            if is_determined { (effects[place] * own_fraction(place)).recip() } else { f64::INFINITY }
        };
        let leverages: Vec<f64> = (0..count).map(leverage).collect();
        let error = |leverage: &f64| {
            if leverage.is_finite() && rows > count { noise * leverage } else { f64::INFINITY }
        };
        let errors: Vec<f64> = leverages.iter().map(error).collect();
        let inverse_hessian = &inverses * &inflation * &inverses;
        let newton_step = -(&inverse_hessian * jacobian.tr_mul(&residuals));
        let mut doubts = Vec::new();
        let (mut vanishing, mut unbounded) = (Vec::new(), Vec::new());
        let mut unseen = Vec::new();
        let mut loose = Vec::new();
        let mut is_named = vec![false; count];
        for place in 0..count {
            let is_loose = parameters[place].scale != ParameterScale::Linear && errors[place] > MOST_ERROR;
            let tie =
                |other: usize| (inflation[(place, other)] * own_fraction(place) * own_fraction(other)).abs();
            let closest = (0..count).filter(|&other| other != place).map(tie).fold(0.0, f64::max);
            let variable = variables[place];
            let is_confounded = is_seen(place) && own_fraction(place) < LEAST_OWN_FRACTION;
            let has_run_off = parameters[place].scale == ParameterScale::Log
                && variable.abs() > RUN_OFF
                && !is_confounded
                && (is_loose || newton_step[place] * variable.signum() > ONWARD);
            if has_run_off && variable < 0.0 {
                vanishing.push(place);
            } else if has_run_off {
                unbounded.push(place);
            } else if !is_seen(place) {
                unseen.push(place);
            } else if is_named[place] {
                continue;
            } else if is_confounded || (is_loose && closest > TIED) {
                let tied: Vec<usize> = (0..count).filter(|&other| tie(other) >= closest.min(TIED)).collect();
                for &other in &tied {
                    is_named[other] = true;
                }
                doubts.push(Doubt::Confounded(tied));
            } else if is_loose {
                loose.push(place);
            }
        }
        if !vanishing.is_empty() {
            doubts.push(Doubt::Vanishing(vanishing));
        }
        if !unbounded.is_empty() {
            doubts.push(Doubt::Unbounded(unbounded));
        }
        if !unseen.is_empty() {
            doubts.push(Doubt::Unseen(unseen));
        }
        if !loose.is_empty() {
            doubts.push(Doubt::Loose(loose));
        }
        Self { errors, leverages, doubts, inverse_hessian }
    }

    /// The change of the variables that best cancels this `change` of the residuals.
    pub fn gauss_newton_step(&self, jacobian: &DMatrix<f64>, change: &DVector<f64>) -> DVector<f64> {
        -(&self.inverse_hessian * jacobian.tr_mul(change))
    }

    /// Whether the search has taken a parameter towards zero or infinity.
    pub fn has_run_off(&self, place: usize) -> bool {
        self.doubts.iter().any(
            |doubt| matches!(doubt, Doubt::Vanishing(places) | Doubt::Unbounded(places) if places.contains(&place)),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_columns_are_confounded_and_an_empty_one_is_unseen() {
        let parameters: Vec<_> = (0..4)
            .map(|_| FitParameter { key: String::new(), initial: 1.0, scale: ParameterScale::Log })
            .collect();
        let jacobian = DMatrix::from_fn(8, 4, |row, column| {
            [1.0, if row % 2 == 0 { 1.0 } else { -1.0 }, -2.0, 0.0][column]
        });
        let Identifiability { errors, doubts, .. } =
            Identifiability::new(&parameters, &[0.0; 4], &jacobian, &[5e-5_f64.sqrt(); 8]);
        assert_eq!(doubts, [Doubt::Confounded(vec![0, 2]), Doubt::Unseen(vec![3])]);
        assert!((errors[1] / (0.01 / 8_f64.sqrt()) - 1.0).abs() < 1e-9 && errors[0].is_infinite());
    }
}
