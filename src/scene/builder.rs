//! What the tables share while a scene is built.

use super::load::Applied;
use super::selection::Fault;
use super::series::{Series, read_series};
use super::{Document, Files};
use crate::error::{Error, Result};
use crate::format::short;
use crate::model::{Nodes, Ramp};
use crate::registry::Registry;
use std::fmt::Display;

/// The times at which a formula is tried before the run.
const SAMPLES: u32 = 1000;

pub struct Builder<'a> {
    pub document: &'a Document,
    pub registry: &'a Registry,
    pub files: &'a Files,
    pub elements_left: usize,
    /// The length of the run, where the file says it.
    pub horizon: Option<f64>,
    pub starts_in_equilibrium: bool,
    /// For gravity, and for loads without a ramp.
    pub default_ramp: Ramp,
    /// Of the bodies so far.
    pub nodes: Nodes,
    pub displacement: Vec<f64>,
    pub velocity: Vec<f64>,
    /// The table and the name of each that starts deformed.
    pub started: Vec<(String, String)>,
    /// The loads that they bring with them.
    pub applied: Vec<Applied>,
    pub plastic_solids: usize,
    pub warnings: Vec<String>,
}

impl Builder<'_> {
    /// An error about `field` of `table`, or about the table itself if `field` is empty.
    pub fn error(&self, table: &str, field: &str, cause: impl Display) -> Error {
        self.document.error(format!("{table}.{field}").trim_end_matches('.'), cause)
    }

    pub fn fault(&self, table: &str) -> impl Fn(Fault) -> Error {
        move |(field, cause)| self.error(table, field, cause)
    }

    /// Counts the elements that `field` of `table` is about to make against the limit.
    pub fn take_elements(&mut self, count: f64, table: &str, field: &str) -> Result<()> {
        if count > self.elements_left as f64 {
            let cause =
                format!("its {} elements take the experiment past the limit of 20 million", short(count));
            return Err(self.error(table, field, cause));
        }
        self.elements_left -= count as usize;
        Ok(())
    }

    pub fn warn(&mut self, table: &str, warning: impl Display) {
        self.warnings.push(format!("{table}: {warning}"));
    }

    /// The rows of the CSV file that `key` names.
    pub fn read_series<const N: usize>(
        &mut self,
        key: &str,
        name: &str,
        columns: [&str; N],
    ) -> Result<Vec<[f64; N]>> {
        let text = self.files.read_text(name).map_err(|cause| self.document.error(key, cause))?;
        let Series { rows, unread } = read_series(&self.files.path(name), &text, columns)?;
        if !unread.is_empty() {
            self.warn(key, format!("these columns of {name} are not used: {}", unread.join(", ")));
        }
        Ok(rows)
    }

    pub fn require_finite(&self, key: &str, what: &str, value_at: impl Fn(f64) -> f64) -> Result<()> {
        let mut times = (0..=SAMPLES)
            .map(|sample| self.horizon.unwrap_or(0.0) * f64::from(sample) / f64::from(SAMPLES + 1));
        match times.find(|&time| !value_at(time).is_finite()) {
            Some(time) => {
                Err(self.document.error(key, format!("{what} is not finite at t = {}", short(time))))
            }
            None => Ok(()),
        }
    }
}
