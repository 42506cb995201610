//! A key that an experiment gives, and that a run does not read.

use super::Document;
use std::fmt::Display;

#[derive(Clone)]
pub struct UnreadKey {
    /// Dotted, from the top of the experiment.
    pub key: String,
    /// That it has no effect, and why.
    pub report: String,
}

impl UnreadKey {
    pub fn warning(&self, document: &Document) -> String {
        format!("{}: {} ({})", self.key, self.report, document.place(&self.key))
    }
}

/// The usual report of an unread key.
pub fn no_effect(reason: impl Display) -> String {
    format!("no effect, since {reason}")
}
