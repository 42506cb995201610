//! A user's names in tables, figures and the report, and what a video declares of itself.

use crate::harness::*;
use std::fs;

const NAMES: &str = r#"title = "a\uFFFF\u0001 <b> & \uFDD0"
[network."@net"]
points = [[0, 0, 0], [1, 0, 0]]
masses = 1
bonds = [[0, 1]]
stiffness = 200
[pin."-base"]
nodes = [0]
[probe."=1+1&z\uFFFE"]
at = [1, 0, 0]
[time]
integrator = "backward-euler"
dt = 0.01
steps = 4
"#;

/// No cell is a formula, and every figure and the report hold only characters that XML allows.
fn assert_harmless(sandbox: &Sandbox) {
    let mut seen = 0;
    for entry in fs::read_dir(sandbox.path("out")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        // The copy of an input stays as the user wrote it.
        if name.ends_with(".csv") && name != "target.csv" {
            let table = sandbox.table(&name);
            for cell in table.rows.iter().flatten().chain(&table.columns) {
                assert!(
                    !cell.starts_with(['=', '+', '-', '@']) || cell.parse::<f64>().is_ok(),
                    "{name}: {cell}"
                );
            }
            seen += 1;
        } else if name.ends_with(".svg") || name.ends_with(".html") {
            let text = sandbox.read(&format!("out/{name}"));
            assert!(!text.contains(['\u{1}', '\u{FDD0}', '\u{FFFE}', '\u{FFFF}']), "{name}");
            assert!(!text.contains("<b>") && !text.contains("1&z"), "{name}");
            seen += 1;
        }
    }
    assert!(seen >= 2);
}

#[test]
fn names_are_neither_formulas_nor_markup() {
    let sandbox = Sandbox::new();
    sandbox.run(NAMES, &[]).succeeds();
    assert_harmless(&sandbox);
    assert!(sandbox.table("history.csv").last("'=1+1&z\u{FFFE}.uy") < 0.0);
    sandbox.stiffstep(&["check", "case.toml", "--out", "out"]).succeeds();
    sandbox.run(NAMES, &["study={kind='sweep', vary={key='gravity.1', values=['-1-1', -3]}}"]).succeeds();
    assert_harmless(&sandbox);
    assert_eq!(sandbox.table("sweep.csv").text("gravity.1"), ["'-1-1", "-3"]);
}

#[test]
fn a_history_with_such_names_is_resumed() {
    assert_resumes(NAMES, &[], 2, 4);
}

#[test]
fn a_target_may_have_such_a_name_with_its_apostrophe_or_without() {
    let sandbox = Sandbox::new();
    sandbox.run(NAMES, &[]).succeeds();
    let history = sandbox.read("out/history.csv");
    for target in [history.replace('\'', ""), history] {
        let fit =
            "study={kind='fit', parameters=['network.@net.stiffness'], target='target.csv', iterations=0}";
        sandbox.write("target.csv", target).run(NAMES, &[fit]).succeeds();
        assert!(sandbox.summary()["rms_error"].as_f64().unwrap() < 1e-6);
        assert_harmless(&sandbox);
    }
}

#[test]
fn a_video_declares_the_level_of_its_rate() {
    // The pictures have 16 macroblocks, so the rate alone decides: only level 6 allows over 172 a second.
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(NAMES, &["output.video={size=[64, 64], fps=240}"]).succeeds().stderr, "");
    let video = fs::read(sandbox.path("out/video.mp4")).unwrap();
    let record = video.windows(4).position(|name| name == b"avcC").unwrap() + 4;
    // The level is in the container's record, and again in the sequence parameter set that this holds.
    assert_eq!([video[record + 3], video[record + 11]], [60, 60]);
}
