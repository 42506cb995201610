//! The experiment again, with other values for some keys.

use super::Job;
use super::job::require_suitable;
use crate::error::Result;
use crate::output::Cell;
use crate::registry::IntegratorEntry;
use crate::scene::{DEFAULT_INTEGRATOR, Document, Scene, Spec, Vary, as_number};
use toml::Value;

/// Only these tables describe the scene.
const SCENE_TABLES: [&str; 12] = [
    "solid",
    "cloth",
    "strand",
    "network",
    "pin",
    "load",
    "obstacle",
    "contact",
    "gravity",
    "parameters",
    "scheme",
    "solver",
];

pub struct Variant {
    pub document: Document,
    pub spec: Spec,
    pub scene: Scene,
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

impl Varied {
    /// `table` is the dotted key of `vary`. Keys of the scene can be varied, and those under `other_tables`.
    pub fn new(job: &mut Job, table: &str, vary: &Vary, other_tables: &[&str]) -> Result<Self> {
        let tables = [&SCENE_TABLES, other_tables].concat();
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
        let spec = Spec::read(&document)?;
        Ok(Self { scene: Scene::build(&spec, &document, job.files, job.registry)?, document, spec })
    }

    /// A scheme's parameters may be among those varied, so each variant has its own.
    pub fn integrator(&self, job: &Job, name: &str) -> Result<IntegratorEntry> {
        let entry = job
            .registry
            .integrator(name, &self.scene.schemes)
            .map_err(|cause| self.document.error("time.integrator", cause))?;
        require_suitable(&entry, "time.integrator", (&self.spec, &self.scene, &self.document)).map(|()| entry)
    }

    pub fn own_integrator(&self, job: &Job) -> Result<IntegratorEntry> {
        self.integrator(job, self.spec.time.integrator.as_deref().unwrap_or(DEFAULT_INTEGRATOR))
    }
}

impl Variants {
    pub fn new(job: &mut Job) -> Result<Self> {
        let study = job.study().clone();
        let Some((table, vary)) = study.varied().pop() else {
            return Ok(Self { key: None, values: vec![Cell::Empty], list: vec![Variant::new(job, &[])?] });
        };
        let varied = Varied::new(job, &table, vary, &[])?;
        let indices = 0..varied.values.len();
        let list: Vec<Variant> =
            indices.clone().map(|index| Variant::new(job, &[(&varied, index)])).collect::<Result<_>>()?;
        list.iter().flat_map(|variant| &variant.scene.warnings).for_each(|warning| job.warn(warning.clone()));
        Ok(Self { values: indices.map(|index| varied.cell(index)).collect(), key: Some(varied.key), list })
    }
}
