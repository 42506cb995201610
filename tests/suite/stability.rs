//! The stability study.

use crate::harness::*;

fn study(keys: &str) -> String {
    let scene = edited(&BEAM[..BEAM.find("[time]").unwrap()], "[5, 3, 3]", "[3, 1, 1]");
    format!("{scene}[study]\nkind = \"stability\"\n{keys}\n")
}

fn run(keys: &str, settings: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(&study(keys), settings).succeeds();
    sandbox
}

#[test]
fn rows_follow_the_order_given_and_show_what_damping_costs() {
    let sandbox = run("integrators = ['backward-euler', 'verlet']\ndt = [0.1, 1e-5, 1e-3]", &[]);
    let map = sandbox.table("stability.csv");
    assert_eq!(map.columns[..4], ["integrator", "value", "dt", "outcome"]);
    assert_eq!(map.numbers("dt"), [0.1, 1e-5, 1e-3, 0.1, 1e-5, 1e-3]);
    assert_eq!(map.text("outcome"), ["stable", "stable", "stable", "unstable", "stable", "stable"]);
    let retained = map.filter("outcome", |outcome| outcome == "stable").numbers("energy_retained");
    assert!(retained[0] < 0.01 && retained[1] > 0.99 && (retained[4] - 1.0).abs() < 0.01, "{retained:?}");
    assert!(map.numbers("steps")[3] < 20.0, "an unstable trial stops early");
    let limits = sandbox.table("limits.csv");
    assert_eq!((limits.text("critical_dt")[0], limits.text("predicted_dt")[0]), ("inf", ""));
}

#[test]
fn limits_match_theory_with_viscosity_without_loads_and_below_the_grid() {
    let keys = "integrators = ['symplectic-euler', 'verlet', 'rk4']\ndt = [0.1, 1]";
    let viscous =
        ["solid.beam.material=linear", "solid.beam.poisson=0.25", "solid.beam.viscosity={phi=800,psi=800}"];
    let spinning = ["pin={}", "solid.beam.spin=[0,0.1,0]"];
    for settings in [&viscous[..], &["gravity=[0,0,0]"], &spinning] {
        let limits = run(keys, settings).table("limits.csv");
        for (measured, predicted) in
            limits.numbers("critical_dt").into_iter().zip(limits.numbers("predicted_dt"))
        {
            assert_near(measured, predicted, 0.02);
        }
    }
}

#[test]
fn forward_eulers_limit_shrinks_as_the_horizon_grows() {
    let limits = |settings| run("integrators = ['forward-euler']\ndt = [1e-3]", settings).table("limits.csv");
    let (short, long) = (limits(&[]), limits(&["study.min_steps=16000"]));
    assert_eq!(short.text("predicted_dt"), [""]);
    assert_near(short.last("critical_dt") / long.last("critical_dt"), 4.0, 0.1);
}

#[test]
fn a_huge_step_does_not_loosen_the_rule() {
    let limp = [
        "solid.beam.material=stvk",
        "solid.beam.young=5e3",
        "solid.beam.box.cells=[5,3,3]",
        "study.min_steps=20",
    ];
    assert_eq!(
        run("integrators = ['linearized-euler']\ndt = [10]", &limp).table("stability.csv").text("outcome"),
        ["unstable"]
    );
}

#[test]
fn a_failed_solve_is_an_outcome_of_its_own() {
    let sandbox =
        run("integrators = ['backward-euler']\ndt = [1]", &["solver.max_iterations=2", "study.min_steps=10"]);
    assert_eq!(sandbox.table("stability.csv").text("outcome"), ["not-converged"]);
    assert_eq!(sandbox.table("limits.csv").text("limited_by"), ["not-converged"]);
    assert!(
        sandbox.summary()["findings"].to_string().contains("not-converged")
            && sandbox.read("out/limits.svg").contains("limited by a solve")
    );
}

#[test]
fn a_study_over_mesh_files_reruns_from_its_results_on_any_threads() {
    let sandbox = Sandbox::new();
    let keys = "integrators = ['verlet']\ndt = [1e-3, 1]\nvary = { key = 'solid.beam.mesh', values = ['a/m.mesh', 'b/m.mesh'] }";
    let experiment = edited(&study(keys), &edited(BOX, "[5, 3, 3]", "[3, 1, 1]"), "mesh = 'a/m.mesh'");
    sandbox
        .write("a/m.mesh", TET)
        .write("b/m.mesh", TET.replace(" 1 0 0", " 0.5 0 0"))
        .run(&experiment, &[])
        .succeeds();
    let limits = sandbox.table("limits.csv");
    assert_eq!(
        (limits.text("value"), limits.numbers("min_edge")),
        (vec!["a/m.mesh", "b/m.mesh"], vec![1.0, 0.5])
    );
    std::fs::rename(sandbox.path("out"), sandbox.path("moved")).unwrap();
    sandbox.stiffstep(&["run", "moved/experiment.toml", "--out", "out", "--threads", "1"]).succeeds();
    assert_eq!(sandbox.table("limits.csv").text("critical_dt"), limits.text("critical_dt"));
}

#[test]
fn a_bad_study_is_refused_before_anything_runs() {
    let cases = [
        ("dt = []", "1 to 1000 values"),
        ("dt = [0.1, -1]", "must be positive"),
        ("dt = { from = 0, to = 1, count = 3 }", "log scale"),
        ("dt = [1]\nintegrators = ['verlett']", "did you mean `verlet`"),
        ("dt = [1]\nintegrators = []", "empty"),
        ("dt = [1]\nvary = { key = 'solid.beam.yong', values = [1] }", "did you mean `young`"),
        ("dt = [1]\nvary = { key = 'solid.bean.young', values = [1] }", "did you mean `beam`"),
        ("dt = [1]\nvary = { key = 'solid.beam.poisson', values = [0.3, 0.5] }", "below 0.5"),
        ("dt = [1]\nvary = { key = 'time.dt', values = [1] }", "cannot be varied"),
    ];
    for (keys, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.run(&study(keys), &[]).fails(2, &["case.toml, line 1", cause]);
        assert!(!sandbox.path("out").exists());
    }
}
