//! Rods at rest, against closed forms: deflections, stresses, and the loads at which they buckle.

use crate::harness::*;
use nalgebra::{Rotation3, Vector3};
use proptest::prelude::*;
use std::f64::consts::{PI, TAU};

pub const STRAIGHT: &str = "from = [0, 0, 0]\nto = [1, 0, 0]\nsegments = 50";
pub const CLAMP: &str = "[pin.root]\ngroup = 'roots'\nclamp = true\n";
pub const TIP: &str = "[probe.tip]\nat = [1, 0, 0]\n";
pub const STATIC: &str = "[study]\nkind = 'static'\n";
pub const WEIGHTLESS: &str = "gravity=[0,0,0]";
const LOADED_MODES: &str = "[time]\nstart = 'static'\n[study]\nkind = 'modes'\ncount = 2\n";

/// Of [`steel`]: its radius, EI, GJ and its weight for each metre.
pub const RADIUS: f64 = 0.002;
pub const BENDING: f64 = 2e11 * PI * RADIUS * RADIUS * RADIUS * RADIUS / 4.0;
pub const TORSION: f64 = BENDING / 1.3;
pub const WEIGHT: f64 = 7850.0 * PI * RADIUS * RADIUS * 9.81;

/// A steel wire of this `shape`, with more `tables`.
pub fn steel(shape: &str, tables: &[&str]) -> String {
    let material = "young = 2e11\npoisson = 0.3\ndensity = 7850";
    format!("[rod.wire]\n{shape}\nradius = {RADIUS}\n{material}\n{}", tables.concat())
}

pub fn listed(points: impl IntoIterator<Item = [f64; 3]>) -> String {
    format!("points = {:?}", points.into_iter().collect::<Vec<_>>())
}

fn tip_load(load: &str) -> String {
    format!("[load.end]\ngroup = 'tips'\n{load}\n")
}

fn probe(at: [f64; 3]) -> String {
    format!("[probe.tip]\nat = {at:?}\n")
}

fn moved(history: &Table) -> Vector3<f64> {
    ["tip.ux", "tip.uy", "tip.uz"].map(|column| history.last(column)).into()
}

#[test]
fn uneven_segments_converge_at_second_order() {
    let errors = [12, 24, 48].map(|segments| {
        // Every other segment is four times as long.
        let place = |point: u32| (f64::from(point) - 0.6 * f64::from(point % 2)) / f64::from(segments);
        let shape = listed((0..=segments).map(|point| [place(point), 0.0, 0.0]));
        let sag = history(&steel(&shape, &[CLAMP, TIP, STATIC]), &["gravity=[0,-0.00981,0]"]).last("tip.uy");
        sag / (-1e-3 * WEIGHT / (8.0 * BENDING)) - 1.0
    });
    assert!(errors[2].abs() < 1e-3, "{errors:?}");
    errors.windows(2).for_each(|pair| assert_near(pair[0] / pair[1], 4.0, 0.05));
}

proptest! {
    #![proptest_config(seeded(6))]

    /// The closed form is of a straight rod, in which a constant moment M keeps the tangent on a cone around itself.
    #[test]
    fn a_moment_winds_a_helix_in_any_orientation(turn in prop::array::uniform3(-2.0..2.0f64), torque in -3.0..3.0f64, bend in 1.0..5.0f64) {
        let rotation = Rotation3::new(turn.into());
        let (tangent, moment) = (rotation * Vector3::x(), rotation * Vector3::new(torque, 0.0, bend));
        let shape = format!("from = [0, 0, 0]\nto = {:?}\nsegments = 60", tangent.as_slice());
        let load = tip_load(&format!("moment = {:?}", (moment * BENDING).as_slice()));
        let history = history(&steel(&shape, &[CLAMP, &load, &probe(tangent.into()), STATIC]), &[WEIGHTLESS]);
        let (axis, angle) = (moment.normalize(), moment.norm());
        let across = tangent - axis * axis.dot(&tangent);
        let exact = across * (angle.sin() / angle - 1.0) + axis.cross(&across) * (1.0 - angle.cos()) / angle;
        prop_assert!((moved(&history) - exact).norm() < 1e-3);
        let reaction = Vector3::from(["root.mx", "root.my", "root.mz"].map(|column| history.last(column)));
        prop_assert!((reaction / BENDING + moment).norm() < 1e-5);
    }
}

#[test]
fn a_corner_turns_bending_into_twist() {
    let shape = listed(
        (0..=20).map(|point| [0.1 * f64::from(point.min(10)), 0.0, 0.1 * f64::from(point.max(10) - 10)]),
    );
    let tables = [CLAMP, &tip_load("force = [0, 1e-3, 0]"), &probe([1.0, 0.0, 1.0]), STATIC];
    let history = history(&steel(&shape, &tables), &[WEIGHTLESS]);
    assert_near(history.last("tip.uy"), 1e-3 * (2.0 / (3.0 * BENDING) + 1.0 / TORSION), 2e-3);
}

#[test]
fn branches_of_a_mesh_are_joined_rigidly() {
    // A stem along x, and a bar across its end. The lines run every way, and repeat the point where they meet.
    let arms = [[-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]];
    let points = arms
        .iter()
        .flat_map(|[x, z]| (0..=10).map(move |point| [x, z].map(|part| part * f64::from(point) / 10.0)));
    let mut mesh: String = points.map(|[x, z]| format!("v {} 0 {z}\n", 1.0 + x)).collect();
    mesh += "l 11 10 9 8 7 6 5 4 3 2 1\nl 12 13 14 15 16 17\nl 22 21 20 19 18 17\nl 23 24 25 26 27 28 29 30 31 32 33\n";
    let tables = "[pin.root]\nnodes = [10]\nclamp = true\n[load.end]\nnodes = [21]\nforce = [0, 1e-3, 0]\n";
    let experiment = steel("mesh = 'tee.obj'", &[tables, &probe([1.0, 0.0, -1.0]), STATIC]);
    let sandbox = Sandbox::new();
    let output = sandbox.write("tee.obj", mesh).run(&experiment, &[WEIGHTLESS]).succeeds();
    assert!(output.stderr.contains("joined 2 nodes"));
    // The unloaded end of the bar follows the stem's deflection, less its twist.
    assert_near(
        sandbox.table("history.csv").last("tip.uy"),
        1e-3 * (1.0 / (3.0 * BENDING) - 1.0 / TORSION),
        3e-3,
    );
}

#[test]
fn a_list_that_ends_at_its_start_is_a_ring() {
    let shape =
        listed((0..=80).map(|point| (TAU * f64::from(point) / 80.0).sin_cos()).map(|(y, x)| [x, y, 0.0]));
    let tables = "[pin.root]\nnodes = [40]\nclamp = true\n[load.end]\nnodes = [0]\nforce = [1e-3, 0, 0]\n";
    let history = history(&steel(&shape, &[tables, TIP, STATIC]), &[WEIGHTLESS]);
    assert_near(history.last("tip.ux"), 1e-3 / BENDING * (PI / 4.0 - 2.0 / PI), 5e-3);
}

#[test]
fn a_clamp_between_the_ends_holds_both_sides() {
    let tables =
        ["[pin.middle]\nnodes = [25]\nclamp = true\n", &tip_load("force = [0, 1e-3, 0]"), TIP, STATIC];
    let history = history(&steel(STRAIGHT, &tables), &[WEIGHTLESS, "probe.other.at=[0,0,0]"]);
    assert_near(history.last("tip.uy"), 1e-3 / (24.0 * BENDING), 1e-3);
    assert_eq!(history.last("other.uy"), 0.0);
}

#[test]
fn stress_is_that_of_the_outer_fibre() {
    let modulus = PI * RADIUS.powi(3) / 4.0;
    let stresses = |load: &str, gravity: &str| {
        let probes = ["probe.root.at=[0,0,0]", "probe.between.at=[0.25,0,0]", gravity];
        let clamp = edited(CLAMP, "pin.root", "pin.wall");
        history(&steel(STRAIGHT, &[&clamp, &tip_load(load), TIP, STATIC]), &probes)
    };
    let bent = stresses("force = [0, 1e-3, 0]", WEIGHTLESS);
    assert_near(bent.last("max_stress"), 1e-3 / modulus, 1e-5);
    assert_near(bent.last("between.sxx"), 0.75e-3 / modulus, 1e-5);
    assert!(bent.last("tip.stress") < 1e-5 * bent.last("root.stress"));
    let twisted = stresses("moment = [0.01, 0, 0]", WEIGHTLESS);
    assert_near(twisted.last("tip.stress"), 3f64.sqrt() * 0.01 / (2.0 * modulus), 1e-6);
    let standing = stresses("force = [0, 0, 0]", "gravity=[-9.81,0,0]");
    assert_near(standing.last("root.sxx"), -7850.0 * 9.81, 1e-6);
}

#[test]
fn a_coil_has_the_rate_and_the_shear_of_a_spring() {
    let experiment = std::fs::read_to_string(project("experiments/coil-spring.toml")).unwrap();
    let history = history(&experiment, &["study.steps=1"]);
    assert_near(
        history.last("end.fy"),
        0.01 * 206e9 / 2.6 * 0.002f64.powi(4) / (80.0 * 0.02f64.powi(3)),
        0.01,
    );
    let shear = 8.0 * history.last("end.fy") * 0.02 / (PI * 0.002f64.powi(3));
    assert_near(history.last("max_stress"), 3f64.sqrt() * shear, 0.1);
}

#[test]
fn a_curled_hair_sags_as_a_spring_of_its_weight() {
    let shape = "from = [0, 0, 0]\nto = [0, -0.02, 0]\ncurl = { radius = 0.006, turns = 5 }\nsegments = 200";
    let experiment = steel(shape, &[CLAMP, &probe([0.0, -0.02, 0.006]), STATIC]);
    let hair = ["rod.wire.radius=4e-5", "rod.wire.young=4e9", "rod.wire.density=1300", "gravity=[0,-0.1,0]"];
    // The torque at each section is the weight below it times the coil's radius R, so δ = ρ g A (l R)² / 2 G J.
    let length = (TAU * 0.006 * 5.0).hypot(0.02);
    let exact = 1300.0 * 0.1 * (length * 0.006).powi(2) / (4e9 / 2.6 * 4e-5_f64.powi(2));
    assert_near(-history(&experiment, &hair).last("tip.uy"), exact, 0.01);
}

#[test]
fn a_cable_in_metres_gets_no_warning_of_units_but_a_wire_in_millimetres_does() {
    let warnings = |radius: &str| {
        let experiment = steel(STRAIGHT, &[CLAMP, STATIC]);
        Sandbox::new().run(&experiment, &["rod.wire.to=[0,-300,0]", radius]).succeeds().stderr
    };
    assert_eq!(warnings("rod.wire.radius=0.01"), "");
    assert!(warnings("rod.wire.radius=2").contains("millimetres"));
}

#[test]
fn a_coil_closes_until_its_turns_touch() {
    let shape = "from = [0, 0, 0]\nto = [0, 0.018, 0]\ncurl = { radius = 0.02, turns = 3 }\nsegments = 72";
    let press = "[pin.end]\ngroup = 'tips'\nclamp = true\naxes = 'xz'\n[load.press]\ngroup = 'tips'\nforce = [0, -100, 0]\n";
    let tables = [CLAMP, press, "[contact]\n", &probe([0.0, 0.012, 0.02]), STATIC];
    // The clamps keep the end turns at their pitch, so this is that of the middle one.
    let history = history(&steel(shape, &tables), &[WEIGHTLESS, "probe.below.at=[0,0.006,0.02]"]);
    assert_near(0.006 + history.last("tip.uy") - history.last("below.uy"), 2.0 * RADIUS, 0.02);
}

#[test]
fn the_finest_wire_takes_few_iterations() {
    let sandbox = Sandbox::new();
    let fine = ["rod.wire.radius=2e-5", "rod.wire.segments=200"];
    sandbox.run(&steel(STRAIGHT, &[CLAMP, TIP, STATIC]), &fine).succeeds();
    // It hangs straight down but for a bend at the root, which takes (2 − √2) √(EI / T) of its length.
    let bend = (BENDING / WEIGHT * (2e-5 / RADIUS).powi(2)).sqrt();
    assert_near(1.0 + sandbox.table("history.csv").last("tip.uy"), (2.0 - 2f64.sqrt()) * bend, 0.05);
    assert!(sandbox.summary()["counts"]["factorizations"].as_u64().unwrap() < 40);
}

#[test]
fn a_cable_with_no_clamp_hangs_as_a_catenary() {
    // With a = 1/2 and the ends level, half of the span is a asinh(1 / 2a).
    let end = format!(
        "[pin.end]\ngroup = 'tips'\nmove = [{{ time = 0 }}, {{ time = 1, offset = [{0}, 0, {1}] }}]\n",
        0.8 * 1f64.asinh() - 1.0,
        0.6 * 1f64.asinh()
    );
    let tables = ["[pin.root]\ngroup = 'roots'\n", &end, &probe([0.5, 0.0, 0.0]), STATIC];
    let history = history(&steel(STRAIGHT, &tables), &["rod.wire.radius=2e-5"]);
    assert_near(history.last("tip.uy"), -0.5 * (2f64.sqrt() - 1.0), 2e-3);
}

/// The load at which the ω² of a `mode` falls to zero, over the `critical` one. It is extrapolated from two just below that.
fn buckling_ratio(critical: f64, mode: usize, experiment: impl Fn(f64) -> String) -> f64 {
    let [first, second] =
        [0.96, 0.98].map(|part| table(&experiment(part * critical), &[], "modes.csv").numbers("omega")[mode]);
    assert!(first > second && second > 0.0);
    let ratio = 0.98 + 0.02 * second.powi(2) / (first.powi(2) - second.powi(2));
    println!("it buckles at {ratio:.4} of the closed form");
    ratio
}

#[test]
fn an_upright_rod_buckles_under_greenhills_weight() {
    let ratio = buckling_ratio(7.837 * BENDING / WEIGHT * 9.81, 0, |gravity| {
        format!("gravity = [{}, 0, 0]\n{}", -gravity, steel(STRAIGHT, &[CLAMP, LOADED_MODES]))
    });
    assert_near(ratio, 1.0, 2e-3);
}

/// A clamp at the roots that twists them by this `angle`, from time 1 to time 2.
fn twisting(angle: f64) -> String {
    let turn = format!("rotate = {{ axis = [1, 0, 0], angle = {} }}", angle.to_degrees());
    format!("{CLAMP}move = [{{ time = 0 }}, {{ time = 1 }}, {{ time = 2, {turn} }}]\n")
}

#[test]
fn a_twisted_rod_buckles_at_greenhills_torque() {
    let end = "[pin.end]\ngroup = 'tips'\nclamp = true\naxes = 'yz'\n";
    let ratio = buckling_ratio(8.987 * BENDING / TORSION, 0, |twist| {
        format!("gravity = [0, 0, 0]\n{}", steel(STRAIGHT, &[&twisting(twist), end, LOADED_MODES]))
    });
    assert_near(ratio, 1.0, 0.01);
}

const MICHELLS_TWIST: f64 = TAU * 1.732_050_807_568_877 * BENDING / TORSION;

/// A clamp at the tips that bends the rod into a ring, by time 1.
fn closing() -> String {
    // The tip follows the end of a circular arc, until it meets the root.
    let key = |eighth: u32| {
        let (time, angle) = (f64::from(eighth) / 8.0, TAU * f64::from(eighth) / 8.0);
        let offset = [angle.sin() / angle - 1.0, (1.0 - angle.cos()) / angle, 0.0];
        format!(
            "{{ time = {time}, offset = {offset:?}, rotate = {{ axis = [0, 0, 1], angle = {} }} }}",
            45 * eighth
        )
    };
    let keys: Vec<String> = (1..=8).map(key).collect();
    format!("[pin.end]\ngroup = 'tips'\nclamp = true\nmove = [{{ time = 0 }}, {}]\n", keys.join(", "))
}

#[test]
fn a_twisted_ring_buckles_at_michells_twist() {
    // Its first mode is to swivel about the clamps' tangent, which costs nothing at any twist.
    let ratio = buckling_ratio(MICHELLS_TWIST, 1, |twist| {
        format!("gravity = [0, 0, 0]\n{}", steel(STRAIGHT, &[&twisting(twist), &closing(), LOADED_MODES]))
    });
    assert_near(ratio, 1.0, 0.01);
}

#[test]
fn without_contact_a_ring_snaps_through_itself_and_sheds_two_turns() {
    let twist = 1.1 * MICHELLS_TWIST;
    let history = history(&steel(STRAIGHT, &[&twisting(twist), &closing(), STATIC]), &[WEIGHTLESS]);
    assert_near(history.last("root.mx"), TORSION * (twist - 2.0 * TAU), 0.01);
}
