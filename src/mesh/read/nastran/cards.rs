//! Nastran's cards: a name and fields, in small, large or free format, over any number of lines.

use crate::error::Result;
use crate::mesh::read::Cursor;
use crate::mesh::read::cursor::{DECIMAL_COMMAS, parse_int, parse_real, text};
use crate::mesh::read::include::Includes;
use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

const SMALL: usize = 8;
/// The column at which the data ends, and the label of a continuation starts.
const LABEL: usize = 72;

pub struct Card<'a> {
    /// In upper case, without the star of the large format.
    pub name: String,
    pub at: Cursor<'a>,
    text: Vec<u8>,
    fields: Vec<Range<usize>>,
    /// The label that its latest line gives the next.
    label: Vec<u8>,
    /// What is wrong with its layout, which matters only if it is read.
    flaw: Option<&'static str>,
    is_free: bool,
}

impl Card<'_> {
    /// Fields count from 0, after the name. Any past the last are blank.
    fn field(&self, place: usize) -> &[u8] {
        self.fields.get(place).map_or(&[], |range| &self.text[range.clone()])
    }

    pub fn is_blank(&self, place: usize) -> bool {
        self.field(place).is_empty()
    }

    pub fn starts_with_number(&self) -> bool {
        parse_int(self.field(0)).is_some()
    }

    pub fn check_layout(&self) -> Result<()> {
        self.flaw.map_or(Ok(()), |flaw| Err(self.at.fault(flaw)))
    }

    /// In free format, decimal commas show as more fields than `count`, with no point in any.
    pub fn refuse_decimal_commas(&self, count: usize) -> Result<()> {
        let has_more = (count..self.fields.len()).any(|place| !self.is_blank(place));
        if self.is_free && has_more && !self.text.contains(&b'.') {
            return Err(self.at.fault(DECIMAL_COMMAS));
        }
        Ok(())
    }

    fn parse<T: Default>(&self, place: usize, wanted: &str, parse: fn(&[u8]) -> Option<T>) -> Result<T> {
        let field = self.field(place);
        let value = if field.is_empty() { Some(T::default()) } else { parse(field) };
        value.ok_or_else(|| self.at.unexpected(&format!("{wanted} in this {}", self.name), Some(field)))
    }

    /// A blank field is 0.
    pub fn int(&self, place: usize) -> Result<i64> {
        self.parse(place, "a whole number", parse_int)
    }

    pub fn real(&self, place: usize) -> Result<f64> {
        self.parse(place, "a number", parse_real)
    }

    fn push(&mut self, field: &[u8]) {
        let start = self.text.len();
        self.text.extend(field.trim_ascii());
        self.fields.push(start..self.text.len());
    }

    /// Adds the fields of a line after its first one, `head`.
    fn add_line(&mut self, line: &[u8], head: &[u8], is_free: bool) {
        let count = if head.contains(&b'*') { SMALL / 2 } else { SMALL };
        self.fields.resize(self.fields.len().next_multiple_of(count), 0..0);
        let end = self.fields.len() + count;
        let mut label = &[][..];
        if is_free {
            let mut fields: Vec<&[u8]> =
                line.split(|&byte| byte == b',').skip(1).map(<[u8]>::trim_ascii).collect();
            // Past its last field, a line has a label, or else runs on.
            let is_label = |last: &&[u8]| last.first().is_none_or(|first| !b"0123456789-.".contains(first));
            if fields.len() > count && fields.last().is_some_and(is_label) {
                label = fields.pop().unwrap_or_default();
            }
            fields.into_iter().for_each(|field| self.push(field));
        } else {
            let data = line.get(SMALL..line.len().min(LABEL)).unwrap_or_default();
            data.chunks((LABEL - SMALL) / count).for_each(|field| self.push(field));
            label = line.get(LABEL..line.len().min(LABEL + SMALL)).unwrap_or_default().trim_ascii();
        }
        self.fields.resize(self.fields.len().max(end), 0..0);
        self.label.clear();
        if let [b'+' | b'*', label @ ..] = label {
            self.label.extend(label);
        }
    }

    fn start(&mut self, line: &[u8], head: &[u8], is_free: bool) {
        let name = head.split(|&byte| byte <= b' ' || byte == b'*').next().unwrap_or_default();
        self.name.clear();
        self.name.extend(name.iter().take(2 * SMALL).map(|byte| char::from(byte.to_ascii_uppercase())));
        self.text.clear();
        self.fields.clear();
        self.is_free = is_free;
        self.flaw = match head[name.len()..].iter().any(|&byte| byte > b' ' && byte != b'*') {
            true if is_free => Some(DECIMAL_COMMAS),
            true => Some("the fields must be in columns of 8 or 16 characters, or be parted by commas"),
            false => None,
        };
        self.add_line(line, head, is_free);
    }

    fn go_on(&mut self, line: &[u8], head: &[u8], is_free: bool) {
        let label = head.get(1..).unwrap_or_default();
        if is_free && !self.is_free && label.contains(&b' ') {
            self.flaw = Some(DECIMAL_COMMAS);
        } else if !label.is_empty() && !self.label.is_empty() && !label.eq_ignore_ascii_case(&self.label) {
            self.flaw = Some("the next line has another label; a continuation must follow its own card");
        }
        self.add_line(line, head, is_free);
    }

    /// A free line that starts with a number takes up where the last one ended.
    fn run_on(&mut self, line: &[u8]) {
        while self.fields.last().is_some_and(Range::is_empty) {
            self.fields.pop();
        }
        line.split(|&byte| byte == b',').for_each(|field| self.push(field));
    }
}

/// Without its comment, with tabs as blanks up to the next column, and without an indent of less than one.
fn plain(line: &[u8]) -> Cow<'_, [u8]> {
    let line = line[..memchr::memchr(b'$', line).unwrap_or(line.len())].trim_ascii_end();
    let indent = line.iter().take_while(|&&byte| byte == b' ').count();
    let is_indented =
        indent < SMALL || line[indent..].first().is_some_and(u8::is_ascii_alphabetic) && line.contains(&b',');
    let line = if is_indented { &line[indent..] } else { line };
    if !line.contains(&b'\t') {
        return line.into();
    }
    let mut spaced = Vec::new();
    for &byte in line {
        match byte {
            b'\t' => spaced.resize((spaced.len() + 1).next_multiple_of(SMALL), b' '),
            _ => spaced.push(byte),
        }
    }
    spaced.into()
}

/// The name in an `INCLUDE`, whose quotes may span lines.
fn included_name(first: &[u8], cursor: &mut Cursor) -> String {
    let mut name = text(first).trim().to_owned();
    while name.starts_with('\'') && !name[1..].contains('\'') && !cursor.rest.is_empty() && name.len() < 4096
    {
        name += text(cursor.finish_line()).trim();
    }
    name
}

/// Calls `visit` with each card of a file, and of those that it includes. `ENDDATA` is the last of its file.
pub fn visit_cards(
    includes: &mut Includes,
    path: &Path,
    bytes: &[u8],
    visit: &mut dyn FnMut(&Card) -> Result<()>,
) -> Result<()> {
    let mut cursor = Cursor::new(path, bytes, "");
    let mut card = Card {
        name: String::new(),
        at: cursor.clone(),
        text: Vec::new(),
        fields: Vec::new(),
        label: Vec::new(),
        flaw: None,
        is_free: false,
    };
    while !cursor.rest.is_empty() && card.name != "ENDDATA" {
        let at = Cursor::at_line(path, cursor.line);
        let line = plain(cursor.finish_line());
        let comma = line.iter().take(LABEL).position(|&byte| byte == b',');
        let head = line[..comma.unwrap_or(line.len().min(SMALL))].trim_ascii();
        match head.first() {
            _ if line.trim_ascii().is_empty() => {}
            None | Some(b'+' | b'*') => card.go_on(&line, head, comma.is_some()),
            Some(b'0'..=b'9') if comma.is_some() && card.is_free => card.run_on(&line),
            Some(b'=') => {
                return Err(at.fault("cards that `=` replicates cannot be read; export the mesh in full"));
            }
            Some(_) => {
                visit(&card)?;
                let is_include = line.get(..7).is_some_and(|start| start.eq_ignore_ascii_case(b"include"));
                card.start(&line, head, comma.is_some());
                card.at = at;
                if is_include {
                    includes.follow(
                        &included_name(&line[7..], &mut cursor),
                        &card.at,
                        |includes, path, bytes| visit_cards(includes, path, bytes, visit),
                    )?;
                }
            }
        }
    }
    visit(&card)
}
