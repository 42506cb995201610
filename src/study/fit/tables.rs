//! The CSV files of a fit.

use crate::analysis::fit::{Evaluation, FitOutcome, FitProblem, FitRun, HalfStep, Target};
use crate::io::{Cell, Table};
use nalgebra::DVector;

pub const TABLES: [&str; 3] = ["fit.csv", "paths.csv", "evaluations.csv"];

/// The fitted values.
pub fn fitted(problem: &FitProblem, fit: &FitOutcome, half_step: Option<&HalfStep>) -> Table {
    let (best, known) = (&fit.run, fit.known.as_ref());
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
                half_step.and_then(|found| found.shifts[place]).into(),
            ]
        });
    Table::new(TABLES[0], &["key", "initial", "fitted", "std_error", "gradient", "half_step_shift"], rows)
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
        |(number, Evaluation { values, rows, dt, loss, seconds, derivative_seconds })| {
            let numbers = [seconds, derivative_seconds]
                .into_iter()
                .chain(values)
                .chain([dt])
                .map(|&number| number.into());
            [number.into(), (*rows as u64).into(), (*loss).into()].into_iter().chain(numbers).collect()
        },
    );
    let keys = problem.parameters.iter().map(|parameter| parameter.key.as_str());
    Table::new(
        TABLES[2],
        &["evaluation", "rows", "loss", "seconds", "derivative_seconds"]
            .into_iter()
            .chain(keys)
            .chain(["dt"])
            .collect::<Vec<_>>(),
        rows,
    )
}
