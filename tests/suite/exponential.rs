//! `exponential` and `siere`: exact on linear bodies, of their orders on others, and no dearer on stiff ones.

use crate::harness::*;
use proptest::prelude::*;

const LINEAR: &str = "solid.beam.material=linear";
const DAMPED: &str = "solid.beam.rayleigh={mass=2,stiffness=3e-4}";
const TIGHT: &str = "solver.tolerance=1e-9";
const SMALL: &str = "solid.beam.box.cells=[3,1,1]";

/// The history of `experiment` over `steps` of `dt`.
fn stepped(experiment: &str, integrator: &str, dt: f64, steps: usize, settings: &[&str]) -> Table {
    let time = format!("time={{integrator='{integrator}',dt={dt:e},steps={steps}}}");
    history(experiment, &[settings, &[&time]].concat())
}

/// The largest difference in `column`, where `exact` may have a whole number of rows for each of `found`.
fn error(found: &Table, exact: &Table, column: &str) -> f64 {
    let stride = (exact.rows.len() - 1) / (found.rows.len() - 1);
    let exact: Vec<f64> = exact.numbers(column).into_iter().step_by(stride).collect();
    relative_difference(&found.numbers(column), &exact)
}

/// The energy that the scheme itself has added at any time, over the most that was kinetic.
fn energy_error(run: &Table) -> f64 {
    let [total, work, dissipated] = ["total", "work", "dissipated"].map(|column| run.numbers(column));
    let added: Vec<f64> =
        (0..total.len()).map(|row| total[row] - total[0] - work[row] + dissipated[row]).collect();
    peak(&added) / peak(&run.numbers("kinetic"))
}

proptest! {
    #![proptest_config(seeded(6))]
    #[test]
    fn a_damped_spring_follows_its_closed_form_at_any_step(log_dt in -3.0..1.0f64, ratio in 0.0..0.02f64) {
        let (dt, damping) = (10f64.powf(log_dt), format!("network.spring.damping={}", 40.0 * ratio));
        for integrator in ["exponential", "siere"] {
            let run = stepped(SPRING, integrator, dt, 6, &["network.spring.velocity=[0.1,0,0]", &damping]);
            let omega = 10.0 * (1.0 - ratio * ratio).sqrt();
            let exact = |time: &f64| 0.1 / omega * (-10.0 * ratio * time).exp() * (omega * time).sin();
            let exact: Vec<f64> = run.numbers("time").iter().map(exact).collect();
            prop_assert!(relative_difference(&run.numbers("tip.ux"), &exact) < 1e-10);
            prop_assert!((run.last("total") + run.last("dissipated") - 0.01).abs() < 1e-12);
        }
    }
}

/// Each step is about a period of the lowest mode, and the reference resolves the highest.
#[test]
fn a_linear_beam_with_its_ledger_and_reaction_is_exact_under_a_ramp_and_a_cubic_pin() {
    let driven = [
        LINEAR,
        TIGHT,
        "pin.wall.move={offset=[0,'0.1*t^3-0.05*t^2',0]}",
        "load.push={box={min=[0.6,-1,-1],max=[1,1,1]},force=[20,0,10],ramp='t'}",
    ];
    for experiment in [edited(BEAM, "[5, 3, 3]", "[3, 1, 1]"), edited(BEAM, "\"linear\"", "'quadratic'")] {
        let cells = if experiment.contains("quadratic") { "solid.beam.box.cells=[1,1,1]" } else { SMALL };
        for variant in ["title=undamped", DAMPED, "solid.beam.mass=consistent"] {
            let settings = [&driven[..], &[cells, variant]].concat();
            let exact = stepped(&experiment, "dopri5", 1e-4, 6000, &settings);
            let found = stepped(&experiment, "exponential", 0.2, 3, &settings);
            let is_lumped = !variant.contains("consistent");
            let ledger = ["work", "wall.fy"].into_iter().filter(|_| is_lumped);
            for column in ["tip.uy", "tip.uz", "kinetic"].into_iter().chain(ledger) {
                assert!(
                    error(&found, &exact, column) < 1e-4,
                    "{variant}, {column}: {}",
                    error(&found, &exact, column)
                );
            }
            assert!(
                energy_error(&found) < if is_lumped { 1e-7 } else { 1e-2 },
                "{variant}: {}",
                energy_error(&found)
            );
        }
    }
}

/// A linear body's motion scales with its stiffness, so short steps on a soft one give the answer for a stiff one.
#[test]
fn steps_of_many_periods_keep_the_energy_and_the_motion_at_the_default_tolerance() {
    let exact = stepped(BEAM, "rk4", 2e-4, 10_000, &[LINEAR]);
    let found = stepped(BEAM, "exponential", 5e-4, 4, &[LINEAR, "solid.beam.young=1e12"]);
    let scaled: Vec<f64> = found.numbers("tip.uy").iter().map(|sag| 1e6 * sag).collect();
    let exact: Vec<f64> = exact.numbers("tip.uy").into_iter().step_by(2500).collect();
    assert!(relative_difference(&scaled, &exact) < 1e-3, "{scaled:?} {exact:?}");
    assert!(energy_error(&found) < 1e-9);
}

#[test]
fn each_has_its_order_with_damping_a_moving_pin_and_a_varying_load() {
    let driven = [
        "gravity=[0,0,0]",
        "solid.beam.young=1e5",
        "solid.beam.viscosity={phi=100,psi=100}",
        "pin.wall.move={offset=[0,'0.05*sin(10*t)^2',0]}",
        "load.push={box={min=[0.6,-1,-1],max=[1,1,1]},force=[0,0,100],ramp='sin(20*t)'}",
    ];
    let bodies: [&[&str]; 2] = [
        &[SMALL],
        &["solid.beam.element=quadratic", "solid.beam.box.cells=[1,1,1]", "solid.beam.mass=consistent"],
    ];
    for body in bodies {
        let settings = [&driven, body].concat();
        let exact = stepped(BEAM, "dopri5", 2.5e-4, 800, &settings);
        for (integrator, order) in [("exponential", 2.0), ("siere", 1.0)] {
            let [coarse, fine] =
                [(2e-3, 100), (1e-3, 200)].map(|(dt, steps)| stepped(BEAM, integrator, dt, steps, &settings));
            for column in ["tip.uy", "work", "dissipated"] {
                let found = (error(&coarse, &exact, column) / error(&fine, &exact, column)).log2();
                assert!((found - order).abs() < 0.25, "{integrator}, {column}: {found}");
            }
        }
    }
}

#[test]
fn the_work_of_a_step_grows_at_most_threefold_from_rubber_to_past_steel() {
    for experiment in on_both_elements(BEAM) {
        for material in [LINEAR, "solid.beam.material=neo-hookean"] {
            let counts = [1e6, 1e8, 1e10, 1e12].map(|young| {
                let (sandbox, young) = (Sandbox::new(), format!("solid.beam.young={young}"));
                sandbox
                    .run(&experiment, &["time.integrator=exponential", "time.dt=0.0167", material, &young])
                    .succeeds();
                sandbox.summary()["counts"].clone()
            });
            for stiff in &counts {
                for count in ["newton_iterations", "linear_iterations", "force_evaluations"] {
                    assert!(
                        stiff[count].as_u64().unwrap() <= 3 * counts[0][count].as_u64().unwrap(),
                        "{counts:?}"
                    );
                }
                assert!(stiff["factorizations"].as_u64().unwrap() <= 3, "{counts:?}");
            }
        }
    }
}

#[test]
fn a_basis_that_has_not_converged_stops_the_run() {
    let (sandbox, settings) = (Sandbox::new(), ["time.integrator=exponential", "solver.max_iterations=8"]);
    sandbox.run(BEAM, &settings).fails(1, &[]);
    assert_eq!(sandbox.summary()["status"], "not-converged");
}

#[test]
fn a_blow_that_excites_every_mode_takes_a_bounded_basis_and_is_reported() {
    let blow = "load.blow={box={min=[0.6,0.2,0.2],max=[1,1,1]},force=[1e3,0,0]}";
    let stiff = [LINEAR, "solid.beam.young=1e11", "solid.beam.box.cells=[9,4,4]", "gravity=[0,0,0]"];
    let sandbox = Sandbox::new();
    let output =
        sandbox.run(BEAM, &[&stiff[..], &[blow, "time.integrator=exponential", "time.steps=2"]].concat());
    assert!(output.succeeds().stdout.contains("kept their energy but not their phase"));
    let run = sandbox.table("history.csv");
    assert!(peak(&run.numbers("iterations")) < 140.0 && energy_error(&run) < 1e-9, "{run:?}");
}

#[test]
fn a_stiff_body_goes_with_its_pins_unstrained() {
    let carried = [
        "gravity=[0,0,0]",
        "solid.beam.young=1e12",
        "pin.wall.move={offset=[0,'t+t^2',0]}",
        "solid.beam.velocity=[0,1,0]",
    ];
    let run = stepped(BEAM, "exponential", 0.02, 10, &carried);
    assert_near(run.last("tip.uy"), 0.24, 1e-6);
    assert_near(run.last("work"), 0.5 * 24.0 * (1.4 * 1.4 - 1.0), 1e-3);
    assert!(peak(&run.numbers("elastic")) < 1e-5, "{:?}", run.numbers("elastic"));
}

#[test]
fn a_free_body_falls_exactly_and_keeps_its_vibration() {
    let free = edited(BEAM, WALL, "");
    let pulled = "load.pull={box={min=[0.6,-1,-1],max=[1,1,1]},force=[24,0,0]}";
    for integrator in ["exponential", "siere"] {
        for young in ["solid.beam.young=1e6", "solid.beam.young=1e11"] {
            let run = stepped(&free, integrator, 0.25, 2, &[LINEAR, young, pulled]);
            assert_near(run.last("px"), 12.0, 1e-7);
            assert_near(run.last("potential"), -0.5 * 24.0 * (9.81f64 * 0.5).powi(2), 1e-7);
            assert!(energy_error(&run) < 1e-4, "{integrator}, {young}");
        }
    }
}

#[test]
fn siere_keeps_its_modes_and_damps_the_rest() {
    let run = |integrator: &str, modes: u32| {
        let scheme = format!("scheme.siere.modes={modes}");
        stepped(BEAM, integrator, 0.02, 40, &[LINEAR, SMALL, TIGHT, &scheme])
    };
    let exact = run("exponential", 1);
    let lost = [2, 8, 1000].map(|modes| energy_error(&run("siere", modes)));
    assert!(lost[0] < 0.05 && lost[1] < 0.2 * lost[0] && lost[2] < 1e-9, "{lost:?}");
    assert!(energy_error(&run("linearized-euler", 1)) > 0.9);
    assert!(error(&run("siere", 2), &exact, "tip.uy") < 0.02);
    assert!(error(&run("siere", 1000), &exact, "tip.uy") < 1e-8);
}

#[test]
fn siere_starts_from_the_modes_of_the_last_step_and_refuses_too_many() {
    let solves = |steps: &str| {
        let sandbox = Sandbox::new();
        sandbox.run(BEAM, &["time.integrator=siere", LINEAR, steps]).succeeds();
        let counts = &sandbox.summary()["counts"];
        assert!(counts["factorizations"].as_u64().unwrap() <= 4, "{counts}");
        counts["linear_iterations"].as_u64().unwrap()
    };
    let [first, second, later] = ["time.steps=1", "time.steps=2", "time.steps=22"].map(solves);
    assert!((later - second) / 20 < first / 3, "{first} {second} {later}");
    let settings = ["time.integrator=siere", "scheme.siere.modes=1e6", "solid.beam.box.cells=[20,4,4]"];
    Sandbox::new().run(BEAM, &settings).fails(2, &["siere cannot follow 1500 `modes`"]);
}

#[test]
fn each_resumes_with_the_same_bits() {
    for integrator in ["time.integrator=exponential", "time.integrator=siere"] {
        assert_resumes(BEAM, &[integrator, DAMPED, "pin.wall.until=0.075"], 4, 10);
    }
}

#[test]
fn the_spectrum_of_each_is_the_exact_one() {
    let study =
        "[study]\nkind = 'spectrum'\nintegrators = ['exponential', 'siere']\nomega_dt = [0.01, 1, 3, 1000]\n";
    let spectrum = table(study, &[], "spectrum.csv");
    assert_eq!(spectrum.rows.len(), 8);
    assert!(spectrum.numbers("spectral_radius").iter().all(|radius| (radius - 1.0).abs() < 1e-10));
}
