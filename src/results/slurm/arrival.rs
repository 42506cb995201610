//! Waiting for the files of shards that have ended. An NFS client caches what a folder holds, by default for up to a
//! minute, so files that another node wrote can appear after `sbatch` returns.

use super::log_file;
use crate::error::Result;
use crate::results::lock::Access;
use crate::results::{Shard, Store};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// For files that are known to have been written, and for those of a shard that may have failed.
const LONG_WAIT: Duration = Duration::from_secs(90);
const SHORT_WAIT: Duration = Duration::from_secs(10);

const PAUSE: Duration = Duration::from_millis(200);

/// Returns those of the `shards` whose files have not all come. `all_succeeded` is what `sbatch` says of them.
pub fn await_files(
    store: &Store,
    mut shards: Vec<Shard>,
    all_succeeded: bool,
    announce: &dyn Fn(String),
) -> Vec<Shard> {
    let (started, mut is_announced) = (Instant::now(), false);
    loop {
        // Listing the folder has the client ask the server again.
        let _ = std::fs::read_dir(store.path()).map(Iterator::count);
        shards.retain(|&shard| !store.has_files_of(shard));
        let patience = |shard: Shard| match store.is_done(shard) {
            false if has_logged_error(store, shard) => Duration::ZERO,
            false if !all_succeeded => SHORT_WAIT,
            _ => LONG_WAIT,
        };
        if shards.iter().all(|&shard| started.elapsed() >= patience(shard)) {
            return shards;
        }
        if !std::mem::replace(&mut is_announced, true) {
            announce("The job has ended; waiting for its files to appear.".to_owned());
        }
        sleep(PAUSE);
    }
}

/// Both stiffstep and Slurm say `error:` of what ends a shard.
fn has_logged_error(store: &Store, shard: Shard) -> bool {
    let log = std::fs::read(store.path().join(log_file(shard))).unwrap_or_default();
    String::from_utf8_lossy(&log).lines().last().is_some_and(|line| line.contains("error:"))
}

/// Takes the results folder back from the shards, whose locks can outlast them too.
pub fn await_lock(store: &Store) -> Result<()> {
    let started = Instant::now();
    loop {
        match store.change_lock(Access::Exclusive) {
            Err(_) if started.elapsed() < SHORT_WAIT => sleep(PAUSE),
            outcome => return outcome,
        }
    }
}
