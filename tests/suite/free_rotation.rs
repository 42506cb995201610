//! Stiff bodies that turn at steps where their inertia is lost in the round-off of their stiffness.

use crate::harness::{assert_near, history, relative_difference};

/// A steel cube of 1 cm, which turns by 0.02 rad in each step of `h`. Its ω_max is about 2e6 rad/s.
const CUBE: &str = r#"gravity = [0, 0, 0]

[parameters]
h = 1

[solid.cube]
box = { size = [0.01, 0.01, 0.01], cells = [1, 1, 1] }
young = 2e11
poisson = 0.3
density = 7800
spin = [0, 0, "0.02/h"]

[probe.corner]
at = [0.01, 0.01, 0.01]

[time]
integrator = "backward-euler"
dt = "h"
steps = 10
"#;

#[test]
fn a_rigid_body_turns_as_far_in_a_step_however_long_that_is() {
    for setting in [
        "solid.cube.element=linear",
        "solid.cube.mass=consistent",
        "solid.cube.material=linear",
        "solid.cube.material=corotated",
        "time.integrator=tr-bdf2",
        "time.integrator=generalized-alpha",
    ] {
        let path = |step: &str| {
            let rows = history(CUBE, &[setting, step]);
            ["corner.ux", "corner.uy", "corner.uz"].map(|column| rows.numbers(column)).concat()
        };
        let resolved = path("parameters.h=0.01");
        for step in ["parameters.h=10", "parameters.h=1e4"] {
            let difference = relative_difference(&path(step), &resolved);
            assert!(difference < 1e-3, "{setting}, {step}: {difference}");
        }
    }
}

#[test]
fn it_keeps_its_angular_momentum_as_it_falls() {
    let rows = history(CUBE, &["gravity=[0, 0, -9.81]", "time.integrator=bdf2", "parameters.h=3"]);
    assert_near(rows.last("lz"), rows.numbers("lz")[0], 2e-3);
}
