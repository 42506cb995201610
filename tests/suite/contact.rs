//! Obstacles and bodies that touch, under each method.

use crate::harness::*;
use proptest::prelude::*;

/// 16 kg, exactly on the floor.
const BLOCK: &str = r#"[solid.block]
box = { size = [0.4, 0.1, 0.4], cells = [2, 1, 2] }
young = 1e7
poisson = 0.3
density = 1000
element = "linear"
[obstacle.floor]
plane = { point = [0, 0, 0], normal = [0, 1, 0] }

[time]
dt = 0.02
duration = 0.5
"#;

/// 8 kg, exactly on the block.
const TOP: &str = "[solid.top]\nbox = { size = [0.2, 0.2, 0.2], cells = [2, 2, 2] }\ntranslate = [0.07, 0.1, 0.12]\nyoung = 1e7\npoisson = 0.3\ndensity = 1000\nelement = 'linear'\n";

/// 2 kg, a metre up.
const BEAD: &str = r#"gravity = [0, 0, 0]

[network.bead]
points = [[0, 1, 0], [0.1, 1, 0]]
masses = [1, 1]
bonds = [[0, 1]]
stiffness = 1
velocity = [3, -4, 0]

[obstacle.floor]
plane = { point = [0, 0, 0], normal = [0, 1, 0] }

[time]
integrator = "symplectic-euler"
dt = 1e-3
steps = 400
"#;

const BARRIER: [&str; 3] = ["contact.method=barrier", "time.integrator=backward-euler", "time.dt=0.01"];
const PENALTY: [&str; 3] = ["contact.method=penalty", "time.integrator=bdf2", "time.dt=0.005"];
const SPRINGS: [&str; 3] = ["contact.method=penalty", "time.integrator=symplectic-euler", "time.dt=1e-4"];
const PROJECTION: [&str; 3] = ["contact.method=projection", "time.integrator=verlet", "time.dt=1e-4"];
const METHODS: [[&str; 3]; 4] = [BARRIER, PENALTY, SPRINGS, PROJECTION];

fn under(method: [&str; 3], experiment: &str, settings: &[&str]) -> Table {
    history(experiment, &[&method, settings].concat())
}

fn least(rows: &Table, column: &str) -> f64 {
    rows.numbers(column).into_iter().fold(f64::INFINITY, f64::min)
}

fn late_mean(rows: &Table, column: &str) -> f64 {
    let values = rows.numbers(column);
    values[values.len() / 2..].iter().sum::<f64>() / values.len().div_ceil(2) as f64
}

proptest! {
    #![proptest_config(seeded(4))]

    #[test]
    fn a_block_on_a_slope_obeys_coulomb(degrees in 15.0..35.0f64, heading in 0.0..6.0f64) {
        let (sine, cosine) = degrees.to_radians().sin_cos();
        let gravity = format!("gravity={:?}", [sine * heading.cos(), -cosine, sine * heading.sin()].map(|part| 9.81 * part));
        for method in METHODS {
            let [sliding, stuck] = [0.7, 1.15].map(|share| {
                let friction = format!("obstacle.floor.friction={}", share * sine / cosine);
                // Dropped onto undamped springs, it would bounce, and slip while it is unloaded.
                let start = (method == SPRINGS && share > 1.0).then_some("time.start=static");
                under(method, BLOCK, &[&[&gravity, &friction, "solid.block.rayleigh.stiffness=2e-5"], start.as_slice()].concat())
            });
            assert_near(sliding.last("px").hypot(sliding.last("pz")) / 16.0, 9.81 * 0.3 * sine * 0.5, if method == SPRINGS { 0.05 } else { 0.01 });
            prop_assert!((stuck.last("cx") - 0.2).hypot(stuck.last("cz") - 0.2) < 2e-4, "{method:?}");
        }
    }

    #[test]
    fn a_collision_keeps_momentum_and_makes_no_energy(angle in 0.0..40.0f64, speed in 1.0..4.0f64) {
        let free = edited(&[BLOCK, TOP].concat(), "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }", "[contact]\nfriction = 0.3");
        let (turn, throw) = (format!("solid.top.rotate={{ axis = [0, 0, 1], angle = {angle} }}"), format!("solid.top.velocity=[0.3, {}, 0]", -speed));
        for method in METHODS {
            let rows = under(method, &free, &[&turn, &throw, "gravity.1=0", "solid.top.translate=[0.17, 0.13, 0.12]", "time.duration=0.15"]);
            assert_near(rows.last("py"), -8.0 * speed, 1e-3);
            assert_near(rows.last("px"), 2.4, 1e-2);
            let total = rows.numbers("total");
            prop_assert!(peak(&total) < 1.1 * total[0] && rows.last("dissipated") > 0.0, "{method:?}");
            let deepest = if method == BARRIER { 0.0 } else { -0.01 };
prop_assert!(least(&rows, "min_gap") > deepest, "{method:?}");
        }
    }
}

#[test]
fn a_stack_that_starts_in_touch_rests_its_weight_on_the_floor() {
    for method in METHODS {
        let rows = under(method, &[BLOCK, TOP].concat(), &["contact.friction=0.4"]);
        assert_near(late_mean(&rows, "floor.fy"), 24.0 * 9.81, 0.01);
        assert!((rows.last("cy") - 0.1).abs() < 1e-3, "{method:?}");
    }
}

#[test]
fn an_equilibrium_can_rest_on_an_obstacle() {
    for method in ["contact.method=barrier", "contact.method=penalty"] {
        let settings = [method, "contact.friction=0.5", "gravity.0=2"];
        let alone = history(&[BLOCK, TOP, "[study]\nkind = 'static'"].concat(), &settings);
        assert_near(alone.last("floor.fy"), 24.0 * 9.81, 1e-5);
        assert_near(alone.last("floor.fx"), -48.0, 1e-5);
        let started = history(BLOCK, &[method, "time.start=static"]);
        assert!(peak(&started.numbers("kinetic")) < 1e-12);
    }
}

#[test]
fn a_belt_brings_a_block_up_to_speed_and_loses_half_its_work() {
    for method in METHODS {
        let rows = under(method, BLOCK, &["obstacle.floor.move.offset=['t', 0, 0]", "contact.friction=0.4"]);
        assert_near(rows.last("px"), 16.0, 0.02);
        assert_near(rows.last("work"), 16.0, 0.05);
        assert_near(rows.last("dissipated"), 8.0, 0.05);
    }
}

#[test]
fn nothing_tunnels_through_a_sheet_from_either_side() {
    let sheet = edited(BLOCK, "plane = { point = [0, 0, 0], normal = [0, 1, 0] }", "mesh = 'sheet.obj'");
    let sandbox = Sandbox::new();
    sandbox.write("sheet.obj", "v -1 0 -1\nv 1 0 -1\nv 1 0 1\nv -1 0 1\nf 1 2 3 4\n");
    for (method, speed) in [(BARRIER, 100.0), (PENALTY, 10.0), (PROJECTION, 10.0)] {
        for side in [1.0, -1.0] {
            let start = [
                format!("solid.block.translate.1={}", 0.3 * side),
                format!("solid.block.velocity.1={}", -speed * side),
            ];
            sandbox
                .run(
                    &sheet,
                    &[&method[..], &[&start[0], &start[1], "time.duration=0.1", "gravity.1=0"]].concat(),
                )
                .succeeds();
            assert!(
                sandbox.table("history.csv").numbers("cy").iter().all(|height| height * side > 0.0),
                "{method:?}"
            );
        }
    }
}

#[test]
fn a_paddle_that_turns_a_quarter_in_a_step_does_not_miss() {
    let paddle = "[obstacle.paddle]\nbox = { min = [-1, 0.02, -0.21], max = [1, 0.08, -0.2] }\nmove.rotate = { axis = [0, 1, 0], angle = '-4500*t', center = [-0.3, 0, -0.2] }";
    let [divided, rows] = ["time.integrator=auto", "time.integrator=backward-euler"]
        .map(|integrator| history(&[BLOCK, paddle].concat(), &["time.duration=0.02", integrator]));
    for rows in [&divided, &rows] {
        assert!(least(rows, "min_gap") > 0.0 && rows.last("cx") < -0.3);
    }
    assert_near(rows.last("paddle.fx") * 0.02, rows.last("px"), 1e-2);
}

#[test]
fn projection_reflects_by_restitution_and_slows_by_its_two_laws() {
    for (law, speed) in [("contact.friction=0.25", 3.0 - 0.25 * 6.0), ("contact.tangential_scale=0.9", 2.7)] {
        let rows = history(BEAD, &["contact.restitution=0.5", law]);
        assert_near(rows.last("py"), 2.0 * 2.0, 1e-9);
        assert_near(rows.last("px"), 2.0 * speed, 1e-9);
        assert_near(rows.last("dissipated"), 25.0 - 4.0 - speed * speed, 1e-9);
    }
}

#[test]
fn a_crack_that_closes_bears_a_load_again() {
    let grip = "[contact]\n[pin.grip]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove = [{ time = 0 }, { time = 0.2, offset = [0.06, 0, 0] }, { time = 0.5, offset = [-0.01, 0, 0] }]";
    let bar = edited(&[BEAM, grip].concat(), "steps = 10", "duration = 0.7");
    for method in [BARRIER, PENALTY, PROJECTION] {
        let settings = ["gravity=[0, 0, 0]", "solid.beam.fracture.stress=3e4", "solid.beam.rayleigh.mass=30"];
        let rows = under(method, &bar, &settings);
        assert!(rows.last("pieces") > 1.0 && rows.last("grip.fx") < -100.0, "{method:?}");
        assert!(
            under(method, &bar, &[&settings[..], &["contact.self=false"]].concat()).last("grip.fx").abs()
                < 10.0
        );
    }
}

#[test]
fn the_predicted_step_knows_the_penalty_springs() {
    let study = "[study]\nkind = 'stability'\nintegrators = ['verlet']\ndt = [1e-5, 1e-3]";
    let settings =
        ["contact.method=penalty", "contact.stiffness=1e9", "time.duration=0.01", "study.min_steps=200"];
    let limits = table(&[BLOCK, study].concat(), &settings, "limits.csv");
    // The lightest corner has a quarter of two of the 24 elements.
    assert_near(limits.last("predicted_dt"), 2.0 * (16.0 / 24.0 / 2.0 / 1e9f64).sqrt(), 0.01);
    // A node leaves its spring within a step or two, so the prediction is cautious.
    assert!((1.0..2.0).contains(&(limits.last("critical_dt") / limits.last("predicted_dt"))));
}

#[test]
fn bodies_in_contact_resume_and_keep_their_pattern() {
    let stack = edited(&[BLOCK, TOP].concat(), "duration = 0.5", "steps = 1");
    for method in METHODS {
        let settings = [&method[..], &["contact.friction=0.2", "solid.top.velocity=[0.7, -0.5, 0]"]].concat();
        let counts = assert_resumes(&stack, &settings, 7, 20).summary()["counts"].take();
        assert!(10 * counts["reanalyses"].as_u64().unwrap() <= counts["newton_iterations"].as_u64().unwrap());
    }
}

#[test]
fn the_check_covers_every_kind_of_pair() {
    let others = "[obstacle.ball]\nsphere = { center = [1, 1, 1], radius = 0.3 }\n[obstacle.step]\nbox = { min = [-1, 0, 0], max = [-0.5, 0.2, 1] }\n[contact]\nfriction = 0.3\n";
    for method in ["barrier", "penalty"] {
        let sandbox = Sandbox::new();
        sandbox.write("case.toml", [BLOCK, TOP, others, "method = '", method, "'"].concat());
        sandbox.stiffstep(&["check", "case.toml", "--out", "out"]).succeeds();
        for term in [format!("contact.{method}"), "contact.friction".to_owned()] {
            let errors = sandbox.table("check.csv").filter("name", |name| name == term).numbers("error");
            assert_eq!(errors.iter().filter(|&&error| error > 0.0).count(), 2, "{term}");
        }
    }
}

#[test]
fn each_integrator_gets_its_default_method() {
    let compare = "study={ kind = 'compare', integrators = ['verlet', 'bdf2'] }";
    let cases = [
        ("time.integrator=tr-bdf2", "barrier"),
        ("time.integrator=rk4", "projection"),
        ("time.integrator=implicit-midpoint", "penalty"),
        (compare, "penalty"),
    ];
    for (setting, method) in cases {
        let sandbox = Sandbox::new();
        sandbox.run(BLOCK, &[setting, "time.dt=1e-5", "time.duration=1e-4"]).succeeds();
        for folder in if setting == compare { &["out/verlet", "out/bdf2"][..] } else { &["out"] } {
            assert!(
                sandbox
                    .read(&format!("{folder}/experiment.toml"))
                    .contains(&format!("method = \"{method}\"")),
                "{setting}"
            );
        }
    }
}

#[test]
fn a_pin_on_the_floor_can_let_go() {
    let rows = history(
        &[BLOCK, "[pin.base]\nbox = { min = [-1, 0, -1], max = [1, 0, 1] }\nuntil = 0.1"].concat(),
        &[],
    );
    assert_near(rows.last("floor.fy"), 16.0 * 9.81, 1e-3);
}

#[test]
fn adaptive_steps_bounce_without_gaining_energy() {
    for integrator in ["time.integrator=backward-euler", "time.integrator=tr-bdf2", "time.integrator=dopri5"]
    {
        let settings = [
            integrator,
            "solid.block.translate.1=0.05",
            "time.adaptive.tolerance=1e-2",
            "time.duration=0.15",
        ];
        let rows = history(BLOCK, &settings);
        let gain = rows.numbers("total").into_iter().fold(0.0, f64::max);
        assert!(gain < 0.1 * 16.0 * 9.81 * 0.05 && peak(&rows.numbers("floor.fy")) > 1e3, "{integrator}");
    }
}

#[test]
fn a_press_that_leaves_no_room_says_so() {
    let press = "[obstacle.press]\nplane = { point = [0, 0.11, 0], normal = [0, -1, 0] }\nmove.offset = [0, '-10*t', 0]";
    Sandbox::new().run(&[BLOCK, press].concat(), &["solver.max_iterations=150"]).fails(1, &["no room"]);
}

#[test]
fn bad_contact_is_refused_by_name() {
    let sunk = edited(TOP, "0.07, 0.1, 0.12", "0.07, 0.09, 0.12");
    let within = "[solid.seed]\nbox = { size = [0.01, 0.01, 0.01], cells = [1, 1, 1] }\ntranslate = [0.1, 0.05, 0.1]\nyoung = 1\npoisson = 0\ndensity = 1";
    let cases = [
        (sunk.as_str(), "solid.block", "`block` overlaps `top`"),
        (within, "solid.block", "`block` overlaps `seed`"),
        ("[obstacle.ball]\nsphere = { center = [0, 0, 0], radius = 0.05 }", "solid.block", "overlaps `ball`"),
        (
            "integrator = 'implicit-midpoint'\n[contact]\nmethod = 'barrier'",
            "contact.method",
            "implicit-midpoint",
        ),
        (
            "integrator = 'linearized-euler'\n[contact]\nmethod = 'barrier'",
            "contact.method",
            "linearized-euler",
        ),
        ("integrator = 'verlet'\n[contact]\nmethod = 'barrier'", "contact.method", "is explicit"),
        ("start = 'static'\n[contact]\nmethod = 'projection'", "contact.method", "equilibrium"),
        ("[contact]\nrestitution = 2", "contact.restitution", "from 0 to 1"),
        ("[obstacle.wall]", "obstacle.wall", "exactly one of"),
        (
            "[obstacle.wall]\nplane = { point = [0, 0, 0], normal = [0, 0, 0] }",
            "obstacle.wall.plane.normal",
            "zero",
        ),
        ("[obstacle.wall]\nbox = { min = [1, 1, 1], max = [2, 1, 2] }", "obstacle.wall.box.max", "above"),
        ("[obstacle.wall]\nmesh = 'none.obj'", "obstacle.wall.mesh", "cannot read"),
    ];
    assert_refused(BLOCK, &cases);
    let unused = Sandbox::new().run(BLOCK, &["contact.restitution=0.5"]).succeeds();
    assert!(unused.stderr.contains("contact.restitution: no effect"));
}
