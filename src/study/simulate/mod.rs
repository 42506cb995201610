//! A single simulation or a series of equilibria, and its history.

mod baked;
mod checkpoint;
mod figures;
mod findings;
mod frames;
mod geometry;
mod loading;
mod log;
mod scenery;
mod traces;

pub use baked::{BAKED, everything as bake};
pub use checkpoint::{CHECKPOINT, Checkpoint};
pub use figures::{LEFTOVERS, LEFTOVERS_CAPTION};
pub use frames::{INDEX, REEL, film};
pub use geometry::View;
pub use scenery::{floor, scenery};
pub use traces::Traces;

use super::{Job, Results, step_advice};
use crate::batch::Effort;
use crate::error::{Error, Result};
use crate::format::short;
use crate::integrate::Statics;
use crate::output::{Cell, Status, Table};
use crate::plot::Axis;
use crate::registry::IntegratorEntry;
use crate::scene::{Count, Pace, Scene, Schedule};
use crate::simulation::{Simulation, Stop};
use crate::video;
use figures::Plots;
use frames::Frames;
use log::Log;
use std::sync::Arc;

const HISTORY: &str = "history.csv";

/// A run is stopped once it has gained this multiple of the energy supplied to it. That is far beyond
/// a stability study's rule, so that a transient can be watched; past `SUSPECT_GAIN` it gets a warning.
pub const DIVERGED_GAIN: f64 = 1e6;
pub const SUSPECT_GAIN: f64 = 100.0;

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
    pub fn of(job: &mut Job) -> Result<Self> {
        if job.spec.is_static() {
            return Ok(Self::statics(job));
        }
        Ok(Self {
            integrator: job.own_integrator()?,
            pace: job.spec.time.pace(&job.scene, &job.document)?,
            is_static: false,
        })
    }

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
        format!("{}, {}{ending}.", self.integrator.label(), Self::describe_steps(self.pace))
    }
}

pub fn status(stop: Option<Stop>) -> Status {
    match stop {
        None => Status::Completed,
        Some(Stop::NotConverged(_)) => Status::NotConverged,
        Some(Stop::Gained | Stop::NotFinite) => Status::Diverged,
    }
}

/// What a video says of a run.
pub fn video_caption(name: &str, pace: Pace, status: Status) -> (String, &'static str) {
    (
        format!("{name}, {}", Method::describe_steps(pace)),
        if status == Status::Completed { "" } else { status.name() },
    )
}

/// The checkpoint to go on from, if `--resume` finds one.
fn resumed(job: &mut Job, pace: Pace) -> Result<Option<Checkpoint>> {
    let checkpoint = if job.options.resume { Checkpoint::load(job)? } else { return Ok(None) };
    match &checkpoint {
        Some(checkpoint) => checkpoint.require_on(pace, job)?,
        None if job.spec.output.checkpoint.is_none() => {
            return Err(Error::new(
                "--resume",
                format!(
                    "{} holds no checkpoint; output.checkpoint sets the steps between them",
                    job.out.display()
                ),
            ));
        }
        None => job.warn(format!(
            "--resume: {} holds no checkpoint yet, so the run starts from step 0",
            job.out.display()
        )),
    }
    Ok(checkpoint)
}

pub fn run(job: &mut Job) -> Result<(Results, Traces)> {
    job.refuse_sharing()?;
    let method = Method::of(job)?;
    method.warning(&job.scene).into_iter().for_each(|warning| job.warn(warning));
    let (checkpoint, output) = (resumed(job, method.pace)?, job.spec.output.clone());
    if output.frames.is_none() && output.video().is_none() {
        job.ignore(&["output.every"], "there are no frames and no video");
    }
    if output.bake && job.scene.bodies.iter().all(|body| body.cloth.is_none()) {
        return Err(job.document.error(
            "output.bake",
            "only cloth is baked, and there is none; frames = \"obj\" writes any body",
        ));
    }
    let (scene, figure_names) = (&job.scene, figures::names(&job.scene, &method));
    let mut files = vec![HISTORY];
    files.extend(output.frames.map(|_| INDEX).into_iter().chain(output.checkpoint.map(|_| CHECKPOINT)));
    files.extend(output.video().into_iter().flat_map(|_| video::FILES.into_iter().chain([REEL])));
    files.extend(output.bake.then_some(BAKED));
    let kept: &[&str] = if checkpoint.is_some() { &[HISTORY, REEL, CHECKPOINT] } else { &[] };
    let frames =
        Frames::open(job, checkpoint.as_ref().map_or(0, |checkpoint| checkpoint.course.frame_times.len()))?;
    let mut destination = job.open_keeping(&files, &figure_names, kept)?;
    let started = Simulation::new(scene, (method.integrator.new)(), method.pace);
    let mut log =
        Log::new(scene, &method, frames, output.checkpoint.map(|every| (every.0, checkpoint::identity(job))));
    let (mut results, folder, mut doubts) = (job.results(None), &mut destination.folder, Vec::new());
    match started {
        Err(failure) => {
            log.save(folder)?;
            (results.status, results.findings) = (Status::NotConverged, findings::failed_start(failure));
        }
        Ok(mut simulation) => {
            checkpoint.map_or(Ok(()), |checkpoint| log.restore(checkpoint, &mut simulation, folder))?;
            let (resumed_from, earlier) = (simulation.steps, log.course.stepping);
            let stop = log.run(&mut simulation, &method, folder, job.progress("steps", 1))?;
            (results.status, results.resumed_from, results.stepping) =
                (status(stop), resumed_from, log.course.stepping - earlier);
            results.effort = Effort { steps: simulation.steps, counts: simulation.counts() };
            results.findings = stop.map_or_else(
                || findings::success(&simulation, &method, &log.course.traces),
                |stop| findings::failure(&simulation, &method, stop),
            );
            doubts = findings::doubts(&simulation, &method);
            if output.bake && stop.is_none() {
                folder.write(BAKED, baked::cloth(simulation.scene(), &simulation.state))?;
            }
            results.postscript =
                (resumed_from > 0).then(|| format!("It went on from the checkpoint at step {resumed_from}."));
        }
    }
    if let Some(video) = output.video().filter(|_| !log.course.frame_times.is_empty()) {
        let (caption, ending) = video_caption(&method.integrator.label(), method.pace, results.status);
        film(
            job,
            video,
            &[(&job.out, if method.is_static { "equilibria".to_owned() } else { caption }, ending)],
            folder,
        )?;
        if !folder.path(CHECKPOINT).exists() && !job.options.keeps_reel {
            folder.remove(REEL)?;
        }
    }
    let last_row = log
        .history
        .columns
        .iter()
        .zip(&log.history.row)
        .map(|(column, &value)| vec![Cell::from(column.as_str()), value.into()]);
    let traces = &log.course.traces;
    let end = traces
        .numerical
        .points
        .last()
        .map(|last| last[0])
        .filter(|&end| end > 0.0)
        .unwrap_or(method.pace.end());
    let time = Axis::linear(if method.is_static { "time (the share of the load)" } else { "time (s)" })
        .within(0.0, end);
    let plots = Plots {
        traces,
        scene,
        title: job.title(),
        method: method.caption(results.status),
        time,
        end: method.pace.end(),
    };
    let results = Results {
        destination: Some(destination),
        tables: vec![Table::new("The last row of history.csv", &["column", "value"], last_row)],
        figures: figure_names.into_iter().map(|name| (name, plots.figure(name))).collect(),
        ..results
    };
    log.doubts(&method)
        .chain(doubts)
        .filter(|_| results.status == Status::Completed)
        .for_each(|doubt| job.warn(doubt));
    Ok((results, log.course.traces))
}
