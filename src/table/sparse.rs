//! Tables whose cells are mostly zeros, of which only the others are stored.

use super::cell::{CellReader, Reading, Words};
use super::columns::{Column, Table};
use super::matrix::grow;
use super::source::{Reader, Wanted};
use crate::base::limits;
use crate::base::settings::FEATURES;
use crate::data::is_mostly_zeros;
use crate::{Error, Result, SparseRows};

/// The columns of a source: any labels, then sparse ones, and then as many of zeros as are wanted.
pub struct SparseCells {
    pub file: String,
    pub labels: Option<Vec<f64>>,
    pub rows: SparseRows<'static>,
}

impl SparseCells {
    /// Only plain numbers stay sparse, so nothing that looks for words or gaps need look at them.
    pub fn into_table(self, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        let ((rows, width), first) = (self.rows.shape(), usize::from(self.labels.is_some()));
        let positions = wanted.iter().map(|own| own.0 + 1).max().unwrap_or(0);
        let mut is_dense = vec![false; positions.max(first + width)];
        is_dense[..first].fill(true);
        for &(position, reading) in wanted {
            is_dense[position] |= !matches!(reading, Reading::Inferred | Reading::Numbers);
        }
        let mut counts = vec![0_usize; is_dense.len()];
        for row in 0..rows {
            self.rows.each(row, |j, value| {
                is_dense[first + j] |= !reader.number(value).is_finite();
                counts[first + j] += 1;
            });
        }
        let entries = wanted.iter().map(|own| counts[own.0]).sum();
        if !is_mostly_zeros((rows, wanted.len()), entries) {
            is_dense.fill(true);
        }
        // A column that is wanted twice is stored once.
        let (mut slots, mut dense) = (vec![None; is_dense.len()], 0);
        for &(position, _) in wanted.iter().filter(|own| is_dense[own.0]) {
            dense += usize::from(*slots[position].get_or_insert(dense) == dense);
        }
        self.check_size(dense)?;
        let mut cells = Vec::new();
        grow(&mut cells, rows * dense, &self.file)?;
        for (row, cells) in cells.chunks_exact_mut(dense.max(1)).enumerate() {
            let mut put = |position: usize, value: f64| {
                slots[position].inspect(|&slot| cells[slot] = reader.number(value));
            };
            self.labels.iter().for_each(|labels| put(0, labels[row]));
            self.rows.each(row, |j, value| put(first + j, value));
        }
        let at = |position: usize| slots[position].unwrap_or_else(|| dense + position - first);
        let is_any_sparse = wanted.iter().any(|own| !is_dense[own.0]);
        Ok(Table {
            columns: Vec::from_iter(wanted.iter().map(|own| Column::at(at(own.0), Vec::new()))),
            sparse: is_any_sparse.then_some(self.rows),
            ..Table::of_rows(rows, cells, vec![Words::default(); dense])?
        })
    }

    fn check_size(&self, dense: usize) -> Result<()> {
        let rows = self.rows.shape().0;
        if rows as u64 * dense as u64 <= limits::FILLED_CELLS {
            return Ok(());
        }
        Err(Error::Limit(format!(
            "{}: {rows} rows x {dense} columns are past the limit of {} cells for those that are \
             stored with their zeros, as any with a missing value is; choose fewer columns with \
             {FEATURES}",
            self.file,
            limits::FILLED_CELLS
        )))
    }
}

impl Reader for SparseCells {
    fn read(self: Box<Self>, wanted: &[Wanted], reader: &CellReader) -> Result<Table> {
        self.into_table(wanted, reader)
    }
}
