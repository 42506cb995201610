//! Shells at rest, against closed forms and published answers: their deflection, their reactions and their stress.

use crate::harness::*;
use proptest::prelude::*;
use std::f64::consts::{FRAC_PI_2, PI};

/// Steel of 0.2 × 0.05 m and 1 mm, clamped at x = 0.
pub const STRIP: &str = "
shell.strip = { grid = { size = [0.2, 0.05], cells = [20, 4] }, thickness = 1e-3, young = 2e11, poisson = 0, density = 7850 }
pin.root = { box = { min = [0, -1, -1], max = [0, 1, 1] }, clamp = true }
probe.tip.at = [0.2, 0, 0.025]
";
pub const TIP: &str = "box = { min = [0.2, -1, -1], max = [0.2, 1, 1] }";
pub const WEIGHTLESS: &str = "gravity=[0, 0, 0]";
const STATIC: &str = "study.kind='static'";

/// Of that strip: E I in N·m², and its weight in N/m.
const RIGIDITY: f64 = 2e11 * 0.05 * 1e-9 / 12.0;
const WEIGHT: f64 = 7850.0 * 9.81 * 0.05 * 1e-3;

/// An OBJ file of a `shape` over the unit square. The diagonals follow no pattern, the inner points are scattered by
/// `jitter` cells, and the triangles wind either way.
fn scattered(cells: [usize; 2], jitter: f64, shape: impl Fn(f64, f64) -> [f64; 3]) -> String {
    let noise = |seed: usize| (43758.5453 * (seed as f64).sin()).fract();
    let [n, m] = cells;
    let mut text = String::new();
    for point in 0..(n + 1) * (m + 1) {
        let (i, k) = (point % (n + 1), point / (n + 1));
        let moved = if i % n == 0 || k % m == 0 { 0.0 } else { jitter };
        let [x, y, z] = shape(
            (i as f64 + moved * noise(2 * point)) / n as f64,
            (k as f64 + moved * noise(2 * point + 1)) / m as f64,
        );
        text += &format!("v {x} {y} {z}\n");
    }
    for cell in 0..n * m {
        let a = 1 + cell + cell / n;
        let [b, c, d] = [a + 1, a + n + 2, a + n + 1];
        text += &if noise(7 * cell) > 0.0 {
            format!("f {a} {b} {c}\nf {a} {d} {c}\n")
        } else {
            format!("f {a} {d} {b}\nf {b} {d} {c}\n")
        };
    }
    text
}

fn history_on(mesh: &str, experiment: &str, settings: &[&str]) -> Table {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.write("mesh.obj", mesh).run(experiment, settings).succeeds().stderr, "");
    sandbox.table("history.csv")
}

fn demo(name: &str, settings: &[&str]) -> Table {
    let sandbox = Sandbox::new();
    sandbox.with_settings(&["demo", name, "--out", "out"], settings).succeeds();
    sandbox.table("history.csv")
}

#[test]
fn the_edge_of_the_scordelis_lo_roof_drops_as_published() {
    assert_near(demo("roof", &[]).last("edge.uy"), -0.3006e-3, 0.02);
}

#[test]
fn a_moment_rolls_a_strip_into_a_circle() {
    let run = demo("rolled-strip", &["output.video=false", "study.steps=8"]);
    let (length, moment) = (0.3, 2.0 * PI * 2e11 * 8e-12 / 12.0 * 0.03 / 0.3);
    for ((time, x), y) in
        run.numbers("time").into_iter().zip(run.numbers("tip.ux")).zip(run.numbers("tip.uy")).skip(1)
    {
        let radius = length / (2.0 * PI * time);
        let exact = [radius * (length / radius).sin() - length, radius * (1.0 - (length / radius).cos())];
        assert!((x - exact[0]).hypot(y - exact[1]) < 0.002 * length, "at {time}: {x}, {y}");
    }
    assert_near(run.last("root.mz"), -moment, 1e-6);
    assert_near(run.last("max_stress"), 2e11 * 1e-4 * 2.0 * PI / length, 0.005);
}

#[test]
fn a_cantilever_has_the_sag_the_reactions_and_the_stress_of_beam_theory() {
    let run = history(
        STRIP,
        &[
            STATIC,
            "shell.strip.grid.cells=[40, 10]",
            "probe.foot.at=[0, 0, 0.025]",
            "probe.half.at=[0.105, 0, 0.02]",
        ],
    );
    let stress = |left: f64| 6.0 * 0.5 * WEIGHT * left * left / (0.05 * 1e-6);
    assert_near(run.last("tip.uy"), -WEIGHT * 0.2_f64.powi(4) / (8.0 * RIGIDITY), 0.01);
    assert_near(run.last("root.fy"), WEIGHT * 0.2, 1e-6);
    assert_near(run.last("root.mz"), 0.5 * WEIGHT * 0.04, 1e-3);
    assert_near(run.last("foot.sxx"), stress(0.2), 0.02);
    assert_near(run.last("half.stress"), stress(0.095), 0.02);
    assert_near(run.last("max_stress"), stress(0.2), 0.02);
}

#[test]
fn a_clamped_plate_converges_on_meshes_with_no_pattern() {
    let plate =
        "shell.plate = { mesh = 'mesh.obj', thickness = 0.01, young = 2e11, poisson = 0.3, density = 1000 }
        pin.west = { box = { min = [0, -1, -1], max = [0, 1, 2] }, clamp = true }
        pin.east = { box = { min = [1, -1, -1], max = [1, 1, 2] }, clamp = true }
        pin.south = { box = { min = [-1, -1, 0], max = [2, 1, 0] }, clamp = true }
        pin.north = { box = { min = [-1, -1, 1], max = [2, 1, 1] }, clamp = true }
        probe.middle.at = [0.5, 0, 0.5]";
    // The deflection of the middle of a clamped square is 0.0012653 q a⁴ / D.
    let exact = -0.0012653 * 98.1 / (2e5 / 12.0 / 0.91);
    let error = |cells: usize| {
        let mesh = scattered([cells; 2], 0.25, |x, z| [x, 0.0, z]);
        (history_on(&mesh, plate, &[STATIC]).last("middle.uy") / exact - 1.0).abs()
    };
    let (coarse, fine) = (error(24), error(72));
    assert!(fine < 0.015 && coarse / fine > 6.0, "{coarse} and {fine}");
}

#[test]
fn foil_on_an_irregular_mesh_does_not_lock() {
    // At ρ g t L³ / D = 10 the elastica's tip drops 0.7002 L.
    let length = (10.0 * 2e11 * 1e-8 / 12.0 / (7850.0 * 9.81_f64)).cbrt();
    let mesh = scattered([32, 8], 0.25, |x, z| [length * x, 0.0, 0.25 * length * z]);
    let foil = edited(
        STRIP,
        "grid = { size = [0.2, 0.05], cells = [20, 4] }, thickness = 1e-3",
        "mesh = 'mesh.obj', thickness = 1e-4",
    );
    let run = history_on(&mesh, &foil, &[STATIC, &format!("probe.tip.at=[{length}, 0, {}]", 0.125 * length)]);
    assert_near(run.last("tip.uy"), -0.7002 * length, 0.01);
}

#[test]
fn a_curved_strip_opens_as_castigliano_says() {
    let mesh = scattered([30, 4], 0.0, |turn, z| {
        [0.1 * (FRAC_PI_2 * turn).sin(), 0.1 * (FRAC_PI_2 * turn).cos(), 0.05 * z]
    });
    let arc = edited(STRIP, "grid = { size = [0.2, 0.05], cells = [20, 4] }", "mesh = 'mesh.obj'");
    let load = "load.end={ box = { min = [-1, -1, -1], max = [1, 1e-9, 1] }, force = [0, -0.01, 0] }";
    let run = history_on(&mesh, &arc, &[STATIC, WEIGHTLESS, load, "probe.tip.at=[0.1, 0, 0.025]"]);
    let scale = 0.01 * 1e-3 / RIGIDITY;
    assert_near(run.last("tip.uy"), (2.0 - 0.75 * PI) * scale, 0.01);
    assert_near(run.last("tip.ux"), -0.5 * scale, 0.01);
}

#[test]
fn the_pinched_hemisphere_bends_without_locking() {
    let quarter = scattered([16, 16], 0.25, |around, up| {
        let (longitude, latitude) = (FRAC_PI_2 * around, 72_f64.to_radians() * up);
        [longitude.cos() * latitude.cos(), latitude.sin(), longitude.sin() * latitude.cos()]
            .map(|own| 10.0 * own)
    });
    let hemisphere =
        "shell.dome = { mesh = 'mesh.obj', thickness = 0.04, young = 6.825e7, poisson = 0.3, density = 1000 }
        pin.x = { box = { min = [-1, -1, -1], max = [1e-9, 11, 11] }, axes = 'x', clamp = true }
        pin.z = { box = { min = [-1, -1, -1], max = [11, 11, 1e-9] }, axes = 'z', clamp = true }
        pin.y = { nodes = [0], axes = 'y' }
        load.out = { nodes = [0], force = [0.001, 0, 0] }
        load.in = { nodes = [16], force = [0, 0, -0.001] }
        probe.rim.at = [10, 0, 0]";
    assert_near(history_on(&quarter, hemisphere, &[STATIC, WEIGHTLESS]).last("rim.ux"), 0.094e-3, 0.02);
}

#[test]
fn a_fold_shows_the_whole_stress_of_its_moment() {
    let bracket = |along: f64, z: f64| [0.2 * along.min(0.5), 0.2 * (along - 0.5).max(0.0), 0.05 * z];
    let folded = edited(STRIP, "grid = { size = [0.2, 0.05], cells = [20, 4] }", "mesh = 'mesh.obj'");
    let load = "load.end={ box = { min = [-1, 0.1, -1], max = [1, 1, 1] }, moment = [0, 0, 0.001] }";
    let run = history_on(
        &scattered([8, 2], 0.0, bracket),
        &folded,
        &[STATIC, WEIGHTLESS, load, "probe.tip.at=[0.1, 0, 0.025]"],
    );
    assert_near(run.last("tip.stress"), 6.0 * 0.001 / (0.05 * 1e-6), 1e-3);
}

#[test]
fn a_sphere_swells_under_its_pressure_and_its_filling_resists() {
    let mesh = project("example-meshes/balloon.obj");
    let sphere = format!(
        "shell.ball = {{ mesh = {mesh:?}, thickness = 1e-3, young = 1e9, poisson = 0.3, density = 1000, pressure = 1e4 }}"
    );
    let swelling = |bulk: f64| {
        let volumes =
            history(&sphere, &[STATIC, WEIGHTLESS, &format!("shell.ball.bulk={bulk}")]).numbers("volume");
        volumes[volumes.len() - 1] / volumes[0] - 1.0
    };
    // ΔV / V = 3 p R (1 − ν) / (2 E t).
    let modulus = 2.0 * 1e9 * 1e-3 / (3.0 * 0.1 * 0.7);
    assert_near(swelling(0.0), 1e4 / modulus, 0.01);
    assert_near(swelling(3e7), 1e4 / (modulus + 3e7), 0.01);
}

/// A strip of rubber that is free to narrow, with a load on its tip.
fn pulled(force: f64, settings: &[&str]) -> Table {
    let strip = format!(
        "shell.strip = {{ grid = {{ size = [0.2, 0.05], cells = [4, 2] }}, thickness = 1e-3, young = 3e6, poisson = 0.49999, density = 1000 }}
         pin.root = {{ box = {{ min = [0, -1, -1], max = [0, 1, 1] }}, axes = 'xy', clamp = true }}
         pin.corner.nodes = [0]
         load.end = {{ {TIP}, force = [{force}, 0, 0] }}
         probe.tip.at = [0.2, 0, 0]"
    );
    history(&strip, &[&[STATIC, WEIGHTLESS], settings].concat())
}

#[test]
fn rubber_stretches_as_a_neo_hookean_solid() {
    // The nominal stress is μ (λ − λ⁻²), and the true one λ times that.
    let run = pulled(1.75e6 * 5e-5, &[]);
    assert_near(run.last("tip.ux"), 0.2, 1e-4);
    assert_near(run.last("max_strain"), 1.0, 1e-4);
    assert_near(run.last("tip.sxx"), 3.5e6, 1e-4);
}

#[test]
fn no_load_takes_it_past_max_stretch_and_a_small_one_does_not_feel_it() {
    let limited = ["shell.strip.max_stretch=0.1"];
    assert_near(pulled(10.0, &limited).last("tip.ux"), pulled(10.0, &[]).last("tip.ux"), 1e-9);
    for force in [100.0, 1e4] {
        let run = pulled(force, &limited);
        let strain = run.last("max_strain");
        assert!(0.095 < strain && strain < 0.1, "{strain}");
        assert_near(run.last("root.fx"), -force, 1e-6);
    }
}

#[test]
fn a_clamp_that_turns_bends_a_strip_into_an_arc() {
    let turn = "move = [{ time = 0 }, { time = 1, rotate = { axis = [0, 0, 1], angle = 1 } }]";
    let pin = format!("pin.end={{ {TIP}, axes = 'z', clamp = true, {turn} }}");
    let run = history(STRIP, &[STATIC, WEIGHTLESS, &pin]);
    assert_near(run.last("end.mz"), RIGIDITY * 1_f64.to_radians() / 0.2, 1e-5);
    assert_near(run.last("tip.uy"), 0.1 * 1_f64.to_radians(), 1e-3);
}

proptest! {
    #![proptest_config(seeded(4))]
    #[test]
    fn the_sag_is_the_same_at_any_size_place_and_attitude(
        decades in -4.0..1.0f64, angle in -180.0..180.0f64, far in 0.0..1e4f64,
    ) {
        let (scale, (sine, cosine)) = (10f64.powf(decades), angle.to_radians().sin_cos());
        let sag = |scale: f64, placing: &str, down: [f64; 2], tip: [f64; 3]| {
            let text = format!(
                "gravity = [{}, {}, 0]
                 shell.s = {{ grid = {{ size = [1, 0.5], cells = [6, 2] }}, scale = {scale}, {placing} thickness = {}, young = {}, poisson = 0.3, density = 2000 }}
                 pin.root = {{ nodes = [0, 7, 14], clamp = true }}
                 probe.tip = {{ at = {tip:?}, snap = true }}",
                9.81 * down[0], 9.81 * down[1], 2e-3 * scale, 2e10 * scale,
            );
            let run = history(&text, &[STATIC]);
            (run.last("tip.ux") * down[0] + run.last("tip.uy") * down[1]) / scale
        };
        let placing = format!("rotate = {{ axis = [0, 0, 1], angle = {angle} }}, translate = [0, 0, {}],", far * scale);
        let placed = sag(scale, &placing, [sine, -cosine], [scale * cosine, scale * sine, far * scale]);
        assert_near(placed, sag(1.0, "", [0.0, -1.0], [1.0, 0.0, 0.0]), 1e-6);
    }
}

#[test]
fn bad_input_is_refused_with_its_place_and_its_cause() {
    let sandbox = Sandbox::new();
    sandbox.write("fin.obj", "v 0 0 0\nv 0 0 1\nv 1 0 0\nv -1 0 0\nv 0 1 0\nf 1 2 3\nf 1 2 4\nf 1 2 5\n");
    sandbox.write("needle.obj", "v 0 0 0\nv 0 0 1\nv 0 0 2\nf 1 2 3\n");
    sandbox.write("bow.obj", "v 0 0 0\nv 1 0 1\nv 1 0 0\nv -1 0 0\nv -1 0 1\nf 1 2 3\nf 1 4 5\n");
    sandbox.write("line.obj", "v 0 0 0\nv 0 0 1\nl 1 2\n");
    let on_mesh = edited(STRIP, "grid = { size = [0.2, 0.05], cells = [20, 4] }", "mesh = 'fin.obj'");
    let cases: [(&str, &[&str], &[&str]); 10] = [
        (
            &on_mesh,
            &["shell.strip.mesh='bow.obj'"],
            &["shell.strip.mesh", "no surface", "node 0, at [0, 0, 0]"],
        ),
        (&on_mesh, &[], &["shell.strip.mesh", "no surface", "nodes", "[0, 0, 0.5]", "3 triangles"]),
        (&on_mesh, &["shell.strip.mesh='needle.obj'"], &["shell.strip.mesh", "triangle 0", "no area"]),
        (&on_mesh, &["shell.strip.mesh='line.obj'"], &["line.obj"]),
        (STRIP, &["shell.strip.thickness=0"], &["shell.strip.thickness", "positive"]),
        (STRIP, &["shell.strip.thickness=-1e-3"], &["shell.strip.thickness", "positive"]),
        (STRIP, &["shell.strip.pressure=1"], &["shell.strip.pressure", "closed mesh"]),
        (
            STRIP,
            &["shell.strip.tear=0.2", "shell.strip.max_stretch=0.1"],
            &["shell.strip.tear", "below `max_stretch`"],
        ),
        (
            STRIP,
            &["shell.strip.max_stretch=0.1", "shell.strip.start.stretch=[1.2, 1, 1]"],
            &["shell.strip.start", "max_stretch"],
        ),
        (STRIP, &["shell.strip.grid.cells=[100000, 100000]"], &["shell.strip.grid.cells"]),
    ];
    for (experiment, settings, phrases) in cases {
        sandbox.run(experiment, &[settings, &["time={ dt = 0.01, steps = 1 }"]].concat()).fails(2, phrases);
    }
}
