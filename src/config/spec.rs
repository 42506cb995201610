//! The top level of an experiment.

use super::migration::{FORMAT, migrated};
use super::output::OutputTable;
use super::registry::MODULE;
use super::scheme::SchemeTable;
use super::study::{Demands, Scope, StudyTable};
use super::time::TimeTable;
use crate::bodies::{BODY_KINDS, BodyKind, BodyTables};
use crate::contact::{ContactTable, ObstacleTable};
use crate::error::Result;
use crate::input::parameters::with_parameters;
use crate::input::{
    Count, Document, Finite, Flaw, ReadError, ToToml, Triple, Vector, lookup, read, require_plain,
};
use crate::linkage::LinkageTable;
use crate::scene::{LoadTable, PinTable, ProbeTable};
use crate::solver::{Settings, SolverTable};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use toml::Value;

/// A stiffstep experiment. SI units, y up, angles in degrees.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "stiffstep experiment")]
pub struct Spec {
    /// The version of this file format. `1` keeps the defaults of that format, such as linear elements.
    #[schemars(extend("enum" = [1, 2]))]
    #[serde(default = "default_format")]
    format: Count,
    /// For plots and the report. By default, the file's name.
    pub title: Option<String>,
    /// A Python file that defines integrators and linear solvers. Running the experiment runs it.
    module: Option<String>,
    /// In m/s².
    #[serde(default = "default_gravity")]
    pub gravity: Vector,
    /// Named numbers, for formulas.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    parameters: IndexMap<String, Finite>,
    #[serde(skip)]
    pub unused_parameters: Vec<String>,
    #[serde(flatten, skip_deserializing)]
    #[schemars(!skip_deserializing)]
    pub bodies: BodyTables,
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
    /// What the study asks of the other tables.
    #[serde(skip)]
    pub demands: Demands,
}

fn default_format() -> Count {
    FORMAT
}

fn default_gravity() -> Vector {
    Triple([0.0, -9.81, 0.0].map(Finite))
}

impl Spec {
    /// Reads it as one simulation, without looking into `[study]`.
    pub fn read(document: &Document) -> Result<Self> {
        Self::read_with(document, &mut |_| Ok(Demands::default()))
    }

    /// `read_study` reads any `[study]`, with the experiment's parameters in scope.
    pub fn read_with(
        document: &Document,
        read_study: &mut dyn FnMut(&mut StudyTable) -> Result<Demands>,
    ) -> Result<Self> {
        // A later format may have keys that this one lacks, and its version is the more useful error.
        let document = &*migrated(document)?;
        super::table_counts::limit_tables(document)?;
        let (mut spec, unused_parameters) = with_parameters(document, || {
            let mut spec = Self::parse(document)?;
            if let Some(study) = &mut spec.study {
                spec.demands = read_study(study)?;
            }
            Ok(spec)
        })?;
        if let Some(integrators) = spec.demands.integrators_for_slopes.take()
            && spec.bodies.iter().any(|(.., table)| table.has_slopes())
        {
            spec.demands.integrators = integrators;
        }
        spec.unused_parameters = unused_parameters;
        spec.validate_linkage(document)?;
        spec.require_body(document)?;
        spec.validate_names(document)?;
        spec.time.validate(document)?;
        spec.output.validate(document)?;
        Ok(spec)
    }

    /// Every table but the study's. The parameters must be in scope.
    fn parse(document: &Document) -> Result<Self> {
        let root = document.root();
        let kinds: Vec<&str> = BodyKind::names().collect();
        let mut spec = match (read::<Self>(root, &kinds), BodyTables::read(root)) {
            (Ok(spec), Ok(bodies)) => Self { bodies, ..spec },
            (spec, bodies) => {
                let errors = spec.err().map(with_body_kinds_in_place).into_iter().chain(bodies.err());
                let first =
                    errors.min_by_key(|error| position_in(root, &error.key)).expect("one of them failed");
                return Err(document.misread("", &first));
            }
        };
        for (name, table) in &mut spec.scheme {
            table.evaluate(name, document)?;
        }
        Ok(spec)
    }

    /// Only a study of oscillators does without, and only if no table refers to a body.
    fn require_body(&self, document: &Document) -> Result<()> {
        let needs_body = self.demands.scope != Scope::Oscillator
            || self.contact.is_some()
            || self.pin.len() + self.load.len() + self.probe.len() + self.obstacle.len() > 0;
        if needs_body && self.linkage.is_empty() && self.bodies.is_empty() {
            let tables: Vec<String> = BodyKind::names().map(|kind| format!("[{kind}.NAME]")).collect();
            let cause =
                format!("the experiment has no body; add a {} or [linkage.NAME] table", tables.join(", "));
            return Err(document.error("", cause));
        }
        Ok(())
    }

    /// The solver's own error must not pose as that of an adaptive step.
    pub fn settings(&self) -> Settings {
        let settings = self.solver.settings();
        let adaptive = self.time.adaptive.map_or(1.0, |adaptive| 0.1 * adaptive.tolerance.0);
        Settings { tolerance: settings.tolerance.min(adaptive), ..settings }
    }

    /// Whether its runs are equilibria.
    pub fn is_static(&self) -> bool {
        self.demands.is_static
    }

    pub fn starts_in_equilibrium(&self) -> bool {
        self.is_static() || self.time.start.is_some()
    }

    /// The tables of `document` with their defaults, if they can be read.
    pub fn filled_in(document: &Document) -> Option<Value> {
        let (spec, _) = with_parameters(document, || Self::parse(document)).ok()?;
        Some(Value::Table(ToToml::to_toml(&spec)))
    }

    /// Sets `key` in `document`. To set one item of a list that was left to its default, such as
    /// `gravity.1`, it first writes that default out.
    pub fn set(document: &mut Document, key: &str, value: Value, origin: String) -> Result<()> {
        if let Some((list, _)) = key
            .rsplit_once('.')
            .filter(|(list, item)| item.parse::<usize>().is_ok() && document.get(list).is_none())
        {
            let filled = Self::filled_in(document);
            if let Some(default) = filled.as_ref().and_then(|filled| lookup(filled, list)) {
                document.set(list, default.clone(), origin.clone())?;
            }
        }
        document.set(key, value, origin)
    }

    /// A linkage has no mass and no time, so it shares an experiment with nothing that has.
    fn validate_linkage(&self, document: &Document) -> Result<()> {
        let mut others = BodyKind::names().chain(["pin", "load", "obstacle", "contact", "probe", "scheme"]);
        let is_own = self.study.is_some().then_some(self.demands.scope == Scope::Linkage);
        let (key, cause) = match self.linkage.len() {
            0 if is_own == Some(true) => ("study.kind", "this study needs a [linkage.NAME]"),
            0 => return Ok(()),
            2.. => ("linkage", "an experiment has one linkage, which may be in separate parts"),
            _ if is_own == Some(false) => {
                ("study.kind", "the studies of a linkage are `kinematics` and `design`")
            }
            _ => match others.find(|table| document.get(table).is_some()) {
                Some(table) => {
                    (table, "a linkage has no mass and no forces, so it has an experiment to itself")
                }
                None => return Ok(()),
            },
        };
        Err(document.error(key, cause))
    }

    fn validate_names(&self, document: &Document) -> Result<()> {
        self.bodies.validate_inner_names(document)?;
        let tables = [
            ("linkage", self.linkage.keys().collect::<Vec<_>>()),
            ("pin", self.pin.keys().collect()),
            ("load", self.load.keys().collect()),
            ("obstacle", self.obstacle.keys().collect()),
            ("scheme", self.scheme.keys().collect()),
            ("probe", self.probe.keys().collect()),
        ];
        let others = tables.iter().flat_map(|(kind, names)| names.iter().map(|name| (*kind, name.as_str())));
        let mut kinds = HashMap::new();
        for (kind, name) in self.bodies.iter().map(|(kind, name, _)| (kind, name)).chain(others) {
            let fail = |cause: String| Err(document.error(&format!("{kind}.{name}"), cause));
            require_plain(name).or_else(fail)?;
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
        let mut table = ToToml::to_toml(self);
        for (key, value) in &mut table {
            restore_formulas(value, document.root().get(key));
            rename_files(key, value, &file_keys(key), rename);
        }
        table.to_string()
    }
}

/// The reader lists the keys that it skipped last. The choices for a stray key have the bodies after `parameters`.
fn with_body_kinds_in_place(mut error: ReadError) -> ReadError {
    if error.stray_key().is_some()
        && let Flaw::UnknownKey { known, .. } = &mut error.flaw
        && let Some(parameters) = known.iter().position(|key| key == "parameters")
    {
        known[parameters + 1..].rotate_right(BODY_KINDS.len());
    }
    error
}

/// The place, among the top-level keys of `root`, of the one that holds a dotted `key`.
fn position_in(root: &Value, key: &str) -> Option<usize> {
    root.as_table()?.keys().position(|top| key.split('.').next() == Some(top))
}

/// Puts back the text of each number that was `typed` as a formula.
fn restore_formulas(value: &mut Value, typed: Option<&Value>) {
    let Some(typed) = typed else { return };
    match value {
        Value::Float(_) | Value::Integer(_) if typed.is_str() => *value = typed.clone(),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                restore_formulas(item, typed.get(index));
            }
        }
        Value::Table(table) => {
            for (key, value) in table {
                restore_formulas(value, typed.get(key));
            }
        }
        _ => {}
    }
}

/// The keys that name files within the top-level `table`. A study's `values` may be given to any such key.
fn file_keys(table: &str) -> Vec<&'static str> {
    match BodyKind::named(table) {
        Some(kind) => kind.keys().iter().filter(|key| key.is_file).map(|key| key.name).collect(),
        None if table == MODULE => vec![MODULE],
        None => vec!["mesh", "move", "ramp", "target", "model", "values"],
    }
}

fn rename_files(key: &str, value: &mut Value, file_keys: &[&str], rename: &dyn Fn(&str) -> Option<String>) {
    match value {
        Value::String(name) if file_keys.contains(&key) => *name = rename(name).unwrap_or(name.clone()),
        Value::Array(items) => {
            for item in items {
                rename_files(key, item, file_keys, rename);
            }
        }
        Value::Table(table) => {
            for (key, value) in table {
                rename_files(key, value, file_keys, rename);
            }
        }
        _ => {}
    }
}
