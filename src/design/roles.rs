//! What a user can say about the part that each column plays.

use super::formula::Formula;
use super::learnt::Offset;
use crate::base::settings::{EXPOSURE, OFFSET, Setting};
use crate::{Error, Family, Result, WeightKind};

/// What to do about a missing value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Missing {
    #[default]
    Drop,
    Impute,
    Error,
}

/// The part that each column plays.
#[derive(Clone, Debug, Default)]
pub struct Roles {
    /// In place of the target and the features.
    pub formula: Option<String>,
    /// Whether the fit has none, which a formula must know to code its factors.
    pub no_intercept: bool,
    /// A column, or several with commas between them.
    pub target: Option<String>,
    /// Whether every column of a target file is a target.
    pub all_targets: bool,
    /// Empty means every column that has no other role.
    pub features: Vec<String>,
    pub ignore: Vec<String>,
    pub categorical: Vec<String>,
    /// Each is `column=level`.
    pub references: Vec<String>,
    pub positive: Option<String>,
    pub weights: Option<String>,
    pub weight_kind: WeightKind,
    /// The columns that standard errors are clustered by. They may be features too.
    pub clusters: Vec<String>,
    /// An exposure, a plain offset, or both in that order.
    pub offsets: Vec<Offset>,
    /// The column whose values keep rows together in a fold, and the setting that names it.
    pub group: Option<(String, Setting)>,
    pub missing: Missing,
    /// Whether `Yes` and `yes` are one label.
    pub ignore_case: bool,
}

impl Roles {
    pub fn has_exposure(&self) -> bool {
        self.offsets.iter().any(|offset| offset.log)
    }

    /// Refuses what a fit of this family cannot take.
    pub fn check(&self, family: Option<Family>) -> Result<()> {
        self.formula.as_deref().map_or(Ok(()), Formula::check)?;
        match family.filter(|family| self.has_exposure() && !family.loss().facts().takes_exposure) {
            Some(family) => Err(Error::Options(format!(
                "{EXPOSURE} is for Poisson fits only; a {family} fit can take {OFFSET}"
            ))),
            None => Ok(()),
        }
    }
}
