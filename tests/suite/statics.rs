//! The static study.

use crate::harness::*;

const STATIC: &str = "[study]\nkind = 'static'\n";

#[test]
fn loads_grow_with_time() {
    for beam in &on_both_elements(&beam_with(STATIC)) {
        let rows = history(beam, &["study.steps=4", "solid.beam.material=linear"]);
        assert_eq!(rows.numbers("time"), [0.0, 0.25, 0.5, 0.75, 1.0]);
        assert!(
            relative_difference(
                &rows.numbers("wall.fy"),
                &[0.0, 0.25, 0.5, 0.75, 1.0].map(|share| share * 24.0 * 9.81)
            ) < 1e-7
        );
        // Clapeyron's theorem.
        assert_near(rows.last("potential"), -2.0 * rows.last("elastic"), 1e-7);
    }
}

#[test]
fn pressure_on_a_free_body_follows_its_surface() {
    for beam in &on_both_elements(&beam_with(STATIC)) {
        let experiment = edited(beam, WALL, "[load.deep]\npressure = 5e5\n");
        let rows = history(&experiment, &["gravity=[0, 0, 0]", "solid.beam.rayleigh.mass=1"]);
        let ratio = rows.last("volume") / 0.024;
        assert_near(rows.last("tip.ux"), 0.3 * (ratio.cbrt() - 1.0), 1e-4);
        assert_near(rows.last("tip.uy"), 0.1 * (ratio.cbrt() - 1.0), 1e-4);
        // The Cauchy stress of a uniform neo-Hookean compression.
        let (lambda, mu) = (0.3e6 / (1.3 * 0.4), 1e6 / 2.6);
        assert_near((mu * (ratio.powf(2.0 / 3.0) - 1.0) + lambda * ratio.ln()) / ratio, -5e5, 1e-6);
    }
}

#[test]
fn a_mechanism_swings_to_where_it_hangs() {
    let rows = history(&[SPRING, STATIC].concat(), &["gravity=[0, -10, 0]"]);
    assert_near(rows.last("tip.uy"), -1.1, 1e-7);
    assert_near(rows.last("tip.ux"), -1.0, 1e-7);
}

#[test]
fn a_whole_turn_in_one_step_winds_the_body_up() {
    let grip = "[pin.grip]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove = { rotate = { axis = [1, 0, 0], angle = '360*t' } }\n";
    let settings = [
        "gravity=[0, 0, 0]",
        "solid.beam.box={ size = [0.6, 0.06, 0.06], cells = [24, 2, 2] }",
        "probe.tip.at=[0, 0, 0]",
    ];
    let [one, many] = ["study.steps=1", "study.steps=20"].map(|steps| {
        history(&beam_with(&[grip, STATIC].concat()), &[&settings[..], &[steps]].concat()).last("grip.mx")
    });
    assert!(many > 1.0);
    assert_near(one, many, 1e-6);
}

#[test]
fn a_solve_that_fails_is_cut_into_increments() {
    let sandbox = Sandbox::new();
    let soft = ["solid.beam.young=3e4", "solver.linear=cholesky"];
    sandbox.run(&beam_with(STATIC), &[&soft[..], &["solver.max_iterations=5"]].concat()).succeeds();
    assert!(sandbox.summary()["counts"]["rejected_steps"].as_u64() > Some(0));
    assert_near(
        sandbox.table("history.csv").last("tip.uy"),
        history(&beam_with(STATIC), &soft).last("tip.uy"),
        1e-6,
    );
}

#[test]
fn a_start_that_is_not_found_is_summarized_unless_that_would_replace_earlier_results() {
    let (sandbox, unheld) = (Sandbox::new(), ["time.start=static", "pin.wall.axes=xz"]);
    sandbox.run(BEAM, &unheld).fails(1, &["equilibrium at time 0"]);
    assert_eq!(sandbox.summary()["status"], "not-converged");

    sandbox.run(BEAM, &[]).succeeds();
    let results = || {
        ["history.csv", "summary.json", "experiment.toml", "report.html", ".stiffstep-files"]
            .map(|name| sandbox.read(&format!("out/{name}")))
    };
    let earlier = results();
    sandbox.run(BEAM, &unheld).fails(1, &["equilibrium at time 0", "the earlier run's results"]);
    assert!(results() == earlier);
}

#[test]
fn a_body_that_nothing_holds_has_no_equilibrium() {
    let sandbox = Sandbox::new();
    sandbox.run(&edited(&beam_with(STATIC), WALL, ""), &[]).fails(1, &["no pin holds"]);
    assert_eq!(
        (sandbox.summary()["status"].as_str(), sandbox.table("history.csv").rows.len()),
        (Some("not-converged"), 1)
    );
    sandbox
        .run(BEAM, &["time.start=static", "pin.wall.axes=xz"])
        .fails(1, &["equilibrium at time 0", "no pin holds"]);
}
