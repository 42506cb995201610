//! The inertia that a consistent mass matrix puts between the pinned DOFs p and the free ones f.
//!
//! The free rows of M a = f are M_ff (a_f + C a_p) = f_f, with C = M_ff⁻¹ M_fp. So what an integrator advances is
//! x_f + C x_p, for x = u, v and a, and it keeps its order if every change to x_p leaves that sum as it is.
//! A lumped mass has C = 0.

use super::{Model, Side, State};
use crate::math::dense;

impl Model {
    /// Sets the pinned DOFs of `x` to `value(dof)`, and keeps x_f + C x_p.
    pub fn constrain(&self, x: &mut [f64], value: &dyn Fn(usize) -> f64) {
        if self.mass.is_diagonal() {
            for &dof in &self.pinned {
                x[dof] = value(dof);
            }
            return;
        }
        let mut change = vec![0.0; x.len()];
        for &dof in &self.pinned {
            let new = value(dof);
            change[dof] = new - std::mem::replace(&mut x[dof], new);
        }
        if self.pinned.iter().any(|&dof| change[dof] != 0.0) {
            let mut response = vec![0.0; x.len()];
            self.mass.apply(1.0, &change, &mut response);
            self.mass.solve(&self.inverse_mass, &mut response);
            dense::add_scaled(x, -1.0, &response);
        }
    }

    /// As [`Self::apply_pins`], for a `state` that an integrator has advanced with no regard to the pins.
    pub fn constrain_to_pins(&self, state: &mut State, side: Side) {
        if self.mass.is_diagonal() {
            return self.apply_pins(state, side);
        }
        let mut pinned = State { time: state.time, ..State::at_rest(self.dofs()) };
        self.apply_pins(&mut pinned, side);
        self.constrain(&mut state.displacement, &|dof| pinned.displacement[dof]);
        self.constrain(&mut state.velocity, &|dof| pinned.velocity[dof]);
    }
}
