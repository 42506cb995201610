//! Spreading groups of runs over threads.

use crate::error::{Error, Result};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Does `work` on each of `groups`, up to `at_once` at a time, and stops at the first error.
///
/// Each worker has a pool of its own. In a shared pool, a thread that waited inside one run would take up
/// another, and could then wait on a lock that it holds itself.
pub fn work_through<T: Send>(
    groups: &[usize],
    at_once: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let threads = rayon::current_num_threads();
    let workers = at_once.min(threads).min(groups.len());
    if workers <= 1 {
        return groups.iter().map(|&group| work(group)).collect();
    }
    let pool = || rayon::ThreadPoolBuilder::new().num_threads(threads / workers).stack_size(16 << 20).build();
    let pools = (0..workers)
        .map(|_| pool())
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| Error::new("--threads", error))?;
    let (next, done) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_turns = || {
        while let Some(&group) = groups.get(next.fetch_add(1, Ordering::Relaxed)) {
            let result = work(group);
            if result.is_err() {
                next.store(groups.len(), Ordering::Relaxed);
            }
            done.lock().expect("nothing panics while it is locked").push((group, result));
        }
    };
    std::thread::scope(|scope| {
        for pool in &pools {
            scope.spawn(|| pool.install(take_turns));
        }
    });
    let mut done = done.into_inner().expect("nothing panics while it is locked");
    done.sort_by_key(|(group, _)| *group);
    done.into_iter().map(|(_, result)| result).collect()
}
