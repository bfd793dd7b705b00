//! The ladder of arithmetics that curvature is measured in.

use ndarray::Array2;

use super::Objective;
use crate::backend::{Precision, Sample};
use crate::math::linalg::Cholesky;

/// The arithmetic behind a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    /// A Hessian from float16 factors, which only steers a search.
    Half,
    /// A Hessian from float32 products.
    Single,
    /// A float64 Hessian.
    Double,
    /// A float64 QR of the rows, which does not square their condition number.
    Qr,
}

impl Level {
    /// Float32 sums of one repeated value, as an indicator has, all round the same way. That can
    /// give a singular matrix a condition number of 2e5, so only up to this one is it believed
    /// without a float64 check.
    pub const UNCHECKED_SINGLE: f64 = 5e4;

    /// The condition number, at unit diagonal, up to which this arithmetic is the right one.
    /// Beyond it, a float32 Hessian makes wrong answers look converged.
    pub fn condition_limit(self) -> f64 {
        match self {
            Self::Half => 1e4,
            Self::Single => 1e6,
            Self::Double => 1e10,
            Self::Qr => 1e27,
        }
    }

    pub fn precision(self) -> Precision {
        match self {
            Self::Half => Precision::Half,
            Self::Single => Precision::Single,
            Self::Double | Self::Qr => Precision::Double,
        }
    }

    /// Factorises a Hessian of this level, damping it if it is singular within rounding.
    pub(super) fn factorise(self, hessian: &Array2<f64>) -> Option<Cholesky> {
        match self {
            Self::Half | Self::Single => Cholesky::new(hessian.view(), 1e7, 1e-6),
            Self::Double | Self::Qr => Cholesky::new(hessian.view(), 1e14, 1e-8),
        }
    }

    pub(super) fn next(self, objective: &Objective<'_>) -> Option<Self> {
        let qr_applies = objective.space.shape().0 == 1 && !objective.space.has_l1();
        match self {
            Self::Half => Some(Self::Single),
            _ if objective.precision() == Precision::Single => None,
            Self::Single => Some(Self::Double),
            Self::Double if qr_applies && objective.sample == Sample::ALL => Some(Self::Qr),
            Self::Double | Self::Qr => None,
        }
    }
}
