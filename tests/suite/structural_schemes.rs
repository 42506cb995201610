//! `hht`, `bathe` and `noh-bathe`, against the closed forms of their papers.

use crate::harness::*;

const NAMES: [&str; 3] = ["hht", "bathe", "noh-bathe"];

/// The spectral radius of the scheme with these `keys`, at each of `omega_dt`.
fn radii(keys: &str, omega_dt: &[f64]) -> Vec<f64> {
    let study = format!(
        "scheme.mine = {{ {keys} }}\nstudy = {{ kind = 'spectrum', integrators = ['mine'], omega_dt = {omega_dt:?} }}"
    );
    table(&study, &[], "spectrum.csv").numbers("spectral_radius")
}

#[test]
fn hht_and_bathe_give_the_bits_of_the_schemes_that_they_preset() {
    for (preset, general) in [
        ("base = 'hht'", "base = 'generalized-alpha', alpha_f = 0.05"),
        ("base = 'hht', alpha = 0", "base = 'newmark'"),
        ("base = 'bathe'", "base = 'tr-bdf2', gamma = 0.5"),
    ] {
        let run = |keys: &str| history(BEAM, &[&format!("scheme.mine={{ {keys} }}"), "time.integrator=mine"]);
        assert_eq!(run(preset), run(general), "{preset}");
    }
}

#[test]
fn hht_damps_the_highest_frequencies_by_its_alpha() {
    for alpha in [-0.05, -0.2] {
        let found = radii(&format!("base = 'hht', alpha = {alpha}"), &[1e5])[0];
        assert_near(found, (1.0 + alpha) / (1.0 - alpha), 1e-3);
    }
}

#[test]
fn noh_bathe_is_stable_up_to_its_limit_and_damps_on_the_way() {
    for p in [0.5, 0.54, 2.0 / 3.0] {
        let limit = 2.0 / f64::sqrt((3.0 * p - 1.0) * (1.0 - p));
        let found = radii(&format!("base = 'noh-bathe', p = {p}"), &[2.0, 0.999 * limit, 1.001 * limit]);
        assert!(found[1] <= 1.0 + 1e-12 && found[2] > 1.0, "{p}: {found:?}");
        // The determinant of a step is 1 + q p (1 − p)³ Ω⁴ / 2, where q = (1 − 2p) / (2p (1 − p)).
        assert_near(found[0].powi(2), 1.0 + 4.0 * (1.0 - 2.0 * p) * (1.0 - p).powi(2), 1e-12);
    }
    for beam in on_both_elements(BEAM) {
        let settings = ["time.integrator=noh-bathe", "time.steps=300", "solid.beam.material=linear"];
        let run = |dt| Sandbox::new().run(&beam, &[&settings[..], &[dt]].concat());
        assert!(!run("time.dt={critical=1.86}").succeeds().stderr.contains("stability limit"));
        run("time.dt={critical=1.9}").fails(1, &["predicted stability limit", "diverged"]);
    }
}

#[test]
fn a_parameter_out_of_range_is_refused() {
    assert_refused(
        BEAM,
        &[
            ("[scheme.hht]\nalpha = 0.1", "scheme.hht.alpha", "from -1/3 to 0"),
            ("[scheme.hht]\nalpha = -0.34", "scheme.hht.alpha", "from -1/3 to 0"),
            ("[scheme.noh-bathe]\np = 0.4", "scheme.noh-bathe.p", "from 1/2 to 2/3"),
            ("[scheme.noh-bathe]\np = 0.7", "scheme.noh-bathe.p", "from 1/2 to 2/3"),
        ],
    );
    history(BEAM, &["time.integrator=hht", "scheme.hht.alpha=-1/3"]);
}

const SHAKEN: [&str; 3] = [
    "gravity=[0, 0, 0]",
    "solid.beam.rayleigh={ mass = 5, stiffness = 1e-4 }",
    "pin.wall.move={ offset = [0, '0.005*sin(60*t)^4', 0] }",
];

#[test]
fn each_has_order_two_with_damping_and_a_moving_pin_on_both_elements_and_masses() {
    let study = format!(
        "[time]\nduration = 0.03\n[study]\nkind = 'convergence'\nintegrators = {NAMES:?}\ndt = [2e-4, 1e-4]"
    );
    for beam in on_both_elements(&beam_with(&study)) {
        for mass in ["solid.beam.mass=lumped", "solid.beam.mass=consistent"] {
            let settings = [&SHAKEN[..], &[mass, "solid.beam.box.cells=[2, 1, 1]"]].concat();
            let orders = table(&beam, &settings, "orders.csv").numbers("order");
            assert!(orders.iter().all(|order| (order - 2.0).abs() < 0.1), "{mass}: {orders:?}");
        }
    }
}

#[test]
fn the_ledger_and_the_reactions_agree_with_rk4() {
    let run = |name: &str| {
        let settings = [&format!("time.integrator={name}"), "time.dt=2e-4", "time.steps=200"];
        history(BEAM, &[&SHAKEN[..], &settings].concat())
    };
    let exact = run("rk4");
    for name in NAMES {
        let rows = run(name);
        for column in ["work", "dissipated", "wall.fy"] {
            let difference = relative_difference(&rows.numbers(column), &exact.numbers(column));
            assert!(difference < 2e-3, "{name}, {column}: {difference}");
        }
    }
}

#[test]
fn each_resumes_with_the_same_bits() {
    for name in NAMES {
        assert_resumes(
            BEAM,
            &[&SHAKEN[..], &[&format!("time.integrator={name}"), "time.dt=5e-4"]].concat(),
            4,
            9,
        );
    }
}

#[test]
fn bathe_keeps_a_factor_for_each_solve_through_an_impact() {
    let bar = std::fs::read_to_string(project("experiments/precision-impact.toml")).unwrap();
    let sandbox = Sandbox::new();
    let time = "time={ integrator = 'bathe', dt = 4e-4, steps = 60 }";
    sandbox.run(bar.split("[study]").next().unwrap(), &[time]).succeeds();
    // One factor between them would be made again for nearly every solve.
    assert!(sandbox.summary()["counts"]["factorizations"].as_u64() <= Some(16));
}

#[test]
fn noh_bathe_takes_two_evaluations_a_step_and_keeps_momentum() {
    let sandbox = Sandbox::new();
    let settings =
        ["gravity=[0, 0, 0]", "solid.beam.spin=[3, 9, 1]", "time.integrator=noh-bathe", "time.dt=1e-3"];
    sandbox
        .run(&edited(BEAM, WALL, ""), &[&settings[..], &["solid.beam.velocity=[1, 0, 0]"]].concat())
        .succeeds();
    assert_eq!(sandbox.summary()["counts"]["force_evaluations"], 21);
    assert_near(sandbox.table("history.csv").last("px"), 24.0, 1e-12);
}
