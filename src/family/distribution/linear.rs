//! The normal distribution.

use std::f64::consts::TAU;

use super::law::{Distribution, Likelihood, Terms};
use crate::family::facts::{Facts, Form, Target};
use crate::family::link::Link;
use crate::math::random::Stream;
use crate::math::real::Real;

pub struct Linear;

impl Distribution for Linear {
    fn facts(&self) -> &'static Facts {
        &Facts {
            names: &["linear", "gaussian"],
            title: "Linear",
            link: Link::Identity,
            form: Form::Linear,
            target: Target::ANY,
            separation: Some("some targets of 0 or less are separated from the other rows"),
            synthetic: (1.0, 0.0),
            ..Facts::AMOUNT
        }
    }

    fn shader(&self) -> &'static str {
        include_str!("../../../shaders/family/linear.wgsl")
    }

    #[inline(always)]
    fn terms<R: Real>(mean: R, _: R, y: R, _: f64) -> Terms<R> {
        let error = mean - y;
        Terms {
            loss: error * error * 0.5,
            slope: error * mean,
            bend: (error + mean) * mean,
            information: mean * mean,
        }
    }

    fn variance(&self, _: f64, _: f64) -> f64 {
        1.0
    }

    fn power(&self, _: f64) -> Option<f64> {
        Some(0.0)
    }

    fn half_deviance(&self, mean: f64, _: f64, y: f64, _: f64) -> f64 {
        0.5 * (mean - y) * (mean - y)
    }

    fn log_likelihood(&self, sums: &Likelihood) -> f64 {
        let variance = 2.0 * sums.half_deviance / sums.observations;
        0.5 * (sums.log_weights - sums.observations * ((TAU * variance).ln() + 1.0))
    }

    fn draw(&self, mean: f64, _: f64, stream: &mut Stream) -> f64 {
        mean + stream.normal()
    }

    fn has_signed_mean(&self) -> bool {
        true
    }
}
