//! Fitting the network to examples, by Adam.

use super::network::{INPUTS, LANES, Layer, Network, OUTPUTS, WEIGHTS};
use super::sight::Glimpse;
use crate::math::{Random, Vec3};

const BATCH: usize = 8 * LANES;

/// It holds for the first half of the training, and then falls evenly to zero.
const RATE: f32 = 1e-3;
const DECAYS: [f32; 2] = [0.9, 0.999];

/// The loss is √(e² + δ²) for a relative error e. It grows only linearly, so a loading near buckling cannot swamp the others.
const SOFTENING: f32 = 3e-3;

/// One node of one equilibrium. Its lengths are shares of the body's typical displacement.
#[derive(Clone, Copy)]
pub struct Example {
    inputs: [f32; INPUTS],
    frame: [[f32; 3]; OUTPUTS],
    /// What warping alone leaves.
    lack: [f32; 3],
}

impl Example {
    pub fn new(Glimpse { inputs, warped, frame }: Glimpse, truth: Vec3, typical: f64) -> Self {
        let share = |vector: Vec3| (vector / typical).cast::<f32>().into();
        Self { inputs, frame: frame.map(share), lack: share(truth - warped) }
    }

    fn miss(&self, outputs: &Layer<OUTPUTS>, lane: usize) -> [f32; 3] {
        std::array::from_fn(|axis| {
            self.frame
                .iter()
                .zip(outputs)
                .fold(-self.lack[axis], |miss, (vector, output)| miss + vector[axis] * output[lane])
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

pub fn mean_error(network: &Network, examples: &[Example]) -> f64 {
    let errors = examples.chunks(LANES).map(|examples| {
        let outputs = network.outputs(&inputs(examples));
        let misses = examples.iter().enumerate().map(|(lane, example)| example.miss(&outputs, lane));
        misses.map(|miss| f64::from(dot(miss, miss).sqrt())).sum::<f64>()
    });
    errors.sum::<f64>() / examples.len() as f64
}

pub struct Trainer {
    pub network: Network,
    examples: Vec<Example>,
    random: Random,
    /// The running means of each slope and of its square, and the shares of those that are still their zero start.
    moments: Vec<[f32; 2]>,
    faded: [f32; 2],
}

impl Trainer {
    pub fn new(examples: Vec<Example>, seed: u64) -> Self {
        let mut random = Random::new(seed);
        Self {
            network: Network::untrained(&mut random),
            examples,
            random,
            moments: vec![[0.0; 2]; WEIGHTS],
            faded: [1.0; 2],
        }
    }

    /// One pass over the examples, in a new order, when this share of the training is `done`.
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
                    |outputs| slopes(examples, outputs),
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
                let slope = lanes.iter().sum::<f32>() / BATCH as f32;
                *mean += (1.0 - DECAYS[0]) * (slope - *mean);
                *square += (1.0 - DECAYS[1]) * (slope * slope - *square);
                *weight -= rate * first_gain * *mean / ((second_gain * *square).sqrt() + 1e-8);
            }
        }
    }
}

/// Of each example's loss, by its outputs.
fn slopes(examples: &[Example], outputs: &Layer<OUTPUTS>) -> Layer<OUTPUTS> {
    let mut slopes = [[0.0; LANES]; OUTPUTS];
    for (lane, example) in examples.iter().enumerate() {
        let miss = example.miss(outputs, lane);
        let loss = (dot(miss, miss) + SOFTENING * SOFTENING).sqrt();
        slopes.iter_mut().zip(example.frame).for_each(|(row, vector)| row[lane] = dot(miss, vector) / loss);
    }
    slopes
}
