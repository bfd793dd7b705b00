//! The functions of [`Family`] for eight rows at a time.

use fearless_simd::{f64x8, prelude::*};

use super::responses::Responses;
use super::simd::{Line, exp, ln_1p};
use crate::Family;

/// Returns the losses, and replaces `eta` (a line for each output, less offsets) by the residuals.
#[inline(always)]
pub fn loss<S: Simd>(simd: S, family: Family, eta: &mut [Line], rows: &Responses) -> f64x8<S> {
    let (first, y) = (
        eta[0].load(simd) + rows.offset.load(simd),
        rows.y.load(simd),
    );
    let (loss, residual) = match family {
        Family::Linear => ((first - y) * (first - y) * 0.5, first - y),
        Family::Logistic => {
            let sign = y * 2.0 - 1.0;
            let margin = sign * first;
            let (tail, right) = (exp(-margin.abs()), margin.simd_gt(0.0));
            let miss = right.select(tail, f64x8::splat(simd, 1.0)) / (tail + 1.0);
            let shortfall = right.select(f64x8::splat(simd, 0.0), -margin);
            (ln_1p(tail) + shortfall, -sign * miss)
        }
        Family::Poisson => {
            let mean = exp(first);
            (mean - y * first, mean - y)
        }
        // An offset that is common to all classes cancels.
        Family::Multinomial => return softmax_loss(eta, y),
    };
    eta[0].store(residual);
    loss
}

/// Replaces `eta` by the root of the curvature, or by the probabilities of several classes.
#[inline(always)]
pub fn curvature_factors<S: Simd>(simd: S, family: Family, eta: &mut [Line], rows: &Responses) {
    let half = (eta[0].load(simd) + rows.offset.load(simd)) * 0.5;
    match family {
        Family::Linear => eta[0].store(f64x8::splat(simd, 1.0)),
        Family::Logistic => {
            let root = exp(-half.abs());
            eta[0].store(root / root.mul_add(root, 1.0));
        }
        Family::Poisson => eta[0].store(exp(half)),
        // With no true class, the residuals are the probabilities.
        Family::Multinomial => _ = softmax_loss(eta, f64x8::splat(simd, -1.0)),
    }
}

/// Replaces a change in the linear predictors by the curvature times it. `factors` are those of
/// [`curvature_factors`].
#[inline(always)]
pub fn bend<S: Simd>(simd: S, factors: &[Line], change: &mut [Line]) {
    if let ([root], [change]) = (factors, &mut *change) {
        return change.store(change.load(simd) * root.load(simd) * root.load(simd));
    }
    let mut mean = f64x8::splat(simd, 0.0);
    for (share, change) in factors.iter().zip(&*change) {
        mean = share.load(simd).mul_add(change.load(simd), mean);
    }
    for (share, change) in factors.iter().zip(change) {
        change.store(share.load(simd) * (change.load(simd) - mean));
    }
}

#[inline(always)]
fn softmax_loss<S: Simd>(eta: &mut [Line], y: f64x8<S>) -> f64x8<S> {
    let simd = y.token();
    let zero = f64x8::splat(simd, 0.0);
    let mut top = eta[0].load(simd);
    for line in &*eta {
        top = top.max(line.load(simd));
    }
    // The winner's 1 and the true class's share stay out of the sums, where they would round the
    // small terms away.
    let (mut ties, mut losers, mut wrong, mut gap) = (zero - 1.0, zero, zero, zero);
    for (class, line) in eta.iter_mut().enumerate() {
        let below = line.load(simd) - top;
        let (share, wins, is_true) = (exp(below), below.simd_eq(0.0), y.simd_eq(class as f64));
        ties += wins.select(share, zero);
        losers += wins.select(zero, share);
        wrong += is_true.select(zero, share);
        gap = is_true.select(below, gap);
        line.store(share);
    }
    let rest = ties + losers;
    let inverse_total = (rest + 1.0).recip();
    for (class, line) in eta.iter_mut().enumerate() {
        line.store(y.simd_eq(class as f64).select(-wrong, line.load(simd)) * inverse_total);
    }
    ln_1p(rest) - gap
}
