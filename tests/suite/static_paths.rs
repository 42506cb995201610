//! The path of a static study: its keys, its increments, and what happens in an instant.

use crate::harness::*;

const STATIC: &str = "[study]\nkind = 'static'\n";

/// A unit cube of steel on rollers, in uniaxial stress. It yields at 240 MPa, and 300 MPa leaves a set of 0.03.
const BAR: &str = r#"gravity = [0, 0, 0]
[solid.bar]
box = { size = [1, 1, 1], cells = [1, 1, 1] }
element = "linear"
material = "linear"
young = 2e11
poisson = 0.3
density = 1000
plasticity = { model = "von-mises", yield_stress = 2.4e8, hardening = 2e9 }
[pin.x]
box = { min = [0, -9, -9], max = [0, 9, 9] }
axes = "x"
[pin.y]
box = { min = [-9, 0, -9], max = [9, 0, 9] }
axes = "y"
[pin.z]
box = { min = [-9, -9, 0], max = [9, 9, 0] }
axes = "z"
[probe.tip]
at = [1, 0, 0]
[study]
kind = "static"
"#;

const PULL: &str = "[load.pull]\nbox = { min = [1, -9, -9], max = [1, 9, 9] }\ntraction = [3e8, 0, 0]\n";
const GRIP: &str = "[pin.grip]\nbox = { min = [1, -9, -9], max = [1, 9, 9] }\naxes = 'x'\n";

/// A cube that is drawn past yield with its sides held, and then sheared.
const SHEARED: &str = r#"gravity = [0, 0, 0]
[solid.cube]
box = { size = [1, 1, 1], cells = [1, 1, 1] }
element = "linear"
material = "linear"
young = 2.6e11
poisson = 0.3
density = 1000
plasticity = { model = "von-mises", yield_stress = "1e8*sqrt(3)" }
[pin.base]
box = { min = [-9, 0, -9], max = [9, 0, 9] }
[pin.top]
box = { min = [-9, 1, -9], max = [9, 1, 9] }
move = [{ time = 0 }, { time = 1, offset = [0, 0.003, 0] }, { time = 2, offset = [0.0015, 0.003, 0] }]
[study]
kind = "static"
"#;

/// A bar that breaks at 1 MN, a twentieth of the way.
const BRITTLE: &str = r#"gravity = [0, 0, 0]
[solid.bar]
box = { size = [1, 0.1, 0.1], cells = [6, 1, 1] }
element = "linear"
young = 2e11
poisson = 0
density = 1000
fracture = { stress = 1e8 }
[pin.wall]
box = { min = [0, -9, -9], max = [0, 9, 9] }
[pin.grip]
box = { min = [1, -9, -9], max = [1, 9, 9] }
move = [{ time = 0 }, { time = 1, offset = [0.01, 0, 0] }]
"#;

#[test]
fn a_peak_of_load_leaves_its_set_however_it_is_given() {
    let ramps = [
        "[{ time = 0, factor = 0 }, { time = 7, factor = 1 }, { time = 30, factor = 0 }]",
        "[{ time = 0, factor = 0 }, { time = 0.2, factor = 1 }, { time = 0.2, factor = 0 }]",
        "'peak.csv'",
        "'sin(pi*t)'",
        "'exp(-((t - 0.37)/1e-5)^2)'",
        "'step(t - 0.3) - step(t - 0.300001)'",
        "'t/0.77*step(0.77 - t)'",
    ];
    for ramp in ramps {
        let sandbox = Sandbox::new();
        sandbox.write("peak.csv", "time,factor\n0,0\n0.4,1\n3,0\n");
        sandbox.run(&format!("{BAR}{PULL}ramp = {ramp}"), &[]).succeeds();
        let set = sandbox.table("history.csv").last("tip.ux");
        assert!((set - 0.03).abs() < 1e-7, "{ramp} leaves {set}");
    }
}

#[test]
fn given_steps_lie_evenly_up_to_the_last_key_and_the_peak_between_them_counts() {
    let ramp = "ramp = [{ time = 0, factor = 0 }, { time = 1.5, factor = 1 }, { time = 6, factor = 0 }]";
    let sandbox = Sandbox::new();
    sandbox.run(&[BAR, PULL, ramp].concat(), &["study.steps=3"]).succeeds();
    let (rows, summary) = (sandbox.table("history.csv"), sandbox.summary());
    assert_eq!(rows.numbers("time"), [0.0, 2.0, 4.0, 6.0]);
    assert_near(rows.last("tip.ux"), 0.03, 1e-6);
    assert_near(summary["peak_stress"]["von_mises"].as_f64().unwrap(), 3e8, 1e-6);
    assert_eq!(summary["peak_stress"]["time"], 1.5);

    // Only at keys: one step of backward Euler returns radially, to 1.5 / √(1 + 1.5²) of the limit.
    assert_near(history(SHEARED, &["study.steps=1"]).last("top.fx"), 1e8 * 1.5 / 3.25_f64.sqrt(), 1e-6);
}

#[test]
fn an_elastic_body_takes_one_increment_for_each_key_and_gravity_stops_growing() {
    let rows =
        history(&beam_with(STATIC), &["pin.wall.move=[{ time = 0.5 }, { time = 4, offset = [0, 0.1, 0] }]"]);
    assert_eq!(rows.numbers("time"), [0.0, 0.5, 1.0, 4.0]);
    assert!(
        relative_difference(&rows.numbers("wall.fy"), &[0.0, 0.5, 1.0, 1.0].map(|part| part * 24.0 * 9.81))
            < 1e-7
    );
    assert_eq!(history(&beam_with(STATIC), &[]).numbers("time"), [0.0, 1.0]);
}

/// By Prandtl and Reuss, τ = k tanh(μ γ / k).
#[test]
fn shear_after_tension_follows_its_closed_form() {
    let sandbox = Sandbox::new();
    sandbox.run(SHEARED, &[]).succeeds();
    assert_near(sandbox.table("history.csv").last("top.fx"), 1e8 * 1.5_f64.tanh(), 0.005);
    assert!(sandbox.summary()["steps"].as_u64() < Some(50));

    let sweep =
        "study={ kind = 'sweep', of = 'static', vary = { key = 'pin.top.move.2.time', values = [2, 50] } }";
    let rows = table(SHEARED, &[sweep], "sweep.csv");
    assert_eq!(rows.numbers("time"), [2.0, 50.0]);
    assert!(relative_difference(&rows.numbers("top.fx"), &[1e8 * 1.5_f64.tanh(); 2]) < 0.005);
}

/// A weight that is dragged by a string of length 1 stays sech(x) from the line of the hand.
#[test]
fn a_weight_that_is_dragged_follows_the_tractrix() {
    let experiment =
        "[network.toy]\npoints = [[0, 0, 1], [0, 0.1, 0]]\nbonds = [[0, 1]]\nmasses = 1\nstiffness = 1e4
[pin.hand]\nnodes = [1]\nmove = [{ time = 1 }, { time = 2, offset = [1.5, 0, 0] }]
[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\nfriction = 0.5
[probe.weight]\nat = [0, 0, 1]\n";
    let rows = history(&[experiment, STATIC].concat(), &[]);
    assert_near(1.0 + rows.last("weight.uz"), 1.5_f64.cosh().recip(), 0.03);
}

#[test]
fn a_pin_that_lets_go_or_jumps_back_leaves_the_set() {
    let drawn = "move = [{ time = 0 }, { time = 2, offset = [0.0315, 0, 0] }]\n";
    for steps in [&[][..], &["study.steps=2"]] {
        for until in ["until = 2", "until = 3"] {
            let rows = history(&[BAR, GRIP, drawn, until].concat(), steps);
            assert_near(rows.last("tip.ux"), 0.03, 1e-6);
            assert_eq!(rows.last("grip.fx"), 0.0);
        }
        let jump = edited(drawn, "}]", "}, { time = 2, offset = [0.03, 0, 0] }]");
        assert!(history(&[BAR, GRIP, &jump].concat(), steps).last("grip.fx").abs() < 10.0);
    }
}

#[test]
fn a_bar_breaks_at_its_strength_and_then_bears_nothing() {
    let quadratic = edited(BRITTLE, "element = \"linear\"\n", "");
    for bar in [BRITTLE, &quadratic] {
        let rows = history(&[bar, STATIC].concat(), &[]);
        let (forces, pieces) = (rows.numbers("grip.fx"), rows.numbers("pieces"));
        assert_near(peak(&forces), 1e6, 0.006);
        assert!(rows.last("pieces") >= 2.0);
        assert!(forces.iter().zip(pieces).all(|(force, pieces)| pieces == 1.0 || force.abs() < 1.0));
    }
    let sandbox = Sandbox::new();
    sandbox.run(&[BRITTLE, STATIC].concat(), &["study.steps=1"]).succeeds();
    assert!(sandbox.table("history.csv").last("grip.fx").abs() < 1.0);
    assert_near(sandbox.summary()["peak_stress"]["von_mises"].as_f64().unwrap(), 1e8, 0.006);
}

#[test]
fn a_static_start_past_the_strength_is_broken() {
    let time = "[time]\nstart = 'static'\ndt = 1e-3\nsteps = 2\n";
    let rows = history(&[BRITTLE, time].concat(), &["pin.grip.move={ offset = [6e-4, 0, 0] }"]);
    assert!(rows.numbers("pieces")[0] >= 2.0 && peak(&rows.numbers("grip.fx")) < 1.0);
}

#[test]
fn a_tear_runs_until_the_cloth_is_in_equilibrium() {
    let grip = "[pin.grip]\nbox = { min = [1, -1, -1], max = [1, 1, 2] }\nmove = [{ time = 0 }, { time = 1, offset = [0.5, 0, 0] }]\n";
    let sheet = [SHEET.split("[time]").next().unwrap(), grip, STATIC].concat();
    let settings = ["gravity=[0, 0, 0]", "cloth.sheet.tear=0.1", "cloth.sheet.grid.cells=[4, 3]"];
    for steps in [&[][..], &["study.steps=1"]] {
        let rows = history(&sheet, &[&settings, steps].concat());
        assert!(rows.last("pieces") >= 2.0 && rows.last("grip.fx").abs() < 1e-4);
    }
}

#[test]
fn chosen_increments_go_on_from_a_snapshot_with_the_same_bits() {
    for text in [SHEARED.to_owned(), [BRITTLE, STATIC].concat()] {
        let sandbox = Sandbox::new();
        let experiment =
            stiffstep::Experiment::load(sandbox.write("case.toml", text).path("case.toml")).unwrap();
        let [mut whole, mut broken] = [(); 2].map(|()| experiment.simulation(&Default::default()).unwrap());
        while !whole.is_finished() {
            broken.restore(&whole.snapshot()).unwrap();
            assert_eq!(whole.step().unwrap().time, broken.step().unwrap().time);
            assert_eq!(whole.forces(), broken.forces());
        }
        assert!(broken.is_finished());
    }
}

#[test]
fn a_comparison_whose_start_is_not_found_leaves_earlier_results() {
    let (sandbox, compare) = (Sandbox::new(), "study={ kind = 'compare', integrators = ['bdf2'] }");
    sandbox.run(BEAM, &[compare]).succeeds();
    let results = || ["compare.csv", "bdf2/history.csv"].map(|name| sandbox.read(&format!("out/{name}")));
    let earlier = results();
    sandbox
        .run(BEAM, &[compare, "time.start=static", "pin.wall.axes=xz"])
        .fails(1, &["equilibrium at time 0", "the earlier run's results"]);
    assert!(results() == earlier);
}

#[test]
fn another_kind_of_study_removes_the_frames_of_an_earlier_run() {
    let sweep = "{ kind = 'sweep', of = 'static', vary = { key = 'solid.beam.young', values = [1e7] } }";
    for study in ["{ kind = 'modes', count = 1 }", sweep] {
        let sandbox = Sandbox::new();
        sandbox.run(BEAM, &["output.frames=vtu", "time.steps=1"]).succeeds();
        assert!(sandbox.path("out/frames/frame-00001.vtu").exists());
        sandbox.run(BEAM, &[&format!("study={study}")]).succeeds();
        assert!(!sandbox.path("out/frames/frame-00001.vtu").exists());
    }
}
