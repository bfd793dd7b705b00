//! Small vector helpers that the data sources and the CPU backend share.

use fearless_simd::prelude::*;

pub const CACHE_LINE: usize = 64;
/// The most lanes that a vector of numbers has.
pub const MOST_LANES: usize = 16;

/// Asks for the cache line at `address`, which need not be valid.
#[inline(always)]
pub fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address));
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}

/// Without a branch for each value, so that it runs on vectors.
#[inline]
pub fn all<T: Copy>(values: &[T], holds: impl Fn(T) -> bool) -> bool {
    values.iter().fold(true, |all, &value| all & holds(value))
}

/// Transposes the square that the first `V::LEN` vectors make, by perfect shuffles.
#[inline(always)]
pub fn transpose<S: Simd, V: SimdBase<S>>(square: [V; MOST_LANES]) -> [V; MOST_LANES] {
    shuffle(shuffle(shuffle(shuffle(square, 2), 4), 8), 16)
}

#[inline(always)]
fn shuffle<S: Simd, V: SimdBase<S>>(square: [V; MOST_LANES], least: usize) -> [V; MOST_LANES] {
    let mut out = square;
    if V::LEN >= least {
        for i in 0..V::LEN / 2 {
            (out[2 * i], out[2 * i + 1]) = square[i].interleave(square[i + V::LEN / 2]);
        }
    }
    out
}
