//! The keys of the fit study.

use super::tables::TABLES;
use crate::error::Result;
use crate::input::{Document, Index};
use crate::study::search_method::SearchMethod;
use crate::study::{Halt, Job, Kind, Results, Study, Work};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const KIND: Kind =
    Kind::new::<FitKeys>("fit", "The parameters with which a run matches a measured path.")
        .keys(|_| &["parameters", "target", "method", "iterations"])
        .tables(&TABLES);

/// The default of `solver.tolerance` in a fit, whose search compares runs that differ by little.
const FIT_TOLERANCE: f64 = 1e-7;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct FitKeys {
    /// A CSV file with `time` and columns of probes.
    pub(super) target: String,
    pub(super) method: Option<SearchMethod>,
    /// Dotted keys, such as solid.beam.young. A list stands for each of its items.
    pub(super) parameters: Vec<String>,
    /// The most steps of one search. By default 100, and 1000 for l-bfgs.
    pub(super) iterations: Option<Index>,
}

impl Study for FitKeys {
    fn work(&self) -> Work {
        Work::Motion
    }

    fn records_probes(&self) -> bool {
        true
    }

    fn validate(&self, document: &Document) -> Result<()> {
        if self.method == Some(SearchMethod::RandomSearch) {
            return Err(document.error("study.method", "a fit's methods are gauss-newton and l-bfgs"));
        }
        Ok(())
    }

    fn solver_tolerance(&self, is_given: bool) -> Option<f64> {
        (!is_given).then_some(FIT_TOLERANCE)
    }

    fn always_solves(&self) -> bool {
        true
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        Ok(super::run(job, self.clone())?)
    }
}
