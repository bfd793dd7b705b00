//! The one kernel behind both products: some spans times a square.

use std::array;

use fearless_simd::{Level, dispatch, prelude::*};

use super::real::{Real, SPAN_LINES, Span};
use crate::backend::cpu::lookahead::Lookahead;
use crate::math::line::LANES;
use crate::math::simd::prefetch;

/// The right-hand factor, of which the first `width` values of each span count.
#[derive(Clone, Copy)]
pub struct Square<'s> {
    pub spans: &'s [Span],
    pub width: usize,
}

/// Adds `left[k][d] * right[d]` to `out[k]`, for every `k` and `d`.
pub fn multiply<T: Real>(
    level: Level,
    mut left: &[Span],
    right: Square<'_>,
    mut out: &mut [Span],
    ahead: &Lookahead,
) {
    dispatch!(level, simd => while !left.is_empty() {
        // Six spans fill the registers of AVX-512, and a line of each those of the others.
        let done = match left.len() {
            6.. => spans::<_, T, 6>(simd, left, right, out, ahead),
            4.. => spans::<_, T, 4>(simd, left, right, out, ahead),
            2.. => spans::<_, T, 2>(simd, left, right, out, ahead),
            _ => spans::<_, T, 1>(simd, left, right, out, ahead),
        };
        (left, out) = (&left[done..], &mut std::mem::take(&mut out)[done..]);
    });
}

#[inline(always)]
fn spans<S: Simd, T: Real, const M: usize>(
    simd: S,
    left: &[Span],
    right: Square<'_>,
    out: &mut [Span],
    ahead: &Lookahead,
) -> usize {
    let lines = right.width.div_ceil(T::LANES).min(SPAN_LINES);
    if S::f64s::LEN == LANES && lines > SPAN_LINES / 2 {
        block::<S, T, M, SPAN_LINES>(simd, left, right.spans, 0, out, ahead);
    } else {
        for first in 0..lines {
            block::<S, T, M, 1>(simd, left, right.spans, first, out, ahead);
        }
    }
    M
}

/// Sums `N` lines from `first` of `M` spans, in registers.
#[inline(always)]
fn block<S: Simd, T: Real, const M: usize, const N: usize>(
    simd: S,
    left: &[Span],
    right: &[Span],
    first: usize,
    out: &mut [Span],
    ahead: &Lookahead,
) {
    // With many outputs, the next spans come from beyond the second-level cache.
    let coming = [left.as_ptr(), out.as_ptr()].map(|spans| spans.wrapping_add(M).addr());
    let (left, out) = (&left[..M], &mut out[..M]);
    let left: [&[T]; M] = array::from_fn(|m| T::values(&left[m]));
    let mut sums = [[T::Vector::splat(simd, T::default()); N]; M];
    let mut cursor = ahead.take(right.len());
    for d in 0..right.len().min(T::SIDE) {
        cursor.advance();
        for start in coming {
            prefetch(start + d * M * size_of::<T>());
        }
        for m in 0..M {
            let factor = T::Vector::splat(simd, left[m][d]);
            for n in 0..N {
                sums[m][n] = factor.mul_add(T::load(simd, &right[d][first + n]), sums[m][n]);
            }
        }
    }
    for m in 0..M {
        for n in 0..N {
            let line = &mut out[m][first + n];
            T::store(line, T::load(simd, line) + sums[m][n]);
        }
    }
}
