//! The compare study: several integrators on one scene, each with its own results, and all overlaid.

use super::simulate::{self, Method, Traces};
use super::{Batch, Halt, Job, Results};
use crate::batch::Effort;
use crate::error::Result;
use crate::format::short;
use crate::output::{Cell, Status, Table};
use crate::plot::{Axis, Figure, Line, Panel, Series, Style, Trace};
use crate::registry::IntegratorEntry;
use crate::scene::Pace;
use crate::study::Options;
use crate::video;
use serde::{Deserialize, Serialize};

const TABLE: &str = "compare.csv";

/// With several probes, each gets one panel, for the axis along which it moves most.
const MOST_PROBES: usize = 4;

/// A positive quantity that spans more than this ratio gets a log axis.
const WIDE_RATIO: f64 = 1e3;

/// Of a column that only some of the integrators have.
static NO_TRACE: Trace = Trace { points: Vec::new() };

/// Speeds are drawn down to this share of the largest.
const SLOWEST: f64 = 1e-6;
const SPEED_SPANS: usize = 50;

#[derive(Deserialize, Serialize)]
struct Run {
    status: Status,
    effort: Effort,
    seconds: f64,
    warnings: Vec<String>,
    traces: Traces,
}

pub fn run(job: &mut Job) -> Result<Results, Halt> {
    let (integrators, pace) = (job.integrators()?, job.spec.time.pace(&job.scene, &job.document)?);
    let mut names = vec!["energy", "ledger", "momenta"];
    names.extend((!job.scene.probes.is_empty()).then_some("probes"));
    names.extend(matches!(pace, Pace::Adaptive(_)).then_some("steps"));
    names.extend(
        (integrators.iter().any(|own| own.rules().is_some()) && job.scene.has_bonds())
            .then_some("constraints"),
    );
    names.extend(job.scene.has_strands().then_some("speed"));
    let video = job.spec.output.video().cloned();
    let files: Vec<&str> = [TABLE].into_iter().chain(video.iter().flat_map(|_| video::FILES)).collect();
    let batch = Batch { groups: integrators.len(), is_timed: true, tables: &files, figures: &names };
    let (mut results, runs) = job.perform(batch, |group, store| {
        let (name, folder) = (format!("integrator-{group}"), job.out.join(&integrators[group].name));
        if !folder.join("summary.json").exists() {
            store.forget(&name)?;
        }
        let resume = job.options.resume && folder.join(simulate::CHECKPOINT).is_file();
        let options = Options { out: Some(folder), resume, keeps_reel: true, ..Options::default() };
        store.recall(&name, |effort| {
            run_one(job, &integrators[group], &options).inspect(|run| *effort = run.effort)
        })
    })?;
    for (integrator, run) in integrators.iter().zip(&runs) {
        let own: Vec<_> = run.warnings.iter().filter(|warning| !job.warnings.contains(warning)).collect();
        own.into_iter().for_each(|warning| job.warn(format!("{}: {warning}", integrator.name)));
    }
    if let Some((video, destination)) = video
        .zip(results.destination.as_mut())
        .filter(|_| runs.iter().all(|run| !run.traces.numerical.points.is_empty()))
    {
        let folders: Vec<_> = integrators.iter().map(|integrator| job.out.join(&integrator.name)).collect();
        let reels = folders.iter().zip(&integrators).zip(&runs).map(|((folder, integrator), run)| {
            let (caption, ending) = simulate::video_caption(&integrator.label(), pace, run.status);
            (folder.as_path(), caption, ending)
        });
        simulate::film(job, &video, &reels.collect::<Vec<_>>(), &mut destination.folder)?;
    }
    let table = table(&integrators, &runs);
    let overlay =
        Overlay { job, integrators: &integrators, runs: &runs, steps: Method::describe_steps(pace) };
    Ok(Results {
        findings: table
            .with_columns(|column| !["time", "total", "force_evaluations"].contains(&column))
            .to_lines(),
        tables: vec![table],
        figures: names.iter().map(|&name| (name, overlay.figure(name))).collect(),
        ..results
    })
}

/// The experiment without its study, and without the settings that this integrator has no use for.
fn run_one(job: &Job, integrator: &IntegratorEntry, options: &Options) -> Result<Run> {
    let mut document = job.document.clone();
    document.remove("study");
    document.set("time.integrator", integrator.name.as_str().into(), document.place("study.integrators"))?;
    if let Some(contact) = &job.scene.model.contact {
        document.set("contact.method", contact.law.method.name().into(), document.place("study"))?;
    }
    let mut own = Job::new(document, job.registry, job.files, job.title(), options)?;
    let (results, traces) = simulate::run(&mut own)?;
    own.warnings.retain(|warning| !warning.starts_with("scheme.") && !warning.starts_with("solver:"));
    let effort = results.effort;
    let summary = own.finish(results)?;
    Ok(Run {
        status: summary.status,
        effort,
        seconds: summary.seconds.stepping,
        warnings: summary.warnings,
        traces,
    })
}

fn table(integrators: &[IntegratorEntry], runs: &[Run]) -> Table {
    let is_recorded = |name: &&str| runs.iter().any(|run| run.traces.columns.contains_key(*name));
    let optional: Vec<&str> = ["max_speed", "residual"].into_iter().filter(is_recorded).collect();
    let row = |(integrator, run): (&IntegratorEntry, &Run)| {
        let Traces { columns, numerical, .. } = &run.traces;
        let energies = [&columns["total"], &columns["work"], &columns["dissipated"], numerical]
            .map(|trace| Cell::from(trace.values().last()));
        let start = [
            integrator.name.as_str().into(),
            run.status.name().into(),
            run.effort.steps.into(),
            numerical.points.last().map(|last| last[0]).into(),
        ];
        start
            .into_iter()
            .chain(energies)
            .chain([run.effort.counts.force_evaluations.into(), run.seconds.into()])
            .chain(
                optional.iter().map(|name| columns.get(*name).and_then(|trace| trace.values().last()).into()),
            )
            .collect()
    };
    let columns = [
        "integrator",
        "status",
        "steps",
        "time",
        "total",
        "work",
        "dissipated",
        "numerical",
        "force_evaluations",
        "seconds",
    ];
    Table::new(TABLE, &[&columns[..], &optional].concat(), integrators.iter().zip(runs).map(row))
}

struct Overlay<'a> {
    job: &'a Job<'a>,
    integrators: &'a [IntegratorEntry],
    runs: &'a [Run],
    steps: String,
}

impl Overlay<'_> {
    fn style(&self, index: usize) -> Style {
        Style::overlaid(self.integrators[index].rank)
    }

    /// The axis fits the runs that completed, so that one which blows up leaves the others readable.
    fn panel(&self, label: &str, trace: impl Fn(&Traces) -> &Trace) -> Panel {
        let range = |wanted: &dyn Fn(&Run) -> bool| {
            let values =
                self.runs.iter().filter(|run| wanted(run)).flat_map(|run| trace(&run.traces).values());
            values.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], value| {
                [low.min(value), high.max(value)]
            })
        };
        let ([least, most], [low, high]) = (range(&|_| true), range(&|run| run.status == Status::Completed));
        let margin = 0.25 * (high - low).max(1e-9 * high.abs());
        let y = match self.runs.iter().all(|run| run.status == Status::Completed) {
            _ if least > 0.0
                && most > WIDE_RATIO * trace(&self.runs[0].traces).values().next().unwrap_or(most) =>
            {
                Axis::log(label)
            }
            true => Axis::linear(label),
            false => Axis::linear(label).within(
                low - if least >= 0.0 { margin.min(low + 0.1 * margin) } else { margin },
                high + margin,
            ),
        };
        let mut series: Vec<Series> = (0..)
            .zip(self.runs)
            .map(|(index, run)| Series {
                points: trace(&run.traces).points.clone(),
                style: self.style(index),
            })
            .collect();
        series.sort_by_key(|series| matches!(series.style.line, Line::Dashed(_)));
        let end = self
            .runs
            .iter()
            .filter_map(|run| run.traces.numerical.points.last())
            .map(|last| last[0])
            .fold(0.0, f64::max);
        Panel { x: Axis::linear("time (s)").within(0.0, end), y, series, ..Panel::default() }
    }

    fn column(&self, label: &str, column: &str) -> Panel {
        self.panel(label, |traces| traces.columns.get(column).unwrap_or(&NO_TRACE))
    }

    fn ledger_panels(&self) -> Vec<Panel> {
        let physical =
            [("work of pins and loads (J)", "work"), ("lost to damping (J)", "dissipated")].into_iter();
        let shown = physical
            .filter(|(_, column)| self.runs.iter().any(|run| run.traces.columns[*column].peak() > 0.0));
        let numerical = self.panel("added by the integrator (J)", |traces| &traces.numerical);
        shown.map(|(label, column)| self.column(label, column)).chain([numerical]).collect()
    }

    fn probe_panels(&self) -> Vec<Panel> {
        let probes = &self.job.scene.probes;
        let steadiest = self.runs.iter().find(|run| run.status == Status::Completed).unwrap_or(&self.runs[0]);
        let columns = probes.iter().take(MOST_PROBES).flat_map(|probe| {
            let axes = ['x', 'y', 'z'].map(|axis| format!("{}.u{axis}", probe.name));
            let peak = |column: &String| steadiest.traces.columns[column].peak();
            let most = axes.iter().map(peak).fold(0.0, f64::max);
            let shown = axes.into_iter().filter(move |column| {
                if probes.len() == 1 { peak(column) > 0.0 || most == 0.0 } else { peak(column) == most }
            });
            shown.take(if probes.len() == 1 { 3 } else { 1 })
        });
        columns.map(|column| self.column(&format!("{column} (m)"), &column)).collect()
    }

    fn figure(&self, name: &str) -> Figure {
        let (panels, caption) = match name {
            "energy" => (
                vec![self.column("total energy (J)", "total"), self.column("kinetic energy (J)", "kinetic")],
                "The total is kinetic + elastic + potential.",
            ),
            "ledger" => (
                self.ledger_panels(),
                "The change of the total energy is any work of pins and loads, less any physical loss to damping, plus what the integrator adds. That last part is 0 for the exact motion, and negative where the integrator damps.",
            ),
            "steps" => (
                vec![Panel { y: Axis::log("step (s)"), ..self.column("", "dt") }],
                "Each integrator's folder shows its rejections.",
            ),
            "constraints" => {
                let shown = simulate::LEFTOVERS.into_iter().filter(|(column, _)| {
                    self.runs.iter().any(|run| run.traces.columns.contains_key(*column))
                });
                (
                    shown.map(|(column, label)| self.column(label, column)).collect(),
                    simulate::LEFTOVERS_CAPTION,
                )
            }
            "speed" => {
                let completed = self.runs.iter().filter(|run| run.status == Status::Completed);
                let fastest = completed
                    .map(|run| run.traces.columns["max_speed"].peak())
                    .fold(f64::MIN_POSITIVE, f64::max);
                let mut panel = Panel {
                    y: Axis::log("largest speed (m/s)").within(SLOWEST * fastest, 2.0 * fastest),
                    ..self.column("", "max_speed")
                };
                for series in &mut panel.series {
                    let spans = series.points.chunks(series.points.len().div_ceil(SPEED_SPANS).max(1));
                    series.points = spans
                        .filter_map(|span| span.iter().copied().max_by(|a, b| a[1].total_cmp(&b[1])))
                        .collect();
                }
                (
                    vec![panel],
                    "The peak of the stored velocities in each fiftieth of the run. Those of dftl do not vanish when the strand comes to rest.",
                )
            }
            "momenta" => (
                vec![
                    self.panel("|momentum| (kg m/s)", |traces| &traces.momenta[0]),
                    self.panel("|angular momentum| (kg m²/s)", |traces| &traces.momenta[1]),
                ],
                "Angular momentum is about the origin.",
            ),
            _ => (
                self.probe_panels(),
                "Displacement from the rest position. Each integrator's folder has every probe.",
            ),
        };
        let entry = |(index, (integrator, run)): (usize, (&IntegratorEntry, &Run))| {
            let end = short(run.traces.numerical.points.last().map_or(0.0, |last| last[0]));
            let note = if run.status == Status::Completed {
                String::new()
            } else {
                format!(" ({} at {end} s)", run.status.name())
            };
            (format!("{}{note}", integrator.label()), self.style(index))
        };
        Figure {
            title: format!("{}: {name}", self.job.title()),
            caption: format!("With {}. {caption}", self.steps),
            panels,
            columns: 1,
            legend: self.integrators.iter().zip(self.runs).enumerate().map(entry).collect(),
        }
    }
}
