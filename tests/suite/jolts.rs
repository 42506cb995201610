//! What happens in an instant: a pin lets go or changes its velocity, a load jumps, a body cracks.

use crate::harness::*;
use crate::library::simulation;

/// Steel on rollers, in steps that are thousands of times too long for its vibrations. It yields at a strain of 1/800.
const BAR: &str = r#"gravity = [0, 0, 0]
pin.wall = { box = { min = [0, -1, -1], max = [0, 1, 1] }, axes = "x" }
pin.floor = { box = { min = [-1, 0, -1], max = [1, 0, 1] }, axes = "y" }
pin.side = { box = { min = [-1, -1, 0], max = [1, 1, 0] }, axes = "z" }
time = { dt = 4e-4, steps = 12 }

[solid.bar]
box = { size = [0.02, 0.004, 0.004], cells = [2, 1, 1] }
element = "linear"
young = 2e11
poisson = 0
density = 7800
"#;

const YIELDING: &str = "solid.bar.plasticity={ model = 'von-mises', yield_stress = 2.5e8 }";
const END: &str = "box = { min = [0.02, -1, -1], max = [1, 1, 1] }";

/// 1 kg of steel on a pin.
const CUBE: &str = r#"solid.cube = { box = { size = [0.1, 0.1, 0.1], cells = [1, 1, 1] }, element = "linear", young = 2e11, poisson = 0.3, density = 1000 }
pin.base.box = { min = [-1, 0, -1], max = [1, 0, 1] }
time = { dt = 0.1, steps = 6 }
"#;

fn under(name: &str, experiment: &str, settings: &[&str]) -> Table {
    history(experiment, &[settings, &[&format!("time.integrator={name}")]].concat())
}

/// How far the end of [`BAR`] has moved along it, after each step.
fn stretches(name: &str, settings: &[&str]) -> Vec<f64> {
    let mut run = simulation(BAR, &[settings, &[&format!("time.integrator={name}")]].concat());
    let end = 3 * run.rest().chunks(3).position(|point| point[0] > 0.019).unwrap();
    (0..12).map(|_| run.step().map(|_| run.displacement()[end]).expect(name)).collect()
}

#[test]
fn a_yielded_bar_that_is_let_go_springs_back_and_no_more() {
    for until in [0.002, 0.00213] {
        let grip = format!(
            "pin.grip={{ {END}, axes = 'x', until = {until}, move = [{{ time = 0 }}, {{ time = 0.0012, offset = [2e-4, 0, 0] }}] }}"
        );
        for name in IMPLICIT.into_iter().chain(["linearized-euler"]) {
            let tip = stretches(name, &[YIELDING, &grip]);
            // A scheme that does not damp swings by the elastic stretch, of 2.5e-5 m.
            let swing = if ["newmark", "implicit-midpoint"].contains(&name) { 3.5e-5 } else { 1e-5 };
            assert!(tip[5..].iter().all(|tip| (tip - 1.75e-4).abs() < swing), "{name}, {until}: {tip:?}");
        }
    }
}

#[test]
fn a_sudden_load_below_the_yield_stress_does_not_throw_a_bar() {
    for ramp in ["1", "[{ time = 0.001, factor = 0 }, { time = 0.001, factor = 1 }]", "'step(t - 0.0008)'"] {
        let load = format!("load.pull={{ {END}, traction = [1.5e8, 0, 0], ramp = {ramp} }}");
        for name in IMPLICIT {
            let tip = stretches(name, &[YIELDING, &load]);
            // The static stretch is 1.5e-5 m, and the true peak a little over twice that.
            assert!(peak(&tip) < 4e-5 && peak(&tip) > 1.4e-5, "{name}, {ramp}: {tip:?}");
        }
    }
}

#[test]
fn generalized_alpha_gives_no_energy_to_an_elastic_bar_that_is_let_go() {
    let grip = format!("pin.grip={{ {END}, axes = 'x', until = 0.0008, move.offset = [2e-5, 0, 0] }}");
    let total = under("generalized-alpha", BAR, &[&grip, "time.start=static"]).numbers("total");
    assert!(peak(&total) < 1.001 * total[0], "{total:?}");
}

#[test]
fn a_crack_does_not_throw_the_halves_of_a_yielded_bar() {
    let grip = format!("pin.grip={{ {END}, axes = 'x', move.offset = ['0.1*t', 0, 0] }}");
    let ductile = [YIELDING, "solid.bar.plasticity.hardening=1e9", "solid.bar.fracture.stress=2.6e8", &grip];
    for name in ["backward-euler", "bdf2", "generalized-alpha", "tr-bdf2", "sdirk3"] {
        let rows = under(name, BAR, &ductile);
        assert!(rows.last("pieces") > 1.0, "{name}");
        assert!(
            rows.last("plastic_work") < rows.last("work")
                && peak(&rows.numbers("kinetic")) < 0.01 * rows.last("work"),
            "{name}: {rows:?}"
        );
    }
}

/// The keys of x = t²/2, this far apart.
fn measured(gap: f64) -> String {
    let key = |index: u32| {
        format!(
            "{{ time = {}, offset = [{}, 0, 0] }}",
            gap * f64::from(index),
            0.5 * (gap * f64::from(index)).powi(2)
        )
    };
    format!("pin.base.move=[{}]", (0..=(0.7 / gap) as u32).map(key).collect::<Vec<_>>().join(", "))
}

#[test]
fn reactions_balance_the_momentum_under_every_implicit_scheme() {
    for (gap, mass) in [(0.1, "lumped"), (0.025, "lumped"), (0.037, "consistent")] {
        for name in IMPLICIT {
            let rows = under(name, CUBE, &[&measured(gap), &format!("solid.cube.mass={mass}")]);
            let needed: Vec<f64> =
                rows.numbers("px").windows(2).map(|pair| (pair[1] - pair[0]) / 0.1).collect();
            let [force, weight, moment] =
                ["base.fx", "base.fy", "base.mz"].map(|column| rows.numbers(column));
            assert!(
                relative_difference(&force[2..], &needed[1..]) < 1e-3,
                "{name}, {gap}: {force:?} for {needed:?}"
            );
            if gap != 0.037 && ["backward-euler", "tr-bdf2", "sdirk3"].contains(&name) {
                assert!(relative_difference(&force[2..], &[1.0; 5]) < 0.01, "{name}, {gap}: {force:?}");
                assert!(relative_difference(&weight[2..], &[9.81; 5]) < 0.01, "{name}, {gap}: {weight:?}");
                assert!(relative_difference(&moment[2..], &[-0.05; 5]) < 0.01, "{name}, {gap}: {moment:?}");
            }
        }
    }
}

#[test]
fn a_kink_in_a_formula_takes_its_impulse_too() {
    let rows = under("tr-bdf2", CUBE, &["pin.base.move.offset=['max(0, t - 0.2)', 0, 0]"]);
    assert!(
        relative_difference(&rows.numbers("base.fx"), &[0.0, 0.0, 0.0, 10.0, 0.0, 0.0, 0.0]) < 1e-3,
        "{rows:?}"
    );
}

#[test]
fn a_scheme_that_rings_says_so() {
    let stderr = |name: &str, motion: &str| {
        let (time, motion) = (
            format!("time={{ integrator = '{name}', dt = 0.005, steps = 30 }}"),
            format!("pin.base.move.offset=['{motion}', 0, 0]"),
        );
        Sandbox::new()
            .run(CUBE, &["gravity=[0, 0, 0]", &time, &motion])
            .succeeds()
            .warnings_besides_the_mesh()
    };
    for name in ["newmark", "implicit-midpoint", "generalized-alpha"] {
        assert!(stderr(name, "0.01*sin(4*pi*t)").contains(&format!("{name} rings")), "{name}");
        assert_eq!(stderr(name, "0.01*sin(4*pi*t)^6"), "", "{name}");
    }
    assert_eq!(stderr("tr-bdf2", "0.01*sin(4*pi*t)"), "");
}

#[test]
fn adaptive_steps_do_not_leap_past_a_tear() {
    let settings = [
        "gravity=[0, 0, 0]",
        "cloth.sheet.grid.cells=[2, 1]",
        "cloth.sheet.tear=0.05",
        "cloth.sheet.damping=5",
        "pin.hand={ box = { min = [1, -1, -1], max = [1, 1, 2] }, move.offset = ['0.001*t', 0, 0] }",
        "time={ integrator = 'tr-bdf2', duration = 70, adaptive.tolerance = 1e-2 }",
    ];
    let rows = history(SHEET, &settings);
    let first = rows.numbers("max_strain").into_iter().find(|&strain| strain > 0.05);
    assert!(first.is_some_and(|strain| strain <= 0.0505) && rows.last("pieces") > 1.0, "{first:?}");
}
