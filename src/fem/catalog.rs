//! The materials that an experiment can name, and the keys that a material has of its own.

use super::definition::{BuiltinMaterial, SolidDefinition};
use super::material::{Material, Moduli};
use super::solid::Solid;
use crate::error::unknown;
use crate::input::{Fault, Finite, by_shape, canonical};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const BUILT_IN: [(&str, &str, BuiltinMaterial); 7] = [
    ("linear", "Hooke's law of the small strain; wrong under rotation", BuiltinMaterial::Linear),
    ("stvk", "St. Venant-Kirchhoff: Hooke's law of Green's strain", BuiltinMaterial::StVenantKirchhoff),
    ("corotated", "Hooke's law in each element's rotated frame", BuiltinMaterial::Corotated),
    ("neo-hookean", "rubber-like; its energy is infinite for a flat element", BuiltinMaterial::NeoHookean),
    (
        "stable-neo-hookean",
        "neo-Hookean with a finite energy under inversion",
        BuiltinMaterial::StableNeoHookean,
    ),
    ("arap", "as rigid as possible: corotated without a volume term", BuiltinMaterial::Arap),
    (
        "warped",
        "linear stiffness, rotated element by element; its Jacobian is approximate",
        BuiltinMaterial::Warped,
    ),
];

by_shape!(
    /// A material's name, or a table with its name as `model` and the keys that it has of its own.
    #[derive(PartialEq)]
    MaterialKey, "a material's name, or a table { model, ... }", { Name(String) if string, Table(MaterialTable) if table }
);

/// A material from outside, with its own keys.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct MaterialTable {
    /// The material's name.
    model: String,
    #[serde(flatten)]
    keys: IndexMap<String, Finite>,
}

impl MaterialKey {
    pub fn named(name: &str) -> Self {
        Self::Name(name.to_owned())
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Name(name) => name,
            Self::Table(table) => &table.model,
        }
    }

    fn keys(&self) -> IndexMap<String, f64> {
        match self {
            Self::Name(_) => IndexMap::new(),
            Self::Table(table) => table.keys.iter().map(|(key, value)| (key.clone(), value.0)).collect(),
        }
    }
}

/// The keys that an experiment gives a material, as in `material = { model = "gent", limit = 50 }`.
///
/// A key that is given and never read is an error, so none is ignored in silence.
#[derive(Debug)]
pub struct MaterialKeys {
    /// The material's name, as it was typed.
    name: String,
    moduli: Option<Moduli>,
    has_read_moduli: bool,
    given: IndexMap<String, f64>,
    /// The keys that the material has asked for, with their values.
    read: IndexMap<String, f64>,
}

/// What is wrong with one of a material's keys. The run reports it with the file and the line.
#[derive(Debug, thiserror::Error)]
#[error("{key}: {cause}")]
pub struct KeyError {
    /// Relative to the solid's table.
    key: String,
    cause: String,
}

impl KeyError {
    fn no_moduli() -> Self {
        let cause = "missing; give `young` and `poisson`, or `lambda` and `mu`".to_owned();
        Self { key: "young".to_owned(), cause }
    }
}

impl MaterialKeys {
    /// Lamé's parameters, from the solid's `young` and `poisson`. A material that never asks needs neither.
    pub fn moduli(&mut self) -> Result<Moduli, KeyError> {
        self.has_read_moduli = true;
        self.moduli.ok_or_else(KeyError::no_moduli)
    }

    /// The value of a key that must be given. It is finite, and any formula has been evaluated.
    pub fn number(&mut self, key: &str) -> Result<f64, KeyError> {
        match self.given.get(key) {
            Some(&value) => Ok(self.number_or(key, value)),
            None => Err(self.error(key, "this material needs it")),
        }
    }

    /// The value of a key, or `default` if it is not given.
    pub fn number_or(&mut self, key: &str, default: f64) -> f64 {
        let value = self.given.get(key).copied().unwrap_or(default);
        self.read.insert(key.to_owned(), value);
        value
    }

    /// The error for a value that the material cannot take.
    pub fn error(&self, key: &str, cause: impl Into<String>) -> KeyError {
        KeyError { key: format!("material.{key}"), cause: cause.into() }
    }

    fn with_moduli(&self, moduli: Moduli) -> Self {
        Self {
            name: self.name.clone(),
            moduli: Some(moduli),
            given: self.given.clone(),
            read: IndexMap::new(),
            ..*self
        }
    }

    /// Words a `fault` of a key that the material cannot be paired with.
    fn mismatch(&self, fault: Fault) -> Fault {
        Fault::new(fault.key, format!("it does not go with the material `{}`: {}", self.name, fault.cause))
    }

    fn refuse_unread(&self) -> Result<(), KeyError> {
        let Some(stray) = self.given.keys().find(|key| !self.read.contains_key(*key)) else { return Ok(()) };
        if self.read.is_empty() {
            return Err(self.error(stray, format!("`{}` has no keys of its own", self.name)));
        }
        Err(self.error(stray, unknown("key", stray, self.read.keys().map(String::as_str))))
    }
}

impl From<KeyError> for Fault {
    fn from(error: KeyError) -> Self {
        Self::new(error.key, error.cause)
    }
}

type NewSolid = dyn Fn(SolidDefinition, &mut MaterialKeys) -> Result<Arc<Solid>, Fault> + Send + Sync;

#[derive(Clone)]
pub struct MaterialEntry {
    pub name: String,
    pub description: String,
    pub builtin: Option<BuiltinMaterial>,
    new: Arc<NewSolid>,
}

pub struct BuiltSolid {
    pub solid: Arc<Solid>,
    /// Whether its material has asked for the solid's moduli.
    pub uses_moduli: bool,
}

impl MaterialEntry {
    /// A fault's key is relative to the solid's table.
    pub fn build(
        &self,
        definition: SolidDefinition,
        key: &MaterialKey,
        moduli: Option<Moduli>,
    ) -> Result<BuiltSolid, Fault> {
        let mut keys = MaterialKeys {
            name: key.name().to_owned(),
            moduli,
            has_read_moduli: false,
            given: key.keys(),
            read: IndexMap::new(),
        };
        let solid = (self.new)(definition, &mut keys)?;
        keys.refuse_unread()?;
        Ok(BuiltSolid { solid, uses_moduli: keys.has_read_moduli })
    }
}

/// The default holds the built-in materials.
#[derive(Clone)]
pub struct Materials(Vec<MaterialEntry>);

impl Default for Materials {
    fn default() -> Self {
        let mut materials = Self(Vec::new());
        for (name, description, builtin) in BUILT_IN {
            let new = move |definition: SolidDefinition, keys: &mut MaterialKeys| {
                definition.of_builtin(builtin, keys.moduli()?).map_err(|fault| keys.mismatch(fault))
            };
            materials.insert(name, description, Some(builtin), Arc::new(new));
        }
        materials
    }
}

impl Materials {
    pub fn find(&self, name: &str) -> Result<&MaterialEntry, String> {
        let found = self.iter().find(|entry| entry.name == canonical(name));
        found.ok_or_else(|| unknown("material", name, self.iter().map(|entry| entry.name.as_str())))
    }

    pub fn iter(&self) -> impl Iterator<Item = &MaterialEntry> + Clone {
        self.0.iter()
    }

    pub fn add<M: Material>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn(Moduli) -> M + Send + Sync + 'static,
    ) {
        self.add_with_keys(name, description, move |keys| keys.moduli().map(&new));
    }

    pub fn add_with_keys<M: Material>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn(&mut MaterialKeys) -> Result<M, KeyError> + Send + Sync + 'static,
    ) {
        let new = move |definition: SolidDefinition, keys: &mut MaterialKeys| {
            let material = new(keys)?;
            let capped =
                keys.moduli.filter(|_| keys.has_read_moduli).and_then(|moduli| definition.capped(moduli));
            // A material that refuses the lesser λ gets the plain element.
            let capped = capped.and_then(|moduli| new(&mut keys.with_moduli(moduli)).ok());
            let solid = definition.with_material(material, capped).map_err(|fault| keys.mismatch(fault))?;
            Ok(Arc::new(solid.with_own_constants(keys.read.values().copied().collect())))
        };
        self.insert(name, description, None, Arc::new(new));
    }

    /// A name that is already there keeps its place.
    fn insert(
        &mut self,
        name: &str,
        description: &str,
        builtin: Option<BuiltinMaterial>,
        new: Arc<NewSolid>,
    ) {
        let entry =
            MaterialEntry { name: canonical(name), description: description.to_owned(), builtin, new };
        match self.0.iter_mut().find(|other| other.name == entry.name) {
            Some(other) => *other = entry,
            None => self.0.push(entry),
        }
    }
}
