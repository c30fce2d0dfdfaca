//! Asking for memory ahead of its use.

use fearless_simd::Simd;

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn request(_sse2: Sse2, value: &f64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
);

/// Starts loading `values` into the cache, where the processor takes such a hint.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<S: Simd>(simd: S, values: &[f64]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        for line in values.chunks(8) {
            request(sse2, &line[0]);
        }
    }
}
