//! The names that an experiment can give to materials and integrators.

use crate::error::unknown;
use crate::integrate::{ImplicitEuler, Integrator, RungeKutta, SymplecticEuler, Verlet};
use crate::material::{self, Material, Moduli};
use crate::solid::{self, Elements, Solid};
use std::sync::Arc;

type NewSolid = dyn Fn(String, Elements, Moduli) -> Arc<dyn Solid> + Send + Sync;
type NewIntegrator = dyn Fn() -> Box<dyn Integrator> + Send + Sync;

pub(crate) struct Entry<F: ?Sized> {
    pub name: String,
    pub description: String,
    /// Its place in the registry, which picks its colour in plots.
    pub rank: usize,
    pub new: Box<F>,
}

pub(crate) type IntegratorEntry = Entry<NewIntegrator>;

/// The materials and integrators that experiments can name. [`Registry::default`] holds the built-in ones.
///
/// Names match in any letter case, with `_` or a space for `-`. Adding a name again replaces it.
pub struct Registry {
    pub(crate) materials: Vec<Entry<NewSolid>>,
    pub(crate) integrators: Vec<IntegratorEntry>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self { materials: Vec::new(), integrators: Vec::new() };
        registry
            .add_material("linear", "Hooke's law of the small strain; wrong under rotation", material::Linear)
            .add_material(
                "stvk",
                "St. Venant-Kirchhoff: Hooke's law of Green's strain",
                material::StVenantKirchhoff,
            )
            .add_material("corotated", "Hooke's law in each element's rotated frame", material::Corotated)
            .add_material(
                "neo-hookean",
                "rubber-like; its energy is infinite for a flat element",
                material::NeoHookean,
            )
            .add_material(
                "stable-neo-hookean",
                "neo-Hookean with a finite energy under inversion",
                material::StableNeoHookean,
            )
            .add_material("arap", "as rigid as possible: corotated without a volume term", material::Arap)
            .add_integrator(
                "forward-euler",
                "explicit, order 1; gains energy at every step",
                RungeKutta::forward_euler,
            )
            .add_integrator(
                "symplectic-euler",
                "explicit, order 1; stable up to ω h = 2",
                SymplecticEuler::default,
            )
            .add_integrator(
                "explicit-midpoint",
                "explicit, order 2; gains energy slowly (also `midpoint`)",
                RungeKutta::midpoint,
            )
            .add_integrator("verlet", "explicit, order 2; stable up to ω h = 2", Verlet::default)
            .add_integrator("rk4", "explicit, order 4; stable up to ω h = 2√2", RungeKutta::classical)
            .add_integrator(
                "linearized-euler",
                "implicit, order 1; one Newton step of backward Euler",
                || ImplicitEuler::Linearized,
            )
            .add_integrator("backward-euler", "implicit, order 1; stable at any step, and damps", || {
                ImplicitEuler::Converged
            });
        registry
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
        add(
            &mut self.materials,
            name,
            description,
            Box::new(move |name, elements, moduli| solid::new(name, elements, new(moduli))),
        );
        self
    }

    /// Makes `integrator = "name"` use what `new` builds, once for each run.
    pub fn add_integrator<I: Integrator + 'static>(
        &mut self,
        name: &str,
        description: &str,
        new: impl Fn() -> I + Send + Sync + 'static,
    ) -> &mut Self {
        add(&mut self.integrators, name, description, Box::new(move || Box::new(new())));
        self
    }

    pub(crate) fn material(&self, name: &str) -> Result<&Entry<NewSolid>, String> {
        find(&self.materials, "material", name)
    }

    pub(crate) fn integrator(&self, name: &str) -> Result<&IntegratorEntry, String> {
        let found = find(&self.integrators, "integrator", name);
        found.or_else(|error| {
            if canonical(name) == "midpoint" { self.integrator("explicit-midpoint") } else { Err(error) }
        })
    }
}

fn canonical(name: &str) -> String {
    name.to_lowercase().replace(['_', ' '], "-")
}

fn add<F: ?Sized>(entries: &mut Vec<Entry<F>>, name: &str, description: &str, new: Box<F>) {
    let name = canonical(name);
    let rank = entries.iter().position(|entry| entry.name == name).unwrap_or(entries.len());
    entries.splice(
        rank..entries.len().min(rank + 1),
        [Entry { name, description: description.to_owned(), rank, new }],
    );
}

fn find<'a, F: ?Sized>(entries: &'a [Entry<F>], kind: &str, name: &str) -> Result<&'a Entry<F>, String> {
    let wanted = canonical(name);
    entries
        .iter()
        .find(|entry| entry.name == wanted)
        .ok_or_else(|| unknown(kind, name, entries.iter().map(|entry| entry.name.as_str())))
}
