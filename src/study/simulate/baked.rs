//! The final shape of the cloth, for a renderer.

use super::geometry::View;
use crate::model::State;
use crate::scene::{Body, Scene};

pub const BAKED: &str = "baked.obj";

/// An OBJ object for each cloth, with normals and texture coordinates.
pub fn cloth(scene: &Scene, state: &State) -> String {
    let (mut text, mut earlier) = (format!("# time {:?}\n", state.time), [0; 2]);
    for (body, cloth) in scene.bodies.iter().filter_map(|body| Some((body, body.cloth.as_ref()?))) {
        let mut view = View::surface(scene, std::slice::from_ref(body));
        text += &view.at(scene, state).to_shaded_obj(&body.name, &cloth.fabric.textures, &mut earlier);
    }
    text
}

/// The same, and then the surface or the bonds of each other body.
pub fn everything(scene: &Scene, state: &State) -> String {
    let is_cloth = |body: &&Body| body.cloth.is_some();
    let mut text = cloth(scene, state);
    let mut earlier: usize = scene.bodies.iter().filter(is_cloth).map(|body| body.nodes.len()).sum();
    for body in scene.bodies.iter().filter(|body| !is_cloth(body)) {
        let mut view = View::surface(scene, std::slice::from_ref(body));
        text += &view.at(scene, state).to_obj(&body.name, earlier);
        earlier += view.nodes();
    }
    text
}
