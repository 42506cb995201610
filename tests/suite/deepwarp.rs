//! deepwarp, and the training of its models.

use crate::harness::*;

const WARP: &str = "time.integrator=deepwarp";

/// A slender beam that is damped to rest, and sags by over a third of its length.
const SAGGING: [&str; 6] = [
    "solid.beam.box={ size = [1, 0.2, 0.2], cells = [12, 3, 3] }",
    "probe.tip.at=[1, 0.2, 0.2]",
    "solid.beam.young=6e5",
    "solid.beam.rayleigh.mass=8",
    "time.dt=0.05",
    "time.steps=80",
];

const BRIEF: [&str; 4] =
    ["study.directions=12", "study.steps=4", "study.epochs=300", "solid.beam.box.size=[0.8, 0.2, 0.2]"];

fn tip(history: &Table) -> Vec<f64> {
    ["tip.ux", "tip.uy", "tip.uz"].map(|column| history.last(column)).into()
}

#[test]
fn each_embedded_model_comes_nearer_than_warping_alone() {
    for material in
        ["neo-hookean", "stvk", "corotated"].map(|material| format!("solid.beam.material={material}"))
    {
        let ends = |more: &[&str]| {
            tip(&history(BEAM, &[&SAGGING[..], &[&material, "gravity=[3, -9, 3]"], more].concat()))
        };
        let [learned, warped] = [&[WARP][..], &[WARP, "scheme.deepwarp.network=false"]]
            .map(|more| relative_difference(&ends(more), &ends(&[])));
        assert!(learned < 0.02 && learned < 0.5 * warped, "{material}: {learned}, {warped}");
    }
}

#[test]
fn a_small_motion_is_that_of_backward_euler_across_a_jump_of_the_load() {
    let settings = [
        "solid.beam.young=1e8",
        "time.dt=1e-3",
        "solid.beam.velocity=[0, 0, '0.01*x']",
        "solid.beam.rayleigh={ mass = 5, stiffness = 1e-4 }",
        "load.push={ force = [0, 0, 90], ramp = [{ time = 0.004, factor = 0 }, { time = 0.004, factor = 1 }] }",
    ];
    let [full, learned] = [&[][..], &[WARP]].map(|more| history(BEAM, &[&settings, more].concat()));
    for column in
        ["tip.uy", "tip.vz", "tip.stress", "elastic", "kinetic", "dissipated", "work", "wall.fy", "wall.mz"]
    {
        assert!(relative_difference(&learned.numbers(column), &full.numbers(column)) < 5e-3, "{column}");
    }
}

#[test]
fn at_rest_the_wall_bears_the_weight_and_an_equilibrium_stays_put() {
    let settled = history(BEAM, &[&SAGGING[..], &[WARP]].concat());
    assert_near(settled.last("wall.fy"), 9.81 * 40.0, 1e-4);
    assert_near(settled.last("wall.mz"), 9.81 * 40.0 * settled.last("cx"), 1e-3);
    let started = history(BEAM, &[&SAGGING[..], &[WARP, "time.start=static"]].concat());
    assert!(
        relative_difference(&tip(&started), &tip(&settled)) < 1e-4 && peak(&started.numbers("tip.vy")) < 1e-4
    );
}

#[test]
fn it_does_not_depend_on_size_or_orientation() {
    let plain = tip(&history(BEAM, &[&SAGGING[..], &[WARP]].concat()));
    let moved = [
        "solid.beam.scale=3",
        "solid.beam.young=5.4e6",
        "solid.beam.rotate={ axis = [1, 0, 0], angle = 90 }",
        "gravity=[0, 0, -29.43]",
        "probe.tip.at=[3, -0.6, 0.6]",
        WARP,
    ];
    let found = tip(&history(BEAM, &[&SAGGING[..], &moved].concat()));
    assert!(relative_difference(&found, &[3.0 * plain[0], -3.0 * plain[2], 3.0 * plain[1]]) < 2e-3);
}

#[test]
fn a_resumed_run_has_the_same_bits() {
    assert_resumes(BEAM, &[WARP, "solid.beam.box.cells=[15, 6, 6]"], 4, 9);
}

#[test]
fn it_warns_outside_the_range_of_its_model() {
    let warnings = |more: &str| {
        Sandbox::new()
            .run(BEAM, &[&SAGGING[..], &[WARP, more]].concat())
            .succeeds()
            .warnings_besides_the_mesh()
    };
    assert_eq!(warnings("solid.beam.poisson=0.45"), "");
    assert!(warnings("solid.beam.young=5e4").contains("outside the range that its model was trained on"));
    assert!(warnings("solid.beam.poisson=-0.3").contains("Poisson's ratio is -0.3, outside the range"));
}

#[test]
fn it_refuses_what_it_cannot_model() {
    let cases = [
        ("obstacle.floor.plane={ point = [0, -1, 0], normal = [0, 1, 0] }", "it has contact"),
        ("solid.beam.plasticity={ model = 'von-mises', yield_stress = 1e4 }", "`plasticity`"),
        ("solid.beam.fracture.stress=1e6", "`fracture`"),
        ("solid.beam.material=arap", "no model for `arap`"),
        ("pin.wall.axes=xy", "needs pins on every axis"),
        ("pin.wall.until=1", "moves or lets go"),
        (
            "network.far={ points = [[5, 0, 0]], masses = 1, bonds = [], stiffness = 9 }",
            "`network.far` is no solid",
        ),
        (
            "time={ integrator = 'deepwarp', duration = 1, adaptive = { tolerance = 1e-3 } }",
            "takes fixed steps",
        ),
        ("scheme.deepwarp.model=absent.json", "cannot read absent.json"),
        ("scheme.deepwarp.model=case.toml", "not a model that `stiffstep train` wrote"),
    ];
    for (setting, phrase) in cases {
        Sandbox::new().run(BEAM, &[WARP, setting]).fails(2, &["case.toml", phrase]);
    }
    Sandbox::new().run(&edited(BEAM, WALL, ""), &[WARP]).fails(2, &["needs pins"]);
    let (model, sandbox) = (std::fs::read_to_string(project("models/stvk.json")).unwrap(), Sandbox::new());
    for (from, to, phrase) in [
        ("\"format\":1", "\"format\":2", "reads models of format 1"),
        ("\"weights\":[", "\"weights\":[0,", "found 534"),
        ("stvk", "stvk", "trained on `stvk`"),
    ] {
        sandbox
            .write("model.json", edited(&model, from, to))
            .run(BEAM, &[WARP, "scheme.deepwarp.model=model.json"])
            .fails(2, &[phrase]);
    }
}

#[test]
fn training_repeats_from_its_seed_and_its_model_runs() {
    let (sandbox, arap) = (Sandbox::new(), "solid.beam.material=arap");
    sandbox.write("shape.toml", beam_with(""));
    let train = |threads: &str, seed: &str| {
        sandbox
            .with_settings(
                &["train", "shape.toml", "--out", "out", "--threads", threads],
                &[&BRIEF[..], &[arap, seed, "study.poisson=[0.1, 0.3]"]].concat(),
            )
            .succeeds();
        sandbox.read("out/model.json")
    };
    let models = [train("1", "study.seed=1"), train("1", "study.seed=0"), train("2", "study.seed=0")];
    assert!(models[0] != models[1] && models[1] == models[2] && sandbox.path("out/loss.png").exists());
    let (losses, accuracy) = (sandbox.table("loss.csv").numbers("held_out"), sandbox.table("accuracy.csv"));
    let error = |method: &str| accuracy.filter("method", |own| own == method).last("equilibrium_error");
    assert!(
        losses[300] < 0.5 * losses[0]
            && error("deepwarp") < error("warping")
            && error("warping") < error("linear")
    );
    sandbox
        .write("mine.json", &models[1])
        .run(BEAM, &[arap, WARP, "scheme.deepwarp.model=mine.json"])
        .succeeds();
    assert!(relative_difference(&tip(&sandbox.table("history.csv")), &tip(&history(BEAM, &[arap]))) < 0.02);
    assert_eq!(sandbox.read("out/mine.json"), models[1]);
}

#[test]
fn training_refuses_what_it_cannot_use() {
    let sandbox = Sandbox::new();
    sandbox.write("shape.toml", beam_with(""));
    let cases = [
        ("study.held_out=['bean']", "`beam`"),
        ("study.held_out=['beam']", "no solid to train on"),
        ("pin.wall.axes=x", "needs pins"),
        ("study.kind=modes", "needs kind = \"train\""),
        ("study.rotation=200", "degrees"),
        ("study.poisson=[]", "the list is empty"),
    ];
    for (setting, phrase) in cases {
        sandbox.with_settings(&["train", "shape.toml"], &[setting]).fails(2, &["shape.toml", phrase]);
    }
}
