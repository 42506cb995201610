//! A fit recovers the body, and not its scheme: the rerun at half the step, and the refinement.

use crate::fit::{FIT, measured};
use crate::harness::*;

const RINGING: [&str; 4] = [
    "network.spring.velocity=[0.1, 0, 0]",
    "network.spring.stiffness=210",
    "network.spring.damping=1",
    "study.parameters=['network.spring.stiffness', 'network.spring.damping']",
];

/// Its target is the exact path of [`SPRING`] with this `damping`, for 2 s, plus `noise` that is as good as random.
fn ring_down(damping: f64, noise: f64) -> Sandbox {
    let (decay, sandbox) = (damping / 4.0, Sandbox::new());
    let omega = (100.0 - decay * decay).sqrt();
    let row = |row: u32| {
        let time = 0.0199 * f64::from(row);
        let exact = 0.1 / omega * (-decay * time).exp() * (omega * time).sin();
        format!("{time},{}\n", exact + noise * f64::from(row * row).sin())
    };
    sandbox.write("target.csv", format!("time,tip.ux\n{}", (1..=100).map(row).collect::<String>()));
    sandbox
}

/// Returns the warnings.
fn fit(sandbox: &Sandbox, settings: &[&str]) -> String {
    sandbox.run(&[SPRING, FIT].concat(), &[&RINGING, settings].concat()).succeeds().stderr
}

fn assert_fitted(sandbox: &Sandbox, truths: [f64; 2], relative: f64) {
    for (found, truth) in sandbox.table("fit.csv").numbers("fitted").into_iter().zip(truths) {
        assert_near(found, truth, relative);
    }
}

#[test]
fn with_no_integrator_named_a_fit_refines_its_step_until_the_values_hold() {
    let sandbox = ring_down(0.8, 0.0);
    assert_eq!(fit(&sandbox, &["time={ dt = 0.04, steps = 50 }"]), "");
    assert_fitted(&sandbox, [200.0, 0.8], 2e-3);
    let summary = sandbox.summary();
    let (own, paths) = (&summary["fit"], sandbox.table("paths.csv"));
    assert!(own["integrator"] == "tr-bdf2" && own["holds_at_half_step"] == true, "{own}");
    assert!(own["halvings"] == 3 && own["dt"] == 0.005, "{own}");

    // `fitted.toml` is the refined run, and `experiment.toml` the same fit.
    sandbox.stiffstep(&["run", "out/fitted.toml", "--out", "out/run"]).succeeds();
    let run = sandbox.table("run/history.csv");
    assert_eq!((run.rows.len(), run.last("time")), (401, 2.0));
    assert_near(run.numbers("tip.ux")[398], paths.last("tip.ux"), 1e-6);
    sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "out/again"]).succeeds();
    assert_eq!(sandbox.table("again/fit.csv"), sandbox.table("fit.csv"));
}

#[test]
fn a_fit_needs_no_step_and_both_methods_refine() {
    let sandbox = ring_down(0.8, 0.0);
    for settings in [&[][..], &["time.dt=0.04", "study.method=l-bfgs"]] {
        assert_eq!(fit(&sandbox, settings), "");
        assert_fitted(&sandbox, [200.0, 0.8], 2e-3);
    }
}

#[test]
fn a_shift_that_is_lost_in_the_noise_costs_one_run_and_no_warning() {
    let sandbox = ring_down(0.8, 2e-3);
    for integrator in [&[][..], &["time.integrator=generalized-alpha"]] {
        assert_eq!(fit(&sandbox, &[integrator, &["time.dt=0.01"]].concat()), "");
        assert_eq!(sandbox.table("evaluations.csv").filter("dt", |dt| dt != "0.01").rows.len(), 1);
        let found = sandbox.table("fit.csv");
        for (row, truth) in [200.0, 0.8].into_iter().enumerate() {
            assert!((found.numbers("fitted")[row] - truth).abs() < 3.0 * found.numbers("std_error")[row]);
        }
    }
}

#[test]
fn a_named_integrator_keeps_its_fit_and_reports_the_shift() {
    let sandbox = ring_down(3.0, 0.0);
    for integrator in ["time.integrator=backward-euler", "time.integrator=bdf2"] {
        fit(&sandbox, &[integrator, "time.dt=0.005"]);
        let at_half = sandbox.table("fit.csv").numbers("fitted");
        let warnings = fit(&sandbox, &[integrator, "time.dt=0.01"]);
        assert!(warnings.contains("time.dt: the fitted values depend on the step"), "{warnings}");
        let (found, summary) = (sandbox.table("fit.csv"), sandbox.summary());
        assert!(summary["fit"]["dt"] == 0.01 && summary["fit"]["holds_at_half_step"] == false);
        for (row, key) in found.text("key").into_iter().enumerate() {
            let shift = found.numbers("half_step_shift")[row];
            assert_near(shift, at_half[row] - found.numbers("fitted")[row], 1e-2);
            assert_near(summary["fit"]["half_step_shifts"][key].as_f64().unwrap(), shift, 1e-12);
        }
    }
    // Backward Euler damps as a dashpot of k h would.
    fit(&sandbox, &["time.integrator=backward-euler", "time.dt=0.002"]);
    assert_near(sandbox.table("fit.csv").last("fitted"), 3.0 - 200.0 * 0.002, 1e-2);
    assert_near(sandbox.table("fit.csv").last("half_step_shift"), 200.0 * 0.001, 2e-2);
}

#[test]
fn a_damping_that_the_step_has_swallowed_comes_back() {
    let sandbox = ring_down(0.3, 0.0);
    let warnings = fit(&sandbox, &["time.integrator=backward-euler", "time.dt=0.002"]);
    assert!(
        warnings.contains("runs to zero") && warnings.contains("network.spring.damping by"),
        "{warnings}"
    );
    assert_near(sandbox.table("fit.csv").last("half_step_shift"), 0.3 - 200.0 * 0.001, 2e-2);
}

#[test]
fn a_body_with_no_damping_is_not_refined_for_ever() {
    let sandbox = ring_down(0.0, 0.0);
    let warnings = fit(&sandbox, &["time.dt=0.01"]);
    assert!(warnings.contains("runs to zero") && !warnings.contains("time.dt"), "{warnings}");
}

#[test]
fn refinement_has_a_bound_and_says_so() {
    let sandbox = ring_down(0.8, 0.0);
    let warnings = fit(&sandbox, &["time.dt=0.5"]);
    assert!(warnings.contains("could refine it no further than 0.0312"), "{warnings}");
    let summary = sandbox.summary();
    assert!(summary["fit"]["halvings"] == 4 && summary["fit"]["holds_at_half_step"] == false);
    // At second order, a value is 4/3 of its shift from the truth.
    let found = sandbox.table("fit.csv");
    for (row, truth) in [200.0, 0.8].into_iter().enumerate() {
        assert_near(truth - found.numbers("fitted")[row], found.numbers("half_step_shift")[row] / 0.75, 0.15);
    }
}

#[test]
fn a_first_run_that_is_not_solved_is_tried_at_a_shorter_step() {
    let sandbox = ring_down(0.8, 0.0);
    let whirled = [
        "network.spring.velocity=[0, 0, 10]",
        "time.dt=0.4",
        "solver.max_iterations=4",
        "study.iterations=0",
    ];
    fit(&sandbox, &whirled);
    assert!(sandbox.summary()["fit"]["halvings"].as_u64() > Some(0));
    let named = [&RINGING[..], &whirled, &["time.integrator=tr-bdf2"]].concat();
    sandbox.run(&[SPRING, FIT].concat(), &named).fails(1, &["The run at the first guess failed"]);
}

#[test]
fn a_solid_s_modulus_and_damping_come_from_its_ring_down() {
    let beam = edited(&beam_with(""), "cells = [5, 3, 3]", "cells = [3, 1, 1]");
    let released =
        ["gravity=[0, 0, 0]", "solid.beam.velocity=[0, '0.1*x^2', 0]", "solid.beam.rayleigh.stiffness=5e-4"];
    let truth = ["solid.beam.rayleigh.mass=1.5", "time={ integrator = 'sdirk3', dt = 1e-3, steps = 500 }"];
    let sandbox = measured(&beam, &[&released[..], &truth].concat(), &["tip.uy"]);
    let guess = [
        "solid.beam.young=1.2e6",
        "solid.beam.rayleigh.mass=0.5",
        "time.dt=0.02",
        "study.parameters=['solid.beam.young', 'solid.beam.rayleigh.mass']",
    ];
    let output = sandbox.run(&[&beam, FIT].concat(), &[&released[..], &guess].concat()).succeeds();
    assert_eq!(output.warnings_besides_the_mesh(), "");
    assert_fitted(&sandbox, [1e6, 1.5], 3e-3);
}
