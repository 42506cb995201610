//! From an experiment's TOML to a model. Each table has a file here, which reads, checks and builds it.

mod document;
mod files;
mod pin;
mod probe;
mod range;
mod selection;
mod solid;
mod spec;
mod study;
mod time;
mod values;

pub use document::Document;
pub use files::{Files, read_text};
pub use probe::Probe;
pub use range::as_number;
pub use solid::Body;
pub use spec::Spec;
pub use study::{StudyKind, StudyTable};
pub use time::{Critical, DEFAULT_INTEGRATOR, Schedule, SolverTable, StepSize};
pub use values::Positive;

use crate::error::{Error, Result};
use crate::model::{FastestMode, Model, Nodes, Pin, State, Term};
use crate::newton::Settings;
use crate::registry::Registry;
use crate::solid::Survey;
use std::fmt::Display;
use std::sync::{Arc, OnceLock};

/// Everything that a run needs but its integrator and its steps.
pub struct Scene {
    pub model: Model,
    pub start: State,
    pub bodies: Vec<Body>,
    pub probes: Vec<Probe>,
    pub settings: Settings,
    pub warnings: Vec<String>,
    fastest_mode: OnceLock<FastestMode>,
}

/// What the tables share while a scene is built.
pub struct Builder<'a> {
    document: &'a Document,
    registry: &'a Registry,
    files: &'a mut Files,
    elements_left: usize,
    warnings: Vec<String>,
}

impl Builder<'_> {
    /// An error about `field` of `table`, or about the table itself if `field` is empty.
    fn error(&self, table: &str, field: &str, cause: impl Display) -> Error {
        self.document.error(format!("{table}.{field}").trim_end_matches('.'), cause)
    }

    fn warn(&mut self, table: &str, warning: impl Display) {
        self.warnings.push(format!("{table}: {warning}"));
    }
}

impl Scene {
    pub fn build(spec: &Spec, document: &Document, files: &mut Files, registry: &Registry) -> Result<Self> {
        let elements_left = solid::elements_left(&spec.solid, document)?;
        let mut builder = Builder { document, registry, files, elements_left, warnings: Vec::new() };
        let (mut nodes, mut velocity) = (Nodes::default(), Vec::new());
        let bodies =
            spec.solid.iter().map(|(name, table)| table.build(name, &mut builder, &mut nodes, &mut velocity));
        let bodies: Vec<Body> = bodies.collect::<Result<_>>()?;
        let pins = pin::build_pins(&spec.pin, &mut builder, &bodies, &nodes.rest)?;
        let probes =
            spec.probe.iter().map(|(name, table)| table.build(name, &mut builder, &bodies, &nodes.rest));
        let probes = probes.collect::<Result<_>>()?;
        let terms = bodies
            .iter()
            .flat_map(|body| [Some(body.solid.clone() as Arc<dyn Term>), body.viscosity.clone()])
            .flatten()
            .collect();
        let model = Model::new(nodes, spec.gravity.get(), terms, pins);
        let mut start = State { velocity, ..State::at_rest(model.unknowns()) };
        model.apply_pins(&mut start);
        let scene = Self {
            model,
            start,
            bodies,
            probes,
            settings: spec.solver.settings(),
            warnings: builder.warnings,
            fastest_mode: OnceLock::new(),
        };
        scene.refuse_inverted_start(document)?;
        Ok(scene)
    }

    /// Computed on first use, which must not be from several tasks of one thread pool at once.
    pub fn fastest_mode(&self) -> FastestMode {
        *self.fastest_mode.get_or_init(|| self.model.fastest_mode())
    }

    pub fn survey(&self, displacement: &[f64]) -> Survey {
        self.bodies.iter().map(|body| body.solid.survey(displacement)).fold(Survey::default(), Survey::merge)
    }

    /// A pin whose first key is not the rest position starts away from the body.
    fn refuse_inverted_start(&self, document: &Document) -> Result<()> {
        let is_displaced =
            |pin: &&Pin| pin.unknowns.iter().any(|&unknown| self.start.displacement[unknown] != 0.0);
        match self.model.pins.iter().find(is_displaced) {
            Some(pin) if self.survey(&self.start.displacement).inverted > 0 => Err(document.error(
                &format!("pin.{}.move", pin.name),
                "at time 0 the pin is already so far from its rest position that elements are inside out; start with the key { time = 0 }",
            )),
            _ => Ok(()),
        }
    }

    pub fn elements(&self) -> usize {
        self.bodies.iter().map(|body| body.solid.elements().count).sum()
    }

    pub fn min_edge(&self) -> f64 {
        self.bodies.iter().map(|body| body.min_edge).fold(f64::INFINITY, f64::min)
    }
}
