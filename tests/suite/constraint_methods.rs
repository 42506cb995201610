//! Projective dynamics, PBD and XPBD, beside backward Euler and closed forms.

use crate::harness::*;
use proptest::prelude::*;

const GLOBAL_SOLVERS: [&str; 7] =
    ["cholesky", "ldlt", "jacobi", "gauss-seidel", "coloured-gauss-seidel", "projected-gauss-seidel", "cg"];

/// A point that falls from a height of 1 onto the floor.
const BEAD: &str = "network.bead = { points = [[0, 1, 0]], bonds = [], masses = 2, stiffness = 1 }
obstacle.floor.plane = { point = [0, 0, 0], normal = [0, 1, 0] }
probe.tip.at = [0, 1, 0]
time = { dt = 0.001, duration = 1 }
";

#[test]
fn every_global_solve_converges_to_backward_euler() {
    let cloth = ["cloth.sheet.bending=1e-3", "cloth.sheet.damping=0.2", "cloth.sheet.rayleigh.mass=1"];
    let exact = history(SHEET, &[&cloth[..], &["solver.tolerance=1e-12"]].concat());
    for solver in GLOBAL_SOLVERS {
        let scheme = format!("scheme.projective={{ iterations = 2000, solver = '{solver}' }}");
        let run = history(SHEET, &[&cloth[..], &["time.integrator=projective", &scheme]].concat());
        for column in ["tip.uy", "tip.vx", "rail.fy"] {
            assert!(
                relative_difference(&run.numbers(column), &exact.numbers(column)) < 1e-7,
                "{solver}: {column}"
            );
        }
        assert!(peak(&run.numbers("residual")) < 1e-7, "{solver}");
    }
}

#[test]
fn projective_dynamics_converges_to_backward_euler_on_a_solid() {
    let arap = ["solid.beam.material=arap", "solid.beam.young=1e5"];
    let exact = history(BEAM, &[&arap[..], &["solver.tolerance=1e-12"]].concat());
    let run = history(
        BEAM,
        &[&arap[..], &["time.integrator=projective", "scheme.projective.iterations=200"]].concat(),
    );
    assert!(relative_difference(&run.numbers("tip.uy"), &exact.numbers("tip.uy")) < 1e-8);
}

#[test]
fn xpbd_converges_to_the_motion_of_a_solid() {
    let tip = |settings: &[&str]| {
        history(BEAM, &[&["solid.beam.material=stable-neo-hookean"], settings].concat()).last("tip.uy")
    };
    let exact = tip(&["time={ integrator = 'rk4', dt = 1e-4, duration = 0.1 }"]);
    let [coarse, fine] = [20, 200].map(|substeps| {
        let scheme = format!("scheme.xpbd={{ iterations = 1, substeps = {substeps} }}");
        (tip(&["time.integrator=xpbd", &scheme]) / exact - 1.0).abs()
    });
    assert!(fine < 2e-3 && fine < coarse / 5.0, "{coarse} and {fine}");
}

#[test]
fn projected_gauss_seidel_keeps_to_its_bounds() {
    let scheme = "scheme.projective={ solver = 'projected-gauss-seidel', iterations = 500, bounds = { min = [-inf, -0.1, -inf], max = [inf, inf, inf] } }";
    let run = history(SHEET, &["time.integrator=projective", "time.steps=20", scheme]);
    assert_near(peak(&run.numbers("tip.uy")), 0.1, 1e-12);
    assert!(run.last("residual") < 1e-6);
}

#[test]
fn the_residual_is_that_of_backward_euler() {
    // PBD holds the length, so nothing in the spring bears the weight that its equations expect it to.
    let run = history(SPRING, &["gravity=[3, 0, 0]", "time={ integrator = 'pbd', dt = 0.01, steps = 5 }"]);
    assert_near(run.last("residual"), 3.0, 1e-9);
    for integrator in ["projective", "xpbd"] {
        let [few, many] = [1, 30].map(|iterations| {
            let scheme = format!("scheme.{integrator}.iterations={iterations}");
            history(SHEET, &[&format!("time.integrator={integrator}"), &scheme]).last("residual")
        });
        assert!(many < 0.2 * few, "{integrator}: {few} and {many}");
    }
}

#[test]
fn the_solvers_study_scores_all_on_one_scale() {
    let settings =
        ["time.integrator=projective", "time.steps=3", "study.kind=solvers", "solver.max_iterations=2000"];
    let rows = table(SHEET, &settings, "solvers.csv");
    let residuals = |solver: &str| rows.filter("solver", |name| name == solver).numbers("residual");
    for solver in GLOBAL_SOLVERS.into_iter().chain(["newton"]) {
        let own = residuals(solver);
        assert!(own[0] == 1.0 && own[own.len() - 1] <= 1e-9, "{solver}");
    }
    assert!(10 * residuals("newton").len() < residuals("cholesky").len());
    assert!(relative_difference(&residuals("ldlt")[..100], &residuals("cholesky")[..100]) < 1e-10);
    // XPBD keeps the directions of its earlier moves, so it settles beside the solution.
    let xpbd = rows.filter("solver", |name| name == "xpbd");
    assert!((1e-9..0.1).contains(&xpbd.last("residual")) && xpbd.text("status")[0] == "not-converged");
}

proptest! {
    #![proptest_config(seeded(5))]

    #[test]
    fn only_pbd_softens_as_its_step_grows(dt in 0.005..0.04f64, share in 0.01..0.5f64) {
        let sag = |integrator: &str| {
            let time = format!("time={{ integrator = '{integrator}', dt = {dt}, steps = 2000 }}");
            let scheme = format!("scheme.pbd={{ iterations = 1, stiffness = {share} }}");
            history(SPRING, &["gravity=[3, 0, 0]", "network.spring.rayleigh.mass=10", &time, &scheme]).last("tip.ux")
        };
        assert_near(sag("xpbd"), 2.0 * 3.0 / 200.0, 1e-6);
        // Each step adds h² g, less the drag, and then takes that share of the stretch out.
        assert_near(sag("pbd"), dt * dt * 3.0 / (1.0 + 10.0 * dt) * (1.0 - share) / share, 1e-6);
    }

    #[test]
    fn a_free_sheet_keeps_its_momentum(seed in 0..1000u32, method in 0..3usize) {
        let integrator = format!("time.integrator={}", ["projective", "pbd", "xpbd"][method]);
        let velocity = format!("cloth.sheet.velocity=['1 + sin({seed}*z)', 'cos({seed}*x)', 'x*z']");
        let run = history(&edited(SHEET, RAIL, ""), &["gravity=[0, 0, 0]", "cloth.sheet.bending=1e-3", &velocity, &integrator]);
        let momenta = run.numbers("px");
        prop_assert!(relative_difference(&momenta, &[momenta[0]; 11]) < 1e-11);
    }

    #[test]
    fn a_bead_slides_or_sticks_as_coulomb_says(friction in 0.1..0.9f64) {
        for integrator in ["projective", "pbd", "xpbd"] {
            let settings = [
                "gravity=[5, -10, 0]",
                "network.bead.translate=[0, -1, 0]",
                "probe.tip.at=[0, 0, 0]",
                &format!("contact.friction={friction}"),
                &format!("time.integrator={integrator}"),
            ];
            let speed = history(BEAD, &settings).last("tip.vx");
            prop_assert!((speed - (5.0 - 10.0 * friction).max(0.0)).abs() < 1e-9, "{integrator}: {speed}");
        }
    }
}

#[test]
fn a_bead_rebounds_by_its_restitution() {
    for integrator in ["projective", "pbd", "xpbd"] {
        let run = history(BEAD, &["contact.restitution=0.5", &format!("time.integrator={integrator}")]);
        let highest = run.numbers("cy")[500..].iter().copied().fold(0.0, f64::max);
        assert_near(highest, 0.25, 0.02);
    }
}

#[test]
fn a_mesh_obstacle_stops_a_fast_bead_from_either_side() {
    for (height, speed) in [(0.0, -50), (2.0, 50)] {
        let sandbox = Sandbox::new();
        sandbox.write("lid.obj", "v -1 0 -1\nv 2 0 -1\nv -1 0 2\nf 1 2 3\n");
        let lid = format!("obstacle.floor={{ mesh = 'lid.obj', translate = [0, {height}, 0] }}");
        let velocity = format!("network.bead.velocity=[0, {speed}, 0]");
        sandbox
            .run(
                BEAD,
                &[
                    &lid,
                    &velocity,
                    "gravity=[0, 0, 0]",
                    "time={ integrator = 'xpbd', dt = 0.015, steps = 5 }",
                ],
            )
            .succeeds();
        assert!((sandbox.table("history.csv").last("cy") - height).abs() < 0.01);
    }
}

#[test]
fn pbd_warns_that_it_leaves_out_the_stiffness() {
    let output = Sandbox::new().run(SHEET, &["time.integrator=pbd"]).succeeds();
    assert!(output.stderr.contains("dimensionless stiffness of its own"), "{output:?}");
    let output =
        Sandbox::new().run(&edited(SHEET, "stiffness = 200\n", ""), &["time.integrator=pbd"]).succeeds();
    assert_eq!(output.stderr, "");
}

/// The sheet is large enough to be shared between threads.
#[test]
fn a_draping_sheet_resumes_to_the_same_bits() {
    for scheme in [
        "base = 'xpbd', substeps = 3, iterations = 2",
        "base = 'pbd', iterations = 2",
        "base = 'projective', iterations = 2",
        "base = 'projective', iterations = 2, solver = 'coloured-gauss-seidel'",
    ] {
        let settings = [
            &format!("scheme.mine={{ {scheme} }}"),
            "time.integrator=mine",
            "time.dt=0.004",
            "cloth.sheet.grid.cells=[140, 140]",
            "cloth.sheet.bending=1e-6",
            "cloth.sheet.velocity=[0, -1, 0]",
            "obstacle.ball={ sphere = { center = [0.5, -0.21, 0.5], radius = 0.2 }, friction = 0.3 }",
        ];
        assert_resumes(SHEET, &settings, 3, 6);
    }
}

#[test]
fn pins_bear_the_weight_before_projective_dynamics_has_converged() {
    let settings = [
        "gravity=[9.81, 0, 0]",
        "cloth.sheet.stiffness=1e5",
        "cloth.sheet.rayleigh.mass=10",
        "cloth.sheet.bending=1",
    ];
    let scheme =
        ["time={ integrator = 'projective', dt = 0.02, duration = 20 }", "scheme.projective.iterations=1"];
    assert_near(history(SHEET, &[&settings[..], &scheme].concat()).last("rail.fx"), -0.5 * 9.81, 1e-6);
    let upper = "cloth.upper={ grid = { size = [0.4, 0.4], cells = [4, 4] }, translate = [0.3, 0.2, 0.3], density = 1, stiffness = 200, rayleigh.mass = 10 }";
    let time = "time={ integrator = 'projective', dt = 0.004, duration = 2 }";
    let run = history(SHEET, &[upper, "pin.rail={ body = 'sheet' }", "contact.friction=0.5", time]);
    assert_near(run.last("rail.fy"), (0.5 + 0.16) * 9.81, 1e-3);
}

#[test]
fn what_a_few_iterations_get_wrong_is_warned_of() {
    let warnings = |settings: &[&str]| Sandbox::new().run(SHEET, settings).stderr;
    let gale = "cloth.sheet.wind.velocity=[0, 30, 0]";
    assert!(warnings(&["time.integrator=xpbd", gale]).contains("below a limit of 0.01389 s"));
    assert_eq!(warnings(&[gale]), "");
    assert!(warnings(&["time.integrator=xpbd", "cloth.sheet.stiffness=1e7"]).contains("far from converged"));
}
