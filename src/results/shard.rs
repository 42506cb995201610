//! Splitting the runs of a study among processes.

use std::fmt;

/// Part `index` of a study's runs, out of `count`.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// More than any study has groups of runs.
    pub const MOST: usize = 1_000_000;

    /// The groups of this shard, out of `groups`. Neighbouring groups cost about the same, so they go round robin.
    pub fn groups(self, groups: usize) -> Vec<usize> {
        (self.index..groups).step_by(self.count).collect()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
