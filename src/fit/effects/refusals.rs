//! What a fit with fixed effects cannot honour.

use std::collections::HashSet;

use crate::backend::cost::LARGEST_MATRIX;
use crate::base::settings::{CLUSTER, COVARIANCE, INTERCEPT, SOLVER, THETA};
use crate::base::wording::quote;
use crate::fit::{FitOptions, Solver, no_splits};
use crate::{Covariance, Error, Result};

pub fn check(options: &FitOptions, effects: &[&str], columns: usize) -> Result<()> {
    let (loss, mut seen) = (options.loss(), HashSet::new());
    let mut bounds = options
        .lower_bounds
        .values()
        .chain(options.upper_bounds.values());
    let has_bounds = bounds.any(f64::is_finite);
    let as_factors = "or fit the groups as factors";
    let has_open_link = loss.is_quadratic() || loss.is_binary() || loss.facts().takes_exposure;
    let fault = if let Some(twice) = effects.iter().find(|name| !seen.insert(**name)) {
        format!("there are two fixed effects called {}", quote(twice))
    } else if loss.is_softmax() {
        format!("a {loss} fit takes no fixed effects, since each class would need its own")
    } else if loss.has_walls() || !has_open_link {
        format!(
            "under the {} link an effect could make a mean impossible; use the family's usual \
             link, {as_factors}",
            loss.link()
        )
    } else if options.firth {
        format!(
            "Firth's penalty would need the leverages of the effects; leave it out, {as_factors}"
        )
    } else if options.estimates_theta() {
        format!(
            "theta is not estimated beside fixed effects, which would bias it; fix it with \
             {THETA}, or use the Poisson family with robust standard errors"
        )
    } else if options.is_penalised() || options.least_norm || has_bounds {
        format!(
            "a fit with fixed effects takes no penalty and no bounds; leave them out, {as_factors}"
        )
    } else if !options.intercept {
        format!(
            "fixed effects take the place of the intercept, so leave out {}",
            INTERCEPT.switched(false)
        )
    } else if !matches!(options.solver, Solver::Auto | Solver::Newton) {
        format!(
            "fixed effects have a solver of their own, so use {}",
            SOLVER.to(Solver::Auto)
        )
    } else if options.covariance == Some(Covariance::Bootstrap) {
        format!("a fit with fixed effects has no bootstrap; use {CLUSTER}, {as_factors}")
    } else if options.questions.term_tests || options.questions.marginal_effects {
        format!(
            "a fit with fixed effects has Wald tests, but no term tests and no marginal effects; \
             leave them out, {as_factors}"
        )
    } else if options.holdout.is_some() {
        return Err(no_splits());
    } else if let Some(kind) = options
        .covariance
        .filter(|kind| kind.leverage_power().is_some())
        && effects.len() > 1
    {
        format!(
            "{kind} needs each row's leverage, which with several fixed effects costs a fit for \
             each row; use {}",
            COVARIANCE.to(Covariance::Hc1)
        )
    } else if columns >= LARGEST_MATRIX {
        return Err(Error::Limit(format!(
            "a fit with fixed effects is limited to {} columns beside them, and this one has \
             {columns}; make any factor of many levels a fixed effect",
            LARGEST_MATRIX - 1
        )));
    } else {
        return Ok(());
    };
    Err(Error::Options(fault))
}
