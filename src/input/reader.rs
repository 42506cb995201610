//! The one serde reader of TOML values. Its errors carry the dotted key at fault, in an experiment's terms.

use crate::error::unknown;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, IntoDeserializer, Unexpected, Visitor};
use std::fmt;
use toml::Value;

#[derive(Debug)]
pub struct ReadError {
    /// Dotted, from the value that was read. A list's items are numbered from 0.
    pub key: String,
    pub flaw: Flaw,
}

/// What is wrong at a key. A table that knows more about its keys can word the first two itself.
#[derive(Debug)]
pub enum Flaw {
    UnknownKey { name: String, known: Vec<String> },
    MissingKey(&'static str),
    Other(String),
}

/// Reads `value`, without the `skipped` keys of its table, which the caller reads apart.
pub fn read<T: DeserializeOwned>(value: &Value, skipped: &[&str]) -> Result<T, ReadError> {
    T::deserialize(Reader { value, skipped }).map_err(|error| error.knowing(skipped))
}

impl ReadError {
    fn new(flaw: Flaw) -> Self {
        Self { key: String::new(), flaw }
    }

    fn within(mut self, key: &dyn fmt::Display) -> Self {
        self.key = if self.key.is_empty() { key.to_string() } else { format!("{key}.{}", self.key) };
        self
    }

    /// Adds `others` to the keys that the outermost table knows.
    fn knowing(mut self, others: &[&str]) -> Self {
        if let Flaw::UnknownKey { name, known } = &mut self.flaw
            && *name == self.key
        {
            known.extend(others.iter().map(|other| other.to_string()));
        }
        self
    }

    /// The unknown key of the outermost table, if that is the flaw, and the keys that the table has.
    pub fn stray_key(&self) -> Option<(&str, &[String])> {
        match &self.flaw {
            Flaw::UnknownKey { name, known } if *name == self.key => Some((name, known)),
            _ => None,
        }
    }
}

impl fmt::Display for ReadError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.flaw {
            Flaw::UnknownKey { name, known } => {
                formatter.write_str(&unknown("key", name, known.iter().map(String::as_str)))
            }
            Flaw::MissingKey(name) => write!(formatter, "missing key `{name}`"),
            Flaw::Other(cause) => formatter.write_str(cause),
        }
    }
}

impl std::error::Error for ReadError {}

impl de::Error for ReadError {
    fn custom<T: fmt::Display>(cause: T) -> Self {
        Self::new(Flaw::Other(cause.to_string()))
    }

    fn invalid_type(found: Unexpected, expected: &dyn Expected) -> Self {
        let found = match found {
            Unexpected::Map => "table".to_owned(),
            Unexpected::Seq => "list".to_owned(),
            other => other.to_string(),
        };
        let expected = match expected.to_string().as_str() {
            "a map" => "a table".to_owned(),
            "a sequence" => "a list".to_owned(),
            other => other.to_owned(),
        };
        Self::custom(format!("invalid type: {found}, expected {expected}"))
    }

    fn unknown_variant(name: &str, known: &'static [&'static str]) -> Self {
        Self::custom(unknown("choice", name, known.iter().copied()))
    }

    fn unknown_field(name: &str, known: &'static [&'static str]) -> Self {
        let known = known.iter().map(|key| key.to_string()).collect();
        Self::new(Flaw::UnknownKey { name: name.to_owned(), known })
    }

    fn missing_field(name: &'static str) -> Self {
        Self::new(Flaw::MissingKey(name))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    skipped: &'a [&'a str],
}

impl<'a> Reader<'a> {
    fn new(value: &'a Value) -> Self {
        Self { value, skipped: &[] }
    }

    fn mismatch(self, expected: &dyn Expected) -> ReadError {
        let found = match self.value {
            Value::String(text) => Unexpected::Str(text),
            Value::Integer(whole) => Unexpected::Signed(*whole),
            Value::Float(number) => Unexpected::Float(*number),
            Value::Boolean(flag) => Unexpected::Bool(*flag),
            Value::Datetime(_) => Unexpected::Other("date"),
            Value::Array(_) => Unexpected::Seq,
            Value::Table(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, expected)
    }
}

/// A type that asks for one shape is visited only with that shape, so the code for the others is never compiled.
impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = ReadError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.value {
            Value::String(text) => visitor.visit_str(text),
            Value::Integer(whole) => visitor.visit_i64(*whole),
            Value::Float(number) => visitor.visit_f64(*number),
            Value::Boolean(flag) => visitor.visit_bool(*flag),
            Value::Datetime(_) => Err(self.mismatch(&visitor)),
            Value::Array(_) => self.deserialize_seq(visitor),
            Value::Table(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.value {
            Value::Array(items) => visitor.visit_seq(ListItems(items.iter().enumerate())),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        match self.value {
            Value::Table(table) => {
                visitor.visit_map(TableEntries { rest: table.iter(), skipped: self.skipped, current: None })
            }
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        choices: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        match self.value {
            Value::String(text) => visitor.visit_enum(text.as_str().into_deserializer()),
            _ => Err(self.mismatch(&format!("one of {}", choices.join(", ")).as_str())),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, ReadError> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ReadError> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct tuple
        tuple_struct identifier
    }
}

struct ListItems<'a>(std::iter::Enumerate<std::slice::Iter<'a, Value>>);

impl<'de> de::SeqAccess<'de> for ListItems<'_> {
    type Error = ReadError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        let Some((index, item)) = self.0.next() else { return Ok(None) };
        seed.deserialize(Reader::new(item)).map(Some).map_err(|error| error.within(&index))
    }
}

struct TableEntries<'a> {
    rest: toml::map::Iter<'a, String, Value>,
    skipped: &'a [&'a str],
    current: Option<(&'a String, &'a Value)>,
}

impl<'a> TableEntries<'a> {
    fn advance(&mut self) -> Option<&'a str> {
        self.current = self.rest.find(|(key, _)| !self.skipped.contains(&key.as_str()));
        Some(self.current?.0)
    }
}

impl<'de> de::MapAccess<'de> for TableEntries<'_> {
    type Error = ReadError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, ReadError> {
        let Some(key) = self.advance() else { return Ok(None) };
        seed.deserialize(key.into_deserializer()).map(Some).map_err(|error: ReadError| error.within(&key))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, ReadError> {
        let (key, value) = self.current.expect("serde asks for a key before its value");
        seed.deserialize(Reader::new(value)).map_err(|error| error.within(key))
    }
}
