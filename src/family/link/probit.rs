//! The normal quantile of a share. Both tails come from the complementary error function.

use std::f64::consts::{SQRT_2, TAU};

use statrs::function::erf::erfc_inv;

use super::curve::{Curve, Derivatives, LinkFacts, Means, mirrored};

pub struct Probit;

impl Curve for Probit {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/probit.wgsl"),
            means: Means::Shares,
            power: None,
            ratio_of_shares: None,
            takes_exposure: false,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        -SQRT_2 * erfc_inv(2.0 * mean)
    }

    fn mean(&self, eta: f64) -> Derivatives {
        [below(eta), density(eta), -eta * density(eta)]
    }

    fn log_mean(&self, eta: f64) -> Derivatives {
        // Further out, the density over the tail is better had from its continued fraction.
        if eta < -8.0 {
            let excess = (1..=24)
                .rev()
                .fold(0.0, |rest, k| f64::from(k) / (rest - eta));
            let hazard = excess - eta;
            let log_mean = -0.5 * eta * eta - (hazard * TAU.sqrt()).ln();
            return [log_mean, hazard, -hazard * excess];
        }
        let tail = below(-eta.abs());
        let (mean, log_mean) = match eta > 0.0 {
            true => (1.0 - tail, (-tail).ln_1p()),
            false => (tail, tail.ln()),
        };
        let hazard = density(eta) / mean;
        [log_mean, hazard, -hazard * (hazard + eta)]
    }

    fn log_rest(&self, eta: f64) -> Derivatives {
        mirrored(self.log_mean(-eta))
    }
}

fn below(eta: f64) -> f64 {
    0.5 * libm::erfc(-eta / SQRT_2)
}

fn density(eta: f64) -> f64 {
    (-0.5 * eta * eta).exp() / TAU.sqrt()
}
