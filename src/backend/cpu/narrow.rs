//! The two products of [`products`](super::products) for one output and a few columns.
//!
//! Here the work for each row outweighs that for each value. So the parameters stay in registers,
//! the intercept gets no line of its own, and the last line overlaps the one before instead of
//! being filled a value at a time.

use std::array;
use std::ops::RangeInclusive;

use fearless_simd::{f64x8, prelude::*};
use ndarray::ArrayView2;

use super::lookahead::Lookahead;
use super::reader::Chosen;
use super::stored::Stored;
use super::tile::Source;
use crate::math::line::{LANES, Line};
use crate::math::simd::CACHE_LINE;

const MOST_LINES: usize = 4;
pub const COLUMNS: RangeInclusive<usize> = LANES..=MOST_LINES * LANES;
/// The rows between two turns to the loss.
pub const RUN: usize = 64;

/// One thread's view of narrow rows.
#[derive(Default)]
pub struct Narrow {
    columns: usize,
    center: [Line; MOST_LINES],
    /// Parameters over scales, and 0 where the last line repeats a column.
    factors: [Line; MOST_LINES],
    intercept: f64,
    /// The cache lines in a row.
    pace: usize,
    /// The centred rows of a run.
    staged: Vec<Line>,
}

fn at(lines: &[Line], index: usize) -> f64 {
    lines[index / LANES].0[index % LANES]
}

impl Narrow {
    /// The first column of a line.
    #[inline(always)]
    fn start(&self, line: usize) -> usize {
        (line * LANES).min(self.columns - LANES)
    }

    pub fn aim(&mut self, source: &Source<'_>, theta: &[Line]) {
        self.columns = source.features.columns();
        self.intercept = at(theta, self.columns);
        self.staged.resize(RUN * MOST_LINES, Line::default());
        for line in 0..self.columns.div_ceil(LANES) {
            let columns: [usize; LANES] = array::from_fn(|lane| self.start(line) + lane);
            self.center[line] = Line(columns.map(|j| at(&source.center, j)));
            self.factors[line] = Line(columns.map(|j| match j < line * LANES {
                true => 0.0,
                false => at(theta, j) * at(&source.inverse_scale, j),
            }));
        }
    }

    /// Sets `eta` to `theta z` of at most [`RUN`] rows, and keeps them.
    #[inline(always)]
    pub fn predict<S: Simd, T: Stored>(
        &mut self,
        simd: S,
        x: ArrayView2<'_, T>,
        run: Chosen<'_>,
        eta: &mut Vec<Line>,
        ahead: &Lookahead,
    ) {
        eta.resize(run.rows.len().div_ceil(LANES), Line::default());
        match self.columns.div_ceil(LANES) {
            1 => self.predict_lines::<S, T, 1>(simd, x, run, eta, ahead),
            2 => self.predict_lines::<S, T, 2>(simd, x, run, eta, ahead),
            3 => self.predict_lines::<S, T, 3>(simd, x, run, eta, ahead),
            _ => self.predict_lines::<S, T, 4>(simd, x, run, eta, ahead),
        }
    }

    #[inline(always)]
    fn predict_lines<S: Simd, T: Stored, const L: usize>(
        &mut self,
        simd: S,
        x: ArrayView2<'_, T>,
        run: Chosen<'_>,
        eta: &mut [Line],
        ahead: &Lookahead,
    ) {
        let (last, zero) = (self.start(L - 1), f64x8::splat(simd, 0.0));
        let (mut center, mut factors) = ([zero; L], [zero; L]);
        for j in 0..L {
            (center[j], factors[j]) = (self.center[j].load(simd), self.factors[j].load(simd));
        }
        // Half of the rows' lines are asked for here, and the rest while the loss is computed.
        let pace = (L * LANES * size_of::<T>()).div_ceil(CACHE_LINE);
        self.pace = pace;
        let groups = run
            .rows
            .chunks(LANES)
            .zip(self.staged.chunks_exact_mut(LANES * L));
        for ((rows, staged), eta) in groups.zip(eta) {
            let mut cursor = ahead.take(LANES / 2 * pace);
            let mut sums = [zero; LANES];
            for (lane, sum) in sums.iter_mut().enumerate() {
                (0..pace * (lane % 2)).for_each(|_| cursor.advance());
                let row = x.row(rows[lane.min(rows.len() - 1)] - run.first);
                let row = &row.to_slice().unwrap_or_default()[..last + LANES];
                for j in 0..L {
                    let start = if j + 1 == L { last } else { j * LANES };
                    let z = T::widen(simd, &row[start..start + LANES].as_chunks().0[0]) - center[j];
                    staged[lane * L + j].store(z);
                    *sum = z.mul_add(factors[j], *sum);
                }
            }
            for count in [4, 2, 1] {
                for i in 0..count {
                    let (even, odd) = sums[2 * i].deinterleave(sums[2 * i + 1]);
                    sums[i] = even + odd;
                }
            }
            eta.store(sums[0] + self.intercept);
        }
    }

    /// Asks for the lines of a group of rows that `predict` has left, and one to get ahead.
    #[inline(always)]
    pub fn prefetch_group(&self, ahead: &Lookahead) {
        let lines = LANES / 2 * self.pace + 1;
        let mut cursor = ahead.take(lines);
        (0..lines).for_each(|_| cursor.advance());
    }

    /// Adds `residual zᵀ` of the rows last predicted to `gradient`.
    #[inline(always)]
    pub fn accumulate<S: Simd>(
        &self,
        simd: S,
        source: &Source<'_>,
        residuals: &[Line],
        gradient: &mut [Line],
    ) {
        let (lines, zero) = (self.columns.div_ceil(LANES), f64x8::splat(simd, 0.0));
        for (line, gradient) in gradient[..lines].iter_mut().enumerate() {
            // A sum for each row of a group, so that no addition waits for the one before.
            let mut sums = [zero; LANES];
            for (staged, residuals) in self.staged.chunks_exact(LANES * lines).zip(residuals) {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    *sum = staged[lane * lines + line]
                        .load(simd)
                        .mul_add(residuals.0[lane], *sum);
                }
            }
            let mut sum = [0.0; 2 * LANES];
            let total =
                (sums[0] + sums[1] + sums[2] + sums[3]) + (sums[4] + sums[5] + sums[6] + sums[7]);
            total.store_slice(&mut sum[..LANES]);
            let own = f64x8::from_slice(simd, &sum[line * LANES - self.start(line)..][..LANES]);
            gradient.store(own.mul_add(source.inverse_scale[line].load(simd), gradient.load(simd)));
        }
        let mut total = zero;
        for residuals in residuals {
            total += residuals.load(simd);
        }
        gradient[self.columns / LANES].0[self.columns % LANES] += total.reduce_sum();
    }
}
