//! A mechanism in a pose, and Gauss-Newton's method to close its joints: (JᵀJ + μ I) δ = −Jᵀc.
//!
//! With a tiny μ that is the least change which closes them, so free and redundant mechanisms need nothing more.

use super::follow::Continuation;
use super::joint::JointRows;
use super::{Joint, LinkPoses, Mechanism, Vec2};
use crate::linalg::{BlockMatrix, Cholesky, LinearSolver};
use crate::math::{Mat3, dense};
use crate::solver::Counts;
use std::sync::Arc;

/// μ. It is far enough above the round-off of JᵀJ for a factor to exist.
pub(super) const DAMPING: f64 = 1e-12;

/// As fractions of the size: a gap that is round-off, and the widest that counts as closed. Redundant joints need that much play.
pub(super) const ROUND_OFF: f64 = 4e-16;
pub(super) const CLOSED: f64 = 1e-9;

/// After an update below this fraction of the size, the factor still serves.
const SLIGHT: f64 = 1e-6;

const MOST_ITERATIONS: usize = 40;
const MOST_HALVINGS: i32 = 6;

/// The degrees of freedom of a mechanism without its drive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Freedom {
    pub mobility: usize,
    /// The equations that the others already imply.
    pub redundancy: usize,
    /// Whether this pose has more mobility, since branches meet in it.
    pub is_singular: bool,
}

pub struct Assembly {
    pub mechanism: Arc<Mechanism>,
    pub pose: LinkPoses,
    /// The mechanism's joints, with the angles that they now hold.
    pub joints: Vec<Joint>,
    /// How far the drive has turned since the drawing, in degrees.
    pub turned: f64,
    pub counts: Counts,
    pub(super) continuation: Continuation,
    /// The rows of J that the factor was made from.
    pub(super) factorized: Vec<JointRows>,
    matrix: BlockMatrix,
    factor: Cholesky<f64>,
}

impl Clone for Assembly {
    /// The copy starts with no counts.
    fn clone(&self) -> Self {
        let mut copy = Self::unfactorized(self.mechanism.clone(), self.pose.clone(), self.joints.clone());
        copy.turned = self.turned;
        copy.continuation = self.continuation.clone();
        copy.refresh();
        copy
    }
}

pub(super) fn gap(rows: &[JointRows]) -> f64 {
    rows.iter().map(|rows| rows.residual.norm_squared()).sum::<f64>().sqrt()
}

impl Assembly {
    pub fn drawn(mechanism: Arc<Mechanism>) -> Self {
        let mut assembly =
            Self::unfactorized(mechanism.clone(), LinkPoses::drawn(&mechanism), mechanism.joints.clone());
        assembly.continuation.is_free = assembly.nullity(mechanism.joints.len()) > 0;
        assembly
    }

    fn unfactorized(mechanism: Arc<Mechanism>, pose: LinkPoses, joints: Vec<Joint>) -> Self {
        Self {
            matrix: BlockMatrix::new(mechanism.graph.clone()),
            factor: Cholesky::new(mechanism.symbolic.clone()),
            factorized: Vec::new(),
            counts: Counts::default(),
            continuation: Continuation::default(),
            turned: 0.0,
            mechanism,
            pose,
            joints,
        }
    }

    pub fn rows(&self) -> Vec<JointRows> {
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

    /// Factorises at the present pose, which must be finite.
    pub fn refresh(&mut self) {
        self.factorize(self.rows(), DAMPING);
    }

    /// Factorises JᵀJ + `damping` I. Any more damping that round-off makes necessary only slows the iteration.
    pub(super) fn factorize(&mut self, rows: Vec<JointRows>, damping: f64) {
        self.matrix.clear();
        let mut columns = self.matrix.columns_mut();
        for JointRows { parts, .. } in &rows {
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
        for (rows, values) in self.factorized.iter().zip(values) {
            rows.add_transposed(values, &mut change);
        }
        self.solve(&mut change);
        change
    }

    /// Iterates for as long as that helps, and says whether the joints have closed. It leaves the factor up to date.
    pub(super) fn close(&mut self) -> bool {
        let mechanism = self.mechanism.clone();
        let mut rows = self.rows();
        let mut update = f64::INFINITY;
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
            for rows in &rows {
                rows.add_transposed(-rows.residual, &mut change);
            }
            self.solve(&mut change);
            let Some((fraction, closer)) = self.line_search(&change, before) else { break };
            rows = closer;
            update = fraction * dense::max_abs(&change);
            self.counts.newton_iterations += 1;
            if gap(&rows) > 0.9 * before {
                break;
            }
        }
        gap(&rows) <= CLOSED * mechanism.size
    }

    /// Moves by the longest part of `change` that narrows the gap from what it was `before`.
    fn line_search(&mut self, change: &[f64], before: f64) -> Option<(f64, Vec<JointRows>)> {
        let start = self.pose.clone();
        for fraction in (0..MOST_HALVINGS).map(|halvings| 0.5_f64.powi(halvings)) {
            self.pose.displace(&self.mechanism.links, fraction, change);
            self.counts.force_evaluations += 1;
            let rows = self.rows();
            if gap(&rows) < before {
                return Some((fraction, rows));
            }
            self.pose.clone_from(&start);
        }
        None
    }

    /// The number of motions that the first `joints` leave free. Each adds 1 to the trace of μ (JᵀJ + μ I)⁻¹, and no other adds much.
    fn nullity(&mut self, joints: usize) -> usize {
        self.factorize(self.rows()[..joints].to_vec(), DAMPING);
        let count = self.pose.unknowns.len();
        let diagonal = (0..count).map(|unknown| {
            let mut unit = vec![0.0; count];
            unit[unknown] = DAMPING;
            self.solve(&mut unit);
            unit[unknown]
        });
        let motions = diagonal.sum::<f64>().round() as usize;
        self.refresh();
        motions
    }

    /// The mobility, by the rank of the Jacobian. A drawing may be singular, as a flat parallelogram is, so a pose a little further on counts too.
    pub fn freedom(&self) -> Freedom {
        let mut probe = self.clone();
        let is_driven = self.mechanism.drawing.drive.is_some();
        let joints = self.joints.len() - usize::from(is_driven);
        let here = probe.nullity(joints);
        let mut mobility = here;
        if is_driven && mobility > 1 && probe.turn_to(self.turned + 3.0).is_ok() {
            mobility = mobility.min(probe.nullity(joints));
        }
        let equations: usize = self.joints[..joints].iter().map(Joint::equations).sum();
        Freedom {
            mobility,
            redundancy: (equations + mobility).saturating_sub(self.pose.unknowns.len()),
            is_singular: here > mobility,
        }
    }
}
