//! The choice of instruction set, at run time.

use pulp::{Arch, WithSimd};

/// Runs `kernel` in registers of up to 256 bits. Only the hottest kernels gain from wider ones, by
/// [`Arch::dispatch`]. Every other is spared the time to compile it for them.
#[inline(always)]
pub fn dispatch_narrow<K: WithSimd>(arch: Arch, kernel: K) -> K::Output {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    {
        let simd = match arch {
            Arch::V4(wide) => *wide,
            Arch::V3(simd) => simd,
            _ => return pulp::Simd::vectorize(pulp::Scalar::new(), kernel),
        };
        pulp::Simd::vectorize(simd, kernel)
    }
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    arch.dispatch(kernel)
}
