//! The `[parameters]` table, and the formulas that may use it.
//!
//! serde hands no context to a value as it is read, so the parameters are in a thread-local scope meanwhile.

use super::{Document, as_number};
use crate::error::{Result, excerpt, unknown};
use crate::formula::{Formula, constant};
use indexmap::IndexMap;
use std::cell::RefCell;

const MOST_PARAMETERS: usize = 1000;

/// Each variable, and where it can be used.
const VARIABLES: [(&str, &str); 4] = [
    ("t", "a `ramp`, or a `move` given as one table"),
    ("x", "`velocity`"),
    ("y", "`velocity`"),
    ("z", "`velocity`"),
];

#[derive(Default)]
struct Parameter {
    value: Option<f64>,
    is_used: bool,
}

thread_local! {
    static SCOPE: RefCell<IndexMap<String, Parameter>> = RefCell::default();
}

/// Runs `read` with the parameters of `document` in scope. Also returns the names that no formula used.
pub fn with_parameters<T>(document: &Document, read: impl FnOnce() -> Result<T>) -> Result<(T, Vec<String>)> {
    let value = define(document).and_then(|()| read());
    let unused = SCOPE.take().into_iter().filter(|(_, parameter)| !parameter.is_used);
    Ok((value?, unused.map(|(name, _)| name).collect()))
}

pub fn parse(text: &str, variables: &[&str]) -> Result<Formula, String> {
    SCOPE.with_borrow_mut(|scope| {
        Formula::parse(text, variables, &mut |name| {
            if let Some(parameter) = scope.get_mut(name) {
                parameter.is_used = true;
                return parameter.value.ok_or_else(|| {
                    format!("`{name}` has no value, as when parameters depend on each other in a circle")
                });
            }
            if let Some((_, place)) = VARIABLES.iter().find(|(variable, _)| *variable == name) {
                return Err(format!("`{name}` can only be used in {place}"));
            }
            constant(name).ok_or_else(|| unknown("parameter", name, scope.keys().map(String::as_str)))
        })
    })
}

/// Parameters may be formulas of one another, in any order.
fn define(document: &Document) -> Result<()> {
    let Some(table) = document.get("parameters").and_then(toml::Value::as_table) else { return Ok(()) };
    let fail = |name: &str, cause: &str| Err(document.error(&format!("parameters.{name}"), cause));
    if table.len() > MOST_PARAMETERS {
        return Err(document.error("parameters", format!("there may be up to {MOST_PARAMETERS}")));
    }
    let mut pending = Vec::new();
    for (name, value) in table {
        if !name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            || !name.chars().all(|c| c.is_alphanumeric() || c == '_')
        {
            return fail(
                name,
                &format!(
                    "`{}` cannot be used in a formula; a name holds letters, digits and `_`",
                    excerpt(name)
                ),
            );
        }
        if name == "pi" || VARIABLES.iter().any(|(variable, _)| variable == name) {
            return fail(name, "formulas keep the names t, x, y, z and pi for themselves");
        }
        match value.as_str() {
            Some(text) => pending.push((name, text)),
            None if as_number(value).is_some_and(f64::is_finite) => {}
            None => return fail(name, "must be a finite number, or a formula"),
        }
        SCOPE.with_borrow_mut(|scope| {
            scope.insert(name.clone(), Parameter { value: as_number(value), is_used: false })
        });
    }
    while !pending.is_empty() {
        let mut faults = Vec::new();
        let before = pending.len();
        pending.retain(|&(name, text)| {
            let value = parse(text, &[])
                .map(|formula| formula.evaluate(&[])[0])
                .map_err(|cause| faults.push((name, cause)))
                .ok();
            SCOPE.with_borrow_mut(|scope| scope[name].value = value);
            value.is_none()
        });
        // A mistake of its own is a better lead than a wait for another parameter.
        if let Some((name, cause)) = faults
            .iter()
            .min_by_key(|(_, cause)| cause.contains("has no value"))
            .filter(|_| pending.len() == before)
        {
            return fail(name, cause);
        }
    }
    Ok(())
}
