//! The rows that a fit will keep, told before anything is learnt from them.

use super::gaps::Rows;
use super::roles::{Missing, Roles};
use super::selection::Selection;
use crate::Result;
use crate::table::Table;

impl Rows {
    /// Keeps those that have every column which is not imputed.
    pub fn complete(table: &Table, selection: &Selection, roles: &Roles) -> Result<Self> {
        let mut rows = Self::new(table, selection.weights)?;
        for index in (0..table.columns.len()).filter(|&index| Some(index) != selection.weights) {
            let can_impute = index < selection.features
                && (selection.has_labels(table, index) || !selection.is_never_imputed(index));
            if !can_impute || roles.missing != Missing::Impute {
                let column = table.column(index);
                let cells = column.cells();
                let is_gap =
                    |&row: &usize| cells[row].is_nan() && column.word(cells[row]).is_none();
                let gaps = (0..cells.len())
                    .filter(|&row| rows.live[row])
                    .filter(is_gap);
                rows.drop_rows(column, &Vec::from_iter(gaps), can_impute);
            }
        }
        Ok(rows)
    }
}

impl Selection {
    pub(super) fn has_labels(&self, table: &Table, feature: usize) -> bool {
        self.is_categorical(feature) || !table.columns[feature].words.is_empty()
    }
}
