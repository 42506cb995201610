//! Contact as the solver and the integrators meet it: what is done to a contact set around a step, and within Newton's
//! method.

use super::ccd::CcdResult;
use super::expected_forces::NormalForces;
use super::friction::{self, NodalMotion, SlidingStep};
use super::narrow_phase::NarrowPhase;
use super::progress::SolveProgress;
use super::projection::Projection;
use super::tracking::NodeTracker;
use super::{
    BroadPhase, Configuration, Contact, ContactMethod, ContactSet, PairPotential, Proximity,
    barrier_stiffness, friction_lag, mid_edge_loads, narrowing, recoil,
};
use crate::geometry::Placement;
use crate::math::dense;
use crate::model::{ActiveSet, Constraint, Forces, Model, Pose, Side, State};
use crate::solver::{Impulses, Stage, StepConstraint, Unconstrained, Weights};
use std::sync::Arc;

/// An obstacle moves in straight legs between waypoints, and turns by at most this many radians on each.
const LONGEST_TURN: f64 = 0.4;
const MOST_LEGS: f64 = 64.0;

/// No real load needs the barrier's stiffness doubled more often than this.
const CRUSHING_DOUBLINGS: i32 = 10;

/// A narrowed barrier that blocks a solve is widened by so many doublings at a time.
const WIDENING: i32 = 3;

/// The constraint for a run of `model`. A method that `has_own_contact` meets obstacles and particles within its own
/// sweeps, and needs one only where solids meet other surfaces.
pub fn step_constraint(model: &Arc<Model>, has_own_contact: bool) -> Box<dyn StepConstraint> {
    match ContactSolver::new(model, has_own_contact) {
        Some(solver) => Box::new(solver),
        None => Box::new(Unconstrained),
    }
}

/// Finds the pairs of a `state` that no step has led to, if the run's [`step_constraint`] keeps any.
pub fn find_contacts(model: &Arc<Model>, has_own_contact: bool, state: &mut State) {
    if let Some(mut solver) = ContactSolver::new(model, has_own_contact) {
        solver.narrow_phase().find_afresh(state.active_set.get_mut(), &state.displacement);
    }
}

/// The broad phase, the caches and the heuristics of one run. None of it is physical state.
struct ContactSolver {
    model: Arc<Model>,
    contact: Arc<Contact>,
    broad_phase: BroadPhase,
    /// The displacement and the contact set that the step began with.
    began: State,
    dt: f64,
    has_acted: bool,
    impact_energy: f64,
    /// See [`StepConstraint::limit_stiffening`].
    most_stiffening: f64,
    progress: SolveProgress,
    /// Whether a solve of this step has had friction in it. Otherwise that is applied after the step.
    has_solved: bool,
    last_found: FoundSet,
    /// The forces that the barrier's pairs should end the present solve with.
    expected: NormalForces,
    /// The placements that the obstacles have yet to pass through under the barrier, the next one last.
    waypoints: Vec<Vec<Placement>>,
    /// Scratch space.
    velocity_change: Vec<f64>,
}

/// The latest answer of `active_set_at` in this step. Verlet asks about the end of the step before `end_step` does.
#[derive(Default)]
struct FoundSet {
    /// The time, its side, and whether friction was in the set.
    query: Option<(f64, Side, bool)>,
    displacement: Vec<f64>,
    set: ActiveSet,
}

impl ContactSolver {
    fn new(model: &Arc<Model>, has_own_contact: bool) -> Option<Self> {
        let contact = Contact::shared(model)?;
        let solids_meet = contact.mesh.profiles.iter().any(|profile| profile.is_solid)
            && (contact.law.is_self_colliding || contact.mesh.bodies > 1);
        (solids_meet || !has_own_contact).then(|| Self {
            model: model.clone(),
            broad_phase: BroadPhase::new(&contact.mesh, &model.free),
            contact,
            began: State::default(),
            dt: 0.0,
            has_acted: false,
            impact_energy: 0.0,
            most_stiffening: f64::INFINITY,
            progress: SolveProgress::default(),
            has_solved: false,
            last_found: FoundSet::default(),
            expected: NormalForces::default(),
            waypoints: Vec::new(),
            velocity_change: Vec::new(),
        })
    }

    fn narrow_phase(&mut self) -> NarrowPhase<'_> {
        NarrowPhase { contact: &self.contact, broad_phase: &mut self.broad_phase }
    }

    fn mean_mass(&self) -> f64 {
        self.model.mass.total() / self.model.point_count as f64
    }

    /// The set of the step's start, with the obstacles moved on to `time`, and no friction.
    fn moved_set(&self, time: f64, side: Side) -> ContactSet {
        let began = ContactSet::of(&self.began);
        ContactSet {
            time,
            placements: self.contact.placements(time, side),
            pairs: began.pairs.clone(),
            friction: Vec::new(),
            mid_edge_loads: Vec::new(),
            activation: began.activation.clone(),
            ..*began
        }
    }

    /// Whether κ may be doubled once more in this step. The doublings that go with narrowing do not count.
    fn may_stiffen(&self, set: &ContactSet) -> bool {
        let doublings = |set: &ContactSet| set.doublings - set.activation.halvings;
        self.most_stiffening.is_infinite()
            || 2f64.powi(doublings(set) + 1 - doublings(ContactSet::of(&self.began))) <= self.most_stiffening
    }

    /// Brings the pairs of an iterate up to date, and has its friction follow them.
    fn update_iterate(&mut self, stage: &Stage, state: &mut State, may_let_go: bool) {
        let inertia = self.mean_mass() * stage.weights.inertia();
        let may_stiffen = self.may_stiffen(ContactSet::of(state));
        let Self { contact, broad_phase, expected, .. } = self;
        let (set, displacement) = (state.active_set.get_mut::<ContactSet>(), &state.displacement);
        let began = Configuration::of(stage.start);
        let widens = set.activation.halvings > 0 && self.progress.is_blocked();
        if widens {
            narrowing::widen(set, WIDENING);
        }
        if contact.is_barrier() {
            let tightest =
                NarrowPhase { contact, broad_phase }.find_barrier_pairs(set, displacement, expected);
            if widens {
                // The pairs that it has just taken in are to be pushed out of reach again.
                set.pairs.iter_mut().for_each(|pair| pair.expected_force = pair.expected_force.or(Some(0.0)));
                self.progress.record_widening();
            } else if tightest < barrier_stiffness::CRUSHED && !self.progress.has_widened && may_stiffen {
                barrier_stiffness::double_if_crushed(contact, set, displacement, inertia);
            }
        } else {
            NodeTracker::new(contact).track(broad_phase, set, began, displacement, may_let_go);
        }
        mid_edge_loads::update(contact, set, displacement);
        let length = (!stage.weights.is_static()).then_some(self.dt);
        let step = SlidingStep { began: stage.start, length };
        friction_lag::update(contact, set, displacement, step, self.progress.most_relaxation());
        self.progress.record_mismatch(friction_lag::mismatch(set));
        self.has_acted |= !set.pairs.is_empty();
    }

    fn plan_waypoints(&mut self, stage: &Stage) {
        let (start, end) = (stage.start.time, stage.base.time);
        let motions = self.contact.motions.iter();
        let turns =
            motions.map(|motion| motion.pose(start, Side::After).angle_to(&motion.pose(end, Side::Before)));
        let legs = (turns.fold(0.0, f64::max) / LONGEST_TURN).ceil().min(MOST_LEGS);
        self.waypoints = vec![ContactSet::of(stage.base).placements.clone()];
        for leg in (1..legs as u32).rev() {
            self.waypoints
                .push(self.contact.placements(start + (end - start) * f64::from(leg) / legs, Side::After));
        }
    }

    fn next_waypoint(&self) -> &[Placement] {
        self.waypoints.last().expect("a leg is left")
    }

    /// CCD from `state` to a `step` further, with the obstacles going to `placements`.
    fn ccd(&mut self, state: &State, step: &[f64], placements: &[Placement]) -> CcdResult {
        let mut displacement = state.displacement.clone();
        dense::add_scaled(&mut displacement, 1.0, step);
        let ends = [Configuration::of(state), Configuration { displacement: &displacement, placements }];
        CcdResult::new(&self.contact, &mut self.broad_phase, ContactSet::of(state), ends)
    }

    fn expect_forces(&mut self, state: &State, ccd: &CcdResult, inverse_diagonal: &[f64]) {
        self.progress.record_update(ccd.max_step);
        self.expected = NormalForces::predicted(
            &self.contact,
            ContactSet::of(state),
            &state.displacement,
            ccd,
            inverse_diagonal,
        );
    }
}

impl StepConstraint for ContactSolver {
    fn adapt(&mut self, state: &mut State, dt: f64, spare: f64) -> bool {
        let (contact, inertia) = (&*self.contact, self.mean_mass() / (dt * dt));
        if !ContactSet::of(state).activation.is_uniform() {
            let positions = contact.mesh.positions(Configuration::of(state));
            ContactSet::of_mut(state).activation.lengthen(contact, &mut self.broad_phase, &positions);
        }
        if !contact.is_barrier() {
            return false;
        }
        narrowing::widen_freely(contact, ContactSet::of_mut(state));
        barrier_stiffness::adapt(contact, state.active_set.get_mut(), &state.displacement, inertia, spare)
    }

    fn limit_stiffening(&mut self, factor: f64) {
        self.most_stiffening = factor;
    }

    fn begin_step(&mut self, from: &State, dt: f64) {
        self.dt = dt;
        self.has_acted = !from.active_set.is_empty();
        self.impact_energy = 0.0;
        self.began.displacement.clone_from(&from.displacement);
        self.began.active_set.clone_from(&from.active_set);
        self.has_solved = false;
        self.last_found.query = None;
    }

    fn has_acted(&self) -> bool {
        self.has_acted
    }

    fn impact_energy(&self) -> f64 {
        if self.contact.has_forces() { self.impact_energy } else { f64::INFINITY }
    }

    fn active_set_at(&mut self, state: &State, time: f64, side: Side) -> Option<ActiveSet> {
        if ContactSet::of(state).time == time || !self.contact.has_forces() {
            return None;
        }
        let query = Some((time, side, self.has_solved));
        if self.last_found.query != query || self.last_found.displacement != state.displacement {
            let mut set = self.moved_set(time, side);
            let Self { contact, broad_phase, began, .. } = self;
            NarrowPhase { contact, broad_phase }.update(
                &mut set,
                Configuration::of(began),
                &state.displacement,
            );
            if self.has_solved {
                let step = SlidingStep { began, length: Some(self.dt) };
                friction_lag::update(contact, &mut set, &state.displacement, step, 1.0);
            }
            self.has_acted |= !set.pairs.is_empty();
            self.last_found.query = query;
            self.last_found.displacement.clone_from(&state.displacement);
            self.last_found.set = ActiveSet::new(set);
        }
        Some(self.last_found.set.clone())
    }

    fn linearized_set_at(&mut self, from: &State, time: f64, side: Side) -> Option<ActiveSet> {
        self.has_solved = true;
        let mut set = self.active_set_at(from, time, side)?;
        for stencil in &mut set.get_mut::<ContactSet>().friction {
            stencil.smooth_over_slip(&self.contact.mesh, from.kinematics().into());
        }
        Some(set)
    }

    fn aim(&mut self, from: &State, stage: &mut State, weights: Weights, side: Side) {
        self.has_solved = true;
        if weights.is_static() {
            return;
        }
        let duration = stage.time - from.time;
        let mut placements = self.contact.placements(stage.time, side);
        // Under backward Euler a node's velocity is its mean over the step, so it sticks to the same of an obstacle.
        if (weights.position / weights.velocity / duration - 1.0).abs() < 1e-6 {
            for (placement, earlier) in placements.iter_mut().zip(&ContactSet::of(from).placements) {
                *placement = placement.reached_from(earlier, duration);
            }
        }
        ContactSet::of_mut(stage).placements = placements;
    }

    fn aim_at_poses(&mut self, state: &mut State, poses: &[Pose]) {
        ContactSet::of_mut(state).placements = poses.iter().map(Pose::placement).collect();
    }

    fn end_step(&mut self, from: &State, to: &mut State, side: Side, impulses: &mut Impulses) {
        if !self.contact.has_forces() {
            to.active_set = ActiveSet::new(self.moved_set(to.time, side));
        } else if let Some(set) = self.active_set_at(to, to.time, side) {
            to.active_set = set;
        }
        let has_impulses = match self.contact.law.method {
            ContactMethod::Barrier => false,
            ContactMethod::Penalty => !self.has_solved && self.contact.has_friction(),
            ContactMethod::Projection => true,
        };
        if has_impulses {
            let projection = Projection::new(&self.contact, &self.model.inverse_mass, from);
            if projection.correct(&mut self.broad_phase, to, impulses) {
                to.memory.clear();
                self.has_acted = true;
            }
        }
        self.narrow_phase().end_step(to.active_set.get_mut(), &to.displacement);
        friction::move_anchors(
            &self.contact,
            to.active_set.get_mut(),
            &to.displacement,
            Configuration::of(from),
        );
    }

    fn guards_path(&self) -> bool {
        self.contact.is_barrier()
    }

    fn begin_stage(&mut self, stage: &Stage, guess: &mut State, at_targets: bool) -> bool {
        if !self.contact.has_forces() {
            return true;
        }
        self.progress = SolveProgress::default();
        let start = ContactSet::of(stage.start);
        let mut set = ContactSet { time: guess.time, ..start.clone() };
        friction_lag::reset_lags(&mut set);
        if at_targets || !self.contact.is_barrier() {
            set.placements.clone_from(&ContactSet::of(stage.base).placements);
        }
        guess.active_set = ActiveSet::new(set);
        if self.contact.is_barrier() {
            self.expected = NormalForces::present(&self.contact, start, &stage.start.displacement);
            self.plan_waypoints(stage);
            if at_targets {
                let ends = [Configuration::of(stage.start), Configuration::of(guess)];
                if self.waypoints.len() > 1
                    || CcdResult::new(&self.contact, &mut self.broad_phase, start, ends).max_step < 1.0
                {
                    return false;
                }
                self.waypoints.clear();
            }
        }
        self.update_iterate(stage, guess, true);
        !(at_targets && narrowing::is_unloaded(&self.contact, stage.start, guess))
    }

    fn prepare_trial(&mut self, current: &State, trial: &mut State, progress: Option<f64>) {
        if !self.contact.has_forces() {
            return;
        }
        trial.active_set.clone_from(&current.active_set);
        if let Some(progress) = progress {
            for (placement, goal) in ContactSet::of_mut(trial).placements.iter_mut().zip(self.next_waypoint())
            {
                *placement = placement.toward(goal, progress);
            }
        }
        if self.contact.is_barrier() {
            let set = trial.active_set.get_mut();
            self.narrow_phase().find_barrier_pairs(set, &trial.displacement, &NormalForces::default());
        }
    }

    fn max_step(&mut self, state: &State, direction: &[f64], inverse_diagonal: &[f64]) -> f64 {
        if !self.contact.is_barrier() {
            return 1.0;
        }
        let ccd = self.ccd(state, direction, &ContactSet::of(state).placements);
        self.expect_forces(state, &ccd, inverse_diagonal);
        ccd.max_step
    }

    fn is_feasible(&mut self, state: &State, step: &[f64]) -> bool {
        !self.contact.is_barrier() || self.ccd(state, step, &ContactSet::of(state).placements).max_step == 1.0
    }

    fn update(&mut self, stage: &Stage, before: &State, state: &mut State, step: &[f64]) {
        if !self.contact.has_forces() {
            return;
        }
        if state.active_set.is_dissipative() {
            let rate = stage.weights.jacobian().damping;
            self.velocity_change.resize(step.len(), 0.0);
            dense::assign(&mut self.velocity_change, [step], |[step]| step * rate);
            let change = NodalMotion { displacement: step, velocity: &self.velocity_change };
            for stencil in &mut ContactSet::of_mut(state).friction {
                stencil.update_dual(&self.contact.mesh, before.kinematics().into(), change);
            }
        }
        self.update_iterate(stage, state, false);
        // A new stencil has borne no force yet, whatever its bound.
        if state.active_set.is_dissipative() {
            for stencil in &mut ContactSet::of_mut(state).friction {
                stencil.dual.get_or_insert_default();
            }
        }
    }

    fn sharpen(&mut self, stage: &Stage, state: &mut State, forces: &Forces) -> bool {
        self.impact_energy = self.impact_energy.max(recoil::impact_energy(&self.contact, stage, state));
        let Self { contact, model, broad_phase, expected, .. } = self;
        if !contact.is_barrier() {
            return false;
        }
        if let Some(present) = narrowing::narrow(contact, model, stage, state, forces) {
            *expected = present;
            self.progress.record_narrowing();
            let set = state.active_set.get_mut();
            NarrowPhase { contact, broad_phase }.find_barrier_pairs(set, &state.displacement, expected);
            friction_lag::hold_bounds(set);
            return true;
        }
        let has_switched =
            !self.progress.has_switched_loads && mid_edge_loads::switch(contact, model, state, forces);
        if has_switched {
            self.progress.has_switched_loads = true;
            self.progress.thaw_friction();
        }
        has_switched
    }

    fn legs_left(&self) -> usize {
        self.waypoints.len()
    }

    fn is_driving(&self, state: &State) -> bool {
        let mut moves = ContactSet::of(state).placements.iter().zip(self.next_waypoint());
        !state.active_set.is_empty() && moves.any(|(placement, goal)| !placement.is_at(goal))
    }

    fn add_driving_forces(&self, state: &State, out: &mut [f64]) {
        let mesh = &self.contact.mesh;
        let goal = Configuration { displacement: &state.displacement, placements: self.next_waypoint() };
        for (pair, potential) in PairPotential::all(&self.contact, ContactSet::of(state), &state.displacement)
        {
            let Proximity { points, corners, closest, .. } = potential.proximity;
            let moves = [0, 1, 2, 3].map(|corner| mesh.position(goal, points[corner]) - corners[corner]);
            let force = -potential.secant(pair) * closest.normal.dot(&closest.relative(&moves));
            mesh.scatter(points, &potential.gap_gradient(), force, out);
        }
    }

    fn max_leg(&mut self, state: &State, step: &[f64], inverse_diagonal: &[f64]) -> f64 {
        let goal = self.next_waypoint().to_vec();
        let ccd = self.ccd(state, step, &goal);
        if ccd.max_step < 1.0 || self.is_driving(state) {
            self.expect_forces(state, &ccd, inverse_diagonal);
        }
        ccd.max_step
    }

    fn end_leg(&mut self, state: &mut State, progress: f64) {
        friction_lag::reset_lags(ContactSet::of_mut(state));
        self.progress.thaw_friction();
        if progress == 1.0 {
            self.waypoints.pop();
        }
    }

    fn is_jammed(&self, state: &State) -> bool {
        !self.waypoints.is_empty() && ContactSet::of(state).doublings > CRUSHING_DOUBLINGS
    }
}
