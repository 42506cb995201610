//! Tables, as CSV and as text.

use crate::format::short;
use std::io::{self, Write};

#[derive(Clone, Debug, Default)]
pub enum Cell {
    #[default]
    Empty,
    Number(f64),
    Text(String),
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl Cell {
    /// For people: numbers are rounded.
    pub fn display(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Number(number) => short(*number),
            Self::Text(text) => text.clone(),
        }
    }
}

pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(title: &str, columns: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Self {
        Self {
            title: title.to_owned(),
            columns: columns.iter().map(|column| column.to_string()).collect(),
            rows: rows.into_iter().collect(),
        }
    }

    pub fn to_csv(&self) -> Vec<u8> {
        let written = CsvWriter::new(Vec::new(), &self.columns).and_then(|mut csv| {
            self.rows.iter().try_for_each(|row| csv.write_row(row.iter().cloned()))?;
            Ok(csv.0)
        });
        written.expect("writing to memory succeeds")
    }

    /// The header and the rows, in aligned columns.
    pub fn to_lines(&self) -> Vec<String> {
        let rows: Vec<Vec<String>> = [self.columns.clone()]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().map(Cell::display).collect()))
            .collect();
        let widths: Vec<usize> = (0..self.columns.len())
            .map(|column| rows.iter().map(|row| row[column].chars().count()).fold(0, usize::max))
            .collect();
        let line = |row: &Vec<String>| {
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{cell:width$}"))
                .collect::<Vec<_>>()
                .join("  ")
        };
        rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
    }
}

/// Writes numbers so that they read back to the same bits.
pub struct CsvWriter<W>(W);

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W, columns: &[String]) -> io::Result<Self> {
        let mut csv = Self(out);
        csv.write_row(columns.iter().map(|column| Cell::from(column.as_str())))?;
        Ok(csv)
    }

    pub fn write_row(&mut self, cells: impl IntoIterator<Item = Cell>) -> io::Result<()> {
        for (index, cell) in cells.into_iter().enumerate() {
            if index > 0 {
                self.0.write_all(b",")?;
            }
            match cell {
                Cell::Empty => {}
                Cell::Number(number) => self
                    .0
                    .write_all(ryu::Buffer::new().format(number + 0.0).trim_end_matches(".0").as_bytes())?,
                Cell::Text(text) if text.contains([',', '"', '\n', '\r']) => {
                    write!(self.0, "\"{}\"", text.replace('"', "\"\""))?
                }
                Cell::Text(text) => self.0.write_all(text.as_bytes())?,
            }
        }
        self.0.write_all(b"\n")
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]
        #[test]
        fn numbers_round_trip(number in prop::num::f64::NORMAL | prop::num::f64::INFINITE, whole in 0..1_000_000u32) {
            let csv = Table::new("", &["a,b", "c"], [vec![number.into(), f64::from(whole).into()]]).to_csv();
            let text = String::from_utf8(csv).unwrap();
            let (first, second) = text.strip_prefix("\"a,b\",c\n").unwrap().trim().split_once(',').unwrap();
            prop_assert_eq!((first.parse::<f64>().unwrap(), second.parse::<u32>().unwrap()), (number, whole));
        }
    }
}
