//! The binomial family with the logit link. Working from `exp(-|eta|)` keeps both tails accurate.

use fearless_simd::{f64x8, prelude::*};

use crate::family::description::{Description, Totals};
use crate::math::line::{Line, exp, ln_1p};
use crate::math::random::Stream;

pub struct Logistic;

impl Description for Logistic {
    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/canonical/logistic.wgsl")
    }

    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        let tail = (-eta[0].abs()).exp();
        let (yes, no, slope) = match eta[0] > 0.0 {
            true => (1.0, tail, 1.0 - y),
            false => (tail, 1.0, -y),
        };
        residual[0] = ((1.0 - y) * yes - y * no) / (1.0 + tail);
        tail.ln_1p() + slope * eta[0]
    }

    fn curvature(&self, eta: &[f64], _: f64, curvature: &mut [f64]) {
        let tail = (-eta[0].abs()).exp();
        curvature[0] = tail / ((1.0 + tail) * (1.0 + tail));
    }

    #[inline(always)]
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
        let (log_odds, other) = (eta[0].load(y.token()) + offset, -y + 1.0);
        let (tail, leans_yes) = (exp(-log_odds.abs()), log_odds.simd_gt(0.0));
        let (slope, rest) = (leans_yes.select(other, -y), leans_yes.select(-y, other));
        eta[0].store(rest.mul_add(tail, slope) / (tail + 1.0));
        slope.mul_add(log_odds, ln_1p(tail))
    }

    #[inline(always)]
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
        let root = exp(-((eta[0].load(y.token()) + offset) * 0.5).abs());
        eta[0].store(root / root.mul_add(root, 1.0));
    }

    fn mean(&self, eta: &mut [f64]) {
        eta[0] = 1.0 / (1.0 + (-eta[0]).exp());
    }

    fn start(&self, totals: &Totals<'_>, _: usize) -> f64 {
        (totals.classes[1] / totals.classes[0]).ln()
    }

    fn greatest_curvature(&self, _: f64) -> f64 {
        0.25
    }

    fn margin_range(&self, change: &[f64], y: f64) -> (f64, f64) {
        let margin = match y * (1.0 - y) > 0.0 {
            true => -change[0].abs(),
            false => (2.0 * y - 1.0) * change[0],
        };
        (margin, margin)
    }

    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64 {
        f64::from(stream.uniform() * (1.0 + libm::exp(-eta[0])) < 1.0)
    }
}
