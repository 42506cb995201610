//! What a study is to the rest of the program: a struct of keys that can run, and a [`Kind`] that names it.

use super::{Halt, Job, Results, Work};
use crate::config::{Demands, Scope, StudyTable};
use crate::error::Result;
use crate::input::{Document, ReadError, ToToml, read};
use crate::math::SortWith;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use std::any::Any;
use std::sync::Arc;
use toml::{Table, Value};

/// Implemented by the struct of a study's keys. Its fields, in their order, are the keys of `[study]` beside `kind`.
pub trait Study: Any + Send + Sync + ToToml {
    /// What each of its runs does. Any key that such work does not read is reported.
    fn work(&self) -> Work;

    /// What it needs of the scene. The scope is that of its [`Kind`], whatever this says.
    fn demands(&self) -> Demands {
        Demands::default()
    }

    /// Checks what the types of the keys cannot, before any scene is built.
    fn validate(&self, _document: &Document) -> Result<()> {
        Ok(())
    }

    /// The loosest solver tolerance that it allows. `_is_given` is whether the experiment sets `solver.tolerance`.
    fn solver_tolerance(&self, _is_given: bool) -> Option<f64> {
        None
    }

    /// Whether `[solver]` applies whatever the integrators are.
    fn always_solves(&self) -> bool {
        false
    }

    /// Whether `[probe.NAME]` applies.
    fn records_probes(&self) -> bool {
        false
    }

    /// Whether `[output]` applies.
    fn writes_output(&self) -> bool {
        false
    }

    /// It must pass the defaults that it chooses to [`Job::record`] before it claims the results folder.
    fn run(&self, job: &mut Job) -> Result<Results, Halt>;
}

impl dyn Study {
    pub fn downcast<S: Study>(&self) -> Option<&S> {
        (self as &dyn Any).downcast_ref()
    }
}

/// The keys that a study takes, given its table.
type KeyList = fn(&Table) -> &'static [&'static str];

/// A value of `study.kind`.
pub struct Kind {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) scope: Scope,
    /// The CSV files that it can write.
    pub(super) tables: &'static [&'static str],
    pub(super) read: fn(&Value) -> Result<Arc<dyn Study>, ReadError>,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
    keys: Option<KeyList>,
}

/// The keys that a study takes, in the order in which a message lists them.
pub(super) struct AcceptedKeys {
    pub all: Vec<String>,
    pub required: Vec<String>,
}

impl Kind {
    pub const fn new<S: Study + DeserializeOwned + JsonSchema>(
        name: &'static str,
        description: &'static str,
    ) -> Self {
        Self {
            name,
            description,
            scope: Scope::Bodies,
            tables: &[],
            read: |table| Ok(Arc::new(read::<S>(table, &["kind"])?)),
            schema: S::json_schema,
            keys: None,
        }
    }

    pub const fn scope(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub const fn tables(self, tables: &'static [&'static str]) -> Self {
        Self { tables, ..self }
    }

    /// For a study that takes some keys only with certain values of others. By default it takes all its fields.
    pub const fn keys(self, keys: KeyList) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// The fields of its struct, and those among them that have no default.
    pub(super) fn fields(&self) -> AcceptedKeys {
        let schema = (self.schema)(&mut SchemaGenerator::default());
        let properties = schema.get("properties").and_then(|properties| properties.as_object());
        let required = schema.get("required").and_then(|required| required.as_array());
        AcceptedKeys {
            all: properties.into_iter().flat_map(|properties| properties.keys().cloned()).collect(),
            required: required
                .into_iter()
                .flatten()
                .filter_map(|key| key.as_str().map(str::to_owned))
                .collect(),
        }
    }

    /// The keys that it takes with the values in `table`, the required ones first.
    pub(super) fn accepted_keys(&self, table: &Table) -> AcceptedKeys {
        let AcceptedKeys { mut all, required } = self.fields();
        if let Some(keys) = self.keys {
            all = keys(table).iter().map(|key| key.to_string()).collect();
        }
        all.sort_with_key(|key| !required.contains(key));
        AcceptedKeys { all, required }
    }
}

impl Job<'_> {
    /// Keeps the study's `keys`, with their defaults filled in, for `experiment.toml` and the identity of its runs.
    pub(super) fn record(&mut self, keys: &dyn ToToml) {
        let table = self.spec.study.as_mut().expect("only a study has keys");
        *table = StudyTable::new(table.kind().expect("the kind has been read"), keys);
    }
}
