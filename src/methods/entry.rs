//! A method under its name.

use super::compatibility::needs_linear_elements;
use super::{KeyFormat, KeysError, Method, MethodInfo, SceneView};
use crate::contact::ContactMethod;
use crate::format::counted;
use crate::input::{Files, read};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::sync::Arc;
use toml::{Table, Value};

/// Makes the instance of a method for one run.
pub type NewMethod = Arc<dyn Fn() -> Box<dyn Method> + Send + Sync>;

type Configure = dyn Fn(&Value, &Files) -> Result<NewMethod, KeysError> + Send + Sync;

#[derive(Clone)]
pub struct MethodEntry {
    pub name: String,
    pub description: String,
    /// Its index in the registry, which picks its colour in plots.
    pub rank: usize,
    pub info: MethodInfo,
    pub new: NewMethod,
    /// The keys that a scheme with this `base` takes, and the method that they make.
    keys: Option<(KeyFormat, Arc<Configure>)>,
}

impl MethodEntry {
    /// A method with no keys. The list that it joins sets its rank.
    pub fn new(name: &str, description: &str, new: NewMethod) -> Self {
        Self::with_info(name, description, new().info(), new)
    }

    /// The same where its `info` is known, so that no instance is made to ask it.
    pub fn with_info(name: &str, description: &str, info: MethodInfo, new: NewMethod) -> Self {
        Self { name: name.to_owned(), description: description.to_owned(), rank: 0, info, new, keys: None }
    }

    /// A method that `configure` makes from the keys `K` of a scheme. Its own name stands for the default keys.
    pub fn with_keys<K: DeserializeOwned + Serialize + JsonSchema + Default>(
        name: &str,
        description: &str,
        configure: impl Fn(K, &Files) -> Result<NewMethod, KeysError> + Send + Sync + 'static,
    ) -> Self {
        let new = configure(K::default(), &Files::new(None)).expect("the default keys make a method");
        let configure = move |keys: &Value, files: &Files| {
            configure(read(keys, &[]).map_err(KeysError::Unreadable)?, files)
        };
        Self { keys: Some((KeyFormat::of::<K>(), Arc::new(configure))), ..Self::new(name, description, new) }
    }

    /// The same with only some of its keys, for presets that have one type of keys between them.
    pub fn taking_only(mut self, names: &[&str]) -> Self {
        if let Some((format, _)) = &mut self.keys {
            format.names.retain(|name| names.contains(&name.as_str()));
        }
        self
    }

    pub fn key_format(&self) -> Option<&KeyFormat> {
        self.keys.as_ref().map(|(format, _)| format)
    }

    /// The method that these `keys` make, all of which must be in its [`Self::key_format`].
    pub fn configured(&self, keys: Table, files: &Files) -> Result<NewMethod, KeysError> {
        match &self.keys {
            Some((_, configure)) => configure(&Value::Table(keys), files),
            None => Ok(self.new.clone()),
        }
    }

    pub fn ranked(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    pub fn renamed(&self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self.clone() }
    }

    /// Whether it is the method that an experiment gets by asking for backward Euler. Unlike its [`MethodInfo`],
    /// this does not pass to a scheme that has it as its `base`.
    pub fn is_backward_euler(&self) -> bool {
        self.name == super::builtin::BACKWARD_EULER
    }

    pub fn is_implicit(&self) -> bool {
        (self.new)().is_implicit()
    }

    /// Whether stiff loads and contact are in its solves or its sweeps, and so put no limit on its step.
    pub fn takes_loads_implicitly(&self) -> bool {
        self.is_implicit() || self.info.sweeps_forces
    }

    /// Its name, with any fixed effort: "xpbd (4 substeps of 10 iterations)".
    pub fn label(&self) -> String {
        let mut parts = Vec::new();
        if self.info.substeps() > 1 {
            parts.push(counted(self.info.substeps(), "substep"));
        }
        if let Some(iterations) = self.info.fixed_effort.and_then(|effort| effort.iterations) {
            parts.push(counted(iterations, "iteration"));
        }
        if parts.is_empty() { self.name.clone() } else { format!("{} ({})", self.name, parts.join(" of ")) }
    }

    /// Why it cannot step `scene`, if it cannot.
    pub fn refusal(&self, scene: SceneView) -> Option<String> {
        let of_elements =
            self.info.needs_linear_elements.then(|| scene.refuse_bodies(&self.name, &needs_linear_elements));
        of_elements.flatten().or_else(|| self.refusal_on_linear_elements(scene))
    }

    /// Why it could not step `scene` even if the solids were of linear elements.
    pub fn refusal_on_linear_elements(&self, scene: SceneView) -> Option<String> {
        (self.new)().refusal(&self.name, scene)
    }

    /// A warning for each thing in `scene` that it does not take as given.
    pub fn caveats(&self, scene: SceneView) -> Vec<String> {
        (self.new)().caveats(&self.name, scene)
    }

    /// Whether its runs of `scene` have a `residual` column. An inextensible body has no equations to score by.
    pub fn is_scored(&self, scene: SceneView) -> bool {
        self.info.fixed_effort.is_some() && !scene.bodies.is_inextensible()
    }

    pub fn can_carry(&self, contact: ContactMethod) -> bool {
        match contact {
            ContactMethod::Barrier => (self.new)().ends_on_solved_stage(),
            ContactMethod::Penalty => !self.info.projects_contact,
            ContactMethod::Projection => true,
        }
    }

    pub fn default_contact(&self) -> ContactMethod {
        match self.takes_loads_implicitly() {
            false => ContactMethod::Projection,
            true if self.can_carry(ContactMethod::Barrier) => ContactMethod::Barrier,
            true => ContactMethod::Penalty,
        }
    }
}
