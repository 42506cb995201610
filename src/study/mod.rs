//! What `run` and `check` do with an experiment: a single simulation, a study, or the derivative check.

mod derivatives;
mod simulate;
mod stability;
mod step_advice;
mod traces;

pub use derivatives::{CheckReport, CheckedDerivative, check};

use crate::error::{Error, Result};
use crate::newton::Counts;
use crate::output::{Folder, Progress, Report, Seconds, Status, Summary, Table};
use crate::plot::Figure;
use crate::registry::{IntegratorEntry, Registry};
use crate::scene::{Document, Files, Scene, SolverTable, Spec, StudyKind};
use rayon::prelude::*;
use std::path::PathBuf;
use std::time::Instant;

const COMMON_FILES: [&str; 3] = ["experiment.toml", "summary.json", "report.html"];

/// An experiment that has been read and built, and where its results go.
pub struct Job<'a> {
    document: &'a Document,
    registry: &'a Registry,
    files: Files,
    spec: Spec,
    scene: Scene,
    warnings: Vec<String>,
    out: PathBuf,
    verbosity: Verbosity,
    started: Instant,
}

/// What goes to standard error.
#[derive(Clone, Copy)]
pub struct Verbosity {
    pub progress: bool,
    pub warnings: bool,
}

/// What a run found.
struct Results {
    status: Status,
    steps: u64,
    counts: Counts,
    setup: f64,
    stepping: f64,
    findings: Vec<String>,
    /// For the report.
    tables: Vec<Table>,
    figures: Vec<(&'static str, Figure)>,
}

/// A results folder that already holds `experiment.toml`, whose text this keeps.
struct Destination {
    folder: Folder,
    experiment: String,
}

impl<'a> Job<'a> {
    pub fn new(
        document: &'a Document,
        registry: &'a Registry,
        mut files: Files,
        name: &str,
        out: PathBuf,
        verbosity: Verbosity,
    ) -> Result<Self> {
        let started = Instant::now();
        let mut spec = Spec::read(document)?;
        spec.title.get_or_insert_with(|| name.to_owned());
        let scene = Scene::build(&spec, document, &mut files, registry)?;
        let mut job =
            Self { document, registry, files, spec, scene, warnings: Vec::new(), out, verbosity, started };
        job.spec.time.integrator = job
            .spec
            .time
            .integrator
            .as_ref()
            .map(|name| job.integrator("time.integrator", name))
            .transpose()?
            .map(|entry| entry.name.clone());
        job.scene.warnings.clone().into_iter().for_each(|warning| job.warn(warning));
        Ok(job)
    }

    pub fn run(mut self) -> Result<Summary> {
        let (destination, results) = match self.spec.study.clone() {
            None => simulate::run(&mut self)?,
            Some(study) => match study.kind {
                StudyKind::Stability => stability::run(&mut self, &study)?,
            },
        };
        self.finish(destination, results)
    }

    fn title(&self) -> &str {
        self.spec.title.as_deref().unwrap_or_default()
    }

    fn integrator(&self, key: &str, name: &str) -> Result<&'a IntegratorEntry> {
        self.registry.integrator(name).map_err(|cause| self.document.error(key, cause))
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            if self.verbosity.warnings {
                eprintln!("warning: {warning}");
            }
            self.warnings.push(warning);
        }
    }

    fn warn_of_unused_solver(&mut self, integrators: &[&IntegratorEntry]) {
        let varied = self
            .spec
            .study
            .as_ref()
            .and_then(|study| study.vary.as_ref())
            .is_some_and(|vary| vary.key.starts_with("solver"));
        if (varied || self.spec.solver != SolverTable::default())
            && !integrators.iter().any(|entry| (entry.new)().is_implicit())
        {
            self.warn("solver: these settings have no effect on an explicit integrator".to_owned());
        }
    }

    fn progress(&self, label: &'static str, total: u64) -> Progress {
        Progress::new(self.verbosity.progress, label, total)
    }

    /// Claims the results folder for `tables` and `figures`, and writes the experiment and its inputs.
    /// Call it once the input is known to be good: it removes the results of an earlier run.
    fn open(&self, tables: &[&str], figures: &[&str]) -> Result<Destination> {
        let mut planned: Vec<String> =
            COMMON_FILES.iter().chain(tables).map(|name| name.to_string()).collect();
        planned.extend(figures.iter().flat_map(|name| figure_files(name)));
        let copies = self.files.copies(&planned);
        let needed: Vec<_> = copies
            .values()
            .filter(|(copy, text)| !Folder::holds_foreign_copy(&self.out, copy, text))
            .collect();
        planned.extend(needed.iter().map(|(copy, _)| copy.clone()));
        let mut folder = Folder::open(&self.out, &planned, is_result_of_a_run)?;
        let experiment = self.spec.to_toml(&|name| copies.get(name).map(|(copy, _)| copy.clone()));
        folder.write("experiment.toml", &experiment)?;
        needed.iter().try_for_each(|(copy, text)| folder.write(copy, text.as_bytes()))?;
        Ok(Destination { folder, experiment })
    }

    fn finish(
        self,
        Destination { mut folder, experiment }: Destination,
        results: Results,
    ) -> Result<Summary> {
        let Results { status, steps, counts, setup, stepping, findings, tables, figures } = results;
        let plots = write_figures(&mut folder, &figures)?;
        let summary = Summary {
            format: 1,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            title: self.title().to_owned(),
            status,
            nodes: self.scene.model.nodes.rest.len(),
            elements: self.scene.elements(),
            boundary_triangles: self.scene.bodies.iter().map(|body| body.boundary_triangles).sum(),
            steps,
            resumed_from: 0,
            threads: rayon::current_num_threads(),
            seconds: Seconds {
                setup,
                stepping,
                output: self.started.elapsed().as_secs_f64() - setup - stepping,
            },
            counts,
            warnings: self.warnings,
            findings,
            folder: self.out,
        };
        folder.write(
            "report.html",
            Report { summary: &summary, plots: &plots, tables: &tables, experiment: &experiment }.to_html(),
        )?;
        let json =
            serde_json::to_string_pretty(&summary).map_err(|error| Error::new("summary.json", error))?;
        folder.write("summary.json", json + "\n")?;
        Ok(summary)
    }
}

/// A copy of a mesh is not: in a folder shared with experiments, one of them may have come to use it.
fn is_result_of_a_run(name: &str) -> bool {
    [".csv", ".png", ".svg"].iter().any(|extension| name.ends_with(extension)) && !derivatives::writes(name)
}

fn figure_files(name: &str) -> [String; 2] {
    ["png", "svg"].map(|extension| format!("{name}.{extension}"))
}

/// Returns each figure's title and SVG.
fn write_figures(folder: &mut Folder, figures: &[(&str, Figure)]) -> Result<Vec<(String, String)>> {
    let pictures: Vec<_> = figures.par_iter().map(|(_, figure)| (figure.to_png(), figure.to_svg())).collect();
    let write = |((name, figure), (png, svg)): (&(&str, Figure), (Vec<u8>, String))| {
        let [png_file, svg_file] = figure_files(name);
        folder.write(&png_file, png)?;
        folder.write(&svg_file, &svg)?;
        Ok((figure.title.clone(), svg))
    };
    figures.iter().zip(pictures).map(write).collect()
}
