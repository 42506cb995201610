//! The convergence, advise, spectrum, compare, solvers and sweep studies.

use crate::harness::*;

fn ringing(tables: &str) -> String {
    [&edited(SPRING, "stiffness", "velocity = [1, 0, 0]\nstiffness"), tables].concat()
}

#[test]
fn convergence_measures_the_true_error_and_marks_failures() {
    let study = "[solver]\ntolerance = 0.5\n[time]\nduration = 9\n[study]\nkind = 'convergence'\nmeasure = 'end'\nintegrators = ['newmark', 'verlet']\ndt = [0.3, 0.002, 0.001]";
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&ringing(study), &[]).succeeds().stderr.contains("tightens it"));
    let rows = sandbox.table("convergence.csv");
    // The trapezoidal rule turns by 2 atan(ω h / 2) a step.
    assert_near(
        rows.numbers("error")[2],
        ((18000.0 * 0.005f64.atan()).sin() / 90f64.sin() - 1.0).abs(),
        2e-3,
    );
    assert_eq!((rows.text("status")[3], rows.numbers("error")[3]), ("diverged", f64::INFINITY));
    assert_near(sandbox.table("orders.csv").last("order"), 2.0, 0.01);
}

#[test]
fn a_stiff_scene_gets_an_implicit_reference() {
    let study = "[load.push]\nacceleration = [0, -9, 0]\nramp = 'sin(t)^4'\n[time]\nduration = 1\n[study]\nkind = 'advise'\nerror = 0.01\nintegrators = ['verlet', 'bdf2']\nmax_steps = 1000";
    let sandbox = Sandbox::new();
    let output = sandbox.run(&beam_with(study), &["gravity=[0, 0, 0]", "solid.beam.young=2e11"]).succeeds();
    assert!(
        ["reference is sdirk3", "cheapest is bdf2", "can raise: verlet"]
            .iter()
            .all(|phrase| output.stdout.contains(phrase)),
        "{output:?}"
    );
}

#[test]
fn advice_meets_its_error_when_it_is_followed_and_is_not_wasteful() {
    let advice = table(
        &ringing(
            "[time]\nduration = 2\n[study]\nkind = 'advise'\nmeasure = 'end'\nerror = 0.01\nintegrators = ['verlet', 'bdf2', 'tr-bdf2']",
        ),
        &[],
        "advice.csv",
    );
    assert!(advice.rows.len() == 3 && advice.numbers("seconds").is_sorted());
    for (name, dt) in advice.text("integrator").into_iter().zip(advice.numbers("dt")) {
        let error = |dt: f64| {
            (history(&ringing(&format!("[time]\nintegrator = '{name}'\ndt = {dt}\nduration = 2")), &[])
                .last("tip.ux")
                / (0.1 * 20f64.sin())
                - 1.0)
                .abs()
        };
        assert!(error(dt) < 0.0101 && error(1.2 * dt) > 0.01, "{name}");
    }
}

#[test]
fn the_spectrum_has_the_closed_forms_of_damping_and_period() {
    let study = "[study]\nkind = 'spectrum'\nintegrators = ['backward-euler', 'newmark', 'verlet']\nomega_dt = [0.5, 3]";
    let rows = table(study, &[], "spectrum.csv");
    let stable = rows.filter("omega_dt", |value| value == "0.5");
    let angles = [0.5f64.atan(), 2.0 * 0.25f64.atan(), 2.0 * 0.25f64.asin()];
    assert!(
        relative_difference(&stable.numbers("period_error"), &angles.map(|angle| 0.5 / angle - 1.0)) < 1e-10
    );
    assert!(
        relative_difference(&stable.numbers("damping_ratio"), &[0.5 * 1.25f64.ln() / angles[0], 0.0, 0.0])
            < 1e-10
    );
    assert_near(rows.last("spectral_radius"), 3.5 + 11.25f64.sqrt(), 1e-12);
    assert_eq!(rows.text("period_error")[5], "");
}

#[test]
fn compare_keeps_each_run_and_tells_physical_from_numerical_loss() {
    let sandbox = Sandbox::new();
    let damped =
        edited(&ringing("[time]\ndt = 0.02\nduration = 40\n"), "stiffness", "damping = 4\nstiffness");
    sandbox
        .run(
            &[&damped, "[study]\nkind = 'compare'\nintegrators = ['backward-euler', 'newmark']"].concat(),
            &[],
        )
        .succeeds();
    assert_eq!(sandbox.table("newmark/history.csv"), history(&damped, &["time.integrator=newmark"]));
    let ledger = sandbox.table("compare.csv");
    assert!(relative_difference(&[ledger.last("dissipated"), ledger.last("numerical")], &[1.0, 0.0]) < 1e-8);
    // Backward Euler's own damping ratio, ω h / 2, is here as large as the real one.
    assert_near(ledger.numbers("numerical")[0], -0.5, 0.1);
}

#[test]
fn each_solver_brings_the_residual_down_and_newton_does_so_fastest() {
    let rows = table(
        &[BEAM, "[study]\nkind = 'solvers'"].concat(),
        &["time.steps=3", "time.dt=0.05"],
        "solvers.csv",
    );
    let [auto, cholesky, cg] =
        ["auto", "cholesky", "cg"].map(|name| rows.filter("solver", |solver| solver == name));
    for solve in [&auto, &cholesky, &cg] {
        assert!(
            solve.numbers("residual")[0] == 1.0
                && solve.last("residual") < 1e-8
                && solve.numbers("seconds").is_sorted()
        );
    }
    assert!(
        cholesky.rows.len() < auto.rows.len()
            && auto.last("factorizations") < cholesky.last("factorizations")
    );
}

#[test]
fn a_sweep_reduces_a_driven_oscillator_to_its_response_curve() {
    let tables = r#"[parameters]
w = 1
[load.drive]
nodes = [1]
force = [2, 0, 0]
ramp = "sin(w*t)"
[time]
integrator = "rk4"
dt = 0.002
duration = "4*pi"
[study]
kind = "sweep"
vary = [{ key = "network.spring.damping", values = [8, 16] }, { key = "parameters.w", values = [5, 10, 20] }]
reduce = { max = ["tip.ux"], min = ["tip.ux"], mean = ["kinetic"], after = "3*pi" }
"#;
    let rows = table(&[SPRING, tables].concat(), &[], "sweep.csv");
    assert_eq!(
        rows.columns[..7],
        [
            "network.spring.damping",
            "parameters.w",
            "status",
            "max(tip.ux)",
            "min(tip.ux)",
            "mean(kinetic)",
            "step"
        ]
    );
    for (row, (damping, w)) in
        [8.0, 16.0].into_iter().flat_map(|damping| [5.0, 10.0, 20.0].map(|w| (damping, w))).enumerate()
    {
        let amplitude = 2.0 / f64::hypot(200.0 - 2.0 * w * w, damping * w);
        assert_near(rows.numbers("max(tip.ux)")[row], amplitude, 1e-3);
        assert_near(rows.numbers("min(tip.ux)")[row], -amplitude, 1e-3);
        assert_near(rows.numbers("mean(kinetic)")[row], 0.5 * (w * amplitude).powi(2), 2e-3);
    }
}

#[test]
fn a_sweep_of_modes_pairs_meshes_with_other_keys() {
    let sandbox = Sandbox::new();
    let study = "[study]\nkind = 'sweep'\nof = 'modes'\ncount = 2\ncross = false\nvary = [{ key = 'solid.beam.mesh', values = ['a/m.mesh', 'b/m.mesh'] }, { key = 'solid.beam.young', values = [1e6, 9e6] }]";
    sandbox
        .write("a/m.mesh", TET)
        .write("b/m.mesh", TET.replace("1 0 0", "2 0 0").replace("0 1 0", "0 2 0").replace("0 0 1", "0 0 2"));
    sandbox
        .run(&edited(&beam_with(study), BOX, "mesh = 'a/m.mesh'"), &["pin.wall.box.max=[0, 9, 9]"])
        .succeeds();
    sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "out/again"]).succeeds();
    let omega = sandbox.table("sweep.csv").numbers("omega_1");
    assert_near(omega[1], 1.5 * omega[0], 1e-10);
    assert_eq!(omega, sandbox.table("again/sweep.csv").numbers("omega_1"));
}

#[test]
fn a_run_that_diverges_is_a_row_of_its_sweep() {
    let study = "[study]\nkind = 'sweep'\nvary = [{ key = 'time.integrator', values = ['verlet', 'bdf2'] }]";
    let rows = table(&[BEAM, study].concat(), &["study.reduce.max=['total']"], "sweep.csv");
    assert_eq!(
        (rows.text("status"), rows.text("max(total)")),
        (vec!["diverged", "completed"], vec!["", "0"])
    );
}

#[test]
fn each_run_of_a_sweep_is_reduced_from_its_own_time() {
    let study = "[parameters]\nstart = 0\n[study]\nkind = 'sweep'\nvary = { key = 'parameters.start', values = [0.02, 0.07] }\nreduce = { min = ['step'], after = 'start' }";
    assert_eq!(table(&[BEAM, study].concat(), &[], "sweep.csv").numbers("min(step)"), [2.0, 7.0]);
}

#[test]
fn advice_tries_every_integrator_and_doubts_an_end_at_rest() {
    let study = ringing(
        "[time]\nintegrator = 'backward-euler'\nduration = 0.2\n[study]\nkind = 'advise'\nerror = 0.05",
    );
    assert_eq!(table(&study, &[], "advice.csv").rows.len(), 23);
    assert!(
        Sandbox::new()
            .run(&study, &["time.duration=pi/5", "study.max_steps=100", "study.measure=end"])
            .succeeds()
            .stderr
            .contains("ends almost at its rest shape")
    );
}
