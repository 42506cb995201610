//! What `run` and `check` do with an experiment: a single simulation, a study, or the derivative check.

mod abscissa;
mod advise;
mod compare;
mod convergence;
mod derivatives;
mod ensemble;
mod fit;
mod identity;
mod job;
mod linkage;
mod live;
mod modes;
mod options;
mod perform;
mod reference;
mod results;
mod simulate;
mod solvers;
mod spectrum;
mod stability;
mod step_advice;
mod sweep;
mod train;
mod variants;

pub use derivatives::{CheckReport, CheckedDerivative, check};
pub use job::Job;
pub use live::{Dynamics, Kinematics, Live, Subject};
pub use options::Options;
pub use simulate::{DIVERGED_GAIN, SUSPECT_GAIN, View, bake, floor, scenery};

use crate::error::Result;
use crate::output::Summary;
use crate::scene::{StudyKind, StudyTable};
use perform::{Batch, Halt};
use results::Results;

pub fn run(mut job: Job) -> Result<Summary> {
    if job.linkage.is_some() {
        job.spec.study.get_or_insert_with(|| StudyTable::of_kind(StudyKind::Kinematics));
    } else if !matches!(
        job.spec.study.as_ref().map(|study| study.kind),
        None | Some(StudyKind::Static | StudyKind::Compare)
    ) {
        job.ignore(
            &["output"],
            "only a simulation, `static` and `compare` write frames, videos and checkpoints",
        );
    }
    let ended = match job.spec.study.as_ref().map(|study| study.kind) {
        None | Some(StudyKind::Static) => {
            simulate::run(&mut job).map(|(results, _)| results).map_err(Halt::from)
        }
        Some(StudyKind::Modes) => modes::run(&mut job).map_err(Halt::from),
        Some(StudyKind::Stability) => stability::run(&mut job),
        Some(StudyKind::Convergence) => convergence::run(&mut job),
        Some(StudyKind::Advise) => advise::run(&mut job),
        Some(StudyKind::Spectrum) => spectrum::run(&mut job),
        Some(StudyKind::Compare) => compare::run(&mut job),
        Some(StudyKind::Solvers) => solvers::run(&mut job),
        Some(StudyKind::Ensemble) => ensemble::run(&mut job),
        Some(StudyKind::Fit) => fit::run(&mut job).map_err(Halt::from),
        Some(StudyKind::Train) => train::run(&mut job).map_err(Halt::from),
        Some(StudyKind::Sweep) => sweep::run(&mut job),
        Some(StudyKind::Kinematics) => linkage::kinematics(&mut job).map_err(Halt::from),
        Some(StudyKind::Design) => linkage::design(&mut job).map_err(Halt::from),
    };
    match ended {
        Ok(results) => job.finish(results),
        Err(Halt::Partial(results)) => job.finish(*results),
        Err(Halt::Error(error)) => Err(error),
    }
}
