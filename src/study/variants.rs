//! The experiment again, with other values for some keys.

use super::selection::require_suitable;
use super::{Job, Study};
use crate::bodies::BodyKind;
use crate::config::{DEFAULT_INTEGRATOR, Spec, build_scene};
use crate::error::Result;
use crate::input::{Document, ValueRange, as_number, by_shape};
use crate::io::Cell;
use crate::methods::MethodEntry;
use crate::scene::Scene;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use toml::Value;

/// Only these tables, and those of the bodies, describe the scene.
const SCENE_TABLES: [&str; 8] =
    ["pin", "load", "obstacle", "contact", "gravity", "parameters", "scheme", "solver"];

/// Repeats the study for each value of one key.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { key, values }")]
pub struct Vary {
    /// A dotted key, such as solid.beam.young.
    pub key: String,
    pub values: ValueRange,
}

by_shape!(Varies, "a table { key, values }, or a list of them", { One(Vary) if table, Several(Vec<Vary>) if list });

/// The experiment with one value of each varied key.
pub struct Variant {
    pub document: Document,
    pub spec: Spec,
    pub study: Option<Arc<dyn Study>>,
    pub scene: Arc<Scene>,
}

/// A key, and the values that a study gives it.
pub struct Varied {
    pub key: String,
    pub values: Vec<Value>,
    /// Where the experiment asks for this.
    pub origin: String,
}

/// A variant for each value of `study.vary`, or just one without it.
pub struct Variants {
    pub key: Option<String>,
    pub values: Vec<Cell>,
    pub list: Vec<Variant>,
}

impl Varies {
    /// Each varied key, with the dotted key of its own table.
    pub fn entries(&self) -> Vec<(String, &Vary)> {
        match self {
            Self::One(vary) => vec![("study.vary".to_owned(), vary)],
            Self::Several(list) => {
                list.iter().enumerate().map(|(index, vary)| (format!("study.vary.{index}"), vary)).collect()
            }
        }
    }

    pub fn keys(&self) -> Vec<String> {
        self.entries().into_iter().map(|(_, vary)| vary.key.clone()).collect()
    }

    /// The methods that its values give to `time.integrator` or to a scheme's `base`, alone or within a table.
    pub fn methods(&self) -> Vec<String> {
        let mut methods = Vec::new();
        for (_, vary) in self.entries() {
            let path: Vec<&str> = vary.key.split('.').collect();
            for value in vary.values.values().unwrap_or_default() {
                add_methods(&path, &value, &mut methods);
            }
        }
        methods
    }

    pub fn require_some(&self, document: &Document) -> Result<()> {
        if self.entries().is_empty() {
            return Err(document.error("study.vary", "the list is empty"));
        }
        Ok(())
    }

    pub fn require_one(&self, document: &Document) -> Result<()> {
        if self.entries().len() > 1 {
            return Err(document.error("study.vary", "only a sweep varies more than one key"));
        }
        self.require_some(document)
    }
}

/// Adds the names of the methods in `value`, which lies at the dotted key `path`.
fn add_methods(path: &[&str], value: &Value, methods: &mut Vec<String>) {
    match (path, value) {
        (["time", "integrator"] | ["scheme", _, "base"], Value::String(name)) => methods.push(name.clone()),
        (_, Value::Table(table)) => {
            for (name, inner) in table {
                add_methods(&[path, &[name.as_str()]].concat(), inner, methods);
            }
        }
        _ => {}
    }
}

impl Varied {
    /// `table` is the dotted key of `vary`. Keys of the scene can be varied, and those under `other_tables`.
    pub fn new(job: &mut Job, table: &str, vary: &Vary, other_tables: &[&str]) -> Result<Self> {
        let mut tables: Vec<&str> = BodyKind::names().chain(SCENE_TABLES).collect();
        tables.extend(other_tables);
        if !tables.contains(&vary.key.split('.').next().unwrap_or_default()) {
            let cause = format!(
                "`{}` cannot be varied; the key must start with one of {}",
                vary.key,
                tables.join(", ")
            );
            return Err(job.document.error(&format!("{table}.key"), cause));
        }
        if job.document.is_overridden(&vary.key) {
            job.warn(format!("{}: the study varies this key, so --set does not change its runs; set {table}.values instead", vary.key));
        }
        let values =
            vary.values.values().map_err(|cause| job.document.error(&format!("{table}.values"), cause))?;
        Ok(Self { key: vary.key.clone(), values, origin: job.document.place(table) })
    }

    pub fn cell(&self, index: usize) -> Cell {
        let value = &self.values[index];
        as_number(value).map_or_else(
            || Cell::Text(value.as_str().map_or_else(|| value.to_string(), str::to_owned)),
            Cell::Number,
        )
    }
}

impl Variant {
    /// With the value at each index given to its key.
    pub fn new(job: &Job, choices: &[(&Varied, usize)]) -> Result<Self> {
        let mut document = job.document.clone();
        for &(Varied { key, values, origin }, index) in choices {
            Spec::set(
                &mut document,
                key,
                values[index].clone(),
                format!("{origin}, with the value {}", values[index]),
            )?;
        }
        let (spec, study) = super::read(&document)?;
        let scene = Arc::new(build_scene(&spec, &document, job.files, job.registry)?);
        Ok(Self { document, spec, study, scene })
    }

    /// A scheme's parameters may be among those varied, so each variant has its own.
    pub fn integrator(&self, job: &Job, name: &str) -> Result<MethodEntry> {
        let entry = job
            .registry
            .integrator(name, &self.scene.schemes)
            .map_err(|cause| self.document.error("time.integrator", cause))?;
        require_suitable(&entry, "time.integrator", &self.spec, &self.scene, &self.document).map(|()| entry)
    }

    pub fn own_integrator(&self, job: &Job) -> Result<MethodEntry> {
        self.integrator(job, self.spec.time.integrator.as_deref().unwrap_or(DEFAULT_INTEGRATOR))
    }
}

impl Variants {
    pub fn new(job: &mut Job, varies: Option<&Varies>) -> Result<Self> {
        let Some((table, vary)) = varies.and_then(|varies| varies.entries().pop()) else {
            return Ok(Self { key: None, values: vec![Cell::Empty], list: vec![Variant::new(job, &[])?] });
        };
        let varied = Varied::new(job, &table, vary, &[])?;
        let indices = 0..varied.values.len();
        let mut list = Vec::new();
        for index in indices.clone() {
            list.push(Variant::new(job, &[(&varied, index)])?);
            job.require_memory_for_variants(&table, &list, indices.len())?;
        }
        let variants =
            Self { values: indices.map(|index| varied.cell(index)).collect(), key: Some(varied.key), list };
        for (index, variant) in variants.list.iter().enumerate() {
            let own =
                |method: &MethodEntry| job.registry.integrator(&method.name, &variant.scene.schemes).ok();
            let methods: Vec<MethodEntry> = job.review.methods.iter().filter_map(own).collect();
            job.note_variant(&variants.describe(index), variant, &methods);
        }
        Ok(variants)
    }

    /// The varied key with the value at `index`. It is empty if nothing is varied.
    pub fn describe(&self, index: usize) -> String {
        self.key.as_ref().map_or(String::new(), |key| format!("{key} = {}", self.values[index].display()))
    }
}
