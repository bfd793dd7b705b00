//! Positive amounts, whose standard deviation is in proportion to their mean.

use super::law::{Distribution, Likelihood, Terms};
use crate::family::facts::{Facts, Target};
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Gamma;

impl Distribution for Gamma {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["gamma"],
            title: "Gamma",
            target: Target::AtLeast(
                f64::MIN_POSITIVE,
                "a gamma target must be above 0; the tweedie family allows zeros",
            ),
            unseen_parameters: 1,
            separation: None,
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/gamma.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, log_mean: R, y: R, _: f64) -> Terms<R> {
        let (ratio, one) = (y / mean, y.constant(1.0));
        Terms {
            loss: ratio + log_mean,
            slope: one - ratio,
            bend: ratio,
            information: one,
        }
    }

    fn variance(&self, mean: f64, _: f64) -> f64 {
        mean * mean
    }

    fn power(&self, _: f64) -> Option<f64> {
        Some(2.0)
    }

    fn half_deviance(&self, mean: f64, _: f64, y: f64, _: f64) -> f64 {
        let ratio = y / mean;
        (ratio - 1.0) - ratio.ln()
    }

    fn saturated(&self, y: f64, _: f64) -> f64 {
        -y.ln()
    }

    /// With the shape that R takes, which is near the likeliest one.
    fn log_likelihood(&self, sums: &Likelihood) -> f64 {
        let shape = 0.5 * sums.weight / sums.half_deviance;
        sums.saturated + sums.weight * (shape * (shape.ln() - 1.0) - libm::lgamma(shape) - 0.5)
    }

    fn draw(&self, mean: f64, _: f64, stream: &mut Stream) -> f64 {
        0.5 * mean * stream.gamma(2.0)
    }
}
