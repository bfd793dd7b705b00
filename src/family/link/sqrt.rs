//! The square root of the mean.

use super::curve::{Curve, Derivatives, LinkFacts, Means};

pub struct Sqrt;

impl Curve for Sqrt {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/sqrt.wgsl"),
            means: Means::Amounts,
            power: Some(0.5),
            ratio_of_shares: None,
            takes_exposure: false,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        mean.sqrt()
    }

    fn mean(&self, eta: f64) -> Derivatives {
        [eta * eta, 2.0 * eta, 2.0]
    }
}
