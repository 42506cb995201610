//! The `[study]` table as it is written, and what a study demands of the scene. Each study reads its own keys.

use super::DEFAULT_INTEGRATOR;
use crate::input::{ToToml, is_within};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use std::borrow::Cow;
use std::fmt;

/// The `kind` of a study, and its keys.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(transparent)]
pub struct StudyTable(pub toml::Table);

/// What a study needs of the experiment. The default is that of a single simulation.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    pub scope: Scope,
    /// Whether its runs are equilibria.
    pub is_static: bool,
    /// Why the study refuses an inextensible body, as the start of a clause such as "its modes need".
    pub needs_stiffness: Option<&'static str>,
    pub integrators: Integrators,
    /// What stands in for those where there is a shell or a rod, if the default cannot step one.
    pub integrators_for_slopes: Option<Integrators>,
    /// The names of any methods that it runs besides those, and that bear only on the choice of element.
    pub other_methods: Vec<String>,
    /// Whether it finds natural frequencies.
    pub is_modal: bool,
    /// The dotted keys that it varies.
    pub varied: Vec<String>,
    /// Whether it varies `contact.method`, and leaves out each integrator that cannot carry one of the values.
    pub compares_contact_methods: bool,
}

/// What a study is of.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scope {
    #[default]
    Bodies,
    Linkage,
    /// The scalar test equation ẍ = -ω² x, which needs no body.
    Oscillator,
}

/// The integrators with which a study steps the scene. They share one method of contact.
#[derive(Clone, Debug)]
pub enum Integrators {
    /// `time.integrator`, or else this one.
    OwnOr(&'static str),
    /// `time.integrator`, or else all.
    OwnOrAll,
    /// The list is empty if the study takes no time steps.
    Listed(Vec<String>),
    All,
}

impl StudyTable {
    pub fn new(kind: &str, keys: &dyn ToToml) -> Self {
        let mut table = toml::Table::new();
        table.insert("kind".to_owned(), kind.into());
        table.extend(keys.to_toml());
        Self(table)
    }

    pub fn kind(&self) -> Option<&str> {
        self.0.get("kind")?.as_str()
    }
}

impl<'de> Deserialize<'de> for StudyTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct AnyTable;

        impl<'de> Visitor<'de> for AnyTable {
            type Value = StudyTable;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a table [study]")
            }

            fn visit_map<A: MapAccess<'de>>(self, entries: A) -> Result<StudyTable, A::Error> {
                toml::Table::deserialize(MapAccessDeserializer::new(entries)).map(StudyTable)
            }
        }

        deserializer.deserialize_map(AnyTable)
    }
}

/// Any table. The layer that knows the studies replaces this definition with their keys.
impl JsonSchema for StudyTable {
    fn schema_name() -> Cow<'static, str> {
        "StudyTable".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object" })
    }
}

impl Demands {
    pub fn varies(&self, key: &str) -> bool {
        self.varied.iter().any(|varied| varied == key)
    }

    /// Whether it varies the dotted `key`, or a table that holds it.
    pub fn varies_within(&self, key: &str) -> bool {
        self.varied.iter().any(|varied| is_within(key, varied))
    }

    /// The names of its integrators, or `None` for a study of them all. `own` is `time.integrator`.
    pub fn integrator_names(&self, own: Option<&str>) -> Option<Vec<String>> {
        match &self.integrators {
            Integrators::OwnOr(default) => Some(vec![own.unwrap_or(default).to_owned()]),
            Integrators::OwnOrAll => own.map(|name| vec![name.to_owned()]),
            Integrators::Listed(names) => Some(names.clone()),
            Integrators::All => None,
        }
    }
}

impl Integrators {
    /// Those of a study's `integrators` key, if it is given.
    pub fn listed_or(listed: &Option<Vec<String>>, default: Self) -> Self {
        listed.clone().map_or(default, Self::Listed)
    }
}

impl Default for Integrators {
    fn default() -> Self {
        Self::OwnOr(DEFAULT_INTEGRATOR)
    }
}
