//! The state that modes are vibrations about: the rest shape, or the equilibrium at the end of the loading.

use crate::config::Spec;
use crate::format::{point, short};
use crate::formula::Formula;
use crate::integrate::{StaticSchedule, Statics, StepControl, last_key};
use crate::math::{Vec3, at_node};
use crate::mesh::bounds;
use crate::methods::plain;
use crate::model::{FastestMode, Model, State};
use crate::report::ModalState;
use crate::scene::Scene;
use crate::sim::{GainLimit, Simulation, Stop};
use std::sync::Arc;

/// A body whose displacements differ by over this fraction of its size is far from its rest shape.
const FAR: f64 = 0.2;

/// A displacement of this fraction of an element is round-off, as is left when a pin lets go.
const AT_REST: f64 = 1e-12;

pub struct BaseState {
    /// With any cracks that the loading has made.
    pub scene: Arc<Scene>,
    /// Without the pins that let go.
    pub model: Arc<Model>,
    pub state: State,
    /// Whether it is the equilibrium that a static start leads to.
    is_loaded: bool,
    /// The names of the pins that have let go.
    released: Vec<String>,
    has_cracked: bool,
}

/// When the loads and the pins of `model` have their final values. A formula that never settles is read at time 1, or
/// at the last key.
fn final_time(model: &Model) -> f64 {
    model.formulas().map(|formula| formula.settling_time().unwrap_or(1.0)).fold(last_key(model), f64::max)
}

impl BaseState {
    /// The error says what failed.
    pub fn new(spec: &Spec, scene: &Arc<Scene>) -> Result<Self, String> {
        let letting_go = scene.model.pins.iter().filter(|pin| pin.until.is_finite());
        let model = scene.model.released_before(f64::INFINITY);
        let mut base = Self {
            scene: scene.clone(),
            state: model.unloaded(),
            model,
            is_loaded: spec.time.start.is_some(),
            released: letting_go.map(|pin| pin.name.clone()).collect(),
            has_cracked: false,
        };
        if base.is_loaded {
            let run = follow_loading(scene)?;
            base.state = run.state.clone();
            base.has_cracked = run.is_cracked();
            base.scene = run.into_scene();
            base.model = base.scene.model.released_before(f64::INFINITY);
        }
        Ok(base)
    }

    /// Its model, with the stiffness of the prestress for the solids whose own lacks that.
    pub fn stiffened_model(&self) -> Arc<Model> {
        if self.is_loaded {
            self.scene.bodies.prestressed(&self.model, &self.state)
        } else {
            self.model.clone()
        }
    }

    /// In rad/s, at rest and with the mass that a step would use.
    pub fn omega_max(&self) -> f64 {
        if self.released.is_empty() {
            return self.scene.fastest_mode().omega;
        }
        FastestMode::of(&self.model, &self.scene.bodies.mass_in_steps()).omega
    }

    pub fn summarize(&self, is_stable: bool) -> ModalState {
        let moved = |node: usize| at_node(&self.state.displacement, node).norm();
        let furthest = self
            .model
            .nodes
            .points()
            .max_by(|&a, &b| moved(a).total_cmp(&moved(b)))
            .filter(|&node| moved(node) > AT_REST * self.model.element_size);
        ModalState {
            time: self.is_loaded.then_some(self.state.time),
            displacement: furthest.map_or(0.0, moved),
            at: furthest.map(|node| self.model.nodes.rest[node].into()),
            released: self.released.clone(),
            stable: is_stable,
        }
    }

    /// What makes it a surprising state to take modes about.
    pub fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        for body in &self.scene.bodies {
            let diagonal = |points: &[Vec3]| {
                let (low, high) = bounds(points);
                (high - low).norm()
            };
            let moves: Vec<Vec3> =
                body.points().map(|node| at_node(&self.state.displacement, node)).collect();
            let size = diagonal(&self.model.nodes.rest[body.nodes()]);
            if size > 0.0 && diagonal(&moves) > FAR * size {
                doubts.push(format!(
                    "the static start moved `{}`, which is {} m across, by up to {} m, as when a body buckles or sags; these are the modes of that shape, not of the one drawn",
                    body.name(),
                    short(size),
                    short(moves.iter().map(Vec3::norm).fold(0.0, f64::max))
                ));
            }
        }
        if self.has_cracked {
            doubts.push("the loads break a body, and these are the modes of what is left".to_owned());
        }
        if self.is_loaded && self.model.formulas().map(Formula::settling_time).any(|time| time.is_none()) {
            doubts.push(format!(
                "a formula of a ramp or a motion has no final value, so the modes are about its value at time {}",
                short(self.state.time)
            ));
        }
        doubts
    }
}

/// From the static start through every key, as a static study would.
fn follow_loading(scene: &Arc<Scene>) -> Result<Simulation, String> {
    let start =
        scene.start().map_err(|failure| format!("The equilibrium at time 0 was not found: {failure}."))?;
    let start = State { velocity: vec![0.0; scene.model.dofs()], ..start.clone() };
    let control = StepControl::Static(StaticSchedule { end: final_time(&scene.model), steps: None });
    let mut run = Simulation::starting_at(scene, plain(Statics), control, start);
    while !run.is_finished() {
        run.advance(GainLimit::NONE).map_err(|stop| {
            let cause = match stop {
                Stop::NotConverged(failure) => failure.to_string(),
                Stop::NotFinite | Stop::Gained => "the forces are not finite".to_owned(),
            };
            format!(
                "The modes are about the final loads, without the pins that let go, and no equilibrium was found past time {}: {cause}.",
                short(run.time())
            )
        })?;
    }
    Ok(run)
}

/// What follows "about" in a line or a caption.
pub fn describe(state: &ModalState) -> String {
    let mut text = match state.time {
        None => "the unloaded rest shape".to_owned(),
        Some(time) => {
            let kind = if state.stable { "equilibrium" } else { "unstable equilibrium" };
            format!("the {kind} at time {}", short(time))
        }
    };
    if !state.released.is_empty() {
        let noun = if state.released.len() == 1 { "pin" } else { "pins" };
        text += &format!(", without {noun} `{}`, which let go", state.released.join("`, `"));
    }
    text
}

/// The closing line about `state`.
pub fn finding(state: &ModalState) -> String {
    let mut line = format!("The modes are about {}.", describe(state));
    if state.time.is_some() && state.at.is_none() {
        line += " That is the rest shape.";
    } else if let Some(at) = state.at {
        line += &format!(" It is up to {} m from rest, at {}.", short(state.displacement), point(&at.into()));
    }
    line
}
