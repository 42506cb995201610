//! A step as a general linear method (Butcher 1966), with its coefficients read off the scheme itself.
//!
//! Such a step only adds up multiples of its *registers*: u, v, the vectors of its memory, and then the acceleration of
//! each stage. So if it is given the k-th unit vector for the k-th register, each vector that it forms is the list of
//! that vector's coefficients. No scheme's formulas are written a second time, and its starter comes with it.

use super::{Integrator, StepStart, System};
use crate::math::{Vec3, dense};
use crate::model::{Loads, Mass, Model, Nodes, Ramp, State};
use crate::solver::{Settings, Weights};
use std::sync::{Arc, LazyLock};

/// Room for the longest tableau, in whole nodes.
pub const MOST_REGISTERS: usize = 39;

/// A weighted sum of registers.
#[derive(Default)]
pub struct Combination(Vec<(usize, f64)>);

impl Combination {
    fn of(coefficients: &[f64]) -> Self {
        Self(coefficients.iter().copied().enumerate().filter(|&(_, weight)| weight != 0.0).collect())
    }

    pub fn evaluate(&self, registers: &[Vec<f64>], out: &mut [f64]) {
        dense::clear(out);
        for &(register, weight) in &self.0 {
            dense::add_scaled(out, weight, &registers[register]);
        }
    }

    /// The transpose of [`Self::evaluate`]. It adds to the `registers`.
    pub fn distribute(&self, vector: &[f64], registers: &mut [Vec<f64>]) {
        for &(register, weight) in &self.0 {
            dense::add_scaled(&mut registers[register], weight, vector);
        }
    }
}

pub struct StageForm {
    /// u* and v*.
    pub base: [Combination; 2],
    /// Both are zero in an explicit stage.
    pub weights: Weights,
}

#[derive(Default)]
pub struct StepForm {
    /// The registers that it starts with. That of each stage follows.
    pub inputs: usize,
    pub stages: Vec<StageForm>,
    /// u, v and the memory at its end.
    pub outputs: Vec<Combination>,
}

fn unit(register: usize) -> Vec<f64> {
    let mut vector = vec![0.0; MOST_REGISTERS];
    vector[register] = 1.0;
    vector
}

/// It has a DOF for each register, and no forces or pins.
static BLANK_MODEL: LazyLock<Arc<Model>> = LazyLock::new(|| {
    const NODES: usize = MOST_REGISTERS / 3;
    let nodes = Nodes::of_points(vec![Vec3::zeros(); NODES], vec![1.0; NODES]);
    let loads = Loads::gravity(&[Vec3::zeros(); NODES], Ramp::Constant);
    Arc::new(Model::new(nodes, Mass::diagonal(&[1.0; NODES]), Vec::new(), loads, Vec::new()))
});

impl StepForm {
    /// That of the step which `scheme` takes from `start`. The scheme must be
    /// [general linear](super::schemes::is_general_linear).
    pub fn trace(scheme: &mut dyn Integrator, start: StepStart) -> Self {
        Self::try_trace(scheme, start).expect("a traced step solves nothing")
    }

    /// The same for any scheme, which may fail on a model that has no forces.
    pub fn try_trace(scheme: &mut dyn Integrator, start: StepStart) -> Option<Self> {
        let StepStart { dt, last_dt, memory, restarts } = start;
        let from = State {
            displacement: unit(0),
            velocity: unit(1),
            memory: (2..2 + memory).map(unit).collect(),
            last_dt,
            ..State::default()
        };
        let mut system = System::new(&BLANK_MODEL, &Settings::default(), false);
        system.restart_at = restarts.then_some(from.time);
        system.traced = Some(Self { inputs: 2 + memory, ..Self::default() });
        let mut to = State::default();
        system.step(scheme, &from, &mut to, (dt, dt)).ok()?;
        let outputs = [&to.displacement, &to.velocity].into_iter().chain(&to.memory);
        let outputs = outputs.map(|coefficients| Combination::of(coefficients)).collect();
        Some(Self { outputs, ..system.traced? })
    }

    /// An equilibrium is one stage, whose register holds the displacement. It keeps the velocity.
    pub fn equilibrium() -> Self {
        let stage = StageForm { base: Default::default(), weights: Weights::STATIC };
        Self { inputs: 2, stages: vec![stage], outputs: [2, 1].map(|own| Combination::of(&unit(own))).into() }
    }

    /// How many registers it needs, for itself and for its outputs.
    pub fn registers(&self) -> usize {
        self.outputs.len().max(self.inputs + self.stages.len())
    }

    /// Notes an explicit stage at `state`, and returns what stands for its acceleration.
    pub(super) fn explicit_stage(&mut self, state: &State) -> Vec<f64> {
        self.push_stage(state, Weights { position: 0.0, velocity: 0.0 })
    }

    /// Stands in for the solve of `stage`.
    pub(super) fn implicit_stage(&mut self, stage: &mut State, weights: Weights) {
        let acceleration = self.push_stage(stage, weights);
        dense::add_scaled(&mut stage.displacement, weights.position, &acceleration);
        dense::add_scaled(&mut stage.velocity, weights.velocity, &acceleration);
    }

    fn push_stage(&mut self, base: &State, weights: Weights) -> Vec<f64> {
        let acceleration = unit(self.inputs + self.stages.len());
        let base = [&base.displacement, &base.velocity].map(|coefficients| Combination::of(coefficients));
        self.stages.push(StageForm { base, weights });
        acceleration
    }
}
