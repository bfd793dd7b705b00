//! The wording of what fixed effects do to rows and columns.

use super::solution::{Removed, Solution};
use crate::base::settings::MAX_ITER;
use crate::base::wording::count;
use crate::fit::Plan;
use crate::fit::warnings::{about_device, about_extremes, list};
use crate::{Error, StopReason, Warning, WarningKind};

pub fn about(plan: &Plan, removed: &Removed, solution: &Solution) -> Vec<Warning> {
    let mut warnings = Vec::from_iter(about_separation(plan, removed, solution));
    warnings.extend(about_columns(plan, removed, solution));
    warnings.extend(about_extremes(plan));
    warnings.extend(about_device(
        solution.device.as_ref(),
        Some(solution.verdict),
    ));
    warnings.extend(about_stop(plan, solution));
    warnings
}

fn unbounded<'n>(removed: &Removed, names: &'n [String]) -> Vec<&'n str> {
    let columns = (0..names.len()).filter(|&j| removed.unbounded[j]);
    columns.map(|j| &*names[j]).collect()
}

pub fn nothing_left(removed: &Removed, names: &[String], target: &str) -> Error {
    let by = list([unbounded(removed, names), vec!["the effects"]].concat());
    let causes = [
        (removed.removal.alone, "alone in a group".into()),
        (
            removed.removal.one_sided,
            format!("in groups where {target} is all at one end of its range"),
        ),
        (removed.separated, format!("predicted perfectly by {by}")),
    ];
    let causes = causes.iter().filter(|(rows, _)| *rows > 0);
    let causes =
        Vec::from_iter(causes.map(|(rows, cause)| format!("{} {cause}", count(*rows, "row"))));
    Error::Data(format!(
        "no rows are left once those that carry no information are removed: {}; use fewer or \
         coarser fixed effects",
        causes.join(", ")
    ))
}

fn about_separation(plan: &Plan, removed: &Removed, solution: &Solution) -> Option<Warning> {
    let (rows, culprits) = (
        count(removed.separated, "row"),
        unbounded(removed, &plan.names),
    );
    let what = plan.options.loss().facts().separation?;
    let message = if solution.course.escape.is_some() {
        format!(
            "{what} by the fixed effects, and some still were after {rows} had been removed for \
             that, so the coefficients are only where the fit stopped; use fewer or coarser effects"
        )
    } else if !culprits.is_empty() {
        format!(
            "{what} by {}, with no finite best coefficient, so those shown for them mean nothing; \
             the other terms are estimated without the {rows} predicted perfectly",
            list(culprits)
        )
    } else if removed.separated > 0 {
        format!(
            "{what} by a combination of the fixed effects, so the fit leaves out the {rows} \
             predicted perfectly; the coefficients lose nothing by that"
        )
    } else {
        return None;
    };
    Some(Warning::new(WarningKind::Separation, message))
}

fn about_columns(plan: &Plan, removed: &Removed, solution: &Solution) -> Vec<Warning> {
    let aliased = (solution.course.aliased.iter()).filter(|found| !removed.unbounded[found.column]);
    let (absorbed, mixed): (Vec<_>, Vec<_>) = aliased.partition(|own| own.explained_by.is_empty());
    let name = |&j: &usize| &*plan.names[j];
    let outcome = |columns: usize| match columns {
        1 => "its coefficient is set to 0",
        _ => "their coefficients are set to 0",
    };
    let mut messages = Vec::new();
    if !absorbed.is_empty() {
        let names = list(absorbed.iter().map(|found| name(&found.column)));
        messages.push(format!(
            "the fixed effects absorb {names}, so {}",
            outcome(absorbed.len())
        ));
    }
    if !mixed.is_empty() {
        let mut others = Vec::from_iter(mixed.iter().flat_map(|found| &found.explained_by));
        others.sort();
        others.dedup();
        messages.push(format!(
            "the fixed effects, with {}, determine {}, so {}",
            list(others.into_iter().map(name)),
            list(mixed.iter().map(|found| name(&found.column))),
            outcome(mixed.len())
        ));
    }
    let warn = |message| Warning::new(WarningKind::RedundantColumn, message);
    messages.into_iter().map(warn).collect()
}

fn about_stop(plan: &Plan, Solution { course, .. }: &Solution) -> Option<Warning> {
    let advice = match course.stop {
        StopReason::Converged | StopReason::Separation => return None,
        _ if plan.options.tol == 0.0 => return None,
        StopReason::IterationLimit => format!("raise {MAX_ITER}"),
        _ => "rounding allows no better; remove any column that the effects and the other \
              columns nearly determine"
            .into(),
    };
    let iterations = course.history.len() - 1;
    Some(crate::fit::warnings::not_converged(
        plan,
        (iterations, course.error),
        &advice,
    ))
}
