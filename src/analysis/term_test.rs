//! The test of a whole term.

use serde::{Deserialize, Serialize};

/// Whether a model would do as well without one of its terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TermTest {
    /// Its name.
    pub term: String,
    /// The parameters that go with it.
    pub df: usize,
    /// Whether the next two are from a likelihood ratio. A fit that has no likelihood repeats Wald's.
    pub by_refit: bool,
    /// χ², as from R's `drop1`. It assumes the classical covariance, whichever the fit has.
    pub statistic: Option<f64>,
    /// Its p-value.
    pub p_value: Option<f64>,
    /// Wald's statistic, by the fit's own covariance: see [`WaldTest`](crate::WaldTest).
    pub wald_statistic: Option<f64>,
    /// Its p-value.
    pub wald_p_value: Option<f64>,
}
