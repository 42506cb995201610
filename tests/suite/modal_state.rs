//! The state that modes are about.

use crate::harness::*;
use std::f64::consts::PI;

/// A steel cantilever, which a force along it stiffens or buckles.
const COLUMN: &str = r#"gravity = [0, 0, 0]
[solid.column]
box = { size = [1, 0.02, 0.01], cells = [12, 1, 1] }
material = "linear"
young = 2e11
poisson = 0
density = 7850
[pin.root]
box = { min = [0, -1, -1], max = [0, 1, 1] }
[load.end]
box = { min = [1, -1, -1], max = [1, 1, 1] }
force = [2000, 0, 0]
[time]
start = "static"
[study]
kind = "modes"
count = 1
"#;

const BENDING_STIFFNESS: f64 = 2e11 * 0.02 * 1e-6 / 12.0;
const EULER_LOAD: f64 = PI * PI * BENDING_STIFFNESS / 4.0;

fn omega(experiment: &str, settings: &[&str]) -> f64 {
    table(experiment, settings, "modes.csv").last("omega")
}

/// The lowest root of the frequency equation of EI w⁗ − T w″ = m ω² w, for a cantilever of unit length.
fn exact_omega(tension: f64) -> f64 {
    let determinant = |omega: f64| {
        let (load, inertia) =
            (tension / BENDING_STIFFNESS, 7850.0 * 2e-4 * omega * omega / BENDING_STIFFNESS);
        let [a, b] = [load, -load].map(|load| (0.5 * load + (0.25 * load * load + inertia).sqrt()).sqrt());
        2.0 * inertia + (2.0 * inertia + load * load) * a.cosh() * b.cos() + load * a * b * a.sinh() * b.sin()
    };
    (100..).map(|count| 0.01 * f64::from(count)).find(|&omega| determinant(omega) < 0.0).unwrap()
}

#[test]
fn a_linear_solid_is_stiffened_and_softened_as_a_beam_is() {
    for force in [2000.0, -0.5 * EULER_LOAD] {
        assert_near(omega(COLUMN, &[&format!("load.end.force.0={force}")]), exact_omega(force), 0.005);
    }
    let [warped, corotated] =
        ["warped", "corotated"].map(|name| omega(COLUMN, &[&format!("solid.column.material={name}")]));
    assert_near(warped, corotated, 1e-3);
    let sandbox = Sandbox::new();
    let checked = sandbox
        .write("case.toml", COLUMN)
        .with_settings(&["check", "case.toml"], &["solid.column.box.cells.0=2"]);
    assert!(checked.succeeds().stdout.contains("column.prestress"));
}

#[test]
fn past_the_load_of_euler_the_state_is_said_to_be_unstable() {
    for (factor, is_stable) in [(0.98, true), (1.02, false)] {
        let sandbox = Sandbox::new();
        let output = sandbox.run(COLUMN, &[&format!("load.end.force.0={}", -factor * EULER_LOAD)]).succeeds();
        assert_eq!(sandbox.summary()["modal_state"]["stable"], is_stable);
        assert_eq!(output.stderr.contains("is unstable"), !is_stable);
    }
}

#[test]
fn a_ramp_counts_with_its_final_load() {
    let keys = "[{ time = 0, factor = 0 }, { time = 3, factor = 2 }, { time = 5, factor = 1 }]";
    for ramp in [keys, "'min(t/5, 1)'", "'1 - exp(-t)'"] {
        let sandbox = Sandbox::new();
        let output = sandbox.run(COLUMN, &[&format!("load.end.ramp={ramp}")]).succeeds();
        assert_eq!(output.warnings_besides_the_mesh(), "");
        assert_near(sandbox.table("modes.csv").last("omega"), exact_omega(2000.0), 0.005);
        assert_near(sandbox.summary()["modal_state"]["displacement"].as_f64().unwrap(), 2000.0 / 4e7, 1e-5);
    }
    assert!(
        Sandbox::new().run(COLUMN, &["load.end.ramp='sin(t)'"]).succeeds().stderr.contains("no final value")
    );
}

#[test]
fn a_pin_that_lets_go_holds_no_mode() {
    let modes = "[study]\nkind = 'modes'\ncount = 1\n";
    let free = omega(&beam_with(modes), &[]);
    let finger =
        "[pin.finger]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove = { offset = [0, 0.01, 0] }\n";
    for tables in
        ["until = 0\n", "until = 0\n[time]\nstart = 'static'\n", "until = 2\n[time]\nstart = 'static'\n"]
    {
        let sandbox = Sandbox::new();
        sandbox.run(&beam_with(&[finger, tables, modes].concat()), &["gravity=[0, 0, 0]"]).succeeds();
        assert_near(sandbox.table("modes.csv").last("omega"), free, 1e-6);
        let summary = sandbox.summary();
        assert_eq!(summary["modal_state"]["released"][0], "finger");
        assert!(summary["findings"].to_string().contains("without pin `finger`"));
    }
}

#[test]
fn a_column_that_has_buckled_says_how_far_it_moved() {
    let settings = [
        "solid.column.material=neo-hookean",
        "solid.column.box.cells.0=24",
        &format!("load.end.force=[{}, 0, 10]", -1.5 * EULER_LOAD),
    ];
    let sandbox = Sandbox::new();
    assert!(sandbox.run(COLUMN, &settings).succeeds().stderr.contains("the static start moved `column`"));
    // The elastica at 1.5 times Euler's load has its tip 0.79 to the side and 0.64 lower.
    assert_near(
        sandbox.summary()["modal_state"]["displacement"].as_f64().unwrap(),
        0.79_f64.hypot(0.636),
        0.01,
    );
}

#[test]
fn a_body_that_has_yielded_vibrates_elastically() {
    for material in ["solid.column.material=linear", "solid.column.material=corotated"] {
        let yielding = "solid.column.plasticity={ model = 'von-mises', yield_stress = 9e6, hardening = 2e9 }";
        assert_near(omega(COLUMN, &[material, yielding]), exact_omega(2000.0), 0.005);
    }
}
