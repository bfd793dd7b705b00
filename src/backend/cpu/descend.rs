//! Steps on listed batches, with the parameters kept in the kernels' layout throughout.

use fearless_simd::{dispatch, f64x8, prelude::*};
use ndarray::Array2;

use super::CpuBackend;
use super::fused::Pass;
use super::schedule::{Rows, least_rows};
use super::simd::{LANES, Line};
use crate::backend::{Fold, Penalty};

/// A [`Penalty`], laid out like the parameters.
struct PackedPenalty {
    l1: Vec<Line>,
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
            l2: source.pack(&penalty.l2),
            free: source.pack(&penalty.free.mapv(f64::from)),
        };
        let mut packed = source.pack(theta);
        let step = |theta: &mut [Line], gradient: &[Line], rate: f64| {
            dispatch!(source.level, simd => penalty.step(simd, theta, gradient, weight, rate));
        };
        if size < 2 * least_rows(packed.len() * LANES) {
            let mut pass = Pass::new(self, &[Fold::All], size);
            for (batch, &rate) in steps {
                pass.terms.sums.gradient.fill(Line::default());
                pass.add(&packed, &Rows::Listed(batch));
                step(&mut packed, &pass.terms.sums.gradient, rate);
            }
        } else {
            // Inside the pool, a step need not put this thread to sleep and wake it again.
            rayon::scope(|_| {
                for (batch, &rate) in steps {
                    let sums = self.fused_sums(&packed, &[Fold::All], &Rows::Listed(batch));
                    step(&mut packed, &sums.gradient, rate);
                }
            });
        }
        *theta = source.unpack(&packed);
    }
}

impl PackedPenalty {
    /// [`Penalty::step`], a line at a time.
    #[inline(always)]
    fn step<S: Simd>(&self, simd: S, theta: &mut [Line], sum: &[Line], weight: f64, rate: f64) {
        for (j, line) in theta.iter_mut().enumerate() {
            let old = line.load(simd);
            let moved = sum[j].load(simd).mul_add(-rate / weight, old);
            let amount = self.l1[j].load(simd) * rate;
            let vanishes = moved.abs().simd_le(amount);
            let shrunk = vanishes.select(f64x8::splat(simd, 0.0), moved - amount.copysign(moved));
            let new = shrunk / self.l2[j].load(simd).mul_add(rate, 1.0);
            line.store(self.free[j].load(simd).simd_gt(0.0).select(new, old));
        }
    }
}
