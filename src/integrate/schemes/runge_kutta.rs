//! Explicit, diagonally implicit and fully implicit Runge-Kutta methods.

use super::blocks::StageBlock;
use super::{Starter, Tableau};
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::math::dense::{self, add_scaled};
use crate::model::State;
use crate::solver::{CoupledStages, Weights};

pub struct RungeKutta {
    tableau: Tableau,
    /// The velocity and the acceleration at each stage.
    rates: Vec<[Vec<f64>; 2]>,
    /// For an implicit method, the velocity of each pinned DOF at each stage.
    pin_rates: Vec<Vec<f64>>,
    stage: State,
    guide: State,
    starter: Starter,
    /// Whether `rates` are those of the latest step, which they are not if the starter took it.
    has_rates: bool,
}

impl RungeKutta {
    pub fn new(tableau: Tableau) -> Self {
        let stages = tableau.b.len();
        Self {
            tableau,
            rates: vec![Default::default(); stages],
            pin_rates: vec![Vec::new(); stages],
            stage: State::default(),
            guide: State::default(),
            starter: Starter::default(),
            has_rates: false,
        }
    }

    /// Whether it solves some stages, and each of them alone.
    pub(super) fn is_diagonally_implicit(&self) -> bool {
        let is_lower_triangular = (1..).zip(&self.tableau.a).all(|(length, row)| row.len() == length);
        is_lower_triangular && self.tableau.is_implicit()
    }

    /// The velocity at a stage of the latest step.
    pub(super) fn velocity(&self, stage: usize) -> &[f64] {
        &self.rates[stage][0]
    }

    /// The acceleration at a stage of the latest step.
    pub(super) fn acceleration(&self, stage: usize) -> &[f64] {
        &self.rates[stage][1]
    }

    pub fn tableau(&self) -> &Tableau {
        &self.tableau
    }

    /// Integrates the pins' velocities by the tableau, as it does those of the nodes beside them. Were the
    /// pins put in their exact places instead, the mismatch would be a strain, which costs a stiff body its order.
    /// One offset to those velocities makes each pin arrive exactly, even after a jump.
    fn plan_pins(&mut self, system: &System, from: &State, to: &State) {
        let pinned = &system.model.pinned;
        self.guide.copy_motion_from(from);
        for (row, rates) in self.tableau.a.iter().zip(&mut self.pin_rates) {
            self.guide.time = stage_time(row, from, to);
            system.aim_guide(&mut self.guide);
            rates.clear();
            rates.extend(pinned.iter().map(|&dof| self.guide.velocity[dof]));
        }
        self.guide.time = to.time;
        system.aim_guide(&mut self.guide);
        for (place, &dof) in pinned.iter().enumerate() {
            let needed = (self.guide.displacement[dof] - from.displacement[dof]) / to.last_dt;
            let offset = needed - mean_rate(&self.tableau.b, &self.pin_rates, place);
            self.pin_rates.iter_mut().for_each(|rates| rates[place] += offset);
        }
    }

    /// Sets the entries of `rates` for a block of stages, and `stage` to the last of them.
    fn take_block(
        &mut self,
        system: &mut System,
        block: usize,
        from: &State,
        to: &State,
    ) -> Result<(), SolveFailure> {
        let (StageBlock { stages, coupling }, dt) = (&self.tableau.blocks[block], to.last_dt);
        let Some(coupling) = coupling else { return self.take_stage(system, stages.start, from, to) };
        let mut states = vec![State::default(); stages.len()];
        for (state, row) in states.iter_mut().zip(&self.tableau.a[stages.clone()]) {
            state.copy_motion_from(from);
            state.time = stage_time(row, from, to);
            advance(state, dt, &row[..stages.start], &self.rates);
        }
        system.solve_coupled_stages(CoupledStages {
            start: from,
            coupling,
            dt,
            states: &mut states,
            pin_rates: &self.pin_rates[stages.clone()],
            rates: &mut self.rates[stages.clone()],
        })?;
        for (index, state) in stages.clone().zip(states) {
            system.model.constrain(&mut self.rates[index][1], &|_| 0.0);
            system.tally(&state, dt * self.tableau.b[index]);
            self.stage = state;
        }
        Ok(())
    }

    /// Sets `stage`, and its entry of `rates`.
    fn take_stage(
        &mut self,
        system: &mut System,
        index: usize,
        from: &State,
        to: &State,
    ) -> Result<(), SolveFailure> {
        let (row, stage, dt) = (&self.tableau.a[index], &mut self.stage, to.last_dt);
        stage.copy_motion_from(from);
        stage.time = stage_time(row, from, to);
        advance(stage, dt, &row[..index], &self.rates);
        let ([velocity, acceleration], weight) = (&mut self.rates[index], dt * row[index]);
        if self.tableau.is_implicit() {
            let guide = &mut self.guide;
            for (place, &dof) in system.model.pinned.iter().enumerate() {
                guide.displacement[dof] =
                    from.displacement[dof] + dt * mean_rate(row, &self.pin_rates, place);
                guide.velocity[dof] = self.pin_rates[index][place];
            }
            if weight <= 0.0 {
                system.model.constrain(&mut stage.displacement, &|dof| guide.displacement[dof]);
                system.model.constrain(&mut stage.velocity, &|dof| guide.velocity[dof]);
            }
        } else {
            system.apply_pins(stage);
        }
        if weight > 0.0 {
            add_scaled(&mut stage.displacement, weight, &stage.velocity);
            acceleration.clone_from(&stage.velocity);
            system.solve_guided_stage(
                from,
                stage,
                &self.guide,
                Weights { position: weight * weight, velocity: weight },
            )?;
            // From the stage's equation: the forces would multiply the solver's error by the stiffness.
            dense::update(acceleration, [&stage.velocity], |before, [after]| (after - before) / weight);
            system.model.constrain(acceleration, &|_| 0.0);
        } else if let (0, [remembered]) = (index, &from.memory[..]) {
            acceleration.clone_from(remembered);
        } else {
            system.acceleration(stage, acceleration);
        }
        velocity.clone_from(&stage.velocity);
        system.tally(stage, dt * self.tableau.b[index]);
        Ok(())
    }
}

/// Whether its implicit stages differ in their matrices by more than the rounding of typed coefficients.
fn has_unequal_diagonal(tableau: &Tableau) -> bool {
    let diagonal =
        || tableau.a.iter().enumerate().map(|(index, row)| row[index]).filter(|&entry| entry > 0.0);
    diagonal().zip(diagonal().skip(1)).any(|(first, second)| (first / second - 1.0).abs() > 1e-3)
}

fn stage_time(row: &[f64], from: &State, to: &State) -> f64 {
    let fraction: f64 = row.iter().sum();
    if (fraction - 1.0).abs() < 1e-12 { to.time } else { from.time + fraction * to.last_dt }
}

fn mean_rate(weights: &[f64], rates: &[Vec<f64>], place: usize) -> f64 {
    weights.iter().zip(rates).map(|(weight, rates)| weight * rates[place]).sum()
}

fn advance(state: &mut State, dt: f64, weights: &[f64], rates: &[[Vec<f64>; 2]]) {
    for (weight, [velocity, acceleration]) in weights.iter().zip(rates).filter(|(weight, _)| **weight != 0.0)
    {
        add_scaled(&mut state.displacement, dt * weight, velocity);
        add_scaled(&mut state.velocity, dt * weight, acceleration);
    }
}

impl Integrator for RungeKutta {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        let last = self.rates.len() - 1;
        let has_explicit_start = self.tableau.starts_explicitly() && self.tableau.is_implicit();
        self.has_rates = !(has_explicit_start && system.jolts_history(from));
        if !self.has_rates {
            let [_, acceleration] = self.starter.step(system, from, to, dt)?;
            if self.tableau.reuses_last_stage() {
                to.memory = vec![acceleration.to_vec()];
            }
            return Ok(());
        }
        if self.tableau.is_implicit() {
            system.solvers.weights_alternate = has_unequal_diagonal(&self.tableau);
            self.plan_pins(system, from, to);
        }
        (0..self.tableau.blocks.len()).try_for_each(|block| self.take_block(system, block, from, to))?;
        if self.tableau.ends_on_last_stage() {
            to.displacement.copy_from_slice(&self.stage.displacement);
            to.velocity.copy_from_slice(&self.stage.velocity);
            to.active_set.clone_from(&self.stage.active_set);
            if self.tableau.reuses_last_stage() {
                to.memory.resize(1, Vec::new());
                to.memory[0].clone_from(&self.rates[last][1]);
            }
        } else {
            advance(to, dt, &self.tableau.b, &self.rates);
        }
        system.apply_pins(to);
        Ok(())
    }

    fn ends_on_solved_stage(&self) -> bool {
        self.tableau.ends_on_last_stage() && self.tableau.b.last() > Some(&0.0)
    }

    fn is_implicit(&self) -> bool {
        self.tableau.is_implicit()
    }

    fn order(&self) -> u32 {
        self.tableau.order
    }

    /// Of the explicit tableaux here, only the classic one damps every vibration that it follows.
    fn stable_up_to(&self) -> f64 {
        if self.tableau.order == 4 && !self.is_implicit() { 8f64.sqrt() } else { 0.0 }
    }

    fn estimate_error(&self, dt: f64, error: &mut State) -> Option<u32> {
        let (weights, order) = self.tableau.error_weights.as_ref().filter(|_| self.has_rates)?;
        advance(error, dt, weights, &self.rates);
        Some(*order)
    }
}
