//! Units that do not agree, and keys that a run never reaches, get a warning that names the cause. Sound ones get none.

use crate::blocks::Blocks;
use crate::harness::*;

const STATIC: &str = "study={kind='static',steps=1}";
const MODES: &str = "study={kind='modes',count=1}";

/// Those of a bar of this `length`, Young's modulus and density, hung by its end. With no `box`, it has a mesh file.
fn warnings([length, young, density]: [f64; 3], is_box: bool, settings: &[&str]) -> String {
    let width = 0.1 * length;
    let shape = match is_box {
        true => format!("box = {{ size = [{width:?}, {length:?}, {width:?}], cells = [1, 2, 1] }}"),
        false => "mesh = 'm.msh'".to_owned(),
    };
    let experiment = format!(
        "[solid.bar]\n{shape}\nelement = 'linear'\nmaterial = 'linear'\nyoung = {young:?}\npoisson = 0\ndensity = {density:?}\n[pin.end]\nnodes = [0, 1, 6, 7]\n"
    );
    let mesh = Blocks::grid([&[0.0, width], &[0.0, 0.5 * length, length], &[0.0, width]]);
    Sandbox::new().write("m.msh", mesh.text()).run(&experiment, settings).warnings_besides_the_mesh()
}

#[test]
fn a_mesh_in_millimetres_is_told_so_in_any_study() {
    for study in [MODES, STATIC, "time={dt=0.01,steps=1}"] {
        assert!(warnings([100.0, 2e11, 7850.0], false, &[study]).contains("scale = 0.001"), "{study}");
    }
    for (bar, is_box) in [
        ([30.0, 2e11, 7850.0], false),
        ([45.0, 7e10, 2700.0], false),
        ([200.0, 2e11, 7850.0], true),
        ([100.0, 7e10, 2700.0], true),
    ] {
        assert!(warnings(bar, is_box, &[MODES]).contains("millimetres"), "{bar:?}");
    }
    assert!(warnings([100.0, 2e11, 7850.0], false, &[STATIC, "gravity=[0,-9810,0]"]).contains("millimetres"));
    for scale in ["solid.bar.scale=0.001", "solid.bar.scale=1"] {
        assert_eq!(warnings([100.0, 2e11, 7850.0], false, &[MODES, scale]), "");
    }
}

#[test]
fn another_system_of_units_needs_its_own_gravity() {
    let systems = [
        ([1000.0, 2.1e5, 7.85e-9], "mm, tonnes and s", "9810"),
        ([1000.0, 210.0, 7.85e-6], "mm, kg and ms", "0.00981"),
        ([1000.0, 2.1e5, 7.85e-3], "mm, g and ms", "0.00981"),
        ([100.0, 2.1e12, 7.85], "cm, g and s", "981"),
        ([40.0, 3e7, 7.3e-4], "inches", "386.1"),
        ([200.0, 1.7e5, 2.33e-15], "µm", "9.81e6"),
    ];
    for (bar, name, gravity) in systems {
        for given in [&[STATIC][..], &[STATIC, "gravity=[0,0,-9.81]"]] {
            let found = warnings(bar, false, given);
            assert!(found.contains(name) && found.contains(&format!("[0, -{gravity}, 0]")), "{found}");
        }
        assert_eq!(warnings(bar, false, &[STATIC, &format!("gravity=[0,-{gravity},0]")]), "", "{name}");
        assert_eq!(warnings(bar, false, &[MODES]), "", "{name}");
    }
}

#[test]
fn moduli_and_densities_in_the_units_of_a_data_sheet_are_told_so() {
    let slips = [
        ([0.2, 2.1e5, 7850.0], "young = 2.1e11"),
        ([0.2, 70.0, 2700.0], "young = 7e10"),
        ([0.2, 2400.0, 1200.0], "young = 2.4e9"),
        ([0.2, 2.1e11, 7.85], "density = 7850"),
        ([0.2, 2e6, 1.1], "density = 1100"),
    ];
    for (bar, cure) in slips {
        for study in [MODES, STATIC] {
            assert!(warnings(bar, true, &[study]).contains(cure), "{cure}");
        }
    }
}

#[test]
fn real_bodies_in_si_get_no_warning() {
    let bodies = [
        ([40.0, 2e11, 7850.0], true),
        ([800.0, 3e10, 2400.0], true),
        ([30.0, 3e10, 2400.0], false),
        ([2e-4, 1.7e11, 2330.0], false),
        ([0.01, 1.1e12, 3510.0], false),
        ([0.02, 2e3, 1040.0], false),
        ([0.5, 5e6, 16.0], false),
    ];
    for (bar, is_box) in bodies {
        for study in [MODES, STATIC] {
            assert_eq!(warnings(bar, is_box, &[study]), "", "{bar:?}");
        }
    }
}

fn of_spring(settings: &[&str]) -> String {
    let tables = "[load.pull]\nnodes = [1]\nforce = [1, 0, 0]\n";
    let sandbox = Sandbox::new();
    sandbox.write("log.csv", "time,factor\n1520.0,0\n1520.1,1\n");
    sandbox.run(&[SPRING, tables].concat(), settings).succeeds().stderr
}

#[test]
fn a_ramp_that_is_idle_or_unfinished_is_told_so() {
    let time = "time={dt=0.01,steps=2}";
    for ramp in ["'step(t - 1520)'", "[{time=0,factor=0},{time=1520,factor=0},{time=1521,factor=1}]"] {
        assert!(of_spring(&[time, &format!("load.pull.ramp={ramp}")]).contains("never acts"), "{ramp}");
    }
    assert_eq!(of_spring(&[time, "load.pull.ramp='step(t - 0.015)'"]), "");
    assert!(of_spring(&[STATIC, "load.pull.ramp='min(t/5, 1)'"]).contains("short of its final 1"));
    assert_eq!(of_spring(&[STATIC, "load.pull.ramp='min(2*t, 1)'"]), "");
}

#[test]
fn keys_that_the_run_never_reaches_are_told_so() {
    let late = "[{time=1520},{time=1521,offset=[0.1,0,0]}]";
    let floor = format!("obstacle.floor={{plane={{point=[0,-1,0],normal=[0,1,0]}},move={late}}}");
    let keys = [
        ("load.pull.ramp=log.csv", "load.pull.ramp"),
        (&format!("pin.base.move={late}"), "pin.base.move"),
        (&floor, "obstacle.floor.move"),
    ];
    for (setting, key) in keys {
        for run in ["time={dt=0.01,steps=2}", "time={dt={critical=0.5},steps=2}", STATIC] {
            let found = of_spring(&[setting, run]);
            assert!(found.contains(key) && found.contains("subtract 1520 from each"), "{found}");
        }
    }
    let early = "load.pull.ramp=[{time=-9,factor=0},{time=-8,factor=1}]";
    assert!(of_spring(&[early, "time={dt=0.01,steps=2}"]).contains("add 9 to each"));
}

#[test]
fn keys_that_start_late_but_within_the_run_are_sound() {
    let staged = "load.pull.ramp=[{time=2,factor=0},{time=3,factor=1}]";
    for run in ["time={dt=0.5,steps=5}", STATIC] {
        assert_eq!(of_spring(&[staged, run]), "");
    }
}
