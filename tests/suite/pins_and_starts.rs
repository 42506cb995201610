//! Pins that contradict each other, or a body's start.

use crate::harness::*;
use proptest::prelude::*;

/// A pin that shares an edge with [`WALL`].
const TOP: &str = "[pin.top]\nbox = { min = [-1, 0.2, -1], max = [1, 0.2, 1] }\n";

fn with_motions(wall: &str, top: &str) -> Output {
    let settings =
        [&format!("pin.wall.move={wall}"), &format!("pin.top.move={top}"), "time.dt=0.5", "time.steps=2"];
    Sandbox::new().run(&[BEAM, TOP].concat(), &settings)
}

fn rising_by(formula: &str) -> String {
    format!("{{ offset = [0, '{formula}', 0] }}")
}

proptest! {
    #![proptest_config(seeded(4))]
    #[test]
    fn a_clash_is_refused_however_brief(time in 0.01..0.99_f64, digits in 2.0..11.0_f64) {
        let x = format!("((t - {time})/{:e})", 10_f64.powf(-digits));
        let pulses = [
            format!("max(0, 1 - abs({x}))"),
            format!("exp(-{x}^2)"),
            format!("1/(1 + {x}^2)"),
            format!("(step({x}) - step({x} - 1))"),
            format!("(tanh({x}) - tanh({x} - 1))"),
        ];
        for pulse in pulses {
            let top = rising_by(&format!("0.01*sin(9*t) + 1e-3*{pulse}"));
            with_motions(&rising_by("0.01*sin(9*t)"), &top).fails(2, &["pin.top: it overlaps pin `wall`"]);
        }
    }
}

#[test]
fn two_ways_to_write_one_motion_agree() {
    let jump = "[{ time = 0.3 }, { time = 0.3, offset = [0, 0.001, 0] }]";
    let cases = [
        ("[{ time = 0 }, { time = 1, offset = [0, 0.01, 0] }]".to_owned(), "0.01*t"),
        (jump.to_owned(), "0.001*step(10*t - 3)"),
        (rising_by("0.01*(1 - cos(40*t))"), "0.02*sin(20*t)^2"),
    ];
    for (wall, top) in cases {
        with_motions(&wall, &rising_by(top)).succeeds();
    }
}

#[test]
fn a_static_study_is_checked_up_to_its_last_key() {
    let settings =
        [&format!("pin.top.move={}", rising_by("0.01*max(0, t - 5)")), "pin.wall.move=[{ time = 6 }]"];
    Sandbox::new()
        .run(&beam_with(&[TOP, "[study]\nkind = 'static'"].concat()), &settings)
        .fails(2, &["disagree on y"]);
}

#[test]
fn a_start_that_a_pin_undoes_is_named() {
    let warnings = |settings: &[&str]| {
        Sandbox::new()
            .run(BEAM, &[settings, &["time.steps=1"]].concat())
            .succeeds()
            .warnings_besides_the_mesh()
    };
    let stretched = "solid.beam.start.stretch=[1.01, 1, 1]";
    assert!(warnings(&[stretched]).contains(
        "solid.beam.start: pin `wall` undoes the start at the nodes that it holds, by up to 0.003 m"
    ));
    assert_eq!(warnings(&[stretched, "pin.wall.axes=yz"]), "");
    assert_eq!(warnings(&[stretched, "pin.wall.move={ offset = [-0.003, 0, 0] }"]), "");
    assert!(
        warnings(&["solid.beam.start.scramble=1", "solid.beam.material=corotated"])
            .contains("undoes the start")
    );

    let thrown = "solid.beam.velocity=[0, 0, 1]";
    assert_eq!(warnings(&[thrown]), "");
    assert!(
        warnings(&[thrown, "pin.plane={ body = 'beam', axes = 'z' }"]).contains("pins undo its `velocity`")
    );
}
