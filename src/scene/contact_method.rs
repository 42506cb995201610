//! Which method of contact an experiment gets. All the integrators of one study share it.

use super::{DEFAULT_INTEGRATOR, Document, ENSEMBLE_INTEGRATOR, Scene, Spec, StudyKind, Subject};
use crate::contact::Method;
use crate::error::Result;
use crate::registry::{IntegratorEntry, Registry};

impl IntegratorEntry {
    fn can_carry(&self, method: Method) -> bool {
        match method {
            Method::Barrier => (self.new)().ends_on_solved_stage(),
            Method::Penalty => self.rules().is_none(),
            Method::Projection => true,
        }
    }

    fn default_contact(&self) -> Method {
        match self.is_implicit() {
            false => Method::Projection,
            true if self.can_carry(Method::Barrier) => Method::Barrier,
            true => Method::Penalty,
        }
    }
}

impl Scene {
    /// Whether `integrator` can carry its contact.
    pub fn suits(&self, integrator: &IntegratorEntry) -> bool {
        self.model.contact.iter().all(|contact| integrator.can_carry(contact.law.method))
    }
}

impl Spec {
    /// Whether its study varies this key.
    pub fn varies(&self, key: &str) -> bool {
        self.study.iter().flat_map(|study| study.varied()).any(|(_, vary)| vary.key == key)
    }

    /// Such a study leaves out each integrator where it cannot carry the method.
    pub fn compares_contact_methods(&self) -> bool {
        self.varies("contact.method")
            && self.study.as_ref().is_some_and(|study| study.kind == StudyKind::Stability)
    }

    /// The integrators that it steps with, or `None` for a study of them all.
    fn integrator_names(&self) -> Option<Vec<String>> {
        let own = || vec![self.time.integrator.clone().unwrap_or(DEFAULT_INTEGRATOR.to_owned())];
        let Some(study) = &self.study else { return Some(own()) };
        match study.kind {
            _ if study.subject() != Subject::Simulation => Some(Vec::new()),
            StudyKind::Stability | StudyKind::Convergence => {
                study.integrators.clone().or(self.time.integrator.as_ref().map(|_| own()))
            }
            StudyKind::Sweep
                if let Some((_, vary)) =
                    study.varied().iter().find(|(_, vary)| vary.key == "time.integrator") =>
            {
                Some(
                    vary.values
                        .values()
                        .iter()
                        .flatten()
                        .filter_map(|name| name.as_str().map(str::to_owned))
                        .collect(),
                )
            }
            StudyKind::Ensemble if self.time.integrator.is_none() => {
                Some(vec![ENSEMBLE_INTEGRATOR.to_owned()])
            }
            StudyKind::Sweep | StudyKind::Solvers | StudyKind::Ensemble | StudyKind::Fit => Some(own()),
            _ => study.integrators.clone(),
        }
    }

    /// `given` is `contact.method`. Unknown integrators are left for the study to report.
    pub(super) fn contact_method(
        &self,
        given: Option<Method>,
        is_inextensible: bool,
        schemes: &[IntegratorEntry],
        registry: &Registry,
        document: &Document,
    ) -> Result<Method> {
        let Some(names) = self.integrator_names() else {
            let default = if is_inextensible { Method::Projection } else { Method::Penalty };
            return self.fit_for_equilibria(given, default, document);
        };
        let integrators: Vec<_> =
            names.iter().filter_map(|name| registry.integrator(name, schemes).ok()).collect();
        let unfit =
            integrators.iter().find(|integrator| given.is_some_and(|method| !integrator.can_carry(method)));
        if let Some(integrator) = unfit.filter(|_| !self.compares_contact_methods()) {
            if integrator.rules().is_some() {
                let cause = format!(
                    "{} moves particles out within its own sweeps, so its method is `projection`",
                    integrator.name
                );
                return Err(document.error("contact.method", cause));
            }
            let reason = if integrator.is_implicit() {
                "does not end on a converged solve, so no collision test would see its last move"
            } else {
                "is explicit"
            };
            let cause = format!(
                "`barrier` cannot be carried by {}, which {reason}; use `penalty` or `projection`, or an integrator such as backward-euler or bdf2",
                integrator.name
            );
            return Err(document.error("contact.method", cause));
        }
        let is_swept = integrators.iter().any(|integrator| integrator.rules().is_some());
        let compromise = if is_swept { Method::Projection } else { Method::Penalty };
        let defaults = integrators.iter().map(IntegratorEntry::default_contact);
        let shared = defaults.reduce(|first, other| if first == other { first } else { compromise });
        self.fit_for_equilibria(given, shared.unwrap_or(Method::Barrier), document)
    }

    fn fit_for_equilibria(
        &self,
        given: Option<Method>,
        default: Method,
        document: &Document,
    ) -> Result<Method> {
        match (given, default) {
            _ if !self.is_static() && self.time.start.is_none() => Ok(given.unwrap_or(default)),
            (Some(Method::Projection), _) => Err(document.error(
                "contact.method",
                "`projection` has no forces, so it cannot hold an equilibrium; use `barrier` or `penalty`",
            )),
            (None, Method::Projection) => Ok(Method::Penalty),
            _ => Ok(given.unwrap_or(default)),
        }
    }
}
