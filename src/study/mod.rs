//! What `run` and `check` do with an experiment: a single simulation, a study, or the derivative check.
//!
//! A study is one file or folder with a struct of keys that implements [`Study`], and one line in [`KINDS`].

mod abscissa;
mod advise;
mod compare;
mod convergence;
mod derivatives;
mod destination;
mod elements;
mod ensemble;
mod families;
mod fit;
mod identity;
mod job;
mod kind;
mod linkage;
mod live;
mod memory;
mod mesh_advice;
mod modes;
mod options;
mod origin;
mod perform;
mod reference;
mod results;
mod review;
mod search_method;
mod selection;
mod simulate;
mod solvers;
mod spectrum;
mod stability;
mod step_advice;
mod sweep;
mod table;
mod train;
mod usage;
mod variants;
mod warnings;

pub use compare::CompareKeys;
pub use derivatives::{CheckReport, CheckedDerivative, check};
pub use fit::problem as fit_problem;
pub use job::Job;
pub use kind::Study;
pub use live::{Dynamics, Live, LiveLinkage, Subject};
pub use options::Options;
pub use simulate::{TimeStepping, View, bake, explain_stop, floor, scenery};
pub use table::{read, read_spec, schema};

use crate::config::Spec;
use crate::error::Result;
use crate::report::Summary;
use destination::Destination;
use kind::Kind;
use perform::{Batch, Halt};
use results::Results;
use usage::Work;

/// Every study, in the order in which messages and the schema list them.
const KINDS: &[Kind] = &[
    stability::KIND,
    convergence::KIND,
    advise::KIND,
    spectrum::KIND,
    compare::KIND,
    solvers::KIND,
    modes::KIND,
    simulate::STATIC,
    sweep::KIND,
    ensemble::KIND,
    linkage::KINEMATICS,
    linkage::DESIGN,
    fit::KIND,
    train::KIND,
];

/// The `study.kind` that the command `train` runs.
pub const TRAINING_KIND: &str = train::KIND.name;

/// The solver tolerance of the studies that must see past the solver's own error.
const TIGHT_TOLERANCE: f64 = 1e-10;

pub fn run(mut job: Job) -> Result<Summary> {
    if job.linkage.is_some() && job.study.is_none() {
        let (table, study) = table::without_keys(&linkage::KINEMATICS);
        job.spec.study = Some(table);
        job.study = Some(study);
    }
    let ended = match job.study.clone() {
        Some(study) => study.run(&mut job),
        None => simulate::run(&mut job).map(|(results, _)| results).map_err(Halt::from),
    };
    match ended {
        Ok(results) => results.finish(job),
        Err(Halt::Partial(results)) => results.finish(job),
        Err(Halt::Error(error)) => Err(error),
    }
}

/// The name of every CSV file that some study writes, with repeats.
fn all_tables() -> impl Iterator<Item = &'static str> {
    KINDS.iter().flat_map(|kind| kind.tables).copied()
}

/// The names under `study.integrators`.
pub fn listed_integrators(spec: &Spec) -> Vec<String> {
    let listed = spec.study.as_ref().and_then(|table| table.0.get("integrators")?.as_array());
    listed.into_iter().flatten().filter_map(|name| name.as_str().map(str::to_owned)).collect()
}
