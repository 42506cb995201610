//! A `Simulation` that another crate steps, and the operators that its integrators get.

use crate::harness::*;
use std::sync::{Arc, Mutex};
use stiffstep::{
    Experiment, Integrator, Options, Registry, Simulation, SolveFailure, SparseMatrix, State, Stop, System,
};

#[allow(dead_code, reason = "the example's `main` is not called")]
#[path = "../../examples/operators.rs"]
mod operators;
#[path = "../../examples/simulation.rs"]
mod stepping;

const FLOOR: &str = "obstacle.floor.plane={ point = [0, -0.002, 0], normal = [0, 1, 0] }";
const PLASTIC: &str = "solid.beam.plasticity={ model = 'von-mises', yield_stress = 1e4, hardening = 2e5 }";
const ADAPTIVE: [&str; 2] =
    ["time={ integrator = 'tr-bdf2', duration = 0.05 }", "time.adaptive.tolerance=1e-3"];

/// The beam is pulled until it breaks, and its wall lets go in step 26.
const BREAKING: [&str; 5] = [
    "gravity=[0, 0, 0]",
    "solid.beam.fracture.stress=3e4",
    "solid.beam.rayleigh.stiffness=0.005",
    "pin.grip={ box = { min = [0.6, -1, -1], max = [0.6, 1, 1] }, move.offset = ['0.2*t', 0, 0] }",
    "pin.wall.until=0.255",
];

fn experiment(text: &str, settings: &[&str]) -> Experiment {
    let sandbox = Sandbox::new();
    let mut experiment = Experiment::load(sandbox.write("case.toml", text).path("case.toml")).unwrap();
    for setting in settings {
        let (key, value) = setting.split_once('=').unwrap();
        experiment.set(key, value).unwrap();
    }
    experiment
}

pub fn simulation(text: &str, settings: &[&str]) -> Simulation {
    experiment(text, settings).simulation(&Registry::default()).unwrap()
}

fn spring(settings: &[&str]) -> Simulation {
    simulation(
        SPRING,
        &[&["time={ integrator = 'backward-euler', dt = 0.01, steps = 3 }"], settings].concat(),
    )
}

/// All that can be read after each of `count` steps, as text that keeps every bit.
fn trace(simulation: &mut Simulation, count: usize) -> Vec<String> {
    let step = |_| {
        let report = simulation.step().unwrap();
        format!(
            "{report:?} {:?} {:?} {:?}",
            simulation.energies(),
            simulation.displacement(),
            simulation.velocity()
        )
    };
    (0..count).map(step).collect()
}

/// Values within ±`size` with no pattern to them, and zero on the pinned DOFs.
fn scattered(simulation: &Simulation, size: f64, seed: f64) -> Vec<f64> {
    let value =
        |(dof, is_free): (usize, bool)| f64::from(is_free) * size * (seed * (1 + dof * dof) as f64).sin();
    simulation.free().into_iter().enumerate().map(value).collect()
}

fn plus(x: &[f64], scale: f64, y: &[f64]) -> Vec<f64> {
    x.iter().zip(y).map(|(x, y)| x + scale * y).collect()
}

fn dot(x: &[f64], y: &[f64]) -> f64 {
    x.iter().zip(y).map(|(x, y)| x * y).sum()
}

fn entry(matrix: &SparseMatrix, row: usize, column: usize) -> f64 {
    matrix.row(row).filter(|(own, _)| *own == column).map(|(_, value)| value).sum()
}

fn node_at(simulation: &Simulation, point: [f64; 3]) -> usize {
    let is_there = |rest: &[f64]| peak(&plus(rest, -1.0, &point)) < 1e-12;
    simulation.rest().chunks(3).position(is_there).unwrap()
}

#[test]
fn it_takes_the_steps_of_the_command_with_the_same_bits_whatever_is_read_between_them() {
    let breaking = [&BREAKING[..], &["time.steps=30"]].concat();
    let cases: [(&str, &[&str], [f64; 3]); 9] = [
        (BEAM, &[], [0.6, 0.2, 0.2]),
        (BEAM, &["time.integrator=verlet", "time.dt=2e-4"], [0.6, 0.2, 0.2]),
        (BEAM, &["time.integrator=deepwarp"], [0.6, 0.2, 0.2]),
        (BEAM, &ADAPTIVE, [0.6, 0.2, 0.2]),
        (BEAM, &[FLOOR, "contact.friction=0.3", PLASTIC], [0.6, 0.2, 0.2]),
        (BEAM, &["study={ kind = 'static', steps = 3 }"], [0.6, 0.2, 0.2]),
        (BEAM, &breaking, [0.6, 0.2, 0.2]),
        (SHEET, &["time.integrator=xpbd"], [1.0, 0.0, 1.0]),
        (THREAD, &["time.steps=10"], [10.0, 0.0, 0.0]),
    ];
    for (text, settings, tip) in cases {
        let (rows, mut run) = (history(text, settings), simulation(text, settings));
        let tip = node_at(&run, tip);
        let columns = ["step", "time", "dt", "iterations", "total", "work", "dissipated", "tip.uy", "tip.vx"];
        let columns = columns.map(|column| rows.numbers(column));
        for row in 1..rows.rows.len() {
            assert!(!run.is_finished());
            let read = [run.forces(), run.stiffness_matrix().unwrap().values, run.damping_matrix().values];
            assert!(read.concat().iter().all(|value| value.is_finite()) && run.energy().is_finite());
            let (report, energies) = (run.step().unwrap(), run.energies());
            let found = [
                report.step as f64,
                report.time,
                report.dt,
                report.iterations as f64,
                energies.total(),
                energies.work,
                energies.dissipated,
                run.displacement()[3 * tip + 1],
                run.velocity()[3 * tip],
            ];
            assert_eq!(found, columns.each_ref().map(|column| column[row]), "{settings:?}");
        }
        assert!(run.is_finished());
    }
}

#[test]
fn it_steps_on_past_the_duration() {
    assert_eq!(
        trace(&mut spring(&["gravity.0=1"]), 9),
        trace(&mut spring(&["gravity.0=1", "time.steps=9"]), 9)
    );

    let mut uneven = spring(&["time={ dt = 0.25, duration = 0.625 }"]);
    let ends = [(); 5].map(|()| uneven.step().map(|report| (report.time, report.dt)).unwrap());
    assert_eq!(ends, [(0.25, 0.25), (0.5, 0.25), (0.625, 0.125), (0.875, 0.25), (1.125, 0.25)]);

    // u = g (1 − cos ω t) / ω².
    let mut adaptive = spring(&[&ADAPTIVE[..], &["gravity.0=1", "time.adaptive.tolerance=1e-7"]].concat());
    while adaptive.time() < 0.3 {
        adaptive.step().unwrap();
    }
    assert_near(adaptive.displacement()[3], 0.01 * (1.0 - (10.0 * adaptive.time()).cos()), 1e-4);
}

#[test]
fn a_spring_has_its_matrices_forces_and_steps_in_closed_form() {
    let mut run = spring(&["network.spring.damping=3", "gravity=[0, -10, 0]"]);
    assert_eq!(run.rest(), [0.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    assert_eq!(run.free(), [false, false, false, true, true, true]);
    assert_eq!(run.mass_matrix().values, [1.0, 1.0, 1.0, 2.0, 2.0, 2.0]);

    // The pinned node stays where its pin is.
    run.set_state(&[9.0, 9.0, 9.0, 0.25, 0.0, 0.0], &[9.0, 9.0, 9.0, 2.0, 0.0, 0.0]).unwrap();
    assert_eq!(run.displacement(), [0.0, 0.0, 0.0, 0.25, 0.0, 0.0]);
    assert!(relative_difference(&run.forces(), &[56.0, -10.0, 0.0, -56.0, -20.0, 0.0]) < 1e-14);
    assert_near(run.energy(), 6.25, 1e-14);
    assert_near(run.energies().total(), 6.25 + 4.0, 1e-14);
    let (stiffness, damping) = (run.stiffness_matrix().unwrap(), run.damping_matrix());
    // Across the spring, the stiffness is its tension, the damper's included, over its length.
    for (found, exact) in [
        (entry(&stiffness, 3, 3), 200.0),
        (entry(&stiffness, 0, 3), -200.0),
        (entry(&stiffness, 4, 4), 56.0 / 1.25),
        (entry(&damping, 3, 3), 3.0),
    ] {
        assert_near(found, exact, 1e-14);
    }

    // Backward Euler: v₁ = (m v − h k u) / (m + h² k).
    let mut run = spring(&[]);
    run.set_state(&[0.0, 0.0, 0.0, 0.25, 0.0, 0.0], &[0.0, 0.0, 0.0, 2.0, 0.0, 0.0]).unwrap();
    run.step().unwrap();
    assert_near(run.velocity()[3], 3.5 / 2.02, 1e-10);
}

#[test]
fn the_matrices_and_the_energy_agree_with_differences_of_the_forces() {
    let damped = ["solid.beam.rayleigh={ mass = 2, stiffness = 0.01 }", "load.top.force=[0, 30, 10]"];
    let cloth = ["cloth.sheet.bending=1e-3", "cloth.sheet.damping=0.5"];
    let touching = [
        FLOOR,
        "contact.method=penalty",
        "solid.beam.rayleigh.mass=1",
        "solid.beam.translate=[0, -0.0015, 0]",
    ];
    for (text, settings, mass) in [(BEAM, &damped[..], 24.0), (SHEET, &cloth, 0.5), (BEAM, &touching, 24.0)] {
        let mut run = simulation(text, settings);
        assert_near(run.mass_matrix().values.iter().sum(), 3.0 * mass, 1e-12);
        let [u, v, way] =
            [(0.005, 1.0), (0.1, 2.0), (1.0, 3.0)].map(|(size, seed)| scattered(&run, size, seed));
        let (still, epsilon) = (vec![0.0; u.len()], 1e-7);
        let mut differences = |v: &[f64], along_u: f64, along_v: f64| {
            let [behind, ahead] = [-epsilon, epsilon].map(|step| {
                run.set_state(&plus(&u, along_u * step, &way), &plus(v, along_v * step, &way)).unwrap();
                (run.forces(), run.energy())
            });
            let forces: Vec<f64> =
                plus(&behind.0, -1.0, &ahead.0).iter().map(|change| change / (2.0 * epsilon)).collect();
            (forces, (behind.1 - ahead.1) / (2.0 * epsilon))
        };
        let ((by_u, slope), (by_v, _)) = (differences(&still, 1.0, 0.0), differences(&v, 0.0, 1.0));
        run.set_state(&u, &still).unwrap();
        assert!(
            relative_difference(&run.stiffness_matrix().unwrap().multiply(&way), &by_u) < 1e-6,
            "{settings:?}"
        );
        assert_near(dot(&run.forces(), &way), slope, 1e-6);
        run.set_state(&u, &v).unwrap();
        assert!(relative_difference(&run.damping_matrix().multiply(&way), &by_v) < 1e-5, "{settings:?}");
        assert_near(0.5 * dot(&run.mass_matrix().multiply(&v), &v), run.energies().kinetic, 1e-12);
    }
}

#[test]
fn nodes_are_in_the_order_of_their_file_and_keep_their_places_as_cracks_add_more() {
    // A row of tetrahedra along a helix, with its nodes listed out of order, and one that no element uses.
    let place = |node: usize| node * 7 % 24;
    let point = |node: usize| [0.3 * node as f64, (2.3 * node as f64).cos(), (2.3 * node as f64).sin()];
    let mut listed = [[0.0; 3]; 24];
    (0..24).for_each(|node| listed[place(node)] = point(node));
    let mut mesh = "v 9 9 9\n".to_owned();
    mesh.extend(listed.iter().map(|[x, y, z]| format!("v {x} {y} {z}\n")));
    mesh.extend(
        (0..21)
            .map(|first| [0, 1, 2, 3].map(|corner| 1 + place(first + corner)))
            .map(|[a, b, c, d]| format!("t {a} {b} {c} {d}\n")),
    );
    let sandbox = Sandbox::new();
    let text = "[solid.row]\nmesh = 'row.vt'\nelement = 'linear'\nyoung = 1e6\npoisson = 0.3\ndensity = 1\n[time]\ndt = 0.01\nsteps = 1\n";
    sandbox.write("row.vt", mesh).write("case.toml", text);
    let run = Experiment::load(sandbox.path("case.toml")).unwrap().simulation(&Registry::default()).unwrap();
    assert_eq!(run.rest(), listed.as_flattened());
    let stiffness = run.stiffness_matrix().unwrap();
    for node in 0..24_usize {
        let mut neighbours: Vec<usize> = (node.saturating_sub(3)..24.min(node + 4)).map(place).collect();
        neighbours.sort_unstable();
        let mut found: Vec<usize> = stiffness.row(3 * place(node)).map(|(column, _)| column / 3).collect();
        found.dedup();
        assert_eq!(found, neighbours);
    }

    let bead = "network.bead={ points = [[5, 0, 0]], masses = 1, bonds = [], stiffness = 9 }";
    let mut run = simulation(BEAM, &[&BREAKING[..], &[bead]].concat());
    for _ in 0..30 {
        let before = run.rest();
        let added = run.step().unwrap().new_nodes;
        assert!(run.rest().starts_with(&before) && run.rest().len() == before.len() + 3 * added);
    }
    assert!(run.points() > 97 && node_at(&run, [5.0, 0.0, 0.0]) == 96);
    assert_near(run.mass_matrix().values.iter().sum(), 75.0, 1e-12);
}

#[test]
fn a_restored_run_has_the_same_bits_across_cracks_released_pins_and_contact() {
    let released = ["time.integrator=xpbd", "pin.rail.until=0.25"];
    let cases: [(&str, &[&str]); 6] = [
        (BEAM, &BREAKING),
        (BEAM, &[FLOOR, "contact.friction=0.3", PLASTIC, "time.integrator=bdf2"]),
        (BEAM, &ADAPTIVE),
        (BEAM, &["time.integrator=deepwarp"]),
        (BEAM, &["time.integrator=verlet", "time.dt=2e-4", FLOOR]),
        (SHEET, &released),
    ];
    for (text, settings) in cases {
        let mut run = simulation(text, settings);
        let legs = [3, 17, 9, 5].map(|steps| (run.snapshot(), trace(&mut run, steps)));
        // Backwards and forwards, in the same simulation and in a new one.
        for leg in [2, 0, 3, 1] {
            let (snapshot, expected) = &legs[leg];
            for run in [&mut run, &mut simulation(text, settings)] {
                run.restore(snapshot).unwrap();
                assert!(trace(run, expected.len()) == *expected, "leg {leg} of {settings:?}");
            }
        }
    }
}

#[test]
fn a_state_that_is_set_runs_like_one_that_starts_so() {
    for integrator in ["bdf2", "generalized-alpha", "rk4"] {
        let name = format!("time.integrator={integrator}");
        let mut fresh = spring(&[&name, "network.spring.velocity=[1, 2, 0]"]);
        let mut used = spring(&[&name, "network.spring.velocity=[-3, 0, 1]"]);
        trace(&mut used, 5);
        used.set_state(&fresh.displacement(), &fresh.velocity()).unwrap();
        assert_eq!((used.steps(), used.time(), used.energies()), (5, 0.05, fresh.energies()));
        trace(&mut used, 5);
        trace(&mut fresh, 5);
        assert!(relative_difference(&used.displacement(), &fresh.displacement()) < 1e-6, "{integrator}");
    }
}

#[test]
fn a_bad_state_or_snapshot_is_refused_and_changes_nothing() {
    let settings = [FLOOR, "solid.beam.invertible=false"];
    let (mut run, mut untouched) = (simulation(BEAM, &settings), simulation(BEAM, &settings));
    assert_eq!(trace(&mut run, 2), trace(&mut untouched, 2));
    let (zero, tip) = (vec![0.0; 3 * run.points()], node_at(&run, [0.6, 0.2, 0.2]));
    let with = |dof: usize, value: f64| {
        let mut values = zero.clone();
        values[dof] = value;
        values
    };
    let sunk = [0.0, -0.05, 0.0].repeat(run.points());
    let cases = [
        (&zero[1..], &zero[..], "the displacement has 287 values, and needs 288"),
        (&zero, &[], "the velocity has 0 values"),
        (&with(7, f64::NAN), &zero, "the displacement of node 2 is not finite"),
        (&zero, &with(0, f64::INFINITY), "the velocity of node 0 is not finite"),
        (&with(3 * tip, 1e300), &zero, "too large"),
        (&sunk, &zero, "overlaps"),
    ];
    for (displacement, velocity, cause) in cases {
        let error = run.set_state(displacement, velocity).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    for other in [simulation(BEAM, &[&settings[..], &["solid.beam.young=2e6"]].concat()), spring(&[])] {
        assert!(run.restore(&other.snapshot()).unwrap_err().to_string().contains("different experiment"));
    }
    assert_eq!(trace(&mut run, 3), trace(&mut untouched, 3));

    let error = simulation(BEAM, &settings[1..]).set_state(&with(3 * tip, -0.5), &zero).unwrap_err();
    assert!(error.to_string().contains("inside out"), "{error}");
    let error = simulation(BEAM, &["study.kind=static"]).set_state(&zero, &with(3 * tip, 1.0)).unwrap_err();
    assert!(error.to_string().contains("the velocity must be zero"), "{error}");
}

#[test]
fn a_run_that_stops_says_why_and_can_go_on_from_another_state() {
    let mut run =
        spring(&["time.integrator=forward-euler", "time.dt=1", "network.spring.velocity=[0.001, 0, 0]"]);
    assert_eq!((0..100).find_map(|_| run.step().err()), Some(Stop::Gained));
    run.set_state(&[0.0; 6], &[0.0; 6]).unwrap();
    run.step().unwrap();

    let mut run = simulation(BEAM, &["solver={ max_iterations = 1, tolerance = 1e-12 }", "time.dt=1"]);
    let stop = run.step().unwrap_err();
    assert_eq!(
        (stop, run.steps(), peak(&run.displacement())),
        (Stop::NotConverged(SolveFailure::IterationLimit), 0, 0.0)
    );
    assert!(Box::<dyn std::error::Error>::from(stop).to_string().contains("solver.max_iterations"));
}

#[test]
fn an_experiment_that_is_no_simulation_is_refused_or_warned_of() {
    let refusal =
        |experiment: Experiment| experiment.simulation(&Registry::default()).err().unwrap().to_string();
    assert!(refusal(Experiment::bundled("four-bar").unwrap()).contains("Experiment::linkage"));
    assert!(refusal(experiment(BEAM, &["time.integrator=bdf3"])).contains("did you mean `bdf2`"));
    assert!(refusal(experiment(&edited(BEAM, WALL, ""), &["time.start=static"])).contains("equilibrium"));
    let run = simulation(BEAM, &["study.kind=modes"]);
    assert!(run.warnings().iter().any(|warning| warning.starts_with("study: no effect")));
}

#[test]
fn a_sweep_of_equilibria_is_left_out_but_for_its_steps() {
    let sweep = "study={ kind = 'sweep', of = 'static', steps = 3, vary = [{ key = 'solid.beam.young', values = [2e6, 3e6] }] }";
    let mut swept = simulation(BEAM, &[sweep]);
    let mut plain = simulation(BEAM, &["study={ kind = 'static', steps = 3 }"]);
    let is_warned = |run: &Simulation| run.warnings().iter().any(|warning| warning.starts_with("study: "));
    assert!(is_warned(&swept) && !is_warned(&plain));
    assert_eq!(trace(&mut swept, 3), trace(&mut plain, 3));
}

#[test]
fn it_can_be_stepped_from_a_thread_with_a_small_stack() {
    let mut run = simulation(BEAM, &[FLOOR]);
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(move || trace(&mut run, 3));
    assert_eq!(thread.unwrap().join().unwrap(), trace(&mut simulation(BEAM, &[FLOOR]), 3));
}

/// Stands still, and records how far the system's products and its solve are from its matrices.
struct Auditor(Arc<Mutex<Vec<f64>>>);

impl Integrator for Auditor {
    fn step(&mut self, system: &mut System, from: &State, _: &mut State, _: f64) -> Result<(), SolveFailure> {
        let x: Vec<f64> =
            system.free().iter().enumerate().map(|(dof, free)| free * (dof as f64).sin()).collect();
        let mass = system.mass_matrix().multiply(&x);
        let stiffness = system.stiffness_matrix(from).unwrap().multiply(&x);
        let damping = system.damping_matrix(from).multiply(&x);
        let (mut by_mass, mut by_jacobian) = (Vec::new(), Vec::new());
        system.mass_product(&x, &mut by_mass);
        system.jacobian_product(from, 1.0, 3.0, &x, &mut by_jacobian);
        let mut solved = plus(&plus(&mass, 1e-4, &stiffness), 1e-2, &damping);
        system.shifted_solve(from, 1e-4, 1e-2, &mut solved)?;
        *self.0.lock().unwrap() = vec![
            relative_difference(&by_mass, &mass),
            relative_difference(&by_jacobian, &plus(&stiffness, 3.0, &damping)),
            relative_difference(&solved, &x),
        ];
        Ok(())
    }

    fn is_implicit(&self) -> bool {
        true
    }
}

/// Asks for a solve with no weight on K.
struct Unweighted;

impl Integrator for Unweighted {
    fn step(&mut self, system: &mut System, from: &State, _: &mut State, _: f64) -> Result<(), SolveFailure> {
        let mut x = vec![0.0; system.free().len()];
        system.shifted_solve(from, 0.0, 1e-2, &mut x)
    }

    fn is_implicit(&self) -> bool {
        true
    }
}

#[test]
#[should_panic(expected = "position_weight must be positive")]
fn a_shifted_solve_needs_a_positive_weight_on_the_stiffness() {
    let mut registry = Registry::default();
    registry.add_integrator("unweighted", "", || Unweighted);
    let _ = experiment(BEAM, &["time.integrator=unweighted"]).simulation(&registry).unwrap().step();
}

#[test]
fn an_integrators_products_and_solve_agree_with_its_matrices() {
    let (errors, mut registry) = (Arc::new(Mutex::new(Vec::new())), Registry::default());
    let shared = errors.clone();
    registry.add_integrator("auditor", "", move || Auditor(shared.clone()));
    let settings = [
        "time.integrator=auditor",
        "solid.beam.rayleigh={ mass = 2, stiffness = 0.01 }",
        "solver.tolerance=1e-11",
    ];
    let mut run = experiment(BEAM, &settings).simulation(&registry).unwrap();
    run.set_state(&scattered(&run, 0.005, 1.0), &vec![0.0; 3 * run.points()]).unwrap();
    run.step().unwrap();
    let errors = errors.lock().unwrap();
    assert!(errors.len() == 3 && peak(&errors) < 1e-9, "{errors:?}");
}

#[test]
fn the_operators_make_a_rosenbrock_method_of_order_two() {
    let (sandbox, registry, mut options) = (Sandbox::new(), operators::registry(), Options::default());
    options.out = Some(sandbox.path("out"));
    operators::experiment().unwrap().run(&registry, &options).unwrap();
    assert_near(sandbox.table("orders.csv").numbers("order")[0], 2.0, 0.1);

    // On a linear problem it is the trapezoidal rule, which turns the phase by 2 atan(ω h / 2) in each step.
    let settings =
        ["time={ integrator = 'rosenbrock', dt = 0.05, steps = 7 }", "network.spring.velocity=[1, 0, 0]"];
    let mut run = experiment(SPRING, &settings).simulation(&registry).unwrap();
    trace(&mut run, 7);
    assert_near(run.displacement()[3], 0.1 * (14.0 * 0.25_f64.atan()).sin(), 1e-8);
}

#[test]
fn the_example_of_a_simulation_runs() {
    stepping::main().unwrap();
}
