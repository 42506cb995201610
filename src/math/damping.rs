//! Nielsen's rule for the damping of Levenberg-Marquardt.

pub struct Damping {
    /// As a share of the largest curvature.
    pub share: f64,
    growth: f64,
}

impl Default for Damping {
    fn default() -> Self {
        Self { share: 1e-4, growth: 2.0 }
    }
}

impl Damping {
    /// After a step that `delivered` this share of the gain that it promised.
    pub fn accept(&mut self, delivered: f64) {
        *self = Self {
            share: self.share * (1.0 - (2.0 * delivered - 1.0).powi(3)).clamp(0.1, 2.0),
            ..Self::default()
        };
    }

    pub fn reject(&mut self) {
        *self = Self { share: self.share * self.growth, growth: 2.0 * self.growth };
    }
}
