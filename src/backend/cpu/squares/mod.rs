//! The two products of many outputs, as blocked matrix products in float32 or float64.
//!
//! A *sheet* of rows is cut into squares that fit the first-level cache, and each square meets
//! every output before the next is read. Parameters are laid out to match: for each block of
//! columns, a [`Span`] for each output. Values of the rows have a span for each output too.

mod multiply;
mod real;
mod stage;

use std::marker::PhantomData;

use fearless_simd::dispatch;
use ndarray::{Array2, ArrayView1, ArrayView2};

pub use multiply::{Square, multiply};
pub use real::{Real, SPAN_LINES, Span};

use super::lookahead::Lookahead;
use super::reader::{Blocks, Chosen, Keep};
use super::schedule::Rows;
use super::stored::Stored;
use super::tile::Source;
use crate::data::Block;
use crate::math::simd::all;

/// The most rows of a sheet.
const LONGEST_SIDE: usize = <f32 as Real>::SIDE;

/// Up to [`Real::SIDE`] rows.
pub struct Sheet<'s, T> {
    /// The index of each among the features.
    pub rows: &'s [usize],
    /// Whether they are the second half of what a sheet of float32 would hold.
    pub is_second_half: bool,
    pub ahead: &'s Lookahead,
    source: &'s Source<'s>,
    cells: Cells<'s>,
    square: &'s mut [Span],
    real: PhantomData<T>,
}

/// Filled up with copies of the last row.
#[derive(Clone, Copy)]
enum Cells<'s> {
    F32(&'s [&'s [f32]; LONGEST_SIDE]),
    F64(&'s [&'s [f64]; LONGEST_SIDE]),
}

/// The fewest of `rows` rows that are worth a task, which has to clear and merge its own sums.
pub fn least_rows(rows: usize) -> usize {
    (rows / 64).max(256)
}

/// Visits, in order, sheets of the `rows` that `keep` leaves.
pub fn walk<T: Real>(
    source: &Source<'_>,
    rows: &Rows<'_>,
    keep: Keep<'_>,
    visit: &mut dyn FnMut(&mut Sheet<'_, T>),
) {
    let (ahead, square) = (&Lookahead::default(), &mut vec![Span::default(); T::SIDE]);
    let mut sheet_of = |chosen: Chosen<'_>, rows: &[usize], cells: Cells<'_>| {
        let place = chosen.rows.element_offset(&rows[0]).unwrap_or(0);
        visit(&mut Sheet {
            rows,
            is_second_half: !place.is_multiple_of(LONGEST_SIDE),
            ahead,
            source,
            cells,
            square,
            real: PhantomData,
        });
    };
    Blocks::long().walk(
        source.features,
        rows,
        keep,
        &mut |block, chosen| match block {
            Block::F32(x) => chosen.runs(x, T::SIDE, ahead, |rows, _| {
                sheet_of(
                    chosen,
                    rows,
                    Cells::F32(&cells_of(&x, Chosen { rows, ..chosen })),
                );
            }),
            Block::F64(x) => chosen.runs(x, T::SIDE, ahead, |rows, _| {
                sheet_of(
                    chosen,
                    rows,
                    Cells::F64(&cells_of(&x, Chosen { rows, ..chosen })),
                );
            }),
        },
    );
}

fn cells_of<'x, X: Stored>(x: &'x ArrayView2<'_, X>, run: Chosen<'_>) -> [&'x [X]; LONGEST_SIDE] {
    std::array::from_fn(|index| {
        let row = x.row(run.rows[index.min(run.rows.len() - 1)] - run.first);
        row.to_slice().unwrap_or_default()
    })
}

impl<T: Real> Sheet<'_, T> {
    /// Sets `eta` to `theta z`.
    pub fn predict(&mut self, theta: &[Span], eta: &mut [Span]) {
        let (source, width) = (self.source, self.rows.len());
        let padded = width.next_multiple_of(T::LANES);
        eta.fill(Span::default());
        for (block, theta) in theta.chunks(eta.len()).enumerate() {
            // A fit starts with no slopes.
            let is_zero = |span: &Span| all(T::values(span), |own| own.into() == 0.0);
            if theta.iter().all(is_zero) {
                continue;
            }
            let square = &mut *self.square;
            match self.cells {
                Cells::F32(x) => dispatch!(source.level, simd => {
                    stage::by_column::<_, T, _>(simd, source, &x[..padded], block, square);
                }),
                Cells::F64(x) => dispatch!(source.level, simd => {
                    stage::by_column::<_, T, _>(simd, source, &x[..padded], block, square);
                }),
            }
            let spans = &self.square[..self.columns_in(block)];
            multiply::<T>(
                source.level,
                theta,
                Square { spans, width },
                eta,
                self.ahead,
            );
        }
    }

    /// Adds `residual zᵀ` to `sums`.
    pub fn accumulate(&mut self, residuals: &[Span], sums: &mut [Span]) {
        let (source, rows) = (self.source, self.rows.len());
        // The last columns are the likeliest to be in the cache still.
        for (block, sums) in sums.chunks_mut(residuals.len()).enumerate().rev() {
            let square = &mut *self.square;
            match self.cells {
                Cells::F32(x) => dispatch!(source.level, simd => {
                    stage::by_row::<_, T, _>(simd, source, &x[..rows], block, square);
                }),
                Cells::F64(x) => dispatch!(source.level, simd => {
                    stage::by_row::<_, T, _>(simd, source, &x[..rows], block, square);
                }),
            }
            let (spans, width) = (&self.square[..rows], self.columns_in(block));
            multiply::<T>(
                source.level,
                residuals,
                Square { spans, width },
                sums,
                self.ahead,
            );
        }
    }

    /// The intercept counts as the last column.
    fn columns_in(&self, block: usize) -> usize {
        (1 + self.source.features.columns() - block * T::SIDE).min(T::SIDE)
    }
}

/// Zero parameters of this many outputs.
pub fn zeros<T: Real>(source: &Source<'_>, outputs: usize) -> Vec<Span> {
    vec![Span::default(); (source.features.columns() / T::SIDE + 1) * outputs]
}

/// Lays out parameters that are given an output at a time.
pub fn pack<'t, T: Real>(source: &Source<'_>, thetas: &[ArrayView1<'t, f64>]) -> Vec<Span> {
    let (mut packed, columns) = (zeros::<T>(source, thetas.len()), source.features.columns());
    let flushed = |value: f64| {
        T::of(if value.abs() < T::NEGLIGIBLE {
            0.0
        } else {
            value
        })
    };
    for (output, theta) in thetas.iter().enumerate() {
        let theta = theta.as_standard_layout();
        let theta = theta.as_slice().unwrap_or_default();
        let spans = packed[output..].iter_mut().step_by(thetas.len());
        for (span, slopes) in spans.zip(theta[1..].chunks(T::SIDE)) {
            let values = T::values_mut(span).iter_mut().zip(slopes);
            values.for_each(|(value, &slope)| *value = flushed(slope));
        }
        let last = &mut packed[columns / T::SIDE * thetas.len() + output];
        T::values_mut(last)[columns % T::SIDE] = flushed(theta[0]);
    }
    packed
}

/// The inverse of [`pack`], times `scale`.
pub fn unpack<T: Real>(source: &Source<'_>, packed: &[Span], scale: f64) -> Array2<f64> {
    let columns = source.features.columns();
    let outputs = packed.len() / (columns / T::SIDE + 1);
    let mut theta = Array2::zeros((outputs, 1 + columns));
    let rows = theta.as_slice_mut().unwrap_or_default();
    for (output, theta) in rows.chunks_mut(1 + columns).enumerate() {
        let spans = packed[output..].iter().step_by(outputs);
        for (span, slopes) in spans.zip(theta[1..].chunks_mut(T::SIDE)) {
            let values = slopes.iter_mut().zip(T::values(span));
            values.for_each(|(slope, &value)| *slope = value.into() * scale);
        }
        let last = &packed[columns / T::SIDE * outputs + output];
        theta[0] = T::values(last)[columns % T::SIDE].into() * scale;
    }
    theta
}

pub fn add_all<T: Real>(sums: &mut [Span], others: &[Span]) {
    for (sum, other) in sums.iter_mut().zip(others) {
        for (sum, &other) in T::values_mut(sum).iter_mut().zip(T::values(other)) {
            *sum = T::of((*sum).into() + other.into());
        }
    }
}
