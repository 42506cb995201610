//! Parallel loops over coarse tasks.
//!
//! Each use of rayon's iterators compiles a copy of its scheduler. These loops share one, behind a `dyn` closure.

use crate::interrupt::StopFlag;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Runs both closures, on two threads if one is idle.
pub fn join<A: Send, B: Send>(a: impl FnOnce() -> A + Send, b: impl FnOnce() -> B + Send) -> (A, B) {
    let (mut a, mut b) = (Some(a), Some(b));
    let (mut first, mut second) = (None, None);
    join_erased(&mut || first = a.take().map(|a| a()), &mut || second = b.take().map(|b| b()));
    first.zip(second).expect("both have run")
}

fn join_erased(a: &mut (dyn FnMut() + Send), b: &mut (dyn FnMut() + Send)) {
    rayon::join(a, b);
}

/// Calls `task` with each number in `range`.
pub fn for_each_index(range: Range<usize>, task: &(dyn Fn(usize) + Sync)) {
    match range.len() {
        0 => {}
        1 => task(range.start),
        length => {
            let middle = range.start + length / 2;
            join_erased(&mut || for_each_index(range.start..middle, task), &mut || {
                for_each_index(middle..range.end, task)
            });
        }
    }
}

/// Cuts `items` into runs of at least `least`, and calls `task` with where each starts, and the run.
pub fn for_each_run<T: Send>(items: &mut [T], least: usize, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
    fn split<T: Send>(first: usize, items: &mut [T], least: usize, task: &(dyn Fn(usize, &mut [T]) + Sync)) {
        if items.len() < 2 * least {
            return task(first, items);
        }
        let (low, high) = items.split_at_mut(items.len() / 2);
        let middle = first + low.len();
        join_erased(&mut || split(first, low, least, task), &mut || split(middle, high, least, task));
    }
    split(0, items, least.max(1), task);
}

/// What `task` makes of each item, in order. An item should be worth some microseconds.
pub fn map<I: Send, T: Send>(items: impl IntoIterator<Item = I>, task: impl Fn(I) -> T + Sync) -> Vec<T> {
    let mut slots = Vec::new();
    for item in items {
        slots.push(Mutex::new((Some(item), None)));
    }
    for_each_index(0..slots.len(), &|index| {
        let (item, result) = &mut *slots[index].lock().unwrap_or_else(PoisonError::into_inner);
        *result = item.take().map(&task);
    });
    let mut results = Vec::with_capacity(slots.len());
    for slot in slots {
        results.extend(slot.into_inner().unwrap_or_else(PoisonError::into_inner).1);
    }
    results
}

/// What `task` makes of some of the `items`, in order. It takes them in runs of this `length`.
pub fn filter_map<I: Sync, T: Send>(
    items: &[I],
    length: usize,
    task: impl Fn(&I) -> Option<T> + Sync,
) -> Vec<T> {
    if items.len() < 2 * length {
        return items.iter().filter_map(task).collect();
    }
    map(items.chunks(length), |run| run.iter().filter_map(&task).collect::<Vec<T>>())
        .into_iter()
        .flatten()
        .collect()
}

/// Runs `task` on each item.
pub fn for_each<I: Send>(items: impl IntoIterator<Item = I>, task: impl Fn(I) + Sync) {
    map(items, task);
}

/// The stack of each thread, which is large enough for the kernels.
pub const STACK_BYTES: usize = 16 << 20;

/// A pool for a part of this thread's work, which is interrupted with the rest.
pub fn thread_pool(threads: usize) -> Result<ThreadPool, ThreadPoolBuildError> {
    flagged_thread_pool(threads, StopFlag::of_this_thread().unwrap_or_default())
}

/// A pool whose work ends once `flag` is raised.
pub fn flagged_thread_pool(threads: usize, flag: Arc<StopFlag>) -> Result<ThreadPool, ThreadPoolBuildError> {
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .start_handler(move |_| flag.adopt())
        .build()
}
