//! Strands under follow-the-leader.

use crate::harness::*;
use proptest::prelude::*;

const PRESETS: [&str; 7] =
    ["ftl", "dftl", "dftl-fade", "dftl-memory", "dftl-switch", "dftl-combined", "dftl-carry"];

fn thread(integrator: &str, settings: &[&str]) -> Table {
    history(THREAD, &[&[format!("time.integrator={integrator}").as_str()], settings].concat())
}

fn rises(run: &Table) -> Vec<f64> {
    run.numbers("total").windows(2).map(|pair| pair[1] - pair[0]).filter(|&rise| rise > 0.0).collect()
}

/// The figures are those of an independent implementation, to the digits given.
#[test]
fn the_standard_thread_has_the_known_energies() {
    for (integrator, rise, digit, energy) in [
        ("ftl", 1436.0, 1.0, 149.0),
        ("dftl", 0.33, 0.01, -483.0),
        ("dftl-fade", 3.34, 0.01, -476.0),
        ("dftl-memory", 1.37, 0.01, -538.0),
        ("dftl-switch", 430.0, 1.0, -168.0),
        ("dftl-combined", 0.0, 0.0, -530.0),
    ] {
        let run = thread(integrator, &[]);
        assert!((peak(&rises(&run)) - rise).abs() <= 0.5 * digit, "{integrator}: {:?}", rises(&run));
        assert_eq!(run.last("total").round(), energy, "{integrator}");
        assert!(peak(&run.numbers("max_strain")) < 1e-12, "{integrator}");
    }
    assert_eq!(rises(&thread("dftl-memory", &[])).len(), 4);
}

#[test]
fn the_standard_thread_has_the_known_speeds_at_rest() {
    // The largest in the last 10 s of 300.
    let speed = |integrator| peak(&thread(integrator, &["time.steps=6000"]).numbers("max_speed")[5801..]);
    for (integrator, known) in [
        ("ftl", 0.0),
        ("dftl", 4.41),
        ("dftl-fade", 0.03),
        ("dftl-memory", 0.0),
        ("dftl-combined", 0.54),
        ("dftl-carry", 0.0),
    ] {
        let found = speed(integrator);
        assert!((found - known).abs() <= 0.005, "{integrator}: {found}");
    }
    assert!(speed("dftl-switch") > 1.0);
}

#[test]
fn carrying_gives_the_positions_of_dftl() {
    let [plain, carried] =
        ["dftl", "dftl-carry"].map(|name| thread(name, &["time.steps=60"]).numbers("tip.uy"));
    assert!(relative_difference(&carried, &plain) < 1e-10);
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_hanging_strand_keeps_the_false_speed_of_dftl(share in 0.1..0.9f64, particle in 1..10i32) {
        let settings = [
            "strand.thread.to=[0, -10, 0]",
            &format!("probe.tip.at=[0, -{particle}, 0]"),
            &format!("scheme.dftl.s_damping={share}"),
        ];
        let powers: f64 = (1..=10 - particle).map(|power| share.powi(power)).sum();
        assert_near(thread("dftl", &settings).last("tip.vy").abs(), 9.8 * 0.05 * powers, 1e-9);
    }

    /// Some of these strands are in vector lanes, and some are left over.
    #[test]
    fn every_strand_of_a_tuft_moves_as_one_alone(count in 2..40u32, preset in 0..PRESETS.len()) {
        let (steps, tuft) = ("time.steps=40", format!("strand.thread.tuft={{ count = {count}, radius = 1 }}"));
        let (alone, together) = (thread(PRESETS[preset], &[steps]), thread(PRESETS[preset], &[steps, &tuft]));
        for column in ["kinetic", "potential", "root.fx", "root.fy"] {
            let each: Vec<f64> = together.numbers(column).iter().map(|sum| sum / f64::from(count)).collect();
            prop_assert!(relative_difference(&each, &alone.numbers(column)) < 1e-9, "{column}");
        }
    }
}

const BALL: &str = "obstacle.ball={ sphere = { center = [2, -3, 0], radius = 2 }, friction = 0.2 }";

#[test]
fn strands_keep_their_length_outside_an_obstacle() {
    for integrator in PRESETS {
        let run = thread(integrator, &[BALL, "strand.thread.thickness=0.2", "time.dt=0.01"]);
        let gaps = run.numbers("min_gap");
        assert!(gaps.iter().all(|&gap| gap > -1e-9) && peak(&run.numbers("ball.fy")) > 10.0, "{integrator}");
        assert!(peak(&run.numbers("max_strain")) < 1e-12, "{integrator}");
    }
}

#[test]
fn the_root_bears_the_weight_of_a_hanging_strand() {
    // Drag would act on the false velocities of dftl.
    for (integrator, drag) in [("dftl", 0), ("dftl-carry", 2), ("pbd", 2), ("xpbd", 2)] {
        let run = thread(
            integrator,
            &[
                "strand.thread.to=[0, -10, 0]",
                "probe.tip.snap=true",
                &format!("strand.thread.rayleigh.mass={drag}"),
            ],
        );
        assert_near(run.last("root.fy"), 11.0 * 9.8, 1e-3);
    }
}

#[test]
fn a_large_tuft_resumes_to_the_same_bits() {
    for integrator in ["dftl-memory", "dftl-switch", "dftl-carry"] {
        let settings = [
            &format!("time.integrator={integrator}"),
            "strand.thread.tuft={ count = 1603, radius = 1 }",
            BALL,
        ];
        assert_resumes(THREAD, &settings, 12, 24);
    }
}

#[test]
fn a_strand_of_springs_lies_on_a_floor_under_every_contact_method() {
    for (integrator, method, dt) in [
        ("backward-euler", "barrier", 0.02),
        ("backward-euler", "penalty", 0.02),
        ("symplectic-euler", "projection", 0.002),
    ] {
        let settings = [
            "strand.thread.stiffness=1e4",
            "strand.thread.thickness=0.2",
            "strand.thread.rayleigh.mass=5",
            "pin.root.until=0",
            "obstacle.floor.plane={ point = [0, -0.5, 0], normal = [0, 1, 0] }",
            &format!("contact.method={method}"),
            &format!("time={{ integrator = '{integrator}', dt = {dt}, duration = 2 }}"),
        ];
        let run = history(THREAD, &settings);
        assert_near(run.last("floor.fy"), 11.0 * 9.8, 1e-3);
        assert_near(run.last("tip.uy"), -0.4, 0.03);
    }
}

#[test]
fn the_stability_study_takes_an_inextensible_strand() {
    let study =
        "study={ kind = 'stability', integrators = ['ftl', 'dftl'], dt = [0.01, 0.05], max_gain = 1 }";
    let trials = table(THREAD, &[study, "time={ duration = 10 }"], "stability.csv");
    let outcomes = |name: &str| {
        trials.filter("integrator", |own| own == name).filter("outcome", |own| own == "stable").rows.len()
    };
    assert!(outcomes("dftl") == 2 && outcomes("ftl") < 2, "{trials:?}");
}
