//! Products among the rows, which only a process that holds them all can make.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::lookahead::Lookahead;
use super::reader::Reader;
use super::schedule::{Rows, least_rows};
use super::syrk::{Band, DEPTH, SingleLine, Slab, Strip};
use super::tile::Panel;
use super::{CpuBackend, products};
use crate::Result;
use crate::backend::{Observation, Precision, Sample, View};
use crate::math::line::{LANES, Line};

/// The slabs of columns that are packed at once.
const SHARED_SLABS: usize = 4;
/// The most reads of a source that can only give whole rows.
const MOST_READS: usize = 8;

/// The rows of positive weight. Every list here has an entry for each of them.
pub struct HeldRows<'h> {
    backend: &'h CpuBackend<'h>,
    /// Their indices among all the rows.
    pub used: Vec<usize>,
}

impl<'h> HeldRows<'h> {
    pub(super) fn new(backend: &'h CpuBackend<'h>) -> Self {
        let used = backend.problem.response.used_rows().collect();
        Self { backend, used }
    }

    /// One part of each row's response, as `view` sees it.
    pub fn observed(&self, view: View, part: fn(Observation) -> f64) -> Array1<f64> {
        let seen = |&row: &usize| part(self.backend.problem.observation(row, view));
        self.used.iter().map(seen).collect()
    }

    /// Rows x `columns`, of which number 0 is the intercept's.
    pub fn columns(&self, columns: &[usize]) -> Array2<f64> {
        let problem = &self.backend.problem;
        (problem.features).gather_in(problem.frame, &self.used, columns)
    }

    /// `Σ variance * z z'` over the columns, for each pair of rows. `tick` may cancel.
    pub fn inner_products(
        &self,
        variances: &Array1<f64>,
        precision: Precision,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Array2<f64>> {
        if let Some(sparse) = &self.backend.sparse {
            return sparse.inner_products(&self.used, variances, tick);
        }
        match precision {
            Precision::Half | Precision::Single => self.multiply::<SingleLine>(variances, tick),
            Precision::Double => self.multiply::<Line>(variances, tick),
        }
    }

    /// A sum of outer products like any Gram matrix, with the columns in the place of rows.
    fn multiply<T: Strip>(
        &self,
        variances: &Array1<f64>,
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Array2<f64>> {
        let level = self.backend.source.level;
        let (problem, size) = (&self.backend.problem, self.used.len());
        let mut frame = problem.frame.clone();
        for (scale, variance) in frame.scale.iter_mut().zip(variances.iter().skip(1)) {
            *scale /= variance.sqrt();
        }
        let columns: Vec<usize> = (1..variances.len())
            .filter(|&j| variances[j] > 0.0)
            .collect();
        let at_once = match problem.features.has_columns_at_hand() {
            true => SHARED_SLABS * DEPTH,
            false => DEPTH.max(columns.len().div_ceil(MOST_READS)),
        };
        let (lines, mut z) = (size.div_ceil(LANES), Array2::zeros((size, 0)));
        let mut bands = Band::zeros::<T>(lines);
        let mut slabs = Vec::from_iter((0..at_once.div_ceil(DEPTH)).map(|_| Slab::<T>::new(1.0)));
        for columns in columns.chunks(at_once) {
            tick()?;
            if z.ncols() != columns.len() {
                z = Array2::zeros((size, columns.len()));
            }
            (problem.features).gather_into(&frame, &self.used, columns, &mut z);
            let slabs = &mut slabs[..columns.len().div_ceil(DEPTH)];
            slabs.par_iter_mut().enumerate().for_each(|(index, slab)| {
                let (first, mut panels) = (index * DEPTH, vec![Panel::default(); lines]);
                slab.rows = 0;
                for left in (first..columns.len().min(first + DEPTH)).step_by(LANES) {
                    transpose(&z, left, &mut panels);
                    slab.push(level, &[Line([1.0; _])], &panels);
                }
            });
            bands.par_iter_mut().with_max_len(1).for_each(|band| {
                (slabs.iter()).for_each(|slab| band.add(level, slab, &Lookahead::default()));
            });
        }
        drop((z, slabs));
        let mut products = Array2::zeros((size, size));
        let rows = products
            .as_slice_mut()
            .unwrap_or_default()
            .par_chunks_mut(size.max(1));
        rows.enumerate().for_each(|(i, row)| {
            for (j, value) in row.iter_mut().enumerate() {
                *value = Band::entry::<T>(&bands, i, j) + variances[0];
            }
        });
        Ok(products)
    }

    /// `theta zᵀ`: a list for each row of `theta`.
    pub fn predict(&self, theta: &Array2<f64>) -> Array2<f64> {
        let problem = &self.backend.problem;
        let eta = super::predict(problem.features, problem.frame, theta);
        eta.select(Axis(0), &self.used).reversed_axes()
    }

    /// `Σ share * z` for each list of `shares`, each shaped like a row of `theta`.
    pub fn combine(&self, shares: &Array2<f64>) -> Array2<f64> {
        if let Some(sparse) = &self.backend.sparse {
            return sparse.combine(&self.used, shares.view());
        }
        let (problem, source, planes) =
            (&self.backend.problem, &self.backend.source, shares.nrows());
        let task = |rows: &Rows<'_>| {
            let (mut sums, mut lines) = (vec![Line::default(); planes * source.lines], Vec::new());
            let keep = &|rows: &mut _| problem.keep(rows, &[View::ALL]);
            Reader::new(source, rows.len()).walk(rows, keep, &mut |tile| {
                let first = self.used.partition_point(|&row| row < tile.rows[0]);
                lines.clear();
                lines.resize(tile.groups().len() * planes, Line::default());
                for index in 0..tile.rows.len() {
                    let lines = lines[index / LANES * planes..].iter_mut();
                    for (line, &share) in lines.zip(shares.column(first + index)) {
                        line.0[index % LANES] = share;
                    }
                }
                products::accumulate(tile, &lines, &mut sums);
            });
            sums
        };
        let rows = Rows::sampled(Sample::ALL, problem.features.rows());
        let least = least_rows(planes * source.lines * LANES);
        source.unpack(&rows.reduce(least, &task, &|all, part| Line::add_all(all, &part)))
    }
}

/// Lays out the eight columns of `z` from `left` as a group of rows, with zeros past the last.
fn transpose(z: &Array2<f64>, left: usize, panels: &mut [Panel]) {
    let rows = z.as_slice().unwrap_or_default().chunks(LANES * z.ncols());
    for (panel, rows) in panels.iter_mut().zip(rows) {
        *panel = Panel::default();
        for (lane, row) in (0..LANES).zip(rows.chunks_exact(z.ncols())) {
            (panel.iter_mut().zip(&row[left..])).for_each(|(line, &value)| line.0[lane] = value);
        }
    }
}
