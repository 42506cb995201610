//! Reducing a column of a history to one number, row by row.

use crate::error::unknown;
use crate::scene::Reduce;
use crate::simulation::History;

pub struct Reduction {
    /// Such as `max(tip.uy)`.
    pub name: String,
    column: usize,
    /// Takes the result so far, a value, and that value's share of the weight so far.
    fold: fn(f64, f64, f64) -> f64,
    weight: f64,
    pub result: Option<f64>,
}

impl Reduction {
    /// The error has the key at fault, and the cause.
    pub fn all(reduce: &Reduce, history: &History) -> Result<Vec<Self>, (String, String)> {
        let folds: [fn(f64, f64, f64) -> f64; 3] = [
            |most, value, _| most.max(value),
            |least, value, _| least.min(value),
            |mean, value, share| mean + share * (value - mean),
        ];
        let mut all = Vec::new();
        for ((kind, columns), fold) in
            [("max", &reduce.max), ("min", &reduce.min), ("mean", &reduce.mean)].into_iter().zip(folds)
        {
            for (index, name) in columns.iter().enumerate() {
                let fault = || {
                    (
                        format!("study.reduce.{kind}.{index}"),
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
        self.result =
            Some(self.result.map_or(row[self.column], |result| {
                (self.fold)(result, row[self.column], weight / self.weight)
            }));
    }
}
