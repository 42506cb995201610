//! How the tangent keeps up with contact: room in its pattern, and amendments to its factor.

use super::Tangent;
use crate::contact::{Coupling, Key};
use crate::model::{Jacobian, Kinematics};
use crate::newton::{LinearMethod, SolveFailure};
use crate::sparse::BlockMatrix;

/// In contact a factor is kept until a node has moved by this share of the mean edge.
const FARTHEST_STRAY: f64 = 0.1;

/// A change of stiffness below this share of an element's costs no iteration.
const SLIGHT: f64 = 0.1;

impl Tangent {
    /// Changes to a pattern that has room for these pairs.
    pub(super) fn couple(&mut self, keys: Vec<Key>) {
        if self.is_direct() {
            let (matrix, analysis) = self.model.matrix_with(&keys);
            (self.matrix, self.analysis) = (matrix, Some(analysis));
            self.use_double_precision();
            self.counts.reanalyses += 1;
        } else {
            self.matrix = BlockMatrix::new(self.model.graph_with(&keys));
        }
        self.coupled = keys;
    }

    /// The pattern is padded with the pairs that are near, so that it seldom changes.
    pub(super) fn make_room(&mut self, at: Kinematics) {
        let Some(contact) = self.model.forceful_contact() else { return };
        if !at.touch.keys().all(|key| self.matrix.graph().couples(contact.nodes(key))) {
            self.couple(contact.pairs_to_couple(&self.model.free, at.touch, at.displacement, &self.coupled));
        }
    }

    pub(super) fn couplings(&self, at: Kinematics) -> Vec<Coupling> {
        let Jacobian { stiffness, damping } = self.weights.jacobian();
        self.model
            .forceful_contact()
            .map_or_else(Vec::new, |contact| contact.couplings(at.touch, at.motion(), [stiffness, damping]))
    }

    /// Contact changes the matrix far faster than a body's own motion does. The factor is amended for it, or given up.
    pub fn heed_contacts(&mut self, at: Kinematics) {
        let present = self.couplings(at);
        let Some((amendment, contact)) = self.amendment.as_mut().zip(self.model.contact.as_ref()) else {
            return;
        };
        let (earlier, edge) = (&self.factorized_at, contact.surface.mean_edge);
        let is_same = at.touch == &earlier.touch && at.displacement == earlier.displacement;
        amendment.is_needed = !(is_same || present.is_empty() && amendment.factorized.is_empty());
        amendment.present = present;
        let has_strayed = || {
            at.displacement
                .iter()
                .zip(&earlier.displacement)
                .any(|(now, then)| (now - then).abs() > FARTHEST_STRAY * edge)
        };
        let is_outdated =
            || amendment.outliers(SLIGHT * self.model.element_stiffness(edge)) > self.renewal.price();
        if amendment.is_needed && (self.method != LinearMethod::Auto || has_strayed() || is_outdated()) {
            self.renewal.expire();
        }
    }

    /// By the matrix as it was factorised, with the present contacts.
    pub fn multiply(&self, x: &[f64], out: &mut [f64]) {
        self.matrix.multiply_transposed(x, out);
        self.amendment.iter().for_each(|amendment| amendment.add_product(x, None, out));
    }

    /// Returns false if the factor is exact, or has had to be made so.
    pub(super) fn solve_amended(&mut self, at: Kinematics, x: &mut [f64]) -> Result<bool, SolveFailure> {
        let Some(amendment) =
            self.amendment.as_ref().filter(|amendment| amendment.is_needed && self.is_direct())
        else {
            return Ok(false);
        };
        let solution = amendment.solve(x, &self.warp, |x| {
            self.warp
                .around(x, |x| self.solver.solve(&self.matrix, x, 0.0))
                .expect("a solve with a factor cannot fail");
            self.counts.linear_iterations += 1;
        });
        match &solution {
            Some(solution) => x.copy_from_slice(solution),
            None => self.renew(at)?,
        }
        Ok(solution.is_some())
    }
}
