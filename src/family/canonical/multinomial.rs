//! The log loss of a softmax. An offset moves every class alike, so it changes nothing.

use fearless_simd::{f64x8, prelude::*};

use crate::family::description::{Description, Totals};
use crate::math::line::{Line, exp, ln_1p};
use crate::math::random::Stream;

pub struct Multinomial;

impl Description for Multinomial {
    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/canonical/multinomial.wgsl")
    }

    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        let class = y as usize;
        residual.copy_from_slice(eta);
        let (top, log_sum) = softmax(residual);
        residual[class] = 0.0;
        residual[class] = -residual.iter().sum::<f64>();
        (top - eta[class]) + log_sum
    }

    fn curvature(&self, eta: &[f64], _: f64, curvature: &mut [f64]) {
        let mut p = eta.to_vec();
        softmax(&mut p);
        for (a, row) in curvature.chunks_exact_mut(p.len()).enumerate() {
            row.iter_mut().zip(&p).for_each(|(h, pb)| *h = -p[a] * pb);
            // The row sums to zero, which avoids the cancellation in 1 - p.
            row[a] = 0.0;
            row[a] = -row.iter().sum::<f64>();
        }
    }

    #[inline(always)]
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, _: f64x8<S>) -> f64x8<S> {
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

    #[inline(always)]
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
        // With no true class, the residuals are the probabilities.
        self.losses(eta, f64x8::splat(y.token(), -1.0), offset);
    }

    fn mean(&self, eta: &mut [f64]) {
        softmax(eta);
    }

    fn start(&self, totals: &Totals<'_>, output: usize) -> f64 {
        (totals.classes[output] / totals.classes[0]).ln()
    }

    fn greatest_curvature(&self, _: f64) -> f64 {
        0.5
    }

    fn margin_range(&self, change: &[f64], y: f64) -> (f64, f64) {
        let margins = change.iter().map(|other| change[y as usize] - other);
        margins.fold((0.0, 0.0), |(low, high), m| (m.min(low), m.max(high)))
    }

    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64 {
        let noisy = eta.iter().map(|eta| eta + stream.gumbel()).enumerate();
        let winner = noisy.max_by(|a, b| a.1.total_cmp(&b.1));
        winner.map_or(0.0, |(class, _)| class as f64)
    }
}

/// Replaces `eta` by its softmax. Returns the largest `eta`, and `log Σ exp(eta - largest)`.
fn softmax(eta: &mut [f64]) -> (f64, f64) {
    let top = eta.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let winner = eta.iter().position(|&value| value == top);
    let mut rest = 0.0;
    for (class, value) in eta.iter_mut().enumerate() {
        *value = (*value - top).exp();
        if Some(class) != winner {
            rest += *value;
        }
    }
    eta.iter_mut().for_each(|value| *value /= 1.0 + rest);
    (top, rest.ln_1p())
}
