//! The fastest way to the optimum: most of the work on a sample, then few full passes.

use std::ops::ControlFlow;

use ndarray::Array1;

use super::line_search::backtrack;
use super::newton::{self, Refresh};
use super::{
    Curvature, Level, Limits, Objective, Outcome, Point, Space, Sums, lbfgs, loss_hessian,
};
use crate::Result;
use crate::backend::Sample;
use crate::progress::Observer;

/// A Hessian from this many rows a column is within about 10% in every direction, so each full
/// pass gains more than a digit.
pub const ROWS_PER_COLUMN: usize = 512;
const MIN_SAMPLE_ROWS: usize = 16_384;

pub fn minimise(
    objective: &Objective<'_>,
    start: Array1<f64>,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let wanted = MIN_SAMPLE_ROWS.max(ROWS_PER_COLUMN * objective.space.shape().1);
    let sample = Sample::of(wanted, objective.sums.rows);
    let mut rough = None;
    if objective.dense && sample.every >= 3 {
        rough = fit_sample(objective, sample, &start, observer)?;
    }
    let Some(rough) = rough else {
        let curvature = Curvature::unknown(objective);
        return resume(objective, objective.at(start)?, curvature, limits, observer);
    };
    let mut point = objective.at(rough.theta.clone())?;
    let mut curvature = rough.curvature;
    // A sample can miss rows that its fit is far wrong for, and then only its direction is of use.
    if !(point.is_finite() && point.value <= rough.value_at_start) {
        let from = objective.at(start)?;
        let along = |share: f64| &from.theta + (&rough.theta - &from.theta) * share;
        point = backtrack(objective, &from, along)?.map_or(from, |(point, _)| point);
        curvature = Curvature::unknown(objective);
    }
    resume(objective, point, curvature, limits, observer)
}

/// Goes on from a warm start.
pub fn resume(
    objective: &Objective<'_>,
    start: Point,
    curvature: Curvature,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    if !objective.dense {
        return lbfgs::minimise(objective, start, limits, observer);
    }
    let refresh = if objective.is_small() {
        Refresh::EveryStep
    } else {
        Refresh::WhenSlow
    };
    newton::minimise(objective, start, curvature, refresh, limits, observer)
}

/// The fit of a sample.
struct Rough {
    theta: Array1<f64>,
    curvature: Curvature,
    /// The sample's objective before the fit.
    value_at_start: f64,
}

/// `None` if the sample's objective is not finite, as when it has no weight.
fn fit_sample(
    objective: &Objective<'_>,
    sample: Sample,
    start: &Array1<f64>,
    observer: &mut Observer<'_>,
) -> Result<Option<Rough>> {
    // A sample may be separated, or lack a rare column, where the whole is not. A ridge worth one
    // row keeps its fit finite.
    let one_row = sample.every as f64 / objective.sums.rows as f64;
    let mut penalty = objective.space.penalty.clone();
    penalty.l2 += one_row;
    let space = Space::new(penalty);
    let sampled = Objective {
        sums: Sums {
            exact: None,
            ..objective.sums
        },
        space: &space,
        sample,
        ..*objective
    };
    let point = sampled.at(start.clone())?;
    if !point.is_finite() {
        return Ok(None);
    }
    let value_at_start = point.value;
    // Far from the optimum a Hessian is soon out of date, so a coarse one does as well.
    let coarse = Objective {
        sample: Sample {
            every: 8 * sample.every,
        },
        ..sampled
    };
    let first = Curvature::borrowed(&sampled, loss_hessian(&coarse, start, Level::Single)?);
    let limits = Limits {
        // The sample's own error is of this order, so there is no gain in going closer.
        tol: 4.0 * one_row.sqrt(),
        max_iter: Some(20),
    };
    let silent = &mut |progress: &crate::Progress| -> ControlFlow<()> {
        observer(&crate::Progress::starting(progress.stage))
    };
    let rough = newton::minimise(&sampled, point, first, Refresh::WhenSlow, limits, silent)?;
    let mut hessian = loss_hessian(&sampled, &rough.theta, Level::Single)?;
    // A rare column that the sample missed has no curvature in it, and its steps would overshoot.
    let mut bends = hessian.diag().to_vec();
    bends.sort_by(f64::total_cmp);
    let usual = bends[bends.len() / 2];
    let raise = |bend: f64| bend + if bend < 1e-3 * usual { usual } else { 0.0 };
    hessian.diag_mut().mapv_inplace(raise);
    Ok(Some(Rough {
        theta: rough.theta,
        curvature: Curvature::borrowed(objective, hessian),
        value_at_start,
    }))
}
