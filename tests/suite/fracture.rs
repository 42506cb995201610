//! Cracks: what they conserve, and what follows the new nodes. `src/fracture/tests.rs` covers the surfaces.

use crate::harness::*;
use proptest::prelude::*;

const GRIP: &str =
    "[pin.grip]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nmove.offset = ['0.2*t', 0, 0]\n";

fn brittle(experiment: &str) -> String {
    let experiment = edited(experiment, "density = 1000", "density = 1000\nfracture = { stress = 3e4 }");
    ["gravity = [0, 0, 0]\n", &experiment].concat()
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn a_body_that_bursts_keeps_its_mass_and_momenta(spin in [-9.0..9.0, -9.0..9.0, 35.0..50.0f64]) {
        let (spin, beam) = (format!("solid.beam.spin={spin:?}"), brittle(&edited(BEAM, WALL, "")));
        for (integrator, dt) in [("backward-euler", 2e-3), ("verlet", 2e-4)] {
            let (name, dt) = (format!("time.integrator={integrator}"), format!("time.dt={dt}"));
            let rows = history(&beam, &[&spin, &name, &dt, "solid.beam.velocity=[1, 2, 3]", "time.steps=80"]);
            prop_assert!(rows.last("pieces") > 1.0);
            for (column, exact) in [("mass", 24.0), ("px", 24.0), ("py", 48.0), ("pz", 72.0)] {
                rows.numbers(column).into_iter().for_each(|found| assert_near(found, exact, 1e-10));
            }
            if integrator == "verlet" {
                assert_near(rows.last("lz"), rows.numbers("lz")[0], 1e-10);
            }
        }
    }
}

#[test]
fn a_pulled_bar_breaks_in_two_and_its_pins_and_probes_follow() {
    for name in ["backward-euler", "bdf2", "tr-bdf2", "sdirk3", "linearized-euler"] {
        let rows = history(
            &brittle(&[BEAM, GRIP].concat()),
            &[&format!("time.integrator={name}"), "time.steps=60", "solid.beam.rayleigh.stiffness=0.005"],
        );
        let force = rows.numbers("grip.fx");
        assert_eq!(rows.last("pieces"), 2.0, "{name}");
        assert!((600.0..1500.0).contains(&peak(&force)) && force[60].abs() < 1.0, "{name}: {force:?}");
        assert_near(rows.last("tip.ux"), 0.12, 1e-12);
    }
}

#[test]
fn loads_keep_their_totals_on_the_pieces() {
    let pull = "[load.a]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\nforce = [3000, 0, 0]\n[load.b]\nbox = { min = [0, -1, -1], max = [0, 1, 1] }\ntraction = [-5e4, 0, 0]\n[load.c]\nforce = [0, 70, 0]\n";
    let rows = history(&brittle(&edited(BEAM, WALL, pull)), &["time.dt=0.005", "time.steps=20"]);
    assert!(rows.last("pieces") > 1.0);
    assert_near(rows.last("px"), 100.0, 1e-9);
    assert_near(rows.last("py"), 7.0, 1e-9);
}

#[test]
fn rejected_steps_crack_nothing() {
    // The first attempt passes the strength, which the bar reaches only after 0.05 s.
    let (sandbox, bar) =
        (Sandbox::new(), edited(&brittle(&[BEAM, GRIP].concat()), "steps = 10", "duration = 0.2"));
    sandbox
        .run(
            &bar,
            &[
                "time.dt=0.2",
                "time.adaptive.tolerance=1e-3",
                "output.frames=obj",
                "pin.grip.move.offset.0='2*t^2'",
            ],
        )
        .succeeds();
    let rows = sandbox.table("history.csv");
    let nodes = |frame: &str| sandbox.read(&format!("out/frames/frame-{frame}.obj")).matches("\nv ").count();
    assert!(sandbox.summary()["counts"]["rejected_steps"].as_u64() > Some(0) && rows.last("pieces") > 1.0);
    assert_eq!(nodes("00000"), nodes("00001"));
}

#[test]
fn a_ductile_tear_resumes_with_its_frames_and_video() {
    let settings = [
        "solid.beam.plasticity={ model = 'von-mises', yield_stress = 1e4, hardening = 2e5 }",
        "output={ every = 20, frames = 'vtu', video = { size = [128, 96], color = 'plastic_strain' } }",
    ];
    let sandbox = assert_resumes(&brittle(&[BEAM, GRIP].concat()), &settings, 60, 80);
    let rows = sandbox.table("history.csv");
    assert!(rows.numbers("pieces")[60] > 1.0 && rows.last("plastic_work") > 5.0);
    let last = sandbox.stiffstep(&["mesh", "out/frames/frame-00004.vtu", "--json"]).succeeds().json();
    assert!(
        last["nodes"].as_u64() > Some(96)
            && last["components"] == rows.last("pieces")
            && sandbox.path("out/video.mp4").exists()
    );
    assert_near(last["measure"].as_f64().unwrap(), rows.last("volume"), 1e-12);
}
