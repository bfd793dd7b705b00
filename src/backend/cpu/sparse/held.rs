//! Products among the rows, and sums of the rows by given shares.

use ndarray::{Array1, Array2, ArrayView2};
use rayon::prelude::*;

use super::batch::{matrix, matrix_mut};
use super::source::SparseSource;
use crate::backend::Sample;
use crate::backend::cpu::schedule::Rows;
use crate::math::product::add_product;
use crate::{Result, SparseRows};

type TargetsOf<'t> = dyn Fn(&[usize]) -> Array2<f64> + Sync + 't;

/// The rows of inner products between two chances to cancel.
const BAND_ROWS: usize = 256;

impl SparseSource<'_> {
    /// `Σ share * z` over the `used` rows, which are in order, for each row of `shares`.
    pub fn combine(&self, used: &[usize], shares: ArrayView2<'_, f64>) -> Array2<f64> {
        let task = |rows: &Rows<'_>| {
            let (mut sums, mut by_row) = (self.zeros(shares.nrows()), Vec::new());
            self.walk(rows, &|_| {}, &mut |batch| {
                let first = used.partition_point(|&row| row < batch.rows[0]);
                by_row.clear();
                (first..first + batch.rows.len()).for_each(|at| by_row.extend(shares.column(at)));
                batch.accumulate_rows(&by_row, &mut sums);
            });
            sums
        };
        let at = (&Rows::Listed(used), shares.nrows());
        self.unpack(&self.reduce(at, &task, &|all, part| all.merge(&part)))
    }

    /// `Σ variance * z z'` over the columns, for each pair of the `used` rows. Two rows meet only
    /// in the columns that both have, which a copy in column order lists.
    pub fn inner_products(
        &self,
        used: &[usize],
        variances: &Array1<f64>,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Array2<f64>> {
        let (size, width) = (used.len(), self.front());
        let unit = |j: usize| variances[1 + j].sqrt() * self.inverse[j];
        let center = |j: usize| self.frame.center[j] * unit(j);
        let (mut places, mut rows, mut values) = (Vec::new(), Vec::new(), Vec::new());
        // Each row's product with the centres, as if those were one more row.
        let mut with_centres = vec![0.0; size];
        for (index, &row) in used.iter().enumerate() {
            self.parts.each_scattered(row, |j, value| {
                places.push(j as u32);
                rows.push(index as u32);
                values.push(value * unit(j));
                with_centres[index] += value * unit(j) * center(j);
            });
        }
        let shape = (self.inverse.len(), size);
        let columns = SparseRows::from_triplets(shape, &places, &rows, &values)?;
        let centres: f64 = (0..shape.0).map(|j| center(j).powi(2)).sum();
        let (mut front, roots) = (Vec::new(), self.front_roots(variances));
        self.walk(&Rows::Listed(used), &|_| {}, &mut |batch| {
            front.extend((batch.front.iter().zip(roots.iter().cycle())).map(|(z, root)| z * root));
        });
        let mut products = Array2::zeros((size, size));
        let all = products.as_slice_mut().unwrap_or_default();
        for (band, first) in
            (all.chunks_mut((BAND_ROWS * size).max(1))).zip((0..).step_by(BAND_ROWS))
        {
            tick()?;
            let own = &front[first * width..][..band.len() / size * width];
            let (own, others) = (matrix(own, width), matrix(&front, width));
            add_product(matrix_mut(band, size), 1.0, own, others.t());
            band.par_chunks_mut(size)
                .enumerate()
                .for_each(|(index, sums)| {
                    self.parts.each_scattered(used[first + index], |j, value| {
                        let value = value * unit(j);
                        columns.each(j, |other, own| sums[other] += value * own);
                    });
                    for (sum, other) in sums.iter_mut().zip(&with_centres) {
                        *sum += centres - (with_centres[first + index] + other);
                    }
                });
        }
        Ok(products)
    }

    fn front_roots(&self, variances: &Array1<f64>) -> Vec<f64> {
        let columns = [0].into_iter().chain(self.full.iter().map(|j| 1 + j));
        columns.map(|j| variances[j].sqrt()).collect()
    }

    /// The weight, and for each target the sum of its squared misfits and their products with the
    /// rows. `targets` writes the rows x targets of some rows, which all have weight.
    pub fn misfits(
        &self,
        (count, targets): (usize, &TargetsOf<'_>),
        weights: Option<&[f64]>,
        theta: Option<&Array2<f64>>,
    ) -> (f64, Array1<f64>, Array2<f64>) {
        let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
        let theta = theta.map(|theta| self.pack(theta.outer_iter()));
        let task = |rows: &Rows<'_>| {
            let (mut total, mut squares, mut sums) = (0.0, Array1::zeros(count), self.zeros(count));
            let keep = &|rows: &mut Vec<usize>| rows.retain(|&row| weight(row) > 0.0);
            self.walk(rows, keep, &mut |batch| {
                let mut misfits = -targets(&batch.rows);
                if let Some(theta) = &theta {
                    misfits += &matrix(batch.predict_rows(theta), count);
                }
                for (mut misfits, &row) in misfits.outer_iter_mut().zip(&batch.rows) {
                    total += weight(row);
                    squares.zip_mut_with(&misfits, |sum, own| *sum += weight(row) * own * own);
                    misfits *= weight(row);
                }
                batch.accumulate_rows(misfits.as_slice().unwrap_or_default(), &mut sums);
            });
            (total, squares, sums)
        };
        let all = Rows::sampled(Sample::ALL, self.parts.rows);
        let (total, squares, sums) = self.reduce((&all, count), &task, &|all, part| {
            all.0 += part.0;
            all.1 += &part.1;
            all.2.merge(&part.2);
        });
        (total, squares, self.unpack(&sums))
    }
}
