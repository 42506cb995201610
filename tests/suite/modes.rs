//! The modes study.

use crate::harness::*;
use std::f64::consts::PI;

/// `count` unit masses between two walls, on springs of 100 N/m and 1 m.
fn chain(count: usize, tables: &str) -> String {
    let points: Vec<[usize; 3]> = (0..count + 2).map(|point| [point, 0, 0]).collect();
    let bonds: Vec<[usize; 2]> = (0..=count).map(|bond| [bond, bond + 1]).collect();
    let pins = format!("[pin.left]\nnodes = [0]\n[pin.right]\nnodes = [{}]\n", count + 1);
    format!(
        "gravity = [0, 0, 0]\n[network.chain]\npoints = {points:?}\nbonds = {bonds:?}\nmasses = 1\nstiffness = 100\n{pins}{tables}[study]\nkind = 'modes'\n"
    )
}

fn chain_frequency(mode: usize, count: usize, stiffness: f64) -> f64 {
    2.0 * stiffness.sqrt() * (PI * mode as f64 / (2.0 * (count + 1) as f64)).sin()
}

#[test]
fn a_chain_has_its_closed_form_down_to_the_last_mode() {
    for (count, wanted) in [(300, 12), (5, 5)] {
        let modes = table(
            &chain(count, "[pin.rail]\nbody = 'chain'\naxes = 'yz'\n"),
            &[&format!("study.count={wanted}")],
            "modes.csv",
        );
        let exact: Vec<f64> = (1..=wanted).map(|mode| chain_frequency(mode, count, 100.0)).collect();
        assert!(relative_difference(&modes.numbers("omega"), &exact) < 1e-9);
        assert!(count != wanted || (modes.numbers("mass_x").iter().sum::<f64>() - 1.0).abs() < 1e-9);
    }
}

#[test]
fn tension_from_a_static_start_gives_a_string_its_pairs_of_modes() {
    let modes = table(
        &chain(9, "[time]\nstart = 'static'\n"),
        &["pin.right.move={ offset = [0.1, 0, 0] }", "study.count=4"],
        "modes.csv",
    );
    assert!(
        relative_difference(
            &modes.numbers("omega"),
            &[1, 1, 2, 2].map(|mode| chain_frequency(mode, 9, 1.0 / 1.01))
        ) < 1e-7
    );
}

#[test]
fn two_free_twins_have_twelve_rigid_modes_and_then_pairs() {
    let solid = BEAM.split(WALL).next().unwrap();
    let twins = format!(
        "{solid}{}translate = [0, 1, 0]\n[study]\nkind = 'modes'\ncount = 16",
        solid.replace("beam", "twin")
    );
    let omega = table(&twins, &[], "modes.csv").numbers("omega");
    assert!(peak(&omega[..12]) == 0.0 && omega[12] > 1.0 && omega[14] > 1.001 * omega[13]);
    assert!(relative_difference(&[omega[12], omega[14]], &[omega[13], omega[15]]) < 1e-9);
}

#[test]
fn soft_modes_show_beside_steel_and_a_follower_load_is_doubted() {
    let steel = "[solid.beam.region.steel]\nbox = { min = [0.36, -1, -1], max = [1, 1, 1] }\nyoung = 2e11\n[study]\nkind = 'modes'\ncount = 2";
    let [soft, softer] = ["solid.beam.young=1e3", "solid.beam.young=0.1"]
        .map(|young| table(&beam_with(steel), &[young], "modes.csv").numbers("omega")[0]);
    assert_near(softer, 0.01 * soft, 1e-3);
    let pushed = "[load.end]\nbox = { min = [0.6, -1, -1], max = [0.6, 1, 1] }\npressure = 1e4\n[time]\nstart = 'static'\n[study]\nkind = 'modes'";
    assert!(Sandbox::new().run(&beam_with(pushed), &[]).succeeds().stderr.contains("not symmetric"));
}

#[test]
fn a_small_free_cube_has_six_rigid_modes() {
    let cube = "[solid.a]\nbox = { size = [0.1, 0.1, 0.1], cells = [2, 2, 2] }\nyoung = 1e6\npoisson = 0.3\ndensity = 1000\n[study]\nkind = 'modes'";
    let omegas = table(cube, &[], "modes.csv").numbers("omega");
    assert!(omegas[..6] == [0.0; 6] && omegas[6] > 100.0);
}
