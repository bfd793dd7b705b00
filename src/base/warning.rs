//! Things a user should know about a result that is nonetheless returned.

use serde::{Deserialize, Serialize};

/// A caveat about a result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// What it is about, for programs.
    pub kind: WarningKind,
    /// What happened and what to do next, for people.
    pub message: String,
}

impl Warning {
    #[doc(hidden)]
    pub fn new(kind: WarningKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
        }
    }

    /// About something that a reader skipped or interpreted.
    pub(crate) fn input(message: String) -> Self {
        Self::new(WarningKind::Input, message)
    }
}

/// The subject of a [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WarningKind {
    /// Some coefficients have no finite best value.
    Separation,
    /// A column is constant, or a combination of earlier columns.
    RedundantColumn,
    /// The coefficients are not known to be within the tolerance.
    NotConverged,
    /// The GPU could not reach the tolerance, so the CPU finished the fit.
    FinishedOnCpu,
    /// The shaders ran on the CPU, through a software driver.
    SoftwareAdapter,
    /// The GPU's gradient differs from the CPU's by more than rounding explains.
    DeviceMismatch,
    /// Penalised columns differ widely in scale.
    UnequalScales,
    /// Counts vary more than a Poisson model allows.
    Overdispersion,
    /// Standard errors were asked for, but cannot be computed.
    NoStdErrors,
    /// The best penalty lies at an end of the path.
    PathEdge,
    /// Rows were left out of the fit.
    RowsDropped,
    /// A column merely counts the rows.
    RowCounter,
    /// The reader skipped or interpreted part of a file.
    Input,
    /// A few cells lie so far out that they may be markers of missing values.
    ExtremeValue,
    /// The best fit lies at the end of the range of the means, or of theta.
    Boundary,
    /// Standard errors take weights for counts of rows, though some are not whole numbers.
    FractionalWeights,
    /// A two-way clustered covariance was not positive semi-definite.
    RepairedCovariance,
    /// Some standard errors rest on very few events, rows, clusters or replicates.
    ThinSupport,
    /// A test or a marginal effect was asked for, but cannot be computed.
    Unanswered,
}
