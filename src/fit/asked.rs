//! What a fit is asked beyond its standard errors.

use std::ops::Range;
use std::sync::Arc;

use crate::design::Design;

#[derive(Clone, Debug, Default)]
pub struct Questions {
    pub term_tests: bool,
    pub marginal_effects: bool,
    pub hypotheses: Vec<String>,
    /// What the features were made by, if not by the caller.
    pub design: Option<Arc<Design>>,
    /// The columns that a term's test refits without.
    pub left_out: Range<usize>,
}

impl Questions {
    pub fn are_asked(&self) -> bool {
        self.term_tests || self.marginal_effects || !self.hypotheses.is_empty()
    }
}
