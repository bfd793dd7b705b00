//! The trials of a binomial target: a column, or the sum of `cbind(successes, failures)`.

use super::gaps::Rows;
use super::selection::Selection;
use crate::base::settings::TRIALS;
use crate::table::Table;
use crate::{Error, Family, Result};

/// Whether these targets, which a formula computes, are successes and failures.
pub fn are_outcomes(computed: Option<&Table>, family: Option<Family>) -> bool {
    computed.is_some_and(|own| own.columns.len() == 2)
        && family.is_some_and(|family| family.loss().is_binary())
}

impl Rows {
    /// Each row's trials, if it has any. `outcomes` has its successes, and then its failures.
    pub fn trials(
        &mut self,
        table: &Table,
        selection: &Selection,
        outcomes: Option<&Table>,
    ) -> Result<Option<Vec<f64>>> {
        let mut counts = |column, rule| -> Result<Vec<f64>> {
            let cells = self.required(column, false)?;
            self.require(column, &cells, |count| count >= 0.0, rule)?;
            Ok(cells)
        };
        match (outcomes, selection.trials) {
            (Some(_), Some(_)) => Err(Error::Options(format!(
                "cbind() gives the trials already, so leave out {TRIALS}"
            ))),
            (Some(outcomes), None) => {
                let failures = counts(outcomes.column(1), "failures cannot be negative")?;
                let successes = outcomes.column(0).cells().into_iter();
                Ok(Some(successes.zip(failures).map(|(a, b)| a + b).collect()))
            }
            (None, Some(index)) => {
                counts(table.column(index), "trials cannot be negative").map(Some)
            }
            (None, None) => Ok(None),
        }
    }
}
