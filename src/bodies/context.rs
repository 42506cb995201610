//! What any table needs while it is built: the document for its errors, the files that it names, and the warnings.

use crate::error::{Error, Result};
use crate::format::short;
use crate::geometry::Seams;
use crate::input::{Document, Fault, Files, UnreadKey};
use crate::io::{TimeSeries, read_series};
use crate::math::Vec3;
use std::fmt::Display;

/// The number of times at which a formula is tried before the run.
const SAMPLES: u32 = 1000;

pub struct Context<'a> {
    pub document: &'a Document,
    pub files: &'a Files,
    /// The length of the run in s, where the file gives it.
    pub horizon: Option<f64>,
    pub starts_in_equilibrium: bool,
    pub warnings: Vec<String>,
    pub unread_keys: Vec<UnreadKey>,
}

impl Context<'_> {
    /// An error about `field` of `table`, or about the table itself if `field` is empty.
    pub fn error(&self, table: &str, field: &str, cause: impl Display) -> Error {
        self.document.fault(table, Fault::new(field, cause.to_string()))
    }

    /// Turns a fault in `table` into an error.
    pub fn fault(&self, table: &str) -> impl Fn(Fault) -> Error {
        move |fault| self.document.fault(table, fault)
    }

    pub fn warn(&mut self, table: &str, warning: impl Display) {
        self.warnings.push(format!("{table}: {warning}"));
    }

    /// Those of a mesh that the experiment names.
    pub fn seams(&self, points: &[Vec3], tets: &[[u32; 4]]) -> Seams {
        let seams = Seams::find(points, tets);
        if self.document.continues_first_release { seams.with_none_buried() } else { seams }
    }

    /// Notes that the scene is built without the `fields` of `table`. Those that are given get this `report`.
    pub fn ignore(&mut self, table: &str, fields: &[&str], report: &str) {
        let note = |field| UnreadKey { key: format!("{table}.{field}"), report: report.to_owned() };
        self.unread_keys.extend(fields.iter().map(note));
    }

    /// The rows of the CSV file that `key` names.
    pub fn read_series<const N: usize>(
        &mut self,
        key: &str,
        name: &str,
        columns: [&str; N],
    ) -> Result<Vec<[f64; N]>> {
        let text = self.files.read_text(name).map_err(|cause| self.document.error(key, cause))?;
        let TimeSeries { rows, unread } = read_series(&self.files.path(name), &text, columns)?;
        if !unread.is_empty() {
            self.warn(key, format!("these columns of {name} are not used: {}", unread.join(", ")));
        }
        Ok(rows)
    }

    /// Fails if a formula of time is not finite at some sample within the horizon.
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
