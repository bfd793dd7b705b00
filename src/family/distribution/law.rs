//! What a family has to say, whatever its link.

use crate::family::facts::{Facts, Form, Target};
use crate::family::link::Link;
use crate::math::random::Stream;
use crate::math::real::Real;

/// A row's loss, and its derivatives in some variable.
#[derive(Clone, Copy)]
pub struct Terms<R> {
    pub loss: R,
    pub slope: R,
    pub bend: R,
    /// What `bend` is expected to be, if the model holds.
    pub information: R,
}

/// The sums over some rows that their log-likelihood is made from.
#[derive(Clone, Copy, Default)]
pub struct Likelihood {
    pub weight: f64,
    /// The rows, or the sum of their weights if those count repeats.
    pub observations: f64,
    /// Of the logarithms of precision weights.
    pub log_weights: f64,
    pub half_deviance: f64,
    /// Of what the targets alone add to the log-likelihood.
    pub saturated: f64,
}

/// The distribution of a target about its mean. `parameter` is that of [`Facts::parameter`].
pub trait Distribution {
    fn facts(&self) -> &'static Facts;

    /// The WGSL twin of [`Self::terms`].
    fn shader(&self) -> &'static str;

    /// The loss, with derivatives in the logarithm of the mean.
    fn terms<R: Real>(mean: R, log_mean: R, y: R, parameter: f64) -> Terms<R>
    where
        Self: Sized;

    /// The variance at a dispersion of 1.
    fn variance(&self, mean: f64, parameter: f64) -> f64;

    /// The power of the mean that the variance is, if it is one.
    fn power(&self, _parameter: f64) -> Option<f64> {
        None
    }

    /// The loss above that of a perfect fit.
    fn half_deviance(&self, mean: f64, log_mean: f64, y: f64, parameter: f64) -> f64;

    /// What the target alone adds to the log-likelihood, which is NaN if it has none.
    fn saturated(&self, _y: f64, _parameter: f64) -> f64 {
        0.0
    }

    /// Not finite if there is none. As given here, it suits a dispersion of 1.
    fn log_likelihood(&self, sums: &Likelihood) -> f64 {
        sums.saturated - sums.half_deviance
    }

    /// A random target.
    fn draw(&self, mean: f64, parameter: f64, stream: &mut Stream) -> f64;

    fn target(&self, _parameter: f64) -> Target {
        self.facts().target
    }

    /// Whether a mean may be negative.
    fn has_signed_mean(&self) -> bool {
        false
    }

    fn form(&self, link: Link, _parameter: f64) -> Form {
        match link == self.facts().link {
            true => self.facts().form,
            false => Form::Composed,
        }
    }

    /// The rule that this value of the parameter breaks.
    fn refuses(&self, _parameter: f64) -> Option<&'static str> {
        None
    }
}
