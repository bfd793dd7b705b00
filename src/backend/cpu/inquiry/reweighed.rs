//! The rows of one bootstrap replicate, or those that separation leaves.

use ndarray::Array2;
use rayon::prelude::*;

use super::terms::stacked;
use crate::backend::cpu::CpuBackend;
use crate::backend::cpu::schedule::Rows;
use crate::backend::inquiry::Reweighing;
use crate::backend::{Backend, Gram, Precision, Query, Sample, View};
use crate::data::map_blocks;
use crate::{Response, Result};

/// The response, with the weights that `how` leaves.
pub fn response<'r>(backend: &'r CpuBackend<'_>, how: &Reweighing) -> Response<'r> {
    let problem = &backend.problem;
    let all = Rows::sampled(Sample::ALL, problem.features.rows());
    let view = how.replicate.map_or(View::ALL, View::drawn);
    let of_block = |block: std::ops::Range<usize>| {
        let rows = all.part(block.start, block.len());
        let weight = |row| problem.observation(row, view).weight;
        let mut weights = Vec::from_iter(block.clone().map(weight));
        for escape in &how.escapes {
            backend.each_eta(&stacked(&escape.direction, None), &rows, |row, change| {
                let y = problem.observation(row, View::ALL).y;
                if problem.loss.margin_range(change, y).0 > escape.least_gain {
                    weights[row - block.start] = 0.0;
                }
            });
        }
        weights
    };
    Response::from(problem.response).with_weights(map_blocks(all.len(), of_block).concat())
}

/// For each replicate, whether a sample of its rows already shows the columns to be independent.
pub fn independent(
    backend: &CpuBackend<'_>,
    columns: &[usize],
    salts: &[u32],
) -> Result<Vec<bool>> {
    let (problem, rows) = (&backend.problem, backend.problem.features.rows());
    let wanted = [16, 256].map(|per_column| (per_column * columns.len()).max(512));
    let mut ladder = Vec::from(wanted.map(|wanted| Sample::of(wanted, rows)));
    ladder.dedup();
    let of_replicate = |&salt: &u32| {
        let query = Query {
            theta: Array2::zeros(problem.shape()),
            view: View::drawn(salt),
        };
        for &sample in &ladder {
            let sums = backend.gram(Gram::Design, &query, sample, Precision::Double)?;
            if crate::backend::inquiry::are_independent(&sums.matrix, columns) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    salts.par_iter().map(of_replicate).collect()
}
