//! Rows that are stored by their nonzeros.

use std::borrow::Cow;
use std::ops::Range;

use super::numbers::{Indices, SparseIndex, SparseValue, Values, with_indices, with_values};
use crate::base::limits;
use crate::{Error, Result};

/// A matrix in compressed sparse row form (CSR), which converts into [`Features`](crate::Features).
///
/// Indices may come in any order, and repeated ones add up. Borrowed rows are copied only if they
/// have to be sorted.
///
/// ```
/// use gradfit::{Family, FitOptions, SparseRows};
///
/// let (starts, indices, values) = ([0, 2, 3, 4], [0, 999, 7, 999], [1.0, 2.0, 3.0, 4.0]);
/// let x = SparseRows::new(1000, &starts, &indices, &values)?;
/// let fit = FitOptions::new(Family::Linear).l2(0.1).fit(x, vec![1.0, 0.0, 3.0])?;
/// assert!(fit.report.converged());
/// # Ok::<(), gradfit::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct SparseRows<'a> {
    columns: usize,
    /// Never falling, and within the entries. The first need not be 0.
    starts: Indices<'a>,
    /// Strictly rising within a row, and below `columns`.
    indices: Indices<'a>,
    values: Values<'a>,
    is_all_ones: bool,
}

impl<'a> SparseRows<'a> {
    /// Row `i` has the entries `starts[i]..starts[i + 1]` of `indices` and `values`.
    pub fn new<S: SparseIndex, I: SparseIndex, V: SparseValue>(
        columns: usize,
        starts: impl Into<Cow<'a, [S]>>,
        indices: impl Into<Cow<'a, [I]>>,
        values: impl Into<Cow<'a, [V]>>,
    ) -> Result<Self> {
        check_width(columns)?;
        let (starts, indices) = (S::wrap(starts.into()), I::wrap(indices.into()));
        Self::checked(columns, (starts, indices, V::wrap(values.into())))
    }

    /// From compressed sparse columns (CSC), which are copied.
    pub fn from_columns<S: SparseIndex, I: SparseIndex, V: SparseValue>(
        rows: usize,
        starts: &[S],
        indices: &[I],
        values: &[V],
    ) -> Result<Self> {
        let (starts, indices) = (S::wrap(starts.into()), I::wrap(indices.into()));
        let columns = starts.len().saturating_sub(1);
        check_width(columns)?;
        check_starts(&starts, (indices.len(), values.len()), AXES[1])?;
        let spans = (0..columns).map(|j| (j, starts.get(j)..starts.get(j + 1)));
        let places = spans.flat_map(|(j, span)| span.map(move |at| (at, j)));
        let entries = places.map(|(at, j)| (indices.get(at), j, values[at]));
        Self::collect((rows, columns), entries)
    }

    /// From the row, the column and the value of each entry (COO), which are copied.
    pub fn from_triplets<I: SparseIndex, V: SparseValue>(
        shape: (usize, usize),
        rows: &[I],
        columns: &[I],
        values: &[V],
    ) -> Result<Self> {
        check_width(shape.1)?;
        if rows.len() != values.len() || columns.len() != values.len() {
            return Err(Error::Data(format!(
                "a sparse matrix has {} row indices, {} column indices and {} values",
                rows.len(),
                columns.len(),
                values.len()
            )));
        }
        let (rows, columns) = (I::wrap(rows.into()), I::wrap(columns.into()));
        let entry = |at| (rows.get(at), columns.get(at), values[at]);
        Self::collect(shape, (0..values.len()).map(entry))
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.starts.len() - 1, self.columns)
    }

    /// The number of stored values.
    pub fn entries(&self) -> usize {
        self.starts.get(self.shape().0) - self.starts.get(0)
    }

    /// The starts, the indices and the values. A row's indices rise strictly.
    #[doc(hidden)]
    pub fn arrays(&self) -> (&Indices<'a>, &Indices<'a>, &Values<'a>) {
        (&self.starts, &self.indices, &self.values)
    }

    /// Whether every value is 1, so that a kernel need not read them.
    pub(crate) fn is_all_ones(&self) -> bool {
        self.is_all_ones
    }

    /// Where the entries of a row lie among the indices and the values.
    #[doc(hidden)]
    #[inline]
    pub fn span(&self, row: usize) -> Range<usize> {
        self.starts.get(row)..self.starts.get(row + 1)
    }

    /// Calls `visit` with the column and the value of each entry of a row.
    #[doc(hidden)]
    #[inline]
    pub fn each(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        let span = self.span(row);
        with_indices!(&self.indices, |indices| {
            with_values!(&self.values, |values| {
                let entries = indices[span.clone()].iter().zip(&values[span]);
                entries.for_each(|(&j, &x)| visit(j as usize, x.widened()));
            })
        });
    }

    pub(crate) fn value(&self, row: usize, column: usize) -> f64 {
        let span = self.span(row);
        let found = with_indices!(&self.indices, |indices| {
            indices[span.clone()].binary_search(&(column as _))
        });
        found.map_or(0.0, |at| self.values.get(span.start + at))
    }

    /// Some adjacent rows, without a copy.
    #[doc(hidden)]
    pub fn slice(&self, rows: Range<usize>) -> SparseRows<'_> {
        SparseRows {
            columns: self.columns,
            starts: self.starts.slice(rows.start..rows.end + 1),
            indices: self.indices.slice(0..self.indices.len()),
            values: self.values.borrowed(),
            is_all_ones: self.is_all_ones,
        }
    }

    /// A copy of these rows.
    #[doc(hidden)]
    pub fn select(&self, rows: &[usize]) -> SparseRows<'static> {
        with_values!(&self.values, |values| {
            let mut copy = Copied::default();
            for &row in rows {
                let entry = |at| (self.indices.get(at) as u32, values[at]);
                copy.push_row(self.span(row).map(entry));
            }
            copy.finish(self.columns)
        })
    }

    /// A copy with `columns` columns, in which column `j` has moved to `place(j)` or is left out.
    #[doc(hidden)]
    pub fn moved(
        &self,
        columns: usize,
        place: impl Fn(usize) -> Option<usize>,
    ) -> SparseRows<'static> {
        with_values!(&self.values, |values| {
            let (mut copy, mut entries) = (Copied::default(), Vec::new());
            for row in 0..self.shape().0 {
                let entry = |at| Some((place(self.indices.get(at))? as u32, values[at]));
                entries.extend(self.span(row).filter_map(entry));
                entries.sort_by_key(|entry| entry.0);
                copy.push_row(entries.drain(..));
            }
            copy.finish(columns)
        })
    }

    fn checked(
        columns: usize,
        (starts, indices, values): (Indices<'a>, Indices<'a>, Values<'a>),
    ) -> Result<Self> {
        check_starts(&starts, (indices.len(), values.len()), AXES[0])?;
        let rows = Self {
            is_all_ones: values.are_ones(),
            columns,
            starts,
            indices,
            values,
        };
        let all = || 0..rows.shape().0;
        let is_tidy = with_indices!(&rows.indices, |indices| all().all(|row| {
            let own = &indices[rows.span(row)];
            let pairs = own.iter().zip(own.iter().skip(1));
            pairs.fold(true, |rises, (a, b)| rises & (a < b))
                && own.last().is_none_or(|&last| (last as usize) < columns)
        }));
        if is_tidy {
            return Ok(rows);
        }
        let stray = |row| rows.span(row).find(|&at| rows.indices.get(at) >= columns);
        match all().find_map(stray) {
            Some(at) => Err(out_of_range(AXES[1], rows.indices.get(at), columns)),
            None => Ok(rows.moved(columns, Some)),
        }
    }

    /// A counting sort by row.
    fn collect<V: SparseValue>(
        (rows, columns): (usize, usize),
        entries: impl Iterator<Item = (usize, usize, V)> + Clone,
    ) -> Result<Self> {
        if rows as u64 > limits::SPARSE_ROWS {
            return Err(Error::Limit(format!(
                "a sparse matrix has {rows} rows, and the limit is {}",
                limits::SPARSE_ROWS
            )));
        }
        let mut starts = vec![0_usize; rows + 2];
        for (row, column, _) in entries.clone() {
            for (axis, index, size) in [(AXES[0], row, rows), (AXES[1], column, columns)] {
                if index >= size {
                    return Err(out_of_range(axis, index, size));
                }
            }
            starts[row + 2] += 1;
        }
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let count = starts[rows + 1];
        let (mut indices, mut values) = (vec![0_u32; count], vec![V::default(); count]);
        entries.for_each(|(row, column, value)| {
            let at = &mut starts[row + 1];
            (indices[*at], values[*at]) = (column as u32, value);
            *at += 1;
        });
        starts.pop();
        Self::new(columns, starts, indices, values)
    }
}

const AXES: [&str; 2] = ["row", "column"];

/// Rows as they are put together, each from entries in order.
#[derive(Default)]
struct Copied<V> {
    ends: Vec<u64>,
    indices: Vec<u32>,
    values: Vec<V>,
}

impl<V: SparseValue> Copied<V> {
    fn push_row(&mut self, entries: impl Iterator<Item = (u32, V)>) {
        let first = self.indices.len();
        for (index, value) in entries {
            match self.values[first..].last_mut() {
                Some(sum) if self.indices.last() == Some(&index) => *sum += value,
                _ => {
                    self.indices.push(index);
                    self.values.push(value);
                }
            }
        }
        self.ends.push(self.indices.len() as u64);
    }

    fn finish(mut self, columns: usize) -> SparseRows<'static> {
        self.ends.insert(0, 0);
        let values = V::wrap(self.values.into());
        SparseRows {
            is_all_ones: values.are_ones(),
            columns,
            starts: Indices::Long(self.ends.into()),
            indices: Indices::Short(self.indices.into()),
            values,
        }
    }
}

fn check_width(columns: usize) -> Result<()> {
    if columns <= limits::SPARSE_COLUMNS {
        return Ok(());
    }
    Err(Error::Limit(format!(
        "a sparse matrix has {columns} columns, and the limit is {}",
        limits::SPARSE_COLUMNS
    )))
}

fn check_starts(starts: &Indices<'_>, (indices, values): (usize, usize), axis: &str) -> Result<()> {
    let fault = if indices != values {
        format!("has {indices} indices for {values} values")
    } else if starts.is_empty() {
        format!("has no {axis} starts, but needs one more than it has {axis}s")
    } else if !with_indices!(starts, |starts| starts.is_sorted()) {
        format!("has {axis} starts that fall")
    } else if starts.get(starts.len() - 1) > values {
        format!("has {axis} starts beyond its {values} values")
    } else {
        return Ok(());
    };
    Err(Error::Data(format!("a sparse matrix {fault}")))
}

fn out_of_range(axis: &str, index: usize, size: usize) -> Error {
    // Signed indices are held as their bits.
    let index = i32::try_from((index as i64).wrapping_sub(1 << 32))
        .ok()
        .filter(|signed| *signed < 0 && size < 1 << 31)
        .map_or(index as i64, i64::from);
    Error::Data(format!(
        "a sparse matrix of {size} {axis}s has the {axis} index {index}, which is out of range"
    ))
}
