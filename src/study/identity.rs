//! Whether stored work is that of this experiment.

use super::Job;
use crate::bodies::DiscretizationDefaults;
use crate::config::{Spec, write_weld};
use crate::error::excerpt;
use crate::input::Document;
use crate::io::hash;
use std::path::Path;

impl Job<'_> {
    /// All that the numbers depend on: `spec` without its title, and with each file named by its hash.
    pub(crate) fn identity(&self, mut spec: Spec) -> String {
        spec.title = None;
        spec.to_toml(&self.document, &|name| {
            let extension = Path::new(name).extension().unwrap_or_default().to_string_lossy();
            let hashes: Vec<String> =
                self.files.whole(name).iter().map(|bytes| format!("{:016x}", hash(bytes))).collect();
            (!hashes.is_empty()).then(|| format!("contents-{}.{extension}", hashes.join("-")))
        })
    }
}

/// The first line in which two identities differ.
pub fn difference(stored: &str, ours: &str) -> Option<String> {
    let [stored, ours] = [stored, ours].map(|text| normalize(text).unwrap_or_else(|| text.to_owned()));
    let lines = |text| str::lines(text).chain(["(nothing)"]);
    let agreed = lines(&stored).zip(lines(&ours)).take_while(|(stored, ours)| stored == ours);
    let table = agreed
        .filter_map(|(line, _)| line.starts_with('[').then_some(line))
        .last()
        .map_or(String::new(), |table| format!("after {table} "));
    let (stored, ours) = lines(&stored).zip(lines(&ours)).find(|(stored, ours)| stored != ours)?;
    Some(format!("{table}it has `{}` where this one has `{}`", excerpt(stored.trim()), excerpt(ours.trim())))
}

/// Brings it to the present format, and fills in any defaults that the release which wrote it did not have.
fn normalize(experiment: &str) -> Option<String> {
    let mut document = Document::parse(Path::new(""), experiment).ok()?;
    let spec = super::read_spec(&document).ok()?;
    // Every stored experiment names its elements, or is of format 1, so no method need be looked up.
    let defaults = DiscretizationDefaults { is_modal: spec.demands.is_modal, ..Default::default() };
    spec.write_discretization(defaults, &mut document);
    write_weld(&mut document);
    Some(super::read_spec(&document).ok()?.to_toml(&document, &|_| None))
}
