//! Every bundled experiment runs from an empty folder without a warning, and passes the derivative check.

use crate::harness::*;

fn names() -> Vec<String> {
    let list = Sandbox::new().stiffstep(&["list", "--json"]).succeeds().json();
    list["experiments"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_experiment_in_the_folder_is_bundled() {
    let files = std::fs::read_dir(project("experiments")).unwrap();
    let mut stems: Vec<String> =
        files.map(|file| file.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned()).collect();
    let mut names = names();
    stems.sort();
    names.sort();
    assert_eq!(stems, names);
}

#[test]
fn each_runs_as_a_demo() {
    for name in names() {
        let sandbox = Sandbox::new();
        let is_study = std::fs::read_to_string(project(&format!("experiments/{name}.toml")))
            .unwrap()
            .contains("[study]");
        let output = sandbox.with_settings(
            &["demo", &name, "--out", "out"],
            &[if is_study { "study.min_steps=30" } else { "time.steps=30" }],
        );
        assert_eq!(
            (output.succeeds().stderr.as_str(), sandbox.summary()["status"].as_str()),
            ("", Some("completed")),
            "{name}"
        );
    }
}

#[test]
fn each_can_be_copied_and_checked() {
    for name in names() {
        let sandbox = Sandbox::new();
        sandbox.stiffstep(&["init", &name]).succeeds();
        let report = sandbox.stiffstep(&["check", &format!("{name}.toml"), "--json"]).succeeds().json();
        assert!(report["passed"] == true && report["terms"].as_array().unwrap().len() >= 9, "{name}");
        assert!(sandbox.path(&format!("out/{name}/check.png")).exists());
    }
}
