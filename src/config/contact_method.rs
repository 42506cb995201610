//! Which method of contact an experiment gets. All the integrators of one study share it.

use super::{Registry, Spec};
use crate::contact::{Contact, ContactMethod};
use crate::error::Result;
use crate::input::Document;
use crate::methods::MethodEntry;
use crate::scene::Scene;

impl Scene {
    /// Whether `integrator` can carry its contact.
    pub fn suits(&self, integrator: &MethodEntry) -> bool {
        Contact::of(&self.model).is_none_or(|contact| integrator.can_carry(contact.law.method))
    }
}

impl Spec {
    pub(super) fn has_contact(&self) -> bool {
        self.contact.is_some() || !self.obstacle.is_empty()
    }

    pub(super) fn has_only_constraint_methods(
        &self,
        is_inextensible: bool,
        schemes: &[MethodEntry],
        registry: &Registry,
    ) -> bool {
        let projects =
            |name: &str| registry.integrator(name, schemes).is_ok_and(|own| own.info.projects_contact);
        let names = self.demands.integrator_names(self.time.integrator.as_deref());
        is_inextensible
            || names.is_some_and(|names| !names.is_empty() && names.iter().all(|name| projects(name)))
    }

    /// `None` for an experiment without contact. Unknown integrators are left for the study to report.
    pub(super) fn contact_method(
        &self,
        is_inextensible: bool,
        schemes: &[MethodEntry],
        registry: &Registry,
        document: &Document,
    ) -> Result<Option<ContactMethod>> {
        if !self.has_contact() {
            return Ok(None);
        }
        let given = self.contact.as_ref().and_then(|table| table.method);
        let default = match self.demands.integrator_names(self.time.integrator.as_deref()) {
            None if is_inextensible => ContactMethod::Projection,
            None => ContactMethod::Penalty,
            Some(names) => {
                let integrators: Vec<_> =
                    names.iter().filter_map(|name| registry.integrator(name, schemes).ok()).collect();
                // A study that compares the methods leaves out each integrator where it cannot carry one.
                if let Some(method) = given
                    && !self.demands.compares_contact_methods
                    && let Some(unfit) = integrators.iter().find(|integrator| !integrator.can_carry(method))
                {
                    return Err(document.error("contact.method", refusal(unfit)));
                }
                shared_default(&integrators)
            }
        };
        let has_equilibrium = self.demands.is_static || self.time.start.is_some();
        match (given, default) {
            (Some(ContactMethod::Projection), _) if has_equilibrium => Err(document.error(
                "contact.method",
                "`projection` has no forces, so it cannot hold an equilibrium; use `barrier` or `penalty`",
            )),
            (None, ContactMethod::Projection) if has_equilibrium => Ok(Some(ContactMethod::Penalty)),
            _ => Ok(Some(given.unwrap_or(default))),
        }
    }
}

/// The default of the `integrators` if they agree, and otherwise a method that all of them can carry.
fn shared_default(integrators: &[MethodEntry]) -> ContactMethod {
    let any_projects = integrators.iter().any(|integrator| integrator.info.projects_contact);
    let compromise = if any_projects { ContactMethod::Projection } else { ContactMethod::Penalty };
    let defaults = integrators.iter().map(MethodEntry::default_contact);
    defaults
        .reduce(|first, other| if first == other { first } else { compromise })
        .unwrap_or(ContactMethod::Barrier)
}

/// Why `integrator` cannot carry the method that was asked for.
fn refusal(integrator: &MethodEntry) -> String {
    let name = &integrator.name;
    if integrator.info.projects_contact {
        return format!("{name} moves particles out within its own sweeps, so its method is `projection`");
    }
    let reason = if integrator.takes_loads_implicitly() {
        "does not end on a converged solve, so no collision test would see its last move"
    } else {
        "is explicit"
    };
    format!(
        "`barrier` cannot be carried by {name}, which {reason}; use `penalty` or `projection`, or an integrator such as auto or backward-euler"
    )
}
