//! Vertex block descent: its limit is backward Euler, for every kind of term.

use crate::harness::*;

const SOFT: &str = "solid.beam.young=1e5";
const SHAKEN: &str = "pin.wall.move={offset=[0,'0.02*sin(20*t)^2',0]}";
const TIGHT: &str = "solver.tolerance=1e-10";

fn by_vbd(experiment: &str, settings: &[&str], scheme: &str) -> Table {
    history(experiment, &[settings, &["time.integrator=vbd", &format!("scheme.vbd={{{scheme}}}")]].concat())
}

/// With these `iterations` it is backward Euler in each of `columns`, and with two it says that it is not.
#[track_caller]
fn assert_converges(experiment: &str, settings: &[&str], iterations: u32, columns: &[&str]) {
    let exact = history(experiment, &[settings, &[TIGHT]].concat());
    let [rough, fine] =
        [2, iterations].map(|count| by_vbd(experiment, settings, &format!("iterations={count}")));
    for column in columns {
        let error = relative_difference(&fine.numbers(column), &exact.numbers(column));
        assert!(error < 1e-6, "{settings:?}, {column}: {error}");
    }
    assert!(peak(&fine.numbers("residual")) < 1e-4 * peak(&rough.numbers("residual")), "{settings:?}");
}

#[test]
fn a_solid_converges_to_backward_euler_with_its_ledger_and_reaction() {
    let damped = "solid.beam.rayleigh={mass=2,stiffness=1e-3}";
    let cases: [&[&str]; 5] = [
        &[damped, "solid.beam.poisson=0.45"],
        &[damped, "solid.beam.mass=consistent"],
        &["solid.beam.material=corotated", "pin.slide={box={min=[0.6,-1,-1],max=[1,1,1]},axes='xz'}"],
        &["solid.beam.material=stvk", "load.air={box={min=[0.6,-1,-1],max=[1,1,1]},pressure=500}"],
        &["solid.beam.plasticity={model='von-mises',yield_stress=500,hardening=2e4}"],
    ];
    for experiment in on_both_elements(BEAM) {
        for case in cases {
            let settings = [&[SOFT, SHAKEN, "time.dt=0.004"], case].concat();
            assert_converges(&experiment, &settings, 80, &["tip.uy", "total", "work", "wall.fy"]);
        }
    }
}

#[test]
fn a_cloth_converges_to_backward_euler_with_bending_damping_and_wind() {
    let settings = [
        "cloth.sheet.bending=1e-3",
        "cloth.sheet.damping=0.05",
        "cloth.sheet.wind={velocity=[0,2,0]}",
        "time.dt=0.01",
    ];
    assert_converges(SHEET, &settings, 100, &["tip.uy", "dissipated", "rail.fy"]);
}

#[test]
fn one_sweep_solves_one_node_and_substeps_are_shorter_steps() {
    let spring = format!("{SPRING}[time]\nintegrator = 'backward-euler'\ndt = 0.05\nsteps = 40\n");
    let settings = ["network.spring.velocity=[0.1,0,0]", "network.spring.damping=3"];
    let exact = history(&spring, &[&settings[..], &[TIGHT]].concat());
    let longer = [&settings[..], &["time.dt=0.2", "time.steps=10"]].concat();
    let found = by_vbd(&spring, &longer, "iterations=1,substeps=4");
    for column in ["tip.ux", "dissipated"] {
        let exact: Vec<f64> = exact.numbers(column).into_iter().step_by(4).collect();
        assert!(relative_difference(&found.numbers(column), &exact) < 1e-10, "{column}");
    }
}

#[test]
fn a_stiff_body_falls_freely_on_one_sweep() {
    let run = by_vbd(&edited(BEAM, WALL, ""), &["solid.beam.young=1e9"], "iterations=1");
    assert_near(run.last("tip.uy"), -9.81 * 1e-4 * 55.0, 1e-9);
}

#[test]
fn too_few_sweeps_add_no_energy_to_a_swinging_beam() {
    let run = by_vbd(BEAM, &["time.dt=0.02", "time.steps=100"], "iterations=10");
    assert!(run.numbers("total").iter().all(|&total| total <= 0.0), "{:?}", run.numbers("total"));
}

#[test]
fn a_block_comes_to_rest_on_a_floor_by_the_penalty() {
    let dropped = edited(
        BEAM,
        WALL,
        "[obstacle.floor]\nplane = { point = [0, -0.002, 0], normal = [0, 1, 0] }\nfriction = 0.5\n",
    );
    let (sandbox, settings) =
        (Sandbox::new(), ["time.integrator=vbd", "scheme.vbd.iterations=40", "time.steps=60"]);
    let output = sandbox.run(&dropped, &settings).succeeds();
    assert!(output.stdout.contains("penalty") && output.stdout.contains("converged or not"), "{output:?}");
    assert_near(sandbox.table("history.csv").last("floor.fy").abs(), 24.0 * 9.81, 0.01);
    let barrier = [&settings[..], &["contact.method=barrier"]].concat();
    Sandbox::new().run(&dropped, &barrier).fails(2, &["does not end on a converged solve"]);
}

#[test]
fn it_is_one_of_the_solvers_and_is_not_called_converged_short_of_the_tolerance() {
    for (young, status) in [("solid.beam.young=1e4", "completed"), ("solid.beam.young=1e10", "not-converged")]
    {
        let solves = table(
            BEAM,
            &[young, "time.steps=2", "study={kind='solvers',solvers=['auto','vbd']}"],
            "solvers.csv",
        );
        let own = solves.filter("solver", |name| name == "vbd");
        assert!(own.text("status").iter().all(|found| *found == status));
        assert_eq!(own.last("residual") <= 1e-10, status == "completed");
    }
}

#[test]
fn it_resumes_with_the_same_bits() {
    let settings = ["time.integrator=vbd", "scheme.vbd.substeps=2", SHAKEN, "solid.beam.box.cells=[20,6,6]"];
    assert_resumes(BEAM, &settings, 2, 4);
}
