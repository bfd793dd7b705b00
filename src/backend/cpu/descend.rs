//! Steps on listed batches, with the parameters kept in the kernels' layout throughout.

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::{Array2, ArrayView2};

use super::CpuBackend;
use super::fused::Pass;
use super::lookahead::Lookahead;
use super::schedule::{Rows, least_rows};
use crate::backend::{Penalty, View};
use crate::data::Block;
use crate::math::line::{LANES, Line};

/// A [`Penalty`], laid out like the parameters.
struct PackedPenalty {
    l1: Vec<Line>,
    /// Empty without a ridge penalty, which spares a slow division.
    l2: Vec<Line>,
    /// 1 or 0.
    free: Vec<Line>,
}

impl CpuBackend<'_> {
    /// A step for each batch and rate. A batch's gradient is its weighted sum over `weight`.
    pub(super) fn descend_batches<'b>(
        &self,
        theta: &mut Array2<f64>,
        steps: impl Iterator<Item = (&'b [usize], &'b f64)> + Send,
        (size, weight): (usize, f64),
        penalty: &Penalty,
    ) {
        let source = &self.source;
        let penalty = PackedPenalty {
            l1: source.pack(&penalty.l1),
            l2: match penalty.l2.iter().any(|&l2| l2 != 0.0) {
                true => source.pack(&penalty.l2),
                false => Vec::new(),
            },
            free: source.pack(&penalty.free.mapv(f64::from)),
        };
        let mut packed = source.pack(theta);
        let step = |theta: &mut [Line], gradient: &[Line], rate: f64| {
            dispatch!(source.level, simd => penalty.step(simd, theta, gradient, weight, rate));
        };
        if size < 2 * least_rows(packed.len() * LANES) {
            let mut pass = Pass::new(self, &[View::ALL], size);
            let (mut steps, resident) = (steps.peekable(), source.features.resident());
            while let Some((batch, &rate)) = steps.next() {
                if let (Some(block), Some((next, _))) = (resident, steps.peek()) {
                    prefetch_start(block, next);
                }
                pass.terms.sums.gradient.fill(Line::default());
                pass.add(&packed, &Rows::Listed(batch));
                step(&mut packed, &pass.terms.sums.gradient, rate);
            }
        } else {
            // Inside the pool, a step need not put this thread to sleep and wake it again.
            rayon::scope(|_| {
                for (batch, &rate) in steps {
                    let sums = self.fused_sums(&packed, &[View::ALL], &Rows::Listed(batch));
                    step(&mut packed, &sums.gradient, rate);
                }
            });
        }
        *theta = source.unpack(&packed);
    }
}

/// Asks for the first rows of a batch. Its reader asks for the rest.
fn prefetch_start(block: Block<'_>, batch: &[usize]) {
    fn ask<T>(x: ArrayView2<'_, T>, rows: &[usize]) {
        let starts = rows.iter().map(|&row| x.row(row).as_ptr().addr());
        Lookahead::default().jump(starts, x.ncols() * size_of::<T>());
    }
    let rows = &batch[..batch.len().min(2 * LANES)];
    match block {
        Block::F32(x) => ask(x, rows),
        Block::F64(x) => ask(x, rows),
    }
}

impl PackedPenalty {
    /// [`Penalty::step`], a line at a time.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, theta: &mut [Line], sum: &[Line], weight: f64, rate: f64) {
        let step = -rate / weight;
        for (j, line) in theta.iter_mut().enumerate() {
            let old = line.load(simd);
            let moved = sum[j].load(simd).mul_add(step, old);
            let amount = self.l1[j].load(simd) * rate;
            let vanishes = moved.abs().simd_le(amount);
            let shrunk = vanishes.select(f64x8::splat(simd, 0.0), moved - amount.copysign(moved));
            let new = match self.l2.get(j) {
                Some(l2) => shrunk / l2.load(simd).mul_add(rate, 1.0),
                None => shrunk,
            };
            line.store(self.free[j].load(simd).simd_gt(0.0).select(new, old));
        }
    }
}
