//! Parallel accumulation into nodes, without locks, copies or any dependence on the thread count.
//!
//! With nodes in banded order and items sorted by their first node, the items are cut into slabs so
//! thick that each shares nodes only with the two next to it. All even slabs run at once, then all
//! odd ones, each holding its own run of nodes.

use crate::math::parallel;
use std::ops::Range;

/// Work on one slab: its items, the index at which its storage starts, and that storage.
type SlabWork<'a> = dyn Fn(Range<usize>, usize, &mut [f64]) -> f64 + Sync + 'a;

/// The same, with what it may change of those items.
type SlabUpdate<'a, T> = dyn Fn(Range<usize>, &mut [T], usize, &mut [f64]) -> f64 + Sync + 'a;

struct Slab {
    items: Range<usize>,
    first_node: usize,
}

pub struct Slabs {
    phases: [Vec<Slab>; 2],
}

impl Slabs {
    /// The run of nodes that each of `items` touches, as [`Self::new`] takes them. Cracks leave the items a little out
    /// of order, so a run is widened to start no later than those after it.
    pub fn spans<'a>(items: impl Iterator<Item = &'a [u32]>) -> Vec<Range<usize>> {
        let span = |nodes: &[u32]| {
            let nodes = nodes.iter().map(|&node| node as usize);
            nodes.clone().fold(usize::MAX, usize::min)..nodes.fold(0, usize::max) + 1
        };
        let mut spans: Vec<Range<usize>> = items.map(span).collect();
        for later in (1..spans.len()).rev() {
            spans[later - 1].start = spans[later - 1].start.min(spans[later].start);
        }
        spans
    }

    /// `spans` holds the run of nodes that each item touches, sorted by its start. Every slab but the
    /// last gets at least `least_items`.
    pub fn new(spans: &[Range<usize>], least_items: usize) -> Self {
        let mut phases = [Vec::new(), Vec::new()];
        let (mut start, mut phase, mut previous_end) = (0, 0, 0);
        while start < spans.len() {
            let clear_of_previous = spans.partition_point(|span| span.start < previous_end);
            let end = clear_of_previous.max(start + least_items).min(spans.len());
            previous_end = spans[start..end].iter().map(|span| span.end).fold(previous_end, usize::max);
            phases[phase].push(Slab { items: start..end, first_node: spans[start].start });
            start = end;
            phase = 1 - phase;
        }
        Self { phases }
    }

    /// Runs `work` on every slab and sums what it returns. A node's part of `storage` starts at
    /// `start_of(node)`.
    pub fn accumulate(
        &self,
        storage: &mut [f64],
        start_of: &(dyn Fn(usize) -> usize + Sync),
        work: &SlabWork,
    ) -> f64 {
        self.update(&mut [(); usize::MAX], storage, start_of, &|items, _, skipped, own| {
            work(items, skipped, own)
        })
    }

    /// As [`Self::accumulate`], for work that changes its `items` too.
    pub fn update<T: Send>(
        &self,
        items: &mut [T],
        storage: &mut [f64],
        start_of: &(dyn Fn(usize) -> usize + Sync),
        work: &SlabUpdate<T>,
    ) -> f64 {
        self.phases.iter().map(|slabs| run(slabs, (0, items), (0, storage), start_of, work)).sum()
    }
}

/// The items and the storage each come with how many are before them.
fn run<T: Send>(
    slabs: &[Slab],
    (passed, items): (usize, &mut [T]),
    (skipped, storage): (usize, &mut [f64]),
    start_of: &(dyn Fn(usize) -> usize + Sync),
    work: &SlabUpdate<T>,
) -> f64 {
    match slabs {
        [] => 0.0,
        [Slab { items: own, .. }] => {
            work(own.clone(), &mut items[own.start - passed..own.end - passed], skipped, storage)
        }
        _ => {
            let (low, high) = slabs.split_at(slabs.len() / 2);
            let (middle, cut) = (high[0].items.start, start_of(high[0].first_node));
            let ((earlier, later), (before, after)) =
                (items.split_at_mut(middle - passed), storage.split_at_mut(cut - skipped));
            let (a, b) = parallel::join(
                || run(low, (passed, earlier), (skipped, before), start_of, work),
                || run(high, (middle, later), (cut, after), start_of, work),
            );
            a + b
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn every_item_reaches_its_nodes_once(mut items in prop::collection::vec((0..80usize, 1..12usize), 0..150), least in 1..9usize) {
            items.sort_unstable();
            let spans: Vec<_> = items.iter().map(|&(start, length)| start..start + length).collect();
            let (mut counted, mut expected) = (vec![0.0; 92], vec![0.0; 92]);
            spans.iter().cloned().flatten().for_each(|node| expected[node] += 1.0);
            let visited = Slabs::new(&spans, least).accumulate(&mut counted, &|node| node, &|items, skipped, storage| {
                spans[items.clone()].iter().cloned().flatten().for_each(|node| storage[node - skipped] += 1.0);
                items.len() as f64
            });
            prop_assert_eq!((counted, visited), (expected, spans.len() as f64));
        }
    }
}
