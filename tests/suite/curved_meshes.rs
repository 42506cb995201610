//! Second-order mesh files, `refine`, and the selections and masses of the nodes between corners.

use crate::harness::*;
use serde_json::Value;
use std::f64::consts::PI;
use std::fs;
use stiffstep::{Experiment, Registry, Simulation};

/// The volume of the cylinder in `tests/meshes/curved`, as Gmsh integrates it. `generate.py` prints it.
const CYLINDER_VOLUME: f64 = 3.139_197_893_875_716;

const SOLID: &str = "gravity = [0, 0, 0]\n[time]\nintegrator = 'backward-euler'\ndt = 1\nsteps = 1\n\
    [solid.s]\nmesh = 'm'\nyoung = 1\npoisson = 0.3\ndensity = 1\n";

const LINEAR: &str = "solid.s.element='linear'";

/// The unit tetrahedron, whose sixth node is between (1, 0, 0) and (0, 1, 0). Moving that by (x, y, 0) adds (x + y) / 6
/// to the volume, and scales the Jacobian at the two ends by 1 + 4 y and 1 + 4 x.
fn tet(sixth_node: &str) -> String {
    format!(
        "*Node\n1, 0, 0, 0\n2, 1, 0, 0\n3, 0, 1, 0\n4, 0, 0, 1\n5, 0.5, 0, 0\n6, {sixth_node}\n7, 0, 0.5, 0\n\
         8, 0, 0, 0.5\n9, 0.5, 0, 0.5\n10, 0, 0.5, 0.5\n*Element, type=C3D10\n1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10\n"
    )
}

const STRAIGHT: &str = "0.5, 0.5, 0";
/// It gives a volume of 0.2.
const BULGING: &str = "0.6, 0.6, 0";

/// A second element beneath [`tet`], of the other orientation.
const BENEATH: &str = "*Node\n11, 0, 0, -1\n12, 0, 0, -0.5\n13, 0.5, 0, -0.5\n14, 0, 0.5, -0.5\n\
    *Element, type=C3D10\n2, 1, 2, 3, 11, 5, 6, 7, 12, 13, 14\n";

fn fixture(name: &str) -> Vec<u8> {
    fs::read(project(&format!("tests/meshes/curved/{name}"))).unwrap()
}

#[track_caller]
fn simulation(mesh: impl AsRef<[u8]>, settings: &[&str]) -> Simulation {
    let sandbox = Sandbox::new();
    let mut experiment =
        Experiment::load(sandbox.write("m", mesh).write("case.toml", SOLID).path("case.toml")).unwrap();
    for setting in settings {
        let (key, value) = setting.split_once('=').unwrap();
        experiment.set(key, value).unwrap();
    }
    experiment.simulation(&Registry::default()).unwrap()
}

#[track_caller]
fn report(mesh: impl AsRef<[u8]>) -> Value {
    Sandbox::new().write("m", mesh).stiffstep(&["mesh", "m", "--json"]).succeeds().json()
}

fn points(simulation: &Simulation) -> Vec<[f64; 3]> {
    simulation.rest().as_chunks().0.to_vec()
}

fn held(simulation: &Simulation) -> Vec<usize> {
    let free = simulation.free();
    (0..simulation.points()).filter(|node| !free[3 * node]).collect()
}

/// fᵀ M g, for two functions of the rest position.
fn mass_product(simulation: &Simulation, f: fn([f64; 3]) -> f64, g: fn([f64; 3]) -> f64) -> f64 {
    let (points, matrix) = (points(simulation), simulation.mass_matrix());
    let row_product =
        |node: usize| matrix.row(3 * node).map(|(column, mass)| mass * g(points[column / 3])).sum::<f64>();
    (0..points.len()).map(|node| f(points[node]) * row_product(node)).sum()
}

fn mass(simulation: &Simulation) -> f64 {
    mass_product(simulation, |_| 1.0, |_| 1.0)
}

#[track_caller]
fn assert_warns(simulation: &Simulation, phrases: &[&str]) {
    let warnings = simulation.warnings().join("\n");
    assert!(phrases.iter().all(|phrase| warnings.contains(phrase)), "expected {phrases:?} in {warnings}");
}

#[test]
fn every_format_gives_the_same_curved_cylinder() {
    let names = "gmsh-2.2-text.msh gmsh-2.2-binary.msh gmsh-4.1-text.msh gmsh-4.1-binary.msh abaqus.inp medit.mesh \
        gmsh.vtk quadratic.vtu lagrange.vtu netgen.vol neutral.mesh";
    for name in names.split(' ') {
        let report = report(fixture(name));
        assert_eq!((report["nodes"].as_u64(), report["elements"].as_u64()), (Some(20), Some(36)), "{name}");
        assert!(report["measure"].as_f64().unwrap() < 2.9, "{name}");
        assert_near(report["curved_measure"].as_f64().unwrap(), CYLINDER_VOLUME, 1e-12);
        let solid = simulation(fixture(name), &["solid.s.scale=[1, 2, 3]"]);
        assert_eq!((solid.points(), solid.warnings()), (93, &[][..]), "{name}");
        assert_near(mass(&solid), 6.0 * CYLINDER_VOLUME, 1e-12);
    }
    assert_near(mass(&simulation(fixture("bezier.vtu"), &[])), CYLINDER_VOLUME, 1e-12);
    let tetgen = simulation("", &[&format!("solid.s.mesh={:?}", project("tests/meshes/curved/tetgen.ele"))]);
    assert_eq!((tetgen.points(), tetgen.warnings()), (15, &[][..]));
    assert_near(mass(&tetgen), 1.0, 1e-12);
}

#[test]
fn a_higher_order_gives_the_middle_of_each_edge() {
    for name in ["order-3.msh.gz", "order-4.msh.gz"] {
        let solid = simulation(fixture(name), &[]);
        assert_warns(&solid, &["36 elements of higher than second order"]);
        assert_eq!(solid.points(), 93);
        assert_near(mass(&solid), PI, 3e-3);
    }
}

#[test]
fn linear_elements_take_only_the_corners() {
    let solid = simulation(tet(BULGING), &[LINEAR]);
    assert_warns(&solid, &["only the corners are used", "dropped 6 unused nodes"]);
    assert_near(mass(&solid), 1.0 / 6.0, 1e-14);
}

#[test]
fn each_instance_moves_its_own_mid_edge_nodes() {
    let placed = format!(
        "*Part, name=P\n{}*End Part\n*Assembly, name=A\n*Instance, name=a, part=P\n*End Instance\n\
         *Instance, name=b, part=P\n5, 0, 0\n5, 0, 0, 5, 0, 1, 90\n*End Instance\n*End Assembly\n",
        tet(BULGING)
    );
    let solid = simulation(placed, &["solid.s.translate=[0, 0, 1]"]);
    assert_near(mass(&solid), 0.4, 1e-12);
    assert!(relative_difference(&points(&solid)[15], &[4.4, 0.6, 1.0]) < 1e-14);
}

#[test]
fn neighbours_share_one_node_on_each_edge() {
    let both = tet(BULGING) + BENEATH;
    let sound = simulation(&both, &[]);
    assert_eq!((sound.points(), sound.warnings()), (14, &[][..]));
    assert_near(mass(&sound), 0.4, 1e-12);

    let linear = "*Node\n11, 0, 0, -1\n*Element, type=C3D4\n2, 1, 2, 3, 11\n3, 4, 3, 2, 1\n";
    let mixed = simulation(tet(BULGING) + linear, &[]);
    assert_warns(&mixed, &["dropped 1 repeated element"]);
    assert_near(mass(&mixed), 0.4, 1e-12);

    let contrary = edited(&edited(&both, "11, 5, 6,", "11, 5, 15,"), "\n11,", "\n15, 0.5, 0.5, 0\n11,");
    let disputed = simulation(contrary, &[]);
    assert_warns(&disputed, &["disagree about a mid-edge node in 1 element", "m, line 21"]);
    assert_near(mass(&disputed), 0.4, 1e-12);

    let in_gmsh_order = simulation(edited(&tet(BULGING), "8, 9, 10\n", "8, 10, 9\n"), &[]);
    assert_warns(&in_gmsh_order, &["not in the order of the Abaqus format"]);
    assert_near(mass(&in_gmsh_order), 0.2, 1e-12);
}

#[test]
fn curving_that_inverts_an_element_is_straightened() {
    // At first the Jacobian is negative, or zero, only at a corner.
    for node in ["0.2, 0.5, 0", "0.25, 0.5, 0", "-1, -1, 0", "0, 0, 0", "1e40, -1e40, 0"] {
        let solid = simulation(tet(node), &[]);
        assert_warns(&solid, &["curving inverts", "m, line 13", "straightened 1 edge"]);
        assert_eq!(points(&solid)[5], [0.5, 0.5, 0.0], "{node}");
    }
    let sound = simulation(tet("0.3, 0.5, 0"), &[]);
    assert!(sound.warnings().is_empty());
    assert_near(mass(&sound), 0.8 / 6.0, 1e-12);

    // Only the edge at fault is straightened.
    let two_curved = simulation(edited(&tet("0.2, 0.5, 0"), "8, 0, 0, 0.5", "8, -0.1, -0.1, 0.5"), &[]);
    assert_warns(&two_curved, &["straightened 1 edge"]);
    assert_near(mass(&two_curved), 0.2, 1e-12);
}

#[test]
fn a_neighbour_that_straightening_inverts_is_straightened_too() {
    // The upper element is inverted by the shared edge. The lower one needs that edge's bulge to offset its own.
    let both = edited(&(tet("0.5, 0.2, -0.3") + BENEATH), "13, 0.5, 0, -0.5", "13, 0.5, -0.3, -0.2");
    let solid = simulation(both, &[]);
    assert_warns(&solid, &["flattens 1 element", "straightened 2 edges"]);
    assert_near(mass(&solid), 2.0 / 6.0, 1e-12);
}

#[test]
fn a_list_holds_the_nodes_between_its_own_on_the_surface() {
    let pinned = |list: &str, more: &[&str]| {
        held(&simulation(tet(BULGING), &[&[format!("pin.p.nodes={list}").as_str()], more].concat()))
    };
    assert_eq!(pinned("[0, 1]", &[]), [0, 1, 4]);
    assert_eq!(pinned("[1, 2, 3]", &[]), [1, 2, 3, 5, 8, 9]);
    assert_eq!(pinned("[0, 9]", &[]), [0, 9]);
    assert_eq!(pinned("[1, 2, 3]", &["solid.s.refine=1", LINEAR]), [1, 2, 3, 5, 8, 9]);
    assert_eq!(pinned("[1, 2, 3]", &["solid.s.refine=1"]).len(), 15);

    // The main diagonal of a cell is no edge of the surface.
    let cell = edited(SOLID, "mesh = 'm'", "box = { size = [1, 1, 1], cells = [1, 1, 1] }");
    let sandbox = Sandbox::new();
    let experiment =
        Experiment::load(sandbox.write("a.toml", cell.clone() + "[pin.p]\nnodes = [0, 7]").path("a.toml"));
    assert_eq!(held(&experiment.unwrap().simulation(&Registry::default()).unwrap()), [0, 7]);
    sandbox.run(&cell, &["pin.p.nodes=[8]"]).fails(2, &["node 8 is out of range", "has 8 nodes"]);
}

#[test]
fn a_group_holds_and_loads_just_its_own_faces() {
    // Three faces have all the nodes of the fourth. Two have its corners.
    let groups = "*Surface, name=three\n1, S1\n1, S2\n1, S4\n*Surface, name=two\n1, S1\n1, S2\n\
        *Nset, nset=corners\n1, 2, 3\n*Nset, nset=spelt\n1, 2, 3, 5\n";
    let mesh = tet(STRAIGHT) + groups;
    assert_eq!(held(&simulation(&mesh, &["pin.p.group='two'"])), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    assert_eq!(held(&simulation(&mesh, &["pin.p.group='corners'"])), [0, 1, 2, 4, 5, 6]);
    assert_eq!(held(&simulation(&mesh, &["pin.p.group='spelt'"])), [0, 1, 2, 4]);
    for more in [&[][..], &["solid.s.refine=1"], &["solid.s.refine=2", LINEAR]] {
        let solid =
            simulation(&mesh, &[&["load.l={ group = 'three', traction = [1, 0, 0] }"], more].concat());
        assert_near(solid.forces().iter().step_by(3).sum(), 1.5, 1e-12);
    }
}

#[test]
fn groups_and_regions_survive_refinement() {
    for name in ["gmsh-4.1-text.msh", "abaqus.inp"] {
        for more in [&[][..], &["solid.s.refine=1"], &["solid.s.refine=2", LINEAR]] {
            let holds = |selection: &str| held(&simulation(fixture(name), &[&[selection], more].concat()));
            let base = holds("pin.p.group='base'");
            assert_eq!(
                base,
                holds("pin.p.box={ min = [-2, -2, -1], max = [2, 2, 1e-9] }"),
                "{name} {more:?}"
            );
        }
    }
    let mesh = tet(BULGING) + BENEATH + "*Elset, elset=lower\n2\n";
    let solid = simulation(mesh, &["solid.s.refine=2", "solid.s.region.r={ group = 'lower', density = 10 }"]);
    assert_near(mass(&solid), 2.2, 1e-12);
}

#[test]
fn a_refined_box_is_the_box_with_more_cells() {
    for element in ["solid.beam.element='linear'", "solid.beam.element='quadratic'"] {
        let sag = |more: &[&str]| history(BEAM, &[&[element, "time.steps=2"], more].concat()).last("tip.uy");
        let refined = sag(&["solid.beam.box.cells=[2, 1, 1]", "solid.beam.refine=2"]);
        assert_near(refined, sag(&["solid.beam.box.cells=[8, 4, 4]"]), 1e-5);
    }
}

#[test]
fn refinement_keeps_the_curved_shape_and_the_numbers_of_nodes() {
    let cylinder = |more: &[&str]| {
        simulation(fixture("gmsh-4.1-binary.msh"), &[&["solid.s.mass='consistent'"], more].concat())
    };
    let (whole, refined) = (cylinder(&[]), cylinder(&["solid.s.refine=1"]));
    assert_eq!(points(&whole), points(&refined)[..93]);
    assert_eq!(points(&whole), points(&cylinder(&["solid.s.refine=1", LINEAR])));
    // Coordinates lie in the elements' space, so an exact mass matrix gives the same moments of inertia.
    assert_near(mass(&refined), CYLINDER_VOLUME, 1e-12);
    let moment = |solid| mass_product(solid, |[x, _, z]| x + z, |[x, y, _]| x - 2.0 * y + 1.0);
    assert_near(moment(&refined), moment(&whole), 1e-12);

    let missing = |refine: &str| CYLINDER_VOLUME - mass(&cylinder(&[refine, LINEAR]));
    assert_near(missing("solid.s.refine=1") / missing("solid.s.refine=2"), 4.0, 0.02);
}

#[test]
fn lumping_scales_the_diagonal_of_the_consistent_mass() {
    let diagonal = |node: &str, mass: &str| -> Vec<f64> {
        let matrix = simulation(tet(node), &[mass]).mass_matrix();
        (0..matrix.size()).map(|row| matrix.row(row).find(|&(column, _)| column == row).unwrap().1).collect()
    };
    let straight = diagonal(STRAIGHT, "solid.s.mass='lumped'");
    assert_near(straight[0], 1.0 / 36.0 / 6.0, 1e-14);
    assert_near(straight[29], 4.0 / 27.0 / 6.0, 1e-14);
    let consistent = diagonal(BULGING, "solid.s.mass='consistent'");
    let scale = 3.0 * 0.2 / consistent.iter().sum::<f64>();
    let scaled: Vec<f64> = consistent.iter().map(|mass| scale * mass).collect();
    assert!(relative_difference(&diagonal(BULGING, "solid.s.mass='lumped'"), &scaled) < 1e-13);
}

#[test]
fn too_many_elements_are_refused_at_once() {
    let refuse = |settings: &[&str], phrases: &[&str]| {
        Sandbox::new().write("m", tet(BULGING)).run(SOLID, settings).fails(2, phrases);
    };
    refuse(&["solid.s.refine=8"], &["solid.s.refine", "limit is 20 million", "at most 7"]);
    refuse(&["solid.s.refine=9", LINEAR], &["solid.s.refine", "at most 8"]);
    refuse(&["solid.s.refine=1000"], &["solid.s.refine", "limit is 20 million"]);
    refuse(&["solid.s.refine=1e18"], &["solid.s.refine", "whole number"]);
    let large = ["solid.beam.box.cells=[100, 100, 100]", "solid.beam.element='quadratic'"];
    Sandbox::new().run(BEAM, &large).fails(2, &["box.cells", "a quadratic element takes eight"]);
}

#[test]
fn a_conversion_keeps_the_curving_or_says_that_it_cannot() {
    let sandbox = Sandbox::new();
    sandbox.write("m", fixture("abaqus.inp"));
    for (name, keeps) in [("a.msh", true), ("a.vtu", true), ("a.mesh", false), ("a.obj", false)] {
        let output = sandbox.stiffstep(&["mesh", "m", "--convert", name]).succeeds();
        assert_eq!(output.stderr.contains("has only the corners"), !keeps, "{name}");
        if keeps {
            let converted = simulation(fs::read(sandbox.path(name)).unwrap(), &[]);
            assert_eq!(points(&converted), points(&simulation(fixture("abaqus.inp"), &[])));
            assert_near(mass(&converted), CYLINDER_VOLUME, 1e-12);
        }
    }
    sandbox.write("two", tet(STRAIGHT) + "*Surface, name=two\n1, S1\n1, S2\n");
    sandbox.stiffstep(&["mesh", "two", "--convert", "two.msh"]).succeeds();
    assert_eq!(held(&simulation(sandbox.read("two.msh"), &["pin.p.group='two'"])).len(), 9);
}

#[test]
fn the_bundled_pipe_swells_as_lame_says() {
    let (bore, outside, poisson) = (0.05_f64, 0.1_f64, 0.3);
    let exact = (1.0 + poisson) * 1e8 * bore * ((1.0 - 2.0 * poisson) * bore.powi(2) + outside.powi(2))
        / (2e11 * (outside.powi(2) - bore.powi(2)));
    let sandbox = Sandbox::new();
    sandbox.with_settings(&["demo", "pipe", "--out", "out"], &["study.vary.0.values=[0, 1]"]).succeeds();
    let table = sandbox.table("sweep.csv");
    assert_eq!(table.numbers("elements"), [142.0, 1136.0]);
    for (found, tolerance) in table.numbers("bore.ux").into_iter().zip([1e-2, 2e-3]) {
        assert_near(found, exact, tolerance);
    }
}
