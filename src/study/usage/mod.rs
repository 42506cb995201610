//! Which of the keys that an experiment gives no run reads.
//!
//! A key counts as read only if a rule names it (`rules`), the run's [`Work`] reads what that rule says it is about
//! (`work`), and nothing else in the experiment sets it aside (`exceptions`, and the notes of the scene's builders).

mod exceptions;
mod rules;
mod work;

pub use work::Work;

use super::Study;
use crate::config::Spec;
use crate::input::{Document, UnreadKey, as_number, is_within, lookup, no_effect};
use crate::methods::MethodEntry;
use crate::scene::Scene;
use indexmap::IndexMap;
use toml::{Table, Value};

/// One experiment as it will be run, by each of some `methods`.
pub struct RunSetup<'a> {
    pub document: &'a Document,
    pub spec: &'a Spec,
    pub scene: &'a Scene,
    pub study: Option<&'a dyn Study>,
    /// There are none if it takes no steps in time.
    pub methods: &'a [MethodEntry],
}

/// What some runs make of the keys that they are given.
#[derive(Clone, Default)]
pub struct KeyUsage {
    /// For each dotted key: its warning, or `None` if some run reads it.
    verdicts: IndexMap<String, Option<String>>,
}

impl RunSetup<'_> {
    fn work(&self) -> Work {
        self.study.map_or(Work::Motion, Study::work)
    }

    /// Sorts the keys of a `table`, whose dotted key is `prefix` and matches `pattern`, into those that it reads and
    /// those that it does not. It looks into no table that is unread as a whole.
    fn sort_keys(
        &self,
        table: &Table,
        prefix: &str,
        pattern: &str,
        read: &mut Vec<String>,
        unread: &mut Vec<UnreadKey>,
    ) {
        for (name, value) in table {
            let key = joined(prefix, name);
            let Some((rule, pattern)) = rules::find(pattern, name) else {
                unread.push(UnreadKey { key, report: no_effect("no run is known to read it") });
                continue;
            };
            let report = (self.work().reason_to_skip(rule.aspect, self.spec).map(no_effect))
                .or_else(|| (rule.exception)(self, &key))
                .or_else(|| Some(self.scene.unread_keys.iter().find(|note| note.key == key)?.report.clone()));
            match report {
                Some(_) if (rule.is_implied)(self, value) => {}
                Some(report) => unread.push(UnreadKey { key, report }),
                None => {
                    if let Some(inner) = value.as_table().filter(|_| rules::has_rules(&pattern)) {
                        self.sort_keys(inner, &key, &pattern, read, unread);
                    }
                    read.push(key);
                }
            }
        }
    }
}

impl KeyUsage {
    /// A key is reported only if none of the runs that are added reads it.
    pub fn add_run(&mut self, run: &RunSetup) {
        let (mut read, mut unread) = (Vec::new(), Vec::new());
        let root = run.document.root().as_table().expect("a document is a table");
        run.sort_keys(root, "", "", &mut read, &mut unread);
        self.verdicts.extend(read.into_iter().map(|key| (key, None)));
        for note in given(run.document, unread) {
            self.verdicts.entry(note.key.clone()).or_insert_with(|| Some(note.warning(run.document)));
        }
    }

    /// Adds the keys of `document` that a study has set aside for all its runs.
    pub fn add_unread(&mut self, document: &Document, notes: &[UnreadKey]) {
        for note in given(document, notes.to_vec()) {
            let covers =
                |(key, warning): (&String, &Option<String>)| warning.is_some() && is_within(&note.key, key);
            if !self.verdicts.iter().any(covers) {
                self.verdicts.insert(note.key.clone(), Some(note.warning(document)));
            }
        }
    }

    pub fn into_warnings(self) -> impl Iterator<Item = String> {
        self.verdicts.into_values().flatten()
    }
}

/// Those of the `notes` whose keys `document` gives a value other than the default, which `experiment.toml` writes out.
fn given(document: &Document, mut notes: Vec<UnreadKey>) -> Vec<UnreadKey> {
    if notes.is_empty() {
        return notes;
    }
    let mut without = document.clone();
    for note in &notes {
        without.remove(&note.key);
    }
    let defaults = Spec::filled_in(&without);
    notes.retain(|note| {
        let default = defaults.as_ref().and_then(|defaults| lookup(defaults, &note.key));
        document.get(&note.key).is_some_and(|typed| !is_default(typed, default))
    });
    notes
}

/// A switch that is off is not always written out.
fn is_default(typed: &Value, default: Option<&Value>) -> bool {
    match (typed, default) {
        (_, None) => typed.as_bool() == Some(false),
        (Value::Table(table), Some(default)) => {
            table.iter().all(|(name, own)| is_default(own, default.get(name)))
        }
        (Value::Array(items), Some(Value::Array(defaults))) => {
            items.len() == defaults.len()
                && items.iter().zip(defaults).all(|(own, default)| is_default(own, Some(default)))
        }
        (_, Some(default)) => {
            typed == default || as_number(typed).is_some_and(|own| Some(own) == as_number(default))
        }
    }
}

fn joined(table: &str, name: &str) -> String {
    if table.is_empty() { name.to_owned() } else { format!("{table}.{name}") }
}
