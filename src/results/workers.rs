//! Spreading groups of runs over threads.

use crate::error::{Error, Result};
use crate::math::parallel::thread_pool;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

const UNPOISONED: &str = "nothing panics while it is locked";

/// Does `work` on each of `groups`, up to `at_once` at a time, and stops at the first error.
///
/// Each worker has a pool of its own. In a shared pool, a thread that waited inside one run would take up
/// another, and could then wait on a lock that it holds itself.
pub fn work_through<T: Send>(
    groups: &[usize],
    at_once: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let slots: Vec<Mutex<Option<Result<T>>>> = groups.iter().map(|_| Mutex::new(None)).collect();
    spread(groups.len(), at_once, &|index| {
        let result = work(groups[index]);
        slots[index].lock().expect(UNPOISONED).insert(result).is_ok()
    })?;
    slots.into_iter().filter_map(|slot| slot.into_inner().expect(UNPOISONED)).collect()
}

/// Calls `work` with each number below `count`, until it returns false.
fn spread(count: usize, at_once: usize, work: &(dyn Fn(usize) -> bool + Sync)) -> Result<()> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            if index >= count {
                break;
            }
            if !work(index) {
                next.store(count, Ordering::Relaxed);
            }
        }
    };
    let threads = rayon::current_num_threads();
    let workers = at_once.min(threads).min(count);
    if workers <= 1 {
        take_turns();
        return Ok(());
    }
    let pools = (0..workers)
        .map(|_| thread_pool(threads / workers))
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| Error::new("--threads", error))?;
    std::thread::scope(|scope| {
        for pool in &pools {
            scope.spawn(|| pool.install(take_turns));
        }
    });
    Ok(())
}
