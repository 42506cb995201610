//! A solid's element and its form of mass.

use super::Bodies;
use crate::fem::{ElementKind, Lumping};
use serde::Serialize;

/// The fields are the keys of `[solid.NAME]`.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub struct Discretization {
    pub element: ElementKind,
    pub mass: Lumping,
}

/// What decides the discretization of a solid whose table does not give it.
#[derive(Clone, Copy)]
pub struct DiscretizationDefaults {
    pub element: ElementKind,
    /// Whether the scene is built for its natural frequencies.
    pub is_modal: bool,
}

impl DiscretizationDefaults {
    /// Lumping lowers the frequencies. That offsets some of the stiffness of linear elements, but it would be the
    /// largest error of quadratic ones.
    pub fn complete(self, element: Option<ElementKind>, mass: Option<Lumping>) -> Discretization {
        let element = element.unwrap_or(self.element);
        let is_consistent = self.is_modal && element == ElementKind::Quadratic;
        Discretization {
            element,
            mass: mass.unwrap_or(if is_consistent { Lumping::Consistent } else { Lumping::Lumped }),
        }
    }
}

impl Default for DiscretizationDefaults {
    fn default() -> Self {
        Self { element: ElementKind::Quadratic, is_modal: false }
    }
}

impl Bodies {
    /// That of each solid.
    pub fn discretizations(&self) -> impl Iterator<Item = Discretization> {
        self.iter().filter_map(|body| {
            let element = body.solid_parts().first()?.solid.elements().kind();
            Some(Discretization { element, mass: Lumping::of(&body.data().mass) })
        })
    }
}
