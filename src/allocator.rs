//! The allocator of the command, and of the Python package. The library has none.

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
