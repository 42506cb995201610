//! How well the data determine each parameter, from the derivatives of the misses at the fit.

use super::{Parameter, Scale};
use nalgebra::{DMatrix, DVector};

/// A parameter is not seen if a unit of its variable changes the misses by less than this.
const LEAST_EFFECT: f64 = 1e-7;

/// It is not told from the others if they can mimic all but this share of its effect.
const LEAST_OWN_SHARE: f64 = 3e-3;

/// The same goes where the noise leaves its logarithm this uncertain.
const MOST_ERROR: f64 = 0.3;

/// Two estimates that are correlated by this much trade off against each other.
const TIED: f64 = 0.7;

#[derive(Debug, PartialEq)]
pub enum Doubt {
    Unseen(Vec<usize>),
    Loose(Vec<usize>),
    /// Some parameters that can make up for one another.
    Confounded(Vec<usize>),
}

pub struct Resolution {
    /// The standard error of each variable, if the misses are independent noise of one size. It may be infinite.
    pub errors: Vec<f64>,
    pub doubts: Vec<Doubt>,
}

impl Resolution {
    pub fn new(parameters: &[Parameter], jacobian: &DMatrix<f64>, loss: f64) -> Self {
        let (rows, count) = jacobian.shape();
        let effects = DVector::from_iterator(count, jacobian.column_iter().map(|column| column.norm()));
        let is_seen = |place: usize| effects[place] > LEAST_EFFECT;
        let inverses = DMatrix::from_diagonal(&DVector::from_fn(count, |place, _| {
            if is_seen(place) { effects[place].recip() } else { 0.0 }
        }));
        let overlaps =
            &inverses * jacobian.tr_mul(jacobian) * &inverses + DMatrix::identity(count, count) * 1e-11;
        let inflation = overlaps
            .cholesky()
            .map_or_else(|| DMatrix::repeat(count, count, f64::MAX), |factor| factor.inverse());
        let own_share = |place: usize| inflation[(place, place)].sqrt().recip();
        let noise = (loss / rows.saturating_sub(count) as f64).sqrt();
        let error = |place: usize| {
            if is_seen(place) && own_share(place) > 1e-5 && rows > count {
                noise / (effects[place] * own_share(place))
            } else {
                f64::INFINITY
            }
        };
        let errors: Vec<f64> = (0..count).map(error).collect();
        let (mut doubts, mut unseen, mut loose, mut is_named) =
            (Vec::new(), Vec::new(), Vec::new(), vec![false; count]);
        for place in 0..count {
            let is_loose = parameters[place].scale != Scale::Linear && errors[place] > MOST_ERROR;
            let tie = |other: usize| (inflation[(place, other)] * own_share(place) * own_share(other)).abs();
            let closest = (0..count).filter(|&other| other != place).map(tie).fold(0.0, f64::max);
            if !is_seen(place) {
                unseen.push(place);
            } else if is_named[place] {
                continue;
            } else if own_share(place) < LEAST_OWN_SHARE || (is_loose && closest > TIED) {
                let tied: Vec<usize> = (0..count).filter(|&other| tie(other) >= closest.min(TIED)).collect();
                tied.iter().for_each(|&other| is_named[other] = true);
                doubts.push(Doubt::Confounded(tied));
            } else if is_loose {
                loose.push(place);
            }
        }
        doubts.extend((!unseen.is_empty()).then_some(Doubt::Unseen(unseen)));
        doubts.extend((!loose.is_empty()).then_some(Doubt::Loose(loose)));
        Self { errors, doubts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parallel_columns_are_confounded_and_an_empty_one_is_unseen() {
        let parameters: Vec<_> =
            (0..4).map(|_| Parameter { key: String::new(), initial: 1.0, scale: Scale::Log }).collect();
        let jacobian = DMatrix::from_fn(8, 4, |row, column| {
            [1.0, if row % 2 == 0 { 1.0 } else { -1.0 }, -2.0, 0.0][column]
        });
        let Resolution { errors, doubts } = Resolution::new(&parameters, &jacobian, 4e-4);
        assert_eq!(doubts, [Doubt::Confounded(vec![0, 2]), Doubt::Unseen(vec![3])]);
        assert!((errors[1] / (0.01 / 8_f64.sqrt()) - 1.0).abs() < 1e-9 && errors[0].is_infinite());
    }
}
