//! Parts as a source of rows like any other, for code that needs every cell of a narrow row.

use std::ops::Range;
use std::sync::Arc;

use super::{Block, DensePart, Element, Features, Parts, RowSource, Scratch, SparseRows, Values};

impl<'a> Parts<'a> {
    pub fn with_dense(mut self, source: impl RowSource + 'a, places: Vec<usize>) -> Self {
        debug_assert_eq!(source.shape(), (self.rows, places.len()));
        let source: Arc<dyn RowSource + 'a> = Arc::new(source);
        self.dense = (!places.is_empty()).then_some(DensePart { source, places });
        self
    }

    /// The dense part alone.
    pub fn dense_features(&self) -> Option<Features<'a>> {
        self.dense.as_ref().map(|dense| Features {
            groups: Arc::default(),
            source: dense.source.clone(),
            meter: Arc::default(),
        })
    }

    /// Every cell of these places, which are outside the dense part.
    pub fn picked<'s>(&'s self, places: &'s [usize]) -> Features<'s> {
        Features::from_source(Picked {
            parts: self,
            places,
        })
    }

    fn expand<'s, T: Element>(
        &self,
        rows: Range<usize>,
        dense: Option<Block<'_>>,
        scratch: &'s mut Scratch,
        narrow: impl Fn(f64) -> T,
    ) -> Block<'s> {
        let expanded = scratch.array::<T>((rows.len(), self.columns));
        let all = expanded.as_slice_mut().unwrap_or_default();
        all.fill(T::default());
        let outs = all.chunks_exact_mut(self.columns.max(1)).enumerate();
        for ((index, out), row) in outs.zip(rows) {
            if let Some(dense) = dense {
                let places = self.dense_places();
                dense.each_in_row(index, |j, value| out[places[j]] = narrow(value));
            }
            self.each_scattered(row, |place, value| out[place] = narrow(value));
        }
        T::block(expanded.view())
    }
}

struct Picked<'p> {
    parts: &'p Parts<'p>,
    places: &'p [usize],
}

impl RowSource for Picked<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.parts.rows, self.places.len())
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let cells = scratch.array((rows.len(), self.places.len()));
        for ((index, j), cell) in cells.indexed_iter_mut() {
            *cell = (self.parts).scattered_value(rows.start + index, self.places[j]);
        }
        Block::F64(cells.view())
    }
}

impl RowSource for Parts<'_> {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.columns)
    }

    fn read<'s>(&'s self, rows: Range<usize>, scratch: &'s mut Scratch) -> Block<'s> {
        let own = &mut Scratch::default();
        let dense = (self.dense.as_ref()).map(|dense| dense.source.read(rows.clone(), own));
        let is_double = |sparse: &SparseRows<'_>| matches!(sparse.arrays().2, Values::F64(_));
        if matches!(dense, Some(Block::F64(_)))
            || self.sparse.as_ref().is_some_and(is_double)
            || self.factors.iter().any(|factor| factor.values.is_some())
        {
            self.expand(rows, dense, scratch, |value| value)
        } else {
            self.expand(rows, dense, scratch, |value| value as f32)
        }
    }

    fn parts(&self) -> Option<&Parts<'_>> {
        Some(self)
    }
}
