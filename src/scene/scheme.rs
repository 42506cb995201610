//! The `[scheme.NAME]` table.

use super::Builder;
use super::selection::{Bounds, Fault};
use super::values::{Count, Finite, NonNegative, Positive, Share};
use crate::error::{Error, Result};
use crate::integrate::{
    AlphaParameters, Constrained, DeepWarp, Family, GeneralizedAlpha, Global, GlobalSolver, Integrator,
    Leader, NewIntegrator, Rules, Tableau,
};
use crate::registry::{IntegratorEntry, canonical, stepper};
use crate::warp::{Correction, Learned};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The parameters that each integrator takes.
const PARAMETERS: [(&str, &[&str]); 14] = [
    ("newmark", &["beta", "gamma"]),
    ("generalized-alpha", &["rho_infinity", "alpha_m", "alpha_f", "beta", "gamma"]),
    ("tr-bdf2", &["gamma"]),
    ("projective", &["iterations", "substeps", "solver", "sweeps", "bounds"]),
    ("pbd", &["iterations", "substeps", "stiffness"]),
    ("xpbd", &["iterations", "substeps"]),
    ("ftl", &["substeps"]),
    ("dftl", &["substeps", "s_damping"]),
    ("dftl-fade", &["substeps", "s_damping"]),
    ("dftl-memory", &["substeps", "s_position"]),
    ("dftl-switch", &["substeps", "s_damping", "energy_band"]),
    ("dftl-combined", &["substeps", "s_damping", "s_position"]),
    ("dftl-carry", &["substeps", "s_damping"]),
    ("deepwarp", &["model", "network"]),
];
const TABLEAU: [&str; 4] = ["a", "b", "c", "embedded"];

/// An integrator with parameters, or a Butcher tableau. Its name works wherever a built-in one does.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [scheme.mine]")]
pub struct SchemeTable {
    /// See `stiffstep list`. By default, the integrator that has the table's name.
    pub base: Option<String>,
    /// Of newmark and generalized-alpha.
    beta: Option<NonNegative>,
    /// Of newmark, generalized-alpha and tr-bdf2.
    gamma: Option<Positive>,
    /// Of generalized-alpha: the spectral radius at infinite frequency. Or give `alpha_m` and `alpha_f`.
    rho_infinity: Option<Share>,
    alpha_m: Option<Finite>,
    alpha_f: Option<Finite>,
    /// Of projective, pbd and xpbd, in each substep. By default 10.
    iterations: Option<Count>,
    /// Of every constraint method, in each step. By default 1.
    substeps: Option<Count>,
    /// Of projective: its global solve. By default `cholesky`.
    solver: Option<GlobalSolver>,
    /// Of an iterative global solve. By default 1, and for `cg` enough to cut its residual a thousandfold.
    sweeps: Option<Count>,
    /// Of `projected-gauss-seidel`: the box that every free node is kept in.
    bounds: Option<Bounds>,
    /// Of pbd: the share of its stretch that a bond loses in each sweep. By default 1.
    stiffness: Option<Share>,
    /// Of the dftl presets: scales the correction of the velocities. By default 1.
    s_damping: Option<Share>,
    /// Of dftl-memory and dftl-combined: scales the correction of the prediction. By default 1.
    s_position: Option<Share>,
    /// Of dftl-switch, in J for each strand. By default 30.
    energy_band: Option<NonNegative>,
    /// Of deepwarp: a file that `stiffstep train` wrote. By default, the embedded one for the material.
    model: Option<String>,
    /// Of deepwarp: with false, it only warps. By default true.
    network: Option<bool>,
    /// The rows of a lower triangular tableau. A fraction may be written "1/3".
    a: Option<Vec<Vec<Finite>>>,
    /// Its weights.
    b: Option<Vec<Finite>>,
    /// The sums of its rows, which are only checked.
    c: Option<Vec<Finite>>,
    /// The weights of an embedded method, for adaptive steps.
    embedded: Option<Vec<Finite>>,
}

fn shared<I: Integrator + 'static>(
    new: impl Fn() -> I + Send + Sync + 'static,
) -> Arc<NewIntegrator<'static>> {
    Arc::new(move || Box::new(new()))
}

impl SchemeTable {
    /// `earlier` holds the schemes before it in the file.
    pub fn build(
        &self,
        name: &str,
        earlier: &[IntegratorEntry],
        builder: &mut Builder,
    ) -> Result<IntegratorEntry> {
        let key = format!("scheme.{name}");
        if !name.starts_with(char::is_alphanumeric)
            || !name.chars().all(|c| c.is_alphanumeric() || "-_+ ".contains(c))
            || name.len() > 100
        {
            return Err(builder.error(&key, "", "a scheme's name is also a folder's: up to 100 letters, digits, `-`, `_`, `+` and spaces, starting with a letter or a digit"));
        }
        if let Some(twin) = earlier.iter().find(|other| canonical(&other.name) == canonical(name)) {
            return Err(builder.error(
                &key,
                "",
                format!("integrators' names match in any letter case, so this is `{}` again", twin.name),
            ));
        }
        let namesake = builder.registry.integrator(name, &[]).ok();
        let base = match &self.base {
            Some(base) => Some(
                builder.registry.integrator(base, &[]).map_err(|cause| builder.error(&key, "base", cause))?,
            ),
            None if self.a.is_none() && self.b.is_none() => builder.registry.integrator(name, &[]).ok(),
            None => None,
        };
        let is_tuned =
            namesake.as_ref().zip(base.as_ref()).is_some_and(|(namesake, base)| namesake.rank == base.rank);
        if namesake.is_some() && !is_tuned {
            builder.warn(&key, "it takes the place of the built-in integrator of that name");
        }
        let new = match &base {
            Some(base) => self.with_parameters(base, &key, builder)?,
            None => self.tableau(&key, builder)?,
        };
        let rank =
            namesake.map_or(builder.registry.integrators.len() + earlier.len(), |namesake| namesake.rank);
        Ok(IntegratorEntry { name: name.to_owned(), description: String::new(), rank, new })
    }

    /// A key that is given, other than `base` and those `allowed`.
    fn stray_key(key: &str, allowed: &[&str], builder: &Builder) -> Option<String> {
        builder
            .document
            .get(key)?
            .as_table()?
            .keys()
            .find(|given| *given != "base" && !allowed.contains(&given.as_str()))
            .cloned()
    }

    fn tableau(&self, key: &str, builder: &mut Builder) -> Result<Arc<NewIntegrator<'static>>> {
        let (Some(a), Some(b)) = (&self.a, &self.b) else {
            return Err(builder.error(
                key,
                "",
                "give `base` with its parameters, or a tableau with both `a` and `b`",
            ));
        };
        if let Some(stray) = Self::stray_key(key, &TABLEAU, builder) {
            return Err(builder.error(key, &stray, "a tableau has no such parameter"));
        }
        let numbers = |entries: &Vec<Finite>| entries.iter().map(|entry| entry.0).collect::<Vec<f64>>();
        let [c, embedded] = [&self.c, &self.embedded].map(|entries| entries.as_ref().map(numbers));
        let tableau =
            Tableau::new(a.iter().map(numbers).collect(), numbers(b), c.as_deref(), embedded.as_deref());
        let tableau = tableau.map_err(|(field, cause)| builder.error(key, &field, cause))?;
        if let Some(order) = tableau.rough_order() {
            builder.warn(key, format!("it meets the conditions of order {order} only roughly, which limits its accuracy at small steps; give more digits, or formulas"));
        }
        Ok(shared(stepper(tableau)))
    }

    fn rules(&self, defaults: Rules) -> Result<Rules, Fault> {
        let share = |given: Option<Share>, default: f64| given.map_or(default, |given| given.0);
        let family = match defaults.family {
            Family::Projective(_) => Family::Projective(self.global()?),
            Family::Pbd { stiffness } => Family::Pbd { stiffness: share(self.stiffness, stiffness) },
            Family::Xpbd => Family::Xpbd,
            Family::Leader(own) => Family::Leader(Leader {
                s_damping: share(self.s_damping, own.s_damping),
                s_position: share(self.s_position, own.s_position),
                energy_band: self.energy_band.map_or(own.energy_band, |given| given.0),
                ..own
            }),
        };
        let count = |given: Option<Count>, default: u64| given.map_or(default, |given| given.0);
        Ok(Rules {
            family,
            iterations: count(self.iterations, defaults.iterations),
            substeps: count(self.substeps, defaults.substeps),
        })
    }

    fn global(&self) -> Result<Global, Fault> {
        let (solver, bounds) = (self.solver.unwrap_or_default(), self.bounds.as_ref().map(Bounds::corners));
        let (field, cause) = match bounds {
            _ if solver.is_direct() && self.sweeps.is_some() => {
                ("sweeps", "a factor solves at once; choose an iterative `solver`")
            }
            Some(_) if solver != GlobalSolver::ProjectedGaussSeidel => {
                ("bounds", "only solver = \"projected-gauss-seidel\" has bounds")
            }
            Some([low, high])
                if low.inf(&high) != low || low.max() == f64::INFINITY || high.min() == f64::NEG_INFINITY =>
            {
                ("bounds", "`min` exceeds `max`, so there is no room")
            }
            _ => return Ok(Global { solver, sweeps: self.sweeps.map(|given| given.0), bounds }),
        };
        Err((field, cause.to_owned()))
    }

    fn correction(&self, key: &str, builder: &Builder) -> Result<Correction> {
        match (&self.model, self.network) {
            (Some(_), Some(false)) => {
                Err(builder.error(key, "model", "with network = false there is no use for one"))
            }
            (None, Some(false)) => Ok(Correction::Warping),
            (None, _) => Ok(Correction::Embedded),
            (Some(name), _) => {
                let text =
                    builder.files.read_text(name).map_err(|cause| builder.error(key, "model", cause))?;
                let learned =
                    Learned::read(&text).map_err(|cause| Error::in_file(&builder.files.path(name), cause))?;
                Ok(Correction::Network(Arc::new(learned)))
            }
        }
    }

    fn with_parameters(
        &self,
        base: &IntegratorEntry,
        key: &str,
        builder: &Builder,
    ) -> Result<Arc<NewIntegrator<'static>>> {
        let fail = |field: &str, cause: &str| Err(builder.error(key, field, cause));
        let allowed =
            PARAMETERS.iter().find(|(name, _)| *name == base.name).map_or(&[][..], |(_, keys)| keys);
        match Self::stray_key(key, allowed, builder) {
            Some(stray) if TABLEAU.contains(&stray.as_str()) => {
                return fail(&stray, "give `base` or a tableau, not both");
            }
            Some(stray) if allowed.is_empty() => {
                return fail(&stray, &format!("{} has no parameters", base.name));
            }
            Some(stray) => {
                return fail(&stray, &format!("the parameters of {} are {}", base.name, allowed.join(", ")));
            }
            None => {}
        }
        if base.correction().is_some() {
            let correction = self.correction(key, builder)?;
            return Ok(shared(move || DeepWarp::new(correction.clone())));
        }
        if let Some(rules) = base.rules() {
            let rules = self.rules(rules).map_err(builder.fault(key))?;
            return Ok(shared(move || Constrained::new(rules)));
        }
        let (beta, gamma) = (self.beta.map(|beta| beta.0), self.gamma.map(|gamma| gamma.0));
        let [alpha_m, alpha_f] = [self.alpha_m, self.alpha_f].map(|alpha| alpha.map(|alpha| alpha.0));
        let defaults = match (base.name.as_str(), self.rho_infinity) {
            (_, Some(_)) if beta.or(gamma).or(alpha_m).or(alpha_f).is_some() => {
                return fail("rho_infinity", "it sets alpha_m, alpha_f, beta and gamma; give it, or them");
            }
            (_, Some(rho)) => AlphaParameters::with_radius(rho.0),
            _ if beta.or(gamma).or(alpha_m).or(alpha_f).is_none() => return Ok(base.new.clone()),
            ("tr-bdf2", _) if gamma >= Some(1.0) => return fail("gamma", "must be above 0 and below 1"),
            ("tr-bdf2", _) => return Ok(shared(stepper(Tableau::tr_bdf2(gamma)))),
            _ if alpha_m >= Some(1.0) => return fail("alpha_m", "must be below 1"),
            _ if alpha_f >= Some(1.0) => return fail("alpha_f", "must be below 1"),
            _ => AlphaParameters::new(alpha_m.unwrap_or(0.0), alpha_f.unwrap_or(0.0)),
        };
        let parameters = AlphaParameters {
            beta: beta.unwrap_or(defaults.beta),
            gamma: gamma.unwrap_or(defaults.gamma),
            ..defaults
        };
        if parameters.gamma <= 0.0 {
            return fail("alpha_m", "gamma = 1/2 − alpha_m + alpha_f must be positive");
        }
        Ok(shared(move || GeneralizedAlpha::new(parameters)))
    }
}
