//! Rows as a dense part, a sparse part and factor codes.

use super::{Factor, SparseRows};

/// Rows with at least this share of their cells stored are quicker to expand than to index.
const DENSE_SHARE: f64 = 0.25;
/// So are rows that fill no more than a few vectors.
const FEW_COLUMNS: usize = 16;

/// Whether rows with so many entries are best kept as they are stored.
pub fn is_mostly_zeros((rows, columns): (usize, usize), entries: usize) -> bool {
    columns > FEW_COLUMNS && entries as f64 <= DENSE_SHARE * rows as f64 * columns as f64
}

/// Each feature belongs to at most one part. One that belongs to none is all zeros.
///
/// `D` is the source of the dense part. All other code calls this type `Parts`.
#[derive(Clone)]
pub struct PartsOf<'a, D> {
    pub rows: usize,
    pub columns: usize,
    pub dense: Option<DensePart<D>>,
    /// As wide as all the features, so that its indices are their places.
    pub sparse: Option<SparseRows<'a>>,
    pub factors: Vec<Factor<'a>>,
}

#[derive(Clone)]
pub struct DensePart<D> {
    pub source: D,
    /// The place of each of its columns among the features.
    pub places: Vec<usize>,
}

impl<'a, D> PartsOf<'a, D> {
    /// Rows of zeros, to which the parts are then added.
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            rows,
            columns,
            dense: None,
            sparse: None,
            factors: Vec::new(),
        }
    }

    pub fn with_sparse(mut self, sparse: SparseRows<'a>) -> Self {
        debug_assert_eq!(sparse.shape(), (self.rows, self.columns));
        self.sparse = Some(sparse);
        self
    }

    pub fn with_factor(mut self, factor: Factor<'a>) -> Self {
        debug_assert!(factor.codes.len() == self.rows && factor.places().end <= self.columns);
        self.factors.push(factor);
        self
    }

    pub fn dense_places(&self) -> &[usize] {
        self.dense.as_ref().map_or(&[], |dense| &dense.places)
    }

    /// The cells that are stored.
    pub fn entries(&self) -> usize {
        let sparse = self.sparse.as_ref().map_or(0, SparseRows::entries);
        sparse + self.rows * (self.dense_places().len() + self.factors.len())
    }

    /// Whether kernels should work on the parts, and not on expanded blocks.
    pub fn is_mostly_zeros(&self) -> bool {
        is_mostly_zeros((self.rows, self.columns), self.entries())
    }

    /// Calls `visit` with the place and the value of each entry of a row outside the dense part.
    #[inline]
    pub fn each_scattered(&self, row: usize, mut visit: impl FnMut(usize, f64)) {
        if let Some(sparse) = &self.sparse {
            sparse.each(row, &mut visit);
        }
        let entries = self.factors.iter().filter_map(|factor| factor.entry(row));
        entries.for_each(|(place, value)| visit(place, value));
    }

    /// A row's value in a place outside the dense part.
    pub fn scattered_value(&self, row: usize, place: usize) -> f64 {
        match (self.factors.iter()).find(|factor| factor.places().contains(&place)) {
            Some(factor) => {
                (factor.entry(row).filter(|entry| entry.0 == place)).map_or(0.0, |(_, value)| value)
            }
            None => (self.sparse.as_ref()).map_or(0.0, |sparse| sparse.value(row, place)),
        }
    }
}
