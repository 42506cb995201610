//! The default integrator: what it keeps, what it damps, and what it divides.

use crate::harness::*;
use proptest::prelude::*;
use serde_json::Value;

const FLOOR: &str = "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\n";

const CUBE: &str = "gravity = [0, 0, 0]
[solid.cube]
box = { size = [0.1, 0.1, 0.1], cells = [1, 1, 1] }
young = 2e11
poisson = 0.3
density = 7800
";

/// It meets the floor at 1 m/s, and leaves it 0.063 s later.
const BAR: &str = "gravity = [0, 0, 0]
[solid.bar]
box = { size = [0.1, 1, 0.1], cells = [1, 10, 1] }
element = 'linear'
young = 1e6
poisson = 0
density = 1000
translate = [0, 0.13, 0]
velocity = [0, -1, 0]
[time]
dt = 0.1
steps = 4
";

const PULLED: &str = "gravity = [0, 0, 0]
[solid.bar]
box = { size = [1, 0.2, 0.2], cells = [5, 1, 1] }
element = 'linear'
young = 1e9
poisson = 0
density = 1000
[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }
[pin.grip]
box = { min = [1, -1, -1], max = [1, 1, 1] }
move.offset = ['0.01*t', 0, 0]
[time]
dt = 0.5
steps = 2
";

fn run(experiment: &str, settings: &[&str]) -> (Table, Value) {
    let sandbox = Sandbox::new();
    sandbox.run(experiment, settings).succeeds();
    (sandbox.table("history.csv"), sandbox.summary())
}

fn count(summary: &Value, name: &str) -> f64 {
    summary["counts"][name].as_f64().unwrap()
}

#[track_caller]
fn assert_says(summary: &Value, phrase: &str) {
    assert!(summary["findings"].to_string().contains(phrase), "{}", summary["findings"]);
}

/// [`SPRING`], struck, in 100 steps with this ω h.
fn struck(omega_dt: f64) -> (Table, Value) {
    let time = format!("time={{dt={},steps=100}}", omega_dt / 10.0);
    run(SPRING, &["network.spring.velocity=[0.01,0,0]", &time])
}

#[test]
fn it_is_the_default_of_format_2_alone() {
    let experiment = edited(BEAM, "integrator = \"backward-euler\"\n", "");
    let sandbox = Sandbox::new();
    sandbox.run(&experiment, &[]).succeeds();
    assert!(sandbox.read("out/experiment.toml").contains("integrator = \"auto\""));
    let [old, named] = [&experiment, BEAM].map(|text| history(text, &["format=1"]).numbers("tip.uy"));
    assert_eq!(old, named);
    let sweep = ["format=1", "study={kind='sweep',vary={key='time.dt',values=[0.01]}}"];
    assert_eq!(table(&experiment, &sweep, "sweep.csv").last("tip.uy"), named[10]);
}

#[test]
fn smooth_motion_is_not_divided_and_costs_under_two_and_a_half_steps_of_backward_euler() {
    let ramped = "load.end={nodes=[5],force=[0,-20,0],ramp='min(t, 0.3)'}";
    for experiment in on_both_elements(BEAM) {
        for settings in
            [&["time.steps=60"][..], &["time.steps=60", "solid.beam.rayleigh.stiffness=1e-3", ramped]]
        {
            let (_, euler) = run(&experiment, settings);
            let (_, auto) = run(&experiment, &[settings, &["time.integrator=auto"]].concat());
            assert_says(&auto, "divided no step");
            for work in ["force_evaluations", "linear_iterations"] {
                assert!(count(&auto, work) < 2.5 * count(&euler, work), "{work}: {auto} {euler}");
            }
        }
    }
}

#[test]
fn a_load_or_a_motion_that_sets_in_smoothly_is_not_divided() {
    let settings = ["gravity=[0,0,0]", "time={dt=0.002,steps=100}"];
    for drive in [
        "load.end={nodes=[5],force=[0,-20,0],ramp='sin(10*t)^4'}",
        "pin.wall.move.offset=[0,'0.01*sin(10*t)^4',0]",
    ] {
        assert_says(&run(BEAM, &[&settings[..], &[drive]].concat()).1, "divided no step");
    }
}

#[test]
fn the_first_experiment_still_swings_after_three_seconds() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["demo", "cantilever", "--out", "out"]).succeeds();
    let tip = sandbox.table("history.csv").numbers("tip.uy");
    let swing = |rows: &[f64]| peak(rows) - rows.iter().map(|uy| uy.abs()).fold(f64::INFINITY, f64::min);
    assert!(swing(&tip[190..]) > 0.9 * swing(&tip[..110]));
    assert_eq!(count(&sandbox.summary(), "divided_steps"), 0.0);
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_vibration_that_the_rows_show_keeps_its_energy(omega_dt in 0.1..3.1) {
        let (history, summary) = struck(omega_dt);
        let periods = 100.0 * omega_dt / std::f64::consts::TAU;
        let lost = 1e-4 - history.last("total");
        prop_assert!((0.0..5e-3 * periods * 1e-4).contains(&lost), "{lost}");
        assert_near(summary["energy_lost"].as_f64().unwrap(), lost, 1e-6);
    }

    #[test]
    fn a_vibration_too_fast_for_the_rows_is_damped_without_dividing(omega_dt in 7.0..100.0) {
        let (history, summary) = struck(omega_dt);
        prop_assert!(history.last("total") < 1e-10);
        assert_says(&summary, "divided no step");
        assert_says(&summary, "vibrations whose period is under a step");
    }
}

#[test]
fn a_vibration_is_kept_beside_a_flight_of_far_more_energy() {
    let flying = edited(SPRING, "[pin.base]\nnodes = [0]\n", "");
    let settings = [
        "network.spring.velocity=[0,10,0]",
        "network.spring.start.stretch=[1.02,1,1]",
        "time={dt=0.12,steps=50}",
    ];
    let rows = history(&flying, &settings);
    assert_near(rows.last("total") - 150.0, 0.04, 0.1);
}

#[test]
fn a_blow_far_shorter_than_a_step_gives_its_impulse_and_its_work() {
    for (tables, width) in [("", 1e-5), ("", 1e-3), (FLOOR, 1e-5)] {
        let blow = format!(
            "[load.blow]\nbox = {{ min = [-1, -1, -1], max = [1, 1, 1] }}\nforce = [{}, 0, 0]
ramp = [{{ time = 0.03, factor = 0 }}, {{ time = {}, factor = 1 }}, {{ time = {}, factor = 0 }}]\n",
            7.8 / width,
            0.03 + width,
            0.03 + 2.0 * width
        );
        let gravity = if tables.is_empty() { "gravity.1=0" } else { "gravity.1=-9.81" };
        let rows = history(&[CUBE, tables, &blow].concat(), &[gravity, "time={dt=0.02,steps=3}"]);
        assert_near(rows.last("px"), 7.8, 0.01);
        // The quicker blow also works on vibrations, which are then damped.
        assert_near(rows.last(if width > 1e-4 { "work" } else { "kinetic" }), 3.9, 0.01);
    }
}

#[test]
fn a_barrier_that_a_part_ends_in_is_not_stiffened_into_a_catapult() {
    let beads = "[network.beads]\npoints = [[0, 0.5, 0], [0.1, 0.5, 0]]\nmasses = 1\nbonds = [[0, 1]]\nstiffness = 1e4\n";
    for dt in [5e-5, 1e-4, 1e-3] {
        let total =
            history(&[beads, FLOOR].concat(), &[&format!("time={{dt={dt},duration=1}}")]).numbers("total");
        let rises = total.windows(2).map(|pair| pair[1] - pair[0]);
        assert!(rises.fold(0.0, f64::max) < 0.01 * 9.81, "{dt}");
    }
}

#[test]
fn a_stiff_beam_settles_in_large_steps() {
    for experiment in on_both_elements(BEAM) {
        let settings = ["time.integrator=auto", "solid.beam.young=2e11"];
        let (moving, summary) = run(&experiment, &settings);
        let resting = history(&experiment, &[&settings[..], &["time.start=static"]].concat());
        assert_near(moving.last("tip.uy"), resting.last("tip.uy"), 1e-3);
        assert_says(&summary, "divided no step");
    }
}

#[test]
fn a_spin_is_kept_even_at_more_than_a_turn_a_step() {
    for rate in [10, 100, 800] {
        let (history, _) = run(CUBE, &[&format!("solid.cube.spin=[0,0,{rate}]"), "time={dt=0.01,steps=5}"]);
        let turns = f64::from(rate) * 0.05 / std::f64::consts::TAU;
        assert_near(history.last("lz"), history.numbers("lz")[0], 0.003 * (1.0 + turns));
    }
}

#[test]
fn a_bounce_within_one_step_is_kept_and_reported() {
    for method in ["contact.method=barrier", "contact.method=penalty"] {
        let (history, summary) = run(&[BAR, FLOOR].concat(), &[method]);
        assert_eq!(history.numbers("time").len(), 5);
        assert!((8.5..10.05).contains(&history.last("py")), "{method}: {}", history.last("py"));
        assert!(peak(&history.numbers("total")) < 5.05);
        assert_says(&summary, "in contact");
        // The wave's stress is ρ c v, though no row shows it.
        assert!(summary["peak_stress"]["von_mises"].as_f64().unwrap() > 0.9 * 31_623.0);
    }
}

#[test]
fn a_bounce_too_quick_for_the_finest_part_is_said_to_be_lost() {
    let (history, summary) = run(&[BAR, FLOOR].concat(), &["solid.bar.young=2e12"]);
    assert!(history.last("total") < 5.0);
    assert_says(&summary, "too quick for 1/64 of a step");
}

#[test]
fn it_divides_a_step_whose_solve_fails_and_a_named_integrator_says_so() {
    let settings = ["solid.beam.young=3e4", "time.dt=0.2", "time.steps=2", "solver.max_iterations=5"];
    Sandbox::new().run(BEAM, &settings).fails(1, &["integrator = \"auto\", would divide the step"]);
    let (history, summary) = run(BEAM, &[&settings[..], &["time.integrator=auto"]].concat());
    assert!(count(&summary, "divided_steps") > 0.0);
    let fine = ["solid.beam.young=3e4", "time={integrator='sdirk3',dt=0.004,steps=100}"];
    assert_near(history.last("tip.uy"), crate::harness::history(BEAM, &fine).last("tip.uy"), 0.03);
}

#[test]
fn a_bar_cracks_at_its_strength_between_two_rows() {
    let (history, summary) = run(PULLED, &["solid.bar.fracture.stress=3e6"]);
    assert!(history.last("pieces") > 1.0);
    assert_near(summary["peak_stress"]["von_mises"].as_f64().unwrap(), 3e6, 0.06);
    assert!(count(&summary, "divided_steps") > 0.0);
}

#[test]
fn the_work_of_a_step_that_yields_is_that_of_the_true_path() {
    let (history, _) = run(PULLED, &["solid.bar.plasticity={model='von-mises',yield_stress=1e6}"]);
    assert_near(history.last("work"), history.last("dissipated") + history.last("total"), 0.03);
}

#[test]
fn a_kink_under_stiff_viscosity_dissipates_what_it_is_given() {
    let keys = "pin.grip.move=[{time=0},{time=0.5,offset=[0.005,0,0]},{time=1}]";
    let (history, _) = run(PULLED, &["solid.bar.rayleigh.stiffness=0.1", keys, "time={dt=0.05,steps=20}"]);
    // β E ε̇² V t.
    assert_near(history.last("dissipated"), 0.1 * 1e9 * 1e-4 * 0.04, 0.02);
}

#[test]
fn it_resumes_with_the_same_bits_and_the_same_account() {
    let experiment = [BAR, FLOOR].concat();
    let resumed = assert_resumes(&experiment, &["time.dt=0.03"], 5, 10).summary();
    let (_, whole) = run(&experiment, &["time.dt=0.03", "time.steps=10"]);
    assert_eq!(resumed["findings"][1], whole["findings"][1]);
    assert!(count(&resumed, "divided_steps") > 2.0);
}

#[test]
fn a_duration_alone_is_enough_through_an_impact_and_in_a_sweep() {
    let experiment = [BAR, FLOOR].concat();
    let (history, _) = run(&experiment, &["time={duration=0.4}"]);
    assert!((9.0..10.05).contains(&history.last("py")), "{}", history.last("py"));
    assert_eq!(history.last("time"), 0.4);
    let sweep = "study={kind='sweep',vary={key='network.spring.stiffness',values=[200,800]}}";
    let rows = table(SPRING, &["network.spring.velocity=[1,0,0]", "time.duration=0.4", sweep], "sweep.csv");
    let exact = [4f64.sin() / 10.0, 8f64.sin() / 20.0];
    assert!(relative_difference(&rows.numbers("tip.ux"), &exact) < 3e-3);
}

#[test]
fn other_integrators_still_need_a_step() {
    Sandbox::new().run(SPRING, &["time={integrator='tr-bdf2',duration=1}"]).fails(2, &["time.dt", "missing"]);
    Sandbox::new().run(SPRING, &["time.steps=10"]).fails(2, &["time.dt", "missing"]);
    Sandbox::new().run(SPRING, &[]).fails(2, &["time.duration", "missing"]);
}

#[test]
fn a_steel_tip_on_gel_turns_far_in_one_step() {
    let tip =
        "solid.beam.region.tip={box={min=[0.48,-1,-1],max=[1,1,1]},young=2e11,poisson=0.3,density=7800}";
    for experiment in on_both_elements(BEAM) {
        let (history, summary) = run(
            &experiment,
            &[tip, "solid.beam.young=2e5", "time={integrator='backward-euler',dt=1,steps=1}"],
        );
        assert!(history.last("tip.uy") < -0.3);
        assert!(count(&summary, "newton_iterations") < 100.0, "{summary}");
    }
}
