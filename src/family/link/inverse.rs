//! One over the mean.

use super::curve::{Curve, Derivatives, LinkFacts, Means};

pub struct Inverse;

impl Curve for Inverse {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/inverse.wgsl"),
            means: Means::Amounts,
            power: Some(-1.0),
            ratio_of_shares: None,
            takes_exposure: false,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        mean.recip()
    }

    fn mean(&self, eta: f64) -> Derivatives {
        let mean = eta.recip();
        [mean, -mean * mean, 2.0 * mean * mean * mean]
    }
}
