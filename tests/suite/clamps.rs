//! `clamp` on pins and `moment` on loads, each on a rod and on a strip of shell.

use crate::harness::*;
use proptest::prelude::*;
use std::f64::consts::PI;

/// A cantilever along x, 1 m long, with its middle line on the axis.
pub struct Cantilever {
    pub body: &'static str,
    /// EI in N·m², and the mass in kg.
    pub rigidity: f64,
    pub mass: f64,
}

pub const ROD: Cantilever = Cantilever {
    body: "rod.b = { from = [0, 0, 0], to = [1, 0, 0], segments = 16, radius = 0.02, young = 1e8, poisson = 0.3, density = 1000 }",
    rigidity: 1e8 * PI * 16e-8 / 4.0,
    mass: 1000.0 * PI * 4e-4,
};

pub const STRIP: Cantilever = Cantilever {
    body: "shell.b = { grid = { size = [1, 0.125], cells = [16, 2] }, translate = [0, 0, -0.0625], thickness = 0.02, young = 2e8, poisson = 0, density = 1000 }",
    rigidity: 2e8 * 0.125 * 8e-6 / 12.0,
    mass: 2.5,
};

const AT_TIP: &str = "box = { min = [0.999, -1, -1], max = [2, 1, 1] }";
pub const STATIC: &str = "study.kind=static";
pub const WEIGHTLESS: &str = "gravity=[0, 0, 0]";

impl Cantilever {
    pub fn free(&self) -> String {
        format!("{}\nprobe.tip.at = [1, 0, 0]\n", self.body)
    }

    pub fn clamped(&self) -> String {
        self.free() + "pin.root = { box = { min = [-1, -1, -1], max = [0.001, 1, 1] }, clamp = true }\n"
    }

    pub fn with_moment(&self, moment: [f64; 3]) -> String {
        format!("{}load.end = {{ {AT_TIP}, moment = {moment:?} }}\n", self.clamped())
    }
}

pub fn last_vector(history: &Table, prefix: &str) -> [f64; 3] {
    ["x", "y", "z"].map(|axis| history.last(&format!("{prefix}{axis}")))
}

#[test]
fn a_clamp_bears_the_weight_and_its_moment() {
    for beam in [ROD, STRIP] {
        let history = history(&beam.clamped(), &[STATIC, "gravity=[0, -10, 0]"]);
        assert_near(history.last("mass"), beam.mass, 1e-12);
        assert_near(history.last("root.fy"), 10.0 * beam.mass, 1e-6);
        assert_near(history.last("root.mz"), 10.0 * beam.mass * history.last("cx"), 1e-6);
    }
}

#[test]
fn a_moment_bends_a_cantilever_into_an_arc() {
    for beam in [ROD, STRIP] {
        let angle = 2.0_f64;
        let history = history(&beam.with_moment([0.0, 0.0, angle * beam.rigidity]), &[STATIC, WEIGHTLESS]);
        let on_arc = [angle.sin() / angle - 1.0, (1.0 - angle.cos()) / angle, 0.0];
        assert!(relative_difference(&last_vector(&history, "tip.u"), &on_arc) < 0.01);
    }
}

proptest! {
    #![proptest_config(seeded(3))]
    #[test]
    fn a_clamp_takes_back_any_moment(direction in prop::array::uniform3(-0.6..0.6_f64)) {
        for beam in [ROD, STRIP] {
            let moment = direction.map(|part| part * beam.rigidity);
            let history = history(&beam.with_moment(moment), &[STATIC, WEIGHTLESS]);
            let reaction = last_vector(&history, "root.m").map(|part| -part);
            prop_assert!(relative_difference(&reaction, &moment) < 1e-5, "{reaction:?} against {moment:?}");
            prop_assert!(peak(&last_vector(&history, "root.f")) < 1e-5 * beam.rigidity);
        }
    }
}

#[test]
fn a_body_turns_with_its_clamp_and_is_not_strained() {
    // A third of a turn about the diagonal takes x to y, and so does one turn more.
    let turn = "pin.root.move=[{ time = 0 }, { time = 1, rotate = { axis = [1, 1, 1], angle = 480 } }]";
    for beam in [ROD, STRIP] {
        let history = history(&beam.clamped(), &[STATIC, WEIGHTLESS, turn]);
        assert!(relative_difference(&last_vector(&history, "tip.u"), &[-1.0, 1.0, 0.0]) < 1e-5);
        assert!(history.last("elastic") < 1e-9 * beam.rigidity);
    }
}

#[test]
fn a_clamp_that_slides_keeps_its_slope() {
    for beam in [ROD, STRIP] {
        let guide = format!("pin.guide={{ {AT_TIP}, axes = 'z', clamp = true }}");
        let push = format!("load.push={{ {AT_TIP}, force = [0, 0.1, 0] }}");
        let history = history(&beam.clamped(), &[STATIC, WEIGHTLESS, &guide, &push]);
        assert_near(history.last("tip.uy"), 0.1 / (12.0 * beam.rigidity), 0.015);
        assert_near(history.last("guide.mz"), -0.05, 0.01);
    }
}

#[test]
fn no_turn_of_a_clamp_is_lost_in_a_long_step() {
    let wind = "move = [{ time = 0 }, { time = 50, rotate = { axis = [1, 0, 0], angle = 450 } }]";
    let grip = format!("pin.grip={{ {AT_TIP}, clamp = true, {wind} }}");
    for stepping in ["dt = 50", "adaptive.tolerance = 0.1"] {
        let time = format!("time={{ integrator = 'backward-euler', duration = 100, {stepping} }}");
        let history = history(&ROD.clamped(), &[WEIGHTLESS, &grip, &time]);
        assert_near(history.last("grip.mx"), 2.5 * PI * ROD.rigidity / 1.3, 0.01);
    }
}

#[test]
fn the_work_of_a_moment_and_of_a_clamp_is_the_energy_gained() {
    let time = "time={ integrator = 'radau5', dt = 0.004, duration = 0.4 }";
    for beam in [ROD, STRIP] {
        let ramped = "load.end.ramp='sin(4*t)^2'";
        let turning = "pin.root.move={ rotate = { axis = [1, 1, 1], angle = '60*sin(4*t)^3' } }";
        let loaded = beam.with_moment([0.3, 0.2, 0.5].map(|part| part * beam.rigidity));
        for (experiment, drive) in [(loaded, ramped), (beam.clamped(), turning)] {
            let history = history(&experiment, &[WEIGHTLESS, time, drive]);
            let errors: Vec<f64> = history
                .numbers("total")
                .iter()
                .zip(history.numbers("work"))
                .map(|(total, work)| total - work)
                .collect();
            assert!(peak(&errors) < 5e-3 * peak(&history.numbers("work")), "{drive}: {}", peak(&errors));
        }
    }
}

#[test]
fn a_moment_on_a_free_body_is_the_rate_of_its_angular_momentum() {
    for beam in [ROD, STRIP] {
        for moment in [[0.002, 0.0, 0.0], [0.0, 0.1, 0.2]] {
            let load = format!("load.end={{ {AT_TIP}, moment = {moment:?} }}");
            let time = "time={ integrator = 'tr-bdf2', dt = 0.005, duration = 0.2 }";
            let history = history(&beam.free(), &[WEIGHTLESS, time, &load]);
            let rate = last_vector(&history, "l").map(|part| part / 0.2);
            assert!(relative_difference(&rate, &moment) < 0.01, "{rate:?} against {moment:?}");
            assert!(peak(&last_vector(&history, "p")) < 1e-5);
        }
    }
}

#[test]
fn a_clamp_that_lets_go_leaves_a_free_body() {
    let time = "time={ start = 'static', integrator = 'tr-bdf2', dt = 0.002, duration = 0.1 }";
    for beam in [ROD, STRIP] {
        let history = history(&beam.clamped(), &["gravity=[0, -10, 0]", time, "pin.root.until=0.02"]);
        assert_near(history.last("py"), -10.0 * beam.mass * 0.08, 1e-4);
        assert_eq!(history.last("root.mz"), 0.0);
        let totals = history.numbers("total");
        assert!(totals.iter().all(|&total| total <= 1.01 * totals[0]), "{totals:?}");
    }
}

#[test]
fn a_clamp_that_lets_go_of_a_pinned_end_leaves_a_hinge() {
    let root = "box = { min = [-1, -1, -1], max = [0.001, 1, 1] }";
    let (hinge, prop) = (format!("pin.hinge={{ {root} }}"), format!("pin.prop={{ {AT_TIP}, axes = 'yz' }}"));
    for beam in [ROD, STRIP] {
        let settings = [STATIC, "gravity=[0, -1, 0]", &hinge, &prop];
        let propped = history(&beam.clamped(), &settings);
        assert_near(propped.last("prop.fy"), 0.375 * beam.mass, 0.01);
        let hinged = history(&beam.clamped(), &[&settings[..], &["pin.root.until=1"]].concat());
        assert_near(hinged.last("prop.fy"), 0.5 * beam.mass, 1e-4);
    }
}

#[test]
fn clamps_and_moments_need_slopes() {
    let corner = "sphere = { center = [0, 0, 0], radius = 0.001 }";
    assert_refused(
        BEAM,
        &[
            (&format!("[pin.grip]\n{corner}\nclamp = true"), "pin.grip.clamp", "only shells and rods"),
            ("[load.turn]\nmoment = [0, 0, 1]", "load.turn.moment", "only shells and rods"),
        ],
    );
    assert_refused(
        &(STRIP.free() + "time = { dt = 0.01, steps = 1 }\n"),
        &[
            (&format!("[pin.grip]\n{corner}\nclamp = true"), "pin.grip.clamp", "both ends of an edge"),
            (
                &format!("[load.turn]\n{corner}\nmoment = [0, 0, 1]"),
                "load.turn.moment",
                "both ends of an edge",
            ),
            ("[load.turn]\nforce = [0, 0, 1]\nmoment = [0, 0, 1]", "load.turn", "exactly one of"),
        ],
    );
}

#[test]
fn a_clamp_cannot_turn_far_in_an_instant() {
    let grip = |motion: &str| format!("[pin.grip]\n{AT_TIP}\nclamp = true\nmove = {motion}");
    let turned = "rotate = { axis = [1, 0, 0], angle = 200 }";
    assert_refused(
        &(ROD.clamped() + "time = { dt = 0.01, duration = 1 }\n"),
        &[
            (&grip(&format!("[{{ time = 0, {turned} }}]")), "pin.grip.move", "already turned by 200°"),
            (
                &grip(&format!("[{{ time = 0.5 }}, {{ time = 0.5, {turned} }}]")),
                "pin.grip.move",
                "at time 0.5",
            ),
            (
                &grip("{ rotate = { axis = [1, 0, 0], angle = '200*step(t - 0.5)' } }"),
                "pin.grip.move",
                "at time 0.5",
            ),
        ],
    );
}

/// By mass, the two corners would take unequal parts, and bend the strip in its plane.
#[test]
fn a_force_on_the_edge_of_a_shell_is_spread_by_length() {
    let push = format!("load.push={{ {AT_TIP}, force = [1000, 0, 0] }}");
    let history = history(&STRIP.clamped(), &[STATIC, WEIGHTLESS, &push]);
    assert!(history.last("root.my").abs() < 1e-6, "{}", history.last("root.my"));
    assert_near(history.last("tip.ux"), 1000.0 / (2e8 * 0.125 * 0.02), 0.01);
}

#[test]
fn a_clamp_that_starts_to_turn_in_an_instant_gives_its_body_the_angular_momentum() {
    let turn = "pin.root.move=[{ time = 0.01 }, { time = 1, rotate = { axis = [1, 0, 0], angle = 90 } }]";
    for beam in [ROD, STRIP] {
        let history = history(
            &beam.clamped(),
            &[WEIGHTLESS, turn, "time={ integrator = 'tr-bdf2', dt = 0.01, steps = 2 }"],
        );
        assert_near(history.last("root.mx") * 0.01, history.last("lx"), 0.01);
    }
}

/// The moment is the same at every section, so the tangent turns about it at the rate |M| / EI.
#[test]
fn a_skew_moment_winds_a_rod_into_a_helix() {
    let (rate, [along, across]) = (6.0_f64, [0.6, 0.8]);
    let experiment = ROD.with_moment([along, 0.0, across].map(|part| part * rate * ROD.rigidity));
    let history = history(&experiment, &[STATIC, WEIGHTLESS, "rod.b.segments=48"]);
    let shortfall = 1.0 - rate.sin() / rate;
    let tip = [-across * across * shortfall, across * (1.0 - rate.cos()) / rate, along * across * shortfall];
    assert!(relative_difference(&last_vector(&history, "tip.u"), &tip) < 0.01);
}

#[test]
fn the_ledger_holds_across_the_release_of_a_clamp() {
    let time = "time={ start = 'static', integrator = 'energy-momentum', dt = 0.002, steps = 4 }";
    for beam in [ROD, STRIP] {
        let history = history(&beam.clamped(), &["gravity=[0, -10, 0]", time, "pin.root.until=0.004"]);
        assert_near(history.last("total") + history.last("dissipated"), history.numbers("total")[0], 1e-4);
    }
}

/// At 1.2 times Euler's load the elastica's tip is 0.649 L aside. The straight column is an equilibrium too.
#[test]
fn a_slight_moment_tips_a_column_into_its_stable_shape() {
    let push = format!("load.push={{ {AT_TIP}, force = [{}, 0, 0] }}", -0.3 * PI * PI * ROD.rigidity);
    let history = history(&ROD.with_moment([0.0, 0.0, 1e-3 * ROD.rigidity]), &[STATIC, WEIGHTLESS, &push]);
    assert_near(history.last("tip.uy"), 0.649, 0.02);
}
