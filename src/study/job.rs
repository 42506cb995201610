//! An experiment that has been read and built, ready for a simulation, a study or a check.

use super::elements::{ElementChoice, build_shared_scene};
use super::review::Review;
use super::warnings::Warnings;
use super::{Options, Study, origin, selection};
use crate::config::{Registry, Spec};
use crate::contact::Contact;
use crate::error::Result;
use crate::format::short;
use crate::input::{Document, Files};
use crate::linkage::{Assembly, ReachGoal};
use crate::report::Progress;
use crate::scene::Scene;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub struct Job<'a> {
    pub(crate) document: Document,
    pub(crate) registry: &'a Registry,
    pub(crate) files: &'a Files,
    pub(crate) options: &'a Options,
    /// The file that the experiment was read from.
    pub(crate) source: Option<&'a Path>,
    /// Defaults are filled in as they are chosen, for `experiment.toml`.
    pub(crate) spec: Spec,
    pub(crate) study: Option<Arc<dyn Study>>,
    /// With a linkage, the scene is empty.
    pub(crate) scene: Arc<Scene>,
    pub(crate) linkage: Option<(Assembly, Option<ReachGoal>)>,
    pub(super) elements: ElementChoice,
    /// In bytes: the footprint of the largest variant that it will run.
    pub(super) largest_variant: f64,
    /// Whether it goes on with results that were begun in format 1.
    pub(super) continues_format_1: bool,
    pub(super) review: Review,
    pub(crate) warnings: Warnings,
    /// The results folder.
    pub(crate) out: PathBuf,
    pub(crate) started: Instant,
}

impl<'a> Job<'a> {
    /// `name` is the default of the title and of the results folder.
    pub fn new(
        document: Document,
        registry: &'a Registry,
        files: &'a Files,
        name: &str,
        options: &'a Options,
    ) -> Result<Self> {
        Self::with_scene(document, registry, files, name, options, None)
    }

    /// As [`Self::new`]. A `scene` saves building it again, and must be the one that `document` describes.
    pub(super) fn with_scene(
        mut document: Document,
        registry: &'a Registry,
        files: &'a Files,
        name: &str,
        options: &'a Options,
        scene: Option<Arc<Scene>>,
    ) -> Result<Self> {
        let started = Instant::now();
        let out = options.folder(name);
        let continues_format_1 = origin::continues_format_1(options, &out);
        document.continues_first_release |= continues_format_1;
        let warnings = Warnings::new(options.print_warnings);
        if continues_format_1 && let Some(warning) = origin::read_as_format_1(&mut document, options, &out)? {
            warnings.push(warning);
        }
        let (mut spec, study) = super::read(&document)?;
        spec.title.get_or_insert_with(|| name.to_owned());
        let tightened = match &study {
            Some(study) => tighten_solver(&**study, &mut spec, &mut document)?,
            None => None,
        };
        let scene = match scene {
            Some(scene) => scene,
            None => Arc::new(build_shared_scene(&mut spec, &document, files, registry)?),
        };
        let elements = ElementChoice::record(&mut spec, &mut document, &scene, registry)?;
        if let Some(contact) = Contact::of(&scene.model)
            && !spec.demands.varies("contact.method")
        {
            spec.contact.get_or_insert_default().method = Some(contact.law.method);
        }
        let linkage = spec.linkage.first().map(|(name, table)| table.build(name, &document)).transpose()?;
        let mut job = Self {
            document,
            registry,
            files,
            options,
            source: None,
            spec,
            study,
            scene,
            linkage,
            elements,
            largest_variant: 0.0,
            continues_format_1,
            review: Review::default(),
            warnings,
            out,
            started,
        };
        if let Some(name) = &job.spec.time.integrator {
            job.spec.time.integrator = Some(selection::named(&job, "time.integrator", name)?.name);
        }
        // A study that varies the scene warns of the scenes that it runs.
        let of_scene = job.scene.warnings.iter().filter(|_| job.spec.demands.varied.is_empty());
        for warning in of_scene.cloned().chain(tightened) {
            job.warn(warning);
        }
        Ok(job)
    }

    pub(crate) fn title(&self) -> &str {
        self.spec.title.as_deref().unwrap_or_default()
    }

    pub(crate) fn warn(&self, warning: String) {
        self.warnings.push(warning);
    }

    pub(super) fn refuse_adaptive(&self) -> Result<()> {
        match self.spec.time.adaptive {
            Some(_) => Err(self.document.error(
                "time.adaptive",
                "this study chooses the steps itself; to compare adaptive runs, use `convergence`, a sweep or `compare`",
            )),
            None => Ok(()),
        }
    }

    pub(super) fn progress(&self, label: &'static str, total: u64) -> Progress {
        Progress::new(self.options.progress, label, total)
    }
}

/// Keeps solver error from posing as the error of the steps. Returns a warning if that overrules the experiment.
fn tighten_solver(study: &dyn Study, spec: &mut Spec, document: &mut Document) -> Result<Option<String>> {
    let is_given = document.get("solver.tolerance").is_some();
    let tolerance = spec.solver.settings().tolerance;
    let Some(needed) = study.solver_tolerance(is_given).filter(|&needed| needed < tolerance) else {
        return Ok(None);
    };
    spec.solver = spec.solver.with_tolerance(needed);
    document.set("solver.tolerance", needed.into(), document.place("study"))?;
    Ok(is_given.then(|| {
        format!(
            "solver.tolerance: this study tightens it to {}, so that solver error does not pose as time error",
            short(needed)
        )
    }))
}
