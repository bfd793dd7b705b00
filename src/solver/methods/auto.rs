//! The fastest way to the optimum: most of the work on a sample, then few full passes.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};

use super::newton::{self, Refresh};
use super::newton_cg;
use crate::backend::cost::ROWS_PER_COLUMN;
use crate::backend::{Precision, Sample};
use crate::progress::Observer;
use crate::solver::steps::line_search::backtrack;
use crate::solver::steps::{Curvature, LossHessian};
use crate::solver::{Limits, Objective, Outcome, Point, Space, Sums};
use crate::{Progress, Result, Stage};

const MIN_SAMPLE_ROWS: usize = 16_384;
const SAMPLE_STEPS: usize = 20;
/// Up to this many parameters, a sample's Hessian costs a device no more than the trips it saves.
const CHEAP_HESSIAN: usize = 256;

pub fn minimise(
    objective: &Objective<'_>,
    start: Array1<f64>,
    limits: Limits,
    observer: &mut Observer<'_>,
) -> Result<Outcome> {
    let wanted = MIN_SAMPLE_ROWS.max(ROWS_PER_COLUMN * objective.space.shape().1);
    let sample = Sample::of(wanted, objective.sums.rows);
    let mut rough = None;
    if objective.dense && sample.every >= 3 && !objective.space.has_far_cells() {
        rough = fit_sample(objective, sample, &start, observer)?;
    }
    let Some(rough) = rough else {
        let curvature = Curvature::unknown(objective);
        return resume(objective, objective.at(start)?, curvature, limits, observer);
    };
    let (mut point, hessian) = LossHessian::with_point(objective, rough.theta.clone(), sample)?;
    let mut curvature = Curvature::amended(objective, hessian, raise_flat_columns);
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
        return newton_cg::minimise(objective, start, curvature, limits, observer);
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
    // Far from the optimum a Hessian is soon out of date, so a coarse one does as well.
    let by_newton = objective.precision() < Precision::Double && space.size() <= CHEAP_HESSIAN;
    let coarse = Sample {
        every: if by_newton { 1 } else { 8 } * sample.every,
    };
    let (point, first) = LossHessian::with_point(&sampled, start.clone(), coarse)?;
    if !point.is_finite() {
        return Ok(None);
    }
    let value_at_start = point.value;
    if by_newton {
        // The sample's own error costs about this much of the objective.
        let noise = space.size() as f64 * one_row;
        let theta = newton_in_few_trips(&sampled, (point, first), noise, observer)?;
        return Ok(Some(Rough {
            theta,
            value_at_start,
        }));
    }
    let first = Curvature::borrowed(&sampled, first);
    let limits = Limits {
        // The sample's own error is of this order, so there is no gain in going closer.
        tol: 4.0 * one_row.sqrt(),
        max_iter: Some(SAMPLE_STEPS),
    };
    let silent = &mut |progress: &Progress| -> ControlFlow<()> {
        observer(&Progress::starting(progress.stage))
    };
    let rough = newton::minimise(&sampled, point, first, Refresh::WhenSlow, limits, silent)?;
    Ok(Some(Rough {
        theta: rough.theta,
        value_at_start,
    }))
}

/// Newton's method with each evaluation and its Hessian in one round trip to the device.
fn newton_in_few_trips(
    sampled: &Objective<'_>,
    (mut point, mut hessian): (Point, LossHessian),
    noise: f64,
    observer: &mut Observer<'_>,
) -> Result<Array1<f64>> {
    for _ in 0..SAMPLE_STEPS {
        Progress::starting(Stage::Solve).tell(observer)?;
        let step = Curvature::borrowed(sampled, hessian).step(sampled, &point)?;
        let along = |length: f64| &point.theta + &step.direction * length;
        // A Newton step leaves far less than it gains, so this one ends within the noise.
        if -sampled.first_order_change(&point, &along(1.0)) <= 8.0 * noise {
            return Ok(along(1.0));
        }
        let mut next = LossHessian::with_point(sampled, along(1.0), sampled.sample)?;
        if !(next.0.is_finite() && next.0.value < point.value) {
            let Some((lower, _)) = backtrack(sampled, &point, along)? else {
                break;
            };
            next = LossHessian::with_point(sampled, lower.theta, sampled.sample)?;
        }
        (point, hessian) = next;
    }
    Ok(point.theta)
}

/// A rare column that a sample missed has no curvature in it, and its steps would overshoot.
fn raise_flat_columns(hessian: &mut Array2<f64>) {
    let mut bends = hessian.diag().to_vec();
    bends.sort_by(f64::total_cmp);
    let usual = bends[bends.len() / 2];
    let raise = |bend: f64| bend + if bend < 1e-3 * usual { usual } else { 0.0 };
    hessian.diag_mut().mapv_inplace(raise);
}
