use super::{MethodEntry, SceneView, builtin_methods};
use crate::config::{Registry, Spec, build_scene};
use crate::input::{Document, Files, ToToml};
use crate::linalg::{BlockMatrix, ScalarMatrix};
use crate::model::{Jacobian, Kinematics, Mass, Model, Structure, Term, TermInfo, TermKind};
use crate::scene::Scene;
use std::path::Path;
use std::sync::Arc;

const TIME: &str = "[time]\ndt = 0.01\nsteps = 1\n";
const STRAND: &str = "[strand.body]\nfrom = [0, 0, 0]\nto = [1, 0, 0]\nparticles = 4\nmass = 1\nstiffness = 100\ndamping = 1\n\
    rayleigh = { mass = 1 }\n[pin.root]\ngroup = \"roots\"\n";

/// A term that no method knows by its type.
struct Magnet;

impl Term for Magnet {
    fn info(&self) -> TermInfo<'_> {
        TermInfo::internal("body.magnet", TermKind::Conservative)
    }

    fn add_forces(&self, _: Kinematics, _: &mut [f64]) -> f64 {
        0.0
    }

    fn add_matrix(&self, _: Kinematics, _: Jacobian, _: Structure, _: &mut BlockMatrix) {}

    fn add_product(&self, _: Kinematics, _: Jacobian, _: &[f64], _: &mut [f64]) {}
}

fn document(text: &str) -> Document {
    Document::parse(Path::new("test.toml"), &format!("{text}{TIME}")).unwrap()
}

fn scene(text: &str) -> Scene {
    let document = document(text);
    build_scene(&Spec::read(&document).unwrap(), &document, &Files::new(None), &Registry::default()).unwrap()
}

fn solid(material: &str) -> Scene {
    scene(&format!(
        "[solid.body]\nbox = {{ size = [1, 1, 1], cells = [1, 1, 1] }}\nmaterial = \"{material}\"\nyoung = 1e6\n\
         poisson = 0.3\ndensity = 1000\nelement = \"linear\"\n[pin.wall]\nbox = {{ min = [0, -2, -2], max = [0, 2, 2] }}\n"
    ))
}

/// Each method that looks inside the terms, with each kind of scene that it can step.
fn pairings() -> Vec<(&'static MethodEntry, Scene)> {
    let named = |name: &str| builtin_methods().iter().find(|entry| entry.name == name).unwrap();
    let constraint_methods = builtin_methods().iter().filter(|entry| entry.info.projects_contact);
    let mut pairings: Vec<_> = constraint_methods.map(|entry| (entry, scene(STRAND))).collect();
    pairings.push((named("projective"), solid("arap")));
    pairings.push((named("xpbd"), solid("stable-neo-hookean")));
    pairings.push((named("deepwarp"), solid("neo-hookean")));
    pairings
}

/// The refusal of `scene` with this `mass`, and with these terms added.
fn refusal(entry: &MethodEntry, scene: &Scene, mass: Mass, added: &[Arc<dyn Term>]) -> Option<String> {
    let own = &scene.model;
    let model = Model::new(
        own.nodes.clone(),
        mass,
        [&own.terms, added].concat(),
        own.loads.clone(),
        own.pins.clone(),
    );
    entry.refusal(SceneView { model: &model, bodies: &scene.bodies, starts_displaced: false })
}

#[test]
fn an_unknown_term_is_refused_by_its_name() {
    for (entry, scene) in pairings() {
        let mass = || scene.model.mass.clone();
        assert_eq!(refusal(entry, &scene, mass(), &[]), None);
        let cause = refusal(entry, &scene, mass(), &[Arc::new(Magnet)]).expect(&entry.name);
        assert!(cause.starts_with(&entry.name) && cause.contains("`body.magnet`"), "{cause}");
    }
}

#[test]
fn a_scheme_of_forces_takes_any_term() {
    let scene = scene(STRAND);
    for entry in builtin_methods().iter().filter(|entry| !entry.info.is_opt_in) {
        assert_eq!(refusal(entry, &scene, scene.model.mass.clone(), &[Arc::new(Magnet)]), None);
    }
}

#[test]
fn a_consistent_mass_is_refused() {
    for (entry, scene) in pairings() {
        let mass = scene.model.mass.clone().with_consistent(ScalarMatrix::new(scene.model.graph().clone()));
        let cause = refusal(entry, &scene, mass, &[]).expect(&entry.name);
        assert!(cause.ends_with("the mass matrix is not diagonal"), "{cause}");
    }
}

#[test]
fn a_scheme_is_written_with_its_formulas_evaluated_and_its_keys_in_one_order() {
    let scheme = "[scheme.mine]\nsubsteps = \"2 * 2\"\niterations = 3\nbase = \"XPBD\"\n";
    let text = format!("{STRAND}{scheme}");
    let written = Spec::read(&document(&text)).unwrap().scheme["mine"].to_toml().to_string();
    assert_eq!(written, "base = \"XPBD\"\niterations = 3\nsubsteps = 4\n");
    assert_eq!(scene(&text).schemes[0].label(), "mine (4 substeps of 3 iterations)");
}
