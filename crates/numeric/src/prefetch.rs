//! Asking for memory ahead of its use.

use fearless_simd::Simd;

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn request(_sse2: Sse2, byte: &u8) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(byte).cast());
    }
);

/// Starts loading `values` into the cache, where the processor takes such a hint.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
pub fn prefetch<S: Simd, T: bytemuck::Pod>(simd: S, values: &[T]) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = simd.level().as_sse2() {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        for line in bytes.chunks(64) {
            request(sse2, &line[0]);
        }
        if let Some(last) = bytes.last() {
            request(sse2, last);
        }
    }
}
