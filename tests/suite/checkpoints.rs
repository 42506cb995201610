//! Runs that are stopped, and resumed with the bits of an unbroken one.

use crate::harness::*;
use std::fs;
use std::process::Stdio;
use std::time::Duration;

const OUTPUT: &str = "[output]\ncheckpoint = 7\n";

fn resume(sandbox: &Sandbox, command: &str, settings: &[&str]) -> Output {
    sandbox.with_settings(&[command, "case.toml", "--out", "out", "--resume"], settings)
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
    for name in ["history.csv", "frames.pvd", "frames/frame-00003.vtu", "video.mp4", "steps.svg"] {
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
