//! Plastic flow: its invariants, its tangents, and what a run keeps of it.

use crate::harness::*;
use proptest::prelude::*;

/// Each material and model, and whether its flow keeps the volume exactly.
const MODELS: [(&str, &str, bool); 7] = [
    ("neo-hookean", "model = 'von-mises', yield_stress = 1e4, hardening = 5e4", true),
    ("corotated", "model = 'von-mises', yield_stress = 1e4", true),
    ("stvk", "model = 'von-mises', yield_stress = 1e4, hardening = 5e4", true),
    ("stable-neo-hookean", "model = 'multiplicative', yield_strain = 0.01", true),
    ("corotated", "model = 'multiplicative', yield_strain = 0.01, creep = 30", true),
    ("stvk", "model = 'additive', yield_strain = 0.01, max_strain = 0.3", false),
    ("corotated", "model = 'creep', yield_strain = 0.01, creep = 30", false),
];

fn plastic(experiment: &str, (material, keys, _): (&str, &str, bool)) -> String {
    edited(experiment, "\"neo-hookean\"", &format!("'{material}'\nplasticity = {{ {keys} }}"))
}

fn weightless_free_beam() -> String {
    ["gravity = [0, 0, 0]\n", &edited(BEAM, WALL, "")].concat()
}

proptest! {
    #![proptest_config(seeded(4))]

    /// Shortened by much over a fifth, `stvk` collapses, with or without plasticity.
    #[test]
    fn flow_never_gives_energy_back(reach in [0.05..0.12, -0.2..0.2, -0.1..0.1f64], rate in 20.0..60.0f64) {
        let offset = reach.map(|reach| format!("{reach}*sin({rate}*t)"));
        let hand = format!("[pin.hand]\nbox = {{ min = [0.6, -1, -1], max = [0.6, 1, 1] }}\nmove.offset = {offset:?}");
        for model in MODELS {
            let rows = history(&plastic(&[BEAM, &hand].concat(), model), &["time.steps=25"]);
            let work = rows.numbers("plastic_work");
            prop_assert!(work.is_sorted() && work[25] > rows.last("elastic"), "{model:?}");
            prop_assert!(relative_difference(&rows.numbers("dissipated"), &work) < 1e-12);
        }
    }

    #[test]
    fn an_even_flow_keeps_the_volume(stretch in [1.1..1.25, 0.8..0.95, 0.9..1.1f64]) {
        let start = format!("solid.beam.start.stretch={stretch:?}");
        for model in MODELS.into_iter().filter(|model| model.2) {
            // One element is free to take its new rest shape, and has no stress left once drag has stopped its spin.
            let (sandbox, experiment) = (Sandbox::new(), edited(&weightless_free_beam(), BOX, "mesh = 'tet.mesh'"));
            sandbox.write("tet.mesh", TET).run(&plastic(&experiment, model), &[&start, "time.dt=0.02", "time.steps=600", "solid.beam.rayleigh.mass=1"]).succeeds();
            let rows = sandbox.table("history.csv");
prop_assert!(rows.last("plastic_work") > 10.0 && rows.last("elastic") < 1e-9, "{model:?}");
            assert_near(rows.last("volume"), 1.0 / 6.0, 1e-7);
        }
    }

    #[test]
    fn a_rigid_rotation_neither_yields_nor_breaks(axis in [0.1..1.0, -1.0..1.0, -1.0..1.0f64], angle in 90.0..720.0f64) {
        let turn = format!("[pin.all]\nbody = 'beam'\nmove = [{{ time = 0 }}, {{ time = 0.1, rotate = {{ axis = {axis:?}, angle = {angle} }} }}]");
        for model in MODELS {
            let rows = history(&plastic(&(weightless_free_beam() + &turn), model), &["solid.beam.fracture.stress=1"]);
            prop_assert_eq!([rows.last("plastic_work"), rows.last("pieces")], [0.0, 1.0]);
            prop_assert!(peak(&rows.numbers("tip.uy")) + peak(&rows.numbers("tip.ux")) > 0.05);
        }
    }
}

#[test]
fn every_integrator_finds_the_same_dent() {
    for model in [MODELS[0], MODELS[5]] {
        let beam = edited(&plastic(BEAM, model), "steps = 10", "duration = 0.08");
        let work = |name: &str| {
            history(&beam, &[&format!("time.integrator={name}"), "time.dt=1e-4", "gravity.1=-40"])
                .last("plastic_work")
        };
        let exact = work("rk4");
        assert!(exact > 1.0);
        for name in IMPLICIT.into_iter().chain(["verlet", "symplectic-euler", "dopri5", "linearized-euler"]) {
            assert_near(work(name), exact, 0.03);
        }
    }
}

#[test]
fn a_rejected_step_leaves_no_trace() {
    // The first attempt is the whole run, and would flow at once to where the beam hangs.
    let beam = edited(&plastic(BEAM, MODELS[0]), "steps = 10", "duration = 0.08");
    let sandbox = Sandbox::new();
    sandbox
        .run(
            &beam,
            &["gravity.1=-40", "time.integrator=tr-bdf2", "time.dt=0.08", "time.adaptive.tolerance=1e-4"],
        )
        .succeeds();
    let (rows, exact) = (
        sandbox.table("history.csv"),
        history(&beam, &["gravity.1=-40", "time.integrator=rk4", "time.dt=1e-4"]),
    );
    assert!(sandbox.summary()["counts"]["rejected_steps"].as_u64() > Some(0));
    assert_eq!(rows.numbers("plastic_work")[1], 0.0);
    assert_near(rows.last("plastic_work"), exact.last("plastic_work"), 0.01);
}

#[test]
fn a_yielded_run_resumes_and_its_tangents_pass_the_check() {
    for beam in &on_both_elements(BEAM) {
        for model in MODELS {
            let sandbox =
                assert_resumes(&plastic(beam, model), &["gravity.1=-40", "output.frames=vtu"], 8, 14);
            assert!(sandbox.table("history.csv").numbers("plastic_work")[8] > 0.0);
            assert!(
                String::from_utf8_lossy(&std::fs::read(sandbox.path("out/frames/frame-00014.vtu")).unwrap())
                    .contains("plastic_strain")
            );
            let settings = ["gravity.1=-40", "output.frames=vtu", "output.checkpoint=1000", "time.steps=14"];
            sandbox.with_settings(&["check", "case.toml", "--out", "out", "--resume"], &settings).succeeds();
            sandbox.stiffstep(&["check", "case.toml"]).succeeds();
        }
    }
}

#[test]
fn a_pairing_that_makes_no_sense_is_refused_with_the_reason() {
    let solid = "[time]\ndt = 0.01\nsteps = 1\n[solid.s]\nbox = { size = [1, 1, 1], cells = [1, 1, 1] }\nyoung = 1e6\npoisson = 0.3\ndensity = 1\n";
    let key = "solid.s.plasticity";
    let cases = [
        ("plasticity = { model = 'additive', yield_strain = 0.1 }", key, "Green's strain"),
        ("plasticity = { model = 'creep', yield_strain = 0.1, creep = 1 }", key, "corotated strain"),
        (
            "material = 'linear'\nplasticity = { model = 'multiplicative', yield_strain = 0.1 }",
            key,
            "small strains",
        ),
        ("material = 'warped'\nplasticity = { model = 'von-mises', yield_stress = 1 }", key, "only `creep`"),
        ("plasticity = { model = 'von-mieses' }", "solid.s.plasticity.model", "did you mean `von-mises`"),
        ("plasticity = { model = 'von-mises' }", "solid.s.plasticity.yield_stress", "missing"),
        (
            "plasticity = { model = 'von-mises', yield_stress = 1, creep = 1 }",
            "solid.s.plasticity.creep",
            "no such key",
        ),
        (
            "plasticity = { model = 'multiplicative', yield_strain = 0.1 }\n[study]\nkind = 'static'",
            "solid.s.plasticity.model",
            "equilibrium",
        ),
        ("fracture = { stress = 0 }", "solid.s.fracture.stress", "positive"),
    ];
    assert_refused(solid, &cases);
}
