//! How many threads to use.

use super::memory::{Allowance, Shortage, allowances};
use crate::format::counted;

const MOST_THREADS: usize = 1024;

/// By default, the threads take at most this fraction of a limit on mappings.
const THREADS_FRACTION: f64 = 0.125;

/// The threads that were `asked` for, if they can be had, or else the default. The error is the cause alone.
pub fn thread_count(asked: Option<usize>) -> Result<usize, String> {
    let threads = asked.unwrap_or_else(default_count);
    if !(1..=MOST_THREADS).contains(&threads) {
        return Err(format!("must be from 1 to {MOST_THREADS}"));
    }
    match Shortage::of(0.0, threads) {
        Some(shortage) => Err(format!("a run on {} {shortage}", counted(threads, "thread"))),
        None => Ok(threads),
    }
}

fn count_in(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.trim().parse().ok().filter(|&count| count > 0)
}

/// One for each core. A cluster need not bind a job to its cores, so Slurm is asked too. A job inherits
/// `SLURM_CPUS_PER_TASK` from one that submits it, so the lower of the two variables counts.
fn default_count() -> usize {
    let cores = || {
        let own = std::thread::available_parallelism().map_or(1, usize::from);
        ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"].into_iter().filter_map(count_in).fold(own, usize::min)
    };
    let affordable =
        |limit: Allowance| (THREADS_FRACTION * limit.bytes / limit.charge_of_worker(0.0)) as usize;
    let most = allowances()
        .into_iter()
        .filter(Allowance::is_on_mappings)
        .map(affordable)
        .fold(MOST_THREADS, usize::min);
    count_in("RAYON_NUM_THREADS").unwrap_or_else(cores).min(most).max(1)
}
