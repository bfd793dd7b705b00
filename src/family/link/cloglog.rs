//! The complementary log-log of a share: the logarithm of its cumulative hazard.

use std::f64::consts::LN_2;

use super::curve::{Curve, Derivatives, LinkFacts, Means};
use crate::math::real::Real;

pub struct Cloglog;

impl Curve for Cloglog {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/cloglog.wgsl"),
            means: Means::Shares,
            power: None,
            ratio_of_shares: Some(("Hazard ratio", "hazard_ratio")),
            takes_exposure: true,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        (-(-mean).ln_1p()).ln()
    }

    fn mean(&self, eta: f64) -> Derivatives {
        let hazard = eta.finite_exp();
        let slope = hazard * (-hazard).exp();
        [-(-hazard).exp_m1(), slope, slope * (1.0 - hazard)]
    }

    fn log_mean(&self, eta: f64) -> Derivatives {
        let hazard = eta.finite_exp();
        if hazard < 1e-5 {
            let (half, second) = (0.5 * hazard, hazard * hazard / 24.0);
            return [
                eta - half + second,
                1.0 - half + 2.0 * second,
                4.0 * second - half,
            ];
        }
        let (mean, rest) = (-(-hazard).exp_m1(), (-hazard).exp());
        let log_mean = if hazard < LN_2 {
            mean.ln()
        } else {
            (-rest).ln_1p()
        };
        let slope = hazard * rest / mean;
        [log_mean, slope, slope * (1.0 - hazard - slope)]
    }

    fn log_rest(&self, eta: f64) -> Derivatives {
        [-eta.finite_exp(); 3]
    }
}
