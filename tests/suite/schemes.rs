//! The integrators, against theory and against one another.

use crate::harness::*;

/// Viscous, with a pin that moves and turns, a load that follows it, and a duration that no step divides.
const SHAKEN: &str = r#"
[load.wind]
box = { min = [-1, 0.2, -1], max = [1, 0.2, 1] }
pressure = 3000
ramp = "sin(40*t)^3"

[scheme.uneven]
base = "tr-bdf2"
gamma = 0.4

[scheme.central]
base = "newmark"
beta = 0

[time]
duration = 0.03037

[study]
kind = "convergence"
dt = [2e-4, 1e-4, 5e-5]
"#;

#[test]
fn each_keeps_its_order_with_viscosity_moving_pins_and_a_clipped_last_step() {
    let settings = [
        "gravity=[0, 0, 0]",
        "solid.beam.box.cells=[3, 1, 1]",
        "solid.beam.rayleigh={ mass = 5, stiffness = 5e-4 }",
        "pin.wall.move={ offset = [0, '0.02*sin(40*t)^4', 0], rotate = { axis = [1, 0, 0], angle = '9*sin(50*t)^4' } }",
    ];
    let orders = table(&beam_with(SHAKEN), &settings, "orders.csv")
        .filter("integrator", |name| !["dopri5", "radau5"].contains(&name));
    let expected = [1, 1, 2, 2, 4, 1, 1, 2, 2, 2, 2, 2, 3, 2, 2, 2, 1, 3, 2, 2, 2, 2, 2].map(f64::from);
    assert_eq!(orders.numbers("expected_order"), expected);
    assert!(
        orders.numbers("order").iter().zip(expected).all(|(found, order)| (found - order).abs() < 0.15),
        "{orders:?}"
    );
    let fifth = [&settings[..], &["study.integrators=['dopri5']", "study.dt=[8e-4, 4e-4, 2e-4]"]].concat();
    assert_near(table(&beam_with(SHAKEN), &fifth, "orders.csv").last("order"), 5.0, 0.06);
}

#[test]
fn a_typed_tableau_gives_the_bits_of_the_built_in_one() {
    let scheme = "[scheme.My_RK]\na = [[], [0.5], [0, 0.5], [0, 0, 1]]\nb = ['1/6', '1/3', '1/3', '1/6']\n";
    let run =
        |name: &str| history(&[BEAM, scheme].concat(), &[&format!("time.integrator={name}"), "time.dt=1e-3"]);
    assert_eq!(run("my-rk"), run("rk4"));
}

#[test]
fn newmark_without_beta_is_verlet() {
    let tips = ["verlet", "central"].map(|name| {
        history(
            &[BEAM, "[scheme.central]\nbase = 'newmark'\nbeta = 0"].concat(),
            &[&format!("time.integrator={name}"), "time.dt=1e-3", "time.steps=50"],
        )
        .numbers("tip.uy")
    });
    assert!(relative_difference(&tips[0], &tips[1]) < 1e-7);
}

#[test]
fn the_default_tolerance_holds_the_motion_on_one_factor_and_any_threads() {
    for name in IMPLICIT {
        let sandbox = Sandbox::new();
        let settings = [
            &format!("time.integrator={name}"),
            "solid.beam.young=1e9",
            "solid.beam.box.cells=[12, 4, 4]",
            "time.steps=20",
        ];
        let exact =
            history(BEAM, &[&settings[..], &["solver.tolerance=1e-11", "solver.linear=cholesky"]].concat());
        let [one, two] = ["1", "2"].map(|threads| {
            sandbox
                .write("case.toml", BEAM)
                .with_settings(&["run", "case.toml", "--out", "out", "--threads", threads], &settings)
                .succeeds();
            sandbox.table("history.csv")
        });
        assert_eq!(one, two, "{name}");
        assert!(relative_difference(&one.numbers("tip.uy"), &exact.numbers("tip.uy")) < 1e-4, "{name}");
        assert!(sandbox.summary()["counts"]["factorizations"].as_u64() <= Some(2), "{name}");
    }
}

#[test]
fn a_stiff_body_follows_the_kinks_of_its_pin() {
    let settings = [
        "gravity=[0, 0, 0]",
        "solid.beam.young=1e11",
        "pin.wall.move=[{ time = 0.015 }, { time = 0.06, offset = [0, 0.01, 0] }]",
    ];
    for name in IMPLICIT {
        let rows = history(BEAM, &[&settings[..], &[&format!("time.integrator={name}")]].concat());
        assert_near(rows.last("tip.uy"), 0.01, 0.01);
    }
}

#[test]
fn implicit_midpoint_survives_the_spun_spring_at_one_step_and_not_at_twice_that() {
    let spun = [SPRING, "[time]\nintegrator = 'implicit-midpoint'\ndt = 0.01\nduration = 30"].concat();
    let settings =
        ["network.spring.masses=1", "network.spring.stiffness=1e6", "network.spring.velocity=[0, '10*x', 0]"];
    let rows = history(&spun, &settings);
    assert_near(peak(&rows.numbers("total")), 1.07 * 50.0, 0.005);
    assert_near(rows.last("lz"), 10.0, 1e-4);
    Sandbox::new().run(&spun, &[&settings[..], &["time.dt=0.02"]].concat()).fails(1, &["diverged"]);
}

#[test]
fn the_overshoot_of_generalized_alpha_is_not_taken_for_instability() {
    let rows = history(
        BEAM,
        &["time.integrator=generalized-alpha", "solid.beam.young=2e11", "time.dt=100", "time.steps=150"],
    );
    assert_near(rows.last("wall.fy"), 24.0 * 9.81, 1e-5);
}

#[test]
fn a_rounded_tableau_runs_with_a_warning() {
    let scheme = "[scheme.heun]\na = [[], [0.3333], [0, 0.6667]]\nb = [0.25, 0, 0.75]";
    let output =
        Sandbox::new().run(&[BEAM, scheme].concat(), &["time.integrator=heun", "time.dt=1e-4"]).succeeds();
    assert!(output.stderr.contains("order 3 only roughly"));
}
