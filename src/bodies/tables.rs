//! The `[KIND.NAME]` tables of all the bodies in an experiment, each read by its own kind.

use super::{BODY_KINDS, Bodies, Body, BodyBuilder, Discretization, DiscretizationDefaults, KeyInfo};
use crate::error::Result;
use crate::input::{Document, Fault, ReadError, ToToml, read};
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use std::borrow::Cow;
use std::fmt::Debug;
use std::sync::Arc;
use toml::Value;

/// The keys of one body.
pub trait BodyTable: ToToml + Debug + Send + Sync {
    /// Those of its keys that are stiffnesses or files, or that a fit or an axis treats in a special way.
    fn keys() -> &'static [KeyInfo]
    where
        Self: Sized;

    /// The key whose named tables give parts of the body stiffnesses of their own.
    fn parts_key() -> Option<&'static str>
    where
        Self: Sized,
    {
        None
    }

    /// Checks the names of the tables within it.
    fn validate_names(&self) -> Result<(), Fault> {
        Ok(())
    }

    /// `None` for a body that has no choice of element.
    fn discretization(&self, _defaults: DiscretizationDefaults) -> Option<Discretization> {
        None
    }

    /// Whether it has a choice of element, and leaves it to the default.
    fn has_default_element(&self) -> bool {
        false
    }

    /// Whether its body [will have slopes](Body::section_hint).
    fn has_slopes(&self) -> bool {
        false
    }

    /// Counts the elements that it will generate against the limit and the memory, before any body allocates its own.
    fn reserve_elements(&self, _name: &str, _builder: &mut BodyBuilder) -> Result<()> {
        Ok(())
    }

    /// Appends its nodes and their start to `builder`.
    fn build(&self, name: &str, builder: &mut BodyBuilder) -> Result<Arc<dyn Body>>;
}

/// The tables of one kind, by name.
type NamedTables = IndexMap<String, Arc<dyn BodyTable>>;

/// An entry of [`BODY_KINDS`].
#[derive(Debug)]
pub struct BodyKind {
    /// The top-level key of its tables.
    pub name: &'static str,
    keys: fn() -> &'static [KeyInfo],
    parts_key: fn() -> Option<&'static str>,
    read: fn(&Value) -> Result<NamedTables, ReadError>,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

impl BodyKind {
    pub const fn new<T: BodyTable + DeserializeOwned + JsonSchema + 'static>(name: &'static str) -> Self {
        Self {
            name,
            keys: T::keys,
            parts_key: T::parts_key,
            read: |value| {
                let tables: IndexMap<String, T> = read(value, &[])?;
                Ok(tables
                    .into_iter()
                    .map(|(name, table)| (name, Arc::new(table) as Arc<dyn BodyTable>))
                    .collect())
            },
            schema: SchemaGenerator::subschema_for::<IndexMap<String, T>>,
        }
    }

    /// The top-level key of each kind, in order.
    pub fn names() -> impl Iterator<Item = &'static str> {
        BODY_KINDS.iter().map(|kind| kind.name)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        BODY_KINDS.iter().find(|kind| kind.name == name)
    }

    /// See [`BodyTable::keys`].
    pub fn keys(&self) -> &'static [KeyInfo] {
        (self.keys)()
    }

    pub fn key(&self, name: &str) -> Option<&'static KeyInfo> {
        self.keys().iter().find(|key| key.name == name)
    }

    /// See [`BodyTable::parts_key`].
    pub fn parts_key(&self) -> Option<&'static str> {
        (self.parts_key)()
    }
}

/// For each kind that an experiment has, its tables. It is flattened into the top level of the experiment.
#[derive(Clone, Debug, Default)]
pub struct BodyTables(IndexMap<&'static str, NamedTables>);

impl BodyTables {
    /// Reads them from the `root` of an experiment. Of several mistakes, it gives the first in the file.
    pub fn read(root: &Value) -> Result<Self, ReadError> {
        let mut kinds: IndexMap<_, _> =
            BODY_KINDS.iter().map(|kind| (kind.name, NamedTables::new())).collect();
        for (key, value) in root.as_table().into_iter().flatten() {
            if let Some(kind) = BodyKind::named(key) {
                kinds[kind.name] = (kind.read)(value).map_err(|error| {
                    let key = if error.key.is_empty() { key.clone() } else { format!("{key}.{}", error.key) };
                    ReadError { key, ..error }
                })?;
            }
        }
        kinds.retain(|_, tables| !tables.is_empty());
        Ok(Self(kinds))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The kind, the name and the table of each body, in the order of the model's nodes.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &str, &dyn BodyTable)> {
        self.0.iter().flat_map(|(&kind, tables)| {
            tables.iter().map(move |(name, table)| (kind, name.as_str(), &**table))
        })
    }

    pub fn validate_inner_names(&self, document: &Document) -> Result<()> {
        for (kind, name, table) in self.iter() {
            table.validate_names().map_err(|fault| document.fault(&format!("{kind}.{name}"), fault))?;
        }
        Ok(())
    }

    /// It must come before [`Self::build`].
    pub fn reserve_elements(&self, builder: &mut BodyBuilder) -> Result<()> {
        self.iter().try_for_each(|(_, name, table)| table.reserve_elements(name, builder))?;
        builder.budget.require(builder.context.document)
    }

    pub fn build(&self, builder: &mut BodyBuilder) -> Result<Bodies> {
        self.iter().map(|(_, name, table)| table.build(name, builder)).collect()
    }
}

impl Serialize for BodyTables {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let written = |tables: &NamedTables| -> toml::Table {
            tables.iter().map(|(name, table)| (name.clone(), Value::Table((**table).to_toml()))).collect()
        };
        serializer.collect_map(self.0.iter().map(|(kind, tables)| (kind, written(tables))))
    }
}

impl JsonSchema for BodyTables {
    fn schema_name() -> Cow<'static, str> {
        "BodyTables".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let properties: serde_json::Map<_, _> = BODY_KINDS
            .iter()
            .map(|kind| (kind.name.to_owned(), (kind.schema)(generator).to_value()))
            .collect();
        json_schema!({ "type": "object", "properties": properties })
    }
}
