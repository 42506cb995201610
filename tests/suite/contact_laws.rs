//! What implicit contact must obey at default settings: it makes no energy, its gap does not show, what sticks stays
//! put, and an even pressure passes from one mesh to another.

use crate::harness::*;
use proptest::prelude::*;

const FLOOR: &str = "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\n";

/// 7.8 kg, exactly on the floor. With no Poisson's ratio, its stress under a press is E δ / L whatever the friction.
const STEEL: &str = "[solid.block]\nbox = { size = [0.1, 0.1, 0.1], cells = [2, 2, 2] }\nyoung = 2e11\npoisson = 0\ndensity = 7800\n";
const WEIGHT: f64 = 7.8 * 9.81;

/// The force of a press that shortens [`STEEL`] by a micrometre.
const PER_MICROMETRE: f64 = 2e11 * 0.1 * 1e-6;

const STATIC: &str = "study.kind=static";

/// A steel weight is dropped on a pad of gel.
const WEIGHT_ON_GEL: &str = r#"[solid.pad]
box = { size = [0.047, 0.016, 0.047], cells = [2, 1, 2] }
young = 2e4
poisson = 0.45
density = 1000

[solid.weight]
box = { size = [0.03, 0.03, 0.03], cells = [1, 1, 1] }
young = 2e11
poisson = 0.3
density = 7800
translate = [0.009, 0.02, 0.008]

[time]
dt = 0.013
steps = 15
"#;

/// The most that the energy ever rises from one row to the next, and above the first, beyond what was put in.
fn gains(rows: &Table) -> [f64; 2] {
    let [total, work, lost] = ["total", "work", "dissipated"].map(|column| rows.numbers(column));
    let added: Vec<f64> = (0..total.len()).map(|row| total[row] - total[0] - work[row] + lost[row]).collect();
    [added.windows(2).map(|two| two[1] - two[0]).fold(0.0, f64::max), added.into_iter().fold(0.0, f64::max)]
}

#[test]
fn a_weight_on_gel_gains_no_energy_under_any_implicit_scheme() {
    for integrator in IMPLICIT {
        let rows = history(&[WEIGHT_ON_GEL, FLOOR].concat(), &[&format!("time.integrator={integrator}")]);
        let supplied = peak(&rows.numbers("potential"));
        assert!(gains(&rows).iter().all(|&gain| gain < 0.01 * supplied), "{integrator}: {:?}", gains(&rows));
        assert!(rows.last("floor.fy") > 0.0 || peak(&rows.numbers("floor.fy")) > 2.0, "{integrator}");
    }
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn a_drop_gains_no_energy_whether_or_not_the_step_resolves_it(angle in 0.0..40.0f64, exponent in -5.5..-1.5f64) {
        let dt = 10f64.powf(exponent);
        let turn = format!("solid.block.rotate={{ axis = [0, 0, 1], angle = {angle} }}");
        let (height, step) = (format!("solid.block.translate=[0, {}, 0]", 2e-4 + 2.0 * dt), format!("time.dt={dt}"));
        for integrator in IMPLICIT {
            let integrator = format!("time.integrator={integrator}");
            let own = ["solid.block.velocity=[0, -2, 0]", "contact.friction=0.5", "time.steps=60"];
            let rows = history(&[STEEL, FLOOR].concat(), &[&own[..], &[&turn, &height, &step, &integrator]].concat());
            let supplied = rows.numbers("total")[0] + peak(&rows.numbers("potential"));
            prop_assert!(gains(&rows).iter().all(|&gain| gain < 0.01 * supplied), "{integrator}: {:?}", gains(&rows));
            prop_assert!(peak(&rows.numbers("floor.fy")) > WEIGHT, "{integrator}");
        }
    }

    #[test]
    fn a_press_of_micrometres_gives_hooke_after_any_approach(clearance in -6.0..-2.0f64, micrometres in 1.0..20.0f64) {
        let (clearance, exact) = (10f64.powf(clearance), PER_MICROMETRE * micrometres);
        let plate = format!(
            "[obstacle.plate]\nplane = {{ point = [0, {}, 0], normal = [0, -1, 0] }}\nmove = [{{ time = 0 }}, {{ time = 1, offset = [0, {}, 0] }}]\n",
            0.1 + clearance,
            -clearance - 1e-6 * micrometres
        );
        for element in ["element = 'linear'\n", "element = 'quadratic'\n"] {
            let experiment = ["gravity = [0, 0, 0]\n", STEEL, element, FLOOR, &plate].concat();
            for settings in [&[STATIC][..], &["time.dt=0.05", "time.duration=1.1"]] {
                let rows = history(&experiment, settings);
                assert_near(rows.last("floor.fy"), exact, 0.01);
                prop_assert!(rows.numbers("min_gap").iter().all(|&gap| gap > 0.0));
            }
        }
    }
}

#[test]
fn a_block_that_stands_on_the_floor_sags_by_its_own_strain_alone() {
    let pin = "[pin.base]\nbox = { min = [-1, 0, -1], max = [1, 0, 1] }\n";
    let [standing, pinned] = [FLOOR, pin]
        .map(|support| history(&[STEEL, support, "[probe.top]\nat = [0.05, 0.1, 0.05]"].concat(), &[STATIC]));
    assert_near(standing.last("top.uy"), pinned.last("top.uy"), 0.01);
}

#[test]
fn a_distance_that_is_given_is_kept() {
    let rows = history(&[STEEL, FLOOR].concat(), &[STATIC, "contact.distance=1e-4"]);
    assert!((1e-5..1e-4).contains(&rows.last("min_gap")));
}

#[test]
fn what_sticks_stays_put_at_any_step() {
    let slope = ["gravity=[3, -9, 0]", "contact.friction=0.5", "time.steps=200"];
    for (integrator, method) in [("backward-euler", "barrier"), ("bdf2", "barrier"), ("tr-bdf2", "penalty")] {
        for dt in [0.01, 1.0, 3600.0] {
            let own = [
                format!("time.integrator={integrator}"),
                format!("contact.method={method}"),
                format!("time.dt={dt}"),
            ];
            let rows =
                history(&[STEEL, FLOOR].concat(), &[slope, own.each_ref().map(String::as_str)].concat());
            let places = rows.numbers("cx");
            assert!((places[200] - places[100]).abs() < 1e-9, "{integrator} at {dt}");
            assert!((places[200] - 0.05).abs() < 1e-5, "{integrator} at {dt}");
        }
    }
}

#[test]
fn a_pull_meets_coulombs_force_at_any_speed_and_either_way() {
    for duration in [1.0, 1e4] {
        let keys = format!(
            "[{{ time = 0 }}, {{ time = {duration}, offset = [1e-4, 0, 0] }}, {{ time = {} }}]",
            2.0 * duration
        );
        let pull = format!(
            "[pin.pull]\nbox = {{ min = [0.1, -1, -1], max = [0.1, 1, 1] }}\naxes = 'x'\nmove = {keys}\n"
        );
        let (experiment, dt) = ([STEEL, FLOOR, &pull].concat(), format!("time.dt={}", duration / 20.0));
        for settings in [[dt.as_str(), "time.steps=40"], [STATIC, "study.steps=40"]] {
            let forces =
                history(&experiment, &[settings[0], settings[1], "contact.friction=0.4"]).numbers("pull.fx");
            // A static study has all its gravity from the first key on.
            assert_near(forces[20], 0.4 * WEIGHT, 1e-3);
            assert_near(forces[39], -0.4 * WEIGHT, 1e-3);
        }
    }
}

#[test]
fn a_block_that_has_settled_on_another_can_still_be_dragged_far() {
    let top = "[solid.top]\nbox = { size = [0.04, 0.02, 0.04], cells = [1, 1, 1] }\ntranslate = [0.005, 0.1, 0.03]\nyoung = 7e10\npoisson = 0.3\ndensity = 2700\n";
    let pins = "[pin.base]\nbox = { min = [-1, 0, -1], max = [1, 0, 1] }\n[pin.pull]\nbody = 'top'\nbox = { min = [0.045, -1, -1], max = [0.045, 1, 1] }\naxes = 'x'\nmove = [{ time = 0 }, { time = 3 }, { time = 8, offset = [0.04, 0, 0] }]\n";
    let rows = history(
        &[STEEL, top, pins].concat(),
        &["contact.friction=0.3", "time={integrator='backward-euler',dt=1,steps=8}"],
    );
    assert!(rows.numbers("min_gap")[3] < 1e-9);
    assert_near(rows.last("pull.fx"), 0.3 * 2700.0 * 3.2e-5 * 9.81, 0.01);
}

/// Probes on the side of `body` that lies at this `height`, as tables.
fn probes(body: &str, height: f64) -> String {
    let places = [[0.0, 0.0], [0.025, 0.0], [0.05, 0.05], [0.03, 0.07], [0.1, 0.04]].into_iter().enumerate();
    places
        .map(|(index, [x, z])| format!("[probe.{body}{index}]\nbody = '{body}'\nat = [{x}, {height}, {z}]\n"))
        .collect()
}

#[track_caller]
fn assert_even(rows: &Table, body: &str, stress: f64, tolerance: f64) {
    (0..5).for_each(|index| assert_near(rows.last(&format!("{body}{index}.syy")), stress, tolerance));
}

#[test]
fn an_even_pressure_passes_between_any_two_meshes_and_to_the_floor() {
    let load = "[load.press]\nbody = 'top'\nbox = { min = [-1, 0.15, -1], max = [1, 1, 1] }\ntraction = [0, -1e6, 0]\n";
    let rollers = "[pin.x]\nbox = { min = [0, -1, -1], max = [0, 1, 1] }\naxes = 'x'\n[pin.z]\nbox = { min = [-1, -1, 0], max = [1, 1, 0] }\naxes = 'z'\n";
    for (cells, element) in [("2, 1, 2", "quadratic"), ("3, 1, 3", "quadratic"), ("3, 1, 4", "linear")] {
        let top = format!(
            "[solid.top]\nbox = {{ size = [0.1, 0.05, 0.1], cells = [{cells}] }}\ntranslate = [0, 0.1, 0]\nyoung = 7e10\npoisson = 0\ndensity = 2700\n"
        );
        let tables = [STEEL, &top, FLOOR, load, rollers, &probes("block", 0.1), &probes("top", 0.1)].concat();
        let elements = ["block", "top"].map(|body| format!("solid.{body}.element={element}"));
        let rows = history(&tables, &[STATIC, "gravity=[0, 0, 0]", &elements[0], &elements[1]]);
        assert_even(&rows, "block", -1e6, 0.02);
        assert_even(&rows, "top", -1e6, 0.02);
    }
}

#[test]
fn an_even_pressure_passes_from_a_moving_plate() {
    let plate = "[obstacle.plate]\nplane = { point = [0, 0.101, 0], normal = [0, -1, 0] }\nmove = [{ time = 0 }, { time = 1, offset = [0, -0.002, 0] }]\n";
    let tables = [STEEL, FLOOR, plate, &probes("block", 0.0)].concat();
    assert_even(&history(&tables, &[STATIC, "solid.block.material=linear"]), "block", -2e9, 0.01);
}

#[test]
fn a_narrowed_barrier_and_its_anchors_resume_with_the_same_bits() {
    let top = "[solid.top]\nbox = { size = [0.06, 0.05, 0.06], cells = [1, 1, 1] }\ntranslate = [0.01, 0.1, 0.02]\nyoung = 7e10\npoisson = 0.3\ndensity = 2700\n";
    let settings = ["gravity=[2, -9, 0]", "contact.friction=0.9"];
    let sandbox =
        assert_resumes(&[STEEL, top, FLOOR, "[time]\ndt = 0.5\nsteps = 1\n"].concat(), &settings, 3, 6);
    assert!(sandbox.table("history.csv").last("min_gap") < 1e-9);
}

/// The timed scenes are chaotic, and another processor takes another path. So each count is a ceiling, a third above that of this one.
#[test]
fn the_timed_scenes_keep_their_counts_of_work() {
    let cases = [
        ("cube", [375, 19, 0], 0.0988, 0.005),
        ("pile", [930, 55, 0], 0.2, 0.075),
        ("drape", [1320, 1310, 16], 0.265, 0.04),
    ];
    for (name, ceilings, height, tolerance) in cases {
        let (sandbox, file) = (Sandbox::new(), project(&format!("benches/contact/{name}.toml")));
        sandbox.stiffstep(&["run", file.to_str().unwrap(), "--out", "out"]).succeeds();
        let (counts, rows) = (sandbox.summary()["counts"].take(), sandbox.table("history.csv"));
        for (count, ceiling) in
            ["newton_iterations", "factorizations", "reanalyses"].into_iter().zip(ceilings)
        {
            assert!(counts[count].as_u64().unwrap() <= ceiling, "{name}: {counts}");
        }
        assert_near(rows.last("cy"), height, tolerance);
        assert!(rows.numbers("min_gap").iter().all(|&gap| gap > 0.0), "{name}");
    }
}
