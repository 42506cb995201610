//! Mesh files of every format, clean, untidy and broken. `tests/meshes/generate.py` writes the fixtures.

use crate::harness::*;
use serde_json::Value;
use std::fs;
use std::io::Read;
use std::path::PathBuf;

/// Two tetrahedra with a volume of 1 in all, as other programs write them. Some name the lower one `lower`.
const TYPED: [(&str, &str); 6] = [
    ("quartet.tet", "tet 5 2\n0 0 0\n1.0D0 0 0\n0 1 0\n0 0 2\n0 0 -0.4+001\n0 1 2 3\n0 1 2 4\n"),
    ("neutral.mesh", "5\n0 0 0\n1 0 0\n0 1 0\n0 0 2\n0 0 -4\n2\n1 1 2 3 4\n2 1 2 3 5\n1\n1 1 2 4\n"),
    (
        "netgen.vol",
        "# made\nmesh3d\ndimension\n3\nvolumeelements\n2\n1 4 1 2 3 4\n2 4 1 2 3 5\npoints\n5\n0 0 0\n1 0 0\n0 1 0\n0 0 2\n0 0 -4\nmaterials\n1\n2 lower\nendmesh\n",
    ),
    (
        "vega.veg",
        "*VERTICES\n5 3 0 0\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 0 0 2\n5 0 0 -4\n*ELEMENTS\nTET\n2 4 0\n1 1 2 3 4\n2 1 2 3 5\n*SET lower\n2,\n*MATERIAL m\nENU, 1, 1, 0.3\n",
    ),
    (
        "gaps.msh",
        "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Comments\n$Nodes\n$EndComments\n$PhysicalNames\n1\n3 7 \"lower\"\n$EndPhysicalNames\n$Nodes\n6\n90 0 0 0\n4 1 0 0\n5 0 1 0\n\
         20 0 0 2\n1 0 0 -4\n7 9 9 9\n$EndNodes\n$Elements\n4\n1 15 0 7\n2 4 2 1 1 90 4 5 20\n3 4 2 1 1 90 4 5 1\n4 4 2 7 1 90 4 5 1\n$EndElements\n",
    ),
    ("placed.inp", PLACED),
];

const PLACED: &str = "*Heading\n** note\n*Part, name=P\n*Node\n10, 0., 0., 0.\n20, 1., 0., 0.\n30, 0., 1., 0.\n40, 0., 0., 2.\n50, 0., 0., -4.\n\
    *Element,\ntype=C3D4H\n1, 10, 20,\n30, 40\n2, 10, 20, 30, 50\n*Elset, elset=lower, generate\n2, 2, 1\n*End Part\n*Assembly, name=A\n*Instance, name=P-1, part=P\n\
    5., 0., 0.\n5., 0., 0., 5., 0., 1., 90.\n*End Instance\n*Nset, nset=tip, instance=P-1\n40,\n*Elset, elset=tip, instance=P-1\n1,\n*Surface, type=ELEMENT, name=base\nP-1.lower, S1\n*End Assembly\n";

fn fixtures() -> Vec<PathBuf> {
    let files = fs::read_dir(project("tests/meshes")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.is_file() && path.extension().unwrap() != "py").collect()
}

#[track_caller]
fn report(sandbox: &Sandbox, file: &str) -> Value {
    sandbox.stiffstep(&["mesh", file, "--json"]).succeeds().json()
}

fn counts(report: &Value) -> [u64; 3] {
    [
        report["nodes"].as_u64().unwrap(),
        report["elements"].as_u64().unwrap(),
        (1e9 * report["measure"].as_f64().unwrap()).round() as u64,
    ]
}

#[test]
fn every_format_and_encoding_gives_the_same_block() {
    assert!(fixtures().len() > 30);
    for path in fixtures() {
        let report = report(&Sandbox::new(), path.to_str().unwrap());
        assert_eq!(
            counts(&report),
            [14, 24, if report["kind"] == "solid" { 2 } else { 10 } * 1_000_000_000],
            "{path:?}"
        );
    }
}

#[test]
fn untidy_files_give_the_same_mesh_under_any_name() {
    let generated = [
        "medit.mesh",
        "abaqus.inp",
        "gmsh-4.1-text.msh",
        "legacy-51-text.vtk",
        "ascii-plain.vtu",
        "surface.obj",
        "surface-text.ply",
        "surface-text.stl",
    ];
    let generated =
        generated.map(|name| (name, fs::read_to_string(project(&format!("tests/meshes/{name}"))).unwrap()));
    for (name, text) in TYPED
        .into_iter()
        .chain(generated.iter().map(|(name, text)| (*name, text.as_str())))
        .chain([("plain", TET)])
    {
        let sandbox = Sandbox::new();
        let clean = counts(&report(sandbox.write(name, text), name));
        assert!(!TYPED.contains(&(name, text)) || clean == [5, 2, 1_000_000_000], "{name}");
        for variant in [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.to_uppercase(),
            text.to_lowercase(),
            text.replace(' ', " \t"),
            text.replace(' ', "\u{a0}"),
            text.replace('\n', " \n\n  "),
            text.trim_end().to_owned(),
        ] {
            assert_eq!(counts(&report(sandbox.write("any.dat", &variant), "any.dat")), clean, "{variant}");
        }
    }
}

#[test]
fn a_gzip_file_is_read_to_its_last_member() {
    let (first, second) = TYPED[0].1.split_at(40);
    let mut bytes = Vec::new();
    for member in [&format!("\u{feff}{first}"), second] {
        flate2::read::GzEncoder::new(member.as_bytes(), Default::default()).read_to_end(&mut bytes).unwrap();
    }
    assert_eq!(counts(&report(Sandbox::new().write("m.gz", bytes), "m.gz")), [5, 2, 1_000_000_000]);
}

#[test]
fn an_abaqus_instance_is_moved_then_turned_and_keeps_its_sets() {
    let report = report(Sandbox::new().write("m", PLACED), "m");
    assert_near(report["bounds"]["min"][0].as_f64().unwrap(), 4.0, 1e-12);
    assert_eq!(
        ["tip", "base", "P-1.lower"].map(|name| report["groups"][name]["nodes"].as_u64().unwrap()),
        [1, 3, 4]
    );
}

#[test]
fn groups_select_what_a_box_does() {
    for name in ["gmsh-2.2-binary.msh", "gmsh-4.1-text.msh", "abaqus.inp"] {
        let boxed = edited(BEAM, BOX, &format!("mesh = {:?}", project(&format!("tests/meshes/{name}"))));
        assert_eq!(
            history(&edited(&boxed, WALL, "[pin.wall]\ngroup = 'WALL'\n"), &[]),
            history(&boxed, &[]),
            "{name}"
        );
        Sandbox::new()
            .run(&edited(&boxed, WALL, "[pin.wall]\ngroup = 'wal'\n"), &[])
            .fails(2, &["pin.wall.group", "did you mean `wall`"]);
    }
    for (name, text) in &TYPED[2..] {
        let sandbox = Sandbox::new();
        let experiment = "[solid.s]\nmesh = 'm'\nyoung = 1\npoisson = 0\ndensity = 3\nregion.r = { group = 'lower', density = 30 }\n[time]\ndt = 1\nsteps = 1";
        sandbox.write("m", text).run(experiment, &[]).succeeds();
        assert!((sandbox.table("history.csv").last("mass") - 21.0).abs() < 1e-9, "{name}");
    }
}

#[test]
fn a_mesh_of_several_files_is_saved_whole() {
    let sandbox = Sandbox::new();
    sandbox
        .write("in/main.veg", TYPED[3].1.replace("2,\n", "*INCLUDE lists/lower.txt\n"))
        .write("in/lists/lower.txt", "2");
    for mesh in [project("tests/meshes/tetgen.ele"), "in/main.veg".into()] {
        sandbox.run(&edited(BEAM, BOX, &format!("mesh = {mesh:?}")), &[]).succeeds();
        sandbox.stiffstep(&["run", "out/experiment.toml", "--out", "out/again"]).succeeds();
        assert_eq!(sandbox.table("history.csv"), sandbox.table("again/history.csv"));
    }
}

#[test]
fn conversions_keep_the_mesh_and_overwrite_nothing() {
    let (sandbox, source) = (Sandbox::new(), project("tests/meshes/gmsh-2.2-text.msh"));
    let convert = |name: &str| sandbox.stiffstep(&["mesh", source.to_str().unwrap(), "--convert", name]);
    for name in ["a.mesh", "a.vtu", "a.msh", "a.obj"] {
        let is_straightened = ["a.mesh", "a.obj"].contains(&name);
        assert_eq!(convert(name).succeeds().stderr.contains("only the corners"), is_straightened);
        assert_eq!(
            counts(&report(&sandbox, name)),
            [14, 24, if name == "a.obj" { 10 } else { 2 } * 1_000_000_000]
        );
    }
    assert_eq!(report(&sandbox, "a.msh")["groups"], report(&sandbox, source.to_str().unwrap())["groups"]);
    convert("a.vtu").fails(2, &["a.vtu", "exists"]);
    convert("a.xyz").fails(2, &["end the name in"]);
}

#[test]
fn a_broken_file_is_refused_with_its_place_and_cause() {
    let fixture =
        |name: &str| String::from_utf8(fs::read(project(&format!("tests/meshes/{name}"))).unwrap()).unwrap();
    let cases = [
        (TYPED[0].1.replace("tet 5", "tet 4000000000"), "line 1: it announces 4000000000 nodes"),
        (TYPED[0].1.replace("2 4\n", "2 5\n"), "line 8: node 5 is out of range"),
        (TYPED[1].1.replace("0 0 2", "0 NaN 2"), "line 5: coordinates must be finite"),
        (TYPED[3].1.replace("TET", "CUBIC"), "line 11: expected a whole number, but the line ends"),
        ("*INCLUDE, INPUT=m\n".to_owned(), "includes itself"),
        (TYPED[4].1.replace("5 20", "5 21"), "node 21 is not among"),
        (PLACED.replace("C3D4H", "C3D8R"), "line 14: expected 8 nodes, found 9"),
        (PLACED.replace("C3D4H", "U1"), "no face, only 2 U1 elements"),
        (PLACED.replace("*Node", "*System\n1, 0, 0\n*Node"), "line 5: nodes in a local *SYSTEM"),
        (fixture("medit.mesh").replace("\n 24\n", "\n 23\n"), "more entries than it announces"),
        (fixture("tetgen.node"), "needs its .ele file"),
        (fixture("inline-zlib.vtu").replace("==eF", "==eK"), "compressed data is corrupt"),
        (fixture("surface.obj"), "this is a surface"),
        ("<!DOCTYPE html>\n<html>".to_owned(), "web page"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n".to_owned(), "git lfs pull"),
    ];
    for (text, cause) in cases {
        Sandbox::new()
            .write("m", text)
            .run(&edited(BEAM, BOX, "mesh = 'm'"), &[])
            .fails(2, &["error: m", cause]);
    }
}

#[test]
fn a_file_cut_anywhere_is_refused_or_has_lost_nothing() {
    // These formats announce no count, so a cut between two lines cannot be seen.
    let is_counted = |path: &&PathBuf| {
        !["obj", "inp", "node", "ele"].iter().any(|ending| path.extension().unwrap() == *ending)
    };
    for path in fixtures().iter().filter(is_counted) {
        let bytes = fs::read(path).unwrap();
        let whole = stiffstep::benchmark::read_mesh(&bytes, &[]).unwrap();
        // Medit's tetrahedra follow its triangles, which alone are a surface.
        let start = if path.ends_with("medit.mesh") {
            bytes.windows(10).position(|word| word == b"Tetrahedra").unwrap() + 10
        } else {
            0
        };
        for length in start..bytes.len() {
            assert!(
                stiffstep::benchmark::read_mesh(&bytes[..length], &[])
                    .ok()
                    .is_none_or(|found| found == whole),
                "{path:?} at {length}"
            );
        }
    }
}

#[test]
#[ignore = "needs other people's meshes: see .ci/run"]
fn real_meshes_match_their_table() {
    let folder = project("../shared/meshes");
    let rows: Vec<csv::StringRecord> =
        csv::Reader::from_path(folder.join("expected.csv")).unwrap().records().map(Result::unwrap).collect();
    assert!(!rows.is_empty());
    for row in rows {
        let report = report(&Sandbox::new(), folder.join(&row[0]).to_str().unwrap());
        let found = ["nodes", "elements", "boundary_triangles"]
            .map(|key| report[key].as_u64().map_or(String::new(), |count| count.to_string()));
        assert_eq!(
            (report["kind"].as_str().unwrap(), found),
            (&row[1], [2, 3, 5].map(|column| row[column].to_owned())),
            "{row:?}"
        );
        assert_near(report["measure"].as_f64().unwrap(), row[4].parse().unwrap(), 1e-9);
    }
}
