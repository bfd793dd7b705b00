//! Means and spreads of columns, in one pass.
//!
//! Each read sums distances from its heaviest row. That row's own share of the spread bounds its
//! distance from the mean, so cancellation costs at most a factor of the rows in a read, whatever
//! the weights and outliers. A constant column sums nothing but zeros.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};
use ndarray::ArrayView2;

use super::schedule::{Rows, least_rows};
use super::sparse;
use super::stored::Stored;
use super::tile::group_of;
use crate::backend::Sample;
use crate::data::{Block, Features, Moments, Scratch};
use crate::math::line::LANES;
use crate::math::simd::prefetch;

/// Prefetching runs about this far ahead, by whole groups of rows.
const PREFETCH_BYTES: isize = 8 << 10;

/// The moments of every column.
pub fn moments(features: &Features<'_>, weights: Option<&[f64]>) -> Moments {
    sample_moments(features, weights, Sample::ALL)
}

/// The same over some of the rows.
pub fn sample_moments(features: &Features<'_>, weights: Option<&[f64]>, sample: Sample) -> Moments {
    if let Some(parts) = features.parts() {
        let of_dense = &|dense: &Features<'_>| sample_moments(dense, weights, sample);
        return sparse::moments((features, parts), (weights, sample), of_dense);
    }
    let columns = features.columns();
    let task = |rows: &Rows<'_>| {
        let (mut sums, mut scratch) = (MomentSums::default(), Scratch::default());
        sums.all = Moments::empty(columns);
        for range in rows.reads(columns) {
            let weights = weights.map(|weights| &weights[range.clone()]);
            if weights.is_none_or(|weights| weights.iter().any(|&weight| weight > 0.0)) {
                sums.add(features.read(range, &mut scratch), weights);
            }
        }
        sums.all
    };
    let rows = Rows::sampled(sample, features.rows());
    rows.reduce(least_rows(columns), &task, &|all, part| all.merge(&part))
}

/// The moments of the blocks that one thread has read.
#[derive(Default)]
pub struct MomentSums {
    pub all: Moments,
    part: Moments,
    kept: Kept,
}

impl MomentSums {
    pub fn add(&mut self, block: Block<'_>, weights: Option<&[f64]>) {
        let (Self { all, part, kept }, (rows, columns)) = (self, block.shape());
        for moments in [&mut *all, &mut *part] {
            moments.mean.resize(columns, 0.0);
            moments.squares.resize(columns, 0.0);
        }
        kept.choose(rows, weights);
        if kept.rows.is_empty() {
            return;
        }
        match block {
            Block::F32(x) => dispatch!(Level::new(), s => measure(s, x, kept, part)),
            Block::F64(x) => dispatch!(Level::new(), s => measure(s, x, kept, part)),
        }
        all.merge(part);
    }
}

/// The rows of a read that have weight.
#[derive(Default)]
struct Kept {
    rows: Vec<usize>,
    /// Padded with zeros to whole groups.
    weights: Vec<f64>,
    total: f64,
    heaviest: usize,
}

impl Kept {
    fn choose(&mut self, rows: usize, weights: Option<&[f64]>) {
        self.rows.clear();
        self.weights.clear();
        if let Some(weights) = weights {
            self.rows.extend((0..rows).filter(|&i| weights[i] > 0.0));
            self.weights.extend(self.rows.iter().map(|&i| weights[i]));
            let by_weight = |a: &usize, b: &usize| weights[*a].total_cmp(&weights[*b]);
            self.heaviest = self.rows.iter().copied().max_by(by_weight).unwrap_or(0);
            self.total = self.weights.iter().sum();
        } else {
            self.rows.extend(0..rows);
            self.weights.resize(rows, 1.0);
            self.total = rows as f64;
        }
        let padded = self.rows.len().next_multiple_of(LANES);
        self.weights.resize(padded, 0.0);
    }
}

#[inline(always)]
fn measure<S: Simd, T: Stored>(simd: S, x: ArrayView2<'_, T>, kept: &Kept, out: &mut Moments) {
    let (whole, group_bytes) = (
        x.ncols() / LANES,
        x.strides()[0] * (LANES * size_of::<T>()) as isize,
    );
    let ahead = group_bytes * (PREFETCH_BYTES / group_bytes.abs().max(1)).max(1);
    let origin = group_of(&x, &[kept.heaviest], 0)[0];
    let (sums, squares) = (&mut out.mean[..x.ncols()], &mut out.squares[..x.ncols()]);
    sums.fill(0.0);
    squares.fill(0.0);
    for (rows, weights) in (kept.rows.chunks(LANES)).zip(kept.weights.as_chunks::<LANES>().0) {
        let group = group_of(&x, rows, 0);
        for j in 0..whole {
            let origin = T::widen(simd, &origin.as_chunks().0[j]);
            let mut sum = f64x8::load_array_ref(simd, &sums.as_chunks().0[j]);
            let mut square = f64x8::load_array_ref(simd, &squares.as_chunks().0[j]);
            for (row, &weight) in group.iter().zip(weights) {
                let values = &row.as_chunks().0[j];
                prefetch(values.as_ptr().addr().wrapping_add_signed(ahead));
                let distance = T::widen(simd, values) - origin;
                let weighted = distance * weight;
                (sum, square) = (sum + weighted, weighted.mul_add(distance, square));
            }
            sum.store_array(&mut sums.as_chunks_mut().0[j]);
            square.store_array(&mut squares.as_chunks_mut().0[j]);
        }
        for j in whole * LANES..x.ncols() {
            let (mut sum, mut square) = (0.0, 0.0);
            for (row, &weight) in group.iter().zip(weights) {
                let distance = row[j].into() - origin[j].into();
                sum += distance * weight;
                square += distance * weight * distance;
            }
            sums[j] += sum;
            squares[j] += square;
        }
    }
    for ((sum, square), &origin) in sums.iter_mut().zip(squares).zip(origin) {
        let shift = *sum / kept.total;
        *square -= *sum * shift;
        *sum = origin.into() + shift;
    }
    out.weight = kept.total;
}
