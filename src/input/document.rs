//! An experiment as TOML, which remembers where each of its keys came from.

use super::{Fault, ReadError};
use crate::error::{Error, Result, excerpt, nearest};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

/// No key of an experiment lies deeper than this.
const MAX_DEPTH: usize = 12;

#[derive(Clone)]
pub struct Document {
    path: PathBuf,
    root: Value,
    /// By dotted key, in which a list's items are numbered from 0.
    lines: Arc<HashMap<String, usize>>,
    /// The dotted keys that were set afterwards, and by what.
    overrides: Vec<(String, String)>,
    /// Whether it goes on with results of the first release. Their state has each pin turned about the mean of its
    /// nodes, and counts the faces that do not conform among those of the surface.
    pub continues_first_release: bool,
    /// The tables that those have added, each with the like name of a table that was there.
    lookalikes: Vec<(String, String)>,
}

/// A document within a stored experiment. The names of these fields are part of that format.
#[derive(Deserialize, Serialize)]
pub struct StoredDocument {
    path: OsString,
    root: Value,
    lines: BTreeMap<String, usize>,
    overrides: Vec<(String, String)>,
    lookalikes: Vec<(String, String)>,
}

impl Document {
    pub fn stored(&self) -> StoredDocument {
        StoredDocument {
            path: self.path.clone().into(),
            root: self.root.clone(),
            lines: self.lines.iter().map(|(key, &line)| (key.clone(), line)).collect(),
            overrides: self.overrides.clone(),
            lookalikes: self.lookalikes.clone(),
        }
    }

    pub fn restored(StoredDocument { path, root, lines, overrides, lookalikes }: StoredDocument) -> Self {
        let lines = Arc::new(lines.into_iter().collect());
        Self { path: path.into(), root, lines, overrides, continues_first_release: false, lookalikes }
    }

    /// The same for text that a program wrote, whose lines no user has seen.
    pub fn without_lines(self) -> Self {
        Self { lines: Arc::default(), ..self }
    }

    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        // Some editors still end lines with a carriage return alone, which TOML does not allow.
        let text = &if text.contains('\n') { Cow::Borrowed(text) } else { text.replace('\r', "\n").into() };
        let newlines: Vec<usize> = text.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_at = |offset: usize| 1 + newlines.partition_point(|&newline| newline < offset);
        let syntax = |error: toml::de::Error| {
            let line = line_at(error.span().map_or(0, |span| span.start));
            let source = text.lines().nth(line - 1).unwrap_or("").trim();
            let is_formula = !source.contains(['"', '\'', '#'])
                && source
                    .as_bytes()
                    .windows(2)
                    .any(|pair| pair[0].is_ascii_digit() && b"/*".contains(&pair[1]));
            let hint = if source.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
                "; the line holds a non-breaking space, as text pasted from a page does, so type its spaces again"
            } else if is_formula {
                "; a formula goes in quotes, as in \"1/2\""
            } else {
                ""
            };
            Error::at_line(path, line, format!("{} in `{}`{hint}", error.message(), excerpt(source)))
        };
        let mut lines = HashMap::new();
        record_lines(
            &DeValue::Table(DeTable::parse(text).map_err(syntax)?.into_inner()),
            "",
            &line_at,
            &mut lines,
        );
        Ok(Self {
            path: path.to_owned(),
            root: Value::Table(text.parse().map_err(syntax)?),
            lines: Arc::new(lines),
            overrides: Vec::new(),
            continues_first_release: false,
            lookalikes: Vec::new(),
        })
    }

    /// Sets a dotted `key`, creating tables on the way. Errors about it will cite `origin`.
    pub fn set(&mut self, key: &str, value: Value, origin: String) -> Result<()> {
        let fail = |cause: String| Error::new(format_args!("{}, {origin}", self.path.display()), cause);
        if key.split('.').any(str::is_empty) || key.split('.').count() > MAX_DEPTH {
            return Err(fail(format!("`{}` is not a dotted key such as solid.beam.young", excerpt(key))));
        }
        let (mut slot, names) = (&mut self.root, key.split('.').collect::<Vec<_>>());
        for (depth, &name) in names.iter().enumerate() {
            slot = match slot {
                Value::Table(table) => {
                    let tables = table.iter().filter(|(_, value)| value.is_table());
                    if depth + 1 < names.len()
                        && !table.contains_key(name)
                        && let Some(other) = nearest(name, tables.map(|(name, _)| name.as_str()))
                    {
                        self.lookalikes.push((names[..=depth].join("."), other.to_owned()));
                    }
                    table.entry(name).or_insert(Value::Table(Table::new()))
                }
                Value::Array(items) => {
                    let cause =
                        format!("`{name}` is not a place in a list of {}, counting from 0", items.len());
                    name.parse()
                        .ok()
                        .and_then(|index: usize| items.get_mut(index))
                        .ok_or_else(|| fail(cause))?
                }
                other => {
                    return Err(fail(format!(
                        "`{name}` cannot be set inside the {} {other}; set the whole value",
                        other.type_str()
                    )));
                }
            };
        }
        *slot = value;
        self.overrides.push((key.to_owned(), origin));
        Ok(())
    }

    /// A dotted `key` of tables alone.
    pub fn remove(&mut self, key: &str) {
        let mut names = key.split('.');
        let last = names.next_back().unwrap_or_default();
        if let Some(Value::Table(table)) = names.try_fold(&mut self.root, |value, name| value.get_mut(name)) {
            table.remove(last);
        }
    }

    /// Gives the table at a dotted `key` those of `defaults` that it lacks. Errors about them will cite the table.
    pub fn fill(&mut self, key: &str, defaults: Table) {
        if let Some(Value::Table(table)) =
            key.split('.').try_fold(&mut self.root, |value, name| value.get_mut(name))
        {
            for (name, default) in defaults {
                table.entry(name).or_insert(default);
            }
        }
    }

    /// Errors about a key that is added through this will cite the table around it.
    pub fn root_mut(&mut self) -> &mut Value {
        &mut self.root
    }

    pub fn root(&self) -> &Value {
        &self.root
    }

    pub fn is_overridden(&self, key: &str) -> bool {
        self.overrides.iter().any(|(set, _)| set == key)
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        lookup(&self.root, key)
    }

    /// What set `key`, or else its line, or else that of the nearest table around it.
    pub fn place(&self, key: &str) -> String {
        let set =
            self.overrides.iter().rev().find(|(set, _)| {
                is_within(key, set) || (is_within(set, key) && !self.lines.contains_key(key))
            });
        let line = std::iter::successors(Some(key), |key| Some(key.rsplit_once('.')?.0))
            .find_map(|key| self.lines.get(key));
        set.map(|(_, origin)| origin.clone()).or(line.map(|line| format!("line {line}"))).unwrap_or_default()
    }

    pub fn error(&self, key: &str, cause: impl Display) -> Error {
        let place = format!("{}, {}", self.path.display(), self.place(key));
        // A table that a slip has added lacks keys, so the error is about the table as a whole.
        let cause = match self.lookalikes.iter().find(|(table, _)| table == key && key.contains('.')) {
            Some((_, other)) => format!("{cause}; this table is new, so did you mean `{other}`?"),
            None => cause.to_string(),
        };
        Error::new(
            place.trim_end_matches(", "),
            if key.is_empty() { cause } else { format!("{key}: {cause}") },
        )
    }

    /// An error about a key of `table`.
    pub fn fault(&self, table: &str, Fault { key, cause }: Fault) -> Error {
        self.error(format!("{table}.{key}").trim_matches('.'), cause)
    }

    /// The same for what the reader found.
    pub fn misread(&self, table: &str, error: &ReadError) -> Error {
        self.fault(table, Fault::new(&error.key, error.to_string()))
    }
}

/// Whether the dotted key `inner` is `outer`, or lies in it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The value at a dotted key.
pub fn lookup<'a>(root: &'a Value, key: &str) -> Option<&'a Value> {
    key.split('.')
        .try_fold(root, |value, name| value.get(name).or_else(|| value.get(name.parse::<usize>().ok()?)))
}

fn record_lines(
    value: &DeValue,
    prefix: &str,
    line_at: &impl Fn(usize) -> usize,
    lines: &mut HashMap<String, usize>,
) {
    let mut record = |name: &dyn Display, offset: usize, value: &DeValue| {
        let key = format!("{prefix}{name}");
        record_lines(value, &format!("{key}."), line_at, lines);
        lines.insert(key, line_at(offset));
    };
    match value {
        DeValue::Table(table) => {
            table.iter().for_each(|(name, value)| record(name.get_ref(), name.span().start, value.get_ref()))
        }
        DeValue::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| record(&index, item.span().start, item.get_ref())),
        _ => {}
    }
}
