//! Spreading groups of runs over threads.

use crate::error::Result;
use crate::math::parallel::thread_pool;
use rayon::ThreadPool;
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
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().expect(UNPOISONED)).collect()
}

/// Calls `work` with each number below `count`, until it returns false.
fn spread(count: usize, at_once: usize, work: &(dyn Fn(usize) -> bool + Sync)) {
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
    // Where the system has no more threads to give, fewer workers do the same work.
    let pools: Vec<ThreadPool> = match workers {
        0 | 1 => Vec::new(),
        _ => (0..workers).map_while(|_| thread_pool(threads / workers).ok()).collect(),
    };
    if pools.is_empty() { take_turns() } else { run_in_each(&pools, &take_turns) }
}

/// Runs `task` once in each of the `pools`, all at the same time.
fn run_in_each(pools: &[ThreadPool], task: &(dyn Fn() + Sync)) {
    if let [first, others @ ..] = pools {
        first.in_place_scope(|scope| {
            scope.spawn(|_| task());
            run_in_each(others, task);
        });
    }
}
