//! The rows that missing values cost, and whether that is acceptable.

use serde::{Deserialize, Serialize};

use super::roles::Missing;
use crate::base::settings::{IGNORE, MISSING};
use crate::base::wording::{count, list, quote};
use crate::{Error, Result, Warning, WarningKind};

#[derive(Serialize, Deserialize)]
pub struct Losses {
    /// The rows that have weight.
    pub(super) live: usize,
    pub(super) dropped: usize,
    pub(super) gaps: Vec<Gap>,
}

/// A column that cost some rows.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Gap {
    pub name: String,
    pub rows: usize,
    /// The file and line of the first.
    pub first: String,
    pub is_feature: bool,
}

impl Losses {
    /// Adds those of other rows.
    pub fn merge(&mut self, other: Self) {
        (self.live, self.dropped) = (self.live + other.live, self.dropped + other.dropped);
        for gap in other.gaps {
            match self
                .gaps
                .iter_mut()
                .find(|own| (&own.name, own.is_feature) == (&gap.name, gap.is_feature))
            {
                Some(own) => own.rows += gap.rows,
                None => self.gaps.push(gap),
            }
        }
    }

    /// Each column that cost rows, with its count.
    pub fn causes(&self) -> String {
        let gaps = self.gaps.iter();
        list(gaps.map(|gap| format!("{} ({})", quote(&gap.name), gap.rows)))
    }

    /// Applies the user's rule for missing values to the rows that a fit would lose.
    /// `costly` names the features to leave out, if too many rows would go.
    pub fn judge(&self, file: &str, rule: Missing, costly: &[&str]) -> Result<Option<Warning>> {
        let (live, dropped) = (self.live, self.dropped);
        if live == 0 {
            return Err(Error::Data(format!("{file}: every weight is 0")));
        }
        let Some(Gap { name, first, .. }) = self.gaps.first() else {
            return Ok(None);
        };
        let impute = MISSING.to("impute");
        let can_impute = self.gaps.iter().any(|gap| gap.is_feature);
        let if_possible = |remedy: String| if can_impute { remedy } else { String::new() };
        if rule == Missing::Error {
            let (name, drop) = (quote(name), MISSING.to("drop"));
            return Err(Error::Data(format!(
                "{first}: column {name} has a missing value; fill it in, or use {drop}{}",
                if_possible(format!(" or {impute}"))
            )));
        }
        let loss = format!("{dropped} of {}", count(live, "row"));
        let causes = self.causes();
        if 2 * dropped > live {
            let remedy = if_possible(match costly {
                [] => String::new(),
                _ => format!("; add {}, or {impute}", IGNORE.listing(costly)),
            });
            return Err(Error::Data(format!(
                "{file}: {loss} would be dropped, which is over half, for missing values in \
                 {causes}{remedy}"
            )));
        }
        let remedy = if_possible(format!("; {impute} keeps them"));
        let message = format!("dropped {loss} for missing values in {causes}{remedy}");
        Ok(Some(Warning::new(WarningKind::RowsDropped, message)))
    }
}
