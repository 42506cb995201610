//! Gradients through every scheme that has them, against differences of whole runs.

use crate::fit::{FIT, YOUNG, assert_gradients_pass, measured};
use crate::harness::*;

/// Beside the built-in ones: a first order, β = 0, a lag of its own, two diagonals, and explicit stages first and last.
const SCHEMES: &str = "[scheme.damped]\nbase = 'newmark'\ngamma = 0.7\nbeta = 0.4
[scheme.central]\nbase = 'newmark'\nbeta = 0
[scheme.lagging]\nbase = 'generalized-alpha'\nalpha_f = 0.1
[scheme.halves]\nbase = 'tr-bdf2'\ngamma = 0.5
[scheme.lobatto]\na = [[0], [0.25, 0.25], [0, 1, 0]]\nb = ['1/6', '2/3', '1/6']
[scheme.backward]\na = [[1]]\nb = [1]\n";
const OWN: [&str; 6] = ["damped", "central", "lagging", "halves", "lobatto", "backward"];

/// Soft enough for the schemes that are stable only at short steps.
const SOFT: [&str; 4] =
    ["solid.beam.box.cells=[2, 1, 1]", "solid.beam.young=3e4", "solid.beam.spin=[1, 2, -1]", "time.steps=6"];

fn assert_every_scheme_passes(settings: &[&str], keys: &[&str]) {
    for name in IMPLICIT.iter().chain(&OWN) {
        eprintln!("{name}");
        let integrator = format!("time.integrator={name}");
        assert_gradients_pass(&[BEAM, SCHEMES].concat(), &[&SOFT, settings, &[&integrator]].concat(), keys);
    }
}

#[test]
fn every_scheme_has_gradients_by_stiffness_damping_mass_and_the_start() {
    assert_every_scheme_passes(
        &["solid.beam.rayleigh={ mass = 2, stiffness = 1e-3 }", "solid.beam.start.stretch=[1.05, 1, 1]"],
        &[
            "solid.beam.young",
            "solid.beam.rayleigh.stiffness",
            "solid.beam.density",
            "solid.beam.start.stretch.0",
        ],
    );
}

/// The load jumps and has corners between the steps, and the prop lets go between two, so schemes start afresh.
#[test]
fn gradients_pass_through_divided_steps_starters_and_a_static_start() {
    let settings = [
        "time.start=static",
        "gravity=[0, -0.5, 0]",
        "solid.beam.rayleigh.mass=2",
        "pin.prop={ box = { min = [0.6, -1, -1], max = [1, 0, 0] }, until = 0.025 }",
        "load.end={ box = { min = [0.6, -1, -1], max = [1, 1, 1] }, force = [0, -30, 5] }",
        "load.end.ramp=[{ time = 0.011, factor = 0 }, { time = 0.014, factor = 1 }, { time = 0.04, factor = 1 }, { time = 0.04, factor = 0 }]",
    ];
    assert_every_scheme_passes(
        &settings,
        &["solid.beam.young", "solid.beam.rayleigh.mass", "load.end.force.1"],
    );
}

/// The density beside a pin changes how the free nodes recoil from it.
#[test]
fn gradients_pass_through_a_consistent_mass_on_moving_pins() {
    let settings = [
        "solid.beam.mass=consistent",
        "solid.beam.viscosity={ phi = 30, psi = 50 }",
        "solid.beam.region.corner={ box = { min = [-1, -1, -1], max = [0.3, 0.1, 1] }, density = 700 }",
        "pin.wall.move.offset=['0.01*sin(40*t)', '5*t^2', 0]",
        "pin.wall.until=0.045",
    ];
    assert_every_scheme_passes(&settings, &["solid.beam.region.corner.density", "solid.beam.young"]);
}

#[test]
fn gradients_pass_through_stiff_quadratic_elements_under_pressure() {
    let settings = [
        "solid.beam.element=quadratic",
        "solid.beam.box.cells=[2, 1, 1]",
        // At 0.3 the cap on λ sets in, so the run has a kink there.
        "solid.beam.poisson=0.4",
        "solid.beam.region.root={ box = { min = [-1, -1, -1], max = [0.3, 1, 1] }, density = 700 }",
        "load.wind={ box = { min = [0, 0.2, -1], max = [1, 1, 1] }, pressure = 2e3 }",
        "pin.wall.move.offset=[0, '5*t^2', 0]",
    ];
    for (integrator, mass) in [("tr-bdf2", "consistent"), ("generalized-alpha", "lumped")] {
        let own = [format!("time.integrator={integrator}"), format!("solid.beam.mass={mass}")];
        let keys = ["solid.beam.poisson", "solid.beam.region.root.density", "load.wind.pressure"];
        assert_gradients_pass(BEAM, &[&settings[..], &[&own[0], &own[1]]].concat(), &keys);
    }
}

#[test]
fn the_gradient_of_a_spring_under_the_trapezoidal_rule_is_its_closed_form() {
    for integrator in ["time.integrator=newmark", "time.integrator=implicit-midpoint"] {
        let sandbox = Sandbox::new();
        sandbox.write("target.csv", "time,tip.ux\n0.7,0.2\n");
        let study = ["study.parameters=['network.spring.stiffness']", "study.iterations=0"];
        let settings =
            [&study[..], &[integrator, "time.dt=0.1", "network.spring.velocity=[3, 0, 0]"]].concat();
        sandbox.run(&[SPRING, FIT].concat(), &settings).succeeds();
        // After n steps u = (v / ω) sin nθ, with θ = 2 atan(ω h / 2). Here ω = 10, and dω/dk = ω / 2k.
        let (angle, angle_slope) = (14.0 * 0.5_f64.atan(), 0.7 / 1.25);
        let (moved, slope) =
            (0.3 * angle.sin(), (0.3 * angle.cos() * angle_slope - 0.03 * angle.sin()) / 40.0);
        assert_near(sandbox.table("fit.csv").last("gradient"), 2.0 * (moved / 0.2 - 1.0) / 0.2 * slope, 1e-6);
    }
}

#[test]
fn a_scheme_with_no_gradient_is_refused_with_those_that_have_one() {
    let sandbox = measured(BEAM, &[], &["tip.uy"]);
    for name in ["rk4", "verlet", "linearized-euler"] {
        let refused = sandbox.run(&[BEAM, FIT].concat(), &[YOUNG, &format!("time.integrator={name}")]);
        refused.fails(2, &[&format!("time.integrator: {name} has no gradient"), &IMPLICIT.join(", ")]);
    }
}
