//! The last resort, for a run that outgrows its estimate: a message and status 2, where Rust would abort or the kernel
//! would kill it.

use super::arguments::Arguments;
use super::{BAD_INPUT, error_reply};
use crate::error::Error;
use crate::machine::{Allowance, MIB, allowances};
use mimalloc::sys::{
    mi_option_arena_max_object_size, mi_option_arena_reserve, mi_option_purge_delay,
    mi_option_remap_threshold,
};
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

/// In KiB, under a limit on mappings: what mimalloc reserves at a time, and the largest block that it keeps there.
const SMALL_ARENA: std::ffi::c_long = 32 << 10;
const LARGEST_IN_ARENA: std::ffi::c_long = 4 << 10;

/// In bytes a second: no run fills memory faster. The watch looks again before the room could be gone.
const FASTEST_GROWTH: f64 = 16384.0 * MIB;

/// The room, and the fraction of a limit, that the kernel needs for its own tables.
const LEAST_ROOM: f64 = 8.0 * MIB;
const KERNEL_FRACTION: f64 = 0.01;

/// Below this fraction of room, freed memory goes back to the system at once.
const TIGHT: f64 = 0.25;

/// A process that holds less of a limit than this is not the one that the kernel would kill.
const CULPABLE: f64 = 0.125;

/// What the command prints as it ends. It is written beforehand, since no memory may be left to write it in.
struct LastWords {
    stdout: String,
    stderr: String,
}

static LAST_WORDS: OnceLock<LastWords> = OnceLock::new();

impl LastWords {
    fn new(subject: &str, is_json: bool, allowance: Option<Allowance>) -> Self {
        let limit = allowance.map_or(String::new(), |allowance| format!(": {allowance}, and it needs more"));
        let reply = error_reply(&Error::new(subject, format!("it ran out of memory{limit}")));
        Self {
            stdout: if is_json { format!("{:#}\n", reply.json) } else { String::new() },
            stderr: reply.failure.concat() + "\n",
        }
    }
}

fn end_with(words: Option<&LastWords>) -> ! {
    static IS_ENDING: AtomicBool = AtomicBool::new(false);
    if IS_ENDING.swap(true, Ordering::Relaxed) {
        // Another thread is printing.
        sleep(Duration::from_secs(1));
    } else if let Some(LastWords { stdout, stderr }) = words {
        let _ = std::io::stderr().write_all(stderr.as_bytes());
        let _ = std::io::stdout().write_all(stdout.as_bytes());
    } else {
        let _ = std::io::stderr().write_all(b"error: stiffstep has run out of memory\n");
    }
    std::process::exit(BAD_INPUT.into())
}

/// Says that [`main`](super::main) has run out of memory, and exits with status 2. It allocates nothing, so a global
/// allocator can call it in place of returning null.
pub fn out_of_memory() -> ! {
    end_with(LAST_WORDS.get())
}

/// mimalloc reserves a GiB at a time and never unmaps it, all of which `ulimit` counts. This must come before the first
/// allocation. Reading the limits allocates, so the first arena is small in any case.
pub fn fit_allocator() {
    let usual = mimalloc::option_get(mi_option_arena_reserve);
    mimalloc::option_set(mi_option_arena_reserve, SMALL_ARENA);
    if allowances().iter().any(Allowance::is_on_mappings) {
        mimalloc::option_set(mi_option_arena_max_object_size, LARGEST_IN_ARENA);
        mimalloc::option_set(mi_option_remap_threshold, 0);
    } else {
        mimalloc::option_set(mi_option_arena_reserve, usual);
    }
}

/// Gets ready for a failed allocation, and starts a thread that watches the limits which fail none.
pub(super) fn watch(arguments: &Arguments) {
    let (subject, is_json) = (arguments.subject(), arguments.json);
    let tightest = allowances().into_iter().min_by(|a, b| a.bytes.total_cmp(&b.bytes));
    LAST_WORDS.get_or_init(|| LastWords::new(&subject, is_json, tightest));
    // Standard output allocates its buffer on first use.
    let _ = std::io::stdout().flush();
    let watcher = move || {
        if let Some(spent) = await_exhaustion() {
            end_with(Some(&LastWords::new(&subject, is_json, Some(spent))));
        }
    };
    // Without the thread, the command still works.
    let _ = std::thread::Builder::new().stack_size(256 << 10).spawn(watcher);
}

/// Returns a limit once this process has all but used it up, or `None` at once if there is none to watch.
fn await_exhaustion() -> Option<Allowance> {
    let mut is_frugal = false;
    loop {
        let watched = allowances().into_iter().filter(|allowance| !allowance.is_on_mappings());
        let tightest = watched.min_by(|a, b| a.room().total_cmp(&b.room()))?;
        let spare = tightest.room() - LEAST_ROOM - KERNEL_FRACTION * tightest.bytes;
        if !is_frugal && spare < TIGHT * tightest.bytes {
            is_frugal = true;
            mimalloc::collect(true);
            mimalloc::option_set(mi_option_purge_delay, 0);
        } else if spare < 0.0 && tightest.held > CULPABLE * tightest.total {
            return Some(tightest);
        } else {
            sleep(Duration::from_secs_f64((spare / FASTEST_GROWTH).clamp(0.005, 1.0)));
        }
    }
}
