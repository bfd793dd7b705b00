//! Each row's residual under the ridge fit of all the others, without making those fits.
//!
//! It is the residual of the whole fit over 1 less the row's leverage. Both are summed from what the
//! ridge leaves unexplained in each direction, so neither cancels as the ridge vanishes.

use std::ops::Range;

use ndarray::{Array2, Array3, Axis, s};
use rayon::prelude::*;

use super::svd::Svd;
use crate::backend::cpu;
use crate::data::Frame;
use crate::math::linalg::product;
use crate::progress::Observer;
use crate::{Progress, Result, Stage};

const BLOCK_ROWS: usize = 256;
const BLOCKS_AT_ONCE: usize = 64;
/// A leverage this close to 1 is 1: without a ridge, the fit passes through the row.
const ROUNDING_OF_LEVERAGE: f64 = 1e-9;

/// The errors of leaving out each row in turn.
pub struct LeftOut {
    /// Ridges x targets: `Σ weight * residual²`.
    pub squares: Array2<f64>,
    /// Ridges x rows x targets, if they were asked for.
    pub residuals: Option<Array3<f64>>,
}

impl Svd<'_> {
    /// The `ridges` are positive.
    pub fn leave_one_out(
        &self,
        ridges: &[f64],
        keeps_residuals: bool,
        observer: &mut Observer<'_>,
    ) -> Result<LeftOut> {
        let (used, (rows, count)) = (&self.rows.used, self.targets.dim());
        let (values, centred) = (self.kept_values(), self.centred_targets());
        let along = self.project(&centred).t().as_standard_layout().into_owned();
        let unexplained = Array2::from_shape_fn((self.rank, ridges.len()), |(k, index)| {
            ridges[index] / (values[k] * values[k] + ridges[index])
        });
        let total = self.roots.dot(&self.roots);
        let of_intercept = f64::from(self.means.is_some()) / total;
        let to_left = &self.vectors / &values;
        let (problem, roots, vectors, is_tall) =
            (&self.problem, &self.roots, &self.vectors, self.is_tall());

        // Ridges x rows x targets, each times the root of its row's weight.
        let of_block = |block: &Range<usize>| {
            let roots = roots.slice(s![block.clone()]).insert_axis(Axis(1));
            let left = if is_tall {
                let columns = Vec::from_iter(1..=problem.features.columns());
                let z = (problem.features).gather_in(problem.frame, &used[block.clone()], &columns);
                product(&z, &to_left) * roots
            } else {
                vectors.slice(s![block.clone(), ..]).to_owned()
            };
            let squares = left.pow2();
            let mut misfit = &centred.slice(s![.., block.clone()]).t() * &roots;
            misfit -= &product(&left, &along);
            let mut slack = 1.0 - squares.sum_axis(Axis(1)) - roots.column(0).pow2() * of_intercept;
            for (slack, mut misfit) in slack.iter_mut().zip(misfit.outer_iter_mut()) {
                if *slack < ROUNDING_OF_LEVERAGE {
                    *slack = 0.0;
                    misfit.fill(0.0);
                }
            }
            let slacks = product(&squares, &unexplained) + slack.insert_axis(Axis(1));
            let mut residuals = Array3::zeros((ridges.len(), block.len(), count));
            for (index, mut own) in residuals.outer_iter_mut().enumerate() {
                let shrunk = &along * &unexplained.slice(s![.., index..=index]);
                let slack = slacks.slice(s![.., index..=index]);
                own.assign(&((product(&left, &shrunk) + &misfit) / slack));
            }
            residuals
        };

        let mut squares = Array2::zeros((ridges.len(), count));
        let mut residuals = keeps_residuals.then(|| Array3::zeros((ridges.len(), rows, count)));
        let starts = (0..used.len()).step_by(BLOCK_ROWS);
        let blocks = Vec::from_iter(starts.map(|start| start..used.len().min(start + BLOCK_ROWS)));
        for blocks in blocks.chunks(BLOCKS_AT_ONCE) {
            Progress::starting(Stage::Path).tell(observer)?;
            let parts: Vec<Array3<f64>> = blocks.par_iter().map(of_block).collect();
            for (block, part) in blocks.iter().zip(parts) {
                squares += &part.pow2().sum_axis(Axis(1));
                let Some(all) = &mut residuals else { continue };
                for (place, own) in block.clone().zip(part.axis_iter(Axis(1))) {
                    (all.index_axis_mut(Axis(1), used[place])).scaled_add(1.0 / roots[place], &own);
                }
            }
        }
        if let Some(all) = residuals.as_mut().filter(|_| used.len() < rows) {
            self.add_weightless_rows(ridges, all);
        }
        Ok(LeftOut { squares, residuals })
    }

    /// Leaving out one of these changes nothing, so the whole fit predicts it.
    fn add_weightless_rows(&self, ridges: &[f64], residuals: &mut Array3<f64>) {
        let is_weightless = |row: &usize| self.rows.used.binary_search(row).is_err();
        let rows = Vec::from_iter((0..self.targets.nrows()).filter(is_weightless));
        let features = self.problem.features.select(&rows);
        let own_units = Frame::identity(features.columns());
        for (&ridge, mut residuals) in ridges.iter().zip(residuals.outer_iter_mut()) {
            let predictions = cpu::predict(&features, &own_units, &self.fit(ridge));
            for (&row, predicted) in rows.iter().zip(predictions.outer_iter()) {
                (residuals.row_mut(row)).assign(&(&self.targets.row(row) - &predicted));
            }
        }
    }
}
