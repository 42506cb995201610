//! Errors over the whole motion in `convergence` and `advise`, adaptive tolerances, and counts of work.

use crate::harness::*;

/// The spring, sent off at 1 m/s: u = 0.1 sin 10 t.
fn ringing(duration: f64, study: &str) -> String {
    let spring = edited(SPRING, "stiffness", "velocity = [1, 0, 0]\nstiffness");
    format!("{spring}[time]\nduration = {duration}\n[study]\n{study}")
}

/// The spring under a sudden weight. It swings about 0.01 m, and has settled long before the end.
fn settling(duration: f64) -> String {
    let spring =
        edited(&edited(SPRING, "[0, 0, 0]\n", "[1, 0, 0]\n"), "stiffness", "damping = 10\nstiffness");
    format!("{spring}[time]\nduration = {duration}\n")
}

/// The exact displacement of [`settling`], whose damping ratio is 1/4.
fn settled(time: f64) -> f64 {
    let omega = f64::sqrt(100.0 - 6.25);
    0.01 * (1.0 - (-2.5 * time).exp() * ((omega * time).cos() + 2.5 / omega * (omega * time).sin()))
}

#[test]
fn the_errors_of_a_path_are_the_largest_of_the_whole_motion() {
    let study = "kind = 'convergence'\nintegrators = ['newmark']\ndt = [0.004]";
    let rows = table(&ringing(3.0, study), &[], "convergence.csv");
    // The trapezoidal rule turns by 2 atan(ω h / 2) a step.
    let largest = |wave: fn(f64) -> f64| {
        let error = |step| wave(f64::from(step) * 2.0 * 0.02f64.atan()) - wave(f64::from(step) * 0.04);
        peak(&Vec::from_iter((0..=750).map(error)))
    };
    assert_near(rows.last("error"), largest(f64::sin), 5e-3);
    assert_near(rows.last("velocity_error"), largest(f64::cos), 5e-3);
}

#[test]
fn advice_follows_a_swing_that_has_died_before_the_end() {
    for duration in [8.0, 200.0] {
        let study = "[study]\nkind = 'advise'\nerror = 0.01\nintegrators = ['generalized-alpha', 'sdirk3']";
        let advice = table(&[&settling(duration), study].concat(), &[], "advice.csv");
        assert_eq!(advice.rows.len(), 2);
        for (name, dt) in advice.text("integrator").into_iter().zip(advice.numbers("dt")) {
            let error = |dt: f64| {
                let rows =
                    history(&settling(8.0), &[&format!("time.integrator={name}"), &format!("time.dt={dt}")]);
                let exact: Vec<f64> = rows.numbers("time").into_iter().map(settled).collect();
                relative_difference(&rows.numbers("tip.ux"), &exact)
            };
            assert!(error(dt) < 0.012 && error(1.3 * dt) > 0.01, "{name}, {duration} s: {dt}, {}", error(dt));
        }
    }
}

#[test]
fn a_step_that_is_right_at_every_row_fails_if_it_skips_the_motion() {
    let study = "[study]\nkind = 'convergence'\nintegrators = ['backward-euler']\ndt = [1000, 250]";
    let errors =
        |measure| table(&[&settling(1000.0), study].concat(), &[measure], "convergence.csv").numbers("error");
    assert!(errors("study.measure=end").iter().all(|&error| error < 1e-3));
    assert!(errors("study.measure=path").iter().all(|&error| error > 0.5));
}

#[test]
fn backward_euler_has_order_one_where_the_last_instant_shows_two() {
    // Where the motion passes its equilibrium, the loss of amplitude does not show.
    let study = "[time]\nduration = 'pi/4'\n[study]\nkind = 'convergence'\nintegrators = ['backward-euler']\ndt = ['pi/2000', 'pi/4000', 'pi/8000']";
    let spring = [&edited(SPRING, "[0, 0, 0]\n", "[1, 0, 0]\n"), study].concat();
    let order = |measure| table(&spring, &[measure], "orders.csv").last("order");
    assert_near(order("study.measure=path"), 1.0, 0.03);
    assert_near(order("study.measure=end"), 2.0, 0.03);
}

#[test]
fn high_orders_survive_long_steps_and_the_corners_of_a_ramp() {
    let study = "kind = 'convergence'\nintegrators = ['sdirk3', 'rk4', 'dopri5']";
    let ramp = "[{ time = 0, factor = 0 }, { time = 0.4, factor = 1 }, { time = 0.7531, factor = -1 }, { time = 0.7531, factor = 0 }]";
    let load = format!("load.push={{ acceleration = [9, 0, 0], ramp = {ramp} }}");
    let keyed = [&load[..], "study.dt=[0.02, 0.01, 0.005]"];
    // From eight steps a period, the powers of sdirk3's stability function give a slope of 2.84.
    for (settings, lowest) in [(&keyed[..], 3.0), (&["study.dt=[0.08, 0.04, 0.02]"], 2.84)] {
        let orders = table(&ringing(1.2, study), settings, "orders.csv");
        assert_eq!(orders.numbers("points"), [3.0; 3], "{orders:?}");
        assert!(relative_difference(&orders.numbers("order"), &[lowest, 4.0, 5.0]) < 0.03, "{orders:?}");
    }
}

#[test]
fn format_1_measures_the_end_and_other_studies_get_no_such_key() {
    let sandbox = Sandbox::new();
    for study in ["kind = 'convergence'\ndt = [0.01]", "kind = 'advise'\nerror = 0.1"] {
        for (format, measure) in [("format=1", "measure = \"end\""), ("format=2", "measure = \"path\"")] {
            sandbox.run(&ringing(1.0, study), &[format, "study.integrators=['verlet']"]).succeeds();
            assert!(sandbox.read("out/experiment.toml").contains(measure));
        }
    }
    sandbox.run(&ringing(1.0, "kind = 'modes'"), &["format=1"]).succeeds();
}

#[test]
fn a_row_has_the_work_of_the_same_run_alone() {
    let study = "kind = 'convergence'\nintegrators = ['tr-bdf2']\ndt = [0.01]\ntolerances = [1e-4]";
    let rows = table(&ringing(1.0, study), &[], "convergence.csv");
    assert_eq!(rows.text("tolerance"), ["", "0.0001"]);
    for (row, steps) in ["time.dt=0.01", "time.adaptive.tolerance=1e-4"].into_iter().enumerate() {
        let alone = Sandbox::new();
        let experiment = edited(&ringing(1.0, ""), "[study]", "");
        alone.run(&experiment, &[steps, "time.integrator=tr-bdf2", "solver.tolerance=1e-10"]).succeeds();
        let summary = alone.summary();
        assert_eq!(Some(rows.numbers("steps")[row]), summary["steps"].as_f64());
        assert_near(rows.numbers("dt")[row] * rows.numbers("steps")[row], 1.0, 1e-12);
        for count in [
            "rejected_steps",
            "force_evaluations",
            "newton_iterations",
            "linear_iterations",
            "factorizations",
        ] {
            assert_eq!(Some(rows.numbers(count)[row]), summary["counts"][count].as_f64(), "{count}");
        }
    }
}

#[test]
fn tolerances_show_the_order_and_resume_from_shards() {
    let study = "kind = 'convergence'\nintegrators = ['tr-bdf2', 'dopri5']\ntolerances = [1e-5, 1e-6, 1e-7]";
    let whole = Sandbox::new();
    whole.run(&ringing(3.0, study), &[]).succeeds();
    let orders = whole.table("orders.csv");
    assert_eq!(orders.text("stepping"), ["adaptive"; 2]);
    assert!(relative_difference(&orders.numbers("order"), &[2.0, 5.0]) < 0.06, "{orders:?}");
    assert!(whole.path("out/tolerance.png").exists());
    let shared = Sandbox::new();
    shared.write("case.toml", ringing(3.0, study));
    for options in [&["--shard", "1/2"][..], &["--resume"]] {
        shared.stiffstep(&[&["run", "case.toml", "--out", "out"], options].concat()).succeeds();
    }
    assert_eq!(
        shared.table("convergence.csv").without("seconds"),
        whole.table("convergence.csv").without("seconds")
    );
}

#[test]
fn an_adaptive_run_that_crawls_is_given_up() {
    let study =
        "kind = 'convergence'\nintegrators = ['forward-euler']\ntolerances = [1e-2, 1e-12]\nmax_steps = 2000";
    let sandbox = Sandbox::new();
    assert!(sandbox.run(&ringing(1.0, study), &[]).succeeds().stdout.contains("study.max_steps can raise"));
    assert_eq!(sandbox.table("convergence.csv").text("status"), ["completed", "incomplete"]);
}

#[test]
fn steps_that_cannot_be_swept_are_refused() {
    assert_refused(
        &ringing(1.0, "kind = 'convergence'\n"),
        &[
            ("", "study", "missing key `dt`"),
            ("tolerances = [1e-14]", "study.tolerances", "from 1e-13"),
            ("tolerances = [1]", "study.tolerances", "below 1"),
            ("tolerances = [0.1]\nintegrators = ['xpbd']", "study.tolerances", "xpbd"),
            ("dt = [0.1]\nmeasure = 'all'", "study.measure", "path"),
            ("dt = [0.1]\n[time.adaptive]\ntolerance = 0.1", "time.adaptive", "study.tolerances"),
        ],
    );
}

#[test]
fn every_integrator_is_named_in_the_legends_however_many_there_are() {
    let names: Vec<String> = (0..15).map(|index| format!("mine-{index:02}")).collect();
    let schemes: String = names.iter().map(|name| format!("[scheme.{name}]\nbase = 'bdf2'\n")).collect();
    let sandbox = Sandbox::new();
    sandbox
        .run(&[&ringing(0.2, "kind = 'convergence'\ndt = [0.02, 0.01]\n"), &schemes[..]].concat(), &[])
        .succeeds();
    let (picture, orders) = (sandbox.read("out/cost.svg"), sandbox.table("orders.csv"));
    assert!(orders.rows.len() > 30 && picture.contains("Implicit, order 2"));
    for name in orders.text("integrator") {
        assert_eq!(picture.lines().filter(|line| *line == name).count(), 1, "{name}");
    }
}
