//! What a run says of contact: `contacts.csv`, `contact_pressure`, and the frames of obstacles.

use crate::harness::*;

/// 16 kg on the floor, and 8 kg on that.
const STACK: &str = "[solid.block]
box = { size = [0.4, 0.1, 0.4], cells = [1, 1, 1] }
young = 1e6
poisson = 0.3
density = 1000
element = 'linear'
rayleigh.mass = 100
[solid.'=top']
box = { size = [0.2, 0.2, 0.2], cells = [1, 1, 1] }
translate = [0.07, 0.1, 0.12]
young = 1e6
poisson = 0.3
density = 1000
element = 'linear'
rayleigh.mass = 100
[obstacle.floor]
plane = { point = [0, 0, 0], normal = [0, 1, 0] }
[obstacle.ball]
sphere = { center = [0, 2, 0], radius = 0.5 }
move.offset = ['3*t', 0, 0]
[contact]
friction = 0.5
[time]
integrator = 'backward-euler'
dt = 0.05
steps = 8
";

/// 1 kPa on its top, and no weight.
const PRESSED: &str = "gravity = [0, 0, 0]
[solid.block]
box = { size = [0.4, 0.1, 0.2], cells = [2, 1, 1] }
young = 1e6
poisson = 0
material = 'stable-neo-hookean'
density = 1000
rayleigh.mass = 600
[load.top]
box = { min = [-1, 0.1, -1], max = [1, 1, 1] }
pressure = 1000
[obstacle.floor]
plane = { point = [0, 0, 0], normal = [0, 1, 0] }
[output]
frames = 'vtu'
";

/// The last force on `a` from `b`.
#[track_caller]
fn force(rows: &Table, a: &str, b: &str) -> [f64; 3] {
    let pair = rows.filter("a", |name| name == a).filter("b", |name| name == b);
    assert_eq!(pair.last("step"), rows.last("step"));
    ["fx", "fy", "fz"].map(|axis| pair.last(axis))
}

/// The rows of an `obstacle` add up to its columns in the history, at every step.
#[track_caller]
fn assert_agrees(sandbox: &Sandbox, obstacle: &str) {
    let (history, rows) = (sandbox.table("history.csv"), sandbox.table("contacts.csv"));
    let rows = rows.filter("b", |name| name == obstacle);
    let [mut sums, mut columns] = [Vec::new(), Vec::new()];
    for axis in ["fx", "fy", "fz"] {
        let sum = |&step: &&str| rows.filter("step", |own| own == step).numbers(axis).iter().sum::<f64>();
        sums.extend(history.text("step").iter().map(sum));
        columns.extend(history.numbers(&format!("{obstacle}.{axis}")));
    }
    assert!(relative_difference(&sums, &columns) < 1e-12);
}

#[test]
fn each_body_of_a_stack_bears_what_is_above_it() {
    let methods: [&[&str]; 4] = [
        &[],
        &["contact.method=penalty"],
        &["contact.method=penalty", "time={integrator='symplectic-euler',dt=2e-4,steps=750}"],
        &["time={integrator='symplectic-euler',dt=5e-4,steps=300}"],
    ];
    for method in methods {
        let sandbox = Sandbox::new();
        sandbox.run(STACK, &[method, &["gravity=[1,-10,0]"]].concat()).succeeds();
        let rows = sandbox.table("contacts.csv");
        assert_eq!(rows.columns, ["step", "a", "b", "fx", "fy", "fz"]);
        assert!(
            relative_difference(&force(&rows, "block", "floor"), &[-24.0, 240.0, 0.0]) < 0.01,
            "{method:?}"
        );
        assert!(
            relative_difference(&force(&rows, "block", "'=top"), &[8.0, -80.0, 0.0]) < 0.01,
            "{method:?}"
        );
        assert!(!rows.text("b").contains(&"ball"));
        assert_agrees(&sandbox, "floor");
    }
}

#[test]
fn the_impulses_that_take_back_an_explicit_gain_are_in_the_rows() {
    for method in ["contact.method=penalty", "contact.method=projection"] {
        let (sandbox, thrown) = (
            Sandbox::new(),
            "solid.block={box={size=[0.4,0.1,0.4],cells=[1,1,1]},young=1e6,poisson=0.3,density=1000,element='linear',velocity=[0,-1,0]}",
        );
        let time = "time={integrator='verlet',dt={critical=0.9},steps=200}";
        sandbox.run(STACK, &[method, thrown, time, "contact.friction=0"]).succeeds();
        assert_agrees(&sandbox, "floor");
    }
}

#[test]
fn equilibria_have_their_rows() {
    let sandbox = Sandbox::new();
    sandbox.run(&format!("{PRESSED}[study]\nkind = 'static'\n"), &["contact.friction=0.5"]).succeeds();
    assert_near(force(&sandbox.table("contacts.csv"), "block", "floor")[1], 80.0, 1e-3);
    assert_agrees(&sandbox, "floor");
}

#[test]
fn each_strand_has_its_own_rows() {
    let second = "[strand.second]\nfrom = [0, 0, 1]\nto = [10, 0, 1]\nparticles = 11\nmass = 2
[obstacle.floor]\nplane = { point = [0, -0.01, 0], normal = [0, 1, 0] }\n";
    for method in ["time.integrator=dftl", "time.integrator=pbd"] {
        let sandbox = Sandbox::new();
        sandbox.run(&[THREAD, second].concat(), &[method, "time.steps=20"]).succeeds();
        let rows = sandbox.table("contacts.csv");
        assert_near(force(&rows, "thread", "floor")[1], 98.0, 0.1);
        assert_near(force(&rows, "second", "floor")[1], 196.0, 0.1);
        assert_agrees(&sandbox, "floor");
    }
}

#[test]
fn a_sheet_between_another_and_the_floor_bears_both_weights() {
    let sheet = |name: &str, height: f64| {
        format!(
            "[cloth.{name}]\ngrid = {{ size = [1, 1], cells = [2, 2] }}\ndensity = 0.5\nstiffness = 200
thickness = 0.02\ntranslate = [0, {height}, 0]\n"
        )
    };
    let rest = "[obstacle.floor]\nplane = { point = [0, 0, 0], normal = [0, 1, 0] }
[time]\nintegrator = 'xpbd'\ndt = 0.01\nsteps = 10\n[output]\nframes = 'vtu'\nevery = 10\n";
    let sandbox = Sandbox::new();
    sandbox.run(&[&sheet("lower", 0.01), &sheet("upper", 0.03), rest].concat(), &[]).succeeds();
    assert_near(force(&sandbox.table("contacts.csv"), "lower", "upper")[1], -4.905, 0.01);
    assert_agrees(&sandbox, "floor");
    let exact = [[9.81; 9], [4.905; 9]].concat();
    assert!(relative_difference(&frame_array(&sandbox, 1, "contact_pressure"), &exact) < 0.01);
}

#[test]
fn the_pressure_under_a_block_is_that_on_its_top() {
    // Contact is far stiffer than the block, so that the true pressure is even.
    let implicit = "time={integrator='backward-euler',dt=0.05,steps=8}";
    let methods: [&[&str]; 4] = [
        &[implicit, "output.every=8", "contact.distance=1e-6"],
        &[implicit, "output.every=8", "contact.method=penalty", "contact.stiffness=1e8"],
        &["time={integrator='symplectic-euler',dt=2e-4,steps=200}", "output.every=200"],
        &["time={integrator='xpbd',dt=2e-3,steps=30}", "output.every=30"],
    ];
    let cases = methods.map(|method| ("linear", method)).into_iter();
    for (element, method) in cases.chain(methods[..3].iter().map(|&method| ("quadratic", method))) {
        let (sandbox, element) = (Sandbox::new(), format!("solid.block.element={element}"));
        sandbox.run(PRESSED, &[method, &[&element]].concat()).succeeds();
        let points = frame_array(&sandbox, 0, "Points");
        let exact: Vec<f64> = points.chunks(3).map(|point| if point[1] < 0.01 { 1e3 } else { 0.0 }).collect();
        let found = frame_array(&sandbox, 1, "contact_pressure");
        assert!(relative_difference(&found, &exact) < 0.01, "{element} {method:?}: {found:?}");
    }
}

#[test]
fn obstacles_have_frames_that_follow_them_and_go_with_their_run() {
    let (sandbox, brief) = (Sandbox::new(), "time.steps=2");
    sandbox.run(STACK, &[brief, "output.frames=vtu"]).succeeds();
    let index = sandbox.read("out/frames.pvd");
    assert!(index.contains("timestep=\"0.1\" part=\"1\" file=\"obstacles/frame-00002.vtu\""));
    assert_eq!(index.matches("<DataSet").count(), 6);
    let [points, owners] =
        ["Points", "obstacle"].map(|name| vtu_array(&sandbox.read("out/obstacles/frame-00002.vtu"), name));
    let (floor, ball) = points.as_chunks::<3>().0.split_at(4);
    assert!(floor.iter().all(|point| point[1] == 0.0) && owners[..3] == [0.0, 0.0, 1.0]);
    assert!(ball.iter().all(|&[x, y, z]| ((x - 0.3).hypot(y - 2.0).hypot(z) - 0.5).abs() < 1e-12));

    let post = "obstacle.ball={cylinder={from=[0,2,0],to=[0,3,0],radius=0.5}}";
    sandbox.run(STACK, &[brief, "output.frames=obj", post]).succeeds();
    let text = sandbox.read("out/obstacles/frame-00002.obj");
    assert_eq!(text.lines().filter(|line| line.starts_with("o ")).collect::<Vec<_>>(), ["o floor", "o ball"]);
    assert!(!sandbox.path("out/obstacles/frame-00002.vtu").exists());

    for settings in [&["output.frames=obj"][..], &[]] {
        sandbox.run(STACK, &[brief, "output.frames=obj"]).succeeds();
        sandbox.run(&[SPRING, "[time]\ndt = 0.1\nsteps = 1\n"].concat(), settings).succeeds();
        assert!(
            !sandbox.path("out/obstacles/frame-00000.obj").exists()
                && !sandbox.path("out/contacts.csv").exists()
        );
    }
}

#[test]
fn a_resumed_run_has_the_rows_and_the_frames_of_an_unbroken_one() {
    let (whole, broken) = (Sandbox::new(), assert_resumes(STACK, &["output.frames=vtu"], 2, 4));
    whole.run(STACK, &["output.frames=vtu", "time.steps=4"]).succeeds();
    for name in ["contacts.csv", "frames.pvd", "frames/frame-00003.vtu", "obstacles/frame-00001.vtu"] {
        let name = format!("out/{name}");
        assert!(whole.read(&name) == broken.read(&name), "{name}");
    }
}
