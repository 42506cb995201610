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

/// Whether an experiment may warn of a `mesh_error` above 10%: it keeps a paper's linear elements, or is coarse to be quick.
fn is_coarse_on_purpose(name: &str, text: &str) -> bool {
    text.contains("element = \"linear\"")
        || ["bent-bars", "pile", "rollers", "shatter", "twisted-mat", "mangle", "compactor"].contains(&name)
}

/// A phrase of the warning that an experiment gets for the fault of a method which it is there to show.
fn fault_on_show(name: &str) -> Option<&'static str> {
    match name {
        "side-by-side" => Some("stability limit"),
        "thread-at-rest" | "pbd-stiffness" => Some("only score the residual"),
        "materials" | "warped" => Some("too far for `linear`"),
        "spun-spring" => Some("newmark rings"),
        "long-run" => Some("forward-euler"),
        _ => None,
    }
}

#[test]
fn every_experiment_in_the_folder_is_bundled() {
    let files = std::fs::read_dir(project("experiments")).unwrap().map(|file| file.unwrap().path());
    let mut stems: Vec<String> = files
        .filter(|path| path.is_file())
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    let mut names = names();
    stems.sort();
    names.sort();
    assert_eq!(stems, names);
}

#[test]
fn each_runs_as_a_demo() {
    for name in names() {
        let sandbox = Sandbox::new();
        let text = std::fs::read_to_string(project(&format!("experiments/{name}.toml"))).unwrap();
        let shortened = match name.as_str() {
            "scramble" => Some("output.every=40"),
            "stability" | "refinement" | "plastic-stability" => Some("study.min_steps=30"),
            "contact-stability" | "shell-stability" => Some("study.min_steps=10"),
            "pile" | "braid" => Some("time.steps=12"),
            "shatter" | "drape-barrier" | "twisted-mat" | "mangle" | "compactor" => Some("time.steps=5"),
            "shell-drape" => Some("time.steps=3"),
            "jansen-random" => Some("study.samples=50"),
            "cloth-solvers" => Some("solver.max_iterations=100"),
            "convergence" => Some("study.dt=[2e-3, 5e-4]"),
            "precision-beam" | "precision-spin" | "precision-impact" => {
                Some("study={kind='convergence', integrators=['bathe'], dt=[4e-4]}")
            }
            "tolerances" => Some("study.integrators=['tr-bdf2']"),
            "long-run" => Some("time.duration=2"),
            "side-by-side" => Some("time.steps=16"),
            "advise" => Some("study.error=0.3"),
            "overtake" => Some("study.vary.values=[1e5, 1e8]"),
            "response" => Some("study.vary.1.values=[4, 8]"),
            _ => (!text.contains("[study]") && text.contains("steps =")).then_some("time.steps=30"),
        };
        let brief = ["study.directions=1", "study.steps=2", "study.epochs=2", "study.poisson=[0.3]"];
        let settings = if name.starts_with("train-") { &brief } else { shortened.as_slice() };
        let output = sandbox.with_settings(&["demo", &name, "--out", "out"], settings);
        let stderr = output.succeeds().stderr;
        let shown = fault_on_show(&name);
        assert!(shown.is_none_or(|shown| stderr.contains(shown)), "{name}: {stderr}");
        let warnings = stderr
            .lines()
            .filter(|line| shown.is_none_or(|shown| !line.contains(shown)))
            .filter(|line| !is_coarse_on_purpose(&name, &text) || !line.contains("mesh_error"))
            .collect::<String>();
        assert_eq!(
            (warnings.as_str(), sandbox.summary()["status"].as_str()),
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
        let shortened = name.starts_with("fit-").then_some("time.steps=8");
        let report = sandbox
            .with_settings(&["check", &format!("{name}.toml"), "--json"], shortened.as_slice())
            .succeeds()
            .json();
        assert!(report["passed"] == true && report["terms"].as_array().unwrap().len() >= 8, "{name}");
        assert!(sandbox.path(&format!("out/{name}/check.png")).exists());
    }
}
