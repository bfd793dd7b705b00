//! Tests of whole terms: a refit without each, from the same backends.

use super::{Backends, Plan, Solved, Solver, Stopwatch};
use crate::analysis::TermTest;
use crate::base::wording::quote_all;
use crate::design::Term;
use crate::math::tail::joint_tail;
use crate::progress::Observer;
use crate::{
    Covariance, Fit, Inference, Model, Result, StopReason, Warning, WarningKind, WeightKind,
};

/// What a likelihood ratio needs of a fit.
#[derive(Clone, Copy)]
struct Optimum {
    objective: f64,
    parameters: usize,
}

impl Plan {
    /// The tests of the terms that no other term contains.
    pub(super) fn test_terms(
        &self,
        fit: &mut Fit,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<()> {
        let Fit { model, report } = fit;
        let Some(inference) = &report.inference else {
            return Ok(());
        };
        let all = model.design().terms();
        let is_outermost = |term: &&Term| {
            !(model.formula().is_some() && all.iter().any(|other| other.contains(term)))
        };
        let has_likelihood =
            inference.weight_kind != WeightKind::Sampling && report.firth.is_none();
        let mut refit = |left_out| self.refit(model, left_out, backends, observer);
        // The fit itself may have stopped short, or in float32.
        let full = if has_likelihood { refit(0..0)? } else { None };
        let mut tests = Vec::new();
        for term in all.iter().filter(is_outermost) {
            let (outputs, width) = model.parameters().dim();
            let places = |output| {
                term.features
                    .clone()
                    .map(move |column| output * width + column + 1)
            };
            let wald = model.wald_test_of_zeros((0..outputs).flat_map(places));
            let (wald_statistic, wald_p_value) = wald
                .as_ref()
                .map(|own| (own.statistic, own.p_value))
                .unzip();
            let mut test = TermTest {
                term: term.name.clone(),
                df: wald.map_or(
                    term.features.len() * model.contrasted_outputs().count(),
                    |own| own.df,
                ),
                by_refit: has_likelihood,
                statistic: wald_statistic.filter(|_| !has_likelihood),
                p_value: wald_p_value.filter(|_| !has_likelihood),
                wald_statistic,
                wald_p_value,
            };
            if let Some(full) = full
                && let Some(reduced) = refit(term.features.clone())?
            {
                test.df = full.parameters.saturating_sub(reduced.parameters);
                let statistic = self.likelihood_ratio(
                    model,
                    inference,
                    reduced.objective - full.objective,
                    full.parameters,
                );
                test.statistic =
                    Some(if test.df == 0 { 0.0 } else { statistic }).filter(|own| own.is_finite());
                test.p_value = (test.statistic.filter(|_| test.df > 0))
                    .map(|own| joint_tail(own, test.df, None));
            }
            tests.push(test);
        }
        let failed = Vec::from_iter(
            tests
                .iter()
                .filter(|test| test.statistic.is_none())
                .map(|test| &test.term),
        );
        if !failed.is_empty() {
            let reason = match has_likelihood {
                true => "the fit with it or the fit without has no optimum that could be found",
                false => "its coefficients have no covariance of full rank",
            };
            let message = format!("there is no test of {}: {reason}", quote_all(&failed));
            report
                .warnings
                .push(Warning::new(WarningKind::Unanswered, message));
        }
        report.term_tests = Some(tests);
        Ok(())
    }

    /// `None` unless it reaches the least objective, or its limit under separation.
    fn refit(
        &self,
        model: &Model,
        left_out: std::ops::Range<usize>,
        backends: Backends<'_>,
        observer: &mut Observer<'_>,
    ) -> Result<Option<Optimum>> {
        let mut plan = self.clone();
        let options = &mut plan.options;
        (options.questions.left_out, options.theta) = (left_out, model.theta());
        (options.solver, options.max_iter, options.verify) = (Solver::Auto, None, true);
        (options.start, options.tol) = (None, options.tol.clamp(1e-10, 1e-7));
        // Only a fit with standard errors follows a separation to its limit.
        let is_separated = model.stop_reason() == StopReason::Separation;
        options.covariance = is_separated.then_some(Covariance::Classical);
        if !options.intercept && (0..self.names.len()).all(|column| plan.is_inert(column)) {
            return Ok(None);
        }
        let mut solve =
            |backends: Backends<'_>| plan.solve(backends, &mut Stopwatch::start(), observer);
        // The backends do not know a theta that was estimated.
        let Solved {
            fit, parameters, ..
        } = match self.options.estimates_theta() {
            true => backends.under(plan.options.loss(), solve)?,
            false => solve(backends)?,
        };
        let is_least = matches!(
            fit.report.stop_reason,
            StopReason::Converged | StopReason::Separation
        );
        Ok(parameters.filter(|_| is_least).map(|parameters| Optimum {
            objective: fit.report.objective,
            parameters,
        }))
    }

    /// R's statistic, from the rise of the mean loss.
    fn likelihood_ratio(
        &self,
        model: &Model,
        inference: &Inference,
        rise: f64,
        parameters: usize,
    ) -> f64 {
        let deviance = 2.0 * self.moments().weight * rise.max(0.0);
        let scaled = deviance / inference.dispersion.unwrap_or(1.0);
        let has_constant_variance = model
            .loss()
            .powers_of_unit()
            .is_some_and(|(_, power)| power == 2.0);
        let n = inference.observations;
        match has_constant_variance {
            // The full model's deviance is then Pearson's sum, and the variance is estimated anew.
            true => n * (scaled / (n - parameters as f64)).ln_1p(),
            false => scaled,
        }
    }
}
