//! A study gives the warnings of its runs, once each, with the runs that gave them.

use crate::harness::*;

const UNCONVERGED: &str = "far from converged";

/// Far too stiff for the sweeps of `xpbd`.
fn stiff_sheet() -> String {
    let coarse = edited(SHEET, "cells = [6, 6]", "cells = [4, 4]");
    edited(&edited(&coarse, "backward-euler", "xpbd"), "stiffness = 200", "stiffness = 1e7")
}

/// The one warning that has this `phrase`, which the terminal, the summary and the report must all give once.
#[track_caller]
fn only_warning(sandbox: &Sandbox, output: &Output, phrase: &str) -> String {
    let listed: Vec<String> = serde_json::from_value(sandbox.summary()["warnings"].clone()).unwrap();
    let found: Vec<&String> = listed.iter().filter(|warning| warning.contains(phrase)).collect();
    assert!(found.len() == 1 && output.stderr.contains(found[0]), "{listed:?}");
    for text in [&output.stderr, &sandbox.read("out/report.html")] {
        assert_eq!(text.matches(phrase).count(), 1);
    }
    found[0].clone()
}

#[test]
fn every_study_gives_the_warning_that_a_run_gives_alone() {
    // The pin takes its node through the floor, whatever steps it.
    let scene = format!(
        "{SPRING}[obstacle.floor]\nplane = {{ point = [0, -0.01, 0], normal = [0, 1, 0] }}\n[time]\nintegrator = 'backward-euler'\ndt = 0.01\nsteps = 4\n"
    );
    let listed = "integrators=['backward-euler']";
    for (study, runs) in [
        (
            "kind='sweep',vary={key='network.spring.stiffness',values=[100,200]}",
            "(runs: network.spring.stiffness = 100; network.spring.stiffness = 200)",
        ),
        (
            "kind='sweep',of='static',vary={key='obstacle.floor.translate.1',values=[-1,0]}",
            "(run: obstacle.floor.translate.1 = 0)",
        ),
        ("kind='compare',integrators=['backward-euler','bdf2']", "(runs: backward-euler; bdf2)"),
        ("kind='stability',dt=[0.02,0.01],min_steps=4", "(run: backward-euler, dt = 0.01)"),
        ("kind='convergence',dt=[0.02]", "(runs: the reference; backward-euler, dt = 0.02)"),
        (&format!("kind='advise',error=0.5,{listed}"), "(runs: the reference; backward-euler)"),
        ("kind='solvers',solvers=['auto','cg']", "(runs: auto; cg)"),
        ("kind='ensemble',replicas=11,perturb=0.01", "(all 11 runs)"),
    ] {
        let sandbox = Sandbox::new();
        let settings = ["pin.base.move={offset=[0,'-t',0]}", &format!("study={{{study}}}")];
        let warning =
            only_warning(&sandbox, &sandbox.run(&scene, &settings).succeeds(), "pass through obstacle.floor");
        assert!(warning.ends_with(runs), "{study}: {warning}");
    }
}

#[test]
fn a_sweep_says_the_same_when_it_is_sharded_or_resumed() {
    let study = "study={kind='sweep',vary={key='cloth.sheet.stiffness',values=[1e7,200,2e7]}}";
    let (whole, parted) = (Sandbox::new(), Sandbox::new());
    let warning = only_warning(&whole, &whole.run(&stiff_sheet(), &[study]).succeeds(), UNCONVERGED);
    assert!(
        warning
            .ends_with("of the first run (runs: cloth.sheet.stiffness = 1e7; cloth.sheet.stiffness = 2e7)")
    );
    let alone = Sandbox::new().run(&stiff_sheet(), &[]).succeeds().stderr;
    assert!(warning.starts_with(alone.trim().trim_start_matches("warning: ")), "{alone}");

    parted.write("case.toml", stiff_sheet());
    let run = |option: &str| {
        parted.with_settings(&["run", "case.toml", "--out", "out", option], &[study]).succeeds()
    };
    run("--shard=0/2");
    run("--shard=1/2");
    assert_eq!(only_warning(&parted, &run("--resume"), UNCONVERGED), warning);
}

#[test]
fn the_warning_of_a_scene_or_a_method_names_the_variants_that_have_it() {
    let sandbox = Sandbox::new();
    let study = "study={kind='sweep',vary={key='probe.tip.at.0',values=[1,50,60]}}";
    let output = sandbox
        .run(SPRING, &["time={dt=0.01,steps=1}", "probe.tip={at=[70,0,0],snap=true}", study])
        .succeeds();
    let warning = only_warning(&sandbox, &output, "the nearest node");
    assert!(
        warning.contains("49 m away")
            && warning.ends_with("(runs: probe.tip.at.0 = 50; probe.tip.at.0 = 60)")
    );

    let output =
        sandbox.run(SPRING, &["time={dt=0.01,steps=1}", "study={kind='compare',integrators=['xpbd','pbd']}"]);
    assert!(only_warning(&sandbox, &output.succeeds(), "only score the residual").ends_with("(run: pbd)"));
}

#[test]
fn steps_that_are_meant_to_pass_a_limit_make_no_noise() {
    let ringing = edited(SPRING, "[probe.tip]\nat = [1, 0, 0]\n", "[time]\nduration = 1\n");
    for study in [
        "study={kind='stability',integrators=['verlet','forward-euler'],dt=[0.01,0.199,0.3],min_steps=20}",
        "study={kind='convergence',integrators=['verlet'],dt=[0.01,0.25]}",
    ] {
        assert_eq!(
            Sandbox::new().run(&ringing, &["network.spring.velocity=[0.01,0,0]", study]).succeeds().stderr,
            ""
        );
    }
}

#[test]
fn a_fit_gives_the_warnings_of_its_best_run() {
    let sandbox = Sandbox::new();
    sandbox.write("target.csv", "time tip.uy\n10 -0.5\n20 -0.5\n");
    let settings = [
        "solid.beam.material=stvk",
        "solid.beam.young=3e3",
        "time={integrator='backward-euler',dt=10}",
        "study={kind='fit',parameters=['solid.beam.young'],target='target.csv',iterations=0}",
    ];
    let warning = only_warning(&sandbox, &sandbox.run(BEAM, &settings).succeeds(), "inside out");
    assert!(warning.ends_with("(run: the fitted values)"));
}
