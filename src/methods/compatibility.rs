//! What a method is shown of a scene, to say whether it can step it.

use crate::bodies::{Bodies, Body, Strand};
use crate::fem::ElementKind;
use crate::model::{Model, Term};

#[derive(Clone, Copy)]
pub struct SceneView<'a> {
    pub model: &'a Model,
    pub bodies: &'a Bodies,
    /// Whether some body starts away from its rest shape.
    pub starts_displaced: bool,
}

impl SceneView<'_> {
    /// The refusal by the method `name` of the first body for which there is a `cause`.
    pub(super) fn refuse_bodies(
        self,
        name: &str,
        cause: &dyn Fn(&dyn Body) -> Option<String>,
    ) -> Option<String> {
        self.bodies
            .iter()
            .find_map(|body| Some(format!("{name} cannot step `{}`: {}", body.key(), cause(&**body)?)))
    }
}

/// The name of the first term of the bodies for which `is_carried` fails.
///
/// Loads need no such check, since every method applies the forces of each of them. Nor do the terms of contact,
/// for which there is [`super::MethodEntry::can_carry`].
pub(super) fn unsupported_term<'a>(
    model: &'a Model,
    is_carried: &dyn Fn(&dyn Term) -> bool,
) -> Option<&'a str> {
    let term = model.terms.iter().find(|term| !term.info().is_constraint && !is_carried(&***term))?;
    Some(term.info().name)
}

/// Why a method that steps by forces cannot step `body`, if it cannot.
pub(super) fn needs_forces(body: &dyn Body) -> Option<String> {
    body.is_inextensible().then(|| {
        let others = if body.is::<Strand>() { "xpbd, pbd or dftl" } else { "xpbd or pbd" };
        format!(
            "it has no `stiffness`, so it is inextensible and has no forces. Give it one, or use {others}"
        )
    })
}

/// Why a method that is defined on linear tetrahedra cannot step `body`, if it cannot.
pub fn needs_linear_elements(body: &dyn Body) -> Option<String> {
    let is_linear = body.solid_parts().iter().all(|part| part.solid.elements().kind() == ElementKind::Linear);
    let cause = "its `element` is `quadratic`, and the method is defined on linear elements. Set element = \"linear\"";
    (!is_linear).then(|| cause.to_owned())
}
