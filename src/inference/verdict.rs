//! How far each coefficient can be relied on.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What is known of one parameter beside its standard error.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// The significant digits that it shares with the exact optimum, by a float64 estimate that
    /// errs low. `None` if it has no finite optimum of its own, or the error cannot be estimated.
    pub digits: Option<u8>,
    /// The reasons to doubt it.
    pub marks: Vec<Mark>,
    /// With clusters: the number of equally informative ones that it rests on, in the poorer way.
    pub effective_clusters: Option<f64>,
}

/// A reason to doubt a parameter, or its standard error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mark {
    /// Other columns determine its own, so it is held at 0.
    Aliased,
    /// It has no finite best value.
    Separated,
    /// It rests on fewer than about five events.
    FewEvents,
    /// There are fewer than ten clusters, or it rests on fewer than about five.
    FewClusters,
    /// Over one in forty of the bootstrap's replicates gave it no value.
    FewReplicates,
}

impl Mark {
    /// What it means for the reader of a table.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Aliased => "other columns determine this one, so it is held at 0",
            Self::Separated => "it has no finite best value; this is only where the fit stopped",
            Self::FewEvents => {
                "it rests on fewer than about 5 events, so its test and interval are rough"
            }
            Self::FewClusters => {
                "it rests on very few clusters, so its standard error may be far too small"
            }
            Self::FewReplicates => {
                "over 2.5% of the replicates gave it no value, so its interval is too narrow"
            }
        }
    }
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Aliased => "aliased",
            Self::Separated => "separated",
            Self::FewEvents => "few events",
            Self::FewClusters => "few clusters",
            Self::FewReplicates => "few replicates",
        })
    }
}
