//! Meshes that do not conform, and parts that touch but are not joined.

use crate::blocks::*;
use crate::harness::*;
use proptest::prelude::*;

const UNIT: &[f64] = &[0.0, 1.0];
const HALVES: &[f64] = &[0.0, 0.5, 1.0];
const LINEAR: &str = "solid.part.element=linear";

/// It pulls on the end x = 2 with 1 kN.
const PULL: &str = r#"[pin.wall]
box = { min = [-1, -1, -1], max = [1e-6, 2, 2] }
[load.end]
box = { min = [1.999, -1, -1], max = [3, 2, 2] }
force = [1000, 0, 0]
[probe.tip]
at = [2, 1, 1]
[study]
kind = "static"
steps = 1
"#;

/// Two unit cubes along x, each with its own nodes. The second is divided by these planes along y and z.
fn cubes(y: &[f64], z: &[f64]) -> Blocks {
    Blocks::grid([UNIT; 3]).beside(&Blocks::grid([&[1.0, 2.0], y, z]))
}

fn crossed() -> Blocks {
    cubes(&[1.0, 0.0], UNIT).merged()
}

fn hanging() -> Blocks {
    cubes(HALVES, HALVES).merged()
}

/// A small block on the middle of the face of a large one.
fn unmatched() -> Blocks {
    cubes(&[0.2, 0.7], &[0.3, 0.6])
}

fn with(mesh: &Blocks) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.msh", mesh.text());
    sandbox
}

fn report(mesh: &Blocks) -> serde_json::Value {
    with(mesh).stiffstep(&["mesh", "m.msh", "--json"]).succeeds().json()
}

#[test]
fn faces_that_do_not_conform_bear_no_load() {
    let experiment = [PART, "[load.all]\ntraction = [0, 10, 0]\n", ONE_STEP].concat();
    for mesh in [crossed(), hanging()] {
        for settings in FACE_KINDS.into_iter().chain([&["format=1"][..]]) {
            let sandbox = with(&mesh);
            assert!(sandbox.run(&experiment, settings).succeeds().stderr.contains("does not conform"));
            assert_near(sandbox.table("history.csv").last("py"), 100.0, 1e-6);
        }
    }
}

#[test]
fn a_warped_quadrilateral_that_is_split_both_ways_is_no_surface() {
    for warp in [-0.1, 0.1] {
        let found = report(&crossed().mapped(|[x, y, z]| [x + warp * y * z, y, z]));
        assert_eq!([&found["mismatched_faces"], &found["boundary_triangles"]], [4, 20]);
    }
}

#[test]
fn a_mesh_that_does_not_conform_rests_on_a_floor() {
    let floor = "[obstacle.floor]\nplane = { point = [0, -0.01, 0], normal = [0, 1, 0] }\n[time]\ndt = 0.05\nsteps = 8\n";
    for (mesh, element, is_watertight) in [(crossed(), "quadratic", true), (hanging(), "linear", false)] {
        let sandbox = with(&mesh);
        let settings = ["gravity=[0, -9.81, 0]", &format!("solid.part.element={element}")];
        sandbox.run(&[PART, floor].concat(), &settings).succeeds();
        let rows = sandbox.table("history.csv");
        // A hanging node on the rim lies on an edge of the surface, and is first moved off that.
        assert!(rows.numbers("elastic")[0] == 0.0 || !is_watertight);
        assert_near(rows.last("floor.fy").abs(), 2000.0 * 9.81, 1e-2);
    }
}

#[test]
fn faces_that_do_not_conform_stay_buried_when_a_crack_grows_elsewhere() {
    let mesh = Blocks::grid([&[2.0, 3.0, 4.0], &[1.0, 0.0], UNIT]).beside(&crossed()).merged();
    let tables = r#"[solid.part.region.weak]
box = { min = [3, -1, -1], max = [5, 2, 2] }
fracture = { stress = 1e3 }
[pin.wall]
box = { min = [-1, -1, -1], max = [0, 2, 2] }
[load.end]
box = { min = [4, -1, -1], max = [5, 2, 2] }
force = [1e5, 0, 0]
[time]
dt = 1e-3
steps = 4
[output]
frames = "obj"
every = 4
"#;
    let sandbox = with(&mesh);
    sandbox.run(&[PART, tables].concat(), &[LINEAR]).succeeds();
    assert!(sandbox.table("history.csv").last("pieces") > 1.0);
    let frame = sandbox.read("out/frames/frame-00001.obj");
    let rows = |tag: &'static str| {
        let numbers = |row: &str| row.split(' ').map(|word| word.parse().unwrap()).collect::<Vec<f64>>();
        frame.lines().filter_map(move |line| line.strip_prefix(tag)).map(numbers)
    };
    let along: Vec<f64> = rows("v ").map(|point| point[0]).collect();
    assert!(!rows("f ").any(|face| face.iter().all(|&node| (along[node as usize - 1] - 1.0).abs() < 0.1)));
}

#[test]
fn parts_with_coincident_nodes_are_refused_until_weld_decides() {
    let (sandbox, experiment) = (with(&cubes(UNIT, UNIT)), [PART, PULL].concat());
    sandbox.run(&experiment, &[]).fails(2, &["solid.part.weld", "4 nodes", "weld = true", "weld = false"]);
    for settings in FACE_KINDS {
        let output = sandbox.run(&experiment, &[settings, &["solid.part.weld=true"]].concat()).succeeds();
        assert_eq!(output.stderr, "");
        assert_near(sandbox.table("history.csv").last("tip.ux"), 2e-6, 1e-6);
    }
    let pressed = [PART, "[load.all]\ntraction = [0, 10, 0]\n", ONE_STEP].concat();
    for apart in ["solid.part.weld=false", "format=1", "contact={}"] {
        sandbox.run(&pressed, &[LINEAR, apart]).succeeds();
        assert_eq!(sandbox.summary()["nodes"], 16);
        assert_near(sandbox.table("history.csv").last("py"), 120.0, 1e-4);
    }
}

#[test]
fn a_run_resumes_whether_or_not_it_says_that_nothing_is_welded() {
    let sandbox = with(&Blocks::grid([UNIT; 3]));
    sandbox.run(&[PART, ONE_STEP].concat(), &[LINEAR, "output.checkpoint=1"]).succeeds();
    let resume = |weld| {
        sandbox.with_settings(
            &["run", "case.toml", "--out", "out", "--resume"],
            &[LINEAR, "output.checkpoint=1", "time.steps=2", weld],
        )
    };
    resume("solid.part.weld=true").fails(2, &["different experiment", "weld"]);
    resume("solid.part.weld=false").succeeds();
}

#[test]
fn a_welded_node_keeps_its_number_and_its_groups() {
    let mesh = cubes(UNIT, UNIT);
    let top = mesh.faces(|face| face.iter().all(|&[x, y, _]| x >= 1.0 && y == 1.0));
    let tables = "[pin.joint]\nnodes = [8, 9, 10, 11]\n[load.top]\ngroup = '1'\ntraction = [0, 5, 0]\n[study]\nkind = 'static'\nsteps = 1\n";
    let sandbox = Sandbox::new();
    sandbox
        .write("m.msh", mesh.with_group(&top))
        .run(&[PART, tables].concat(), &["solid.part.weld=true"])
        .succeeds();
    let rows = sandbox.table("history.csv");
    assert_near(rows.last("joint.fy"), -5.0, 1e-6);
    assert_near(rows.last("joint.mz"), -2.5, 1e-6);
}

#[test]
fn weld_joins_the_mid_edge_nodes_of_a_file_too() {
    let (mesh, mut nodes, mut elements) = (cubes(UNIT, UNIT), String::new(), String::new());
    for (element, tet) in mesh.tets.iter().enumerate() {
        elements += &format!("\n{}", element + 1);
        let ends = [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]];
        for (number, [a, b]) in (10 * element + 1..).zip(ends) {
            let [x, y, z] =
                [0, 1, 2].map(|axis| 0.5 * (mesh.points[tet[a]][axis] + mesh.points[tet[b]][axis]));
            nodes += &format!("{number}, {x}, {y}, {z}\n");
            elements += &format!(", {number}");
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("m.msh", format!("*NODE\n{nodes}*ELEMENT, TYPE=C3D10{elements}\n"));
    assert_eq!(sandbox.run(&[PART, PULL].concat(), &["solid.part.weld=true"]).succeeds().stderr, "");
    assert_eq!(sandbox.summary()["nodes"], 5 * 3 * 3);
    assert_near(sandbox.table("history.csv").last("tip.ux"), 2e-6, 1e-6);
}

#[test]
fn parts_that_touch_with_no_node_in_common_cannot_be_welded() {
    let (sandbox, experiment) = (with(&unmatched()), [PART, ONE_STEP].concat());
    for settings in [&[][..], &["solid.part.weld=true"]] {
        sandbox
            .run(&experiment, settings)
            .fails(2, &["solid.part.weld", "no node in common", "weld = false"]);
    }
    assert_eq!(sandbox.run(&experiment, &["solid.part.weld=false"]).succeeds().stderr, "");
    let welded = with(&cubes(HALVES, HALVES)).run(&experiment, &["solid.part.weld=true"]).succeeds();
    assert!(welded.stderr.contains("does not conform"));
}

#[test]
fn two_meshes_of_one_curved_surface_touch() {
    let bent = cubes(&[0.1, 0.4, 0.6, 0.9], &[0.1, 0.9])
        .mapped(|[x, y, z]| [x + 0.2 * y * y + 0.02 * f64::from(y > 0.0 && y < 1.0), y, z]);
    assert!(report(&bent)["warnings"].to_string().contains("no node in common"));
}

#[test]
fn gaps_thin_parts_and_sharp_edges_are_no_seams() {
    let gap = Blocks::grid([UNIT; 3]).beside(&Blocks::grid([&[1.0001, 2.0], UNIT, UNIT]));
    let film = Blocks::grid([HALVES, &[0.0, 1e-7], HALVES]);
    let blade = Blocks::grid([HALVES; 3]).mapped(|[x, y, z]| [x, 1e-3 * y * (x + 1e-4), z]);
    let sliver = Blocks {
        points: vec![[0.0; 3], [1.0, 0.0, 1e-4], [1.0, 1.0, 0.0], [0.0, 1.0, 1e-4]],
        tets: vec![[0, 1, 2, 3]],
    };
    for mesh in [gap, film, blade, sliver] {
        let found = report(&mesh);
        assert_eq!([&found["coincident_nodes"], &found["mismatched_faces"]], [0, 0]);
        assert!(!found["warnings"].to_string().contains("touch"));
    }
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn seams_are_found_in_any_pose_and_at_six_digits(turn in 0.0..6.0_f64, tilt in 0.0..6.0_f64, decades in -6..4) {
        let posed = |mesh: Blocks| {
            let placed = mesh.mapped(|[x, y, z]| {
                let (x, y) = (x * turn.cos() - y * turn.sin(), x * turn.sin() + y * turn.cos());
                let point = [x, y * tilt.cos() - z * tilt.sin(), y * tilt.sin() + z * tilt.cos()];
                point.map(|along| format!("{:.5e}", (along + 1.0) * 10f64.powi(decades)).parse().unwrap())
            });
            report(&placed)
        };
        prop_assert_eq!(&posed(crossed())["mismatched_faces"], 4);
        prop_assert_eq!(&posed(hanging())["mismatched_faces"], 10);
        let shifted = Blocks::grid([UNIT; 3]).beside(&Blocks::grid([&[1.000002, 2.0], UNIT, UNIT]));
        prop_assert_eq!(&posed(shifted)["coincident_nodes"], 4);
        prop_assert!(posed(unmatched())["warnings"].to_string().contains("no node in common"));
    }
}
