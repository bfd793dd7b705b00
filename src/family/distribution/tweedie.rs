//! Amounts whose variance is a power of their mean. Between 1 and 2, some are exactly 0.

use super::law::{Distribution, Likelihood, Terms};
use super::poisson::Poisson;
use crate::base::settings::POWER;
use crate::family::facts::{Facts, Form, Target};
use crate::family::link::Link;
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Tweedie;

impl Distribution for Tweedie {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["tweedie"],
            title: "Tweedie",
            parameter: Some((POWER, 1.5)),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/tweedie.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(_: R, log_mean: R, y: R, power: f64) -> Terms<R> {
        let (low, high) = (1.0 - power, 2.0 - power);
        let (lower, higher) = (
            (log_mean * low).finite_exp(),
            (log_mean * high).finite_exp(),
        );
        Terms {
            loss: log_mean.growth(high, higher) - y * log_mean.growth(low, lower),
            slope: higher - y * lower,
            bend: higher * high - y * lower * low,
            information: higher,
        }
    }

    fn variance(&self, mean: f64, power: f64) -> f64 {
        mean.powf(power)
    }

    fn power(&self, power: f64) -> Option<f64> {
        Some(power)
    }

    fn half_deviance(&self, _: f64, log_mean: f64, y: f64, power: f64) -> f64 {
        let (low, high) = (1.0 - power, 2.0 - power);
        if y > 0.0 {
            // In units of the target, so that nothing cancels but what must.
            let log_y = y.ln();
            (high * log_y).exp() * Self::terms(0.0, log_mean - log_y, 1.0, power).loss
        } else {
            let pull = if y < 0.0 {
                y * (low * log_mean).exp() / low
            } else {
                0.0
            };
            (high * log_mean).exp() / high - pull
        }
    }

    /// The density has no closed form.
    fn log_likelihood(&self, _: &Likelihood) -> f64 {
        f64::NAN
    }

    /// Outside the powers from 1 to 2, only the mean and the variance are right.
    fn draw(&self, mean: f64, power: f64, stream: &mut Stream) -> f64 {
        let precision = libm::pow(mean, 2.0 - power);
        if power <= 0.0 {
            mean + libm::pow(mean, 0.5 * power) * stream.normal()
        } else if power == 1.0 {
            Poisson.draw(mean, 0.0, stream)
        } else if power < 2.0 {
            let (rate, shape) = (precision / (2.0 - power), (2.0 - power) / (power - 1.0));
            let events = Poisson.draw(rate, 0.0, stream);
            stream.gamma(events * shape) * mean / (rate.min(500.0) * shape)
        } else {
            let shape = (4.0 * precision).clamp(0.25, 1e6);
            mean * stream.gamma(shape) / shape
        }
    }

    fn target(&self, power: f64) -> Target {
        match power {
            ..=0.0 => Target::ANY,
            ..2.0 => Target::AtLeast(0.0, "a tweedie target cannot be negative at this power"),
            _ => Target::AtLeast(
                f64::MIN_POSITIVE,
                "a tweedie target must be above 0 at a power of 2 or more",
            ),
        }
    }

    fn form(&self, link: Link, power: f64) -> Form {
        match (link, power) {
            (Link::Identity, 0.0) => Form::Linear,
            _ => Form::Composed,
        }
    }

    fn refuses(&self, power: f64) -> Option<&'static str> {
        let is_valid = power.abs() <= 20.0 && (power <= 0.0 || power >= 1.0);
        (!is_valid).then_some("must be from 1 to 20, or from -20 to 0")
    }
}
