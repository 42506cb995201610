//! Reading `[study]` as the study that its `kind` names, and the schema of that table.

use super::{KINDS, Kind, Study};
use crate::config::{Demands, Spec, StudyTable};
use crate::error::{Error, Result, unknown};
use crate::input::{self, Document, Flaw, merged_schema};
use indexmap::IndexSet;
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
    let own = kind.map(|kind| kind.fields().all).unwrap_or_default();
    for key in table.keys().filter(|key| *key != "kind" && !own.contains(key)) {
        if let Some(error) = unknown_key(key, document) {
            return Err(error);
        }
    }
    kind.ok_or_else(|| document.error("study", "missing key `kind`"))
}

fn unknown_key(key: &str, document: &Document) -> Option<Error> {
    let mut known = IndexSet::from(["kind".to_owned()]);
    known.extend(KINDS.iter().flat_map(|kind| kind.fields().all));
    let cause = || unknown("key", key, known.iter().map(String::as_str));
    (!known.contains(key)).then(|| document.error(&format!("study.{key}"), cause()))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Scope;
    use std::path::Path;

    fn read_study(keys: &str) -> Result<(Spec, Option<Arc<dyn Study>>)> {
        let text = format!("[parameters]\nn = 3\nidle = 1\n[solid.block]\n{BLOCK}\n[study]\n{keys}");
        read(&Document::parse(Path::new("a.toml"), &text)?)
    }

    const BLOCK: &str = "mesh = \"block.mesh\"\nyoung = 1e6\npoisson = 0.3\ndensity = 1000";

    fn refusal(keys: &str) -> String {
        read_study(keys).err().expect("it is refused").to_string()
    }

    #[test]
    fn a_study_takes_only_its_own_keys() {
        for (keys, message) in [
            (
                "kind = 'modes'\nsteps = 2",
                "study.steps: this modes study has no use for it; its keys are count",
            ),
            ("kind = 'stability'\ncount = 2", "its keys are dt, integrators, vary, min_steps, max_gain"),
            ("kind = 'sweep'\nof = 'modes'\nsteps = 2", "its keys are vary, cross, of, count"),
            ("kind = 'sweep'\nof = 'statik'\nsteps = 2", "did you mean `static`?"),
            ("kind = 'modes'\nreplica = 2", "study.replica: unknown key `replica`; did you mean `replicas`?"),
            ("kind = 'fit'", "missing key `parameters`, which the fit study needs"),
            ("kind = 'mode'", "study.kind: unknown choice `mode`; did you mean `modes`?"),
            ("count = 2", "study: missing key `kind`"),
            ("kind = 'design'", "this study needs a [linkage.NAME]"),
        ] {
            assert!(refusal(keys).contains(message), "{}", refusal(keys));
        }
    }

    #[test]
    fn a_formula_in_a_key_uses_its_parameters() {
        let (spec, _) = read_study("kind = 'modes'\ncount = '2*n'").unwrap();
        assert_eq!(spec.study.unwrap().0["count"].as_integer(), Some(6));
        assert_eq!(spec.unused_parameters, ["idle"]);
    }

    #[test]
    fn the_demands_reach_the_spec() {
        let (spec, _) =
            read_study("kind = 'sweep'\nof = 'static'\nvary = { key = 'gravity.1', values = [1] }").unwrap();
        assert!(spec.demands.is_static && spec.demands.varies("gravity.1"));
        assert_eq!(spec.demands.scope, Scope::Bodies);
    }

    #[test]
    fn every_kind_is_in_the_schema_with_all_its_keys() {
        let schema = schema();
        for (index, kind) in KINDS.iter().enumerate() {
            assert_eq!(schema["$defs"]["StudyKind"]["oneOf"][index]["const"], kind.name);
            assert!(KINDS[..index].iter().all(|other| other.name != kind.name));
            for key in kind.accepted_keys(&Table::new()).all {
                let description = &schema["$defs"]["StudyTable"]["properties"][&key]["description"];
                assert!(description.as_str().is_some_and(|text| text.contains(kind.name)), "{key}");
            }
        }
    }
}
