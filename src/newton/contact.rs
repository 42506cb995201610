//! Contact within a solve: its pairs follow each update, and friction is frozen for one update at a time.

use super::{Point, Stage, StageSolver};
use crate::contact::{Contact, Expectation, Layout, Passage, Placement, Search};
use crate::math::dense;
use crate::model::Model;
use std::sync::Arc;

pub struct Contacts {
    pub contact: Arc<Contact>,
    pub search: Search,
    mean_mass: f64,
    pub expected: Expectation,
    /// The places that the obstacles have yet to pass through under the barrier, the next one last.
    pub waypoints: Vec<Vec<Placement>>,
}

impl Contacts {
    pub fn new(model: &Model) -> Option<Self> {
        model.forceful_contact().map(|contact| Self {
            contact: contact.clone(),
            search: Search::new(contact, &model.free),
            expected: Vec::new(),
            mean_mass: model.mean_mass(),
            waypoints: Vec::new(),
        })
    }

    /// The straight way from `from` to a `step` further, with the obstacles going to `placements`.
    pub fn passage(&mut self, from: &Point, step: &[f64], placements: &[Placement]) -> Passage {
        let mut displacement = from.state.displacement.clone();
        dense::add_scaled(&mut displacement, 1.0, step);
        let to = Layout { displacement: &displacement, placements };
        self.contact.passage(&mut self.search, &from.state.touch, from.state.layout(), to)
    }

    /// Brings the pairs of `point` up to date, and freezes its friction anew.
    fn meet(&mut self, stage: &Stage, point: &mut Point, may_let_go: bool) {
        let (Self { contact, search, expected, mean_mass, .. }, state) = (self, &mut point.state);
        if contact.is_barrier() {
            contact.find_pairs(search, &mut state.touch, &state.displacement, expected);
            contact.stiffen_at_once(
                &mut state.touch,
                &state.displacement,
                *mean_mass * stage.weights.inertia(),
            );
        } else {
            contact.track(search, &mut state.touch, stage.start.layout(), &state.displacement, may_let_go);
        }
        contact.grip(
            &mut state.touch,
            &state.displacement,
            stage.weights.is_static().then(|| stage.start.layout()),
        );
    }
}

impl StageSolver {
    pub(super) fn barrier(&mut self) -> Option<&mut Contacts> {
        self.contacts.as_mut().filter(|contacts| contacts.contact.is_barrier())
    }

    /// Gives `current`, a first guess, its contacts. If it `has_arrived`, so have the obstacles, and this returns whether
    /// the way there is free.
    pub(super) fn meet_first(&mut self, stage: &Stage, has_arrived: bool) -> bool {
        let Some(contacts) = &mut self.contacts else { return true };
        let (start, goal) = (stage.start, &stage.base.touch.placements);
        self.current.place(stage);
        let state = &mut self.current.state;
        state.touch.clone_from(&start.touch);
        state.touch.time = state.time;
        state.touch.loosen_grips();
        if has_arrived || !contacts.contact.is_barrier() {
            state.touch.placements.clone_from(goal);
        }
        if contacts.contact.is_barrier() {
            contacts.expected = contacts.contact.present_forces(&start.touch, &start.displacement);
            contacts.plan_waypoints(&self.model, stage);
            if has_arrived {
                let mut passage = || {
                    contacts.contact.passage(
                        &mut contacts.search,
                        &start.touch,
                        start.layout(),
                        state.layout(),
                    )
                };
                if contacts.waypoints.len() > 1 || passage().share < 1.0 {
                    return false;
                }
                contacts.waypoints.clear();
            }
        }
        contacts.meet(stage, &mut self.current, true);
        true
    }

    /// Evaluates `trial`, whose obstacles are at these `placements` or else with those of `current`.
    pub(super) fn evaluate_trial(&mut self, stage: &Stage, placements: Option<Vec<Placement>>) -> bool {
        if let Some(Contacts { contact, search, .. }) = &mut self.contacts {
            self.trial.place(stage);
            let state = &mut self.trial.state;
            state.touch.clone_from(&self.current.state.touch);
            placements.into_iter().for_each(|placements| state.touch.placements = placements);
            if contact.is_barrier() {
                contact.find_pairs(search, &mut state.touch, &state.displacement, &[]);
            }
        }
        self.counts.force_evaluations += 1;
        self.trial.evaluate(&self.model, stage)
    }

    /// The share of `direction` that passes through nothing. It also notes the forces that the whole of it predicts.
    pub(super) fn free_share(&mut self) -> f64 {
        let Some(contacts) = self.contacts.as_mut().filter(|contacts| contacts.contact.is_barrier()) else {
            return 1.0;
        };
        let state = &self.current.state;
        let passage = contacts.passage(&self.current, &self.direction, &state.touch.placements);
        contacts.expected =
            contacts.contact.expect(&state.touch, &state.displacement, &passage, self.tangent.compliances());
        passage.share
    }

    pub(super) fn is_step_free(&mut self) -> bool {
        let barrier = self.contacts.as_mut().filter(|contacts| contacts.contact.is_barrier());
        barrier.is_none_or(|contacts| {
            contacts.passage(&self.current, &self.step, &self.current.state.touch.placements).share == 1.0
        })
    }

    /// For `current`, which has just moved by `step` from where `trial` is.
    pub(super) fn follow_contacts(&mut self, stage: &Stage) {
        let Some(contacts) = &mut self.contacts else { return };
        let was_idle = self.current.state.touch.is_idle();
        dense::assign(&mut self.scratch, [&self.step], |[step]| step * stage.weights.jacobian().damping);
        let before = self.trial.state.kinematics().motion();
        contacts.contact.steer_grips(&mut self.current.state.touch, before, [&self.step, &self.scratch]);
        contacts.meet(stage, &mut self.current, false);
        if !(was_idle && self.current.state.touch.is_idle()) {
            self.counts.force_evaluations += 1;
            self.current.evaluate(&self.model, stage);
            self.lbfgs.clear();
        }
        self.tangent.heed_contacts(self.current.state.kinematics());
        if !self.current.state.touch.is_idle() && !self.tangent.renewal.is_expired() {
            self.tangent.turn_to(&self.current.state.displacement);
        }
    }
}
