//! Gradients through whole runs, and the fit study.

use crate::harness::*;
use proptest::prelude::*;

pub const FIT: &str = "\n[study]\nkind = \"fit\"\ntarget = \"target.csv\"\n";
pub const YOUNG: &str = "study.parameters=['solid.beam.young']";

/// Its `target.csv` holds these `columns` of a run with the settings `truth`.
pub fn measured(experiment: &str, truth: &[&str], columns: &[&str]) -> Sandbox {
    let (history, sandbox) = (history(experiment, truth), Sandbox::new());
    let cells: Vec<_> = ["time"].iter().chain(columns).map(|column| history.text(column)).collect();
    let row = |row: usize| cells.iter().map(|column| column[row]).collect::<Vec<_>>().join(",") + "\n";
    let rows: String = (0..history.rows.len()).map(row).collect();
    sandbox.write("target.csv", format!("time,{}\n{rows}", columns.join(",")));
    sandbox
}

fn fitted(sandbox: &Sandbox, experiment: &str, settings: &[&str]) -> Vec<f64> {
    let output = sandbox.run(&format!("{experiment}{FIT}"), settings).succeeds();
    // These targets are runs of backward Euler, so the values that match them are those of one step alone.
    let warnings = output.warnings_besides_the_mesh();
    assert!(warnings.lines().all(|line| line.contains("values depend on the step")), "{warnings}");
    sandbox.table("fit.csv").numbers("fitted")
}

/// Each of `keys` must have both its derivatives checked, and pass.
#[track_caller]
pub fn assert_gradients_pass(experiment: &str, settings: &[&str], keys: &[&str]) {
    let (sandbox, parameters) = (Sandbox::new(), format!("study.parameters={keys:?}"));
    sandbox.write(
        "target.csv",
        "time,tip.ux,tip.uy,tip.vz\n0.013,0.01,0,0.1\n0.03,0,-0.01,0\n0.057,0.02,-0.03,-0.2\n",
    );
    sandbox.write("case.toml", format!("{experiment}{FIT}"));
    let report = sandbox
        .with_settings(&["check", "case.toml", "--json"], &[settings, &[&parameters]].concat())
        .succeeds()
        .json();
    for (key, derivative) in keys.iter().flat_map(|key| [(key, "gradient"), (key, "path-jacobian")]) {
        let mut terms = report["terms"].as_array().unwrap().iter();
        let error =
            terms.find(|term| term["name"] == *key && term["derivative"] == derivative).unwrap()["error"]
                .as_f64()
                .unwrap();
        assert!(error > 0.0 && error < 1e-6, "{key}: {error}");
    }
}

#[test]
fn gradients_of_solids_match_differences_of_runs() {
    let region = "solid.beam.region.end={ box = { min = [0.3, -1, -1], max = [1, 1, 1] }, young = 3e5, density = 800 }";
    let damped = [
        "solid.beam.viscosity={ phi = 300, psi = 500 }",
        "solid.beam.rayleigh={ mass = 2, stiffness = 1e-3 }",
        "solid.beam.spin=[3, 2, 4]",
        region,
    ];
    let keys =
        ["young", "poisson", "region.end.young", "region.end.density", "viscosity.psi", "rayleigh.mass"]
            .map(|key| format!("solid.beam.{key}"));
    assert_gradients_pass(BEAM, &damped, &keys.each_ref().map(String::as_str));
    for material in ["linear", "stvk", "corotated", "stable-neo-hookean"] {
        assert_gradients_pass(BEAM, &[&format!("solid.beam.material={material}")], &["solid.beam.poisson"]);
    }
}

#[test]
fn gradients_pass_through_loads_pins_and_starts() {
    let loads = [
        "load.end={ box = { min = [0.6, -1, -1], max = [1, 1, 1] }, force = [0, -300, 50], ramp = 'sin(30*t)' }",
        "load.wind={ box = { min = [0, 0.2, -1], max = [1, 1, 1] }, pressure = 2e3 }",
    ];
    assert_gradients_pass(
        BEAM,
        &loads,
        &["load.end.force.1", "load.wind.pressure", "gravity.0", "solid.beam.velocity.2"],
    );
    let released = [
        "time.start=static",
        "pin.prop={ nodes = [95], until = 0.025 }",
        "pin.wall.move={ offset = [0, '0.1*t', 0] }",
    ];
    assert_gradients_pass(BEAM, &released, &["solid.beam.young", "gravity.1"]);
    let formulas = [
        "parameters={ w = 2, e = 3 }",
        "solid.beam.velocity=[0, 'w*x^2', 0]",
        "solid.beam.young='1e5*e^2'",
        "solid.beam.start={ stretch = [1.05, 1, 1] }",
    ];
    assert_gradients_pass(
        &edited(BEAM, WALL, ""),
        &formulas,
        &["parameters.w", "parameters.e", "solid.beam.start.stretch.0"],
    );
}

#[test]
fn gradients_of_cloth_and_of_projective_steps_match_differences_of_runs() {
    let cloth = [
        "cloth.sheet.bending=1e-3",
        "cloth.sheet.rayleigh.stiffness=1e-3",
        "cloth.sheet.wind={ velocity = [1, 2, 3] }",
    ];
    let keys = ["stiffness", "bending", "rayleigh.stiffness", "wind.velocity.1", "density"]
        .map(|key| format!("cloth.sheet.{key}"));
    for integrator in ["time.integrator=backward-euler", "time.integrator=projective"] {
        assert_gradients_pass(
            SHEET,
            &[&cloth[..], &[integrator]].concat(),
            &keys.each_ref().map(String::as_str),
        );
    }
    assert_gradients_pass(
        BEAM,
        &["solid.beam.material=arap", "time.integrator=projective"],
        &["solid.beam.young"],
    );
}

#[test]
fn the_gradient_of_one_step_of_a_spring_is_its_closed_form() {
    let sandbox = Sandbox::new();
    sandbox.write("target.csv", "time,tip.ux\n0.1,0.2\n");
    let settings = [
        "time={ integrator = 'backward-euler', dt = 0.1 }",
        "network.spring.velocity=[3, 0, 0]",
        "study.parameters=['network.spring.stiffness']",
        "study.iterations=0",
    ];
    assert_eq!(fitted(&sandbox, SPRING, &settings), [200.0]);
    // u = h v / (1 + h² k / m) = 0.15, and the loss is (u / 0.2 − 1)².
    let slope = -0.15 * 0.005 / 2.0;
    assert_near(sandbox.table("fit.csv").last("gradient"), 2.0 * (0.75 - 1.0) / 0.2 * slope, 1e-8);
}

proptest! {
    #![proptest_config(seeded(4))]
    #[test]
    fn both_methods_recover_stiffness_and_damping(decades in -0.7..0.7, drag in 1.0..10.0) {
        let truth = [1e6 * 10_f64.powf(decades), drag];
        let settings = [format!("solid.beam.young={}", truth[0]), format!("solid.beam.rayleigh.mass={drag}")];
        let sandbox = measured(BEAM, &[&settings[0], &settings[1], "solver.tolerance=1e-9"], &["tip.uy", "tip.vx"]);
        for method in ["study.method=gauss-newton", "study.method=l-bfgs"] {
            let found = fitted(&sandbox, BEAM, &["solid.beam.rayleigh.mass=3", "study.parameters=['solid.beam.young', 'solid.beam.rayleigh.mass']", method]);
            found.iter().zip(truth).for_each(|(&found, truth)| assert_near(found, truth, 1e-4));
        }
    }
}

#[test]
fn a_wrong_frequency_is_escaped_by_fitting_a_part_at_a_time() {
    let spring = format!("{SPRING}[time]\nintegrator = 'backward-euler'\ndt = 0.002\nsteps = 2000\n");
    let sandbox = measured(
        &spring,
        &["network.spring.velocity=[1, 0, 0]", "network.spring.stiffness=900"],
        &["tip.ux"],
    );
    let found = fitted(
        &sandbox,
        &spring,
        &["network.spring.velocity=[1, 0, 0]", "study.parameters=['network.spring.stiffness']"],
    );
    assert_near(found[0], 900.0, 1e-5);
    assert!(sandbox.table("evaluations.csv").numbers("rows").contains(&125.0));
}

#[test]
fn the_bundled_fits_recover_their_truths_within_their_errors() {
    let truss = [2e4, 2e4, 2e4, 2e4, 2e4, 2e4, 6e3, 2e4];
    for (name, truths, most) in [("fit-beam", &[2e6, 5e5, 1.5][..], 0.05), ("fit-truss", &truss, 0.1)] {
        let sandbox = Sandbox::new();
        sandbox.stiffstep(&["demo", name, "--out", "out"]).succeeds();
        let fit = sandbox.table("fit.csv");
        assert_eq!(fit.rows.len(), truths.len());
        for ((found, error), truth) in fit.numbers("fitted").iter().zip(fit.numbers("std_error")).zip(truths)
        {
            assert!((found - truth).abs() < 3.0 * error && error < most * truth, "{name}: {found} ± {error}");
        }
    }
}

#[test]
fn a_target_may_fall_between_steps_and_come_from_a_spreadsheet() {
    let (history, sandbox) = (history(BEAM, &["solid.beam.young=4e5"]), Sandbox::new());
    let sags = history.numbers("tip.uy");
    let row = |step: usize| {
        format!("{};{};seen\r\n", 1e3 * (0.7 * sags[step] + 0.3 * sags[step + 1]), 10 * step + 3)
            .replace('.', ",")
    };
    sandbox.write(
        "target.csv",
        format!(
            "\u{feff}Run 4;;\r\n\"TIP.UY (mm)\";Time [ms];note\r\n{}-9,5;150;late\r\n",
            (0..10).map(row).collect::<String>()
        ),
    );
    let output = sandbox.run(&format!("{BEAM}{FIT}"), &[YOUNG]).succeeds();
    assert!(
        output.stderr.contains("are not used: note")
            && output.stderr.contains("1 of its 11 rows are outside the run")
    );
    assert_near(sandbox.table("fit.csv").last("fitted"), 4e5, 1e-4);
    sandbox.stiffstep(&["run", "out/fitted.toml", "--out", "out/again"]).succeeds();
    assert!(relative_difference(&sandbox.table("again/history.csv").numbers("tip.uy"), &sags) < 1e-4);
}

#[test]
fn what_the_data_cannot_tell_is_warned_of() {
    let sandbox = measured(BEAM, &["solid.beam.young=5e5"], &["tip.uy"]);
    let warnings = |settings: &[&str]| sandbox.run(&format!("{BEAM}{FIT}"), settings).succeeds().stderr;
    assert!(
        warnings(&["study.parameters=['solid.beam.young', 'solid.beam.density']"])
            .contains("cannot tell solid.beam.young and solid.beam.density apart")
    );
    let fit = sandbox.table("fit.csv").numbers("fitted");
    assert_near(fit[0] / fit[1], 500.0, 1e-4);
    let apart = [
        "network.far={ points = [[5, 0, 0], [6, 0, 0]], masses = 1, bonds = [[0, 1]], stiffness = 9 }",
        "study.parameters=['solid.beam.young', 'network.far.stiffness']",
    ];
    assert!(warnings(&apart).contains("the data say nothing of network.far.stiffness"));
    assert!(
        warnings(&[YOUNG, "gravity=[0, 9.81, 0]"]).contains("check the target's units, signs and columns")
    );
    assert!(
        warnings(&[YOUNG, "solid.beam.rayleigh.mass=10"])
            .contains("misses it by more than noise, so std_error")
    );
    sandbox
        .run(&format!("{BEAM}{FIT}"), &[YOUNG, "study.iterations=1"])
        .fails(1, &["did not converge within study.iterations"]);
    assert_eq!(sandbox.summary()["status"], "not-converged");
}

#[test]
fn a_fit_gives_the_same_bits_on_any_thread_count() {
    let sandbox = measured(BEAM, &["solid.beam.young=5e5"], &["tip.uy"]);
    sandbox.write("case.toml", format!("{BEAM}{FIT}"));
    let [one, two] = ["1", "2"].map(|threads| {
        let settings = [YOUNG, "study.method=l-bfgs", "solid.beam.box.cells=[15, 6, 6]"];
        sandbox
            .with_settings(&["run", "case.toml", "--out", "out", "--threads", threads], &settings)
            .succeeds();
        sandbox.read("out/fit.csv")
    });
    assert_eq!(one, two);
}

#[test]
fn what_has_no_gradient_is_refused_by_name() {
    let sandbox = measured(BEAM, &[], &["tip.uy"]);
    let cases: &[(&[&str], &str)] = &[
        (
            &["obstacle.floor.plane={ point = [0, -1, 0], normal = [0, 1, 0] }"],
            "obstacle.floor: contact has no gradient yet",
        ),
        (
            &["solid.beam.plasticity={ model = 'von-mises', yield_stress = 1e4 }"],
            "solid.beam.plasticity: plasticity has no gradient",
        ),
        (&["solid.beam.fracture.stress=1e6"], "solid.beam.fracture: fracture has no gradient"),
        (&["solid.beam.material=warped"], "`warped`"),
        (&["time.integrator=verlet"], "verlet has no gradient yet"),
        (&["study.parameters=['solid.beam.box.size.1']"], "it changes the rest shape"),
        (
            &[
                "parameters.f=3",
                "load.push={ acceleration = [1, 0, 0], ramp = 'f*t' }",
                "study.parameters=['parameters.f']",
            ],
            "it changes a ramp",
        ),
        (
            &[
                "parameters.f=3",
                "pin.wall.move={ offset = ['f*t', 0, 0] }",
                "study.parameters=['parameters.f']",
            ],
            "it changes a pin",
        ),
        (&["study.parameters=['solid.beam.yung']"], "`young`"),
        (&["study.parameters=['solid.beam.rayleigh.mass']"], "a first guess above zero"),
        (&["study.parameters=['solid.beam.material']"], "is not a number"),
        (&["study.parameters=['time.dt']"], "`time.dt` has no gradient"),
        (&["study.parameters=['gravity', 'gravity.1']"], "listed twice"),
        (&["study.parameters=[]"], "the list is empty"),
        (&["study.method=random-search"], "gauss-newton and l-bfgs"),
    ];
    for (settings, phrase) in cases {
        sandbox
            .run(&format!("{BEAM}{FIT}"), &[&[YOUNG], *settings].concat())
            .fails(2, &["case.toml", phrase]);
    }
    let targets = [
        ("time,top.uy\n0.1,1\n", "no column of a probe"),
        ("0.1,1\n", "needs a header"),
        ("time,tip.uy (in)\n0.1,1\n", "is in `in`"),
        ("time,tip.uy\n0.1,0\n", "all zero"),
        ("time,tip.uy\n7,1\n", "none of its times"),
        ("time,tip.uy\n0.1,1\n0.2,x\n", "line 3"),
    ];
    for (text, phrase) in targets {
        sandbox.write("target.csv", text).run(&format!("{BEAM}{FIT}"), &[YOUNG]).fails(2, &[phrase]);
    }
    assert!(!sandbox.path("out").exists());
}
