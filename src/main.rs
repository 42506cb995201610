//! The `stiffstep` command, with the built-in materials and integrators.

mod allocator;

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
