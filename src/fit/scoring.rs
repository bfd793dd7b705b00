//! The metrics of a finished fit of rows that this process holds.

use ndarray::{Array2, s};
use rayon::prelude::*;

use super::local::Place;
use super::{Fit, LocalRows, Plan, Report, Solved, Stopwatch};
use crate::data::Part;
use crate::metrics::{Tally, linear_predictors};
use crate::progress::Observer;
use crate::{Metrics, Result};

/// Float32 adds a change of the parameters up to this size with float64's digits to spare.
const SMALL_CHANGE: f64 = 1e-5;
const TASK_ROWS: usize = 1 << 15;
/// 8 MiB.
const HELD_PREDICTORS: usize = 1 << 20;

impl LocalRows<'_, '_> {
    /// Solves and scores.
    pub(super) fn fit(self, stopwatch: &mut Stopwatch, observer: &mut Observer<'_>) -> Result<Fit> {
        let task = |rows: &LocalRows<'_, '_>,
                    place: &Place<'_>,
                    stopwatch: &mut Stopwatch,
                    observer: &mut Observer<'_>| {
            let solved = rows
                .plan
                .solve_and_answer(place.backends, stopwatch, observer)?;
            Ok(rows.score(&rows.plan, solved, place))
        };
        self.run(None, stopwatch, observer, &task, |fit| fit)
    }

    /// Adds the metrics of a fit by `plan`, which differs from the rows' own in its penalty alone.
    pub fn score(&self, plan: &Plan, mut solved: Solved, place: &Place<'_>) -> Fit {
        let (loss, features) = (solved.fit.model.loss(), self.data.features());
        if plan.options.metrics {
            let metrics = self.training_metrics(plan, &solved, place);
            solved.add_metrics(plan, metrics);
        }
        if let Some(Part { rows, response }) = &self.held_out {
            let eta = linear_predictors(&features.select(rows), &plan.frame, &solved.theta);
            let report = &mut solved.fit.report;
            report.holdout_metrics = Some(Metrics::measure(loss, eta.view(), response, None));
            self.count_held_out(rows, report);
        }
        solved.fit
    }

    /// Whether all the rows' linear predictors take little memory beside their features.
    pub(super) fn can_hold_predictors(&self) -> bool {
        let (features, outputs) = (self.data.features(), self.plan.outputs);
        outputs <= (features.columns() / 32).max(1) || features.rows() * outputs <= HELD_PREDICTORS
    }

    fn training_metrics(&self, plan: &Plan, solved: &Solved, place: &Place<'_>) -> Metrics {
        let (loss, features) = (solved.fit.model.loss(), self.data.features());
        if self.can_hold_predictors() {
            let eta = (self.verified_predictors(&solved.theta, place))
                .unwrap_or_else(|| linear_predictors(features, &plan.frame, &solved.theta));
            return Metrics::measure(loss, eta.view(), &self.response, solved.parameters);
        }
        let (mut tally, used) = (Tally::default(), Vec::from_iter(self.response.used_rows()));
        for rows in used.chunks(HELD_PREDICTORS.div_ceil(plan.outputs)) {
            let eta = linear_predictors(&features.select(rows), &plan.frame, &solved.theta);
            tally.merge(Tally::of(loss, eta.view(), &self.response.select(rows)));
        }
        tally.metrics(loss, solved.parameters)
    }

    pub(super) fn count_held_out(&self, rows: &[usize], report: &mut Report) {
        report.rows_held_out = rows.len();
        let is_only_held = |&&row: &&usize| self.response.weight(row) == 0.0;
        report.rows_dropped -= rows.iter().filter(is_only_held).count();
    }

    /// The linear predictors, with no read of the rows: the verifying pass's own, plus the effect
    /// of the last correction from the device. That effect is known to be tiny, or is not believed.
    fn verified_predictors(&self, theta: &Array2<f64>, place: &Place<'_>) -> Option<Array2<f64>> {
        let (features, frame, outputs) = (self.data.features(), &self.plan.frame, theta.nrows());
        let (on_device, record) = (place.on_device?, place.exact.take_record()?);
        let mut change = theta - &record.theta;
        let shifts = change.column(0).to_vec();
        change.column_mut(0).fill(0.0);
        let mut eta = record.into_values();
        if change.iter().any(|&change| change != 0.0) {
            let is_small = change.iter().all(|change| change.abs() <= SMALL_CHANGE);
            (is_small && on_device.resident_rows() == features.rows()).then_some(())?;
            let added = on_device.add_predictions(&features.meter, frame, &change, &mut eta);
            // The columns have a root mean square of 1.
            (added.ok()? <= 2.0 * change.slice(s![.., 1..]).abs().sum()).then_some(())?;
        }
        let finish = |(task, eta): (usize, &mut [f64])| {
            let mut is_known = true;
            for (row, eta) in (task * TASK_ROWS..).zip(eta.chunks_exact_mut(outputs)) {
                for (eta, shift) in eta.iter_mut().zip(&shifts) {
                    *eta = (*eta + shift) * frame.target_scale + frame.target_center;
                    is_known &= !eta.is_nan() || self.response.weight(row) == 0.0;
                }
            }
            is_known
        };
        let tasks = eta.par_chunks_mut(TASK_ROWS * outputs).enumerate();
        tasks.all(finish).then_some(())?;
        Array2::from_shape_vec((features.rows(), outputs), eta).ok()
    }
}
