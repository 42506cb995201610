//! The design study.

use crate::harness::*;
use crate::linkages::{FOUR_BAR, Point, distance, meet, path, polar};
use proptest::prelude::*;

const STEPS: u32 = 24;

/// In the order of design.csv.
const JANSEN: [f64; 11] = [15.0, 50.0, 61.9, 41.5, 40.1, 55.8, 39.3, 39.4, 36.7, 49.0, 65.7];

const STUDY: &str = "study={ kind = 'design', point = 'knuckle', target = 'target.csv' }";

fn foot(lengths: &[f64], angle: f64) -> Point {
    let (pin, pivot) = (polar(lengths[0], angle), [-38.0, -7.8]);
    let upper = meet([pin, pivot], [lengths[1], lengths[3]], -1.0);
    let lower = meet([pin, pivot], [lengths[2], lengths[6]], 1.0);
    let back = meet([upper, pivot], [lengths[5], lengths[4]], -1.0);
    let knee = meet([back, lower], [lengths[7], lengths[8]], -1.0);
    meet([knee, lower], [lengths[10], lengths[9]], -1.0)
}

fn sampled(point: impl Fn(f64) -> Point) -> Vec<Point> {
    (0..STEPS).map(|step| point(360.0 * f64::from(step) / f64::from(STEPS))).collect()
}

/// Of a four-bar with this crank, coupler and rocker.
fn knuckles([crank, coupler, rocker]: [f64; 3]) -> Vec<Point> {
    sampled(|angle| meet([polar(crank, angle), [4.0, 0.0]], [coupler, rocker], 1.0))
}

fn with_target(target: &[Point]) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: Vec<String> = target.iter().map(|[x, y]| format!("{x},{y}\n")).collect();
    sandbox.write("target.csv", format!("x,y\n{}", rows.concat()));
    sandbox
}

fn error(sandbox: &Sandbox) -> f64 {
    sandbox.summary()["rms_error"].as_f64().unwrap()
}

/// The fitted experiment turns, and misses the `target` by what the summary says.
#[track_caller]
fn assert_runs_as_reported(sandbox: &Sandbox, point: &str, target: &[Point]) {
    let traced = path(&history(&sandbox.read("out/fitted.toml"), &["output.video=false"]), point);
    let squares: f64 =
        traced.iter().zip(target).map(|(&found, &wanted)| distance(found, wanted).powi(2)).sum();
    assert!(
        traced.len() == target.len() + 1
            && ((squares / target.len() as f64).sqrt() - error(sandbox)).abs() < 1e-7
    );
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn reachable_strides_are_found(shares in prop::array::uniform11(0.95..1.05f64)) {
        let lengths: Vec<f64> = JANSEN.iter().zip(shares).map(|(length, share)| length * share).collect();
        prop_assume!((0..3600).all(|tenths| foot(&lengths, 0.1 * f64::from(tenths))[0].is_finite()));
        let target = sampled(|angle| foot(&lengths, angle));
        let (sandbox, jansen) = (with_target(&target), std::fs::read_to_string(project("experiments/jansen-fit.toml")).unwrap());
        sandbox.run(&jansen, &["study.target=target.csv", "output={}"]).succeeds();
        prop_assert!(error(&sandbox) < 1e-6);
        prop_assert!(relative_difference(&sandbox.table("design.csv").numbers("fitted"), &lengths) < 1e-6);
        assert_runs_as_reported(&sandbox, "foot", &target);
    }
}

#[test]
fn lengths_can_be_held_and_bounded() {
    let target = knuckles([1.2, 3.3, 2.8]);
    for method in ["levenberg-marquardt", "random-search"] {
        let sandbox = with_target(&target);
        let settings = [
            STUDY,
            &format!("study.method={method}"),
            "study.hold=['crank']",
            "study.bounds={ 'rocker:knuckle:pivot' = [2.6, 2.7] }",
        ];
        let output = sandbox.run(FOUR_BAR, &settings).succeeds();
        let fitted = sandbox.table("design.csv").numbers("fitted");
        assert!(fitted[0] == 1.0 && (2.69..=2.7).contains(&fitted[2]), "{method}: {fitted:?}");
        assert_eq!(output.stdout.contains("At a bound: rocker"), method != "random-search");
        assert_runs_as_reported(&sandbox, "knuckle", &target);
    }
}

#[test]
fn a_point_in_line_stays_in_line() {
    let pens = sampled(|angle| {
        let pin = polar(1.1, angle);
        let knuckle = meet([pin, [4.0, 0.0]], [3.4, 2.7], 1.0);
        [0, 1].map(|axis| pin[axis] + 1.5 * (knuckle[axis] - pin[axis]))
    });
    let sandbox = with_target(&pens);
    let links = "linkage.bar.links.coupler=['pin', 'knuckle', 'pen']";
    sandbox.run(FOUR_BAR, &[STUDY, "study.point=pen", "linkage.bar.points.pen=[6, 5]", links]).succeeds();
    assert!(
        relative_difference(&sandbox.table("design.csv").numbers("fitted"), &[1.1, 3.4, 5.1, 2.7]) < 1e-10
    );
}

/// The best fit to the target's own points cannot get from one of them to the next.
#[test]
fn a_design_that_locks_is_never_returned() {
    let offset = |angle: f64| angle + 7.5;
    let drawn = |lengths: [f64; 3], angle: f64| {
        meet([polar(lengths[0], offset(angle)), [4.0, 0.0]], [lengths[1], lengths[2]], 1.0)
    };
    let target = sampled(|angle| drawn([1.0, 2.5, 2.495], angle));
    let points = [
        format!("linkage.bar.points.pin={:?}", polar(1.0, offset(0.0))),
        format!("linkage.bar.points.knuckle={:?}", drawn([1.0, 2.6, 2.6], 0.0)),
    ];
    let sandbox = with_target(&target);
    sandbox.run(FOUR_BAR, &[STUDY, "study.restarts=2", &points[0], &points[1]]).succeeds();
    let fitted = sandbox.table("design.csv").numbers("fitted");
    assert!(
        fitted[1] + fitted[2] > 4.0 + fitted[0] - 1e-7 && (1e-4..0.05).contains(&error(&sandbox)),
        "{fitted:?}"
    );
    assert_runs_as_reported(&sandbox, "knuckle", &target);
}

#[test]
fn a_drawing_that_locks_is_mended_or_reported() {
    let (sandbox, knuckle) =
        (with_target(&knuckles([1.0, 2.6, 2.6])), "linkage.bar.points.knuckle=[2.5, 1.9]");
    sandbox.run(FOUR_BAR, &[STUDY, knuckle]).succeeds();
    assert!(error(&sandbox) < 1e-9);
    sandbox
        .run(FOUR_BAR, &[STUDY, knuckle, "study.spread=0.001", "study.restarts=2"])
        .fails(1, &["locks before it completes a turn"]);
    assert!(!sandbox.path("out/fitted.toml").exists() && !sandbox.path("out/design.csv").exists());
}

#[test]
fn both_methods_give_the_same_bits_on_any_threads() {
    for method in ["study.method=random-search", "study.bounds.crank=[0.5, 1.1]"] {
        let evaluations = |threads: &str, seed: &str| {
            let sandbox = with_target(&knuckles([1.2, 3.3, 2.8]));
            sandbox
                .write("case.toml", FOUR_BAR)
                .with_settings(
                    &["run", "case.toml", "--out", "out", "--threads", threads],
                    &[STUDY, method, seed],
                )
                .succeeds();
            sandbox.read("out/evaluations.csv")
        };
        let first = evaluations("1", "study.seed=0");
        assert!(
            first == evaluations("3", "study.seed=0") && first != evaluations("1", "study.seed=1"),
            "{method}"
        );
    }
}

#[test]
fn a_spreadsheet_target_reads_like_a_clean_one() {
    let target = knuckles([1.2, 3.3, 2.8]);
    let clean = with_target(&target);
    clean.run(FOUR_BAR, &[STUDY]).succeeds();
    let rows = |row: &dyn Fn(String, String) -> String| -> String {
        target
            .iter()
            .map(|point| point.map(|own| own.to_string().replace('.', ",")))
            .map(|[x, y]| row(x, y))
            .collect()
    };
    for text in [
        format!("\u{feff}Path of the knuckle;\r\n;\r\nY;X\r\n{}", rows(&|x, y| format!("{y};{x}\r\n;\r\n"))),
        format!("X (mm),Y (mm)\n{}", rows(&|x, y| format!("\"{x}\",\"{y}\"\n"))),
        format!("Knuckle\t\n{}", rows(&|x, y| format!("{x}\t{y}\n"))),
        format!(
            "x,y\n{}{},{}",
            clean.read("target.csv").trim_start_matches("x,y\n"),
            target[0][0],
            target[0][1]
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("target.csv", text).run(FOUR_BAR, &[STUDY]).succeeds();
        assert_eq!(sandbox.read("out/design.csv"), clean.read("out/design.csv"));
    }
    let sandbox = Sandbox::new();
    sandbox.write("target.csv", format!("x,y\n{}", rows(&|x, y| format!("{x},{y}\n"))));
    sandbox.run(FOUR_BAR, &[STUDY]).fails(2, &["target.csv, line 2", "ambiguous"]);
}

#[test]
fn bad_designs_are_refused() {
    for (setting, phrases) in [
        ("study.target=missing.csv", &["study.target", "cannot read"][..]),
        ("study.point=knukle", &["study.point", "did you mean `knuckle`"]),
        ("study.point=axle", &["is fixed"]),
        ("study.method=annealing", &["study.method", "random-search"]),
        ("study.samples=10", &["study.samples", "no use"]),
        ("study.hold=['crank', 'coupler', 'rocker']", &["nothing to design"]),
        ("study.hold=['crank:axle:pivot']", &["study.hold.0", "axle to pin"]),
        ("study.bounds.crank=[2, 1]", &["study.bounds.crank", "2 is above 1"]),
        ("linkage.bar.fixed=['axle']", &["mobility of this one is 3"]),
    ] {
        let sandbox = with_target(&knuckles([1.2, 3.3, 2.8]));
        sandbox.run(FOUR_BAR, &[STUDY, setting]).fails(2, phrases);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn neither_an_idle_point_nor_bounds_beyond_the_drawing_stand_in_the_way() {
    let idle =
        ["linkage.bar.points.spare=[2.2, 1.4]", "linkage.bar.links.coupler=['pin', 'knuckle', 'spare']"];
    for (lengths, settings) in
        [([1.0, 4.3, 2.8], &idle[..]), ([1.0, 8.0, 8.0], &["study.bounds.rocker=[7.9, 10]"])]
    {
        let sandbox = with_target(&knuckles(lengths));
        sandbox.run(FOUR_BAR, &[&[STUDY, "study.restarts=0"], settings].concat()).succeeds();
        assert!(error(&sandbox) < 1e-9, "{settings:?}");
        assert_runs_as_reported(&sandbox, "knuckle", &knuckles(lengths));
    }
}
