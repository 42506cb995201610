//! Many independent runs: stored as they finish, and spread over threads, shards or a Slurm cluster.

mod slurm;
mod store;
mod workers;

pub use slurm::Slurm;
pub use store::{Effort, Store};
pub use workers::work_through;

use std::fmt;

/// One of `count` shares of a study's runs.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// Neighbouring groups cost about the same, so they are dealt out like cards.
    pub fn groups(self, groups: usize) -> Vec<usize> {
        (self.index..groups).step_by(self.count).collect()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
