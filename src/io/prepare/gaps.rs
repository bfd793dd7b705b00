//! Which rows are used: their weights, and the missing values that drop some.

use ndarray::ArrayView2;
use rayon::prelude::*;

use super::text_columns::stray_word;
use crate::base::wording::{count, flag, list, quote};
use crate::data::Block;
use crate::io::Missing;
use crate::io::table::{Distinct, Table};
use crate::{Error, Result, Warning, WarningKind};

/// The rows of a table, and why some are left out.
pub struct Rows {
    weights: Option<Vec<f64>>,
    /// Whether each row has a weight other than 0. Nothing is asked of those that do not.
    pub live: Vec<bool>,
    /// Whether it is also complete.
    pub kept: Vec<bool>,
    gaps: Vec<Gap>,
}

/// A column that cost some rows.
struct Gap {
    name: String,
    rows: usize,
    /// The file and line of the first.
    first: String,
    is_feature: bool,
}

/// The rows in which a column of labels is missing.
pub fn rows_without_label(distinct: &Distinct, live: &[bool]) -> Vec<usize> {
    let rows = 0..live.len();
    (rows.filter(|&row| live[row] && distinct.codes[row].is_none())).collect()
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
        if let Some(column) = weights {
            let weights = rows.numbers(table, column)?;
            rows.require(
                table,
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
    pub fn numbers(&mut self, table: &Table, column: usize) -> Result<Vec<f64>> {
        let cells = table.cells(column);
        let mut missing = Vec::new();
        for (row, &cell) in cells.iter().enumerate() {
            if !cell.is_finite() && self.live[row] {
                check_gap(table, row, column, cell)?;
                missing.push(row);
            }
        }
        self.drop_rows(table, column, &missing, false);
        Ok(cells)
    }

    /// The offsets in a column or, for an exposure, its logarithms.
    pub fn offsets(&mut self, table: &Table, column: usize, log: bool) -> Result<Vec<f64>> {
        let mut values = self.numbers(table, column)?;
        if log {
            self.require(
                table,
                column,
                &values,
                |e| e > 0.0,
                "an exposure must be positive",
            )?;
            values.iter_mut().for_each(|value| *value = value.ln());
        }
        Ok(values)
    }

    /// Refuses the first present value that breaks a rule.
    pub fn require(
        &self,
        table: &Table,
        column: usize,
        values: &[f64],
        holds: impl Fn(f64) -> bool,
        rule: &str,
    ) -> Result<()> {
        let breaks = |&row: &usize| self.live[row] && !values[row].is_nan() && !holds(values[row]);
        match (0..values.len()).find(breaks) {
            Some(row) => Err(table.error(row, column, &format!("is {}, but {rule}", values[row]))),
            None => Ok(()),
        }
    }

    /// The rows in which each of these numeric columns is missing, from one pass over the table.
    pub fn search(&self, table: &Table, columns: &[usize]) -> Result<Vec<Vec<usize>>> {
        fn suspects<T: Copy + Into<f64> + Sync>(
            cells: ArrayView2<'_, T>,
            at: &[usize],
        ) -> Vec<usize> {
            let is_suspect = |&row: &usize| {
                let row = cells.row(row);
                // Without an early exit, the usual clean row takes a few vector instructions.
                let all_finite =
                    |row: &[T]| row.iter().fold(true, |all, &x| all & x.into().is_finite());
                !row.as_slice().is_some_and(all_finite)
                    && at.iter().any(|&at| !row[at].into().is_finite())
            };
            let rows = (0..cells.nrows()).into_par_iter().with_min_len(1 << 8);
            rows.filter(is_suspect).collect()
        }
        let at: Vec<usize> = columns.iter().map(|&c| table.columns[c].at).collect();
        let suspects = match table.matrix.view() {
            Block::F32(cells) => suspects(cells, &at),
            Block::F64(cells) => suspects(cells, &at),
        };
        let mut missing = vec![Vec::new(); columns.len()];
        for row in suspects.into_iter().filter(|&row| self.live[row]) {
            for (&column, missing) in columns.iter().zip(&mut missing) {
                let cell = table.cell(row, column);
                if !cell.is_finite() {
                    check_gap(table, row, column, cell)?;
                    missing.push(row);
                }
            }
        }
        Ok(missing)
    }

    pub fn drop_rows(&mut self, table: &Table, column: usize, rows: &[usize], is_feature: bool) {
        if let Some(&first) = rows.first() {
            rows.iter().for_each(|&row| self.kept[row] = false);
            self.gaps.push(Gap {
                name: table.columns[column].name.clone(),
                rows: rows.len(),
                first: format!("{}, {}", table.file, table.place(first)),
                is_feature,
            });
        }
    }

    /// The number of rows with a weight, and of those that are dropped.
    pub fn counts(&self) -> (usize, usize) {
        let tally = |flags: &[bool]| flags.iter().filter(|&&flag| flag).count();
        (tally(&self.live), tally(&self.live) - tally(&self.kept))
    }

    /// Each column that cost rows, with its count.
    pub fn causes(&self) -> String {
        let gaps = self.gaps.iter();
        list(gaps.map(|gap| format!("{} ({})", quote(&gap.name), gap.rows)))
    }

    /// Applies the user's rule for missing values to the rows that a fit would lose.
    pub fn judge(&self, file: &str, rule: Missing) -> Result<Option<Warning>> {
        let (live, dropped) = self.counts();
        if live == 0 {
            return Err(Error::Data(format!("{file}: every weight is 0")));
        }
        let Some(Gap { name, first, .. }) = self.gaps.first() else {
            return Ok(None);
        };
        let can_impute = self.gaps.iter().any(|gap| gap.is_feature);
        if rule == Missing::Error {
            let or_impute = if can_impute {
                " or --missing impute"
            } else {
                ""
            };
            return Err(Error::Data(format!(
                "{first}: column {} has a missing value; fill it in, or use --missing \
                 drop{or_impute}",
                quote(name)
            )));
        }
        let loss = format!("{dropped} of {}", count(live, "row"));
        let causes = self.causes();
        if 2 * dropped > live {
            let mut features: Vec<_> = self.gaps.iter().filter(|gap| gap.is_feature).collect();
            features.sort_by_key(|gap| std::cmp::Reverse(gap.rows));
            let worst = features.iter().enumerate();
            let worst = worst.filter(|(rank, gap)| *rank == 0 || 4 * gap.rows > live);
            let names: Vec<_> = worst.map(|(_, gap)| &gap.name).collect();
            let remedy = match can_impute {
                true => format!("; add {}, or --missing impute", flag("--ignore", &names)),
                false => String::new(),
            };
            return Err(Error::Data(format!(
                "{file}: {loss} would be dropped, which is over half, for missing values in \
                 {causes}{remedy}"
            )));
        }
        let remedy = if can_impute {
            "; --missing impute keeps them"
        } else {
            ""
        };
        let message = format!("dropped {loss} for missing values in {causes}{remedy}");
        Ok(Some(Warning::new(WarningKind::RowsDropped, message)))
    }
}

/// A cell that is not a finite number has to be a missing one.
pub fn check_gap(table: &Table, row: usize, column: usize, cell: f64) -> Result<()> {
    match table.columns[column].word(cell) {
        Some(word) => Err(table.error(row, column, &stray_word(word))),
        None if cell.is_infinite() => {
            let fault = "is infinite; correct it, or empty the cell to make it a missing value";
            Err(table.error(row, column, fault))
        }
        None => Ok(()),
    }
}
