//! The fixed effects of a model, and what they add to new rows.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::base::wording::{count, quote};
use crate::data::{Features, GroupLabels, Groups};
use crate::design::Rows;
use crate::table::Table;
use crate::{Error, Result, Warning, WarningKind};

/// A sum of [`Effect::slack`] beyond this is no rounding.
pub const LEAST_SLACK: f64 = 1e-6;

/// The estimates of one fixed effect, on the scale of the linear predictor.
///
/// The model's first effect takes the place of the intercept. Each later one averages 0 over its
/// groups.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub(crate) name: String,
    pub(crate) groups: GroupLabels,
    pub(crate) values: Vec<f64>,
    /// A change of all the effects that no fitted row would notice, drawn at random. A new row
    /// that would notice it has no prediction. Empty where it is 0 for every group.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) slack: Vec<f64>,
}

impl Effect {
    /// Its name, such as `firm` or `exporter^year`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The labels of the groups that were fitted.
    pub fn groups(&self) -> &[String] {
        &self.groups
    }

    /// The effect of each of [`Self::groups`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Whether the rows determine the differences between its groups. They do not where the
    /// groups fall into sets that no row links, or where another effect overlaps this one. The
    /// values are then one solution of many, and only their sum in a row has a meaning.
    pub fn is_identified(&self) -> bool {
        self.slack.is_empty()
    }

    /// What is wrong with effects that were read from a file, if anything.
    pub(super) fn check(
        effects: &[Self],
        columns: &[Vec<String>],
        outputs: usize,
    ) -> Result<(), String> {
        let from_columns = columns.iter().map(|own| own.join("^"));
        if !from_columns.eq(effects.iter().map(Self::name)) || outputs > 1 && !effects.is_empty() {
            return Err("its encoding does not give its fixed effects".into());
        }
        let mut names = HashSet::new();
        for own in effects {
            let (size, mut seen) = (own.groups.len(), HashSet::new());
            let fault = if own.values.len() != size || ![0, size].contains(&own.slack.len()) {
                "does not have one value for each group"
            } else if !own.groups.iter().all(|label| seen.insert(label)) {
                "repeats a group"
            } else if !names.insert(&own.name) {
                "is there twice"
            } else {
                continue;
            };
            return Err(format!("its fixed effect {} {fault}", quote(&own.name)));
        }
        Ok(())
    }
}

/// What the effects add to each of some rows: NaN where that is unknown.
pub struct Shifts {
    pub values: Vec<f64>,
    /// For each effect that lacks the group of some rows: its name, those rows, and a label.
    unseen: Vec<(String, Vec<usize>, String)>,
    /// The rows whose groups are all known, but not their sum.
    unlinked: Vec<usize>,
}

impl Shifts {
    /// `None` if there are no effects.
    pub fn of(effects: &[Effect], features: &Features<'_>) -> Result<Option<Self>> {
        let (given, rows) = (features.groups(), features.rows());
        if let Some(other) = (given.iter()).find(|own| effects.iter().all(|e| e.name != own.name()))
        {
            let name = quote(other.name());
            return Err(Error::Data(format!("the model has no fixed effect {name}")));
        }
        if effects.is_empty() {
            return Ok(None);
        }
        let (mut values, mut slack, mut unseen) = (vec![0.0; rows], vec![0.0; rows], Vec::new());
        for effect in effects {
            let Some(own) = given.iter().find(|own| own.name() == effect.name) else {
                return Err(Error::Data(format!(
                    "the model has the fixed effect {}, so it needs the group of each new row",
                    quote(&effect.name)
                )));
            };
            own.check_rows(rows)?;
            let mut strangers = Vec::new();
            for (row, &place) in own.among(&effect.groups).codes().iter().enumerate() {
                values[row] += effect.values.get(place as usize).unwrap_or(&f64::NAN);
                slack[row] += effect.slack.get(place as usize).unwrap_or(&0.0);
                let is_stranger = place == Groups::NONE && own.codes()[row] != Groups::NONE;
                strangers.extend(is_stranger.then_some(row));
            }
            if let Some(&first) = strangers.first() {
                let label = own.labels()[own.codes()[first] as usize].clone();
                unseen.push((effect.name.clone(), strangers, label));
            }
        }
        let is_unlinked = |&row: &usize| slack[row].abs() > LEAST_SLACK && !values[row].is_nan();
        let unlinked = Vec::from_iter((0..rows).filter(is_unlinked));
        unlinked.iter().for_each(|&row| values[row] = f64::NAN);
        Ok(Some(Self {
            values,
            unseen,
            unlinked,
        }))
    }

    /// Drops the rows of a table that have no shift. Returns an example of an unknown group.
    pub fn drop_unknown(
        &self,
        table: &Table,
        rows: &mut Rows,
        warnings: &mut Vec<Warning>,
    ) -> Option<String> {
        for (name, strangers, _) in &self.unseen {
            rows.drop_for(name, table, strangers, false);
        }
        rows.drop_for("the fixed effects", table, &self.unlinked, false);
        if !self.unlinked.is_empty() {
            let message = format!(
                "in {}, the groups are known but the fitted rows do not link them, so the sum of \
                 their effects is not",
                count(self.unlinked.len(), "row")
            );
            warnings.push(Warning::new(WarningKind::RowsDropped, message));
        }
        let (_, _, label) = self.unseen.first()?;
        Some(format!(
            "the group {} (absent from the fit, or removed from it)",
            quote(label)
        ))
    }
}
