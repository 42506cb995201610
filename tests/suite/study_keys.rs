//! Each study reads its own keys.

use crate::harness::*;
use serde_json::Value;

fn run_study(sandbox: &Sandbox, keys: &str) -> Output {
    sandbox.run(&beam_with(&format!("[parameters]\nn = 3\nidle = 1\n[study]\n{keys}")), &[])
}

#[test]
fn a_study_takes_only_its_own_keys() {
    for (keys, message) in [
        ("kind = 'modes'\nsteps = 2", "study.steps: this modes study has no use for it; its keys are count"),
        ("kind = 'stability'\ncount = 2", "its keys are dt, integrators, vary, min_steps, max_gain"),
        ("kind = 'sweep'\nof = 'modes'\nsteps = 2", "its keys are vary, cross, of, count"),
        ("kind = 'sweep'\nof = 'statik'\nsteps = 2", "did you mean `static`?"),
        ("kind = 'modes'\nreplica = 2", "study.replica: unknown key `replica`; the choices are count\n"),
        ("kind = 'ensemble'\nreplica = 2", "study.replica: unknown key `replica`; did you mean `replicas`?"),
        ("kind = 'sweep'\nof = 'modes'\nzzz = 2", "the choices are vary, cross, of, count\n"),
        ("kimd = 'modes'", "did you mean `kind`?"),
        ("kind = 'fit'", "missing key `parameters`, which the fit study needs"),
        ("kind = 'mode'", "study.kind: unknown choice `mode`; did you mean `modes`?"),
        ("count = 2", "study: missing key `kind`"),
        ("kind = 'design'", "this study needs a [linkage.NAME]"),
    ] {
        run_study(&Sandbox::new(), keys).fails(2, &[message]);
    }
}

#[test]
fn a_formula_in_a_key_uses_its_parameters() {
    let sandbox = Sandbox::new();
    run_study(&sandbox, "kind = 'modes'\ncount = '2*n'").succeeds();
    assert_eq!(sandbox.table("modes.csv").numbers("mode").len(), 6);
    let warnings = sandbox.summary()["warnings"].to_string();
    assert!(warnings.contains("parameters.idle") && !warnings.contains("parameters.n"), "{warnings}");
}

#[test]
fn every_kind_is_in_the_schema_once_and_describes_its_keys() {
    let printed = Sandbox::new().command(&["schema"]).output().unwrap().stdout;
    let schema: Value = serde_json::from_slice(&printed).unwrap();
    let choices = schema["$defs"]["StudyKind"]["oneOf"].as_array().unwrap();
    let kinds: Vec<&str> = choices.iter().map(|choice| choice["const"].as_str().unwrap()).collect();
    assert!(
        kinds.len() >= 14 && kinds.iter().enumerate().all(|(index, kind)| !kinds[..index].contains(kind))
    );
    let keys = schema["$defs"]["StudyTable"]["properties"].as_object().unwrap();
    let describes =
        |key: &Value, kind: &str| key["description"].as_str().is_some_and(|text| text.contains(kind));
    for (name, key) in keys.iter().filter(|(name, _)| *name != "kind") {
        assert!(kinds.iter().any(|kind| describes(key, kind)), "{name}");
    }
    for kind in kinds {
        assert!(keys.values().any(|key| describes(key, kind)), "{kind}");
    }
}
