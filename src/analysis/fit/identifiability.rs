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

#[derive(Debug, PartialEq)]
pub enum Doubt {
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
    pub doubts: Vec<Doubt>,
}

impl Identifiability {
    pub fn new(parameters: &[FitParameter], jacobian: &DMatrix<f64>, loss: f64) -> Self {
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
        let noise = (loss / rows.saturating_sub(count) as f64).sqrt();
        let error = |place: usize| {
            if is_seen(place) && own_fraction(place) > 1e-5 && rows > count {
                noise / (effects[place] * own_fraction(place))
            } else {
                f64::INFINITY
            }
        };
        let errors: Vec<f64> = (0..count).map(error).collect();
        let mut doubts = Vec::new();
        let mut unseen = Vec::new();
        let mut loose = Vec::new();
        let mut is_named = vec![false; count];
        for place in 0..count {
            let is_loose = parameters[place].scale != ParameterScale::Linear && errors[place] > MOST_ERROR;
            let tie =
                |other: usize| (inflation[(place, other)] * own_fraction(place) * own_fraction(other)).abs();
            let closest = (0..count).filter(|&other| other != place).map(tie).fold(0.0, f64::max);
            if !is_seen(place) {
                unseen.push(place);
            } else if is_named[place] {
                continue;
            } else if own_fraction(place) < LEAST_OWN_FRACTION || (is_loose && closest > TIED) {
                let tied: Vec<usize> = (0..count).filter(|&other| tie(other) >= closest.min(TIED)).collect();
                for &other in &tied {
                    is_named[other] = true;
                }
                doubts.push(Doubt::Confounded(tied));
            } else if is_loose {
                loose.push(place);
            }
        }
        if !unseen.is_empty() {
            doubts.push(Doubt::Unseen(unseen));
        }
        if !loose.is_empty() {
            doubts.push(Doubt::Loose(loose));
        }
        Self { errors, doubts }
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
        let Identifiability { errors, doubts } = Identifiability::new(&parameters, &jacobian, 4e-4);
        assert_eq!(doubts, [Doubt::Confounded(vec![0, 2]), Doubt::Unseen(vec![3])]);
        assert!((errors[1] / (0.01 / 8_f64.sqrt()) - 1.0).abs() < 1e-9 && errors[0].is_infinite());
    }
}
