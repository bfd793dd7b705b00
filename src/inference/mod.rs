//! How sure the coefficients are. It needs only a backend's sums, wherever the rows lie.

mod covariance;

use ndarray::Array2;
use serde::{Deserialize, Serialize};

pub use covariance::estimate;

/// How standard errors are estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Covariance {
    /// From the inverse Hessian, which assumes that the model is right.
    Classical,
    /// The sandwich estimate HC1, which allows for unequal variances.
    Robust,
}

/// Standard errors, and the tests and intervals that follow from them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inference {
    /// The kind of estimate.
    pub covariance: Covariance,
    /// The degrees of freedom of the t statistics of a linear fit. Other families use z.
    pub degrees_of_freedom: Option<f64>,
    /// Outputs x (1 + columns), the intercept first. `None` for a parameter that was held at 0.
    pub estimates: Array2<Option<Estimate>>,
}

/// The uncertainty of one parameter.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The standard error.
    pub std_error: f64,
    /// The parameter over its standard error: z or t.
    pub statistic: f64,
    /// The two-sided p-value of the hypothesis that the parameter is 0.
    pub p_value: f64,
    /// The ends of the 95% interval.
    pub interval: [f64; 2],
}
