//! `mesh_error` beside true errors. Those of the boxes are from `benches/mesh-error.json`: NGSolve at order 4.

use crate::harness::*;
use std::f64::consts::{FRAC_PI_2, PI};

const ELEMENTS: [&str; 2] = ["quadratic", "linear"];
const NO_GRAVITY: &str = "gravity = [0, 0, 0]\n";
const STATIC: &str = "[study]\nkind = \"static\"\n";
const MODES: &str = "[study]\nkind = \"modes\"\ncount = 4\n";
const BAR: [f64; 3] = [1.0, 0.2, 0.2];

/// A box with μ = 1, a density of 1, and small strains.
fn unit_box(size: [f64; 3], cells: [u32; 3], element: &str, poisson: f64) -> String {
    let young = 2.0 * (1.0 + poisson);
    format!(
        "[solid.body]\nbox = {{ size = {size:?}, cells = {cells:?} }}\nelement = \"{element}\"\nmaterial = \"linear\"\nyoung = {young}\npoisson = {poisson}\ndensity = 1\n"
    )
}

fn rubber(cells: [u32; 3], element: &str) -> String {
    format!(
        "[solid.body]\nbox = {{ size = {BAR:?}, cells = {cells:?} }}\nelement = \"{element}\"\nyoung = 1e6\npoisson = 0.3\ndensity = 1000\n"
    )
}

fn end(length: f64) -> String {
    format!("box = {{ min = [{}, -1, -1], max = [2, 1, 1] }}\n", length - 1e-9)
}

fn steps(count: u32) -> String {
    format!("[time]\nintegrator = \"backward-euler\"\ndt = 0.04\nsteps = {count}\n")
}

fn completed(experiment: &str, settings: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.run(experiment, settings).succeeds();
    sandbox
}

fn estimate(sandbox: &Sandbox) -> f64 {
    sandbox.summary()["mesh_error"].as_f64().unwrap()
}

fn stored_energy(sandbox: &Sandbox) -> f64 {
    peak(&sandbox.table("history.csv").numbers("elastic"))
}

fn error(found: f64, exact: f64) -> f64 {
    (found - exact).abs() / found.max(exact)
}

#[track_caller]
fn assert_within_two(sandbox: &Sandbox, true_error: f64) {
    let found = estimate(sandbox);
    assert!(
        (0.5..=2.0).contains(&(found / true_error)),
        "{found} against {true_error} for\n{}",
        sandbox.read("case.toml")
    );
}

#[track_caller]
fn assert_energy_error(experiment: &str, exact: f64) {
    let sandbox = completed(experiment, &[]);
    assert_within_two(&sandbox, error(stored_energy(&sandbox), exact));
}

#[test]
fn it_follows_the_true_error_under_forces_and_sees_locking() {
    for element in ELEMENTS {
        for (poisson, sagging, bent) in [(0.3, 0.120799, 0.768426), (0.499, 0.101427, 0.664615)] {
            assert_energy_error(
                &format!(
                    "gravity = [0, 1, 0]\n{}{WALL}{STATIC}",
                    unit_box(BAR, [10, 2, 2], element, poisson)
                ),
                sagging,
            );
            let rod = unit_box([1.0, 0.02, 0.02], [25, 1, 1], element, poisson);
            assert_energy_error(
                &format!("{NO_GRAVITY}{rod}{WALL}[load.end]\n{}traction = [0, 1e-6, 0]\n{STATIC}", end(1.0)),
                1e-12 * bent,
            );
        }
    }
}

/// One quadratic element across has a stress without jumps in torsion, which recovery alone would call exact.
#[test]
fn it_follows_the_true_error_under_moved_pins() {
    let moved = |body: String, length: f64, key: &str| {
        format!(
            "{NO_GRAVITY}{body}{WALL}[pin.end]\n{}move = [{{ time = 0 }}, {{ time = 1, {key} }}]\n{STATIC}",
            end(length)
        )
    };
    for element in ELEMENTS {
        for (poisson, squeezed) in [(0.3, 0.29537), (0.499, 0.499918)] {
            let block = unit_box([0.05, 0.1, 0.1], [2, 3, 3], element, poisson);
            assert_energy_error(&moved(block, 0.05, "offset = [-1e-3, 0, 0]"), 1e-6 * squeezed);
        }
        let shaft = unit_box([0.5, 0.1, 0.1], [5, 1, 1], element, 0.3);
        let twisted = moved(shaft, 0.5, "rotate = { axis = [1, 0, 0], angle = 0.01 }");
        assert_energy_error(&twisted, 1.4151e-5 * 0.01_f64.to_radians().powi(2));
    }
}

#[test]
fn it_follows_the_true_error_of_flat_elements_and_of_two_materials() {
    let pulled = |body: &str| {
        format!("{NO_GRAVITY}{body}{WALL}[load.end]\n{}traction = [0, 1e-6, 0]\n{STATIC}", end(1.0))
    };
    let upper = "[solid.body.region.upper]\nbox = { min = [-1, 0.1, -1], max = [2, 1, 1] }\nyoung = 52\npoisson = 0.3\n";
    for element in ELEMENTS {
        assert_energy_error(&pulled(&unit_box([1.0, 0.01, 0.1], [5, 1, 1], element, 0.0)), 10.0006e-12);
        assert_energy_error(&pulled(&(unit_box(BAR, [10, 2, 2], element, 0.3) + upper)), 0.190774e-12);
    }
}

/// A quarter of a ring of radii 1 and 2 and height 1/4, in ten-node elements, with the corners on its bore.
fn ring_mesh() -> (String, Vec<usize>) {
    const CELLS: [usize; 3] = [2, 4, 1];
    let [nx, ny, nz] = CELLS.map(|count| 2 * count + 1);
    let number = |[i, j, k]: [usize; 3]| (i * ny + j) * nz + k;
    let (mut nodes, mut elements, mut bore) = (Vec::new(), Vec::new(), Vec::new());
    for node in 0..nx * ny * nz {
        let [i, j, k] = [node / (ny * nz), node / nz % ny, node % nz];
        let (radius, angle) = (1.0 + i as f64 / 4.0, FRAC_PI_2 * j as f64 / 8.0);
        nodes.push(format!(
            "{} {} {} {}",
            node + 1,
            radius * angle.cos(),
            radius * angle.sin(),
            k as f64 / 8.0
        ));
        if i == 0 && j % 2 == 0 && k % 2 == 0 {
            bore.push(node);
        }
    }
    for cell in 0..CELLS[0] * CELLS[1] {
        for axes in [[0, 1, 2], [1, 2, 0], [2, 0, 1], [0, 2, 1], [2, 1, 0], [1, 0, 2]] {
            let mut corners = [[2 * (cell / CELLS[1]), 2 * (cell % CELLS[1]), 0]; 4];
            for (passed, axis) in axes.into_iter().enumerate() {
                corners[passed + 1..].iter_mut().for_each(|corner| corner[axis] += 2);
            }
            if (axes[0] + 1) % 3 != axes[1] {
                corners.swap(2, 3);
            }
            let middles = [[0, 1], [1, 2], [2, 0], [3, 0], [3, 2], [3, 1]]
                .map(|[a, b]| [0, 1, 2].map(|axis| (corners[a][axis] + corners[b][axis]) / 2));
            let numbers: Vec<String> =
                corners.into_iter().chain(middles).map(|place| (number(place) + 1).to_string()).collect();
            elements.push(format!("{} 11 0 {}", elements.len() + 1, numbers.join(" ")));
        }
    }
    let section = |name: &str, lines: &[String]| {
        format!("${name}\n{}\n{}\n$End{name}\n", lines.len(), lines.join("\n"))
    };
    (
        format!(
            "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n{}{}",
            section("Nodes", &nodes),
            section("Elements", &elements)
        ),
        bore,
    )
}

/// In plane strain, Lamé's ring under the pressure p widens its bore by p (5 − 2ν) / 6μ.
#[test]
fn it_follows_the_true_error_of_curved_elements_under_a_pressure() {
    let (mesh, bore) = ring_mesh();
    for poisson in [0.3, 0.499] {
        let experiment = format!(
            "{NO_GRAVITY}[solid.ring]\nmesh = \"ring.msh\"\nyoung = {}\npoisson = {poisson}\ndensity = 1\nmaterial = \"linear\"
[pin.x]\nbox = {{ min = [-1, -1, -1], max = [1e-9, 3, 1] }}\naxes = \"x\"
[pin.y]\nbox = {{ min = [-1, -1, -1], max = [3, 1e-9, 1] }}\naxes = \"y\"
[pin.z]\nbody = \"ring\"\naxes = \"z\"
[load.bore]\nnodes = {bore:?}\npressure = 1\n{STATIC}",
            2e7 * (1.0 + poisson)
        );
        let sandbox = Sandbox::new();
        sandbox.write("ring.msh", &mesh).run(&experiment, &[]).succeeds();
        assert_within_two(&sandbox, error(stored_energy(&sandbox), (5.0 - 2.0 * poisson) / 6e7 * PI / 16.0));
    }
}

#[test]
fn it_follows_the_worst_frequency_with_either_mass() {
    let exact = [0.320227, 0.320227, 1.44728, 1.72765];
    for element in ELEMENTS {
        for mass in ["lumped", "consistent"] {
            let experiment =
                format!("{}mass = \"{mass}\"\n{WALL}{MODES}", unit_box(BAR, [10, 2, 2], element, 0.3));
            let sandbox = completed(&experiment, &[]);
            let found = sandbox.table("modes.csv").numbers("omega");
            let errors: Vec<f64> =
                found.into_iter().zip(exact).map(|(found, exact)| error(found, exact)).collect();
            assert_within_two(&sandbox, peak(&errors));
        }
    }
}

#[test]
fn rigid_modes_are_left_out() {
    let free = unit_box(BAR, [10, 2, 2], "quadratic", 0.3) + MODES;
    assert_eq!(estimate(&completed(&free, &["study.count=6"])), 0.0);
    assert!((1e-4..0.02).contains(&estimate(&completed(&free, &["study.count=7"]))));
}

/// A finer quadratic mesh stands for the truth.
#[test]
fn it_follows_the_true_error_through_a_large_swing_and_plastic_flow() {
    let swing = |body: String| format!("{body}{WALL}{}", steps(14));
    let hinge = |body: String| {
        let plastic = "plasticity = { model = \"von-mises\", yield_stress = 1e3, hardening = 2e4 }";
        let pushed = "axes = \"y\"\nmove = [{ time = 0 }, { time = 1, offset = [0, -0.02, 0] }]";
        format!("{NO_GRAVITY}{body}{plastic}\n{WALL}[pin.end]\n{}{pushed}\n{STATIC}steps = 2\n", end(1.0))
    };
    for experiment in [&swing as &dyn Fn(String) -> String, &hinge] {
        let exact = stored_energy(&completed(&experiment(rubber([12, 2, 2], "quadratic")), &[]));
        assert_energy_error(&experiment(rubber([3, 1, 1], "quadratic")), exact);
        assert_energy_error(&experiment(rubber([10, 2, 2], "linear")), exact);
    }
}

#[test]
fn it_is_zero_without_strain() {
    let turn = "move = [{ time = 0 }, { time = 1, rotate = { axis = [0, 1, 1], angle = 120 } }]\n";
    for body in ELEMENTS.map(|element| rubber([4, 2, 2], element)) {
        let falling = format!("{body}mass = \"consistent\"\n{}", steps(20));
        let gliding = format!("{NO_GRAVITY}{body}velocity = [30, 10, 20]\n{}", steps(5));
        for experiment in [falling, gliding, format!("{NO_GRAVITY}{body}{WALL}{turn}{STATIC}steps = 4\n")] {
            assert_eq!(estimate(&completed(&experiment, &[])), 0.0, "{experiment}");
        }
    }
}

#[test]
fn a_uniform_stress_has_none_on_rollers_and_however_small_the_load() {
    let rollers = "[pin.x]\nbox = { min = [-1, -1, -1], max = [0, 1, 1] }\naxes = \"x\"
[pin.y]\nbox = { min = [-1, -1, -1], max = [2, 0, 1] }\naxes = \"y\"
[pin.z]\nbox = { min = [-1, -1, -1], max = [2, 1, 0] }\naxes = \"z\"\n";
    for element in ELEMENTS {
        let loads = format!("[load.all]\npressure = 1e5\n[load.end]\n{}force = [1e4, 0, 0]\n", end(1.0));
        let uniform = format!("{NO_GRAVITY}{}{rollers}{loads}{STATIC}", rubber([3, 2, 2], element));
        assert!(estimate(&completed(&uniform, &["solid.body.poisson=0.49"])) < 1e-8);
        let sag = |gravity: &str| {
            estimate(&completed(
                &format!("{}{WALL}{STATIC}", unit_box(BAR, [5, 1, 1], element, 0.3)),
                &[gravity],
            ))
        };
        assert_near(sag("gravity=[0,1e-14,0]"), sag("gravity=[0,1,0]"), 1e-3);
    }
}

/// A floor without friction holds a block as rollers do.
#[test]
fn a_contact_counts_as_the_support_that_it_is() {
    for element in ELEMENTS {
        let block = format!("{}{}", edited(&rubber([4, 2, 2], element), "1e6", "1e5"), steps(5));
        let floor = completed(
            &format!("{block}[obstacle.floor]\nplane = {{ point = [0, -1e-4, 0], normal = [0, 1, 0] }}\n"),
            &[],
        );
        let rollers = completed(
            &format!("{block}[pin.floor]\nbox = {{ min = [-1, -1, -1], max = [2, 0, 1] }}\naxes = \"y\"\n"),
            &[],
        );
        assert!(
            (estimate(&floor) - estimate(&rollers)).abs() < 0.05,
            "{} against {}",
            estimate(&floor),
            estimate(&rollers)
        );
    }
}

#[test]
fn a_run_that_is_resumed_past_its_peak_gives_the_same_bits_on_other_threads() {
    let pulled =
        format!("[pin.end]\n{}move = [{{ time = 0 }}, {{ time = 1, offset = [0.1, 0.1, 0] }}]\n", end(1.0));
    let released = format!("{}{WALL}until = 0.3\n{}", rubber([16, 4, 4], "linear"), steps(12));
    let cracked = format!(
        "{NO_GRAVITY}{}fracture = {{ stress = 3e4 }}\n{WALL}{pulled}{}",
        rubber([5, 2, 2], "quadratic"),
        steps(12)
    );
    for experiment in [released, cracked] {
        let (whole, resumed) = (completed(&experiment, &[]), assert_resumes(&experiment, &[], 10, 12));
        let energies = whole.table("history.csv").numbers("elastic");
        assert!(peak(&energies[10..]) < peak(&energies));
        assert!(estimate(&whole) > 0.0 && estimate(&whole) == estimate(&resumed));
    }
}

#[test]
fn the_closing_lines_say_what_to_do_and_a_large_error_is_a_warning() {
    let said = |element: &str| {
        let summary = completed(&format!("{}{WALL}{STATIC}", rubber([10, 2, 2], element)), &[]).summary();
        (summary["findings"].to_string(), summary["warnings"].to_string())
    };
    let (findings, warnings) = said("quadratic");
    assert!(
        findings.contains("add 1 to solid.body.refine") && findings.contains("most near [0.0"),
        "{findings}"
    );
    assert_eq!(warnings, "[]");
    let (findings, warnings) = said("linear");
    assert!(
        findings.contains("Mesh error: about 4") && warnings.contains("solid.body.element"),
        "{warnings}"
    );
    assert!(completed(SHEET, &[]).summary().get("mesh_error").is_none());
}

#[test]
fn studies_report_their_worst_run() {
    let body = format!("{}{WALL}", rubber([3, 1, 1], "quadratic"));
    let single = estimate(&completed(&format!("{body}{}", steps(3)), &[]));
    let sweep = completed(
        &format!(
            "{body}{}[study]\nkind = \"sweep\"\nvary = [{{ key = \"solid.body.refine\", values = [0, 1] }}]\n",
            steps(3)
        ),
        &[],
    );
    let errors = sweep.table("sweep.csv").numbers("mesh_error");
    assert!(errors[0] == single && errors[1] < 0.5 * single && estimate(&sweep) == single, "{errors:?}");
    let compared =
        format!("{body}{}[study]\nkind = \"compare\"\nintegrators = [\"backward-euler\"]\n", steps(3));
    assert_eq!(estimate(&completed(&compared, &[])), single);
    let converged = format!("{body}{}[study]\nkind = \"convergence\"\ndt = [0.04, 0.02]\n", steps(3));
    assert_near(estimate(&completed(&converged, &[])), single, 0.5);
}

#[test]
fn a_block_that_rests_on_a_floor_is_not_called_coarse() {
    let floor =
        "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\n[contact]\nfriction = 0.3\n";
    let experiment = [&rubber([4, 1, 1], "quadratic"), floor, STATIC].concat();
    let settings = ["solid.body.poisson=0", "solid.body.young=1e7"];
    // U = (ρg)² A h³ / 6E.
    let exact = 9810.0_f64.powi(2) * 0.2 * 0.2_f64.powi(3) / 6e7;
    let lumped = completed(&experiment, &settings);
    assert_within_two(&lumped, error(stored_energy(&lumped), exact));
    assert!(
        estimate(&completed(&experiment, &[&settings[..], &["solid.body.mass=consistent"]].concat())) < 0.01
    );
}

#[test]
fn a_weight_that_lumping_spoils_calls_for_the_consistent_mass() {
    let base = "[pin.base]\nbox = { min = [-9, -1, -9], max = [9, 0, 9] }\n";
    let output = Sandbox::new()
        .run(&[&rubber([4, 1, 1], "quadratic"), base, STATIC].concat(), &["solid.body.poisson=0"]);
    assert!(output.succeeds().stdout.contains("mass = \"consistent\""));
}

#[test]
fn a_prescribed_start_has_none() {
    let experiment = [NO_GRAVITY, &rubber([2, 1, 1], "quadratic"), &steps(3)].concat();
    assert_eq!(estimate(&completed(&experiment, &["solid.body.start.stretch=[1.01,1,1]"])), 0.0);
}

#[test]
fn it_settles_as_the_answer_does_towards_incompressibility() {
    let experiment = [&rubber([5, 1, 1], "quadratic"), WALL, STATIC].concat();
    let at = |poisson| estimate(&completed(&experiment, &["solid.body.young=1e7", poisson]));
    assert_near(at("solid.body.poisson=0.499999"), at("solid.body.poisson=0.4999"), 0.1);
}
