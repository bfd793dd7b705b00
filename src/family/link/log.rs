//! The logarithm of the mean.

use super::curve::{Curve, Derivatives, LinkFacts, Means};

pub struct Log;

impl Curve for Log {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/log.wgsl"),
            means: Means::Both,
            power: Some(0.0),
            ratio_of_shares: Some(("Risk ratio", "risk_ratio")),
            takes_exposure: true,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        mean.ln()
    }

    fn mean(&self, eta: f64) -> Derivatives {
        [eta.exp(); 3]
    }

    fn log_mean(&self, eta: f64) -> Derivatives {
        [eta, 1.0, 0.0]
    }

    fn log_rest(&self, eta: f64) -> Derivatives {
        let odds = (-eta).exp_m1().recip();
        [-odds.ln_1p(), -odds, -odds * (1.0 + odds)]
    }
}
