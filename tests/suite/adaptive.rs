//! Adaptive steps.

use crate::harness::*;

/// At rest until a force of 20 N comes on at 0.3 s.
fn kicked() -> String {
    let load = "[load.kick]\nnodes = [1]\nforce = [20, 0, 0]\nramp = [{ time = 0.3, factor = 0 }, { time = 0.3, factor = 1 }]\n";
    [SPRING, load, "[time]\nduration = 1\nadaptive = { tolerance = 1e-5 }\n"].concat()
}

#[test]
fn every_integrator_lands_on_keys_and_gains_from_a_tighter_tolerance() {
    let exact = 0.1 * (1.0 - 7f64.cos());
    for name in
        ["forward-euler", "symplectic-euler", "midpoint", "verlet", "rk4", "dopri5", "linearized-euler"]
            .into_iter()
            .chain(["hht", "bathe", "noh-bathe"])
            .chain(IMPLICIT)
    {
        let [loose, tight] = [1e-4, 1e-7].map(|tolerance| {
            let rows = history(
                &kicked(),
                &[&format!("time.integrator={name}"), &format!("time.adaptive.tolerance={tolerance:e}")],
            );
            assert!(rows.numbers("time").contains(&0.3) && rows.last("time") == 1.0, "{name}");
            let error = (rows.last("tip.ux") - exact).abs() / 0.2;
            assert!(
                error < tolerance * rows.last("step"),
                "{name}: the errors of the steps add up to {error}"
            );
            error
        });
        assert!(tight < 0.1 * loose, "{name}: {tight} against {loose}");
    }
}

#[test]
fn an_explicit_step_that_is_too_long_is_rejected_and_plotted() {
    let sandbox = Sandbox::new();
    sandbox
        .run(
            &beam_with(
                "[time]\nintegrator = 'verlet'\ndt = 0.02\nduration = 0.2\nadaptive = { tolerance = 1e-3 }",
            ),
            &[],
        )
        .succeeds();
    let rows = sandbox.table("history.csv");
    assert!(peak(&rows.numbers("total")) < 0.01 * peak(&rows.numbers("kinetic")));
    assert!(sandbox.summary()["counts"]["rejected_steps"].as_u64() > Some(0));
    assert!(sandbox.read("out/steps.svg").contains("rejected"));
}

#[test]
fn a_step_that_vanishes_is_not_called_converged() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&kicked(), &["load.kick.ramp=abs(t - 0.55)^-1.5", "time.integrator=dopri5"])
        .fails(1, &["adaptive step fell"]);
    assert_near(sandbox.table("history.csv").last("time"), 0.55, 1e-6);
}

#[test]
fn no_period_or_kink_of_a_formula_hides_between_the_stages() {
    let tip = |settings: &[&str]| {
        history(&kicked(), &[settings, &["time.adaptive.tolerance=1e-8"]].concat()).numbers("tip.ux")
    };
    let periodic = tip(&["time.integrator=newmark", "load.kick.ramp=1 - cos(200*pi*t)"]);
    assert_near(*periodic.last().unwrap(), 0.1 * (1.0 - 10f64.cos()), 1e-3);
    let kinked = tip(&["time.integrator=implicit-midpoint", "load.kick.ramp=max(0, t - 0.548)"]);
    assert_near(*kinked.last().unwrap(), 0.1 * (0.452 - 4.52f64.sin() / 10.0), 1e-5);
}

#[test]
fn an_attempt_that_damping_blows_up_does_not_loosen_the_later_steps() {
    let settings = [
        "time.integrator=dopri5",
        "network.spring.damping=6000",
        "network.spring.velocity=[1, 0, 0]",
        "load.kick.ramp=0",
    ];
    assert_near(history(&kicked(), &settings).last("dissipated"), 1.0, 1e-3);
}
