//! The versions of the experiment's format. An earlier one is read by writing out the defaults that have changed.

use crate::error::Result;
use crate::input::{Count, Document, as_number, canonical};
use crate::methods::BACKWARD_EULER;
use std::borrow::Cow;
use toml::Value;

/// The format of a file that gives none, and of every experiment that is written.
pub const FORMAT: Count = Count(2);

const WELD: &str = "solid.*.weld";

/// The defaults of format 1 that format 2 does not have, by dotted key. A `*` stands for any name.
#[rustfmt::skip]
fn defaults_of_format_1() -> Vec<(&'static str, Value)> {
    vec![
        ("solid.*.element", "linear".into()),
        (WELD, false.into()),
        ("probe.*.snap", true.into()),
    ]
}

/// `document` in the present format.
pub fn migrated(document: &Document) -> Result<Cow<'_, Document>> {
    let Some(format) = document.get("format") else { return Ok(Cow::Borrowed(document)) };
    if as_number(format) == Some(FORMAT.0 as f64) {
        return Ok(Cow::Borrowed(document));
    }
    if as_number(format) != Some(1.0) {
        let cause = format!("this version of stiffstep reads formats 1 and {}, found {format}", FORMAT.0);
        return Err(document.error("format", cause));
    }
    let mut document = document.clone();
    let root = document.root_mut();
    root["format"] = (FORMAT.0 as i64).into();
    for (key, default) in defaults_of_format_1() {
        write_everywhere(root, key, &default);
    }
    write_measure(root);
    if takes_default_integrator(root) {
        write_default(root, &["time"], &toml::Table::new().into());
        write_everywhere(root, "time.integrator", &BACKWARD_EULER.into());
    }
    Ok(Cow::Owned(document))
}

/// Whether it is a simulation, a sweep of simulations or a fit. The other studies have defaults of their own.
fn takes_default_integrator(root: &Value) -> bool {
    let of_study = |key: &str| root.get("study")?.get(key)?.as_str().map(canonical);
    match of_study("kind").as_deref() {
        None => root.get("linkage").is_none(),
        Some("sweep") => of_study("of").is_none_or(|of| of == "simulation"),
        Some(kind) => kind == "fit",
    }
}

/// Format 1 measures errors at the last instant. Only the studies that measure one take the key.
fn write_measure(root: &mut Value) {
    let kind = root.get("study").and_then(|study| study.get("kind")?.as_str());
    if matches!(kind, Some("advise" | "convergence")) {
        write_default(root, &["study", "measure"], &"end".into());
    }
}

/// Writes out `weld = false`. In an experiment that runs at all, that is what no `weld` comes to.
pub fn write_weld(document: &mut Document) {
    write_everywhere(document.root_mut(), WELD, &false.into());
}

/// Gives the dotted `key` its `default`, in the experiment and in the tables that its study varies.
fn write_everywhere(root: &mut Value, key: &str, default: &Value) {
    let path: Vec<&str> = key.split('.').collect();
    write_default(root, &path, default);
    for vary in varied_keys(root) {
        write_default_in_values(vary, &path, default);
    }
}

/// Gives the last name of `path` its `default`, in each table that the other names lead to from `value`.
fn write_default(value: &mut Value, path: &[&str], default: &Value) {
    let Value::Table(table) = value else { return };
    match path {
        [] => {}
        [last] => {
            table.entry(*last).or_insert_with(|| default.clone());
        }
        [first, rest @ ..] => {
            for (_, inner) in table.iter_mut().filter(|(name, _)| matches(first, name)) {
                write_default(inner, rest, default);
            }
        }
    }
}

/// The tables `{ key, values }` under `study.vary`.
fn varied_keys(root: &mut Value) -> &mut [Value] {
    match root.get_mut("study").and_then(|study| study.get_mut("vary")) {
        Some(Value::Array(list)) => list,
        Some(one) => std::slice::from_mut(one),
        None => &mut [],
    }
}

/// A study may vary a whole table, such as `solid.beam`. Each of its values then needs the default too.
fn write_default_in_values(vary: &mut Value, path: &[&str], default: &Value) {
    let Some(key) = vary.get("key").and_then(Value::as_str) else { return };
    let depth = key.split('.').count();
    if depth >= path.len() || !path.iter().zip(key.split('.')).all(|(pattern, name)| matches(pattern, name)) {
        return;
    }
    for value in vary.get_mut("values").and_then(Value::as_array_mut).into_iter().flatten() {
        write_default(value, &path[depth..], default);
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}
