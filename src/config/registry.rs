//! The names that an experiment can give to materials and integrators.

use crate::error::unknown;
use crate::fem::material::{Material, Moduli};
use crate::fem::{KeyError, MaterialKeys, Materials};
use crate::input::canonical;
use crate::integrate::Integrator;
use crate::methods::{MethodEntry, MethodInfo, builtin_methods, new_plain};

/// Other names of integrators.
const ALIASES: [(&str, &str); 1] = [("midpoint", "explicit-midpoint")];

/// The materials and integrators that experiments can name. [`Registry::default`] holds the built-in ones.
///
/// Names match in any letter case, with `_` or a space for `-`. Adding a name again replaces it.
#[derive(Clone)]
pub struct Registry {
    pub(crate) materials: Materials,
    pub(crate) integrators: Vec<MethodEntry>,
}

impl Default for Registry {
    fn default() -> Self {
        Self { materials: Materials::default(), integrators: builtin_methods().to_vec() }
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
        self.add_method(MethodEntry::with_info(
            &canonical(name),
            description,
            MethodInfo::default(),
            new_plain(new),
        ));
        self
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
        found.ok_or_else(|| unknown("integrator", name, entries().map(|entry| entry.name.as_str())))
    }
}
