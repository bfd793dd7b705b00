//! Counts whose variance is their mean.

use super::law::{Distribution, Terms};
use crate::family::facts::{Dispersion, Facts, Form};
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Poisson;

impl Distribution for Poisson {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["poisson"],
            title: "Poisson",
            form: Form::Poisson,
            dispersion: Dispersion::Assumed,
            ratio: Some(("Rate ratio", "rate_ratio")),
            separation: Some("some zero counts are separated from the other rows"),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/poisson.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, log_mean: R, y: R, _: f64) -> Terms<R> {
        Terms {
            loss: mean - y * log_mean,
            slope: mean - y,
            bend: mean,
            information: mean,
        }
    }

    fn variance(&self, mean: f64, _: f64) -> f64 {
        mean
    }

    fn power(&self, _: f64) -> Option<f64> {
        Some(1.0)
    }

    fn half_deviance(&self, mean: f64, log_mean: f64, y: f64, _: f64) -> f64 {
        match y > 0.0 {
            true => (mean - y) + y * (y.ln() - log_mean),
            false => mean,
        }
    }

    fn saturated(&self, y: f64, _: f64) -> f64 {
        match y {
            0.0 => 0.0,
            _ if y.fract() == 0.0 => y * y.ln() - y - libm::lgamma(y + 1.0),
            _ => f64::NAN,
        }
    }

    fn draw(&self, mean: f64, _: f64, stream: &mut Stream) -> f64 {
        // Beyond this mean, the chance of a 0 is too small to count up from.
        stream.poisson(mean.min(500.0))
    }
}
