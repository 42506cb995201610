//! What deepwarp can step, and where a run leaves the range that its model was trained on.

use super::body::{clamped_nodes, elastic_solids};
use super::{Correction, Reach};
use crate::bodies::forces::Drag;
use crate::fem::Solid;
use crate::format::short;
use crate::methods::SceneView;
use crate::methods::compatibility::unsupported_term;
use crate::model::{Model, Term};

/// A run may pass the range of its model by this factor without a warning.
const LEEWAY: f64 = 1.02;

/// Why `scene` cannot be stepped with this `correction`, if it cannot.
pub fn refusal(scene: SceneView, correction: &Correction) -> Option<String> {
    let (model, body) = (scene.model, scene.bodies.first()?);
    let has = |what: &str| format!("`{}` has {what}, which linear elasticity cannot follow", body.key());
    let cause = if let Some(other) = scene.bodies.iter().find(|body| body.solid_parts().is_empty()) {
        format!("`{}` is no solid", other.key())
    } else if model.constraint.is_some() {
        "it has contact, of which a network knows nothing".to_owned()
    } else if model.components().len() > 1 {
        "it has several bodies or pieces, and the network sees one solid in one piece".to_owned()
    } else if body.solid_parts().iter().any(|part| part.properties.plasticity.is_some()) {
        has("`plasticity`")
    } else if scene.bodies.can_crack() {
        has("`fracture`")
    } else if let Some(term) = unsupported_term(model, &carries) {
        format!("`{term}` is no part of a solid of linear tetrahedra, which is all that the network sees")
    } else if !model.mass.is_diagonal() {
        "it turns the momentum of each node by itself, and the mass matrix is not diagonal".to_owned()
    } else if let Some(pin) = model.pins.iter().find(|pin| !pin.motion.is_still() || pin.until.is_finite()) {
        format!("pin `{}` moves or lets go, and the network measures from pins that stand still", pin.name)
    } else if !is_clamped(model) {
        format!("`{}` needs pins on every axis, at three or more nodes that are not in a line", body.key())
    } else if scene.starts_displaced {
        has("a `start` that no load has caused")
    } else {
        return refuse_material(model, correction);
    };
    Some(cause)
}

fn carries(term: &dyn Term) -> bool {
    match term.downcast::<Solid>() {
        Some(_) => !term.info().has_history,
        None => term.downcast::<Drag>().is_some(),
    }
}

/// A model's file records its material by name, which may be a user's, so here names are compared.
fn refuse_material(model: &Model, correction: &Correction) -> Option<String> {
    let material = elastic_solids(model).next()?.material();
    if let Some(other) = elastic_solids(model).map(Solid::material).find(|other| *other != material) {
        return Some(format!("it is of both `{material}` and `{other}`, and a model is for one material"));
    }
    match correction.for_model(model) {
        None => Some(format!(
            "no model for `{material}` is embedded, only for neo-hookean, stvk and corotated. Make one with `stiffstep train`, and name it as `model` in [scheme.deepwarp]"
        )),
        Some(Correction::Network(learned)) if learned.material != material => {
            Some(format!("the model was trained on `{}`, and the solid is of `{material}`", learned.material))
        }
        Some(_) => None,
    }
}

/// Whether the clamped nodes leave no rigid motion.
fn is_clamped(model: &Model) -> bool {
    let mut points = clamped_nodes(model).map(|node| model.nodes.rest[node]);
    let (Some(first), Some(second)) = (points.next(), points.next()) else { return false };
    points.any(|point| (second - first).normalize().cross(&(point - first).normalize()).norm() > 1e-3)
}

/// A warning for each property of the solid that the network was not trained on.
pub fn caveats(scene: SceneView, correction: &Correction) -> Vec<String> {
    let mut caveats = Vec::new();
    let (Some(body), Some(Correction::Network(learned))) =
        (scene.bodies.first(), correction.for_model(scene.model))
    else {
        return caveats;
    };
    let moduli: Vec<_> = body.solid_parts().iter().map(|part| part.solid.moduli()).collect();
    let [least, most] = learned.poisson;
    let is_untrained = |poisson: &f64| !(least - 1e-6..=most + 1e-6).contains(poisson);
    if let Some(poisson) = moduli.iter().map(|moduli| moduli.poisson()).find(is_untrained) {
        caveats.push(format!(
            "{}: Poisson's ratio is {}, outside the range that the model was trained on, {} to {}",
            body.key(),
            short(poisson),
            short(least),
            short(most)
        ));
    }
    if moduli.iter().any(|own| own.mu > 2.0 * moduli[0].mu || own.mu < 0.5 * moduli[0].mu) {
        caveats.push(format!(
            "{}: its regions differ in stiffness, which the network cannot see; compare it with backward-euler",
            body.key()
        ));
    }
    caveats
}

/// A warning, if a run has `reached` beyond the range of its correction.
pub fn range_warning(model: &Model, correction: &Correction, reached: Reach) -> Option<String> {
    let (range, source) = match correction.for_model(model)? {
        Correction::Network(learned) => (learned.reach, "its model was trained on"),
        _ => (Reach::USUAL, "warping can follow"),
    };
    let describe = |reach: Reach| {
        format!("rotations of {:.0}° and a mean strain of {:.2}", reach.rotation, reach.strain)
    };
    (reached.rotation > LEEWAY * range.rotation || reached.strain > LEEWAY * range.strain).then(|| {
        format!(
            "deepwarp reached {}, outside the range that {source}: {}; compare it with backward-euler",
            describe(reached),
            describe(range)
        )
    })
}
