//! Backward Euler on linear elasticity, with the loads turned back node by node, and the displacement corrected.

use super::{Integrator, Nature, Sealed, System};
use crate::linear::{Cholesky, Indefinite, LinearSolver};
use crate::math::{Vec3, add_at_node, at_node, dense};
use crate::model::{Forces, Jacobian, Model, State};
use crate::newton::SolveFailure;
use crate::sparse::BlockMatrix;
use crate::warp::{Correction, LinearBody, Response};
use nalgebra::Matrix3;
use std::sync::Arc;

/// A factor in single precision serves if it solves to this relative error. Each step makes up for the error of the last.
const WORST_SINGLE_ERROR: f64 = 1e-3;

/// The least and the most of its solved move that a step takes.
const SHARES: [f64; 2] = [0.02, 1.5];

pub struct DeepWarp {
    correction: Correction,
    prepared: Option<Prepared>,
}

/// For one model and one length of step.
struct Prepared {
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

/// What a state carries in its memory.
struct Carried {
    response: Response,
    /// That of the linear body, and the corrected one that the step ended with.
    velocity: Vec<f64>,
    shown_velocity: Vec<f64>,
}

impl DeepWarp {
    pub fn new(correction: Correction) -> Self {
        Self { correction, prepared: None }
    }
}

fn factorize(model: &Model, matrix: &BlockMatrix) -> Result<Box<dyn LinearSolver>, Indefinite> {
    let mut single = Cholesky::<f32>::new(model.analysis().clone());
    let (mut solution, mut error) = (model.mass.clone(), model.mass.clone());
    if single.factorize(matrix).is_ok() {
        single.solve(matrix, &mut solution, 0.0)?;
        matrix.multiply_transposed(&solution, &mut error);
        dense::add_scaled(&mut error, -1.0, &model.mass);
        single.solve(matrix, &mut error, 0.0)?;
        if dense::norm(&error) <= WORST_SINGLE_ERROR * dense::norm(&solution) {
            return Ok(Box::new(single));
        }
    }
    let mut double = Cholesky::<f64>::new(model.analysis().clone());
    double.factorize(matrix)?;
    Ok(Box::new(double))
}

impl Prepared {
    fn new(model: &Arc<Model>, correction: &Correction, dt: f64) -> Result<Self, SolveFailure> {
        let (body, constraints) = (LinearBody::new(model), model.constraints());
        let mut matrix = body.matrix(Jacobian { stiffness: 1.0, damping: dt.recip() });
        matrix.add_to_diagonal((dt * dt).recip(), &model.mass);
        Ok(Self {
            correction: correction
                .for_material(&constraints.tets[0].material)
                .expect("another material is refused"),
            factor: factorize(model, &matrix).map_err(|Indefinite| SolveFailure::Singular)?,
            damping: model.is_viscous().then(|| body.matrix(Jacobian::DAMPING)),
            forces: Forces::new(model.unknowns()),
            change: Response::at_rest(model.unknowns()),
            unbalanced: vec![0.0; model.unknowns()],
            body,
            dt,
            matrix,
        })
    }

    /// For a state that some other method has reached: the response with the same forces, K u = Rᵀ f.
    fn recover(&mut self, state: &State) -> Result<Carried, SolveFailure> {
        let (model, size) = (&self.body.model, state.velocity.len());
        let mut response = Response::at_rest(size);
        if dense::max_abs(&state.displacement) > 0.0 {
            self.forces.evaluate(model, state.kinematics());
            let loads: Vec<f64> = self.forces.elastic.iter().map(|force| -force).collect();
            let mut factor = self.body.static_factor().map_err(|Indefinite| SolveFailure::Singular)?;
            self.body.settle(&mut factor, &loads, |_| 1.0, &mut response).ok_or(SolveFailure::Stalled)?;
        }
        Ok(Carried { response, velocity: vec![0.0; size], shown_velocity: vec![0.0; size] })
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
        Carried { response, velocity, shown_velocity: pushes }: &mut Carried,
        to: &State,
    ) -> Result<(), SolveFailure> {
        let (model, rate) = (self.body.model.clone(), self.dt.recip());
        self.forces.evaluate_some(&model, to.kinematics(), |_| false);
        // Any velocity that the last step did not leave there was given from outside.
        dense::update(
            pushes,
            [&self.forces.applied, &model.mass, &to.velocity],
            |shown, [applied, mass, given]| applied + rate * mass * (given - shown),
        );
        self.turn(response, -1.0, pushes);
        let inputs = [&*pushes, &model.mass, &response.resistance, velocity].map(Vec::as_slice);
        dense::assign(&mut self.unbalanced, inputs, |[push, mass, resistance, velocity]| {
            push - resistance + rate * mass * velocity
        });
        self.change.displacement.copy_from_slice(&self.unbalanced);
        self.factor
            .solve(&self.matrix, &mut self.change.displacement, 0.0)
            .map_err(|Indefinite| SolveFailure::Singular)?;
        self.body.complete(&mut self.change);
        let share = self.share(pushes);
        response.add_scaled(share, &self.change);
        dense::assign(velocity, [&self.change.displacement], |[moved]| share * rate * moved);
        Ok(())
    }

    /// The `loads` were turned as the body stood at the start of the step, and that lag would make a hanging body
    /// flutter. This share of the move balances them, along it, as they are turned at its end.
    fn share(&self, loads: &[f64]) -> f64 {
        let Response { displacement, spins, .. } = &self.change;
        let lost =
            |node: usize| at_node(spins, node).cross(&at_node(loads, node)).dot(&at_node(displacement, node));
        let work = dense::dot(&self.unbalanced, displacement);
        match self.correction {
            Correction::None => 1.0,
            _ if work <= 0.0 => 1.0,
            _ => (1.0 + (0..loads.len() / 3).map(lost).sum::<f64>() / work)
                .clamp(SHARES[1].recip(), SHARES[0].recip())
                .recip(),
        }
    }

    /// The corrected shape has strains that are only errors of the correction, so the ledger gets the linear body's forces and energy.
    fn find_forces(&mut self, Carried { response, velocity, .. }: &Carried, to: &State) {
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
        (self.forces.elastic, self.forces.viscous, self.forces.elastic_energy) =
            (elastic, viscous, response.energy());
    }
}

/// Once they are turned, internal `forces` no longer sum to zero. The clamped nodes take up their net force and moment.
fn balance_at_pins(model: &Model, displacement: &[f64], forces: &mut [f64]) {
    let (rest, count) = (&model.nodes.rest, model.clamped().count() as f64);
    let center = model.clamped().map(|node| rest[node]).sum::<Vec3>() / count;
    let (mut force, mut moment) = (Vec3::zeros(), Vec3::zeros());
    for (node, rest) in rest.iter().enumerate() {
        force += at_node(forces, node);
        moment += (rest - center + at_node(displacement, node)).cross(&at_node(forces, node));
    }
    let spread: Matrix3<f64> = model.clamped().map(|node| -(rest[node] - center).cross_matrix().pow(2)).sum();
    let twist = spread.try_inverse().unwrap_or_default() * moment;
    model
        .clamped()
        .for_each(|node| add_at_node(forces, node, -force / count - twist.cross(&(rest[node] - center))));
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
                empty.insert(Prepared::new(&system.model, &self.correction, dt)?)
            }
        };
        let mut carried = match &mut to.memory[..] {
            [spins, resistance, velocity, shown_velocity] => {
                let [displacement, spins, resistance, velocity, shown_velocity] =
                    [&mut to.unwarped, spins, resistance, velocity, shown_velocity].map(std::mem::take);
                Carried { response: Response { displacement, spins, resistance }, velocity, shown_velocity }
            }
            _ => {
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
        (system.account.reach, system.own_counts.linear_iterations) =
            (prepared.body.reach(&carried.response), system.own_counts.linear_iterations + 1);
        let Carried { response: Response { displacement, spins, resistance }, velocity, mut shown_velocity } =
            carried;
        shown_velocity.copy_from_slice(&to.velocity);
        to.memory.clear();
        to.memory.extend([spins, resistance, velocity, shown_velocity]);
        to.unwarped = displacement;
        Ok(())
    }

    fn end_weight(&self) -> f64 {
        1.0
    }

    fn nature(&self, _: Sealed) -> Nature {
        Nature::Warped(self.correction.clone())
    }
}
