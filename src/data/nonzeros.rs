//! Reading rows by their nonzeros, whatever their storage.

use std::ops::Range;

use super::{Features, Parts, Scratch, SparseRows};

/// The values of the dense part that are read at a time.
const READ_VALUES: usize = 1 << 14;

impl<'a> From<SparseRows<'a>> for Features<'a> {
    fn from(sparse: SparseRows<'a>) -> Self {
        let (rows, columns) = sparse.shape();
        Self::from_source(Parts::new(rows, columns).with_sparse(sparse))
    }
}

impl<'a> From<&'a SparseRows<'_>> for Features<'a> {
    fn from(sparse: &'a SparseRows<'_>) -> Self {
        sparse.slice(0..sparse.shape().0).into()
    }
}

impl Features<'_> {
    /// The parts of rows that are mostly zeros. Such rows may be far too wide to expand.
    #[doc(hidden)]
    pub fn parts(&self) -> Option<&Parts<'_>> {
        self.source.parts().filter(|parts| parts.is_mostly_zeros())
    }

    /// The cells that a pass over the rows reads.
    #[doc(hidden)]
    pub fn entries(&self) -> usize {
        let cells = self.rows().saturating_mul(self.columns());
        self.parts().map_or(cells, Parts::entries)
    }

    /// Calls `visit` with each row's index, and the column and value of each of its stored cells.
    /// A column comes at most once, in no set order, and its value may be 0.
    #[doc(hidden)]
    pub fn each_row(&self, rows: Range<usize>, mut visit: impl FnMut(usize, &[(usize, f64)])) {
        self.meter.host_rows.add(rows.len());
        let parts = self.source.parts();
        let dense = match parts {
            Some(parts) => parts.dense.as_ref().map(|dense| &dense.source),
            None => Some(&self.source),
        };
        let step = (READ_VALUES / dense.map_or(1, |dense| dense.shape().1.max(1))).max(1);
        let (scratch, mut entries) = (&mut Scratch::default(), Vec::new());
        for first in rows.clone().step_by(step) {
            let read = first..rows.end.min(first + step);
            let block = dense.map(|dense| dense.read(read.clone(), scratch));
            for row in read {
                entries.clear();
                if let Some(block) = block {
                    let place = |j| parts.map_or(j, |parts| parts.dense_places()[j]);
                    block.each_in_row(row - first, |j, value| entries.push((place(j), value)));
                }
                if let Some(parts) = parts {
                    parts.each_scattered(row, |place, value| entries.push((place, value)));
                }
                visit(row, &entries);
            }
        }
    }
}
