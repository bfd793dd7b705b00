//! The wording of a fit's warnings.

use ndarray::Axis;

use super::{Plan, Solver};
use crate::base::settings::{L2, MAX_ITER, SOLVER, STANDARDIZE, STD_ERRORS, VERIFY};
use crate::base::wording::count;
use crate::data::Extreme;
use crate::family::Dispersion;
use crate::solver::checks::redundancy::Redundant;
use crate::solver::verify::Verdict;
use crate::solver::{Outcome, Space, largest};
use crate::{Covariance, DeviceInfo, DeviceKind, Metrics, StopReason, Warning, WarningKind};

/// The most names that one list spells out, and the most warnings of one kind.
const LISTED: usize = 8;
/// The ratio of spreads beyond which a penalty treats columns very unequally.
const WIDE_SCALE_RATIO: f64 = 100.0;

/// "a, b and c", cut short if long.
pub fn list(names: impl IntoIterator<Item: Into<String>, IntoIter: ExactSizeIterator>) -> String {
    let names = names.into_iter();
    let more = names.len().saturating_sub(LISTED);
    let mut first = Vec::from_iter(names.take(LISTED).map(Into::into));
    first.extend((more > 0).then(|| format!("{more} more")));
    match first.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => first.concat(),
    }
}

fn parameter_name(plan: &Plan, j: usize) -> String {
    (j.checked_sub(1)).map_or("the intercept".into(), |column| {
        plan.names.at(column).into_owned()
    })
}

pub fn about_columns(plan: &Plan, redundant: &[Redundant], screened: bool) -> Vec<Warning> {
    let name = |j: usize| parameter_name(plan, j);
    let columns = plan.names.len();
    let mut messages = Vec::new();
    // Sparse rows often have empty columns, to which any penalty gives 0 anyway.
    let expects_empty = plan.summary.row_entries().is_some() && plan.options.is_penalised();
    let is_notable =
        |&j: &usize| plan.is_inert(j) && !(expects_empty && plan.moments().mean[j] == 0.0);
    let inert: Vec<usize> = (0..columns).filter(is_notable).collect();
    match inert[..] {
        [] => {}
        [only] => messages.push(format!(
            "{} is constant, so its coefficient is set to 0",
            name(only + 1)
        )),
        _ => messages.push(format!(
            "{} are constant, so their coefficients are set to 0",
            list(inert.iter().map(|&j| name(j + 1)))
        )),
    }
    let is_settled = plan.options.is_penalised() || plan.options.least_norm;
    let too_few_rows = !is_settled && columns >= plan.summary.rows_used;
    let (detailed, rest) = redundant.split_at(if too_few_rows {
        0
    } else {
        redundant.len().min(LISTED)
    });
    messages.extend(detailed.iter().map(|found| {
        format!(
            "{} is a linear function of {}, so its coefficient is set to 0",
            name(found.column),
            list(found.explained_by.iter().map(|&j| name(j)))
        )
    }));
    if !rest.is_empty() {
        messages.push(format!(
            "earlier columns also determine {}, whose coefficients are set to 0",
            list(rest.iter().map(|found| name(found.column)))
        ));
    }
    if too_few_rows && (!screened || !redundant.is_empty()) {
        messages.push(format!(
            "{} rows cannot determine the coefficients of {columns} columns; \
             add a penalty, such as {}",
            plan.summary.rows_used,
            L2.to(0.01)
        ));
    }
    let redundancy = |message| Warning::new(WarningKind::RedundantColumn, message);
    messages
        .into_iter()
        .map(redundancy)
        .chain(about_scales(plan))
        .collect()
}

fn about_scales(plan: &Plan) -> Option<Warning> {
    let sd = |j: usize| plan.moments().sample_sd(j);
    let varying = || (0..plan.names.len()).filter(|&j| !plan.moments().is_constant(j));
    // A rare word or level spreads little for being rare, and not for its units.
    let size = |j: usize| match (plan.summary.row_entries(), plan.moments().mean[j].abs()) {
        (Some(_), mean) if mean < sd(j) => {
            (mean + sd(j).powi(2) / mean).min(sd(j) * (plan.summary.rows as f64).sqrt())
        }
        _ => sd(j),
    };
    let narrow = varying().min_by(|&a, &b| size(a).total_cmp(&size(b)))?;
    let wide = varying().max_by(|&a, &b| sd(a).total_cmp(&sd(b)))?;
    let (ratio, is_wide) = (
        sd(wide) / sd(narrow),
        sd(wide) > WIDE_SCALE_RATIO * size(narrow),
    );
    (plan.options.is_penalised() && !plan.options.standardize && is_wide).then(|| {
        let alike = STANDARDIZE.switched(true);
        let message = format!(
            "{} spreads {ratio:.0} times as widely as {}, so the penalty holds it back far less; \
             {alike} penalises all columns alike",
            plan.names.at(wide),
            plan.names.at(narrow)
        );
        Warning::new(WarningKind::UnequalScales, message)
    })
}

pub fn about_extremes(plan: &Plan) -> impl Iterator<Item = Warning> {
    let summary = &plan.summary;
    let of_features = summary
        .dominated()
        .map(|found| (&plan.names[found.column], found));
    let of_target = (summary.extreme_target.iter())
        .filter(|found| found.dominates(&summary.target))
        .map(|found| (&plan.labels.name, found));
    let warn = |(name, found): (&String, &Extreme)| {
        let ((row, value), bulk) = (found.first, &found.bulk);
        let spreads = (value - bulk.mean[0]).abs() / bulk.population_sd(0);
        let others = match found.cells - 1 {
            0 => String::new(),
            more => format!(", and is far out in {} too", count(more, "other row")),
        };
        let message = format!(
            "{name} is {value:?} in row {}, {spreads:.0e} standard deviations from its ordinary \
             values{others}; it was fitted as a number, so if it stands for a missing value, \
             mark it as one",
            row + 1
        );
        Warning::new(WarningKind::ExtremeValue, message)
    };
    of_target.chain(of_features).take(LISTED).map(warn)
}

pub fn about_device(device: Option<&DeviceInfo>, verdict: Option<Verdict>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    if let Some(device) = device.filter(|device| device.kind == DeviceKind::Software) {
        let message = format!(
            "{} is a software adapter: the shaders ran on the CPU, and the times say nothing of a GPU",
            device.name
        );
        warnings.push(Warning::new(WarningKind::SoftwareAdapter, message));
    }
    let verdict = verdict.unwrap_or_default();
    if let Some(gap) = verdict.mismatch {
        let message = format!(
            "the GPU's sums differ from the CPU's by {gap:.1e}, more than rounding \
             explains; the driver may be at fault, so do not use {} with it",
            VERIFY.switched(false)
        );
        warnings.push(Warning::new(WarningKind::DeviceMismatch, message));
    }
    if verdict.finished_on_cpu {
        let message = "float32 could not settle this fit, so the CPU finished it in float64";
        warnings.push(Warning::new(WarningKind::FinishedOnCpu, message));
    }
    warnings
}

pub fn about_stop(plan: &Plan, run: &Outcome, space: &Space) -> Option<Warning> {
    let options = &plan.options;
    if let Some(escape) = run
        .escape
        .as_ref()
        .filter(|_| run.stop == StopReason::Separation)
    {
        let by_column = space
            .unpack(&(escape * &space.bulk))
            .map_axis(Axis(0), |c| largest(&c.to_owned()));
        let mut culprits: Vec<usize> = (1..by_column.len()).collect();
        culprits.sort_by(|&a, &b| by_column[b].total_cmp(&by_column[a]));
        let least = 1e-3 * by_column[culprits[0]];
        culprits.retain(|&j| by_column[j] >= least);
        let rows = options.loss().facts().separation.unwrap_or_default();
        let message = format!(
            "{rows} by {}, so the best coefficients are infinite and those shown are only where \
             the fit stopped; add a penalty, such as {}, or leave out a column that gives \
             {} away",
            list(culprits.iter().map(|&j| parameter_name(plan, j))),
            L2.to(0.001),
            plan.labels.name
        );
        return Some(Warning::new(WarningKind::Separation, message));
    }
    if run.stop == StopReason::Converged || options.tol == 0.0 {
        return None;
    }
    let (auto, unverified) = (SOLVER.to(Solver::Auto), VERIFY.switched(false));
    let advice = match (run.stop, options.solver) {
        (_, Solver::Sgd) => format!("sgd only gets near the optimum, and {auto} reaches it"),
        (StopReason::IterationLimit, Solver::Gd | Solver::Lbfgs) => {
            format!("raise {MAX_ITER}, or use {auto}")
        }
        (StopReason::IterationLimit, _) => format!("raise {MAX_ITER}"),
        _ if !options.verify => format!("float32 goes no further, so leave out {unverified}"),
        (_, Solver::Gd | Solver::Lbfgs) => format!("rounding stops this solver, so use {auto}"),
        _ => format!(
            "rounding allows no better; remove nearly collinear columns, or add a penalty with {L2}"
        ),
    };
    Some(not_converged(plan, (run.iterations(), run.error), &advice))
}

pub fn not_converged(
    plan: &Plan,
    (iterations, error): (usize, Option<f64>),
    advice: &str,
) -> Warning {
    let distance = match error {
        Some(error) => format!(
            "an estimated error of {error:.1e}, above the tolerance of {:e}",
            plan.options.tol
        ),
        None => "an error that could not be estimated".into(),
    };
    let message =
        format!("not converged: stopped at iteration {iterations} with {distance}; {advice}");
    Warning::new(WarningKind::NotConverged, message)
}

pub fn about_dispersion(plan: &Plan, metrics: &Metrics) -> Option<Warning> {
    let is_assumed = plan.options.loss().facts().dispersion == Dispersion::Assumed;
    let dispersion = metrics.dispersion.filter(|_| is_assumed)?;
    let chance = 3.0 * (2.0 / plan.moments().weight).sqrt();
    let allowed_for = (plan.options.covariance).is_some_and(|kind| kind != Covariance::Classical);
    (dispersion > 1.25f64.max(1.0 + chance) && !allowed_for).then(|| {
        let message = format!(
            "the counts are overdispersed: they vary {dispersion:.1} times as much as a Poisson \
             model allows, so classical standard errors are too small; use {}",
            STD_ERRORS.to("robust")
        );
        Warning::new(WarningKind::Overdispersion, message)
    })
}
