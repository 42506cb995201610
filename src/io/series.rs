//! Columns of numbers, from a CSV file as any spreadsheet saves it.

use super::spaced_columns::delimited_lines;
use crate::error::{Error, Result, excerpt};
use std::path::Path;

pub struct TimeSeries<const N: usize> {
    /// At least one. If their first entry is the time, they are in order of it.
    pub rows: Vec<[f64; N]>,
    /// The file's other columns.
    pub unread: Vec<String>,
}

/// The same with any number of columns.
pub struct Columns {
    /// For each: its place among those asked for, and any unit that its header names, as in `x (mm)`.
    pub found: Vec<(usize, String)>,
    pub rows: Vec<Vec<f64>>,
    pub unread: Vec<String>,
}

/// Reads `columns`, in any order and letter case. A file without a header must hold just those, in order.
pub fn read_series<const N: usize>(path: &Path, text: &str, columns: [&str; N]) -> Result<TimeSeries<N>> {
    let Columns { found, rows, unread } = read_columns(path, text, &columns, N)?;
    // A path is in the units of its drawing, whatever they are.
    let is_foreign = |(place, unit): &&(usize, String)| {
        columns[0] == TIME && !["", ["s", "m"][usize::from(*place > 0)]].contains(&unit.as_str())
    };
    match found.iter().find(is_foreign) {
        Some((place, unit)) => Err(Error::in_file(
            path,
            format!("`{}` is in `{}`, and must be in SI units", columns[*place], excerpt(unit)),
        )),
        None => Ok(TimeSeries {
            rows: rows.iter().map(|row| std::array::from_fn(|place| row[place])).collect(),
            unread,
        }),
    }
}

/// Reads the first `required` of `columns`, which are in lower case, and those of the others that it has.
pub fn read_columns(path: &Path, text: &str, columns: &[&str], required: usize) -> Result<Columns> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('−', "-");
    let text = delimited_lines(path, &text, &columns[..required])?.join("\n");
    let (numbers, lines): (Vec<usize>, Vec<&str>) =
        table_lines(&text, &columns[..required], columns.len().min(required + 1)).into_iter().unzip();
    let first_line = lines.first().copied().unwrap_or_default().replace(",\t", ",");
    let delimiter = [b';', b'\t']
        .into_iter()
        .find(|&byte| first_line.trim_end().contains(char::from(byte)))
        .unwrap_or(b',');
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    let content = lines.join("\n");
    let mut records = builder.from_reader(content.as_bytes()).into_records().zip(numbers).peekable();

    let mut found: Vec<(usize, String)> = (0..required).map(|place| (place, String::new())).collect();
    let (mut places, mut width, mut unread) = (Vec::from_iter(0..required), required, Vec::new());
    if let Some((Ok(header), line)) =
        records.next_if(|(record, _)| record.as_ref().is_ok_and(|cells| !is_number(&cells[0])))
    {
        let (names, mut units): (Vec<String>, Vec<String>) = header.iter().map(name_and_unit).unzip();
        let matches =
            find_columns(&names, columns, required).map_err(|cause| Error::at_line(path, line, cause))?;
        let is_of_units = |cells: &csv::StringRecord| {
            matches.iter().all(|&(_, place)| cells.get(place).is_none_or(is_unit))
                && !cells.iter().any(is_number)
        };
        if let Some((Ok(row), _)) = records.next_if(|(record, _)| record.as_ref().is_ok_and(is_of_units)) {
            for (unit, cell) in units.iter_mut().zip(&row).filter(|(unit, _)| unit.is_empty()) {
                *unit = bare_unit(cell).to_owned();
            }
        }
        found = matches.iter().map(|&(column, place)| (column, units[place].clone())).collect();
        places = matches.iter().map(|&(_, place)| place).collect();
        width = names.len();
        let others = names.iter().filter(|name| !name.is_empty() && !columns.contains(&name.as_str()));
        unread.extend(others.map(|name| excerpt(name)));
    } else if required < columns.len() {
        return Err(Error::in_file(
            path,
            format!("it needs a header that names its columns, such as {}", columns[..=required].join(",")),
        ));
    }
    let mut cells: Vec<(usize, Vec<String>)> = Vec::new();
    for (record, line) in records {
        let record = record.map_err(|error| Error::at_line(path, line, error))?;
        if record.iter().skip(width).any(|cell| !cell.is_empty()) {
            let doubt = "; it is ambiguous whether a comma parts two cells or is a decimal point, so part them with semicolons";
            let cause = format!(
                "expected {width} cells, found {}{}",
                record.len(),
                if delimiter == b',' { doubt } else { "" }
            );
            return Err(Error::at_line(path, line, cause));
        }
        cells.push((
            line,
            places
                .iter()
                .map(|&place| record.get(place).unwrap_or_default().trim_matches('"').to_owned())
                .collect(),
        ));
    }
    let marks = DecimalMarks::of(cells.iter().flat_map(|(_, row)| row), delimiter);
    let mut rows: Vec<Vec<f64>> = Vec::new();
    for (line, cells) in &cells {
        let row = cells.iter().zip(&found).map(|(cell, (column, _))| marks.read(cell, columns[*column]));
        let row: Vec<f64> =
            row.collect::<Result<_, _>>().map_err(|cause| Error::at_line(path, *line, cause))?;
        if columns[0] == TIME && rows.last().is_some_and(|last| last[0] > row[0]) {
            return Err(Error::at_line(path, *line, "rows must be in order of time"));
        }
        rows.push(row);
    }
    if rows.is_empty() {
        return Err(Error::in_file(
            path,
            format!("it holds no row of numbers; the columns are {}", columns.join(", ")),
        ));
    }
    Ok(Columns { found, rows, unread })
}

const TIME: &str = "time";

pub(super) fn is_number(cell: &str) -> bool {
    cell.replace(',', ".").parse::<f64>().is_ok()
}

/// The name and the unit in a header's cell, such as `X (mm)`.
pub(super) fn name_and_unit(cell: &str) -> (String, String) {
    let (name, unit) = cell.split_once(['(', '[']).unwrap_or((cell, ""));
    let name = super::without_formulas(name.trim().trim_matches('"'));
    (name.to_lowercase(), bare_unit(unit).to_owned())
}

/// A dash stands for no unit.
fn bare_unit(text: &str) -> &str {
    text.trim_matches(['(', ')', '[', ']', '"', ' ', '-'])
}

/// Whether a cell under the header is a unit of time, length or speed, or none. Other text may be a missing value.
fn is_unit(cell: &str) -> bool {
    const UNITS: [&str; 12] = ["", "s", "sec", "ms", "us", "µs", "m", "cm", "mm", "um", "µm", "in"];
    bare_unit(cell).split('/').all(|part| UNITS.contains(&part))
}

/// Which marks a file is seen to use as its decimal point.
struct DecimalMarks {
    has_comma: bool,
    has_dot: bool,
}

/// Whether `mark` could be parting the thousands of `cell`, as in 1,234.
fn may_group(cell: &str, mark: char) -> bool {
    cell.trim_start_matches(['-', '+']).split_once(mark).is_some_and(|(high, low)| {
        (1..=3).contains(&high.len())
            && !high.starts_with('0')
            && low.len() == 3
            && low.bytes().all(|byte| byte.is_ascii_digit())
    })
}

impl DecimalMarks {
    /// Where semicolons part the cells, a comma is a decimal point unless dots are.
    fn of<'a>(cells: impl Iterator<Item = &'a String> + Clone, delimiter: u8) -> Self {
        let proves =
            |mark| cells.clone().any(|cell| cell.contains(mark) && is_number(cell) && !may_group(cell, mark));
        let is_implied = delimiter == b';' && !proves('.') && cells.clone().any(|cell| cell.contains(','));
        Self { has_comma: proves(',') || is_implied, has_dot: proves('.') }
    }

    fn read(&self, cell: &str, column: &str) -> Result<f64, String> {
        let doubtful = [(',', "comma", self.has_dot || !self.has_comma), ('.', "dot", self.has_comma)];
        match doubtful.into_iter().find(|&(mark, _, is_doubtful)| is_doubtful && may_group(cell, mark)) {
            Some((_, mark, _)) => Err(format!(
                "`{cell}` is ambiguous: its {mark} may be a decimal point, or may part thousands"
            )),
            _ if cell.contains(',') && cell.contains('.') => Err(format!(
                "`{}` is ambiguous, with both a comma and a dot; save it without a mark for thousands",
                excerpt(cell)
            )),
            _ if cell.contains(char::is_whitespace) && is_number(&cell.replace(char::is_whitespace, "")) => {
                Err(format!("`{}` holds a space; save it without a mark for thousands", excerpt(cell)))
            }
            _ => cell
                .replace(',', ".")
                .parse()
                .ok()
                .filter(|value: &f64| value.abs() <= 1e50)
                .ok_or_else(|| format!("`{column}` must be a finite number, found `{}`", excerpt(cell))),
        }
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split([',', ';', '\t']).map(|cell| cell.trim().trim_matches('"'))
}

/// A spreadsheet's errors, such as #REF! and #N/A, are not comments.
pub(super) fn is_comment(line: &str) -> bool {
    let first = cells(line).next().unwrap_or_default().split(' ').next().unwrap_or_default();
    let is_error = first == "#N/A" || (first.ends_with(['!', '?']) && first == first.to_uppercase());
    first.starts_with(['#', '%']) && !is_error
}

/// The lines from the header on, with their numbers. Titles come before it, or before the numbers if there is none.
fn table_lines<'a>(text: &'a str, columns: &[&str], least_numbers: usize) -> Vec<(usize, &'a str)> {
    let lines = (1..)
        .zip(text.lines())
        .filter(|(_, line)| !is_comment(line) && cells(line).any(|cell| !cell.is_empty()));
    let mut lines: Vec<(usize, &str)> = lines.collect();
    let titles = || {
        lines
            .iter()
            .take_while(|(_, line)| cells(line).filter(|cell| is_number(cell)).count() < least_numbers)
    };
    let naming = |wanted: &[&str]| {
        titles().position(|(_, line)| {
            wanted.iter().all(|column| cells(line).any(|cell| name_and_unit(cell).0 == *column))
        })
    };
    let is_title = |line: &'a str| {
        let mut filled = cells(line).filter(|cell| !cell.is_empty());
        filled.next().is_some_and(|first| !is_number(first) && !first.starts_with('#'))
            && filled.next().is_none()
    };
    let header = naming(columns).or_else(|| naming(&columns[..1]));
    let first = header.unwrap_or_else(|| titles().take_while(|(_, line)| is_title(line)).count());
    lines.split_off(first)
}

/// The place of each that is there among the `columns`, and among the header's `names`.
fn find_columns(names: &[String], columns: &[&str], required: usize) -> Result<Vec<(usize, usize)>, String> {
    let mut matches = Vec::new();
    for (index, column) in columns.iter().enumerate() {
        let mut found = (0..names.len()).filter(|&place| names[place] == *column);
        match (found.next(), found.next()) {
            (_, Some(_)) => return Err(format!("two columns are named `{column}`")),
            (None, _) if index < required => {
                return Err(format!(
                    "no column is named `{column}`; the header needs {}",
                    columns[..required].join(", ")
                ));
            }
            (Some(place), _) => matches.push((index, place)),
            (None, _) => {}
        }
    }
    Ok(matches)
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
            "time,factor,force\n[s],-,kN\n0,1.5,7\n2,3,7\n",
            "Gusts\t\n0\t1,5\n2\t3\n",
            "2024,\ntime,factor\n0,\"1,5\"\n2,3\n",
            "time;factor\n0;1,500\n2;3\n",
            "sep=;\nRun 7, gusts\ntime;factor\n−0;1.5\n2;3",
        ];
        let spaced = [
            "time factor\n0 1.5\n2 3",
            "time factor\n(s) (-)\n0 1.5\n2 3",
            "Run 7 of 12\n   0.0e0    1.5e0\n   2.0e0    3.0e0  \n\n",
            "Gusts against time\n  \"a label\"  Factor  Time (s)\n \"a b\" 1,5 0\n c 3 2\n",
            "# The time and the factor of a gust\n# factor time\n1.5 0\n# a note\n3 2\n",
            "% factor,time\n1.5,0\n3,2\n",
            "time factor\n0\t1.5\n2 \t 3\n",
            "time\tfactor\n0 1.5\n2 3\n",
        ];
        texts
            .iter()
            .chain(&spaced)
            .for_each(|text| assert_eq!(read(text), Ok(vec![[0.0, 1.5], [2.0, 3.0]]), "{text}"));
    }

    #[test]
    fn a_fault_is_cited_by_its_line() {
        let faults = [
            ("time,f\n0,1", "line 1: no column is named `factor`"),
            ("time,factor\n\n# note\n0,nan", "line 4: `factor` must be"),
            ("time,factor\n0,1,5", "line 2: expected 2 cells"),
            ("time,factor\n#REF!,1", "line 2: `time` must be"),
            ("0\t1,500", "line 1: `1,500` is ambiguous"),
            ("0;1,5\n1;2.500", "line 2: `2.500` is ambiguous"),
            ("0;1.234,5", "both a comma and a dot"),
            ("1,0\n0,0", "line 2: rows must be in order"),
            ("time,factor\n", "no row"),
            ("t f\n0 1\n1 2", "line 1: no column is named `time`"),
            ("time other factor\n0 1 2\n1 2\n2 3 4", "line 3: expected 3 cells, found 2"),
            ("time,factor\n0,1 000\n1,2 000", "line 2: `1 000` holds a space"),
            ("time,factor\nms,-\n0,1", "`time` is in `ms`"),
            ("time,factor\nn/a,n/a\n0,1", "line 2: `time` must be"),
            ("0 1\n#REF! 2\n2 3", "line 2: `time` must be"),
        ];
        faults.iter().for_each(|(text, phrase)| assert!(read(text).unwrap_err().contains(phrase), "{text}"));
    }
}
