//! The options that ask for tests and effects.

use std::sync::Arc;

use super::FitOptions;
use crate::Covariance;
use crate::design::Design;

/// Each of these turns standard errors on.
impl FitOptions {
    /// Whether to test each term that no other contains, by a refit without it. Every column of an
    /// array is a term. See [`Report::term_tests`](crate::Report::term_tests).
    pub fn term_tests(mut self, term_tests: bool) -> Self {
        self.questions.term_tests = term_tests;
        self.with_needed_errors()
    }

    /// Whether to find the average marginal effect of each column of a table. Arrays are refused.
    pub fn marginal_effects(mut self, marginal_effects: bool) -> Self {
        self.questions.marginal_effects = marginal_effects;
        self.with_needed_errors()
    }

    /// Adds the [`Model::wald_test`](crate::Model::wald_test) of a hypothesis to the report.
    pub fn wald(mut self, hypothesis: impl Into<String>) -> Self {
        self.questions.hypotheses.push(hypothesis.into());
        self.with_needed_errors()
    }

    /// For features that this design made. It follows the questions.
    #[doc(hidden)]
    pub fn with_design(mut self, design: &Design) -> Self {
        self.questions.design = self.questions.are_asked().then(|| Arc::new(design.clone()));
        self
    }

    fn with_needed_errors(mut self) -> Self {
        self.covariance =
            (self.covariance).or(self.questions.are_asked().then_some(Covariance::Classical));
        self
    }
}
