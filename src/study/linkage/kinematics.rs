//! The kinematics study: turns of the drive, or the way of a point to its target.

use super::sketch::Sketch;
use super::{UNALIGNED, describe, film, key, prepare, video_files};
use crate::config::Scope;
use crate::error::Result;
use crate::format::{counted, short};
use crate::input::Count;
use crate::integrate::MAX_STEPS;
use crate::io::{Cell, Csv};
use crate::linkage::{Assembly, Freedom, ReachGoal};
use crate::report::plot::Figure;
use crate::report::{Progress, Status};
use crate::results::{Effort, Folder};
use crate::study::{Destination, Halt, Job, Kind, Results, Study, Work};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub const KINEMATICS: Kind = Kind::new::<KinematicsKeys>("kinematics", "The motion of a linkage.")
    .scope(Scope::Linkage)
    .tables(&[HISTORY]);

const HISTORY: &str = "history.csv";
const FIGURE: &str = "linkage";

const DEFAULT_STEPS: Count = Count(360);

/// The history is written out whenever this many of its cells are waiting.
const WAITING: usize = 1 << 16;

/// A point within this fraction of the size has reached its target. A stretched arm can come no nearer than the root of round-off.
const REACHED: f64 = 1e-8;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct KinematicsKeys {
    /// In each turn, or on the way to the target.
    pub(super) steps: Option<Count>,
    /// Of the drive. By default 1.
    pub(super) turns: Option<Count>,
}

impl Study for KinematicsKeys {
    fn work(&self) -> Work {
        Work::Linkage
    }

    fn run(&self, job: &mut Job) -> Result<Results, Halt> {
        Ok(run(job, self.clone())?)
    }
}

/// A linkage on its way, with its history.
struct LinkageRun<'a> {
    assembly: Assembly,
    reach: Option<ReachGoal>,
    steps: u64,
    widest_gap: f64,
    /// The rows that have not been written out, and about how many cells they have.
    rows: Csv,
    waiting: usize,
    folder: &'a mut Folder,
    progress: Progress,
}

fn run(job: &mut Job, mut keys: KinematicsKeys) -> Result<Results> {
    let (mut start, reach) = (prepare(job)?, job.linkage.as_ref().and_then(|(_, reach)| *reach));
    if reach.is_some() {
        job.ignore(&["study.turns"], "a linkage that reaches has no drive");
    } else if start.mechanism.drawing.drive.is_none() {
        return Err(job
            .document
            .error(&key(&start, "drive"), "missing; give the link to turn, or `reach = { point, target }`"));
    }
    let steps = keys.steps.get_or_insert(DEFAULT_STEPS).0;
    let turns = if reach.is_some() { 1 } else { keys.turns.get_or_insert(Count(1)).0 };
    if (steps * turns) as f64 > MAX_STEPS {
        let cause = format!(
            "{turns} turns of {steps} steps make {}, and the limit is 1e9",
            short((steps * turns) as f64)
        );
        return Err(job.document.error("study.turns", cause));
    }
    job.record(&keys);
    job.spec.output.default_to_video();
    let mut destination = Destination::claim(job, &[&[HISTORY], video_files(job)].concat(), &[FIGURE])?;
    let mut results = Results::new(job, None);
    let (is_aligned, freedom) = (start.align().is_ok(), super::freedom(job, &start));
    if freedom.mobility > 1 && reach.is_none() {
        let (key, free) = (key(&start, "drive"), counted(freedom.mobility - 1, "motion"));
        job.warn(format!("{key}: it leaves {free} free, so the links move as little as they can"));
    }
    let mut run =
        LinkageRun::new(&start, reach, &mut destination.folder, job.progress("steps", steps * turns));
    let outcome = match reach {
        _ if !is_aligned => Err(UNALIGNED.to_owned()),
        Some(reach) => run.reach(reach, steps)?,
        None => run.turn(steps, turns, freedom)?,
    };
    run.flush()?;
    results.stepping = job.started.elapsed().as_secs_f64() - results.setup;
    results.effort = Effort { steps: run.steps, counts: run.assembly.counts };
    results.locked_at = (outcome.is_err() && reach.is_none()).then_some(run.assembly.turned);
    results.status = if outcome.is_ok() { Status::Completed } else { Status::Locked };
    let is_cut_short = is_aligned && outcome.is_err();
    let closure = format!("{} The joints are closed to {}.", describe(freedom), short(run.widest_gap));
    results.findings = vec![outcome.unwrap_or_else(|failure| failure), closure];
    if is_cut_short {
        results.findings.push(format!("{HISTORY} holds steps 0 to {}.", run.steps));
    }
    drop(run);
    let (sketch, shown) = match reach {
        _ if !is_aligned => (Sketch::still(&start), "As near to its fixed angles as it comes."),
        Some(reach) => (
            Sketch::reaching(&start, reach),
            "The last pose, and the drawn one in pale grey, with the path of each point between them.",
        ),
        None => (
            Sketch::turning(&start),
            "The drawn pose, with the path of each point over the first turn of the drive, so far as that goes.",
        ),
    };
    film(job, &sketch, &mut destination.folder)?;
    let figure = Figure {
        title: job.title().to_owned(),
        caption: format!("{shown} {}", describe(freedom)),
        panels: vec![sketch.drawing()],
        columns: 1,
        legend: sketch.legend(),
    };
    Ok(Results {
        destination: Some(destination),
        mobility: Some(freedom.mobility),
        figures: vec![(FIGURE, figure)],
        ..results
    })
}

/// What to say of a motion that was completed, or of one that was not.
type MotionOutcome = Result<String, String>;

impl<'a> LinkageRun<'a> {
    fn new(start: &Assembly, reach: Option<ReachGoal>, folder: &'a mut Folder, progress: Progress) -> Self {
        let points = start
            .mechanism
            .drawing
            .points
            .iter()
            .flat_map(|(name, _)| ["x", "y"].map(|axis| format!("{name}.{axis}")));
        let columns = ["step", "angle", "residual"].map(String::from).into_iter().chain(points);
        let rows = Csv::new(&columns.chain(reach.map(|_| "distance".to_owned())).collect::<Vec<_>>());
        Self { assembly: start.clone(), reach, steps: 0, widest_gap: 0.0, rows, waiting: 0, folder, progress }
    }

    fn record(&mut self, step: u64, angle: f64) -> Result<()> {
        let (gap, points) = (self.assembly.gap(), self.assembly.points());
        let distance = self.reach.map(|reach| (points[reach.point] - reach.target).norm());
        let numbers =
            [step as f64, angle, gap].into_iter().chain(points.iter().flatten().copied()).chain(distance);
        self.rows.push_row(numbers.map(Cell::from));
        self.waiting += 3 + 2 * points.len();
        self.steps = step;
        self.widest_gap = self.widest_gap.max(gap);
        self.progress.advance();
        if self.waiting > WAITING { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.waiting = 0;
        self.folder.write(HISTORY, self.rows.take())
    }

    fn turn(&mut self, steps: u64, turns: u64, freedom: Freedom) -> Result<MotionOutcome> {
        let (mechanism, first) = (self.assembly.mechanism.clone(), self.assembly.points());
        let drive = &mechanism.links[mechanism.drawing.drive.expect("it has been checked")].name;
        for step in 0..=steps * turns {
            let angle = 360.0 * (step / steps) as f64 + 360.0 * (step % steps) as f64 / steps as f64;
            if self.assembly.turn_to(angle).is_err() {
                let reason = match freedom {
                    Freedom { mobility: 0, .. } => "it is a structure, with no freedom to move",
                    Freedom { redundancy: 1.., .. } => {
                        "past that its joints cannot close; redundant ones must agree to 1e-9 of its size"
                    }
                    _ => "past that its joints cannot close",
                };
                let angle = short((self.assembly.turned * 1e5).round() / 1e5);
                return Ok(Err(format!(
                    "The linkage locks once `{drive}` has turned by an angle of {angle}° from the drawing: {reason}."
                )));
            }
            self.record(step, angle)?;
        }
        let drift = first
            .iter()
            .zip(self.assembly.points())
            .map(|(first, last)| (last - first).norm())
            .fold(0.0, f64::max);
        Ok(Ok(format!(
            "`{drive}` made {} of {}, and every point ends within {} of where it began.",
            counted(turns, "turn"),
            counted(steps, "step"),
            short(drift)
        )))
    }

    /// The `angle` is that by which the point's first link has turned.
    fn reach(&mut self, ReachGoal { point, target }: ReachGoal, steps: u64) -> Result<MotionOutcome> {
        let (mechanism, from, mut angle) = (self.assembly.mechanism.clone(), self.assembly.point(point), 0.0);
        let parts = DEFAULT_STEPS.0.div_ceil(steps);
        self.record(0, angle)?;
        // The way is cut as finely whatever the steps, so that they do not change the pose that it ends in.
        for part in 1..=steps * parts {
            let before = self.assembly.pose.clone();
            self.assembly.drag(point, from.lerp(&target, part as f64 / (steps * parts) as f64));
            let link = mechanism.seats[point][0].link;
            angle += (self.assembly.pose.since(&mechanism.links, &before)[3 * link + 2]
                / mechanism.links[link].radius)
                .to_degrees();
            if part % parts == 0 {
                self.record(part / parts, angle)?;
            }
        }
        let (name, left) = (mechanism.point_name(point), (self.assembly.point(point) - target).norm());
        Ok(if left <= REACHED * mechanism.size {
            Ok(format!("`{name}` reached the target in {}, to {}.", counted(steps, "step"), short(left)))
        } else {
            Err(format!(
                "The linkage locks with `{name}` {} from the target: no motion from there brings it nearer.",
                short(left)
            ))
        })
    }
}
