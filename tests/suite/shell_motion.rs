//! Shells in motion: their integrators, their damping, their contact, their tears and their fits.

use crate::harness::*;
use crate::shells::{STRIP, TIP, WEIGHTLESS};

/// A free sheet of rubber, 0.2 × 0.1 m and 4 mm thick.
const MAT: &str = "
shell.mat = { grid = { size = [0.2, 0.1], cells = [4, 2] }, thickness = 4e-3, young = 1e6, poisson = 0.4, density = 1000 }
probe.tip.at = [0.2, 0, 0.1]
";
const CLAMP: &str = "pin.root={ box = { min = [0, -1, -1], max = [0, 1, 1] }, clamp = true }";
const FLOOR: &str = "obstacle.floor.plane={ point = [0, -0.003, 0], normal = [0, 1, 0] }";

#[test]
fn every_term_of_a_curved_and_clamped_shell_passes_the_check() {
    let mesh = project("tests/reference/icosahedron.obj");
    let text = format!(
        "time = {{ dt = 0.01, steps = 1 }}
         pin.cap = {{ box = {{ min = [-9, 1e-6, -9], max = [9, 9, 9] }}, clamp = true }}
         load.turn = {{ body = 'ball', moment = [1, 2, 3] }}
         [shell.ball]
         mesh = {mesh:?}
         thickness = 0.01
         young = 1e7
         poisson = 0.3
         density = 1000
         max_stretch = 0.01
         pressure = 10
         bulk = 1e3
         wind.velocity = [1, 2, 3]
         rayleigh = {{ mass = 1, stiffness = 0.01 }}"
    );
    let report = Sandbox::new()
        .write("case.toml", text)
        .stiffstep(&["check", "case.toml", "--json"])
        .succeeds()
        .json();
    for term in [
        "membrane",
        "bending",
        "max_stretch",
        "membrane_damping",
        "bending_damping",
        "bulk",
        "pressure",
        "wind",
    ] {
        let findings = report["terms"].as_array().unwrap().iter();
        let passed = findings.filter(|own| own["name"] == format!("ball.{term}") && own["passed"] == true);
        assert_eq!(passed.count(), 3, "{term}");
    }
}

#[test]
fn explicit_and_implicit_schemes_agree_on_a_large_swing() {
    let tip = |integrator: &str, steps: u32| {
        let time = format!("time={{ integrator = '{integrator}', duration = 0.2, dt = '0.2/{steps}' }}");
        history(MAT, &[CLAMP, &time, "shell.mat.rayleigh.stiffness=1e-5"]).last("tip.uy")
    };
    let exact = tip("rk4", 1000);
    assert!(exact < -0.15, "{exact}");
    for (integrator, steps) in [("verlet", 1000), ("tr-bdf2", 200), ("energy-momentum", 200), ("auto", 10)] {
        assert_near(tip(integrator, steps), exact, 0.005);
    }
}

#[test]
fn energy_momentum_keeps_both_as_a_shell_tumbles_and_flaps() {
    let time = "time={ integrator = 'energy-momentum', dt = 0.01, steps = 100 }";
    let start = ["shell.mat.spin=[9, 3, 12]", "shell.mat.velocity=[0, '20 * (x - 0.1)^2', 0]"];
    let run = history(MAT, &[WEIGHTLESS, time, "solver.tolerance=1e-9", start[0], start[1]]);
    let kept = |column: &str, tolerance: f64| {
        let values = run.numbers(column);
        values.iter().for_each(|&value| assert_near(value, values[0], tolerance));
    };
    kept("total", 1e-7);
    // The rotary inertia of the edges is t² / L² of the whole, and lacks its gyroscopic moment.
    kept("lz", 1e-3);
}

#[test]
fn rayleigh_damping_takes_a_tone_down_at_its_rate_and_spares_a_spin() {
    let load = format!(
        "load.end={{ {TIP}, force = [0, 0.01, 0], ramp = [{{ time = 0, factor = 1 }}, {{ time = 0, factor = 0 }}] }}"
    );
    let time = "time={ integrator = 'newmark', dt = 5e-4, steps = 300, start = 'static' }";
    let run = history(STRIP, &[WEIGHTLESS, &load, time, "shell.strip.rayleigh.stiffness=2e-4"]);
    let (times, tip) = (run.numbers("time"), run.numbers("tip.uy"));
    let crests: Vec<usize> = (1..300).filter(|&row| tip[row] > tip[row - 1].max(tip[row + 1])).collect();
    let (first, last) = (crests[0], crests[crests.len() - 1]);
    let omega = 1.8751_f64.powi(2) / 0.04 * (2e11 * 1e-6 / 12.0 / 7850.0_f64).sqrt();
    assert_near(
        (tip[first] / tip[last]).ln() / (times[last] - times[first]),
        0.5 * 2e-4 * omega * omega,
        0.03,
    );

    let time = "time={ integrator = 'rk4', dt = 2e-4, steps = 1000 }";
    let energies =
        history(MAT, &[WEIGHTLESS, time, "shell.mat.spin=[0, 0, 5]", "shell.mat.rayleigh.stiffness=1e-4"])
            .numbers("total");
    assert_near(energies[1000], energies[0], 1e-3);
}

#[test]
fn a_clamp_that_lets_go_leaves_the_energy_as_it_was() {
    let time = "time={ integrator = 'energy-momentum', dt = 0.002, steps = 80 }";
    let run = history(MAT, &[CLAMP, "pin.root.until=0.1", time, "solver.tolerance=1e-8"]);
    assert!(peak(&run.numbers("total")) < 1e-5 * run.last("kinetic"));
    assert_eq!(run.last("root.mz"), 0.0);
}

#[test]
fn it_rests_on_half_its_thickness_and_slides_by_coulombs_law() {
    for (method, integrator, dt) in [
        ("barrier", "tr-bdf2", 5e-3),
        ("penalty", "backward-euler", 1e-3),
        ("projection", "symplectic-euler", 2e-4),
    ] {
        let time = format!("time={{ integrator = '{integrator}', dt = {dt}, duration = 0.3 }}");
        let contact = format!("contact={{ method = '{method}', friction = 0.3 }}");
        let run = history(
            MAT,
            &[FLOOR, &time, &contact, "shell.mat.velocity=[2, 0, 0]", "shell.mat.rayleigh.stiffness=1e-4"],
        );
        // The barrier leaves a gap of 0.2% of the distance that it has slid.
        let gap = run.last("cy") + 0.001;
        assert!(
            (-1e-4..1e-3).contains(&gap) && (gap - run.last("min_gap").min(gap)) < 1e-4,
            "{method}: {gap}"
        );
        assert_near(run.last("px") / run.last("mass"), 2.0 - 0.3 * 9.81 * 0.3, 0.02);
    }
}

#[test]
fn a_pile_of_a_shell_a_cloth_and_a_solid_keeps_their_thicknesses_apart() {
    let others = "cloth.top = { grid = { size = [0.1, 0.06], cells = [2, 2] }, translate = [0.04, 0.005, 0.02], density = 1, stiffness = 1e3, thickness = 2e-3 }
        solid.base = { box = { size = [0.3, 0.02, 0.2], cells = [2, 1, 2] }, translate = [-0.05, -0.023, -0.05], element = 'linear', young = 1e8, poisson = 0.3, density = 1000 }
        pin.ground.box = { min = [-1, -1, -1], max = [1, -0.02, 1] }
        probe.upper = { at = [0.09, 0.005, 0.05], body = 'top' }
        contact.friction = 0.3
        time = { integrator = 'backward-euler', dt = 0.01, steps = 15 }";
    let run = history(&format!("{MAT}{others}"), &["probe.tip.body='mat'"]);
    // Each gap is within the barrier's distance, 0.1% of the cloth's diagonal.
    let (shell, cloth) = (run.last("tip.uy"), run.last("upper.uy"));
    for gap in [shell + 0.001, cloth - shell + 0.002] {
        assert!((0.0..1.2e-4).contains(&gap), "{gap}");
    }
}

const TORN: [&str; 5] = [
    CLAMP,
    "shell.mat.grid.cells=[8, 4]",
    "shell.mat.tear=0.1",
    "pin.end={ box = { min = [0.2, -1, -1], max = [0.2, 1, 1] }, clamp = true, move = { offset = ['0.3 * t', '0.1 * t', 0] } }",
    "time={ integrator = 'backward-euler', dt = 0.005, steps = 40 }",
];

#[test]
fn it_tears_in_two_and_the_pieces_let_go_of_one_another() {
    let sandbox = Sandbox::new();
    let output =
        sandbox.run(MAT, &[&TORN[..], &[WEIGHTLESS, "shell.mat.rayleigh.mass=300"]].concat()).succeeds();
    assert!(output.stdout.contains("It tore, and ends in 2 pieces"), "{}", output.stdout);
    let run = sandbox.table("history.csv");
    assert!(run.last("root.fx").abs() < 0.01 * peak(&run.numbers("root.fx")));
    assert_near(run.last("mass"), 0.08, 1e-12);
}

#[test]
fn a_torn_shell_resumes_with_the_same_bits() {
    assert_resumes(MAT, &TORN, 25, 40);
}

#[test]
fn any_thread_count_gives_the_same_bits() {
    let settings =
        [CLAMP, "shell.mat.grid.cells=[24, 40]", "time={ integrator = 'bdf2', dt = 0.01, steps = 3 }"];
    let [alone, together] = ["1", "3"].map(|threads| {
        let sandbox = Sandbox::new();
        sandbox
            .write("case.toml", MAT)
            .with_settings(&["run", "case.toml", "--out", "out", "--threads", threads], &settings)
            .succeeds();
        sandbox.table("history.csv")
    });
    assert_eq!(alone, together);
}

#[test]
fn a_fit_finds_the_modulus_and_the_thickness_from_a_large_swing() {
    let sandbox = Sandbox::new();
    let load = format!("load.end={{ {TIP}, force = [0, 0.1, 0] }}");
    let run =
        [CLAMP, &load, "time={ integrator = 'tr-bdf2', dt = 0.02, steps = 10 }", "solver.tolerance=1e-9"];
    sandbox.run(MAT, &run).succeeds();
    let truth = sandbox.table("history.csv");
    let rows =
        truth.text("time").into_iter().zip(truth.text("tip.uy")).map(|(time, y)| format!("{time},{y}\n"));
    sandbox.write("target.csv", format!("time,tip.uy\n{}", rows.collect::<String>()));
    let study = "study={ kind = 'fit', parameters = ['shell.mat.young', 'shell.mat.thickness'], target = 'target.csv' }";
    sandbox
        .run(MAT, &[&run[..], &[study, "shell.mat.young=2e6", "shell.mat.thickness=3e-3"]].concat())
        .succeeds();
    let found = sandbox.table("fit.csv").numbers("fitted");
    assert_near(found[0], 1e6, 1e-3);
    assert_near(found[1], 4e-3, 1e-3);
}

#[test]
fn the_explicit_limit_is_that_of_stretching_at_any_thickness() {
    let omega = |thickness: f64| {
        let sandbox = Sandbox::new();
        let vary = format!("study.vary.values=[{thickness}]");
        sandbox
            .with_settings(
                &["demo", "shell-stability", "--out", "out"],
                &[&vary, "study.integrators=['verlet']", "study.min_steps=200"],
            )
            .succeeds();
        let limits = sandbox.table("limits.csv");
        assert_near(limits.last("critical_dt"), limits.last("predicted_dt"), 0.1);
        limits.last("omega_max")
    };
    assert_near(omega(1e-4), omega(1e-2), 0.02);
}
