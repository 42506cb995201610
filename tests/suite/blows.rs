//! Loads and motions that change between the steps.

use crate::harness::*;
use crate::library::simulation;
use proptest::prelude::*;

/// 3 kg, free, and pushed as a whole by 3 N times the ramp. Its momentum is three times the ramp's integral.
const PUSHED: &str = r#"gravity = [0, 0, 0]
network.pair = { points = [[0, 0, 0], [1, 0, 0]], masses = [1, 2], bonds = [[0, 1]], stiffness = 10 }
load.blow = { acceleration = [1, 0, 0] }
time = { dt = 0.01, steps = 8 }
"#;

const OTHERS: [&str; 13] = [
    "hht",
    "bathe",
    "noh-bathe",
    "forward-euler",
    "symplectic-euler",
    "midpoint",
    "verlet",
    "rk4",
    "dopri5",
    "linearized-euler",
    "projective",
    "pbd",
    "xpbd",
];

fn ramp(keys: &[[f64; 2]]) -> String {
    let keys: Vec<_> =
        keys.iter().map(|[time, factor]| format!("{{ time = {time:e}, factor = {factor:e} }}")).collect();
    format!("load.blow.ramp=[{}]", keys.join(", "))
}

#[track_caller]
fn assert_impulse(keys: &[[f64; 2]], name: &str, tolerance: f64) {
    let mut run = simulation(PUSHED, &[&ramp(keys), &format!("time.integrator={name}")]);
    for step in 1..=8 {
        assert_eq!(run.step().unwrap().time, f64::from(step) * 0.01);
    }
    let momentum = run.velocity()[0] + 2.0 * run.velocity()[3];
    let exact: f64 =
        keys.windows(2).map(|pair| 1.5 * (pair[1][0] - pair[0][0]) * (pair[0][1] + pair[1][1])).sum();
    assert!((momentum / exact - 1.0).abs() < tolerance, "{name}, {keys:?}: {momentum} for {exact}");
}

#[test]
fn a_blow_of_any_shape_gives_its_impulse_under_every_integrator() {
    let blows: [&[[f64; 2]]; 6] = [
        &[[0.012, 0.0], [0.0121, 1.0], [0.014, 0.0]],
        &[[0.009, 0.0], [0.01, 1.0], [0.036, 0.0]],
        &[[0.01, 0.0], [0.01, 1.0], [0.02, 0.0]],
        &[[0.0, 1.0], [0.02, 0.0]],
        &[[0.015, 0.0], [0.015, 1.0], [0.0150001, 1.0], [0.0150001, 0.0]],
        &[[0.02, 0.0], [0.0200001, 1.0], [0.0200003, 0.0]],
    ];
    for name in OTHERS.into_iter().chain(IMPLICIT) {
        blows.iter().for_each(|keys| assert_impulse(keys, name, 1e-6));
    }
}

proptest! {
    #![proptest_config(seeded(64))]

    /// A key that is moved on to a row may cost a hundredth of the impulse beside it.
    #[test]
    fn so_does_a_measured_one(samples in prop::collection::vec((1e-4..4e-3, 0.1..1.0), 1..12), scheme in 0..IMPLICIT.len()) {
        let mut keys = vec![[0.003, 0.0]];
        for (gap, factor) in samples.into_iter().chain([(1e-3, 0.0)]) {
            keys.push([keys[keys.len() - 1][0] + gap, factor]);
        }
        assert_impulse(&keys, IMPLICIT[scheme], 2e-3);
    }
}

#[test]
fn a_stiff_body_bears_the_load_of_each_row_and_feels_a_peak_between_them() {
    let bar = edited(&edited(BEAM, "[5, 3, 3]", "[1, 1, 1]"), "young = 1e6", "young = 2e11");
    let pulled = [
        "gravity=[0, 0, 0]",
        "pin.wall.axes=x",
        "pin.floor={ box = { min = [-1, 0, -1], max = [1, 0, 1] }, axes = 'y' }",
        "pin.side={ box = { min = [-1, -1, 0], max = [1, 1, 0] }, axes = 'z' }",
        "time={ dt = 1, steps = 4 }",
        "load.blow={ box = { min = [0.6, -1, -1], max = [1, 1, 1] }, traction = [1e8, 0, 0] }",
        &ramp(&[[0.0, 0.0], [2.5, 1.0], [3.5, 0.0]]),
    ];
    assert!(
        relative_difference(&history(&bar, &pulled).numbers("wall.fx"), &[0.0, -1.6e6, -3.2e6, -2e6, 0.0])
            < 1e-3
    );
    let yielding = "solid.beam.plasticity={ model = 'von-mises', yield_stress = 9e7, hardening = 1e10 }";
    let rows = history(&bar, &[&pulled[..], &[yielding, "solid.beam.material=linear"]].concat());
    assert_near(rows.last("tip.ux"), 0.6 * 1e7 / 1e10, 1e-3);
    let rows = history(
        &bar,
        &[&pulled[..], &["solid.beam.fracture.stress=9e7", "solid.beam.box.cells=[2, 1, 1]"]].concat(),
    );
    assert!(rows.last("pieces") > 1.0);
}

#[test]
fn a_pin_that_goes_out_and_back_between_two_rows_plucks_its_spring() {
    let flick = "pin.base.move=[{ time = 0.012 }, { time = 0.014, offset = [0.1, 0, 0] }, { time = 0.016 }]";
    for name in ["backward-euler", "tr-bdf2", "verlet", "projective", "xpbd"] {
        let time = format!("time={{ integrator = '{name}', dt = 0.01, steps = 2 }}");
        let mut run = simulation(SPRING, &[flick, &time]);
        run.step().and_then(|_| run.step()).unwrap();
        // k ∫ u dt / m.
        assert_near(run.velocity()[3], 200.0 * 2e-4 / 2.0, 0.01);
    }
}

#[test]
fn keys_that_are_a_hair_off_the_rows_or_along_a_line_add_no_parts() {
    let run = |name: &str, keys: &[[f64; 2]]| {
        let sandbox = Sandbox::new();
        let rows: String = keys.iter().map(|[time, x]| format!("{time},{x},0,0\n")).collect();
        let time = format!("time={{ integrator = '{name}', dt = '1/30', steps = 9 }}");
        sandbox
            .write("move.csv", format!("time,x,y,z\n{rows}"))
            .run(SPRING, &["pin.base.move=move.csv", &time])
            .succeeds();
        (sandbox.table("history.csv"), sandbox.summary()["counts"].clone())
    };
    let exact: Vec<[f64; 2]> = (0..10).map(f64::from).map(|key| [key / 30.0, 1e-3 * key * key]).collect();
    let rounded: Vec<[f64; 2]> = exact.iter().map(|[time, x]| [(time * 1e4).round() / 1e4, *x]).collect();
    let line: Vec<[f64; 2]> = (0..=70).map(f64::from).map(|key| [key / 128.0, key / 256.0]).collect();
    for name in ["backward-euler", "tr-bdf2", "projective"] {
        for (plain, other) in [(&exact[..], &rounded[..]), (&[line[0], line[70]], &line)] {
            let [(rows, counts), (other_rows, other_counts)] = [plain, other].map(|keys| run(name, keys));
            assert_eq!(rows.numbers("time"), other_rows.numbers("time"));
            assert!(
                relative_difference(&other_rows.numbers("base.fx"), &rows.numbers("base.fx")) < 0.01,
                "{name}"
            );
            assert!(other_counts["factorizations"].as_u64() <= Some(2), "{name}");
            assert!(
                other_counts["newton_iterations"].as_f64().unwrap()
                    < 1.3 * counts["newton_iterations"].as_f64().unwrap()
            );
        }
    }
}

#[test]
fn replicas_and_deepwarp_get_the_blow_too() {
    let blow = ramp(&[[0.012, 0.0], [0.0121, 1.0], [0.014, 0.0]]);
    let study = ["probe.end.at=[1, 0, 0]", "study={ kind = 'ensemble', replicas = 2, perturb = 0 }", &blow];
    assert_near(table(PUSHED, &study, "ensemble.csv").last("end.vx"), 1e-3, 1e-6);

    let beam = edited(BEAM, "[5, 3, 3]", "[3, 1, 1]");
    let on_rows = ramp(&[[0.01, 0.0], [0.02, 0.1], [0.03, 0.0]]);
    let struck = ["gravity=[0, 0, 0]", "load.blow.acceleration=[0, 1, 0]"];
    let [learned, full] = [[&blow, "time.integrator=deepwarp"], [&on_rows, "time.integrator=backward-euler"]]
        .map(|own| history(&beam, &[struck, own].concat()).last("tip.uy"));
    assert_near(learned, full, 5e-3);
}

#[test]
fn a_fit_differentiates_through_a_blow_and_refuses_to_move_it() {
    let struck =
        [SPRING, "[load.blow]\nnodes = [1]\nforce = [900, 0, 0]\n[time]\nintegrator = 'backward-euler'\ndt = 0.01\nsteps = 8\n"].concat();
    let blow = ramp(&[[0.012, 0.0], [0.0121, 1.0], [0.013, 0.9], [0.024, 0.0]]);
    let truth = history(&struck, &[&blow, "load.blow.force.0=600", "network.spring.stiffness=300"]);
    let rows: String = truth
        .text("time")
        .iter()
        .zip(truth.text("tip.ux"))
        .map(|(time, moved)| format!("{time},{moved}\n"))
        .collect();
    let sandbox = Sandbox::new();
    sandbox.write("target.csv", format!("time,tip.ux\n{rows}"));
    let fit = "study={ kind = 'fit', target = 'target.csv', parameters = ['load.blow.force.0', 'network.spring.stiffness'] }";
    sandbox.run(&struck, &[&blow, fit]).succeeds();
    assert!(relative_difference(&sandbox.table("fit.csv").numbers("fitted"), &[600.0, 300.0]) < 1e-4);
    sandbox.with_settings(&["check", "case.toml"], &[&blow, fit]).succeeds();

    let between = "load.blow.ramp=[{ time = 0.012, factor = 0 }, { time = 0.013, factor = 'p' }, { time = 0.014, factor = 0 }]";
    sandbox
        .run(&struck, &[fit, between, "parameters.p=2", "study.parameters=['parameters.p']"])
        .fails(2, &["changes a ramp"]);
}

#[test]
fn a_run_in_uneven_parts_resumes_with_the_same_bits() {
    let blow = ramp(&[[0.012, 0.0], [0.0121, 1.0], [0.02999, 0.5], [0.047, 0.0]]);
    let shaken =
        "pin.base.move=[{ time = 0.005 }, { time = 0.030002, offset = [0.01, 0, 0] }, { time = 0.044 }]";
    for name in ["backward-euler", "bdf2", "generalized-alpha", "symplectic-euler", "xpbd"] {
        let time = format!("time={{ integrator = '{name}', dt = 0.01, steps = 6 }}");
        let floor = "obstacle.floor.plane={ point = [0, -0.01, 0], normal = [0, 1, 0] }";
        let settings = ["load.blow.force=[9, -900, 0]", &blow, shaken, floor, &time];
        let [mut whole, mut broken] = [(); 2].map(|()| simulation(SPRING, &settings));
        for _ in 0..6 {
            broken.restore(&whole.snapshot()).unwrap();
            assert_eq!(broken.step(), whole.step(), "{name}");
            assert_eq!(
                (broken.velocity(), broken.energies()),
                (whole.velocity(), whole.energies()),
                "{name}"
            );
        }
    }
}

#[test]
fn a_blow_in_a_formula_is_named_by_fixed_steps_and_found_by_adaptive_ones() {
    let blows = [
        ("exp(-((t - 0.0337)/1e-6)^2)", 1e-6 * std::f64::consts::PI.sqrt()),
        ("step(t - 0.0337)*step(0.033701 - t)", 1e-6),
    ];
    for (formula, impulse) in blows {
        let blow = format!("load.blow.ramp={formula}");
        let output = Sandbox::new().run(PUSHED, &[&blow]).succeeds();
        assert!(output.stderr.contains("load.blow.ramp: its formula has a pulse at 0.0337 s"), "{output:?}");
        let adaptive = "time={ integrator = 'tr-bdf2', duration = 0.08, adaptive.tolerance = 1e-4 }";
        assert_near(history(PUSHED, &[&blow, adaptive]).last("px"), 3.0 * impulse, 0.01);
    }
    assert_eq!(Sandbox::new().run(PUSHED, &["load.blow.ramp=sin(50*t)"]).succeeds().stderr, "");
}

#[test]
fn a_blow_between_the_jumps_of_a_formula_gives_its_impulse() {
    for name in ["backward-euler", "tr-bdf2", "generalized-alpha", "verlet"] {
        for (formula, length) in [("step(0.019 - t)", 0.019), ("step(t - 0.0137)*step(0.0312 - t)", 0.0175)] {
            let rows = history(
                PUSHED,
                &[&format!("load.blow.ramp='{formula}'"), &format!("time.integrator={name}")],
            );
            assert!(
                (rows.last("px") / (3.0 * length) - 1.0).abs() < 1e-6,
                "{name}, {formula}: {}",
                rows.last("px")
            );
        }
    }
}

/// 1 kg of steel, held by a face.
const DRIVEN: &str = r#"gravity = [0, 0, 0]
solid.cube = { box = { size = [0.1, 0.1, 0.1], cells = [1, 1, 1] }, element = "linear", young = 2e11, poisson = 0.3, density = 1000 }
pin.wall.box = { min = [-1, -1, -1], max = [0, 1, 1] }
time.integrator = "backward-euler"
"#;

#[test]
fn a_last_step_of_any_length_has_the_reaction_of_the_others() {
    for duration in [0.605, 0.611, 0.65, 0.69] {
        let settings =
            ["pin.wall.move.offset=['t^2/2', 0, 0]", "time.dt=0.1", &format!("time.duration={duration}")];
        assert_near(history(DRIVEN, &settings).last("wall.fx"), 1.0, 1e-3);
    }
}

#[test]
fn an_adaptive_step_reports_the_whole_impulse_of_a_kink() {
    let keys = "pin.wall.move=[{time=0}, {time=0.2}, {time=1, offset=[0.8, 0, 0]}]";
    let rows = history(DRIVEN, &[keys, "time.duration=0.4", "time.adaptive.tolerance=1e-3"]);
    let impulse: f64 =
        rows.numbers("wall.fx").iter().zip(rows.numbers("dt")).map(|(force, dt)| force * dt).sum();
    assert_near(impulse, 1.0, 1e-3);
}
