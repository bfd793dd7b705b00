//! What a user can say about the part that each column plays.

use super::formula::Formula;
use super::learnt::Offset;
use crate::base::settings::{EXPOSURE, OFFSET, Setting, TRIALS};
use crate::family::Loss;
use crate::{Error, Family, Link, Result, WeightKind};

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
    /// The column of the trials that a binomial target counts the successes among.
    pub trials: Option<String>,
    /// The fit's, which decides whether it takes an exposure.
    pub link: Option<Link>,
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
        let Some(family) = family.or(self.implied_family().map(|(family, _)| family)) else {
            return Ok(());
        };
        let loss = Loss::new(family, self.link, None);
        if self.trials.is_some() && !loss.is_binary() {
            let fault = format!("{TRIALS} is for logistic fits only, and this one is {family}");
            return Err(Error::Options(fault));
        }
        self.check_exposure(loss)
    }

    pub fn check_exposure(&self, loss: Loss) -> Result<()> {
        match self.has_exposure() && !loss.facts().takes_exposure {
            true => Err(Error::Options(format!(
                "{EXPOSURE} needs a log or cloglog link, as a Poisson fit has; a {loss} fit under \
                 the {} link can take {OFFSET}",
                loss.link()
            ))),
            false => Ok(()),
        }
    }

    /// The family that the other columns call for, and the setting that names them.
    pub fn implied_family(&self) -> Option<(Family, Setting)> {
        match (&self.trials, self.has_exposure()) {
            (Some(_), _) => Some((Family::Logistic, TRIALS)),
            (None, true) => Some((Family::Poisson, EXPOSURE)),
            (None, false) => None,
        }
    }
}
