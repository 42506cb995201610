//! The final shape of the cloth, for a renderer. Cloth is here any body whose surface has texture coordinates.

use super::View;
use crate::bodies::Body;
use crate::model::State;
use crate::scene::Scene;
use std::sync::Arc;

pub const BAKED: &str = "baked.obj";

fn is_textured(body: &Arc<dyn Body>) -> bool {
    body.drawing_surface().textures.is_some()
}

pub fn has_cloth(scene: &Scene) -> bool {
    scene.bodies.iter().any(is_textured)
}

/// An OBJ object for each cloth, with normals and texture coordinates.
pub fn cloth(scene: &Scene, state: &State) -> String {
    let mut text = format!("# time {:?}\n", state.time);
    let mut earlier = [0; 2];
    for body in scene.bodies.iter() {
        if let Some(textures) = body.drawing_surface().textures {
            let mut view = View::surface(scene, std::slice::from_ref(body));
            text += &view.displaced(scene, &state.displacement).to_shaded_obj(
                body.name(),
                textures,
                &mut earlier,
            );
        }
    }
    text
}

/// The same, and then the surface or the bonds of each other body.
pub fn everything(scene: &Scene, state: &State) -> String {
    let (textured, others): (Vec<_>, Vec<_>) = scene.bodies.iter().partition(|body| is_textured(body));
    let mut text = cloth(scene, state);
    let mut earlier: usize = textured.iter().map(|body| body.points().count()).sum();
    for body in others {
        let mut view = View::surface(scene, std::slice::from_ref(body));
        text += &view.displaced(scene, &state.displacement).to_obj(body.name(), earlier);
        earlier += view.node_count();
    }
    text
}
