//! What this process is allowed of the machine: its memory and its cores.
//!
//! That decides whether work is refused, and how much of it goes side by side. It never changes a result.

mod cache;
mod cgroup;
mod limits;
mod memory;
mod pool;
mod threads;

pub use memory::{Allowance, allowances, copies_that_fit, require_memory};
pub use pool::WorkerPool;
pub use threads::thread_count;

pub const MIB: f64 = 1024.0 * 1024.0;
