//! All that there is to know about one family with one link.

use fearless_simd::{f64x8, prelude::*};

use crate::math::line::Line;
use crate::math::random::Stream;

/// The facts that need no arithmetic.
pub struct Facts {
    /// The family's name, and then any others that users may call it by.
    pub names: &'static [&'static str],
    /// The name as it starts a sentence.
    pub title: &'static str,
    /// The WGSL twins of [`Description::loss`] and [`Description::curvature`].
    pub shader: &'static str,
    pub target: Target,
    pub bend: Bend,
    pub dispersion: Dispersion,
    /// Whether the logarithm of an exposure is a fitting offset, as it is under a log link.
    pub takes_exposure: bool,
    /// What the exponential of a coefficient is called: as a heading, and as a key.
    pub ratio: Option<(&'static str, &'static str)>,
    /// What it means when no finite coefficients are best, if that can happen.
    pub separation: Option<&'static str>,
    /// The spread of a synthetic linear predictor, and its centre in messy data.
    pub synthetic: (f64, f64),
}

/// What a target holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Target {
    /// Numbers from this one up, and the rule that a smaller one breaks.
    AtLeast(f64, &'static str),
    /// The share of the second of two classes, which a class index is too.
    Share,
    /// A class index. Each class has an output.
    Class,
}

/// How the curvature depends on the linear predictor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bend {
    /// It is 1, so one Gram matrix describes the whole loss.
    Constant,
    /// It never exceeds `greatest_curvature`.
    Bounded,
    Unbounded,
}

/// What is known of the target's variance about its mean.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispersion {
    /// It has a factor that the fit estimates, so statistics follow Student's t.
    Estimated,
    /// The mean is assumed to settle it, and the metrics check that.
    Assumed,
    /// The mean does settle it.
    Implied,
}

/// The weighted totals of a response that a first guess is made from.
pub struct Totals<'t> {
    /// `Σ weight * y`, for a target of numbers.
    pub target: f64,
    /// `Σ weight * exp(offset)`, for a loss that takes an exposure.
    pub exposure: f64,
    /// The weight of each class.
    pub classes: &'t [f64],
}

/// One row's part in the metrics.
#[derive(Default)]
pub struct Misfit {
    /// The loss above that of a perfect fit.
    pub half_deviance: f64,
    /// The log-likelihood of a perfect fit, unless the dispersion is estimated.
    pub saturated: f64,
    /// The mean less the target, for a target of numbers.
    pub error: f64,
    /// The variance that the mean implies, if the dispersion is assumed.
    pub variance: f64,
}

/// A row's loss as a function of its linear predictor `eta`, which has an entry for each output.
pub trait Description {
    fn facts(&self) -> &'static Facts;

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

    /// As given here, it suits a loss of 0 at a perfect fit. `room` is as long as `eta`.
    fn misfit(&self, eta: &[f64], y: f64, room: &mut [f64]) -> Misfit {
        Misfit {
            half_deviance: self.loss(eta, y, room),
            error: room[0],
            ..Misfit::default()
        }
    }

    /// A random target.
    fn draw(&self, eta: &[f64], stream: &mut Stream) -> f64;
}
