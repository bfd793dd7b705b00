//! The loss of one row, and its derivatives in the linear predictor `eta`.
//!
//! `eta` has one entry per output. The target `y` is a number, or a class index.
//! The twins of these functions are in `shaders/family/`.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// The kind of regression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Family {
    /// Least squares: `(eta - y)² / 2`.
    Linear,
    /// Two classes, by log loss.
    Logistic,
    /// Counts, with a log link: `exp(eta) - y * eta`.
    Poisson,
    /// Any number of classes, by the log loss of a softmax.
    Multinomial,
}

impl Family {
    /// Whether the target is a class label.
    pub fn has_classes(self) -> bool {
        matches!(self, Self::Logistic | Self::Multinomial)
    }

    /// Returns the loss, and writes its derivative to `residual`.
    #[inline]
    pub(crate) fn loss(self, eta: &[f64], y: f64, residual: &mut [f64]) -> f64 {
        match self {
            Self::Linear => {
                residual[0] = eta[0] - y;
                0.5 * residual[0] * residual[0]
            }
            Self::Logistic => {
                // Working from the margin keeps both tails accurate.
                let sign = 2.0 * y - 1.0;
                let margin = sign * eta[0];
                let tail = (-margin.abs()).exp();
                residual[0] = -sign * if margin > 0.0 { tail } else { 1.0 } / (1.0 + tail);
                tail.ln_1p() + if margin > 0.0 { 0.0 } else { -margin }
            }
            Self::Poisson => {
                let mean = eta[0].exp();
                residual[0] = mean - y;
                mean - y * eta[0]
            }
            Self::Multinomial => {
                let class = y as usize;
                residual.copy_from_slice(eta);
                let (top, log_sum) = softmax(residual);
                residual[class] = 0.0;
                residual[class] = -residual.iter().sum::<f64>();
                (top - eta[class]) + log_sum
            }
        }
    }

    /// Writes the second derivatives of the loss: outputs x outputs, row-major.
    #[inline]
    pub(crate) fn curvature(self, eta: &[f64], curvature: &mut [f64]) {
        match self {
            Self::Linear => curvature[0] = 1.0,
            Self::Logistic => {
                let tail = (-eta[0].abs()).exp();
                curvature[0] = tail / ((1.0 + tail) * (1.0 + tail));
            }
            Self::Poisson => curvature[0] = eta[0].exp(),
            Self::Multinomial => {
                let mut p = eta.to_vec();
                softmax(&mut p);
                for (a, row) in curvature.chunks_exact_mut(p.len()).enumerate() {
                    row.iter_mut().zip(&p).for_each(|(h, pb)| *h = -p[a] * pb);
                    // The row sums to zero, which avoids the cancellation in 1 - p.
                    row[a] = 0.0;
                    row[a] = -row.iter().sum::<f64>();
                }
            }
        }
    }

    /// Turns `eta` into the predicted mean or probabilities.
    #[inline]
    pub(crate) fn mean(self, eta: &mut [f64]) {
        match self {
            Self::Linear => {}
            Self::Logistic => eta[0] = 1.0 / (1.0 + (-eta[0]).exp()),
            Self::Poisson => eta[0] = eta[0].exp(),
            Self::Multinomial => _ = softmax(eta),
        }
    }

    /// The least and greatest change in a row's margins when `eta` moves by `change`.
    ///
    /// A row's loss falls for ever along a direction that raises its margins. Where the loss has
    /// a finite minimum, every move counts as lowering the margin.
    #[inline]
    pub(crate) fn margin_range(self, change: &[f64], y: f64) -> (f64, f64) {
        let margin = match self {
            Self::Logistic => (2.0 * y - 1.0) * change[0],
            Self::Poisson if y == 0.0 => -change[0],
            Self::Linear | Self::Poisson => -change[0].abs(),
            Self::Multinomial => {
                let margins = change.iter().map(|other| change[y as usize] - other);
                return margins.fold((0.0, 0.0), |(low, high), m| (m.min(low), m.max(high)));
            }
        };
        (margin, margin)
    }
}

/// Replaces `eta` by its softmax. Returns the largest `eta`, and `log Σ exp(eta - largest)`.
fn softmax(eta: &mut [f64]) -> (f64, f64) {
    let top = eta.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let winner = eta.iter().position(|&value| value == top);
    let mut rest = 0.0;
    for (class, value) in eta.iter_mut().enumerate() {
        *value = (*value - top).exp();
        if Some(class) != winner {
            rest += *value;
        }
    }
    eta.iter_mut().for_each(|value| *value /= 1.0 + rest);
    (top, rest.ln_1p())
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Linear => "linear",
            Self::Logistic => "logistic",
            Self::Poisson => "poisson",
            Self::Multinomial => "multinomial",
        })
    }
}

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "linear" | "gaussian" => Ok(Self::Linear),
            "logistic" | "binomial" => Ok(Self::Logistic),
            "poisson" => Ok(Self::Poisson),
            "multinomial" => Ok(Self::Multinomial),
            _ => Err(Error::Options(format!(
                "no family is called {name:?}; use linear, logistic, poisson or multinomial"
            ))),
        }
    }
}
