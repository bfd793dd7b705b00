//! Turning any rows into a design's features.

use std::sync::Arc;

use super::encoded::Encoded;
use super::gaps::{Found, Rows};
use super::learnt::{Category, Design, Input};
use crate::base::wording::quote;
use crate::table::{Distinct, Table, units};
use crate::{Error, Features, Result, Warning};

impl Design {
    /// Brings a column of new rows to the unit that the column `name` had in the fit.
    pub fn convert(&self, table: &mut Table, column: usize, name: &str) -> Result<()> {
        let (learnt, found) = (self.units.get(name), table.columns[column].unit.clone());
        let subject = format!(
            "{}: column {}",
            table.file,
            quote(&table.columns[column].name)
        );
        let doubt = match (learnt.map(String::as_str), found.as_deref()) {
            (learnt, found) if learnt == found => return Ok(()),
            (Some(learnt), Some(found)) => {
                let convert = units::conversion(found, learnt).ok_or_else(|| {
                    Error::Data(format!(
                        "{subject} is in {found}, but the model's was in {learnt}"
                    ))
                })?;
                table.rescale(column, convert);
                return Ok(());
            }
            (Some(units::PERCENT), _) => {
                "has no % signs, so 0.15 is taken for the model's 15%".into()
            }
            (_, Some(units::PERCENT)) => {
                "has % signs, unlike the model's, so 15% is read as 0.15".into()
            }
            (Some(unit), _) if units::is_time(unit) => {
                format!("is taken to be in {unit}, as the model's was")
            }
            (_, Some(unit)) if units::is_time(unit) => {
                format!("is in {unit}, and the model knows no unit for it")
            }
            _ => return Ok(()),
        };
        table
            .warnings
            .push(Warning::input(format!("{subject} {doubt}")));
        Ok(())
    }

    /// Looks through new rows, as a survey does through those of a fit.
    pub fn inspect(&self, table: &Table, rows: &Rows) -> Result<Vec<Found>> {
        let labels = |(index, input): (usize, &Input)| {
            matches!(input, Input::Category(_)).then(|| table.column(index).distinct(&rows.live))
        };
        rows.inspect(table, self.inputs.iter().enumerate().map(labels), true)
    }

    /// The features of a table that starts with the inputs, and an example of any level that the
    /// design lacks. Rows that cannot be encoded are dropped.
    pub fn apply(
        &self,
        table: &Arc<Table>,
        found: Vec<Found>,
        rows: &mut Rows,
    ) -> (Features<'static>, Option<String>) {
        let (mut encoded, mut example) = (Encoded::new(table), None);
        for (index, (input, found)) in self.inputs.iter().zip(found).enumerate() {
            let (column, mut lost) = (table.column(index), Vec::new());
            let fills_gaps = match input {
                Input::Number { impute, .. } => {
                    encoded.push_number(column.at, impute.filter(|_| !found.missing.is_empty()));
                    impute.is_some()
                }
                Input::Category(category) => {
                    let labels = found.labels.unwrap_or_default();
                    let hot = self.indicators(category, labels, &mut lost);
                    encoded.push_indicators(hot, category.width());
                    category.missing_level
                }
            };
            if let (None, Some(&row)) = (&example, lost.first()) {
                let label = quote(&column.label(column.cell(row)).unwrap_or_default());
                example = Some(format!("{label} on {}", table.place(row)));
            }
            if !fills_gaps {
                lost.extend(found.missing);
            }
            rows.drop_rows(column, &lost, true);
        }
        (Features::from_source(encoded), example)
    }

    /// For each row, which indicator is 1. Rows whose label is no level are added to `unseen`.
    fn indicators(
        &self,
        category: &Category,
        labels: Distinct,
        unseen: &mut Vec<usize>,
    ) -> Vec<Option<u32>> {
        let index = category.index(self.ignore_case);
        let places: Vec<_> = labels.values.iter().map(|v| index.find(&v.label)).collect();
        let missing = category.missing_level.then_some(category.levels.len());
        let mut hot = labels.codes;
        for (row, code) in hot.iter_mut().enumerate() {
            let indicator = match code.map(|code| places[code as usize]) {
                None => missing,
                Some(Some(place)) => place.checked_sub(1),
                Some(None) => {
                    unseen.push(row);
                    None
                }
            };
            *code = indicator.map(|indicator| indicator as u32);
        }
        hot
    }
}
