//! Least squares.

use fearless_simd::{f64x8, prelude::*};

use crate::family::description::{Description, Totals};
use crate::math::line::Line;
use crate::math::random::Stream;

pub struct Linear;

impl Description for Linear {
    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/canonical/linear.wgsl")
    }

    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        residual[0] = eta[0] - y;
        0.5 * residual[0] * residual[0]
    }

    fn curvature(&self, _: &[f64], _: f64, curvature: &mut [f64]) {
        curvature[0] = 1.0;
    }

    #[inline(always)]
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
        let residual = eta[0].load(y.token()) + offset - y;
        eta[0].store(residual);
        residual * residual * 0.5
    }

    #[inline(always)]
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], _: f64x8<S>, _: f64x8<S>) {
        eta[0] = Line([1.0; _]);
    }

    fn mean(&self, _: &mut [f64]) {}

    /// The target is centred wherever there is an intercept.
    fn start(&self, _: &Totals<'_>, _: usize) -> f64 {
        0.0
    }

    fn greatest_curvature(&self, _: f64) -> f64 {
        1.0
    }

    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64 {
        eta[0] + stream.normal()
    }
}
