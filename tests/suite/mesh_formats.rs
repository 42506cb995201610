//! Nastran, the order-free decks of CalculiX, polydata, cells that are left out, and files that are refused by name.

use crate::harness::*;
use crate::mesh_cells::{fixtures, measure, report};
use proptest::prelude::*;
use serde_json::{Value, json};
use std::fs;

#[track_caller]
fn typed(name: &str) -> Value {
    let path = project(&format!("tests/meshes/typed/{name}"));
    Sandbox::new().stiffstep(&["mesh", path.to_str().unwrap(), "--json"]).succeeds().json()
}

fn nodes<const N: usize>(report: &Value, groups: [&str; N]) -> [u64; N] {
    groups.map(|name| report["groups"][name]["nodes"].as_u64().unwrap_or(0))
}

#[track_caller]
fn assert_is_refused(name: &str, mesh: impl AsRef<[u8]>, phrases: &[&str]) {
    Sandbox::new().write(name, mesh).stiffstep(&["mesh", name]).fails(2, phrases);
}

const TWO_TETS: &str =
    "*NODE\n1,0,0,0\n2,1,0,0\n3,0,1,0\n4,0,0,1\n5,1,1,1\n*ELEMENT,TYPE=C3D4,ELSET=E\n1,1,2,3,4\n2,2,3,4,5\n";

#[test]
fn an_abaqus_deck_may_come_in_any_order_and_omit_what_is_zero() {
    assert_eq!(nodes(&typed("abaqus-combined-surfaces.inp"), ["A", "B", "U"]), [3, 3, 4]);
    assert_near(measure(&typed("abaqus-include-twice.inp")), 0.5, 1e-12);
    assert_eq!(nodes(&typed("abaqus-nset-then-surface-order.inp"), ["TOP", "TOP-surface"]), [1, 3]);
    assert_near(measure(&typed("abaqus-omitted-coordinates.inp")), 1.0 / 6.0, 1e-12);
    let early = typed("abaqus-set-before-nodes.inp");
    assert_eq!((nodes(&early, ["FIX"]), &early["groups"]["PART"]["elements"]), ([3], &json!(1)));
    assert_eq!(nodes(&typed("abaqus-shell-surface.inp"), ["SKIN", "UP"]), [4, 4]);
    let (points, elements) = TWO_TETS.split_at(TWO_TETS.find("*ELEMENT").unwrap());
    assert_near(measure(&report(format!("{elements}{points}"))), 0.5, 1e-12);
}

#[test]
fn an_abaqus_surface_with_no_label_is_the_exposed_faces() {
    let surfaces = "*SURFACE,NAME=OUT\n1\n*SURFACE,NAME=LOW\n1,S1\n*SURFACE,NAME=SIDES,COMBINE=DIFFERENCE\nOUT,LOW\n\
        *SURFACE,NAME=BOTH,COMBINE=INTERSECTION\nOUT,LOW\n";
    let sandbox = Sandbox::new();
    let convert = ["mesh", "m", "--json", "--convert", "m.msh"];
    let report = sandbox.write("m", [TWO_TETS, surfaces].concat()).stiffstep(&convert).succeeds().json();
    assert_eq!(report["groups"]["OUT"], json!({ "nodes": 4, "elements": 0 }));
    let gmsh = sandbox.read("m.msh");
    let triangles = |name: &str| {
        let named = gmsh.lines().find(|line| line.ends_with(&format!("\"{name}\""))).unwrap();
        let start = ["2", "2", named.split(' ').nth(1).unwrap()];
        gmsh.lines().filter(|line| line.split(' ').skip(1).take(3).eq(start)).count()
    };
    assert_eq!(["OUT", "SIDES", "BOTH"].map(triangles), [3, 2, 1]);
    assert_is_refused("m", format!("{TWO_TETS}*SURFACE,NAME=S\n1,S5\n"), &["line 11", "no such face"]);
}

#[test]
fn pieces_are_joined_and_ghost_cells_count_once() {
    let pieces = typed("vtu-two-pieces.vtu");
    assert_eq!([&pieces["nodes"], &pieces["components"]], [5, 1]);
    let ghosts = typed("vtu-ghost-cells.vtu");
    assert_eq!([&ghosts["elements"], &ghosts["components"]], [200, 1]);
    assert_near(measure(&ghosts), 2.0, 1e-6);
    assert_eq!([&pieces["warnings"], &ghosts["warnings"]], [&json!([]); 2]);
}

#[test]
fn a_polygon_is_covered_once_and_keeps_every_corner() {
    assert_near(measure(&typed("obj-concave-face.obj")), 3.0, 1e-12);
    let dart = |height: f64| report(format!("v 2 0 0\nv 0.5 0.5 {height}\nv 0 2 0\nv 0 0 0\nf 1 2 3 4\n"));
    assert_near(measure(&dart(0.0)), 1.0, 1e-12);
    // Its halves meet at 103°, so neither lies over the other.
    assert_near(measure(&dart(3.0)), 2.0 + 19.0_f64.sqrt(), 1e-12);
    let outline = [[0, 0], [1, 0], [2, 0], [3, 0], [3, 2], [2, 2], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1]];
    let vertices: String = outline.iter().map(|[y, z]| format!("v 7 {y} {z}\n")).collect();
    for first in 0..outline.len() {
        let corners = (0..outline.len()).map(|corner| format!(" {}", 1 + (first + corner) % outline.len()));
        let report = report(format!("{vertices}f{}\n", corners.collect::<String>()));
        assert_eq!([&report["nodes"], &report["elements"]], [11, 9]);
        assert_near(measure(&report), 5.0, 1e-12);
        assert!(report["quality"]["min"].as_f64().unwrap() > 0.1);
    }
}

const VTK_SQUARE: &str = "# vtk DataFile Version 3.0\nsquare\nASCII\nDATASET UNSTRUCTURED_GRID\nPOINTS 4 float\n\
    0 0 0 1 0 0 0 1 0 1 1 0\nCELLS 1 5\n4 0 1 2 3\nCELL_TYPES 1\n";

#[test]
fn polydata_strips_and_pixels_are_surfaces() {
    for path in fixtures("polydata") {
        let report = report(fs::read(&path).unwrap());
        assert_eq!(report["elements"], 12, "{path:?}");
        assert_near(measure(&report), 6.0, 1e-12);
    }
    let ply = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n\
        element tristrips 1\nproperty list int int vertex_indices\nend_header\n0 0 0 1 0 0 0 1 0 1 1 0\n5 0 1 2 3 -1\n";
    let medit = "MeshVersionFormatted 1\nDimension 2\nVertices\n4\n0 0 0\n1 0 0\n1 1 0\n0 1 0\nQuadrilaterals\n1\n1 2 3 4 0\n";
    let abaqus = "*Node\n1\n2,1\n3,1,1\n4,0,1\n*Element,type=STRI3\n1,1,2,3\n2,1,3,4\n";
    for square in [&format!("{VTK_SQUARE}6\n"), &format!("{VTK_SQUARE}8\n"), ply, medit, abaqus] {
        assert_near(measure(&report(square)), 1.0, 1e-12);
    }
}

#[test]
fn no_cell_is_left_out_in_silence() {
    let with = |more: &str| format!("{TWO_TETS}{more}");
    let loose_face = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 5 5 5\nf 1 2 3\nl 1 2 4\n";
    for (mesh, told) in [
        (with("*ELEMENT,TYPE=T3D2,ELSET=TIE\n3,1,5\n"), "left out 1 line"),
        (with("*ELEMENT,TYPE=T3D2,ELSET=TIE\n3,1,2\n*SOLID SECTION,ELSET=TIE\n"), "left out 1 T3D2 element"),
        (with("*ELEMENT,TYPE=B31\n3,1,2\n4,2,3\n"), "left out 2 B31 elements"),
        (with("*ELEMENT,TYPE=STRI3,ELSET=SKIN\n3,1,2,3\n"), "left out 1 STRI3 element"),
        (with("*ELEMENT,TYPE=CPS3,ELSET=FIN\n3,1,5,2\n*ELEMENT,TYPE=U7\n4,1,\n2\n"), "1 U7 element"),
        (
            NASTRAN.replace("ENDDATA", "CBUSH,9,1,1,2\nPSHELL,4\nCTRIA3,8,4,1,2,3\nENDDATA"),
            "1 CBUSH element, 1 CTRIA3",
        ),
        (format!(">**\n{}", edited(TWO_TETS, "3,4,5", "3,4,5,1")), "the first 4 nodes of 1 C3D4 element"),
        (NASTRAN.replace("ENDDATA", ""), "cut short"),
        (loose_face.to_owned(), "left out 1 line: the body is its faces alone"),
    ] {
        let warnings = report(&mesh)["warnings"].to_string();
        assert!(warnings.contains(told), "{warnings}");
    }
    let marked = report(with("*ELEMENT,TYPE=T3D2,ELSET=EDGE\n3,1,2\n"));
    assert_eq!((nodes(&marked, ["EDGE"]), &marked["warnings"]), ([2], &json!([])));
    assert_is_refused("m", format!("{VTK_SQUARE}42\n"), &["general polyhedra", "Tetrahedralize"]);
    assert_is_refused("m", format!("{VTK_SQUARE}4\n"), &["no elements", "only 3 lines"]);
    let sandbox = Sandbox::new();
    let case = "[solid.s]\nmesh = 'm'\nelement = 'linear'\nyoung = 1\npoisson = 0\ndensity = 1\n[time]\ndt = 1\nsteps = 1";
    let run = sandbox.write("m", with("*ELEMENT,TYPE=B31\n3,1,2\n")).run(case, &[]).succeeds();
    assert!(run.stderr.contains("left out 1 B31 element"), "{}", run.stderr);
}

/// A 2 × 1 × 0.0015 brick, in every style of field, with a grid point in each kind of coordinate system.
const NASTRAN: &str = include_str!("../meshes/typed/brick.bdf");

#[test]
fn nastran_is_read_in_every_style_of_field_and_coordinate_system() {
    let (head, tail) = NASTRAN.split_at(NASTRAN.find("GRID\t").unwrap());
    let sandbox = Sandbox::new();
    sandbox.write("parts/rest.bdf", tail);
    for deck in [
        NASTRAN.to_owned(),
        NASTRAN.replace('\n', "\r\n").to_lowercase(),
        format!("{head}INCLUDE 'parts/\n  rest.bdf'\n"),
    ] {
        let report = sandbox.write("m", deck).stiffstep(&["mesh", "m", "--json"]).succeeds().json();
        assert_near(measure(&report), 0.003, 1e-9);
        assert_eq!(report["groups"], json!({ "volume-7": { "nodes": 8, "elements": 6 } }));
    }
    for (from, to, cause) in [
        ("+A1            7       8\n", "", "line 7: a CHEXA needs 8 nodes"),
        ("+A1   ", "+A2   ", "another label"),
        ("CORD1S,12,5,9,6", "CORD1S,12,5,9,8", "system 12 is defined by way of itself"),
        ("CORD1S,12", "CORD1S,13", "system 12 has no CORD1 or CORD2 card"),
        ("GRID,9,,0.,0.,1.+1", "GRID 9 0 0. 0. 10.", "columns of 8"),
        ("PSOLID", "=", "replicates"),
    ] {
        assert_is_refused("m", edited(NASTRAN, from, to), &[cause]);
    }
}

#[test]
fn a_nastran_tetrahedron_may_have_only_some_mid_edge_nodes() {
    let grids = "GRID,1\nGRID,2,,1.\nGRID,3,,,1.\nGRID,4,,,,1.\nGRID,5,,.6,.6\n";
    let report = report(format!("{grids}CTETRA,1,1,1,2,3,4,,5\n"));
    assert_near(report["curved_measure"].as_f64().unwrap(), 0.2, 1e-12);
}

#[test]
fn decimal_commas_are_named() {
    for mesh in [
        "v 0 0 0\nv 1 0 0\nv 0 1 0,5\nf 1 2 3\n".to_owned(),
        TET.replace("v 1 0 0", "v 1,5 0,0 0,0"),
        TWO_TETS.replace("5,1,1,1", "5, 1,5, 1,5, 1,5"),
        TWO_TETS.replace("5,1,1,1", "5,1,5,1,1"),
        VTK_SQUARE.replace("1 1 0", "1,25e0 1 0") + "8\n",
        "$NOD\n1\n1 0,5 0 0\n$ENDNOD\n".to_owned(),
        "solid\nfacet\nouter loop\nvertex -1,0 2,0 3,0\n".to_owned(),
        "*VERTICES\n1 3 0 0\n1, 0,5, 0,5, 0,5\n".to_owned(),
        NASTRAN.replace("2.000000", "2,000000"),
        NASTRAN.replace("0.,0.,1.+1", "0,0,0,0,10,0"),
    ] {
        assert_is_refused("m", mesh, &["line", "decimal commas"]);
    }
    assert_near(
        measure(&report(TET.replace("v 1 0 0", "v 2,0,0").replace("v 0 1 0", "v 0, 1, 0"))),
        1.0 / 3.0,
        1e-12,
    );
}

#[test]
fn another_format_is_refused_by_its_name_with_a_way_to_convert_it() {
    let cases: [(&str, &[u8], &str, &str); 14] = [
        ("m", b"CDF\x02\0\0\0\0", "Exodus", "meshio convert -i exodus m"),
        ("m", b"\x89HDF\r\n\x1a\n\0ENS_MAA", "MED", "gmsh m -save"),
        ("m.cgns", b"\x89HDF\r\n\x1a\n\0", "CGNS", "gmsh m.cgns -save"),
        ("m", b"<?xml version=\"1.0\"?>\n<Xdmf Version=\"3.0\">", "XDMF", "meshio convert"),
        ("m", b"/COM,ANSYS RELEASE 2021\n/PREP7\n", "ANSYS", "mapdl_archive"),
        ("m", b"$# made\n*KEYWORD\n*NODE\n", "LS-DYNA", "lsdyna_mesh_reader"),
        ("m", b"    -1\n  2411\n", "UNV", "gmsh m -save"),
        ("m", b"ISO-10303-21;\nHEADER;", "STEP", "gmsh -3"),
        ("m.IGS", b"a part                      S      1\n", "IGES", "gmsh -3"),
        ("m.gltf", b"{\"asset\": {}}", "glTF", "Blender"),
        ("m", b"Kaydara FBX Binary  \0", "FBX", "Blender"),
        ("m.mesh", b"MFEM mesh v1.0\n", "MFEM", "PrintVTK"),
        ("m.txt", b"# Created by COMSOL Multiphysics\n0 1\n", "COMSOL", "NASTRAN"),
        ("m", b"<VTKFile type=\"PUnstructuredGrid\">", "PUnstructuredGrid", "ParaView"),
    ];
    for (name, start, format, conversion) in cases {
        assert_is_refused(name, start, &[format, conversion]);
    }
    Sandbox::new().write("m.step", TET).stiffstep(&["mesh", "m.step"]).succeeds();
}

#[test]
fn a_counted_file_cut_anywhere_is_refused_or_has_lost_nothing() {
    for name in ["gmsh-1-text.msh", "gmsh-4-text.msh", "medit-1-big.meshb", "meshio.meshb", "gmsh-text.vtk"] {
        let bytes = fs::read(project(&format!("tests/meshes/mixed/{name}"))).unwrap();
        let whole = stiffstep::benchmark::read_mesh(&bytes, &[]).unwrap();
        for length in 0..bytes.len() {
            let found = stiffstep::benchmark::read_mesh(&bytes[..length], &[]).ok();
            assert!(found.is_none_or(|found| found == whole), "{name} at {length}");
        }
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    /// A reader may accept a file that is changed, but may not panic, and names the file when it refuses.
    #[test]
    fn a_file_changed_at_random_is_read_or_refused(changes in prop::collection::vec(any::<(u16, u16, u8)>(), 1..4)) {
        let files = ["mixed", "sector", "grids", "polydata", "typed"].into_iter().flat_map(fixtures);
        for mut bytes in files.map(|path| fs::read(path).unwrap()) {
            for &(to, from, kind) in &changes {
                let [to, from] = [to, from].map(|place| usize::from(place) % bytes.len());
                match kind % 4 {
                    0 => bytes[to] = bytes[from],
                    1 => bytes[to] = b"0123456789-,. \n*"[usize::from(kind >> 4)],
                    2 => bytes[to] ^= kind,
                    _ => _ = bytes.remove(to),
                }
            }
            match stiffstep::benchmark::read_mesh(&bytes, b"*NODE\n") {
                Ok([nodes, cells]) => prop_assert!(nodes > 0 && cells > 0),
                Err(error) => prop_assert!(error.to_string().starts_with("mesh"), "{error}"),
            }
        }
    }
}
