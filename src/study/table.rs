//! Reading `[study]` as the study that its `kind` names, and the schema of that table.

use super::{KINDS, Kind, Study};
use crate::config::{Demands, Spec, StudyTable};
use crate::error::{Result, unknown};
use crate::input::{self, Document, Flaw, merged_schema};
use schemars::SchemaGenerator;
use serde_json::json;
use std::sync::Arc;
use toml::{Table, Value};

/// An experiment, and its study if it has one.
pub fn read(document: &Document) -> Result<(Spec, Option<Arc<dyn Study>>)> {
    // A study of the wrong sort of experiment is a more useful error than the keys that it lacks, so that one waits.
    let mut found: Option<Result<Arc<dyn Study>>> = None;
    let spec = Spec::read_with(document, &mut |table| {
        let kind = kind_of(&table.0, document)?;
        let study = match (kind.read)(&Value::Table(table.0.clone())) {
            Ok(study) => check_keys(kind, &table.0, document).map(|()| study),
            Err(error) if error.key.is_empty() && matches!(error.flaw, Flaw::MissingKey(_)) => {
                check_keys(kind, &table.0, document).and(Err(document.misread("study", &error)))
            }
            Err(error) => return Err(document.misread("study", &error)),
        };
        let mut demands = Demands::default();
        if let Ok(study) = &study {
            *table = StudyTable::new(kind.name, &**study);
            demands = study.demands();
        }
        found = Some(study);
        Ok(Demands { scope: kind.scope, ..demands })
    })?;
    let study = found.transpose()?;
    if let Some(study) = &study {
        study.validate(document)?;
    }
    Ok((spec, study))
}

/// As [`read`], for a caller that needs only the scene.
pub fn read_spec(document: &Document) -> Result<Spec> {
    Ok(read(document)?.0)
}

/// The study of this `kind` with none of its keys, none of which may be required.
pub(super) fn without_keys(kind: &Kind) -> (StudyTable, Arc<dyn Study>) {
    let study = (kind.read)(&Value::Table(Table::new())).expect("no key is required");
    (StudyTable::new(kind.name, &*study), study)
}

/// The kind that `table` names. It also refuses a key that no study has.
fn kind_of(table: &Table, document: &Document) -> Result<&'static Kind> {
    let names = || KINDS.iter().map(|kind| kind.name);
    let mut kind = None;
    if let Some(value) = table.get("kind") {
        let name: String = input::read(value, &[]).map_err(|error| document.misread("study.kind", &error))?;
        let named = KINDS.iter().find(|kind| kind.name == name);
        kind = Some(named.ok_or_else(|| document.error("study.kind", unknown("choice", &name, names())))?);
    }
    let is_of_a_study = |key: &String| {
        let has = |kind: &Kind| kind.fields().all.contains(key);
        key == "kind" || kind.is_some_and(has) || KINDS.iter().any(has)
    };
    if let Some(stray) = table.keys().find(|key| !is_of_a_study(key)) {
        let own = kind.map_or(vec!["kind".to_owned()], |kind| kind.accepted_keys(table).all);
        let cause = unknown("key", stray, own.iter().map(String::as_str));
        return Err(document.error(&format!("study.{stray}"), cause));
    }
    kind.ok_or_else(|| document.error("study", "missing key `kind`"))
}

/// Refuses the key of another study, and the lack of a required key.
fn check_keys(kind: &Kind, table: &Table, document: &Document) -> Result<()> {
    let (name, accepted) = (kind.name, kind.accepted_keys(table));
    if let Some(stray) = table.keys().find(|key| *key != "kind" && !accepted.all.contains(key)) {
        let cause = format!("this {name} study has no use for it; its keys are {}", accepted.all.join(", "));
        return Err(document.error(&format!("study.{stray}"), cause));
    }
    match accepted.all.iter().find(|key| accepted.required.contains(key) && !table.contains_key(*key)) {
        Some(missing) => {
            Err(document.error("study", format!("missing key `{missing}`, which the {name} study needs")))
        }
        None => Ok(()),
    }
}

/// The JSON schema of an experiment.
pub fn schema() -> serde_json::Value {
    let mut generator = SchemaGenerator::default();
    let keys = KINDS.iter().map(|kind| (kind.name, (kind.schema)(&mut generator))).collect();
    let mut table = merged_schema(
        "What is done with the experiment, in place of one run. Each kind takes only its own keys.",
        json!({ "kind": { "$ref": "#/$defs/StudyKind" } }),
        keys,
    );
    table["required"] = json!(["kind"]);
    let choice =
        |kind: &Kind| json!({ "description": kind.description, "type": "string", "const": kind.name });
    let mut schema = generator.into_root_schema_for::<Spec>().to_value();
    schema["$defs"]["StudyTable"] = table;
    schema["$defs"]["StudyKind"] = json!({ "oneOf": KINDS.iter().map(choice).collect::<Vec<_>>() });
    schema
}
