use super::*;
use crate::bodies::{BODY_KINDS, CellFields};
use crate::input::{Document, Files};
use crate::scene::Scene;
use std::path::Path;

/// One body of each kind, in the reverse of the model's order.
const EVERY_KIND: &str = "
[network.truss]
points = [[0, 3, 0], [1, 3, 0]]
masses = 1
bonds = [[0, 1]]
stiffness = 10

[strand.thread]
from = [0, 2, 0]
to = [1, 2, 0]
particles = 3
mass = 1
stiffness = 10

[cloth.sheet]
grid = { size = [1, 1], cells = [2, 2] }
density = 1
stiffness = 10
translate = [0, -1, 0]

[solid.block]
box = { size = [1, 1, 1], cells = [1, 1, 1] }
young = 1e6
poisson = 0.3
density = 1000
";

fn document(text: &str) -> Document {
    Document::parse(Path::new("test.toml"), text).unwrap()
}

fn every_kind() -> Scene {
    let document = document(EVERY_KIND);
    build_scene(&Spec::read(&document).unwrap(), &document, &Files::new(None), &Registry::default()).unwrap()
}

fn refusal(text: &str) -> String {
    Spec::read(&document(text)).unwrap_err().to_string()
}

#[test]
fn bodies_are_numbered_and_written_in_the_order_of_their_kinds() {
    let keys = ["solid.block", "cloth.sheet", "strand.thread", "network.truss"];
    assert!(every_kind().bodies.iter().map(|body| body.key()).eq(keys));
    let document = document(EVERY_KIND);
    let written = Spec::read(&document).unwrap().to_toml(&document, &|_| None);
    assert!(keys.map(|key| written.find(&format!("[{key}]")).unwrap()).is_sorted());
}

#[test]
fn every_kind_of_body_is_in_the_schema() {
    let schema = schemars::schema_for!(Spec).to_value();
    assert_eq!(schema["additionalProperties"], false);
    for kind in BODY_KINDS {
        assert_eq!(schema["properties"][kind.name]["type"], "object");
    }
}

#[test]
fn the_first_mistake_in_the_file_is_reported() {
    let mistakes = ["[cloth.a]\ndensity = -1\n", "[time]\nsteps = -1\n", "[solid.b]\ndensity = -1\n"];
    for (first, key) in ["cloth.a.density", "time.steps", "solid.b.density"].into_iter().enumerate() {
        let mut rotated = mistakes;
        rotated.rotate_left(first);
        assert!(refusal(&rotated.concat()).contains(key));
    }
    assert!(refusal("zzz = 1").contains("parameters, solid, cloth, strand, network, rod, shell, linkage"));
}

#[test]
fn every_body_has_fields_on_each_cell_and_is_unchanged_by_no_cracks() {
    let whole = every_kind();
    let rebuilt = whole.cracked(&whole.bodies.no_cracks());
    assert_eq!(whole.model.nodes.rest, rebuilt.model.nodes.rest);
    assert_eq!(whole.model.nodes.clearances, rebuilt.model.nodes.clearances);
    assert_eq!(whole.model.mass.lumped(), rebuilt.model.mass.lumped());
    for (body, twin) in whole.bodies.iter().zip(&rebuilt.bodies) {
        assert!(body.cells().all().eq(twin.cells().all()));
        assert_eq!(body.cells().all().count(), body.elements());
        let fields: Vec<CellFields> = body.cell_fields(whole.placed().kinematics().into());
        assert_eq!(fields.len(), body.elements());
        assert!(fields.iter().all(|cell| cell.von_mises == 0.0 && cell.volume_ratio == 1.0));
    }
}

#[test]
fn a_scene_can_be_used_from_several_threads() {
    fn require<T: Send + Sync>() {}
    require::<Scene>();
}
