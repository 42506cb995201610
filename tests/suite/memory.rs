//! Work that is too large for its memory ends with status 2, and work that fits is not changed by a limit.
#![cfg(target_os = "linux")]

use crate::harness::*;
use std::process::Command;

/// Runs the command under `ulimit` with these `options`, whose size is in KiB.
fn limited(sandbox: &Sandbox, options: &str, arguments: &[&str]) -> Output {
    let mut shell = Command::new("sh");
    shell.args(["-c", &format!("ulimit {options} && exec \"$@\""), "sh", env!("CARGO_BIN_EXE_stiffstep")]);
    Output::of(shell.args(arguments).current_dir(sandbox.path("")))
}

/// Pads the file `name` with zeros, which take no room on disk.
fn lengthen(sandbox: &Sandbox, name: &str, mib: u64) {
    std::fs::File::options().write(true).open(sandbox.path(name)).unwrap().set_len(mib << 20).unwrap();
}

/// At 400 MiB.
fn run(sandbox: &Sandbox, option: &str, experiment: &str, settings: &[&str]) -> Output {
    let mut arguments = vec!["run", "case.toml", "--out", "out", "--threads", "2"];
    arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    limited(sandbox.write("case.toml", experiment), &format!("{option} 409600"), &arguments)
}

#[test]
fn a_scene_that_is_too_large_is_told_its_need_and_leaves_the_earlier_results() {
    let sandbox = Sandbox::new();
    sandbox.write("tet.mesh", TET).run(SHEET, &["time.steps=1"]).succeeds();
    let earlier = sandbox.read("out/history.csv");
    let of_file = edited(BEAM, BOX, "mesh = 'tet.mesh'");
    let cases = [
        (SHEET, "cloth.sheet.grid.cells=[3000, 3000]", "cloth.sheet.grid.cells"),
        (BEAM, "solid.beam.box.cells=[40, 40, 40]", "solid.beam.box.cells"),
        (BEAM, "solid.beam.refine=4", "solid.beam.refine"),
        (&of_file, "solid.beam.refine=7", "solid.beam.refine"),
        (THREAD, "strand.thread.tuft={count=1e6, radius=1}", "strand.thread.tuft.count"),
        (BEAM, "output.video={size=[3840, 2160]}", "output.video.size"),
    ];
    for (experiment, setting, key) in cases {
        for option in ["-v", "-d"] {
            let limit = format!("`ulimit {option}` allows 400 MiB");
            run(&sandbox, option, experiment, &[setting])
                .fails(2, &["case.toml", key, "needs at least", &limit]);
        }
    }
    assert_eq!(sandbox.read("out/history.csv"), earlier);
}

#[test]
fn a_study_is_refused_for_what_it_would_keep() {
    let sandbox = Sandbox::new();
    sandbox.write("path.csv", "time,tip.uy\n0,0\n1000,1\n");
    let cases: [(&[&str], &str); 5] = [
        (&["study={kind='ensemble', replicas=1e5, perturb=1}", "time.steps=100"], "study.replicas"),
        (&["study={kind='modes', count=200}", "cloth.sheet.grid.cells=[90, 90]"], "study.count"),
        (
            &[
                "study={kind='fit', parameters=['cloth.sheet.stiffness'], target='path.csv'}",
                "time.steps=1e5",
                "time.dt=0.01",
            ],
            "time.dt",
        ),
        (
            &[
                "study={kind='sweep', vary=[{key='gravity.0', values={from=1, to=2, count=1000}}, {key='gravity.2', values={from=1, to=2, count=100}}]}",
            ],
            "study.vary",
        ),
        (
            &[
                "study={kind='stability', dt=[0.1], vary={key='gravity.0', values={from=1, to=2, count=1000}}}",
                "cloth.sheet.grid.cells=[40, 40]",
            ],
            "study.vary",
        ),
    ];
    for (settings, key) in cases {
        run(&sandbox, "-v", SHEET, settings).fails(2, &[key, "the study needs at least"]);
        assert!(!sandbox.path("out").exists());
    }
}

#[test]
fn a_sweep_that_fits_has_the_table_that_it_has_without_a_limit() {
    // An explicit run has no factor, whose scratch space depends on the processor.
    let sweep = [
        "study={kind='sweep', vary={key='cloth.sheet.density', values=[1, 2, 3]}}",
        "time={integrator='verlet', dt=1e-3, steps=2}",
    ];
    let sandbox = Sandbox::new();
    run(&sandbox, "-v", SHEET, &sweep).succeeds();
    assert_eq!(
        sandbox.table("sweep.csv").without("seconds"),
        table(SHEET, &sweep, "sweep.csv").without("seconds")
    );
}

#[test]
fn pins_that_let_go_in_turn_leave_no_model_behind() {
    // Each model of this strand has 1.4 MB of nodes and masses, so one for each pin would not fit.
    let pins: String =
        (0..400).map(|node| format!("[pin.p{node}]\nnodes = [{node}]\nuntil = {node}e-14\n")).collect();
    let strand =
        "[strand.long]\nfrom = [0, 0, 0]\nto = [1, 0, 0]\nparticles = 12000\nmass = 1\nstiffness = 1\n";
    let time = "time={integrator='xpbd', dt=0.01, steps=1}";
    run(&Sandbox::new(), "-d", &[strand, &pins].concat(), &[time]).succeeds();
}

#[test]
fn the_allocator_reserves_no_room_that_a_large_block_needs() {
    // A first arena of a GiB would leave too little for this file, which is refused by its first line.
    let sandbox = Sandbox::new();
    sandbox.write("large.mesh", "version https://git-lfs\n");
    lengthen(&sandbox, "large.mesh", 300);
    limited(&sandbox, "-d 1310720", &["mesh", "large.mesh"]).fails(2, &["Git LFS pointer"]);
}

#[test]
fn threads_whose_stacks_do_not_fit_are_refused() {
    let sandbox = Sandbox::new();
    limited(sandbox.write("case.toml", BEAM), "-v 409600", &["run", "case.toml", "--threads", "64"])
        .fails(2, &["--threads", "64 threads needs at least 1.05 GiB"]);
}

#[test]
fn an_allocation_that_no_estimate_foresaw_ends_in_a_message() {
    // The file fits, but not beside its text, which is decoded from UTF-16.
    let sandbox = Sandbox::new();
    sandbox.write("wide.mesh", [0xFF, 0xFE]);
    lengthen(&sandbox, "wide.mesh", 180);
    let output = limited(&sandbox, "-d 409600", &["mesh", "wide.mesh", "--json"]);
    output.fails(2, &["wide.mesh: it ran out of memory", "`ulimit -d` allows 400 MiB"]);
    assert_eq!(output.json()["status"], "error");
}
