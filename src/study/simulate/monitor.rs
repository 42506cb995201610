//! Watching a run that writes no history, for the warnings that it would give if it ran alone.

use super::{TimeStepping, findings, peak_stress};
use crate::fem::SolidMeasures;
use crate::results::checkpoint::RunLog;
use crate::sim::{Diagnostics, GainLimit, Simulation, Stop};
use std::time::{Duration, Instant};

/// To measure the solids costs as much as an explicit step. So after this many of those, only some are measured.
const ALL_MEASURED: u64 = 256;
const MEASURED_EVERY: u64 = 16;

pub struct RunMonitor {
    stepping: TimeStepping,
    log: RunLog,
    /// The time spent on measuring, which is no part of the run's own.
    pub overhead: Duration,
}

/// Adds the latest state of `simulation` to its `log`, with the measures of its `solids` if they were taken.
pub(super) fn update_log(log: &mut RunLog, simulation: &Simulation, solids: Option<SolidMeasures>) {
    log.peak_gain = log.peak_gain.max(simulation.ledger.gain());
    let Some(solids) = solids else { return };
    peak_stress::update(&mut log.peak_stress, solids.peak, simulation);
    if solids.inverted > 0 {
        log.first_inversion.get_or_insert(simulation.steps);
    }
}

impl RunMonitor {
    /// `simulation` is at its start.
    pub fn new(stepping: TimeStepping, simulation: &Simulation) -> Self {
        let mut monitor = Self { stepping, log: RunLog::default(), overhead: Duration::ZERO };
        monitor.observe(simulation);
        Self { overhead: Duration::ZERO, ..monitor }
    }

    /// Takes the next step of `simulation`.
    pub fn advance(&mut self, simulation: &mut Simulation, limit: GainLimit) -> Result<(), Stop> {
        simulation.advance(limit)?;
        self.observe(simulation);
        Ok(())
    }

    fn observe(&mut self, simulation: &Simulation) {
        let bodies = &simulation.scene().bodies;
        let is_due = simulation.method().is_implicit()
            || simulation.steps < ALL_MEASURED
            || simulation.steps.is_multiple_of(MEASURED_EVERY)
            || simulation.is_finished();
        let mut solids = None;
        if is_due && bodies.reported().stress {
            let began = Instant::now();
            solids = Some(bodies.measures(simulation.observation()).stress);
            self.overhead += began.elapsed();
        }
        update_log(&mut self.log, simulation, solids);
    }

    /// For a run whose gain of energy is what a study measures, and so is no cause for a warning.
    pub fn forget_gain(&mut self) {
        self.log.peak_gain = 0.0;
    }

    /// The warnings of `simulation`, which has ended with this `stop`. A run that failed has its status instead.
    pub fn warnings(&self, simulation: &Simulation, stop: Option<Stop>) -> Vec<String> {
        if stop.is_some() {
            return Vec::new();
        }
        let mut diagnostics = Diagnostics::new(simulation.scene(), &self.stepping.integrator);
        diagnostics.measure(simulation);
        findings::doubts(simulation, &self.stepping, self.log, &diagnostics)
    }
}
