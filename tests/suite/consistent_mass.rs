//! Quadratic elements and the consistent mass matrix, under each kind of integrator and each study.

use crate::harness::*;

/// 6 kg, with waves of 10 m/s along it.
const BAR: &str = r#"[solid.bar]
box = { size = [0.6, 0.1, 0.1], cells = [3, 1, 1] }
element = "quadratic"
mass = "consistent"
young = 1e5
poisson = 0.4
density = 1000

[probe.tip]
at = [0.6, 0.1, 0.1]
"#;

const MASSES: [&str; 2] = ["solid.bar.mass=lumped", "solid.bar.mass=consistent"];
const SHAKEN: [&str; 2] = ["gravity=[0, 0, 0]", "pin.wall.move.offset=['0.002*sin(30*t)^4', 0, 0]"];

fn clamped(tables: &str) -> String {
    [BAR, WALL, tables].concat()
}

#[test]
fn free_fall_is_exact() {
    for mass in MASSES {
        for name in ["verlet", "rk4", "newmark", "tr-bdf2"] {
            let time = format!("time={{ integrator = '{name}', dt = 2e-4, steps = 10 }}");
            let rows = history(BAR, &[mass, &time, "gravity=[0, -10, 0]"]);
            assert_near(rows.last("tip.uy"), -2e-5, 1e-9);
            assert_near(rows.last("kinetic"), -rows.last("potential"), 1e-9);
            assert!(rows.last("elastic") < 1e-18, "{mass}, {name}");
        }
    }
}

#[test]
fn omega_max_is_the_highest_mode_of_the_mass_that_a_step_would_use() {
    let modes = clamped("[study]\nkind = 'modes'\ncount = 162\n");
    let run = |experiment: &str, settings: &[&str]| {
        let sandbox = Sandbox::new();
        sandbox.run(experiment, settings).succeeds();
        (sandbox.summary()["omega_max"].as_f64().unwrap(), sandbox.table("modes.csv").last("omega"))
    };
    let [lumped, consistent] = MASSES.map(|mass| run(&modes, &[mass]));
    assert_near(lumped.0, lumped.1, 1e-6);
    assert_near(consistent.0, consistent.1, 1e-6);
    let by_default = run(&edited(&modes, "mass = \"consistent\"\n", ""), &[]);
    assert_eq!(by_default.0, lumped.0);
    assert_near(by_default.1, consistent.1, 1e-12);

    let sweep =
        "[study]\nkind = 'sweep'\nof = 'modes'\nvary = [{ key = 'solid.bar.young', values = [1e5] }]\n";
    let rows = table(&edited(&clamped(sweep), "mass = \"consistent\"\n", ""), &[], "sweep.csv");
    assert_eq!(rows.last("omega_max"), lumped.0);
    assert_near(rows.last("omega_1"), table(&modes, &[], "modes.csv").numbers("omega")[0], 1e-8);
}

#[test]
fn explicit_steps_are_stable_up_to_the_predicted_limit_and_no_further() {
    for element in ["solid.bar.element=quadratic", "solid.bar.element=linear"] {
        let bar = clamped("[time]\nintegrator = 'verlet'\nsteps = 300\n");
        let run = |dt: &str| Sandbox::new().run(&bar, &[element, dt, "solid.bar.material=linear"]).code;
        assert_eq!([run("time.dt.critical=0.99"), run("time.dt.critical=1.02")], [0, 1], "{element}");
    }
}

#[test]
fn every_integrator_keeps_its_order_under_a_pin_that_accelerates() {
    let study = "[time]\nduration = 0.016\n[study]\nkind = 'convergence'\ndt = [4e-4, 2e-4]\nintegrators = ['verlet', 'rk4', 'backward-euler', 'bdf2', 'implicit-midpoint', 'newmark', 'generalized-alpha', 'tr-bdf2', 'sdirk3']\n";
    let orders = table(&clamped(study), &SHAKEN, "orders.csv");
    for (found, expected) in orders.numbers("order").into_iter().zip(orders.numbers("expected_order")) {
        assert!((found - expected).abs() < 0.25, "{orders:?}");
    }
}

#[test]
fn a_pin_that_accelerates_as_gravity_does_carries_no_load() {
    for name in ["verlet", "implicit-midpoint", "newmark", "generalized-alpha", "tr-bdf2", "sdirk3"] {
        let time = format!("time={{ integrator = '{name}', dt = 2e-4, steps = 20 }}");
        let rows =
            history(&clamped(""), &[&time, "gravity=[0, -10, 0]", "pin.wall.move.offset=[0, '-5*t^2', 0]"]);
        assert_near(rows.last("tip.uy"), -8e-5, 1e-8);
        assert!(rows.last("elastic") < 1e-16 && rows.last("wall.fy").abs() < 1e-5, "{name}: {rows:?}");
    }
}

#[test]
fn the_ledger_balances_with_moving_pins_and_rayleigh_damping() {
    let damping = "solid.bar.rayleigh={ mass = 5, stiffness = 2e-4 }";
    for mass in MASSES {
        for time in [
            "time={ integrator = 'newmark', dt = 2e-4, duration = 0.04 }",
            "time={ integrator = 'dopri5', duration = 0.04, adaptive.tolerance = 1e-6 }",
        ] {
            let rows = history(&clamped(""), &[&SHAKEN[..], &[mass, damping, time]].concat());
            assert!(rows.last("dissipated") > 0.02 * rows.last("work"));
            assert_near(rows.last("total") + rows.last("dissipated"), rows.last("work"), 2e-3);
        }
    }
}

#[test]
fn a_fit_finds_the_density_and_poisson_s_ratio_by_gradients_that_match_differences() {
    let bar = clamped("[time]\nintegrator = 'backward-euler'\ndt = 0.01\nsteps = 5\n");
    let fit = "[study]\nkind = 'fit'\ntarget = 'target.csv'\nparameters = ['solid.bar.density', 'solid.bar.poisson']\n";
    for mass in MASSES {
        let settings =
            [mass, "solid.bar.rayleigh={ mass = 2, stiffness = 1e-3 }", "pin.wall.move.offset=['t^2', 0, 0]"];
        let truth =
            history(&bar, &[&settings[..], &["solid.bar.density=800", "solid.bar.poisson=0.45"]].concat());
        let columns = ["time", "tip.ux", "tip.uy", "tip.uz"];
        let row = |row: usize| columns.map(|column| truth.text(column)[row]).join(",") + "\n";
        let sandbox = Sandbox::new();
        sandbox.write("target.csv", columns.join(",") + "\n" + &(0..6).map(row).collect::<String>());
        sandbox.run(&[&bar, fit].concat(), &settings).succeeds();
        let fitted = sandbox.table("fit.csv").numbers("fitted");
        assert_near(fitted[0], 800.0, 1e-4);
        assert_near(fitted[1], 0.45, 1e-4);
        let report = sandbox.with_settings(&["check", "case.toml", "--json"], &settings).succeeds().json();
        let terms = report["terms"].as_array().unwrap();
        assert_eq!(terms.iter().filter(|term| term["derivative"] == "gradient").count(), 2);
    }
}
