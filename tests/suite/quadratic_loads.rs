//! Loads on the six-node faces of quadratic solids, flat and curved, and the reactions that they cause.

use crate::harness::*;
use std::f64::consts::{FRAC_PI_2, PI};

/// 24 kg, and free.
const BAR: &str = r#"gravity = [0, 0, 0]

[solid.bar]
box = { size = [0.6, 0.2, 0.2], cells = [3, 2, 1] }
element = "quadratic"
material = "linear"
young = 1e11
poisson = 0.3
density = 1000

[probe.tip]
at = [0.6, 0.2, 0.2]
"#;

/// A quarter of a tube along z, with radii of 1 and 2 m and a length of 0.5 m.
const TUBE: &str = r#"gravity = [0, 0, 0]

[solid.tube]
mesh = "tube.inp"
element = "quadratic"
young = 1e6
poisson = 0.3
density = 1000

[probe.tip]
at = [1, 0, 0]
"#;

/// Planes of symmetry, and plane strain.
const ROLLERS: &str = r#"
[pin.x]
box = { min = [-9, -9, -9], max = [1e-9, 9, 9] }
axes = "x"

[pin.y]
box = { min = [-9, -9, -9], max = [9, 1e-9, 9] }
axes = "y"

[pin.z]
body = "tube"
axes = "z"
"#;

const STATIC: &str = "[study]\nkind = 'static'\n";
const STEPS: &str = "[time]\nintegrator = 'backward-euler'\ndt = 0.01\nsteps = 5\n";
const MASSES: [&str; 2] = ["solid.bar.mass=lumped", "solid.bar.mass=consistent"];

/// The mesh of [`TUBE`], in curved elements, with so many cells through its wall and around it. Its bore is the set `bore`.
fn tube_mesh(through: usize, around: usize) -> String {
    let counts = [2 * through + 1, 2 * around + 1, 3];
    let number = |[i, j, k]: [usize; 3]| 1 + i + counts[0] * (j + counts[1] * k);
    let (mut nodes, mut bore, mut elements) = (String::new(), String::new(), Vec::new());
    for index in 0..counts.iter().product() {
        let place @ [i, j, k] =
            [index % counts[0], index / counts[0] % counts[1], index / counts[0] / counts[1]];
        let radius = 1.0 + i as f64 / (2 * through) as f64;
        let (sine, cosine) = (FRAC_PI_2 * j as f64 / (2 * around) as f64).sin_cos();
        nodes += &format!(
            "{}, {:?}, {:?}, {:?}\n",
            number(place),
            radius * cosine,
            radius * sine,
            0.25 * k as f64
        );
        if i == 0 {
            bore += &format!("{}\n", number(place));
        }
        if (0..3).any(|axis| place[axis] % 2 == 1 || place[axis] + 1 == counts[axis]) {
            continue;
        }
        for axes in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let mut corners = [place; 4];
            for (step, axis) in axes.into_iter().enumerate() {
                corners[step + 1] = corners[step];
                corners[step + 1][axis] += 2;
            }
            let ends = [[0, 0], [1, 1], [2, 2], [3, 3], [0, 1], [1, 2], [0, 2], [0, 3], [1, 3], [2, 3]];
            let own =
                ends.map(|[a, b]| number([0, 1, 2].map(|axis| (corners[a][axis] + corners[b][axis]) / 2)));
            elements.push(format!(
                "{}, {}\n",
                elements.len() + 1,
                own.map(|node| node.to_string()).join(", ")
            ));
        }
    }
    format!("*NODE\n{nodes}*ELEMENT, TYPE=C3D10\n{}*NSET, NSET=bore\n{bore}", elements.concat())
}

fn tube(through: usize, around: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tube.inp", tube_mesh(through, around));
    sandbox
}

fn run_in(sandbox: &Sandbox, tables: &[&str], settings: &[&str]) -> Table {
    sandbox.run(&tables.concat(), settings).succeeds();
    sandbox.table("history.csv")
}

#[test]
fn a_force_a_traction_and_a_pressure_give_a_uniform_stress() {
    let rollers = ["x", "y", "z"].map(|axis| {
        let max = ["x", "y", "z"].map(|other| if other == axis { 0 } else { 1 });
        format!("[pin.{axis}]\nbox = {{ min = [0, 0, 0], max = {max:?} }}\naxes = '{axis}'\n")
    });
    let loads = r#"[load]
pull = { box = { min = [0.6, 0, 0], max = [1, 1, 1] }, traction = [2000, 0, 0] }
press = { box = { min = [0, 0.2, 0], max = [1, 1, 1] }, pressure = 500 }
lift = { box = { min = [0, 0, 0.2], max = [1, 1, 1] }, force = [0, 0, 120] }
"#;
    let rows = history(&[BAR, &rollers.concat(), loads, STATIC].concat(), &[]);
    for (axis, stress, length) in [("x", 2000.0, 0.6), ("y", -500.0, 0.2), ("z", 1000.0, 0.2)] {
        assert_near(rows.last(&format!("tip.u{axis}")), (1.3 * stress - 0.3 * 2500.0) / 1e11 * length, 1e-6);
        assert_near(rows.last(&format!("{axis}.f{axis}")), -stress * 0.024 / length, 1e-6);
    }
}

#[test]
fn a_thick_tube_under_pressure_swells_as_lame_says() {
    // u = (1 + ν) p a² ((1 − 2ν) r + b² / r) / E (b² − a²), at r = a.
    let exact = 1.3 * (0.4 + 4.0) / 3.0 / 1e6;
    let [coarse, fine] = [1, 2].map(|fineness| {
        let load = "[load.p]\ngroup = 'bore'\npressure = 1\n";
        let rows = run_in(&tube(2 * fineness, 4 * fineness), &[TUBE, ROLLERS, load, STATIC], &[]);
        assert_near(rows.last("y.fy"), -0.5, 1e-5);
        rows
    });
    assert_near(fine.last("tip.ux"), exact, 2e-3);
    // The energy is ½ p u times the bore's area, and its error is of order 4.
    let [coarse, fine] = [coarse, fine].map(|rows| (rows.last("elastic") / (exact * PI / 8.0) - 1.0).abs());
    assert!(fine < 1e-4 && coarse > 12.0 * fine, "{coarse} {fine}");
}

#[test]
fn a_traction_acts_on_the_curved_area() {
    let rows = run_in(&tube(1, 3), &[TUBE, "[load.t]\ngroup = 'bore'\ntraction = [0, 0, 100]\n", STEPS], &[]);
    // The chords would be 1.1% short.
    assert_near(rows.last("pz"), 0.05 * 100.0 * PI / 4.0, 2e-4);
}

#[test]
fn a_pin_on_curved_faces_has_the_centroid_of_their_curved_area() {
    let sandbox = tube(1, 3);
    run_in(&sandbox, &[TUBE, "[pin.bore]\ngroup = 'bore'\n", STEPS], &["time.steps=1"]);
    assert_near(sandbox.summary()["pins"][0]["center"][0].as_f64().unwrap(), 2.0 / PI, 2e-4);
}

#[test]
fn pressure_on_a_closed_curved_surface_has_no_resultant_and_works_on_its_volume() {
    let settings = ["time.integrator=verlet", "time.dt=5e-4", "time.steps=100"];
    let rows = run_in(&tube(1, 3), &[TUBE, "[load.p]\npressure = 3e4\n", STEPS], &settings);
    for column in ["px", "py", "pz", "lx", "ly", "lz"] {
        assert!(peak(&rows.numbers(column)) < 1e-9, "{column}");
    }
    let shrinkage = rows.numbers("volume")[0] - rows.last("volume");
    assert!(shrinkage > 0.01);
    assert_near(rows.last("work"), 3e4 * shrinkage, 1e-3);
    assert_near(rows.last("kinetic") + rows.last("elastic"), rows.last("work"), 1e-2);
}

#[test]
fn pressure_on_an_open_curved_surface_passes_the_check_and_has_a_gradient() {
    let sandbox = tube(1, 2);
    let fit = "[study]\nkind = 'fit'\ntarget = 'target.csv'\nparameters = ['load.p.pressure', 'solid.tube.young']\n";
    sandbox.write(
        "case.toml",
        [TUBE, ROLLERS, "[load.p]\ngroup = 'bore'\npressure = 5e4\n", STEPS, fit].concat(),
    );
    sandbox.write("target.csv", "time,tip.ux\n0.02,0.01\n0.05,0.02\n");
    let report = sandbox.stiffstep(&["check", "case.toml", "--json"]).succeeds().json();
    for (name, derivative) in [("p", "force"), ("p", "position-jacobian"), ("load.p.pressure", "gradient")] {
        let mut terms = report["terms"].as_array().unwrap().iter();
        assert_eq!(
            terms.find(|term| term["name"] == name && term["derivative"] == derivative).unwrap()["passed"],
            true
        );
    }
}

#[test]
fn a_face_that_bulges_out_of_a_box_is_still_loaded() {
    // Turned, the tube has its highest corners at y = 2 cos 15°, and mid-edge nodes at y = 2.
    let turn = "solid.tube.rotate={ axis = [0, 0, 1], angle = 45 }";
    let load = "[load.p]\nbox = { min = [-9, -9, -9], max = [9, 1.95, 9] }\npressure = 1e3\n";
    let rows = run_in(&tube(1, 3), &[TUBE, load, STEPS], &[turn, "probe={}"]);
    assert!(rows.last("elastic") > 0.1 && rows.last("py").abs() < 1e-4, "{}", rows.last("py"));
}

#[test]
fn a_force_without_faces_keeps_its_total_and_its_place_with_either_mass() {
    let selections = [
        ("min = [0.6, 0.2, 0.2], max = [0.6, 0.2, 0.2]", 0.2),
        ("min = [0.6, 0.05, 0], max = [0.6, 0.05, 0]", 0.05),
        ("min = [0.6, 0, 0.2], max = [0.6, 0.2, 0.2]", 0.1),
        ("min = [0.6, 0.1, 0], max = [0.6, 0.2, 0]", 0.15),
    ];
    for (mass, (bounds, height)) in MASSES.into_iter().flat_map(|mass| selections.map(|own| (mass, own))) {
        let load = format!("[load.f]\nbox = {{ {bounds} }}\nforce = [0, 0, 10]\n");
        let rows = history(&[BAR, WALL, &load, STATIC].concat(), &[mass]);
        assert_near(rows.last("wall.fz"), -10.0, 1e-6);
        assert_near(rows.last("wall.my"), 6.0, 1e-6);
        assert!((rows.last("wall.mx") + 10.0 * (height - 0.1)).abs() < 1e-5, "{bounds}");
    }
}

#[test]
fn an_acceleration_moves_a_body_rigidly_and_pushes_a_corner_forward() {
    for mass in MASSES {
        let whole = history(
            &[BAR, "[load.a]\nacceleration = [2, 0, 0]\n", STEPS].concat(),
            &[mass, "solid.bar.young=1e3"],
        );
        assert_near(whole.last("tip.vx"), 0.1, 1e-9);
        let corner = "[load.a]\nsphere = { center = [0, 0, 0], radius = 0 }\nacceleration = [2, 0, 0]\n";
        // The corner has 1/36 of the 4 kg of its cell.
        assert_near(history(&[BAR, corner, STEPS].concat(), &[mass]).last("px"), 0.1 * 4.0 / 36.0, 1e-6);
    }
}

#[test]
fn a_pin_bears_what_the_momentum_does_not_take_with_either_mass() {
    for mass in MASSES {
        let hanging = history(&[BAR, WALL, STATIC].concat(), &[mass, "gravity=[0, -10, 0]"]);
        assert_near(hanging.last("wall.fy"), 240.0, 1e-6);
        assert_near(hanging.last("wall.mz"), 72.0, 1e-6);

        let settings =
            [mass, "gravity=[0, -10, 0]", "solid.bar.young=1e6", "pin.wall.move.offset=[0, 't^2', 0]"];
        let rows = history(&[BAR, WALL, STEPS].concat(), &settings);
        for (momenta, force) in rows.numbers("py").windows(2).zip(&rows.numbers("wall.fy")[1..]) {
            assert!(((momenta[1] - momenta[0]) / 0.01 + 240.0 - force).abs() < 1e-2, "{mass}");
        }
    }
}

#[test]
fn loads_stay_on_their_faces_and_edges_through_cracks() {
    let loads = r#"[load]
a = { box = { min = [0.6, 0, 0], max = [1, 1, 1] }, force = [3000, 0, 0] }
b = { box = { min = [0, 0, 0], max = [0, 1, 1] }, traction = [-5e4, 0, 0] }
c = { box = { min = [0, 0, 0], max = [1, 0, 0] }, force = [0, 70, 0] }
"#;
    let brittle = ["solid.bar.young=1e6", "solid.bar.fracture.stress=3e4", "time.dt=1e-3", "time.steps=15"];
    let rows = history(&[BAR, loads, STEPS].concat(), &brittle);
    assert!(rows.last("pieces") > 1.0);
    assert_near(rows.last("px"), 15.0, 1e-6);
    assert_near(rows.last("py"), 1.05, 1e-6);
}
