//! Runs that are stopped, and resumed with the bits of an unbroken one.

use crate::harness::*;
use ciborium::Value;
use std::fs;
use std::hash::Hasher;
use std::process::Stdio;
use std::time::Duration;

const OUTPUT: &str = "[output]\ncheckpoint = 7\n";

fn resume(sandbox: &Sandbox, command: &str, settings: &[&str]) -> Output {
    sandbox.with_settings(&[command, "case.toml", "--out", "out", "--resume"], settings)
}

/// The CBOR of the checkpoint, which must have format 2.
fn contents(sandbox: &Sandbox) -> Value {
    let bytes = fs::read(sandbox.path("out/checkpoint.bin")).unwrap();
    let rest = bytes.strip_prefix(b"# stiffstep checkpoint, format 2, ").unwrap();
    ciborium::from_reader(&rest[17..]).unwrap()
}

fn write_checkpoint(sandbox: &Sandbox, format: u32, contents: &Value) {
    let mut bytes = Vec::new();
    ciborium::into_writer(contents, &mut bytes).unwrap();
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(&bytes);
    let header = format!("# stiffstep checkpoint, format {format}, {:016x}\n", hasher.finish());
    sandbox.write("out/checkpoint.bin", [header.as_bytes(), &bytes].concat());
    // The folder's list of files must agree, as it would had stiffstep written this one.
    let list = sandbox.read("out/.stiffstep-files");
    sandbox.write("out/.stiffstep-files", format!("{list}0000000000000000 checkpoint.bin\n"));
}

fn field<'a>(mut value: &'a mut Value, path: &str) -> &'a mut Value {
    for name in path.split('.') {
        let mut entries = value.as_map_mut().unwrap().iter_mut();
        value = &mut entries.find(|(key, _)| key.as_text() == Some(name)).expect(name).1;
    }
    value
}

#[test]
fn every_kind_of_run_goes_on_with_the_bits_of_one_without_checkpoints() {
    let finger = "[pin.finger]\nnodes = [95]\nmove = { offset = [0, '0.5*t', 0] }\nuntil = 0.055\n[load.p]\npressure = 100\nramp = 't'\n";
    let integrators =
        IMPLICIT.into_iter().chain(["linearized-euler"]).map(|name| vec![format!("time.integrator={name}")]);
    let others = [
        &["time.integrator=verlet", "time.dt=5e-4"][..],
        &["solver.linear=cg", "solid.beam.rayleigh.stiffness=0.01"],
        &["solver.linear=cholesky", "time.start=static"],
        &["solid.beam.box.cells=[30, 9, 9]", "pin.finger.until=0"],
        &[
            "solid.beam.box={ size = [0.6, 0.002, 0.002], cells = [200, 1, 1] }",
            "solid.beam.young=2e11",
            "probe.tip.snap=true",
            "pin.finger.until=0",
        ],
    ];
    for settings in
        integrators.chain(others.map(|settings| settings.iter().map(|setting| setting.to_string()).collect()))
    {
        let settings: Vec<&str> = settings.iter().map(String::as_str).collect();
        let (whole, broken, longer) =
            (Sandbox::new(), Sandbox::new(), [&settings[..], &["time.steps=24"]].concat());
        whole.run(&[BEAM, finger].concat(), &longer).succeeds();
        broken.run(&[BEAM, finger, OUTPUT].concat(), &settings).succeeds();
        resume(&broken, "run", &longer).succeeds();
        assert_eq!(broken.summary()["resumed_from"], 10);
        assert_eq!(whole.read("out/history.csv"), broken.read("out/history.csv"), "{settings:?}");
        assert_eq!(whole.summary()["counts"], broken.summary()["counts"], "{settings:?}");
    }
}

#[test]
fn a_killed_adaptive_run_ends_with_the_same_frames_and_video() {
    let tables = "[time]\nintegrator = 'tr-bdf2'\nduration = 0.5\nadaptive = { tolerance = 1e-5 }\n[output]\ncheckpoint = 7\nevery = 20\nframes = 'vtu'\nvideo = { size = [128, 96] }";
    let (whole, broken) = (Sandbox::new(), Sandbox::new());
    whole.run(&beam_with(tables), &[]).succeeds();
    let mut child = broken
        .write("case.toml", beam_with(tables))
        .command(&["run", "case.toml", "--out", "out"])
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    while !broken.path("out/frames/frame-00003.vtu").exists() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    resume(&broken, "run", &[]).succeeds();
    assert!(broken.summary()["resumed_from"].as_u64() >= Some(56));
    for name in [
        "history.csv",
        "frames.pvd",
        "frames/frame-00003.vtu",
        "video.mp4",
        "steps.svg",
        "energy.svg",
        "rejected.csv",
    ] {
        let [whole, broken] =
            [&whole, &broken].map(|sandbox| fs::read(sandbox.path(&format!("out/{name}"))).unwrap());
        assert!(whole == broken, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn a_write_that_fails_leaves_the_last_checkpoint() {
    let (sandbox, experiment) = (
        Sandbox::new(),
        edited(&[SPRING, "[time]\ndt = 0.01\nsteps = 900\n", OUTPUT].concat(), "[0, 0, 0]", "[1, 0, 0]"),
    );
    // A limit on the size of files fails a write midway, as a full disk does.
    let limited = format!(
        "trap '' XFSZ; ulimit -f 100; exec '{}' run case.toml --out out",
        env!("CARGO_BIN_EXE_stiffstep")
    );
    let output = std::process::Command::new("sh")
        .args(["-c", &limited])
        .current_dir(sandbox.write("case.toml", &experiment).path(""))
        .output()
        .unwrap();
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains("cannot write")
    );
    resume(&sandbox, "run", &[]).succeeds();
    assert!(sandbox.summary()["resumed_from"].as_u64() > Some(0));
    assert_eq!(sandbox.table("history.csv"), history(&experiment, &[]));
}

#[test]
fn a_checkpoint_is_checked_and_is_refused_where_it_does_not_fit() {
    let sandbox = Sandbox::new();
    sandbox.run(&[BEAM, OUTPUT].concat(), &[]).succeeds();
    assert!(resume(&sandbox, "check", &[]).succeeds().stdout.contains("checkpoint"));
    resume(&sandbox, "run", &["solid.beam.young=2e6"])
        .fails(2, &["checkpoint.bin", "different experiment", "young"]);
    resume(&sandbox, "run", &["time.steps=5"]).fails(2, &["does not pass"]);
    let rows = sandbox.read("out/history.csv");
    resume(sandbox.write("out/history.csv", format!("{rows}mine")), "run", &[])
        .fails(2, &["history.csv", "edited"]);
    assert!(sandbox.write("out/history.csv", rows).path("out/report.html").exists());
    let mut bytes = fs::read(sandbox.path("out/checkpoint.bin")).unwrap();
    bytes[900] ^= 1;
    resume(sandbox.write("out/checkpoint.bin", bytes), "run", &[]).fails(2, &["damaged"]);
    assert_eq!(sandbox.table("history.csv").rows.len(), 11);
}

#[test]
fn the_size_of_a_checkpoint_does_not_grow_with_the_steps() {
    let cube = "[solid.cube]\nbox = { size = [0.1, 0.1, 0.1], cells = [1, 1, 1] }\nelement = 'linear'\nyoung = 1e6\npoisson = 0.3\ndensity = 1000\nspin = [1, 2, 3]\n[output]\ncheckpoint = 5000\nframes = 'vtu'\nevery = 100\n";
    let fixed = "[time]\nintegrator = 'verlet'\ndt = 1e-5\n";
    let adaptive = "[time]\nintegrator = 'tr-bdf2'\nadaptive = { tolerance = 1e-6 }\n";
    for (time, ends, most) in [
        (fixed, ["time.steps=200", "time.steps=20000"], 3000),
        (adaptive, ["time.duration=0.02", "time.duration=2"], 14_000),
    ] {
        let [(few, early), (many, late)] = ends.map(|end| {
            let sandbox = Sandbox::new();
            sandbox.run(&[cube, time].concat(), &[end]).succeeds();
            (
                sandbox.summary()["steps"].as_u64().unwrap(),
                fs::metadata(sandbox.path("out/checkpoint.bin")).unwrap().len(),
            )
        });
        assert!(many > 10 * few, "{few} and {many} steps");
        // CBOR gives larger counts a few more bytes.
        assert!(late <= early + 64 && late <= most, "{early} and {late} bytes");
    }
}

#[test]
fn a_resumed_run_has_the_plots_the_frames_and_the_findings_of_an_unbroken_one() {
    let experiment = [BEAM, OUTPUT, "frames = 'vtu'\nevery = 4\n"].concat();
    let (whole, broken) = (Sandbox::new(), Sandbox::new());
    whole.run(&experiment, &["time.steps=24"]).succeeds();
    broken.run(&experiment, &[]).succeeds();
    resume(&broken, "run", &["time.steps=24"]).succeeds();
    for name in ["energy.svg", "probes.svg", "frames.pvd", "frames/frame-00003.vtu", "frames/frame-00006.vtu"]
    {
        assert!(whole.read(&format!("out/{name}")) == broken.read(&format!("out/{name}")), "{name}");
    }
    let mut findings = whole.summary()["findings"].as_array().unwrap().clone();
    findings.push("It went on from the checkpoint at step 10.".into());
    assert_eq!(broken.summary()["findings"].as_array(), Some(&findings));
}

#[test]
fn a_comparison_that_resumes_its_runs_has_the_same_ledger() {
    let sandbox = Sandbox::new();
    let study = "[study]\nkind = 'compare'\nintegrators = ['backward-euler', 'bdf2']\n";
    sandbox.run(&[BEAM, OUTPUT, study].concat(), &[]).succeeds();
    let plots = || ["out/ledger.svg", "out/momenta.svg"].map(|name| sandbox.read(name));
    let unbroken = plots();
    fs::remove_dir_all(sandbox.path("out/runs.store")).unwrap();
    resume(&sandbox, "run", &[]).succeeds();
    assert!(sandbox.read("out/bdf2/summary.json").contains("checkpoint at step 10"));
    assert!(plots() == unbroken);
}

#[test]
fn a_cache_of_another_build_or_layout_is_skipped_and_the_run_goes_on_within_the_tolerance() {
    let unbroken = history(BEAM, &["time.steps=24"]);
    for is_another_build in [false, true] {
        let sandbox = Sandbox::new();
        sandbox.run(&[BEAM, OUTPUT].concat(), &[]).succeeds();
        let earlier = sandbox.summary()["counts"]["newton_iterations"].as_u64();
        let mut checkpoint = contents(&sandbox);
        *field(&mut checkpoint, "cache") = "a layout that this build does not know".into();
        if is_another_build {
            *field(&mut checkpoint, "build") = "another".into();
        }
        write_checkpoint(&sandbox, 2, &checkpoint);
        resume(&sandbox, "run", &["time.steps=24"]).succeeds();
        assert_eq!(sandbox.summary()["resumed_from"], 10);
        assert!(sandbox.summary()["counts"]["newton_iterations"].as_u64() > earlier);
        let found = sandbox.table("history.csv");
        for column in ["tip.uy", "elastic", "kinetic"] {
            assert!(
                relative_difference(&found.numbers(column), &unbroken.numbers(column)) < 1e-4,
                "{column}"
            );
        }
    }
}

#[test]
fn a_checkpoint_is_read_only_under_the_folder_s_lock() {
    let sandbox = Sandbox::new();
    sandbox.run(&[BEAM, OUTPUT].concat(), &[]).succeeds();
    sandbox.write("out/checkpoint.bin", "something else");
    let list = fs::File::options().read(true).write(true).open(sandbox.path("out/.stiffstep-files")).unwrap();
    list.lock().unwrap();
    resume(&sandbox, "run", &[]).fails(2, &["another run is writing"]);
    list.unlock().unwrap();
    resume(&sandbox, "run", &[]).fails(2, &["not a checkpoint"]);
}

#[test]
fn a_checkpoint_numbers_the_nodes_as_the_mesh_does() {
    let sandbox = Sandbox::new();
    let finger = "[pin.finger]\nnodes = [40]\nmove = { offset = [0, 0, '0.125*t'] }\n";
    sandbox.run(&[BEAM, finger, OUTPUT].concat(), &[]).succeeds();
    let displacement: Vec<[f64; 3]> = {
        let values: Vec<f64> =
            field(&mut contents(&sandbox), "physical.state.displacement").deserialized().unwrap();
        values.as_chunks().0.to_vec()
    };
    assert!(relative_difference(&displacement[40], &[0.0, 0.0, 0.0125]) < 1e-12);
}

#[test]
fn a_later_format_or_a_state_of_another_size_is_refused_and_left_alone() {
    let sandbox = Sandbox::new();
    sandbox.run(&[BEAM, OUTPUT].concat(), &[]).succeeds();
    let mut checkpoint = contents(&sandbox);
    write_checkpoint(&sandbox, 3, &checkpoint);
    resume(&sandbox, "run", &[]).fails(2, &["checkpoint.bin", "format 3", "up to format 2"]);
    field(&mut checkpoint, "physical.state.displacement").as_array_mut().unwrap().truncate(30);
    write_checkpoint(&sandbox, 2, &checkpoint);
    resume(&sandbox, "run", &[]).fails(2, &["checkpoint.bin", "does not fit"]);
    assert!(sandbox.path("out/report.html").exists());
    assert_eq!(sandbox.table("history.csv").rows.len(), 11);
}

/// A release that orders the nodes in another way would list the corners of each stencil in another order.
#[test]
fn the_order_of_a_stencil_s_corners_does_not_matter() {
    let experiment = include_str!("../stored/format-1/checkpoints/barrier/experiment.toml");
    let sandbox = Sandbox::new();
    sandbox.run(experiment, &[]).succeeds();
    let mut checkpoint = contents(&sandbox);
    let mut kinds = Vec::new();
    for friction in field(&mut checkpoint, "physical.state.contacts.friction").as_array_mut().unwrap() {
        let kind: String = field(friction, "stencil.kind").deserialized().unwrap();
        for path in ["stencil.corners", "weights"] {
            let corners = field(friction, path).as_array_mut().unwrap();
            if kind == "Edges" { corners.reverse() } else { corners[1..].rotate_left(1) }
        }
        // Vectors point from the second primitive to the first.
        for path in ["weights", "normal", "offset", "anchor", "dual"].into_iter().filter(|_| kind == "Edges")
        {
            for value in field(friction, path).as_array_mut().into_iter().flatten() {
                *value = (-value.as_float().unwrap()).into();
            }
        }
        kinds.push(kind);
    }
    assert!(["Face", "Edges"].iter().all(|kind| kinds.contains(&kind.to_string())), "{kinds:?}");
    field(&mut checkpoint, "physical.state.contacts.friction").as_array_mut().unwrap().reverse();
    write_checkpoint(&sandbox, 2, &checkpoint);
    resume(&sandbox, "run", &["time.steps=16"]).succeeds();
    assert_eq!(sandbox.table("history.csv"), history(experiment, &["time.steps=16"]));
}
