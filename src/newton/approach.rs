//! Under the barrier, pins and obstacles may pass through nothing on their way. They go as far as is free before
//! each update, and carry the bodies along by their linear response.

use super::contact::Contacts;
use super::{SolveFailure, Stage, StageSolver};
use crate::contact::Layout;
use crate::math::dense;
use crate::model::{Model, Side};

/// An obstacle moves in straight lines between waypoints, and turns by at most this many radians on each.
const LONGEST_TURN: f64 = 0.4;
const MOST_WAYPOINTS: f64 = 64.0;

const CRUSHING_DOUBLINGS: i32 = 10;
const MOST_HALVINGS: usize = 30;

impl Contacts {
    pub fn plan_waypoints(&mut self, model: &Model, stage: &Stage) {
        let (start, end) = (stage.start.time, stage.base.time);
        let turns = model
            .obstacle_motions
            .iter()
            .map(|motion| motion.pose(start, Side::After).angle_to(&motion.pose(end, Side::Before)));
        let legs = (turns.fold(0.0, f64::max) / LONGEST_TURN).ceil().min(MOST_WAYPOINTS);
        let on_the_way = (1..legs as u32)
            .rev()
            .map(|leg| model.placements(start + (end - start) * f64::from(leg) / legs, Side::After));
        self.waypoints = [stage.base.touch.placements.clone()].into_iter().chain(on_the_way).collect();
    }
}

impl StageSolver {
    /// Whether they are still on their way, and have had to stiffen the barrier beyond any real need.
    pub(super) fn is_held_up(&self) -> bool {
        self.contacts.as_ref().is_some_and(|contacts| !contacts.waypoints.is_empty())
            && self.current.state.touch.doublings > CRUSHING_DOUBLINGS
    }

    /// Moves the pins and the obstacles on, if they are not yet there. Returns whether they have arrived.
    pub(super) fn approach(&mut self, stage: &Stage) -> Result<bool, SolveFailure> {
        let Some((legs, goal)) = self
            .barrier()
            .and_then(|barrier| Some((barrier.waypoints.len(), barrier.waypoints.last()?.clone())))
        else {
            return Ok(true);
        };
        self.trial.shift.copy_from_slice(&self.current.shift);
        self.trial.aim_at_pins(&self.model, stage);
        dense::assign(&mut self.step, [&self.trial.shift, &self.current.shift], |[target, shift]| {
            (target - shift) / legs as f64
        });
        let start = self.current.state.touch.placements.clone();
        let is_pushing = !self.current.state.touch.is_idle()
            && start.iter().zip(&goal).any(|(start, goal)| !start.is_at(goal));
        if is_pushing || dense::max_abs(&self.step) > 0.0 {
            self.add_response(stage, Layout { displacement: &[], placements: &goal })?;
        }
        let (contacts, state) = (self.contacts.as_mut().expect("it has waypoints"), &self.current.state);
        let passage = contacts.passage(&self.current, &self.step, &goal);
        if passage.share < 1.0 || is_pushing {
            contacts.expected = contacts.contact.expect(
                &state.touch,
                &state.displacement,
                &passage,
                self.tangent.compliances(),
            );
        }
        for length in
            std::iter::successors(Some(passage.share), |length| Some(0.5 * length)).take(MOST_HALVINGS)
        {
            dense::assign(&mut self.trial.shift, [&self.current.shift, &self.step], |[shift, step]| {
                shift + length * step
            });
            if self.evaluate_trial(
                stage,
                Some(start.iter().zip(&goal).map(|(start, goal)| start.toward(goal, length)).collect()),
            ) {
                std::mem::swap(&mut self.current, &mut self.trial);
                dense::scale(&mut self.step, length);
                self.current.state.touch.loosen_grips();
                self.follow_contacts(stage);
                self.tangent.turn_to(&self.current.state.displacement);
                self.lbfgs.clear();
                self.barrier()
                    .into_iter()
                    .for_each(|barrier| barrier.waypoints.truncate(legs - usize::from(length == 1.0)));
                return Ok(legs == 1 && length == 1.0);
            }
        }
        Err(SolveFailure::Stalled)
    }

    /// Adds to `step`, a move of the pins, how the free unknowns follow that and the obstacles' move to `goal`.
    fn add_response(&mut self, stage: &Stage, goal: Layout) -> Result<(), SolveFailure> {
        let at = self.current.state.kinematics();
        self.tangent.follow(at)?;
        if let Some(contacts) = self.contacts.as_ref().filter(|_| !at.touch.is_idle()) {
            self.tangent.multiply(&self.step, &mut self.direction);
            dense::scale(&mut self.direction, -1.0);
            contacts.contact.add_obstacle_push(at.touch, at.displacement, goal, &mut self.direction);
        } else {
            self.model.multiply(at, stage.weights.jacobian(), &self.step, &mut self.direction);
            dense::scale(&mut self.direction, -1.0);
        }
        self.tangent.solve(at, &mut self.direction)?;
        self.counts.newton_iterations += 1;
        dense::add_scaled(&mut self.step, 1.0, &self.direction);
        Ok(())
    }
}
