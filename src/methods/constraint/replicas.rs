//! Projective dynamics for several replicas of one network at once.
//!
//! Values are stored by node, then axis, then replica, so each spring and each entry of the factor fills vector lanes.

use super::constraints::Constraints;
use super::equations::free_mass;
use super::matrix::projective_matrix;
use super::projective::factor;
use super::{Family, Rules, substep_ends};
use crate::bodies::measures::Bond;
use crate::error::SolveFailure;
use crate::linalg::ScalarFactor;
use crate::math::{WIDTH, dense};
use crate::model::{Forces, Model, Side, State};

type LaneRow = [f64; 3 * WIDTH];

/// What all the replicas of a network have in common, at one step size.
pub struct SharedFactor {
    rules: Rules,
    substep: f64,
    bonds: Vec<Bond>,
    factor: ScalarFactor,
    /// Rayleigh's α at each node, times the substep.
    drags: Vec<f64>,
}

impl SharedFactor {
    /// Why replicas cannot share one, if they cannot.
    pub fn obstacle(model: &Model, rules: Option<Rules>) -> Option<&'static str> {
        let constraints = Constraints::of(model);
        match rules.map(|rules| rules.family) {
            Some(Family::Projective(global)) if !global.solver.is_direct() => {
                Some("the global solve has no factor")
            }
            Some(Family::Projective(_)) if model.constraint.is_some() => Some("there is contact"),
            Some(Family::Projective(_)) if model.loads.has_followers() => Some("a load follows the motion"),
            Some(Family::Projective(_)) if model.release_time().is_finite() => Some("a pin lets go"),
            Some(Family::Projective(_)) => (constraints.hinges.len() + constraints.solids.len() > 0)
                .then_some("not all of it is springs"),
            _ => Some("the integrator is not `projective`"),
        }
    }

    /// For steps of `dt`, where there is no [`Self::obstacle`].
    pub fn new(model: &Model, rules: Rules, dt: f64) -> Result<Self, SolveFailure> {
        let Family::Projective(global) = rules.family else { return Err(SolveFailure::Singular) };
        let (constraints, substep) = (Constraints::of(model), dt / rules.substeps as f64);
        Ok(Self {
            factor: factor(&projective_matrix(model, &constraints, substep), model, global.solver)?,
            drags: (0..model.nodes.rest.len()).map(|node| constraints.drag(node) * substep).collect(),
            rules,
            substep,
            bonds: constraints.bonds,
        })
    }
}

pub struct Replicas<'a> {
    model: &'a Model,
    /// Holds the time, the loads and the pins, which are the same for all.
    common: State,
    loads: Forces,
    displacement: Vec<LaneRow>,
    velocity: Vec<LaneRow>,
    /// Where the substep began, and where the nodes would end it without their springs.
    starts: Vec<LaneRow>,
    predictions: Vec<LaneRow>,
    residual: Vec<LaneRow>,
}

#[allow(clippy::needless_range_loop, reason = "one index over many arrays is what the compiler vectorises")]
impl<'a> Replicas<'a> {
    /// From at most [`WIDTH`] states at one time. Any lanes that are left repeat the last.
    pub fn new(model: &'a Model, states: &[State]) -> Self {
        let rows = |part: fn(&State) -> &[f64]| -> Vec<LaneRow> {
            let row = |node: usize| {
                std::array::from_fn(|k| {
                    part(&states[(k % WIDTH).min(states.len() - 1)])[3 * node + k / WIDTH]
                })
            };
            (0..model.nodes.rest.len()).map(row).collect()
        };
        let (displacement, velocity) = (rows(|state| &state.displacement), rows(|state| &state.velocity));
        Self {
            model,
            common: states[0].clone(),
            loads: Forces::new(model.dofs()),
            starts: displacement.clone(),
            predictions: displacement.clone(),
            residual: displacement.clone(),
            displacement,
            velocity,
        }
    }

    /// Makes `state` that of one replica.
    pub fn read(&self, lane: usize, state: &mut State) {
        state.copy_motion_from(&self.common);
        for (values, rows) in
            [(&mut state.displacement, &self.displacement), (&mut state.velocity, &self.velocity)]
        {
            values
                .iter_mut()
                .zip(rows.as_flattened().as_chunks::<WIDTH>().0)
                .for_each(|(value, lanes)| *value = lanes[lane]);
        }
    }

    /// Takes the step that ends at `end`.
    pub fn step(&mut self, shared: &SharedFactor, end: f64) {
        for time in substep_ends(self.common.time, end, shared.rules.substeps) {
            self.common.time = time;
            self.common.load_factors = self.model.loads.factors(time, Side::Before).collect();
            self.loads.follow_ramps(self.model, self.common.kinematics());
            self.model.apply_pins(&mut self.common, Side::Before);
            dense::vectorized(
                #[inline(always)]
                || self.predict(shared),
            );
            for _ in 0..shared.rules.iterations {
                dense::vectorized(
                    #[inline(always)]
                    || self.evaluate::<false>(shared),
                );
                shared.factor.solve(&mut self.residual);
                dense::add_scaled(self.displacement.as_flattened_mut(), -1.0, self.residual.as_flattened());
            }
            dense::assign(
                self.velocity.as_flattened_mut(),
                [self.displacement.as_flattened(), self.starts.as_flattened()],
                |[end, start]| (end - start) / shared.substep,
            );
            for &dof in &self.model.pinned {
                self.velocity[dof / 3][dof % 3 * WIDTH..][..WIDTH].fill(self.common.velocity[dof]);
            }
        }
    }

    /// For each replica after a step: its elastic energy, and the root mean square of the acceleration that is not accounted for.
    pub fn measure(&mut self, shared: &SharedFactor) -> [[f64; WIDTH]; 2] {
        let (energies, mut sums) = (
            dense::vectorized(
                #[inline(always)]
                || self.evaluate::<true>(shared),
            ),
            [0.0; WIDTH],
        );
        for (forces, inverse_mass) in
            self.residual.as_flattened().as_chunks::<WIDTH>().0.iter().zip(&self.model.inverse_mass)
        {
            sums.iter_mut().zip(forces).for_each(|(sum, force)| *sum += force * force * inverse_mass);
        }
        let mass = free_mass(self.model);
        [energies, sums.map(|sum| (sum / mass).sqrt())]
    }

    #[inline(always)]
    fn predict(&mut self, shared: &SharedFactor) {
        let (model, dt) = (self.model, shared.substep);
        self.starts.copy_from_slice(&self.displacement);
        let rows = self.predictions.as_flattened_mut().as_chunks_mut::<WIDTH>().0.iter_mut().enumerate();
        for (dof, predicted) in rows {
            let (node, first) = (dof / 3, dof % 3 * WIDTH);
            let (fall, retention) =
                (dt * self.loads.applied[dof] * model.inverse_mass[dof], dt / (1.0 + shared.drags[node]));
            for lane in 0..WIDTH {
                predicted[lane] =
                    self.starts[node][first + lane] + retention * (self.velocity[node][first + lane] + fall);
            }
        }
        for &dof in &model.pinned {
            self.predictions[dof / 3][dof % 3 * WIDTH..][..WIDTH].fill(self.common.displacement[dof]);
        }
        self.displacement.copy_from_slice(&self.predictions);
    }

    /// Sets the residual of backward Euler. Returns the elastic energies, if it `IS_MEASURED`.
    #[inline(always)]
    fn evaluate<const IS_MEASURED: bool>(&mut self, shared: &SharedFactor) -> [f64; WIDTH] {
        let (dt, mut energies) = (shared.substep, [0.0; WIDTH]);
        for (node, residual) in self.residual.iter_mut().enumerate() {
            let inertia = self.model.mass.lumped()[3 * node] * (1.0 + shared.drags[node]) / (dt * dt);
            let (now, predicted) = (&self.displacement[node], &self.predictions[node]);
            (0..3 * WIDTH).for_each(|k| residual[k] = inertia * (now[k] - predicted[k]));
        }
        for bond in &shared.bonds {
            let ([a, b], mut span, mut tension) =
                (bond.ends.map(|end| end as usize), [0.0; 3 * WIDTH], [0.0; WIDTH]);
            let (first, second) = (&self.displacement[a], &self.displacement[b]);
            for k in 0..3 * WIDTH {
                span[k] = bond.span[k / WIDTH] + (second[k] - first[k]);
            }
            let mut inverses = [0.0; WIDTH];
            for lane in 0..WIDTH {
                let [x, y, z] = [span[lane], span[WIDTH + lane], span[2 * WIDTH + lane]];
                let length = (x * x + y * y + z * z).sqrt();
                inverses[lane] = length.recip();
                tension[lane] = bond.stiffness * (length - bond.length);
                if IS_MEASURED {
                    energies[lane] += 0.5 * tension[lane] * (length - bond.length);
                }
            }
            if bond.damping != 0.0 {
                let (rate, before) = (bond.damping / dt, [&self.starts[a], &self.starts[b]]);
                for axis in 0..3 {
                    for (lane, k) in (axis * WIDTH..(axis + 1) * WIDTH).enumerate() {
                        tension[lane] += rate
                            * inverses[lane]
                            * span[k]
                            * ((second[k] - first[k]) - (before[1][k] - before[0][k]));
                    }
                }
            }
            for k in 0..3 * WIDTH {
                span[k] *= tension[k % WIDTH] * inverses[k % WIDTH];
            }
            self.residual[a].iter_mut().zip(&span).for_each(|(sum, pull)| *sum -= pull);
            self.residual[b].iter_mut().zip(&span).for_each(|(sum, pull)| *sum += pull);
        }
        for &dof in &self.model.pinned {
            self.residual[dof / 3][dof % 3 * WIDTH..][..WIDTH].fill(0.0);
        }
        energies
    }
}
