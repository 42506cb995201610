//! `energy-momentum`, against the conservation laws.

use crate::harness::*;
use proptest::prelude::*;

/// It turns by 25° a step, about no principal axis, and ν is past the cap on λ.
pub const TUMBLING: &str = r#"gravity = [0, 0, 0]

[solid.block]
box = { size = [0.6, 0.3, 0.15], cells = [2, 1, 1] }
young = 2e5
poisson = 0.45
density = 1000
velocity = [1, 0, 0]
spin = [2, 8, 3]

[probe.tip]
at = [0.6, 0.3, 0.15]

[time]
integrator = "energy-momentum"
dt = 0.05
steps = 12
"#;

/// A pin that moves and turns smoothly.
pub const SHAKEN_WALL: &str = "pin.wall.move={ offset = [0, '0.02*sin(40*t)^4', 0], rotate = { axis = [1, 0, 0], angle = '9*sin(50*t)^4' } }";

const NAME: &str = "time.integrator=energy-momentum";
const TIGHT: &str = "solver.tolerance=1e-10";

/// The most that the scheme itself has added or taken, over the largest kinetic energy.
pub fn energy_error(rows: &Table) -> f64 {
    let [total, work, lost] = ["total", "work", "dissipated"].map(|column| rows.numbers(column));
    let errors: Vec<f64> =
        (0..total.len()).map(|row| total[row] - total[0] - work[row] + lost[row]).collect();
    peak(&errors) / peak(&rows.numbers("kinetic"))
}

/// The largest change of a vector with these `columns`, over its largest component.
pub fn drift(rows: &Table, columns: [&str; 3]) -> f64 {
    let columns = columns.map(|column| rows.numbers(column));
    let first: Vec<f64> = columns.iter().flat_map(|own| vec![own[0]; own.len()]).collect();
    relative_difference(&columns.concat(), &first)
}

#[track_caller]
fn assert_conserved(experiment: &str, settings: &[&str], bound: f64) -> Table {
    let rows = history(experiment, settings);
    let errors = [energy_error(&rows), drift(&rows, ["px", "py", "pz"]), drift(&rows, ["lx", "ly", "lz"])];
    assert!(errors.iter().all(|&error| error < bound), "{settings:?}: {errors:?}");
    rows
}

#[test]
fn a_tumbling_solid_of_every_material_keeps_its_energy_and_momenta() {
    for material in ["stvk", "corotated", "neo-hookean", "stable-neo-hookean", "arap", "warped"] {
        for element in ["linear", "quadratic"] {
            let own = [format!("solid.block.material={material}"), format!("solid.block.element={element}")];
            let rows = assert_conserved(TUMBLING, &[&own[0], &own[1], TIGHT], 1e-9);
            assert!(peak(&rows.numbers("elastic")) > 1e-3 * rows.last("total"), "{own:?}");
        }
    }
    assert!(energy_error(&history(TUMBLING, &["solid.block.material=linear", TIGHT])) < 1e-9);
    assert_conserved(TUMBLING, &["solid.block.mass=consistent", TIGHT], 1e-9);
}

#[test]
fn steel_tumbles_by_fifty_degrees_a_step_in_few_updates() {
    let rows = assert_conserved(TUMBLING, &["solid.block.young=2e11", "time.dt=0.1"], 1e-5);
    assert!(peak(&rows.numbers("iterations")) <= 8.0, "{:?}", rows.numbers("iterations"));
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn so_it_is_at_any_stiffness_and_step(stiffness in 5.5..11.0f64, step in -7.0..-1.0f64, spin in prop::array::uniform3(-5.0..5.0f64)) {
        let young = format!("solid.block.young={}", 10f64.powf(stiffness));
        assert_conserved(TUMBLING, &[&young, &format!("time.dt={}", 10f64.powf(step)), &format!("solid.block.spin={spin:?}")], 1e-5);
    }
}

#[test]
fn a_tumbling_cloth_keeps_them_with_its_hinges_and_its_filling() {
    let balloon = format!(
        "gravity = [0, 0, 0]\n[cloth.skin]\nmesh = '{}'\ndensity = 0.5\nstiffness = 20\nbending = 1e-3\nbulk = 1000\n\
         velocity = ['1 + 5*x', '-5*y', 0]\nspin = [2, 15, 5]\n[time]\ndt = 0.02\nsteps = 8",
        project("example-meshes/balloon.obj").display()
    );
    assert_conserved(&balloon, &[NAME, TIGHT], 1e-9);
}

#[test]
fn a_stiff_chain_whips_under_gravity_and_keeps_its_energy() {
    let rows = history(THREAD, &[NAME, "strand.thread.stiffness=1e5"]);
    assert!(energy_error(&rows) < 1e-5 && peak(&rows.numbers("tip.uy")) > 9.0);
}

#[test]
fn viscosity_takes_no_angular_momentum_and_the_ledger_has_what_it_takes() {
    let rows = assert_conserved(TUMBLING, &["solid.block.rayleigh.stiffness=0.01", TIGHT], 1e-9);
    assert!(rows.last("dissipated") > 1e-3 * rows.last("total"));
}

#[test]
fn the_ledger_closes_with_moving_pins_loads_damping_and_yielding() {
    let pressed =
        "load.wind={ box = { min = [-1, 0.2, -1], max = [1, 0.2, 1] }, pressure = 3000, ramp = 'sin(40*t)' }";
    let yielding = "solid.beam.plasticity={ model = 'von-mises', yield_stress = 1e4, hardening = 1e5 }";
    let damped = "solid.beam.rayleigh={ mass = 5, stiffness = 5e-4 }";
    for beam in on_both_elements(BEAM) {
        for own in [pressed, yielding, "solid.beam.mass=consistent"] {
            let rows = history(&beam, &[NAME, TIGHT, SHAKEN_WALL, damped, own]);
            assert!(
                energy_error(&rows) < 1e-8 && rows.last("dissipated") > 0.0,
                "{own}: {}",
                energy_error(&rows)
            );
        }
    }
}

#[test]
fn a_block_bounces_on_a_penalty_with_all_its_energy() {
    let floor = "[obstacle.floor]\nplane = { point = [0, -0.02, 0], normal = [0, 1, 0] }\n";
    let dropped =
        ["solid.block.spin=[0, 0, 1]", "solid.block.velocity=[0, -1, 0]", "time.dt=0.01", "time.steps=30"];
    let rows = history(&[TUMBLING, floor].concat(), &dropped);
    assert!(energy_error(&rows) < 1e-4 && rows.last("py") > 0.0, "{}", energy_error(&rows));
}

#[test]
fn a_solve_that_is_cut_short_is_not_called_converged() {
    for name in ["energy-momentum", "radau5"] {
        let settings = [&format!("time.integrator={name}"), "solver.max_iterations=1"];
        Sandbox::new().run(TUMBLING, &settings).fails(1, &["solver.max_iterations"]);
    }
}
