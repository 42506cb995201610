//! The contacts of the states that an integrator makes, and what happens to them at the ends of a step.

use super::System;
use crate::contact::{Contact, Method, Moving, Parts, Search, Touch};
use crate::model::{Model, State};
use crate::newton::{SolveFailure, Weights};
use std::sync::Arc;

pub struct Touching {
    contact: Arc<Contact>,
    search: Search,
    /// Where the step began.
    began: State,
    /// Whether a solve of this step has had friction in it. Otherwise that is applied after the step.
    has_solved: bool,
}

impl Touching {
    pub fn new(model: &Model) -> Option<Self> {
        model.contact.as_ref().map(|contact| Self {
            contact: contact.clone(),
            search: Search::new(contact, &model.free),
            began: State::default(),
            has_solved: false,
        })
    }

    pub fn leave(&mut self, from: &State) {
        self.began.displacement.clone_from(&from.displacement);
        self.began.touch.clone_from(&from.touch);
        self.has_solved = false;
    }
}

impl System {
    /// The contacts of `displacement` at `time`, unless `touch` already has them or they bear no force.
    pub(super) fn later_touch(&mut self, touch: &Touch, displacement: &[f64], time: f64) -> Option<Touch> {
        if touch.time == time || self.model.forceful_contact().is_none() {
            return None;
        }
        let mut touch = self.moved_touch(time)?;
        let Touching { contact, search, began, has_solved } = self.touching.as_mut()?;
        contact.update(search, &mut touch, began.layout(), displacement);
        if *has_solved {
            contact.grip(&mut touch, displacement, None);
        }
        Some(touch)
    }

    /// `from`, with the obstacles of `time`, and with friction whose tangent is safe to step by.
    pub(super) fn for_linearizing(&mut self, from: &State, time: f64) -> Option<State> {
        self.solve_friction();
        let mut touch = self.later_touch(&from.touch, &from.displacement, time)?;
        self.model.contact.as_ref()?.soften_grips(&mut touch, from.kinematics().motion());
        Some(State { touch, ..from.clone() })
    }

    /// That of the step's start, with the obstacles moved on.
    fn moved_touch(&self, time: f64) -> Option<Touch> {
        let mut touch = self.touching.as_ref()?.began.touch.clone();
        (touch.time, touch.placements) = (time, self.model.placements(time, self.side(time)));
        touch.grips.clear();
        Some(touch)
    }

    /// Sets the places that the obstacles must reach in `stage`. An equilibrium has its own.
    pub(super) fn aim_obstacles(&mut self, from: &State, stage: &mut State, weights: Weights) {
        self.solve_friction();
        if self.touching.is_none() || weights.is_static() {
            return;
        }
        stage.touch.placements = self.model.placements(stage.time, self.side(stage.time));
        // Under backward Euler a node's velocity is its mean over the step, so it sticks to the same of an obstacle.
        if (weights.position / weights.velocity / (stage.time - from.time) - 1.0).abs() < 1e-6 {
            for (placement, earlier) in stage.touch.placements.iter_mut().zip(&from.touch.placements) {
                *placement = placement.reached_from(earlier, stage.time - from.time);
            }
        }
    }

    /// Adapts the law of contact to `state`, for steps of about `dt`. Returns whether its forces have changed.
    pub(crate) fn adapt_contact(&mut self, state: &mut State, dt: f64) -> bool {
        let (touching, inertia) = (self.touching.as_mut(), self.model.mean_mass() / (dt * dt));
        touching.is_some_and(|own| {
            own.contact.begin_step(&mut own.search, &mut state.touch, &state.displacement, inertia)
        })
    }

    /// Pinned nodes may touch an obstacle or each other. This parts those that have just been let go.
    pub(crate) fn part_released(&mut self, state: &mut State) -> Result<(), SolveFailure> {
        let Some(contact) = self.model.contact.as_ref().filter(|contact| contact.is_barrier()) else {
            return Ok(());
        };
        let parts = Parts { components: self.model.components(), free: &self.model.free };
        contact.part(&mut state.touch, &mut state.displacement, parts).map_err(|_| SolveFailure::NoRoom)?;
        self.find_contacts(state);
        Ok(())
    }

    /// Has the solves of this step take care of friction.
    fn solve_friction(&mut self) {
        self.touching.iter_mut().for_each(|touching| touching.has_solved = true);
    }

    /// Finds the pairs of `state` afresh, for a system that has just been made.
    pub(crate) fn find_contacts(&mut self, state: &mut State) {
        if let Some(Touching { contact, search, .. }) = &mut self.touching {
            contact.find_afresh(search, &mut state.touch, &state.displacement);
        }
    }

    /// Gives `to` its contacts, and whatever impulses they still owe it.
    pub(super) fn settle_contacts(&mut self, from: &State, to: &mut State) {
        let Some(method) = self.model.contact.as_ref().map(|contact| contact.law.method) else { return };
        let touch = match method {
            Method::Projection => self.moved_touch(to.time),
            _ => self.later_touch(&to.touch, &to.displacement, to.time),
        };
        touch.into_iter().for_each(|touch| to.touch = touch);
        let Some(Touching { contact, search, has_solved, .. }) = &mut self.touching else { return };
        if method == Method::Projection
            || (method == Method::Penalty && !*has_solved && contact.has_friction())
        {
            let mut step = Moving {
                began: from.layout(),
                first_velocity: &from.velocity,
                displacement: &mut to.displacement,
                velocity: &mut to.velocity,
                mobility: &self.model.mobility,
                dt: to.last_dt,
            };
            if contact.project(search, &mut to.touch, &mut step, &mut self.account.impulses) {
                to.memory.clear();
            }
        }
        contact.end_step(search, &mut to.touch, &to.displacement);
    }
}
