//! Advice on a model that is valid as it stands, but may not be the one that was meant.

use super::formula::{Coding, parse_saved};
use super::learnt::{Design, Input};
use crate::base::settings::CATEGORICAL;
use crate::base::wording::quote_all;
use crate::table::{ColumnView, Table};

/// Nobody reads the slopes of a wider model one by one.
const MOST_INPUTS: usize = 200;
const FEW_VALUES: std::ops::RangeInclusive<usize> = 3..=10;
const ROWS_FOR_EACH_VALUE: usize = 5;
const ROWS_LOOKED_AT: usize = 2000;

impl Design {
    /// Names the columns of few whole numbers that get one slope, and may be codes.
    pub fn hint_of_factors(&self, table: &Table) -> Option<String> {
        (self.inputs.len() <= MOST_INPUTS).then_some(())?;
        let may_be_codes = |(index, input): &(usize, &Input)| {
            matches!(input, Input::Number { .. })
                && self.is_one_slope(input.name())
                && has_few_whole_numbers(table.column(*index))
        };
        let found = self.inputs.iter().enumerate().filter(may_be_codes);
        let names = Vec::from_iter(found.map(|(_, input)| input.name()));
        let remedy = match self.formula {
            Some(_) => format!("factor({})", names.first()?),
            None => CATEGORICAL.listing(&[names.first()?]),
        };
        Some(format!(
            "few whole numbers have one slope in {}; for a coefficient of each value, use {remedy}",
            quote_all(&names)
        ))
    }

    fn is_one_slope(&self, name: &str) -> bool {
        self.formula.as_ref().is_none_or(|recipe| {
            let parsed = (recipe.variables.iter())
                .filter_map(|own| Some((parse_saved(&own.value).ok()?, &own.coding)));
            let uses = Vec::from_iter(parsed.filter(|(value, _)| value.columns().contains(&name)));
            matches!(&uses[..], [(value, Coding::Number)] if value.column().is_some())
        })
    }
}

fn has_few_whole_numbers(column: ColumnView<'_>) -> bool {
    let (rows, mut values) = (column.table.rows(), Vec::new());
    let cells = (0..rows).step_by(rows.div_ceil(ROWS_LOOKED_AT).max(1));
    for cell in cells.map(|row| column.cell(row)) {
        if !cell.is_nan() && !values.contains(&cell) {
            values.push(cell);
            if cell.fract() != 0.0 || values.len() > *FEW_VALUES.end() {
                return false;
            }
        }
    }
    FEW_VALUES.contains(&values.len()) && rows >= ROWS_FOR_EACH_VALUE * values.len()
}
