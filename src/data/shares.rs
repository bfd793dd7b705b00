//! Binomial targets that are shares of their rows, or successes among trials.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::Response;
use super::units::WeightKind;
use crate::family::Loss;
use crate::{Error, Result};

/// What the classes of a share are called.
pub const SHARE_CLASSES: [&str; 2] = ["0", "1"];

impl<'a> Response<'a> {
    /// Makes the target of a logistic fit count the successes among these trials. A row is then
    /// one observation, and a prediction is the probability of a success.
    pub fn with_trials(mut self, trials: impl Into<Cow<'a, [f64]>>) -> Self {
        self.trials = Some(trials.into());
        self
    }

    /// Whether every row of positive weight has a target from 0 to 1.
    pub(crate) fn is_within_shares(&self) -> bool {
        (self.used_rows()).all(|row| (0.0..=1.0).contains(&self.target[row]))
    }

    /// Whether the target may lie between its two classes.
    pub(crate) fn takes_shares(&self) -> bool {
        (self.classes.as_ref()).is_some_and(|classes| *classes == SHARE_CLASSES)
    }

    /// The classes that a row has a part in: two, if it is a share.
    pub(crate) fn classes_of(&self, row: usize) -> RangeInclusive<usize> {
        let last = (self.classes.as_ref()).map_or(0, |_| self.target[row].ceil() as usize);
        self.class(row)..=last
    }

    /// Settles what the numbers of a binary target are, once the weights are known.
    pub(crate) fn with_shares(self, trials: Option<Vec<f64>>, loss: Loss) -> Result<Self> {
        match trials {
            Some(trials) => self.with_trials(trials).divide_by_trials(loss),
            None if loss.is_binary() && self.classes.is_none() => Ok(self.into_shares()),
            None => Ok(self),
        }
    }

    /// Declares that the target holds shares. Their weights are trials, and no repeats of the row.
    pub(super) fn into_shares(mut self) -> Self {
        if self.weight_kind == WeightKind::Frequency && self.weights.is_some() {
            self.weight_kind = WeightKind::Precision;
        }
        self.with_classes(SHARE_CLASSES)
    }

    /// The trials behind a row's share: its weight, unless they were given.
    pub(crate) fn trials(&self, row: usize) -> f64 {
        (self.trials.as_ref()).map_or(self.weight(row), |trials| trials[row])
    }

    /// Turns successes into shares, and multiplies the weights by the trials, unless that is done.
    pub(crate) fn divide_by_trials(mut self, loss: Loss) -> Result<Self> {
        let Some(trials) = self.trials.as_deref() else {
            return Ok(self);
        };
        if !loss.is_binary() {
            return Err(Error::Options(format!(
                "trials apply only to a logistic fit, and this one is {loss}"
            )));
        }
        if self.classes.is_some() {
            return Ok(self);
        }
        let is_impossible = |&row: &usize| {
            !(trials[row].is_finite() && (0.0..=trials[row]).contains(&self.target[row]))
        };
        if let Some(row) = self.used_rows().find(is_impossible) {
            return Err(Error::Data(format!(
                "{} is {} in row {}, of {} trials: successes must be from 0 to the trials",
                self.name,
                self.target[row],
                row + 1,
                trials[row]
            )));
        }
        let rows = 0..trials.len();
        let given: Vec<f64> = rows.clone().map(|row| self.weight(row)).collect();
        // A bad weight is kept as it is, for the check that follows.
        let weight = |row: usize| given[row] * if given[row] > 0.0 { trials[row] } else { 1.0 };
        self.weights = Some(rows.clone().map(weight).collect());
        self.target = rows.map(|row| self.target[row] / trials[row]).collect();
        self.repeats.get_or_insert(given.into());
        Ok(self.with_classes(SHARE_CLASSES))
    }
}
