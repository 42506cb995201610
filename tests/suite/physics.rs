//! Closed forms and invariants.

use crate::harness::*;

fn free_beam() -> String {
    edited(BEAM, WALL, "")
}

#[test]
fn each_integrator_falls_as_its_formula_says() {
    for beam in &on_both_elements(&free_beam()) {
        // After n steps from rest the drop is g h² n (n + offset) / 2.
        let offsets = [
            ("forward-euler", -1.0),
            ("symplectic-euler", 1.0),
            ("Midpoint", 0.0),
            ("VERLET", 0.0),
            ("rk4", 0.0),
            ("linearized_euler", 1.0),
            ("backward euler", 1.0),
        ];
        for (name, offset) in offsets {
            let rows = history(beam, &[&format!("time.integrator={name}"), "time.dt=1e-4"]);
            assert_near(rows.last("tip.uy"), -9.81e-8 * 10.0 * (10.0 + offset) / 2.0, 1e-7);
            assert_near(rows.last("py"), -24.0 * 9.81e-3, 1e-7);
        }
    }
}

#[test]
fn orders_hold_with_viscosity_and_a_turning_pin() {
    let beam = edited(BEAM, "steps = 10", "duration = 0.008");
    let scene = [
        "solid.beam.viscosity={phi=300,psi=500}",
        "solid.beam.spin=[3,0,0]",
        "pin.wall.move=[{time=0},{time=1,rotate={axis=[1,0,0],angle=171.887}}]",
    ];
    let tip = |name: &str, dt: f64| {
        let (name, dt) = (format!("time.integrator={name}"), format!("time.dt={dt}"));
        let rows = history(&beam, &[&scene[..], &[&name, &dt, "solver.tolerance=1e-9"]].concat());
        ["tip.ux", "tip.uy", "tip.uz"].map(|column| rows.last(column))
    };
    let exact = tip("rk4", 5e-6);
    let orders = [
        ("forward-euler", 1.0),
        ("symplectic-euler", 1.0),
        ("explicit-midpoint", 2.0),
        ("verlet", 2.0),
        ("rk4", 4.0),
        ("linearized-euler", 1.0),
        ("backward-euler", 1.0),
    ];
    for (name, order) in orders {
        let [coarse, fine] = [1e-4, 5e-5].map(|dt| relative_difference(&tip(name, dt), &exact));
        assert!(((coarse / fine).log2() - order).abs() < 0.2, "{name}: {coarse} then {fine}");
    }
}

#[test]
fn a_tension_test_follows_hookes_law() {
    let sandbox = Sandbox::new();
    sandbox.stiffstep(&["demo", "tension", "--out", "out"]).succeeds();
    let rows = sandbox.table("history.csv");
    let expected = [
        ("corner.uy", -3e-5),
        ("corner.stress", 2e8),
        ("max_stress", 2e8),
        ("grip.fx", 2e6),
        ("left.fx", -2e6),
        ("elastic", 100.0),
        ("work", 100.0),
        ("mass", 7.8),
        ("volume", 1e-3 * 1.001 * 0.9997 * 0.9997),
    ];
    for (column, value) in expected {
        assert_near(rows.last(column), value, 1e-7);
    }
}

#[test]
fn the_stress_of_a_finite_stretch_is_cauchys() {
    let sandbox = Sandbox::new();
    let settings = ["solid.cube.material=stvk", "pin.grip.move.1.offset.0=0.03"];
    sandbox.with_settings(&["demo", "tension", "--out", "out"], &settings).succeeds();
    let (stretch, green) = (1.3, (1.3 * 1.3 - 1.0) / 2.0);
    assert_near(
        sandbox.table("history.csv").last("corner.stress"),
        2e11 * green * stretch / (1.0 - 2.0 * 0.3 * green),
        1e-6,
    );
}

#[test]
fn a_wall_carries_the_weight_and_its_moment() {
    for beam in &on_both_elements(BEAM) {
        let rows = history(beam, &["solid.beam.young=2e11", "time.dt=1"]);
        assert_near(rows.last("wall.fy"), 24.0 * 9.81, 1e-6);
        assert_near(rows.last("wall.mz"), 24.0 * 9.81 * 0.3, 1e-6);
    }
}

#[test]
fn a_moving_pins_force_is_the_change_of_momentum_plus_the_weight() {
    for beam in &on_both_elements(BEAM) {
        let rows = history(
            beam,
            &["pin.wall.move=[{time=0.02},{time=0.06,offset=[0,0.03,0]}]", "solver.tolerance=1e-9"],
        );
        let needed: Vec<f64> =
            rows.numbers("py").windows(2).map(|pair| (pair[1] - pair[0]) / 0.01 + 24.0 * 9.81).collect();
        assert!(relative_difference(&rows.numbers("wall.fy")[1..], &needed) < 1e-7);
    }
}

#[test]
fn the_first_of_two_overlapping_pins_reports_the_reaction() {
    let rows = history(&format!("{BEAM}{}", edited(WALL, "wall", "again")), &[]);
    assert_eq!(
        (rows.numbers("wall.fy"), peak(&rows.numbers("again.fy"))),
        (history(BEAM, &[]).numbers("wall.fy"), 0.0)
    );
}

#[test]
fn work_and_dissipation_account_for_the_energy() {
    for beam in &on_both_elements(BEAM) {
        for material in ["linear", "corotated"] {
            let shaken = [
                "solid.beam.viscosity={phi=2e3,psi=3e3}",
                "pin.wall.move=[{time=0},{time=1,offset=[0,0.5,0]}]",
                "time.integrator=rk4",
                "time.dt=2e-5",
                "time.steps=3000",
            ];
            let rows = history(beam, &[&shaken[..], &[&format!("solid.beam.material={material}")]].concat());
            assert!(rows.last("dissipated") > 0.05 * rows.last("work"));
            assert_near(
                rows.last("total") - rows.numbers("total")[0] + rows.last("dissipated"),
                rows.last("work"),
                1e-4,
            );
        }
    }
}

#[test]
fn a_pin_pays_for_what_backward_euler_lifts_in_a_few_large_steps() {
    let lifted =
        |keys| history(BEAM, &[keys, "solid.beam.young=2e11", "time.dt=0.5", "solver.tolerance=1e-8"]);
    // The weight is raised by 0.2 m, and the free 21.6 kg lose their 0.4 m/s when the pin stops.
    let rows = lifted("pin.wall.move=[{time=0},{time=0.5,offset=[0,0.2,0]}]");
    assert_near(
        rows.last("total") - rows.last("work"),
        -0.5 * 21.6 * 0.4 * 0.4 + rows.numbers("total")[0],
        1e-3,
    );
    // The beam is turned upright, which raises its centre by 0.3 m. Four chords stand in for the arc.
    assert_near(
        lifted("pin.wall.move=[{time=0},{time=2,rotate={axis=[0,0,1],angle=90}}]").last("work"),
        24.0 * 9.81 * 0.3,
        0.05,
    );
}

#[test]
fn viscosity_does_not_slow_a_spin() {
    for beam in &on_both_elements(&free_beam()) {
        let settings = [
            "gravity=[0,0,0]",
            "solid.beam.viscosity={phi=2e3,psi=3e3}",
            "solid.beam.spin=[0,0,5]",
            "time.integrator=rk4",
            "time.dt=1e-4",
            "time.steps=500",
        ];
        let rows = history(beam, &settings);
        assert_near(rows.last("lz"), rows.numbers("lz")[0], 1e-9);
    }
}

#[test]
fn placement_scales_then_turns_then_translates() {
    for beam in &on_both_elements(&free_beam()) {
        let placed = [
            "solid.beam.scale=[2,1,3]",
            "solid.beam.rotate={axis=[0,0,5],angle=90}",
            "solid.beam.translate=[1,2,3]",
            "probe.tip.snap=true",
            "gravity=[0,0,0]",
        ];
        let rows = history(beam, &placed);
        for (column, value) in [("cx", 0.9), ("cy", 2.6), ("cz", 3.3), ("mass", 144.0)] {
            assert_near(rows.last(column), value, 1e-12);
        }
    }
}

#[test]
fn lame_parameters_equal_youngs_modulus() {
    let lame = edited(BEAM, "young = 1e6\npoisson = 0.3", "lambda = 4e5\nmu = 4e5");
    assert_eq!(
        history(&lame, &[]).numbers("tip.uy"),
        history(BEAM, &["solid.beam.poisson=0.25"]).numbers("tip.uy")
    );
}

#[test]
fn inverted_elements_are_counted() {
    let sandbox = Sandbox::new();
    let pins = "[pin.base]\nnodes = [0, 1, 2]\n[pin.apex]\nnodes = [3]\nmove = [{ time = 0 }, { time = 0.1, offset = [0, 0, -1.5] }]\n";
    let experiment = edited(&edited(BEAM, BOX, "mesh = \"tet.mesh\""), WALL, pins);
    sandbox.write("tet.mesh", TET).run(&experiment, &["solid.beam.material=arap"]).succeeds();
    let rows = sandbox.table("history.csv");
    assert_eq!(rows.numbers("inverted")[5..], [0.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
    assert_near(rows.last("volume"), -0.5 / 6.0, 1e-12);
}

#[test]
fn the_critical_step_of_one_free_node_has_a_closed_form() {
    // The apex has a quarter of the mass and the stiffness V (λ + 2μ), so ω² = 4 (λ + 2μ) / ρ.
    let sandbox = Sandbox::new();
    let experiment =
        edited(&edited(BEAM, BOX, "mesh = \"tet.mesh\""), WALL, "[pin.base]\nnodes = [0, 1, 2]\n");
    sandbox
        .write("tet.mesh", TET)
        .run(&experiment, &["solid.beam.poisson=0.25", "time.dt={critical=0.5}"])
        .succeeds();
    assert_near(sandbox.table("history.csv").last("dt"), 1.0 / (4.0 * 1.2e6 / 1000.0_f64).sqrt(), 1e-10);
}
