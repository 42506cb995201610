//! Experiments whose answers were computed without stiffstep. `tests/reference/README.md` has the format.

use crate::harness::{Sandbox, peak, project};
use serde::Deserialize;
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Deserialize)]
struct Expectation {
    #[serde(default)]
    exit: i32,
    checks: Vec<Check>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Check {
    summary: Option<String>,
    table: Option<String>,
    column: String,
    #[serde(rename = "where")]
    conditions: BTreeMap<String, Value>,
    last: bool,
    is: Option<String>,
    equals: Vec<f64>,
    tolerance: f64,
    scale: Option<f64>,
    at_least: Option<f64>,
    at_most: Option<f64>,
    reaches: Option<f64>,
    falls_to: Option<f64>,
    gain: Option<f64>,
}

fn matches(cell: &str, wanted: &Value) -> bool {
    match wanted {
        Value::Array(choices) => choices.iter().any(|choice| matches(cell, choice)),
        Value::String(text) => cell == text,
        number => cell.parse().ok() == number.as_f64(),
    }
}

impl Check {
    fn holds(&self, sandbox: &Sandbox) -> bool {
        if let Some(key) = &self.summary {
            let found = &sandbox.summary()[key];
            return self
                .is
                .as_ref()
                .map_or_else(|| self.accepts(found.as_f64().as_slice()), |text| found == text);
        }
        let table = sandbox.table(self.table.as_deref().unwrap_or("history.csv"));
        let table = self
            .conditions
            .iter()
            .fold(table, |table, (column, wanted)| table.filter(column, |cell| matches(cell, wanted)));
        let values = if self.last { vec![table.last(&self.column)] } else { table.numbers(&self.column) };
        self.accepts(&values)
    }

    fn accepts(&self, values: &[f64]) -> bool {
        let allowed = self.tolerance * self.scale.unwrap_or(peak(&self.equals));
        let bounds = self.at_least.unwrap_or(f64::NEG_INFINITY)..=self.at_most.unwrap_or(f64::INFINITY);
        !values.is_empty()
            && (self.equals.len() <= 1 || self.equals.len() == values.len())
            && values
                .iter()
                .zip(self.equals.iter().cycle())
                .all(|(value, exact)| (value - exact).abs() <= allowed)
            && values.iter().all(|value| bounds.contains(value))
            && self.reaches.is_none_or(|least| values.iter().any(|&value| value >= least))
            && self.falls_to.is_none_or(|most| values.iter().any(|&value| value <= most))
            && self.gain.is_none_or(|most| values.iter().all(|value| value - values[0] <= most))
    }
}

#[test]
fn the_core_cases_hold() {
    every_case_holds("tests/reference/core");
}

#[test]
fn the_laboratory_cases_hold() {
    every_case_holds("tests/reference/lab");
}

#[test]
fn the_inelastic_cases_hold() {
    every_case_holds("tests/reference/inelastic");
}

#[test]
fn the_contact_cases_hold() {
    every_case_holds("tests/reference/contact");
}

#[test]
fn the_impact_cases_hold() {
    every_case_holds("tests/reference/impact");
}

#[test]
fn the_slender_cases_hold() {
    every_case_holds("tests/reference/slender");
}

#[test]
fn the_constraint_cases_hold() {
    every_case_holds("tests/reference/constraint");
}

#[test]
fn the_linkage_cases_hold() {
    every_case_holds("tests/reference/linkage");
}

#[test]
fn the_learning_cases_hold() {
    every_case_holds("tests/reference/learning");
}

#[test]
fn the_accuracy_cases_hold() {
    every_case_holds("tests/reference/accuracy");
}

#[test]
fn the_cases_of_default_settings_hold() {
    every_case_holds("tests/reference/defaults");
}

#[test]
fn the_cases_of_schemes_hold() {
    every_case_holds("tests/reference/schemes");
}

#[test]
#[ignore = "they take some seconds each"]
fn the_long_accuracy_cases_hold() {
    for name in ["bonded-block", "hertz", "taylor-bar"] {
        case_holds(&project(&format!("benches/cases/{name}.toml")));
    }
}

fn every_case_holds(folder: &str) {
    let files = std::fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().path());
    let cases: Vec<_> = files.filter(|path| path.extension().unwrap() == "toml").collect();
    assert!(!cases.is_empty());
    cases.iter().for_each(|case| case_holds(case));
}

fn case_holds(case: &std::path::Path) {
    let expected: Expectation =
        serde_json::from_slice(&std::fs::read(case.with_extension("expect.json")).unwrap()).unwrap();
    let sandbox = Sandbox::new();
    let output = sandbox.stiffstep(&["run", case.to_str().unwrap(), "--out", "out"]);
    assert_eq!(output.code, expected.exit, "{case:?}: {}", output.stderr);
    for check in expected.checks {
        assert!(check.holds(&sandbox), "{case:?}: {check:?}");
    }
}
