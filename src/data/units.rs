//! What a row stands for: how many observations, and of which clusters.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What the weights of a [`Response`](crate::Response) mean. The coefficients are the same under
/// all three; their standard errors are not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum WeightKind {
    /// The row occurs that many times.
    #[default]
    Frequency,
    /// The row's variance is divided by its weight, as with `weights` in R's `glm`.
    Precision,
    /// The row stands for that many units of a population. Errors are always a sandwich's.
    Sampling,
}

/// One way of grouping the rows.
#[derive(Clone, Debug)]
pub struct Clusters<'a> {
    pub name: String,
    pub ids: Cow<'a, [u64]>,
}

impl Clusters<'_> {
    /// Clusters of the same name, for other rows.
    pub fn with_ids<'i>(&self, ids: impl Into<Cow<'i, [u64]>>) -> Clusters<'i> {
        Clusters {
            name: self.name.clone(),
            ids: ids.into(),
        }
    }

    pub fn borrowed(&self) -> Clusters<'_> {
        self.with_ids(&*self.ids)
    }
}

/// The number that stands for a cluster's label wherever its rows lie: a whole number itself, and
/// otherwise a hash, which no release may change, since a bootstrap's draws follow from it.
pub fn cluster_id(label: &str) -> u64 {
    let whole = label.parse::<i64>().ok();
    match whole.filter(|whole| whole.to_string() == label) {
        Some(whole) => whole as u64,
        None => (label.bytes()).fold(u64::MAX, |hash, byte| {
            crate::math::random::scramble(hash ^ u64::from(byte))
        }),
    }
}

impl fmt::Display for WeightKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for WeightKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        serde_json::from_value(name.into()).map_err(|_| {
            Error::Options(format!(
                "no kind of weights is called {name:?}; use frequency, precision or sampling"
            ))
        })
    }
}
