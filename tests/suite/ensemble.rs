//! The ensemble study.

use crate::harness::*;

const STUDY: [&str; 2] =
    ["time.integrator=projective", "study={ kind = 'ensemble', replicas = 11, perturb = 0.5 }"];

fn replicas(experiment: &str, settings: &[&str]) -> Table {
    table(experiment, &[&STUDY, settings].concat(), "ensemble.csv")
}

#[test]
fn unperturbed_replicas_are_the_plain_run() {
    let moving = "pin.rail.move={ offset = [0, 0, 'sin(5*t)'] }";
    let common =
        ["cloth.sheet.damping=0.1", "cloth.sheet.rayleigh.mass=1", "scheme.projective.substeps=2", moving];
    let alone = history(SHEET, &[&common[..], &STUDY[..1]].concat());
    let together = replicas(SHEET, &[&common[..], &["study.perturb=0"]].concat());
    for column in ["tip.uy", "tip.vz", "kinetic", "elastic", "potential", "residual", "max_strain"] {
        assert!(relative_difference(&together.numbers(column), &[alone.last(column); 11]) < 1e-9, "{column}");
    }
}

#[test]
fn replicas_in_lanes_share_one_factor_and_match_newton() {
    let sandbox = Sandbox::new();
    sandbox.run(SHEET, &[&STUDY[..], &["scheme.projective.iterations=3000"]].concat()).succeeds();
    assert_eq!(sandbox.summary()["counts"]["factorizations"], 1);
    let exact =
        replicas(SHEET, &["time.integrator=backward-euler", "solver.tolerance=1e-12"]).numbers("tip.uy");
    assert!(relative_difference(&sandbox.table("ensemble.csv").numbers("tip.uy"), &exact) < 1e-7);
    assert!(relative_difference(&exact, &[exact[0]; 11]) > 0.01);
}

#[test]
fn a_replica_depends_only_on_the_seed_and_its_number() {
    let (few, many) = (replicas(SHEET, &[]), replicas(SHEET, &["study.replicas=30"]));
    assert_eq!(few.rows, many.rows[..11]);
    assert_ne!(few.rows[0], replicas(SHEET, &["study.seed=1"]).rows[0]);
    let sandbox = Sandbox::new();
    sandbox
        .write("case.toml", SHEET)
        .with_settings(&["run", "case.toml", "--out", "out", "--threads", "1"], &STUDY)
        .succeeds();
    assert_eq!(sandbox.table("ensemble.csv"), few);
}

#[test]
fn velocities_are_spread_evenly_up_to_the_perturbation() {
    let free = "gravity = [0, 0, 0]
                network.bead = { points = [[0, 0, 0]], bonds = [], masses = 1, stiffness = 1 }
                probe.tip.at = [0, 0, 0]
                time = { dt = 0.01, steps = 1 }";
    let speeds = replicas(free, &["study.replicas=2000"]).numbers("tip.vy");
    assert!(peak(&speeds) <= 0.5 && speeds.iter().sum::<f64>().abs() < 0.02 * 2000.0);
    assert_near(speeds.iter().map(|speed| speed * speed).sum::<f64>() / 2000.0, 0.25 / 3.0, 0.06);
}
