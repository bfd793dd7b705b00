//! Products among the rows, which only a process that holds them all can make.

use ndarray::{Array1, Array2, Axis};

use super::reader::Reader;
use super::schedule::{Rows, least_rows};
use super::{CpuBackend, products};
use crate::Result;
use crate::backend::{Observation, Sample, View};
use crate::math::inner_products::LowerRows;
use crate::math::line::{LANES, Line};

/// The columns that are multiplied at a time.
const DEPTH: usize = 512;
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
        tick: &mut dyn FnMut() -> Result<()>,
    ) -> Result<Array2<f64>> {
        let (problem, size) = (&self.backend.problem, self.used.len());
        let mut frame = problem.frame.clone();
        for (scale, variance) in frame.scale.iter_mut().zip(variances.iter().skip(1)) {
            *scale /= variance.sqrt();
        }
        let columns: Vec<usize> = (1..variances.len())
            .filter(|&j| variances[j] > 0.0)
            .collect();
        let depth = match problem.features.has_columns_at_hand() {
            true => DEPTH,
            false => DEPTH.max(columns.len().div_ceil(MOST_READS)),
        };
        let (mut sums, mut z) = (LowerRows::zeros(size, size), Array2::zeros((size, 0)));
        for columns in columns.chunks(depth) {
            tick()?;
            if z.ncols() != columns.len() {
                z = Array2::zeros((size, columns.len()));
            }
            (problem.features).gather_into(&frame, &self.used, columns, &mut z);
            sums.add(z.view(), (0..size, 0..size), 1.0);
        }
        Ok(sums.mirrored() + variances[0])
    }

    /// `theta zᵀ`: a list for each row of `theta`.
    pub fn predict(&self, theta: &Array2<f64>) -> Array2<f64> {
        let problem = &self.backend.problem;
        let eta = super::predict(problem.features, problem.frame, theta);
        eta.select(Axis(0), &self.used).reversed_axes()
    }

    /// `Σ share * z` for each list of `shares`, each shaped like a row of `theta`.
    pub fn combine(&self, shares: &Array2<f64>) -> Array2<f64> {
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
