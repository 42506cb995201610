//! What each constraint method can step, and what it leaves out.

use super::particle_collisions::ParticleCollisions;
use super::{Family, Rules};
use crate::bodies::{Body, Cloth};
use crate::contact::Contact;
use crate::math::at_node;
use crate::methods::SceneView;
use crate::methods::compatibility::{needs_forces, unsupported_term};
use crate::model::Model;

/// The checks of the bodies come first, since they can name the key to change. That of the terms catches all else.
pub fn refusal(name: &str, family: Family, scene: SceneView) -> Option<String> {
    let of_body = scene.refuse_bodies(name, &|body| match family {
        Family::Leader(_) => refuse_following(body, scene.model),
        Family::Projective(_) => needs_forces(body).or_else(|| refuse_properties(body, family)),
        Family::Pbd { .. } | Family::Xpbd => refuse_properties(body, family),
    });
    if of_body.is_some() {
        of_body
    } else if let Some(term) = unsupported_term(scene.model, &|term| family.carries(term)) {
        Some(format!(
            "{name} cannot step `{term}`: it has no constraint for that term; use an integrator such as backward-euler"
        ))
    } else if !scene.model.mass.is_diagonal() {
        Some(format!(
            "{name} cannot step this experiment: it moves each node by its own mass, and the mass matrix is not diagonal"
        ))
    } else if let Family::Leader(_) = family {
        None
    } else {
        let cause = ParticleCollisions::crowding(Contact::of(scene.model)?)?;
        Some(format!("{name} cannot step this experiment: {cause}"))
    }
}

fn refuse_properties(body: &dyn Body, family: Family) -> Option<String> {
    let parts = body.solid_parts();
    let foreign = parts.iter().find(|part| part.solid.builtin() != family.material());
    let cause = match (family, foreign.map(|part| part.solid.material())) {
        _ if body.has_slopes() => {
            "it has no constraints for bending with real moduli. Use an implicit integrator, or else a `cloth` or a `strand`"
        }
        (Family::Pbd { .. }, _) if !parts.is_empty() => {
            "it holds only bonds. xpbd steps `stable-neo-hookean` solids, and projective steps `arap` ones"
        }
        (Family::Projective(_), Some(material)) => {
            return Some(format!(
                "its material is `{material}`, and only `arap` is a distance to a projection"
            ));
        }
        (Family::Xpbd, Some(material)) => {
            return Some(format!("its material is `{material}`, and xpbd steps only `stable-neo-hookean`"));
        }
        _ if parts.iter().any(|part| part.properties.plasticity.is_some()) => {
            "it has `plasticity`, which needs converged stresses"
        }
        (Family::Xpbd, _) if parts.iter().any(|part| part.properties.is_viscous()) => {
            "it has `viscosity` or `rayleigh.stiffness`, and xpbd damps a solid only by `rayleigh.mass`"
        }
        (Family::Projective(_), _)
            if body.downcast::<Cloth>().is_some_and(|cloth| cloth.fabric.fluids.bulk > 0.0) =>
        {
            "its `bulk` couples every node to every other, which the constant matrix cannot hold. Use xpbd or an implicit integrator"
        }
        _ => return None,
    };
    Some(cause.to_owned())
}

/// The strands of a tuft must all be pinned alike, for good, on every axis, and only from their roots on.
fn refuse_following(body: &dyn Body, model: &Model) -> Option<String> {
    let Some(tuft) = body.springs().and_then(|springs| springs.tuft()) else {
        return Some("follow-the-leader steps only strands".to_owned());
    };
    let freedom = |strand: usize, particle: usize| at_node(&model.free, tuft.node(strand, particle)).sum();
    if let Some(strand) = (0..tuft.strands).find(|&strand| freedom(strand, 0) > 0.0) {
        let root = strand * tuft.particles;
        return Some(format!(
            "its root, node {root}, must be pinned on every axis, to lead the rest. Add a pin with group = \"roots\""
        ));
    }
    let held = (0..tuft.particles).take_while(|&particle| freedom(0, particle) == 0.0).count();
    let is_misplaced = |&node: &usize| {
        freedom(node / tuft.particles, node % tuft.particles)
            != if node % tuft.particles < held { 0.0 } else { 3.0 }
    };
    if let Some(node) = (0..tuft.strands * tuft.particles).find(is_misplaced) {
        return Some(format!(
            "a follower cannot be pinned, so pins must hold the same first particles of each strand on every axis, and node {node} breaks that. xpbd takes any pins"
        ));
    }
    let mut pins =
        model.pins.iter().filter(|pin| pin.held.iter().any(|dof| body.nodes().contains(&(dof / 3))));
    pins.find(|pin| pin.until.is_finite())
        .map(|pin| format!("pin `{}` lets go, and its root must stay pinned to lead the rest", pin.name))
}

pub fn caveats(rules: Rules, scene: SceneView) -> Vec<String> {
    let is_leader = matches!(rules.family, Family::Leader(_));
    let mut caveats = Vec::new();
    for body in scene.bodies.iter() {
        if rules.replaces_bonds() && !body.is_inextensible() && !body.bonds().is_empty() {
            let reason = if is_leader {
                "follow-the-leader keeps every length"
            } else {
                "pbd has a dimensionless stiffness of its own"
            };
            caveats.push(format!(
                "{}: its `stiffness` and damping only score the residual, since {reason}",
                body.key()
            ));
        }
    }
    caveats
}
