//! From what a job found to the files in its folder.

use super::destination::{REPORT, SUMMARY};
use super::mesh_advice::MeshAdvice;
use super::{Destination, Job, all_tables};
use crate::error::{Error, Result};
use crate::io::Table;
use crate::math::parallel;
use crate::report::plot::Figure;
use crate::report::{FitSummary, ModalState, PeakStress, Report, Seconds, Status, Summary, video};
use crate::results::{Effort, Folder};

/// The experiment as a design or a fit leaves it.
pub const FITTED: &str = "fitted.toml";

/// What a run found.
pub struct Results {
    /// `None` where only a part of a study was done, and nothing is to be written.
    pub destination: Option<Destination>,
    pub status: Status,
    pub effort: Effort,
    /// Wall-clock seconds before the first step.
    pub setup: f64,
    /// Wall-clock seconds of stepping.
    pub stepping: f64,
    pub mesh_error: Option<MeshAdvice>,
    pub omega_max: Option<f64>,
    pub modal_state: Option<ModalState>,
    pub mobility: Option<usize>,
    pub locked_at: Option<f64>,
    pub rms_error: Option<f64>,
    pub fit: Option<FitSummary>,
    pub peak_stress: Option<PeakStress>,
    pub energy_lost: Option<f64>,
    pub resumed_from: u64,
    pub findings: Vec<String>,
    /// A line that follows the findings.
    pub postscript: Option<String>,
    /// For the report. A table whose title is a study's CSV file is also written to that file.
    pub tables: Vec<Table>,
    pub figures: Vec<(&'static str, Figure)>,
}

impl Results {
    /// Nothing found so far, with the setup over. Every job comes here before its first run, so this is where the
    /// keys that it leaves unread are reported.
    pub(super) fn new(job: &Job, destination: Option<Destination>) -> Self {
        job.report_review();
        Self {
            destination,
            status: Status::Completed,
            effort: Effort::default(),
            setup: job.started.elapsed().as_secs_f64(),
            stepping: 0.0,
            mesh_error: None,
            omega_max: None,
            modal_state: None,
            mobility: None,
            locked_at: None,
            rms_error: None,
            fit: None,
            peak_stress: None,
            energy_lost: None,
            resumed_from: 0,
            findings: Vec::new(),
            postscript: None,
            tables: Vec::new(),
            figures: Vec::new(),
        }
    }

    /// Writes the tables, the figures, the report and the summary.
    pub(super) fn finish(self, job: Job) -> Result<Summary> {
        let Results { destination, setup, stepping, tables, figures, .. } = self;
        if let Some(warning) = destination.as_ref().and_then(Destination::record_warning) {
            job.warn(warning);
        }
        if let Some(warning) = self.mesh_error.as_ref().and_then(|advice| advice.warning.clone()) {
            job.warn(warning);
        }
        let mechanism = job.linkage.as_ref().map(|(assembly, _)| &assembly.mechanism);
        let mut summary = Summary {
            format: 1,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            title: job.title().to_owned(),
            status: self.status,
            nodes: mechanism.map_or(job.scene.model.point_count, |own| own.drawn.len()),
            elements: mechanism.map_or(job.scene.bodies.elements(), |own| own.links.len()),
            element: job.elements.name("element", &job.scene),
            mass: job.elements.name("mass", &job.scene),
            boundary_triangles: job.scene.bodies.iter().map(|body| body.load_surface().len()).sum(),
            mesh_error: self.mesh_error.as_ref().map(|advice| advice.fraction),
            omega_max: self.omega_max,
            modal_state: self.modal_state,
            mobility: self.mobility,
            locked_at: self.locked_at,
            rms_error: self.rms_error,
            fit: self.fit,
            peak_stress: self.peak_stress,
            energy_lost: self.energy_lost,
            pins: super::simulate::summarize_pins(&job.scene.model.pins),
            steps: self.effort.steps,
            resumed_from: self.resumed_from,
            threads: rayon::current_num_threads(),
            seconds: Seconds { setup, stepping, output: 0.0 },
            counts: self.effort.counts,
            warnings: job.warnings.into_vec(),
            findings: self
                .findings
                .into_iter()
                .chain(job.elements.finding())
                .chain(self.mesh_error.and_then(|advice| advice.line))
                .chain(self.postscript)
                .collect(),
            folder: job.out,
            files: Vec::new(),
        };
        let Some(Destination { mut folder, experiment, outputs }) = destination else { return Ok(summary) };
        folder.begin()?;
        for table in tables.iter().filter(|table| all_tables().any(|name| name == table.title)) {
            folder.write(&table.title, table.to_csv())?;
        }
        let has_video = job.spec.output.video().is_some() && folder.path(video::FILES[0]).is_file();
        let plots = write_figures(&mut folder, if job.options.skips_figures { &[] } else { &figures })?;
        summary.seconds.output = job.started.elapsed().as_secs_f64() - setup - stepping;
        folder.write(
            REPORT,
            Report { summary: &summary, plots: &plots, has_video, tables: &tables, experiment: &experiment }
                .to_html(),
        )?;
        let json = serde_json::to_string_pretty(&summary).map_err(|error| Error::new(SUMMARY, error))?;
        folder.write(SUMMARY, json + "\n")?;
        summary.files = outputs.into_iter().filter(|name| folder.path(name).is_file()).collect();
        Ok(summary)
    }
}

pub fn figure_files(name: &str) -> [String; 2] {
    ["png", "svg"].map(|extension| format!("{name}.{extension}"))
}

/// Writes each figure as PNG and SVG. Returns its title and its SVG.
pub fn write_figures(folder: &mut Folder, figures: &[(&str, Figure)]) -> Result<Vec<(String, String)>> {
    let pictures = parallel::map(figures, |(_, figure)| (figure.to_png(), figure.to_svg()));
    let write = |((name, figure), (png, svg)): (&(&str, Figure), (Vec<u8>, String))| {
        let [png_file, svg_file] = figure_files(name);
        folder.write(&png_file, png)?;
        folder.write(&svg_file, &svg)?;
        Ok((figure.title.clone(), svg))
    };
    figures.iter().zip(pictures).map(write).collect()
}
