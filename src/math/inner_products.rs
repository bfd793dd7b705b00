//! The inner products of many long vectors, in bands that do not depend on the number of threads.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

/// The last rows of a symmetric matrix, of which only the lower triangle is kept up to date.
pub struct LowerRows(Array2<f64>);

impl LowerRows {
    pub fn zeros(rows: usize, size: usize) -> Self {
        Self(Array2::zeros((rows, size)))
    }

    pub fn merge(&mut self, other: &Self) {
        self.0 += &other.0;
    }

    /// Adds `factor` times the inner products of the rows of `vectors`, to these entries.
    pub fn add(
        &mut self,
        vectors: ArrayView2<'_, f64>,
        (rows, columns): (Range<usize>, Range<usize>),
        factor: f64,
    ) {
        let ((count, length), skipped) = (vectors.dim(), self.skipped());
        let copy;
        let vectors = match (vectors.to_slice(), vectors.reversed_axes().to_slice()) {
            (Some(values), _) => MatRef::from_row_major_slice(values, count, length),
            (_, Some(values)) => MatRef::from_column_major_slice(values, count, length),
            _ => {
                copy = Vec::from_iter(vectors.iter().copied());
                MatRef::from_row_major_slice(&copy, count, length)
            }
        };
        let first = rows.start.max(skipped);
        if first >= rows.end {
            return;
        }
        // Narrow bands waste little above the diagonal, and wide ones little on packing.
        let band = (count / 192).clamp(2, 8) * 24;
        let all = self.0.as_slice_mut().unwrap_or_default();
        let values = &mut all[(first - skipped) * count..(rows.end - skipped) * count];
        let bands = values.par_chunks_mut(band * count).enumerate();
        bands.rev().with_max_len(1).for_each(|(index, values)| {
            let (top, height) = (first + index * band, values.len() / count);
            let width = columns.end.min(top + height).saturating_sub(columns.start);
            let out = MatMut::from_row_major_slice_mut(values, height, count);
            matmul(
                out.subcols_mut(columns.start, width),
                Accum::Add,
                vectors.subrows(top, height),
                vectors.subrows(columns.start, width).transpose(),
                factor,
                Par::Seq,
            );
        });
    }

    /// The same rows, whole.
    pub fn mirrored(mut self) -> Array2<f64> {
        const TILE: usize = 32;
        let (rows, skipped) = (self.0.nrows(), self.skipped());
        for top in (0..rows).step_by(TILE) {
            for j in top..rows {
                for i in top..j.min(top + TILE) {
                    self.0[[i, skipped + j]] = self.0[[j, skipped + i]];
                }
            }
        }
        self.0
    }

    fn skipped(&self) -> usize {
        self.0.ncols() - self.0.nrows()
    }
}
