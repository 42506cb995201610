//! Whether some work fits in the memory that this process is allowed.

use super::MIB;
use super::cache::mapped_scratch;
use super::cgroup::Cgroup;
use super::limits::read_allowances;
use crate::format::byte_size;
use crate::math::parallel::STACK_BYTES;
use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

/// What the program takes for itself, resident and mapped.
const RESIDENT_PROGRAM: f64 = 16.0 * MIB;
const MAPPED_PROGRAM: f64 = 48.0 * MIB;

/// Vectors map more than they fill.
const MAPPED_PER_FILLED: f64 = 1.1;

/// Work of up to this size is begun without asking, since a sweep builds thousands of small scenes.
const SMALL: f64 = 16.0 * MIB;

/// What sets a limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limiter {
    Machine,
    Cgroup,
    AddressSpace,
    Data,
}

/// One limit, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub limiter: Limiter,
    /// For all the processes that are under it.
    pub total: f64,
    /// What the others leave to this one, and what this one holds of that.
    pub bytes: f64,
    pub held: f64,
}

/// Every limit, as it is now.
pub fn allowances() -> Vec<Allowance> {
    static CGROUPS: LazyLock<Vec<Cgroup>> = LazyLock::new(|| Cgroup::all(Path::new("/proc")));
    read_allowances(Path::new("/proc"), &CGROUPS)
}

impl Allowance {
    /// Whether it counts what is mapped, touched or not. Such a limit fails an allocation; the others kill the process.
    pub fn is_on_mappings(&self) -> bool {
        matches!(self.limiter, Limiter::AddressSpace | Limiter::Data)
    }

    pub fn room(&self) -> f64 {
        self.bytes - self.held
    }

    /// What it counts for a thread that may factorise, with `bytes` of data.
    pub(super) fn charge_of_worker(&self, bytes: f64) -> f64 {
        self.charge(bytes, 1) + if self.is_on_mappings() { mapped_scratch() } else { 0.0 }
    }

    /// The least that it counts for `bytes` of data and some `threads`.
    fn charge(&self, bytes: f64, threads: usize) -> f64 {
        if self.is_on_mappings() { MAPPED_PER_FILLED * bytes + (threads * STACK_BYTES) as f64 } else { bytes }
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let bytes = byte_size(self.bytes.max(0.0));
        match self.limiter {
            Limiter::Machine => write!(formatter, "the machine has {bytes} available"),
            Limiter::Cgroup => write!(formatter, "the cgroup of this job or container allows {bytes}"),
            Limiter::AddressSpace => write!(formatter, "`ulimit -v` allows {bytes}"),
            Limiter::Data => write!(formatter, "`ulimit -d` allows {bytes}"),
        }
    }
}

/// A need, in bytes, that a limit does not allow. Its text follows the name of the work.
#[derive(Debug)]
pub struct Shortage {
    need: f64,
    allowance: Allowance,
}

impl Shortage {
    /// The worst, if any, for a process that has `bytes` of data in all, and these `threads`.
    pub(super) fn of(bytes: f64, threads: usize) -> Option<Self> {
        let shortages = allowances().into_iter().map(|allowance| {
            let program = if allowance.is_on_mappings() { MAPPED_PROGRAM } else { RESIDENT_PROGRAM };
            Self { need: program + allowance.charge(bytes, threads), allowance }
        });
        shortages
            .filter(|own| own.need > own.allowance.bytes)
            .min_by(|a, b| a.allowance.bytes.total_cmp(&b.allowance.bytes))
    }
}

impl fmt::Display for Shortage {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "needs at least {} of memory, and {}", byte_size(self.need), self.allowance)
    }
}

/// Fails unless the process can hold `bytes` of data in all, counting what it holds already.
pub fn require_memory(bytes: f64) -> Result<(), Shortage> {
    if bytes <= SMALL {
        return Ok(());
    }
    Shortage::of(bytes, rayon::current_num_threads()).map_or(Ok(()), Err)
}

/// How many pieces of work fit beside what the process holds now, if each takes `bytes` and a thread. At least one.
pub fn copies_that_fit(bytes: f64) -> usize {
    let copies = allowances()
        .into_iter()
        .map(|allowance| (allowance.room() / allowance.charge_of_worker(bytes)) as usize);
    copies.min().unwrap_or(usize::MAX).max(1)
}
