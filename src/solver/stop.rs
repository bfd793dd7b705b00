//! Why a solver stopped.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Why the iterations ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StopReason {
    /// The estimated error of the coefficients is within the tolerance.
    Converged,
    /// The allowed iterations or updates are used up.
    IterationLimit,
    /// Rounding keeps the error from shrinking further.
    NoProgress,
    /// Some coefficients have no finite best value.
    Separation,
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit",
            Self::NoProgress => "no progress",
            Self::Separation => "separation",
        })
    }
}
