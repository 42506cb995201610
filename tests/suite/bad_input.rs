//! Bad input gets status 2 and a message with the file, the place and the cause.

use crate::harness::*;

#[test]
fn a_bad_key_or_value_is_named_with_its_line() {
    let wall = "box = { min = [0, -1, -1], max = [0, 1, 1] }";
    let cases = [
        ("young", "yuong", 4, "did you mean `young`"),
        ("[probe.tip]", "[prob.tip]", 11, "did you mean `probe`"),
        ("cells", "cell", 2, "did you mean `cells`"),
        ("neo-hookean", "neohookian", 3, "did you mean `neo-hookean`"),
        ("backward-euler", "backwards-euler", 15, "did you mean `backward-euler`"),
        ("poisson = 0.3", "poisson = 0.5", 5, "solid.beam.poisson: must be above -1 and below 0.5"),
        ("young = 1e6", "young = nan", 4, "found NaN"),
        ("young = 1e6", "young = \"stiff\"", 4, "expected a number"),
        ("young = 1e6", "young = 1e6 Pa", 4, "young = 1e6 Pa"),
        ("density = 1000", "density = 0", 6, "must be positive"),
        ("density = 1000", "", 1, "missing key `density`"),
        ("dt = 0.01", "dt = 0", 16, "time.dt: must be positive"),
        ("dt = 0.01", "dt = { critcal = 1 }", 16, "did you mean `critical`"),
        ("steps = 10", "steps = 2.5", 17, "whole number"),
        ("steps = 10", "steps = 10\nduration = 1", 18, "not both"),
        ("steps = 10", "duration = 1e20", 17, "the limit is 1e9"),
        ("steps = 10", "", 14, "give `steps` or `duration`"),
        ("poisson = 0.3", "poisson = 0.3\nmu = 1", 6, "not keys of both pairs"),
        ("material", "mesh = \"m\"\nmaterial", 2, "not both"),
        (BOX, "mesh = \"absent.mesh\"", 2, "cannot read absent.mesh"),
        ("[5, 3, 3]", "[5, 0, 3]", 2, "whole number"),
        ("[5, 3, 3]", "[1000000, 1000000, 1000000]", 2, "the limit is 20 million"),
        ("[0.6, 0.2, 0.2]\n", "[0.6, 0.2]\n", 12, "three numbers"),
        ("material", "rotate = { axis = [0, 0, 0], angle = 1 }\nmaterial", 3, "must not be zero"),
        (wall, "sphere = { center = [9, 9, 9], radius = 1 }", 9, "holds no node"),
        (wall, "nodes = [96]", 9, "node 96 is out of range"),
        (wall, "nodes = [0]\nbody = \"bean\"", 10, "did you mean `beam`"),
        (wall, "nodes = [0]\naxes = \"xw\"", 10, "letters x, y and z"),
        (wall, "nodes = [0]\nmove = [\n{ time = 1 },\n{ time = 0 }]", 12, "in order of time"),
        ("[probe.tip]", "move = [{ time = 1, offset = [0.2, 0, 0] }]\n[probe.tip]", 11, "inside out"),
        (wall, "", 8, "no selection"),
        (
            "[probe.tip]",
            "[pin.lift]\nnodes = [0]\nmove = [{ time = 1, offset = [0, 1, 0] }]\n[probe.tip]",
            11,
            "overlaps pin `wall`",
        ),
        ("[probe.tip]", "[probe.wall]", 11, "unique"),
        ("[probe.tip]", "[probe.\"a,b\"]", 11, "comma"),
        ("[solid.beam]", "format = 3\nnovelty = 1\n[solid.beam]", 1, "reads formats 1 and 2"),
        ("[time]", "[solver]\nlinear = \"colesky\"\n[time]", 15, "did you mean `cholesky`"),
    ];
    for (from, to, line, cause) in cases {
        let sandbox = Sandbox::new();
        sandbox.run(&edited(BEAM, from, to), &[]).fails(2, &[&format!("case.toml, line {line}:"), cause]);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_bad_mesh_is_named_with_its_line() {
    let cases = [
        ("t 0 1 2 3", "t 1 2 3 4", 5, "node 4 is out of range"),
        ("t 0 1 2 3", "t 0 1 2 -3", 5, "expected a node number"),
        ("t 0 1 2 3", "t 0 1 2", 5, "expected 4"),
        ("t 0 1 2 3", "t 0 1 2 2", 5, "flat"),
        ("v 0 0 1", "v 1 1 0", 5, "flat"),
        ("v 0 0 1", "v 0 0 nan", 4, "finite"),
        ("v 0 0 0", "Vertex 0 0 0", 1, "expected `v x y z`"),
    ];
    for (from, to, line, cause) in cases {
        let output = Sandbox::new()
            .write("m.mesh", edited(TET, from, to))
            .run(&edited(BEAM, BOX, "mesh = \"m.mesh\""), &[]);
        output.fails(2, &[&format!("m.mesh, line {line}:"), cause]);
    }
}

#[test]
fn a_bad_setting_is_quoted() {
    let cases = [
        ("solid.beam.young=-1", "must be positive"),
        ("solid.beem.young=1", "did you mean `beam`"),
        ("time.dtt=1", "did you mean `dt`"),
        ("time.dt.critical=1", "set the whole value"),
        ("gravity=[0,1", "not valid TOML"),
        ("young", "KEY=VALUE"),
    ];
    for (setting, cause) in cases {
        Sandbox::new().run(BEAM, &[setting]).fails(2, &[&format!("--set {setting}"), cause]);
    }
}

#[test]
fn missing_empty_and_oversized_experiments_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["run", "absent.toml"]).fails(2, &["absent.toml", "cannot read"]);
    sandbox.stiffstep(&["run", "."]).fails(2, &["not a regular file"]);
    sandbox.run("", &[]).fails(2, &["case.toml", "no body"]);
    sandbox.run(&format!("{BEAM}#{}", " ".repeat(16 << 20)), &[]).fails(2, &["case.toml", "16 MiB"]);
}

#[test]
fn files_from_other_systems_read_the_same() {
    let windows = BEAM.replace('\n', "\r\n");
    let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in
        [format!("\u{feff}{windows}").into_bytes(), utf16, [b"# kg/m\xb3\n", BEAM.as_bytes()].concat()]
    {
        let sandbox = Sandbox::new();
        sandbox.write("case.toml", bytes).stiffstep(&["run", "case.toml", "--out", "out"]).succeeds();
        assert_eq!(sandbox.table("history.csv").rows, history(BEAM, &[]).rows);
    }
}
