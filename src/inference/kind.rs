//! The ways of estimating a covariance, and which of them suit which rows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::base::settings::{BOOTSTRAP, CLUSTER, COVARIANCE};
use crate::family::Loss;
use crate::{Error, Response, Result, WeightKind};

/// How standard errors are estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Covariance {
    /// From the inverse of the expected information, which assumes that the model is right.
    /// Sampling weights turn it into [`Self::Hc1`].
    Classical,
    /// [`Self::Hc1`], under another name.
    Robust,
    /// The plain sandwich estimate, which allows for unequal variances.
    Hc0,
    /// The sandwich times n / (n - k).
    Hc1,
    /// The sandwich with each squared score divided by 1 less its row's leverage.
    Hc2,
    /// The sandwich with each score divided by 1 less its row's leverage.
    Hc3,
    /// The sandwich of the one or two ways given by [`Response::with_clusters`].
    Cluster,
    /// From seeded replicates: see [`FitOptions::bootstrap`](crate::FitOptions::bootstrap).
    Bootstrap,
}

impl Covariance {
    /// The power of 1 less the leverage that divides a squared score, if any does.
    pub(crate) fn leverage_power(self) -> Option<i32> {
        match self {
            Self::Hc2 => Some(1),
            Self::Hc3 => Some(2),
            _ => None,
        }
    }

    /// What is used for rows like these when this is asked for.
    pub(crate) fn for_rows(self, response: &Response<'_>, loss: Loss) -> Result<Self> {
        let fault = match (self, response.clusters.len()) {
            (Self::Cluster, 0) => format!("clustered standard errors need {CLUSTER}"),
            (_, ways @ 3..) => format!("{CLUSTER} takes one column or two, not {ways}"),
            (Self::Cluster, _) | (Self::Bootstrap, 0 | 1) => return Ok(self),
            (Self::Bootstrap, _) => format!(
                "a bootstrap draws the clusters of one column; for two, leave out {BOOTSTRAP}"
            ),
            (_, 1..) => format!(
                "{} takes no account of clusters; use {}, or leave out {CLUSTER}",
                COVARIANCE.to(self),
                COVARIANCE.to(Self::Cluster)
            ),
            (Self::Hc2 | Self::Hc3, _) if loss.is_softmax() => format!(
                "{self} needs one leverage for each row, which a {loss} fit lacks; use {}",
                COVARIANCE.to(Self::Hc1)
            ),
            (Self::Classical, _) if response.weight_kind == WeightKind::Sampling => {
                return Ok(Self::Hc1);
            }
            _ => return Ok(self),
        };
        Err(Error::Options(fault))
    }
}

impl fmt::Display for Covariance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Covariance {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        serde_json::from_value(name.to_lowercase().into()).map_err(|_| {
            Error::Options(format!(
                "no covariance is called {name:?}; use classical, hc0, hc1, hc2, hc3 or cluster"
            ))
        })
    }
}
