//! The one list of families and their links.

use std::ops::Deref;

use fearless_simd::{f64x8, prelude::*};
use serde::{Deserialize, Serialize};

use super::description::{Description, Facts};
use super::{linear, logistic, multinomial, poisson};
use crate::math::line::Line;

macro_rules! families {
    ($($(#[$doc:meta])* $family:ident: $($file:ident::$loss:ident),+;)+) => {
        /// The kind of regression.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum Family {
            $($(#[$doc])* $family,)+
        }

        /// A family with a link. It dereferences to its `Description`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Loss {
            $($($loss($file::$loss),)+)+
        }

        impl Family {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$family,)+];

            /// The family under each of its links, the usual one first.
            #[doc(hidden)]
            pub const fn losses(self) -> &'static [Loss] {
                match self {
                    $(Self::$family => &[$(Loss::$loss($file::$loss),)+],)+
                }
            }
        }

        impl Deref for Loss {
            type Target = dyn Description;

            #[inline]
            fn deref(&self) -> &Self::Target {
                match self {
                    $($(Self::$loss(own) => own,)+)+
                }
            }
        }

        /// These are inlined into the kernels, whose instruction set they then take on.
        impl Loss {
            #[inline]
            pub fn facts(self) -> &'static Facts {
                match self {
                    $($(Self::$loss(own) => own.facts(),)+)+
                }
            }

            #[inline(always)]
            pub fn losses<S: Simd>(self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) -> f64x8<S> {
                match self {
                    $($(Self::$loss(own) => own.losses(eta, y, offset),)+)+
                }
            }

            #[inline(always)]
            pub fn curvature_factors<S: Simd>(self, eta: &mut [Line], y: f64x8<S>, offset: f64x8<S>) {
                match self {
                    $($(Self::$loss(own) => own.curvature_factors(eta, y, offset),)+)+
                }
            }
        }
    };
}

families! {
    /// Least squares: `(eta - y)² / 2`.
    Linear: linear::Linear;
    /// Two classes, by log loss.
    Logistic: logistic::Logistic;
    /// Counts, with a log link: `exp(eta) - y * eta`.
    Poisson: poisson::Poisson;
    /// Any number of classes, by the log loss of a softmax.
    Multinomial: multinomial::Multinomial;
}
