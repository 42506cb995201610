//! The motion of linkages, beside the intersections of circles.

use crate::harness::*;
use proptest::prelude::*;
use stiffstep::Experiment;

pub type Point = [f64; 2];

pub const FOUR_BAR: &str = r#"output.video = false

[linkage.bar]
points = { axle = [0, 0], pivot = [4, 0], pin = [1, 0], knuckle = [3.5, 2.5] }
links = { crank = ["axle", "pin"], coupler = ["pin", "knuckle"], rocker = ["pivot", "knuckle"] }
fixed = ["axle", "pivot"]
drive = "crank"
"#;

const ARM: &str = r#"output.video = false
study = { kind = "kinematics", steps = 4 }

[linkage.arm]
points = { shoulder = [0, 0], elbow = [2, 0], hand = [3, 0] }
links = { upper = ["shoulder", "elbow"], fore = ["elbow", "hand"] }
fixed = ["shoulder"]
reach = { point = "hand", target = [2, 1] }
"#;

pub fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1])
}

/// The point at these distances from `a` and `b`, to the left of them if `side` is 1. It is not finite if there is none.
pub fn meet([a, b]: [Point; 2], [near, far]: [f64; 2], side: f64) -> Point {
    let base = distance(a, b);
    let (along, [x, y]) = (
        (base * base + near * near - far * far) / (2.0 * base),
        [0, 1].map(|axis| (b[axis] - a[axis]) / base),
    );
    let off = side * (near * near - along * along).sqrt();
    [a[0] + along * x - off * y, a[1] + along * y + off * x]
}

pub fn polar(radius: f64, degrees: f64) -> Point {
    [radius * degrees.to_radians().cos(), radius * degrees.to_radians().sin()]
}

pub fn path(table: &Table, point: &str) -> Vec<Point> {
    table
        .numbers(&format!("{point}.x"))
        .into_iter()
        .zip(table.numbers(&format!("{point}.y")))
        .map(Into::into)
        .collect()
}

fn drawn(pin: Point, knuckle: Point) -> String {
    edited(FOUR_BAR, "pin = [1, 0], knuckle = [3.5, 2.5]", &format!("pin = {pin:?}, knuckle = {knuckle:?}"))
}

fn steps(steps: u32, turns: u32) -> String {
    format!("study={{ kind = 'kinematics', steps = {steps}, turns = {turns} }}")
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Half a turn round, its coupler and its rocker all but line up, or else fall just short of the pin.
    #[test]
    fn a_four_bar_keeps_its_branch_or_locks(
        coupler in 2.0..3.0f64, digits in 1.0..7.0f64, locks: bool, is_above: bool, start in -60.0..60.0f64, count in 1..8u32,
    ) {
        let rocker = 5.0 - coupler + 10_f64.powf(-digits) * if locks { -1.0 } else { 1.0 };
        let knuckle = |angle: f64| meet([polar(1.0, start + angle), [4.0, 0.0]], [coupler, rocker], if is_above { 1.0 } else { -1.0 });
        let sandbox = Sandbox::new();
        let output = sandbox.run(&drawn(polar(1.0, start), knuckle(0.0)), &[&steps(count, 1)]);
        let run = sandbox.table("history.csv");
        for (angle, found) in run.numbers("angle").into_iter().zip(path(&run, "knuckle")) {
            prop_assert!(distance(found, knuckle(angle)) < 1e-10, "at {angle}");
        }
        let limit = if locks { ((17.0 - (coupler + rocker).powi(2)) / 8.0).acos().to_degrees() - start } else { 360.0 };
        prop_assert_eq!((output.code, run.last("step")), (i32::from(locks), (limit / 360.0 * f64::from(count)).floor()));
        prop_assert!((sandbox.summary()["locked_at"].as_f64().unwrap_or(360.0) - limit).abs() < 1e-3);
    }

    #[test]
    fn a_straight_arm_comes_as_near_as_it_can(radius in 0.0..4.0f64, eighths in 0..8u32) {
        let (sandbox, target) = (Sandbox::new(), polar(radius, 45.0 * f64::from(eighths)));
        let output = sandbox.run(ARM, &[&format!("linkage.arm.reach.target={target:?}")]);
        let (run, left) = (sandbox.table("history.csv"), (radius - radius.clamp(1.0, 3.0)).abs());
        prop_assert!((distance(path(&run, "hand")[4], target) - left).abs() < 1e-9 && (run.last("distance") - left).abs() < 1e-9);
        prop_assert!(output.code == i32::from(left > 0.0) && peak(&run.numbers("residual")) < 1e-13);
    }
}

#[test]
fn a_thousand_turns_leave_no_drift() {
    let jansen = std::fs::read_to_string(project("experiments/jansen.toml")).unwrap();
    let run = history(&jansen, &[&steps(2, 1000), "output.video=false"]);
    let feet = path(&run, "foot");
    assert!(feet.len() == 2001 && run.last("angle") == 360_000.0);
    assert!(feet.iter().enumerate().all(|(step, &foot)| distance(foot, feet[step % 2]) < 1e-11));
}

#[test]
fn units_and_the_origin_change_nothing() {
    let plain = path(&history(FOUR_BAR, &[&steps(5, 1)]), "knuckle");
    for (scale, shift) in [(1e-9, 0.0), (1e9, 0.0), (1.0, 1048576.0)] {
        let [a, b, c, d] = [[0.0, 0.0], [4.0, 0.0], [1.0, 0.0], [3.5, 2.5]]
            .map(|point: Point| point.map(|own| own * scale + shift));
        let points =
            format!("linkage.bar.points={{ axle = {a:?}, pivot = {b:?}, pin = {c:?}, knuckle = {d:?} }}");
        for (found, exact) in
            path(&history(FOUR_BAR, &[&steps(5, 1), &points]), "knuckle").into_iter().zip(&plain)
        {
            assert!(distance(found.map(|own| (own - shift) / scale), *exact) < 1e-9);
        }
    }
}

#[test]
fn a_parallelogram_stays_one_through_its_flat_poses() {
    let third = [
        "points.post=[2, 0]",
        "points.middle=[2, 1]",
        "links.prop=['post', 'middle']",
        "links.coupler=['pin', 'knuckle', 'middle']",
        "fixed=['axle', 'pivot', 'post']",
    ]
    .map(|setting| format!("linkage.bar.{setting}"));
    for (count, extra, freedom) in
        [(1, &[][..], "is 1."), (4, &[], "is 1."), (7, &third, "is 1, with 1 redundant equation")]
    {
        let (sandbox, steps) = (Sandbox::new(), steps(count, 3));
        let settings: Vec<&str> = extra.iter().chain([&steps]).map(String::as_str).collect();
        let output = sandbox.run(&drawn([0.0, 1.0], [4.0, 1.0]), &settings).succeeds();
        let run = sandbox.table("history.csv");
        assert!(
            path(&run, "pin")
                .into_iter()
                .zip(path(&run, "knuckle"))
                .all(|([x, y], knuckle)| distance([x + 4.0, y], knuckle) < 1e-8)
        );
        assert!(output.stdout.contains(freedom) && output.stderr.is_empty(), "{output:?}");
    }
    assert!(
        Sandbox::new()
            .run(&drawn([1.0, 0.0], [5.0, 0.0]), &[])
            .succeeds()
            .stderr
            .contains("two branches meet")
    );
}

#[test]
fn fixed_angles_hold_against_the_world_and_against_links() {
    let chain = "output.video = false
        [linkage.chain]
        points = { axle = [0, 0], pin = [1, 0], top = [1, 2], end = [4, 2] }
        links = { crank = ['axle', 'pin'], mast = ['pin', 'top'], boom = ['top', 'end'] }
        fixed = ['axle']
        drive = 'crank'
        angles = [{ link = 'mast' }, { link = 'boom', to = 'crank', angle = 30 }]";
    let sandbox = Sandbox::new();
    assert!(
        sandbox
            .run(chain, &[&steps(8, 1)])
            .succeeds()
            .stderr
            .contains("angles.1: it is 30° from the drawing")
    );
    let run = sandbox.table("history.csv");
    for (angle, end) in run.numbers("angle").into_iter().zip(path(&run, "end")) {
        let (pin, boom) = (polar(1.0, angle), polar(3.0, angle + 30.0));
        assert!(distance(end, [pin[0] + boom[0], pin[1] + 2.0 + boom[1]]) < 1e-13);
    }
    Sandbox::new()
        .run(FOUR_BAR, &["linkage.bar.angles=[{ link = 'rocker', angle = 0 }]"])
        .fails(1, &["cannot be assembled"]);
}

#[test]
fn mobility_is_reported_for_free_and_for_rigid_linkages() {
    for (setting, mobility, code, phrase) in [
        ("linkage.bar.fixed=['axle']", 3, 0, "leaves 2 motions free"),
        ("linkage.bar.fixed=[]", 5, 0, "leaves 4 motions free"),
        ("linkage.bar.links.brace=['axle', 'knuckle']", 0, 1, "it is a structure"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(FOUR_BAR, &[setting]).fails(code, &[phrase]);
        assert_eq!(sandbox.summary()["mobility"], mobility);
        assert!(peak(&sandbox.table("history.csv").numbers("residual")) < 1e-13);
    }
}

#[test]
fn a_lock_keeps_its_poses_and_its_pictures() {
    let sandbox = Sandbox::new();
    let text = edited(&drawn([3.0, 0.0], [3.5, 1.5]), "false", "{ size = [128, 96] }");
    // There the pin is √10 from the pivot, so the cosine is (9 + 16 − 10) / 24.
    sandbox.run(&text, &[]).fails(1, &["locks", "angle of 51.32°", "steps 0 to 51"]);
    assert_eq!(sandbox.summary()["status"], "locked");
    assert!(
        ["linkage.png", "video.mp4", "report.html"]
            .iter()
            .all(|file| sandbox.path(&format!("out/{file}")).exists())
    );
}

#[test]
fn the_results_folder_runs_again_without_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.run(&edited(FOUR_BAR, "false", "{ size = [64, 64] }"), &[]).succeeds();
    assert_eq!(sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "again"]).succeeds().stderr, "");
    assert_eq!(sandbox.read("out/history.csv"), sandbox.read("again/history.csv"));
}

#[test]
fn check_covers_each_joint_and_all_together() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["init", "four-bar"]).succeeds();
    let report = sandbox.stiffstep(&["check", "four-bar.toml", "--json"]).succeeds().json();
    let terms = report["terms"].as_array().unwrap();
    let mut names: Vec<_> = terms.iter().map(|term| term["name"].as_str().unwrap()).collect();
    names.dedup();
    let joints = [
        "fixed(axle crank)",
        "fixed(pivot rocker)",
        "hinge(pin coupler)",
        "hinge(knuckle rocker)",
        "drive(crank)",
        "assembled",
    ];
    assert!(
        names == joints && terms[12]["derivative"] == "sensitivity" && report["passed"] == true,
        "{report}"
    );
}

#[test]
fn the_library_drags_and_resizes() {
    let mut linkage = Experiment::bundled("four-bar").unwrap().linkage().unwrap();
    let at =
        |linkage: &stiffstep::Linkage, name: &str| linkage.points().find(|(own, _)| *own == name).unwrap().1;
    let lengths =
        |linkage: &stiffstep::Linkage| linkage.lengths().map(|(.., length)| length).collect::<Vec<_>>();
    let drawn = lengths(&linkage);
    for angle in (1..=9).map(|step| 50.0 * f64::from(step)) {
        assert!(
            linkage.drag("pin", polar(1.0, angle)).unwrap() < 1e-12 && (linkage.angle() - angle).abs() < 1e-9
        );
    }
    linkage.set_length("rocker", ["knuckle", "pivot"], 3.0).unwrap();
    let knuckle = |angle: f64| meet([polar(1.0, angle), [4.0, 0.0]], [drawn[1], 3.0], 1.0);
    assert!(distance(at(&linkage, "knuckle"), knuckle(450.0)) < 1e-12);
    linkage.turn_to(-100.0).unwrap();
    let error = linkage.set_length("rocker", ["pivot", "knuckle"], 0.1).unwrap_err().to_string();
    assert!(error.contains("only as far as 0.7"), "{error}");
    assert!(
        linkage.set_length("coupler", ["pin", "pen"], 9.0).is_err()
            && linkage.drag("pen", [f64::NAN, 0.0]).is_err()
    );
    assert!(distance(at(&linkage, "knuckle"), knuckle(-100.0)) < 1e-12 && linkage.mobility() == 1);
    assert_eq!(lengths(&linkage), [&drawn[..4], &[3.0]].concat());
}

#[test]
fn bad_linkages_are_refused() {
    for (setting, phrases) in [
        ("linkage.bar.links.crank=['axle', 'pinn']", &["links.crank.1", "did you mean `pin`"][..]),
        ("linkage.bar.links.crank=['axle']", &["at least two points"]),
        ("linkage.bar.links.crank=['pin', 'pin']", &["listed twice"]),
        ("linkage.bar.points.pin=[0, 0]", &["links.crank", "zero length"]),
        ("linkage.bar.points.pin=[0, 0, 1]", &["points.pin", "two numbers"]),
        ("linkage.bar.points.spare=[5, 5]", &["points.spare", "on no link"]),
        ("linkage.bar.fixed=['floor']", &["fixed.0", "unknown point"]),
        ("linkage.bar.drive=pin", &["drive", "unknown link"]),
        ("linkage.bar.angles=[{ link = 'crank', to = 'crank' }]", &["angles.0.to", "same link"]),
        ("linkage.bar.reach={ point = 'pin', target = [0, 1] }", &["not both"]),
        ("linkage.bar.links={}", &["links", "found 0"]),
        ("study.kind=modes", &["`kinematics` and `design`"]),
        ("probe.tip.at=[0, 0, 0]", &["probe", "an experiment to itself"]),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(FOUR_BAR, &[setting]).fails(2, phrases);
        assert!(!sandbox.path("out").exists());
    }
    Sandbox::new().run(&edited(FOUR_BAR, "drive = \"crank\"", ""), &[]).fails(2, &["drive", "missing"]);
    Sandbox::new().run(BEAM, &["study.kind=kinematics"]).fails(2, &["needs a [linkage.NAME]"]);
    Sandbox::new()
        .run(FOUR_BAR, &["time.dt=0.1", "output.every=2"])
        .fails(0, &["time: no effect", "output.every: no effect"]);
}
