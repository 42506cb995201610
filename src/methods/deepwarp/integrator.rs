//! Backward Euler on linear elasticity, with the loads turned back node by node, and the displacement corrected.

use super::body::clamped_nodes;
use super::{Correction, LinearBody, Reach, Response, compatibility};
use crate::error::SolveFailure;
use crate::integrate::{Integrator, System};
use crate::linalg::{BlockMatrix, Cholesky, Indefinite, LinearSolver, solve_error};
use crate::math::{Vec3, add_at_node, at_node, dense};
use crate::methods::{Method, MethodInfo, SceneView};
use crate::model::{Forces, Jacobian, Model, State};
use nalgebra::Matrix3;
use std::sync::Arc;

/// A factor in single precision serves if it solves to this relative error in the energy norm. Each step makes up for the error of the last.
const WORST_SINGLE_ERROR: f64 = 1e-3;

/// The least and the greatest fraction of its solved increment that a step takes.
const STEP_FRACTIONS: [f64; 2] = [0.02, 1.5];

pub struct DeepWarp {
    correction: Correction,
    prepared: Option<PreparedWarp>,
}

/// For one model and one length of step.
struct PreparedWarp {
    body: LinearBody,
    correction: Correction,
    dt: f64,
    /// M/h² + D/h + K, its factor, and any D.
    matrix: BlockMatrix,
    factor: Box<dyn LinearSolver>,
    damping: Option<BlockMatrix>,
    forces: Forces,
    /// The linear body's move in one step, and the forces that cause it.
    change: Response,
    unbalanced: Vec<f64>,
}

/// The vectors of `State::memory`.
struct WarpMemory {
    response: Response,
    /// The velocity of the linear body.
    velocity: Vec<f64>,
    /// The corrected velocity that the step ended with.
    shown_velocity: Vec<f64>,
}

impl WarpMemory {
    /// The index of the linear displacement. Checkpoints store the vectors in this order.
    const LINEAR_DISPLACEMENT: usize = 4;

    /// Takes the vectors out of `memory`, unless another method has left it.
    fn take(memory: &mut [Vec<f64>]) -> Option<Self> {
        let vectors: &mut [Vec<f64>; 5] = memory.try_into().ok()?;
        let [spins, resistance, velocity, shown_velocity, displacement] = std::mem::take(vectors);
        Some(Self { response: Response { displacement, spins, resistance }, velocity, shown_velocity })
    }

    fn store(self, memory: &mut Vec<Vec<f64>>) {
        let Response { displacement, spins, resistance } = self.response;
        memory.clear();
        memory.extend([spins, resistance, self.velocity, self.shown_velocity, displacement]);
    }
}

impl DeepWarp {
    pub fn new(correction: Correction) -> Self {
        Self { correction, prepared: None }
    }
}

fn factorize(model: &Model, matrix: &BlockMatrix) -> Result<Box<dyn LinearSolver>, Indefinite> {
    let mut single = Cholesky::<f32>::new(model.symbolic_factor().clone());
    if single.factorize(matrix).is_ok()
        && solve_error(&mut single, matrix, model.mass.lumped()) <= WORST_SINGLE_ERROR
    {
        return Ok(Box::new(single));
    }
    let mut double = Cholesky::<f64>::new(model.symbolic_factor().clone());
    double.factorize(matrix)?;
    Ok(Box::new(double))
}

impl PreparedWarp {
    fn new(model: &Arc<Model>, correction: &Correction, dt: f64) -> Result<Self, SolveFailure> {
        let body = LinearBody::new(model);
        let mut matrix = body.matrix(Jacobian { stiffness: 1.0, damping: dt.recip() });
        model.mass.add_to((dt * dt).recip(), 0, &mut matrix);
        Ok(Self {
            correction: correction.for_model(model).expect("another material is refused"),
            factor: factorize(model, &matrix).map_err(|Indefinite| SolveFailure::Singular)?,
            damping: model.is_dissipative.then(|| body.matrix(Jacobian::DAMPING)),
            forces: Forces::new(model.dofs()),
            change: Response::at_rest(model.dofs()),
            unbalanced: vec![0.0; model.dofs()],
            body,
            dt,
            matrix,
        })
    }

    /// For a state that some other method has reached: the response with the same forces, K u = Rᵀ f.
    fn recover(&mut self, state: &State) -> Result<WarpMemory, SolveFailure> {
        let (model, size) = (&self.body.model, state.velocity.len());
        let mut response = Response::at_rest(size);
        if dense::max_abs(&state.displacement) > 0.0 {
            self.forces.evaluate(model, state.kinematics());
            let loads: Vec<f64> = self.forces.elastic.iter().map(|force| -force).collect();
            let mut factor = self.body.static_factor().map_err(|Indefinite| SolveFailure::Singular)?;
            self.body.settle(&mut factor, &loads, |_| 1.0, &mut response).ok_or(SolveFailure::Stalled)?;
        }
        Ok(WarpMemory { response, velocity: vec![0.0; size], shown_velocity: vec![0.0; size] })
    }

    fn show(&self, response: &Response, displacement: &mut [f64]) {
        self.correction.apply(&self.body, response, &self.forces.applied, displacement);
    }

    fn turn(&self, response: &Response, sense: f64, vectors: &mut [f64]) {
        if !matches!(self.correction, Correction::None) {
            response.turn(sense, vectors);
        }
    }

    /// Takes the linear body to the end of the step `to`, which still holds the motion of its start.
    fn advance(
        &mut self,
        WarpMemory { response, velocity, shown_velocity: pushes }: &mut WarpMemory,
        to: &State,
    ) -> Result<(), SolveFailure> {
        let (model, rate) = (self.body.model.clone(), self.dt.recip());
        self.forces.evaluate_loads(&model, to.kinematics());
        // Any velocity that the last step did not leave there was given from outside.
        dense::update(
            pushes,
            [&self.forces.applied, model.mass.lumped(), &to.velocity],
            |shown, [applied, mass, given]| applied + rate * mass * (given - shown),
        );
        self.turn(response, -1.0, pushes);
        let inputs = [&pushes[..], model.mass.lumped(), &response.resistance, velocity];
        dense::assign(&mut self.unbalanced, inputs, |[push, mass, resistance, velocity]| {
            push - resistance + rate * mass * velocity
        });
        self.change.displacement.copy_from_slice(&self.unbalanced);
        self.factor
            .solve(&self.matrix, &mut self.change.displacement, 0.0)
            .map_err(|Indefinite| SolveFailure::Singular)?;
        self.body.complete(&mut self.change);
        let fraction = self.step_fraction(pushes);
        response.add_scaled(fraction, &self.change);
        dense::assign(velocity, [&self.change.displacement], |[moved]| fraction * rate * moved);
        Ok(())
    }

    /// The `loads` were turned as the body stood at the start of the step, and that lag would make a hanging body
    /// flutter. This fraction of the increment balances them, along it, as they are turned at its end.
    fn step_fraction(&self, loads: &[f64]) -> f64 {
        let Response { displacement, spins, .. } = &self.change;
        let lost =
            |node: usize| at_node(spins, node).cross(&at_node(loads, node)).dot(&at_node(displacement, node));
        let work = dense::dot(&self.unbalanced, displacement);
        match self.correction {
            Correction::None => 1.0,
            _ if work <= 0.0 => 1.0,
            _ => (1.0 + (0..loads.len() / 3).map(lost).sum::<f64>() / work)
                .clamp(STEP_FRACTIONS[1].recip(), STEP_FRACTIONS[0].recip())
                .recip(),
        }
    }

    /// The corrected shape has strains that are only errors of the correction, so the ledger gets the linear body's forces and energy.
    fn find_forces(&mut self, WarpMemory { response, velocity, .. }: &WarpMemory, to: &State) {
        let [mut elastic, mut viscous] =
            [&mut self.forces.elastic, &mut self.forces.viscous].map(std::mem::take);
        dense::assign(&mut elastic, [&response.resistance], |[resistance]| -resistance);
        self.turn(response, 1.0, &mut elastic);
        if let Some(damping) = &self.damping {
            damping.multiply_transposed(velocity, &mut viscous);
            dense::scale(&mut viscous, -1.0);
            self.turn(response, 1.0, &mut viscous);
        }
        balance_at_pins(&self.body.model, &to.displacement, &mut elastic);
        self.forces.elastic = elastic;
        self.forces.viscous = viscous;
        self.forces.elastic_energy = response.energy();
    }
}

/// Once they are turned, internal `forces` no longer sum to zero. The clamped nodes take up their net force and moment.
fn balance_at_pins(model: &Model, displacement: &[f64], forces: &mut [f64]) {
    let (rest, count) = (&model.nodes.rest, clamped_nodes(model).count() as f64);
    let center = clamped_nodes(model).map(|node| rest[node]).sum::<Vec3>() / count;
    let (mut force, mut moment) = (Vec3::zeros(), Vec3::zeros());
    for (node, rest) in rest.iter().enumerate() {
        force += at_node(forces, node);
        moment += (rest - center + at_node(displacement, node)).cross(&at_node(forces, node));
    }
    let spread: Matrix3<f64> =
        clamped_nodes(model).map(|node| -(rest[node] - center).cross_matrix().pow(2)).sum();
    let twist = spread.try_inverse().unwrap_or_default() * moment;
    for node in clamped_nodes(model) {
        add_at_node(forces, node, -force / count - twist.cross(&(rest[node] - center)));
    }
}

impl Integrator for DeepWarp {
    fn step(
        &mut self,
        system: &mut System,
        from: &State,
        to: &mut State,
        dt: f64,
    ) -> Result<(), SolveFailure> {
        self.prepared.take_if(|own| !Arc::ptr_eq(&own.body.model, &system.model) || own.dt != dt);
        let prepared = match &mut self.prepared {
            Some(prepared) => prepared,
            empty => {
                system.own_counts.factorizations += 1;
                empty.insert(PreparedWarp::new(&system.model, &self.correction, dt)?)
            }
        };
        let mut carried = match WarpMemory::take(&mut to.memory) {
            Some(carried) => carried,
            None => {
                let carried = prepared.recover(from)?;
                prepared.show(&carried.response, &mut to.displacement);
                carried
            }
        };
        system.set_load_factors(to);
        prepared.advance(&mut carried, to)?;
        to.velocity.copy_from_slice(&to.displacement);
        prepared.show(&carried.response, &mut to.displacement);
        dense::update(&mut to.velocity, [&to.displacement], |before, [now]| (now - before) / dt);
        prepared.find_forces(&carried, to);
        system.supply_forces(to, &prepared.forces);
        system.account.indicators.clear();
        system.account.indicators.extend(prepared.body.reach(&carried.response).indicators());
        system.own_counts.linear_iterations += 1;
        carried.shown_velocity.copy_from_slice(&to.velocity);
        carried.store(&mut to.memory);
        Ok(())
    }

    fn end_weight(&self) -> f64 {
        1.0
    }
}

impl Method for DeepWarp {
    fn info(&self) -> MethodInfo {
        MethodInfo {
            keeps_memory: true,
            is_opt_in: true,
            needs_linear_elements: true,
            no_adaptive_steps: Some("keeps one factor, so it takes fixed steps; give it a `dt`"),
            no_spectrum: Some("has the spectrum of backward-euler, by which it steps"),
            no_solver: "on deepwarp, which takes one linear solve a step",
            no_iterations: "does not iterate",
            step_work: "one linear solve a step",
            ..MethodInfo::default()
        }
    }

    fn refusal(&self, name: &str, scene: SceneView) -> Option<String> {
        let cause = compatibility::refusal(scene, &self.correction)?;
        Some(format!("{name} cannot step this experiment: {cause}"))
    }

    fn caveats(&self, _: &str, scene: SceneView) -> Vec<String> {
        compatibility::caveats(scene, &self.correction)
    }

    fn linear_displacement<'a>(&self, state: &'a State) -> Option<&'a [f64]> {
        state.memory.get(WarpMemory::LINEAR_DISPLACEMENT).map(Vec::as_slice)
    }

    fn describe_peaks(&self, peaks: &[f64]) -> Option<String> {
        Some(format!(
            "It is an approximation, with the stresses of linear elasticity. Nodes turned by up to {:.0}°.",
            Reach::from_indicators(peaks).rotation
        ))
    }

    fn range_warning(&self, model: &Model, peaks: &[f64]) -> Option<String> {
        compatibility::range_warning(model, &self.correction, Reach::from_indicators(peaks))
    }
}
