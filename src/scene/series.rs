//! Numbers against time, from a CSV file.

use crate::error::{Error, Result, excerpt};
use std::path::Path;

pub struct Series<const N: usize> {
    /// At least one, in order of their first entry, which is the time.
    pub rows: Vec<[f64; N]>,
    /// The file's other columns.
    pub unread: Vec<String>,
}

/// Reads `columns`, in any order and letter case. A file without a header must hold just those, in order.
pub fn read_series<const N: usize>(path: &Path, text: &str, columns: [&str; N]) -> Result<Series<N>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('−', "-");
    let (numbers, lines): (Vec<usize>, Vec<&str>) = table_lines(&text, columns[0]).into_iter().unzip();
    let first_line = lines.first().copied().unwrap_or_default();
    let delimiter =
        [b';', b',', b'\t'].into_iter().find(|&byte| first_line.contains(char::from(byte))).unwrap_or(b',');
    // Where semicolons part the cells, a comma is a decimal point.
    let number =
        |cell: &str| if delimiter == b';' { cell.replace(',', ".").parse::<f64>() } else { cell.parse() };
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let content = lines.join("\n");
    let mut records = builder.from_reader(content.as_bytes()).into_records().zip(numbers).peekable();

    let (mut places, mut width, mut unread) = (std::array::from_fn(|place| place), N, Vec::new());
    if let Some((Ok(header), line)) =
        records.next_if(|(record, _)| record.as_ref().is_ok_and(|cells| number(&cells[0]).is_err()))
    {
        let names: Vec<String> = header.iter().map(|name| name.trim_matches('"').to_lowercase()).collect();
        places = find_columns(&names, columns).map_err(|cause| Error::at_line(path, line, cause))?;
        width = names.len();
        unread.extend(
            names
                .iter()
                .filter(|name| !name.is_empty() && !columns.contains(&name.as_str()))
                .map(|name| excerpt(name)),
        );
    }
    let mut rows: Vec<[f64; N]> = Vec::new();
    for (record, line) in records {
        let fail = |cause: String| Error::at_line(path, line, cause);
        let cells = record.map_err(|error| fail(error.to_string()))?;
        if cells.iter().skip(width).any(|cell| !cell.is_empty()) {
            return Err(fail(format!("expected {width} cells, found {}", cells.len())));
        }
        let mut row = [0.0; N];
        for ((value, place), column) in row.iter_mut().zip(places).zip(columns) {
            let cell = cells.get(place).unwrap_or_default().trim_matches('"');
            let parsed = number(cell).ok().filter(|value| value.abs() <= 1e50);
            *value = parsed.ok_or_else(|| {
                fail(format!("`{column}` must be a finite number, found `{}`", excerpt(cell)))
            })?;
        }
        if rows.last().is_some_and(|last| last[0] > row[0]) {
            return Err(fail("rows must be in order of time".to_owned()));
        }
        rows.push(row);
    }
    if rows.is_empty() {
        return Err(Error::in_file(
            path,
            format!("it holds no row of numbers; the columns are {}", columns.join(", ")),
        ));
    }
    Ok(Series { rows, unread })
}

/// The lines from the header on, with their numbers. The header is the first to name `column`.
fn table_lines<'a>(text: &'a str, column: &str) -> Vec<(usize, &'a str)> {
    let cells = |line: &'a str| line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"'));
    // A spreadsheet's errors, such as #REF! and #N/A, are not comments.
    let is_comment = |line: &'a str| {
        cells(line).next().is_some_and(|first| {
            first.starts_with('#')
                && (first.contains(' ') || !(first.ends_with(['!', '?']) || first == "#N/A"))
        })
    };
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !is_comment(line) && cells(line).any(|cell| !cell.is_empty()));
    let mut lines: Vec<(usize, &str)> = lines.collect();
    let mut titles = lines
        .iter()
        .take_while(|(_, line)| cells(line).next().is_none_or(|first| first.parse::<f64>().is_err()));
    let header = titles.position(|(_, line)| cells(line).any(|cell| cell.eq_ignore_ascii_case(column)));
    lines.split_off(header.unwrap_or(0))
}

fn find_columns<const N: usize>(names: &[String], columns: [&str; N]) -> Result<[usize; N], String> {
    let mut places = [0; N];
    for (place, column) in places.iter_mut().zip(columns) {
        let mut found = (0..names.len()).filter(|&index| names[index] == column);
        *place = found.next().ok_or_else(|| {
            format!("no column is named `{column}`; the header needs {}", columns.join(", "))
        })?;
        if found.next().is_some() {
            return Err(format!("two columns are named `{column}`"));
        }
    }
    Ok(places)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Vec<[f64; 2]>, String> {
        read_series(Path::new("r.csv"), text, ["time", "factor"])
            .map(|series| series.rows)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn the_dialects_of_spreadsheets_read_alike() {
        let texts = [
            "time,factor\n0,1.5\n2,3",
            "# note\r\n\"Factor\", \"TIME\",\r\n\r\n1.5, 0,\r\n3, 2,\r\n,,\r\n",
            "time;factor;label\r0;1,5;a\r2;3;\"b;c\"\r",
            "0\t1.5\n2\t3\n",
            "sep=;\nRun 7, gusts\ntime;factor\n−0;1.5\n2;3",
        ];
        texts.iter().for_each(|text| assert_eq!(read(text), Ok(vec![[0.0, 1.5], [2.0, 3.0]]), "{text}"));
    }

    #[test]
    fn a_fault_is_cited_by_its_line() {
        let faults = [
            ("time,f\n0,1", "line 1: no column is named `factor`"),
            ("time,factor\n\n# note\n0,nan", "line 4: `factor` must be"),
            ("time,factor\n0,1,5", "line 2: expected 2 cells"),
            ("time,factor\n#REF!,1", "line 2: `time` must be"),
            ("1,0\n0,0", "line 2: rows must be in order"),
            ("time,factor\n", "no row"),
        ];
        faults.iter().for_each(|(text, phrase)| assert!(read(text).unwrap_err().contains(phrase), "{text}"));
    }
}
