//! An experiment with the settings that the page has chosen, built once for each pane.

use super::command::Choice;
use crate::bodies::{BODY_KINDS, Discretization, DiscretizationDefaults};
use crate::config::{Integrators, Registry};
use crate::error::Result;
use crate::experiment::Experiment;
use crate::fem::ElementKind;
use crate::input::{Document, Files, as_number};
use crate::methods::MethodEntry;
use crate::study::{self, CompareKeys, Dynamics, Live, Subject};
use std::sync::Arc;
use toml::Value;

/// What errors name as the source of a setting.
const ORIGIN: &str = "the viewer";

pub struct ViewedExperiment {
    /// Without what the viewer has no use for.
    pub experiment: Experiment,
    pub files: Arc<Files>,
    /// With the methods of the experiment's module.
    pub registry: Registry,
    /// The settings that the page can change. A linkage has none.
    pub choice: Option<Choice>,
    pub panes: Vec<Live>,
    /// Warnings of what was left out.
    pub notes: Vec<String>,
    /// Whether its solids are all of linear elements under a method that is defined on them.
    can_be_linear: bool,
}

impl ViewedExperiment {
    /// With the experiment's own settings. Of a comparison, it has the first two integrators.
    pub fn open(mut experiment: Experiment, registry: &Registry) -> Result<Self> {
        let (spec, study) = study::read(&experiment.document)?;
        let files = Arc::new(experiment.files());
        let registry = registry.with_module(&experiment.document, &files)?;
        let (document, mut notes) = (&mut experiment.document, Vec::new());
        let listed = study::listed_integrators(&spec);
        if spec.linkage.is_empty() {
            let unused = [("study", "it runs one simulation"), ("time.adaptive", "it takes fixed steps")];
            for (key, reason) in unused {
                if document.get(key).is_some() {
                    notes.push(format!("{key}: no effect in the viewer, since {reason}"));
                }
                document.remove(key);
            }
            if let Some(first) = listed.first().filter(|_| spec.time.integrator.is_none()) {
                document.set("time.integrator", first.as_str().into(), ORIGIN.to_owned())?;
            }
        }
        let first = Live::new(document.clone(), &registry, &files, &experiment.name)?;
        let choice = dynamics(&first).map(|own| Choice {
            integrators: vec![own.integrator.name.clone()],
            dt: own.dt,
            stiffness: 1.0,
        });
        let linear = DiscretizationDefaults { element: ElementKind::Linear, is_modal: false };
        let mut solids = spec.bodies.iter().filter_map(|(_, _, table)| table.discretization(linear));
        let can_be_linear = solids.all(|solid| solid.element == ElementKind::Linear);
        let viewed = Self { experiment, files, registry, choice, panes: vec![first], notes, can_be_linear };
        match viewed.choice.clone() {
            Some(choice)
                if listed.len() > 1
                    && study.is_some_and(|study| study.downcast::<CompareKeys>().is_some()) =>
            {
                viewed.with(Choice { integrators: listed[..2].into(), ..choice })
            }
            _ => Ok(viewed),
        }
    }

    /// The same experiment with another `choice`.
    pub fn with(&self, mut choice: Choice) -> Result<Self> {
        let mut document = self.experiment.document.clone();
        document.set("time.dt", choice.dt.into(), ORIGIN.to_owned())?;
        stiffen(&mut document, choice.stiffness)?;
        self.share_elements(&choice.integrators, &mut document)?;
        let pane = |integrator: &String| {
            let mut document = document.clone();
            document.set("time.integrator", integrator.as_str().into(), ORIGIN.to_owned())?;
            Live::new(document, &self.registry, &self.files, &self.experiment.name)
        };
        let panes: Vec<Live> = choice.integrators.iter().map(pane).collect::<Result<_>>()?;
        choice.integrators =
            panes.iter().filter_map(dynamics).map(|own| own.integrator.name.clone()).collect();
        Ok(Self {
            experiment: self.experiment.clone(),
            files: self.files.clone(),
            registry: self.registry.clone(),
            choice: Some(choice),
            panes,
            notes: self.notes.clone(),
            can_be_linear: self.can_be_linear,
        })
    }

    /// Panes are there to be compared, so one method that is defined on linear elements makes them the default of all.
    fn share_elements(&self, integrators: &[String], document: &mut Document) -> Result<()> {
        let schemes = self.dynamics().next().map_or(&[][..], |own| &own.scene.schemes);
        let mut spec = study::read_spec(document)?;
        spec.demands.integrators = Integrators::Listed(integrators.to_vec());
        spec.write_discretization(spec.discretization_defaults(schemes, &self.registry), document);
        Ok(())
    }

    /// Why the page cannot choose `method`, if it cannot.
    pub fn refusal(&self, method: &MethodEntry) -> Option<String> {
        let scene = &self.dynamics().next()?.scene;
        if self.can_be_linear {
            method.refusal_on_linear_elements(scene.view())
        } else {
            scene.refusal(method)
        }
    }

    /// The element and the mass of each solid, which all panes share.
    pub fn discretizations(&self) -> Vec<Discretization> {
        self.dynamics().take(1).flat_map(|own| own.scene.bodies.discretizations()).collect()
    }

    /// One for each pane of bodies.
    pub fn dynamics(&self) -> impl Iterator<Item = &Dynamics> {
        self.panes.iter().filter_map(dynamics)
    }
}

fn dynamics(live: &Live) -> Option<&Dynamics> {
    if let Subject::Bodies(dynamics) = &live.subject { Some(dynamics) } else { None }
}

/// Multiplies the stiffness of every body, and of each of its parts.
fn stiffen(document: &mut Document, factor: f64) -> Result<()> {
    if factor == 1.0 {
        return Ok(());
    }
    let within = |key: &str| -> Vec<String> {
        let names = document.get(key).and_then(Value::as_table).into_iter().flat_map(|table| table.keys());
        names.map(|name| format!("{key}.{name}")).collect()
    };
    let mut scaled = Vec::new();
    for kind in BODY_KINDS {
        for body in within(kind.name) {
            let parts = kind.parts_key().map(|key| within(&format!("{body}.{key}"))).unwrap_or_default();
            for table in parts.into_iter().chain([body]) {
                let stiffnesses = kind.keys().iter().filter(|key| key.is_stiffness);
                let keys = stiffnesses.map(|key| format!("{table}.{}", key.name));
                scaled.extend(keys.filter_map(|key| Some((times(document.get(&key)?, factor), key))));
            }
        }
    }
    scaled.into_iter().try_for_each(|(value, key)| document.set(&key, value, ORIGIN.to_owned()))
}

fn times(value: &Value, factor: f64) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| times(item, factor)).collect::<Vec<_>>().into(),
        Value::String(formula) => format!("({formula})*{factor:e}").into(),
        _ => as_number(value).map_or(value.clone(), |number| (number * factor).into()),
    }
}
