//! Ordinary fits of the targets, one by one, joined into one model and one report.

use ndarray::Array2;

use super::rows::TargetRows;
use crate::fit::{Fit, FitOptions, Plan, Report, Stopwatch, TargetReport, Verification};
use crate::progress::Observer;
use crate::{Inference, Model, Result, StopReason, Warning, WarningKind};

pub fn fit(
    plan: &Plan,
    rows: &dyn TargetRows,
    stopwatch: &mut Stopwatch,
    observer: &mut Observer<'_>,
) -> Result<Fit> {
    plan.options.refuse_questions("a fit of several targets")?;
    let (names, shape) = (rows.names(), (rows.names().len(), plan.shape().1));
    // Rows that are held out have lost their weight already.
    let options = FitOptions {
        holdout: None,
        ..plan.options.clone()
    };
    let (mut parameters, mut reports) = (Array2::zeros(shape), Vec::new());
    for (target, mut own) in parameters.outer_iter_mut().enumerate() {
        let Fit { model, report } = rows.fit_one(target, &options, stopwatch, observer)?;
        own.assign(&model.parameters().row(0));
        reports.push(report);
    }
    let iterations = reports.iter().map(|own| own.iterations).max().unwrap_or(0);
    let after = |own: &Report, iteration: usize| {
        own.loss_history
            .get(iteration)
            .copied()
            .unwrap_or(own.objective)
    };
    let mut stops = reports.iter().map(|own| own.stop_reason);
    let stop_reason = stops
        .find(|&stop| stop != StopReason::Converged)
        .unwrap_or(StopReason::Converged);
    let estimate =
        |(target, j): (usize, usize)| reports[target].inference.as_ref()?.estimates[[0, j]];
    let inference = reports.iter().find_map(|own| own.inference.as_ref());
    let of_target = |own: &Report| TargetReport {
        objective: own.objective,
        stop_reason: own.stop_reason,
        metrics: own.metrics,
        holdout_metrics: None,
    };
    let report = Report {
        standardized: Array2::from_shape_fn(shape, |(target, j)| {
            reports[target].standardized[[0, j]]
        }),
        inference: inference.map(|first| Inference {
            estimates: Array2::from_shape_fn(shape, estimate),
            root: Array2::default((0, 0)),
            dispersion: None,
            ..first.clone()
        }),
        verdicts: reports[0].verdicts.is_some().then(|| {
            Array2::from_shape_fn(shape, |(target, j)| {
                reports[target].verdicts.as_ref()?[[0, j]].clone()
            })
        }),
        objective: reports.iter().map(|own| own.objective).sum(),
        loss_history: (0..=iterations)
            .map(|i| reports.iter().map(|own| after(own, i)).sum())
            .collect(),
        metrics: None,
        targets: reports.iter().map(of_target).collect(),
        stop_reason,
        iterations,
        passes: reports.iter().map(|own| own.passes).sum(),
        verification: reports
            .iter()
            .map(|own| own.verification)
            .reduce(worse)
            .flatten(),
        warnings: warnings(names, &reports),
        ..reports[0].clone()
    };
    let model = Model::new(
        options.loss(),
        &plan.labels,
        plan.names.clone(),
        parameters,
        stop_reason,
    );
    Ok(Fit {
        model: model.of_targets(names),
        report,
    })
}

fn worse(a: Option<Verification>, b: Option<Verification>) -> Option<Verification> {
    let (a, b) = a.zip(b)?;
    Some(Verification {
        estimated_error: (a.estimated_error.zip(b.estimated_error)).map(|(a, b)| a.max(b)),
        duality_gap: (a.duality_gap.zip(b.duality_gap)).map(|(a, b)| a + b),
        corrections: a.corrections.max(b.corrections),
        finished_on_cpu: a.finished_on_cpu || b.finished_on_cpu,
    })
}

/// Each once. One that says how a fit ended names its target.
fn warnings(names: &[String], reports: &[Report]) -> Vec<Warning> {
    const MOST_OF_A_KIND: usize = 16;
    let mut all: Vec<Warning> = Vec::new();
    for (name, report) in names.iter().zip(reports) {
        for mut warning in report.warnings.iter().cloned() {
            if warning.kind == WarningKind::NotConverged {
                warning.message = format!("for {name}, {}", warning.message);
            }
            let alike = all
                .iter()
                .filter(|other| other.kind == warning.kind)
                .count();
            if alike < MOST_OF_A_KIND && !all.contains(&warning) {
                all.push(warning);
            }
        }
    }
    all
}
