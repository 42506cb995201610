//! Loads, damping, regions, formulas, files of motion, releases and networks, against closed forms.

use crate::harness::*;

const RK4: &str = "[time]\nintegrator = 'rk4'\ndt = 0.001\nsteps = 500\n";

fn assert_follows(rows: &Table, column: &str, tolerance: f64, exact: impl Fn(f64) -> f64) {
    let exact: Vec<f64> = rows.numbers("time").into_iter().map(exact).collect();
    let difference = relative_difference(&rows.numbers(column), &exact);
    assert!(difference < tolerance, "{column} is off by {difference}");
}

#[test]
fn every_kind_of_damping_gives_the_same_oscillator_and_accounts_for_its_loss() {
    let omega = 99f64.sqrt();
    for damping in ["damping=4", "rayleigh.mass=2", "rayleigh.stiffness=0.02"] {
        let rows = history(
            &[SPRING, RK4].concat(),
            &[&format!("network.spring.{damping}"), "network.spring.velocity=[1, 0, 0]"],
        );
        assert_follows(&rows, "tip.ux", 1e-8, |time| (-time).exp() * (omega * time).sin() / omega);
        assert_near(rows.last("total") + rows.last("dissipated"), 1.0, 1e-9);
        assert_near(rows.last("max_strain"), rows.last("tip.ux").abs(), 1e-12);
    }
}

#[test]
fn a_free_body_gains_the_impulse_of_each_kind_of_load() {
    let end = "box = { min = [0.6, -1, -1], max = [0.6, 1, 1] }";
    let loads = [
        format!("{end}\nforce = [48, 0, 0]"),
        format!("{end}\ntraction = [1200, 0, 0]"),
        format!("{end}\npressure = -1200"),
        "nodes = [3, 40]\nforce = [48, 0, 0]".to_owned(),
        "acceleration = [2, 0, 0]".to_owned(),
    ];
    for load in loads {
        let experiment = format!("{}[load.pull]\nramp = '20*t'\n{load}", edited(BEAM, WALL, ""));
        let rows =
            history(&experiment, &["gravity=[0, 0, 0]", "time.integrator=newmark", "solid.beam.young=1e10"]);
        assert_follows(&rows, "px", 1e-5, |time| 480.0 * time * time);
        assert_near(rows.last("work"), rows.last("total"), 1e-4);
    }
}

#[test]
fn the_ledger_closes_with_pins_loads_and_damping_at_once() {
    for beam in &on_both_elements(BEAM) {
        let tables = "[load.top]\nbox = { min = [-1, 0.2, -1], max = [1, 0.2, 1] }\npressure = 2000\nramp = 'sin(20*t)'\n";
        let settings = [
            "time.dt=2e-4",
            "time.steps=300",
            "solid.beam.rayleigh={ mass = 5, stiffness = 2e-4 }",
            "pin.wall.move={ offset = [0, '0.01*sin(30*t)^2', 0] }",
        ];
        for (name, tolerance) in [
            ("rk4", 1e-6),
            ("sdirk3", 1e-4),
            ("verlet", 1e-3),
            ("newmark", 1e-4),
            ("tr-bdf2", 1e-4),
            ("bdf2", 2e-3),
        ] {
            let rows = history(
                &[beam.as_str(), tables].concat(),
                &[&settings[..], &[&format!("time.integrator={name}")]].concat(),
            );
            let error = (rows.last("total") - rows.last("work") + rows.last("dissipated"))
                / peak(&rows.numbers("kinetic"));
            assert!(error.abs() < tolerance && rows.last("dissipated") > 0.0, "{name}: {error}");
        }
    }
}

#[test]
fn a_formula_gives_a_pin_its_own_inertia() {
    let rows = history(
        &[SPRING, RK4].concat(),
        &["network.spring.stiffness=0", "pin.base.move={ offset = ['0.01*sin(10*t)', 0, 0] }"],
    );
    assert_follows(&rows, "base.fx", 1e-6, |time| -(10.0 * time).sin());
}

#[test]
fn a_pin_lets_go_of_a_static_start_within_a_step() {
    let finger = "[pin.finger]\nnodes = [1]\nmove = { offset = [0.1, 0, 0] }\nuntil = 0.1234\n";
    for (name, tolerance) in [("rk4", 1e-8), ("generalized-alpha", 1e-4), ("tr-bdf2", 1e-4), ("bdf2", 5e-4)] {
        let rows = history(
            &[SPRING, finger, RK4].concat(),
            &["time.start=static", &format!("time.integrator={name}")],
        );
        assert_follows(&rows, "tip.ux", tolerance, |time| 0.1 * (10.0 * (time - 0.1234).max(0.0)).cos());
        assert_follows(&rows, "finger.fx", 1e-12, |time| if time < 0.1234 { 20.0 } else { 0.0 });
    }
}

#[test]
fn a_later_pin_takes_over_the_reaction() {
    let rows = history(
        &[SPRING, "[pin.other]\nnodes = [0]\n", RK4].concat(),
        &["pin.base.until=0.25", "network.spring.velocity=[1, 0, 0]"],
    );
    assert_eq!((rows.numbers("other.fx")[100], rows.last("base.fx")), (0.0, 0.0));
    assert_near(rows.last("other.fx"), -20.0 * 5f64.sin(), 1e-8);
}

#[test]
fn a_static_start_stays_still() {
    for beam in &on_both_elements(BEAM) {
        let rows = history(beam, &["time.start=static", "time.integrator=newmark"]);
        assert!(peak(&rows.numbers("kinetic")) < 1e-12 * rows.last("elastic"));
        assert_near(rows.numbers("wall.fy")[0], 24.0 * 9.81, 1e-6);
    }
}

#[test]
fn files_and_formulas_are_saved_with_the_results() {
    let sandbox = Sandbox::new();
    let tables = "[parameters]\nk = '2*half'\nhalf = 100\n[load.pull]\nnodes = [1]\nforce = ['k/10', 0, 0]\n";
    let keyed = [
        "pin.base.move=[{ time = 0 }, { time = 0.2, offset = [0.1, 0, 0] }]",
        "load.pull.ramp=[{ time = 0.1, factor = 0 }, { time = 0.3, factor = 2 }]",
    ];
    sandbox
        .write("in/move.csv", "time,x,y,z\n0,0,0,0\n0.2,0.1,0,0\n")
        .write("history.csv", "\u{feff}Factor;Time\r\n0;0,1\r\n2;0,3\r\n");
    let experiment = [SPRING, tables, RK4].concat();
    sandbox.run(&experiment, &["pin.base.move=in/move.csv", "load.pull.ramp=history.csv"]).succeeds();
    sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "out/again"]).succeeds();
    assert_eq!(sandbox.table("history.csv"), history(&experiment, &keyed));
    assert_eq!(sandbox.table("history.csv"), sandbox.table("again/history.csv"));
    assert!(sandbox.read("out/experiment.toml").contains("\"k/10\""));
}

#[test]
fn regions_have_their_own_mass_and_inherit_the_rest() {
    for beam in &on_both_elements(BEAM) {
        let region = "[solid.beam.region.end]\nbox = { min = [0.36, -1, -1], max = [1, 1, 1] }\n";
        let [plain, split] = [beam.as_str(), &[beam.as_str(), region].concat()]
            .map(|experiment| history(experiment, &["solver.tolerance=1e-10"]));
        assert!(
            ["tip.uy", "tip.stress", "max_stress", "volume"]
                .iter()
                .all(|column| relative_difference(&split.numbers(column), &plain.numbers(column)) < 1e-8)
        );
        assert_near(
            history(&[beam.as_str(), region, "density = 3000"].concat(), &[]).last("mass"),
            24.0 * (0.6 + 3.0 * 0.4),
            1e-12,
        );
    }
}

#[test]
fn every_new_term_passes_the_derivative_check() {
    let sandbox = Sandbox::new();
    let tables = r#"[solid.beam.region.end]
sphere = { center = [0.6, 0.1, 0.1], radius = 0.2 }
material = "stvk"
[network.frame]
points = [[0, 1, 0], [1, 1, 0], [0, 2, 0.3]]
masses = 1
bonds = [[0, 1], [1, 2], [2, 0]]
stiffness = [1e3, 2e3, 3e3]
rayleigh = { mass = 1, stiffness = 0.01 }
[load.open]
box = { min = [0.1, 0.2, -1], max = [0.5, 0.2, 1] }
pressure = 1e4
[load.dead]
force = [1, 2, 3]
"#;
    let report = sandbox
        .write("case.toml", [BEAM, tables].concat())
        .stiffstep(&["check", "case.toml", "--json"])
        .succeeds()
        .json();
    let names: Vec<_> = report["terms"]
        .as_array()
        .unwrap()
        .iter()
        .step_by(3)
        .map(|term| term["name"].as_str().unwrap())
        .collect();
    assert_eq!(
        names,
        [
            "beam.elastic",
            "beam.end.elastic",
            "frame.elastic",
            "frame.damping",
            "frame.drag",
            "gravity",
            "open",
            "dead",
            "assembled"
        ]
    );
}
