//! Rods in motion: their inertia, their damping, what they conserve, their contact, and fits of their moduli.

use crate::harness::*;
use crate::rods::{BENDING, CLAMP, RADIUS, STRAIGHT, TIP, WEIGHT, WEIGHTLESS, steel};
use nalgebra::Vector3;
use std::f64::consts::PI;

const COIL: &str = "from = [0, 0, 0]\nto = [1, 0, 0]\ncurl = { radius = 0.1, turns = 2 }\nsegments = 20";
const SHORT: &str = "from = [0, 0, 0]\nto = [1, 0, 0]\nsegments = 10";

fn stepped(integrator: &str, dt: f64, steps: u32) -> String {
    format!("[time]\nintegrator = '{integrator}'\ndt = {dt}\nsteps = {steps}\n")
}

#[test]
fn a_stout_rod_has_the_tones_of_twist_and_of_stretch() {
    let modes = "[study]\nkind = 'modes'\ncount = 6\n";
    let omegas =
        table(&steel(STRAIGHT, &[CLAMP, modes]), &["rod.wire.radius=0.1"], "modes.csv").numbers("omega");
    for modulus in [2e11 / 2.6, 2e11_f64] {
        let exact = 0.5 * PI * (modulus / 7850.0).sqrt();
        assert!(omegas.iter().any(|omega| (omega / exact - 1.0).abs() < 1e-3), "{exact} in {omegas:?}");
    }
}

#[test]
fn damping_by_stiffness_makes_a_cantilever_creep() {
    // Far past critical damping, every mode relaxes in the time β.
    let experiment = steel(STRAIGHT, &[CLAMP, TIP, &stepped("tr-bdf2", 0.25, 20)]);
    let history = history(&experiment, &["rod.wire.rayleigh.stiffness=5", "gravity=[0,-0.0981,0]"]);
    assert_near(history.last("tip.uy"), -0.01 * WEIGHT / (8.0 * BENDING) * (1.0 - (-1f64).exp()), 2e-3);
}

#[test]
fn a_tumbling_coil_keeps_its_energy_as_its_frames_are_carried_along() {
    let settings = [WEIGHTLESS, "rod.wire.spin=[9,6,3]", "solver.tolerance=1e-8"];
    let history = history(&steel(COIL, &[&stepped("energy-momentum", 0.01, 100)]), &settings);
    let total = history.numbers("total");
    assert!(peak(&history.numbers("elastic")) > 1e-3 * total[0]);
    assert!(relative_difference(&total, &vec![total[0]; total.len()]) < 1e-7);
}

#[test]
fn a_rod_that_spins_about_itself_has_its_polar_inertia() {
    let history =
        history(&steel(SHORT, &[&stepped("newmark", 0.1, 5)]), &[WEIGHTLESS, "rod.wire.spin=[100,0,0]"]);
    assert_near(history.last("kinetic"), 0.5 * 7850.0 * 0.5 * PI * RADIUS.powi(4) * 1e4, 1e-9);
}

#[test]
fn a_whirled_tuft_resumes_to_the_bit() {
    let whirl = "move = { rotate = { axis = [0, 1, 1], angle = '4000*t^2' } }\n";
    let experiment = steel(COIL, &[CLAMP, whirl, TIP, &stepped("bdf2", 0.01, 1)]);
    assert_resumes(&experiment, &["rod.wire.tuft={count=30,radius=0.1}", "rod.wire.radius=0.01"], 14, 20);
}

#[test]
fn a_rod_slides_on_its_radius_as_friction_allows() {
    let floor = "[obstacle.floor]\nplane = { point = [0, -0.003, 0], normal = [0, 1, 0] }\nfriction = 0.3\n";
    let experiment = steel(SHORT, &[floor, TIP, &stepped("backward-euler", 0.01, 50)]);
    for (pull, acceleration) in [(2.0, 0.0), (5.0, 2.0)] {
        let history = history(&experiment, &[&format!("gravity=[{pull},-10,0]")]);
        assert_near(0.003 + history.last("tip.uy"), RADIUS, 0.04);
        let path = history.numbers("tip.ux");
        assert!(((path[50] - 2.0 * path[45] + path[40]) / 0.05f64.powi(2) - acceleration).abs() < 0.02);
    }
}

#[test]
fn crossed_rods_keep_their_radii_apart() {
    let upper = steel("from = [0.45, 0.01, -0.5]\nto = [0.45, 0.01, 0.5]\nsegments = 9", &[])
        .replace("wire", "upper");
    let pins =
        "[pin.bed]\nbody = 'wire'\n[pin.hinge]\nbody = 'upper'\ngroup = 'roots'\n[contact]\nfriction = 0.3\n";
    let probe = "[probe.tip]\nat = [0.45, 0.01, 0]\nbody = 'upper'\n";
    let experiment = steel(SHORT, &[&upper, pins, probe, &stepped("backward-euler", 0.02, 30)]);
    assert_near(0.01 + history(&experiment, &[]).last("tip.uy"), 2.0 * RADIUS, 0.05);
}

#[test]
fn a_fit_finds_the_moduli_of_a_coil() {
    let experiment =
        steel(COIL, &[CLAMP, "[probe.tip]\nat = [1, 0, 0]\nsnap = true\n", &stepped("bdf2", 0.01, 20)]);
    let known = ["rod.wire.rayleigh.stiffness=1e-3", "solver.tolerance=1e-8"];
    let sandbox = Sandbox::new();
    sandbox.run(&experiment, &known).succeeds();
    sandbox.write("target.csv", sandbox.read("out/history.csv"));
    let study = "study={kind='fit',parameters=['rod.wire.young','rod.wire.poisson'],target='target.csv'}";
    let settings = [&known[..], &["rod.wire.young=1.5e11", "rod.wire.poisson=0.2", study]].concat();
    sandbox.run(&experiment, &settings).succeeds();
    let found = sandbox.table("fit.csv").numbers("fitted");
    assert_near(found[0], 2e11, 1e-4);
    assert_near(found[1], 0.3, 1e-3);
    sandbox.with_settings(&["check", "case.toml"], &settings).succeeds();
}

/// Gauss's double integral over a polygon, in turns. Each two segments add the solid angle of the directions between them.
fn writhe(points: &[Vector3<f64>]) -> f64 {
    let solid_angle = |[a, b, c]: [Vector3<f64>; 3]| {
        2.0 * a.dot(&b.cross(&c)).atan2(1.0 + a.dot(&b) + b.dot(&c) + c.dot(&a))
    };
    let mut sum = 0.0;
    for (index, [p, q]) in points.array_windows().enumerate() {
        for [r, s] in points[index + 2..].array_windows() {
            let [a, b, c, d] = [r - p, r - q, s - q, s - p].map(|between| between.normalize());
            sum += solid_angle([a, b, c]) + solid_angle([a, c, d]);
        }
    }
    sum / (2.0 * PI)
}

/// Twist and writhe add up to the turns of the clamp (Călugăreanu), unless a turn is lost or the cord crosses itself.
#[test]
fn a_plectoneme_keeps_its_linking_number() {
    let sandbox = Sandbox::new();
    let settings = ["output={frames='vtu',every=300}"];
    sandbox.with_settings(&["demo", "plectoneme", "--out", "out"], &settings).succeeds();
    let places = frame_array(&sandbox, 1, "Points");
    let mut points: Vec<Vector3<f64>> = places.as_chunks::<3>().0.iter().map(|&place| place.into()).collect();
    // Long straight ends close the curve at infinity.
    points.insert(0, Vector3::x() * -1e3);
    points.push(Vector3::x() * 1e3);
    let torsion = 1e7 / 2.96 * 0.5 * PI * 0.003f64.powi(4);
    let twist = sandbox.table("history.csv").last("right.mx") * 0.6 / torsion / (2.0 * PI);
    println!("twist {twist:.3}, writhe {:.3}", writhe(&points));
    assert!(writhe(&points) > 3.0);
    assert_near(twist + writhe(&points), 6.0, 0.01);
}
