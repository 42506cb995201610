//! The memory that the runs of a fit keep.

use crate::analysis::fit::FitProblem;
use crate::error::Result;
use crate::format::short;
use crate::integrate::Schedule;
use crate::study::Job;

/// For the runs that are kept at one time, and for the Jacobian of their residuals.
const MOST_GIB: f64 = 4.0;

/// Fails unless so many `runs` on `schedule` can be kept.
pub fn require_room(job: &Job, problem: &FitProblem, runs: f64, schedule: Schedule) -> Result<()> {
    let jacobians = 16 * problem.target.values.len() * problem.parameters.len();
    let bytes = runs * problem.bytes_of_run(schedule) + jacobians as f64;
    let gib = bytes / f64::from(1 << 30);
    if gib > MOST_GIB {
        let cause = format!(
            "a fit keeps every step, which here takes {} GiB, and the limit is {MOST_GIB}; take longer steps, or a shorter target",
            short(gib)
        );
        return Err(job.document.error("time.dt", cause));
    }
    job.require_memory("time.dt", "every step of its runs", bytes)
}
