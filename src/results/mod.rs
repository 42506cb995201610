//! The results folder, the stored runs of a study, and the threads, shards and Slurm jobs that make those runs.

pub mod checkpoint;
mod folder;
mod lock;
mod manifest;
mod shard;
mod slurm;
mod store;
mod undo;
mod workers;

pub use folder::Folder;
pub use manifest::Mark;
pub use shard::Shard;
pub use slurm::Slurm;
pub use store::{Effort, Store};
pub use workers::work_through;
