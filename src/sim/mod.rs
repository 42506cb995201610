//! One scene stepped by one method, with its energy accounted for.

mod carried;
mod cracking;
mod detour;
mod diagnostics;
mod events;
mod excess;
mod external;
mod kinks;
mod ledger;
mod parts;
mod public;
mod publication;
mod ringing;
mod safeguard;
pub mod snapshot;
mod statics;
mod stepper;
mod stop;
mod strain_peak;
mod subdivision;
mod turning;

pub use carried::Carried;
pub use diagnostics::Diagnostics;
pub use external::ExternalLoad;
pub use ledger::{Baseline, Energies, EnergyBudget, Ledger, LedgerRules};
pub use public::StepReport;
pub use publication::Publication;
pub use snapshot::Snapshot;
pub use stop::{DIVERGED_GAIN, GainLimit, Stop};
pub use strain_peak::energy_of_solids;
pub use subdivision::{DivisionCause, DivisionRecord};

use crate::error::SolveFailure;
use crate::fem::Observation;
use crate::integrate::{StepControl, System, Tape};
use crate::methods::{Method, prepare_system};
use crate::model::{Model, State};
use crate::scene::Scene;
use crate::solver::{Iterate, Settings, SolverPool};
use cracking::Cracked;
use ledger::StepRecord;
use ringing::Ringing;
use statics::StaticStepper;
use std::sync::Arc;
use stepper::Stepper;
use strain_peak::StrainPeak;

/// An experiment that is stepped by its caller. [`Experiment::simulation`](crate::Experiment::simulation) makes one.
///
/// It takes the steps of `stiffstep run`, with the same bits, and writes no file.
///
/// ```
/// use stiffstep::{Experiment, Registry};
///
/// let mut simulation = Experiment::bundled("cantilever")?.simulation(&Registry::default())?;
/// let start = simulation.snapshot();
/// let report = simulation.step()?;
/// let moved = simulation.displacement();
/// assert_eq!(simulation.time(), report.dt);
///
/// simulation.restore(&start)?;
/// simulation.step()?;
/// assert_eq!(simulation.displacement(), moved);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// Its vectors, and the rows and columns of its matrices, hold x, y and z of each node in turn, pinned or not. The
/// nodes are body by body, each in the order of its mesh file, without those that no element uses. The nodes that
/// cracks make are added at the end.
pub struct Simulation {
    /// The scene before any crack.
    whole: Arc<Scene>,
    cracked: Option<Cracked>,
    external_load: Option<Arc<dyn ExternalLoad>>,
    /// In N: the largest entry that a caller's external force has had.
    peak_external_force: f64,
    settings: Settings,
    system: System,
    method: Box<dyn Method>,
    stepper: Stepper,
    statics: StaticStepper,
    pub(crate) subdivision: DivisionRecord,
    /// Scratch space for the end of a step.
    next: State,
    pub(crate) state: State,
    pub(crate) ledger: Ledger,
    /// The steps taken, the length of the last one, and its iterations.
    pub(crate) steps: u64,
    pub(crate) dt: f64,
    pub(crate) iterations: u64,
    /// [`Account::residual`](crate::integrate::Account::residual) of the last step.
    pub(crate) residual: f64,
    /// The peaks so far of [`Account::indicators`](crate::integrate::Account::indicators).
    pub(crate) indicators: Vec<f64>,
    /// For each pin, under an implicit scheme.
    pub(crate) ringing: Vec<Ringing>,
    /// [`Self::largest_turns`], as of the last look.
    turns: Vec<f64>,
    /// Set by [`Self::track_strain_peak`].
    strain_peak: Option<StrainPeak>,
    /// Set by [`Self::published`].
    publication: Option<Publication>,
}

/// These run on the caller's threads, and number the nodes as the model does.
impl Simulation {
    /// At the scene's own start. It fails if that is an equilibrium, and none is found.
    pub(crate) fn new(
        scene: &Arc<Scene>,
        method: Box<dyn Method>,
        control: StepControl,
    ) -> Result<Self, SolveFailure> {
        Self::with_settings(scene, method, control, &scene.settings)
    }

    /// The same, with other `settings` for the steps than the scene's.
    pub(crate) fn with_settings(
        scene: &Arc<Scene>,
        method: Box<dyn Method>,
        control: StepControl,
        settings: &Settings,
    ) -> Result<Self, SolveFailure> {
        let mut simulation = Self::assemble(scene, method, control, settings, scene.start()?.clone());
        if scene.starts_in_equilibrium() && !control.is_static() {
            simulation.crack_static_start();
        }
        Ok(simulation)
    }

    pub(crate) fn starting_at(
        scene: &Arc<Scene>,
        method: Box<dyn Method>,
        control: StepControl,
        start: State,
    ) -> Self {
        Self::assemble(scene, method, control, &scene.settings, start)
    }

    fn assemble(
        scene: &Arc<Scene>,
        method: Box<dyn Method>,
        control: StepControl,
        settings: &Settings,
        mut start: State,
    ) -> Self {
        let mut system = System::new(&scene.model, settings, method.is_implicit());
        prepare_system(&mut system, &*method, control.end());
        system.set_load_factors(&mut start);
        Self {
            whole: scene.clone(),
            cracked: None,
            external_load: None,
            peak_external_force: 0.0,
            settings: settings.clone(),
            ledger: open_ledger(&mut system, &*method, control, &start),
            system,
            method,
            stepper: Stepper::new(control, &scene.model),
            statics: StaticStepper::new(control, &scene.model),
            subdivision: DivisionRecord::default(),
            next: start.clone(),
            state: start,
            steps: 0,
            dt: 0.0,
            iterations: 0,
            residual: 0.0,
            indicators: Vec::new(),
            ringing: Vec::new(),
            turns: Vec::new(),
            strain_peak: None,
            publication: None,
        }
    }

    /// Has every step from here on recorded, for [`Self::into_tape`].
    pub(crate) fn start_tape(&mut self, keeps_accelerations: bool) {
        self.system.tape = Some(Tape::new(&self.system.model, &self.state, keeps_accelerations));
    }

    /// The record of its steps, and the solvers of its latest model, with their factors.
    pub(crate) fn into_tape(self) -> (Tape, SolverPool) {
        (self.system.tape.expect("the tape has been started"), self.system.solvers)
    }

    /// The model at this time: with the cracks so far, and without the pins that have let go.
    pub(crate) fn model(&self) -> &Model {
        &self.system.model
    }

    pub(crate) fn method(&self) -> &dyn Method {
        &*self.method
    }

    /// The state, as stresses are read from it.
    pub(crate) fn observation(&self) -> Observation<'_> {
        Observation { at: self.state.kinematics(), linear: self.method.linear_displacement(&self.state) }
    }

    /// The start and the length of each attempt that the latest step rejected.
    pub(crate) fn rejected(&self) -> &[[f64; 2]] {
        self.stepper.controller().map_or(&[], |controller| &controller.rejected)
    }

    /// Goes on with another `method`.
    pub(crate) fn hand_over(&mut self, method: Box<dyn Method>) {
        self.ledger.rules.is_position_based = method.info().is_position_based();
        self.subdivision.bisection = Default::default();
        self.method = method;
        self.prepare_system();
    }

    /// Has the next implicit solve recorded, for [`Self::solve_log`].
    pub(crate) fn log_next_solve(&mut self) {
        self.system.log = Some(Vec::new());
    }

    pub(crate) fn solve_log(&self) -> &[Iterate] {
        self.system.log.as_deref().unwrap_or_default()
    }

    /// Takes the next step, and lets cracks grow after it.
    pub(crate) fn advance(&mut self, limit: GainLimit) -> Result<(), Stop> {
        let iterations_before = self.counts().newton_iterations;
        self.dt = self.take_step()?;
        self.steps += 1;
        self.iterations = self.counts().newton_iterations - iterations_before;
        if limit.is_exceeded(&self.ledger) {
            return Err(Stop::Gained);
        }
        // Equilibria have looked back after each of their increments.
        if !self.stepper.control.is_static() {
            self.watch_ringing();
            self.look_back();
        }
        Ok(())
    }

    /// What follows each step, and each part of one: it notes the peaks, and lets cracks grow.
    fn look_back(&mut self) {
        self.update_strain_peak();
        self.watch_turning();
        self.grow_cracks();
    }

    /// Makes `next`, which is `dt` later, the state, unless its energies are not finite.
    fn accept(&mut self, dt: f64) -> Result<(), Stop> {
        self.system.set_load_factors(&mut self.next);
        let account = std::mem::take(&mut self.system.account);
        let (model, forces) = self.system.final_forces(&self.next, &account);
        let stored = forces.elastic_energy - model.commit(&mut self.next);
        let (from, to) = (&self.state, &self.next);
        let is_finite =
            self.ledger.record(StepRecord { model, from, to, dt, forces, stored, account: &account });
        self.indicators.resize(self.indicators.len().max(account.indicators.len()), 0.0);
        for (peak, &indicator) in self.indicators.iter_mut().zip(&account.indicators) {
            *peak = peak.max(indicator);
        }
        self.system.account = account;
        if !is_finite {
            return Err(Stop::NotFinite);
        }
        self.residual = self.system.account.residual;
        std::mem::swap(&mut self.state, &mut self.next);
        self.shed_excess(dt);
        if let Some(tape) = &mut self.system.tape {
            tape.accept(&self.system.model, &self.state);
        }
        Ok(())
    }

    fn prepare_system(&mut self) {
        prepare_system(&mut self.system, &*self.method, self.stepper.control.end());
    }

    /// Begins a new ledger at the present state.
    fn reopen_ledger(&mut self) {
        self.system.set_load_factors(&mut self.state);
        self.subdivision.internal_energy = 0.0;
        self.ledger = open_ledger(&mut self.system, &*self.method, self.stepper.control, &self.state);
    }
}

fn open_ledger(system: &mut System, method: &dyn Method, control: StepControl, start: &State) -> Ledger {
    let fixed_effort = method.info().fixed_effort;
    let rules = LedgerRules {
        end_weight: method.end_weight(),
        overshoot: method.overshoot(),
        is_explicit: !method.is_implicit(),
        is_position_based: method.info().is_position_based(),
        is_static: control.is_static(),
    };
    let (model, forces) = system.evaluated(start);
    let mut ledger = Ledger::new(model, rules, start, forces);
    if let (Some(effort), StepControl::Fixed(schedule)) = (fixed_effort, control) {
        ledger.budget.allow_for_snapping(model, start, schedule.dt / effort.substeps as f64);
    }
    ledger
}
