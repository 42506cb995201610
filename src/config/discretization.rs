//! Which element and which mass a solid gets by default. All the runs of one study share them.

use super::{Registry, Spec};
use crate::bodies::DiscretizationDefaults;
use crate::fem::{ElementKind, Lumping};
use crate::input::{Document, ToToml};
use crate::methods::MethodEntry;

impl Spec {
    /// The first of the methods that it names to be defined on linear elements. A study of every integrator names
    /// none, and unknown names are left for the study to report.
    pub fn method_of_linear_elements(
        &self,
        schemes: &[MethodEntry],
        registry: &Registry,
    ) -> Option<MethodEntry> {
        let integrators = self.demands.integrator_names(self.time.integrator.as_deref()).unwrap_or_default();
        let names = integrators.iter().chain(&self.demands.other_methods);
        names
            .filter_map(|name| registry.integrator(name, schemes).ok())
            .find(|method| method.info.needs_linear_elements)
    }

    pub fn discretization_defaults(
        &self,
        schemes: &[MethodEntry],
        registry: &Registry,
    ) -> DiscretizationDefaults {
        let element = match self.method_of_linear_elements(schemes, registry) {
            Some(_) => ElementKind::Linear,
            None => ElementKind::Quadratic,
        };
        DiscretizationDefaults { element, is_modal: self.demands.is_modal }
    }

    /// Whether some solid leaves its element to the default.
    pub fn has_default_element(&self) -> bool {
        self.bodies.iter().any(|(_, _, table)| table.has_default_element())
    }

    /// Writes the element and the mass of each solid into `document`, so that they no longer depend on its study or
    /// its integrator. Where the study varies the element, the mass is left to follow it. So is a mass that is
    /// consistent only by default, since `omega_max` is then that of the lumped one.
    pub fn write_discretization(&self, defaults: DiscretizationDefaults, document: &mut Document) {
        for (kind, name, table) in self.bodies.iter() {
            let body = format!("{kind}.{name}");
            if let Some(discretization) = table.discretization(defaults)
                && !self.demands.varies_within(&format!("{body}.element"))
            {
                let mut keys = discretization.to_toml();
                if discretization.mass == Lumping::Consistent {
                    keys.remove("mass");
                }
                document.fill(&body, keys);
            }
        }
    }
}
