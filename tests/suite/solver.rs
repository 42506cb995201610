//! The implicit solver on hard problems: it converges, to the right answer, with the same bits.

use crate::harness::*;

const STEEL: [&str; 2] = ["solid.beam.young=2e11", "solid.beam.density=7800"];
const RUBBER: [&str; 2] = ["solid.beam.young=1e6", "solid.beam.poisson=0.499"];
const HINGE: &str = "pin.wall.box.max=[0,0,1]";

/// Every linear solver, at the default tolerance, is within 1e-4 of Newton's method at a tight one.
#[track_caller]
fn solvers_agree(experiment: &str, settings: &[&str]) {
    let path = |solver: &str| {
        let rows = history(experiment, &[settings, &[solver]].concat());
        ["tip.ux", "tip.uy", "tip.uz"].map(|column| rows.numbers(column)).concat()
    };
    let exact = path("solver={linear='cholesky',tolerance=1e-10}");
    for solver in ["solver.linear=auto", "solver.linear=cholesky", "solver.linear=cg"] {
        let error = relative_difference(&path(solver), &exact);
        assert!(error < 1e-4, "{solver}: {error}");
    }
}

#[test]
fn steel_swings_on_a_hinge_at_any_step() {
    solvers_agree(BEAM, &[&STEEL[..], &[HINGE, "time.dt=0.03", "time.steps=30"]].concat());
    solvers_agree(BEAM, &[&STEEL[..], &[HINGE, "time.dt=1"]].concat());
}

#[test]
fn steel_tumbles_by_twenty_degrees_a_step() {
    for material in ["stvk", "corotated", "neo-hookean", "stable-neo-hookean", "arap"] {
        let material = format!("solid.beam.material={material}");
        solvers_agree(
            &edited(BEAM, WALL, ""),
            &[&STEEL[..], &[&material, "solid.beam.spin=[1,2,10]", "time.dt=0.033"]].concat(),
        );
    }
}

#[test]
fn tiny_steel_falls_freely_at_steps_where_its_mass_is_lost_in_round_off() {
    for solver in ["solver.linear=auto", "solver.linear=cholesky", "solver.linear=cg"] {
        for (scale, dt) in [(1e-3, 1.0), (1.0, 1e4)] {
            let (scale, step) = (format!("solid.beam.scale={scale}"), format!("time.dt={dt}"));
            let rows = history(
                &edited(BEAM, WALL, ""),
                &[&STEEL[..], &[solver, &scale, &step, "time.steps=3", "probe.tip.snap=true"]].concat(),
            );
            assert_near(rows.last("py"), -rows.last("mass") * 9.81 * 3.0 * dt, 1e-9);
            assert_near(rows.last("tip.uy"), -9.81 * 6.0 * dt * dt, 1e-6);
        }
    }
}

#[test]
fn a_very_viscous_body_spins_fast() {
    solvers_agree(
        &edited(BEAM, WALL, ""),
        &["solid.beam.viscosity={phi=1e6,psi=1e6}", "solid.beam.spin=[0,0,10]", "time.dt=0.05"],
    );
}

#[test]
fn a_pin_may_leap_many_elements_in_a_step() {
    let grip =
        "[pin.grip]\nbox = { min = [0.6, -1, -1], max = [1, 1, 1] }\nmove = [{ time = 0 }, { time = 1 }]\n";
    for offset in ["[1.5,0.4,0]", "[-0.2,0,0]"] {
        solvers_agree(
            &format!("{BEAM}{grip}"),
            &[&format!("pin.grip.move.1.offset={offset}"), "probe.tip.at.0=0.3", "time.dt=1", "time.steps=2"],
        );
    }
}

#[test]
fn small_steps_do_not_pile_up_solver_error() {
    solvers_agree(BEAM, &["time.dt=1e-4", "time.steps=1500"]);
}

#[test]
fn linearized_euler_solves_its_unsymmetric_system() {
    solvers_agree(
        BEAM,
        &[
            "time.integrator=linearized-euler",
            "solid.beam.viscosity={phi=8e4,psi=1e5}",
            "solid.beam.young=1e5",
            "time.dt=0.05",
        ],
    );
}

#[test]
fn linearized_euler_is_backward_euler_for_a_linear_solid() {
    let settings = [
        "solid.beam.material=linear",
        "solid.beam.viscosity={phi=2e3,psi=3e3}",
        "pin.wall.move=[{time=0},{time=0.05,offset=[0.1,0.1,0]}]",
        "solver.tolerance=1e-10",
    ];
    let linearized = history(BEAM, &[&settings[..], &["time.integrator=linearized-euler"]].concat());
    assert!(
        relative_difference(&linearized.numbers("tip.uy"), &history(BEAM, &settings).numbers("tip.uy"))
            < 1e-9
    );
}

#[test]
fn a_slender_rod_outlives_single_precision() {
    let rod = [
        "solid.beam.box={size=[1,0.004,0.004],cells=[100,1,1]}",
        "solid.beam.young=1e9",
        "time.dt=0.1",
        "probe.tip.snap=true",
    ];
    let exact = history(BEAM, &[&rod[..], &["solver.linear=cholesky", "solver.tolerance=1e-8"]].concat());
    assert!(relative_difference(&history(BEAM, &rod).numbers("tip.uy"), &exact.numbers("tip.uy")) < 1e-4);
}

#[test]
fn example_meshes_hang_from_three_nodes_as_steel_and_as_rubber() {
    for name in ["single-tet", "cube", "sphere", "ellipsoid", "cone", "beam-fine", "bracket"] {
        let path = project(&format!("example-meshes/{name}.mesh"));
        let text = std::fs::read_to_string(&path).unwrap();
        let face: Vec<&str> =
            text.lines().find_map(|line| line.strip_prefix("t ")).unwrap().split(' ').take(3).collect();
        let experiment = edited(
            &edited(BEAM, BOX, &format!("mesh = {path:?}")),
            WALL,
            &format!("[pin.wall]\nnodes = [{}]\n", face.join(", ")),
        );
        for material in [STEEL, RUBBER] {
            let rows = history(
                &experiment,
                &[&material[..], &["time.dt=0.0333", "time.steps=60", "probe.tip.snap=true"]].concat(),
            );
            assert!(
                rows.last("step") == 60.0
                    && rows.last("total") < 0.0
                    && peak(&rows.numbers("inverted")) == 0.0,
                "{name}"
            );
        }
    }
}

#[test]
fn the_bits_do_not_depend_on_the_threads() {
    let sandbox = Sandbox::new();
    sandbox.write("case.toml", BEAM);
    let large = ["solid.beam.box.cells=[24,8,8]", "solid.beam.viscosity.psi=100", "time.steps=3"];
    for variant in [
        ["solver.linear=auto"; 2],
        ["solver.linear=cholesky"; 2],
        ["solver.linear=cg"; 2],
        ["time.integrator=rk4", "time.dt={critical=0.1}"],
    ] {
        let [one, others @ ..] = ["1", "2", "5"].map(|threads| {
            sandbox
                .with_settings(
                    &["run", "case.toml", "--out", "out", "--threads", threads],
                    &[&large[..], &variant].concat(),
                )
                .succeeds();
            sandbox.read("out/history.csv")
        });
        assert!(others.iter().all(|other| *other == one), "{variant:?}");
    }
}

#[test]
fn auto_keeps_its_factor_and_newton_converges_quickly() {
    let counts = |solver| {
        let sandbox = Sandbox::new();
        sandbox
            .run(
                BEAM,
                &[
                    solver,
                    "solid.beam.box={size=[1,0.2,0.2],cells=[20,4,4]}",
                    "time.dt=0.0167",
                    "time.steps=30",
                ],
            )
            .succeeds();
        ["factorizations", "newton_iterations"]
            .map(|count| sandbox.summary()["counts"][count].as_u64().unwrap())
    };
    let ([kept, updates], [fresh, newton_updates]) =
        (counts("solver.linear=auto"), counts("solver.linear=cholesky"));
    assert!(kept <= 5 && updates <= 150, "{kept} factorisations, {updates} iterations");
    assert!(fresh >= 30 && newton_updates <= 90, "{fresh} factorisations, {newton_updates} iterations");
}

#[test]
fn a_solve_that_runs_out_of_iterations_is_not_called_converged() {
    let sandbox = Sandbox::new();
    let kicked = [
        "gravity=[0,0,0]",
        "pin.wall.move=[{time=0.035},{time=0.05,offset=[0,0.1,0]}]",
        "solver.max_iterations=1",
    ];
    sandbox
        .run(BEAM, &kicked)
        .fails(1, &["did not converge at step 4", "Try a larger solver.max_iterations"]);
    assert_eq!(
        (sandbox.summary()["status"].as_str(), sandbox.table("history.csv").last("step")),
        (Some("not-converged"), 3.0)
    );
}
