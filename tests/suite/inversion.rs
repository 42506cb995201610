//! Bodies that start flat, inside out or scrambled.

use crate::harness::*;

const CUBE: &str = r#"gravity = [0, 0, 0]

[time]
integrator = "backward-euler"
dt = 0.05
steps = 40

[solid.cube]
box = { size = [0.1, 0.1, 0.1], cells = [3, 3, 3] }
young = 1e5
poisson = 0.3
density = 1000
element = "linear"
"#;

const MATERIALS: [&str; 5] = [
    "material = 'corotated'\n",
    "material = 'arap'\n",
    "material = 'stable-neo-hookean'\n",
    "material = 'stvk'\ninvertible = true\n",
    "material = 'neo-hookean'\ninvertible = true\n",
];

#[track_caller]
fn assert_recovers(material: &str, settings: &[&str]) {
    let rows = history(&[CUBE, material].concat(), settings);
    let is_relaxed = rows.last("elastic") < 1e-6 * rows.numbers("elastic")[0];
    assert!(rows.last("inverted") == 0.0 && is_relaxed, "{material} {settings:?}");
    assert_near(rows.last("volume"), 1e-3, 1e-4);
    assert_near(rows.last("cx"), rows.numbers("cx")[0], 1e-9);
}

#[test]
fn a_scrambled_cube_recovers_for_twenty_seeds() {
    for material in MATERIALS {
        (0..20).for_each(|seed| assert_recovers(material, &[&format!("solid.cube.start.scramble={seed}")]));
    }
}

#[test]
fn under_the_default_integrator_it_recovers_and_gains_nothing() {
    for material in MATERIALS {
        for start in ["scramble=0", "stretch=[1,-1,1]"] {
            let settings = ["time.integrator=auto", &format!("solid.cube.start.{start}")];
            let rows = history(&[CUBE, material].concat(), &settings);
            assert_eq!(rows.last("inverted"), 0.0, "{material} {start}");
            assert_eq!(peak(&rows.numbers("total")), rows.numbers("total")[0]);
        }
    }
}

#[test]
fn at_small_steps_the_forces_alone_undo_a_scramble() {
    for seed in 0..5 {
        let start = format!("solid.cube.start.scramble={seed}");
        // It is left spinning, which stretches it, so its volume is no test.
        let rows = history(&[CUBE, MATERIALS[0]].concat(), &[&start, "time.dt=1e-3", "time.steps=600"]);
        assert!(rows.last("inverted") == 0.0 && rows.last("elastic") < 1e-6 * rows.numbers("elastic")[0]);
    }
}

#[test]
fn a_flat_mirrored_or_collapsed_cube_recovers() {
    for material in MATERIALS {
        for stretch in ["[1, 0, 1]", "[1, -1, 1]", "[-0.5, -0.5, -0.5]", "[0, 0, 0]"] {
            assert_recovers(material, &[&format!("solid.cube.start.stretch={stretch}")]);
        }
    }
}

#[test]
fn a_cube_of_quadratic_elements_recovers_too() {
    let coarse = ["solid.cube.element=quadratic", "solid.cube.box.cells=[2,2,2]"];
    for material in MATERIALS {
        for start in ["scramble=0", "scramble=1", "stretch=[1,0,1]", "stretch=[1,-1,1]", "stretch=[0,0,0]"] {
            assert_recovers(material, &[&coarse[..], &[&format!("solid.cube.start.{start}")]].concat());
        }
    }
}

#[test]
fn extrapolation_changes_nothing_at_mild_strains() {
    for beam in &on_both_elements(BEAM) {
        for material in ["solid.beam.material=stvk", "solid.beam.material=neo-hookean"] {
            let [plain, invertible] = ["solid.beam.invertible=false", "solid.beam.invertible=true"]
                .map(|key| history(beam, &[material, key, "solver.tolerance=1e-10"]).numbers("tip.uy"));
            assert!(relative_difference(&invertible, &plain) < 1e-8);
        }
    }
}

#[test]
fn warping_has_the_forces_of_corotated_and_is_checked_as_approximate() {
    let [warped, corotated] = ["solid.beam.material=warped", "solid.beam.material=corotated"]
        .map(|material| history(BEAM, &[material, "solver.tolerance=1e-9"]).numbers("tip.uy"));
    assert!(relative_difference(&warped, &corotated) < 1e-7);
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", edited(BEAM, "neo-hookean", "warped"));
    assert!(sandbox.stiffstep(&["check", "case.toml"]).succeeds().stdout.contains("approximate"));
}

#[test]
fn a_start_that_the_material_cannot_bear_is_refused() {
    let cases = [
        ("start = { scramble = 1 }", "solid.cube.start", "invertible"),
        ("start = { scramble = 1, stretch = [1, 1, 1] }", "solid.cube.start", "one of"),
    ];
    assert_refused(CUBE, &cases);
}
