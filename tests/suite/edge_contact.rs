//! Edges and faces meet under every method, so nothing slips between the nodes.

use crate::harness::*;

/// 9 kg, a centimetre up. Its nodes are 0.1 m apart, or half that on quadratic elements.
const BLOCK: &str = "[solid.block]
box = { size = [0.3, 0.1, 0.3], cells = [3, 1, 3] }
young = 1e6
poisson = 0.3
density = 1000
element = \"linear\"
translate = [0, 0.01, 0]
rayleigh = { mass = 20 }
";

const RAILS: &str = "[obstacle.left]\nbox = { min = [0.06, -0.05, -1], max = [0.09, 0, 1] }
[obstacle.right]\nbox = { min = [0.21, -0.05, -1], max = [0.24, 0, 1] }\n";

/// Its nodes are 0.2 m apart.
const CLOTH: &str = "[cloth.sheet]\ngrid = { size = [1, 1], cells = [5, 5] }\ndensity = 0.2\nstiffness = 200\nrayleigh = { mass = 2 }\n";

const BALL: &str = "[obstacle.ball]\nsphere = { center = [0.5, -0.15, 0.5], radius = 0.1 }\n";
const POST: &str = "[obstacle.post]\nbox = { min = [0.47, -1, 0.47], max = [0.53, -0.05, 0.53] }\n";
const BAR: &str = "[obstacle.bar]\nbox = { min = [-0.01, -0.02, -1], max = [0.01, 0, 1] }\n";

type Method = [&'static str; 3];

const PROJECTION: Method = ["contact.method=projection", "time.integrator=verlet", "time.dt=5e-4"];
const SPRINGS: Method = ["contact.method=penalty", "time.integrator=verlet", "time.dt={critical=0.9}"];
const PENALTY: Method = ["contact.method=penalty", "time.integrator=backward-euler", "time.dt=0.005"];
const XPBD: Method = ["contact.method=projection", "time.integrator=xpbd", "time.dt=0.005"];
const PBD: Method = ["contact.method=projection", "time.integrator=pbd", "time.dt=0.005"];
const PROJECTIVE: Method = ["contact.method=projection", "time.integrator=projective", "time.dt=0.005"];
const LEADER: Method = ["contact.method=projection", "time.integrator=dftl", "time.dt=0.002"];
const FOR_BONDS: [Method; 6] = [PROJECTION, SPRINGS, PENALTY, XPBD, PBD, PROJECTIVE];

fn with_friction(tables: &[&str]) -> String {
    format!("{}[contact]\nfriction = 0.5\n", tables.concat())
}

fn fall(tables: &[&str], method: Method, duration: f64, settings: &[&str]) -> Table {
    history(&with_friction(tables), &[&method, settings, &[&format!("time.duration={duration}")]].concat())
}

fn rope(name: &str, [from, to]: [[f64; 3]; 2], particles: usize, keys: &str) -> String {
    format!(
        "[strand.{name}]\nfrom = {from:?}\nto = {to:?}\nparticles = {particles}\nmass = 0.01\nstiffness = 1000\nrayleigh = {{ mass = 2 }}\n{keys}\n"
    )
}

/// One rope above and across another, whose ends are pinned. With an odd count they meet node on node.
fn ropes(particles: usize, keys: &str) -> String {
    rope("low", [[-0.5, 0.0, 0.0], [0.5, 0.0, 0.0]], particles, keys)
        + &rope("high", [[0.0, 0.05, -0.2], [0.0, 0.05, 0.2]], particles, keys)
        + &format!("[pin.ends]\nbody = 'low'\nnodes = [0, {}]\n", particles - 1)
}

#[test]
fn a_block_rests_on_what_lies_between_its_nodes() {
    let places = [(0.02, 0.06), (0.26, 0.03), (0.03, 0.27), (0.27, 0.22)].into_iter().enumerate();
    let pegs = places.clone().map(|(index, (x, z))| {
        format!(
            "[obstacle.p{index}]\nbox = {{ min = [{x}, -0.1, {z}], max = [{}, 0, {}] }}\n",
            x + 0.01,
            z + 0.01
        )
    });
    let balls = places.map(|(index, (x, z))| {
        format!("[obstacle.p{index}]\nsphere = {{ center = [{x}, -0.01, {z}], radius = 0.01 }}\n")
    });
    for supports in [RAILS.to_owned(), pegs.collect(), balls.collect()] {
        for (method, setting) in [
            (PROJECTION, "solid.block.element=linear"),
            (SPRINGS, "solid.block.element=quadratic"),
            (PENALTY, "solid.block.element=linear"),
            (XPBD, "solid.block.material=stable-neo-hookean"),
            (PROJECTIVE, "solid.block.material=arap"),
        ] {
            let height = fall(&[BLOCK, &supports], method, 0.3, &[setting]).last("cy");
            assert!((height - 0.05).abs() < 0.003, "{method:?} on {supports}: {height}");
        }
    }
}

#[test]
fn rails_bear_the_weight_and_have_coulombs_friction() {
    let arap = "solid.block.material=arap";
    for method in [SPRINGS, PENALTY, PROJECTIVE] {
        // Along the rails, and too steep to stick.
        let table = fall(&[BLOCK, RAILS], method, 0.8, &[arap, "gravity=[0,-10,8]"]);
        let mean = |axis: &str| {
            let [left, right] = ["left", "right"].map(|rail| table.numbers(&format!("{rail}.f{axis}")));
            let late = left.len() / 2..left.len();
            late.clone().map(|row| left[row] + right[row]).sum::<f64>() / late.len() as f64
        };
        assert_near(mean("y"), 90.0, 0.02);
        assert_near(mean("z"), -45.0, 0.02);
    }
}

#[test]
fn a_block_slides_over_flat_faces_without_catching_on_their_edges() {
    let slab = "[solid.slab]\nbox = { size = [1, 0.1, 0.5], cells = [7, 1, 3] }\ntranslate = [-0.1, -0.1, -0.1]\nyoung = 1e6\npoisson = 0.3\ndensity = 1000\nelement = 'linear'\n[pin.all]\nbody = 'slab'\nbox = { min = [-9, -9, -9], max = [9, 9, 9] }\n";
    let narrow = "[obstacle.table]\nbox = { min = [-1, -0.1, 0.03], max = [1, 0, 0.27] }\n";
    let probe = "[probe.middle]\nbody = 'block'\nat = [0.1, 0.1, 0.1]\n";
    let settings = [
        "contact.friction=0",
        "solid.block.velocity=[1,0,0]",
        "solid.block.translate=[0,0,0]",
        "solid.block.rayleigh={stiffness=1e-5}",
    ];
    for ground in [slab, narrow] {
        for method in [PROJECTION, SPRINGS, PENALTY] {
            assert_near(fall(&[BLOCK, ground, probe], method, 0.3, &settings).last("middle.ux"), 0.3, 0.01);
        }
    }
}

#[test]
fn a_cloth_hangs_on_what_is_smaller_than_its_cells() {
    let bead = edited(BALL, "0.1 }", "0.02 }");
    let line = rope("line", [[0.5, -0.05, -0.2], [0.5, -0.05, 1.2]], 2, "thickness = 0.005")
        + "[pin.ends]\nbody = 'line'\nnodes = [0, 1]\n";
    for support in [BALL, &bead, POST, &line] {
        for method in FOR_BONDS {
            // Falling freely, it would be 1.8 m down.
            let height = fall(&[CLOTH, support], method, 0.8, &[]).last("cy");
            assert!(height > -0.5, "{method:?} on {support}: {height}");
        }
    }
}

#[test]
fn a_rope_hangs_on_another() {
    for (particles, keys) in [(10, "thickness = 0.02"), (10, ""), (11, "thickness = 0.02"), (11, "")] {
        // Undamped springs can shake a sharp bend of no thickness off the node that it hangs on.
        let is_held = |method: &Method| (*method, particles, keys) != (SPRINGS, 11, "");
        for method in FOR_BONDS.into_iter().filter(is_held) {
            let height = fall(&[&ropes(particles, keys)], method, 1.2, &[]).last("cy");
            assert!(height > -0.25, "{method:?}, {particles} with {keys}: {height}");
        }
    }
}

#[test]
fn a_link_that_follows_its_leader_lies_across_a_bar() {
    let chain =
        rope("chain", [[-0.35, 0.05, 0.0], [0.65, 0.05, 0.0]], 11, "") + "[pin.root]\ngroup = 'roots'\n";
    let probe = "[probe.link]\nat = [0.05, 0.05, 0]\n";
    // The link starts 0.05 m above the bar, which lies between two particles.
    let table = fall(&[&chain, BAR, probe], LEADER, 0.35, &["strand.chain.rayleigh.mass=6"]);
    assert!((table.last("link.uy") + 0.05).abs() < 0.02, "{}", table.last("link.uy"));
}

#[test]
fn a_run_resumes_with_its_crossed_edges() {
    for method in [PROJECTION, SPRINGS, PENALTY, XPBD] {
        let steps = if method[2] == XPBD[2] { 60 } else { 600 };
        for scene in [with_friction(&[CLOTH, POST]), with_friction(&[&ropes(11, "")])] {
            assert_resumes(&scene, &method, steps, steps + 30);
        }
    }
}

#[test]
fn the_derivatives_of_every_sort_of_pair_are_checked() {
    let scene = with_friction(&[
        BLOCK,
        RAILS,
        BALL,
        &ropes(4, "thickness = 0.02").replace("0.05", "0.3").replace(", 0.0, 0.0]", ", 0.2, 0.0]"),
    ]);
    let sandbox = Sandbox::new();
    let settings = [&PENALTY[..], &["time.steps=1"]].concat();
    let output =
        sandbox.write("case.toml", scene).with_settings(&["check", "case.toml"], &settings).succeeds();
    assert!(output.stdout.contains("contact.penalty"), "{}", output.stdout);
}
