//! The tables that a run writes, as columns.

use crate::errors::InputError;
use numpy::PyArray1;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

/// Each column of the CSV file that has these `contents`: an array if all its cells are numbers or empty, which is
/// NaN, and else a list of their text.
#[pyfunction]
pub fn read_table<'py>(py: Python<'py>, contents: &[u8]) -> PyResult<Vec<(String, Bound<'py, PyAny>)>> {
    let columns = py.detach(|| columns(contents)).map_err(|error| InputError::new_err(error.to_string()))?;
    let converted = |(name, column)| match column {
        Column::Numbers(numbers) => Ok((name, PyArray1::from_vec(py, numbers).into_any())),
        Column::Text(cells) => Ok((name, cells.into_bound_py_any(py)?)),
    };
    columns.into_iter().map(converted).collect()
}

enum Column {
    Numbers(Vec<f64>),
    Text(Vec<String>),
}

fn columns(contents: &[u8]) -> csv::Result<Vec<(String, Column)>> {
    let reader = || csv::Reader::from_reader(contents);
    let names: Vec<String> = reader().headers()?.iter().map(str::to_owned).collect();
    let mut numbers: Vec<Option<Vec<f64>>> = vec![Some(Vec::new()); names.len()];
    let (mut rows, mut record) = (reader(), csv::StringRecord::new());
    while rows.read_record(&mut record)? {
        for (cell, column) in record.iter().zip(&mut numbers) {
            match (column.as_mut(), if cell.is_empty() { Ok(f64::NAN) } else { cell.parse() }) {
                (Some(numbers), Ok(number)) => numbers.push(number),
                _ => *column = None,
            }
        }
    }
    let text = |place: usize| {
        reader().records().map(|record| Ok(record?[place].to_owned())).collect::<csv::Result<_>>()
    };
    let column = |(place, numbers): (usize, Option<Vec<f64>>)| match numbers {
        Some(numbers) => Ok(Column::Numbers(numbers)),
        None => text(place).map(Column::Text),
    };
    names
        .into_iter()
        .zip(numbers.into_iter().enumerate().map(column))
        .map(|(name, column)| Ok((name, column?)))
        .collect()
}
