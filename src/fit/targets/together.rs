//! The model and the report of targets that share a factorisation.

use std::cell::Cell;

use ndarray::{Array1, Axis};

use super::rows::{TargetMoments, TargetRows};
use super::shared::{Shared, Solution};
use crate::backend::View;
use crate::backend::cost::LARGEST_MATRIX;
use crate::data::{Extreme, Frame};
use crate::fit::{
    Backends, Fit, Plan, Report, Solver, Stopwatch, TargetReport, Verification, warnings,
};
use crate::progress::Observer;
use crate::{Model, Progress, Result, Stage, StopReason, Warning};

const MOST_WARNINGS_OF_EXTREMES: usize = 8;

/// `None` where the targets have to be fitted one by one.
pub fn fit(
    plan: &Plan,
    backends: Backends<'_>,
    rows: &dyn TargetRows,
    targets: &TargetMoments,
    stopwatch: &mut Stopwatch,
    observer: &mut Observer<'_>,
) -> Result<Option<Fit>> {
    let options = &plan.options;
    let is_one_solve = options.l1 == 0.0
        && !(plan.restraints.has_bounds() || options.least_norm)
        && matches!(options.solver, Solver::Auto | Solver::Newton)
        && options.max_iter != Some(0)
        && options.covariance.is_none()
        && plan.summary.dominated().next().is_none();
    let is_wide_ridge = options.l2 > 0.0 && plan.prefers_row_space();
    if !is_one_solve || !is_wide_ridge && plan.shape().1 > LARGEST_MATRIX {
        return Ok(None);
    }
    let (passes, scaling) = (
        Cell::new(0.0),
        &Frame::of(&targets.moments, options.intercept),
    );
    let sums = plan.sums(backends, &passes);
    Progress::starting(Stage::Prepare).tell(observer)?;
    let (space, redundant) = plan.space(0.0, options.l2, &sums)?;
    let shared = Shared {
        objective: plan.objective(sums, &space, View::ALL),
        exact: backends.exact,
        plan,
        rows,
        scaling,
    };
    let tick = &mut || Progress::starting(Stage::Solve).tell(observer);
    let mut solution = if is_wide_ridge {
        shared.among_rows(tick)?
    } else {
        None
    };
    if solution.is_none() && plan.shape().1 <= LARGEST_MATRIX {
        solution = shared.among_columns(tick)?;
    }
    let Some(Solution {
        theta,
        history,
        error,
        verdict,
    }) = solution
    else {
        return Ok(None);
    };
    stopwatch.lap(|seconds| &mut seconds.solve);

    // In the targets' own units, with the features still in the frame.
    let scales = Array1::from(scaling.scale.clone());
    let mut theta = theta * scales.view().insert_axis(Axis(1));
    theta
        .column_mut(0)
        .scaled_add(1.0, &Array1::from(scaling.center.clone()));
    let mut unscaled = plan.clone();
    (unscaled.frame.target_center, unscaled.frame.target_scale) = (0.0, 1.0);
    let history = Vec::from_iter(history.into_iter().map(|values| values * scales.pow2()));
    let objectives = &history[history.len() - 1];

    let mut warnings = warnings::about_columns(plan, &redundant, plan.can_screen());
    warnings.extend(about_extremes(&mut unscaled, rows.names(), targets));
    warnings.extend(warnings::about_device(backends.device, Some(verdict)));
    let tallies = (options.metrics.then(|| rows.tallies(&plan.frame, &theta))).transpose()?;
    let fitted = (!options.is_penalised()).then_some(space.size());
    let of_target = |(target, &objective): (usize, &f64)| TargetReport {
        objective,
        stop_reason: StopReason::Converged,
        metrics: (tallies.as_ref()).map(|all| all[target].metrics(options.loss(), fitted)),
        holdout_metrics: None,
    };
    let report = Report {
        standardized: unscaled.standardized(&theta),
        objective: objectives.sum(),
        loss_history: history.iter().map(|values| values.sum()).collect(),
        targets: objectives.iter().enumerate().map(of_target).collect(),
        iterations: history.len() - 1,
        passes: passes.get(),
        verification: options.verify.then_some(Verification {
            estimated_error: Some(error),
            duality_gap: None,
            corrections: verdict.corrections,
            finished_on_cpu: verdict.finished_on_cpu,
        }),
        warnings,
        ..plan.blank_report(backends.device, StopReason::Converged, stopwatch)
    };
    let parameters = unscaled.frame.in_own_units(&theta);
    let is_finite =
        report.objective.is_finite() && parameters.iter().all(|value| value.is_finite());
    let model = Model::new(
        options.loss(),
        &plan.labels,
        plan.names.clone(),
        parameters,
        StopReason::Converged,
    );
    let model = model.of_targets(rows.names());
    Ok(is_finite.then_some(Fit { model, report }))
}

/// Makes `plan` that of each target in turn that has far cells.
fn about_extremes(plan: &mut Plan, names: &[String], targets: &TargetMoments) -> Vec<Warning> {
    let of_target = |found: &Extreme| {
        plan.labels.name.clone_from(&names[found.column]);
        plan.summary.target = targets.moments.of_column(found.column);
        plan.summary.extreme_target = vec![Extreme {
            column: 0,
            ..found.clone()
        }];
        Vec::from_iter(warnings::about_extremes(plan))
    };
    let warnings = targets.extremes.iter().flat_map(of_target);
    warnings.take(MOST_WARNINGS_OF_EXTREMES).collect()
}
