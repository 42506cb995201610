//! The `[scheme.NAME]` table: a `base` method with keys that the method itself reads, or a Butcher tableau.

use super::registry::Registry;
use crate::error::Result;
use crate::input::{Document, Fault, Files, Flaw, ReadError, canonical, merged_schema, read};
use crate::integrate::schemes::TableauKeys;
use crate::methods::{KeyFormat, KeysError, MethodEntry, NewMethod, builtin_methods, runge_kutta};
use indexmap::{IndexMap, IndexSet};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;
use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;
use toml::{Table, Value};

const BASE: &str = "base";

/// The keys without which a table is no tableau.
const COEFFICIENTS: [&str; 2] = ["a", "b"];

static TABLEAU: LazyLock<KeyFormat> = LazyLock::new(KeyFormat::of::<TableauKeys>);

#[derive(Clone, Debug, Default)]
pub struct SchemeTable {
    pub base: Option<String>,
    /// All its other keys, in the order of the file. [`Self::evaluate`] fills them in.
    keys: Table,
}

/// The keys of each method that has any, under its name, and then those of a tableau.
fn formats() -> impl Iterator<Item = (&'static str, &'static KeyFormat)> {
    let methods =
        builtin_methods().iter().filter_map(|entry| Some((entry.name.as_str(), entry.key_format()?)));
    methods.chain([("A tableau", &*TABLEAU)])
}

fn known_keys() -> IndexSet<&'static String> {
    formats().flat_map(|(_, format)| &format.names).collect()
}

/// The methods that the schemes of an experiment define, in the order of the file.
pub fn build_schemes(
    tables: &IndexMap<String, SchemeTable>,
    registry: &Registry,
    document: &Document,
    files: &Files,
    warnings: &mut Vec<String>,
) -> Result<Vec<MethodEntry>> {
    let mut schemes = Vec::new();
    for (name, table) in tables {
        let key = format!("scheme.{name}");
        let mut warn = |warning: &str| warnings.push(format!("{key}: {warning}"));
        let scheme =
            table.build(name, &schemes, registry, files, &mut warn).map_err(|error| match error {
                KeysError::Unreadable(error) => document.misread(&key, &error),
                KeysError::Invalid(fault) => document.fault(&key, fault),
                KeysError::InFile(error) => error,
            })?;
        schemes.push(scheme);
    }
    Ok(schemes)
}

fn check_name(name: &str, earlier: &[MethodEntry]) -> Result<(), Fault> {
    if !name.starts_with(char::is_alphanumeric)
        || !name.chars().all(|c| c.is_alphanumeric() || "-_+ ".contains(c))
        || name.len() > 100
    {
        let cause = "a scheme's name is also a folder's: up to 100 letters, digits, `-`, `_`, `+` and spaces, starting with a letter or a digit";
        return Err(Fault::new("", cause));
    }
    if let Some(twin) = earlier.iter().find(|other| canonical(&other.name) == canonical(name)) {
        let cause = format!("integrators' names match in any letter case, so this is `{}` again", twin.name);
        return Err(Fault::new("", cause));
    }
    Ok(())
}

impl SchemeTable {
    /// Takes its keys from the document, so that only their own types judge them. It checks the name and the type
    /// of each, and replaces each formula by its value. The experiment's parameters must be in scope.
    pub fn evaluate(&mut self, name: &str, document: &Document) -> Result<()> {
        let misread = |error: ReadError| document.misread(&format!("scheme.{name}"), &error);
        let table = document.get("scheme").and_then(|schemes| schemes.get(name)?.as_table());
        self.keys = table.expect("the scheme was read from this document").clone();
        self.keys.retain(|key, _| key != BASE);
        let known = known_keys();
        if let Some(stray) = self.keys.keys().find(|key| !known.contains(key)) {
            let known = [BASE.to_owned()].into_iter().chain(known.into_iter().cloned()).collect();
            let flaw = Flaw::UnknownKey { name: stray.clone(), known };
            return Err(misread(ReadError { key: stray.clone(), flaw }));
        }
        // Its own method reads first. A key that another method reads is refused when the scheme is built.
        let base = canonical(self.base.as_deref().unwrap_or(name));
        let mut unread = self.keys.clone();
        for (_, format) in formats().filter(|(method, _)| *method == base).chain(formats()) {
            let (own, others): (Table, Table) = unread.into_iter().partition(|(key, _)| format.has(key));
            unread = others;
            match format.evaluate(own) {
                Ok(own) => self.keys.extend(own),
                // That too is reported then, with advice.
                Err(ReadError { key, flaw: Flaw::MissingKey(_) }) if key.is_empty() => {}
                Err(error) => return Err(misread(error)),
            }
        }
        Ok(())
    }

    /// `earlier` holds the schemes before it in the file.
    fn build(
        &self,
        name: &str,
        earlier: &[MethodEntry],
        registry: &Registry,
        files: &Files,
        warn: &mut dyn FnMut(&str),
    ) -> Result<MethodEntry, KeysError> {
        check_name(name, earlier)?;
        let namesake = registry.integrator(name, &[]).ok();
        let base = match &self.base {
            Some(base) => Some(registry.integrator(base, &[]).map_err(|cause| Fault::new(BASE, cause))?),
            None if COEFFICIENTS.iter().any(|key| self.keys.contains_key(*key)) => None,
            None => namesake.clone(),
        };
        let rank = namesake.map(|namesake| namesake.rank);
        if rank.is_some() && rank != base.as_ref().map(|base| base.rank) {
            warn("it takes the place of the built-in integrator of that name");
        }
        let new = match &base {
            Some(base) => self.configure(base, files)?,
            None => self.tableau(warn)?,
        };
        Ok(MethodEntry::new(name, "", new).ranked(rank.unwrap_or(registry.integrators.len() + earlier.len())))
    }

    fn configure(&self, base: &MethodEntry, files: &Files) -> Result<NewMethod, KeysError> {
        let allowed = base.key_format().map_or(&[][..], |format| &format.names);
        let Some(stray) = self.keys.keys().find(|key| !allowed.contains(key)) else {
            return base.configured(self.keys.clone(), files);
        };
        let cause = if TABLEAU.has(stray) {
            "give `base` or a tableau, not both".to_owned()
        } else if allowed.is_empty() {
            format!("{} has no parameters", base.name)
        } else {
            format!("the parameters of {} are {}", base.name, allowed.join(", "))
        };
        Err(Fault::new(stray, cause).into())
    }

    fn tableau(&self, warn: &mut dyn FnMut(&str)) -> Result<NewMethod, KeysError> {
        if !COEFFICIENTS.iter().all(|key| self.keys.contains_key(*key)) {
            let cause = "give `base` with its parameters, or a tableau with both `a` and `b`";
            return Err(Fault::new("", cause).into());
        }
        if let Some(stray) = self.keys.keys().find(|key| !TABLEAU.has(key)) {
            return Err(Fault::new(stray, "a tableau has no such parameter").into());
        }
        let keys: TableauKeys = read(&Value::Table(self.keys.clone()), &[]).map_err(KeysError::Unreadable)?;
        let tableau = keys.tableau()?;
        if let Some(order) = tableau.rough_order() {
            warn(&format!(
                "it meets the conditions of order {order} only roughly, which limits its accuracy at small steps; give more digits, or formulas"
            ));
        }
        Ok(runge_kutta(tableau))
    }
}

/// Keys are written in one order, however they were given, so that equal experiments have equal text.
impl Serialize for SchemeTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let base = self.base.clone().map(Value::String);
        let keys = known_keys().into_iter().filter_map(|key| Some((key.as_str(), self.keys.get(key)?)));
        serializer.collect_map(base.iter().map(|base| (BASE, base)).chain(keys))
    }
}

impl<'de> Deserialize<'de> for SchemeTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for SchemeTable {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a table such as [scheme.mine]")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<Self, A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            if key == BASE {
                self.base = Some(entries.next_value()?);
            } else {
                entries.next_value::<IgnoredAny>()?;
            }
        }
        Ok(self)
    }
}

impl JsonSchema for SchemeTable {
    fn schema_name() -> Cow<'static, str> {
        "SchemeTable".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut base = generator.subschema_for::<Option<String>>();
        let text = "See `stiffstep list`. By default, the integrator that has the table's name.";
        base.insert("description".to_owned(), text.into());
        let merged = merged_schema(
            "An integrator with parameters, or a Butcher tableau. Its name works wherever a built-in one does.",
            json!({ BASE: base }),
            formats().map(|(name, format)| (name, format.schema(generator))).collect(),
        );
        Schema::try_from(merged).expect("a merged schema is an object")
    }
}
