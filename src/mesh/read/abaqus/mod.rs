//! Abaqus and CalculiX input files: nodes, elements, sets and surfaces, flat or in parts that instances place.
//!
//! The whole deck is read before any number in it is looked up, since CalculiX takes its keywords in any order.

mod deck;
mod element;
mod model;
mod parser;
mod sets;

use super::include::Includes;
use super::{Companions, Cursor, Source};
use crate::error::Result;
use std::path::Path;

/// Whether a line starts a block of nodes. Any text before the first keyword is passed.
pub fn is_deck(mut cursor: Cursor) -> bool {
    std::iter::from_fn(|| cursor.next_line()).any(|mut line| line.keyword() == "*node")
}

pub fn read(path: &Path, bytes: &[u8], companions: &Companions, source: &mut Source) -> Result<&'static str> {
    let mut includes = Includes::new(companions);
    let deck = parser::parse(Cursor::new(path, bytes, "**"), &mut includes)?;
    let model = model::PlacedModel::new(&deck, source)?;
    includes.forget_lines(source);
    sets::resolve(&model, source).map(|()| "Abaqus")
}
