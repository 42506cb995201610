//! A key that is fitted, and the variable in which it is searched for.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParameterScale {
    Linear,
    Log,
    /// ln((1 + ν) / (1 − 2ν)), the logarithm of the bulk modulus over the shear modulus but for a constant.
    Poisson,
}

/// A fitted key. The search is in its *variable*, which is 0 at the first guess.
#[derive(Clone)]
pub struct FitParameter {
    pub key: String,
    pub initial: f64,
    pub scale: ParameterScale,
}

impl FitParameter {
    pub fn value(&self, variable: f64) -> f64 {
        match self.scale {
            _ if variable == 0.0 => self.initial,
            ParameterScale::Linear => self.initial + variable * self.slope(0.0),
            ParameterScale::Log => self.initial * variable.exp(),
            ParameterScale::Poisson => {
                let ratio = (1.0 + self.initial) / (1.0 - 2.0 * self.initial) * variable.exp();
                (ratio - 1.0) / (2.0 * ratio + 1.0)
            }
        }
    }

    /// The derivative of its value by its variable.
    pub fn slope(&self, variable: f64) -> f64 {
        match self.scale {
            ParameterScale::Linear if self.initial == 0.0 => 1.0,
            ParameterScale::Linear => self.initial.abs(),
            ParameterScale::Log => self.value(variable),
            ParameterScale::Poisson => {
                (1.0 + self.value(variable)) * (1.0 - 2.0 * self.value(variable)) / 3.0
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn the_slope_is_that_of_the_value(initial in 0.01..0.49, variable in -5.0..5.0) {
            for scale in [ParameterScale::Linear, ParameterScale::Log, ParameterScale::Poisson] {
                let parameter = FitParameter { key: String::new(), initial, scale };
                let difference = (parameter.value(variable + 1e-5) - parameter.value(variable - 1e-5)) / 2e-5;
                prop_assert!((difference / parameter.slope(variable) - 1.0).abs() < 1e-6);
            }
        }
    }
}
