//! Everything that a stability study will try, checked before any of it runs.

use super::trial::Rule;
use crate::error::Result;
use crate::format::short;
use crate::output::Cell;
use crate::registry::IntegratorEntry;
use crate::scene::{Critical, Positive, Scene, Spec, StepSize, StudyTable, as_number};
use crate::study::Job;
use serde::Deserialize;
use toml::Value;

/// Just under Verlet's limit, every kind of behaviour shows: gain, conservation and damping.
const TELLING_STEP: StepSize = StepSize::Relative(Critical { critical: Positive(0.9) });

/// Only these tables describe the scene, so only their keys can be varied.
const VARIABLE: [&str; 4] = ["solid", "pin", "gravity", "solver"];

/// The experiment with one value of the varied key.
pub struct Variant {
    pub value: Cell,
    pub scene: Scene,
}

pub struct Plan<'a> {
    pub integrators: Vec<&'a IntegratorEntry>,
    /// In the order given.
    pub steps: Vec<f64>,
    pub variants: Vec<Variant>,
    pub rule: Rule,
    /// The step of the energy plot.
    pub telling_dt: f64,
    key: Option<String>,
}

impl<'a> Plan<'a> {
    pub fn new(job: &mut Job<'a>, study: &StudyTable) -> Result<Self> {
        let integrators = integrators(job, study)?;
        let rule = rule(job, study);
        let steps = steps(job, study, &rule)?;
        let variants = variants(job, study)?;
        if job.scene.fastest_mode().omega == 0.0 {
            return Err(job.document.error("study", "every node is pinned, so nothing can be unstable"));
        }
        let telling_dt = job.spec.time.dt.get_or_insert(TELLING_STEP).seconds(&job.scene, job.document)?;
        rule.schedule(telling_dt).map_err(|cause| job.document.error("time.duration", cause))?;
        // What scenes compute on first use is computed now, since parallel trials would wait on one another for it.
        for scene in variants.iter().map(|variant| &variant.scene).chain([&job.scene]) {
            scene.fastest_mode();
            if integrators.iter().any(|entry| (entry.new)().is_implicit()) {
                scene.model.analysis();
            }
        }
        Ok(Self {
            integrators,
            steps,
            variants,
            rule,
            telling_dt,
            key: study.vary.as_ref().map(|vary| vary.key.clone()),
        })
    }

    pub fn varied_key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    pub fn step_range(&self) -> [f64; 2] {
        self.steps.iter().fold([f64::INFINITY, 0.0], |[low, high], &dt| [low.min(dt), high.max(dt)])
    }
}

fn integrators<'a>(job: &mut Job<'a>, study: &StudyTable) -> Result<Vec<&'a IntegratorEntry>> {
    if study.integrators.is_some() && job.spec.time.integrator.is_some() {
        job.warn("time.integrator: it has no effect, since study.integrators lists those to run".to_owned());
    }
    let every = || job.registry.integrators.iter().map(|entry| entry.name.clone()).collect();
    let names: Vec<String> = study
        .integrators
        .clone()
        .or(job.spec.time.integrator.take().map(|name| vec![name]))
        .unwrap_or_else(every);
    let mut entries: Vec<&IntegratorEntry> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let key = format!("study.integrators.{index}");
        let entry = job.integrator(&key, name)?;
        if entries.iter().any(|other| other.name == entry.name) {
            return Err(job.document.error(&key, format!("{} is listed twice", entry.name)));
        }
        entries.push(entry);
    }
    if entries.is_empty() {
        return Err(job.document.error("study.integrators", "the list is empty"));
    }
    job.spec.study = Some(StudyTable {
        integrators: Some(entries.iter().map(|entry| entry.name.clone()).collect()),
        ..study.clone()
    });
    job.warn_of_unused_solver(&entries);
    Ok(entries)
}

fn rule(job: &mut Job, study: &StudyTable) -> Rule {
    let (steps, least) = (job.spec.time.steps.map(|steps| steps.0), study.min_steps.0);
    if steps.is_some_and(|steps| steps < least) {
        job.warn(format!(
            "time.steps: it has no effect, since every trial takes at least study.min_steps = {least}"
        ));
    }
    Rule {
        duration: job.spec.time.duration.map(|duration| duration.0),
        min_steps: steps.unwrap_or(0).max(least),
        max_gain: study.max_gain.0,
    }
}

fn steps(job: &Job, study: &StudyTable, rule: &Rule) -> Result<Vec<f64>> {
    let fail = |cause: String| job.document.error("study.dt", cause);
    let mut steps = Vec::new();
    for value in study.dt.values().map_err(fail)? {
        let Positive(dt) =
            Positive::deserialize(value).map_err(|error| fail(format!("each step: {}", error.message())))?;
        if steps.contains(&dt) {
            return Err(fail(format!("the step {} is listed twice", short(dt))));
        }
        rule.schedule(dt).map_err(fail)?;
        steps.push(dt);
    }
    Ok(steps)
}

fn variants(job: &mut Job, study: &StudyTable) -> Result<Vec<Variant>> {
    let Some(vary) = &study.vary else {
        return Ok(vec![Variant {
            value: Cell::Empty,
            scene: Scene::build(&job.spec, job.document, &mut job.files, job.registry)?,
        }]);
    };
    if !VARIABLE.contains(&vary.key.split('.').next().unwrap_or_default()) {
        return Err(job.document.error(
            "study.vary.key",
            format!(
                "`{}` cannot be varied; the key must start with one of {}",
                vary.key,
                VARIABLE.join(", ")
            ),
        ));
    }
    if job.document.is_overridden(&vary.key) {
        job.warn(format!("{}: the study varies this key, so --set changes only its energy plot; set study.vary.values instead", vary.key));
    }
    let values = vary.values.values().map_err(|cause| job.document.error("study.vary.values", cause))?;
    let variant = |value: Value| {
        let mut document = job.document.clone();
        Spec::set(
            &mut document,
            &vary.key,
            value.clone(),
            format!("{}, with the value {value}", job.document.place("study.vary")),
        )?;
        let scene = Scene::build(&Spec::read(&document)?, &document, &mut job.files, job.registry)?;
        scene.warnings.iter().for_each(|warning| job.warn(warning.clone()));
        let text = || value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(Variant { value: as_number(&value).map_or_else(|| Cell::Text(text()), Cell::Number), scene })
    };
    values.into_iter().map(variant).collect()
}
