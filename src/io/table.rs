//! Tables, as CSV and as text.

use crate::format::short;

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

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        number.map_or(Self::Empty, Self::Number)
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Number(count as f64)
    }
}

impl Cell {
    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// For people: numbers are rounded.
    pub fn display(&self) -> String {
        match self {
            Self::Empty => String::new(),
            Self::Number(count) if count.fract() == 0.0 && count.abs() < 1e5 => (count + 0.0).to_string(),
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
        let mut csv = Csv::new(&self.columns);
        for row in &self.rows {
            csv.push_row(row.iter().cloned());
        }
        csv.take()
    }

    /// Only the columns `wanted`, in their order here.
    pub fn with_columns(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let kept: Vec<usize> =
            (0..self.columns.len()).filter(|&column| wanted(&self.columns[column])).collect();
        Self {
            title: self.title.clone(),
            columns: kept.iter().map(|&column| self.columns[column].clone()).collect(),
            rows: self
                .rows
                .iter()
                .map(|row| kept.iter().map(|&column| row[column].clone()).collect())
                .collect(),
        }
    }

    /// As [`Self::to_lines`], but a long table is cut short.
    pub fn first_lines(&self) -> Vec<String> {
        const MOST_ROWS: usize = 30;
        let mut lines = self.to_lines();
        if self.rows.len() > MOST_ROWS + 1 {
            lines.splice(
                MOST_ROWS + 1..,
                [format!("… and {} more rows in {}", self.rows.len() - MOST_ROWS, self.title)],
            );
        }
        lines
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

/// A spreadsheet takes a cell that starts with one of these for a formula. The last four are their full-width forms.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// `text`, with an apostrophe wherever a spreadsheet would start a formula. Some part cells at semicolons and tabs,
/// so those count too. A number stays as it is, and so does text that has been through this once.
pub fn without_formulas(text: &str) -> String {
    if text.parse().is_ok_and(f64::is_finite) {
        return text.to_owned();
    }
    let mut safe = String::new();
    for part in text.split_inclusive([';', '\t', '\r', '\n']) {
        if part.trim_start().starts_with(FORMULA_STARTS) {
            safe.push('\'');
        }
        safe += part;
    }
    safe
}

/// Rows of CSV, with numbers that read back to the same bits, and text that is never a formula.
pub struct Csv(csv::Writer<Vec<u8>>);

impl Default for Csv {
    fn default() -> Self {
        Self(csv::WriterBuilder::new().flexible(true).from_writer(Vec::new()))
    }
}

const IN_MEMORY: &str = "writing to memory cannot fail";

impl Csv {
    /// Starts with a header of these `columns`.
    pub fn new(columns: &[String]) -> Self {
        let mut csv = Self::default();
        csv.0.write_record(columns.iter().map(|column| without_formulas(column))).expect(IN_MEMORY);
        csv
    }

    pub fn push_row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let mut digits = ryu::Buffer::new();
        for cell in cells {
            let text = match &cell {
                Cell::Empty => "",
                // Adding zero turns −0 into 0.
                Cell::Number(number) => digits.format(number + 0.0).trim_end_matches(".0"),
                Cell::Text(text) => &without_formulas(text),
            };
            self.0.write_field(text).expect(IN_MEMORY);
        }
        self.0.write_record(None::<&str>).expect(IN_MEMORY);
    }

    /// Removes the rows so far, and returns their text.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(self).0.into_inner().expect(IN_MEMORY)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn only_what_would_be_a_formula_gets_an_apostrophe() {
        let cases = [
            ("=1+1", "'=1+1"),
            (" @a.ux", "' @a.ux"),
            ("-inf", "'-inf"),
            ("a;+b", "a;'+b"),
            ("＝a", "'＝a"),
            ("-1e3", "-1e3"),
            ("a=b-c", "a=b-c"),
        ];
        for (text, safe) in cases {
            assert_eq!([without_formulas(text), without_formulas(safe)], [safe; 2]);
        }
    }

    proptest! {
            #![proptest_config(crate::testing::seeded(500))]
            #[test]
            fn numbers_round_trip(number in prop::num::f64::NORMAL | prop::num::f64::INFINITE, whole in 0..1_000_000u32) {
                let text = Table::new("", &["a,b", "c"], [vec![number.into(), f64::from(whole).into()]]).to_csv();
    let text = String::from_utf8(text).unwrap();
                let (first, second) = text.strip_prefix("\"a,b\",c\n").unwrap().trim().split_once(',').unwrap();
                prop_assert_eq!((first.parse::<f64>().unwrap(), second.parse::<u32>().unwrap()), (number, whole));
            }
        }
}
