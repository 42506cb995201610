//! From `study.parameters` to the parameters of a fit.

use crate::analysis::fit::{FitParameter, ParameterScale};
use crate::bodies::{BodyKind, KeyDomain, KeyInfo};
use crate::config::Spec;
use crate::error::{Result, excerpt, unknown};
use crate::format::counted;
use crate::input::{Document, as_number, lookup};
use crate::study::{Job, read_spec};
use toml::Value;

/// The tables whose keys can be fitted, besides those of the bodies.
const OTHER_TABLES: [&str; 3] = ["load", "gravity", "parameters"];
const MOST_PARAMETERS: usize = 2000;

/// One for each number that the dotted `keys` name.
pub fn read(job: &Job, keys: &[String]) -> Result<Vec<FitParameter>> {
    let filled = Value::try_from(&job.spec).expect("it was read from TOML");
    let tables: Vec<&str> = BodyKind::names().chain(OTHER_TABLES).collect();
    let mut parameters: Vec<FitParameter> = Vec::new();
    for (index, key) in keys.iter().enumerate() {
        let place = format!("study.parameters.{index}");
        let fail = |cause: String| job.document.error(&place, cause);
        if !tables.contains(&key.split('.').next().unwrap_or_default()) {
            return Err(fail(format!(
                "`{}` has no gradient; write a whole key, such as `solid.NAME.young`, which starts with one of {}",
                excerpt(key),
                tables.join(", ")
            )));
        }
        let numbers: Vec<(String, &Value)> =
            match lookup(&filled, key).ok_or_else(|| fail(absent(&filled, key)))? {
                Value::Array(items) => {
                    items.iter().enumerate().map(|(item, value)| (format!("{key}.{item}"), value)).collect()
                }
                value => vec![(key.clone(), value)],
            };
        for (key, value) in numbers {
            let initial = as_number(value).ok_or_else(|| fail(format!("`{key}` is not a number; name one within it, or one of [parameters] that its formula uses")))?;
            if parameters.iter().any(|other| other.key == key) {
                return Err(fail(format!("`{key}` is listed twice")));
            } else if parameters.len() == MOST_PARAMETERS {
                return Err(fail(format!("a fit may have up to {MOST_PARAMETERS} parameters")));
            }
            let scale = scale(&job.document, &key, initial);
            if scale == ParameterScale::Log && initial <= 0.0 {
                return Err(fail(format!(
                    "`{key}` is fitted on a log scale, so give it a first guess above zero"
                )));
            }
            parameters.push(FitParameter { key, initial, scale });
        }
    }
    if parameters.is_empty() {
        return Err(job.document.error("study.parameters", "the list is empty"));
    }
    Ok(parameters)
}

/// Why the experiment has no `key`.
fn absent(filled: &Value, key: &str) -> String {
    let splits = key
        .rmatch_indices('.')
        .map(|(dot, _)| (&key[..dot], key[dot + 1..].split('.').next().unwrap_or_default()));
    match splits.into_iter().find_map(|(outer, name)| Some((outer, name, lookup(filled, outer)?))) {
        Some((outer, name, Value::Table(table))) => format!(
            "`{}` has no first guess: in {outer}, {}",
            excerpt(key),
            unknown("key", name, table.keys().map(String::as_str))
        ),
        Some((outer, _, Value::Array(items))) => {
            format!("`{outer}` has {}, numbered from 0", counted(items.len(), "item"))
        }
        Some((outer, ..)) => format!("`{outer}` is one value; to fit its items apart, write it as a list"),
        None => format!("the experiment has no `{}`", excerpt(key)),
    }
}

/// Unless its body says otherwise, a key is on a log scale if the experiment refuses it a negative value.
fn scale(document: &Document, key: &str, initial: f64) -> ParameterScale {
    let accepts = |value: f64| {
        let mut document = document.clone();
        Spec::set(&mut document, key, value.into(), String::new()).is_ok() && read_spec(&document).is_ok()
    };
    match KeyInfo::of(key).map(|info| info.domain) {
        Some(KeyDomain::PoissonsRatio) => ParameterScale::Poisson,
        Some(KeyDomain::Positive) => ParameterScale::Log,
        _ if accepts(if initial == 0.0 { -1e-3 } else { -initial.abs() }) || initial < 0.0 => {
            ParameterScale::Linear
        }
        _ => ParameterScale::Log,
    }
}

/// The document with these `values` of the `parameters`.
pub fn with_values(document: &Document, parameters: &[FitParameter], values: &[f64]) -> Result<Document> {
    let mut changed = document.clone();
    let origin = document.place("study.parameters");
    for (parameter, &value) in parameters.iter().zip(values) {
        Spec::set(&mut changed, &parameter.key, value.into(), origin.clone())?;
    }
    Ok(changed)
}
