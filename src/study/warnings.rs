//! The warnings of a job, and those of a study's many runs.

use indexmap::{IndexMap, IndexSet};
use std::collections::HashSet;
use std::sync::{Mutex, PoisonError};

/// A warning names at most this many runs.
const MOST_NAMED: usize = 10;

/// Each warning is kept once, in the order in which they arose.
pub struct Warnings {
    given: Mutex<GivenWarnings>,
    /// Whether each goes to standard error as it arises.
    is_printed: bool,
}

#[derive(Default)]
struct GivenWarnings {
    list: IndexSet<String>,
    /// The [`wording`] of each, without the names of its runs.
    wordings: HashSet<String>,
}

/// The warnings of some runs. Those that differ only in their numbers are one.
#[derive(Clone, Default)]
pub struct RunWarnings {
    by_wording: IndexMap<String, SharedWarning>,
    runs: usize,
}

#[derive(Clone)]
struct SharedWarning {
    /// As the first of its runs gave it.
    text: String,
    do_numbers_differ: bool,
    runs: IndexSet<String>,
}

impl Warnings {
    pub fn new(is_printed: bool) -> Self {
        Self { given: Mutex::default(), is_printed }
    }

    pub fn push(&self, warning: String) {
        let mut given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        given.wordings.insert(wording(&warning));
        if self.is_printed && !given.list.contains(&warning) {
            eprintln!("warning: {warning}");
        }
        given.list.insert(warning);
    }

    /// Gives each of the warnings of some runs with the names of those runs, unless its like has been given.
    pub fn push_of_runs(&self, warnings: &RunWarnings) {
        for (wording, shared) in &warnings.by_wording {
            let is_new =
                self.given.lock().unwrap_or_else(PoisonError::into_inner).wordings.insert(wording.clone());
            if is_new {
                let numbers =
                    if shared.do_numbers_differ { "; these numbers are those of the first run" } else { "" };
                self.push(format!("{}{numbers}{}", shared.text, naming(&shared.runs, warnings.runs)));
            }
        }
    }

    pub fn into_vec(self) -> Vec<String> {
        self.given.into_inner().unwrap_or_else(PoisonError::into_inner).list.into_iter().collect()
    }
}

impl RunWarnings {
    /// Adds one `run`, which may have no `warnings`. Its name is empty where a job has no other.
    pub fn add(&mut self, run: &str, warnings: &[String]) {
        self.runs += 1;
        for text in warnings {
            let first =
                || SharedWarning { text: text.clone(), do_numbers_differ: false, runs: IndexSet::new() };
            let shared = self.by_wording.entry(wording(text)).or_insert_with(first);
            shared.do_numbers_differ |= shared.text != *text;
            shared.runs.insert(run.to_owned());
        }
    }
}

/// The name of a run that has these `parts`, such as its integrator and its step. Any of them may be empty.
pub fn run_name(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// The end of a warning that these `runs` gave, of so many in all.
pub fn naming(runs: &IndexSet<String>, total: usize) -> String {
    let names: Vec<&str> = runs.iter().map(String::as_str).filter(|name| !name.is_empty()).collect();
    match names[..] {
        [] => String::new(),
        [only] => format!(" (run: {only})"),
        _ if names.len() <= MOST_NAMED => format!(" (runs: {})", names.join("; ")),
        _ if names.len() == total => format!(" (all {total} runs)"),
        [.., last] => {
            format!(" ({} of {total} runs: {}; …; {last})", names.len(), names[..MOST_NAMED - 1].join("; "))
        }
    }
}

/// `warning` without its numbers, and without the plurals that they call for. The digits of a name stay.
fn wording(warning: &str) -> String {
    let words = warning.split(' ').map(|word| {
        let bare = word.trim_matches(['(', ')', '[', ']', ',', ';', ':', '.', '%', '°']);
        match bare.parse::<f64>() {
            Ok(_) => "#",
            Err(_) if bare.chars().all(char::is_alphabetic) => bare.trim_end_matches('s'),
            Err(_) => bare,
        }
    });
    words.collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gathered(runs: impl Iterator<Item = (String, String)>) -> Vec<String> {
        let (mut of_runs, warnings) = (RunWarnings::default(), Warnings::new(false));
        of_runs.add("sound", &[]);
        runs.for_each(|(run, warning)| of_runs.add(&run, &[warning]));
        warnings.push("dropped 3 unused nodes".to_owned());
        warnings.push_of_runs(&of_runs);
        warnings.into_vec().split_off(1)
    }

    #[test]
    fn numbers_make_no_new_warning_but_names_do() {
        let runs = [
            ("a", "pin.p1: 1 node is at [0, -1e-3, 2]"),
            ("b", "pin.p2: 1 node is at [0, 0, 0]"),
            ("c", "pin.p1: 12 nodes is at [inf, 0.5, 2]"),
            ("d", "dropped 1 unused node"),
        ];
        assert_eq!(
            gathered(runs.into_iter().map(|(run, warning)| (run.to_owned(), warning.to_owned()))),
            [
                "pin.p1: 1 node is at [0, -1e-3, 2]; these numbers are those of the first run (runs: a; c)",
                "pin.p2: 1 node is at [0, 0, 0] (run: b)"
            ]
        );
    }

    #[test]
    fn many_runs_are_counted() {
        assert_eq!(
            gathered((1..=99).map(|run| (run.to_string(), "soft".to_owned()))),
            ["soft (99 of 100 runs: 1; 2; 3; 4; 5; 6; 7; 8; 9; …; 99)"]
        );
    }
}
