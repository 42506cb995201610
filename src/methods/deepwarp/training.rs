//! Fitting the network to examples, by Adam.

use super::features::NodeFeatures;
use super::network::{INPUTS, LANES, Layer, OUTPUTS, Perceptron, WEIGHTS};
use crate::math::{Random, Vec3};

const BATCH: usize = 8 * LANES;

/// The learning rate holds for the first half of the training, and then falls evenly to zero.
const RATE: f32 = 1e-3;

/// Adam's β₁ and β₂.
const DECAYS: [f32; 2] = [0.9, 0.999];

/// The loss is √(e² + δ²) for a relative error e. It grows only linearly, so a loading near buckling cannot swamp the others.
const SOFTENING: f32 = 3e-3;

/// One node of one equilibrium. Its lengths are fractions of the body's typical displacement.
#[derive(Clone, Copy)]
pub struct Example {
    inputs: [f32; INPUTS],
    frame: [[f32; 3]; OUTPUTS],
    /// The true displacement less the warped one.
    target: [f32; 3],
}

impl Example {
    pub fn new(NodeFeatures { inputs, warped, frame }: NodeFeatures, truth: Vec3, typical: f64) -> Self {
        let relative = |vector: Vec3| (vector / typical).cast::<f32>().into();
        Self { inputs, frame: frame.map(relative), target: relative(truth - warped) }
    }

    fn miss(&self, outputs: &Layer<OUTPUTS>, lane: usize) -> [f32; 3] {
        std::array::from_fn(|axis| {
            self.frame
                .iter()
                .zip(outputs)
                .fold(-self.target[axis], |miss, (vector, output)| miss + vector[axis] * output[lane])
        })
    }
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

fn inputs(examples: &[Example]) -> Layer<INPUTS> {
    let mut inputs = [[0.0; LANES]; INPUTS];
    for (lane, example) in examples.iter().enumerate() {
        inputs.iter_mut().zip(example.inputs).for_each(|(row, input)| row[lane] = input);
    }
    inputs
}

pub fn mean_error(network: &Perceptron, examples: &[Example]) -> f64 {
    let errors = examples.chunks(LANES).map(|examples| {
        let outputs = network.outputs(&inputs(examples));
        let misses = examples.iter().enumerate().map(|(lane, example)| example.miss(&outputs, lane));
        misses.map(|miss| f64::from(dot(miss, miss).sqrt())).sum::<f64>()
    });
    errors.sum::<f64>() / examples.len() as f64
}

pub struct Trainer {
    pub network: Perceptron,
    examples: Vec<Example>,
    random: Random,
    /// The running means of each gradient entry and of its square, and β₁ᵗ and β₂ᵗ, which correct their bias.
    moments: Vec<[f32; 2]>,
    faded: [f32; 2],
}

impl Trainer {
    pub fn new(examples: Vec<Example>, seed: u64) -> Self {
        let mut random = Random::new(seed);
        Self {
            network: Perceptron::untrained(&mut random),
            examples,
            random,
            moments: vec![[0.0; 2]; WEIGHTS],
            faded: [1.0; 2],
        }
    }

    /// One pass over the examples, in a new order, when this fraction of the training is `done`.
    pub fn take_epoch(&mut self, done: f64) {
        for place in (1..self.examples.len()).rev() {
            self.examples.swap(place, self.random.below(place + 1));
        }
        let (rate, mut gradient) = (RATE * (2.0 - 2.0 * done as f32).min(1.0), vec![[0.0; LANES]; WEIGHTS]);
        for batch in self.examples.chunks(BATCH) {
            gradient.fill([0.0; LANES]);
            batch.chunks(LANES).for_each(|examples| {
                self.network.add_gradient(
                    &inputs(examples),
                    |outputs| loss_gradients(examples, outputs),
                    &mut gradient,
                )
            });
            self.faded = [0, 1]
                .map(|moment| DECAYS[moment] * self.faded[moment])
                .map(|faded| if faded < 1e-9 { 0.0 } else { faded });
            let [first_gain, second_gain] = self.faded.map(|faded| (1.0 - faded).recip());
            for ((weight, [mean, square]), lanes) in
                self.network.weights.iter_mut().zip(&mut self.moments).zip(&gradient)
            {
                let gradient = lanes.iter().sum::<f32>() / BATCH as f32;
                *mean += (1.0 - DECAYS[0]) * (gradient - *mean);
                *square += (1.0 - DECAYS[1]) * (gradient * gradient - *square);
                *weight -= rate * first_gain * *mean / ((second_gain * *square).sqrt() + 1e-8);
            }
        }
    }
}

/// The gradient of each example's loss with respect to its outputs.
fn loss_gradients(examples: &[Example], outputs: &Layer<OUTPUTS>) -> Layer<OUTPUTS> {
    let mut loss_gradients = [[0.0; LANES]; OUTPUTS];
    for (lane, example) in examples.iter().enumerate() {
        let miss = example.miss(outputs, lane);
        let loss = (dot(miss, miss) + SOFTENING * SOFTENING).sqrt();
        loss_gradients
            .iter_mut()
            .zip(example.frame)
            .for_each(|(row, vector)| row[lane] = dot(miss, vector) / loss);
    }
    loss_gradients
}
