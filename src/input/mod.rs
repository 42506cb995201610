//! Reading an experiment's TOML: the document, the reader that every table goes through, checked values, and the
//! files that the experiment names. Each feature declares its own keys with these.

mod document;
mod files;
pub mod parameters;
mod range;
mod reader;
mod schema;
mod unread;
mod values;
mod varying;

pub use document::{Document, StoredDocument, is_within, lookup};
pub use files::{Bytes, Files};
pub use range::{Numbers, ValueRange, as_number};
pub use reader::{Flaw, ReadError, read};
pub use schema::merged_schema;
pub use unread::{UnreadKey, no_effect};
pub(crate) use values::by_shape;
pub use values::{
    Bound, Count, Finite, Fraction, Index, NonNegative, Poisson, Positive, Rotate, Triple, Twin,
    UnitInterval, Vector,
};
pub use varying::{Position, Signal, Time, Varying};

use crate::error::excerpt;

/// What is wrong with a key of some table.
#[derive(Debug)]
pub struct Fault {
    /// Dotted, from that table. It is empty for the table as a whole.
    pub key: String,
    pub cause: String,
}

impl Fault {
    pub fn new(key: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { key: key.into(), cause: cause.into() }
    }
}

/// A table that has been read, as `experiment.toml` holds it: with its defaults filled in.
pub trait ToToml {
    fn to_toml(&self) -> toml::Table;
}

impl<T: serde::Serialize> ToToml for T {
    fn to_toml(&self) -> toml::Table {
        toml::Table::try_from(self).expect("what was read from TOML can be written to it")
    }
}

/// Names of materials, integrators and models match in any letter case, with `_` or a space for `-`.
pub fn canonical(name: &str) -> String {
    name.to_lowercase().replace(['_', ' '], "-")
}

/// Fails unless `name` can stand in a dotted key, and in the header of a table.
pub fn require_plain(name: &str) -> Result<(), String> {
    if name.is_empty() || name.contains(|c: char| c == '.' || c == ',' || c.is_control()) {
        let name = excerpt(name);
        return Err(format!(
            "the name `{name}` must not be empty, or hold a dot, a comma or a control character"
        ));
    }
    Ok(())
}
