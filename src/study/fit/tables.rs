//! The CSV files of a fit.

use crate::analysis::fit::{Evaluation, FitProblem, FitRun, Identifiability, Target};
use crate::io::{Cell, Table};
use nalgebra::{DMatrix, DVector};

pub const TABLES: [&str; 3] = ["fit.csv", "paths.csv", "evaluations.csv"];

/// The fitted values. `known` is the Jacobian of the residuals there, and what follows from it.
pub fn fitted(
    problem: &FitProblem,
    best: &FitRun,
    known: Option<(&DMatrix<f64>, &Identifiability)>,
) -> Table {
    let gradient =
        known.map(|(jacobian, _)| 2.0 * jacobian.tr_mul(&DVector::from_column_slice(&best.residuals)));
    let rows =
        problem.parameters.iter().zip(&best.variables).enumerate().map(|(place, (parameter, &variable))| {
            let error =
                known.map(|(_, identifiability)| identifiability.errors[place] * parameter.slope(variable));
            let slope = gradient.as_ref().map(|gradient| gradient[place] / parameter.slope(variable));
            vec![
                parameter.key.as_str().into(),
                parameter.initial.into(),
                parameter.value(variable).into(),
                error.into(),
                slope.into(),
            ]
        });
    Table::new(TABLES[0], &["key", "initial", "fitted", "std_error", "gradient"], rows)
}

/// The fitted run at the target's times.
pub fn paths(target: &Target, best: &FitRun) -> Table {
    let (width, names) = (target.channels.len(), target.channels.iter().map(|channel| channel.name.as_str()));
    let rows = target.times.iter().zip(target.values.chunks(width).zip(best.residuals.chunks(width))).map(
        |(&time, (values, residuals))| {
            let fitted = values
                .iter()
                .zip(residuals)
                .zip(&target.weights)
                .map(|((value, residual), weight)| value + residual / weight);
            [time].into_iter().chain(fitted).map(Cell::from).collect()
        },
    );
    Table::new(TABLES[1], &["time"].into_iter().chain(names).collect::<Vec<_>>(), rows)
}

pub fn evaluations(problem: &FitProblem, evaluations: &[Evaluation]) -> Table {
    let rows = (1_u64..).zip(evaluations).map(
        |(number, Evaluation { values, rows, loss, seconds, derivative_seconds })| {
            let numbers =
                [seconds, derivative_seconds].into_iter().chain(values).map(|&number| number.into());
            [number.into(), (*rows as u64).into(), (*loss).into()].into_iter().chain(numbers).collect()
        },
    );
    let keys = problem.parameters.iter().map(|parameter| parameter.key.as_str());
    Table::new(
        TABLES[2],
        &["evaluation", "rows", "loss", "seconds", "derivative_seconds"]
            .into_iter()
            .chain(keys)
            .collect::<Vec<_>>(),
        rows,
    )
}
