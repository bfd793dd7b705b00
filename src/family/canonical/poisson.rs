//! Counts, with a log link.

use fearless_simd::{f64x8, prelude::*};

use crate::family::description::{Description, Totals};
use crate::math::line::{Line, exp};
use crate::math::random::Stream;

/// Heavy tails would otherwise give synthetic counts that swamp all the others.
const LARGEST_LOG_COUNT: f64 = 6.0;

pub struct Poisson;

impl Description for Poisson {
    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/canonical/poisson.wgsl")
    }

    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        let mean = eta[0].exp();
        residual[0] = mean - y;
        mean - y * eta[0]
    }

    fn curvature(&self, eta: &[f64], _: f64, curvature: &mut [f64]) {
        curvature[0] = eta[0].exp();
    }

    #[inline(always)]
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
        let log_mean = eta[0].load(y.token()) + offset;
        let mean = exp(log_mean);
        eta[0].store(mean - y);
        mean - y * log_mean
    }

    #[inline(always)]
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
        eta[0].store(exp((eta[0].load(y.token()) + offset) * 0.5));
    }

    fn mean(&self, eta: &mut [f64]) {
        eta[0] = eta[0].exp();
    }

    fn start(&self, totals: &Totals<'_>, _: usize) -> f64 {
        (totals.target / totals.exposure).ln()
    }

    fn greatest_curvature(&self, mean: f64) -> f64 {
        2.0 * mean.max(1.0)
    }

    fn typical_curvature(&self, mean: f64) -> f64 {
        mean.max(f64::EPSILON)
    }

    fn margin_range(&self, change: &[f64], y: f64) -> (f64, f64) {
        let margin = -if y == 0.0 { change[0] } else { change[0].abs() };
        (margin, margin)
    }

    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64 {
        stream.poisson(libm::exp(eta[0].min(LARGEST_LOG_COUNT)))
    }
}
