//! Stepping a simulation to its end, and writing what is kept of it as it goes.

use super::contacts::{CONTACTS, ContactRows};
use super::frames::{Frames, REEL};
use super::monitor::update_log;
use super::resume::{has_columns, identity, read_rows};
use super::{HISTORY, REJECTED, TimeStepping, Traces, peak_stress};
use crate::error::Result;
use crate::integrate::StepControl;
use crate::io::Csv;
use crate::report::Progress;
use crate::results::Folder;
use crate::results::checkpoint::{self, Checkpoint, PeakRecord, RunLog};
use crate::sim::snapshot::Misfit;
use crate::sim::{Diagnostics, GainLimit, Simulation, Stop};
use crate::study::Job;
use std::path::Path;
use std::time::{Duration, Instant};

/// A run that is killed loses at most this much of its history.
const SAVE_INTERVAL: Duration = Duration::from_millis(250);

/// The progress bar of an adaptive run counts time, in this many parts.
const PROGRESS_PARTS: u64 = 1000;

pub struct Recorder {
    pub diagnostics: Diagnostics,
    pub traces: Traces,
    pub log: RunLog,
    frames: Frames,
    checkpoints: Option<CheckpointPlan>,
    /// The rows that are not yet in `history.csv`, and those that are not yet in any `rejected.csv`.
    history: Csv,
    rejected: Option<Csv>,
    contacts: Option<ContactRows>,
    /// How many of the columns `history.csv` has. One from an earlier release goes on without the probes' tensors.
    history_width: usize,
}

struct CheckpointPlan {
    /// The steps between checkpoints.
    every: u64,
    experiment: String,
}

fn rejected_columns() -> [String; 2] {
    ["time", "dt"].map(String::from)
}

impl Recorder {
    pub fn new(job: &Job, stepping: &TimeStepping, lists_rejected: bool) -> Self {
        let diagnostics = Diagnostics::new(&job.scene, &stepping.integrator);
        let plan = |every: u64| CheckpointPlan { every, experiment: identity(job) };
        Self {
            traces: Traces::new(&job.scene, &diagnostics),
            log: RunLog::default(),
            frames: Frames::new(&job.scene, &job.spec.output),
            checkpoints: job.spec.output.checkpoint.map(|every| plan(every.0)),
            history: Csv::new(&diagnostics.columns),
            rejected: lists_rejected.then(|| Csv::new(&rejected_columns())),
            contacts: ContactRows::new(&job.scene),
            history_width: diagnostics.columns.len(),
            diagnostics,
        }
    }

    /// Puts `simulation` at the checkpoint, and makes the traces and the list of frames again from the files in `out`.
    /// Only then does it cut those files back.
    pub fn resume(
        &mut self,
        checkpoint: Checkpoint,
        simulation: &mut Simulation,
        out: &Path,
        folder: &mut Folder,
    ) -> Result<()> {
        simulation.resume(&checkpoint.snapshot).map_err(|_| checkpoint::refusal(out, Misfit))?;
        let solids = self.diagnostics.measure(simulation);
        self.log = checkpoint.log;
        // The checkpoint of an earlier release has no peak stress. Its rows give the value and the time, but no place.
        let unlogged_stress =
            self.diagnostics.index_of("max_stress").filter(|_| self.log.peak_stress.von_mises == 0.0);
        peak_stress::update(&mut self.log.peak_stress, solids.peak, simulation);
        if let Some(mark) = checkpoint.mark(HISTORY) {
            let [step, time, total, work, dissipated] = ["step", "time", "total", "work", "dissipated"]
                .map(|name| self.diagnostics.index_of(name).expect("every history has these columns"));
            let first_total = simulation.ledger.baseline.total;
            let earlier_width = self.diagnostics.columns_before_tensors();
            if has_columns(&out.join(HISTORY), &self.diagnostics.columns[..earlier_width]) {
                self.history_width = earlier_width;
            }
            read_rows(
                &out.join(HISTORY),
                mark,
                &self.diagnostics.columns[..self.history_width],
                &mut |row| {
                    if let Some(column) = unlogged_stress
                        && row[column] > self.log.peak_stress.von_mises
                        && row[time] < simulation.state.time
                    {
                        self.log.peak_stress =
                            PeakRecord { von_mises: row[column], time: row[time], place: None };
                    }
                    // As `Ledger::numerical_change`.
                    self.traces.record(
                        row[time],
                        row[total] - first_total - row[work] + row[dissipated],
                        row,
                    );
                    if self.frames.is_due(row[step] as u64) {
                        self.frames.list(row[time], folder);
                    }
                },
            )?;
            self.history = Csv::default();
        }
        if let Some(mark) = checkpoint.mark(REJECTED) {
            read_rows(&out.join(REJECTED), mark, &rejected_columns(), &mut |row| {
                self.traces.rejected.push(row[0], row[1])
            })?;
            self.rejected = Some(Csv::default());
        }
        // The checkpoint of an earlier release marks no such file, which then begins here.
        if let Some(contacts) = self.contacts.as_mut().filter(|_| checkpoint.mark(CONTACTS).is_some()) {
            contacts.unsaved = Csv::default();
        }
        self.record_rejected(&checkpoint.rejected);
        checkpoint.marks.iter().try_for_each(|(name, mark)| folder.rewind(name, *mark))
    }

    /// Whether `history.csv` goes on with the fewer columns of an earlier release.
    pub fn lacks_columns(&self) -> bool {
        self.history_width < self.diagnostics.columns.len()
    }

    /// Steps to the end, or until the run stops, with a row of history for every finite state.
    pub fn run(
        &mut self,
        simulation: &mut Simulation,
        control: StepControl,
        folder: &mut Folder,
        progress: Progress,
    ) -> Result<Option<Stop>> {
        let limit = GainLimit::of(simulation.scene());
        let parts = if let StepControl::Fixed(schedule) = control { schedule.steps } else { PROGRESS_PARTS };
        self.log.duration = Some(control.end());
        let mut saved = Instant::now();
        let mut stop = None;
        if simulation.steps == 0 {
            self.record(simulation, saved, folder)?;
        }
        while stop.is_none() && !simulation.is_finished() {
            let (began, before) = (Instant::now(), simulation.steps);
            stop = simulation.advance(limit).err();
            if simulation.steps == before {
                self.log.stepping += began.elapsed().as_secs_f64();
                break;
            }
            self.record(simulation, began, folder)?;
            if let Some(plan) = &self.checkpoints
                && stop.is_none()
                && (simulation.steps.is_multiple_of(plan.every) || simulation.is_finished())
            {
                self.write_checkpoint(simulation, plan.experiment.clone(), folder)?;
            }
            if saved.elapsed() > SAVE_INTERVAL {
                self.save(folder)?;
                progress.set((parts as f64 * simulation.state.time / control.end()).round() as u64, parts);
                saved = Instant::now();
            }
        }
        // The last state of a run that failed is the one most worth seeing.
        if stop.is_some() && !self.frames.is_due(simulation.steps) {
            self.frames.record(simulation, folder)?;
        }
        self.save(folder)?;
        Ok(stop)
    }

    /// Records the latest step, which `began` then.
    fn record(&mut self, simulation: &Simulation, began: Instant, folder: &mut Folder) -> Result<()> {
        let solids = self.diagnostics.measure(simulation);
        self.log.stepping += began.elapsed().as_secs_f64();
        update_log(&mut self.log, simulation, Some(solids));
        let row = &self.diagnostics.row;
        self.history.push_row(row[..self.history_width].iter().map(|&value| value.into()));
        self.traces.record(simulation.state.time, simulation.ledger.numerical_change(), row);
        self.record_rejected(simulation.rejected());
        if let Some(contacts) = &mut self.contacts {
            contacts.record(simulation);
        }
        if self.frames.is_due(simulation.steps) {
            self.frames.record(simulation, folder)?;
        }
        Ok(())
    }

    fn record_rejected(&mut self, attempts: &[[f64; 2]]) {
        for &[start, dt] in attempts {
            self.traces.rejected.push(start, dt);
            if let Some(rows) = &mut self.rejected {
                rows.push_row([start.into(), dt.into()]);
            }
        }
    }

    /// Appends to each file what it does not yet hold.
    pub fn save(&mut self, folder: &mut Folder) -> Result<()> {
        folder.write(HISTORY, self.history.take())?;
        if let Some(rows) = &mut self.rejected {
            folder.write(REJECTED, rows.take())?;
        }
        if let Some(contacts) = &mut self.contacts {
            folder.write(CONTACTS, contacts.unsaved.take())?;
        }
        self.frames.save_index(folder)
    }

    fn write_checkpoint(
        &mut self,
        simulation: &Simulation,
        experiment: String,
        folder: &mut Folder,
    ) -> Result<()> {
        self.save(folder)?;
        let mut marks = Vec::new();
        for (name, is_written) in [
            (HISTORY, true),
            (REJECTED, self.rejected.is_some()),
            (CONTACTS, self.contacts.is_some()),
            (REEL, self.frames.has_reel()),
        ] {
            if is_written {
                marks.push((name.to_owned(), folder.mark(name)?));
            }
        }
        Checkpoint { experiment, snapshot: simulation.capture(), log: self.log, marks, rejected: Vec::new() }
            .save(folder)
    }
}
