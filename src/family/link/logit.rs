//! The log odds of a share.

use super::curve::{Curve, Derivatives, LinkFacts, Means, mirrored};

pub struct Logit;

impl Curve for Logit {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/logit.wgsl"),
            means: Means::Shares,
            power: None,
            ratio_of_shares: Some(("Odds ratio", "odds_ratio")),
            takes_exposure: false,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        (mean / (1.0 - mean)).ln()
    }

    fn mean(&self, eta: f64) -> Derivatives {
        let (yes, no) = (share(eta), share(-eta));
        [yes, yes * no, yes * no * (no - yes)]
    }

    fn log_mean(&self, eta: f64) -> Derivatives {
        let (yes, no) = (share(eta), share(-eta));
        [eta.min(0.0) - (-eta.abs()).exp().ln_1p(), no, -yes * no]
    }

    fn log_rest(&self, eta: f64) -> Derivatives {
        mirrored(self.log_mean(-eta))
    }
}

fn share(eta: f64) -> f64 {
    1.0 / (1.0 + (-eta).exp())
}
