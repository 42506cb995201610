//! The keys of a method's `[scheme.NAME]` table, behind an interface that hides their type.

use crate::error::Error;
use crate::input::{Fault, ReadError, ToToml, read};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use toml::{Table, Value};

/// Why some keys make no method.
#[derive(Debug)]
pub enum KeysError {
    Unreadable(ReadError),
    Invalid(Fault),
    /// The fault lies in a file that a key names.
    InFile(Error),
}

impl From<Fault> for KeysError {
    fn from(fault: Fault) -> Self {
        Self::Invalid(fault)
    }
}

/// The names, the types and the schema of some keys.
#[derive(Clone)]
pub struct KeyFormat {
    /// In the order in which messages list them.
    pub names: Vec<String>,
    evaluate: fn(&Value) -> Result<Table, ReadError>,
    schema: fn(&mut SchemaGenerator) -> Schema,
}

impl KeyFormat {
    /// The fields of `K`, which must deny unknown ones.
    pub fn of<K: DeserializeOwned + Serialize + JsonSchema>() -> Self {
        // Serde lists a struct's fields only to an unknown key.
        let probe = Value::Table(Table::from_iter([("?".to_owned(), Value::Boolean(true))]));
        let error = read::<K>(&probe, &[]).err();
        let (_, names) = error.as_ref().and_then(ReadError::stray_key).expect("the keys deny unknown fields");
        Self {
            names: names.to_vec(),
            evaluate: |keys| read::<K>(keys, &[]).map(|keys| keys.to_toml()),
            schema: K::json_schema,
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.names.iter().any(|name| name == key)
    }

    /// Checks the type of each of `keys`, and replaces each formula by its value.
    pub fn evaluate(&self, keys: Table) -> Result<Table, ReadError> {
        (self.evaluate)(&Value::Table(keys))
    }

    pub fn schema(&self, generator: &mut SchemaGenerator) -> Schema {
        let mut schema = (self.schema)(generator);
        if let Some(Json::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|key, _| self.has(key));
        }
        schema
    }
}
