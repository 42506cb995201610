//! A key that is fitted, and the variable in which it is searched for.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    Linear,
    Log,
    /// ln((1 + ν) / (1 − 2ν)), the logarithm of the bulk modulus over the shear modulus but for a constant.
    Poisson,
}

/// Its variable is 0 at the first guess.
pub struct Parameter {
    pub key: String,
    pub initial: f64,
    pub scale: Scale,
}

impl Parameter {
    pub fn value(&self, variable: f64) -> f64 {
        match self.scale {
            _ if variable == 0.0 => self.initial,
            Scale::Linear => self.initial + variable * self.slope(0.0),
            Scale::Log => self.initial * variable.exp(),
            Scale::Poisson => {
                let ratio = (1.0 + self.initial) / (1.0 - 2.0 * self.initial) * variable.exp();
                (ratio - 1.0) / (2.0 * ratio + 1.0)
            }
        }
    }

    /// Of its value by its variable.
    pub fn slope(&self, variable: f64) -> f64 {
        match self.scale {
            Scale::Linear if self.initial == 0.0 => 1.0,
            Scale::Linear => self.initial.abs(),
            Scale::Log => self.value(variable),
            Scale::Poisson => (1.0 + self.value(variable)) * (1.0 - 2.0 * self.value(variable)) / 3.0,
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
            for scale in [Scale::Linear, Scale::Log, Scale::Poisson] {
                let parameter = Parameter { key: String::new(), initial, scale };
                let difference = (parameter.value(variable + 1e-5) - parameter.value(variable - 1e-5)) / 2e-5;
                prop_assert!((difference / parameter.slope(variable) - 1.0).abs() < 1e-6);
            }
        }
    }
}
