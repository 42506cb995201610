use super::*;
use crate::analysis::check::check_gradients;
use crate::bodies::forces::{Finger, Hand};
use crate::config::{Registry, Spec, build_scene};
use crate::error::Result;
use crate::fem::{ElementKind, Elements, Lumping, MeshPart};
use crate::input::{Document, Files};
use crate::integrate::Schedule;
use crate::math::Vec3;
use crate::model::{Model, Nodes};
use crate::scene::Scene;
use crate::solver::Settings;
use std::path::Path;
use std::sync::Arc;

const FIRST_GUESS: [f64; 3] = [1e6, 1000.0, 0.5];

/// A clamped beam with this Young's modulus, density and speed.
fn beam(values: &[f64]) -> Result<Scene> {
    let text = format!(
        "[solid.beam]
        box = {{ size = [0.6, 0.2, 0.2], cells = [4, 2, 2] }}
        young = {:?}
        poisson = 0.3
        element = 'linear'
        density = {:?}
        velocity = [0, 0, {:?}]
        [pin.wall]
        box = {{ min = [0, -1, -1], max = [0, 1, 1] }}",
        values[0], values[1], values[2]
    );
    let document = Document::parse(Path::new("beam.toml"), &text)?;
    build_scene(&Spec::read(&document)?, &document, &Files::new(None), &Registry::default())
}

fn problem<'a>(
    build: &'a problem::SceneFactory<'a>,
    first: Arc<Scene>,
) -> Result<FitProblem<'a>, Unfittable> {
    let parameter = |initial| FitParameter { key: String::new(), initial, scale: ParameterScale::Log };
    let rest = &first.model.nodes.rest;
    let tip = (0..rest.len()).max_by(|&a, &b| rest[a].x.total_cmp(&rest[b].x)).unwrap();
    let channel = |axis, is_velocity| Channel {
        name: String::new(),
        point: crate::bodies::MaterialPoint::at_node(tip),
        axis,
        is_velocity,
    };
    let target = Target::new(
        vec![0.013, 0.05],
        vec![channel(1, false), channel(2, true)],
        vec![0.01, 0.1, -0.02, 0.3],
    );
    let settings = Settings { tolerance: 1e-13, ..Settings::default() };
    let integrator = Registry::default().integrator("backward-euler", &[]).unwrap();
    let stepping = FitStepping { integrator, settings, schedule: Schedule::uniform(0.01, 5) };
    FitProblem::new(FIRST_GUESS.map(parameter).into(), target.unwrap(), Box::new(build), first, stepping)
}

#[test]
fn gradients_through_a_consistent_mass_matrix_match_differences_of_runs() {
    let build = |values: &[f64]| {
        let mut scene = beam(values)?;
        let Model { nodes, terms, loads, pins, .. } = &*scene.model;
        let tets: Vec<[u32; 4]> =
            scene.bodies.solids().flat_map(|solid| solid.elements().corners()).collect();
        let parts = [MeshPart { connectivity: tets.as_flattened(), density: values[1], shear_modulus: 0.0 }];
        let (_, mass) = Elements::in_parts(
            ElementKind::Linear,
            Lumping::Consistent,
            &nodes.rest,
            &parts,
            &mut Nodes::default(),
            pulp::Arch::new(),
        );
        assert!(!mass.is_diagonal());
        scene.model = Arc::new(Model::new(nodes.clone(), mass, terms.clone(), loads.clone(), pins.clone()));
        Ok(scene)
    };
    let first = build(&FIRST_GUESS).unwrap();
    let findings = check_gradients(&problem(&build, first.into()).ok().unwrap(), &|_, _| {}).unwrap();
    assert_eq!(findings.len(), 6);
    for finding in findings {
        assert!(finding.passed() && finding.error() > 0.0, "{:?}: {}", finding.derivative, finding.error());
    }
}

#[test]
fn a_term_that_has_no_gradient_is_refused_by_its_name() {
    let build = |values: &[f64]| {
        let mut scene = beam(values)?;
        let finger = Finger { node: 5, stiffness: values[0], anchor: Vec3::x() };
        scene.model = Arc::new(scene.model.with_load(Arc::new(Hand::new(vec![finger], Vec3::y()))));
        Ok(scene)
    };
    let first = build(&FIRST_GUESS).unwrap();
    assert_eq!(
        problem(&build, first.into()).err().unwrap().cause,
        "it could change `hand`, which has no gradient yet"
    );
}
