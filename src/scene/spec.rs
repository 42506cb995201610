//! The top level of an experiment.

use super::document::{Document, lookup};
use super::pin::PinTable;
use super::probe::ProbeTable;
use super::solid::SolidTable;
use super::study::StudyTable;
use super::time::{SolverTable, TimeTable};
use super::values::{Count, Finite, Triple, Vector};
use crate::error::{Result, excerpt};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use toml::Value;

const FORMAT: Count = Count(1);

/// A stiffstep experiment. SI units, y up, angles in degrees.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "stiffstep experiment")]
pub struct Spec {
    /// The version of this file format.
    #[serde(default = "default_format")]
    format: Count,
    /// For plots and the report. By default, the file's name.
    pub title: Option<String>,
    /// In m/s².
    #[serde(default = "default_gravity")]
    pub gravity: Vector,
    #[serde(default)]
    pub solid: IndexMap<String, SolidTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub pin: IndexMap<String, PinTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub probe: IndexMap<String, ProbeTable>,
    #[serde(default)]
    pub time: TimeTable,
    #[serde(default)]
    pub solver: SolverTable,
    pub study: Option<StudyTable>,
}

fn default_format() -> Count {
    FORMAT
}

fn default_gravity() -> Vector {
    Triple([0.0, -9.81, 0.0].map(Finite))
}

impl Spec {
    pub fn read(document: &Document) -> Result<Self> {
        // A later format may have keys that this one lacks, and its version is the more useful error.
        if let Some(format) =
            document.get("format").filter(|format| super::as_number(format) != Some(FORMAT.0 as f64))
        {
            return Err(document.error(
                "format",
                format!("this version of stiffstep reads format {}, found {format}", FORMAT.0),
            ));
        }
        let spec: Self = document.deserialize()?;
        if spec.solid.is_empty() {
            return Err(document.error("", "the experiment has no body; add a [solid.NAME] table"));
        }
        spec.validate_names(document)?;
        spec.time.validate(document)?;
        Ok(spec)
    }

    /// Sets `key` in `document`. To set one item of a list that was left to its default, such as
    /// `gravity.1`, it first writes that default out.
    pub fn set(document: &mut Document, key: &str, value: Value, origin: String) -> Result<()> {
        if let Some((list, _)) = key
            .rsplit_once('.')
            .filter(|(list, item)| item.parse::<usize>().is_ok() && document.get(list).is_none())
        {
            let filled = document.deserialize::<Self>().ok().and_then(|spec| Value::try_from(spec).ok());
            if let Some(default) = filled.as_ref().and_then(|filled| lookup(filled, list)) {
                document.set(list, default.clone(), origin.clone())?;
            }
        }
        document.set(key, value, origin)
    }

    fn validate_names(&self, document: &Document) -> Result<()> {
        let tables = [
            ("solid", self.solid.keys().collect::<Vec<_>>()),
            ("pin", self.pin.keys().collect()),
            ("probe", self.probe.keys().collect()),
        ];
        let mut kinds = HashMap::new();
        for (kind, name) in tables.iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name)))
        {
            let fail = |cause: String| Err(document.error(&format!("{kind}.{name}"), cause));
            if name.is_empty() || name.contains(|c: char| c == '.' || c == ',' || c.is_control()) {
                return fail(format!(
                    "the name `{}` must not be empty, or hold a dot, a comma or a control character",
                    excerpt(name)
                ));
            }
            if let Some(other) = kinds.insert(name, kind) {
                return fail(format!(
                    "the name `{name}` is already that of a {other}; names are unique across the file"
                ));
            }
        }
        Ok(())
    }

    /// The experiment with its defaults filled in, and each file name replaced by what `rename` gives.
    pub fn to_toml(&self, rename: &dyn Fn(&str) -> Option<String>) -> String {
        let mut table = toml::Table::try_from(self).expect("what was read from TOML can be written to it");
        table.iter_mut().for_each(|(key, value)| rename_files(key, value, rename));
        table.to_string()
    }
}

/// Files are named by `mesh`, and by the `values` that a study gives to it.
fn rename_files(key: &str, value: &mut Value, rename: &dyn Fn(&str) -> Option<String>) {
    match value {
        Value::String(name) if ["mesh", "values"].contains(&key) => {
            *name = rename(name).unwrap_or(name.clone())
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename_files(key, item, rename)),
        Value::Table(table) => table.iter_mut().for_each(|(key, value)| rename_files(key, value, rename)),
        _ => {}
    }
}
