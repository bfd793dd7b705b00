//! The answers to a fit's questions: Wald tests, term tests and marginal effects.

use ndarray::Array2;

use super::{Backends, Fit, FitOptions, Plan, Solved, Stopwatch};
use crate::analysis::{Asked, Effects, ModelRows};
use crate::base::settings::{FORMULA, MARGINAL_EFFECTS};
use crate::model::Training;
use crate::progress::Observer;
use crate::{Error, Model, Response, Result, StopReason, Warning, WarningKind};

impl Plan {
    /// [`Self::solve`], with the answers that need no more than the backends.
    pub fn solve_and_answer(
        &self,
        backends: Backends<'_>,
        stopwatch: &mut Stopwatch,
        observer: &mut Observer<'_>,
    ) -> Result<Solved> {
        let questions = &self.options.questions;
        if !questions.are_asked() {
            return self.solve(backends, stopwatch, observer);
        }
        self.check_questions()?;
        let mut solved = self.solve(backends, stopwatch, observer)?;
        let fit = &mut solved.fit;
        self.test_hypotheses(fit);
        if questions.term_tests {
            self.test_terms(fit, backends, observer)?;
        }
        Ok(solved)
    }

    pub(super) fn test_hypotheses(&self, fit: &mut Fit) {
        self.give_design(&mut fit.model);
        fit.keep_statistics();
        for hypothesis in &self.options.questions.hypotheses {
            match fit.model.wald_test(hypothesis) {
                Ok(test) => fit.report.wald_tests.push(test),
                Err(fault) => (fit.report.warnings)
                    .push(Warning::new(WarningKind::Unanswered, fault.to_string())),
            }
        }
    }

    /// Fails now, and not after the work.
    pub(super) fn check_questions(&self) -> Result<()> {
        let (questions, ones) = (&self.options.questions, Array2::ones(self.shape()));
        let mut like = Model::new(
            self.options.loss(),
            &self.labels,
            self.names.clone(),
            ones,
            StopReason::Converged,
        );
        self.give_design(&mut like);
        if questions.marginal_effects {
            like.require_one_output("a marginal effect")?;
            if questions.design.is_none() {
                let fault = format!(
                    "{MARGINAL_EFFECTS} needs the columns of a table; fit one by a {FORMULA}"
                );
                return Err(Error::Options(fault));
            }
        }
        (questions.hypotheses.iter()).try_for_each(|text| like.check_hypothesis(text))
    }

    fn give_design(&self, model: &mut Model) {
        if let Some(design) = &self.options.questions.design {
            model.design_mut().clone_from(design);
        }
    }
}

#[doc(hidden)]
impl FitOptions {
    /// Whether [`Fit::add_marginal_effects`] is still to be called.
    pub fn awaits_effects(&self, fit: &Fit) -> bool {
        self.questions.marginal_effects && fit.report.inference.is_some()
    }

    /// Adds any marginal effects that were asked of a fit of these rows.
    pub fn add_effects(&self, fit: &mut Fit, training: &Training) -> Result<()> {
        if !self.awaits_effects(fit) {
            return Ok(());
        }
        let mut response = Response::from(&training.response);
        if let Some(weights) = self.weights_beside_holdout(&training.data, &response)? {
            response = response.with_weights(weights);
        }
        let model = fit.model.clone();
        fit.add_marginal_effects(&ModelRows::new(&model, training.inputs()?, response)?)
    }

    /// For a fit that answers none.
    pub(crate) fn refuse_questions(&self, fit: &str) -> Result<()> {
        match self.questions.are_asked() {
            true => Err(Error::Options(format!(
                "{fit} has no term tests, Wald tests or marginal effects"
            ))),
            false => Ok(()),
        }
    }
}

impl Fit {
    #[doc(hidden)]
    pub fn add_marginal_effects(&mut self, rows: &dyn Asked) -> Result<()> {
        let Self { model, report } = self;
        report.marginal_effects = Some(Effects { model, rows }.marginal(&mut report.warnings)?);
        Ok(())
    }
}
