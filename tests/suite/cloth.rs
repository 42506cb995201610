//! Cloth: its forces, its contact, tearing and baking.

use crate::harness::*;

const FLOOR: &str = "obstacle.floor.plane={ point = [0, -0.1, 0], normal = [0, 1, 0] }";

fn balloon(settings: &[&str]) -> Table {
    let mesh = project("tests/reference/icosahedron.obj");
    let text = format!(
        "gravity = [0, 0, 0]
         cloth.ball = {{ mesh = {mesh:?}, density = 1, stiffness = 0, rayleigh.mass = 30 }}
         time = {{ dt = 0.002, steps = 1000 }}"
    );
    history(&text, settings)
}

#[test]
fn every_integrator_gives_one_motion_at_small_steps() {
    let common =
        ["cloth.sheet.bending=1e-3", "cloth.sheet.damping=0.05", "cloth.sheet.wind.velocity=[1, 2, 0]"];
    let tip = |integrator: &str, steps: u32| {
        let time = format!("time={{ integrator = '{integrator}', duration = 0.2, dt = '0.2/{steps}' }}");
        history(SHEET, &[&common[..], &[&time]].concat()).last("cy")
    };
    let exact = tip("rk4", 1000);
    for integrator in IMPLICIT[1..].iter().chain(&["explicit-midpoint", "verlet", "dopri5"]) {
        assert_near(tip(integrator, 400), exact, 1e-4);
    }
    for integrator in
        ["forward-euler", "symplectic-euler", "linearized-euler", "backward-euler", "projective", "xpbd"]
    {
        assert_near(tip(integrator, 2000), exact, 1e-3);
    }
}

#[test]
fn a_hinge_has_the_frequency_of_discrete_shells() {
    let sandbox = Sandbox::new();
    sandbox.write("flap.obj", "v 0 0 0\nv 0 0 2\nv -1 0 1\nv 3 0 1\nf 1 3 2\nf 1 2 4\n");
    let text = "cloth.flap = { mesh = 'flap.obj', density = 0.7, stiffness = 1e4, bending = 0.2 }
                pin.held.nodes = [0, 1, 2]
                study = { kind = 'modes', count = 1 }";
    sandbox.run(text, &[]).succeeds();
    // The edge is 2 long, and a third of the mean height is 2/3. The free corner has a third of an area of 3.
    let (stiffness, inertia): (f64, f64) = (2.0 * 0.2 * 2.0 / (2.0 / 3.0), 0.7 * 3.0 * 3.0);
    assert_near(sandbox.table("modes.csv").last("omega"), (stiffness / inertia).sqrt(), 1e-7);
}

#[test]
fn a_sheet_falls_at_its_terminal_speed() {
    for integrator in ["backward-euler", "rk4", "projective", "xpbd", "pbd"] {
        let time = format!("time={{ integrator = '{integrator}', dt = 0.004, duration = 3 }}");
        let run = history(
            &edited(SHEET, RAIL, ""),
            &["cloth.sheet.wind={ velocity = [0, 1, 0], density = 2 }", &time],
        );
        // ½ ρ w² bears the weight of each square metre.
        assert_near(1.0 - run.last("tip.vy"), (0.5_f64 * 9.81).sqrt(), 1e-4);
        assert_near(run.last("mass"), 0.5, 1e-12);
    }
}

#[test]
fn bulk_holds_the_volume_against_pressure() {
    // A sweep takes its gradient where the nodes would coast to, which is off by h² a, so it needs shorter steps.
    let schemes = "scheme={ xpbd.substeps = 10, pbd = { substeps = 10, stiffness = 1e-15 } }";
    for integrator in ["backward-euler", "symplectic-euler", "xpbd", "pbd"] {
        let name = format!("time.integrator={integrator}");
        let volumes =
            balloon(&["cloth.ball.bulk=2000", "cloth.ball.pressure=100", &name, schemes]).numbers("volume");
        assert_near(volumes[1000] / volumes[0] - 1.0, 100.0 / 2000.0, 1e-4);
    }
}

#[test]
fn a_balloon_swells_alike_under_every_family() {
    let strain = |integrator: &str| {
        let name = format!("time.integrator={integrator}");
        balloon(&["cloth.ball.stiffness=1000", "cloth.ball.pressure=200", "scheme.xpbd.substeps=10", &name])
            .last("max_strain")
    };
    let exact = strain("backward-euler");
    assert!(exact > 0.01);
    ["verlet", "projective", "xpbd"]
        .into_iter()
        .for_each(|integrator| assert_near(strain(integrator), exact, 1e-4));
}

#[test]
fn a_hanging_sheet_settles_into_its_equilibrium() {
    let upright = ["gravity=[9.81, 0, 0]", "cloth.sheet.bending=1e-3", "cloth.sheet.rayleigh.mass=20"];
    let still = history(SHEET, &[&upright[..], &["study.kind=static"]].concat());
    assert_near(still.last("rail.fx"), -0.5 * 9.81, 1e-6);
    for integrator in ["backward-euler", "projective", "xpbd"] {
        let time = format!("time={{ integrator = '{integrator}', dt = 0.002, duration = 2 }}");
        let run = history(SHEET, &[&upright[..], &[&time]].concat());
        assert_near(run.last("tip.ux"), still.last("tip.ux"), 1e-3);
        assert_near(run.last("rail.fx"), -0.5 * 9.81, 1e-3);
    }
}

#[test]
fn a_sheet_rests_half_its_thickness_above_a_floor() {
    for (integrator, method) in [
        ("backward-euler", "barrier"),
        ("bdf2", "penalty"),
        ("symplectic-euler", "projection"),
        ("projective", "projection"),
        ("xpbd", "projection"),
    ] {
        let time = format!("time={{ integrator = '{integrator}', dt = 0.004, duration = 1 }}");
        let method = format!("contact.method={method}");
        let settings = [FLOOR, "cloth.sheet.thickness=0.04", "cloth.sheet.rayleigh.mass=20", &time, &method];
        let run = history(&edited(SHEET, RAIL, ""), &settings);
        assert!((run.last("cy") + 0.08).abs() < 2e-3, "{integrator}: {}", run.last("cy"));
        assert_near(run.last("floor.fy"), 0.5 * 9.81, 1e-3);
    }
}

#[test]
fn one_sheet_catches_another() {
    let upper = "cloth.upper={ grid = { size = [0.4, 0.4], cells = [4, 4] }, translate = [0.31, 0.3, 0.28], density = 0.5, stiffness = 200 }";
    for (integrator, dt) in [("backward-euler", 0.02), ("xpbd", 0.002), ("pbd", 0.002), ("projective", 0.002)]
    {
        let time = format!("time={{ integrator = '{integrator}', dt = {dt}, duration = 1 }}");
        let far = "pin.far={ body = 'sheet', box = { min = [1, -1, -1], max = [1, 1, 2] } }";
        let run =
            history(SHEET, &[upper, far, "probe.tip.at=[0.5, 0.3, 0.5]", "contact.friction=0.5", &time]);
        let fall = peak(&run.numbers("tip.uy"));
        assert!((0.1..0.6).contains(&fall), "{integrator}: {fall}");
    }
}

#[test]
fn a_curtain_that_is_lowered_piles_up_on_itself() {
    let height = |meets: bool| {
        let settings = [
            "cloth.sheet={ grid = { size = [1, 0.1], cells = [40, 4] }, rotate = { axis = [0, 0, 1], angle = -88 }, density = 0.5, rayleigh.mass = 5 }",
            "obstacle.floor.plane={ point = [0, -1.05, 0], normal = [0, 1, 0] }",
            &format!("contact={{ friction = 1, self = {meets} }}"),
            "time={ integrator = 'xpbd', dt = 0.002, duration = 2 }",
            "probe.tip.snap=true",
        ];
        history(&edited(SHEET, RAIL, ""), &settings).last("cy") + 1.05
    };
    let (piled, flat) = (height(true), height(false));
    // The edges are 0.025 long.
    assert!(piled > 0.025 && flat < 0.0125, "{piled} and {flat}");
}

const TORN: [&str; 6] = [
    "gravity=[0, 0, 0]",
    "cloth.sheet.tear=0.2",
    "cloth.sheet.damping=0.05",
    "cloth.sheet.bending=1e-4",
    "cloth.sheet.rayleigh.mass=5",
    "pin.hand={ box = { min = [1, -1, -1], max = [1, 1, 2] }, move = [{ time = 0 }, { time = 1, offset = [1, 0, 0] }] }",
];

#[test]
fn a_sheet_tears_in_two_and_keeps_its_mass() {
    for integrator in ["backward-euler", "symplectic-euler", "projective", "pbd", "xpbd"] {
        let time = format!("time={{ integrator = '{integrator}', dt = 0.004, duration = 2 }}");
        let run = history(SHEET, &[&TORN[..], &[&time]].concat());
        assert!(run.numbers("pieces")[25] == 1.0 && run.last("pieces") >= 2.0, "{integrator}");
        assert!(run.last("hand.fx").abs() < 0.01 * peak(&run.numbers("hand.fx")), "{integrator}");
        assert!(relative_difference(&run.numbers("mass"), &[0.5; 501]) < 1e-12, "{integrator}");
    }
}

#[test]
fn a_torn_sheet_resumes_to_the_same_bits() {
    for integrator in ["backward-euler", "projective", "xpbd"] {
        let name = format!("time.integrator={integrator}");
        let resumed = assert_resumes(SHEET, &[&TORN[..], &[&name]].concat(), 20, 50);
        assert!(resumed.table("history.csv").last("pieces") >= 2.0);
    }
}

#[test]
fn a_wrinkling_sheet_resumes_to_the_same_bits() {
    let settings =
        ["cloth.sheet.grid.cells=[16, 16]", "cloth.sheet.bending=1e-6", "pin.rail={ nodes = [0, 16] }"];
    for broken_at in [8, 13] {
        assert_resumes(SHEET, &settings, broken_at, 20);
    }
}

#[test]
fn baking_writes_the_shape_with_normals_and_textures() {
    let sandbox = Sandbox::new();
    let turned = "pin.rail={ body = 'sheet', move = [{ time = 0 }, { time = 0.2, rotate = { axis = [0, 0, 1], angle = 90, center = [0, 0, 0] } }] }";
    sandbox.run(SHEET, &[turned, "output.bake=true"]).succeeds();
    let baked = sandbox.read("out/baked.obj");
    let rows = |tag: &str| -> Vec<Vec<f64>> {
        let lines = baked.lines().filter_map(|line| line.strip_prefix(tag));
        lines.map(|line| line.split([' ', '/']).map(|word| word.parse().unwrap()).collect()).collect()
    };
    let (points, textures, normals, faces) = (rows("v "), rows("vt "), rows("vn "), rows("f "));
    assert_eq!((points.len(), faces.len()), (49, 72));
    for corner in faces.iter().flat_map(|face| face.chunks(3)) {
        let [point, texture, normal] = [(&points, 0), (&textures, 1), (&normals, 2)]
            .map(|(list, place)| &list[corner[place] as usize - 1]);
        assert!(point[0].abs() < 1e-6 && (normal[0] + 1.0).abs() < 1e-6, "{point:?} {normal:?}");
        assert!(
            (texture[0] - point[1]).abs() < 1e-6 && (texture[1] - (1.0 - point[2])).abs() < 1e-6,
            "{point:?} {texture:?}"
        );
    }
}

#[test]
fn every_term_of_a_cloth_is_checked() {
    let sandbox = Sandbox::new();
    let mesh = project("tests/reference/icosahedron.obj");
    let text = format!(
        "cloth.ball = {{ mesh = {mesh:?}, density = 1, stiffness = 100, damping = 1, bending = 0.1, thickness = 0.01, \
         pressure = 10, bulk = 100, wind.velocity = [3, 1, 0] }}
         strand.thread = {{ from = [0, 5, 0], to = [1, 5, 0], particles = 5, mass = 1 }}
         contact.friction = 0.3
         time = {{ dt = 0.01, steps = 1 }}"
    );
    let report =
        sandbox.write("case.toml", text).stiffstep(&["check", "case.toml", "--json"]).succeeds().json();
    let names: Vec<_> =
        report["terms"].as_array().unwrap().iter().map(|term| term["name"].as_str().unwrap()).collect();
    for term in ["elastic", "damping", "bending", "pressure", "bulk", "wind"] {
        assert!(names.contains(&format!("ball.{term}").as_str()), "{term} in {names:?}");
    }
    assert!(names.contains(&"thread.length") && report["passed"] == true);
}

#[test]
fn the_stability_study_finds_the_explicit_limit_of_a_cloth() {
    let study = "study={ kind = 'stability', integrators = ['verlet', 'backward-euler', 'xpbd', 'projective'], dt = [0.002, 0.05] }";
    let trials = table(SHEET, &[study, "time={ duration = 1 }"], "stability.csv");
    for (integrator, stable) in [("verlet", 1), ("backward-euler", 2), ("xpbd", 2), ("projective", 2)] {
        let own = trials.filter("integrator", |name| name == integrator);
        assert_eq!(own.filter("outcome", |outcome| outcome == "stable").rows.len(), stable, "{own:?}");
    }
}
