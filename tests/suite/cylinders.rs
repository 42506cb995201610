//! The cylinder: its side, its caps and its rims, under each method.

use crate::harness::*;

/// 1 kg, which stays put without a bond's help.
const BEAD: &str = "[network.beads]
points = [[0, 0, 0], [0, 5, 0]]
masses = 1
bonds = [[0, 1]]
stiffness = 1e-9
[pin.far]
nodes = [1]
[probe.bead]
at = [0, 0, 0]
[contact]
distance = 1e-4
[time]
duration = 0.3
";

/// 2 kg, with nodes only at its corners.
const SLAB: &str = "[solid.slab]
box = { size = [0.4, 0.05, 0.1], cells = [1, 1, 1] }
element = 'linear'
translate = [-0.2, 0, -0.05]
young = 1e7
poisson = 0.3
density = 1000
[time]
integrator = 'backward-euler'
dt = 0.03
steps = 10
";

const METHODS: [&[&str]; 4] = [
    &["time.integrator=backward-euler", "time.dt=0.02"],
    &["time.integrator=backward-euler", "time.dt=0.02", "contact.method=penalty", "contact.stiffness=1e6"],
    &["time.integrator=verlet", "time.dt=2e-3"],
    &["time.integrator=xpbd", "time.dt=0.01"],
];

fn cylinder(name: &str, from: [f64; 3], to: [f64; 3], radius: f64) -> String {
    format!("[obstacle.{name}]\ncylinder = {{ from = {from:?}, to = {to:?}, radius = {radius} }}\n")
}

fn bead(obstacles: &str, method: &[&str]) -> Table {
    history(&[BEAD, obstacles].concat(), method)
}

/// Two along z under [`SLAB`], each with these further `keys`.
fn rollers(half_length: f64, keys: &str) -> String {
    let roller = |name, x| cylinder(name, [x, -0.05, -half_length], [x, -0.05, half_length], 0.05) + keys;
    roller("a", -0.1) + &roller("b", 0.1)
}

#[test]
fn a_point_rests_in_the_groove_between_two_sides() {
    let side = |name, x| cylinder(name, [x, -0.4001, -1.0], [x, -0.4001, 1.0], 0.5);
    for method in METHODS {
        let rows = bead(&(side("a", -0.3) + &side("b", 0.3)), method);
        assert!(rows.last("bead.uy").abs() < 2e-4, "{method:?}");
        // The normals are (±3, 4) / 5. Impulses reach that balance only as far as their sweeps converge.
        assert_near(rows.last("a.fy") + rows.last("b.fy"), 9.81, 0.01);
        assert_near(rows.last("a.fx") / rows.last("a.fy"), 0.75, 0.01);
    }
}

#[test]
fn a_cap_is_flat_right_up_to_its_rim() {
    let post = |x| cylinder("post", [x, -2.0, 0.0], [x, -0.01, 0.0], 1.0);
    // Only the barrier knows the way that a point came. The others need it further from the side than a step takes it in.
    for (method, near_rim) in METHODS.into_iter().zip([0.9995, 0.98, 0.98, 0.98]) {
        let [inside, outside] = [near_rim, 1.0005].map(|x| bead(&post(x), method));
        assert!(
            (inside.last("bead.uy") + 0.01).abs() < 2e-4 && inside.last("bead.ux").abs() < 1e-12,
            "{method:?}"
        );
        assert_near(inside.last("post.fy"), 9.81, 1e-3);
        assert!(outside.last("bead.uy") < -0.4 && outside.last("bead.ux").abs() < 1e-12, "{method:?}");
    }
}

#[test]
fn a_slab_lies_on_rods_and_on_posts_that_are_between_its_nodes() {
    let post = |name, x| cylinder(name, [x, -0.2, 0.0], [x, 0.0, 0.0], 0.03);
    for obstacles in [rollers(0.2, ""), post("a", -0.1) + &post("b", 0.1)] {
        let rows = history(&[SLAB, &obstacles].concat(), &["contact.friction=0.5"]);
        assert!((0.0249..0.0255).contains(&rows.last("cy")), "{obstacles}");
        assert_near(rows.last("a.fy"), 9.81, 0.01);
        assert_near(rows.last("b.fy"), 9.81, 0.01);
    }
}

#[test]
fn a_thread_that_crosses_the_side_right_beside_a_rim_does_not_sink_in() {
    let thread = "[strand.thread]\nfrom = [-0.2, 0.01, 0]\nto = [0.2, 0.01, 0]\nparticles = 2\nmass = 1\nstiffness = 1e4
[time]\nintegrator = 'backward-euler'\ndt = 0.02\nsteps = 10\n";
    let drum = cylinder("drum", [0.0, -0.1, -1.0], [0.0, -0.1, 0.001], 0.1);
    let rows = history(&[thread, &drum].concat(), &["contact.friction=0.5"]);
    assert!((0.0..1e-3).contains(&rows.last("cy")), "{}", rows.last("cy"));
}

#[test]
fn rollers_carry_a_slab_level_at_the_speed_of_their_surface() {
    let spin = "friction = 1\nmove.rotate = { axis = [0, 0, 1], angle = '-100*t' }\n";
    let rows = history(&[SLAB, &rollers(0.2, spin)].concat(), &["time.steps=16"]);
    for momentum in &rows.numbers("px")[6..] {
        assert_near(momentum / 2.0, 0.05 * 100f64.to_radians(), 2e-3);
    }
    // A prism of 64 sides would lift it by 6e-5 m and drop it again, every other step.
    let heights = &rows.numbers("cy")[6..];
    assert!(
        heights.windows(3).all(|three| (three[0] - 2.0 * three[1] + three[2]).abs() < 2e-6),
        "{heights:?}"
    );
}

#[test]
fn a_spinning_side_drags_a_point_by_coulomb_s_force() {
    let drum = cylinder("drum", [-1.0, -0.5001, 0.0], [1.0, -0.5001, 0.0], 0.5)
        + "friction = 0.3\nmove.rotate = { axis = [1, 0, 0], angle = '90*t' }\n[pin.guide]\nnodes = [0]\naxes = 'z'\n";
    for method in &METHODS[..2] {
        let rows = bead(&drum, method);
        assert_near(rows.last("drum.fz"), 0.3 * 9.81, 2e-3);
    }
}

#[test]
fn a_roller_drives_an_equilibrium_too() {
    let spin =
        "friction = 1\nmove = [{ time = 0.5 }, { time = 1, rotate = { axis = [0, 0, 1], angle = -10 } }]\n";
    let solid = SLAB.split("[time]").next().unwrap();
    let rows = history(&[solid, &rollers(0.2, spin), "[study]\nkind = 'static'\nsteps = 4\n"].concat(), &[]);
    assert_near(rows.last("cx") - rows.numbers("cx")[2], 0.05 * 10f64.to_radians(), 0.01);
}

#[test]
fn it_is_scaled_turned_and_shifted() {
    let post = cylinder("post", [-1.0, 0.0, 0.0], [0.0, 0.0, 0.0], 0.1)
        + "scale = [2, 3, 3]\nrotate = { axis = [0, 0, 1], angle = -90 }\n";
    let fall = |x: f64| bead(&format!("{post}translate = [{x}, -2.05, 0]\n"), METHODS[2]).last("bead.uy");
    assert_near(fall(0.29), -0.05, 1e-9);
    assert!(fall(0.31) < -0.4);
}

#[test]
fn its_forces_pass_the_check() {
    let obstacles =
        rollers(0.07, "friction = 0.4\n") + &cylinder("c", [0.0, 0.2, 0.0], [0.02, 0.3, 0.01], 0.25);
    for method in ["contact.method=barrier", "contact.method=penalty"] {
        let sandbox = Sandbox::new();
        sandbox.write("case.toml", [SLAB, &obstacles].concat());
        let report = sandbox.with_settings(&["check", "case.toml", "--json"], &[method]).succeeds().json();
        assert!(report["passed"] == true && report["terms"].to_string().contains("contact.friction"));
    }
}

#[test]
fn a_run_on_cylinders_resumes_with_the_same_bits() {
    let post = cylinder("c", [0.2, -0.2, 0.05], [0.2, 0.0, 0.05], 0.02);
    assert_resumes(&[SLAB, &rollers(0.2, "friction = 0.5\n"), &post].concat(), &[], 2, 4);
}

#[test]
fn a_bad_cylinder_is_refused_and_so_is_an_overlap() {
    let upright = cylinder("c", [0.0, -2.0, 0.0], [0.0, -1.0, 0.0], 0.1);
    assert_refused(
        SLAB,
        &[
            (&cylinder("c", [0.0, -1.0, 0.0], [0.0, -1.0, 0.0], 0.1), "obstacle.c.cylinder.to", "apart from"),
            (&format!("{upright}scale = [1, 1, 2]\n"), "obstacle.c.scale", "across its axis"),
            (
                &format!("{upright}sphere = {{ center = [0, 0, 0], radius = 1 }}\n"),
                "obstacle.c",
                "exactly one",
            ),
            // It holds the slab; the slab holds it; it goes through a face; its side, then its cap, cuts only edges.
            (&cylinder("c", [0.0, -1.0, 0.0], [0.0, 1.0, 0.0], 1.0), "solid.slab", "overlaps `c`"),
            (&cylinder("c", [0.1, 0.02, 0.0], [0.1, 0.03, 0.0], 0.005), "solid.slab", "overlaps `c`"),
            (&cylinder("c", [0.1, -1.0, 0.0], [0.1, 1.0, 0.0], 0.005), "solid.slab", "overlaps `c`"),
            (&cylinder("c", [0.0, -0.04, -1.0], [0.0, -0.04, 1.0], 0.05), "solid.slab", "overlaps `c`"),
            (&cylinder("c", [0.0, -1.0, 0.0], [0.0, 0.002, 0.0], 0.15), "solid.slab", "overlaps `c`"),
        ],
    );
}
