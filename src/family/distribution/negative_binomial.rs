//! Counts that vary more than Poisson's: `mean + mean² / theta`.

use super::law::{Distribution, Terms};
use super::poisson::Poisson;
use crate::base::settings::THETA;
use crate::family::facts::{Dispersion, Facts};
use crate::math::random::Stream;
use crate::math::real::Real;
use crate::math::rising::log_rising;

pub struct NegativeBinomial;

impl Distribution for NegativeBinomial {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["negative-binomial", "negative_binomial", "negbin"],
            title: "Negative binomial",
            parameter: Some((THETA, 1.0)),
            dispersion: Dispersion::Implied,
            ratio: Some(("Rate ratio", "rate_ratio")),
            separation: Some("some zero counts are separated from the other rows"),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/negative_binomial.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, _: R, y: R, theta: f64) -> Terms<R> {
        // A mean that has underflowed must leave a count of 0 a finite loss.
        let (odds, one) = (mean * theta.recip() + 1e-290, y.constant(1.0));
        let damping = one / (odds + 1.0);
        Terms {
            loss: odds.log_1p() * theta + y * (one / odds).log_1p(),
            slope: (mean - y) * damping,
            bend: (y + theta) * odds * damping * damping,
            information: mean * damping,
        }
    }

    fn variance(&self, mean: f64, theta: f64) -> f64 {
        mean + mean * mean / theta
    }

    fn half_deviance(&self, mean: f64, log_mean: f64, y: f64, theta: f64) -> f64 {
        let own = if y > 0.0 {
            y * (y.ln() - log_mean)
        } else {
            0.0
        };
        own - (y + theta) * ((y - mean) / (mean + theta)).ln_1p()
    }

    fn saturated(&self, y: f64, theta: f64) -> f64 {
        Poisson.saturated(y, 0.0) + log_rising(theta, y)[0] + y - (y + theta) * (y / theta).ln_1p()
    }

    fn draw(&self, mean: f64, theta: f64, stream: &mut Stream) -> f64 {
        Poisson.draw(mean * stream.gamma(theta) / theta, 0.0, stream)
    }

    fn refuses(&self, theta: f64) -> Option<&'static str> {
        (!(1e-10..=1e15).contains(&theta)).then_some("must be from 1e-10 to 1e15")
    }
}
