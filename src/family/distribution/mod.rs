//! The one list of families.

mod gamma;
mod law;
mod linear;
mod logistic;
mod multinomial;
mod negative_binomial;
mod poisson;
mod tweedie;

use serde::{Deserialize, Serialize};

pub use law::{Distribution, Likelihood, Terms};

use crate::math::real::Real;

macro_rules! families {
    ($($(#[$doc:meta])* $family:ident: $file:ident;)+) => {
        /// The kind of regression.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Family {
            $($(#[$doc])* $family,)+
        }

        impl Family {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$family,)+];

            #[inline]
            pub(super) fn distribution(self) -> &'static dyn Distribution {
                match self {
                    $(Self::$family => &$file::$family,)+
                }
            }

            #[inline(always)]
            pub(super) fn terms<R: Real>(self, mean: R, log_mean: R, y: R, parameter: f64) -> Terms<R> {
                match self {
                    $(Self::$family => $file::$family::terms(mean, log_mean, y, parameter),)+
                }
            }
        }
    };
}

families! {
    /// Least squares: `(mean - y)² / 2`.
    Linear: linear;
    /// Two classes, or the share of one of them, by log loss.
    Logistic: logistic;
    /// Counts: `mean - y * log(mean)`.
    Poisson: poisson;
    /// Any number of classes, by the log loss of a softmax.
    Multinomial: multinomial;
    /// Positive amounts, whose standard deviation is in proportion to their mean.
    Gamma: gamma;
    /// Amounts whose variance is in proportion to a power of their mean.
    Tweedie: tweedie;
    /// Counts whose variance is `mean + mean² / theta`.
    NegativeBinomial: negative_binomial;
}
