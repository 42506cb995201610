//! Runs that cannot be trusted say so: those that blow up, turn a `linear` solid, or would resume as another run.

use crate::harness::*;

#[test]
fn a_run_has_diverged_at_the_step_that_takes_it_past_a_hundred_times_its_energy() {
    // Each step multiplies the energy by 1 + (ω h)² = 2, and 2⁷ − 1 is the first gain past 100.
    let settings =
        ["network.spring.start.stretch=[1.001, 1, 1]", "time={ integrator = 'forward-euler', dt = 0.1 }"];
    let run = |steps: &str| Sandbox::new().run(SPRING, &[&settings[..], &[steps]].concat());
    run("time.steps=6").succeeds();
    run("time.steps=8").fails(1, &["diverged at step 7", "a hundred times"]);
}

#[test]
fn a_linear_solid_that_has_turned_too_far_says_so_even_if_it_turns_back() {
    let beam = edited(&edited(BEAM, "[5, 3, 3]", "[2, 1, 1]"), "young = 1e6", "young = 1e9");
    let warns = |material: &str, angle: u32, study: &str| {
        let turned = format!(
            "pin.wall.move=[{{ time = 0 }}, {{ time = 0.5, rotate = {{ axis = [0, 0, 1], angle = {angle} }} }}, {{ time = 1 }}]"
        );
        let output = Sandbox::new()
            .run(&beam, &[&format!("solid.beam.material={material}"), &turned, study])
            .succeeds();
        output.stderr.contains("solid.beam.material: it has turned by")
    };
    for study in ["time={ dt = 0.25, steps = 4 }", "study={ kind = 'static', steps = 4 }"] {
        assert!(
            warns("linear", 30, study) && !warns("linear", 5, study) && !warns("corotated", 30, study),
            "{study}"
        );
    }
}

#[test]
fn a_run_is_not_resumed_to_an_end_that_would_have_changed_its_steps() {
    let cases = [
        ("{ integrator = 'dftl-fade', dt = 0.05, duration = 0.2 }", "depends on when the run ends"),
        ("{ integrator = 'dftl-combined', dt = 0.05, duration = 0.2 }", "depends on when the run ends"),
        ("{ integrator = 'dftl', dt = 0.05, duration = 0.22 }", "does not pass"),
        ("{ integrator = 'dftl', dt = 0.05, duration = 0.201 }", "does not pass"),
        ("{ integrator = 'tr-bdf2', duration = 0.02, adaptive.tolerance = 0.01 }", "different experiment"),
    ];
    for (time, cause) in cases {
        let (sandbox, time) = (Sandbox::new(), format!("time={time}"));
        let settings = [&time, "output.checkpoint=2", "strand.thread.stiffness=1e3"];
        let resume = |more: &[&str]| {
            sandbox
                .with_settings(&["run", "case.toml", "--out", "out", "--resume"], &[&settings, more].concat())
        };
        sandbox.run(THREAD, &settings).succeeds();
        let rows = sandbox.read("out/history.csv");
        resume(&["time.duration=0.4"]).fails(2, &[cause]);
        resume(&[]).succeeds();
        assert_eq!(sandbox.read("out/history.csv"), rows);
    }
}
