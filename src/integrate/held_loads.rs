//! Load factors that stand in for the ramps' own during a part of a step.

/// A scheme of first order takes a load at one instant, so it gives a ramp's impulse only if the factor is constant.
#[derive(Clone, Debug, PartialEq)]
pub struct HeldLoads {
    pub start: f64,
    pub end: f64,
    /// The index of each load that is held, and its factor in each of some equal substeps.
    pub factors: Vec<(usize, Vec<f64>)>,
}

impl HeldLoads {
    /// Overwrites those of `factors` that it holds, for the substep that ends at `time`.
    pub fn apply(&self, time: f64, factors: &mut [f64]) {
        let fraction = (time - self.start) / (self.end - self.start);
        for (load, held) in &self.factors {
            let ended = (fraction * held.len() as f64).round() as usize;
            factors[*load] = held[ended.clamp(1, held.len()) - 1];
        }
    }
}
