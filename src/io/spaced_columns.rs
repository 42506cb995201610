//! Tables as numpy, MATLAB, gnuplot and data loggers write them: parted by spaces, or with the header in a comment.

use super::series::{is_comment, is_number, name_and_unit};
use crate::error::{Error, Result};
use std::path::Path;

const DELIMITERS: [char; 3] = [';', '\t', ','];

/// The lines of `text`, with tabs in place of any spaces that part its cells, and with its header out of any comment.
/// `required` are the columns that a header must name.
pub(super) fn delimited_lines(path: &Path, text: &str, required: &[&str]) -> Result<Vec<String>> {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let is_filled = |&index: &usize| !lines[index].trim().is_empty() && !is_comment(&lines[index]);
    let filled: Vec<usize> = (0..lines.len()).filter(is_filled).collect();
    let filled_lines: Vec<&str> = filled.iter().map(|&index| lines[index].as_str()).collect();
    let is_spaced = is_parted_by_spaces(&filled_lines, required);
    let cells = if is_spaced { words } else { delimited_cells };

    // A title may hold numbers too, but seldom as many cells as most rows have.
    let rows: Vec<usize> = filled.iter().copied().filter(|&index| is_row(&cells(&lines[index]))).collect();
    let Some(&middle) = rows.get(rows.len() / 2) else { return Ok(lines) };
    let width = cells(&lines[middle]).len();
    let is_first = |&&index: &&usize| {
        let own = cells(&lines[index]);
        own.len() == width || own.iter().all(|cell| is_number(cell))
    };
    let first_row = *rows.iter().find(is_first).unwrap_or(&middle);

    let uncommented = |index: usize| lines[index].trim_start().trim_start_matches(['#', '%']).trim_start();
    let is_header = |&index: &usize| {
        let own = cells(uncommented(index));
        own.len() == width && names_all(&own, required)
    };
    let before = || (0..first_row).rev();
    let header = before().filter(|index| filled.binary_search(index).is_ok()).chain(before()).find(is_header);
    if let Some(header) = header {
        lines[header] = uncommented(header).to_owned();
    }
    if !is_spaced {
        return Ok(lines);
    }
    // A header that lacks a column is still a header, so that the error can say which.
    let is_as_wide = |&index: &usize| {
        let own = words(&lines[index]);
        own.len() == width || names_all(&own, required)
    };
    let above = filled.iter().copied().rfind(|&index| index < first_row);
    let start = header.or(above.filter(is_as_wide)).unwrap_or(first_row);
    let width = words(&lines[start]).len();
    for (index, line) in lines.iter_mut().enumerate().skip(start).filter(|(_, line)| !is_comment(line)) {
        let own = words(line);
        if !own.is_empty() && own.len() != width {
            let cause = format!(
                "expected {width} cells, found {}; where spaces part the cells, none may be empty or hold a space",
                own.len()
            );
            return Err(Error::at_line(path, index + 1, cause));
        }
        *line = own.join("\t");
    }
    Ok(lines)
}

/// Whether most of the `lines` that hold numbers have nothing but white space between them. A space may also part
/// thousands, so a header with another delimiter, which the last row has too, counts for more.
fn is_parted_by_spaces(lines: &[&str], required: &[&str]) -> bool {
    let is_delimited_header = |line: &&str| {
        let delimiter = DELIMITERS.into_iter().find(|&delimiter| line.trim().contains(delimiter));
        delimiter.is_some_and(|delimiter| lines[lines.len() - 1].contains(delimiter))
            && names_all(&delimited_cells(line), required)
    };
    let is_spaced_row = |line: &&&str| {
        let own = words(line);
        let is_delimited = |word: &&str| word.contains(';') || word.starts_with(',') || word.ends_with(',');
        is_row(&own) && !own.iter().any(is_delimited)
    };
    let spaced = lines.iter().filter(is_spaced_row).count();
    let delimited =
        lines.iter().filter(|line| !is_spaced_row(line) && is_row(&delimited_cells(line))).count();
    spaced > delimited && !lines.iter().any(is_delimited_header)
}

/// Whether at least two of the `cells`, and at least half, are numbers.
fn is_row(cells: &[&str]) -> bool {
    let numbers = cells.iter().filter(|cell| is_number(cell.trim_matches('"'))).count();
    numbers >= 2 && 2 * numbers >= cells.len()
}

fn names_all(cells: &[&str], columns: &[&str]) -> bool {
    columns.iter().all(|column| cells.iter().any(|cell| name_and_unit(cell).0 == *column))
}

fn delimited_cells(line: &str) -> Vec<&str> {
    let delimiter = DELIMITERS.into_iter().find(|&delimiter| line.trim().contains(delimiter));
    line.split(delimiter.unwrap_or(',')).map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

/// The cells between white space. A cell keeps what is in quotes, and any unit in brackets that follows it.
fn words(line: &str) -> Vec<&str> {
    let mut spans: Vec<[usize; 2]> = Vec::new();
    let mut closing = None;
    for (place, character) in line.char_indices() {
        let end = place + character.len_utf8();
        if closing.is_none() && character.is_whitespace() {
            continue;
        }
        let is_unit_of_name = matches!(character, '(' | '[') && !line.trim_start().starts_with(['(', '[']);
        match spans.last_mut() {
            Some(span) if span[1] == place || is_unit_of_name => span[1] = end,
            _ => spans.push([place, end]),
        }
        closing = match (closing, character) {
            (Some(awaited), _) if awaited == character => None,
            (None, '"') => Some('"'),
            (None, '(') => Some(')'),
            (None, '[') => Some(']'),
            _ => closing,
        };
    }
    spans.into_iter().map(|[start, end]| &line[start..end]).collect()
}
