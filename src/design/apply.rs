//! Turning any rows into a design's features.

use std::sync::Arc;

use super::encoded::Encoder;
use super::formula::Coding;
use super::gaps::{Found, Rows};
use super::inputs::{Held, Inputs};
use super::learnt::{Category, Design, Input};
use super::products::{Encoding, Undefined, encode_terms};
use crate::base::wording::quote;
use crate::data::Factor;
use crate::table::{Distinct, Table, units};
use crate::{Error, Result, Warning};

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

    /// The inputs of a table that starts with them, and an example of any level that the design
    /// lacks. Rows that lack an input are dropped.
    pub fn read(
        &self,
        table: &Arc<Table>,
        found: Vec<Found>,
        rows: &mut Rows,
    ) -> (Inputs, Option<String>) {
        let (mut held, mut example) = (Vec::new(), None);
        for (index, (input, found)) in self.inputs.iter().zip(found).enumerate() {
            let (column, mut lost) = (table.column(index), Vec::new());
            let fills_gaps = match input {
                Input::Number { impute, .. } => {
                    held.push(Held::Column(impute.filter(|_| !found.missing.is_empty())));
                    impute.is_some()
                }
                Input::Category(category) => {
                    let codes = self.codes(category, found.labels.unwrap_or_default(), &mut lost);
                    held.push(Held::Codes(Arc::new(codes)));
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
        (Inputs::new(table, held), example)
    }

    /// Each row's place among the labels. Rows whose label is no level are added to `unseen`.
    fn codes(&self, category: &Category, labels: Distinct, unseen: &mut Vec<usize>) -> Vec<u32> {
        let index = category.index(self.ignore_case);
        let places: Vec<_> = labels.values.iter().map(|v| index.find(&v.label)).collect();
        let missing = category.missing_level.then_some(category.width());
        let code = |(row, code): (usize, Option<u32>)| {
            let place = code.map_or(missing, |code| places[code as usize]);
            unseen.extend((code.is_some() && place.is_none()).then_some(row));
            place.map_or(Factor::NONE, |place| place as u32)
        };
        labels.codes.into_iter().enumerate().map(code).collect()
    }

    /// The features of these inputs, with any offsets that a formula makes of them.
    pub fn encode(&self, mut inputs: Inputs) -> Result<Encoding> {
        if let Some(recipe) = &self.formula {
            return encode_terms(recipe, &inputs.named(self));
        }
        let (all, table) = (std::mem::take(&mut inputs.held), &inputs.table);
        let mut encoder = Encoder::new(table);
        for (index, (input, held)) in self.inputs.iter().zip(all).enumerate() {
            let by = inputs.nudge_of(index);
            match held {
                Held::Column(impute) if by.is_none() => {
                    encoder.push_column(table.columns[index].at, impute);
                }
                Held::Codes(codes) => {
                    let mut codes = Arc::unwrap_or_clone(codes);
                    // The reference wraps round to no code.
                    (codes.iter_mut().filter(|code| **code != Factor::NONE))
                        .for_each(|code| *code = code.wrapping_sub(1));
                    encoder.push_factor(codes, None, input.width());
                }
                held => {
                    let cells = held.cells(table.column(index), by);
                    encoder.push_computed(Coding::Number.columns(cells));
                }
            }
        }
        Ok(Encoding {
            features: encoder.finish()?,
            offsets: None,
            undefined: Vec::new(),
        })
    }

    /// Both steps, for rows that the design was not learnt from. A row is also dropped where a
    /// formula has no value.
    pub fn apply(&self, table: &Arc<Table>, rows: &mut Rows) -> Result<(Encoding, Option<String>)> {
        let (inputs, mut example) = self.read(table, self.inspect(table, rows)?, rows);
        let encoding = self.encode(inputs)?;
        for Undefined {
            name,
            rows: all,
            label,
            ..
        } in &encoding.undefined
        {
            let lost = Vec::from_iter(all.iter().copied().filter(|&row| rows.kept[row]));
            if let (None, Some(&row)) = (&example, lost.first()) {
                example = label(row).map(|own| format!("{} on {}", quote(&own), table.place(row)));
            }
            rows.drop_for(name, table, &lost, true);
        }
        Ok((encoding, example))
    }
}
