//! Two tanh layers of 16 units, on a register's worth of examples at a time.
//!
//! It uses only +, × and ÷, so a model gives the same bits on every processor.

use crate::math::Random;
use crate::math::dense::vectorized;
use serde::{Deserialize, Serialize};

pub const INPUTS: usize = 10;
const HIDDEN: usize = 16;
pub const OUTPUTS: usize = 5;
pub const LANES: usize = 16;

/// Where each layer starts among the weights. Each unit has one for each of its inputs, and then its bias.
const STARTS: [usize; 3] = [0, HIDDEN * (INPUTS + 1), HIDDEN * (INPUTS + HIDDEN + 2)];
pub const WEIGHTS: usize = STARTS[2] + OUTPUTS * (HIDDEN + 1);

/// The values of `N` units, for each example.
pub type Layer<const N: usize> = [[f32; LANES]; N];

#[derive(Clone, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Perceptron {
    pub weights: Vec<f32>,
}

/// Lambert's continued fraction, which is within 1e-4 of tanh.
#[inline(always)]
fn tanh(x: f32) -> f32 {
    let x = x.clamp(-4.97, 4.97);
    let square = x * x;
    x * (135_135.0 + square * (17_325.0 + square * (378.0 + square)))
        / (135_135.0 + square * (62_370.0 + square * (3150.0 + square * 28.0)))
}

#[inline(always)]
fn affine<const M: usize, const N: usize>(weights: &[f32], inputs: &Layer<M>) -> Layer<N> {
    let mut sums = [[0.0; LANES]; N];
    for (sum, row) in sums.iter_mut().zip(weights.chunks_exact(M + 1)) {
        let mut own = [row[M]; LANES];
        for (input, weight) in inputs.iter().zip(row) {
            own.iter_mut().zip(input).for_each(|(own, input)| *own += weight * input);
        }
        *sum = own;
    }
    sums
}

#[inline(always)]
fn hidden<const M: usize>(weights: &[f32], inputs: &Layer<M>) -> Layer<HIDDEN> {
    let mut units = affine(weights, inputs);
    units.as_flattened_mut().iter_mut().for_each(|unit| *unit = tanh(*unit));
    units
}

/// Backpropagation through one layer. From the loss's gradient by its `sums`, it adds the gradient by its weights to
/// `gradient`, and returns the gradient by the sums of the tanh layer that gave its `inputs`.
#[inline(always)]
fn back<const M: usize, const N: usize>(
    weights: &[f32],
    inputs: &Layer<M>,
    sums: &Layer<N>,
    gradient: &mut [[f32; LANES]],
) -> Layer<M> {
    let mut slopes = [[0.0; LANES]; M];
    for ((&sum, row), gradient) in
        sums.iter().zip(weights.chunks_exact(M + 1)).zip(gradient.chunks_exact_mut(M + 1))
    {
        for unit in 0..M {
            let (input, weight) = (inputs[unit], row[unit]);
            gradient[unit]
                .iter_mut()
                .zip(sum.iter().zip(&input))
                .for_each(|(own, (sum, input))| *own += sum * input);
            slopes[unit].iter_mut().zip(&sum).for_each(|(own, sum)| *own += weight * sum);
        }
        gradient[M].iter_mut().zip(&sum).for_each(|(own, sum)| *own += sum);
    }
    slopes
        .as_flattened_mut()
        .iter_mut()
        .zip(inputs.as_flattened())
        .for_each(|(slope, unit)| *slope *= 1.0 - unit * unit);
    slopes
}

impl Perceptron {
    /// Its last layer is zero, so it starts with no correction.
    pub fn untrained(random: &mut Random) -> Self {
        let spread = |place: usize| {
            [3.0 / INPUTS as f64, 3.0 / HIDDEN as f64, 0.0]
                [STARTS.partition_point(|&start| start <= place) - 1]
                .sqrt()
        };
        Self { weights: (0..WEIGHTS).map(|place| (random.signed() * spread(place)) as f32).collect() }
    }

    #[inline(always)]
    fn layers(&self, inputs: &Layer<INPUTS>) -> (Layer<HIDDEN>, Layer<HIDDEN>, Layer<OUTPUTS>) {
        let first = hidden(&self.weights, inputs);
        let second = hidden(&self.weights[STARTS[1]..], &first);
        (first, second, affine(&self.weights[STARTS[2]..], &second))
    }

    pub fn outputs(&self, inputs: &Layer<INPUTS>) -> Layer<OUTPUTS> {
        vectorized(
            #[inline(always)]
            || self.layers(inputs).2,
        )
    }

    /// Adds to `gradient`, lane by lane, that of a loss whose `slopes` by the outputs are given.
    pub fn add_gradient(
        &self,
        inputs: &Layer<INPUTS>,
        slopes: impl FnOnce(&Layer<OUTPUTS>) -> Layer<OUTPUTS>,
        gradient: &mut [[f32; LANES]],
    ) {
        vectorized(
            #[inline(always)]
            || {
                let (first, second, outputs) = self.layers(inputs);
                let of_second =
                    back(&self.weights[STARTS[2]..], &second, &slopes(&outputs), &mut gradient[STARTS[2]..]);
                let of_first =
                    back(&self.weights[STARTS[1]..], &first, &of_second, &mut gradient[STARTS[1]..]);
                back(&self.weights, inputs, &of_first, gradient);
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gradient_matches_differences() {
        let mut random = Random::new(3);
        let network = Perceptron { weights: (0..WEIGHTS).map(|_| 0.4 * random.signed() as f32).collect() };
        let inputs = std::array::from_fn(|_| std::array::from_fn(|_| random.signed() as f32));
        let mut gradient = vec![[0.0; LANES]; WEIGHTS];
        network.add_gradient(&inputs, |outputs| *outputs, &mut gradient);
        for (place, slopes) in gradient.iter().enumerate() {
            let [behind, ahead] = [-0.01, 0.01].map(|step| {
                let mut nudged = network.clone();
                nudged.weights[place] += step;
                nudged
                    .outputs(&inputs)
                    .as_flattened()
                    .iter()
                    .map(|&output| 0.5 * f64::from(output).powi(2))
                    .sum::<f64>()
            });
            assert!(
                ((ahead - behind) / 0.02 - f64::from(slopes.iter().sum::<f32>())).abs() < 1e-3,
                "{place}"
            );
        }
    }

    #[test]
    fn the_activation_is_tanh() {
        assert!(
            (-800..800_i16).map(|step| 0.01 * f32::from(step)).all(|x| (tanh(x) - x.tanh()).abs() < 1e-4)
        );
    }
}
