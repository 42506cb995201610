//! The marks and ghosts among the cell data of a legacy file. They are found by name, and all else is passed unread.

use super::cells::{GHOST_ARRAYS, MARK_ARRAYS, VtkCells, labels};
use crate::error::Result;
use crate::mesh::read::{Cursor, Scalar};
use memchr::memmem;

fn find_keyword(bytes: &[u8], keyword: &str) -> Option<usize> {
    memmem::find(bytes, keyword.as_bytes()).or_else(|| memmem::find(bytes, keyword.to_lowercase().as_bytes()))
}

/// `attributes` is all that follows the geometry of `count` cells.
pub fn read(mut attributes: Cursor, count: usize) -> Result<VtkCells> {
    let mut cells = VtkCells::default();
    let Some(start) = find_keyword(attributes.rest, "CELL_DATA") else { return Ok(cells) };
    attributes.rest = &attributes.rest[start..];
    attributes.line = 0;
    let end = find_keyword(attributes.rest, "POINT_DATA").unwrap_or(attributes.rest.len());
    let array = |name: &&str| {
        let mut found = memmem::find_iter(&attributes.rest[..end], name.as_bytes());
        found.find_map(|place| {
            let before = attributes.rest[..place].last()?;
            let after = attributes.rest.get(place + name.len())?;
            let mut header = attributes.clone();
            header.rest = &header.rest[place + name.len()..];
            values(header, count).filter(|_| before.is_ascii_whitespace() && after.is_ascii_whitespace())
        })
    };
    for (names, into) in [(&MARK_ARRAYS[..], &mut cells.marks), (&GHOST_ARRAYS[..], &mut cells.ghosts)] {
        if let Some((mut cursor, scalar)) = names.iter().find_map(array) {
            *into = labels(&mut cursor, count, scalar)?;
        }
    }
    Ok(cells)
}

/// From after the name of an array of `count` single numbers, a cursor at those.
fn values(mut cursor: Cursor, count: usize) -> Option<(Cursor, Scalar)> {
    let mut header = cursor.next_line()?;
    let words: Vec<String> = (0..header.words_left().min(4)).map(|_| header.keyword()).collect();
    let is_single = |components: &[String]| components.iter().all(|components| components == "1");
    match &words[..] {
        [components, tuples, scalar] if components == "1" && *tuples == count.to_string() => {
            Some((cursor, Scalar::named(scalar)?))
        }
        [scalar, components @ ..] if is_single(components) => {
            let mut ahead = cursor.clone();
            let has_table = ahead.next_line().is_some_and(|mut line| line.keyword() == "lookup_table");
            Some((if has_table { ahead } else { cursor }, Scalar::named(scalar)?))
        }
        _ => None,
    }
}
