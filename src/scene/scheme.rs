//! The `[scheme.NAME]` table.

use super::Builder;
use super::values::{Finite, NonNegative, Positive, Share};
use crate::error::Result;
use crate::integrate::{AlphaParameters, GeneralizedAlpha, Integrator, NewIntegrator, Tableau};
use crate::registry::{IntegratorEntry, canonical, stepper};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The parameters that each integrator takes.
const PARAMETERS: [(&str, &[&str]); 3] = [
    ("newmark", &["beta", "gamma"]),
    ("generalized-alpha", &["rho_infinity", "alpha_m", "alpha_f", "beta", "gamma"]),
    ("tr-bdf2", &["gamma"]),
];
const TABLEAU: [&str; 4] = ["a", "b", "c", "embedded"];

/// An integrator with parameters, or a Butcher tableau. Its name works wherever a built-in one does.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table such as [scheme.mine]")]
pub struct SchemeTable {
    /// See `stiffstep list`. By default, the integrator that has the table's name.
    base: Option<String>,
    /// Of newmark and generalized-alpha.
    beta: Option<NonNegative>,
    /// Of newmark, generalized-alpha and tr-bdf2.
    gamma: Option<Positive>,
    /// Of generalized-alpha: the spectral radius at infinite frequency. Or give `alpha_m` and `alpha_f`.
    rho_infinity: Option<Share>,
    alpha_m: Option<Finite>,
    alpha_f: Option<Finite>,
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
