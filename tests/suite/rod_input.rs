//! The keys and the files of rods, sound and unsound.

use crate::harness::*;
use crate::rods::{CLAMP, STATIC, STRAIGHT, TIP, listed, steel};

#[test]
fn a_shape_that_is_no_rod_is_refused_with_its_place() {
    let curl = "curl = { radius = 0.1, turns = 20 }";
    let cases: [(&str, &str, &str); 10] = [
        ("points = [[0, 0, 0], [1, 0, 0], [1, 0, 0]]", "points", "segment 1, from point 1 to point 2"),
        ("points = [[0, 0, 0], [1, 0, 0], [0.5, 0, 0]]", "points", "doubles back on itself at point 1"),
        ("points = [[0, 0, 0], [1, 0, 0], [0, 0, 0]]", "points", "doubles back on itself"),
        ("points = [[0, 0, 0], [0, 0, 0], [0, 0, 0]]", "points", "has no length"),
        ("points = [[0, 0, 0]]", "points", "at least 2"),
        ("from = [1, 0, 0]\nto = [1, 0, 0]\nsegments = 3", "to", "no length"),
        ("from = [0, 0, 0]\nto = [1, 0, 0]\nsegments = 1e9", "segments", "limit"),
        (&format!("{STRAIGHT}\n{curl}"), "segments", "needs at least 60"),
        (&format!("points = [[0, 0, 0], [1, 0, 0]]\n{curl}"), "curl", "leave this out"),
        ("from = [0, 0, 0]\nto = [1, 0, 0]", "segments", "missing"),
    ];
    for (shape, key, cause) in cases {
        assert_refused("", &[(&steel(shape, &[STATIC]), &format!("rod.wire.{key}"), cause)]);
    }
    for radius in ["0", "-1"] {
        let experiment = edited(&steel(STRAIGHT, &[STATIC]), "0.002", radius);
        assert_refused("", &[(&experiment, "rod.wire.radius", "positive")]);
    }
}

#[test]
fn a_mesh_that_is_no_rod_is_refused_with_its_place() {
    let points = "v 0 0 0\nv 1 0 0\nv 1 0 0\nv 0.5 0 0\nv 0 1 0\n";
    let cases = [
        ("f 1 2 5\n", "has no lines"),
        ("l 1 2 3\n", "from point 1 to point 2"),
        ("l 1 2 4\n", "doubles back on itself at point 1"),
    ];
    for (cells, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.write("rod.obj", [points, cells].concat());
        sandbox.run(&steel("mesh = 'rod.obj'", &[STATIC]), &[]).fails(2, &[cause]);
    }
}

#[test]
fn every_format_of_lines_gives_the_rod_of_a_list() {
    let files = [
        ("rod.obj", "v 0 0 0\nv .5 0 0\nv 1 0 0\nl 1 2 3\n"),
        ("rod.inp", "*NODE\n1,0,0,0\n2,.5,0,0\n3,1,0,0\n*ELEMENT,TYPE=B31,ELSET=all\n1,1,2\n2,2,3\n"),
        (
            "rod.msh",
            "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n3\n1 0 0 0\n2 1 0 0\n3 .5 0 0\n$EndNodes\n$Elements\n2\n1 1 2 0 1 1 3\n2 1 2 0 1 3 2\n$EndElements\n",
        ),
        (
            "rod.vtk",
            "# vtk DataFile Version 3.0\nrod\nASCII\nDATASET POLYDATA\nPOINTS 3 double\n0 0 0 .5 0 0 1 0 0\nLINES 1 4\n3 0 1 2\n",
        ),
    ];
    let tables = [CLAMP, TIP, STATIC];
    let exact = history(&steel(&listed([0.0, 0.5, 1.0].map(|x| [x, 0.0, 0.0])), &tables), &[]);
    for (name, contents) in files {
        let sandbox = Sandbox::new();
        let output = sandbox.write(name, contents).run(&steel(&format!("mesh = '{name}'"), &tables), &[]);
        assert_eq!(output.succeeds().stderr, "", "{name}");
        assert_eq!(sandbox.table("history.csv").numbers("tip.uy"), exact.numbers("tip.uy"), "{name}");
    }
}

#[test]
fn frames_hold_the_points_of_a_right_handed_curl_copy_by_copy() {
    let shape = "from = [0, 0, 0]\nto = [0, 0, 2]\ncurl = { radius = 0.5, turns = 1 }\nsegments = 4";
    let sandbox = Sandbox::new();
    let settings = ["rod.wire.tuft={count=2,radius=0.1}", "output.frames=vtu", "gravity=[0,0,0]"];
    sandbox.run(&steel(shape, &[CLAMP, STATIC]), &settings).succeeds();
    let places = frame_array(&sandbox, 0, "Points");
    let points = places.as_chunks::<3>().0;
    assert_eq!((points.len(), frame_array(&sandbox, 0, "von_mises").len()), (10, 8));
    for (index, [[x, y, z], [next_x, next_y, _]]) in points[..5].array_windows().enumerate() {
        assert_near(x * next_y - y * next_x, 0.25, 1e-12);
        assert_eq!(*z, 0.5 * index as f64);
    }
}
