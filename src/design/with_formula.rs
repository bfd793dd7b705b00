//! The steps that a formula adds to choosing columns and learning from them.

use std::collections::HashSet;
use std::sync::Arc;

use super::computed_target::undefined;
use super::formula::{Columns, Formula, LocalSample, Recipe, parse_saved};
use super::gaps::{Found, Rows};
use super::inputs::Inputs;
use super::learnt::Design;
use super::products::Encoding;
use crate::Result;
use crate::table::Table;

impl Design {
    /// These inputs, as a formula finds them.
    pub fn columns<'a>(&'a self, inputs: &'a Inputs) -> impl Columns + 'a {
        inputs.named(self)
    }

    /// Learns any `formula` from the rows that the inputs were learnt from, and encodes them.
    /// `targets` are the formula's, once settled.
    pub fn complete(
        &mut self,
        formula: Option<(&Formula, Vec<String>)>,
        table: &Arc<Table>,
        found: Vec<Found>,
        rows: &mut Rows,
    ) -> Result<Encoding> {
        let (inputs, _) = self.read(table, found, rows);
        if let Some((formula, targets)) = formula {
            let sample = LocalSample {
                columns: &inputs.named(self),
                fitted: &rows.kept,
                seen: &rows.live,
            };
            self.formula = Some(Recipe::learn(formula, targets, &sample)?);
        }
        let encoding = self.encode(inputs)?;
        for part in &encoding.undefined {
            if let Some(&row) = part.rows.iter().find(|&&row| rows.kept[row]) {
                let value = parse_saved(&part.value)?;
                let read = HashSet::<_>::from_iter(value.columns());
                let places =
                    (0..self.inputs.len()).filter(|&at| read.contains(self.inputs[at].name()));
                let columns = Vec::from_iter(places.map(|at| table.column(at)));
                return Err(undefined(&part.name, table, &columns, row));
            }
        }
        Ok(encoding)
    }
}
