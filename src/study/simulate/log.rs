//! Stepping a simulation to its end, and writing what is kept of it as it goes.

use super::checkpoint::{Checkpoint, Course};
use super::frames::{Frames, REEL};
use super::{HISTORY, Method, SUSPECT_GAIN, Traces};
use crate::error::Result;
use crate::format::short;
use crate::output::{Csv, Folder, Progress};
use crate::scene::{Pace, Scene};
use crate::simulation::{History, Simulation, Stop};
use std::time::{Duration, Instant};

/// Adaptive steps are meant to be accurate, so far less is suspect there.
const ADAPTIVE_GAIN: f64 = 0.1;

/// A run that is killed loses at most this much of its history.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

/// With contact, a run that gains this share of the energy supplied gets a warning.
const IMPACT_GAIN: f64 = 0.5;

/// The progress bar of an adaptive run counts time, in this many parts.
const PROGRESS_PARTS: u64 = 1000;

pub struct Log {
    pub history: History,
    pub course: Course,
    frames: Frames,
    /// The steps between checkpoints, and the identity of the experiment.
    checkpoints: Option<(u64, String)>,
    /// The rows that are not yet in their file, and the frames that are not yet in their index.
    unsaved: Csv,
    indexed: usize,
}

impl Log {
    pub fn new(scene: &Scene, method: &Method, frames: Frames, checkpoints: Option<(u64, String)>) -> Self {
        let history = History::new(scene, &method.integrator);
        let course = Course { traces: Traces::new(scene, &history), ..Course::default() };
        Self { unsaved: Csv::new(&history.columns), history, course, frames, checkpoints, indexed: 0 }
    }

    pub fn restore(
        &mut self,
        checkpoint: Checkpoint,
        simulation: &mut Simulation,
        folder: &mut Folder,
    ) -> Result<()> {
        checkpoint.marks.iter().try_for_each(|(name, mark)| folder.rewind(name, *mark))?;
        simulation.restore(checkpoint.snapshot);
        self.history.measure(simulation);
        self.course = checkpoint.course;
        self.unsaved.text.clear();
        Ok(())
    }

    /// Steps to the end, or until the run stops, with a row of history for every finite state.
    pub fn run(
        &mut self,
        simulation: &mut Simulation,
        method: &Method,
        folder: &mut Folder,
        progress: Progress,
    ) -> Result<Option<Stop>> {
        let (mut saved, mut stop) = (Instant::now(), None);
        let parts = if let Pace::Fixed(schedule) = method.pace { schedule.steps } else { PROGRESS_PARTS };
        if simulation.steps == 0 {
            self.record(simulation, saved, folder)?;
        }
        while stop.is_none() && !simulation.is_finished() {
            let (began, before) = (Instant::now(), simulation.steps);
            stop = simulation.advance(method.max_gain()).err();
            if simulation.steps == before {
                self.course.stepping += began.elapsed().as_secs_f64();
                break;
            }
            self.record(simulation, began, folder)?;
            let is_due = |every: u64| {
                stop.is_none() && (simulation.steps.is_multiple_of(every) || simulation.is_finished())
            };
            if let Some((_, experiment)) = self.checkpoints.clone().filter(|(every, _)| is_due(*every)) {
                self.checkpoint(simulation, experiment, folder)?;
            }
            if saved.elapsed() > SAVE_INTERVAL {
                self.save(folder)?;
                progress
                    .set((parts as f64 * simulation.state.time / method.pace.end()).round() as u64, parts);
                saved = Instant::now();
            }
        }
        // The last state of a run that failed is the one most worth seeing.
        if stop.is_some() && !simulation.steps.is_multiple_of(self.frames.every) {
            self.add_frame(simulation, folder)?;
        }
        self.save(folder).map(|()| stop)
    }

    /// Of the step that `began` then.
    fn record(&mut self, simulation: &Simulation, began: Instant, folder: &mut Folder) -> Result<()> {
        let (survey, course) = (self.history.measure(simulation), &mut self.course);
        course.stepping += began.elapsed().as_secs_f64();
        self.unsaved.push_row(self.history.row.iter().map(|&value| value.into()));
        course.traces.record(simulation, &self.history.row);
        course.peak_gain = course.peak_gain.max(simulation.ledger.gain());
        course.first_inversion = course.first_inversion.or((survey.inverted > 0).then_some(simulation.steps));
        if simulation.steps.is_multiple_of(self.frames.every) {
            self.add_frame(simulation, folder)
        } else {
            Ok(())
        }
    }

    fn add_frame(&mut self, simulation: &Simulation, folder: &mut Folder) -> Result<()> {
        if self.frames.is_wanted() {
            self.frames.record(self.course.frame_times.len(), simulation, folder)?;
            self.course.frame_times.push(simulation.state.time);
        }
        Ok(())
    }

    pub fn save(&mut self, folder: &mut Folder) -> Result<()> {
        folder.write(HISTORY, std::mem::take(&mut self.unsaved.text))?;
        let times = &self.course.frame_times;
        if std::mem::replace(&mut self.indexed, times.len()) < times.len() {
            self.frames.write_index(times, folder)
        } else {
            Ok(())
        }
    }

    fn checkpoint(&mut self, simulation: &Simulation, experiment: String, folder: &mut Folder) -> Result<()> {
        self.save(folder)?;
        let growing = [HISTORY].into_iter().chain(self.frames.has_reel().then_some(REEL));
        let marks = growing.map(|name| Ok((name.to_owned(), folder.mark(name)?))).collect::<Result<_>>()?;
        Checkpoint { experiment, snapshot: simulation.snapshot(), course: self.course.clone(), marks }
            .save(folder)
    }

    /// What casts doubt on a run that reached its end.
    pub fn doubts(&self, method: &Method) -> impl Iterator<Item = String> + use<> {
        let (peak, gain) = (self.course.peak_gain, short(self.course.peak_gain));
        let unstable = (peak > SUSPECT_GAIN && !method.is_static)
            .then(|| format!("the energy rose by {gain} times what was supplied, so the run is unstable; take a smaller step"));
        let drifting = (matches!(method.pace, Pace::Adaptive(_))
            && (ADAPTIVE_GAIN..=SUSPECT_GAIN).contains(&peak))
        .then(|| {
            format!("the energy rose by {gain} times what was supplied; tighten time.adaptive.tolerance")
        });
        let is_jolted = self.history.index_of("min_gap").is_some()
            && drifting.is_none()
            && !method.is_static
            && method.integrator.rules().is_none();
        let jolted = (is_jolted && (IMPACT_GAIN..=SUSPECT_GAIN).contains(&peak)).then(|| {
            format!("the energy rose by {gain} times what was supplied; impacts that a step does not resolve do that, except under backward-euler with `barrier` or `penalty`")
        });
        let is_still_inverted =
            self.history.index_of("inverted").is_some_and(|column| self.history.row.get(column) > Some(&0.0));
        let inverted = self.course.first_inversion.and_then(|step| match step {
            0 => is_still_inverted
                .then(|| "elements are still inside out at the end; see the `inverted` column".to_owned()),
            _ => Some(format!("elements turned inside out, first at step {step}; see the `inverted` column")),
        });
        unstable.into_iter().chain(drifting).chain(jolted).chain(inverted)
    }
}
