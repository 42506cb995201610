//! The runs of one integrator, with the order that they show, and the tables of both.

use super::TABLES;
use crate::io::{Cell, Table};
use crate::math::SortWith;
use crate::methods::MethodEntry;
use crate::report::Status;
use crate::results::Effort;
use crate::study::reference::MotionErrors;

/// A run with a larger error has lost the motion altogether, and says nothing about order.
pub const SATURATED: f64 = 0.5;

/// Where the error rises this much more steeply than its order, the run has begun to blow up.
const BLOW_UP_SLOPE: f64 = 1.5;

type WorkCount = fn(Effort) -> u64;

/// The columns of work, which have the names of the summary's counts.
const COUNTS: [(&str, WorkCount); 6] = [
    ("steps", |effort| effort.steps),
    ("rejected_steps", |effort| effort.counts.rejected_steps),
    ("force_evaluations", |effort| effort.counts.force_evaluations),
    ("newton_iterations", |effort| effort.counts.newton_iterations),
    ("linear_iterations", |effort| effort.counts.linear_iterations),
    ("factorizations", |effort| effort.counts.factorizations),
];

pub struct MeasuredRun {
    /// Of adaptive steps, their mean.
    pub dt: f64,
    pub tolerance: Option<f64>,
    pub errors: MotionErrors,
    pub seconds: f64,
    pub effort: Option<Effort>,
    pub status: Status,
}

/// Either the fixed steps of an integrator, or its adaptive ones.
pub struct Curve<'a> {
    pub integrator: &'a MethodEntry,
    pub runs: Vec<MeasuredRun>,
    /// The logarithms of step and error of the runs that count, smallest step first.
    fitted: Vec<[f64; 2]>,
}

impl<'a> Curve<'a> {
    /// `floor` is the smallest error that the reference can measure.
    pub fn new(integrator: &'a MethodEntry, runs: Vec<MeasuredRun>, floor: f64) -> Self {
        // A run that divided its steps has not the error of its `dt`.
        let is_whole = |run: &&MeasuredRun| {
            run.tolerance.is_some() || run.effort.is_none_or(|effort| effort.counts.divided_steps == 0)
        };
        let counted =
            runs.iter().filter(is_whole).filter(|run| (floor..SATURATED).contains(&run.errors.displacement));
        let mut fitted: Vec<[f64; 2]> =
            counted.map(|run| [run.dt.ln(), run.errors.displacement.ln()]).collect();
        fitted.sort_with(|a, b| a[0].total_cmp(&b[0]));
        // Loose tolerances all take the longest step allowed.
        fitted.dedup_by_key(|point| point[0]);
        let steepest = f64::from((integrator.new)().order())
            .max(fitted.get(..2).and_then(slope).unwrap_or(0.0))
            + BLOW_UP_SLOPE;
        fitted.truncate(
            fitted
                .windows(2)
                .position(|pair| slope(pair) > Some(steepest))
                .map_or(fitted.len(), |last| last + 1),
        );
        Self { integrator, runs, fitted }
    }

    pub fn is_adaptive(&self) -> bool {
        self.runs[0].tolerance.is_some()
    }

    pub fn order(&self) -> Option<f64> {
        slope(&self.fitted)
    }
}

/// The least-squares slope of `points`.
fn slope(points: &[[f64; 2]]) -> Option<f64> {
    let [x, y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let [xx, xy] = [(0, x), (1, y)]
        .map(|(axis, mean)| points.iter().map(|point| (point[0] - x) * (point[axis] - mean)).sum::<f64>());
    (points.len() > 1).then(|| xy / xx)
}

/// A column that no run has is left out.
pub fn table_of_runs(curves: &[Curve]) -> Table {
    let row = |curve: &Curve, run: &MeasuredRun| {
        let mut row = vec![
            curve.integrator.name.as_str().into(),
            run.dt.into(),
            run.errors.displacement.into(),
            run.seconds.into(),
            run.status.name().into(),
            run.tolerance.into(),
            run.errors.velocity.into(),
        ];
        row.extend(COUNTS.map(|(_, count)| run.effort.map_or(Cell::Empty, |effort| count(effort).into())));
        row
    };
    let rows: Vec<Vec<Cell>> =
        curves.iter().flat_map(|curve| curve.runs.iter().map(move |run| row(curve, run))).collect();
    let mut columns = vec!["integrator", "dt", "error", "seconds", "status", "tolerance", "velocity_error"];
    columns.extend(COUNTS.map(|(name, _)| name));
    let is_filled = |index: &usize| rows.iter().any(|row| !matches!(row[*index], Cell::Empty));
    let filled: Vec<&str> = (0..columns.len()).filter(is_filled).map(|index| columns[index]).collect();
    Table::new(TABLES[0], &columns, rows).with_columns(|column| filled.contains(&column))
}

pub fn table_of_orders(curves: &[Curve]) -> Table {
    let rows = curves.iter().map(|curve @ Curve { integrator, fitted, .. }| {
        vec![
            integrator.name.as_str().into(),
            curve.order().into(),
            fitted.get(..2).and_then(slope).into(),
            u64::from((integrator.new)().order()).into(),
            (fitted.len() as u64).into(),
            if curve.is_adaptive() { "adaptive" } else { "fixed" }.into(),
        ]
    });
    let columns = ["integrator", "order", "local_order", "expected_order", "points", "stepping"];
    Table::new(TABLES[1], &columns, rows)
        .with_columns(|column| column != "stepping" || curves.iter().any(Curve::is_adaptive))
}
