//! The choice of instruction set, at run time.

use pulp::{Arch, WithSimd};

/// Asks for memory before it is needed. One core otherwise gets only part of the bandwidth.
#[derive(Clone, Copy)]
pub struct Prefetcher(#[cfg(target_arch = "x86_64")] Option<pulp::core_arch::x86::Sse>);

impl Prefetcher {
    #[inline(always)]
    pub fn new() -> Self {
        Self(
            #[cfg(target_arch = "x86_64")]
            pulp::core_arch::x86::Sse::try_new(),
        )
    }

    /// The line that is `bytes` from `place`, which need not be ours.
    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
    pub fn fetch<T>(self, place: &T, bytes: isize) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = self.0 {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(
                std::ptr::from_ref(place).cast::<i8>().wrapping_offset(bytes),
            );
        }
    }
}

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
