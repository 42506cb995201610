//! A single simulation or a series of equilibria, and its history.

mod figures;
mod findings;
mod traces;

pub use traces::Traces;

use super::{Job, Results, step_advice};
use crate::batch::Effort;
use crate::error::Result;
use crate::format::short;
use crate::integrate::Statics;
use crate::output::{Cell, Csv, Folder, Progress, Status, Table};
use crate::plot::Axis;
use crate::registry::IntegratorEntry;
use crate::scene::{Count, Pace, Scene, Schedule};
use crate::simulation::{History, Simulation, Stop};
use figures::Plots;
use std::sync::Arc;
use std::time::{Duration, Instant};

const HISTORY: &str = "history.csv";

/// A run is stopped once it has gained this multiple of the energy supplied to it. That is far beyond
/// a stability study's rule, so that a transient can be watched; past `SUSPECT_GAIN` it gets a warning.
pub const DIVERGED_GAIN: f64 = 1e6;
pub const SUSPECT_GAIN: f64 = 100.0;

/// Adaptive steps are meant to be accurate, so far less is suspect there.
const ADAPTIVE_GAIN: f64 = 0.1;

/// A run that is killed loses at most this much of its history.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

/// The progress bar of an adaptive run counts time, in this many parts.
const PROGRESS_PARTS: u64 = 1000;

/// The keys of `[time]` that say how to step.
pub const STEPPING_KEYS: [&str; 5] =
    ["time.integrator", "time.dt", "time.steps", "time.duration", "time.adaptive"];

/// How a run is stepped.
pub struct Method {
    pub integrator: IntegratorEntry,
    pub pace: Pace,
    pub is_static: bool,
}

impl Method {
    /// The equilibria that a study asks for.
    pub fn statics(job: &mut Job) -> Self {
        job.ignore(
            &[&STEPPING_KEYS[..], &["time.start"]].concat(),
            "the equilibria are at times k / study.steps",
        );
        job.warn_of_unused(&[]);
        let integrator = IntegratorEntry {
            name: "The static solve".to_owned(),
            description: String::new(),
            rank: 0,
            new: Arc::new(|| Box::new(Statics)),
        };
        let steps = job.study().steps.get_or_insert(Count(1)).0;
        Self { integrator, pace: Pace::Fixed(Schedule::dividing(1.0, steps)), is_static: true }
    }

    pub fn max_gain(&self) -> f64 {
        if self.is_static { f64::INFINITY } else { DIVERGED_GAIN }
    }

    pub fn warning(&self, scene: &Scene) -> Option<String> {
        match self.pace {
            Pace::Fixed(schedule) if !self.is_static => {
                step_advice::warning(scene, &self.integrator, schedule)
            }
            _ => None,
        }
    }

    pub fn describe_steps(pace: Pace) -> String {
        match pace {
            Pace::Fixed(schedule) => format!("h = {} s", short(schedule.dt)),
            Pace::Adaptive(adaptive) => {
                format!("adaptive steps at a tolerance of {}", short(adaptive.tolerance))
            }
        }
    }

    fn caption(&self, status: Status) -> String {
        let ending = match status {
            Status::Completed => "",
            Status::Diverged => "; stopped early, where it diverged",
            _ => "; stopped early, where a solve did not converge",
        };
        if self.is_static {
            return format!("Equilibria; gravity and loads without a ramp grow with time{ending}.");
        }
        format!("{}, {}{ending}.", self.integrator.name, Self::describe_steps(self.pace))
    }
}

pub fn status(stop: Option<Stop>) -> Status {
    match stop {
        None => Status::Completed,
        Some(Stop::NotConverged(_)) => Status::NotConverged,
        Some(Stop::Gained | Stop::NotFinite) => Status::Diverged,
    }
}

pub fn run(job: &mut Job) -> Result<(Results, Traces)> {
    job.refuse_batch_options()?;
    let method = match job.spec.is_static() {
        true => Method::statics(job),
        false => Method {
            integrator: job.own_integrator()?,
            pace: job.spec.time.pace(&job.scene, &job.document)?,
            is_static: false,
        },
    };
    method.warning(&job.scene).into_iter().for_each(|warning| job.warn(warning));
    let (scene, figure_names) = (&job.scene, figures::names(&job.scene, method.pace, method.is_static));
    let mut destination = job.open(&[HISTORY], &figure_names)?;
    let started = Simulation::new(scene, (method.integrator.new)(), method.pace);
    let (mut results, mut log) = (job.results(None), Log::new(scene));
    match started {
        Err(failure) => {
            destination.folder.write(HISTORY, Csv::new(&log.history.columns).text)?;
            (results.status, results.findings) = (Status::NotConverged, findings::failed_start(failure));
        }
        Ok(mut simulation) => {
            let stop =
                log.run(&mut simulation, &method, &mut destination.folder, job.progress("steps", 1))?;
            results.status = status(stop);
            results.effort = Effort { steps: simulation.steps, counts: simulation.counts() };
            results.findings = stop.map_or_else(
                || findings::success(&simulation, &method),
                |stop| findings::failure(&simulation, &method, stop),
            );
        }
    }
    let end = log
        .traces
        .numerical
        .points
        .last()
        .map(|last| last[0])
        .filter(|&end| end > 0.0)
        .unwrap_or(method.pace.end());
    let time = Axis::linear(if method.is_static { "time (the share of the load)" } else { "time (s)" })
        .within(0.0, end);
    let plots = Plots {
        traces: &log.traces,
        scene,
        title: job.title(),
        method: method.caption(results.status),
        time,
    };
    let last_row = log
        .history
        .columns
        .iter()
        .zip(&log.history.row)
        .map(|(column, &value)| vec![Cell::from(column.as_str()), value.into()]);
    let results = Results {
        destination: Some(destination),
        stepping: log.stepping.as_secs_f64(),
        tables: vec![Table::new("The last row of history.csv", &["column", "value"], last_row)],
        figures: figure_names.into_iter().map(|name| (name, plots.figure(name))).collect(),
        ..results
    };
    log.doubts(&method).filter(|_| results.status == Status::Completed).for_each(|doubt| job.warn(doubt));
    Ok((results, log.traces))
}

/// What is kept of a run as it goes.
struct Log {
    history: History,
    traces: Traces,
    stepping: Duration,
    peak_gain: f64,
    first_inversion: Option<u64>,
}

impl Log {
    fn new(scene: &Scene) -> Self {
        let history = History::new(scene);
        Self {
            traces: Traces::new(scene, &history),
            history,
            stepping: Duration::ZERO,
            peak_gain: 0.0,
            first_inversion: None,
        }
    }

    /// Steps to the end, or until the run stops, with a row of history for every finite state.
    fn run(
        &mut self,
        simulation: &mut Simulation,
        method: &Method,
        folder: &mut Folder,
        progress: Progress,
    ) -> Result<Option<Stop>> {
        let (mut csv, mut saved, mut stop) = (Csv::new(&self.history.columns), Instant::now(), None);
        let parts = if let Pace::Fixed(schedule) = method.pace { schedule.steps } else { PROGRESS_PARTS };
        for step in 0.. {
            let began = Instant::now();
            if step > 0 {
                stop = simulation.advance(method.max_gain()).err();
            }
            if simulation.steps == step {
                let survey = self.history.measure(simulation);
                self.stepping += began.elapsed();
                csv.push_row(self.history.row.iter().map(|&value| value.into()));
                self.traces.record(simulation, &self.history.row);
                self.peak_gain = self.peak_gain.max(simulation.ledger.gain());
                self.first_inversion = self.first_inversion.or((survey.inverted > 0).then_some(step));
            } else {
                self.stepping += began.elapsed();
            }
            if stop.is_some() || simulation.is_finished() {
                break;
            }
            if saved.elapsed() > SAVE_INTERVAL {
                folder.write(HISTORY, &csv.text)?;
                progress
                    .set((parts as f64 * simulation.state.time / method.pace.end()).round() as u64, parts);
                csv.text.clear();
                saved = Instant::now();
            }
        }
        folder.write(HISTORY, &csv.text).map(|()| stop)
    }

    /// What casts doubt on a run that reached its end.
    fn doubts(&self, method: &Method) -> impl Iterator<Item = String> + use<> {
        let gain = short(self.peak_gain);
        let unstable = (self.peak_gain > SUSPECT_GAIN && !method.is_static)
            .then(|| format!("the energy rose by {gain} times what was supplied, so the run is unstable; take a smaller step"));
        let inverted = self.first_inversion.map(|step| {
            format!("elements turned inside out, first at step {step}; see the `inverted` column")
        });
        let drifting = (matches!(method.pace, Pace::Adaptive(_))
            && (ADAPTIVE_GAIN..=SUSPECT_GAIN).contains(&self.peak_gain))
        .then(|| {
            format!("the energy rose by {gain} times what was supplied; tighten time.adaptive.tolerance")
        });
        unstable.into_iter().chain(drifting).chain(inverted)
    }
}
