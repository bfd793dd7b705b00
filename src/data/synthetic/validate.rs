//! The recipes that can be followed.

use super::Synthetic;
use crate::family::Loss;
use crate::{Error, Result};

const MAX_ROWS: u64 = 1 << 40;
/// Of numbers, and also the most words or factors in a row.
const MAX_COLUMNS: usize = 1 << 20;
const MAX_PARAMETERS: usize = 1 << 26;

impl Synthetic {
    pub(super) fn validate(&self) -> Result<()> {
        Loss::chosen(self.family, self.link, self.power, self.theta)?;
        let multinomial = self.family.loss().is_softmax();
        let indicators = self.factors.iter().map(|levels| levels.saturating_sub(1));
        let width = indicators.fold(self.columns, usize::saturating_add);
        if self.factors.iter().any(|&levels| levels < 2) {
            return Err(Error::Options("a factor needs at least 2 levels".into()));
        }
        if self.rows == 0 || width == 0 || self.nonzeros.is_some() && self.columns == 0 {
            let message = "synthetic data need at least 1 row and 1 column";
            return Err(Error::Options(message.into()));
        }
        if self.correlation.is_nan() || self.correlation.abs() >= 1.0 {
            return Err(Error::Options(format!(
                "the correlation must be above -1 and below 1, not {}",
                self.correlation
            )));
        }
        if multinomial && self.classes < 2 {
            let message = "a multinomial target needs at least 2 classes";
            return Err(Error::Options(message.into()));
        }
        let stored = self
            .nonzeros
            .unwrap_or(self.columns)
            .saturating_add(self.factors.len());
        if self.rows as u64 > MAX_ROWS || stored > MAX_COLUMNS || width > MAX_PARAMETERS {
            return Err(Error::Limit(format!(
                "synthetic data have at most {MAX_ROWS} rows and {MAX_COLUMNS} columns, or \
                 {MAX_PARAMETERS} words and levels of which a row has no more than that"
            )));
        }
        let faults = [
            (self.targets == 0, "synthetic data need at least 1 target"),
            (
                self.targets > 1 && !self.loss().is_quadratic(),
                "only linear data have several targets",
            ),
            (
                self.targets > MAX_PARAMETERS / width,
                "there are too many targets for so many columns",
            ),
            (
                self.informative
                    .is_some_and(|count| !(1..=self.columns).contains(&count)),
                "the informative columns must be from 1 to all",
            ),
            (
                self.is_embedding && !self.family.has_classes(),
                "embeddings need a family with classes",
            ),
            (
                self.is_embedding && (self.messy || self.informative.is_some()),
                "embeddings cannot be messy, and all their columns are informative",
            ),
            (
                self.is_embedding && self.is_scattered(),
                "embeddings have neither words nor factors",
            ),
            (
                self.nonzeros
                    .is_some_and(|count| !(1..=self.columns).contains(&count)),
                "the nonzeros of a row must be from 1 to the number of columns",
            ),
            (
                self.messy && (self.nonzeros.is_some() || self.columns == 0),
                "only dense columns can be messy",
            ),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(holds, _)| *holds) {
            return Err(Error::Options(fault.into()));
        }
        if multinomial && self.classes > MAX_PARAMETERS / width {
            return Err(Error::Limit(format!(
                "classes times columns may be at most {MAX_PARAMETERS}"
            )));
        }
        Ok(())
    }
}
