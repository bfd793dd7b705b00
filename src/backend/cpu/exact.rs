//! The summaries that settle hard cases: a QR factor by blocks, and the range of margins.

use ndarray::{Array2, s};

use super::reader::Reader;
use super::schedule::{Rows, least_rows};
use super::simd::LANES;
use super::{CpuBackend, products};
use crate::backend::{ExactBackend, Fold, Gram, MarginRange, Query, Sample, working_curvature};
use crate::{Result, linalg};

/// The entries of all the factors that may be in the making at once.
const FACTOR_ENTRIES: usize = 1 << 25;

impl ExactBackend for CpuBackend<'_> {
    fn triangular_factor(&self, kind: Gram, query: &Query) -> Result<Array2<f64>> {
        let size = 2 + self.problem.features.columns();
        let rows = Rows::sampled(Sample::ALL, self.problem.features.rows());
        // Each block is factorised below the factor so far, so it should be much the taller.
        let block = (4 * size).clamp(512, 4096).max(size);
        let least = block.max(rows.len() / (FACTOR_ENTRIES / size / size).max(1));
        let task = |rows: &Rows<'_>| {
            let mut stack = Stack::new(size, block.min(rows.len()));
            self.each_eta(query, rows, |row, eta, z| {
                let seen = self.problem.observation(row, Fold::All);
                let (mut h, mut residual) = ([1.0], [0.0]);
                if kind != Gram::Design {
                    let eta = [eta[0] + seen.offset];
                    self.problem.family.loss(&eta, seen.y, &mut residual);
                    self.problem.family.curvature(&eta, &mut h);
                    h[0] = working_curvature(h[0], residual[0]);
                }
                let root = (seen.weight * h[0]).sqrt();
                let values = (0..size - 1).map(z).chain([residual[0] / h[0]]);
                stack.push(values.map(|value| value * root));
            });
            stack.factor()
        };
        Ok(rows.reduce(least, &task, &|factor, other| {
            let mut both = Array2::zeros((2 * size, size));
            both.slice_mut(s![..size, ..]).assign(factor);
            both.slice_mut(s![size.., ..]).assign(&other);
            *factor = linalg::triangular_factor(both.view());
        }))
    }

    fn margins(&self, direction: &Query) -> Result<MarginRange> {
        let task = |rows: &Rows<'_>| {
            let mut range = MarginRange::default();
            self.each_eta(direction, rows, |row, change, _| {
                let y = self.problem.observation(row, Fold::All).y;
                let (lowest, highest) = self.problem.family.margin_range(change, y);
                range.merge(&MarginRange { lowest, highest });
            });
            range
        };
        let rows = Rows::sampled(Sample::ALL, self.problem.features.rows());
        let least = least_rows(direction.theta.len());
        Ok(rows.reduce(least, &task, &|all, part| all.merge(&part)))
    }
}

impl CpuBackend<'_> {
    /// Calls `visit` for each row that counts with its index, `theta z`, and the entries of `z`.
    fn each_eta(
        &self,
        query: &Query,
        rows: &Rows<'_>,
        mut visit: impl FnMut(usize, &[f64], &dyn Fn(usize) -> f64),
    ) {
        let (theta, outputs) = (self.source.pack(&query.theta), query.theta.nrows());
        let (mut etas, mut eta) = (Vec::new(), vec![0.0; outputs]);
        let keep = &|rows: &mut _| self.problem.keep(rows, &[query.fold]);
        Reader::new(&self.source, rows.len()).walk(rows, keep, &mut |tile| {
            products::predict(tile, &theta, &mut etas);
            for (index, &row) in tile.rows.iter().enumerate() {
                for (eta, line) in eta.iter_mut().zip(&etas[index / LANES * outputs..]) {
                    *eta = line.0[index % LANES];
                }
                visit(row, &eta, &|j| tile.value(index, self.source.position(j)));
            }
        });
    }
}

/// Rows, which are replaced by their triangular factor whenever there is no more room.
struct Stack {
    rows: Array2<f64>,
    used: usize,
}

impl Stack {
    fn new(size: usize, block: usize) -> Self {
        let rows = Array2::zeros((size + block, size));
        Self { rows, used: 0 }
    }

    fn push(&mut self, values: impl Iterator<Item = f64>) {
        if self.used == self.rows.nrows() {
            let factor = self.factor();
            self.used = factor.nrows();
            self.rows.slice_mut(s![..self.used, ..]).assign(&factor);
        }
        let slots = self.rows.row_mut(self.used).into_iter();
        slots.zip(values).for_each(|(slot, value)| *slot = value);
        self.used += 1;
    }

    fn factor(&self) -> Array2<f64> {
        linalg::triangular_factor(self.rows.slice(s![..self.used, ..]))
    }
}
