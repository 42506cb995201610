//! Sorting off the hot paths. Each use of the standard sorts compiles a copy of some kilobytes, and these have one between them.

use std::cmp::Ordering;

/// Stable sorts.
pub trait SortWith<T> {
    fn sort_with(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn sort_with_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.sort_with(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> SortWith<T> for [T] {
    fn sort_with(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        for (place, other) in
            sorting_swaps(self.len(), &|a, b| compare(&self[a], &self[b])).into_iter().enumerate()
        {
            self.swap(place, other);
        }
    }
}

/// For each place in turn, the place to swap it with.
#[inline(never)]
fn sorting_swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut swaps: Vec<usize> = (0..length).collect();
    swaps.sort_by(|&a, &b| compare(a, b));
    for place in 0..length {
        // An item that stood before `place` has been swapped onward since.
        while swaps[place] < place {
            swaps[place] = swaps[swaps[place]];
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(200))]
        #[test]
        fn it_is_the_standard_stable_sort(mut items in prop::collection::vec((0..9u8, any::<u8>()), 0..60)) {
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            items.sort_with_key(|item| item.0);
            prop_assert_eq!(items, expected);
        }
    }
}
