//! Numbers that may be formulas of time, or of position.

use super::parameters;
use super::values::Finite;
use crate::formula::Formula;
use schemars::JsonSchema;
use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize};
use std::marker::PhantomData;
use toml::Value;

pub trait Variables {
    const NAMES: &[&str];
}

#[derive(Clone, Debug, JsonSchema)]
pub struct Time;

#[derive(Clone, Debug, JsonSchema)]
pub struct Position;

impl Variables for Time {
    const NAMES: &[&str] = &["t"];
}

impl Variables for Position {
    const NAMES: &[&str] = &["x", "y", "z"];
}

/// A number, or a formula.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(transparent)]
#[schemars(inline)]
pub struct Varying<V> {
    #[schemars(with = "Finite")]
    source: Value,
    #[serde(skip)]
    pub formula: Formula,
    #[serde(skip)]
    variables: PhantomData<V>,
}

impl<V> Default for Varying<V> {
    fn default() -> Self {
        Self { source: Value::Float(0.0), formula: Formula::number(0.0), variables: PhantomData }
    }
}

impl<V: Variables> Varying<V> {
    fn read(source: Value) -> Result<Self, String> {
        let (source, formula) = match &source {
            Value::String(text) => (source.clone(), parameters::parse(text, V::NAMES)?),
            _ => {
                let Finite(number) = super::read(&source, &[]).map_err(|error| error.to_string())?;
                (Value::Float(number), Formula::number(number))
            }
        };
        Ok(Self { source, formula, variables: PhantomData })
    }
}

impl<'de, V: Variables> Deserialize<'de> for Varying<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::read(Value::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

/// A formula of time, or the name of a CSV file.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Signal {
    Formula(Varying<Time>),
    File(String),
}

impl<'de> Deserialize<'de> for Signal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let names_a_file = |text: &str| {
            [".csv", ".tsv", ".txt", ".dat", ".prn"].iter().any(|end| text.to_lowercase().ends_with(end))
        };
        match Value::deserialize(deserializer)? {
            Value::String(name) if names_a_file(&name) => Ok(Self::File(name)),
            source => Varying::read(source).map(Self::Formula).map_err(D::Error::custom),
        }
    }
}
