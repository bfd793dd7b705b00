//! Several classes. A softmax is its only link, so all that is said here is of one class alone.

use super::law::{Distribution, Terms};
use super::logistic::Logistic;
use crate::family::facts::{Dispersion, Facts, Form, Target};
use crate::family::link::Link;
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Multinomial;

impl Distribution for Multinomial {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["multinomial"],
            title: "Multinomial",
            link: Link::Logit,
            form: Form::Multinomial,
            target: Target::Class,
            dispersion: Dispersion::Implied,
            separation: Some("the classes are separated, in all rows or in some,"),
            synthetic: (1.0, -3.0),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        ""
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, log_mean: R, y: R, parameter: f64) -> Terms<R> {
        Logistic::terms(mean, log_mean, y, parameter)
    }

    fn variance(&self, mean: f64, parameter: f64) -> f64 {
        Logistic.variance(mean, parameter)
    }

    fn half_deviance(&self, mean: f64, log_mean: f64, y: f64, parameter: f64) -> f64 {
        Logistic.half_deviance(mean, log_mean, y, parameter)
    }

    fn draw(&self, mean: f64, parameter: f64, stream: &mut Stream) -> f64 {
        Logistic.draw(mean, parameter, stream)
    }
}
