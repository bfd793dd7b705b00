//! Which rows are used: their weights, and the missing values that drop some.

use rayon::prelude::*;

use super::losses::{Gap, Losses};
use super::text_columns::stray_word;
use crate::Result;
use crate::math::simd::all;
use crate::table::{ColumnView, Distinct, Table, with_cells};

/// The rows of a table, and why some are left out.
pub struct Rows {
    weights: Option<Vec<f64>>,
    /// Whether each row has a weight other than 0. Nothing is asked of those that do not.
    pub live: Vec<bool>,
    /// Whether it is also complete.
    pub kept: Vec<bool>,
    gaps: Vec<Gap>,
}

/// What the rows hold in the column of a feature.
pub struct Found {
    /// The rows that lack a value.
    pub missing: Vec<usize>,
    /// `None` for a column of numbers.
    pub labels: Option<Distinct>,
}

impl Rows {
    pub fn new(table: &Table, weights: Option<usize>) -> Result<Self> {
        let all = vec![true; table.rows()];
        let mut rows = Self {
            weights: None,
            live: all.clone(),
            kept: all,
            gaps: Vec::new(),
        };
        if let Some(column) = weights.map(|index| table.column(index)) {
            let weights = rows.required(column, false)?;
            rows.require(
                column,
                &weights,
                |w| w >= 0.0,
                "a weight cannot be negative",
            )?;
            for (row, _) in weights.iter().enumerate().filter(|(_, w)| **w == 0.0) {
                (rows.live[row], rows.kept[row]) = (false, false);
            }
            rows.weights = Some(weights);
        }
        Ok(rows)
    }

    /// Of the rows that have weight in `live`, those without any in `weights` count as dropped.
    pub fn weighted(weights: &[f64], live: &[f64]) -> Self {
        let are_positive = |weights: &[f64]| weights.iter().map(|&weight| weight > 0.0).collect();
        Self {
            weights: Some(weights.to_vec()),
            live: are_positive(live),
            kept: are_positive(weights),
            gaps: Vec::new(),
        }
    }

    pub fn weight(&self, row: usize) -> f64 {
        match self.kept[row] {
            true => self.weights.as_ref().map_or(1.0, |weights| weights[row]),
            false => 0.0,
        }
    }

    /// A weight for each row, unless all are 1.
    pub fn weights(&self) -> Option<Vec<f64>> {
        let are_needed = self.weights.is_some() || !self.gaps.is_empty();
        are_needed.then(|| (0..self.kept.len()).map(|row| self.weight(row)).collect())
    }

    /// A column that every row needs, and that is no feature. Rows that lack it are dropped.
    pub fn required(&mut self, column: ColumnView<'_>, allows_words: bool) -> Result<Vec<f64>> {
        let cells = column.cells();
        let mut missing = Vec::new();
        for (row, &cell) in cells.iter().enumerate() {
            let is_value = cell.is_finite() || allows_words && column.word(cell).is_some();
            if !is_value && self.live[row] {
                check_gap(column, row, cell)?;
                missing.push(row);
            }
        }
        self.drop_rows(column, &missing, false);
        Ok(cells)
    }

    /// The sum of these columns, of which an exposure gives its logarithm.
    pub fn offsets(
        &mut self,
        table: &Table,
        columns: &[(usize, bool)],
    ) -> Result<Option<Vec<f64>>> {
        let mut sum: Option<Vec<f64>> = None;
        for &(index, log) in columns {
            let column = table.column(index);
            let mut values = self.required(column, false)?;
            if log {
                let rule = "an exposure must be positive";
                self.require(column, &values, |exposure| exposure > 0.0, rule)?;
                values.iter_mut().for_each(|value| *value = value.ln());
            }
            (values.iter_mut().zip(sum.iter().flatten())).for_each(|(value, sum)| *value += sum);
            sum = Some(values);
        }
        Ok(sum)
    }

    /// A number for each row's group. Rows that have none are dropped.
    pub fn groups(&mut self, column: ColumnView<'_>) -> Vec<u64> {
        let groups = column.distinct(&self.live);
        self.drop_rows(column, &self.without_label(&groups), false);
        (groups.codes.iter().map(|code| code.map_or(0, u64::from))).collect()
    }

    fn without_label(&self, labels: &Distinct) -> Vec<usize> {
        let rows = 0..self.live.len();
        (rows.filter(|&row| self.live[row] && labels.codes[row].is_none())).collect()
    }

    /// The gaps of the table's first columns, given the labels of those that have any.
    /// Without `search`, numeric columns are taken to be complete.
    pub fn inspect(
        &self,
        table: &Table,
        labels: impl Iterator<Item = Option<Distinct>>,
        search: bool,
    ) -> Result<Vec<Found>> {
        let of_labels = |labels: Option<Distinct>| Found {
            missing: labels.iter().flat_map(|l| self.without_label(l)).collect(),
            labels,
        };
        let mut found: Vec<Found> = labels.map(of_labels).collect();
        if search {
            self.search(table, &mut found)?;
        }
        Ok(found)
    }

    /// Refuses the first present value that breaks a rule.
    pub fn require(
        &self,
        column: ColumnView<'_>,
        values: &[f64],
        holds: impl Fn(f64) -> bool,
        rule: &str,
    ) -> Result<()> {
        let breaks = |&row: &usize| self.live[row] && !values[row].is_nan() && !holds(values[row]);
        match (0..values.len()).find(breaks) {
            Some(row) => Err(column.error(row, &format!("is {}, but {rule}", values[row]))),
            None => Ok(()),
        }
    }

    /// Finds the gaps of the numeric columns, in one pass over the table.
    fn search(&self, table: &Table, found: &mut [Found]) -> Result<()> {
        let may_have_gaps = |&c: &usize| found[c].labels.is_none() && !table.column(c).is_sparse();
        let numeric = Vec::from_iter((0..found.len()).filter(may_have_gaps));
        let at: Vec<usize> = numeric.iter().map(|&c| table.columns[c].at).collect();
        let rows = (0..table.rows()).into_par_iter().with_min_len(1 << 8);
        let suspects: Vec<usize> = with_cells!(table.matrix, |cells| {
            let is_suspect = |&row: &usize| {
                let row = cells.row(row);
                // Without an early exit, the usual clean row takes a few vector instructions.
                let is_clean = (row.as_slice()).is_some_and(|row| all(row, |x| x.is_finite()));
                !is_clean && at.iter().any(|&at| !row[at].is_finite())
            };
            rows.filter(is_suspect).collect()
        });
        for row in suspects.into_iter().filter(|&row| self.live[row]) {
            for &index in &numeric {
                let cell = table.column(index).cell(row);
                if !cell.is_finite() {
                    check_gap(table.column(index), row, cell)?;
                    found[index].missing.push(row);
                }
            }
        }
        Ok(())
    }

    pub fn drop_rows(&mut self, column: ColumnView<'_>, rows: &[usize], is_feature: bool) {
        self.drop_for(&column.name, column.table, rows, is_feature);
    }

    /// The same, where `name` need not be a column's.
    pub fn drop_for(&mut self, name: &str, table: &Table, rows: &[usize], is_feature: bool) {
        if let Some(&first) = rows.first() {
            rows.iter().for_each(|&row| self.kept[row] = false);
            self.gaps.push(Gap {
                name: name.into(),
                rows: rows.len(),
                first: format!("{}, {}", table.file, table.place(first)),
                is_feature,
            });
        }
    }

    /// The columns to leave out, the emptiest first, for a fit to keep half of the rows.
    /// Those that are `left_out` anyway cost nothing.
    pub fn costly(&self, found: &[Found], left_out: impl Fn(usize) -> bool) -> Vec<usize> {
        let mut columns = Vec::from_iter((0..found.len()).filter(|&c| !left_out(c)));
        columns.retain(|&column| !found[column].missing.is_empty());
        if columns.is_empty() {
            return columns;
        }
        columns.sort_by_key(|&column| found[column].missing.len());
        let ((live, mut dropped), mut kept) = (self.counts(), self.kept.clone());
        let affordable = columns.iter().take_while(|&&column| {
            let rows = found[column].missing.iter();
            dropped += rows.filter(|&&row| std::mem::take(&mut kept[row])).count();
            2 * dropped <= live
        });
        let affordable = affordable.count();
        columns.drain(affordable..).rev().collect()
    }

    /// The number of rows with a weight, and of those that are dropped.
    pub fn counts(&self) -> (usize, usize) {
        let tally = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count();
        (tally(&self.live), tally(&self.live) - tally(&self.kept))
    }

    pub fn losses(&self) -> Losses {
        let ((live, dropped), gaps) = (self.counts(), self.gaps.clone());
        Losses {
            live,
            dropped,
            gaps,
        }
    }

    /// Each column that cost rows, with its count.
    pub fn causes(&self) -> String {
        self.losses().causes()
    }
}

/// A cell that is not a finite number has to be a missing one.
pub fn check_gap(column: ColumnView<'_>, row: usize, cell: f64) -> Result<()> {
    match column.word(cell) {
        Some(word) => Err(column.error(row, &stray_word(word))),
        None if cell.is_infinite() => {
            let fault = "is infinite; correct it, or empty the cell to make it a missing value";
            Err(column.error(row, fault))
        }
        None => Ok(()),
    }
}
