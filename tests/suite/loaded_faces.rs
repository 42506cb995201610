//! Which faces and which bodies a load acts on, and the point that a pin's moment is about.

use crate::blocks::*;
use crate::harness::*;

const UNIT: &[f64] = &[0.0, 1.0];
/// The mean of these is 0.4.
const GRADED: &[f64] = &[0.0, 0.2, 1.0];
const STATIC: &str = "[study]\nkind = 'static'\nsteps = 1\n";
const END: &str = "[pin.end]\nbox = { min = [-1, -1, -1], max = [0, 2, 2] }\n";

fn run(mesh: String, tables: &[&str], settings: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.msh", mesh).run(&[PART, &tables.concat()].concat(), settings).succeeds();
    sandbox
}

/// Two cubes along x, and their top faces but for one triangle, all of whose nodes the others and the sides hold.
fn notched_top() -> (Blocks, Vec<Vec<usize>>) {
    let mesh = Blocks::grid([&[0.0, 1.0, 2.0], UNIT, UNIT]);
    let mut top = mesh.faces(|face| face.iter().all(|point| point[1] == 1.0));
    let has_lone_corner =
        |face: &Vec<usize>| face.iter().any(|node| top.iter().filter(|own| own.contains(node)).count() == 1);
    let surrounded = top.iter().position(|face| !has_lone_corner(face)).unwrap();
    top.remove(surrounded);
    (mesh, top)
}

#[test]
fn a_load_on_a_group_acts_on_the_faces_that_it_lists() {
    let (mesh, top) = notched_top();
    for settings in FACE_KINDS {
        for (load, total) in
            [("traction = [0, 2, 0]", 3.0), ("pressure = 2", -3.0), ("force = [0, 3, 0]", 3.0)]
        {
            let sandbox =
                run(mesh.with_group(&top), &[END, "[load.l]\ngroup = '1'\n", load, "\n", STATIC], settings);
            let rows = sandbox.table("history.csv");
            assert_near(rows.last("end.fy"), -total, 1e-6);
            let thirds: f64 = top.iter().flatten().map(|&node| mesh.points[node][0]).sum();
            assert_near(rows.last("end.mz"), -total * thirds / 9.0, 1e-5);
        }
    }
}

#[test]
fn listed_faces_stay_the_loaded_ones_through_cracks() {
    let (mesh, top) = notched_top();
    let load = "[load.l]\ngroup = '1'\ntraction = [0, 2e3, 0]\n[time]\ndt = 1e-3\nsteps = 4\n";
    let brittle =
        ["solid.part.element=linear", "solid.part.fracture.stress=1e4", "solid.part.velocity=['x', 0, 0]"];
    let rows = run(mesh.with_group(&top), &[load], &brittle).table("history.csv");
    assert!(rows.last("pieces") > 1.0);
    assert_near(rows.last("py"), 12.0, 1e-6);
}

#[test]
fn a_cloth_is_loaded_on_the_faces_that_its_group_lists() {
    let corners = "v 0 0 0\nv 1 0 0\nv 1 0 1\nv 0 0 1\nv 2 0 0\nv 2 0 1\n";
    let faces = "g ends\nf 1 3 4\nf 2 5 6\ng middle\nf 1 2 3\nf 2 6 3\n";
    let cloth = "gravity = [0, 0, 0]\n[cloth.sheet]\nmesh = 'm.obj'\ndensity = 1\nstiffness = 10\n[load.l]\ngroup = 'ends'\ntraction = [0, 1, 0]\n";
    let sandbox = Sandbox::new();
    sandbox.write("m.obj", [corners, faces].concat()).run(&[cloth, ONE_STEP].concat(), &[]).succeeds();
    assert_near(sandbox.table("history.csv").last("py"), 1.0, 1e-6);
}

#[test]
fn a_group_of_lines_or_of_elements_has_no_other_faces() {
    let mesh = Blocks::grid([UNIT; 3]);
    let load = "[load.l]\ngroup = '1'\ntraction = [0, 1, 0]\n";
    let sandbox = Sandbox::new();
    sandbox.write("m.msh", mesh.with_group(&[vec![2, 3], vec![3, 7]]));
    sandbox.run(&[PART, load, ONE_STEP].concat(), FACE_KINDS[0]).fails(2, &["load.l", "there is none"]);
    // Each element has two of the twelve faces.
    let elements: Vec<Vec<usize>> = [0, 3, 4].map(|tet| mesh.tets[tet].to_vec()).into();
    let rows = run(mesh.with_group(&elements), &[load, ONE_STEP], FACE_KINDS[0]).table("history.csv");
    assert_near(rows.last("py"), 3.0, 1e-6);
}

#[test]
fn a_group_of_faces_within_the_body_bears_a_traction_but_no_pressure() {
    let mesh = Blocks::grid([&[0.0, 1.0, 2.0], GRADED, UNIT]);
    let text = mesh.with_group(&mesh.faces(|face| face.iter().all(|point| point[0] == 1.0)));
    let probe = "[probe.tip]\nat = [2, 1, 1]\n[load.l]\ngroup = '1'\n";
    for (settings, load) in FACE_KINDS.into_iter().zip(["force", "traction", "traction"]) {
        let sandbox = run(text.clone(), &[END, probe, load, " = [1000, 0, 0]\n", STATIC], settings);
        assert_near(sandbox.table("history.csv").last("tip.ux"), 1e-6, 1e-6);
    }
    let pressed = [PART, END, probe, "pressure = 1\n", STATIC].concat();
    Sandbox::new().write("m.msh", text).run(&pressed, &[]).fails(2, &["load.l", "there is none"]);
}

/// 90 kg of solid, and 30 kg of strand.
const TWO_BODIES: &str = r#"gravity = [0, 0, 0]
[solid.b]
box = { size = [1, 0.3, 0.3], cells = [1, 1, 1] }
young = 1e9
poisson = 0.3
density = 1000
[strand.s]
from = [0, 1, 0]
to = [1, 1, 0]
particles = 3
mass = 10
stiffness = 1e4
[probe.p]
at = [1, 1, 0]
[time]
dt = 0.1
steps = 1
[load.l]
"#;

#[test]
fn each_body_bears_its_part_of_a_force() {
    for selection in ["body = ['b', 's']\n", "", "box = { min = [-9, -9, -9], max = [9, 9, 9] }\n"] {
        let rows = history(&[TWO_BODIES, selection, "force = [0, 120, 0]\n"].concat(), &[]);
        assert_near(rows.last("py"), 12.0, 1e-6);
        assert_near(rows.last("p.vy"), 0.1, 1e-6);
    }
    for load in ["traction = [0, 1, 0]", "pressure = 1"] {
        Sandbox::new()
            .run(&[TWO_BODIES, "body = ['b', 's']\n", load].concat(), &[])
            .fails(2, &["none of `s`"]);
        assert_eq!(history(&[TWO_BODIES, load].concat(), &[]).last("p.vy"), 0.0);
    }
}

#[test]
fn a_box_around_a_face_passes_over_the_rim_of_another_solid_unless_it_is_named() {
    let other =
        "solid.c={box={size=[1,1,1],cells=[1,1,1]},translate=[1,0.4,0],young=1e9,poisson=0,density=1000}";
    let experiment =
        [TWO_BODIES, "box = { min = [1, 0, 0], max = [1, 0.4, 1] }\nforce = [10, 0, 0]\n"].concat();
    let speed = |settings: &[&str]| {
        history(&experiment, &[&[other, "probe.p.at=[1,0.4,0.5]"], settings].concat()).last("p.vx")
    };
    assert_eq!(speed(&[]), 0.0);
    assert!(speed(&["load.l.body=['b','c']"]) > 1e-4);
}

fn graded_bar() -> String {
    Blocks::grid([&[0.0, 1.0, 2.0], GRADED, GRADED]).text()
}

#[track_caller]
fn assert_center(sandbox: &Sandbox, expected: Point, is_centroid: bool) {
    let pin = &sandbox.summary()["pins"][0];
    assert_eq!(pin["is_centroid"], is_centroid);
    for (axis, expected) in expected.into_iter().enumerate() {
        assert!((pin["center"][axis].as_f64().unwrap() - expected).abs() < 1e-12, "{pin}");
    }
}

#[test]
fn a_centred_pull_on_a_graded_mesh_has_no_moment() {
    let pull = "[load.l]\nbox = { min = [2, -1, -1], max = [3, 2, 2] }\nforce = [1000, 0, 0]\n";
    for settings in [&[][..], &["format=1"]] {
        let sandbox = run(graded_bar(), &[END, pull, STATIC], settings);
        let rows = sandbox.table("history.csv");
        assert!(rows.last("end.my").abs() < 1e-4 && rows.last("end.mz").abs() < 1e-4);
        assert_center(&sandbox, [0.0, 0.5, 0.5], true);
        let findings = sandbox.summary()["findings"].to_string();
        assert!(findings.contains("Pin end has its moment about [0, 0.5, 0.5], the centroid of its faces."));
    }
}

#[test]
fn a_pin_turns_about_the_centroid_of_its_faces() {
    let probe = "[probe.axis]\nat = [0, 0.5, 0.5]\n";
    for turn in [
        "{ rotate = { axis = [1, 0, 0], angle = '5*t' } }",
        "[{ time = 0 }, { time = 1, rotate = { axis = [1, 0, 0], angle = 5 } }]",
    ] {
        let tables = [END, "move = ", turn, "\n", probe, ONE_STEP];
        let rows = run(graded_bar(), &tables, FACE_KINDS[0]).table("history.csv");
        assert!(rows.last("axis.uy").abs() < 1e-14 && rows.last("axis.uz").abs() < 1e-14);
    }
}

#[test]
fn a_slab_has_the_centroid_of_its_surface_and_a_line_keeps_its_mean() {
    let linear =
        |bounds: &str| run(graded_bar(), &["[pin.p]\nbox = ", bounds, "\n", ONE_STEP], FACE_KINDS[0]);
    assert_center(&linear("{ min = [0, 0, 0], max = [1, 1, 1] }"), [0.4, 0.5, 0.5], true);
    assert_center(&linear("{ min = [0, 0, 0], max = [0, 1, 0] }"), [0.0, 0.4, 0.0], false);
}

#[test]
fn a_cloth_held_along_two_sides_keeps_the_mean_though_they_close_a_triangle() {
    let sandbox = Sandbox::new();
    let sides = "pin.rail={nodes=[0,1,2,3,4,5,6,13,20,27,34,41,48]}";
    sandbox.run(SHEET, &["time.steps=1", sides]).succeeds();
    assert_center(&sandbox, [9.5 / 13.0, 0.0, 3.5 / 13.0], false);
    sandbox.run(SHEET, &["time.steps=1", "pin.rail.box.max=[0.5,1,2]"]).succeeds();
    assert_center(&sandbox, [0.25, 0.0, 0.5], true);
}
