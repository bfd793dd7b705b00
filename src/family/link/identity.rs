//! The mean itself.

use super::curve::{Curve, Derivatives, LinkFacts, Means};

pub struct Identity;

impl Curve for Identity {
    fn facts(&self) -> LinkFacts {
        LinkFacts {
            shader: include_str!("../../../shaders/link/identity.wgsl"),
            means: Means::Both,
            power: Some(1.0),
            ratio_of_shares: None,
            takes_exposure: false,
        }
    }

    fn eta(&self, mean: f64) -> f64 {
        mean
    }

    fn mean(&self, eta: f64) -> Derivatives {
        [eta, 1.0, 0.0]
    }
}
