//! Runge-Kutta methods whose stages are coupled, and what `energy-momentum` has in common with them.

use crate::energy_momentum::{SHAKEN_WALL, TUMBLING, drift, energy_error};
use crate::harness::*;

const GAUSS: &str =
    "[scheme.gauss]\na = [[0.25, '1/4 - sqrt(3)/6'], ['1/4 + sqrt(3)/6', 0.25]]\nb = [0.5, 0.5]\n";

const LOBATTO: &str = r#"
[scheme.iiia]
a = [[], ["5/24", "1/3", "-1/24"], ["1/6", "2/3", "1/6"]]
b = ["1/6", "2/3", "1/6"]

[scheme.iiib]
a = [["1/6", "-1/6"], ["1/6", "1/3"], ["1/6", "5/6"]]
b = ["1/6", "2/3", "1/6"]

[scheme.iiic]
a = [["1/6", "-1/3", "1/6"], ["1/6", "5/12", "-1/12"], ["1/6", "2/3", "1/6"]]
b = ["1/6", "2/3", "1/6"]
c = [0, 0.5, 1]
"#;

const BUILT_IN: [&str; 3] = ["energy-momentum", "radau3", "radau5"];

#[test]
fn each_has_its_order_with_viscosity_and_a_moving_pin() {
    let study = "[time]\nduration = 0.016\n[study]\nkind = 'convergence'\ndt = [8e-4, 4e-4]\n\
        integrators = ['energy-momentum', 'radau3', 'radau5', 'gauss', 'iiia', 'iiib', 'iiic']\n";
    for mass in ["solid.beam.mass=lumped", "solid.beam.mass=consistent"] {
        let settings = [
            "solid.beam.box.cells=[3, 1, 1]",
            "solid.beam.rayleigh={ mass = 5, stiffness = 2e-4 }",
            SHAKEN_WALL,
            mass,
        ];
        let orders = table(&beam_with(&[GAUSS, LOBATTO, study].concat()), &settings, "orders.csv");
        let expected = [2, 3, 5, 4, 4, 4, 4].map(f64::from);
        assert_eq!(orders.numbers("expected_order"), expected);
        let is_near = |(found, order): (&f64, f64)| (found - order).abs() < 0.3;
        assert!(orders.numbers("order").iter().zip(expected).all(is_near), "{orders:?}");
    }
}

#[test]
fn radau_follows_a_tumbling_steel_block_and_gauss_keeps_its_angular_momentum() {
    let steel = ["solid.block.young=2e11", "time.steps=6"];
    let tip = |name: &str, more: &[&str]| {
        history(TUMBLING, &[&steel, more, &[&format!("time.integrator={name}")]].concat()).last("tip.uz")
    };
    let exact = tip("radau5", &["time.dt=0.0125", "time.steps=24"]);
    assert_near(tip("radau5", &[]), exact, 1e-3);
    assert_near(tip("radau3", &[]), exact, 1e-2);
    let rows = history(&[TUMBLING, GAUSS].concat(), &["time.integrator=gauss", "solver.tolerance=1e-10"]);
    assert!(drift(&rows, ["lx", "ly", "lz"]) < 1e-9 && energy_error(&rows) < 1e-2);
}

#[test]
fn the_default_tolerance_holds_the_motion_on_one_factor() {
    for name in BUILT_IN {
        let (sandbox, name) = (Sandbox::new(), format!("time.integrator={name}"));
        let exact = history(
            BEAM,
            &[&name, "solid.beam.young=1e8", "solver.tolerance=1e-11", "solver.linear=cholesky"],
        );
        sandbox.run(BEAM, &[&name, "solid.beam.young=1e8"]).succeeds();
        let found = sandbox.table("history.csv");
        assert!(relative_difference(&found.numbers("tip.uy"), &exact.numbers("tip.uy")) < 1e-4, "{name}");
        assert_eq!(sandbox.summary()["counts"]["factorizations"], 1, "{name}");
    }
}

#[test]
fn the_sweeps_do_not_stall_on_a_chain_that_whips() {
    let chain = ["strand.thread.stiffness=1e5", "time.integrator=radau5", "time.steps=60"];
    let [found, exact] = ["solver.tolerance=1e-4", "solver.tolerance=1e-8"]
        .map(|own| history(THREAD, &[&chain[..], &[own]].concat()));
    assert!(relative_difference(&found.numbers("tip.uy"), &exact.numbers("tip.uy")) < 1e-3);
}

#[test]
fn each_resumes_with_the_same_bits() {
    for name in BUILT_IN {
        assert_resumes(TUMBLING, &[&format!("time.integrator={name}")], 4, 8);
    }
    assert_resumes(&[BEAM, LOBATTO].concat(), &["time.integrator=iiia", SHAKEN_WALL], 4, 8);
}

#[test]
fn a_pin_that_accelerates_as_gravity_does_carries_no_load() {
    for name in BUILT_IN {
        let falling =
            ["gravity=[0, -10, 0]", "pin.wall.move.offset=[0, '-5*t^2', 0]", "solver.tolerance=1e-10"];
        let rows = history(BEAM, &[&falling[..], &[&format!("time.integrator={name}")]].concat());
        assert_near(rows.last("tip.uy"), -0.05, 1e-8);
        assert!(rows.last("wall.fy").abs() < 1e-4, "{name}: {rows:?}");
    }
}

#[test]
fn a_full_tableau_adapts_by_its_embedded_weights() {
    let adaptive = "[time]\nintegrator = 'iiic'\nduration = 1\nadaptive.tolerance = 1e-4\n";
    let experiment = [SPRING, LOBATTO, "embedded = [0, 1, 0]\n", adaptive].concat();
    let rows = history(&experiment, &["network.spring.velocity=['x', 0, 0]"]);
    assert_near(rows.last("tip.ux"), 0.1 * 10f64.sin(), 1e-3);
}

#[test]
fn each_is_stable_at_any_step_and_has_the_radius_of_its_pade_approximant() {
    let study = "[study]\nkind = 'spectrum'\nomega_dt = [3]\nintegrators = ['radau3', 'gauss', 'iiia', 'iiib', 'iiic']\n";
    let sandbox = Sandbox::new();
    let output = sandbox.run(&[GAUSS, LOBATTO, study].concat(), &[]).succeeds();
    assert_eq!(output.stdout.matches("always").count(), 5, "{output:?}");
    // |1 + z/3| / |1 − 2z/3 + z²/6|, and |1 + z/4| / |1 − 3z/4 + z²/4 − z³/24|, at z = 3i.
    let exact = [2f64.sqrt() / 0.5f64.hypot(2.0), 1.0, 1.0, 1.0, 1.25 / 1.25f64.hypot(1.125)];
    assert!(relative_difference(&sandbox.table("spectrum.csv").numbers("spectral_radius"), &exact) < 1e-10);
}

#[test]
fn a_block_that_could_not_be_solved_is_refused_with_the_cause() {
    let cases = [
        ("a = [[0.5, 0.5], [0.25, 0.25]]\nb = [0.5, 0.5]", "scheme.s.a", "stages 1 to 2 are coupled"),
        ("a = [[0, 1], [0, 0]]\nb = [0.5, 0.5]", "scheme.s.a", "singular"),
        ("a = [[0.25, 1], [1, 0.25]]\nb = [0.5, 0.5]", "scheme.s.a", "real part is -0.7500"),
    ];
    assert_refused(&[BEAM, "[scheme.s]\n"].concat(), &cases);
}
