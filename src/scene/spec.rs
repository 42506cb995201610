//! The top level of an experiment.

use super::cloth::ClothTable;
use super::contact::ContactTable;
use super::document::{Document, lookup};
use super::linkage::LinkageTable;
use super::load::LoadTable;
use super::network::NetworkTable;
use super::obstacle::ObstacleTable;
use super::output::OutputTable;
use super::parameters::with_parameters;
use super::pin::PinTable;
use super::probe::ProbeTable;
use super::scheme::SchemeTable;
use super::solid::SolidTable;
use super::strand::StrandTable;
use super::study::{StudyKind, StudyTable, Subject};
use super::time::{SolverTable, TimeTable};
use super::values::{Count, Finite, Triple, Vector};
use crate::error::{Result, excerpt};
use crate::newton::Settings;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use toml::Value;

pub const FORMAT: Count = Count(1);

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
    /// Named numbers, for formulas.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    parameters: IndexMap<String, Finite>,
    #[serde(skip)]
    pub unused_parameters: Vec<String>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub solid: IndexMap<String, SolidTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub cloth: IndexMap<String, ClothTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub strand: IndexMap<String, StrandTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub network: IndexMap<String, NetworkTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub linkage: IndexMap<String, LinkageTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub pin: IndexMap<String, PinTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub load: IndexMap<String, LoadTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub obstacle: IndexMap<String, ObstacleTable>,
    pub contact: Option<ContactTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub probe: IndexMap<String, ProbeTable>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub scheme: IndexMap<String, SchemeTable>,
    #[serde(default)]
    pub time: TimeTable,
    #[serde(default)]
    pub solver: SolverTable,
    #[serde(default, skip_serializing_if = "OutputTable::is_empty")]
    pub output: OutputTable,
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
        let spec = Self::parse(document)?;
        let is_spectrum = spec.study.as_ref().is_some_and(|study| study.kind == StudyKind::Spectrum);
        let needs_body = !is_spectrum
            || spec.contact.is_some()
            || spec.pin.len() + spec.load.len() + spec.probe.len() + spec.obstacle.len() > 0;
        spec.validate_linkage(document)?;
        if needs_body
            && spec.linkage.is_empty()
            && spec.solid.len() + spec.cloth.len() + spec.strand.len() + spec.network.len() == 0
        {
            return Err(document
                .error("", "the experiment has no body; add a [solid.NAME], [cloth.NAME], [strand.NAME], [network.NAME] or [linkage.NAME] table"));
        }
        spec.validate_names(document)?;
        spec.time.validate(document)?;
        spec.output.validate(document)?;
        spec.study.iter().try_for_each(|study| study.validate(document))?;
        Ok(spec)
    }

    fn parse(document: &Document) -> Result<Self> {
        let (spec, unused_parameters) = with_parameters(document, || document.deserialize())?;
        Ok(Self { unused_parameters, ..spec })
    }

    /// The solver's own error must not pose as that of an adaptive step.
    pub fn settings(&self) -> Settings {
        let settings = self.solver.settings();
        let adaptive = self.time.adaptive.map_or(1.0, |adaptive| 0.1 * adaptive.tolerance.0);
        Settings { tolerance: settings.tolerance.min(adaptive), ..settings }
    }

    pub fn has_own_gravity(&self) -> bool {
        self.gravity != default_gravity()
    }

    /// Whether its runs are equilibria.
    pub fn is_static(&self) -> bool {
        self.study.as_ref().is_some_and(|study| study.subject() == Subject::Static)
    }

    /// Sets `key` in `document`. To set one item of a list that was left to its default, such as
    /// `gravity.1`, it first writes that default out.
    pub fn set(document: &mut Document, key: &str, value: Value, origin: String) -> Result<()> {
        if let Some((list, _)) = key
            .rsplit_once('.')
            .filter(|(list, item)| item.parse::<usize>().is_ok() && document.get(list).is_none())
        {
            let filled = Self::parse(document).ok().and_then(|spec| Value::try_from(spec).ok());
            if let Some(default) = filled.as_ref().and_then(|filled| lookup(filled, list)) {
                document.set(list, default.clone(), origin.clone())?;
            }
        }
        document.set(key, value, origin)
    }

    /// A linkage has no mass and no time, so it shares an experiment with nothing that has.
    fn validate_linkage(&self, document: &Document) -> Result<()> {
        const OTHERS: [&str; 10] =
            ["solid", "cloth", "strand", "network", "pin", "load", "obstacle", "contact", "probe", "scheme"];
        let is_own =
            self.study.as_ref().map(|study| matches!(study.kind, StudyKind::Kinematics | StudyKind::Design));
        let (key, cause) = match self.linkage.len() {
            0 if is_own == Some(true) => ("study.kind", "this study needs a [linkage.NAME]"),
            0 => return Ok(()),
            2.. => ("linkage", "an experiment has one linkage, which may be in separate parts"),
            _ if is_own == Some(false) => {
                ("study.kind", "the studies of a linkage are `kinematics` and `design`")
            }
            _ => match OTHERS.into_iter().find(|table| document.get(table).is_some()) {
                Some(table) => {
                    (table, "a linkage has no mass and no forces, so it has an experiment to itself")
                }
                None => return Ok(()),
            },
        };
        Err(document.error(key, cause))
    }

    fn validate_names(&self, document: &Document) -> Result<()> {
        let tables = [
            ("solid", self.solid.keys().collect::<Vec<_>>()),
            ("cloth", self.cloth.keys().collect()),
            ("strand", self.strand.keys().collect()),
            ("network", self.network.keys().collect()),
            ("linkage", self.linkage.keys().collect()),
            ("pin", self.pin.keys().collect()),
            ("load", self.load.keys().collect()),
            ("obstacle", self.obstacle.keys().collect()),
            ("scheme", self.scheme.keys().collect()),
            ("probe", self.probe.keys().collect()),
        ];
        for (solid, table) in &self.solid {
            if let Some(name) = table.region_names().find(|name| !is_plain(name)) {
                return Err(document.error(&format!("solid.{solid}.region"), not_plain(name)));
            }
        }
        let mut kinds = HashMap::new();
        for (kind, name) in tables.iter().flat_map(|(kind, names)| names.iter().map(move |name| (kind, name)))
        {
            let fail = |cause: String| Err(document.error(&format!("{kind}.{name}"), cause));
            if !is_plain(name) {
                return fail(not_plain(name));
            }
            if let Some(other) = kinds.insert(name, kind) {
                return fail(format!(
                    "the name `{name}` is already that of {other}.{name}; names are unique across the file"
                ));
            }
        }
        Ok(())
    }

    /// The experiment with its defaults filled in, and each file name replaced by what `rename` gives.
    /// Formulas stay as they are in `document`.
    pub fn to_toml(&self, document: &Document, rename: &dyn Fn(&str) -> Option<String>) -> String {
        let mut table = toml::Table::try_from(self).expect("what was read from TOML can be written to it");
        for (key, value) in &mut table {
            restore_formulas(value, document.root().get(key));
            rename_files(key, value, rename);
        }
        table.to_string()
    }
}

/// Whether it can stand in a dotted key, and in the header of a table.
pub(super) fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.contains(|c: char| c == '.' || c == ',' || c.is_control())
}

pub(super) fn not_plain(name: &str) -> String {
    format!("the name `{}` must not be empty, or hold a dot, a comma or a control character", excerpt(name))
}

fn restore_formulas(value: &mut Value, typed: Option<&Value>) {
    let Some(typed) = typed else { return };
    match value {
        Value::Float(_) | Value::Integer(_) if typed.is_str() => *value = typed.clone(),
        Value::Array(items) => {
            items.iter_mut().enumerate().for_each(|(index, item)| restore_formulas(item, typed.get(index)))
        }
        Value::Table(table) => {
            table.iter_mut().for_each(|(key, value)| restore_formulas(value, typed.get(key)))
        }
        _ => {}
    }
}

/// Files are named by `mesh`, `move`, `ramp`, `target` and `model`, and by the `values` that a study gives to those.
fn rename_files(key: &str, value: &mut Value, rename: &dyn Fn(&str) -> Option<String>) {
    match value {
        Value::String(name) if ["mesh", "move", "ramp", "target", "model", "values"].contains(&key) => {
            *name = rename(name).unwrap_or(name.clone())
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename_files(key, item, rename)),
        Value::Table(table) => table.iter_mut().for_each(|(key, value)| rename_files(key, value, rename)),
        _ => {}
    }
}
