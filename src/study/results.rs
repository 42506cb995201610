//! From what a job found to the files in its folder.

use super::Job;
use super::simulate::{BAKED, CHECKPOINT, INDEX, REEL};
use crate::batch::Effort;
use crate::error::{Error, Result};
use crate::output::{Folder, Report, Seconds, Status, Summary, Table};
use crate::plot::Figure;
use crate::video;
use rayon::prelude::*;

/// The experiment as a design or a fit leaves it.
pub const FITTED: &str = "fitted.toml";

const COMMON_FILES: [&str; 3] = ["experiment.toml", "summary.json", "report.html"];

/// Every table that a run can write. Any other CSV file in a results folder is the copy of an input.
const TABLES: [&str; 19] = [
    "history.csv",
    "limits.csv",
    "stability.csv",
    "energy.csv",
    "convergence.csv",
    "orders.csv",
    "advice.csv",
    "spectrum.csv",
    "compare.csv",
    "solvers.csv",
    "modes.csv",
    "sweep.csv",
    "ensemble.csv",
    "design.csv",
    "evaluations.csv",
    "fit.csv",
    "paths.csv",
    "loss.csv",
    "accuracy.csv",
];

/// What a run found.
pub struct Results {
    /// `None` where only a part of a study was done, and nothing is to be written.
    pub destination: Option<Destination>,
    pub status: Status,
    pub effort: Effort,
    pub setup: f64,
    pub stepping: f64,
    pub omega_max: Option<f64>,
    pub mobility: Option<usize>,
    pub locked_at: Option<f64>,
    pub rms_error: Option<f64>,
    pub resumed_from: u64,
    pub findings: Vec<String>,
    /// Follows the findings.
    pub postscript: Option<String>,
    /// For the report. Those whose titles are file names are also written.
    pub tables: Vec<Table>,
    pub figures: Vec<(&'static str, Figure)>,
}

/// A results folder that already holds `experiment.toml`, whose text this keeps.
pub struct Destination {
    pub folder: Folder,
    pub experiment: String,
}

impl Job<'_> {
    /// Nothing found so far, with the setup over.
    pub(super) fn results(&self, destination: Option<Destination>) -> Results {
        Results {
            destination,
            status: Status::Completed,
            effort: Effort::default(),
            setup: self.started.elapsed().as_secs_f64(),
            stepping: 0.0,
            omega_max: None,
            mobility: None,
            locked_at: None,
            rms_error: None,
            resumed_from: 0,
            findings: Vec::new(),
            postscript: None,
            tables: Vec::new(),
            figures: Vec::new(),
        }
    }

    /// Claims the results folder for `tables` and `figures`, and writes the experiment and its inputs.
    /// Call it once the input is known to be good: it removes the results of an earlier run.
    pub(super) fn open(&self, tables: &[&str], figures: &[&str]) -> Result<Destination> {
        self.open_keeping(tables, figures, &[])
    }

    /// The same, but the earlier results `kept` stay.
    pub(super) fn open_keeping(
        &self,
        tables: &[&str],
        figures: &[&str],
        kept: &[&str],
    ) -> Result<Destination> {
        let mut planned: Vec<String> =
            COMMON_FILES.iter().chain(tables).map(|name| name.to_string()).collect();
        planned.extend(figures.iter().flat_map(|name| figure_files(name)));
        let copies = self.files.copies(
            &[&planned[..], &TABLES.map(String::from), &super::derivatives::FILES.map(String::from)].concat(),
        );
        let needed: Vec<_> = copies
            .values()
            .filter(|(copy, text)| !Folder::holds_foreign_copy(&self.out, copy, text))
            .collect();
        planned.extend(needed.iter().map(|(copy, _)| copy.clone()));
        planned.retain(|name| !kept.contains(&name.as_str()));
        let mut folder =
            Folder::open(&self.out, &planned, |name| is_result_of_a_run(name) && !kept.contains(&name))?;
        let experiment =
            self.spec.to_toml(&self.document, &|name| copies.get(name).map(|(copy, _)| copy.clone()));
        folder.write("experiment.toml", &experiment)?;
        needed.iter().try_for_each(|(copy, text)| folder.write(copy, &**text))?;
        Ok(Destination { folder, experiment })
    }

    pub(super) fn finish(self, results: Results) -> Result<Summary> {
        let Results { destination, setup, stepping, tables, figures, .. } = results;
        let mechanism = self.linkage.as_ref().map(|(assembly, _)| &assembly.mechanism);
        let mut summary = Summary {
            format: 1,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            title: self.title().to_owned(),
            status: results.status,
            nodes: mechanism.map_or(self.scene.model.nodes.rest.len(), |own| own.drawn.len()),
            elements: mechanism.map_or(self.scene.elements(), |own| own.links.len()),
            boundary_triangles: self.scene.bodies.iter().map(|body| body.boundary.len()).sum(),
            omega_max: results.omega_max,
            mobility: results.mobility,
            locked_at: results.locked_at,
            rms_error: results.rms_error,
            steps: results.effort.steps,
            resumed_from: results.resumed_from,
            threads: rayon::current_num_threads(),
            seconds: Seconds { setup, stepping, output: 0.0 },
            counts: results.effort.counts,
            warnings: self.warnings,
            findings: results.findings.into_iter().chain(results.postscript).collect(),
            folder: self.out,
        };
        let Some(Destination { mut folder, experiment }) = destination else { return Ok(summary) };
        let files = tables.iter().filter(|table| TABLES.contains(&table.title.as_str()));
        files.into_iter().try_for_each(|table| folder.write(&table.title, table.to_csv()))?;
        let has_video = self.spec.output.video().is_some() && folder.path(video::FILES[0]).is_file();
        let plots = write_figures(&mut folder, &figures)?;
        summary.seconds.output = self.started.elapsed().as_secs_f64() - setup - stepping;
        folder.write(
            "report.html",
            Report { summary: &summary, plots: &plots, has_video, tables: &tables, experiment: &experiment }
                .to_html(),
        )?;
        let json =
            serde_json::to_string_pretty(&summary).map_err(|error| Error::new("summary.json", error))?;
        folder.write("summary.json", json + "\n")?;
        Ok(summary)
    }
}

/// A copy of an input is not, nor a fitted experiment or a trained model: an experiment may have come to use it.
fn is_result_of_a_run(name: &str) -> bool {
    let is_figure = name.ends_with(".png") || name.ends_with(".svg");
    TABLES.contains(&name)
        || [INDEX, REEL, CHECKPOINT, BAKED]
            .iter()
            .chain(&video::FILES)
            .any(|known| name.trim_end_matches(".part") == *known)
        || (is_figure && !super::derivatives::FILES.contains(&name))
}

fn figure_files(name: &str) -> [String; 2] {
    ["png", "svg"].map(|extension| format!("{name}.{extension}"))
}

/// Returns each figure's title and SVG.
pub fn write_figures(folder: &mut Folder, figures: &[(&str, Figure)]) -> Result<Vec<(String, String)>> {
    let pictures: Vec<_> = figures.par_iter().map(|(_, figure)| (figure.to_png(), figure.to_svg())).collect();
    let write = |((name, figure), (png, svg)): (&(&str, Figure), (Vec<u8>, String))| {
        let [png_file, svg_file] = figure_files(name);
        folder.write(&png_file, png)?;
        folder.write(&svg_file, &svg)?;
        Ok((figure.title.clone(), svg))
    };
    figures.iter().zip(pictures).map(write).collect()
}
