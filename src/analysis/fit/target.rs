//! A measured path, and how far a run is from it.

use crate::bodies::MaterialPoint;
use crate::math::dense;
use crate::model::State;

/// One column of a probe.
#[derive(Clone)]
pub struct Channel {
    pub name: String,
    pub point: MaterialPoint,
    pub axis: usize,
    pub is_velocity: bool,
}

impl Channel {
    pub fn read(&self, state: &State) -> f64 {
        self.read_field(if self.is_velocity { &state.velocity } else { &state.displacement })
    }

    pub(super) fn read_field(&self, field: &[f64]) -> f64 {
        self.point.read(field)[self.axis]
    }

    /// The transpose of [`Self::read_field`].
    pub(super) fn add(&self, amount: f64, field: &mut [f64]) {
        for &(node, shape_value) in &self.point.shape_values {
            field[3 * node + self.axis] += shape_value * amount;
        }
    }
}

/// A *residual* is a run's value less the measured one, times its weight. The loss is the sum of their squares.
pub struct Target {
    /// In rising order.
    pub times: Vec<f64>,
    pub channels: Vec<Channel>,
    /// A row for each time.
    pub values: Vec<f64>,
    /// One for each channel. A run that stands still has a loss of 1, shared evenly by displacements and velocities.
    pub weights: Vec<f64>,
}

impl Target {
    /// `None` if all its displacements are zero, or all its velocities.
    pub fn new(times: Vec<f64>, channels: Vec<Channel>, values: Vec<f64>) -> Option<Self> {
        let mut squares = [0.0; 2];
        for (value, channel) in values.iter().zip(channels.iter().cycle()) {
            squares[usize::from(channel.is_velocity)] += value * value;
        }
        let kinds = squares.iter().filter(|&&sum| sum > 0.0).count() as f64;
        let weight = |channel: &Channel| (kinds * squares[usize::from(channel.is_velocity)]).sqrt().recip();
        let weights: Vec<f64> = channels.iter().map(weight).collect();
        weights.iter().all(|weight| weight.is_finite()).then_some(Self { times, channels, values, weights })
    }

    /// The root mean square of the `residuals`: of the displacements in m, or if there are none, of the velocities in m/s.
    pub fn rms_error(&self, residuals: &[f64]) -> f64 {
        let is_velocity = self.channels.iter().all(|channel| channel.is_velocity);
        let columns = self.channels.iter().zip(&self.weights).cycle();
        let counted =
            residuals.iter().zip(columns).filter(|(_, (channel, _))| channel.is_velocity == is_velocity);
        let errors: Vec<f64> = counted.map(|(residual, (_, weight))| residual / weight).collect();
        dense::norm(&errors) / (errors.len() as f64).sqrt()
    }

    /// Whether the `residuals` change from row to row as much as noise would. Those of a wrong model are smooth.
    pub fn is_noise(&self, residuals: &[f64]) -> bool {
        let (all, later) = (residuals, &residuals[self.channels.len().min(residuals.len())..]);
        dense::dot(later, all) < 0.5 * dense::dot(all, all)
    }
}
