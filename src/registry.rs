//! The names that an experiment can give to materials and integrators.

use crate::error::unknown;
use crate::format::counted;
use crate::integrate::{
    AlphaParameters, Bdf2, Constrained, DeepWarp, Family, GeneralizedAlpha, Global, ImplicitEuler,
    Integrator, NewIntegrator, Preset, Rules, RungeKutta, SymplecticEuler, Tableau, Verlet,
};
use crate::material::{Material, Moduli};
use crate::solid::{Builtin, Made, Recipe};
use crate::warp::Correction;
use std::sync::Arc;

type NewSolid = dyn Fn(Recipe) -> Made + Send + Sync;

const MATERIALS: [(&str, &str, Builtin); 7] = [
    ("linear", "Hooke's law of the small strain; wrong under rotation", Builtin::Linear),
    ("stvk", "St. Venant-Kirchhoff: Hooke's law of Green's strain", Builtin::StVenantKirchhoff),
    ("corotated", "Hooke's law in each element's rotated frame", Builtin::Corotated),
    ("neo-hookean", "rubber-like; its energy is infinite for a flat element", Builtin::NeoHookean),
    ("stable-neo-hookean", "neo-Hookean with a finite energy under inversion", Builtin::StableNeoHookean),
    ("arap", "as rigid as possible: corotated without a volume term", Builtin::Arap),
    ("warped", "linear stiffness, rotated element by element; its Jacobian is approximate", Builtin::Warped),
];

const LEADERS: [(&str, &str, Preset); 7] = [
    ("ftl", "strands; follow-the-leader, which keeps every length and gains energy", Preset::Plain),
    ("dftl", "strands; ftl with corrected velocities, which are false at rest (s_damping)", Preset::Dynamic),
    ("dftl-fade", "strands; dftl whose correction fades over the run", Preset::Fade),
    ("dftl-memory", "strands; ftl that corrects the next prediction, and damps (s_position)", Preset::Memory),
    (
        "dftl-switch",
        "strands; dftl while the energy stays in a band, and else ftl (energy_band)",
        Preset::Switch,
    ),
    ("dftl-combined", "strands; from dftl to dftl-memory over the run", Preset::Combined),
    ("dftl-carry", "strands; the positions of dftl, with true velocities", Preset::Carry),
];

pub(crate) struct Entry<F: ?Sized> {
    pub name: String,
    pub description: String,
    /// Its place in the registry, which picks its colour in plots.
    pub rank: usize,
    pub new: Arc<F>,
}

pub(crate) type IntegratorEntry = Entry<NewIntegrator<'static>>;

impl IntegratorEntry {
    pub fn renamed(&self, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            description: self.description.clone(),
            rank: self.rank,
            new: self.new.clone(),
        }
    }

    pub fn is_implicit(&self) -> bool {
        (self.new)().is_implicit()
    }

    /// Its name, with the fixed effort that makes a constraint method what it is.
    pub fn label(&self) -> String {
        let Some(rules) = self.rules() else { return self.name.clone() };
        let substeps = (rules.substeps > 1).then(|| counted(rules.substeps, "substep"));
        let iterations =
            (!matches!(rules.family, Family::Leader(_))).then(|| counted(rules.iterations, "iteration"));
        match substeps.into_iter().chain(iterations).collect::<Vec<_>>().join(" of ") {
            effort if effort.is_empty() => self.name.clone(),
            effort => format!("{} ({effort})", self.name),
        }
    }

    /// That of deepwarp.
    pub fn correction(&self) -> Option<Correction> {
        (self.new)().correction()
    }

    /// Those of a constraint method.
    pub fn rules(&self) -> Option<Rules> {
        (self.new)().rules()
    }
}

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
        for (name, description, builtin) in MATERIALS {
            add(
                &mut registry.materials,
                name,
                description,
                Arc::new(move |recipe: Recipe| recipe.of_builtin(builtin)),
            );
        }
        registry
            .add_integrator(
                "forward-euler",
                "explicit, order 1; gains energy at every step",
                stepper(Tableau::forward_euler()),
            )
            .add_integrator(
                "symplectic-euler",
                "explicit, order 1; stable up to ω h = 2",
                SymplecticEuler::default,
            )
            .add_integrator(
                "explicit-midpoint",
                "explicit, order 2; gains energy slowly (also `midpoint`)",
                stepper(Tableau::explicit_midpoint()),
            )
            .add_integrator("verlet", "explicit, order 2; stable up to ω h = 2", Verlet::default)
            .add_integrator("rk4", "explicit, order 4; stable up to ω h = 2√2", stepper(Tableau::classical()))
            .add_integrator(
                "linearized-euler",
                "implicit, order 1; one Newton step of backward Euler",
                || ImplicitEuler::Linearized,
            )
            .add_integrator("backward-euler", "implicit, order 1; stable at any step, and damps", || {
                ImplicitEuler::Converged
            })
            .add_integrator(
                "bdf2",
                "implicit, order 2; two-step; damps what the step does not resolve",
                || Bdf2,
            )
            .add_integrator(
                "implicit-midpoint",
                "implicit, order 2; does not damp, and can blow up on nonlinear motion",
                stepper(Tableau::implicit_midpoint()),
            )
            .add_integrator("newmark", "implicit, order 2; does not damp (beta, gamma)", || {
                GeneralizedAlpha::new(AlphaParameters::new(0.0, 0.0))
            })
            .add_integrator(
                "generalized-alpha",
                "implicit, order 2; damps as much as asked (rho_infinity)",
                || GeneralizedAlpha::new(AlphaParameters::with_radius(AlphaParameters::DEFAULT_RHO_INFINITY)),
            )
            .add_integrator(
                "tr-bdf2",
                "implicit, order 2; L-stable, with two solves a step",
                stepper(Tableau::tr_bdf2(None)),
            )
            .add_integrator(
                "sdirk3",
                "implicit, order 3; L-stable, with three solves a step",
                stepper(Tableau::sdirk3()),
            )
            .add_integrator(
                "dopri5",
                "explicit, order 5; estimates its own error for adaptive steps",
                stepper(Tableau::dormand_prince()),
            );
        let sweeping = [
            (
                "projective",
                "constraint; springs and arap on one factor (iterations, substeps, solver)",
                Family::Projective(Global::default()),
            ),
            (
                "pbd",
                "constraint; as stiff as its sweeps make it (iterations, substeps, stiffness)",
                Family::Pbd { stiffness: 1.0 },
            ),
            ("xpbd", "constraint; pbd with the body's own stiffness (iterations, substeps)", Family::Xpbd),
        ];
        let sweeping = sweeping.map(|(name, description, family)| (name, description, Rules::new(family)));
        let leaders = LEADERS.map(|(name, description, preset)| (name, description, Rules::leader(preset)));
        for (name, description, rules) in sweeping.into_iter().chain(leaders) {
            registry.add_integrator(name, description, move || Constrained::new(rules));
        }
        registry.add_integrator(
            "deepwarp",
            "learned; one linear solve a step, corrected by a small network (model, network)",
            || DeepWarp::new(Correction::Embedded),
        );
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
            Arc::new(move |recipe: Recipe| {
                let material = new(recipe.moduli);
                recipe.of_material(material)
            }),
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
        add(&mut self.integrators, name, description, Arc::new(move || Box::new(new())));
        self
    }

    pub(crate) fn material(&self, name: &str) -> Result<&Entry<NewSolid>, String> {
        let found = self.materials.iter().find(|entry| entry.name == canonical(name));
        found.ok_or_else(|| unknown("material", name, self.materials.iter().map(|entry| entry.name.as_str())))
    }

    /// Looks among an experiment's own `schemes` first. An alias keeps its name, for the rows of tables.
    pub(crate) fn integrator(
        &self,
        name: &str,
        schemes: &[IntegratorEntry],
    ) -> Result<IntegratorEntry, String> {
        let entries = || schemes.iter().chain(&self.integrators);
        let named = |name: &str| entries().find(|entry| canonical(&entry.name) == canonical(name));
        let alias = || {
            named("explicit-midpoint")
                .filter(|_| canonical(name) == "midpoint")
                .map(|entry| entry.renamed("midpoint"))
        };
        let found = named(name).map(|entry| entry.renamed(&entry.name)).or_else(alias);
        found.ok_or_else(|| unknown("integrator", name, entries().map(|entry| entry.name.as_str())))
    }
}

pub(crate) fn stepper(tableau: Tableau) -> impl Fn() -> RungeKutta {
    move || RungeKutta::new(tableau.clone())
}

pub(crate) fn canonical(name: &str) -> String {
    name.to_lowercase().replace(['_', ' '], "-")
}

fn add<F: ?Sized>(entries: &mut Vec<Entry<F>>, name: &str, description: &str, new: Arc<F>) {
    let name = canonical(name);
    let rank = entries.iter().position(|entry| entry.name == name).unwrap_or(entries.len());
    entries.splice(
        rank..entries.len().min(rank + 1),
        [Entry { name, description: description.to_owned(), rank, new }],
    );
}
