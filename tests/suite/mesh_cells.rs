//! Hexahedra, prisms and pyramids, split into tetrahedra. `tests/meshes/generate_cells.py` writes the fixtures.

use crate::harness::*;
use proptest::prelude::*;
use serde_json::{Value, json};
use std::f64::consts::PI;
use std::fs;
use std::path::PathBuf;
use stiffstep::{Experiment, Registry};

pub fn fixtures(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(project(&format!("tests/meshes/{folder}"))).unwrap();
    let mut paths: Vec<PathBuf> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    assert!(paths.len() > 5, "{folder}");
    paths
}

#[track_caller]
pub fn report(mesh: impl AsRef<[u8]>) -> Value {
    Sandbox::new().write("m", mesh).stiffstep(&["mesh", "m", "--json"]).succeeds().json()
}

pub fn measure(report: &Value) -> f64 {
    report["measure"].as_f64().unwrap()
}

/// The area of the faces that belong to one tetrahedron. It is more than the solid's if any do not conform.
#[track_caller]
fn boundary_area(mesh: impl AsRef<[u8]>) -> f64 {
    let sandbox = Sandbox::new();
    let solid = sandbox.write("m", mesh).stiffstep(&["mesh", "m", "--json", "--convert", "m.obj"]).succeeds();
    assert!(!solid.stderr.contains("conform"), "{}", solid.stderr);
    measure(&report(sandbox.read("m.obj")))
}

/// The places of the nodes that a pin on `group` holds, and of all nodes.
#[track_caller]
fn held(mesh: impl AsRef<[u8]>, group: &str) -> (Vec<[f64; 3]>, Vec<[f64; 3]>) {
    let sandbox = Sandbox::new();
    let case = format!(
        "[solid.s]\nmesh = 'm'\nyoung = 1\npoisson = 0\ndensity = 1\n[pin.p]\ngroup = '{group}'\n[time]\ndt = 1\nsteps = 1"
    );
    let experiment = Experiment::load(sandbox.write("m", mesh).write("case.toml", case).path("case.toml"));
    let simulation = experiment.unwrap().simulation(&Registry::default()).unwrap();
    let (all, free) = (simulation.rest().as_chunks().0.to_vec(), simulation.free());
    ((0..all.len()).filter(|node| !free[3 * node]).map(|node| all[node]).collect(), all)
}

#[track_caller]
fn assert_holds(mesh: impl AsRef<[u8]>, group: &str, is_meant: impl Fn(&[f64; 3]) -> bool) {
    let (held, mut meant) = held(mesh, group);
    meant.retain(is_meant);
    assert!(!held.is_empty());
    assert_eq!(held, meant);
}

/// An Abaqus file, of cells whose nodes count from 0.
fn deck(points: &[[f64; 3]], cells: &[Vec<usize>]) -> String {
    let mut text = "*Node\n".to_owned();
    for (number, [x, y, z]) in (1..).zip(points) {
        text += &format!("{number}, {x:?}, {y:?}, {z:?}\n");
    }
    for (number, cell) in (1..).zip(cells) {
        let nodes: Vec<String> = cell.iter().map(|node| (node + 1).to_string()).collect();
        text += &format!("*Element, type=C3D{}, elset=all\n{number}, {}\n", cell.len(), nodes.join(", "));
    }
    text
}

const CUBE: [[f64; 3]; 8] = [
    [0.0, 0.0, 0.0],
    [1.0, 0.0, 0.0],
    [1.0, 1.0, 0.0],
    [0.0, 1.0, 0.0],
    [0.0, 0.0, 1.0],
    [1.0, 0.0, 1.0],
    [1.0, 1.0, 1.0],
    [0.0, 1.0, 1.0],
];

#[test]
fn every_format_gives_the_same_conforming_bar_with_its_groups() {
    let first = report(fs::read(project("tests/meshes/mixed/gmsh-4.1-text.msh")).unwrap());
    assert_eq!(first["split"].as_object().unwrap().len(), 3);
    for path in fixtures("mixed") {
        let bytes = fs::read(&path).unwrap();
        let report = report(&bytes);
        for key in ["nodes", "elements", "boundary_triangles", "split"] {
            assert_eq!(report[key], first[key], "{path:?}");
        }
        assert_eq!(report["warnings"], json!([]), "{path:?}");
        assert_near(measure(&report), 3.0, 1e-6);
        assert_near(boundary_area(&bytes), 14.0, 1e-6);
        let group = |names: [&str; 3]| names.into_iter().find_map(|name| report["groups"].get(name));
        assert_eq!(
            group(["wall", "surface-1", "cd1_1"]),
            Some(&json!({ "nodes": 6, "elements": 0 })),
            "{path:?}"
        );
        assert_eq!(
            group(["bricks", "volume-2", "cd0_2"]),
            Some(&json!({ "nodes": 12, "elements": 12 })),
            "{path:?}"
        );
    }
}

#[test]
fn a_traction_on_quadrilaterals_stretches_the_split_bar_evenly() {
    let case = "gravity = [0, 0, 0]\n[solid.s]\nmesh = 'm'\nmaterial = 'linear'\nyoung = 1e6\npoisson = 0\ndensity = 1\n\
        [pin.end]\nbox = { min = [3, -1, -1], max = [3, 2, 2] }\n[load.pull]\ngroup = 'wall'\ntraction = [-10, 0, 0]\n\
        [probe.tip]\nat = [0, 0.3, 0.6]\n[study]\nkind = 'static'\nsteps = 1";
    for name in ["gmsh-4.1-binary.msh", "abaqus.inp"] {
        let sandbox = Sandbox::new();
        sandbox.write("m", fs::read(project(&format!("tests/meshes/mixed/{name}"))).unwrap());
        sandbox.run(case, &[]).succeeds();
        assert_near(sandbox.table("history.csv").last("tip.ux"), -3e-5, 1e-6);
    }
}

#[test]
fn cells_of_higher_order_keep_their_curving_and_their_groups() {
    for path in fixtures("sector") {
        let bytes = fs::read(&path).unwrap();
        let report = report(&bytes);
        assert_near(measure(&report), 2.25, 1e-5);
        assert_near(report["curved_measure"].as_f64().unwrap(), 0.75 * PI, 4e-4);
        assert!(path.ends_with("order-3.msh") || report["warnings"] == json!([]), "{path:?}: {report}");
        let base = if report["groups"].get("base").is_some() { "base" } else { "surface-1" };
        assert_holds(&bytes, base, |point| point[2].abs() < 1e-9);
    }
}

#[test]
fn a_set_of_two_opposite_faces_holds_no_diagonal_between_them() {
    let edges =
        [[0, 1], [1, 2], [2, 3], [3, 0], [4, 5], [5, 6], [6, 7], [7, 4], [0, 4], [1, 5], [2, 6], [3, 7]];
    let middles = edges.map(|[a, b]: [usize; 2]| [0, 1, 2].map(|axis| 0.5 * (CUBE[a][axis] + CUBE[b][axis])));
    let mesh = deck(&[&CUBE[..], &middles].concat(), &[(0..20).collect()])
        + "*Nset, nset=ends, generate\n1, 16\n*Surface, name=rim\n1, S3\n1, S4\n1, S5\n1, S6\n*Nset, nset=whole, elset=all\n";
    assert_holds(&mesh, "ends", |point| point[2] != 0.5);
    assert_holds(&mesh, "rim", |point| point[..2] != [0.5, 0.5]);
    assert_holds(&mesh, "whole", |_| true);
}

#[test]
fn a_collapsed_cell_is_the_solid_that_it_encloses() {
    for (cell, volume, tets) in [
        (vec![0, 1, 2, 2, 4, 5, 6, 6], 0.5, 3),
        (vec![0, 1, 2, 3, 4, 4, 7, 7], 0.5, 3),
        (vec![0, 1, 2, 3, 6, 6, 6, 6], 1.0 / 3.0, 2),
        (vec![0, 1, 3, 3, 4, 4, 4, 4], 1.0 / 6.0, 1),
        (vec![0, 1, 3, 4, 4, 4, 4, 4], 1.0 / 6.0, 1),
        (vec![0, 1, 3, 0, 5, 7], 1.0 / 3.0, 2),
    ] {
        let report = report(deck(&CUBE, &[cell]));
        assert_near(measure(&report), volume, 1e-12);
        assert_eq!(report["elements"], tets);
    }
    let twisted = deck(&CUBE, &[vec![0, 1, 3, 2, 4, 5, 7, 6]]);
    Sandbox::new()
        .write("m", twisted)
        .stiffstep(&["mesh", "m"])
        .fails(2, &["line 11", "hexahedron is flat or tangled"]);
}

#[test]
fn a_thin_warped_cell_keeps_its_volume() {
    // Its top and bottom have their lowest corners on diagonals that cross, so no two triangles can stand for either.
    let warp = |[x, y, z]: [f64; 3]| [x, y, 0.01 * z + 0.02 * z * x - 1.77 * x + 1.5 * x * y];
    let report = report(deck(&CUBE.map(warp), &[(0..8).collect()]));
    assert_eq!((&report["nodes"], &report["elements"]), (&json!(15), &json!(24)));
    assert_near(measure(&report), 0.02, 1e-9);
}

#[test]
fn touching_cells_conform_once_they_are_welded() {
    // The second cube's nodes are numbered a quarter turn on, so its lowest number is on the other diagonal.
    let above = CUBE.map(|[x, y, z]| [1.0 - y, x, z + 1.0]);
    let mesh = deck(&[CUBE, above].concat(), &[(0..8).collect(), (8..16).collect()]);
    let case = "[solid.s]\nmesh = 'm'\nweld = true\nelement = 'linear'\nyoung = 1\npoisson = 0\ndensity = 1\n[time]\ndt = 1\nsteps = 1";
    let run = Sandbox::new().write("m", mesh).run(case, &[]).succeeds();
    assert_eq!(run.warnings_besides_the_mesh(), "");
}

#[test]
fn structured_grids_are_their_voxels() {
    for path in fixtures("grids") {
        let report = report(fs::read(&path).unwrap());
        assert_eq!(
            (&report["nodes"], &report["split"]),
            (&json!(18), &json!({ "hexahedra": 4 })),
            "{path:?}"
        );
        assert_eq!(report["bounds"], json!({ "min": [5.0, 0.0, 0.0], "max": [7.0, 1.0, 3.0] }), "{path:?}");
        assert_near(measure(&report), 6.0, 1e-12);
    }
}

#[test]
fn a_cubic_vega_mesh_keeps_its_sets() {
    let vertices: String =
        (1..).zip(CUBE).map(|(number, [x, y, z])| format!("{number} {x} {y} {z}\n")).collect();
    let report = report(format!(
        "*VERTICES\n8 3 0 0\n{vertices}*ELEMENTS\nCUBIC\n1 8 0\n1 1 2 3 4 5 6 7 8\n*SET all\n1\n"
    ));
    assert_eq!(report["groups"]["all"], json!({ "nodes": 8, "elements": 6 }));
    assert_near(measure(&report), 1.0, 1e-12);
}

/// The hexahedra of a 3 × 3 × 3 grid. Each of `kinds` leaves one whole, or makes it six pyramids, of which some are two
/// tetrahedra; those bind their neighbours' diagonals.
fn assorted_cells(kinds: &[u8], points: &mut Vec<[f64; 3]>) -> Vec<Vec<usize>> {
    const FACES: [[usize; 4]; 6] =
        [[0, 1, 2, 3], [4, 7, 6, 5], [0, 4, 5, 1], [1, 5, 6, 2], [2, 6, 7, 3], [3, 7, 4, 0]];
    let mut cells = Vec::new();
    for (cell, &kind) in kinds.iter().enumerate() {
        let index = [cell % 3, cell / 3 % 3, cell / 9];
        let corners =
            CUBE.map(|corner| (0..3).map(|axis| (index[axis] + corner[axis] as usize) << (2 * axis)).sum());
        // No two that are split share a face.
        if cell % 2 == 0 || kind >= 192 {
            let turn = |corner: usize| {
                corners[(corner & 4 ^ usize::from(kind) & 4) + (corner + usize::from(kind)) % 4]
            };
            cells.push((0..8).map(turn).collect());
            continue;
        }
        let centre = points.len();
        points.push(
            [0, 1, 2].map(|axis| corners.iter().map(|&node: &usize| points[node][axis]).sum::<f64>() / 8.0),
        );
        for (face, [a, b, c, d]) in
            FACES.map(|face| face.map(|corner| corners[corner])).into_iter().enumerate()
        {
            match (usize::from(kind) >> face) % 3 {
                0 => cells.push(vec![a, b, c, d, centre]),
                1 => cells.extend([vec![a, b, c, centre], vec![a, c, d, centre]]),
                _ => cells.extend([vec![b, c, d, centre], vec![b, d, a, centre]]),
            }
        }
    }
    cells
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn distorted_cells_fill_a_box_and_conform_with_any_tetrahedra(
        kinds in prop::collection::vec(any::<u8>(), 27),
        shifts in prop::collection::vec(-0.2..0.2, 3 * 64),
    ) {
        let coordinate = |node: usize, axis: usize| match node >> (2 * axis) & 3 {
            side @ (0 | 3) => side as f64,
            inner => inner as f64 + shifts[3 * node + axis],
        };
        let mut points: Vec<[f64; 3]> = (0..64).map(|node| [0, 1, 2].map(|axis| coordinate(node, axis))).collect();
        let cells = assorted_cells(&kinds, &mut points);
        let mesh = deck(&points, &cells);
        let report = report(&mesh);
        prop_assume!(report["inverted"] == 0);
        assert_near(measure(&report), 27.0, 1e-12);
        assert_near(boundary_area(&mesh), 54.0, 1e-12);
    }
}

#[test]
#[ignore = "needs other people's meshes: see .ci/run"]
fn real_meshes_of_other_cells_have_their_volumes() {
    for (name, volume) in [
        ("sofa-liver.msh", 36.5608511),
        ("sofa-nine_hexa.msh", 9.0),
        ("mfem-beam-hex.vtk", 8.0),
        ("sfepy-bridge3d.vtk", 7.2),
        ("sfepy-cube.bdf", 0.962963),
        ("calculix-beam10p.inp", 8.0),
    ] {
        let bytes = fs::read(project(&format!("../shared/faults/public/{name}"))).unwrap();
        assert_near(measure(&report(bytes)), volume, 1e-6);
    }
}
