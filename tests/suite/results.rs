//! The results folder.

use crate::harness::*;

#[test]
fn a_run_writes_what_the_manual_lists() {
    let sandbox = Sandbox::new();
    sandbox.run(&edited(BEAM, "steps = 10", "duration = 0.025"), &["title=<b>&"]).succeeds();
    let rows = sandbox.table("history.csv");
    assert_eq!(
        rows.columns.join(" "),
        "step time dt iterations kinetic elastic potential total work dissipated mass cx cy cz px py pz lx ly lz \
         tip.ux tip.uy tip.uz tip.vx tip.vy tip.vz tip.stress wall.fx wall.fy wall.fz wall.mx wall.my wall.mz \
         inverted max_stress volume tip.sxx tip.syy tip.szz tip.sxy tip.syz tip.sxz"
    );
    assert_eq!(rows.numbers("time"), [0.0, 0.01, 0.02, 0.025]);
    let summary = sandbox.summary();
    for (key, value) in [
        ("format", 1),
        ("nodes", 96),
        ("elements", 270),
        ("boundary_triangles", 156),
        ("steps", 3),
        ("resumed_from", 0),
    ] {
        assert_eq!(summary[key], value, "{key}");
    }
    assert_eq!(
        summary["counts"]["newton_iterations"].as_f64(),
        Some(rows.numbers("iterations").iter().sum())
    );
    for plot in ["energy", "probes"] {
        assert!(std::fs::read(sandbox.path(&format!("out/{plot}.png"))).unwrap().starts_with(b"\x89PNG"));
        assert!(sandbox.read(&format!("out/{plot}.svg")).contains("time (s)"));
    }
    for page in ["out/report.html", "out/energy.svg"] {
        assert!(sandbox.read(page).contains("&lt;b&gt;&amp;") && !sandbox.read(page).contains("<b>"));
    }
}

#[test]
fn the_saved_experiment_gives_the_same_numbers_anywhere() {
    let sandbox = Sandbox::new();
    sandbox
        .with_settings(
            &["demo", "twist", "--out", "first"],
            &["time.steps=4", "solid.beam.young=3.3e6", "solid.beam.scale=[1,0.7,0.9]"],
        )
        .succeeds();
    sandbox.stiffstep(&["run", "first/experiment.toml", "--out", "second"]).succeeds();
    for file in ["history.csv", "experiment.toml", "energy.svg"] {
        assert_eq!(sandbox.read(&format!("first/{file}")), sandbox.read(&format!("second/{file}")));
    }
    assert!(sandbox.read("first/experiment.toml").contains("max_iterations = 500"));
}

#[test]
fn a_diverged_run_keeps_its_history_and_says_what_to_try() {
    let sandbox = Sandbox::new();
    let output = sandbox.run(BEAM, &["time.integrator=verlet", "time.dt={critical=1.2}", "time.steps=1000"]);
    let rows = sandbox.table("history.csv");
    output.fails(
        1,
        &[
            "diverged at step",
            "Try a step below the predicted limit",
            &format!("holds steps 0 to {}", rows.last("step")),
        ],
    );
    assert!(rows.rows.len() > 2 && rows.numbers("total").iter().all(|total| total.is_finite()));
    assert!(sandbox.summary()["status"] == "diverged" && sandbox.path("out/report.html").exists());
}

#[test]
fn a_rerun_replaces_its_own_files_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.write("out/notes.txt", "mine").run(BEAM, &[]).succeeds();
    sandbox.stiffstep(&["check", "case.toml", "--out", "out"]).succeeds();
    assert!(sandbox.path("out/history.csv").exists());
    sandbox.write("out/probes.svg", "edited").run(BEAM, &["probe={}"]).succeeds();
    assert_eq!([sandbox.read("out/notes.txt"), sandbox.read("out/probes.svg")], ["mine", "edited"]);
    assert!(!sandbox.path("out/probes.png").exists() && sandbox.path("out/check.csv").exists());
}

#[test]
fn a_foreign_or_edited_file_stops_the_run_before_anything_changes() {
    let sandbox = Sandbox::new();
    sandbox.write("out/history.csv", "mine").run(BEAM, &[]).fails(2, &["history.csv", "will not overwrite"]);
    assert_eq!(
        (sandbox.read("out/history.csv").as_str(), std::fs::read_dir(sandbox.path("out")).unwrap().count()),
        ("mine", 1)
    );

    let sandbox = Sandbox::new();
    sandbox.run(BEAM, &[]).succeeds();
    let before = sandbox.read("out/history.csv");
    sandbox.run(BEAM, &["time.dt=0"]).fails(2, &["time.dt"]);
    sandbox
        .write("out/experiment.toml", BEAM)
        .run(BEAM, &["time.steps=1"])
        .fails(2, &["experiment.toml", "edited"]);
    assert_eq!(
        [sandbox.read("out/history.csv"), sandbox.read("out/experiment.toml")],
        [before, BEAM.to_owned()]
    );
}

#[test]
fn results_may_go_beside_the_experiment_and_its_mesh() {
    let sandbox = Sandbox::new();
    sandbox
        .write("m.mesh", TET)
        .write("case.toml", edited(BEAM, BOX, "mesh = \"m.mesh\""))
        .write("other.toml", BEAM);
    for experiment in ["case.toml", "case.toml", "other.toml"] {
        sandbox.stiffstep(&["run", experiment, "--out", "."]).succeeds();
    }
    assert_eq!(sandbox.read("m.mesh"), TET);
}

#[test]
fn a_killed_run_keeps_its_rows_and_its_folder_stays_guarded() {
    let sandbox = Sandbox::new();
    let endless = ["run", "case.toml", "--out", "out", "--set", "time.steps=1e9"];
    let mut run = sandbox.write("case.toml", BEAM).command(&endless).spawn().unwrap();
    while !std::fs::read_to_string(sandbox.path("out/.stiffstep-files"))
        .is_ok_and(|files| files.contains("history.csv"))
    {
        assert!(run.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    let second = sandbox.run(BEAM, &[]);
    run.kill().and_then(|()| run.wait()).unwrap();
    second.fails(2, &["another run is writing"]);
    assert!(sandbox.read("out/history.csv").lines().nth(1).unwrap().starts_with("0,0,0,0,"));
    sandbox.write("out/history.csv", "mine").run(BEAM, &[]).fails(2, &["will not overwrite"]);
}
