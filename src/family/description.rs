//! What the kernels and the solvers need to know of one family with one link.

use fearless_simd::{f64x8, prelude::*};

use crate::math::line::Line;
use crate::math::random::Stream;

/// The weighted totals of a response that a first guess is made from.
pub struct Totals<'t> {
    /// `Σ weight * y`, for a target of numbers.
    pub target: f64,
    /// `Σ weight * exp(offset)` for a loss that takes an exposure, and otherwise `Σ weight`.
    pub exposure: f64,
    /// The weight of each class.
    pub classes: &'t [f64],
}

/// A row's loss as a function of its linear predictor `eta`, which has an entry for each output.
pub trait Description {
    /// The WGSL twins of [`Self::loss`] and [`Self::curvature`].
    fn shader(&self) -> &'static str;

    /// Returns the loss, and writes its derivative to `residual`.
    fn loss(&self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64;

    /// Writes the second derivatives: outputs x outputs, row-major. Where the loss is not convex,
    /// their expected values stand in, since the kernels take a root.
    fn curvature(&self, eta: &[f64], y: f64, curvature: &mut [f64]);

    /// [`Self::loss`] of eight rows. `eta` lacks the offsets, and is replaced by the residuals.
    fn losses<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S>
    where
        Self: Sized;

    /// Likewise replaces `eta` by the root of the curvature, or by the classes' probabilities.
    fn curvature_factors<S: Simd>(&self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>)
    where
        Self: Sized;

    /// Turns `eta` into the predicted mean or probabilities.
    fn mean(&self, eta: &mut [f64]);

    /// An output's best intercept for zero coefficients, or nearly so with offsets.
    fn start(&self, totals: &Totals<'_>, output: usize) -> f64;

    /// The curvature of a typical row at its greatest, given the target's mean.
    fn greatest_curvature(&self, mean: f64) -> f64;

    /// The same near the optimum.
    fn typical_curvature(&self, mean: f64) -> f64 {
        self.greatest_curvature(mean)
    }

    /// The least and greatest change in a row's margins when `eta` moves by `change`.
    ///
    /// A row's loss falls for ever along a direction that raises its margins. Where the loss has
    /// a finite minimum, every move counts as lowering the margin.
    fn margin_range(&self, change: &[f64], _y: f64) -> (f64, f64) {
        (-change[0].abs(), -change[0].abs())
    }

    /// A random target.
    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64;
}
