//! The options that choose the loss.

use super::FitOptions;
use crate::base::settings::THETA;
use crate::family::Loss;
use crate::{Link, Result};

impl FitOptions {
    /// The function of the mean that is linear in the columns. By default it is the identity for
    /// a linear fit, the logit for a logistic one, and otherwise the logarithm.
    pub fn link(mut self, link: Link) -> Self {
        self.link = Some(link);
        self
    }

    /// The power of the mean that a Tweedie target's variance follows: 0 or less, or 1 or more.
    /// By default it is 1.5.
    pub fn power(mut self, power: f64) -> Self {
        self.power = Some(power);
        self
    }

    /// Fixes a negative binomial's theta, which is otherwise estimated by maximum likelihood.
    pub fn theta(mut self, theta: f64) -> Self {
        self.theta = Some(theta);
        self
    }

    #[doc(hidden)]
    pub fn loss(&self) -> Loss {
        Loss::new(self.family, self.link, self.power.or(self.theta)).with_barrier(self.barrier)
    }

    pub(crate) fn estimates_theta(&self) -> bool {
        self.theta.is_none() && self.loss().parameter(THETA).is_some()
    }

    pub(super) fn validate_family(&self) -> Result<()> {
        Loss::chosen(self.family, self.link, self.power, self.theta).map(drop)
    }
}
