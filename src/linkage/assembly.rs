//! A mechanism in a pose, and Gauss-Newton's method to close its joints: (JᵀJ + μ I) δ = −Jᵀc.
//!
//! With a tiny μ that is the least change which closes them, so free and redundant mechanisms need nothing more.

use super::follow::Pace;
use super::joint::Rows;
use super::{Joint, Mechanism, Pose, Vec2};
use crate::linear::{Cholesky, LinearSolver};
use crate::math::{Mat3, dense};
use crate::newton::Counts;
use crate::sparse::BlockMatrix;
use std::sync::Arc;

/// μ. It is far enough above the round-off of JᵀJ for a factor to exist.
pub(super) const DAMPING: f64 = 1e-12;

/// As shares of the size: a gap that is round-off, and the widest that counts as closed. Redundant joints need that much play.
pub(super) const ROUND_OFF: f64 = 4e-16;
pub(super) const CLOSED: f64 = 1e-9;

/// After an update below this share of the size, the factor still serves.
const SLIGHT: f64 = 1e-6;

const MOST_ITERATIONS: usize = 40;
const MOST_HALVINGS: i32 = 6;

/// Of a mechanism without its drive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Freedom {
    pub mobility: usize,
    /// The equations that the others already imply.
    pub redundancy: usize,
    /// Whether this pose has more, since branches meet in it.
    pub is_singular: bool,
}

pub struct Assembly {
    pub mechanism: Arc<Mechanism>,
    pub pose: Pose,
    /// With the angles that they now hold.
    pub joints: Vec<Joint>,
    /// In degrees, since the drawing.
    pub turned: f64,
    pub counts: Counts,
    pub(super) pace: Pace,
    /// Those that the factor was made from.
    pub(super) factorized: Vec<Rows>,
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
}

impl Clone for Assembly {
    /// It starts with no counts.
    fn clone(&self) -> Self {
        let mut copy = Self::unfactorized(self.mechanism.clone(), self.pose.clone(), self.joints.clone());
        (copy.turned, copy.pace) = (self.turned, self.pace.clone());
        copy.refresh();
        copy
    }
}

pub(super) fn gap(rows: &[Rows]) -> f64 {
    rows.iter().map(|rows| rows.residual.norm_squared()).sum::<f64>().sqrt()
}

impl Assembly {
    pub fn drawn(mechanism: Arc<Mechanism>) -> Self {
        let mut assembly =
            Self::unfactorized(mechanism.clone(), Pose::drawn(&mechanism), mechanism.joints.clone());
        assembly.pace.is_free = assembly.idle_motions(mechanism.joints.len()) > 0;
        assembly
    }

    fn unfactorized(mechanism: Arc<Mechanism>, pose: Pose, joints: Vec<Joint>) -> Self {
        Self {
            matrix: BlockMatrix::new(mechanism.graph.clone()),
            factor: Cholesky::new(mechanism.analysis.clone()),
            factorized: Vec::new(),
            counts: Counts::default(),
            pace: Pace::default(),
            turned: 0.0,
            mechanism,
            pose,
            joints,
        }
    }

    pub fn rows(&self) -> Vec<Rows> {
        self.joints.iter().map(|joint| joint.rows(&self.mechanism.links, &self.pose)).collect()
    }

    /// ‖c‖, in the units of the drawing.
    pub fn gap(&self) -> f64 {
        gap(&self.rows())
    }

    pub fn point(&self, point: usize) -> Vec2 {
        let mechanism = &self.mechanism;
        match mechanism.seats[point].first().filter(|_| !mechanism.is_fixed(point)) {
            Some(&seat) => mechanism.origin + self.pose.place(seat),
            None => mechanism.drawing.points[point].1,
        }
    }

    pub fn points(&self) -> Vec<Vec2> {
        (0..self.mechanism.drawn.len()).map(|point| self.point(point)).collect()
    }

    /// JᵀJ + μ I, as it was last factorised.
    pub fn matrix(&self) -> &BlockMatrix {
        &self.matrix
    }

    /// At the present pose, which must be finite.
    pub fn refresh(&mut self) {
        self.factorize(self.rows(), DAMPING);
    }

    /// Any more damping that round-off makes necessary only slows the iteration.
    pub(super) fn factorize(&mut self, rows: Vec<Rows>, damping: f64) {
        self.matrix.clear();
        let mut columns = self.matrix.columns_mut();
        for Rows { parts, .. } in &rows {
            for ((row, left), (column, right)) in
                parts.iter().flat_map(|left| parts.iter().map(move |right| (left, right)))
            {
                columns.add(*row as u32, *column as u32, &Mat3(right.tr_mul(left).into()));
            }
        }
        let ones = vec![1.0; self.pose.unknowns.len()];
        for power in 0..MOST_HALVINGS {
            self.matrix.add_to_diagonal(damping * 1e3_f64.powi(power), &ones);
            self.counts.factorizations += 1;
            if self.factor.factorize(&self.matrix).is_ok() {
                break;
            }
        }
        self.factorized = rows;
    }

    pub(super) fn solve(&mut self, x: &mut [f64]) {
        self.counts.linear_iterations += 1;
        self.factor.solve(&self.matrix, x, 0.0).expect("a solve with a factor cannot fail");
    }

    /// The least change of the unknowns that changes the residuals by these `values`, as the factor has it.
    pub(super) fn response(&mut self, values: impl Iterator<Item = Vec2>) -> Vec<f64> {
        let mut change = vec![0.0; self.pose.unknowns.len()];
        self.factorized
            .iter()
            .zip(values)
            .for_each(|(rows, values)| rows.add_transposed(values, &mut change));
        self.solve(&mut change);
        change
    }

    /// Iterates for as long as that helps, and says whether the joints have closed. It leaves the factor up to date.
    pub(super) fn close(&mut self) -> bool {
        let (mechanism, mut rows, mut update) = (self.mechanism.clone(), self.rows(), f64::INFINITY);
        let floor = ROUND_OFF * mechanism.size * (rows.len() as f64).sqrt();
        for _ in 0..MOST_ITERATIONS {
            let before = gap(&rows);
            if !before.is_finite() {
                return false;
            } else if update > SLIGHT * mechanism.size {
                self.factorize(rows.clone(), DAMPING);
            }
            if before <= floor {
                break;
            }
            let mut change = vec![0.0; self.pose.unknowns.len()];
            rows.iter().for_each(|rows| rows.add_transposed(-rows.residual, &mut change));
            self.solve(&mut change);
            let Some((share, closer)) = self.descend(&change, before) else { break };
            (rows, update) = (closer, share * dense::max_abs(&change));
            self.counts.newton_iterations += 1;
            if gap(&rows) > 0.9 * before {
                break;
            }
        }
        gap(&rows) <= CLOSED * mechanism.size
    }

    /// Moves by the longest part of `change` that narrows the gap from what it was `before`.
    fn descend(&mut self, change: &[f64], before: f64) -> Option<(f64, Vec<Rows>)> {
        let start = self.pose.clone();
        for share in (0..MOST_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
            self.pose.shift(&self.mechanism.links, share, change);
            self.counts.force_evaluations += 1;
            let rows = self.rows();
            if gap(&rows) < before {
                return Some((share, rows));
            }
            self.pose.clone_from(&start);
        }
        None
    }

    /// The motions that the first `joints` leave free. Each adds 1 to the trace of μ (JᵀJ + μ I)⁻¹, and no other adds much.
    fn idle_motions(&mut self, joints: usize) -> usize {
        self.factorize(self.rows()[..joints].to_vec(), DAMPING);
        let count = self.pose.unknowns.len();
        let shares = (0..count).map(|unknown| {
            let mut unit = vec![0.0; count];
            unit[unknown] = DAMPING;
            self.solve(&mut unit);
            unit[unknown]
        });
        let motions = shares.sum::<f64>().round() as usize;
        self.refresh();
        motions
    }

    /// By the rank of the Jacobian. A drawing may be singular, as a flat parallelogram is, so a pose a little further on counts too.
    pub fn freedom(&self) -> Freedom {
        let (mut probe, is_driven) = (self.clone(), self.mechanism.drawing.drive.is_some());
        let joints = self.joints.len() - usize::from(is_driven);
        let here = probe.idle_motions(joints);
        let mut mobility = here;
        if is_driven && mobility > 1 && probe.turn_to(self.turned + 3.0).is_ok() {
            mobility = mobility.min(probe.idle_motions(joints));
        }
        let equations: usize = self.joints[..joints].iter().map(Joint::equations).sum();
        Freedom {
            mobility,
            redundancy: (equations + mobility).saturating_sub(self.pose.unknowns.len()),
            is_singular: here > mobility,
        }
    }
}
