//! Contact makes no energy under an explicit integrator, up to its stable step.

use crate::harness::*;

const FLOOR: &str =
    "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }\n[time]\nduration = 0.5\n";

const CUBE: &str = "[solid.cube]
box = { size = [0.1, 0.1, 0.1], cells = [2, 2, 2] }
young = 1e6
poisson = 0.3
density = 1000
element = 'linear'
translate = [0, 0.05, 0]
";

const BEADS: &str = "[network.beads]\npoints = [[0, 0.05, 0], [0.1, 0.06, 0]]\nmasses = [1, 1]\nbonds = [[0, 1]]\nstiffness = 1e6\n";

/// The total energy at each step, over the most that gravity has supplied.
fn gains(body: &str, settings: &[&str]) -> Vec<f64> {
    let table = history(&format!("{body}{FLOOR}"), settings);
    let supplied = -table.numbers("potential").into_iter().fold(0.0, f64::min);
    table.numbers("total").iter().map(|total| total / supplied).collect()
}

#[test]
fn an_impact_that_the_step_does_not_resolve_adds_no_energy() {
    let tilted = format!("{CUBE}rotate = {{ axis = [1, 0, 2], angle = 25 }}\n");
    for body in [CUBE, &tilted, BEADS] {
        for method in ["contact.method=penalty", "contact.method=projection"] {
            for integrator in ["verlet", "symplectic-euler", "rk4", "noh-bathe"] {
                // A spring can hold more for a step than can be taken from a lone mass, or from velocities that lag.
                if method.ends_with("penalty") && (body == BEADS || integrator == "symplectic-euler") {
                    continue;
                }
                let settings = [method, &format!("time.integrator={integrator}"), "time.dt={critical=0.9}"];
                let most = gains(body, &settings).into_iter().fold(0.0, f64::max);
                assert!(most < 0.05, "{settings:?} on {body}: {most}");
            }
        }
    }
}

#[test]
fn a_bounce_that_the_step_resolves_keeps_its_energy() {
    for integrator in ["time.integrator=verlet", "time.integrator=symplectic-euler", "time.integrator=rk4"] {
        let gains = gains(CUBE, &["contact.method=penalty", integrator, "time.dt={critical=0.1}"]);
        assert!(peak(&gains) < 0.02, "{integrator}: {}", peak(&gains));
    }
}

#[test]
fn a_scheme_past_its_limit_still_diverges_on_the_floor() {
    let resting = format!("{}{FLOOR}", edited(CUBE, "0.05, 0]", "0, 0]"));
    for [integrator, dt] in [["verlet", "1.1"], ["rk4", "1.6"], ["forward-euler", "0.5"]] {
        let settings = [&format!("time.integrator={integrator}")[..], &format!("time.dt={{critical={dt}}}")];
        assert_eq!(Sandbox::new().run(&resting, &settings).code, 1, "{integrator}");
    }
}
