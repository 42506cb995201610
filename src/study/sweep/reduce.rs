//! Reducing a column of a history to one number, row by row.

use crate::error::unknown;
use crate::input::{Fault, NonNegative};
use crate::sim::Diagnostics;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Columns of the history, each reduced to one number.
#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { max, min, mean, after }")]
pub struct Reduce {
    pub max: Vec<String>,
    pub min: Vec<String>,
    pub mean: Vec<String>,
    /// Rows before this time are left out.
    pub after: NonNegative,
}

pub struct Reduction {
    /// Such as `max(tip.uy)`.
    pub name: String,
    column: usize,
    /// Takes the result so far, a value, and that value's fraction of the weight so far.
    fold: fn(f64, f64, f64) -> f64,
    weight: f64,
    pub result: Option<f64>,
}

impl Reduction {
    /// One for each column that `reduce` lists.
    pub fn all(reduce: &Reduce, history: &Diagnostics) -> Result<Vec<Self>, Fault> {
        let folds: [fn(f64, f64, f64) -> f64; 3] = [
            |most, value, _| most.max(value),
            |least, value, _| least.min(value),
            |mean, value, fraction| mean + fraction * (value - mean),
        ];
        let mut all = Vec::new();
        for ((kind, columns), fold) in
            [("max", &reduce.max), ("min", &reduce.min), ("mean", &reduce.mean)].into_iter().zip(folds)
        {
            for (index, name) in columns.iter().enumerate() {
                let fault = || {
                    Fault::new(
                        format!("{kind}.{index}"),
                        unknown("column", name, history.columns.iter().map(String::as_str)),
                    )
                };
                all.push(Self {
                    name: format!("{kind}({name})"),
                    column: history.index_of(name).ok_or_else(fault)?,
                    fold,
                    weight: 0.0,
                    result: None,
                });
            }
        }
        Ok(all)
    }

    pub fn add(&mut self, row: &[f64], weight: f64) {
        self.weight += weight;
        let fraction = if self.weight > 0.0 { weight / self.weight } else { 1.0 };
        self.result = Some(
            self.result.map_or(row[self.column], |result| (self.fold)(result, row[self.column], fraction)),
        );
    }
}
