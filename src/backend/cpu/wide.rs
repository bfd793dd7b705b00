//! The two products of [`products`](super::products) for one output, straight from the source.
//!
//! A tile of wide rows would overflow the cache. Converting each value twice is then cheaper than
//! storing it.

use fearless_simd::{f64x8, prelude::*};

use super::lookahead::Lookahead;
use super::stored::Stored;
use super::tile::Source;
use crate::math::line::{LANES, Line};

/// `theta z` of each row.
#[inline(always)]
pub fn predict<S: Simd, T: Stored>(
    simd: S,
    source: &Source<'_>,
    group: &[&[T]; LANES],
    theta: &[Line],
    ahead: &Lookahead,
) -> Line {
    let whole = group[0].len() / LANES;
    let mut cursor = ahead.take(whole * pace::<T>());
    let mut sums = [f64x8::splat(simd, 0.0); LANES];
    for (j, theta) in theta[..whole].iter().enumerate() {
        (0..pace::<T>()).for_each(|_| cursor.advance());
        let center = source.center[j].load(simd);
        let factor = theta.load(simd) * source.inverse_scale[j].load(simd);
        for (row, sum) in group.iter().zip(&mut sums) {
            *sum = (T::widen(simd, &row.as_chunks().0[j]) - center).mul_add(factor, *sum);
        }
    }
    let mut eta = Line::default();
    for ((row, sum), eta) in group.iter().zip(sums).zip(&mut eta.0) {
        let last = last_line(source, row).load(simd);
        *eta = last.mul_add(theta[whole].load(simd), sum).reduce_sum();
    }
    eta
}

/// Adds `residual zᵀ` of each row to `gradient`.
#[inline(always)]
pub fn accumulate<S: Simd, T: Stored>(
    simd: S,
    source: &Source<'_>,
    group: &[&[T]; LANES],
    residuals: &Line,
    gradient: &mut [Line],
    ahead: &Lookahead,
) {
    let whole = group[0].len() / LANES;
    let mut cursor = ahead.take(whole * pace::<T>());
    for (j, gradient) in gradient[..whole].iter_mut().enumerate() {
        (0..pace::<T>()).for_each(|_| cursor.advance());
        let (center, mut sum) = (source.center[j].load(simd), f64x8::splat(simd, 0.0));
        for (row, &residual) in group.iter().zip(&residuals.0) {
            sum = (T::widen(simd, &row.as_chunks().0[j]) - center).mul_add(residual, sum);
        }
        gradient.store(sum.mul_add(source.inverse_scale[j].load(simd), gradient.load(simd)));
    }
    let mut sum = gradient[whole].load(simd);
    for (row, &residual) in group.iter().zip(&residuals.0) {
        sum = last_line(source, row).load(simd).mul_add(residual, sum);
    }
    gradient[whole].store(sum);
}

/// Each product prefetches half as many cache lines as it reads.
const fn pace<T>() -> usize {
    size_of::<T>() / 2
}

/// The columns that do not fill a line, and the intercept's 1.
#[inline(always)]
fn last_line<T: Stored>(source: &Source<'_>, row: &[T]) -> Line {
    let (whole, rest) = row.as_chunks::<LANES>();
    let (center, scale) = (
        source.center[whole.len()],
        source.inverse_scale[whole.len()],
    );
    let mut line = Line::default();
    for (lane, &value) in rest.iter().enumerate() {
        line.0[lane] = (value.into() - center.0[lane]) * scale.0[lane];
    }
    line.0[rest.len()] = 1.0;
    line
}
