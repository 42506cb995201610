//! Step control for a series of equilibria: increments land on keys and on cracks, and after whatever happens in an
//! instant the bodies find equilibrium again.

use super::{Simulation, Stop};
use crate::contact::step_constraint;
use crate::error::SolveFailure;
use crate::integrate::{IncrementControl, KeyTimes, Leg, Loading, StaticSchedule, StepControl, System};
use crate::math::{Vec3, dense};
use crate::model::{DeadLoad, Model, Side, State};
use std::sync::Arc;

/// Where the answer depends on the path, or the path is curved, no increment is over this fraction of the run.
const LONGEST_INCREMENT: f64 = 0.1;

/// A crack starts at no more than this multiple of the strength.
const LOCATED_OVERLOAD: f64 = 1.005;

/// Or it is located within these fractions of the time since the last key and of that between the keys, for the
/// worst overload may be one that no crack relieves.
const LOCATED_TIME: [f64; 2] = [2e-3, 1e-6];

pub struct StaticStepper {
    keys: KeyTimes,
    /// Its next increment is 0 where something is due at the present time.
    pub control: IncrementControl,
}

impl StaticStepper {
    /// Dynamic steps have no keys here, and need it only for a static start.
    pub fn new(control: StepControl, model: &Model) -> Self {
        match control {
            StepControl::Static(StaticSchedule { end, steps: None }) => {
                let mut control = IncrementControl::new(model);
                control.next = 0.0;
                Self { keys: KeyTimes::with_formulas(model, end), control }
            }
            StepControl::Static(StaticSchedule { end, .. }) => {
                Self { keys: KeyTimes::new(model, end), control: IncrementControl::unchecked() }
            }
            _ => Self { keys: KeyTimes::default(), control: IncrementControl::unchecked() },
        }
    }

    pub fn has_event_due(&self) -> bool {
        self.control.next == 0.0
    }
}

impl Simulation {
    /// Goes on to the next row of the history, and returns the time that this took.
    pub(super) fn take_static_step(&mut self, schedule: StaticSchedule) -> Result<f64, Stop> {
        match schedule.row(self.steps + 1) {
            Some((time, dt)) => self.step_to_row(time, schedule.end).map(|()| dt),
            None => self.step_by_increment(schedule.end),
        }
    }

    /// A row has the state before a load jumps or a pin lets go, but the last has what the keys end with.
    fn step_to_row(&mut self, row: f64, end: f64) -> Result<(), Stop> {
        while self.state.time < row {
            self.settle(Side::After)?;
            let (start, key) = self.statics.keys.around(self.state.time);
            let is_before_row = |key: &f64| Side::Before.keys_passed(&[*key], |&key| key, row) == 1;
            let stop = key.filter(is_before_row).unwrap_or(row);
            let solved = self.solve_straight_to(stop)?;
            self.end_increment(solved, [start, key.unwrap_or(row)])?;
        }
        self.settle(if row < end { Side::Before } else { Side::After }).map(drop)
    }

    /// Each increment is a row, and so is each instant at which something happens.
    fn step_by_increment(&mut self, end: f64) -> Result<f64, Stop> {
        let time = self.state.time;
        if self.statics.has_event_due() {
            let has_changed = self.settle(Side::After)?;
            self.statics.control.next = f64::INFINITY;
            if has_changed || time == end {
                return Ok(0.0);
            }
        }
        let span = match self.statics.keys.around(time) {
            (start, Some(key)) => [start, key],
            (_, None) => [time, time + end],
        };
        let model = self.system.model.clone();
        let loading = &|at| Loading::at(&model, at, if at <= span[0] { Side::After } else { Side::Before });
        let [first, last] = span.map(loading);
        // An odd fraction, since a symmetric curve crosses its chord in the middle.
        let is_straight =
            !loading(span[0] + 0.382 * (span[1] - span[0])).differs(&first.toward(&last, 0.382), &model);
        let has_memory = model.is_path_dependent() || self.whole.bodies.can_crack();
        let is_divided = !is_straight || (has_memory && first.differs(&last, &model));
        let longest_increment = if is_divided { LONGEST_INCREMENT * end } else { f64::INFINITY };
        let (leg, mut solved) = (Leg { span, loading, is_straight, longest_increment }, self.state.clone());
        self.statics.control.advance(&mut self.system, &mut solved, &leg, time)?;
        self.end_increment(solved, span)?;
        if self.is_instant_due() || self.overload_that_cracks(&self.state).is_some() {
            self.statics.control.next = 0.0;
        }
        Ok(self.state.time - time)
    }

    /// The equilibrium at `time`, before any jump there, divided only where a solve fails.
    fn solve_straight_to(&mut self, time: f64) -> Result<State, SolveFailure> {
        let first = Loading::at(self.model(), self.state.time, Side::After);
        let last = Loading::at(self.model(), time, Side::Before);
        let mut solved = self.state.clone();
        IncrementControl::unchecked().follow(&mut self.system, &mut solved, &first, &last)?;
        Ok(solved)
    }

    /// Accepts the increment to `solved`, or as much of it as comes before a crack, and then any jump of a motion.
    fn end_increment(&mut self, solved: State, span: [f64; 2]) -> Result<(), Stop> {
        let solved = self.cut_at_crack(solved, span)?;
        self.accept_equilibrium(solved, Side::Before)?;
        let (model, time) = (self.model(), self.state.time);
        let (before, after) = (Loading::at(model, time, Side::Before), Loading::of_row(model, time));
        if before.differs(&after, model) {
            let (mut solved, mut control) = (self.state.clone(), self.statics.control);
            control.follow(&mut self.system, &mut solved, &before, &after)?;
            self.accept_equilibrium(solved, Side::Before)?;
        }
        Ok(())
    }

    /// `solved`, or by bisection the first equilibrium on the way to it at which a crack grows. `span` has the keys around.
    fn cut_at_crack(&mut self, mut solved: State, span: [f64; 2]) -> Result<State, SolveFailure> {
        let Some(mut overload) = self.overload_that_cracks(&solved) else { return Ok(solved) };
        let mut sound = self.state.time;
        while overload > LOCATED_OVERLOAD
            && solved.time - sound
                > (LOCATED_TIME[0] * (sound - span[0])).max(LOCATED_TIME[1] * (span[1] - span[0]))
            && let middle = sound.midpoint(solved.time)
            && sound < middle
            && middle < solved.time
        {
            let trial = self.solve_straight_to(middle)?;
            match self.overload_that_cracks(&trial) {
                Some(found) => (solved, overload) = (trial, found),
                None => sound = middle,
            }
        }
        Ok(solved)
    }

    /// `solved` has the loads of this `side` of its time.
    fn accept_equilibrium(&mut self, solved: State, side: Side) -> Result<(), Stop> {
        let dt = solved.time - self.state.time;
        self.system.step_end = if side == Side::Before { solved.time } else { f64::INFINITY };
        self.system.account.clear();
        self.next = State { last_dt: dt, ..solved };
        self.accept(dt)?;
        self.update_strain_peak();
        self.watch_turning();
        Ok(())
    }

    /// The loads of the state, with the pins and the boundaries where they are at its time.
    fn present_loading(&self) -> Loading {
        let mut loading = Loading::of_row(self.model(), self.state.time);
        loading.factors.clone_from(&self.state.load_factors);
        loading
    }

    /// Just after the present time, allowing for its rounding.
    fn just_after(&self) -> f64 {
        (self.state.time * (1.0 + 4.0 * f64::EPSILON)).next_up()
    }

    /// Whether a load is about to jump, or a pin to let go.
    fn is_instant_due(&self) -> bool {
        let model = self.model();
        model.release_time() < self.just_after()
            || self.present_loading().differs(&Loading::at(model, self.state.time, Side::After), model)
    }

    /// Lets cracks run as far as they will, with an equilibrium after each advance. To reach the `side` after the
    /// present time, loads also jump and pins let go. Returns whether anything happened.
    fn settle(&mut self, side: Side) -> Result<bool, Stop> {
        let (mut reached, mut has_changed) = (Side::Before, false);
        loop {
            let control = if self.grow_cracks() {
                // A crack opens too fast for its path to be static, so there is no error to control.
                IncrementControl::unchecked()
            } else if side == Side::After && self.is_instant_due() {
                reached = Side::After;
                self.cross_instant()?;
                self.statics.control
            } else {
                return Ok(has_changed);
            };
            let solved = self.rebalanced(control)?;
            self.accept_equilibrium(solved, reached)?;
            has_changed = true;
        }
    }

    fn cross_instant(&mut self) -> Result<(), SolveFailure> {
        self.state.load_factors = self.model().loads.factors(self.state.time, Side::After).collect();
        if self.model().release_time() < self.just_after() {
            self.release_pins_before(self.just_after())?;
        }
        Ok(())
    }

    /// The equilibrium that the state reaches as the forces that would hold it fade, such as those that a crack's faces
    /// or a pin bore. So this too can be divided into increments.
    fn rebalanced(&mut self, mut control: IncrementControl) -> Result<State, SolveFailure> {
        let (model, mut solved) = (self.model(), self.state.clone());
        let forces = model.forces_at(&solved);
        let hold = |dof: usize| -model.free[dof] * forces.total(dof);
        let holding: Vec<Vec3> =
            (0..model.nodes.rest.len()).map(|node| Vec3::from_fn(|axis, _| hold(3 * node + axis))).collect();
        let load = DeadLoad::new(String::new(), model.loads.count(), &holding);
        let held = Arc::new(model.with_load(Arc::new(load)));
        let [first, last] = [1.0, 0.0].map(|factor| {
            let mut loading = self.present_loading();
            loading.factors.push(factor);
            loading
        });
        solved.load_factors.clone_from(&first.factors);
        let mut system = System::new(&held, &self.whole.settings, true);
        system.constraint = step_constraint(&held, false);
        let outcome = control.follow(&mut system, &mut solved, &first, &last);
        self.system.own_counts = self.system.own_counts + system.counts();
        solved.load_factors.pop();
        outcome.map(|()| solved)
    }

    /// Lets cracks run in a static start that is past the strength. Once what is left has no equilibrium, the steps
    /// take over from the last one.
    pub(super) fn crack_static_start(&mut self) {
        if self.overload_that_cracks(&self.state).is_none() {
            return;
        }
        let resting = vec![0.0; self.state.velocity.len()];
        let velocity = std::mem::replace(&mut self.state.velocity, resting);
        while self.grow_cracks()
            && let Ok(solved) = self.rebalanced(IncrementControl::unchecked())
        {
            self.state = solved;
        }
        let origins = self.cracks().expect("a crack has grown").renumbering().origins;
        self.state.velocity = dense::gather_nodes(&velocity, &origins);
        self.state.history.dissipated = 0.0;
        self.reopen_ledger();
    }
}
