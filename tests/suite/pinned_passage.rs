//! Pinned nodes that pass through something are reported, and those that only come near it are not.

use crate::harness::*;

/// A cube of side 1 with a corner at the origin, pinned whole.
const CUBE: &str = "gravity = [0, 0, 0]
[solid.cube]
box = { size = [1, 1, 1], cells = [1, 1, 1] }
element = 'linear'
young = 1e4
poisson = 0.3
density = 1
[pin.grip]
body = 'cube'
[contact]
method = 'projection'
[time]
integrator = 'verlet'
dt = 0.5
steps = 2
";

/// What the cube is said to pass through, and from when.
fn passage(settings: &[&str]) -> Option<(String, f64)> {
    let sandbox = Sandbox::new();
    sandbox.write("sheet.obj", "v -5 -1 -5\nv 9 -1 -5\nv -5 -1 9\nf 1 2 3\n").write("case.toml", CUBE);
    let mut experiment = stiffstep::Experiment::load(sandbox.path("case.toml")).unwrap();
    for (key, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        experiment.set(key, value).unwrap();
    }
    let mut options = stiffstep::benchmark::options_without_figures();
    options.out = Some(sandbox.path("out"));
    let summary = experiment.run(&stiffstep::Registry::default(), &options).unwrap();
    assert_eq!(summary.status, stiffstep::Status::Completed);
    let rest = summary
        .warnings
        .iter()
        .find_map(|warning| warning.strip_prefix("pin.grip: its nodes pass through "))?;
    let (wall, time) = rest.split(", ").next().unwrap().split_once(" from about time ").unwrap();
    Some((wall.to_owned(), time.parse().unwrap()))
}

/// Each lies 1 below a corner of the cube.
const SHAPES: [&str; 6] = [
    "obstacle.o.plane={point=[0,-1,0],normal=[0,1,0]}",
    "obstacle.o.sphere={center=[0,-1.1,0],radius=0.1}",
    "obstacle.o.box={min=[-2,-1.01,-2],max=[2,-1,2]}",
    "obstacle.o.mesh=sheet.obj",
    "obstacle.o.cylinder={from=[0,-1.01,0],to=[0,-1,0],radius=3}",
    "obstacle.o.cylinder={from=[-2,-1.01,0],to=[2,-1.01,0],radius=0.01}",
];

#[test]
fn a_passage_is_found_at_its_time_even_between_steps() {
    for shape in SHAPES {
        for motion in [
            "pin.grip.move={offset=[0,'-4*t',0]}",
            "obstacle.o.move={offset=[0,'4*t',0]}",
            "pin.grip.move=[{time=0.2},{time=0.3,offset=[0,-2,0]},{time=0.4}]",
        ] {
            let (wall, time) = passage(&[shape, motion]).expect(shape);
            assert!(wall == "obstacle.o" && (0.25..0.26).contains(&time), "{shape}, {motion}: {time}");
        }
    }
}

#[test]
fn touching_and_sliding_are_no_passage() {
    let there_along_and_back =
        "pin.grip.move=[{time=0},{time=0.3,offset=[0,-1,0]},{time=0.6,offset=[0.5,-1,0]},{time=1}]";
    for shape in &SHAPES[2..] {
        assert_eq!(passage(&[shape, there_along_and_back]), None, "{shape}");
    }
    assert_eq!(passage(&[SHAPES[0], there_along_and_back]), None);
    let down = "pin.grip.move={offset=[0,'-4*t',0]}";
    assert_eq!(passage(&["obstacle.o.box={min=[1,-2,-2],max=[2,-1,2]}", down]), None);
    // Its foot is buried from the start, and goes no deeper.
    assert_eq!(
        passage(&["obstacle.o.plane={point=[0,0.1,0],normal=[0,1,0]}", "pin.grip.move={offset=['t',0,0]}"]),
        None
    );
    assert_eq!(passage(&[SHAPES[0], "pin.grip.move={offset=[0,'-0.9*t',0]}"]), None);
}

#[test]
fn the_pinned_faces_of_another_body_count_too() {
    let sheet = "cloth.net={grid={size=[4,4],cells=[1,1]},translate=[-1,-1,-2],density=1,stiffness=1}";
    let (wall, time) =
        passage(&[sheet, "pin.frame.body=net", "pin.grip.move={offset=[0,'-2*t',0]}"]).unwrap();
    assert!(
        wall == "the faces of cloth.net that pin.frame holds" && (0.5..0.51).contains(&time),
        "{wall}, {time}"
    );
}
