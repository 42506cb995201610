//! The state at time 0, and the checks that a run can start from it.

use crate::bodies::{Bodies, Body, Context};
use crate::contact::step_constraint;
use crate::error::{Result, SolveFailure};
use crate::format::short;
use crate::input::Document;
use crate::integrate::{System, first_equilibrium};
use crate::math::dense;
use crate::model::{Model, Pin, Side, State};
use crate::solver::Settings;
use std::sync::{Arc, OnceLock};

/// A pin that moves a node by this fraction of the most that its body's `start` does has undone that.
const UNDONE: f64 = 1e-4;

pub struct InitialState {
    /// The bodies as they are placed and started, with their pins in place unless an equilibrium is to be found from there.
    pub placed: State,
    /// Where runs start from an equilibrium, that state, which is solved for on first use.
    equilibrium: Option<OnceLock<Result<State, SolveFailure>>>,
}

impl InitialState {
    /// Puts the pins of `placed` in place. With no load and no pin displaced, the rest shape is the equilibrium.
    pub fn new(model: &Model, mut placed: State, starts_in_equilibrium: bool) -> Self {
        model.apply_pins(&mut placed, Side::After);
        let is_loaded = model
            .loads
            .factors(0.0, Side::Before)
            .chain(placed.displacement.iter().copied())
            .any(|value| value != 0.0);
        let equilibrium = (starts_in_equilibrium && is_loaded).then(OnceLock::new);
        if equilibrium.is_some() {
            placed.displacement.fill(0.0);
        }
        Self { placed, equilibrium }
    }

    /// The placed state on other nodes, each of which copies one of `sources`.
    pub(super) fn gathered(&self, sources: &[u32]) -> Self {
        Self { placed: self.placed.gathered(sources), equilibrium: None }
    }

    pub(super) fn is_equilibrium(&self) -> bool {
        self.equilibrium.is_some()
    }

    pub(super) fn get(&self, model: &Arc<Model>, settings: &Settings) -> Result<&State, SolveFailure> {
        let Some(equilibrium) = &self.equilibrium else { return Ok(&self.placed) };
        let solve = || {
            let unloaded = State {
                displacement: self.placed.displacement.clone(),
                active_set: self.placed.active_set.clone(),
                ..model.unloaded()
            };
            let mut system = System::new(model, settings, true);
            system.constraint = step_constraint(model, false);
            let mut state = first_equilibrium(&mut system, unloaded)?;
            state.history.dissipated = 0.0;
            Ok(State { velocity: self.placed.velocity.clone(), ..state })
        };
        equilibrium.get_or_init(solve).as_ref().map_err(|failure| *failure)
    }

    /// Fails if a body's `start` leaves its forces not finite; or, where none has one, if a pin inverts elements.
    pub fn validate(&self, model: &Model, bodies: &Bodies, document: &Document) -> Result<()> {
        let deformed = || bodies.iter().filter(|body| body.data().starts_deformed);
        if deformed().next().is_none() {
            return self.refuse_inverted(model, bodies, document);
        }
        deformed().try_for_each(|body| self.require_finite_forces(&**body, document))
    }

    fn require_finite_forces(&self, body: &dyn Body, document: &Document) -> Result<()> {
        let mut forces = vec![0.0; self.placed.displacement.len()];
        let energy: f64 =
            body.terms().iter().map(|term| term.add_forces(self.placed.kinematics(), &mut forces)).sum();
        if (energy + forces.iter().sum::<f64>()).is_finite() {
            return Ok(());
        }
        Err(document.error(&format!("{}.start", body.key()), body.singular_start_cause()))
    }

    /// A pin whose first key is not the rest position starts away from the body.
    fn refuse_inverted(&self, model: &Model, bodies: &Bodies, document: &Document) -> Result<()> {
        let is_displaced = |pin: &&Pin| pin.held.iter().any(|&dof| self.placed.displacement[dof] != 0.0);
        let at = self.placed.kinematics().into();
        match model.pins.iter().find(is_displaced) {
            Some(pin) if bodies.solids().any(|solid| solid.summary(at).inverted > 0) => Err(document.error(
                &format!("pin.{}.move", pin.name),
                "at time 0 the pin is already so far from its rest position that elements are inside out; start with the key { time = 0 }, or set time.start = \"static\"",
            )),
            _ => Ok(()),
        }
    }
}

/// Warns of each body's start that the pins overrule. `given` has the bodies as their own keys start them.
pub fn warn_of_undone_starts(model: &Model, bodies: &Bodies, given: &State, context: &mut Context) {
    let mut pinned = given.clone();
    model.apply_pins(&mut pinned, Side::After);
    for body in bodies {
        let dofs = 3 * body.nodes().start..3 * body.nodes().end;
        if body.data().starts_deformed {
            let least = UNDONE * dense::max_abs(&given.displacement[dofs.clone()]);
            for pin in &model.pins {
                let held = pin.held.iter().filter(|dof| dofs.contains(dof));
                let moves = held.map(|&dof| (pinned.displacement[dof] - given.displacement[dof]).abs());
                let moved = moves.fold(0.0, f64::max);
                if least > 0.0 && moved > least {
                    let warning = format!(
                        "pin `{}` undoes the start at the nodes that it holds, by up to {} m, so the elements beside them get another strain, often a far larger one. Give the pin a `move` to where the start puts them; or deform the body by a pin with until = 0, and time.start = \"static\"",
                        pin.name,
                        short(moved)
                    );
                    context.warn(&format!("{}.start", body.key()), warning);
                }
            }
        }
        // A pin that stops only its own nodes is a support, as when a bar strikes a wall.
        let least = UNDONE * dense::max_abs(&given.velocity[dofs.clone()]);
        let mut moving = dofs.filter(|&dof| given.velocity[dof].abs() > least);
        let is_stopped = |dof: usize| model.free[dof] == 0.0;
        let is_changed = |dof: usize| (pinned.velocity[dof] - given.velocity[dof]).abs() > least;
        if moving.clone().all(is_stopped) && moving.any(is_changed) {
            let warning = "pins undo its `velocity` and `spin`, since they hold every node and direction that these move";
            context.warn(&body.key(), warning);
        }
    }
}
