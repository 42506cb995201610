//! The names that an experiment can give to materials, integrators and linear solvers.

use crate::error::{Result, unknown};
use crate::fem::material::{Material, Moduli};
use crate::fem::{KeyError, MaterialKeys, Materials};
use crate::input::{Document, Files, canonical};
use crate::integrate::Integrator;
use crate::linalg::{NewSparseSolver, SparseSolver};
use crate::methods::{MethodEntry, builtin_methods, new_added};
use crate::solver::LinearMethod;
use indexmap::IndexMap;
use std::path::Path;
use std::sync::Arc;

/// The key that names a file of methods.
pub const MODULE: &str = "module";

/// Other names of integrators.
const ALIASES: [(&str, &str); 1] = [("midpoint", "explicit-midpoint")];

/// Adds the methods of a module to a registry, given the module's path and its text. The error is the cause alone.
type ModuleLoader = dyn Fn(&Path, &str, &mut Registry) -> Result<(), String> + Send + Sync;

/// The materials, integrators and linear solvers that experiments can name. [`Registry::default`] holds the built-in ones.
///
/// Names match in any letter case, with `_` or a space for `-`. Adding a name again replaces it.
#[derive(Clone)]
pub struct Registry {
    pub(crate) materials: Materials,
    pub(crate) integrators: Vec<MethodEntry>,
    /// Only those that were added.
    linear_solvers: IndexMap<String, NewSparseSolver>,
    module_loader: Option<Arc<ModuleLoader>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            materials: Materials::default(),
            integrators: builtin_methods().to_vec(),
            linear_solvers: IndexMap::new(),
            module_loader: None,
        }
    }
}

impl Registry {
    /// Makes `material = "name"` use what `new` builds from the solid's moduli.
    pub fn add_material<M: Material>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn(Moduli) -> M + Send + Sync + 'static,
    ) -> &mut Self {
        self.materials.add(name, description, new);
        self
    }

    /// Makes `material = { model = "name", ... }` use what `new` builds from the keys of that table.
    pub fn add_material_with_keys<M: Material>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn(&mut MaterialKeys) -> Result<M, KeyError> + Send + Sync + 'static,
    ) -> &mut Self {
        self.materials.add_with_keys(name, description, new);
        self
    }

    /// Makes `integrator = "name"` use what `new` builds, once for each run.
    pub fn add_integrator<I: Integrator + 'static>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn() -> I + Send + Sync + 'static,
    ) -> &mut Self {
        let (info, new) = new_added(new);
        self.add_method(MethodEntry::with_info(&canonical(name), description, info, new));
        self
    }

    /// Makes `solver.linear = "name"`, and that name in `study.solvers`, use what `new` builds. The names `auto`,
    /// `cholesky` and `cg` keep their meanings.
    pub fn add_linear_solver<S: SparseSolver + 'static>(
        &mut self,
        name: &str,
        new: impl Fn() -> S + Send + Sync + 'static,
    ) -> &mut Self {
        self.linear_solvers.insert(canonical(name), Arc::new(move || Box::new(new())));
        self
    }

    /// Lets an experiment name a `module`: a file of methods in another language. Before each run, `load` gets the
    /// file's path, its text, and a copy of this registry to add them to. Its error is reported at that key.
    pub fn set_module_loader(
        &mut self,
        load: impl Fn(&Path, &str, &mut Registry) -> Result<(), String> + Send + Sync + 'static,
    ) -> &mut Self {
        self.module_loader = Some(Arc::new(load));
        self
    }

    /// Whether `name` is that of an integrator.
    pub fn has_integrator(&self, name: &str) -> bool {
        self.integrator(name, &[]).is_ok()
    }

    /// Whether `name` is a value of `solver.linear`.
    pub fn has_linear_solver(&self, name: &str) -> bool {
        self.linear_solver(name).is_ok()
    }

    /// The same registry, with the methods of any `module` that `document` names.
    pub(crate) fn with_module(&self, document: &Document, files: &Files) -> Result<Self> {
        let mut registry = self.clone();
        let Some(name) = document.get(MODULE).and_then(toml::Value::as_str) else { return Ok(registry) };
        let fail = |cause: String| document.error(MODULE, cause);
        let load = self.module_loader.as_ref().ok_or_else(|| {
            fail(
                "this program has no Python; the `stiffstep` command that pip installs runs modules"
                    .to_owned(),
            )
        })?;
        load(&files.path(name), &files.read_text(name).map_err(fail)?, &mut registry).map_err(fail)?;
        Ok(registry)
    }

    /// The `message` for a name that is unknown, which a module may yet define.
    pub(crate) fn with_module_hint(&self, message: String) -> String {
        if self.module_loader.is_none() {
            return message;
        }
        format!("{message} (one of your own must be registered, or be in the file that `{MODULE}` names)")
    }

    pub(crate) fn linear_solver_names(&self) -> impl Iterator<Item = &str> {
        let added =
            self.linear_solvers.keys().filter(|name| LinearMethod::named(name) == LinearMethod::Added);
        LinearMethod::NAMED.iter().map(|(name, _)| *name).chain(added.map(String::as_str))
    }

    /// `None` for a built-in one.
    pub(crate) fn linear_solver(&self, name: &str) -> Result<Option<NewSparseSolver>, String> {
        match self.linear_solvers.get(&canonical(name)) {
            _ if LinearMethod::named(&canonical(name)) != LinearMethod::Added => Ok(None),
            Some(new) => Ok(Some(new.clone())),
            None => Err(self.with_module_hint(unknown("linear solver", name, self.linear_solver_names()))),
        }
    }

    /// A method that replaces another takes its rank.
    fn add_method(&mut self, entry: MethodEntry) {
        match self.integrators.iter_mut().find(|other| other.name == entry.name) {
            Some(other) => *other = entry.ranked(other.rank),
            None => self.integrators.push(entry.ranked(self.integrators.len())),
        }
    }

    /// Looks among an experiment's own `schemes` first. An alias keeps its name, for the rows of tables.
    pub(crate) fn integrator(&self, name: &str, schemes: &[MethodEntry]) -> Result<MethodEntry, String> {
        let entries = || schemes.iter().chain(&self.integrators);
        let named = |name: &str| entries().find(|entry| canonical(&entry.name) == canonical(name));
        let alias = || {
            let (alias, meaning) = ALIASES.iter().find(|(alias, _)| *alias == canonical(name))?;
            Some(named(meaning)?.renamed(alias))
        };
        let found = named(name).cloned().or_else(alias);
        let names = entries().map(|entry| entry.name.as_str());
        found.ok_or_else(|| self.with_module_hint(unknown("integrator", name, names)))
    }
}
