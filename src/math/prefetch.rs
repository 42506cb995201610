//! Software prefetching.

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
