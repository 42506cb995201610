//! The recovered stress, at probes, in frames and in the summary.

use crate::harness::*;

const ELEMENTS: [&str; 2] = ["solid.bar.element=linear", "solid.bar.element=quadratic"];
const COMPONENTS: [&str; 6] = ["sxx", "syy", "szz", "sxy", "syz", "sxz"];

/// A bar on rollers along three faces, so that it is free to stretch along each axis.
const BAR: &str = r#"gravity = [0, 0, 0]

[solid.bar]
box = { size = [1, 0.4, 0.3], cells = [4, 2, 2] }
element = "quadratic"
material = "linear"
young = 1e9
poisson = 0.3
density = 1000

[pin.x]
box = { min = [0, -9, -9], max = [0, 9, 9] }
axes = "x"

[pin.y]
box = { min = [-9, 0, -9], max = [9, 0, 9] }
axes = "y"

[pin.z]
box = { min = [-9, -9, 0], max = [9, 9, 0] }
axes = "z"

[probe.p]
at = [0.37, 0.11, 0.23]

[study]
kind = "static"
"#;

const END: &str = "box = { min = [1, -9, -9], max = [1, 9, 9] }";

/// A cantilever that is one cell thick, with 100 N down at its end. At its top, σxx = 6e5 (1 − x) Pa.
const CANTILEVER: &str = r#"gravity = [0, 0, 0]

[solid.bar]
box = { size = [1, 0.1, 0.1], cells = [10, 1, 1] }
element = "quadratic"
material = "linear"
young = 1e10
poisson = 0.3
density = 1000

[pin.wall]
box = { min = [0, -9, -9], max = [0, 9, 9] }

[load.end]
box = { min = [1, -9, -9], max = [1, 9, 9] }
force = [0, -100, 0]

[probe.p]
at = [0.5, 0.1, 0.05]

[output]
frames = "vtu"

[study]
kind = "static"
"#;

fn rest_positions(sandbox: &Sandbox) -> Vec<[f64; 3]> {
    frame_array(sandbox, 0, "Points").as_chunks().0.to_vec()
}

fn tensor(rows: &Table, probe: &str) -> [f64; 6] {
    COMPONENTS.map(|component| rows.last(&format!("{probe}.{component}")))
}

#[test]
fn each_component_of_a_uniform_stress_is_exact_at_probes_and_in_frames() {
    // Tractions σ n on all six faces, and just enough pins to stop rigid motion.
    let exact = [3e5, -2e5, 5e5, 7e4, -4e4, 9e4];
    let rows_of_stress = [[0, 3, 5], [3, 1, 4], [5, 4, 2]].map(|row| row.map(|index| exact[index]));
    let mut experiment = BAR.split("[pin.x]").next().unwrap().to_owned();
    for (axis, length) in [1.0, 0.4, 0.3].into_iter().enumerate() {
        for (side, place, sign) in [("low", 0.0, -1.0), ("high", length, 1.0)] {
            let (mut min, mut max) = ([-9.0; 3], [9.0; 3]);
            (min[axis], max[axis]) = (place, place);
            let traction = rows_of_stress[axis].map(|entry: f64| sign * entry);
            experiment += &format!(
                "[load.{side}{axis}]\nbox = {{ min = {min:?}, max = {max:?} }}\ntraction = {traction:?}\n"
            );
        }
    }
    for (center, axes) in [("0, 0, 0", "xyz"), ("1, 0, 0", "yz"), ("0, 0.4, 0", "z")] {
        experiment +=
            &format!("[pin.{axes}]\nsphere = {{ center = [{center}], radius = 1e-3 }}\naxes = '{axes}'\n");
    }
    experiment += "[probe.p]\nat = [0.37, 0.11, 0.23]\n[output]\nframes = 'vtu'\n[study]\nkind = 'static'\n";
    let von_mises = (0.5 * (25e10 + 49e10 + 4e10) + 3.0 * (49e8 + 16e8 + 81e8_f64)).sqrt();
    for element in ELEMENTS {
        for poisson in ["solid.bar.poisson=0.3", "solid.bar.poisson=0.499"] {
            let sandbox = Sandbox::new();
            sandbox.run(&experiment, &[element, poisson, "solver.tolerance=1e-10"]).succeeds();
            let rows = sandbox.table("history.csv");
            assert!(relative_difference(&tensor(&rows, "p"), &exact) < 1e-7, "{element}, {poisson}");
            assert_near(rows.last("p.stress"), von_mises, 1e-7);
            assert_near(rows.last("max_stress"), von_mises, 1e-7);
            let nodes = rest_positions(&sandbox).len();
            for (name, value) in
                [("stress", &exact[..]), ("pressure", &[-2e5]), ("nodal_von_mises", &[von_mises])]
            {
                assert!(
                    relative_difference(&frame_array(&sandbox, 1, name), &value.repeat(nodes)) < 1e-7,
                    "{name}"
                );
            }
        }
    }
}

#[test]
fn a_linear_stress_is_exact_in_quadratic_elements() {
    // With ν = 0, a bar that hangs from x = 0 has σxx = ρ g (1 − x), and u = ρ g (x − x²/2) / E.

    let settings = ["gravity=[10, 0, 0]", "solid.bar.poisson=0", "solid.bar.mass=consistent"];
    let sandbox = Sandbox::new();
    sandbox.run(&[BAR, "[output]\nframes = 'vtu'\n"].concat(), &settings).succeeds();
    let rows = sandbox.table("history.csv");
    assert!(relative_difference(&tensor(&rows, "p"), &[6300.0, 0.0, 0.0, 0.0, 0.0, 0.0]) < 1e-7);
    assert_near(rows.last("p.ux"), 1e-5 * (0.37 - 0.5 * 0.37 * 0.37), 1e-7);
    let exact: Vec<f64> = rest_positions(&sandbox).iter().map(|[x, ..]| -1e4 * (1.0 - x) / 3.0).collect();
    assert!(relative_difference(&frame_array(&sandbox, 1, "pressure"), &exact) < 1e-7);
    // The peak is at the surface, where no quadrature point is.
    let peak = &sandbox.summary()["peak_stress"];
    assert_near(peak["von_mises"].as_f64().unwrap(), 1e4, 1e-7);
    assert!(peak["at"][0] == 0.0 && peak["body"] == "bar" && peak["time"] == 1.0, "{peak}");
}

#[test]
fn the_surface_of_a_beam_one_element_thick_has_the_stress_of_beam_theory() {
    for poisson in ["solid.bar.poisson=0.3", "solid.bar.poisson=0.499"] {
        assert_near(history(CANTILEVER, &[poisson]).last("p.sxx"), 3e5, 0.04);
    }
}

#[test]
fn the_peak_is_that_of_all_the_frames_at_its_node_and_time() {
    let swing = edited(
        CANTILEVER,
        "[study]\nkind = \"static\"",
        "[time]\nintegrator = 'newmark'\ndt = 1e-3\nsteps = 16",
    );
    let sandbox = Sandbox::new();
    let output = sandbox.run(&swing, &["solid.bar.box.cells=[10, 2, 2]"]).succeeds();
    let frames: Vec<Vec<f64>> =
        (0..=16).map(|number| frame_array(&sandbox, number, "nodal_von_mises")).collect();
    let peaks: Vec<f64> = frames.iter().map(|values| peak(values)).collect();
    assert!(relative_difference(&sandbox.table("history.csv").numbers("max_stress"), &peaks) < 1e-12);
    let step = peaks.iter().position(|&value| value == peak(&peaks)).unwrap();
    let node = frames[step].iter().position(|&value| value == peaks[step]).unwrap();
    let found = &sandbox.summary()["peak_stress"];
    assert!((5..16).contains(&step), "{step}");
    assert_near(found["von_mises"].as_f64().unwrap(), peaks[step], 1e-12);
    assert_near(found["time"].as_f64().unwrap(), 1e-3 * step as f64, 1e-12);
    assert_eq!(found["at"], serde_json::json!(rest_positions(&sandbox)[node]));
    assert!(output.stdout.contains("The von Mises stress peaks at") && output.stdout.contains("in bar at ["));
}

#[test]
fn the_peak_of_linear_elements_is_at_the_centroid_of_the_most_stressed() {
    let other = "[solid.idle]\nbox = { size = [1, 1, 1], cells = [1, 1, 1] }\nelement = 'linear'\ntranslate = [5, 0, 0]\nyoung = 1e6\npoisson = 0.3\ndensity = 1\n[pin.all]\nbody = 'idle'\n";
    let experiment = edited(CANTILEVER, "[solid.bar]", &format!("{other}[solid.bar]"));
    let sandbox = Sandbox::new();
    sandbox
        .run(&experiment, &[ELEMENTS[0], "solid.bar.box.cells=[40, 4, 4]", "load.end.body=bar"])
        .succeeds();
    let found = &sandbox.summary()["peak_stress"];
    assert_near(found["von_mises"].as_f64().unwrap(), peak(&frame_array(&sandbox, 1, "von_mises")), 1e-12);
    let [x, y] = [0, 1].map(|axis| found["at"][axis].as_f64().unwrap());
    assert!(found["body"] == "bar" && x > 0.0 && x < 0.05 && (y - 0.05).abs() > 0.025, "{found}");
}

#[test]
fn the_peak_survives_a_checkpoint() {
    let swing = edited(
        CANTILEVER,
        "[study]\nkind = \"static\"",
        "[time]\nintegrator = 'newmark'\ndt = 1e-3\nsteps = 16",
    );
    let (whole, resumed) = (Sandbox::new(), assert_resumes(&swing, &[], 14, 16));
    whole.run(&swing, &[]).succeeds();
    assert!(whole.summary()["peak_stress"]["time"].as_f64().unwrap() < 0.0135);
    assert_eq!(resumed.summary()["peak_stress"], whole.summary()["peak_stress"]);
}

#[test]
fn stress_is_not_averaged_across_materials() {
    // Two layers are stretched by 0.1%. The upper is a tenth as stiff.
    let tables = format!(
        "[solid.bar.region.soft]\nbox = {{ min = [-9, 0.2, -9], max = [9, 9, 9] }}\nyoung = 1e8
        [pin.grip]\n{END}\naxes = 'x'\nmove = [{{ time = 0 }}, {{ time = 1, offset = [1e-3, 0, 0] }}]
        [probe.below]\nat = [0.37, 0.199, 0.23]\n[probe.above]\nat = [0.37, 0.201, 0.23]
        [probe.between]\nat = [0.37, 0.2, 0.23]\n[probe.node]\nat = [0.5, 0.2, 0.15]\nsnap = true
        [output]\nframes = 'vtu'\n"
    );
    for element in ELEMENTS {
        let sandbox = Sandbox::new();
        sandbox.run(&[BAR, &tables].concat(), &[element]).succeeds();
        let rows = sandbox.table("history.csv");
        for (probe, exact) in [("below", 1e6), ("above", 1e5), ("between", 1e5), ("node", 1e5)] {
            assert_near(rows.last(&format!("{probe}.sxx")), exact, 1e-6);
        }
        // Only a probe that is snapped to linear elements takes the mean of all those around its node.
        assert_near(rows.last("node.stress"), if element == ELEMENTS[0] { 5.5e5 } else { 1e5 }, 1e-6);
        let exact: Vec<f64> =
            rest_positions(&sandbox).iter().map(|&[_, y, _]| if y > 0.201 { 1e5 } else { 1e6 }).collect();
        assert!(relative_difference(&frame_array(&sandbox, 1, "nodal_von_mises"), &exact) < 1e-6);
    }
}

#[test]
fn recovery_stops_at_the_yield_surface() {
    // Elastic, the root would have 6e5 Pa. Its hinge forms at 1.5 times the yield stress.
    let line: String =
        (0..40).map(|k| format!("[probe.k{k}]\nat = [{}, 0.1, 0.03]\n", 0.01 * f64::from(k))).collect();
    for material in ["solid.bar.material=linear", "solid.bar.material=neo-hookean"] {
        let settings = [
            material,
            "solid.bar.plasticity={ model = 'von-mises', yield_stress = 4.2e5 }",
            "solid.bar.box.cells=[10, 2, 1]",
            "study.steps=4",
        ];
        let sandbox = Sandbox::new();
        sandbox.run(&[CANTILEVER, &line].concat(), &settings).succeeds();
        let rows = sandbox.table("history.csv");
        let probes: Vec<f64> = (0..40).map(|k| rows.last(&format!("k{k}.stress"))).collect();
        assert!(rows.last("plastic_work") > 0.0);
        for largest in
            [peak(&probes), peak(&frame_array(&sandbox, 4, "nodal_von_mises")), rows.last("max_stress")]
        {
            assert!((0.97..1.0001).contains(&(largest / 4.2e5)), "{material}: {largest}");
        }
        assert_near(rows.last("p.sxx"), 3e5, 0.04);
    }
}

#[test]
fn an_element_that_is_inside_out_only_at_a_corner_is_counted() {
    // Corner 1 moves alone by d along −x, so J = 1 − d (4ξ − 1): 1 − 3d there, and 1 − 1.34d at the nearest point.
    let experiment = "gravity = [0, 0, 0]
        [solid.tet]\nmesh = 'tet.vt'\nelement = 'quadratic'\nmaterial = 'stvk'\nyoung = 1e6\npoisson = 0.3\ndensity = 1
        [pin.rest]\nbox = { min = [-1, -1, -1], max = [0.6, 2, 2] }
        [pin.corner]\nnodes = [1]\nmove = [{ time = 0 }, { time = 1, offset = [-0.6, 0, 0] }]
        [time]\nintegrator = 'backward-euler'\ndt = 0.25\nsteps = 4";
    let sandbox = Sandbox::new();
    sandbox.write("tet.vt", TET).run(experiment, &[]).succeeds();
    assert_eq!(sandbox.table("history.csv").numbers("inverted"), [0.0, 0.0, 0.0, 1.0, 1.0]);
}

#[test]
fn the_curved_bore_of_the_bundled_pipe_has_the_stress_of_lame() {
    let sandbox = Sandbox::new();
    sandbox.with_settings(&["demo", "pipe", "--out", "out"], &["study.vary.0.values=[0, 1]"]).succeeds();
    let rows = sandbox.table("sweep.csv");
    // With an outer radius of twice the bore's, the hoop stress is 5/3 of the pressure.
    for (column, exact) in [("bore.syy", 5e8 / 3.0), ("bore.sxx", -1e8)] {
        let found = rows.numbers(column);
        assert_near(found[0], exact, 0.025);
        assert_near(found[1], exact, 0.01);
    }
}
