//! The values that a study steps through.

use super::values::{Count, Finite, Positive, by_shape};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_COUNT: u64 = 1000;

/// Any TOML value.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(transparent)]
pub struct AnyValue(#[schemars(with = "serde_json::Value")] pub toml::Value);

by_shape!(
    /// A list of values, or evenly spaced numbers.
    #[schemars(rename = "Range")]
    ValueRange, "a list, or { from, to, count }", { List(Vec<AnyValue>) if list, Spaced(Spaced) if table }
);

by_shape!(
    /// A list of positive numbers, or evenly spaced ones.
    Numbers, "a list, or { from, to, count }", { List(Vec<Positive>) if list, Spaced(Spaced) if table }
);

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spaced {
    from: Finite,
    to: Finite,
    count: Count,
    #[serde(default)]
    spacing: Spacing,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Spacing {
    #[default]
    Log,
    Linear,
}

impl ValueRange {
    pub fn values(&self) -> Result<Vec<toml::Value>, String> {
        let count = match self {
            Self::List(values) => values.len() as u64,
            Self::Spaced(spaced) => spaced.count.0,
        };
        if !(1..=MAX_COUNT).contains(&count) {
            return Err(format!("a range holds 1 to {MAX_COUNT} values, found {count}"));
        }
        match self {
            Self::List(values) => Ok(values.iter().map(|value| value.0.clone()).collect()),
            Self::Spaced(spaced) => Ok(spaced.numbers()?.into_iter().map(toml::Value::Float).collect()),
        }
    }
}

impl Numbers {
    /// No two are the same.
    pub fn values(&self) -> Result<Vec<f64>, String> {
        let range = match self {
            Self::List(numbers) => {
                ValueRange::List(numbers.iter().map(|number| AnyValue(number.0.into())).collect())
            }
            Self::Spaced(spaced) => ValueRange::Spaced(spaced.clone()),
        };
        let mut numbers = Vec::new();
        for value in range.values()? {
            let Positive(number) = super::read(&value, &[]).map_err(|error| format!("each value {error}"))?;
            if numbers.contains(&number) {
                return Err(format!("{} is listed twice", crate::format::short(number)));
            }
            numbers.push(number);
        }
        Ok(numbers)
    }
}

impl Spaced {
    fn numbers(&self) -> Result<Vec<f64>, &'static str> {
        let (Finite(from), Finite(to), last) = (self.from, self.to, self.count.0 - 1);
        if self.spacing == Spacing::Log && from * to <= 0.0 {
            return Err(
                "on a log scale `from` and `to` must have one sign and not be zero; or add spacing = \"linear\"",
            );
        }
        if (last == 0) != (from == to) {
            return Err("`count` must be 1 where `from` equals `to`, and at least 2 elsewhere");
        }
        let between = (1..last).map(|index| {
            let fraction = index as f64 / last as f64;
            let value = if self.spacing == Spacing::Log {
                from * (to / from).powf(fraction)
            } else {
                from + (to - from) * fraction
            };
            // Rounding turns 9.999999999999999e-5 into the 1e-4 that was meant.
            format!("{value:.12e}").parse().unwrap_or(value)
        });
        Ok([from].into_iter().chain(between).chain((last > 0).then_some(to)).collect())
    }
}

pub fn as_number(value: &toml::Value) -> Option<f64> {
    value.as_float().or(value.as_integer().map(|whole| whole as f64))
}
