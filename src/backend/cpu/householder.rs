//! The triangular factor of a QR factorisation, updated by a few rows at a time.
//!
//! A general QR would factorise the triangle anew with every block, and outside the cache.

use crate::math::line::{LANES, Line};
use std::array;

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use ndarray::Array2;

/// The rows of an update: enough to hide a reflection's root and divisions, and few enough for
/// one column of them to stay in registers.
const DEPTH: usize = 20;
/// A squared length that is nothing but rounding, and too small to divide by.
const NEGLIGIBLE: f64 = 1e-280;

pub struct Triangle {
    level: Level,
    size: usize,
    /// Row by row. The diagonal is never negative.
    upper: Vec<Line>,
    /// The rows that wait to be folded in, line by line.
    waiting: Vec<[Line; DEPTH]>,
    count: usize,
}

impl Triangle {
    /// The factor of no rows of `size` columns.
    pub fn new(size: usize, level: Level) -> Self {
        let lines = size.div_ceil(LANES);
        Self {
            level,
            size,
            upper: vec![Line::default(); size * lines],
            waiting: vec![[Line::default(); DEPTH]; lines],
            count: 0,
        }
    }

    /// Adds a row. `line` is asked for each of its lines in turn.
    #[inline(always)]
    pub fn push(&mut self, mut line: impl FnMut(usize) -> Line) {
        for (index, lines) in self.waiting.iter_mut().enumerate() {
            lines[self.count] = line(index);
        }
        self.count += 1;
        if self.count == DEPTH {
            self.fold();
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        other.fold();
        for row in other.upper.chunks(other.waiting.len()) {
            self.push(|index| row[index]);
        }
    }

    pub fn finish(mut self) -> Array2<f64> {
        self.fold();
        let lines = self.waiting.len();
        Array2::from_shape_fn([self.size; 2], |(i, j)| {
            self.upper[i * lines + j / LANES].0[j % LANES]
        })
    }

    fn fold(&mut self) {
        for lines in &mut self.waiting {
            lines[self.count..].fill(Line::default());
        }
        if std::mem::take(&mut self.count) > 0 {
            dispatch!(self.level, simd => self.reflect(simd));
        }
    }

    /// Reflects each column of the waiting rows onto the diagonal.
    #[inline(always)]
    fn reflect<S: Simd>(&mut self, simd: S) {
        let zero = f64x8::splat(simd, 0.0);
        let lanes = f64x8::from_fn(simd, |lane| lane as f64);
        for (j, row) in self.upper.chunks_mut(self.waiting.len()).enumerate() {
            let (first, lane) = (j / LANES, j % LANES);
            let mut column = [0.0; DEPTH];
            for (value, line) in column.iter_mut().zip(&self.waiting[first]) {
                *value = line.0[lane];
            }
            // Four sums at a time, here and below, so that none waits for the last addition.
            let (fours, mut squares) = (column.as_chunks::<4>().0, [0.0; 4]);
            for four in fours {
                squares = array::from_fn(|i| squares[i] + four[i] * four[i]);
            }
            let below = (squares[0] + squares[1]) + (squares[2] + squares[3]);
            if below < NEGLIGIBLE {
                continue;
            }
            let pivot = row[first].0[lane];
            let length = (pivot * pivot + below).sqrt();
            // This is `pivot - length`, without the cancellation.
            let head = -below / (pivot + length);
            let factor = f64x8::splat(simd, (length * head).recip());
            let mut factors = lanes.simd_gt(lane as f64).select(factor, zero);
            for (upper, lines) in row[first..].iter_mut().zip(&mut self.waiting[first..]) {
                let mut sums = [upper.load(simd) * head, zero, zero, zero];
                for (lines, four) in lines.as_chunks::<4>().0.iter().zip(fours) {
                    for i in 0..4 {
                        sums[i] = lines[i].load(simd).mul_add(four[i], sums[i]);
                    }
                }
                let share = ((sums[0] + sums[1]) + (sums[2] + sums[3])) * factors;
                upper.store(share.mul_add(head, upper.load(simd)));
                for (line, &value) in lines.iter_mut().zip(&column) {
                    line.store(share.mul_add(value, line.load(simd)));
                }
                factors = factor;
            }
            row[first].0[lane] = length;
        }
    }
}
