//! The angles of shells and rods are unknowns that are no points. They go through every scheme, solver and study.

use crate::clamps::{ROD, STATIC, STRIP, WEIGHTLESS, last_vector};
use crate::harness::*;
use crate::library::simulation;
use std::f64::consts::PI;

/// It whirls the cantilever out of its plane, so that every frame is carried far.
const WHIRL: &str = "pin.root.move={ rotate = { axis = [1, 2, 2], angle = '900*t^2' } }";

#[test]
fn angles_have_no_weight_and_no_momentum() {
    for beam in [ROD, STRIP] {
        for integrator in ["verlet", "auto"] {
            let time = format!("time={{ integrator = '{integrator}', dt = 2e-5, steps = 10 }}");
            let history = history(&beam.free(), &["gravity=[3, -4, 5]", &time]);
            let momentum = [3.0, -4.0, 5.0].map(|gravity| gravity * beam.mass * 2e-4);
            assert!(relative_difference(&last_vector(&history, "p"), &momentum) < 1e-9);
            assert_near(history.last("kinetic"), 0.5 * beam.mass * 50.0 * 4e-8, 1e-9);
            assert!(history.last("elastic") < 1e-20);
        }
    }
}

#[test]
fn every_kind_of_scheme_finds_the_same_motion() {
    for beam in [ROD, STRIP] {
        let tip = |integrator: &str, dt: f64| {
            let time = format!("time={{ integrator = '{integrator}', dt = {dt}, duration = 0.3 }}");
            last_vector(&history(&beam.clamped(), &[WHIRL, &time]), "tip.u")
        };
        let exact = tip("verlet", 4e-5);
        for integrator in ["auto", "bdf2", "generalized-alpha", "radau5", "energy-momentum", "exponential"] {
            let found = tip(integrator, 0.003);
            assert!(relative_difference(&found, &exact) < 0.01, "{integrator}: {found:?} against {exact:?}");
        }
    }
}

#[test]
fn every_linear_solver_finds_the_same_equilibrium() {
    for beam in [ROD, STRIP] {
        let tip = |solver: &str| {
            let settings = [STATIC, "gravity=[0, -10, 5]", &format!("solver.linear={solver}")];
            last_vector(&history(&beam.with_moment([2.0, 0.0, 0.0]), &settings), "tip.u")
        };
        let exact = tip("auto");
        for solver in ["cholesky", "cg"] {
            assert!(relative_difference(&tip(solver), &exact) < 1e-6, "{solver}");
        }
    }
}

#[test]
fn a_free_body_has_six_rigid_modes_which_hold_all_its_mass() {
    for beam in [ROD, STRIP] {
        let modes = table(beam.body, &["study={ kind = 'modes', count = 7 }"], "modes.csv");
        let omegas = modes.numbers("omega");
        assert_eq!(omegas[..6], [0.0; 6]);
        assert_near(omegas[6], 22.373 * (beam.rigidity / beam.mass).sqrt(), 0.03);
        for column in ["mass_x", "mass_y", "mass_z"] {
            assert_near(modes.numbers(column)[..6].iter().sum(), 1.0, 1e-6);
        }
    }
}

#[test]
fn modes_leave_out_a_clamp_that_lets_go() {
    for beam in [ROD, STRIP] {
        let lowest = |experiment: &str, settings: &[&str]| {
            let settings = [settings, &["study={ kind = 'modes', count = 7 }"]].concat();
            table(experiment, &settings, "modes.csv").numbers("omega")
        };
        assert!(
            relative_difference(&lowest(&beam.clamped(), &["pin.root.until=1"]), &lowest(beam.body, &[]))
                < 1e-6
        );
    }
}

/// Between two clamps, the lowest tone vanishes at Euler's load 4π² EI / L², and its square falls almost linearly.
#[test]
fn a_load_along_a_clamped_beam_changes_its_tone() {
    let at_tip = "box = { min = [0.999, -1, -1], max = [2, 1, 1] }";
    for beam in [ROD, STRIP] {
        let square = |fraction: f64| {
            let force = -fraction * 4.0 * PI * PI * beam.rigidity;
            let settings = [
                WEIGHTLESS,
                "study={ kind = 'modes', count = 1 }",
                "time.start=static",
                &format!("pin.guide={{ {at_tip}, axes = 'yz', clamp = true }}"),
                &format!("load.push={{ {at_tip}, force = [{force}, 0, 0] }}"),
            ];
            table(&beam.clamped(), &settings, "modes.csv").last("omega").powi(2)
        };
        assert_near(square(0.5) / square(0.0), 0.51, 0.04);
    }
}

#[test]
fn a_run_resumes_with_its_frames_and_its_clamps() {
    for beam in [ROD, STRIP] {
        let settings = [WHIRL, "time.dt=0.02", "pin.root.until=0.36"];
        for broken_at in [16, 20] {
            assert_resumes(&beam.clamped(), &settings, broken_at, 22);
        }
    }
}

#[test]
fn a_simulation_has_its_points_first() {
    let both = format!("{}\n{}", STRIP.body.replace("shell.b", "shell.a"), ROD.clamped());
    let mut run = simulation(&both, &["time={ dt = 0.01, steps = 2 }", "gravity=[0, -10, 0]"]);
    let (points, rest) = (run.points(), run.rest());
    assert_eq!((points, rest.len()), (17 + 17 * 3, 3 * points));
    for (point, position) in rest[..3 * 17].chunks(3).enumerate() {
        assert_eq!(position, [point as f64 / 16.0, 0.0, 0.0]);
    }
    let forces = run.forces();
    assert_near(forces[..3 * points].iter().skip(1).step_by(3).sum(), -10.0 * (ROD.mass + STRIP.mass), 1e-9);
    assert!(forces.len() > 3 * points && peak(&forces[3 * points..]) < 1e-6);

    run.step().unwrap();
    let (displacement, velocity, forces) = (run.displacement(), run.velocity(), run.forces());
    run.set_state(&displacement, &velocity).unwrap();
    assert_eq!(run.forces(), forces);
    let error = run.set_state(&displacement[..3 * points], &velocity).unwrap_err().to_string();
    assert!(error.contains("for angles and clamps"), "{error}");
}

#[test]
fn the_order_of_a_scheme_shows_in_a_twist_and_in_a_whirl() {
    let twist = "pin.root.move={ rotate = { axis = [1, 0, 0], angle = '40*sin(30*t)^4' } }";
    for (motion, duration, dt) in [(twist, 0.05, 4e-4), (WHIRL, 0.3, 2e-3)] {
        let study = format!("study={{ kind = 'convergence', dt = [{dt}, {}] }}", 0.5 * dt);
        let time = format!("time={{ integrator = 'tr-bdf2', duration = {duration} }}");
        let errors =
            table(&ROD.clamped(), &[WEIGHTLESS, motion, &study, &time], "convergence.csv").numbers("error");
        assert!((errors[0] / errors[1]).log2() > 1.7, "{errors:?}");
    }
}

#[test]
fn the_methods_that_move_only_points_refuse_by_name() {
    for (beam, key) in [(ROD, "`rod.b`"), (STRIP, "`shell.b`")] {
        for method in ["pbd", "xpbd", "projective", "dftl", "vbd", "deepwarp"] {
            let time = format!("time={{ integrator = '{method}', dt = 0.01, steps = 1 }}");
            Sandbox::new().run(&beam.clamped(), &[&time]).fails(2, &[method, key]);
        }
    }
}

#[test]
fn an_ensemble_picks_a_method_that_can_step_them() {
    for beam in [ROD, STRIP] {
        let settings =
            ["study={ kind = 'ensemble', replicas = 2, perturb = 0.01 }", "time={ dt = 0.01, steps = 2 }"];
        assert_eq!(table(&beam.clamped(), &settings, "ensemble.csv").text("status"), ["completed"; 2]);
    }
}

#[test]
fn a_fine_wire_has_its_tone_and_no_warning() {
    let wire = "rod.b={ from = [0, 0, 0], to = [6, 8, 0], segments = 500, radius = 2e-4, young = 2e11, poisson = 0.3, density = 8000 }";
    let sandbox = Sandbox::new();
    let settings = [wire, "study={ kind = 'modes', count = 1 }"];
    let output = sandbox.run("pin.root = { group = 'roots', clamp = true }", &settings).succeeds();
    assert_eq!(output.stderr, "");
    assert_near(sandbox.table("modes.csv").last("omega"), 3.516015 * 1e-4 * 5000.0 / 100.0, 1e-4);
}

#[test]
fn only_solids_have_a_mesh_error() {
    for beam in [ROD, STRIP] {
        let output = Sandbox::new().run(&beam.clamped(), &[STATIC]).succeeds();
        assert!(
            output.stdout.contains("stress peaks") && !output.stdout.contains("Mesh error"),
            "{output:?}"
        );
    }
}

/// The cloth comes first, so each tear gives every block of the others a new number.
#[test]
fn a_tear_elsewhere_leaves_angles_clamps_and_moments_as_they_were() {
    let cloth = "cloth.c={ grid = { size = [0.3, 0.3], cells = [3, 3] }, translate = [0, 0, 0.5], density = 1, stiffness = 20, tear = 0.02 }";
    for beam in [ROD, STRIP] {
        let experiment = beam.with_moment([1.0, 0.0, 2.0]);
        let settings = ["time={ integrator = 'tr-bdf2', dt = 0.01, steps = 30 }", "solver.tolerance=1e-7"];
        let with_cloth = [&settings[..], &[cloth]].concat();
        let torn = assert_resumes(&experiment, &with_cloth, 27, 30).table("history.csv");
        assert!(torn.numbers("pieces")[27] > 2.0);
        let alone = last_vector(&history(&experiment, &settings), "tip.u");
        assert!(relative_difference(&last_vector(&torn, "tip.u"), &alone) < 1e-4);
    }
}
