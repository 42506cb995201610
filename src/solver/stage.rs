//! The equations of one implicit stage, and their value at a point.

use crate::math::dense;
use crate::model::{Forces, Jacobian, Model, State};
use serde::{Deserialize, Serialize};

/// How a stage's acceleration a enters: u = u* + `position` · a and v = v* + `velocity` · a.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
pub struct Weights {
    pub position: f64,
    pub velocity: f64,
}

impl Weights {
    /// An equilibrium: no inertia, and no velocity.
    pub const STATIC: Self = Self { position: f64::INFINITY, velocity: 0.0 };

    pub fn is_static(self) -> bool {
        self == Self::STATIC
    }

    /// Whether a factor made for `other` is still a good one: both ratios in the matrix are within a factor of 2.
    pub fn is_near(self, other: Self) -> bool {
        self.is_within(2.0, other)
    }

    /// Whether both ratios in the matrix are within this `factor` of those for `other`.
    pub fn is_within(self, factor: f64, other: Self) -> bool {
        let is_near = |a: f64, b: f64| a <= factor * b && b <= factor * a;
        is_near(self.inertia(), other.inertia()) && is_near(self.jacobian().damping, other.jacobian().damping)
    }

    /// The stage's matrix is `inertia` · M + `jacobian`.
    pub fn inertia(self) -> f64 {
        self.position.recip()
    }

    pub fn jacobian(self) -> Jacobian {
        Jacobian { stiffness: 1.0, damping: self.velocity / self.position }
    }
}

pub struct Stage<'a> {
    /// The last accepted state, at which the forces are known to be finite.
    pub start: &'a State,
    /// u* and v*, at the time of the stage and with its load factors.
    pub base: &'a State,
    /// A displacement whose pinned DOFs are those that the stage must reach.
    pub targets: &'a [f64],
    pub weights: Weights,
    /// The stage's place among the solves of its step.
    pub index: usize,
}

/// A candidate solution.
pub struct Candidate {
    /// The DOF z = u − u*. Solving for it, not for u, keeps the velocity's digits at small steps.
    pub increment: Vec<f64>,
    pub state: State,
    pub forces: Forces,
    /// The residual M a − f on the free DOFs, which is the gradient of the incremental potential.
    pub gradient: Vec<f64>,
    /// The kinetic and elastic parts of the incremental potential, and the size of its largest part.
    pub potential: f64,
    pub magnitude: f64,
}

impl Candidate {
    pub fn new(size: usize) -> Self {
        Self {
            increment: vec![0.0; size],
            state: State::at_rest(size),
            forces: Forces::new(size),
            gradient: vec![0.0; size],
            potential: 0.0,
            magnitude: 0.0,
        }
    }

    /// Brings `state` up to date with `increment`, but for its active set.
    pub fn place(&mut self, stage: &Stage) {
        let Self { increment, state, .. } = self;
        let rate = stage.weights.jacobian().damping;
        state.time = stage.base.time;
        state.load_factors.clone_from(&stage.base.load_factors);
        state.history.clone_from(&stage.start.history);
        dense::assign(&mut state.displacement, [&stage.base.displacement, increment], |[base, z]| base + z);
        dense::assign(&mut state.velocity, [&stage.base.velocity, increment], |[base, z]| base + rate * z);
    }

    /// Brings the rest up to date with `state`, and says whether it is finite.
    pub fn evaluate(&mut self, model: &Model, stage: &Stage) -> bool {
        self.forces.evaluate(model, self.state.kinematics());
        self.sum_residual(model, stage)
    }

    /// The same where only the active set has changed.
    pub fn reevaluate_constraint(&mut self, model: &Model, stage: &Stage) -> bool {
        self.forces.reevaluate_constraint(model, self.state.kinematics());
        self.sum_residual(model, stage)
    }

    /// Brings the rest up to date with `forces`, and says whether it is finite.
    pub fn sum_residual(&mut self, model: &Model, stage: &Stage) -> bool {
        let Forces { elastic, viscous, applied, elastic_energy, .. } = &self.forces;
        let inertia = stage.weights.inertia();
        model.mass.apply(inertia, &self.increment, &mut self.gradient);
        let kinetic = 0.5 * dense::dot(&self.gradient, &self.increment);
        dense::update(
            &mut self.gradient,
            [&model.free, applied, elastic, viscous],
            |inertial, [free, applied, elastic, viscous]| free * (inertial - applied - elastic - viscous),
        );
        self.potential = kinetic + elastic_energy;
        self.magnitude = kinetic.max(dense::dot(applied, &self.increment).abs()).max(elastic_energy.abs());
        (self.potential + dense::sum_of([&self.gradient], |[entry]| entry)).is_finite()
    }

    /// Sets the pinned DOFs of `increment` to reach their pins. `state` is left stale.
    pub fn aim_at_pins(&mut self, model: &Model, stage: &Stage) {
        for &dof in &model.pinned {
            self.increment[dof] = stage.targets[dof] - stage.base.displacement[dof];
        }
    }
}
