//! Centring and scaling a square of the rows' cells, as it is or transposed.

use fearless_simd::prelude::*;

use super::real::{Real, SPAN_LINES, Span};
use crate::backend::cpu::stored::Stored;
use crate::backend::cpu::tile::Source;
use crate::math::line::Line;
use crate::math::simd::{MOST_LANES, transpose};

/// Gives `square` a span for each row.
#[inline(always)]
pub fn by_row<S: Simd, T: Real, X: Stored>(
    simd: S,
    source: &Source<'_>,
    rows: &[&[X]],
    block: usize,
    square: &mut [Span],
) {
    let (whole, first) = (rows[0].len() / T::LANES, block * SPAN_LINES);
    for (row, span) in rows.iter().zip(square) {
        for (line, out) in (first..whole).zip(&mut *span) {
            T::store(out, T::scaled(simd, source, row, line));
        }
        if let Some(out) = span.get_mut(whole - first) {
            *out = last_line::<T, X>(source, row);
        }
    }
}

/// Gives `square` a span for each column. `rows` come in whole lines.
#[inline(always)]
pub fn by_column<S: Simd, T: Real, X: Stored>(
    simd: S,
    source: &Source<'_>,
    rows: &[&[X]],
    block: usize,
    square: &mut [Span],
) {
    let (whole, first) = (rows[0].len() / T::LANES, block * SPAN_LINES);
    for (group, rows) in (0..SPAN_LINES).zip(rows.chunks_exact(T::LANES)) {
        for (line, spans) in (first..whole + 1).zip(square.chunks_exact_mut(T::LANES)) {
            let mut lines = [T::Vector::splat(simd, T::default()); MOST_LANES];
            if line < whole {
                for lane in 0..T::LANES {
                    lines[lane] = T::scaled(simd, source, rows[lane], line);
                }
            } else {
                for lane in 0..T::LANES {
                    lines[lane] = T::load(simd, &last_line::<T, X>(source, rows[lane]));
                }
            }
            let lines = transpose(lines);
            for lane in 0..T::LANES {
                T::store(&mut spans[lane][group], lines[lane]);
            }
        }
    }
}

/// The columns that do not fill a line, and the intercept's 1.
fn last_line<T: Real, X: Stored>(source: &Source<'_>, row: &[X]) -> Line {
    let (first, mut line) = (row.len() / T::LANES * T::LANES, Line::default());
    let values: &mut [T] = bytemuck::cast_slice_mut(&mut line.0);
    let frame = |lines| &bytemuck::cast_slice::<Line, f64>(lines)[first..];
    let frame = frame(&source.center)
        .iter()
        .zip(frame(&source.inverse_scale));
    for ((value, &cell), (center, scale)) in values.iter_mut().zip(&row[first..]).zip(frame) {
        *value = T::of((cell.into() - center) * scale);
    }
    values[row.len() - first] = T::of(1.0);
    line
}
