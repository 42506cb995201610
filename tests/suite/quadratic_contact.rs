//! Contact on the six-node faces of quadratic solids, under each method.

use crate::harness::*;

/// 16 kg, exactly on the floor.
const BLOCK: &str = r#"[solid.block]
box = { size = [0.4, 0.1, 0.4], cells = [2, 1, 2] }
element = "quadratic"
young = 1e7
poisson = 0.3
density = 1000

[obstacle.floor]
plane = { point = [0, 0, 0], normal = [0, 1, 0] }

[time]
duration = 0.2
"#;

/// 8 kg, with one corner lowest, at (0, 0.003, 0).
const CUBE: &str = r#"[solid.cube]
box = { size = [0.2, 0.2, 0.2], cells = [1, 1, 1] }
element = "quadratic"
young = 1e7
poisson = 0.3
density = 1000
rotate = { axis = [-1, 0, 1], angle = 50 }
translate = [0, 0.003, 0]
velocity = [0, -1, 0]
"#;

const FLOOR: &str = "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\n";

const BARRIER: [&str; 3] = ["contact.method=barrier", "time.integrator=backward-euler", "time.dt=0.01"];
const PENALTY: [&str; 3] = ["contact.method=penalty", "time.integrator=bdf2", "time.dt=0.005"];
const SPRINGS: [&str; 3] = ["contact.method=penalty", "time.integrator=verlet", "time.dt={ critical = 0.9 }"];
const PROJECTION: [&str; 3] =
    ["contact.method=projection", "time.integrator=verlet", "time.dt={ critical = 0.5 }"];

fn under(method: [&str; 3], experiment: &str, settings: &[&str]) -> Table {
    history(experiment, &[&method, settings].concat())
}

fn least(rows: &Table, column: &str) -> f64 {
    rows.numbers(column).into_iter().fold(f64::INFINITY, f64::min)
}

#[test]
fn a_block_that_is_pressed_on_the_floor_has_a_uniform_stress() {
    let tables = r#"[load.top]
box = { min = [0, 0.1, 0], max = [1, 1, 1] }
traction = [0, -2000, 0]

[probe]
corner.at = [0, 0, 0]
rim.at = [0.1, 0, 0]
middle.at = [0.2, 0, 0.2]
between.at = [0.1, 0, 0.1]
"#;
    for method in [BARRIER, PENALTY] {
        let rows = under(method, &[BLOCK, tables].concat(), &["gravity=[0, 0, 0]"]);
        for probe in ["corner", "rim", "middle", "between"] {
            assert_near(rows.last(&format!("{probe}.syy")), -2000.0, 0.02);
        }
    }
}

#[test]
fn a_stiff_block_sinks_by_its_weight_over_its_springs() {
    let rows = under(
        PENALTY,
        BLOCK,
        &[
            "solid.block.young=1e11",
            "contact.stiffness=4e4",
            "time.integrator=backward-euler",
            "time.duration=0.5",
        ],
    );
    // Eight mid-edge nodes within, eight on the rim at a half, and nine corners at a hundredth.
    assert_near(rows.last("min_gap"), -16.0 * 9.81 / (12.09 * 4e4), 1e-3);
}

#[test]
fn a_block_on_a_slope_obeys_coulomb() {
    let (sine, cosine) = 30f64.to_radians().sin_cos();
    let gravity = format!("gravity={:?}", [9.81 * sine, -9.81 * cosine, 0.0]);
    for method in [BARRIER, PENALTY, SPRINGS, PROJECTION] {
        let [sliding, stuck] = [0.4, 0.7].map(|friction| {
            // Dropped onto undamped springs, it would bounce, and slip while it is unloaded.
            let start = (method == SPRINGS && friction > sine / cosine).then_some("time.start=static");
            let friction = format!("contact.friction={friction}");
            under(
                method,
                BLOCK,
                &[&[&gravity, &friction, "solid.block.rayleigh.stiffness=2e-5"], start.as_slice()].concat(),
            )
        });
        assert_near(sliding.last("px") / 16.0, 9.81 * (sine - 0.4 * cosine) * sliding.last("time"), 0.03);
        assert!((stuck.last("cx") - 0.2).abs() < 2e-4, "{method:?}");
    }
}

#[test]
fn a_cube_that_lands_on_a_corner_neither_sinks_in_nor_gains_energy() {
    for (method, deepest) in [(BARRIER, 0.0), (PENALTY, 0.004), (SPRINGS, 0.004)] {
        let rows = under(method, &[CUBE, FLOOR].concat(), &["time.duration=0.1"]);
        let totals = rows.numbers("total");
        assert!(least(&rows, "min_gap") > -deepest && peak(&rows.numbers("floor.fy")) > 400.0, "{method:?}");
        assert!(totals.iter().all(|total| total - totals[0] < 0.04), "{method:?}");
        assert_eq!(peak(&rows.numbers("inverted")), 0.0);
    }
}

#[test]
fn bodies_that_meet_keep_their_momentum_with_either_mass() {
    let target = edited(&edited(BLOCK, FLOOR, ""), "density", "translate = [-0.17, -0.1, -0.22]\ndensity");
    let lumped = [BARRIER, PENALTY, SPRINGS, PROJECTION].map(|method| (method, "lumped", 0.3));
    let consistent =
        [(BARRIER, "consistent", 0.3), (PENALTY, "consistent", 0.3), (SPRINGS, "consistent", 0.0)];
    for (method, mass, friction) in lumped.into_iter().chain(consistent) {
        let own = [
            format!("solid.block.mass={mass}"),
            format!("solid.cube.mass={mass}"),
            format!("contact.friction={friction}"),
        ];
        let common =
            ["gravity=[0, 0, 0]", "time.duration=0.05", "probe.hit={ at = [0, 0, 0], body = 'block' }"];
        let rows =
            under(method, &[CUBE, &target].concat(), &[common, own.each_ref().map(String::as_str)].concat());
        assert_near(rows.last("py"), -8.0, 1e-3);
        assert!(rows.last("hit.uy") < -0.01, "{method:?} {mass}");
        assert!(least(&rows, "min_gap") > if method == BARRIER { 0.0 } else { -0.004 }, "{method:?} {mass}");
    }
}

#[test]
fn impulses_refuse_a_consistent_mass() {
    for (method, cause) in [(PROJECTION, "`projection`"), (SPRINGS, "friction under an explicit")] {
        let settings = [&method[..], &["solid.block.mass=consistent", "contact.friction=0.3"]].concat();
        Sandbox::new().run(BLOCK, &settings).fails(2, &["solid.block", "`consistent`", cause]);
    }
}

#[test]
fn contact_forces_pass_the_check() {
    for method in [BARRIER, PENALTY] {
        let settings =
            [&method[..], &["contact.friction=0.3", "solid.cube.translate=[0.2, 0.2, 0.2]"]].concat();
        let sandbox = Sandbox::new();
        sandbox.write("case.toml", [CUBE, BLOCK].concat());
        let report = sandbox.with_settings(&["check", "case.toml", "--json"], &settings).succeeds().json();
        assert!(report["terms"].as_array().unwrap().iter().any(|term| term["name"] == "contact.friction"));
    }
}
