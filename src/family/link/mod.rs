//! The one list of links.

mod cloglog;
mod curve;
mod identity;
mod inverse;
mod log;
mod logit;
mod probit;
mod sqrt;

use serde::{Deserialize, Serialize};

pub use curve::{Curve, Derivatives, Means};

macro_rules! links {
    ($($(#[$doc:meta])* $link:ident: $file:ident;)+) => {
        /// The function of the mean that a model makes linear.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Link {
            $($(#[$doc])* $link,)+
        }

        impl Link {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$link,)+];

            #[inline]
            pub(super) fn curve(self) -> &'static dyn Curve {
                match self {
                    $(Self::$link => &$file::$link,)+
                }
            }
        }
    };
}

links! {
    /// The mean itself.
    Identity: identity;
    /// Its logarithm, so that effects multiply.
    Log: log;
    /// One over the mean.
    Inverse: inverse;
    /// Its square root.
    Sqrt: sqrt;
    /// The log odds of a probability.
    Logit: logit;
    /// The normal quantile of a probability.
    Probit: probit;
    /// `log(-log(1 - p))` of a probability, so that hazards are proportional.
    Cloglog: cloglog;
}
