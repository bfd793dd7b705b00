//! The binomial distribution. Its formulas are those of one side, with its share of the row as
//! the target. A row is the sum of its successes and its failures.

use super::law::{Distribution, Terms};
use crate::family::facts::{Dispersion, Facts, Form, Target};
use crate::family::link::Link;
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Logistic;

impl Distribution for Logistic {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["logistic", "binomial"],
            title: "Logistic",
            link: Link::Logit,
            form: Form::Logistic,
            target: Target::Share,
            dispersion: Dispersion::Implied,
            separation: Some("the classes are separated, in all rows or in some,"),
            synthetic: (1.5, -4.0),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/logistic.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, log_mean: R, y: R, _: f64) -> Terms<R> {
        Terms {
            loss: y * log_mean * -1.0,
            slope: y * -1.0,
            bend: y.constant(0.0),
            information: mean,
        }
    }

    fn variance(&self, mean: f64, _: f64) -> f64 {
        mean * (1.0 - mean)
    }

    fn half_deviance(&self, _: f64, log_mean: f64, y: f64, _: f64) -> f64 {
        self.saturated(y, 0.0) - if y > 0.0 { y * log_mean } else { 0.0 }
    }

    fn saturated(&self, y: f64, _: f64) -> f64 {
        if y * (1.0 - y) > 0.0 { y * y.ln() } else { 0.0 }
    }

    fn draw(&self, mean: f64, _: f64, stream: &mut Stream) -> f64 {
        f64::from(stream.uniform() < mean)
    }
}
