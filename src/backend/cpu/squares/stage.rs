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
    for (place, line) in (0..SPAN_LINES).zip(first..whole + 1) {
        let rows = rows.iter().zip(&mut *square);
        if line < whole {
            let scaled = T::scaler(simd, source, line);
            for (row, span) in rows {
                T::store(&mut span[place], scaled(row));
            }
        } else {
            rows.for_each(|(row, span)| span[place] = last_line::<T, X>(source, row));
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
            let zero = T::Vector::splat(simd, T::default());
            if line < whole {
                let scaled = T::scaler(simd, source, line);
                // As a loop, this would pass every line through the stack.
                macro_rules! lines {
                    ($($lane:literal)*) => { [$(if $lane < T::LANES { scaled(rows[$lane]) } else { zero }),*] };
                }
                store_transposed::<S, T>(
                    lines!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15),
                    spans,
                    group,
                );
            } else {
                let mut lines = [zero; MOST_LANES];
                for (line, row) in lines.iter_mut().zip(rows) {
                    *line = T::load(simd, &last_line::<T, X>(source, row));
                }
                store_transposed::<S, T>(lines, spans, group);
            }
        }
    }
}

#[inline(always)]
fn store_transposed<S: Simd, T: Real>(
    lines: [T::Vector<S>; MOST_LANES],
    spans: &mut [Span],
    group: usize,
) {
    for (span, line) in spans[..T::LANES].iter_mut().zip(transpose(lines)) {
        T::store(&mut span[group], line);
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
