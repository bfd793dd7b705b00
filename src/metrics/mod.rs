//! How well predictions match a response.

mod ranking;
mod tally;

use serde::{Deserialize, Serialize};

pub use tally::{Tally, linear_predictors};

/// Weighted scores of a model. Those that do not apply to its family are `None`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metrics {
    /// The root mean squared error, for a target of numbers.
    pub rmse: Option<f64>,
    /// The mean absolute error, for a target of numbers.
    pub mae: Option<f64>,
    /// The share of the variance about the mean that is explained. Linear.
    pub r2: Option<f64>,
    /// The mean negative log-likelihood. Logistic and multinomial.
    pub log_loss: Option<f64>,
    /// The share of rows whose most probable class is right. Logistic and multinomial.
    pub accuracy: Option<f64>,
    /// The area under the ROC curve. Logistic.
    pub auc: Option<f64>,
    /// Twice the log-likelihood lost against a perfect fit; for linear, the sum of squared errors.
    pub deviance: Option<f64>,
    /// The log-likelihood, with its constants. Tweedie has none, and nor have sampling weights.
    pub log_likelihood: Option<f64>,
    /// Akaike's criterion. Only on the training rows of an unpenalised fit.
    pub aic: Option<f64>,
    /// Pearson's chi-squared over its degrees of freedom: the estimate of a linear, gamma or Tweedie
    /// model's dispersion, and near 1 if a Poisson model holds.
    pub dispersion: Option<f64>,
}
