//! The `[study]` table.

use super::Document;
use super::range::{Numbers, Range};
use super::values::{Count, Fraction, Index, NonNegative, Pair, Poisson, Positive, by_shape};
use crate::error::Result;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is done with the experiment, in place of one run. Each kind takes only its own keys.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table [study]")]
pub struct StudyTable {
    pub kind: StudyKind,
    /// By default, every scheme and every integrator but the constraint methods and deepwarp; for stability and convergence, any `time.integrator`.
    pub integrators: Option<Vec<String>>,
    /// stability, convergence: the steps to try, in seconds.
    pub dt: Option<Numbers>,
    /// stability, advise, sweep.
    pub vary: Option<Varies>,
    /// stability: a trial runs for `time.duration` or this many steps, whichever is longer.
    pub min_steps: Option<Count>,
    /// stability: a trial is unstable once it gains this multiple of the energy supplied to it.
    pub max_gain: Option<Positive>,
    /// advise: the relative error to reach.
    pub error: Option<Fraction>,
    /// advise: an integrator that needs more steps than this is given up.
    pub max_steps: Option<Count>,
    /// spectrum: the values of ω h.
    pub omega_dt: Option<Numbers>,
    /// solvers: `auto`, `cholesky` and `cg` of Newton's method, the global solves of projective, and constraint methods.
    pub solvers: Option<Vec<String>>,
    /// ensemble: how many.
    pub replicas: Option<Count>,
    /// ensemble: each free component of each velocity gains up to this much either way, in m/s.
    pub perturb: Option<NonNegative>,
    /// ensemble: of those gains. design: of the random designs. train: of the loads and the weights. By default 0.
    pub seed: Option<Index>,
    /// modes: how many of the lowest.
    pub count: Option<Count>,
    /// static: the equilibria are at times k / steps. kinematics: in each turn, or on the way to the target. train: in each loading.
    pub steps: Option<Count>,
    /// sweep: whether to run every combination of the values, or else the first of each, the second, and so on.
    pub cross: Option<bool>,
    /// sweep: what each run is. By default, a simulation.
    pub of: Option<Subject>,
    /// sweep.
    pub reduce: Option<Reduce>,
    /// kinematics: of the drive. By default 1.
    pub turns: Option<Count>,
    /// design: the one that is to trace the target.
    pub point: Option<String>,
    /// design: a CSV file with the columns x and y, at even angles over one turn from the drawn one. fit: one with `time` and columns of probes.
    pub target: Option<String>,
    /// design, fit.
    pub method: Option<SearchMethod>,
    /// design: the lengths that stay as drawn. Name a link, or one length of it as "link:from:to".
    pub hold: Option<Vec<String>>,
    /// design: [least, most] for lengths, named in the same way. By default, a quarter and four times the drawn one.
    pub bounds: Option<IndexMap<String, Pair<Positive>>>,
    /// design: random designs have a length without `bounds` within this share of the drawn one. By default 0.05.
    pub spread: Option<Fraction>,
    /// design by random-search: how many designs. By default 1000.
    pub samples: Option<Count>,
    /// design by levenberg-marquardt: the most random designs to start again from. By default 16.
    pub restarts: Option<Index>,
    /// fit: dotted keys, such as solid.beam.young. A list stands for each of its items.
    pub parameters: Option<Vec<String>>,
    /// fit: the most steps of one search. By default 100, and 1000 for l-bfgs.
    pub iterations: Option<Index>,
    /// train: how many random loadings of each solid, at each Poisson's ratio. By default 24.
    pub directions: Option<Count>,
    /// train: a loading ends once a node has turned this far, in degrees. By default 70.
    pub rotation: Option<Positive>,
    /// train: the ratios to give each solid in turn. By default, its own.
    pub poisson: Option<Vec<Poisson>>,
    /// train: the passes over the examples. By default 200.
    pub epochs: Option<Count>,
    /// train: the solids that only test the model.
    pub held_out: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SearchMethod {
    /// Damped Gauss-Newton, on exact sensitivities.
    #[default]
    #[serde(alias = "lm", alias = "gauss-newton")]
    LevenbergMarquardt,
    /// Of a design.
    RandomSearch,
    /// Of a fit, on the adjoint's gradient.
    #[serde(rename = "l-bfgs", alias = "lbfgs")]
    Lbfgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StudyKind {
    /// Which steps are stable, and the largest such step.
    Stability,
    /// Error against step and against time, and the observed orders.
    Convergence,
    /// The cheapest integrator and step for a given error.
    Advise,
    /// Spectral radius, damping, period error and stability regions, on an oscillator.
    Spectrum,
    /// Several integrators' histories, overlaid.
    Compare,
    /// Residual against iteration and time, on one step.
    Solvers,
    /// The lowest natural frequencies.
    Modes,
    /// Equilibria under growing loads.
    Static,
    /// A run for each value of any keys.
    Sweep,
    /// Many replicas with perturbed velocities.
    Ensemble,
    /// The motion of a linkage.
    Kinematics,
    /// The lengths with which a linkage traces a path.
    Design,
    /// The parameters with which a run matches a measured path.
    Fit,
    /// A model for deepwarp.
    Train,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    Simulation,
    Static,
    Modes,
}

/// Repeats the study for each value of one key.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table { key, values }")]
pub struct Vary {
    /// A dotted key, such as solid.beam.young.
    pub key: String,
    pub values: Range,
}

by_shape!(Varies, "a table { key, values }, or a list of them", { One(Vary) if table, Several(Vec<Vary>) if list });

/// Columns of the history, each reduced to one number.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "a table { max, min, mean, after }")]
pub struct Reduce {
    pub max: Vec<String>,
    pub min: Vec<String>,
    pub mean: Vec<String>,
    /// Rows before this time are left out.
    pub after: NonNegative,
}

impl StudyTable {
    /// With none of its keys.
    pub fn of_kind(kind: StudyKind) -> Self {
        let kind = toml::Value::try_from(kind).expect("a kind is a string");
        toml::Table::from_iter([("kind".to_owned(), kind)]).try_into().expect("no other key is required")
    }

    /// Each varied key, with the dotted key of its own table.
    pub fn varied(&self) -> Vec<(String, &Vary)> {
        match &self.vary {
            None => Vec::new(),
            Some(Varies::One(vary)) => vec![("study.vary".to_owned(), vary)],
            Some(Varies::Several(list)) => {
                list.iter().enumerate().map(|(index, vary)| (format!("study.vary.{index}"), vary)).collect()
            }
        }
    }

    /// What one of its runs is.
    pub fn subject(&self) -> Subject {
        match self.kind {
            StudyKind::Static => Subject::Static,
            StudyKind::Modes => Subject::Modes,
            _ => self.of.unwrap_or(Subject::Simulation),
        }
    }

    /// The keys that it must have, and the others that it may.
    fn keys(&self) -> (&[&str], &[&str]) {
        match (self.kind, self.subject()) {
            (StudyKind::Stability, _) => (&["dt"], &["integrators", "vary", "min_steps", "max_gain"]),
            (StudyKind::Convergence, _) => (&["dt"], &["integrators"]),
            (StudyKind::Advise, _) => (&["error"], &["integrators", "vary", "max_steps"]),
            (StudyKind::Spectrum, _) => (&["omega_dt"], &["integrators"]),
            (StudyKind::Compare, _) => (&[], &["integrators"]),
            (StudyKind::Solvers, _) => (&[], &["solvers"]),
            (StudyKind::Ensemble, _) => (&["replicas", "perturb"], &["seed"]),
            (StudyKind::Kinematics, _) => (&[], &["steps", "turns"]),
            (StudyKind::Design, _) if self.method == Some(SearchMethod::RandomSearch) => {
                (&["point", "target"], &["method", "hold", "bounds", "spread", "seed", "samples"])
            }
            (StudyKind::Design, _) => {
                (&["point", "target"], &["method", "hold", "bounds", "spread", "seed", "restarts"])
            }
            (StudyKind::Fit, _) => (&["parameters", "target"], &["method", "iterations"]),
            (StudyKind::Train, _) => {
                (&[], &["directions", "steps", "rotation", "poisson", "epochs", "seed", "held_out"])
            }
            (StudyKind::Modes, _) => (&[], &["count"]),
            (StudyKind::Static, _) => (&[], &["steps"]),
            (StudyKind::Sweep, Subject::Simulation) => (&["vary"], &["cross", "of", "reduce"]),
            (StudyKind::Sweep, Subject::Static) => (&["vary"], &["cross", "of", "reduce", "steps"]),
            (StudyKind::Sweep, Subject::Modes) => (&["vary"], &["cross", "of", "count"]),
        }
    }

    pub fn validate(&self, document: &Document) -> Result<()> {
        let (required, optional) = self.keys();
        let kind = format!("{:?}", self.kind).to_lowercase();
        let given = || {
            document.get("study").and_then(toml::Value::as_table).into_iter().flat_map(|table| table.keys())
        };
        if let Some(stray) =
            given().find(|key| *key != "kind" && !required.iter().chain(optional).any(|known| known == key))
        {
            let known = [required, optional].concat().join(", ");
            return Err(document.error(
                &format!("study.{stray}"),
                format!("this {kind} study has no use for it; its keys are {known}"),
            ));
        }
        if let Some(missing) = required.iter().find(|key| !given().any(|given| given == *key)) {
            return Err(
                document.error("study", format!("missing key `{missing}`, which the {kind} study needs"))
            );
        }
        match (self.kind, self.method) {
            (StudyKind::Fit, Some(SearchMethod::RandomSearch)) => {
                return Err(document.error("study.method", "a fit's methods are gauss-newton and l-bfgs"));
            }
            (StudyKind::Design, Some(SearchMethod::Lbfgs)) => {
                return Err(document
                    .error("study.method", "a design's methods are levenberg-marquardt and random-search"));
            }
            _ => {}
        }
        match self.varied().len() {
            0 if self.vary.is_some() => Err(document.error("study.vary", "the list is empty")),
            2.. if self.kind != StudyKind::Sweep => {
                Err(document.error("study.vary", "only a sweep varies more than one key"))
            }
            _ => Ok(()),
        }
    }
}
