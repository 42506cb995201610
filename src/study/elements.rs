//! The element and the mass that the runs of a job share, and what its summary says of them.

use super::{read_spec, selection};
use crate::bodies::Discretization;
use crate::config::{Registry, Spec, build_scene};
use crate::error::Result;
use crate::input::{Document, Files, ToToml};
use crate::scene::Scene;

/// What the summary has in place of a name, where solids or runs differ.
const MIXED: &str = "mixed";

#[derive(Default)]
pub struct ElementChoice {
    /// The method that takes the other methods of a study on to linear elements with it.
    linear_for: Option<String>,
    /// The distinct discretizations of the study's variants, if it has any.
    of_variants: Vec<Discretization>,
}

/// Builds the scene of a job. A study of every integrator keeps the default element, unless it would then have to
/// leave out a method that the experiment asks for, such as one of its own schemes.
pub fn build_shared_scene(
    spec: &mut Spec,
    document: &Document,
    files: &Files,
    registry: &Registry,
) -> Result<Scene> {
    let scene = build_scene(spec, document, files, registry)?;
    let tries_all = spec.demands.integrator_names(spec.time.integrator.as_deref()).is_none();
    if !tries_all
        || !spec.has_default_element()
        || spec.method_of_linear_elements(&scene.schemes, registry).is_some()
    {
        return Ok(scene);
    }
    let left_out = scene.schemes.iter().chain(&registry.integrators).find(|method| {
        method.info.needs_linear_elements
            && selection::is_tried_by_default(method, &scene)
            && method.refusal_on_linear_elements(scene.view()).is_none()
    });
    let Some(method) = left_out else { return Ok(scene) };
    spec.demands.other_methods.push(method.name.clone());
    build_scene(spec, document, files, registry)
}

impl ElementChoice {
    /// Writes the defaults that `scene` was built with into `spec` and `document`, for the job's other scenes and
    /// for `experiment.toml`.
    pub fn record(
        spec: &mut Spec,
        document: &mut Document,
        scene: &Scene,
        registry: &Registry,
    ) -> Result<Self> {
        let integrators = spec.demands.integrator_names(spec.time.integrator.as_deref());
        let has_several = integrators.is_none_or(|names| names.len() + spec.demands.other_methods.len() > 1);
        let method = spec.method_of_linear_elements(&scene.schemes, registry);
        let linear_for =
            method.filter(|_| has_several && spec.has_default_element()).map(|method| method.name);
        spec.write_discretization(spec.discretization_defaults(&scene.schemes, registry), document);
        spec.bodies = read_spec(document)?.bodies;
        Ok(Self { linear_for, of_variants: Vec::new() })
    }

    pub fn note_variant(&mut self, scene: &Scene) {
        for discretization in scene.bodies.discretizations() {
            if !self.of_variants.contains(&discretization) {
                self.of_variants.push(discretization);
            }
        }
    }

    /// The value that the solids of all the runs have for `key`, which is `element` or `mass`. `scene` is the job's.
    pub fn name(&self, key: &str, scene: &Scene) -> Option<String> {
        let mut used = self.of_variants.clone();
        if used.is_empty() {
            used.extend(scene.bodies.discretizations());
        }
        let names = used.iter().filter_map(|own| own.to_toml()[key].as_str().map(str::to_owned));
        names.reduce(|first, other| if first == other { first } else { MIXED.to_owned() })
    }

    pub fn finding(&self) -> Option<String> {
        let method = self.linear_for.as_ref()?;
        Some(format!("Every run is on linear elements, since {method} is defined on them."))
    }
}
