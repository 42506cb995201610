//! The `stiffstep` command, with the built-in materials and integrators.

use mimalloc::MiMalloc;
use std::alloc::{GlobalAlloc, Layout};

/// mimalloc, which asks for huge pages, without which reading a large mesh is mostly page faults. Where it has no
/// memory to give, the command ends with a message, and does not abort.
struct CommandAllocator;

#[global_allocator]
static ALLOCATOR: CommandAllocator = CommandAllocator;

#[inline]
fn or_exit(block: *mut u8) -> *mut u8 {
    if block.is_null() { stiffstep::cli::out_of_memory() } else { block }
}

// SAFETY: each call goes to `MiMalloc` as it came, and `out_of_memory` neither allocates nor unwinds.
unsafe impl GlobalAlloc for CommandAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        or_exit(unsafe { MiMalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        or_exit(unsafe { MiMalloc.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { MiMalloc.dealloc(block, layout) }
    }
}

/// Rust's runtime allocates before `main`, so the loader calls this sooner.
// SAFETY: the section holds pointers to C functions, and this one needs nothing of the runtime.
#[cfg(target_os = "linux")]
#[unsafe(link_section = ".init_array")]
#[used]
static BEFORE_MAIN: extern "C" fn() = fit_allocators;

#[cfg(target_os = "linux")]
extern "C" fn fit_allocators() {
    // glibc's allocator, which only C code uses here, would map 64 MiB for each thread, and `ulimit -v` counts that.
    #[cfg(target_env = "gnu")]
    {
        use std::ffi::c_int;
        const M_ARENA_MAX: c_int = -8;
        // SAFETY: this is its signature in malloc.h, and it checks its arguments.
        unsafe extern "C" {
            safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
        }
        mallopt(M_ARENA_MAX, 1);
    }
    stiffstep::cli::fit_allocator();
}

fn main() -> std::process::ExitCode {
    stiffstep::cli::main(&stiffstep::Registry::default())
}
