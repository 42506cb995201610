//! The implicit solver on quadratic elements: it converges, in few iterations, with the same bits.

use crate::harness::*;
use std::path::Path;

const SWING: &str = r#"[solid.beam]
box = { size = [1, 0.2, 0.2], cells = [12, 2, 2] }
young = 1e6
poisson = 0.45
density = 1000

[pin.wall]
box = { min = [0, -1, -1], max = [0, 1, 1] }

[probe.tip]
at = [1, 0.1, 0.1]

[time]
integrator = "backward-euler"
dt = 0.016666666666666666
steps = 30
"#;

fn count(settings: &[&str], name: &str) -> u64 {
    let sandbox = Sandbox::new();
    sandbox.run(SWING, settings).succeeds();
    sandbox.summary()["counts"][name].as_u64().unwrap()
}

/// The history, which is the same on one thread and on two.
#[track_caller]
fn history_on_any_threads(experiment: &str, settings: &[&str]) -> Table {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", experiment);
    let [one, two] = ["1", "2"].map(|threads| {
        sandbox
            .with_settings(&["run", "case.toml", "--out", "out", "--threads", threads], settings)
            .succeeds();
        sandbox.read("out/history.csv")
    });
    assert!(one == two, "{settings:?}");
    sandbox.table("history.csv")
}

#[test]
fn every_linear_solver_finds_the_same_motion_of_rubber() {
    let path =
        |solver| history(SWING, &[solver, "solid.beam.poisson=0.499", "time.steps=6"]).numbers("tip.uy");
    let exact = path("solver={linear='cholesky',tolerance=1e-10}");
    for solver in ["solver.linear=auto", "solver.linear=cholesky", "solver.linear=cg"] {
        assert!(relative_difference(&path(solver), &exact) < 1e-4, "{solver}");
    }
}

#[test]
fn the_factor_is_kept_and_turned() {
    assert!(count(&[], "factorizations") <= 3 && count(&[], "newton_iterations") <= 135);
    assert_eq!(count(&["solid.beam.young=1e9"], "factorizations"), 1);
    assert!(count(&["solid.beam.poisson=0.499"], "newton_iterations") <= 240);
}

#[test]
fn multigrid_takes_no_more_iterations_on_a_finer_mesh() {
    let stiff = ["solver.linear=cg", "solid.beam.young=1e9", "solid.beam.poisson=0.3", "time.steps=3"];
    for refine in ["solid.beam.refine=0", "solid.beam.refine=1"] {
        assert!(count(&[&stiff[..], &[refine]].concat(), "linear_iterations") <= 100, "{refine}");
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let large = ["solid.beam.box.cells=[16,4,4]", "solid.beam.viscosity={phi=1e3,psi=100}", "time.steps=3"];
    for variant in [
        ["solver.linear=auto"; 2],
        ["solver.linear=cg"; 2],
        ["time.integrator=rk4", "time.dt={critical=0.1}"],
    ] {
        history_on_any_threads(SWING, &[&large[..], &variant].concat());
    }
}

/// Each shape in `folder` is clamped over its lowest fifth, and pulled sideways for 60 steps as steel and as rubber.
fn assert_shapes_converge(folder: &Path) {
    for name in ["single-tet", "cube", "sphere", "ellipsoid", "cone"] {
        let mesh = std::fs::read_to_string(folder.join(name).with_extension("mesh")).unwrap();
        let points = mesh.lines().filter_map(|line| line.strip_prefix("v "));
        let heights = points.map(|point| point.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap());
        let [low, high] =
            heights.fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], y| [low.min(y), high.max(y)]);
        for material in
            ["young = 2e11\npoisson = 0.3\ndensity = 7800", "young = 1e6\npoisson = 0.499\ndensity = 1000"]
        {
            let experiment = format!(
                "gravity = [9.81, 0, 0]
                 time = {{ integrator = 'backward-euler', dt = 0.03333333333333333, steps = 60 }}
                 pin.base.box = {{ min = [-9, -9, -9], max = [9, {}, 9] }}
                 [solid.shape]\nmesh = '{}'\n{material}",
                low + (high - low) / 5.0,
                folder.join(name).with_extension("mesh").display(),
            );
            let rows = history_on_any_threads(&experiment, &[]);
            assert!(rows.last("step") == 60.0 && rows.last("elastic") > 0.0, "{name}");
        }
    }
}

#[test]
fn the_example_shapes_converge_as_steel_and_as_rubber() {
    assert_shapes_converge(&project("example-meshes"));
}

#[test]
#[ignore = "it needs ../shared/meshes"]
fn real_meshes_converge_as_steel_and_as_rubber() {
    assert_shapes_converge(&project("../shared/meshes/vt"));
}

#[test]
fn a_scrambled_flat_or_mirrored_cube_recovers() {
    let cube = "gravity = [0, 0, 0]
                time = { integrator = 'backward-euler', dt = 0.05, steps = 20 }
                [solid.cube]
                box = { size = [0.1, 0.1, 0.1], cells = [2, 2, 2] }
                young = 1e5\npoisson = 0.49\ndensity = 1000\n";
    for material in [
        "'corotated'",
        "'stable-neo-hookean'",
        "'stvk'\ninvertible = true",
        "'neo-hookean'\ninvertible = true",
    ] {
        for start in ["scramble=1", "stretch=[1,0,1]", "stretch=[1,-1,1]"] {
            let rows =
                history(&format!("{cube}material = {material}"), &[&format!("solid.cube.start.{start}")]);
            assert_eq!(rows.last("inverted"), 0.0, "{material} {start}");
            assert_near(rows.last("volume"), 1e-3, 1e-4);
        }
    }
}
