//! Cracks between quadratic elements. `src/bodies/fracture/tests.rs` covers which nodes they split.

use crate::harness::*;
use stiffstep::{Experiment, Registry, Simulation};

/// 24 kg, which a pull of 1200 N breaks.
const BAR: &str = r#"gravity = [0, 0, 0]

[solid.bar]
box = { size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }
element = "quadratic"
young = 1e6
poisson = 0
density = 1000
fracture = { stress = 3e4 }

[probe.tip]
at = [0.6, 0.13, 0.17]

[time]
integrator = "backward-euler"
dt = 0.01
steps = 40
"#;

const GRIP: &str =
    "[pin.grip]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove.offset = ['0.2*t', 0, 0]\n";
const MASSES: [&str; 2] = ["solid.bar.mass=lumped", "solid.bar.mass=consistent"];
const DAMPED: &str = "solid.bar.rayleigh.stiffness=0.005";
const PLASTIC: &str = "solid.bar.plasticity={ model = 'von-mises', yield_stress = 1e4, hardening = 4e5 }";

fn pulled() -> String {
    [BAR, WALL, GRIP].concat()
}

fn simulation(text: &str, settings: &[&str]) -> Simulation {
    let sandbox = Sandbox::new();
    let mut experiment = Experiment::load(sandbox.write("case.toml", text).path("case.toml")).unwrap();
    for setting in settings {
        let (key, value) = setting.split_once('=').unwrap();
        experiment.set(key, value).unwrap();
    }
    experiment.simulation(&Registry::default()).unwrap()
}

#[test]
fn a_pulled_bar_breaks_in_two_at_its_strength_and_its_pins_and_probes_follow() {
    for mass in MASSES {
        let rows = history(&pulled(), &[mass, DAMPED]);
        let force = rows.numbers("grip.fx");
        assert_eq!(rows.last("pieces"), 2.0, "{mass}");
        // A step adds 133 N.
        assert!((1200.0..1450.0).contains(&peak(&force)) && force[40].abs() < 1.0, "{mass}: {force:?}");
        assert_near(rows.last("tip.ux"), 0.08, 1e-12);
    }
}

#[test]
fn a_bent_bar_cracks_by_the_stress_near_its_surface() {
    // One element deep, and bent evenly by the ends' turning: the stress at the surface is 3.3e5 t.
    let ends = "[pin.left]\nbox = { min = [0, -1, -1], max = [0, 1, 1] }\nmove.rotate = { axis = [0, 0, 1], angle = '-57.3*t' }\n[pin.right]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove.rotate = { axis = [0, 0, 1], angle = '57.3*t' }\n";
    let settings = [
        "solid.bar.box.cells=[4, 1, 1]",
        "solid.bar.density=0.01",
        "solid.bar.fracture.stress=3e3",
        "time.dt=4e-4",
    ];
    let mut run = simulation(&[BAR, ends].concat(), &settings);
    while run.step().unwrap().new_nodes == 0 && !run.is_finished() {}
    // The quadrature points are at 72% of the way from the middle to the surface.
    assert_near(1e6 / 3.0 * run.time(), 3e3 / 0.72, 0.04);
}

#[test]
fn a_body_that_bursts_keeps_its_mass_and_momenta() {
    for mass in MASSES {
        for steps in
            [["time.integrator=backward-euler", "time.dt=2e-3"], ["time.integrator=verlet", "time.dt=2e-4"]]
        {
            let motion =
                [mass, "solid.bar.spin=[3, -5, 45]", "solid.bar.velocity=[1, 2, 3]", "time.steps=60"];
            let rows = history(BAR, &[&motion[..], &steps].concat());
            assert!(rows.last("pieces") > 1.0);
            for (column, exact) in [("mass", 24.0), ("px", 24.0), ("py", 48.0), ("pz", 72.0)] {
                rows.numbers(column).into_iter().for_each(|found| assert_near(found, exact, 1e-10));
            }
            if steps[0].ends_with("verlet") {
                assert_near(rows.last("lz"), rows.numbers("lz")[0], 1e-10);
            }
        }
    }
}

#[test]
fn the_pieces_of_a_curved_ball_keep_its_mass() {
    let mesh = format!("mesh = {:?}", project("example-meshes/sphere.msh"));
    let ball = edited(BAR, "box = { size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }", &mesh);
    let settings = ["solid.bar.spin=[3, 5, 120]", "solid.bar.fracture.stress=1e4", "probe.tip.at=[0, 0, 0]"];
    let sandbox = Sandbox::new();
    sandbox
        .run(&ball, &[&settings[..], &["time.dt=1e-3", "time.steps=10", "output.frames=vtu"]].concat())
        .succeeds();
    let rows = sandbox.table("history.csv");
    // With straight edges it would have a sixth less.
    assert_near(rows.numbers("mass")[0], 4.0 / 3.0 * std::f64::consts::PI, 0.01);
    assert_near(rows.last("mass"), rows.numbers("mass")[0], 1e-13);
    let last = sandbox.stiffstep(&["mesh", "out/frames/frame-00010.vtu", "--json"]).succeeds().json();
    assert!(rows.last("pieces") > 2.0 && last["components"] == rows.last("pieces"));
}

#[test]
fn loads_keep_their_totals_on_the_pieces() {
    let pull = "[load.a]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nforce = [3000, 0, 0]\n[load.b]\nbox = { min = [0, -1, -1], max = [0, 1, 1] }\ntraction = [-5e4, 0, 0]\n[load.c]\nbox = { min = [-1, 0.2, -1], max = [1, 0.2, 1] }\ntraction = [0, 500, 0]\n";
    for mass in MASSES {
        let rows = history(&[BAR, pull].concat(), &[mass, "time.dt=0.005", "time.steps=20"]);
        assert!(rows.last("pieces") > 1.0);
        assert_near(rows.last("px"), 100.0, 1e-9);
        assert_near(rows.last("py"), 6.0, 1e-9);
    }
}

#[test]
fn nodes_keep_their_places_beside_a_linear_solid_and_a_cloth_that_also_break() {
    let others = "[solid.linear]\nbox = { size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }\nelement = 'linear'\ntranslate = [0, 0.3, 0]\nyoung = 1e6\npoisson = 0\ndensity = 1000\nfracture = { stress = 5e4 }\nrayleigh.stiffness = 0.005\n[cloth.sheet]\ngrid = { size = [0.6, 0.2], cells = [6, 2] }\ntranslate = [0, 0.6, 0]\ndensity = 0.5\nstiffness = 200\ntear = 0.02\n";
    let mut run = simulation(&[&pulled(), others].concat(), &[DAMPED]);
    let first = run.rest();
    let mut copied = [false; 3];
    while !run.is_finished() {
        let before = run.rest();
        run.step().unwrap();
        let after = run.rest();
        assert!(after.starts_with(&before));
        for copy in after[before.len()..].chunks(3) {
            assert!(first.chunks(3).any(|point| point == copy));
            copied[((copy[1] + 0.05) / 0.3) as usize] = true;
        }
    }
    assert_eq!(copied, [true; 3]);
    assert_near(run.mass_matrix().values.iter().sum(), 3.0 * 48.06, 1e-12);
}

#[test]
fn a_ductile_tear_with_contact_resumes_with_the_same_bits() {
    let floor = "[obstacle.floor]\nplane = { point = [0, -0.002, 0], normal = [0, 1, 0] }\n[contact]\nfriction = 0.3\n";
    for mass in MASSES {
        let settings = [mass, PLASTIC, DAMPED, "gravity=[0, -9.8, 0]", "solid.bar.box.cells=[4, 1, 1]"];
        let rows = assert_resumes(&[&pulled(), floor].concat(), &settings, 32, 40).table("history.csv");
        assert!(rows.numbers("pieces")[32] > 1.0 && rows.numbers("plastic_work")[32] > 1.0);
        assert!(rows.numbers("contact_energy")[32] > 0.0);
    }
}

#[test]
fn a_snapshot_goes_back_and_forth_over_a_crack() {
    for mass in MASSES {
        let mut run = simulation(&pulled(), &[mass, PLASTIC, DAMPED]);
        let (mut snapshots, mut states) = (Vec::new(), Vec::new());
        while !run.is_finished() {
            snapshots.push(run.snapshot());
            run.step().unwrap();
            states.push((run.displacement(), run.velocity(), run.energies()));
        }
        let cracked = states.iter().position(|state| state.0.len() > states[0].0.len()).unwrap();
        for step in [cracked, cracked + 2, 0, cracked + 1, cracked - 1] {
            run.restore(&snapshots[step]).unwrap();
            run.step().unwrap();
            assert!((run.displacement(), run.velocity(), run.energies()) == states[step], "{mass}: {step}");
        }
    }
}

#[test]
fn a_state_of_one_element_or_mass_is_never_taken_for_another() {
    let sandbox = Sandbox::new();
    sandbox.run(&pulled(), &["output.checkpoint=5", "time.steps=5"]).succeeds();
    let snapshot = simulation(&pulled(), &[]).snapshot();
    for (other, key) in [("solid.bar.element=linear", "element"), (MASSES[1], "mass")] {
        sandbox
            .with_settings(&["run", "case.toml", "--out", "out", "--resume"], &[other])
            .fails(2, &["checkpoint.bin", "different experiment", key]);
        assert!(simulation(&pulled(), &[other]).restore(&snapshot).is_err());
    }
}

#[test]
fn the_library_lists_the_nodes_of_the_file_and_then_those_gained_on_edges() {
    let corners = simulation(BAR, &["solid.bar.element=linear"]).rest();
    let rest = simulation(BAR, &[]).rest();
    assert!(rest.starts_with(&corners) && rest.len() == 3 * 9 * 5 * 5);

    let sandbox = Sandbox::new();
    let path = sandbox.write("one.vt", TET).path("one.vt");
    let text =
        edited(BAR, "box = { size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }", &format!("mesh = {path:?}"));
    let rest = simulation(&text, &["probe.tip.at=[0, 0, 0]"]).rest();
    let edges = [
        [0.5, 0.0, 0.0],
        [0.0, 0.5, 0.0],
        [0.0, 0.0, 0.5],
        [0.5, 0.5, 0.0],
        [0.5, 0.0, 0.5],
        [0.0, 0.5, 0.5],
    ];
    assert_eq!(rest[12..], edges.concat());
}
