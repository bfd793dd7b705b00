//! A ridge path in the rows' space, where no fold's coefficients need ever be formed.

use std::cell::Cell;
use std::sync::Arc;

use ndarray::{Array2, Axis};

use super::scores::{self, Tests};
use super::{Metric, PathPoint};
use crate::backend::{ExactBackend, Precision, View};
use crate::fit::Plan;
use crate::metrics::Tally;
use crate::progress::Observer;
use crate::solver::row_space::{Kernel, Split};
use crate::{Progress, Result, Stage};

/// With more folds than this, one decomposition beats a Gram matrix for each, even on tall rows.
const MANY_FOLDS: usize = 50;
/// The most tall rows that are decomposed for that.
const MOST_TALL_ROWS: usize = 3000;

/// The scored path, and the inner products for the refit. `None` where another way is needed.
pub fn score_path(
    plan: &Plan,
    (backend, passes): (&dyn ExactBackend, &Cell<f64>),
    tests: &Tests<'_>,
    (penalties, metric): (&[f64], Metric),
    observer: &mut Observer<'_>,
) -> Result<Option<(Vec<PathPoint>, Arc<Kernel>)>> {
    let folds = tests.census.tested_rows.len();
    let has_many_folds = folds > MANY_FOLDS && plan.summary.rows_used <= MOST_TALL_ROWS;
    let is_apt = plan.prefers_row_space() || has_many_folds && plan.admits_row_space();
    let is_apt = is_apt && !penalties.contains(&0.0) && plan.options.max_iter != Some(0);
    let rows = is_apt.then(|| backend.held_rows()).flatten();
    let (Some(rows), Some(tested)) = (rows, tests.parts) else {
        return Ok(None);
    };
    let tick = &mut |fits: usize| {
        let progress = Progress {
            done: fits / folds,
            total: Some(penalties.len()),
            ..Progress::starting(Stage::Path)
        };
        progress.tell(observer)
    };
    let Some(kernel) = plan.measure_kernel(&rows, Precision::Double, &mut || tick(0))? else {
        return Ok(None);
    };
    passes.update(|passes| passes + 2.0);
    let split = |fold: usize| Split {
        view: View::kept(fold as u32),
        tested: &tested[fold].rows,
    };
    let splits: Vec<Split<'_>> = (0..folds).map(split).collect();
    let allowed = plan.options.tol.clamp(1e-9, 1e-4);
    let Some(fits) = kernel.fit_splits(&rows, (&splits, penalties), allowed, tick)? else {
        return Ok(None);
    };
    let mut table = Array2::zeros((penalties.len(), folds));
    for (fold, (part, predicted)) in tested.iter().zip(fits.predictions).enumerate() {
        let eta = predicted * plan.frame.target_scale + plan.frame.target_center;
        for (index, eta) in eta.axis_chunks_iter(Axis(1), 1).enumerate() {
            let tally = Tally::of(plan.options.loss(), eta, &part.response);
            table[[index, fold]] = scores::read(plan, metric, &tally, fold)?;
        }
    }
    let point = |(index, &penalty): (usize, &f64)| {
        let mean = fits.mean.select(Axis(0), &[index]);
        scores::point(plan, penalty, table.row(index), (&mean, true))
    };
    Ok(Some((
        penalties.iter().enumerate().map(point).collect(),
        kernel.into(),
    )))
}
