//! Projective dynamics for several replicas of one network at once.
//!
//! Values are stored by node, then axis, then replica, so each spring and each entry of the factor fills vector lanes.

use super::equations::free_mass;
use super::projective::factor;
use super::{Family, Rules, substep_ends};
use crate::constraint::Constraints;
use crate::linear::ScalarFactor;
use crate::math::{WIDTH, dense};
use crate::model::{Forces, Model, Side, State};
use crate::newton::SolveFailure;

type Row = [f64; 3 * WIDTH];

/// What all the replicas of a network have in common, at one step size.
pub struct SharedFactor {
    rules: Rules,
    substep: f64,
    constraints: Constraints,
    factor: ScalarFactor,
    /// Rayleigh's α at each node, times the substep.
    drags: Vec<f64>,
}

impl SharedFactor {
    /// Why replicas cannot share one, if they cannot.
    pub fn obstacle(model: &Model, rules: Option<Rules>) -> Option<&'static str> {
        let constraints = model.constraints();
        match rules.map(|rules| rules.family) {
            Some(Family::Projective(global)) if !global.solver.is_direct() => {
                Some("the global solve has no factor")
            }
            Some(Family::Projective(_)) if model.contact.is_some() => Some("there is contact"),
            Some(Family::Projective(_)) if model.has_followers() => Some("a load follows the motion"),
            Some(Family::Projective(_)) if model.release_time().is_finite() => Some("a pin lets go"),
            Some(Family::Projective(_)) => {
                (constraints.hinges.len() + constraints.tets.len() > 0).then_some("not all of it is springs")
            }
            _ => Some("the integrator is not `projective`"),
        }
    }

    /// For steps of `dt`, where there is no [`Self::obstacle`].
    pub fn new(model: &Model, rules: Rules, dt: f64) -> Result<Self, SolveFailure> {
        let Family::Projective(global) = rules.family else { return Err(SolveFailure::Singular) };
        let (constraints, substep) = (model.constraints(), dt / rules.substeps as f64);
        Ok(Self {
            factor: factor(&model.projective_matrix(&constraints, substep), model, global.solver)?,
            drags: (0..model.nodes.rest.len()).map(|node| constraints.drag(node) * substep).collect(),
            rules,
            substep,
            constraints,
        })
    }
}

pub struct Replicas<'a> {
    model: &'a Model,
    /// Holds the time, the loads and the pins, which are the same for all.
    common: State,
    loads: Forces,
    displacement: Vec<Row>,
    velocity: Vec<Row>,
    /// Where the substep began, and where the nodes would end it without their springs.
    starts: Vec<Row>,
    coasts: Vec<Row>,
    residual: Vec<Row>,
}

#[allow(clippy::needless_range_loop, reason = "one index over many arrays is what the compiler vectorises")]
impl<'a> Replicas<'a> {
    /// From at most [`WIDTH`] states at one time. Any lanes that are left repeat the last.
    pub fn new(model: &'a Model, states: &[State]) -> Self {
        let rows = |part: fn(&State) -> &[f64]| -> Vec<Row> {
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
            loads: Forces::new(model.unknowns()),
            starts: displacement.clone(),
            coasts: displacement.clone(),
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
            self.common.load_factors = self.model.load_factors(time, Side::Before).collect();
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
            for &unknown in &self.model.pinned {
                self.velocity[unknown / 3][unknown % 3 * WIDTH..][..WIDTH]
                    .fill(self.common.velocity[unknown]);
            }
        }
    }

    /// Of each replica after a step: its elastic energy, and the root mean square of the acceleration that is not accounted for.
    pub fn measure(&mut self, shared: &SharedFactor) -> [[f64; WIDTH]; 2] {
        let (energies, mut sums) = (
            dense::vectorized(
                #[inline(always)]
                || self.evaluate::<true>(shared),
            ),
            [0.0; WIDTH],
        );
        for (forces, mobility) in
            self.residual.as_flattened().as_chunks::<WIDTH>().0.iter().zip(&self.model.mobility)
        {
            sums.iter_mut().zip(forces).for_each(|(sum, force)| *sum += force * force * mobility);
        }
        let mass = free_mass(self.model);
        [energies, sums.map(|sum| (sum / mass).sqrt())]
    }

    #[inline(always)]
    fn predict(&mut self, shared: &SharedFactor) {
        let (model, dt) = (self.model, shared.substep);
        self.starts.copy_from_slice(&self.displacement);
        let rows = self.coasts.as_flattened_mut().as_chunks_mut::<WIDTH>().0.iter_mut().enumerate();
        for (unknown, coast) in rows {
            let (node, first) = (unknown / 3, unknown % 3 * WIDTH);
            let (fall, kept) =
                (dt * self.loads.applied[unknown] * model.mobility[unknown], dt / (1.0 + shared.drags[node]));
            for lane in 0..WIDTH {
                coast[lane] =
                    self.starts[node][first + lane] + kept * (self.velocity[node][first + lane] + fall);
            }
        }
        for &unknown in &model.pinned {
            self.coasts[unknown / 3][unknown % 3 * WIDTH..][..WIDTH].fill(self.common.displacement[unknown]);
        }
        self.displacement.copy_from_slice(&self.coasts);
    }

    /// Sets the residual of backward Euler. Returns the elastic energies, if it `IS_MEASURED`.
    #[inline(always)]
    fn evaluate<const IS_MEASURED: bool>(&mut self, shared: &SharedFactor) -> [f64; WIDTH] {
        let (dt, mut energies) = (shared.substep, [0.0; WIDTH]);
        for (node, residual) in self.residual.iter_mut().enumerate() {
            let inertia = self.model.nodes.masses[node] * (1.0 + shared.drags[node]) / (dt * dt);
            let (now, coast) = (&self.displacement[node], &self.coasts[node]);
            (0..3 * WIDTH).for_each(|k| residual[k] = inertia * (now[k] - coast[k]));
        }
        for bond in &shared.constraints.bonds {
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
                (inverses[lane], tension[lane]) = (length.recip(), bond.stiffness * (length - bond.length));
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
        for &unknown in &self.model.pinned {
            self.residual[unknown / 3][unknown % 3 * WIDTH..][..WIDTH].fill(0.0);
        }
        energies
    }
}
